"""The corrections that `record` lists. The comparison counts each day without a result as done."""

import pytest


@pytest.fixture
def tracked_harness(harness):
    """A tracked rotation with results for 2026-01-05 to 2026-01-07, and none for 2026-01-08."""
    for day in ("01-05", "01-06", "01-07"):
        harness.record_event(f"{day}T20:00", "started")
        harness.record_after_backup_time(day, "done")
    return harness


def test_record_output_lists_changed_dates(harness):
    receipt = harness.record_after_backup_time("01-26", "missed", "--format", "json").json
    assert receipt["changes"] == [{"date": "2026-01-27", "was": "A", "now": "E"}]
    assert receipt["destroyed"] == []
    assert "still in the drive" in receipt["advice"][0]


def test_missed_record_for_tracked_day_lists_correction(tracked_harness):
    output = tracked_harness.record_event("01-09T09:00", "missed", "--date", "2026-01-08").out
    assert "Fri 2026-01-09  C instead of A" in output
    assert "No result" not in output


def test_done_record_for_tracked_day_lists_no_correction_and_reports_todays_medium(tracked_harness):
    output = tracked_harness.record_event("01-09T09:00", "done", "C", "--date", "2026-01-08").out
    assert "The calendar does not change." in output
    assert "Today's medium is now A." in output


@pytest.mark.parametrize("record_arguments", [("tested", "A"), ("started", "C")])
def test_other_record_reports_day_without_result(tracked_harness, record_arguments):
    assert (
        "No result is recorded for Thu 2026-01-08."
        in tracked_harness.record_event("01-09T09:00", *record_arguments).out
    )


def test_day_without_result_is_not_reported_once_it_has_no_effect(tracked_harness):
    tracked_harness.record_scheduled_backups("01-09", "01-09")
    for day in ("01-12", "01-13", "01-14", "01-15", "01-16"):
        output = tracked_harness.record_after_backup_time(day, "done").out
        assert ("No result" in output) == (day <= "01-15")


def test_day_without_result_is_reported_while_it_has_effect(harness):
    harness.write_config(days='"FREQ=MONTHLY;BYMONTHDAY=5"', track_from="2026-01-05").record_after_backup_time(
        "01-05", "done"
    )
    assert "No result is recorded for Thu 2026-02-05." in harness.record_event("02-25T09:00", "tested", "A").out


def test_started_lists_no_correction_and_failed_does(tracked_harness):
    assert tracked_harness.record_event("01-08T20:00", "started", "--format", "json").json["changes"] == []
    receipt = tracked_harness.record_after_backup_time("01-08", "failed", "--format", "json").json
    assert {"date": "2026-01-09", "was": "A", "now": "C"} in receipt["changes"]


def test_schedule_export_warns_of_day_without_result(tracked_harness):
    assert (
        "No result is recorded for Thu 2026-01-08"
        in tracked_harness.run_with_now_option("01-09T09:00", "schedule", "-o", "wall.html").err
    )
