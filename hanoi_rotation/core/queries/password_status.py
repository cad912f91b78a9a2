"""The confirmed password of each backup program, and the backups that were made with another one."""

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.records import DoneRecord, PasswordRecord


def find_confirmed_password(journal_index: JournalIndex, program: str) -> str | None:
    """Return the check value of the confirmed password of `program`, or None if `journal_index` has none."""
    records = (record for record in reversed(journal_index.records) if isinstance(record, PasswordRecord))
    return next((record.password_check for record in records if record.program == program), None)


def list_unconfirmed_backups(journal_index: JournalIndex) -> list[DoneRecord]:
    """Return the backups in `journal_index` that were made with a changed password, unless it was confirmed later."""
    unconfirmed_backups: list[DoneRecord] = []
    for record in journal_index.records:
        if isinstance(record, DoneRecord) and record.password_changed and record.id in journal_index.active_records:
            unconfirmed_backups.append(record)
        elif isinstance(record, PasswordRecord):
            confirmed_password_key = record.program, record.password_check
            unconfirmed_backups = [
                backup
                for backup in unconfirmed_backups
                if (backup.program, backup.password_check) != confirmed_password_key
            ]
    return unconfirmed_backups


def find_password_doubts(journal_index: JournalIndex) -> dict[str, str]:
    """Return the doubt reason for each backup in `list_unconfirmed_backups(journal_index)`, by `done` record id."""
    reason = "It was made with a changed password that is not confirmed, and opens only with that password."
    return {backup.id: reason for backup in list_unconfirmed_backups(journal_index)}
