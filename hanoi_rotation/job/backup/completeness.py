"""Deciding whether a new backup is complete, by comparing its listing with that of the last complete backup.

The compared parts are the whole backup, each source, and each large or network mount point inside a source.
stable_files.py has the rule for files that are replaced.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import permutations
from pathlib import PurePath
from typing import NamedTuple

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.records import FileStats, StableSample
from hanoi_rotation.core.queries.size_baseline import compute_baseline_state
from hanoi_rotation.job.backup.stable_files import MIN_LOST_FILES
from hanoi_rotation.job.programs.listing import Member, is_within_directory, normalize_path_encoding, to_stored_path

TOTAL_PART_NAME = "the data"  # the name of the whole backup in messages
EMPTY_STATS = FileStats(0, 0)
MIN_MOUNT_PERCENT = 1  # of the backup's bytes. The size of a smaller mount point is not compared.


class BackupStats(NamedTuple):
    """The file count and byte count of each part of a backup."""

    total_stats: FileStats | None  # None for a backup that was recorded in journal format 3
    source_stats: Mapping[str, FileStats]  # by source name, as in --source
    mount_point_stats: Mapping[str, FileStats]  # by absolute path

    def is_large_mount_point(self, path: str) -> bool:
        """Return True if the mount point `path` has at least `MIN_MOUNT_PERCENT` of the total bytes."""
        total_bytes = max(1, (self.total_stats or EMPTY_STATS).total_bytes)
        return 100 * self.mount_point_stats[path].total_bytes >= MIN_MOUNT_PERCENT * total_bytes

    def select_compared_mount_stats(
        self, nested_paths: Iterable[str], network_paths: Collection[str]
    ) -> dict[str, FileStats]:
        """Return the stats of the `nested_paths` that are large, or are in `network_paths` and contain a file."""
        return {
            path: self.mount_point_stats[path]
            for path in nested_paths
            if self.is_large_mount_point(path) or (path in network_paths and self.mount_point_stats[path].file_count)
        }


class SizeBaseline(NamedTuple):
    """The reference sizes against which a new backup is checked for completeness."""

    stats: BackupStats | None  # None if there is no reference backup
    is_shrink_allowed: bool = False  # accept even an empty source
    stable_samples: Mapping[str, StableSample] | None = None  # by source name

    @property
    def mount_point_stats(self) -> Mapping[str, FileStats]:
        return self.stats.mount_point_stats if self.stats else {}

    def is_data_expected(self, source_name: str) -> bool:
        """Return True if a backup in which the source `source_name` is empty counts as incomplete."""
        old_stats = self.stats.source_stats.get(source_name) if self.stats else None
        return not self.is_shrink_allowed if old_stats is None else old_stats.total_bytes > 0


UNRESTRICTED_BASELINE = SizeBaseline(None, is_shrink_allowed=True)


def compute_size_baseline(journal_index: JournalIndex) -> SizeBaseline:
    """Return the baseline for `run --with`, normally from the last complete backup in `journal_index`."""
    baseline_record = compute_baseline_state(journal_index).program_baseline
    if baseline_record is None:
        return SizeBaseline(None)
    stats = BackupStats(baseline_record.total, baseline_record.sources or {}, baseline_record.mounts or {})
    return SizeBaseline(stats, stable_samples=baseline_record.stable_samples)


def compute_backup_stats(
    members: Iterable[Member], source_paths: Mapping[str, str], mount_points: Iterable[str]
) -> BackupStats:
    """Return the file and byte counts of `members`: in total, per source, and for each of `mount_points`.

    `source_paths` maps each source's name to its absolute path.
    """
    mount_points = list(mount_points)
    stored_directories = {
        path: normalize_path_encoding(to_stored_path(path)) for path in ("/", *source_paths.values(), *mount_points)
    }
    counts_by_directory = {directory: [0, 0] for directory in stored_directories.values()}
    for member in members:
        if member.member_type == "file" and not member.is_duplicate:
            path = normalize_path_encoding(member.path)
            for directory, directory_counts in counts_by_directory.items():
                if is_within_directory(path, directory):
                    directory_counts[0] += 1
                    directory_counts[1] += member.size
    stats_by_path = {path: FileStats(*counts_by_directory[directory]) for path, directory in stored_directories.items()}
    return BackupStats(
        total_stats=stats_by_path["/"],
        source_stats={name: stats_by_path[path] for name, path in source_paths.items()},
        mount_point_stats={path: stats_by_path[path] for path in mount_points},
    )


def find_missing_parts(
    baseline: SizeBaseline, new_backup_stats: BackupStats, mounted_paths: Collection[str] = ()
) -> tuple[str, ...]:
    """Return the names of the sources and mount points of `new_backup_stats` that are empty or have shrunk.

    The reference is `baseline`. If only the total has shrunk, the name is `TOTAL_PART_NAME`. A small mount point is
    only missing if it is not in `mounted_paths`.
    """
    missing_part_names = [
        name
        for name, (_, byte_count) in new_backup_stats.source_stats.items()
        if byte_count == 0 and baseline.is_data_expected(name)
    ]
    old_backup_stats = baseline.stats
    if old_backup_stats is None:
        return tuple(missing_part_names)
    missing_part_names += [
        name
        for name, old_stats, new_stats in _iter_compared_stats(old_backup_stats, new_backup_stats)
        if has_shrunk(old_stats, new_stats)
    ]
    missing_part_names += [
        path
        for path in old_backup_stats.mount_point_stats
        if not old_backup_stats.is_large_mount_point(path) and path not in mounted_paths
    ]
    if not missing_part_names and has_shrunk(
        old_backup_stats.total_stats or EMPTY_STATS, new_backup_stats.total_stats or EMPTY_STATS
    ):
        missing_part_names.append(TOTAL_PART_NAME)
    return tuple(dict.fromkeys(missing_part_names))


def has_shrunk(old_stats: FileStats, new_stats: FileStats) -> bool:
    """Return True if `new_stats` has under 50% of both the files and the bytes of `old_stats`.

    Also return True if it has under 10% of the bytes, or under 10% of the files and `MIN_LOST_FILES` fewer.
    """
    (old_file_count, old_byte_count), (new_file_count, new_byte_count) = old_stats, new_stats
    is_under_half = 2 * new_file_count < old_file_count and 2 * new_byte_count < old_byte_count
    has_lost_files = 10 * new_file_count < old_file_count and old_file_count - new_file_count >= MIN_LOST_FILES
    return is_under_half or has_lost_files or 10 * new_byte_count < old_byte_count


def _iter_compared_stats(
    old_backup_stats: BackupStats, new_backup_stats: BackupStats
) -> Iterator[tuple[str, FileStats, FileStats]]:
    """Yield `(name, old_stats, new_stats)` for each source and large mount point of `old_backup_stats`.

    `new_stats` is the corresponding value in `new_backup_stats`.
    """
    for name, old_stats in old_backup_stats.source_stats.items():
        if name in new_backup_stats.source_stats:
            yield name, old_stats, new_backup_stats.source_stats[name]
    removed_sources = {
        name: file_stats
        for name, file_stats in old_backup_stats.source_stats.items()
        if name not in new_backup_stats.source_stats
    }
    added_sources = {
        name: file_stats
        for name, file_stats in new_backup_stats.source_stats.items()
        if name not in old_backup_stats.source_stats
    }
    yield from _iter_renamed_source_stats(removed_sources, added_sources)
    for path, old_stats in old_backup_stats.mount_point_stats.items():
        if old_backup_stats.is_large_mount_point(path):
            yield path, old_stats, new_backup_stats.mount_point_stats.get(path, EMPTY_STATS)


def _iter_renamed_source_stats(
    removed_sources: Mapping[str, FileStats], added_sources: Mapping[str, FileStats]
) -> Iterator[tuple[str, FileStats, FileStats]]:
    """Yield `(name, old_stats, new_stats)` for each of `removed_sources`.

    `new_stats` is taken from `added_sources`, which may be the same data under new names.
    """
    may_be_split_or_merged = len(added_sources) > len(removed_sources) or _has_nested_paths(
        [*removed_sources, *added_sources]
    )
    if may_be_split_or_merged:
        added_total_stats = FileStats(
            sum(stats.file_count for stats in added_sources.values()),
            sum(stats.total_bytes for stats in added_sources.values()),
        )
        yield from ((name, old_stats, added_total_stats) for name, old_stats in removed_sources.items())
        return
    unpaired_added_sources = iter(_sort_sources_by_size_descending(added_sources))
    for name, old_stats in _sort_sources_by_size_descending(removed_sources):
        new_name, new_stats = next(unpaired_added_sources, (name, EMPTY_STATS))
        yield new_name, old_stats, new_stats


def _sort_sources_by_size_descending(source_stats: Mapping[str, FileStats]) -> list[tuple[str, FileStats]]:
    return sorted(source_stats.items(), key=lambda name_and_stats: name_and_stats[1].total_bytes, reverse=True)


def _has_nested_paths(paths: Iterable[str]) -> bool:
    return any(outer_path in inner_path.parents for outer_path, inner_path in permutations(map(PurePath, paths), 2))
