"""Verifying stored backups, and recording those that are damaged or missing from their disk."""

from collections.abc import Collection, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.core.model.records import DamagedRecord, DoneRecord
from hanoi_rotation.core.queries.damage_status import find_damaged_backups
from hanoi_rotation.errors import BackupFailed, emit_warning
from hanoi_rotation.job.disk.backup_store import StoredBackup, filter_backups_sharing_storage, is_record_of_backup
from hanoi_rotation.job.disk.journal_notes import to_journal_note
from hanoi_rotation.job.programs.base import BackupPath
from hanoi_rotation.job.programs.runner import ProgramFailedError, ProgramRunner
from hanoi_rotation.persistence.rotation_store import RotationStore


def list_done_records(timeline: Timeline, label: str, backups: Collection[StoredBackup]) -> list[DoneRecord]:
    """Return the `done` records that `timeline` has for `backups` on disk `label`."""
    done_records = timeline.compute_current_inventory().list_done_records(label)
    return [record for record in done_records if any(is_record_of_backup(record, backup) for backup in backups)]


def list_damaged_records(timeline: Timeline, label: str) -> list[DoneRecord]:
    """Return the `done` records of the backups on disk `label` that `timeline` lists as damaged or missing."""
    damaged_ids = find_damaged_backups(timeline.journal_index)
    return [
        record for record in timeline.compute_current_inventory().list_done_records(label) if record.id in damaged_ids
    ]


def record_missing_backups(rotation_store: RotationStore, label: str, stored_backups: Sequence[StoredBackup]) -> None:
    """Record in `rotation_store` each `--with` backup of disk `label` that is not in `stored_backups`, and warn."""
    timeline = rotation_store.load_timeline()
    present_records = list_done_records(timeline, label, [backup for backup in stored_backups if backup.exists])
    damaged_records = list_damaged_records(timeline, label)
    expected_records = [
        record for record in timeline.compute_current_inventory().list_done_records(label) if record.program
    ]
    missing_records = [
        record for record in expected_records if record not in present_records and record not in damaged_records
    ]
    if missing_records:
        record_damage(rotation_store, label, missing_records, f"It was not found on the disk on {timeline.today}.")
        dates_text = join_words(sorted({str(record.day) for record in missing_records}))
        emit_warning(
            f"{label} should have the backup of {dates_text}, but it is not on the disk. It is now listed as in doubt."
        )


class VerificationFailure(NamedTuple):
    """The reason that a backup failed verification."""

    is_damage: bool  # False if the current password does not open it
    cause: str


def verify_stored_backup(runner: ProgramRunner, backup: StoredBackup, *, read_only: bool) -> VerificationFailure | None:
    """Read every byte of `backup` and its listing with `runner`. Return the failure, or None if it is intact.

    If `read_only` is true, nothing is written to the repository.
    """
    try:
        runner.verify_checksums(backup.path, backup.entry.sha256)
        if error_message := runner.diagnose_password(backup.path):
            return VerificationFailure(is_damage=False, cause=error_message)
        runner.run_command(runner.program.build_check_command(backup.path, read_only=read_only))
        for _ in runner.iter_members(backup.path):
            pass
    except ProgramFailedError as error:
        return VerificationFailure(is_damage=True, cause=str(error))
    return None


def verify_and_record_damage(
    rotation_store: RotationStore,
    runner: ProgramRunner,
    label: str,
    backup: StoredBackup,
    stored_backups: Sequence[StoredBackup],
) -> bool:
    """Verify `backup` on disk `label` with `runner`, and return True if verification fails.

    On failure, emit a warning, and record the `stored_backups` that share its storage as damaged in `rotation_store`.
    Raise BackupFailed if the disk was removed or the program itself is unusable.
    """
    failure = verify_stored_backup(runner, backup, read_only=False)
    if failure is None:
        return False
    if not backup.storage_path.exists():
        raise BackupFailed(f"The disk was disconnected or changed during the backup. {failure.cause}")
    # Raises if the program fails on any repository, as without its password file. That is not damage.
    runner.create_repository(BackupPath(Path(mkdtemp(dir=runner.scratch_directory)), "test"))
    diagnosis = "is damaged" if failure.is_damage else "is damaged, or does not open with the current password"
    affected_records = list_done_records(
        rotation_store.load_timeline(), label, filter_backups_sharing_storage(backup, stored_backups)
    )
    record_damage(rotation_store, label, affected_records, f"It {diagnosis}. {failure.cause}")
    emit_warning(f"{backup.storage_path} {diagnosis}, so its backups are now in doubt. {failure.cause}")
    return True


def record_damage(rotation_store: RotationStore, label: str, done_records: Sequence[DoneRecord], reason: str) -> None:
    """Add a `damaged` record for `done_records` on disk `label` to `rotation_store`.

    `restore-points` shows `reason` for each of these backups.
    """
    if done_records:
        with rotation_store.open_transaction() as transaction:
            common_fields = transaction.origin.build_common_fields(
                transaction.timeline.today, note=to_journal_note(reason)
            )
            transaction.add_records(
                [DamagedRecord(**common_fields, medium=label, backups=tuple(record.id for record in done_records))]
            )
