"""Which loaded media `today --loaded` approves."""

import pytest


@pytest.mark.parametrize("track_from", ["2026-01-05", None])
def test_top_level_medium_is_refused_out_of_turn(harness, track_from):
    harness.write_config(track_from=track_from)
    harness.record_scheduled_backups("01-05", "02-06")
    assert harness.get_due_label("02-09T20:00", "--loaded", "E") == (3, "")


@pytest.mark.parametrize("track_from", ["2026-01-05", None])
def test_wall_calendar_medium_is_approved_after_two_misses(harness, track_from):
    harness.write_config(track_from=track_from)
    harness.record_scheduled_backups("01-05", "01-29")
    harness.record_after_backup_time("01-30", "missed")
    harness.record_after_backup_time("02-02", "missed")
    result = harness.run_with_now_option("02-03T20:00", "today", "--loaded", "B")
    assert result.code == 0
    assert "C is due, not B" in result.err


def test_wall_calendar_medium_is_refused_after_consecutive_failures(harness):
    for day in ("01-27", "01-28", "01-29"):
        harness.record_after_backup_time(day, "failed")
    assert harness.run_with_now_option("01-30", "today", "--loaded", "C").code == 3


def test_out_of_service_medium_is_never_approved(harness):
    harness.record_event("01-30", "held", "C", "B")
    assert harness.run_with_now_option("01-30", "today", "--loaded", "C").code == 3
    assert harness.get_due_label("01-30", "--date", "2026-01-28") == (3, "")


@pytest.mark.parametrize("day", ["2026-01-23", "2026-01-29"])
def test_date_option_never_approves_medium_with_newest_backup(harness, day):
    harness.record_after_backup_time("01-27", "done", "A")
    assert harness.run_with_system_time("01-28", "today", "--date", day, "--loaded", "A").code == 3
