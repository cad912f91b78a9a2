"""The schedule: each day with its medium, the reason for that medium, and the operator's tasks."""

import datetime
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date
from typing import assert_never

from hanoi_rotation.core.engine.calendar_day import CalendarDay
from hanoi_rotation.core.engine.media_selection import MediumSelection, SelectionCause, select_medium
from hanoi_rotation.core.engine.offsite import NO_TRIPS, Trips, get_offsite_planner
from hanoi_rotation.core.engine.replay import DayResult, Replay
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import FAILURE_STATUSES, SUCCESS_STATUSES, Status
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.operator_tasks import list_job_tasks, list_medium_tasks
from hanoi_rotation.core.queries.reasons import (
    AppendedReason,
    ArchiveReason,
    BeforeStartReason,
    CatchUpReason,
    ClosedDayReason,
    DayOffReason,
    ExtraDayReason,
    FailedWriteReason,
    MaterializedSelectionReason,
    MissedDayReason,
    NoWritableMediumReason,
    OperatorTask,
    OtherMediumWrittenReason,
    Reason,
    RegularTurnReason,
    RunningWriteReason,
    SafestMediumReason,
    SelectionReason,
    SubstituteReason,
    UnfinishedWriteReason,
    UnlabelledArchiveReason,
    UnrecordedDayReason,
    UnscheduledBackupReason,
    WrittenEarlyReason,
)
from hanoi_rotation.core.queries.unconfirmed_days import is_unrecorded_day

REGULAR_TURN_REASON = RegularTurnReason()


@dataclass(frozen=True)
class DayFields[ReasonType]:
    """The fields that `ScheduledDay` and the public `Day` share. Their order is that of the CSV columns."""

    date: date
    number: int | None  # None on a day off
    status: Status
    medium: str | None  # the label of the completed, attempted or planned write
    reason: ReasonType
    overwrites: datetime.date | None  # the date of the backup that this write destroys
    send: tuple[str, ...]
    recall: tuple[str, ...]
    level: int | None  # the medium's level
    regular: bool  # the medium is written on its regular turn
    archive: bool  # the medium is an archive
    eject: bool  # the medium must be ejected after the backup
    closure: str | None  # the name of the holiday or closure
    retry: str | None  # today only: the medium to write after a failed or missed backup
    fetch: str | None  # the due medium, if a record made it due too late for a recall
    appended: str | None  # the medium that the day's backup was appended to


@dataclass(frozen=True)
class ScheduledDay(DayFields[Reason]):
    """One date of the schedule, before its reason and tasks are formatted."""

    destroys: tuple[datetime.date, ...]
    to_do: tuple[OperatorTask, ...]


def iter_schedule(timeline: Timeline, first_day: date, last_day: date) -> Iterator[ScheduledDay]:
    """Yield each backup day from `first_day` to `last_day`, and each day off with a recorded backup or a trip."""
    get_trips = get_offsite_planner(timeline).get_trips
    buffered_results: list[DayResult] = []  # until the next backup day is known, which determines `eject`
    for day_result in timeline.iter_results_between(first_day):
        if day_result.calendar_day.number is not None or day_result.selection:
            for buffered_result in buffered_results:
                yield _build_scheduled_day(
                    timeline, buffered_result, get_trips(buffered_result.calendar_day.date), day_result
                )
            buffered_results.clear()
            if day_result.calendar_day.date > last_day:
                return
        if day_result.calendar_day.date <= last_day and (
            day_result.status is not Status.OFF or _has_trips(timeline, day_result)
        ):
            buffered_results.append(day_result)
    yield from (
        _build_scheduled_day(timeline, day_result, get_trips(day_result.calendar_day.date), None)
        for day_result in buffered_results
    )


def _has_trips(timeline: Timeline, day_result: DayResult) -> bool:
    return get_offsite_planner(timeline).get_trips(day_result.calendar_day.date) != NO_TRIPS


def get_scheduled_day(timeline: Timeline, day: date) -> ScheduledDay:
    """Return the `ScheduledDay` of `timeline` for `day`, which may be a day off."""
    day_result = timeline.get_day_result(day)
    if day_result.status is Status.OFF and not _has_trips(timeline, day_result):
        return _build_scheduled_day(timeline, day_result, NO_TRIPS, None)
    return next(iter_schedule(timeline, day, day))


def find_next_backup(timeline: Timeline, after_day: date) -> ScheduledDay | None:
    """Return the first day after `after_day` that has a backup due, or None."""
    day_result = next(
        (day_result for day_result in timeline.iter_results_between(after_day + DAY) if day_result.selection), None
    )
    return get_scheduled_day(timeline, day_result.calendar_day.date) if day_result else None


def _build_scheduled_day(
    timeline: Timeline, day_result: DayResult, trips: Trips, next_result: DayResult | None
) -> ScheduledDay:
    """Return the `ScheduledDay` for `day_result` and `trips`. `next_result` is the next backup day, open or closed."""
    calendar_day, status, medium = day_result.calendar_day, day_result.status, day_result.medium
    if (
        status is Status.MISSED
        and calendar_day.date < timeline.today
        and get_offsite_planner(timeline).are_trips_postponed(day_result)
    ):
        trips = NO_TRIPS
    reason = get_day_reason(timeline, day_result)
    is_archive_medium = medium is not None and day_result.level is None and timeline.settings.is_archive(medium)
    is_archive = is_archive_medium or isinstance(reason, UnlabelledArchiveReason)
    # `run` writes nothing on a closed day. Any other job must be skipped.
    is_before_closed_day = (
        next_result is not None and not next_result.calendar_day.is_open and not timeline.journal_index.uses_run
    )
    is_backup_outstanding = (
        calendar_day.date == timeline.today
        and status not in SUCCESS_STATUSES
        and not (day_result.appended_label or timeline.running_write)
    )
    retry_label = find_due_medium(timeline, calendar_day.date) if is_backup_outstanding else None
    label_to_fetch = trips.fetch if status is Status.PLANNED or retry_label else None
    should_eject = status in SUCCESS_STATUSES and (is_archive or is_before_closed_day)
    tasks = list_medium_tasks(timeline, day_result, trips._replace(fetch=label_to_fetch), retry_label or medium)
    if is_before_closed_day or (next_result and next_result.calendar_day.is_extra_day):
        tasks += list_job_tasks(timeline, day_result)
    return ScheduledDay(
        date=calendar_day.date,
        number=calendar_day.number,
        status=status,
        medium=medium,
        reason=reason,
        overwrites=day_result.overwritten_date,
        send=trips.send,
        recall=trips.recall,
        level=day_result.level,
        regular=isinstance(reason, RegularTurnReason),
        archive=is_archive,
        eject=should_eject,
        closure=calendar_day.closure_name or None,
        retry=retry_label,
        fetch=label_to_fetch,
        appended=day_result.appended_label,
        destroys=day_result.destroyed_dates,
        to_do=tasks,
    )


def get_day_reason(timeline: Timeline, day_result: DayResult) -> Reason:
    """Return the reason for the medium of `day_result`, or for the lack of one."""
    calendar_day, status = day_result.calendar_day, day_result.status
    selection, medium = day_result.selection, day_result.medium
    if timeline.running_write and timeline.running_write.day == calendar_day.date:
        return RunningWriteReason(timeline.running_write.medium)
    if day_result.early_backup_date:
        return WrittenEarlyReason(day_result.early_backup_date)
    if day_result.appended_label and (medium is None or (selection is None and medium == day_result.appended_label)):
        return AppendedReason(day_result.appended_label, selection.medium if selection else None)
    if selection is None:
        if medium:
            return UnscheduledBackupReason(status in FAILURE_STATUSES, calendar_day.closure_name is not None)
        return _get_no_backup_reason(timeline, calendar_day)
    if medium and status in FAILURE_STATUSES:
        reason_type = FailedWriteReason if status is Status.FAILED else UnfinishedWriteReason
        return reason_type(medium, day_result.preserved_existing_backups)
    if medium == selection.medium:
        return get_selection_reason(timeline, selection, calendar_day.date)
    if medium is None and selection.medium:
        is_recorded = calendar_day.date in timeline.journal_index.recorded_days
        return MissedDayReason(selection.medium) if is_recorded else UnrecordedDayReason(selection.medium)
    return MaterializedSelectionReason() if status is Status.ASSUMED else OtherMediumWrittenReason(selection.medium)


def get_selection_reason(timeline: Timeline, selection: MediumSelection, day: date) -> SelectionReason:
    """Return the reason for `selection`, the medium selection of `day`."""
    if selection.medium is None and selection.archive:
        return UnlabelledArchiveReason()
    if selection.medium is None:
        return NoWritableMediumReason(selection.due_medium, selection.cause)
    match selection.cause:
        case SelectionCause.TURN:
            if selection.due_date == day:
                return REGULAR_TURN_REASON
            return _build_catch_up_reason(timeline, timeline.get_day_result(selection.due_date))
        case SelectionCause.ARCHIVE:
            is_reused = selection.archive is not None and selection.archive.is_reused
            return ArchiveReason(None if selection.due_date == day else selection.due_date, is_reused)
        case SelectionCause.EXTRA_DAY:
            return ExtraDayReason()
        case (
            SelectionCause.NEWEST
            | SelectionCause.UNCONFIRMED
            | SelectionCause.HELD
            | SelectionCause.LOST
            | SelectionCause.OFFSITE
            | SelectionCause.FAILURES
        ):
            if selection.medium == selection.due_medium:
                return SafestMediumReason()
            return SubstituteReason(selection.due_medium, selection.cause)
        case _:
            assert_never(selection.cause)


def _build_catch_up_reason(timeline: Timeline, day_result: DayResult) -> CatchUpReason:
    return CatchUpReason(
        due_date=day_result.calendar_day.date,
        status=day_result.status if day_result.calendar_day.is_open else Status.CLOSED,
        closure=day_result.calendar_day.closure_name,
        medium=day_result.medium,
        was_archive_day=day_result.selection is not None and day_result.selection.cause is SelectionCause.ARCHIVE,
        is_unrecorded=is_unrecorded_day(timeline, day_result),
    )


def _get_no_backup_reason(timeline: Timeline, calendar_day: CalendarDay) -> Reason:
    if calendar_day.closure_name is not None:
        return ClosedDayReason(calendar_day.closure_name)
    return BeforeStartReason(timeline.settings.start) if calendar_day.date < timeline.settings.start else DayOffReason()


def find_due_medium(timeline: Timeline, day: date) -> str | None:
    """Return the label for the next full backup on `day`, or None.

    If `day` is not an open day, the result is the label of an overdue backup.
    """
    day_result, replay = timeline.get_day_result(day), timeline.replay_until_write(day)
    if day_result.status is Status.ASSUMED and day_result.calendar_day.is_open and not day_result.was_offsite:
        # A later record does not change an assumed day.
        return day_result.medium
    if day_result.calendar_day.is_open:
        selection = replay.select_day_medium(day_result.calendar_day)
        return selection.medium if selection else None

    return _find_overdue_medium(timeline, day, replay)


def find_substitute_for_archive(timeline: Timeline, day: date) -> str | None:
    """Return the regular medium of `day`, if `day` is tracked and its archive has no scratch label. Else return None.

    A site that uses barcodes has no medium with the archive's generated label. On an untracked day, the archive would
    be assumed although the regular medium was written.
    """
    replay = timeline.replay_until_write(day)
    selection = replay.select_day_medium(timeline.calendar.get_day(day))
    lacks_label = selection is not None and selection.archive is not None and selection.archive.lacks_scratch_label
    if lacks_label and timeline.is_tracked(day) and replay.due_level:
        return select_medium(replay.inventory, replay.due_level, archive=None).medium
    return None


def _find_overdue_medium(timeline: Timeline, day: date, replay: Replay) -> str | None:
    """Return the label to write on the non-open `day`, if it is today and the last backup was not made.

    `replay` is the state before the write of `day`.
    """
    last_result = find_last_open_day_result(timeline, day)
    if (
        day != timeline.today
        or last_result is None
        or last_result.status in SUCCESS_STATUSES
        or replay.due_level is None
    ):
        return None
    selection = select_medium(replay.inventory, replay.due_level, replay.due_archive)
    done_results = (
        day_result
        for day_result in timeline.iter_results_between(last_result.calendar_day.date, day)
        if day_result.status is Status.DONE
    )
    # A later full backup ends the overdue state, unless the regular turn or an archive is still due.
    is_after_archive = last_result.selection is not None and last_result.selection.cause is SelectionCause.ARCHIVE
    is_still_due = selection.cause is SelectionCause.ARCHIVE or (
        selection.cause is SelectionCause.TURN and not is_after_archive
    )
    return selection.medium if is_still_due or all(day_result.appended_label for day_result in done_results) else None


def find_last_open_day_result(timeline: Timeline, before_day: date) -> DayResult | None:
    """Return the result of the last day before `before_day` that had a backup due, or None."""
    return next((day_result for day_result in timeline.iter_results_before(before_day) if day_result.selection), None)


def find_next_turn(timeline: Timeline, after_day: date) -> DayResult | None:
    """Return the first day after `after_day` with a full backup due that was not written early, or None."""
    later_results = timeline.iter_results_between(after_day + DAY)
    return next(
        (day_result for day_result in later_results if day_result.selection and not day_result.early_backup_date), None
    )


def find_early_write_day(timeline: Timeline, day: date, label: str) -> date | None:
    """Return the day of the next turn, if `label` has that turn and may be written early on `day`, else None."""
    day_result = timeline.get_day_result(day)
    if (day_result.selection and not day_result.early_backup_date) or day < timeline.settings.start:
        return None
    if not day_result.calendar_day.is_open and find_due_medium(timeline, day) == label:
        return None
    next_result = find_next_turn(timeline, day)
    if next_result is None or next_result.status is not Status.PLANNED or next_result.medium != label:
        return None
    is_regular_turn = next_result.selection is not None and next_result.selection.cause is SelectionCause.TURN
    if is_regular_turn and timeline.replay_until_write(day).inventory.can_overwrite(label):
        return next_result.calendar_day.date
    return None


def compute_next_write_dates(
    timeline: Timeline, labels: Collection[str], last_day: date = date.max, after_day: date | None = None
) -> dict[str, date]:
    """Return, by label, the next planned write date of each of `labels` that has one up to `last_day`.

    With `after_day`, return the date of the first backup after that day, which may be in the past.
    """
    first_day, matching_statuses = (
        (after_day + DAY, SUCCESS_STATUSES) if after_day else (timeline.today, {Status.PLANNED})
    )
    write_dates: dict[str, date] = {}
    remaining_labels, last_revision, is_in_last_revision = set(labels), timeline.settings.revisions[-1], False
    for day_result in timeline.iter_results_between(first_day, min(last_day, timeline.settings.end)):
        day, selection = day_result.calendar_day.date, day_result.selection
        if day_result.calendar_day.revision is last_revision and not is_in_last_revision:  # drop the retired labels
            is_in_last_revision = True
            single_use_labels = (label for tier in last_revision.archive for label in tier.single_use_labels)
            remaining_labels &= {
                *timeline.replay_to_day(day).inventory.levels,
                *last_revision.list_reusable_labels(),
                *single_use_labels,
            }
        if not remaining_labels:
            break
        if selection and not selection.medium and is_in_last_revision and not last_revision.archive:
            if day > timeline.today:  # no medium is writable, and no later revision changes that
                break
        elif day_result.medium in remaining_labels and day_result.status in matching_statuses:
            remaining_labels.remove(day_result.medium)
            write_dates[day_result.medium] = day
    return write_dates
