"""The backups that `run` or `restore` has found damaged or missing."""

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import DamagedRecord, TestedRecord


def find_damaged_backups(journal_index: JournalIndex) -> dict[str, str]:
    """Return the damage description of each damaged or missing backup in `journal_index`, by `done` record id.

    A backup is excluded if a later complete restore has verified that it is intact.
    """
    if not journal_index.damaged_records:
        return {}
    damage_reasons: dict[str, str] = {}
    for record in journal_index.records:
        if isinstance(record, DamagedRecord):
            damage_reasons |= dict.fromkeys(record.backups, escape_control_characters(record.note))
        elif isinstance(record, TestedRecord) and record.restored and record.id in journal_index.active_records:
            damage_reasons.pop(record.restored, None)
    return damage_reasons
