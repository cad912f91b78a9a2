"""A date in `open` that `days` does not select is scheduled as an additional backup day."""

from datetime import date, timedelta

import pytest

SATURDAYS = [date(2026, 1, 10) + timedelta(weeks=number) for number in range(16)]


def get_schedule_by_date(harness, now="01-05"):
    """Return a mapping from each scheduled date of 2026 to its (number, label), as computed at `now`."""
    return {day["date"]: (day["number"], day["medium"]) for day in harness.get_schedule_days("01-05", "12-31", now)}


@pytest.mark.parametrize("media", [list("ABC"), list("ABCDE"), [["A", "A2"], "B", "C", "D"]])
def test_extra_day_changes_at_most_next_three_backup_days(harness, media):
    baseline_schedule = get_schedule_by_date(harness.write_config(media=media))
    for saturday in map(str, SATURDAYS):
        edited_schedule = get_schedule_by_date(harness.write_config(media=media, open=f"[{saturday}]"))
        number, medium = edited_schedule.pop(saturday)
        assert number is None
        assert medium not in (None, baseline_schedule[max(day for day in baseline_schedule if day < saturday)][1])
        assert [number for number, _ in edited_schedule.values()] == [
            number for number, _ in baseline_schedule.values()
        ]
        next_backup_days = [day for day in baseline_schedule if day > saturday][:3]
        assert {day for day in baseline_schedule if edited_schedule[day] != baseline_schedule[day]} <= set(
            next_backup_days
        )


def test_extra_day_catches_up_due_level(harness):
    assert (
        harness.write_config(closed="[2026-01-30]", open="[2026-01-31]").get_label_sequence("01-29", "02-02")
        == "A - C A"
    )


def test_extra_day_never_selects_archive(harness):
    harness.write_config('[[archive]]\nevery = "month"', open="[2026-01-31]")
    assert harness.get_label_sequence("01-30", "02-02") == "ARCHIVE-2026-01 C A"
    harness.record_after_backup_time("01-30", "missed")
    assert harness.get_label_sequence("01-31", "02-02", "01-31") == "C ARCHIVE-2026-01"


@pytest.mark.parametrize(
    ("backup_at", "expected_time"), [("20:00", "20:00 on Sat 10 Jan"), ("02:00", "02:00 on Sun 11 Jan")]
)
def test_preceding_backup_day_has_task_to_run_job(harness, backup_at, expected_time):
    harness.write_config(open="[2026-01-10]", backup_at=f'"{backup_at}"')
    assert harness.get_today_json("01-09T09:00")["to_do"] == [
        f"Ask the administrator to run the backup job at {expected_time} too."
    ]


def test_missed_extra_day_is_not_caught_up(harness):
    baseline_labels = harness.get_label_sequence("01-12", "03-31")
    harness.write_config(open="[2026-01-10]").record_after_backup_time("01-10", "missed")
    assert harness.get_label_sequence("01-12", "03-31", "01-11") == baseline_labels


def test_past_extra_day_persists_after_removal_from_config(harness):
    past_labels = (
        harness.write_config(open="[2026-01-10]").export_calendar().get_label_sequence("01-05", "01-16", "01-20")
    )
    harness.write_config().run_with_system_time("01-20", "today")
    assert harness.get_label_sequence("01-05", "01-16", "01-20") == past_labels
    assert len(past_labels.split()) == 11
