"""Recording that `run` did not start a backup. The recording functions return the exception to raise."""

from contextlib import suppress
from dataclasses import fields, replace
from datetime import date

from hanoi_rotation.core.diagnostics.decision_warnings import format_hold_hint
from hanoi_rotation.core.model.records import DoneRecord, FailedRecord, MissedRecord, StartedRecord, WriteRecord
from hanoi_rotation.core.updates.record_builders import RecordRequest
from hanoi_rotation.errors import BackupRefused, UsageError
from hanoi_rotation.job.disk.journal_notes import to_journal_note
from hanoi_rotation.persistence.rotation_store import Transaction, add_requested_record, add_validated_record

NO_CHANGE_MESSAGE = "Nothing was written or erased."


def build_result_from_started_record[Result: (DoneRecord, FailedRecord)](
    started_record: StartedRecord, record_type: type[Result]
) -> Result:
    """Return a `record_type` record with the day, medium and write mode of `started_record`."""
    field_names = [field.name for field in fields(WriteRecord) if field.name != "id"]
    return record_type(**{name: getattr(started_record, name) for name in field_names})


def record_refusal(transaction: Transaction, cause: str, day: date | None = None, hint: str = "") -> BackupRefused:
    """Record `day` (default: today) as missed in `transaction`, and return an exception with `cause` and `hint`.

    The same medium remains due.
    """
    request = RecordRequest(
        MissedRecord.event, (), transaction.origin, day or transaction.timeline.today, to_journal_note(cause)
    )
    with suppress(UsageError):  # no backup was due, or a write is recorded already
        add_requested_record(transaction, request)
    transaction.commit()
    return BackupRefused(f"{cause} {NO_CHANGE_MESSAGE} {hint}".strip())


def record_unwritable_disk(transaction: Transaction, started_record: StartedRecord, cause: str) -> BackupRefused:
    """Record in `transaction` that `started_record` failed with `cause`, and return the exception to raise.

    The old backups are recorded as unmodified. After failures on two days, another medium is selected.
    """
    failed_record = replace(
        build_result_from_started_record(started_record, FailedRecord),
        note=to_journal_note(cause),
        non_destructive=not started_record.append,
    )
    last_writes = transaction.timeline.journal_index.writes[-1:]
    is_already_recorded = any(
        isinstance(record, FailedRecord) and (record.day, record.medium) == (started_record.day, started_record.medium)
        for record in last_writes
    )
    if not is_already_recorded:
        add_validated_record(transaction, failed_record)
    transaction.commit()
    return BackupRefused(f"{cause} {NO_CHANGE_MESSAGE} {format_hold_hint(transaction.timeline, started_record.medium)}")
