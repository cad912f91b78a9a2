"""The backups that `run --with` keeps on a disk. The layout is a released format: docs/reference/disk-layout.md.

A directory or archive has its final name only while it is complete. While it is being written or deleted, its name has
the prefix "unfinished-", and `delete_unfinished_backups` deletes everything with that prefix.
"""

import json
import os
import re
import shutil
import stat
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hanoi_rotation.core.model.records import DoneRecord
from hanoi_rotation.errors import MediumError, emit_warning
from hanoi_rotation.job.disk import rollback
from hanoi_rotation.job.disk.manifest import BACKUP_NAME_PATTERN, ZERO_FILLED_LIST_SUFFIX, Manifest, ManifestEntry
from hanoi_rotation.job.disk.metadata_directory import MetadataDirectory, get_file_type, read_regular_file
from hanoi_rotation.job.disk.restore_readme import format_restore_readme
from hanoi_rotation.job.programs.base import REPOSITORY_DIRECTORY, BackupPath, BackupProgram
from hanoi_rotation.job.programs.registry import PROGRAMS
from hanoi_rotation.journal.journal_file import format_parse_error
from hanoi_rotation.system import disks, files

MANIFEST_FILENAME, README_FILENAME, UNFINISHED_PREFIX = "backups.json", "RESTORE.txt", "unfinished-"
MANAGED_FILE_PATTERN = (
    rf"({UNFINISHED_PREFIX})?{BACKUP_NAME_PATTERN}\.tar|{BACKUP_NAME_PATTERN}{re.escape(ZERO_FILLED_LIST_SUFFIX)}"
    rf"|{MANIFEST_FILENAME}|{README_FILENAME}|{files.TEMPORARY_NAME_PATTERN}"
)
MANAGED_DIRECTORY_PATTERN = rf"{REPOSITORY_DIRECTORY}|{UNFINISHED_PREFIX}{BACKUP_NAME_PATTERN}"


class StoredBackup(NamedTuple):
    """One backup on a disk."""

    directory: Path
    rotation_id: str
    program_name: str
    entry: ManifestEntry
    exists: bool = True  # False if the manifest lists it, but its archive or repository is missing

    @property
    def path(self) -> BackupPath:
        return BackupPath(self.directory, self.entry.name)

    @property
    def zero_filled_list_path(self) -> Path:
        return get_zero_filled_list_path(self.directory, self.entry.name)

    @property
    def storage_path(self) -> Path:
        """The archive or repository that contains this backup. Backups in one repository share their data."""
        program = PROGRAMS.get(self.program_name)  # None for a program that only a later release supports
        return program.get_storage_path(self.path) if program else self.path.repository


class BackupStore:
    """Reads, adds and removes the backups on one disk. Only job/backup/erasing.py removes a finished backup."""

    def __init__(self, metadata_directory: MetadataDirectory) -> None:
        self.path = metadata_directory.path

    def list_backups(self) -> list[StoredBackup]:
        """Return the disk's backups, oldest first. Skip a directory with an unreadable manifest, with a warning."""
        backups: list[StoredBackup] = []
        for directory in _list_subdirectories(self.path, BACKUP_NAME_PATTERN):
            try:
                backups += _read_directory_backups(directory)
            except MediumError as error:
                emit_warning(f"{directory} is left as it is. {error}")
        return sorted(backups, key=lambda backup: backup.entry.number)

    def list_inaccessible_directories(self) -> list[Path]:
        """Return the backup directories, finished or not, that the current user cannot read."""
        directories = _list_subdirectories(self.path, f"({UNFINISHED_PREFIX})?{BACKUP_NAME_PATTERN}")
        return sorted(directory for directory in directories if not os.access(directory, os.R_OK | os.X_OK))

    def create_backup_directory(self, backup_name: str) -> BackupPath:
        """Create the unfinished directory for `backup_name`, and return the path to write to."""
        backup_path = BackupPath(self.path / f"{UNFINISHED_PREFIX}{backup_name}", backup_name)
        with disks.translate_write_errors(backup_path.directory):
            backup_path.directory.mkdir(mode=0o700)
        return backup_path

    def begin_append(self, directory: Path, backup_name: str, program: BackupProgram) -> BackupPath:
        """Return the path for appending `backup_name` to `directory` with `program`.

        Until `finalize_backup` is called, `delete_unfinished_backups` rolls the append back.
        """
        if not program.shares_storage:
            return BackupPath(directory, f"{UNFINISHED_PREFIX}{backup_name}")
        with disks.translate_write_errors(directory):
            rollback.save_checkpoint(
                directory / REPOSITORY_DIRECTORY,
                directory / f"{UNFINISHED_PREFIX}{backup_name}",
                program.rewritten_files_pattern,
            )
        return BackupPath(directory, backup_name)

    def finalize_backup(
        self, written_path: BackupPath, entry: ManifestEntry, rotation_id: str, program: BackupProgram
    ) -> StoredBackup:
        """Add `entry` to the manifest, rename the verified `written_path` to its final name, and return the backup.

        `rotation_id` and the name of `program` are stored in the manifest.
        """
        final_directory = self.path / written_path.directory.name.removeprefix(UNFINISHED_PREFIX)
        is_append = written_path.directory == final_directory
        previous_entries = (
            [backup.entry for backup in _read_directory_backups(final_directory) if backup.exists] if is_append else []
        )
        with disks.translate_write_errors(written_path.directory):
            if written_path.name != entry.name:
                written_path.archive.rename(BackupPath(final_directory, entry.name).archive)
            _write_manifest(
                written_path.directory,
                Manifest(rotation=rotation_id, program=program.name, backups=(*previous_entries, entry)),
            )
            if not is_append:
                written_path.directory.rename(final_directory)
        return StoredBackup(final_directory, rotation_id, program.name, entry)

    def mark_backups_for_deletion(self, backups: Collection[StoredBackup]) -> None:
        """Rename `backups` with `UNFINISHED_PREFIX`, which is fast. `delete_unfinished_backups` then deletes them."""
        backup_names = {backup.entry.name for backup in backups}
        for directory in {backup.directory for backup in backups}:
            directory_backups = _read_directory_backups(directory)
            backups_to_erase = [backup for backup in directory_backups if backup.entry.name in backup_names]
            paths = (
                [directory]
                if backups_to_erase == directory_backups
                else [backup.path.archive for backup in backups_to_erase if backup.exists]
            )
            for path in paths:
                with disks.translate_write_errors(path):
                    path.rename(path.with_name(f"{UNFINISHED_PREFIX}{path.name}"))

    def delete_unfinished_backups(self) -> None:
        """Delete every backup that failed, was interrupted, or is marked for deletion."""
        with disks.translate_write_errors(self.path):
            for directory in _list_subdirectories(self.path, UNFINISHED_PREFIX + BACKUP_NAME_PATTERN):
                _delete_backup_directory(directory)
            for directory in _list_subdirectories(self.path, BACKUP_NAME_PATTERN):
                _roll_back_unfinished_appends(directory)


def get_zero_filled_list_path(directory: Path, backup_name: str) -> Path:
    """Return the path of the zero-filled list of `backup_name` in `directory`."""
    return directory / f"{backup_name}{ZERO_FILLED_LIST_SUFFIX}"


def is_record_of_backup(record: DoneRecord, backup: StoredBackup) -> bool:
    """Return True if `record` describes `backup`. A record without a backup name is matched by date."""
    return record.backup_name == backup.entry.name if record.backup_name else record.day == backup.entry.date


def filter_backups_sharing_storage(backup: StoredBackup, stored_backups: Sequence[StoredBackup]) -> list[StoredBackup]:
    """Return the `stored_backups` in the same tar file or repository as `backup`. Damage may affect all of them."""
    return [stored_backup for stored_backup in stored_backups if stored_backup.storage_path == backup.storage_path]


def compute_directory_size(directory: Path) -> int:
    """Return the total size in bytes of the files under `directory`."""
    return sum(stat_result.st_size for _, stat_result in disks.iter_regular_files(directory))


def _read_directory_backups(directory: Path) -> list[StoredBackup]:
    try:
        with files.translate_os_errors("read", directory / MANIFEST_FILENAME, MediumError):
            manifest_bytes = read_regular_file(directory / MANIFEST_FILENAME, max_megabytes=10)
            if manifest_bytes is None:
                raise MediumError(f"Its {MANIFEST_FILENAME} is missing.")
            manifest = Manifest.model_validate_json(manifest_bytes)
            backups = [
                StoredBackup(directory, manifest.rotation, manifest.program, entry) for entry in manifest.backups
            ]
            allowed_file_types = (stat.S_IFDIR, stat.S_IFREG)
            return [
                backup._replace(exists=get_file_type(backup.storage_path) in allowed_file_types) for backup in backups
            ]
    except ValueError as error:
        raise MediumError(f"Its {MANIFEST_FILENAME} cannot be read ({format_parse_error(error)}).") from None


def _roll_back_unfinished_appends(directory: Path) -> None:
    """Remove unfinished appends from the finished backup `directory`."""
    try:
        backups = _read_directory_backups(directory)
    except MediumError:  # without the manifest, finished backups cannot be identified
        return
    manifest_names = {backup.entry.name for backup in backups}
    for checkpoint_directory in _list_subdirectories(directory, UNFINISHED_PREFIX + BACKUP_NAME_PATTERN):
        if checkpoint_directory.name.removeprefix(UNFINISHED_PREFIX) not in manifest_names:
            rollback.restore_checkpoint(directory / REPOSITORY_DIRECTORY, checkpoint_directory)
        shutil.rmtree(checkpoint_directory)
    unfinished_archives = list(directory.glob(f"{UNFINISHED_PREFIX}*.tar"))
    for archive in unfinished_archives:
        archive.unlink()
    referenced_list_paths = {backup.zero_filled_list_path for backup in backups if backup.exists}
    for path in set(directory.glob(f"*{ZERO_FILLED_LIST_SUFFIX}")) - referenced_list_paths:
        if re.fullmatch(MANAGED_FILE_PATTERN, path.name):
            path.unlink()
    remaining_entries = tuple(backup.entry for backup in backups if backup.exists)
    if unfinished_archives and 0 < len(remaining_entries) < len(backups):
        _write_manifest(
            directory,
            Manifest(rotation=backups[0].rotation_id, program=backups[0].program_name, backups=remaining_entries),
        )


def _delete_backup_directory(directory: Path) -> None:
    """Delete the managed files in `directory`, and the directory if that empties it. Foreign files are kept."""
    for subdirectory in _list_subdirectories(directory, MANAGED_DIRECTORY_PATTERN):
        shutil.rmtree(subdirectory)
    for path in list(directory.iterdir()):
        if re.fullmatch(MANAGED_FILE_PATTERN, path.name):
            path.unlink()
    with suppress(OSError):
        directory.rmdir()


def _list_subdirectories(directory: Path, pattern: str) -> list[Path]:
    """Return the subdirectories of `directory` whose name matches `pattern`. Symlinks are excluded."""
    paths = directory.glob("*") if get_file_type(directory) == stat.S_IFDIR else ()
    return [path for path in paths if re.fullmatch(pattern, path.name) and get_file_type(path) == stat.S_IFDIR]


def _write_manifest(directory: Path, manifest: Manifest) -> None:
    readme = format_restore_readme(
        directory.name.removeprefix(UNFINISHED_PREFIX), manifest.backups, PROGRAMS[manifest.program]
    )
    files.write_atomically(directory / README_FILENAME, [os.fsencode(readme)])
    document = {"version": manifest.version} | manifest.model_dump(mode="json", exclude_defaults=True)
    files.write_atomically(directory / MANIFEST_FILENAME, [json.dumps(document, indent=1).encode()])
