"""The interface of a converter from one journal format to the next."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, ClassVar

from hanoi_rotation.core.model.records import Record

Fields = dict[str, Any]  # one journal record, as parsed JSON


class Migration:
    """Converts from format `version` to the next. It also receives the output of every earlier migration."""

    version: ClassVar[int]
    changed_events: ClassVar[frozenset[str]] = frozenset()  # `upgrade_fields` is only called for these

    def upgrade_fields(self, fields: Fields, preceding_records: Sequence[Record]) -> Fields:
        """Return the `fields` of one record in the next format. `preceding_records` are the records before it."""
        return fields

    def upgrade_records(self, records: list[Record]) -> list[Record]:
        """Return `records`, whose format is at most `version`, after the conversions that span several records."""
        return records

    def upgrade_journal(self, records: list[Record]) -> list[Record]:
        """Return `records`, with `upgrade_records` applied to those that precede the first of a later format."""
        legacy_records = list(takewhile(lambda record: record.version <= self.version, records))
        return self.upgrade_records(legacy_records) + records[len(legacy_records) :] if legacy_records else records
