"""`log --medium`. D is written on Wed 01-14 and Thu 02-05, and the courier day is Wednesday."""

import pytest

COURIER_TABLE = '[offsite]\nmedia = ["D", "E"]\ndays = "Wed"'

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]


def list_history_rows(harness, now, label, **range_arguments):
    """Return "MM-DD event", followed by its trip status or "undone", for each log entry about `label` at `now`.

    `range_arguments` are passed to `Rotation.log`.
    """
    return [
        f"{entry.date:%m-%d} {entry.event} {entry.status or ('undone' if entry.undone else '')}".strip()
        for entry in harness.load_rotation(now).log(medium=label, **range_arguments)
    ]


def test_history_has_assumed_backups_and_past_trips_before_and_after_materialization(harness):
    harness.write_config(COURIER_TABLE)
    expected_rows = ["01-14 assumed", "01-21 send assumed", "02-04 recall assumed", "02-05 assumed"]
    assert list_history_rows(harness, "02-11T09:00", "d") == expected_rows
    harness.record_event("02-11T09:00", "tested", "A")
    assert list_history_rows(harness, "02-11T09:00", "d") == expected_rows
    assert list_history_rows(harness, "02-11", "D", start="2026-01-21", end="2026-02-04") == expected_rows[1:3]


def test_history_has_records_and_their_undos_but_no_superseded_assumed_backup(harness):
    harness.record_event("01-15", "held", "C", "D")
    harness.record_event("01-15", "undo")
    harness.record_event("01-15", "tested", "A")
    harness.record_event("01-15", "undo")
    assert list_history_rows(harness, "01-15", "D") == ["01-14 assumed", "01-15 held undone", "01-15 undo"]
    harness.record_event("01-15", "missed", "--date", "2026-01-14")
    assert list_history_rows(harness, "01-15", "D") == ["01-15 held undone", "01-15 undo"]


def test_missed_trip_without_labels_is_listed_only_for_affected_media(harness):
    harness.write_config(COURIER_TABLE).record_event("01-21T15:00", "missed-trip")
    harness.record_event("01-22T10:00", "offsite", "D")
    expected_rows = ["01-14 assumed", "01-21 send missed", "01-21 missed-trip", "01-22 offsite"]
    assert list_history_rows(harness, "01-23", "D") == expected_rows
    assert list_history_rows(harness, "01-23", "C") == ["01-08 assumed", "01-20 assumed"]


def test_calculated_entry_has_no_timestamp_in_any_format(harness):
    results_by_format = {
        output_format: harness.run_with_now_option("01-15", "log", "--medium", "D", "--format", output_format)
        for output_format in ("table", "csv", "json")
    }
    assert results_by_format["table"].out.splitlines()[1].split() == ["2026-01-14", "8", "assumed", "D"]
    assert results_by_format["csv"].out.splitlines()[1] == "assumed,2026-01-14,8,D,D,,,,false,,,false,"
    assert results_by_format["json"].json["records"][0]["at"] is None


def test_unknown_label_is_reported_with_known_labels(harness):
    result = harness.run_with_now_option("01-15", "log", "--medium", "Z")
    assert result.code == 2
    assert "There is no medium 'Z'. The rotation has A, B, C, D and E." in result.text
