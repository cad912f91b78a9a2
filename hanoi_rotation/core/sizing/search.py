"""The search for the layout with the fewest media that meets a retention target, and then the smallest gaps.

Every metric comes from a simulation. Estimates are only used to skip layouts that cannot meet the target.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from hanoi_rotation.core.engine.calendar import HolidayProvider
from hanoi_rotation.core.engine.media_selection import get_turn_interval
from hanoi_rotation.core.engine.timeline import Timeline, TimelineOptions
from hanoi_rotation.core.model.settings import DAY, DAYS_PER_UNIT, MAX_LEVELS, MAX_MEDIA, MAX_YEARS, Settings
from hanoi_rotation.core.sizing.other_schemes import (
    CYCLE_YEARS,
    SPARSE_DAYS_MESSAGE,
    BackupDays,
    Scheme,
    compute_day_intervals,
    compute_fifo_media_count,
    compute_fifo_scheme,
    compute_gfs_scheme,
)
from hanoi_rotation.core.sizing.simulation import MediaLayout, RetentionTarget, SimulationResult, simulate_layout
from hanoi_rotation.errors import UsageError

APPROXIMATE_MONTH_DAYS = 33
MIN_YEARLY_BACKUPS_FOR_ARCHIVES = 36  # with fewer, monthly archives would leave too few backups for the levels


@dataclass(frozen=True)
class Sizing:
    """The result of `size`: the fewest media for a retention target, and other schemes for comparison."""

    keep: str
    days: str
    media: int
    guaranteed_backups: int
    hanoi: tuple[Scheme, ...]  # one medium per level: the smallest sufficient scheme and the adjacent sizes
    fifo: Scheme
    gfs: Scheme
    gap: str | None
    holidays: str | None
    shelf: Scheme  # the recommended layout
    levels: int
    pool: int  # the media on the top level; the levels below it share the rest of `media` equally, except `archives`
    archives: int  # monthly, reused in turn
    ages: tuple[int, ...]  # of the restore points, in days, when the retention is shortest


class LayoutCandidate(NamedTuple):
    """A layout to simulate. Candidates sort from the best to the worst."""

    media_count: int
    typical_gap_days: float
    layout: MediaLayout


def compute_sizing(
    base_settings: Settings, retention_target: RetentionTarget, holiday_provider: HolidayProvider
) -> Sizing:
    """Return the best layout for `retention_target` on the backup days of `base_settings`, and other schemes.

    `holiday_provider` supplies the holidays.
    """
    revision, search = base_settings.revisions[0], LayoutSearch(base_settings, retention_target, holiday_provider)
    layout, simulation = search.find_smallest_layout()
    return Sizing(
        keep=str(retention_target.keep),
        days=revision.days.text,
        media=layout.media_count,
        guaranteed_backups=simulation.scheme.guaranteed_backups,
        hanoi=search.compute_classic_schemes(),
        fifo=compute_fifo_scheme(search.backup_days, retention_target.keep),
        gfs=compute_gfs_scheme(search.backup_days, retention_target.keep),
        gap=str(retention_target.gap) if retention_target.gap else None,
        holidays=revision.holidays.code if revision.holidays else None,
        shelf=simulation.scheme,
        levels=layout.level_count,
        pool=layout.pool_size,
        archives=layout.archive_count,
        ages=simulation.ages,
    )


def _build_fifo_layout(pool_size: int) -> MediaLayout:
    """Return the layout with `pool_size` media on each of two levels, which always overwrites the oldest backup."""
    return MediaLayout(level_count=2, pool_size=pool_size, lower_pool_size=pool_size)


class LayoutSearch:
    """Simulates media layouts on the backup days of `base_settings`, whose own media are ignored."""

    def __init__(
        self, base_settings: Settings, retention_target: RetentionTarget, holiday_provider: HolidayProvider
    ) -> None:
        self._retention_target, self._holiday_provider = retention_target, holiday_provider
        keep_years = round(retention_target.keep.approximate_days / DAYS_PER_UNIT["year"])
        self._base_settings = replace(base_settings, year_count=max(MAX_YEARS, 5 * keep_years + CYCLE_YEARS))
        calendar = self._build_timeline(MediaLayout(level_count=2)).calendar
        day_count = calendar.count_days_until(self._base_settings.end)
        self.backup_days = BackupDays(calendar.calendar_days[:day_count])
        numbered_dates = self.backup_days.numbered_dates
        self._average_interval_days = (numbered_dates[-1] - numbered_dates[0]).days / max(1, len(numbered_dates) - 1)
        # The maximum delay of a backup, in days.
        self._max_delay_days = max(compute_day_intervals(self.backup_days.open_dates, 1))

    def find_smallest_layout(self) -> tuple[MediaLayout, SimulationResult]:
        """Return the best layout and its simulation result, or raise a `UsageError` that names the option to relax."""
        candidates = [*self._iter_pool_candidates(), *self._iter_fifo_candidates(), *self._iter_archive_candidates()]
        for candidate in sorted(candidates):
            if candidate.media_count <= MAX_MEDIA and (
                simulation := self._run_simulation(candidate.layout, stop_if_unmet=True)
            ):
                return candidate.layout, simulation
        if self._retention_target.gap is None:  # on regular days, enough levels meet any retention target
            raise UsageError(SPARSE_DAYS_MESSAGE)
        min_gap_simulation = self._run_simulation(_build_fifo_layout(pool_size=2), stop_if_unmet=False)
        if (
            min_gap_simulation
            and self._retention_target.gap.approximate_days < min_gap_simulation.scheme.widest_gap_days
        ):
            raise UsageError(
                f"No Hanoi rotation meets --gap {self._retention_target.gap} on these backup days. "
                f"Raise --gap to {min_gap_simulation.scheme.widest_gap_days}d or more, or back up on more days."
            )
        raise UsageError(
            f"--keep {self._retention_target.keep} with --gap {self._retention_target.gap} needs over {MAX_MEDIA:,} "
            "media. Lower --keep, or raise --gap. Yearly archives can keep the older backups."
        )

    def compute_classic_schemes(self) -> tuple[Scheme, ...]:
        """Return the smallest sufficient scheme with one medium per level, and those with one level fewer and more."""

        @cache
        def simulate_levels(level_count: int) -> SimulationResult | None:
            return self._run_simulation(
                MediaLayout(level_count), stop_if_unmet=False, year_count=self._get_simulation_years(level_count)
            )

        def is_sufficient(level_count: int) -> bool:
            if not self._may_meet_retention(get_turn_interval(level_count, level_count) // 2):
                return False
            result = simulate_levels(level_count)
            return result is not None and result.meets_retention

        # With more levels than these, the top level would not get a turn before the calendar ends.
        level_counts = [
            level_count
            for level_count in range(2, MAX_LEVELS + 1)
            if get_turn_interval(level_count, level_count) < len(self.backup_days.numbered_dates)
        ]
        min_level_count = next(filter(is_sufficient, level_counts), max(level_counts, default=0))
        results = (
            simulate_levels(level_count) for level_count in level_counts if abs(level_count - min_level_count) <= 1
        )
        return tuple(result.scheme for result in results if result)

    def _run_simulation(
        self, layout: MediaLayout, *, stop_if_unmet: bool, year_count: int | None = None
    ) -> SimulationResult | None:
        return simulate_layout(
            self._build_timeline(layout, year_count), layout, self._retention_target, stop_if_unmet=stop_if_unmet
        )

    def _build_timeline(self, layout: MediaLayout, year_count: int | None = None) -> Timeline:
        settings = layout.apply_to_settings(
            replace(self._base_settings, year_count=year_count or self._base_settings.year_count)
        )
        day_before_start = datetime.combine(settings.start - DAY, time(12))
        return Timeline(settings, (), day_before_start, TimelineOptions(self._holiday_provider))

    def _get_simulation_years(self, level_count: int) -> int:
        """Return the years to simulate for `level_count`. On weekdays without holidays, eight cycles suffice."""
        revision = self._base_settings.revisions[0]
        if revision.holidays or not revision.days.weekdays:
            return self._base_settings.year_count
        years_per_cycle = get_turn_interval(level_count, level_count) / self.backup_days.backups_per_year
        return min(round(8 * years_per_cycle) + 8, self._base_settings.year_count)

    def _may_meet_retention(self, backup_count: int) -> bool:
        """Estimate whether `backup_count` backups span the retention target. It can give false positives."""
        return (
            backup_count * self._average_interval_days + self._max_delay_days
            >= self._retention_target.keep.approximate_days
        )

    def _iter_pool_sizes(self, cycle_length: int) -> Iterator[int]:
        """Yield the sizes to simulate for a pool that has a turn every `cycle_length` backups.

        The sequence ends once a smaller pool spans the retention target, because a larger pool then has no benefit.
        """
        max_retention_days = self._retention_target.keep.approximate_days + 2 * self._max_delay_days
        cycle_days = cycle_length * self._average_interval_days
        return takewhile(lambda pool_size: (pool_size - 3) * cycle_days <= max_retention_days, range(2, MAX_MEDIA))

    def _iter_pool_candidates(self) -> Iterator[LayoutCandidate]:
        """Yield the candidates with a pool on the top level. A pool of N media retains N - 1 cycles."""
        if self._may_meet_retention(1):
            yield LayoutCandidate(2, 0, MediaLayout(level_count=2))
        for level_count in range(2, MAX_LEVELS + 1):
            cycle_length = get_turn_interval(level_count, level_count)
            gap_days = cycle_length * self._average_interval_days
            is_too_wide = (
                self._retention_target.gap is not None
                and gap_days - self._max_delay_days > self._retention_target.gap.approximate_days
            )
            if is_too_wide or cycle_length >= len(self.backup_days.numbered_dates):
                return
            for pool_size in self._iter_pool_sizes(cycle_length):
                if self._may_meet_retention((pool_size - 1) * cycle_length):
                    # A pool of two gives the same schedule as one more level.
                    layout = (
                        MediaLayout(level_count + 1)
                        if pool_size == 2 and level_count < MAX_LEVELS
                        else MediaLayout(level_count, pool_size)
                    )
                    yield LayoutCandidate(layout.media_count, gap_days, layout)

    def _iter_fifo_candidates(self) -> Iterator[LayoutCandidate]:
        """Yield the candidates that retain every backup. N media retain N - 1 intervals between backups."""
        for layout in map(_build_fifo_layout, self._iter_pool_sizes(cycle_length=2)):
            if self._may_meet_retention(layout.media_count - 1):
                yield LayoutCandidate(layout.media_count, self._average_interval_days, layout)

    def _iter_archive_candidates(self) -> Iterator[LayoutCandidate]:
        """Yield the candidate with monthly archives, and the most levels that are all written within about a month."""
        archive_count = compute_fifo_media_count(self.backup_days.month_ends, self._retention_target.keep)
        if archive_count and self.backup_days.backups_per_year >= MIN_YEARLY_BACKUPS_FOR_ARCHIVES:
            backups_per_month = self.backup_days.backups_per_year * APPROXIMATE_MONTH_DAYS / DAYS_PER_UNIT["year"]
            level_count = max(
                candidate_level_count
                for candidate_level_count in range(2, MAX_LEVELS)
                if get_turn_interval(candidate_level_count, candidate_level_count) <= backups_per_month
            )
            yield LayoutCandidate(
                level_count + archive_count,
                DAYS_PER_UNIT["month"],
                MediaLayout(level_count, archive_count=archive_count),
            )
