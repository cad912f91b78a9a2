"""Builders of journal records and stored backups for table tests. All dates are in January 2026."""

from datetime import UTC, date, datetime
from pathlib import Path

from hanoi_rotation.core.model.records import DoneRecord
from hanoi_rotation.job.disk.backup_store import StoredBackup
from hanoi_rotation.job.disk.manifest import ManifestEntry


def build_record(record_type, day=1, **fields):
    return record_type(day=date(2026, 1, day), at=datetime(2026, 1, day, tzinfo=UTC), by="root", **fields)


def build_stored_backup(day, directory_day=None, program="tar", rotation="ours", exists=True):
    """Return a `StoredBackup` of `day` in January, in the directory created on `directory_day` (default: `day`)."""
    entry = ManifestEntry(name=f"2026-01-{day:02}-00000000", date=date(2026, 1, day), number=day, sources={})
    return StoredBackup(Path(f"directory {directory_day or day}"), rotation, program, entry, exists)


def build_done_record(day, **fields):
    return build_record(DoneRecord, day, id=str(day), medium="A", backup_name=f"2026-01-{day:02}-00000000", **fields)


DONE_DAY_1 = build_done_record(1)
DONE_DAY_2 = build_done_record(2)
INCOMPLETE_DAY_2 = build_done_record(2, missing_parts=("/srv",))
