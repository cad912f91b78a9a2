"""Pure functions that select the backups to keep and to erase when a disk is full."""

from collections.abc import Collection, Sequence

from hanoi_rotation.core.model.records import BackupIntegrity, DoneRecord, get_backup_integrity
from hanoi_rotation.job.disk.backup_store import StoredBackup, is_record_of_backup


def select_backup_to_keep(
    stored_backups: Sequence[StoredBackup], done_records: Collection[DoneRecord], damaged_ids: Collection[str]
) -> StoredBackup | None:
    """Return the backup in `stored_backups` to keep when the disk is full, or None if none exists.

    It is the newest backup that is complete in `done_records` and not in `damaged_ids`, or else the newest backup.
    """
    intact_records = [
        record for record in done_records if get_backup_integrity(record, damaged_ids) is BackupIntegrity.GOOD
    ]
    existing_backups = [backup for backup in stored_backups if backup.exists]
    complete_backups = [
        backup for backup in existing_backups if any(is_record_of_backup(record, backup) for record in intact_records)
    ]
    return (complete_backups or existing_backups)[-1] if existing_backups else None


def select_prunable_backups(stored_backups: Sequence[StoredBackup], backup_to_keep: StoredBackup) -> list[StoredBackup]:
    """Return the existing `stored_backups` that do not share a tar file or repository with `backup_to_keep`."""
    return [backup for backup in stored_backups if backup.exists and backup.storage_path != backup_to_keep.storage_path]


def filter_incomplete_backups(
    backups: Sequence[StoredBackup], done_records: Collection[DoneRecord], accepted_ids: Collection[str]
) -> list[StoredBackup]:
    """Return the `backups` whose storage has only incomplete backups, according to `done_records`.

    A backup in `accepted_ids` counts as complete.
    """
    incomplete_records = [record for record in done_records if record.is_incomplete and record.id not in accepted_ids]
    required_storage_paths = {
        backup.storage_path
        for backup in backups
        if not any(is_record_of_backup(record, backup) for record in incomplete_records)
    }
    return [backup for backup in backups if backup.storage_path not in required_storage_paths]


def is_erase_allowed(backups: Collection[StoredBackup], rotation_ids: Collection[str], *, is_in_service: bool) -> bool:
    """Return True if all `backups` belong to `rotation_ids` and the disk `is_in_service` (not held or lost)."""
    return is_in_service and all(backup.rotation_id in rotation_ids for backup in backups)
