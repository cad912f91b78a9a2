"""Format 3: a `holidays` record has the weekend of the whole country, and `started` has no `by_run`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import override

from hanoi_rotation.core.model.records import HolidaysRecord, Record, StartedRecord, WriteResultRecord
from hanoi_rotation.journal.migrations.base import Fields, Migration


class Format3Migration(Migration):
    """Marks the weekend as the country's, and each `started` as written by `run` if a result has a mount point."""

    version = 3
    changed_events = frozenset({HolidaysRecord.event})

    @override
    def upgrade_fields(self, fields: Fields, preceding_records: Sequence[Record]) -> Fields:
        return fields | {"has_own_weekend": False}

    @override
    def upgrade_records(self, records: list[Record]) -> list[Record]:
        if not any(isinstance(record, WriteResultRecord) and record.mount_point for record in records):
            return records
        return [replace(record, by_run=True) if isinstance(record, StartedRecord) else record for record in records]
