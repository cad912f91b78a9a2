"""Checks before a record is saved: duplicates, records that depend on an undone one, and clock skew."""

from collections.abc import Iterable
from typing import assert_never

from hanoi_rotation.core.diagnostics.system_clock import format_clock_skew_error
from hanoi_rotation.core.engine.journal_index import DayRecord, JournalIndex
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import (
    BlankRecord,
    DoneRecord,
    FailedRecord,
    HeldRecord,
    LostRecord,
    MissedRecord,
    MissedTripRecord,
    OffsiteRecord,
    OnsiteRecord,
    ReleasedRecord,
    ReplacedRecord,
    StartedRecord,
    TestedRecord,
    UndoableRecord,
    UndoRecord,
    WriteRecord,
    get_record_labels,
)
from hanoi_rotation.errors import UsageError
lazy from hanoi_rotation.core.updates.location_records import list_located_labels

MAX_UNDO_COMMANDS = 10


def list_records_to_undo(journal_index: JournalIndex, records: Iterable[UndoableRecord]) -> list[UndoableRecord]:
    """Return `records` and all active records that depend on them, latest first."""
    requested_ids = {record.id for record in records}
    records_to_undo: list[UndoableRecord] = []
    for record in journal_index.active_records.values():
        if record.id in requested_ids or any(
            _is_dependent_record(record, earlier_record) for earlier_record in records_to_undo
        ):
            records_to_undo.append(record)
    return records_to_undo[::-1]


def format_undo_commands(timeline: Timeline, records: Iterable[UndoableRecord]) -> str:
    """Return the commands that undo `records` and their dependents, one per line, up to `MAX_UNDO_COMMANDS`."""
    records_to_undo = list_records_to_undo(timeline.journal_index, records)
    lines = [
        f"  {_format_record_summary(record)}: {timeline.command_formatter.format_record_command('undo', record.id)}"
        for record in records_to_undo[:MAX_UNDO_COMMANDS]
    ]
    if len(records_to_undo) > MAX_UNDO_COMMANDS:
        lines.append(f"  Those are the latest of {len(records_to_undo):,}. Ask again for the others.")
    return "\n".join(lines)


def _format_record_summary(record: UndoableRecord) -> str:
    return escape_control_characters(" ".join([record.event, *get_record_labels(record)[:5], "of", str(record.day)]))


def validate_system_clock(timeline: Timeline) -> None:
    """Raise `UsageError` if `timeline` has records that were written after the system date."""
    if error_message := format_clock_skew_error(timeline):
        raise UsageError(error_message)


def _is_dependent_record(later_record: UndoableRecord, earlier_record: UndoableRecord) -> bool:
    """Return whether `later_record` becomes invalid when `earlier_record` is undone."""
    match earlier_record:
        case WriteRecord(is_external=True):
            return earlier_record.medium in get_record_labels(later_record)
        case ReplacedRecord():
            return earlier_record.new in get_record_labels(later_record) and not earlier_record.listed
        case HeldRecord():
            return isinstance(later_record, ReleasedRecord) and not set(later_record.media).isdisjoint(
                earlier_record.media
            )
        case StartedRecord():
            return isinstance(later_record, DoneRecord | FailedRecord) and (later_record.day, later_record.medium) == (
                earlier_record.day,
                earlier_record.medium,
            )
        case (
            DoneRecord()
            | FailedRecord()
            | MissedRecord()
            | LostRecord()
            | ReleasedRecord()
            | TestedRecord()
            | BlankRecord()
        ):
            return False
        case MissedTripRecord() | OnsiteRecord() | OffsiteRecord():
            return False
        case _:
            assert_never(earlier_record)


def is_already_recorded(timeline: Timeline, record: UndoableRecord | UndoRecord) -> bool:
    """Return whether `record` duplicates a record or a state that `timeline` already has."""
    last_record = next(reversed(timeline.journal_index.active_records.values()), None)
    match record:
        case StartedRecord() | FailedRecord() | UndoRecord():
            return False
        case HeldRecord():
            return set(record.media) <= timeline.compute_current_inventory().out_of_service.keys()
        case ReleasedRecord():
            return timeline.compute_current_inventory().out_of_service.keys().isdisjoint(record.media)
        case BlankRecord():
            return all(map(timeline.compute_current_replay().scratch_pool.is_scratch, record.media))
        case LostRecord():
            return record.medium in timeline.compute_current_inventory().lost_labels
        case ReplacedRecord():
            was_written_since = not record.new and timeline.compute_current_inventory().write_counts.get(record.medium)
            return _are_equivalent_records(last_record, record) and not was_written_since
        case TestedRecord() | OnsiteRecord() | OffsiteRecord():
            return _are_equivalent_records(last_record, record)
        case MissedTripRecord():
            trip_log = timeline.journal_index.trip_log
            return all(trip_log.find_missed_trip(record.day, label) for label in list_located_labels(timeline, record))
        case DoneRecord() | MissedRecord():
            day_records = reversed(timeline.journal_index.records_by_day.get(record.day, []))
            return _are_equivalent_records(last_record, record) or _are_equivalent_records(
                next((day_record for day_record in day_records if _is_record_of_same_backup(day_record, record)), None),
                record,
            )
        case _:
            assert_never(record)


def _is_record_of_same_backup(day_record: DayRecord, result_record: DoneRecord | MissedRecord) -> bool:
    """Return whether `day_record` is a write, a missed backup, or a wipe of the medium of `result_record`."""
    is_wipe = isinstance(day_record, LostRecord | ReplacedRecord) and day_record.medium in get_record_labels(
        result_record
    )
    return is_wipe or isinstance(day_record, WriteRecord | MissedRecord)


def _are_equivalent_records(left_record: DayRecord | None, right_record: UndoableRecord) -> bool:
    """Return whether `left_record` and `right_record` have the same event, day, labels and append flag."""
    if (
        isinstance(left_record, WriteRecord)
        and isinstance(right_record, WriteRecord)
        and left_record.append != right_record.append
    ):
        return False
    return left_record is not None and (left_record.event, left_record.day, get_record_labels(left_record)) == (
        right_record.event,
        right_record.day,
        get_record_labels(right_record),
    )
