"""`find`: searching the catalogs of backups for paths that match a pattern."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.core.queries.reports import InventoryView, list_restore_points
from hanoi_rotation.errors import BackupFailed, MediumError, UsageError, emit_warning
from hanoi_rotation.job.disk.cache import MEMBERS_PER_BLOCK, CatalogUnavailableError, RotationCache, encode_catalog
from hanoi_rotation.job.programs.listing import Member
from hanoi_rotation.job.programs.processes import ProcessGroup
from hanoi_rotation.job.restore.pattern import SearchPattern
from hanoi_rotation.persistence.rotation_store import RotationStore
from hanoi_rotation.system import files, host
lazy from hanoi_rotation.job.disk.mounted_disks import create_backup_runner, list_mounted_disks
lazy from hanoi_rotation.job.disk.zero_filled_list import iter_readable_members
lazy from hanoi_rotation.job.programs.runner import create_scratch_directory


@dataclass(frozen=True)
class Match:
    """One copy of a matching file, in the backup of `date` on `medium`."""

    path: str
    date: date
    medium: str
    size: int | None  # None for a later name of a hard link, in a backup by tar or borg
    modified: datetime | None  # mtime. None in a catalog that release 4.0 saved.


@dataclass(frozen=True)
class BackupName:
    """The `date` and `medium` that identify a backup in a search result."""

    date: date
    medium: str


@dataclass(frozen=True)
class Found:
    """The result of `Rotation.find`."""

    matches: tuple[Match, ...]  # by path, and for each path newest first
    not_searched: tuple[BackupName, ...]  # the backups whose catalog is missing or unreadable


class SearchedBackup(NamedTuple):
    """A backup to search, with the `medium` and `mount_point` for its restore command."""

    date: date
    medium: str
    mount_point: str | None
    is_in_doubt: bool = False
    is_at_risk: bool = False  # today's backup is about to overwrite it


class FileSearch:
    """The matches of one search. They are stored in a temporary database, since there may be millions."""

    def __init__(self, pattern: SearchPattern, database: sqlite3.Connection, time_zone: tzinfo | None) -> None:
        """Create the table in `database` for the matches of `pattern`.

        Modification times are converted to `time_zone`, or to the system time zone if it is None.
        """
        self.searched_backups: list[SearchedBackup] = []  # newest first
        self.unsearched_backups: list[SearchedBackup] = []
        self._pattern, self._database, self._time_zone = pattern, database, time_zone
        database.execute(
            "CREATE TABLE copies (path BLOB, backup INTEGER, size INTEGER, modified INTEGER, "
            "PRIMARY KEY (path, backup)) WITHOUT ROWID"
        )

    def search_catalog(self, backup: SearchedBackup, blocks: Iterable[str]) -> None:
        """Store the matches in `blocks`, the catalog of `backup`. Call this for the newest backup first."""
        backup_index = len(self.searched_backups)
        matches = (match for block in blocks for match in self._pattern.iter_matches(block))
        rows = ((os.fsencode(path), backup_index, size, mtime) for path, size, mtime in matches)
        try:
            self._database.executemany("INSERT OR IGNORE INTO copies VALUES (?, ?, ?, ?)", rows)
        except CatalogUnavailableError:
            self._database.execute("DELETE FROM copies WHERE backup = ?", [backup_index])
            self.unsearched_backups.append(backup)
        else:
            self.searched_backups.append(backup)

    def count_paths(self) -> int:
        return int(self._database.execute("SELECT COUNT(DISTINCT path) FROM copies").fetchone()[0])

    def iter_matches(self) -> Iterator[tuple[Match, SearchedBackup]]:
        """Yield each match with its backup, ordered by path and then newest first."""
        for path, backup_index, size, mtime in self._database.execute("SELECT * FROM copies ORDER BY path, backup"):
            backup = self.searched_backups[backup_index]
            yield Match(os.fsdecode(path), backup.date, backup.medium, size, self._to_datetime(mtime)), backup

    def _to_datetime(self, unix_timestamp: int | None) -> datetime | None:
        try:
            return (
                None
                if unix_timestamp is None
                else datetime.fromtimestamp(unix_timestamp, UTC).astimezone(self._time_zone)
            )
        except OverflowError, ValueError, OSError:  # the timestamp is out of range on this platform
            return None

    def build_result(self) -> Found:
        unsearched_backup_names = tuple(BackupName(backup.date, backup.medium) for backup in self.unsearched_backups)
        return Found(tuple(match for match, _ in self.iter_matches()), unsearched_backup_names)


@contextmanager
def open_file_search(
    rotation_store: RotationStore | None, patterns: Sequence[str], mount_points: Sequence[Path]
) -> Iterator[FileSearch]:
    """Yield the search for `patterns` on the disks at `mount_points`.

    If `mount_points` is empty, search the cached catalogs of all restore points in `rotation_store`, and raise
    UsageError if it has no journal.
    """
    with closing(sqlite3.connect("")) as database:
        time_zone = rotation_store.load_timeline().settings.day_schedule.zone if rotation_store else None
        file_search = FileSearch(SearchPattern(patterns), database, time_zone)
        if mount_points:
            _search_disks(file_search, rotation_store, mount_points)
        elif rotation_store and rotation_store.load_timeline().settings.has_journal:
            _search_cached_catalogs(file_search, rotation_store.load_timeline())
            _delete_unused_catalogs(rotation_store)
        else:
            raise UsageError("Without a journal, `find` can only search a disk. Plug one in, and add --mount.")
        yield file_search


def _search_cached_catalogs(file_search: FileSearch, timeline: Timeline) -> None:
    inventory_view, cache = InventoryView(timeline), RotationCache(timeline)
    at_risk_labels = {restore_point.medium for restore_point in list_restore_points(timeline) if restore_point.at_risk}
    labelled_backups = [
        (label, backup) for label, chain in inventory_view.inventory.contents.items() for backup in chain.list_backups()
    ]
    for label, backup in sorted(labelled_backups, key=lambda label_and_backup: label_and_backup[1].date)[::-1]:
        record = backup.record
        is_in_doubt = inventory_view.find_backup_doubt(label, backup) is not None
        searched_backup = SearchedBackup(
            backup.date, label, record.mount_point if record else None, is_in_doubt, label in at_risk_labels
        )
        if record and record.backup_name:
            file_search.search_catalog(searched_backup, cache.iter_catalog_blocks(record.backup_name))
        else:
            file_search.unsearched_backups.append(searched_backup)


def _delete_unused_catalogs(rotation_store: RotationStore) -> None:
    """Delete the catalogs of backups that were removed from the inventory of `rotation_store`.

    This occurs between runs, as after `record lost`.
    """
    if rotation_store.time_source.query_time is None and not files.is_locked(rotation_store.run_lock_path):
        timeline = rotation_store.load_timeline()
        RotationCache(timeline).delete_unused_files(timeline)


def _search_disks(file_search: FileSearch, rotation_store: RotationStore | None, mount_points: Sequence[Path]) -> None:
    disks = list_mounted_disks(rotation_store, mount_points)
    disk_backups = [(disk, backup) for disk in disks for backup in disk.backups if backup.exists]
    if not disk_backups:
        mount_point_list = join_words(map(str, mount_points), "or")
        raise UsageError(
            f"No backup that `run --with` made was found at {mount_point_list}. Plug in a backup disk, and mount it."
        )
    with create_scratch_directory(host.generate_id()) as scratch_directory:
        for disk, backup in sorted(disk_backups, key=lambda disk_and_backup: disk_and_backup[1].entry.date)[::-1]:
            members = create_backup_runner(backup, ProcessGroup(), scratch_directory).iter_members(backup.path)
            searched_backup = SearchedBackup(
                backup.entry.date, disk.label_file.label, str(disk.metadata_directory.mount_point)
            )
            file_search.search_catalog(
                searched_backup, _iter_catalog_blocks(iter_readable_members(backup, members), searched_backup)
            )


def _iter_catalog_blocks(members: Iterator[Member], backup: SearchedBackup) -> Iterator[str]:
    try:
        yield from map(encode_catalog, batched(members, MEMBERS_PER_BLOCK, strict=False))
    except (BackupFailed, MediumError) as error:
        emit_warning(f"The backup of {backup.date} on {backup.medium} cannot be listed. {error}")
        raise CatalogUnavailableError from None
