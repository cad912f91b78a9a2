"""`restore`: selecting a backup on the mounted disks, extracting it, and recording the result."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from hanoi_rotation.core.engine.location_history import Location
from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import BackupIntegrity, DoneRecord, TestedRecord, get_backup_integrity
from hanoi_rotation.core.model.shell_commands import CommandFormatter
from hanoi_rotation.core.queries.damage_status import find_damaged_backups
from hanoi_rotation.core.queries.label_lookup import find_label
from hanoi_rotation.core.queries.reports import list_restore_points
from hanoi_rotation.core.updates.record_builders import RecordRequest, build_requested_record
from hanoi_rotation.errors import BackupFailed, HanoiError, JournalError, UsageError, emit_warning
from hanoi_rotation.job.disk.backup_store import BackupStore, StoredBackup, filter_backups_sharing_storage
from hanoi_rotation.job.disk.disk_probe import detect_duplicate_disk
from hanoi_rotation.job.disk.lock import acquire_run_lock
from hanoi_rotation.job.disk.mounted_disks import MountedDisk, create_backup_runner, list_mounted_disks
from hanoi_rotation.job.disk.restore_readme import format_incomplete_warning, format_omitted_files_warning
from hanoi_rotation.job.disk.verification import list_done_records, record_damage, record_missing_backups
from hanoi_rotation.job.programs.processes import ProcessGroup
from hanoi_rotation.job.programs.runner import create_scratch_directory
from hanoi_rotation.job.restore.extraction import (
    BackupDamagedError,
    ExtractionResult,
    PathsNotFoundError,
    extract_files,
)
from hanoi_rotation.persistence.rotation_store import RotationStore, add_validated_record
from hanoi_rotation.system import files, host


@dataclass(frozen=True)
class Restored:
    """The result of `restore`."""

    label: str
    date: date
    to: str
    paths: tuple[str, ...]  # the restored location of each requested path, or else of each source
    files: int
    tested: bool  # the journal has recorded the restore as a test


def restore_backup(
    rotation_store: RotationStore | None,
    command_formatter: CommandFormatter,
    mount_points: Sequence[Path],
    target_directory: Path,
    requested_paths: Sequence[str],
    day: date | None,
    processes: ProcessGroup | None = None,
) -> Restored:
    """Restore `requested_paths` from the backup of `day` at `mount_points` into `target_directory`.

    Return the result. Empty `requested_paths` selects all files, and a `day` of None selects the newest backup. If
    `rotation_store` is None, nothing is recorded.
    """
    processes = processes or ProcessGroup()
    _validate_target_directory(target_directory)
    with ExitStack() as exit_stack:
        if rotation_store:
            with suppress(JournalError):  # the user has read-only access to the journal
                processes.lock_descriptor = exit_stack.enter_context(acquire_run_lock(rotation_store))
        disks = list_mounted_disks(rotation_store, mount_points)
        recorders = {disk.metadata_directory.mount_point: RestoreRecorder(rotation_store, disk) for disk in disks}
        for recorder in recorders.values():
            recorder.record_missing_backups()
        candidate_backups = _select_backups_by_date(disks, day)
        candidate_backups.sort(
            key=lambda disk_and_backup: recorders[disk_and_backup[0].metadata_directory.mount_point].get_integrity(
                disk_and_backup[1]
            )
        )
        if not candidate_backups:
            raise UsageError(_format_backup_not_found_error(rotation_store, disks, mount_points, day))
        scratch_directory = exit_stack.enter_context(create_scratch_directory(host.generate_id()))
        for disk, backup in candidate_backups:  # a file may be in only the earlier of two backups of one day
            recorder = recorders[disk.metadata_directory.mount_point]
            try:
                extraction_result = extract_files(
                    create_backup_runner(backup, processes, scratch_directory),
                    backup,
                    requested_paths,
                    target_directory,
                )
            except PathsNotFoundError as error:
                missing_paths = error.paths
                continue
            except BackupDamagedError as error:
                recorder.record_damage(backup, error.cause)
                raise BackupFailed(
                    f"{error}\nTo see the other backups: {command_formatter.format_command('restore-points')}"
                ) from None
            except BackupFailed:
                recorder.warn_about_missing_parts(backup)
                raise
            recorder.warn_about_missing_parts(backup)
            if any((target_directory / path).is_dir() for path in extraction_result.paths):
                recorder.warn_about_omitted_files(backup)
            return _build_restore_result(
                disk,
                backup,
                target_directory,
                extraction_result,
                recorder.record_restore_test(backup, is_full_restore=not requested_paths),
            )
    raise UsageError(_format_path_not_found_error(missing_paths, backup, command_formatter))


class RestoreRecorder:
    """Queries and updates the journal during a restore from one disk. A failed update is only a warning."""

    def __init__(self, rotation_store: RotationStore | None, disk: MountedDisk) -> None:
        self._disk, self._rotation_store, self._label = disk, None, ""
        if rotation_store and disk.label_file.rotation in rotation_store.get_rotation_ids():
            label = find_label(rotation_store.load_timeline(), disk.label_file.label)
            with suppress(HanoiError):
                if label and not detect_duplicate_disk(rotation_store.load_timeline(), disk.metadata_directory, label):
                    self._rotation_store, self._label = rotation_store, label

    def get_integrity(self, backup: StoredBackup) -> BackupIntegrity:
        """Return the worst integrity that the journal or the manifest records for `backup`."""
        damaged_ids = (
            find_damaged_backups(self._rotation_store.load_timeline().journal_index) if self._rotation_store else {}
        )
        manifest_integrity = BackupIntegrity.INCOMPLETE if backup.entry.missing else BackupIntegrity.GOOD
        return max(
            [
                manifest_integrity,
                *(get_backup_integrity(record, damaged_ids) for record in self._list_done_records(backup)),
            ]
        )

    def warn_about_missing_parts(self, backup: StoredBackup) -> None:
        recorded_missing_parts = [
            part_name for record in self._list_done_records(backup) for part_name in record.missing_parts
        ]
        if (
            missing_parts := backup.entry.missing or recorded_missing_parts
        ):  # before release 5.0, only the journal stored them
            emit_warning(format_incomplete_warning(backup.entry.date, missing_parts))

    def warn_about_omitted_files(self, backup: StoredBackup) -> None:
        if backup.entry.left_out:
            log_file = next((record.log_file for record in self._list_done_records(backup) if record.log_file), None)
            hint = f" The names are in {escape_control_characters(log_file)}." if log_file else ""
            emit_warning(format_omitted_files_warning(backup.entry) + hint)

    def _list_done_records(self, backup: StoredBackup) -> list[DoneRecord]:
        return (
            list_done_records(self._rotation_store.load_timeline(), self._label, [backup])
            if self._rotation_store
            else []
        )

    def record_missing_backups(self) -> None:
        if self._rotation_store and not BackupStore(self._disk.metadata_directory).list_inaccessible_directories():
            try:
                record_missing_backups(self._rotation_store, self._label, self._disk.backups)
            except HanoiError as error:
                emit_warning(f"A backup is missing from {self._label}, and that could not be recorded. {error}")

    def record_damage(self, backup: StoredBackup, cause: str) -> None:
        if self._rotation_store:
            try:
                affected_records = list_done_records(
                    self._rotation_store.load_timeline(),
                    self._label,
                    filter_backups_sharing_storage(backup, self._disk.backups),
                )
                record_damage(self._rotation_store, self._label, affected_records, f"A restore found damage. {cause}")
            except HanoiError as error:
                emit_warning(f"The damage could not be recorded. {error}")

    def record_restore_test(self, backup: StoredBackup, *, is_full_restore: bool) -> bool:
        """Add a `tested` record for `backup`, and return True on success.

        For a damaged backup, the record is added only if `is_full_restore` is true.
        """
        if self._rotation_store is None:
            return False
        try:
            with self._rotation_store.open_transaction() as transaction:
                timeline = transaction.timeline
                if backup.entry.date not in timeline.compute_current_inventory().list_backup_dates(self._label):
                    return False
                done_record_id = next(
                    (record.id for record in reversed(list_done_records(timeline, self._label, [backup]))), None
                )
                if done_record_id in find_damaged_backups(timeline.journal_index) and not is_full_restore:
                    return False
                note = f"Restored the backup of {backup.entry.date}."
                tested_record = build_requested_record(
                    timeline, RecordRequest(TestedRecord.event, (self._label,), transaction.origin, note=note)
                )
                assert isinstance(tested_record, TestedRecord)
                add_validated_record(
                    transaction, replace(tested_record, restored=done_record_id if is_full_restore else None)
                )
        except HanoiError as error:
            emit_warning(f"The restore is not recorded as a test. {error}")
            return False
        return True


def _validate_target_directory(target_directory: Path) -> None:
    with files.translate_os_errors("use", target_directory, UsageError):
        if files.stat_or_none(target_directory) and any(
            path.name != "lost+found" for path in target_directory.iterdir()
        ):
            raise UsageError(
                f"--to {target_directory} is not empty. "
                "Restore into a new or empty directory, so that nothing is overwritten."
            )


def _select_backups_by_date(disks: Sequence[MountedDisk], day: date | None) -> list[tuple[MountedDisk, StoredBackup]]:
    """Return the backups of `day` on `disks`, newest first. If `day` is None, use the date of the newest backup."""
    existing_backups = [(disk, backup) for disk in disks for backup in disk.backups if backup.exists]
    if len(disks) > 1:  # sequence numbers order the backups only within one disk
        existing_backups.sort(key=lambda disk_and_backup: disk_and_backup[1].entry.date)
    if existing_backups and day is None:
        day = existing_backups[-1][1].entry.date
    return [(disk, backup) for disk, backup in reversed(existing_backups) if backup.entry.date == day]


def _build_restore_result(
    disk: MountedDisk,
    backup: StoredBackup,
    target_directory: Path,
    extraction_result: ExtractionResult,
    is_test_recorded: bool,
) -> Restored:
    paths = tuple(str(target_directory / path) for path in extraction_result.paths)
    return Restored(
        disk.label_file.label,
        backup.entry.date,
        str(target_directory),
        paths,
        extraction_result.file_count,
        is_test_recorded,
    )


def _format_path_not_found_error(
    missing_paths: Sequence[str], backup: StoredBackup, command_formatter: CommandFormatter
) -> str:
    sources_text = join_words((source.raw_path for source in backup.entry.decode_sources()), "or")
    base_name = escape_control_characters(Path(missing_paths[0]).name)
    return (
        f"The backup of {backup.entry.date} has no path {escape_control_characters(join_words(missing_paths, 'or'))}. "
        f"Give the full path, which begins with {escape_control_characters(sources_text)}.\n"
        f"To search for it by name: {command_formatter.format_command('find', labels=[base_name])}"
    )


def _format_backup_not_found_error(
    rotation_store: RotationStore | None, disks: Sequence[MountedDisk], mount_points: Sequence[Path], day: date | None
) -> str:
    loaded_labels_text = join_words(disk.label_file.label for disk in disks)
    dates = sorted({str(backup.entry.date) for disk in disks for backup in disk.backups if backup.exists})
    if not disks:
        message = f"No backup disk found at {join_words(map(str, mount_points), 'or')}. Plug it in, and mount it."
    elif dates:
        message = f"There is no backup of {day} on {loaded_labels_text}, only of {join_words(dates)}."
    else:
        message = f"There is no backup on {loaded_labels_text} that `run --with` made."
    return (
        f"{message} {_format_backup_location_hint(rotation_store, day, loaded_labels_text)}"
        if rotation_store
        else message
    )


def _format_backup_location_hint(rotation_store: RotationStore, day: date | None, loaded_labels_text: str) -> str:
    restore_point = next(
        (
            restore_point
            for restore_point in list_restore_points(rotation_store.load_timeline())
            if restore_point.date <= (day or date.max)
        ),
        None,
    )
    if restore_point is None:
        return "The journal lists no backup that is as old." if day else "The journal lists no backup."
    location = (
        f"{restore_point.medium}, which is off-site"
        if restore_point.location is Location.OFF_SITE
        else restore_point.medium
    )
    if restore_point.date != day:
        return f"The newest backup{' before that day' if day else ''} is that of {restore_point.date}, on {location}."
    if restore_point.medium == loaded_labels_text:
        return "The journal lists it on this disk, so it was deleted, or made by another command."
    return f"It is on {location}: put that disk in."
