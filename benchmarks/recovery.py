"""Compare the catch-up rule after missed days with leaving the schedule unchanged and with shifting it."""

import random
import statistics
from bisect import bisect_left
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from pathlib import Path

import hanoi_rotation
from hanoi_rotation.core.model.records import MissedRecord
from hanoi_rotation.journal.journal_file import EMPTY_JOURNAL, append_to_journal

START, END = date(2026, 1, 5), date(2031, 1, 4)
SEED_COUNT, MISS_RATE, MIN_DAMAGE_AGE = 40, 0.1, 5
WriteSequence = list[str | None]  # for each backup day, the medium written


def simulate_missed_days(config: Path, days: list[hanoi_rotation.Day], missed_indexes: set[int]) -> WriteSequence:
    """Return the media that the scheduler selects for `config` if the `days` at `missed_indexes` are missed."""
    rotation = hanoi_rotation.load(config, now=END + timedelta(1))
    rotation.journal_path.unlink(missing_ok=True)
    records = [
        MissedRecord(day=day.date, at=datetime.combine(day.date, time(21)).astimezone(), by="backup")
        for index, day in enumerate(days)
        if index in missed_indexes
    ]
    append_to_journal(rotation.journal_path, EMPTY_JOURNAL, records)
    return [day.medium for day in rotation.schedule(START, END)]


def compute_worst_restore_loss(writes: WriteSequence) -> float:
    """Return the maximum restore loss over `writes`.

    Restore loss is the age of the newest undamaged backup divided by the age of the damage, both in backup days.
    """
    last_write_by_medium: dict[str, int] = {}
    worst_ratio = 1.0
    for day_index, medium in enumerate(writes):
        if medium:
            last_write_by_medium[medium] = day_index
        ages = sorted(day_index - write_index for write_index in last_write_by_medium.values())
        # The ratio peaks where damage began just before a restore point was made.
        for damage_age in {MIN_DAMAGE_AGE, *(age + 1 for age in ages)}:
            if ages and MIN_DAMAGE_AGE <= damage_age <= ages[-1]:
                worst_ratio = max(worst_ratio, ages[bisect_left(ages, damage_age)] / damage_age)
    return worst_ratio


def count_newest_overwrites(writes: WriteSequence) -> int:
    """Return the number of `writes` that overwrite the newest backup."""
    written_labels = [medium for medium in writes if medium]
    return sum(previous_label == current_label for previous_label, current_label in pairwise(written_labels))


def compare_recovery_strategies(directory: Path) -> None:
    config = directory / "recovery.toml"
    config.write_text(f'name = "recovery"\nstart = {START}\nmedia = {list("ABCDEFGH")}\n')
    days = list(hanoi_rotation.load(config, now=START).schedule(START, END))
    planned_media = [day.medium for day in days]
    runs_by_strategy: dict[str, list[WriteSequence]] = {
        "carrying (this tool)": [],
        "leaving the calendar": [],
        "sliding it": [],
    }
    catch_up_runs, unchanged_runs, shifted_runs = runs_by_strategy.values()
    for seed in range(SEED_COUNT):
        missed_indexes = set(random.Random(seed).sample(range(len(days)), round(MISS_RATE * len(days))))
        planned_iterator = iter(planned_media)
        catch_up_runs.append(simulate_missed_days(config, days, missed_indexes))
        unchanged_runs.append(
            [None if index in missed_indexes else medium for index, medium in enumerate(planned_media)]
        )
        shifted_runs.append([None if index in missed_indexes else next(planned_iterator) for index in range(len(days))])

    print(
        f"\nRecovery: 8 media, 5 years of weekdays, {MISS_RATE:.0%} missed, "
        f"median of {SEED_COUNT} seeds (overwritten: all)"
    )
    results = []
    for strategy_name, strategy_runs in runs_by_strategy.items():
        restore_loss = statistics.median(map(compute_worst_restore_loss, strategy_runs))
        changed_date_count = statistics.median(
            sum(
                actual_medium not in (None, planned_medium)
                for actual_medium, planned_medium in zip(run, planned_media, strict=True)
            )
            for run in strategy_runs
        )
        overwrite_count = sum(map(count_newest_overwrites, strategy_runs))
        results.append((restore_loss, changed_date_count))
        print(
            f"  {strategy_name:<22} restore loss {restore_loss:5.1f}  changed dates {changed_date_count:4.0f}  "
            f"newest overwritten {overwrite_count}"
        )
    print(f"  restore loss / leaving it: {results[0][0] / results[1][0]:.2f}")
    print(f"  changed dates / sliding it: {results[0][1] / results[2][1]:.3f}")
