"""The rows that `log` reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.engine.location_history import TripStatus
from hanoi_rotation.core.model.records import (
    AssumedRecord,
    PlanRecord,
    Record,
    ReplacedRecord,
    UndoableRecord,
    UndoRecord,
    VoidRecord,
    WriteRecord,
    get_record_labels,
)


@dataclass(frozen=True)
class Entry:
    """A journal record as a row of `log`, with the same fields for every event.

    The log of one medium also has computed entries, with no `at`, `by` or `id`.
    """

    event: str
    date: date
    number: int | None
    medium: str | None
    labels: tuple[str, ...]  # all labels in the record, such as the held labels, or the old and new label
    at: datetime | None = None
    by: str = ""
    note: str = ""
    undone: bool = False
    cancels: str | None = None  # for an undo, the description of the cancelled record
    id: str = ""
    append: bool = False
    status: TripStatus | None = None  # set only for the events `send` and `recall`


def list_log_entries(journal_index: JournalIndex, records: Iterable[Record], *, include_assumed: bool) -> list[Entry]:
    """Return an entry for each undoable, undo or accept record in `records`, a subset of `journal_index`.

    With `include_assumed`, the result also has the assumed backups.
    """
    records_by_id = {record.id: record for record in journal_index.all_records}
    effective_ids = {record.id for record in journal_index.records}
    return [
        build_log_entry(
            record,
            is_undone=isinstance(record, UndoableRecord) and record.id not in journal_index.active_records,
            cancelled_record=records_by_id.get(record.cancels) if isinstance(record, UndoRecord) else None,
        )
        for record in records
        if isinstance(record, UndoableRecord | UndoRecord)
        or (isinstance(record, VoidRecord) and record.cause == "ahead")
        or (isinstance(record, AssumedRecord) and include_assumed and record.id in effective_ids)
        or (isinstance(record, PlanRecord) and record.cause == "accept")
    ]


def build_log_entry(record: Record, *, is_undone: bool = False, cancelled_record: Record | None = None) -> Entry:
    """Return the log entry for `record`, marked as undone if `is_undone`.

    If `record` is an undo, `cancelled_record` is the record that it cancels.
    """
    labels = get_record_labels(record)
    return Entry(
        event={PlanRecord.event: "accept", VoidRecord.event: UndoRecord.event}.get(record.event, record.event),
        date=record.day,
        number=record.number,
        medium=labels[0] if len(labels) == 1 or isinstance(record, ReplacedRecord) else None,
        labels=labels,
        at=record.at,
        by=record.by,
        note=record.note,
        undone=is_undone,
        cancels=_format_cancelled_record(cancelled_record) if cancelled_record else None,
        id=record.id,
        append=isinstance(record, WriteRecord) and record.append,
    )


def _format_cancelled_record(record: Record) -> str:
    return f"{' '.join([record.event, *get_record_labels(record)])} of {record.day}"
