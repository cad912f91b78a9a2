"""The migrations in order, and the functions that apply them."""

from collections.abc import Sequence

from hanoi_rotation.core.model.records import Record
from hanoi_rotation.journal.migrations.base import Fields
from hanoi_rotation.journal.migrations.format_1 import Format1Migration
from hanoi_rotation.journal.migrations.format_2 import Format2Migration
from hanoi_rotation.journal.migrations.format_3 import Format3Migration
from hanoi_rotation.journal.migrations.format_4 import Format4Migration
from hanoi_rotation.journal.migrations.format_5 import Format5Migration

MIGRATIONS = (Format1Migration(), Format2Migration(), Format3Migration(), Format4Migration(), Format5Migration())


def needs_field_migration(version: int, event: str) -> bool:
    """Return whether a record with `event` in format `version` needs `migrate_fields`."""
    return any(version <= migration.version and event in migration.changed_events for migration in MIGRATIONS)


def migrate_fields(fields: Fields, preceding_records: Sequence[Record]) -> Fields:
    """Return the `fields` of one record in the current format, with the key `version` unchanged.

    `preceding_records` are the records before it.
    """
    for migration in MIGRATIONS:
        if fields["version"] <= migration.version and str(fields.get("event")) in migration.changed_events:
            fields = migration.upgrade_fields(fields, preceding_records)
    return fields


def migrate_records(records: list[Record]) -> list[Record]:
    """Return all `records` of a journal, after the conversions that span several records."""
    for migration in MIGRATIONS:
        records = migration.upgrade_journal(records)
    return records
