"""Media counts for a retention under first in, first out (FIFO) and grandfather-father-son (GFS) rotation."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from hanoi_rotation.core.engine.calendar_day import CalendarDay
from hanoi_rotation.core.model.settings import DAYS_PER_UNIT, Duration
from hanoi_rotation.errors import UsageError

CYCLE_YEARS = 28  # the period of the combined weekday and leap-year cycle
GFS_FATHER_COUNT = 4  # the weekly media in GFS
SPARSE_DAYS_MESSAGE = (
    "These backup days are too rare or too irregular to compare rotations. Give --days a more regular pattern."
)


class BackupDays:
    """The dates of a calendar's backup days: the open ones, each month's last open one, and the numbered ones."""

    def __init__(self, calendar_days: Sequence[CalendarDay]) -> None:
        self.open_dates = [calendar_day.date for calendar_day in calendar_days if calendar_day.is_open]
        if len(self.open_dates) < 3:
            raise UsageError(SPARSE_DAYS_MESSAGE)
        self.backups_per_year = (
            DAYS_PER_UNIT["year"] * (len(self.open_dates) - 1) / (self.open_dates[-1] - self.open_dates[0]).days
        )
        self.month_ends = [
            day
            for day, next_day in pairwise(self.open_dates)
            if (day.month, day.year) != (next_day.month, next_day.year)
        ]
        self.numbered_dates = [calendar_day.date for calendar_day in calendar_days if calendar_day.number is not None]


def compute_day_intervals(dates: Sequence[date], index_offset: int) -> list[int]:
    """Return the number of days from each of `dates` to the date `index_offset` positions later.

    Raise `UsageError` if `dates` has no such pair.
    """
    if len(dates) <= index_offset:
        raise UsageError(SPARSE_DAYS_MESSAGE)
    return [
        (later_date - earlier_date).days for earlier_date, later_date in zip(dates, dates[index_offset:], strict=False)
    ]


def compute_fifo_media_count(dates: Sequence[date], min_retention: Duration) -> int | None:
    """Return the FIFO media count for backups on `dates`, so that one is always at least `min_retention` old.

    Return None if `dates` span less than `min_retention`.
    """
    media_counts = []
    for index, day in enumerate(dates):
        cutoff_index = bisect_right(dates, min_retention.subtract_from_date(day)) - 1
        if cutoff_index >= 0:
            media_counts.append(index - cutoff_index + 1)
    return max(media_counts, default=None)


@dataclass(frozen=True)
class Scheme:
    """The metrics of one rotation scheme.

    Its retention is the time from the oldest restore point to the newest, once every medium has been written.
    """

    scheme: str
    media: int
    guaranteed_backups: int
    guaranteed_days: int
    greatest_backups: int
    greatest_days: int
    widest_gap_days: int  # between restore points, where the newer one is within `keep`
    yearly_writes: float  # on the most frequently written medium


def compute_fifo_scheme(backup_days: BackupDays, min_retention: Duration) -> Scheme:
    """Return the metrics of a FIFO rotation on `backup_days` that meets `min_retention`."""
    sample_dates = backup_days.open_dates[
        : round(backup_days.backups_per_year * (min_retention.approximate_days / DAYS_PER_UNIT["year"] + CYCLE_YEARS))
    ]
    media_count = compute_fifo_media_count(sample_dates, min_retention)
    if media_count is None:
        raise UsageError(SPARSE_DAYS_MESSAGE)
    retention_days = compute_day_intervals(sample_dates, media_count - 1)
    return Scheme(
        scheme="FIFO",
        media=media_count,
        guaranteed_backups=media_count - 1,
        guaranteed_days=min(retention_days),
        greatest_backups=media_count - 1,
        greatest_days=max(retention_days),
        widest_gap_days=max(compute_day_intervals(sample_dates, 1)),
        yearly_writes=round(backup_days.backups_per_year / media_count, 1),
    )


def compute_gfs_scheme(backup_days: BackupDays, min_retention: Duration) -> Scheme:
    """Return the metrics of a GFS rotation on `backup_days` that meets `min_retention`.

    The last backup of a month is written to a grandfather, the last of a week to a father, and the others to sons.
    """
    grandfather_count = compute_fifo_media_count(backup_days.month_ends, min_retention)
    if grandfather_count is None or len(backup_days.month_ends) <= grandfather_count:
        raise UsageError(SPARSE_DAYS_MESSAGE)
    week_numbers = [(day.toordinal() - 1) // 7 for day in backup_days.open_dates]
    week_end_indexes = [index for index, (week, next_week) in enumerate(pairwise(week_numbers)) if week != next_week]
    son_count = (
        max((later_index - earlier_index for earlier_index, later_index in pairwise(week_end_indexes)), default=1) - 1
    )
    month_end_indexes = [bisect_left(backup_days.open_dates, day) for day in backup_days.month_ends]
    # Retention is shortest just after a grandfather is written, and longest just before the next one is.
    # Each span is the indexes in `backup_days.open_dates` of the oldest and the newest backup.
    shortest_spans = list(zip(month_end_indexes, month_end_indexes[grandfather_count - 1 :], strict=False))
    longest_spans = [
        (oldest_index, newest_index - 1)
        for oldest_index, newest_index in zip(month_end_indexes, month_end_indexes[grandfather_count:], strict=False)
    ]
    month_ends_per_year = backup_days.backups_per_year * len(month_end_indexes) / len(backup_days.open_dates)
    week_ends_per_year = backup_days.backups_per_year * len(week_end_indexes) / len(backup_days.open_dates)
    father_count = GFS_FATHER_COUNT if len(week_end_indexes) > len(month_end_indexes) else 0
    max_yearly_writes = (
        week_ends_per_year
        if son_count
        else max((week_ends_per_year - month_ends_per_year) / GFS_FATHER_COUNT, month_ends_per_year / grandfather_count)
    )
    return Scheme(
        scheme="GFS",
        media=son_count + father_count + grandfather_count,
        guaranteed_backups=min(newest_index - oldest_index for oldest_index, newest_index in shortest_spans),
        guaranteed_days=min(
            (backup_days.open_dates[newest_index] - backup_days.open_dates[oldest_index]).days
            for oldest_index, newest_index in shortest_spans
        ),
        greatest_backups=max(newest_index - oldest_index for oldest_index, newest_index in longest_spans),
        greatest_days=max(
            (backup_days.open_dates[newest_index] - backup_days.open_dates[oldest_index]).days
            for oldest_index, newest_index in longest_spans
        ),
        widest_gap_days=max(compute_day_intervals(backup_days.month_ends, 1)),
        yearly_writes=round(max_yearly_writes, 1),
    )
