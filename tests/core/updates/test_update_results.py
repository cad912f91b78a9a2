"""The summary and the hints that `record` prints."""

import pytest


def test_done_reports_overwritten_backup_and_track_from_hint(harness):
    output = harness.record_after_backup_time("01-21", "done").text
    assert "Mon 2026-01-19, on A" in output
    assert "track_from" in output
    assert (
        "track_from" not in harness.write_config(track_from="2026-01-22").record_after_backup_time("01-22", "done").text
    )


def test_record_output_names_rotation(harness):
    assert harness.record_after_backup_time("01-05", "done").out.startswith("Recorded for office: done A")
    assert "already recorded for office" in harness.record_after_backup_time("01-05", "done").out
    assert harness.record_after_backup_time("01-05", "undo", "--format", "json").json["rotation"] == "office"


def test_missed_record_with_loaded_medium_note_does_not_suggest_done(harness):
    assert "record done" not in harness.record_after_backup_time("01-06", "missed", "--note", "In the drive: A").text


@pytest.mark.parametrize(("event", "expected_hint"), [("lost", "If you replace it"), ("held", "If you end the hold")])
def test_out_of_service_record_output_starts_with_hint(harness, event, expected_hint):
    output = harness.record_event("01-21", event, "B").out
    assert output.index(expected_hint) < output.index("instead of")
    assert "of Thu 2026-01-22, no date changes" in output
    harness.run_suggested_commands("01-21", output)
    assert harness.get_label_sequence("01-22", "01-28", "01-21") == "B A E A B"


def test_record_output_names_destroyed_backup(harness):
    assert "Gone: the backup of Wed 2026-01-14, on D" in harness.record_after_backup_time("01-21", "done", "D").text


def test_duplicate_record_output_reports_no_change(harness):
    harness.record_after_backup_time("01-21", "done")
    assert "Nothing changes" in harness.record_after_backup_time("01-21", "done").out


def test_undo_output_names_cancelled_record(harness):
    harness.record_after_backup_time("01-22", "done")
    assert "Cancelled for office: done B" in harness.record_event("01-23", "undo").out


def test_undo_output_names_regained_backup(harness):
    harness.record_event("01-27", "lost", "B")
    assert "Still there: the backup of Thu 2026-01-22, on B" in harness.record_event("01-27", "undo").text


@pytest.mark.parametrize(("track_from", "expected_counts"), [(None, [1, 0]), ("false", [0, 0]), ("2026-01-05", [0, 0])])
def test_first_started_record_reports_that_days_are_tracked(harness, track_from, expected_counts):
    harness.write_config(track_from=track_from)
    outputs = [harness.record_event(f"{day}T20:00", "started").text for day in ("01-05", "01-06")]
    assert [output.count("Days are tracked from now on") for output in outputs] == expected_counts
