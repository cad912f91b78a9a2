"""Checks the restore points against `[policy]`, today and in the planned schedule."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from hanoi_rotation.core.engine.location_history import Location
from hanoi_rotation.core.engine.offsite import OffsitePlanner, get_offsite_planner
from hanoi_rotation.core.engine.replay import DayResult
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_count, format_date
from hanoi_rotation.core.model.settings import DAY, Duration, Policy, SettingsRevision, to_toml
from hanoi_rotation.core.queries.reports import get_last_test_dates, list_restore_points
from hanoi_rotation.core.queries.retention import RetentionTracker, get_max_gap_days

FORECAST_HORIZON = timedelta(days=3653)  # ten years


class RestoreCoverage(NamedTuple):
    """The restore points that exist on `day`, and the last restore test."""

    day: date
    backup_dates: list[date]  # oldest first
    newest_offsite_date: date | None  # None if no backup is off-site
    last_test_date: date | None  # the date of the last restore test of any medium
    gaps: list[tuple[date, date]]  # pairs of consecutive backup dates; in a forecast, only those that are new

    def get_age_days(self, past_day: date | None) -> int | None:
        """Return the number of days from `past_day` to `self.day`, or None if `past_day` is None."""
        return (self.day - past_day).days if past_day else None

    def list_gaps(self, retention_period: Duration | None) -> list[tuple[date, date]]:
        """Return the `gaps` whose newer date is within `retention_period` of `self.day`, or all if it is None."""
        cutoff_day = retention_period.subtract_from_date(self.day) if retention_period else date.min
        return [(older_date, newer_date) for older_date, newer_date in self.gaps if newer_date > cutoff_day]


class PolicyViolation(NamedTuple):
    """A policy key whose `limit` is not met."""

    key: Literal["keep", "gap", "newest", "offsite", "tested"]
    limit: Duration
    actual_days: int | None  # the actual age or gap; None if there is no such backup or test


class PlannedPolicyViolation(NamedTuple):
    """A future day on which the policy is violated even if no backup is missed."""

    day: date
    violation: PolicyViolation


class GracePeriods(NamedTuple):
    """The first days on which the policy keys `keep` and `offsite` are checked.

    A new rotation cannot satisfy them earlier.
    """

    keep_check_start: date
    offsite_check_start: date


def compute_current_coverage(timeline: Timeline) -> RestoreCoverage:
    """Return the coverage on `timeline.today`, excluding restore points that are in doubt."""
    restore_points = [restore_point for restore_point in list_restore_points(timeline) if restore_point.doubt is None]
    offsite_dates = (
        restore_point.date for restore_point in restore_points if restore_point.location is Location.OFF_SITE
    )
    last_test_date = max(get_last_test_dates(timeline).values(), default=None)
    backup_dates = [restore_point.date for restore_point in reversed(restore_points)]
    return RestoreCoverage(
        timeline.today, backup_dates, next(offsite_dates, None), last_test_date, list(pairwise(backup_dates))
    )


def list_current_violations(timeline: Timeline, coverage: RestoreCoverage) -> list[PolicyViolation]:
    """Return the policy violations of `coverage`, given the grace periods on `timeline.today`."""
    grace_periods = _compute_grace_periods(timeline, timeline.today, last_day=timeline.today)
    return list(_iter_violations(timeline.settings.policy, coverage, grace_periods))


@lru_cache(maxsize=1)  # the wall calendar uses the result twice: for a warning and for a notice
def find_first_planned_violation(timeline: Timeline, last_day: date) -> PlannedPolicyViolation | None:
    """Return the first policy violation in `timeline` that occurs even if no backup is missed, or None.

    The search covers `FORECAST_HORIZON`, or ends at `last_day` if that is later. It ignores the policy key `tested`,
    because restore tests are not scheduled.
    """
    settings, policy = timeline.settings, timeline.settings.policy._replace(tested=None)
    if not any(policy):
        return None
    first_day = max(timeline.today, settings.start)
    last_day = min(max(last_day, first_day + FORECAST_HORIZON), settings.end)
    grace_periods_by_revision: dict[date, GracePeriods] = {}
    for coverage in _iter_planned_coverage(timeline, first_day, last_day):
        revision_start = settings.get_revision(coverage.day).first_date
        if revision_start not in grace_periods_by_revision:
            grace_periods_by_revision[revision_start] = _compute_grace_periods(timeline, coverage.day, last_day)
        if violation := next(_iter_violations(policy, coverage, grace_periods_by_revision[revision_start]), None):
            return PlannedPolicyViolation(coverage.day, violation)
    return None


def iter_planned_violation_warnings(timeline: Timeline, last_day: date) -> Iterator[str]:
    """Yield a warning for the result of `find_first_planned_violation(timeline, last_day)`, unless it is None."""
    if planned_violation := find_first_planned_violation(timeline, last_day):
        day, violation = planned_violation
        description = format_policy_violation(violation)
        yield f"From {format_date(day)}, even with no day missed, {description}. Change the media or the policy."


def _iter_planned_coverage(timeline: Timeline, first_day: date, last_day: date) -> Iterator[RestoreCoverage]:
    """Yield the coverage before and after each planned backup, for every day from `first_day` to `last_day`.

    Each gap is reported once, and `backup_dates` is updated in place. So the time per day does not grow with the
    number of permanent archives.
    """
    replay = timeline.baseline_projection.replay_to_day(first_day - DAY)
    planner = OffsitePlanner(timeline, timeline.baseline_projection)
    chains = replay.inventory.contents
    tracker = RetentionTracker()
    initial_gaps = [gap for chain in chains.values() for gap in tracker.add_backup(chain.date, overwritten_date=None)]

    def is_offsite(label: str, day: date, is_after_backup: bool) -> bool:
        return (
            planner.get_location(label, day) is Location.OFF_SITE if is_after_backup else planner.is_offsite(label, day)
        )

    def build_coverage(day: date, gaps: list[tuple[date, date]], *, is_after_backup: bool) -> RestoreCoverage:
        newest_offsite_date = None
        if timeline.settings.policy.offsite:
            offsite_labels = (label for label in reversed(chains) if is_offsite(label, day, is_after_backup))
            newest_offsite_date = next((chains[label].date for label in offsite_labels), None)
        return RestoreCoverage(day, tracker.backup_dates, newest_offsite_date, last_test_date=None, gaps=gaps)

    for day in map(date.fromordinal, range(first_day.toordinal(), last_day.toordinal() + 1)):
        yield build_coverage(day, initial_gaps if day == first_day else [], is_after_backup=False)
        for day_result in replay.iter_day_results(day):  # most days off have no result
            new_gaps = tracker.add_backup(day, day_result.overwritten_date) if day_result.medium else []
            yield build_coverage(day, new_gaps, is_after_backup=True)


def _iter_violations(
    policy: Policy, coverage: RestoreCoverage, grace_periods: GracePeriods
) -> Iterator[PolicyViolation]:
    """Yield a violation for each key of `policy` that `coverage` does not satisfy, subject to `grace_periods`."""
    day, backup_dates = coverage.day, coverage.backup_dates
    oldest_date, newest_date = (backup_dates[0], backup_dates[-1]) if backup_dates else (None, None)

    def is_within_limit(limit: Duration, past_day: date | None) -> bool:
        return past_day is not None and past_day >= limit.subtract_from_date(day)

    if (
        policy.keep
        and day >= grace_periods.keep_check_start
        and (oldest_date is None or oldest_date > policy.keep.subtract_from_date(day))
    ):
        yield PolicyViolation("keep", policy.keep, coverage.get_age_days(oldest_date))
    if policy.gap:
        excessive_gaps = [
            (older_date, newer_date)
            for older_date, newer_date in coverage.list_gaps(policy.keep)
            if older_date < policy.gap.subtract_from_date(newer_date)
        ]
        if excessive_gaps:
            yield PolicyViolation("gap", policy.gap, get_max_gap_days(excessive_gaps))
    if policy.newest and newest_date and not is_within_limit(policy.newest, newest_date):
        yield PolicyViolation("newest", policy.newest, coverage.get_age_days(newest_date))
    if (
        policy.offsite
        and day >= grace_periods.offsite_check_start
        and not is_within_limit(policy.offsite, coverage.newest_offsite_date)
    ):
        yield PolicyViolation("offsite", policy.offsite, coverage.get_age_days(coverage.newest_offsite_date))
    if policy.tested and not is_within_limit(policy.tested, coverage.last_test_date):
        yield PolicyViolation("tested", policy.tested, coverage.get_age_days(coverage.last_test_date))


def _compute_grace_periods(timeline: Timeline, day: date, last_day: date) -> GracePeriods:
    """Return the grace periods for the media in use on `day`. A period that ends after `last_day` is `date.max`.

    They are computed from the baseline projection, so missed backups do not extend them.
    """

    def iter_planned_results() -> Iterator[DayResult]:
        return timeline.baseline_projection.replay_to_day(timeline.settings.start - DAY).iter_day_results(last_day)

    policy, revision = timeline.settings.policy, timeline.settings.get_revision(day)
    keep_start = offsite_start = date.max
    if policy.keep:
        keep_start = _compute_keep_check_start(iter_planned_results(), revision, policy.keep)
    if policy.offsite:
        offsite_start = _compute_offsite_check_start(iter_planned_results(), get_offsite_planner(timeline))
    return GracePeriods(keep_start, offsite_start)


def _compute_keep_check_start(
    day_results: Iterable[DayResult], revision: SettingsRevision, retention_period: Duration
) -> date:
    """Return the day after every medium of `revision` has had its first turn in `day_results`, or `date.max`.

    If there are permanent archives, the first one must also be at least as old as `retention_period`.
    """
    unused_labels = set(revision.list_reusable_labels())
    has_permanent_archives = any(not tier.media for tier in revision.archive)
    first_permanent_day: date | None = None
    for day_result in day_results:
        day, archive = day_result.calendar_day.date, day_result.calendar_day.archive
        if day_result.medium:
            unused_labels.discard(day_result.medium)
        if archive:
            unused_labels -= {archive.label, *archive.skipped_labels}
            if first_permanent_day is None and not archive.is_reused:
                first_permanent_day = day
        is_old_enough = first_permanent_day is not None and first_permanent_day <= retention_period.subtract_from_date(
            day
        )
        if not unused_labels and (is_old_enough or not has_permanent_archives):
            return day + DAY
    return date.max


def _compute_offsite_check_start(day_results: Iterable[DayResult], planner: OffsitePlanner) -> date:
    """Return the first trip day in `day_results` after a write to a medium that `planner` sends off-site.

    Return `date.min` if it sends no media, and `date.max` if there is no such day.
    """
    if not planner.has_offsite_media:
        return date.min
    is_ready_to_send = False
    for day_result in day_results:
        if is_ready_to_send and planner.is_trip_day(day_result):
            return day_result.calendar_day.date
        if day_result.medium and planner.is_stored_offsite(day_result.medium):
            is_ready_to_send = True
    return date.max


def format_policy_violation(violation: PolicyViolation) -> str:
    """Return a clause that describes `violation`."""
    days_text = "" if violation.actual_days is None else format_count(violation.actual_days, "day", "days")
    descriptions = {
        "keep": f"the oldest restore point is {days_text} old" if days_text else "there is no restore point",
        "gap": f"there is a gap of {days_text} between restore points",
        "newest": f"the newest restore point is {days_text} old",
        "offsite": f"the newest backup that is off-site is {days_text} old" if days_text else "no backup is off-site",
        "tested": f"the last restore was tested {days_text} ago" if days_text else "no restore has been tested",
    }
    return f"policy {violation.key} = {to_toml(violation.limit)} is broken: {descriptions[violation.key]}"
