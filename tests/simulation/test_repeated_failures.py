"""Repeated failures: missed swaps, a faulty medium and a faulty drive."""

import random
from collections import Counter
from datetime import date, timedelta

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"),
    pytest.mark.usefixtures("no_fsync"),
]
START = date(2026, 1, 5)


def list_dates(day_count):
    return [START + timedelta(day_offset) for day_offset in range(day_count)]


@pytest.mark.parametrize("holidays", [None, '"DE-BY"'])
def test_uncorrected_calendar_causes_at_most_one_refusal_after_a_missed_day(harness, holidays):
    harness.write_config(holidays=holidays)
    backup_days = [day for day in harness.load_rotation().schedule("2026-03-23", "2026-06-30") if day.medium]
    for missed_index in range(32):
        harness.journal.unlink(missing_ok=True)
        refusal_count = 0
        for day in backup_days[missed_index : missed_index + 17]:
            rotation = harness.load_rotation(f"{day.date}T21:00")
            if day is not backup_days[missed_index] and rotation.may_write(day.medium):
                rotation.record("done", day.medium)
            else:
                refusal_count += day is not backup_days[missed_index]
                rotation.record("missed")
        assert refusal_count <= 1, backup_days[missed_index]


def count_missed_backups(harness, track_from):
    """Return the number of refused backups with `track_from`, if the operator misses 10% of the calendar's swaps."""
    harness.journal.unlink(missing_ok=True)
    harness.write_config(media=list("ABCDEFGH"), track_from=track_from)
    rng, loaded_label, missed_count = random.Random(1), "nothing", 0
    for day in list(harness.load_rotation().schedule(START, "2026-09-30")):
        loaded_label = loaded_label if rng.random() < 0.1 else day.medium
        rotation = harness.load_rotation(f"{day.date}T21:00")
        if rotation.may_write(loaded_label):
            rotation.record("done", loaded_label)
        else:
            missed_count += 1
            rotation.record("missed")
    return missed_count


def test_tracking_does_not_increase_missed_backups_of_a_guarded_job(harness):
    assert 0 < count_missed_backups(harness, START) <= count_missed_backups(harness, None)


def iter_backup_attempts(harness, days, is_write_successful):
    """Record a backup to the due medium on each of `days`, and yield (label, `is_write_successful(label)`).

    The event is `done` if `is_write_successful(label)` is true, otherwise `failed`.
    """
    for day in days:
        rotation = harness.load_rotation(f"{day}T21:00")
        if label := rotation.may_write().medium:
            rotation.record("done" if is_write_successful(label) else "failed")
            yield label, is_write_successful(label)


@pytest.mark.parametrize("faulty_label", "ABCDE")
def test_one_faulty_medium_does_not_starve_the_others(harness, faulty_label):
    harness.write_config(days='"daily"')
    cycle_count = 6
    success_counts = Counter(
        label
        for label, is_success in iter_backup_attempts(
            harness, list_dates(16 * cycle_count + 4), lambda label: label != faulty_label
        )
        if is_success
    )
    assert success_counts.keys() == set("ABCDE") - {faulty_label} and min(success_counts.values()) >= cycle_count


@pytest.mark.parametrize("tables", ["", '[archive]\nevery = "month"'])
def test_faulty_drive_erases_at_most_two_media_and_never_the_newest(harness, tables):
    harness.write_config(tables, days='"daily"')
    for failure_offset in range(20, 37):
        harness.journal.unlink(missing_ok=True)
        days = list_dates(failure_offset + 12)[failure_offset:]
        initial_points = [(point.medium, point.date) for point in harness.load_rotation(days[0]).restore_points()]
        assert len(list(iter_backup_attempts(harness, days, lambda label: False))) == len(days)
        final_points = [
            (point.medium, point.date) for point in harness.load_rotation(f"{days[-1]}T23:00").restore_points()
        ]
        assert len(set(initial_points) - set(final_points)) <= 2 and final_points[0] == initial_points[0]
