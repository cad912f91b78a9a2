"""The retention that a schedule guarantees, and the lifetime of each restore point."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.settings import DAY, SettingsRevision


def get_max_gap_days(gaps: Iterable[tuple[date, date]]) -> int | None:
    """Return the length in days of the longest of `gaps`, or None if `gaps` is empty."""
    return max(((newer_date - older_date).days for older_date, newer_date in gaps), default=None)


class RetentionGuarantee(NamedTuple):
    """The minimum retention from `since` to `until` if no backup is missed. The field names are JSON keys."""

    since: date
    until: date
    days: int  # the minimum number of days between the oldest and the newest restore point
    backups: int  # the same minimum, counted in backups
    gap: int  # the maximum number of days between two consecutive restore points


class RetentionTracker:
    """Tracks the restore points on a set of media, and samples their retention."""

    def __init__(self) -> None:
        self.backup_dates: list[date] = []  # the restore points, oldest first
        self.retention_days: list[int] = []  # one value for each sample
        self.retention_backup_counts: list[int] = []  # one value for each sample
        self._backup_indexes: dict[date, int] = {}
        self._first_sample_day: date | None = None
        self._max_gap_days = 0

    def count_backup(self, day: date) -> None:
        """Count the backup of `day` without adding a restore point, as for a medium outside the tracked set."""
        self._backup_indexes[day] = len(self._backup_indexes)

    def add_backup(self, day: date, overwritten_date: date | None) -> list[tuple[date, date]]:
        """Add the restore point of `day`, remove that of `overwritten_date`, and return the new gaps."""
        self.count_backup(day)
        backup_dates = self.backup_dates
        gaps = [(backup_dates[-1], day)] if backup_dates else []
        backup_dates.append(day)
        if overwritten_date:
            index = bisect_left(backup_dates, overwritten_date)
            del backup_dates[index]
            if index > 0:
                gaps.append((backup_dates[index - 1], backup_dates[index]))
        if self._first_sample_day:
            self._max_gap_days = max(self._max_gap_days, get_max_gap_days(gaps) or 0)
        return gaps

    def sample_retention(self) -> None:
        """Store the current retention as a sample. The guarantee starts at the first sample."""
        oldest_date, newest_date = self.backup_dates[0], self.backup_dates[-1]
        if self._first_sample_day is None:
            self._first_sample_day, self._max_gap_days = newest_date, get_max_gap_days(pairwise(self.backup_dates)) or 0
        self.retention_days.append((newest_date - oldest_date).days)
        self.retention_backup_counts.append(self._backup_indexes[newest_date] - self._backup_indexes[oldest_date])

    def get_guarantee(self, last_day: date) -> RetentionGuarantee | None:
        """Return the worst case of all samples as a guarantee up to `last_day`, or None if there are no samples."""
        if self._first_sample_day is None:
            return None
        return RetentionGuarantee(
            self._first_sample_day,
            last_day,
            min(self.retention_days),
            min(self.retention_backup_counts),
            self._max_gap_days,
        )


def compute_retention_guarantee(timeline: Timeline, first_day: date, last_day: date) -> RetentionGuarantee | None:
    """Return the minimum planned retention from `first_day` to `last_day`, or until the set of media changes.

    Permanent archives are excluded. Return None if some medium is not written in that range.
    """
    revision = timeline.settings.get_revision(first_day)
    labels, tracker = set(revision.list_reusable_labels()), RetentionTracker()
    replay = timeline.baseline_projection.replay_to_day(timeline.settings.start - DAY)
    for day_result in replay.iter_day_results(last_day):
        day, day_revision = day_result.calendar_day.date, day_result.calendar_day.revision
        if day > first_day and day_revision is not revision and not _has_same_media(day_revision, revision):
            return tracker.get_guarantee(last_day=day_revision.first_date - DAY)
        if day_result.medium in labels:
            tracker.add_backup(day, day_result.overwritten_date)
            if day >= first_day and len(tracker.backup_dates) == len(labels):
                tracker.sample_retention()
        elif day_result.medium:
            tracker.count_backup(day)
    return tracker.get_guarantee(last_day=last_day)


def _has_same_media(left_revision: SettingsRevision, right_revision: SettingsRevision) -> bool:
    return left_revision.media == right_revision.media and (
        left_revision.archive == right_revision.archive
        or left_revision.list_reusable_labels() == right_revision.list_reusable_labels()
    )


class RestorePointLifetime(NamedTuple):
    """The interval from the creation of a restore point until it is overwritten."""

    medium: str
    level: int | None
    backup_date: date
    overwrite_date: date | None  # None if it is after the queried range


def iter_restore_point_lifetimes(timeline: Timeline, first_day: date, last_day: date) -> Iterator[RestorePointLifetime]:
    """Yield the lifetime of every restore point that exists at some time from `first_day` to `last_day`."""
    replay = timeline.replay_to_day(first_day - DAY)
    overwritten_chains = replay.inventory.track_destroyed_backups()
    for day_result in replay.iter_day_results(last_day):
        day = day_result.calendar_day.date
        for label, chain in overwritten_chains:
            yield from (
                RestorePointLifetime(label, backup.level, backup.date, day)
                for backup in chain.list_backups()
                if backup.date != day
            )
        overwritten_chains.clear()
    for label, chain in replay.inventory.contents.items():
        yield from (RestorePointLifetime(label, backup.level, backup.date, None) for backup in chain.list_backups())
