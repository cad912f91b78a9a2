"""The effect of a record or of `accept`: the difference between the timelines before and after it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from hanoi_rotation.core.diagnostics.archive_warnings import iter_unknown_label_warnings
from hanoi_rotation.core.diagnostics.unconfirmed_day_warnings import (
    format_missing_result_warning,
    iter_question_warnings,
)
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date, join_words
from hanoi_rotation.core.model.records import (
    DoneRecord,
    FailedRecord,
    HeldRecord,
    LostRecord,
    MissedRecord,
    Record,
    RecordOrigin,
    ReleasedRecord,
    ReplacedRecord,
    StartedRecord,
    Status,
    UndoableRecord,
    UndoRecord,
    WriteRecord,
)
from hanoi_rotation.core.queries.log_entries import Entry, build_log_entry
from hanoi_rotation.core.queries.reasons import OperatorTask
from hanoi_rotation.core.queries.schedule import find_due_medium
from hanoi_rotation.core.queries.schedule_diff import (
    ScheduleCorrection,
    iter_schedule_corrections,
    list_days_without_result,
)
from hanoi_rotation.core.updates.location_records import iter_location_hints
from hanoi_rotation.core.updates.newest_backup_protection import Backup as Backup
from hanoi_rotation.core.updates.newest_backup_protection import find_newest_backup

TaskFormatter = Callable[[OperatorTask], str]


@dataclass(frozen=True)
class Change:
    """A future day whose medium differs from the wall calendar: `was` is the old label, and `now` the new one."""

    date: date
    was: str | None
    now: str | None


@dataclass(frozen=True)
class ErrandChange:
    """An operator task to add to the wall calendar, or to remove from it if `cancelled` is set."""

    date: date
    errand: str
    cancelled: bool


class AcceptResult(NamedTuple):
    """The result of `accept`."""

    timeline_before: Timeline
    timeline_after: Timeline
    is_saved: bool
    is_new_journal: bool  # the journal replaces a lost journal
    newest_prompt: str | None  # the message that requests --newest


class ClockSkewUndoResult(NamedTuple):
    """The result of `record undo --ahead`."""

    void_record: Record  # the record that voids the future records
    timeline_before: Timeline
    timeline_after: Timeline
    held_labels: tuple[str, ...]  # the media that stay on hold
    is_saved: bool


class AppendResult(NamedTuple):
    """The result of recording one event."""

    record: UndoableRecord | UndoRecord
    timeline_before: Timeline
    is_saved: bool  # False for a duplicate, which changes nothing


@dataclass(frozen=True)
class Receipt:
    """The changes that a record caused."""

    rotation: str  # the rotation's name
    record: Entry
    saved: bool  # False for a duplicate, which changes nothing, and for a preview
    cancelled: Entry | None = None  # the record that an undo cancelled
    destroyed: tuple[Backup, ...] = ()
    regained: tuple[Backup, ...] = ()  # backups that counted as overwritten, but are intact
    changes: tuple[Change, ...] = ()  # within `DIFF_HORIZON`
    advice: tuple[str, ...] = ()
    errands: tuple[ErrandChange, ...] = ()
    cancelled_ahead: tuple[Entry, ...] = ()  # the records that `undo --ahead` cancels


@dataclass(frozen=True)
class Acceptance:
    """The changes that `accept` causes."""

    saved: bool
    new_journal: bool  # the journal replaces a lost journal
    removed: tuple[Backup, ...]  # restore points that are no longer listed
    added: tuple[Backup, ...]
    changes: tuple[Change, ...]  # within `DIFF_HORIZON`
    errands: tuple[ErrandChange, ...] = ()
    newest: str | None = None  # the medium that counts as having the newest backup
    needs_newest: bool = False  # `newest` differs between the old and the new plan, so --newest is required
    advice: tuple[str, ...] = ()


def build_acceptance(accept_result: AcceptResult, format_task: TaskFormatter) -> Acceptance:
    """Return the public `Acceptance` for `accept_result`. `format_task` formats each changed task."""
    timeline_after = accept_result.timeline_after
    timeline_before = timeline_after if accept_result.is_new_journal else accept_result.timeline_before
    old_backups, new_backups = _collect_current_backups(timeline_before), _collect_current_backups(timeline_after)
    changes, task_changes = _split_corrections(
        list(iter_schedule_corrections(timeline_before, timeline_after)), format_task
    )
    newest_backup = (
        None if accept_result.newest_prompt else find_newest_backup(timeline_after.compute_current_inventory())
    )
    hints = []
    if accept_result.newest_prompt:
        hints.append(accept_result.newest_prompt)
    elif (
        accept_result.is_saved
        and newest_backup
        and newest_backup.date == timeline_after.today
        and timeline_after.get_day_result(timeline_after.today).status is Status.ASSUMED
    ):
        hints.append(
            f"Today's backup time has passed, so today's backup counts as made on {newest_backup.medium}. If it is not "
            f"made today: {timeline_after.command_formatter.format_record_command('missed', day=timeline_after.today)}"
        )
    hints += iter_unknown_label_warnings(timeline_after)
    return Acceptance(
        saved=accept_result.is_saved,
        new_journal=accept_result.is_new_journal,
        removed=tuple(sorted(old_backups - new_backups)),
        added=tuple(sorted(new_backups - old_backups)),
        changes=changes,
        errands=task_changes,
        newest=newest_backup.medium if newest_backup else None,
        needs_newest=accept_result.newest_prompt is not None,
        advice=tuple(hints),
    )


def build_clock_skew_receipt(undo_result: ClockSkewUndoResult) -> Receipt:
    """Return the `Receipt` for `undo_result`, with the records that `record undo --ahead` voids."""
    records = [record for record in undo_result.timeline_before.future_records if isinstance(record, UndoableRecord)]
    hints = []
    if not all(isinstance(record, HeldRecord | StartedRecord) for record in records):
        hints.append("After cancelling, record again what really happened, with the true dates.")
    if undo_result.held_labels:
        hints.append(f"These media stay on hold: {join_words(undo_result.held_labels)}.")
    if undo_result.is_saved:
        hints += iter_question_warnings(undo_result.timeline_after)
    cancelled_entries = tuple(build_log_entry(record, is_undone=undo_result.is_saved) for record in records)
    rotation_name = undo_result.timeline_before.settings.name
    return Receipt(
        rotation_name,
        build_log_entry(undo_result.void_record),
        saved=undo_result.is_saved,
        advice=tuple(hints),
        cancelled_ahead=cancelled_entries,
    )


def build_receipt(append_result: AppendResult, timeline_after: Timeline, format_task: TaskFormatter) -> Receipt:
    """Return the `Receipt` for `append_result`. `timeline_after` is the timeline that includes its record."""
    record, timeline_before, is_saved = append_result
    if not is_saved:
        return Receipt(timeline_after.settings.name, build_log_entry(record), saved=False)
    destroyed_backups, reinstated_backups = _diff_backups(timeline_before, timeline_after, record)
    record_day = record.day if isinstance(record, WriteRecord | MissedRecord) else None
    changes, task_changes = _split_corrections(
        [
            correction
            for correction in iter_schedule_corrections(timeline_before, timeline_after)
            if correction.date != record_day
        ],
        format_task,
    )
    cancelled_record = (
        timeline_before.journal_index.active_records[record.cancels] if isinstance(record, UndoRecord) else None
    )
    return Receipt(
        rotation=timeline_after.settings.name,
        record=build_log_entry(record, cancelled_record=cancelled_record),
        saved=True,
        cancelled=build_log_entry(cancelled_record, is_undone=True) if cancelled_record else None,
        destroyed=tuple(sorted(destroyed_backups)),
        regained=tuple(sorted(reinstated_backups)),
        changes=changes,
        errands=task_changes,
        advice=(
            *_iter_today_medium_hints(timeline_before, timeline_after, changes),
            *_iter_tracking_hints(timeline_before, timeline_after),
            *_iter_write_result_hints(timeline_after, record),
            *iter_location_hints(timeline_before, timeline_after),
            *_iter_media_state_hints(timeline_before, timeline_after, record, changes),
            *_iter_missing_result_hints(timeline_after, record),
        ),
    )


def _diff_backups(
    timeline_before: Timeline, timeline_after: Timeline, record: UndoableRecord | UndoRecord
) -> tuple[set[Backup], set[Backup]]:
    """Return the backups that `record` removes from `timeline_before`, and those it reinstates in `timeline_after`."""
    old_backups, new_backups = _collect_current_backups(timeline_before), _collect_current_backups(timeline_after)
    destroyed_backups, reinstated_backups = old_backups - new_backups, new_backups - old_backups
    if isinstance(record, WriteRecord | MissedRecord):
        # A backup that was only assumed for the record's day was never made, and its new backup was never destroyed.
        if timeline_before.get_day_result(record.day).status is Status.ASSUMED:
            destroyed_backups = {backup for backup in destroyed_backups if backup.date != record.day}
        reinstated_backups = {backup for backup in reinstated_backups if backup.date != record.day}
        day_result = timeline_after.get_day_result(record.day)
        attempted_labels = {
            day_record.medium
            for day_record in timeline_before.journal_index.records_by_day.get(record.day, ())
            if isinstance(day_record, WriteRecord)
        }
        if day_result.medium and day_result.medium not in attempted_labels:
            destroyed_backups.update(Backup(day, day_result.medium) for day in day_result.destroyed_dates)
    return destroyed_backups, reinstated_backups


def _iter_today_medium_hints(
    timeline_before: Timeline, timeline_after: Timeline, changes: tuple[Change, ...]
) -> Iterator[str]:
    """Yield a hint if today's medium differs between `timeline_before` and `timeline_after` and is not in `changes`."""
    old_result, new_result = (
        timeline_before.get_day_result(timeline_after.today),
        timeline_after.get_day_result(timeline_after.today),
    )
    is_listed = any(change.date == timeline_after.today for change in changes)
    if (
        new_result.status is Status.PLANNED
        and new_result.medium
        and old_result.medium != new_result.medium
        and not is_listed
    ):
        yield f"Today's medium is now {new_result.medium}."


def _iter_tracking_hints(timeline_before: Timeline, timeline_after: Timeline) -> Iterator[str]:
    """Yield a hint if `timeline_after` has the first `started` record, and that record enables tracking."""
    is_first_start = (
        timeline_after.journal_index.first_started_day and not timeline_before.journal_index.first_started_day
    )
    if is_first_start and timeline_after.settings.track_from is None:
        yield (
            "Days are tracked from now on: record each backup, because a day without a record counts as missed. To "
            "keep assuming them, set `track_from = false` in the config."
        )


def _iter_missing_result_hints(timeline_after: Timeline, record: UndoableRecord | UndoRecord) -> Iterator[str]:
    """Yield a hint with the days that have no result, except the day of `record` if it is a `StartedRecord`."""
    days = [
        day
        for day in list_days_without_result(timeline_after)
        if not (isinstance(record, StartedRecord) and day == record.day)
    ]
    if days:
        yield f"{format_missing_result_warning(days)} Until then, the calendar may be wrong."


def _split_corrections(
    day_corrections: list[ScheduleCorrection], format_task: TaskFormatter
) -> tuple[tuple[Change, ...], tuple[ErrandChange, ...]]:
    """Return (medium changes, task changes) from `day_corrections`. `format_task` formats each task."""
    task_changes = (
        ErrandChange(correction.date, format_task(task), task in correction.removed_tasks)
        for correction in day_corrections
        for task in (*correction.removed_tasks, *correction.added_tasks)
    )
    return tuple(
        Change(correction.date, correction.old_medium, correction.new_medium)
        for correction in day_corrections
        if correction.old_medium != correction.new_medium
    ), tuple(task_changes)


def _collect_current_backups(timeline: Timeline) -> set[Backup]:
    """Return every backup in the current inventory of `timeline`."""
    label_chain_pairs = timeline.compute_current_inventory().contents.items()
    return {Backup(backup.date, label) for label, chain in label_chain_pairs for backup in chain.list_backups()}


def _iter_write_result_hints(timeline_after: Timeline, record: UndoableRecord | UndoRecord) -> Iterator[str]:
    """Yield the follow-up hints for `record` if it is a `done`, `failed` or `missed` record."""
    day, selection = record.day, timeline_after.get_day_result(record.day).selection
    if isinstance(record, DoneRecord):
        if selection and selection.medium and selection.medium != record.medium:
            yield f"{selection.medium} was due."
        if timeline_after.settings.track_from is None and timeline_after.journal_index.first_started_day is None:
            yield "Days without a record still count as done. To count them as missed, set track_from in the config."
    elif (
        isinstance(record, FailedRecord)
        and day == timeline_after.today
        and selection
        and not timeline_after.get_day_result(day).confirmed_labels
    ):
        label = find_due_medium(timeline_after, day)
        yield f"To try again today, use {label}." if label else "No medium may be written for another try."
    # On a tracked day, or with a note, the user knows that nothing was written.
    elif isinstance(record, MissedRecord) and not record.note and not timeline_after.is_tracked(day):
        loaded_label = next(
            (
                earlier_result.medium
                for earlier_result in timeline_after.iter_results_before(day)
                if earlier_result.medium
            ),
            None,
        )
        if loaded_label and loaded_label not in timeline_after.compute_current_inventory().out_of_service:
            command = timeline_after.command_formatter.format_record_command("done", loaded_label, day=day)
            yield f"If the backup was written to the medium that was still in the drive, record that instead: {command}"


def _iter_media_state_hints(
    timeline_before: Timeline,
    timeline_after: Timeline,
    record: UndoableRecord | UndoRecord,
    changes: tuple[Change, ...],
) -> Iterator[str]:
    """Yield a hint with the command that reverses `record`, if it marks a medium as lost or held.

    A hold gets the hint only if its release would revert `changes`.
    """

    def reverts_schedule_changes(inverse_record: UndoableRecord) -> bool:
        return bool(changes) and all(
            correction.old_medium == correction.new_medium
            for correction in iter_schedule_corrections(
                timeline_before, timeline_after.extend_with_records([inverse_record])
            )
        )

    common_fields = RecordOrigin(record.at, record.by).build_common_fields(timeline_after.today)
    if isinstance(record, LostRecord) and record.medium in timeline_after.compute_current_inventory().levels:
        command = timeline_after.command_formatter.format_record_command("replaced", record.medium)
        if reverts_schedule_changes(ReplacedRecord(**common_fields, medium=record.medium)):
            yield f"If you replace it before the backup of {format_date(changes[0].date)}, no date changes: {command}"
        else:
            yield f"When a blank medium takes its place: {command}"
    elif isinstance(record, HeldRecord) and reverts_schedule_changes(
        ReleasedRecord(**common_fields, media=record.media)
    ):
        command = timeline_after.command_formatter.format_record_command("released", *record.media)
        yield f"If you end the hold before the backup of {format_date(changes[0].date)}, no date changes: {command}"
