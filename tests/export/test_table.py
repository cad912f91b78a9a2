"""The schedule as a table: the mark on assumed backups, and the totals of a range that includes past days."""

import re


def render_schedule_table(harness, now, first_day, last_day):
    return harness.run_with_now_option(now, "schedule", "--from", f"2026-{first_day}", "--to", f"2026-{last_day}").out


def test_past_range_marks_assumed_backups_and_ends_with_totals(harness):
    harness.write_config(closed="[2026-01-09]", track_from="2026-01-13")
    for day, event in (("01-06", "done"), ("01-07", "failed"), ("01-08", "missed")):
        harness.record_after_backup_time(day, event)
    table = render_schedule_table(harness, "01-15", "01-05", "01-16")
    assert re.findall(r"2026-(\d\d-\d\d)\*", table) == ["01-05", "01-12"]
    assert "* Assumed" in table
    assert " ".join(table.split()).endswith(
        "Totals: 1 done, 2 assumed, 1 failed, 3 missed (2 with no result recorded), 1 closed, 2 planned."
    )


def test_totals_do_not_count_trip_days_without_backup(harness):
    harness.write_config('[offsite]\nmedia = ["B"]\ndays = "Wed"', days='"Fri"')
    table = render_schedule_table(harness, "01-26", "01-05", "01-23")
    assert "Wed 2026-01-21" in table
    assert table.endswith("Totals: 3 assumed.\n")


def test_future_range_has_no_marks_and_no_totals(harness):
    table = render_schedule_table(harness, "01-12", "01-12", "01-16")
    assert "*" not in table
    assert "Totals" not in table
