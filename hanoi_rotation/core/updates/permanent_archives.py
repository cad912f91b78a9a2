"""Builds the records that preserve permanent archives across edits, and marks the labels whose use is unknown."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from hanoi_rotation.core.engine.calendar_day import ScheduledArchive
from hanoi_rotation.core.engine.replay import DayResult
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.model.records import (
    ArchiveRecord,
    AssumedRecord,
    DoubtedRecord,
    KeptCause,
    KeptRecord,
    PlanRecord,
    Record,
    RecordOrigin,
    Status,
)
from hanoi_rotation.core.model.settings import DAY


def iter_kept_records(
    timeline: Timeline, origin: RecordOrigin, last_day: date, excluded_day: date | None = None
) -> Iterator[KeptRecord]:
    """Yield a `KeptRecord` for each label assigned to a permanent archive up to `last_day`, unless one exists.

    `excluded_day` is the day of the caller's pending record. It is skipped, unless its archive was assumed before
    today.
    """
    if all(tier.media for tier in timeline.settings.archives):
        return
    existing_keys = {(record.day, record.medium) for record in timeline.journal_index.kept_records}
    for day_result in timeline.iter_results_between(timeline.calendar.first_date, last_day):
        day = day_result.calendar_day.date
        for archive, cause in _iter_kept_archives(timeline, day_result):
            is_excluded = day == excluded_day and not (cause == "assumed" and day < timeline.today)
            if not is_excluded and (day, archive.label) not in existing_keys:
                yield _build_kept_record(archive, day, cause, origin)


def _iter_kept_archives(timeline: Timeline, day_result: DayResult) -> Iterator[tuple[ScheduledArchive, KeptCause]]:
    """Yield (archive, cause) for each archive of `day_result` whose label a later edit could change."""
    calendar_day, status = day_result.calendar_day, day_result.status
    if calendar_day.date <= timeline.label_index.last_preallocated_day:
        archive = calendar_day.archive
        if archive and archive.is_single_use and archive.label not in timeline.journal_index.kept_archives:
            yield archive, "unrecorded"
        return
    is_unrecorded = status is not Status.ASSUMED and calendar_day.date not in timeline.journal_index.recorded_days
    cause: KeptCause = "unrecorded" if is_unrecorded else "selected"
    if day_result.attempted_archives:
        for archive in day_result.attempted_archives:
            if archive.is_single_use:
                yield archive, "assumed" if status is Status.ASSUMED else cause
        return
    selection = day_result.selection
    if selection and selection.medium and selection.archive and not selection.archive.is_reused:
        yield selection.archive, cause


def _build_kept_record(archive: ScheduledArchive, day: date, cause: KeptCause, origin: RecordOrigin) -> KeptRecord:
    return KeptRecord(
        **origin.build_common_fields(day),
        medium=archive.label,
        period_end=archive.period_end,
        months=archive.months,
        cause=cause,
    )


def build_archive_preservation_records(
    timeline_before: Timeline, timeline_after: Timeline, origin: RecordOrigin
) -> list[Record]:
    """Return the records that preserve the day and label of each permanent archive written in `timeline_before`.

    Written means done or assumed. The records follow a plan that recalculates past days, which `timeline_after`
    includes. An assumed archive is marked as in doubt if `timeline_after` has no archive on its day.
    """
    records: list[Record] = []
    doubted_labels = []
    for day_result, archive in _iter_written_archives(timeline_before):
        day, is_assumed = day_result.calendar_day.date, day_result.status is Status.ASSUMED
        common_fields = origin.build_common_fields(day)
        records += [
            ArchiveRecord(**common_fields, medium=archive.label, period_end=archive.period_end, months=archive.months),
            _build_kept_record(archive, day, "assumed" if is_assumed else "selected", origin),
        ]
        if is_assumed:
            backup_number = timeline_after.calendar.get_day(day).number
            records.append(AssumedRecord(**origin.build_common_fields(day, backup_number), medium=archive.label))
            if not any(
                timeline_after.calendar.get_day(candidate_day).archive for candidate_day in (day, archive.period_end)
            ):
                doubted_labels.append(archive.label)
    if doubted_labels:
        replacement_date_text = format_date(timeline_before.today)
        reason = f"The schedule was replaced on {replacement_date_text}, and has no archive on this backup's day."
        common_fields = origin.build_common_fields(timeline_before.last_elapsed_day, note=reason)
        records.append(DoubtedRecord(**common_fields, media=tuple(doubted_labels)))
    return records


def _iter_written_archives(timeline: Timeline) -> Iterator[tuple[DayResult, ScheduledArchive]]:
    """Yield each permanent archive of `timeline` that is done or assumed, with the result of its day."""
    for day_result in timeline.iter_results_between(timeline.calendar.first_date, timeline.today):
        for archive in day_result.attempted_archives:
            if day_result.status is Status.ASSUMED or archive.label in day_result.confirmed_labels:
                yield day_result, archive


def mark_unknown_labels(plan: PlanRecord, timeline_before: Timeline, timeline_after: Timeline) -> PlanRecord:
    """Return `plan` with `unknown_labels` set to the single-use labels whose past use is unknown.

    These belong to the tiers that `plan` applies to past periods with no known label. `plan` recalculates past days.
    `timeline_before` excludes it, and `timeline_after` includes it.
    """
    listed_labels = timeline_after.settings.list_single_use_labels()
    if not listed_labels:
        return plan
    old_plan, new_periods = timeline_before.journal_index.plan, _collect_listed_periods(timeline_after)
    added_periods = new_periods - _collect_listed_periods(timeline_before) if old_plan else new_periods
    unknown_months = {months for months, _ in added_periods}
    if plan.cause != "draft":
        unknown_months.update(archive.months for archive in _iter_unconfirmed_label_archives(timeline_after))
    unknown_labels = {
        label
        for tier in timeline_after.settings.archives
        if tier.months in unknown_months
        for label in tier.single_use_labels
    }
    if plan.cause == "draft" and old_plan and new_periods:  # a draft inherits them from the plan that it replaces
        return replace(plan, unknown_labels=tuple(sorted(unknown_labels.union(old_plan.unknown_labels))))
    return replace(plan, unknown_labels=tuple(sorted(unknown_labels)))


def _collect_listed_periods(timeline: Timeline) -> set[tuple[int, int]]:
    """Return (months, period index) for each past archive of `timeline` whose tier has single-use labels."""
    periods = set()
    for day_result in timeline.iter_results_before(timeline.last_elapsed_day + DAY):
        archive = day_result.calendar_day.archive
        tier = day_result.calendar_day.revision.find_archive_tier(archive.months) if archive else None
        if archive and tier and tier.single_use_labels:
            periods.add((tier.months, tier.get_period_index(archive.period_end)))
    return periods


def _iter_unconfirmed_label_archives(timeline: Timeline) -> Iterator[ScheduledArchive]:
    """Yield each archive that `timeline` assumes on a single-use label, although no record confirms that label."""
    for day_result, archive in _iter_written_archives(timeline):
        is_calculated = day_result.calendar_day.date not in timeline.journal_index.past_day_records
        if archive.is_single_use and day_result.status is Status.ASSUMED and is_calculated:
            yield archive
