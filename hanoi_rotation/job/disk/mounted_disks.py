"""Opening the backups on mounted disks, for `restore` and `find --mount`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.errors import BackupFailed, UsageError
from hanoi_rotation.job.disk.backup_store import BackupStore, StoredBackup
from hanoi_rotation.job.disk.metadata_directory import LabelFile, MetadataDirectory
from hanoi_rotation.job.programs.processes import ProcessGroup
from hanoi_rotation.job.programs.runner import ProgramRunner, create_prepared_runner
from hanoi_rotation.persistence.rotation_store import RotationStore
from hanoi_rotation.system import disks


class MountedDisk(NamedTuple):
    metadata_directory: MetadataDirectory
    label_file: LabelFile
    backups: Sequence[StoredBackup]  # oldest first


def list_mounted_disks(rotation_store: RotationStore | None, mount_points: Sequence[Path]) -> list[MountedDisk]:
    """Return the labelled disks at `mount_points`. If any belong to `rotation_store`, return only those.

    Raise UsageError if none belongs to `rotation_store` and they belong to several rotations.
    """
    metadata_directories = map(MetadataDirectory, disks.expand_mount_patterns(mount_points))
    labelled_disks = [
        (metadata_directory, label_file)
        for metadata_directory in metadata_directories
        if (label_file := metadata_directory.read_label())
    ]
    rotation_ids = rotation_store.get_rotation_ids() if rotation_store else set()
    rotation_disks = [
        (metadata_directory, label_file)
        for metadata_directory, label_file in labelled_disks
        if label_file.rotation in rotation_ids
    ]
    if not rotation_disks and len({label_file.rotation for _, label_file in labelled_disks}) > 1:
        mount_point_list = join_words(
            (str(metadata_directory.mount_point) for metadata_directory, _ in labelled_disks), "or"
        )
        raise UsageError(f"Disks of several rotations are plugged in. Name one with --mount: {mount_point_list}.")
    return [
        MountedDisk(metadata_directory, label_file, BackupStore(metadata_directory).list_backups())
        for metadata_directory, label_file in rotation_disks or labelled_disks
    ]


def create_backup_runner(backup: StoredBackup, processes: ProcessGroup, scratch_directory: Path) -> ProgramRunner:
    """Return a runner for the program that made `backup`. Raise UsageError if that program is unusable."""
    try:
        return create_prepared_runner(backup.program_name, processes, scratch_directory)
    except BackupFailed as error:
        raise UsageError(str(error)) from None
