"""Appending a backup to a disk, with a fallback for a repository that rejects the append."""

import logging
from collections.abc import Sequence
from datetime import date

from hanoi_rotation.job.backup.write_strategy import find_append_target
from hanoi_rotation.job.backup.writer import BackupWriter, NewBackup
from hanoi_rotation.job.disk.backup_store import StoredBackup
from hanoi_rotation.job.disk.verification import list_damaged_records, verify_and_record_damage
from hanoi_rotation.job.programs.runner import ProgramFailedError
from hanoi_rotation.persistence.rotation_store import RotationStore

log = logging.getLogger(__name__)


def append_backup(
    rotation_store: RotationStore,
    writer: BackupWriter,
    label: str,
    old_backups: Sequence[StoredBackup],
    day: date,
    sequence_number: int,
) -> NewBackup:
    """Append the backup of `day` to the directory of the newest of `old_backups` on disk `label`, and return it.

    If that repository is damaged or locked, `writer` writes to a new directory, and the damage is recorded in
    `rotation_store`. `sequence_number` is the backup's number in the manifest.
    """
    program = writer.runner.program
    append_target = find_append_target(
        old_backups, program.name, list_damaged_records(rotation_store.load_timeline(), label)
    )
    if append_target is None:
        return writer.write_backup(day, sequence_number)
    if not program.shares_storage:
        return writer.write_backup(day, sequence_number, append_target.directory)
    if new_backup := _append_to_repository(writer, append_target, day, sequence_number):
        return new_backup
    verify_and_record_damage(rotation_store, writer.runner, label, append_target, old_backups)
    return writer.write_backup(day, sequence_number)


def _append_to_repository(
    writer: BackupWriter, append_target: StoredBackup, day: date, sequence_number: int
) -> NewBackup | None:
    """Append the backup of `day` to the repository of `append_target`. Return it, or None if the program fails.

    A failure is retried once without the program's cache, which may be stale.
    """
    for _ in range(2):
        try:
            return writer.write_backup(day, sequence_number, append_target.directory)
        except ProgramFailedError as error:
            log.debug("The append failed: %s", error)
        writer.backup_store.delete_unfinished_backups()
        had_cache = writer.cache.delete_program_cache(append_target.directory.name)
        if not had_cache:
            break
    return None
