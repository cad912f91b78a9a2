"""Warnings about archives: a period without an archive, and a tier without a scratch label."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice

from hanoi_rotation.core.engine.calendar_day import ScheduledArchive
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.model.records import Status
from hanoi_rotation.core.model.settings import ArchiveTier
from hanoi_rotation.core.queries.schedule import find_substitute_for_archive

MAX_ARCHIVE_PERIOD = timedelta(days=400)  # upper bound on the interval between two archives of any tier


def iter_missing_archive_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield a warning if the archive of the current quarter or year in `timeline` was made before its last month.

    This occurs when a long closed range moved the archive to an earlier day, and the range was then shortened.
    """
    for record in timeline.journal_index.archives.values():
        tiers = timeline.settings.get_revision(record.period_end).archive
        tier = next((tier for tier in tiers if tier.months == record.months), None)
        if tier is None or tier.get_period_index(record.period_end) != tier.get_period_index(timeline.today):
            continue
        last_backup_day = _find_last_backup_day_of_period(timeline, tier)
        if last_backup_day and last_backup_day.month != record.period_end.month:
            label = timeline.get_day_result(record.day).medium or record.medium
            yield (
                f"{format_date(last_backup_day)} has no archive: this {tier.every}'s archive was made on "
                f"{label} on {format_date(record.day)}, because a closure made that the last backup day. "
                "To keep another archive, back up to a spare medium and record it with `record done LABEL --new`."
            )


def _find_last_backup_day_of_period(timeline: Timeline, tier: ArchiveTier) -> date | None:
    """Return the last open day in the current period of `tier`, or None if there is none on or after today."""
    upcoming_days = (
        day_result.calendar_day.date
        for day_result in timeline.iter_results_between(timeline.today)
        if day_result.calendar_day.is_open
    )
    current_period = tier.get_period_index(timeline.today)
    period_days = (day for day in islice(upcoming_days, 366) if tier.get_period_index(day) == current_period)
    return max(period_days, default=None)


def iter_exhausted_list_warnings(timeline: Timeline, first_day: date, last_day: date) -> Iterator[str]:
    """Yield a warning for each tier with `reuse = false` that lacks a scratch label from `first_day` to `last_day`.

    The warnings of `iter_unknown_label_warnings` follow, regardless of that range.
    """
    reported_tiers: set[ArchiveTier] = set()
    for day, tier, archive in _iter_upcoming_listed_archives(timeline, first_day, last_day):
        if archive.lacks_scratch_label and tier not in reported_tiers:
            reported_tiers.add(tier)
            substitute_label = find_substitute_for_archive(timeline, day) if day == timeline.today else None
            yield (
                f"The list of {tier.every}ly archives has no label left for {format_date(day)}, so that archive is "
                f"named {archive.label}. Add the labels of blank media to `media` under [[archive]]."
                + (f" Until then, {substitute_label} may be written instead." if substitute_label else "")
            )
    yield from iter_unknown_label_warnings(timeline)


def iter_unknown_label_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield a warning for each exhausted tier of `timeline` that has labels whose use is unknown."""
    if not timeline.label_index.unknown_labels:
        return
    for tier in find_exhausted_tiers(timeline):
        if has_unknown_labels(timeline, tier):
            yield (
                f"The use of the labels in `media` of the {tier.every}ly [[archive]] is unknown, because the journal "
                "does not cover its earlier periods. None of them is selected. Inspect the media, and list the blank "
                "ones with `record blank LABEL...`."
            )


def has_unknown_labels(timeline: Timeline, tier: ArchiveTier) -> bool:
    """Return whether `tier.single_use_labels` has a label that may be blank, but is not scratch in `timeline`."""
    unknown_labels = [label for label in tier.single_use_labels if label in timeline.label_index.unknown_labels]
    return bool(unknown_labels) and not all(
        map(timeline.compute_current_replay().scratch_pool.has_had_backup, unknown_labels)
    )


def find_exhausted_tiers(timeline: Timeline) -> list[ArchiveTier]:
    """Return the tiers of `timeline` with `reuse = false` that have no scratch label for their next archive."""
    today = timeline.today
    next_archives: dict[ArchiveTier, ScheduledArchive] = {}
    for _, tier, archive in _iter_upcoming_listed_archives(timeline, today, today + MAX_ARCHIVE_PERIOD):
        next_archives.setdefault(tier, archive)
    return [tier for tier, archive in next_archives.items() if archive.lacks_scratch_label]


def _iter_upcoming_listed_archives(
    timeline: Timeline, first_day: date, last_day: date
) -> Iterator[tuple[date, ArchiveTier, ScheduledArchive]]:
    """Yield (date, tier, archive) for each pending `reuse = false` archive from `first_day` to `last_day`."""
    if not timeline.settings.list_single_use_labels():
        return
    for day_result in timeline.iter_results_between(max(first_day, timeline.today), last_day):
        calendar_day, selection = day_result.calendar_day, day_result.selection
        if day_result.status in (Status.DONE, Status.ASSUMED):
            continue
        if (
            calendar_day.date == timeline.today and day_result.status is not Status.PLANNED
        ):  # today's result is recorded, so this would be a retry
            selection = timeline.replay_until_write(calendar_day.date).select_day_medium(calendar_day)
        archive = selection.archive if selection else None
        if archive and (tier := calendar_day.revision.find_archive_tier(archive.months)) and tier.single_use_labels:
            yield calendar_day.date, tier, archive._replace(listed_labels=tier.single_use_labels)
