"""The operator's instructions if the last backup has no recorded result, or a medium's backup was destroyed."""

import html
import re

import pytest

DRIVE_CHECK_TEMPLATE = "If {} was the last medium in the drive before today, take it out and ask the administrator."


def get_today_plain_text(harness, now, output_format):
    """Return the output of `today` at `now` in `output_format`, as plain text on one line."""
    output = harness.run_with_now_option(now, "today", "--format", output_format).out
    return " ".join(html.unescape(re.sub("<[^>]*>", "", output)).split())


@pytest.mark.parametrize("output_format", ["text", "html"])
@pytest.mark.parametrize("is_started", [False, True])
def test_unknown_result_is_not_reported_as_missed(harness, output_format, is_started):
    harness.write_config(track_from="2026-01-08").export_calendar()
    if is_started:
        harness.record_event("01-08T20:00", "started", "C")
    output = get_today_plain_text(harness, "01-09T13:00", output_format)
    assert "no result" in output
    assert "missed" not in output
    assert "What C contains is not known." in output
    assert output.count(DRIVE_CHECK_TEMPLATE.format("C")) == 1
    assert harness.load_rotation("01-09T13:00").may_write("C").code == "contents-unknown"


def test_unknown_result_is_named_when_another_medium_is_due(harness):
    harness.write_config(track_from="2026-01-07").export_calendar()
    assert "No result is recorded for the backup of Wed 2026-01-07." in get_today_plain_text(
        harness, "01-08T09:00", "text"
    )


def test_recorded_miss_needs_no_drive_check(harness):
    harness.write_config(track_from="2026-01-08").record_after_backup_time("01-08", "missed")
    output = get_today_plain_text(harness, "01-09T13:00", "html")
    assert "which was missed" in output
    assert DRIVE_CHECK_TEMPLATE.format("C") not in output


def test_started_archive_is_not_labelled_again(harness):
    harness.write_config('[[archive]]\nevery = "month"').record_event("01-30T20:00", "started")
    today_json = harness.get_today_json("02-02T13:00")
    assert (today_json["medium"], today_json["to_do"]) == ("ARCHIVE-2026-01", [])


@pytest.mark.parametrize(
    ("day", "expected_sentence"),
    [("01-06", "B has no backup yet."), ("01-12", "The backup on B was erased by a failed attempt.")],
)
def test_failed_overwrite_is_distinguished_from_medium_that_never_had_backup(harness, day, expected_sentence):
    harness.record_after_backup_time(day, "failed", "B")
    assert expected_sentence in get_today_plain_text(harness, f"01-{int(day[3:]) + 1:02}T09:00", "text")


@pytest.mark.parametrize(("event", "expected_clause"), [("held", "B is on hold."), ("lost", "B is lost or broken.")])
def test_substitute_reason_names_state_of_due_medium(harness, event, expected_clause):
    harness.record_event("01-05T09:00", event, "B")
    assert harness.get_today_json("01-06T09:00")["reason"].endswith(expected_clause.removesuffix("."))
