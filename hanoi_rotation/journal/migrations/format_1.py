"""Format 1: records have no id, and a `settings` record is stored instead of a plan."""

from collections.abc import Sequence
from datetime import date
from typing import override

from hanoi_rotation.core.model.records import (
    HeldRecord,
    LegacySettingsRecord,
    Record,
    ReleasedRecord,
    UndoableRecord,
    UndoRecord,
)
from hanoi_rotation.journal.migrations.base import Fields, Migration


class Format1Migration(Migration):
    """Sets `cancels` of an `undo` to the last active record, and drops the redundant `medium` of a hold or release."""

    version = 1
    changed_events = frozenset({UndoRecord.event, HeldRecord.event, ReleasedRecord.event})

    @override
    def upgrade_fields(self, fields: Fields, preceding_records: Sequence[Record]) -> Fields:
        if fields["event"] != UndoRecord.event:
            return {key: value for key, value in fields.items() if key != "medium"}
        cancelled_ids = {record.cancels for record in preceding_records if isinstance(record, UndoRecord)}
        active_ids = (
            record.id
            for record in reversed(preceding_records)
            if isinstance(record, UndoableRecord) and record.id not in cancelled_ids
        )
        return fields | {"cancels": next(active_ids, "")}


def allows_nonstandard_rrule(records: Sequence[Record]) -> bool:
    """Return whether the journal with `records` began in format 1, which accepted rules that RFC 5545 forbids."""
    return bool(records) and isinstance(records[0], LegacySettingsRecord)


def find_start_date(records: Sequence[Record]) -> date | None:
    """Return the rotation's start date from the first `settings` record in `records`, or None if there is none."""
    return next((record.terms[0].since for record in records if isinstance(record, LegacySettingsRecord)), None)
