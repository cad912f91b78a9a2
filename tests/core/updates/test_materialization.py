"""Materialized past days are not changed by later records or config edits."""

import pytest


def test_undo_preserves_media_assumed_since_record(harness):
    harness.record_after_backup_time("01-26", "missed")
    harness.record_event("01-29", "undo")
    assert harness.get_label_sequence("01-27", "01-28", "01-29") == "E B"


def test_late_record_does_not_change_medium_after_backup_at(harness):
    harness.record_after_backup_time("01-30", "missed", "--date", "2026-01-26")
    assert harness.get_due_label("01-30T21:30") == (0, "C")
    record = harness.record_after_backup_time("01-30", "done", "--format", "json").json["record"]
    assert (record["event"], record["medium"]) == ("done", "C")
    assert harness.get_due_label("02-02") == (0, "E")


def test_materialized_day_overrides_closed_holidays_and_track_from(harness):
    harness.record_after_backup_time("01-09", "done")
    harness.write_config(closed="[2026-01-07, 2026-01-09]", holidays='"DE-BY"', track_from="2026-01-05")
    assert harness.get_label_sequence("01-05", "01-12", "01-12") == "A B A C A B"


@pytest.mark.parametrize("track_from", [None, "2026-01-14"])
def test_removing_past_closed_range_adds_no_backup(harness, track_from):
    harness.write_config(closed='[{ from = 2026-01-14, to = 2026-01-26, name = "Flood" }]', track_from=track_from)
    harness.record_after_backup_time("01-27", "done")
    expected_days = harness.get_schedule_days("01-05", "02-10", "01-28")
    assert harness.write_config(track_from=track_from).get_schedule_days("01-05", "02-10", "01-28") == expected_days
    assert harness.get_restore_points_summary("01-28") == "E 01-27, A 01-13, B 01-12, C 01-08"


def test_open_does_not_reopen_past_day(harness):
    harness.write_config(closed="[2026-01-06]").record_after_backup_time("01-08", "done")
    assert harness.write_config(open="[2026-01-06]").get_label_sequence("01-05", "01-08", "01-09") == "A - B C"


def test_later_backup_at_does_not_reorder_past_records(harness):
    harness.record_after_backup_time("01-30", "missed", "--date", "2026-01-26")
    harness.record_after_backup_time("01-30", "lost", "C")
    initial_results = harness.get_restore_points_summary("02-02"), harness.get_label_sequence("01-26", "02-06", "02-02")
    harness.write_config(backup_at='"23:00"')
    assert (
        harness.get_restore_points_summary("02-02"),
        harness.get_label_sequence("01-26", "02-06", "02-02"),
    ) == initial_results
    assert initial_results == ("A 01-29, B 01-28, D 01-14", "- A B A C E B A D A")


def test_tracked_day_is_never_materialized_as_assumed(harness):
    harness.write_config(track_from="2026-01-07").record_event("01-09", "tested", "A")
    records = harness.run_with_now_option("01-09", "log", "--assumed", "--format", "json").json["records"]
    assert [record["date"] for record in records if record["event"] == "assumed"] == ["2026-01-05", "2026-01-06"]


@pytest.mark.parametrize(
    ("initial_value", "edited_value", "expected_point"), [("true", "false", "B 01-19"), ("false", "true", "A 01-09")]
)
def test_toggling_postpone_does_not_change_past_days(harness, initial_value, edited_value, expected_point):
    config_keys = {"days": '"Fri"', "closed": "[2026-01-16]"}
    harness.write_config(postpone=initial_value, **config_keys).export_calendar()
    harness.write_config(postpone=edited_value, **config_keys).run_with_system_time("01-21", "today")
    assert harness.get_restore_points_summary("01-21").startswith(expected_point)


def test_edit_does_not_reopen_materialized_day(harness):
    harness.write_config(closed="[2026-01-27]").record_event("01-27T21:00", "tested", "A")
    harness.write_config().run_with_system_time("01-27T22:00", "today")
    assert harness.get_today_json("01-27T22:00")["status"] == "closed"
