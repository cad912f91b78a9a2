"""Simulation of a media layout over many years to measure its retention, and assignment of its labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import islice
from string import ascii_uppercase
from typing import NamedTuple

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.settings import DAY, ArchiveTier, Duration, Pools, Settings
from hanoi_rotation.core.queries.retention import RetentionGuarantee, RetentionTracker
from hanoi_rotation.core.sizing.other_schemes import Scheme


class MediaLayout(NamedTuple):
    """The number of media in each role."""

    level_count: int
    pool_size: int = 1  # the media on the top level
    archive_count: int = 0  # monthly, reused in turn
    lower_pool_size: int = 1  # the media on each level below the top

    @property
    def pool_sizes(self) -> list[int]:
        """The number of media on each level, from level 1."""
        return [self.lower_pool_size] * (self.level_count - 1) + [self.pool_size]

    @property
    def media_count(self) -> int:
        return sum(self.pool_sizes) + self.archive_count

    def generate_default_labels(self) -> list[str]:
        """Return a default label for each medium: first those on the levels, and then the archives."""
        level_labels = [
            f"{letter}{number}" if pool_size > 1 else letter
            for letter, pool_size in zip(ascii_uppercase, self.pool_sizes, strict=False)
            for number in range(1, pool_size + 1)
        ]
        return [*level_labels, *(f"MONTH-{number:02}" for number in range(1, self.archive_count + 1))]

    def partition_labels(self, labels: Sequence[str]) -> tuple[Pools, tuple[str, ...]]:
        """Split `labels`, ordered as by `generate_default_labels`, into the levels' pools and the archive labels."""
        remaining_labels = iter(labels)
        pools = tuple(tuple(islice(remaining_labels, pool_size)) for pool_size in self.pool_sizes)
        return pools, tuple(remaining_labels)

    def apply_to_settings(self, base_settings: Settings) -> Settings:
        """Return `base_settings` with this layout as its media."""
        media, archive_labels = self.partition_labels(self.generate_default_labels())
        tiers = (
            (ArchiveTier("month", media=archive_labels).align_first_period(base_settings.start),)
            if archive_labels
            else ()
        )
        return replace(base_settings, revisions=(base_settings.revisions[0]._replace(media=media, archive=tiers),))


class RetentionTarget(NamedTuple):
    """The requested retention: its minimum length `keep`, and the maximum `gap` between restore points."""

    keep: Duration
    gap: Duration | None

    def is_gap_allowed(self, older_date: date, newer_date: date) -> bool:
        """Return whether the interval from `older_date` to `newer_date` is at most `gap`."""
        return self.gap is None or older_date >= self.gap.subtract_from_date(newer_date)


class SimulationResult(NamedTuple):
    """The metrics from running the real scheduler on a layout."""

    scheme: Scheme
    guarantee: RetentionGuarantee
    ages: tuple[int, ...]  # of the restore points, in days, when the retention was shortest
    meets_retention: bool  # the retention was never shorter than `keep`
    labels_by_first_write: list[str]  # the layout's default labels


def simulate_layout(
    timeline: Timeline, layout: MediaLayout, retention_target: RetentionTarget, *, stop_if_unmet: bool
) -> SimulationResult | None:
    """Replay all of `timeline`, whose media are `layout`, and return its retention metrics.

    Return None if a medium is never written. With `stop_if_unmet`, also return None as soon as `retention_target` is
    violated.
    """
    settings = timeline.settings
    retention_tracker = RetentionTracker()
    write_counts: Counter[str] = Counter()
    min_retention, ages = timedelta.max, []
    max_gap_days, meets_retention = 0, True
    for day_result in timeline.replay_to_day(settings.start - DAY).iter_day_results(settings.end):
        if day_result.medium is None:
            continue
        day = day_result.calendar_day.date
        cutoff_date = retention_target.keep.subtract_from_date(day)
        write_counts[day_result.medium] += 1
        for older_date, newer_date in retention_tracker.add_backup(day, day_result.overwritten_date):
            if newer_date > cutoff_date:
                if stop_if_unmet and not retention_target.is_gap_allowed(older_date, newer_date):
                    return None
                max_gap_days = max(max_gap_days, (newer_date - older_date).days)
        if len(write_counts) == layout.media_count:
            retention_tracker.sample_retention()
            oldest_date = retention_tracker.backup_dates[0]
            meets_retention = meets_retention and oldest_date <= cutoff_date
            if stop_if_unmet and not meets_retention:
                return None
            if day - oldest_date < min_retention:
                min_retention = day - oldest_date
                ages = [(day - backup_date).days for backup_date in reversed(retention_tracker.backup_dates)]
    guarantee = retention_tracker.get_guarantee(last_day=settings.end)
    if guarantee is None:
        return None
    scheme = Scheme(
        scheme="Hanoi",
        media=layout.media_count,
        guaranteed_backups=guarantee.backups,
        guaranteed_days=guarantee.days,
        greatest_backups=max(retention_tracker.retention_backup_counts),
        greatest_days=max(retention_tracker.retention_days),
        widest_gap_days=max_gap_days,
        yearly_writes=round(max(write_counts.values()) / settings.year_count, 1),
    )
    return SimulationResult(scheme, guarantee, tuple(ages), meets_retention, labels_by_first_write=list(write_counts))


def assign_labels(
    default_labels: Sequence[str], blank_labels: Sequence[str], backup_dates_by_label: Mapping[str, date]
) -> dict[str, str]:
    """Map `default_labels`, in order of first write, to `blank_labels` and the keys of `backup_dates_by_label`.

    Blank media are assigned first, and then used media from the newest backup to the oldest. Of surplus media, those
    with the oldest backups are omitted, and so are never overwritten. The newest backup is never overwritten first.
    """
    used_labels_newest_first = sorted(backup_dates_by_label, key=backup_dates_by_label.__getitem__, reverse=True)
    labels = [*blank_labels, *used_labels_newest_first][: len(default_labels)]
    if not blank_labels and len(labels) > 1:
        labels[:2] = labels[1], labels[0]
    return dict(zip(default_labels, labels, strict=True))
