"""`--date` accepts the relative dates yesterday, today and tomorrow."""

import pytest


@pytest.mark.parametrize(("relative_date", "expected_label"), [("yesterday", "B"), ("Today", "A"), ("tomorrow", "C")])
def test_relative_dates_are_resolved_from_the_rotation_day(harness, relative_date, expected_label):
    for now in ("01-07T09:00", "01-08T02:00"):
        assert (
            harness.run_with_now_option(now, "today", "--date", relative_date, "--format", "json").json["medium"]
            == expected_label
        )


def test_record_accepts_yesterday(harness):
    record = harness.record_event("01-07T09:00", "missed", "--date", "yesterday", "--format", "json").json["record"]
    assert (record["event"], record["date"]) == ("missed", "2026-01-06")


def test_yesterday_after_midnight_is_rejected_as_ambiguous(harness):
    result = harness.run_with_now_option("01-08T02:00", "record", "missed", "--date", "yesterday")
    assert result.code == 2 and "--date 2026-01-07 or --date 2026-01-06" in result.err


@pytest.mark.parametrize("arguments", [("missed", "yesterday"), ("done", "yesterday"), ("done", "B", "2026-01-06")])
def test_date_passed_as_a_label_suggests_the_date_option(harness, arguments):
    result = harness.run_with_now_option("01-07T09:00", "record", *arguments)
    assert result.code == 2 and "--date yesterday" in result.err


def test_unknown_relative_date_lists_the_valid_values(harness):
    assert "yesterday, today or tomorrow" in harness.run_with_now_option("01-07", "today", "--date", "Monday").err
