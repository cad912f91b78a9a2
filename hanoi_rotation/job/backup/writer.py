"""Writing one backup to the disk, and verifying it. This module never erases a finished backup."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, datetime
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from hanoi_rotation.core.model.records import StableSample
from hanoi_rotation.errors import BackupFailed
from hanoi_rotation.job.backup.attempt import TargetDisk
from hanoi_rotation.job.backup.completeness import BackupStats, SizeBaseline, compute_backup_stats, find_missing_parts
from hanoi_rotation.job.backup.source_mounts import SourceMounts
from hanoi_rotation.job.backup.stable_files import StableFileScan
from hanoi_rotation.job.disk import zero_filled_list
from hanoi_rotation.job.disk.backup_store import BackupStore, StoredBackup, get_zero_filled_list_path
from hanoi_rotation.job.disk.cache import RotationCache, get_cache_root
from hanoi_rotation.job.disk.manifest import BackupSource, ManifestEntry, encode_sources
from hanoi_rotation.job.programs.base import BackupPath
from hanoi_rotation.job.programs.checksums import ArchiveWriter
from hanoi_rotation.job.programs.listing import Member, to_absolute_path
from hanoi_rotation.job.programs.runner import ProgramRunner, format_unreadable_warning
from hanoi_rotation.job.programs.stderr import MAX_SAVED_MESSAGES
from hanoi_rotation.job.programs.zero_filled import ZeroFilledFiles, collect_zero_filled_files
from hanoi_rotation.system import disks, host

log = logging.getLogger(__name__)


class BackupSpec(NamedTuple):
    """The sources and options of a backup, and the baseline for its completeness check."""

    sources: dict[str, BackupSource]  # by the source name used in the journal and in messages
    program_options: Sequence[str]  # the user's options for the backup program
    mounts: SourceMounts
    baseline: SizeBaseline
    start_time: datetime


class NewBackup(NamedTuple):
    """A verified backup that has been added to its directory's manifest."""

    stored_backup: StoredBackup
    stats: BackupStats  # includes only the mount points that are compared
    stable_samples: dict[str, StableSample]
    lost_file_counts: dict[str, int]  # as in a `done` record
    warnings: Sequence[str]  # about files that could not be read


class BackupWriter:
    """Writes backups with one program to one disk.

    After an error, call `backup_store.delete_unfinished_backups`.
    """

    def __init__(self, runner: ProgramRunner, disk: TargetDisk, cache: RotationCache, backup_spec: BackupSpec) -> None:
        self.runner, self.disk, self.cache = runner, disk, cache
        self.backup_store = BackupStore(disk.metadata_directory)
        self._backup_spec = backup_spec

    def write_backup(self, day: date, sequence_number: int, append_directory: Path | None = None) -> NewBackup:
        """Write, verify and return the backup of `day`, in `append_directory`, or in a new directory if that is None.

        `sequence_number` is the backup's number in the manifest.
        """
        backup_name, program, backup_spec = f"{day}-{host.generate_id()[:8]}", self.runner.program, self._backup_spec
        runner = self.runner.copy_with_cache_directory(
            self.cache.prepare_program_cache(append_directory.name if append_directory else backup_name)
        )
        log.info("Writing %s", self.disk.label_file.label)
        if append_directory:
            backup_path = self.backup_store.begin_append(append_directory, backup_name, program)
        else:
            backup_path = self.backup_store.create_backup_directory(backup_name)
            runner.create_repository(backup_path)
        source_paths = {source_name: source.path for source_name, source in backup_spec.sources.items()}
        stable_file_scan = StableFileScan(
            source_paths, backup_spec.start_time, backup_spec.baseline.stable_samples or {}
        )
        with (
            collect_zero_filled_files() as zero_filled_files,
            runner.write_backup(
                backup_path,
                self._list_source_paths(),
                backup_spec.program_options,
                self._list_excluded_paths(),
                zero_filled_files,
            ) as write_result,
        ):
            unmounted_mount_points = backup_spec.mounts.list_unmounted_mount_points()
            log.info("Reading %s back", self.disk.label_file.label)
            with self._verify_backup(runner, backup_path, write_result.archive_writer) as members:
                readable_members = self.cache.iter_members_saving_catalog(
                    backup_name, zero_filled_files.iter_readable_members(members)
                )
                mount_points = [*backup_spec.mounts.nested_mounts, *backup_spec.baseline.mount_point_stats]
                stats = compute_backup_stats(
                    stable_file_scan.iter_scanned_members(readable_members), source_paths, mount_points
                )
            warnings = list(
                filter(
                    None,
                    [write_result.warning, self._save_zero_filled_list(backup_path, backup_name, zero_filled_files)],
                )
            )
        if not (stats.total_stats and stats.total_stats.file_count):
            hint = "Check whether every file under --source is excluded or unreadable."
            raise BackupFailed(" ".join(["The backup has no files.", *warnings, hint]))
        runner.validate_password_unchanged()
        compared_mount_stats = stats.select_compared_mount_stats(
            backup_spec.mounts.nested_mounts, backup_spec.mounts.network_paths
        )
        missing_parts = self._find_missing_parts(stats, compared_mount_stats, unmounted_mount_points)
        lost_file_counts = {
            part_name: lost_count
            for part_name, lost_count in stable_file_scan.estimate_lost_file_counts().items()
            if part_name not in missing_parts
        }
        manifest_entry = ManifestEntry(
            name=backup_name,
            date=day,
            number=sequence_number,
            sources=encode_sources(backup_spec.sources.values()),
            sha256=write_result.archive_writer.wait_for_sha256() if write_result.archive_writer else None,
            missing=(*missing_parts, *lost_file_counts),
            left_out=write_result.omitted_count,
            zero_filled=zero_filled_files.file_count,
        )
        stored_backup = self.backup_store.finalize_backup(
            backup_path, manifest_entry, self.disk.label_file.rotation, program
        )
        return NewBackup(
            stored_backup,
            stats._replace(mount_point_stats=compared_mount_stats),
            stable_file_scan.build_samples(),
            lost_file_counts,
            warnings,
        )

    def write_trial_backup(self) -> None:
        """Back up one small file to the scratch directory, with the same program, password and options."""
        log.info("Making a small trial backup")
        backup_path = BackupPath(self.runner.scratch_directory / "trial", "trial")
        source_directory = self.runner.scratch_directory / "source"
        for directory in (backup_path.directory, source_directory):
            directory.mkdir()
        (source_directory / "file").write_text("A trial.\n")
        self.runner.create_repository(backup_path)
        with (
            collect_zero_filled_files() as zero_filled_files,
            self.runner.write_backup(
                backup_path, [str(source_directory)], self._backup_spec.program_options, [], zero_filled_files
            ),
        ):
            list(self.runner.iter_members(backup_path))

    def _find_missing_parts(
        self, stats: BackupStats, compared_mount_points: Iterable[str], unmounted_mount_points: Iterable[str]
    ) -> list[str]:
        """Return the names in `stats` that have shrunk, and the compared names in `unmounted_mount_points`.

        The compared names are the sources, the baseline's mount points, and the new backup's `compared_mount_points`.
        """
        backup_spec = self._backup_spec
        if backup_spec.baseline.is_shrink_allowed:
            return []
        shrunk_parts = find_missing_parts(backup_spec.baseline, stats, backup_spec.mounts.mounts_by_path)
        unshrunk_parts = {
            *backup_spec.sources,
            *compared_mount_points,
            *backup_spec.baseline.mount_point_stats,
        }.difference(shrunk_parts)
        return [*shrunk_parts, *(part_name for part_name in unmounted_mount_points if part_name in unshrunk_parts)]

    def _save_zero_filled_list(
        self, backup_path: BackupPath, backup_name: str, zero_filled_files: ZeroFilledFiles
    ) -> str | None:
        """Save the paths in `zero_filled_files` to the transcript, and to a list in the directory of `backup_path`.

        The list's file name starts with `backup_name`. Return a warning, or None if there are no such paths.
        """
        if not zero_filled_files.file_count:
            return None
        zero_filled_list.write_paths(
            get_zero_filled_list_path(backup_path.directory, backup_name), zero_filled_files.iter_paths()
        )
        paths = [to_absolute_path(path) for path in islice(zero_filled_files.iter_paths(), MAX_SAVED_MESSAGES)]
        self.runner.transcript += [f"{path}: could not be read to its end" for path in paths]
        cause = "A file is cut short like this if it is truncated during the backup, or if its disk is failing."
        return f"{format_unreadable_warning(zero_filled_files.file_count, paths[0])} {cause}"

    def _list_source_paths(self) -> list[str]:
        """Return the existing source paths. A nested path precedes its parent; otherwise borg would store it twice."""
        paths = {source.path for source in self._backup_spec.sources.values() if os.path.lexists(source.path)}
        return sorted(paths, reverse=True)

    def _list_excluded_paths(self) -> list[str]:
        directories = (self.disk.metadata_directory.path, self.runner.scratch_directory, get_cache_root())
        return [str(directory.resolve()) for directory in directories if directory]

    @contextmanager
    def _verify_backup(
        self, runner: ProgramRunner, backup_path: BackupPath, archive_writer: ArchiveWriter | None
    ) -> Iterator[Iterator[Member]]:
        """Yield the validated listing of `backup_path`.

        During the `with` block, `runner` verifies the backup's bytes in a thread, using `archive_writer` for a tar
        archive.
        """
        with ThreadPoolExecutor(max_workers=1) as executor:
            flush_future = executor.submit(self._flush_and_drop_page_cache, backup_path.directory)
            members = runner.iter_members(backup_path)
            # `borg check` rewrites the repository's config, so it must not start before the listing has read that.
            first_members = list(islice(members, 1))
            verify_future = executor.submit(runner.verify_new_backup, backup_path, archive_writer)
            yield chain(first_members, members)
        flush_future.result()
        verify_future.result()

    def _flush_and_drop_page_cache(self, directory: Path) -> None:
        """Flush the files in `directory` and evict them from the page cache, so that verification reads the disk."""
        with disks.translate_write_errors(self.disk.metadata_directory.mount_point):
            disks.flush_filesystem(self.disk.metadata_directory.mount_point)
            for path, _ in disks.iter_regular_files(directory):
                with Path(path).open("rb") as file:
                    disks.drop_page_cache(file.fileno())
