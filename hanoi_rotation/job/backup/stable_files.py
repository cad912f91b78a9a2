"""Detecting that a source's stable files are missing although its size is unchanged, as after ransomware.

A file is stable if it was last modified more than `MIN_STABLE_AGE` before the backup. It is lost unless the next backup
has a file of the same size, with the same base name or the same modification time, in any directory. The journal stores
hashes of a sample of the stable files, so the hashes are a released format.
"""

import heapq
import struct
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta

from xxhash import xxh32_intdigest

from hanoi_rotation.core.model.records import StableSample
from hanoi_rotation.job.programs.listing import Member, is_within_directory, normalize_path_encoding, to_stored_path

MIN_STABLE_AGE = timedelta(days=30)
SAMPLE_SIZE = 64  # files per source
MAX_SAMPLED_SOURCES = 8
MIN_LOST_FILES = 20

FileHashes = tuple[int, int]  # of the size with the base name, and of the size with the modification time
FILE_HASHES_FORMAT = struct.Struct(">II")


class StableFileScan:
    """One pass over a new backup's listing, which samples its stable files and searches for the baseline's."""

    def __init__(
        self, source_paths: Mapping[str, str], backup_time: datetime, baseline_samples: Mapping[str, StableSample]
    ) -> None:
        """Initialize the scan of a backup started at `backup_time`, for comparison with `baseline_samples`.

        `source_paths` maps each source's name to its absolute path.
        """
        stable_mtime_limit = (backup_time - MIN_STABLE_AGE).timestamp()
        self._samplers = {name: _SourceSampler(path, stable_mtime_limit) for name, path in source_paths.items()}
        self._baseline_samples = baseline_samples
        self._unseen_hashes = {
            file_hash
            for sample in baseline_samples.values()
            for hashes in _decode_hashes(sample)
            for file_hash in hashes
        }

    def iter_scanned_members(self, members: Iterable[Member]) -> Iterator[Member]:
        """Yield `members`, and scan each regular file. Empty files and later names of a hard link are not scanned."""
        for member in members:
            if member.member_type == "file" and member.size:
                path = normalize_path_encoding(member.path)
                hashes = _compute_file_hashes(path, member)
                self._unseen_hashes.difference_update(hashes)
                for sampler in self._samplers.values():
                    sampler.add_file(path, member.mtime, hashes)
            yield member

    def build_samples(self) -> dict[str, StableSample]:
        """Return the samples of the `MAX_SAMPLED_SOURCES` sources with the most files, by source name.

        A source is omitted if it has too few stable files for `estimate_lost_file_counts` to report it.
        """
        samples = {name: sampler.build_sample() for name, sampler in self._samplers.items()}
        reportable_source_names = [
            name for name, sample in samples.items() if is_excessive_loss(sample.stable_count, sample.file_count)
        ]
        largest_source_names = heapq.nlargest(
            MAX_SAMPLED_SOURCES, reportable_source_names, key=lambda name: samples[name].file_count
        )
        return {name: samples[name] for name in largest_source_names}

    def estimate_lost_file_counts(self) -> dict[str, int]:
        """Return the estimated number of lost stable files for each source with an excessive loss, by source name."""
        lost_file_counts = {}
        for name, sample in self._baseline_samples.items():
            sampled_file_hashes = _decode_hashes(sample)
            sample_lost_count = sum(map(self._unseen_hashes.issuperset, sampled_file_hashes))
            lost_count = round(sample.stable_count * sample_lost_count / max(1, len(sampled_file_hashes)))
            if is_excessive_loss(lost_count, sample.file_count):
                lost_file_counts[name] = lost_count
        return lost_file_counts


def is_excessive_loss(lost_count: int, file_count: int) -> bool:
    """Return True if `lost_count` is over a third of a source's `file_count`, and at least `MIN_LOST_FILES`."""
    return 3 * lost_count > file_count and lost_count >= MIN_LOST_FILES


class _SourceSampler:
    """Counts the files of one source, and samples the `SAMPLE_SIZE` stable files with the highest path hashes.

    The sample is uniform, and independent of the listing order and of the source's path.
    """

    def __init__(self, source_path: str, stable_mtime_limit: float) -> None:
        self._directory = normalize_path_encoding(to_stored_path(source_path))
        self._stable_mtime_limit = stable_mtime_limit
        self._file_count = self._stable_count = 0
        self._heap: list[tuple[int, FileHashes]] = []

    def add_file(self, path: str, mtime: int | None, hashes: FileHashes) -> None:
        """Count the file at the stored `path` if it is in the source.

        If `mtime` shows that it is stable, push its `hashes` onto the sample heap.
        """
        if not is_within_directory(path, self._directory):
            return
        self._file_count += 1
        if mtime is not None and mtime < self._stable_mtime_limit:
            self._stable_count += 1
            push_to_heap = heapq.heappush if len(self._heap) < SAMPLE_SIZE else heapq.heappushpop
            push_to_heap(self._heap, (_compute_hash(path.removeprefix(self._directory)), hashes))

    def build_sample(self) -> StableSample:
        packed_hashes = b"".join(FILE_HASHES_FORMAT.pack(*hashes) for _, hashes in sorted(self._heap))
        return StableSample(self._file_count, self._stable_count, b64encode(packed_hashes).decode())


def _compute_file_hashes(path: str, member: Member) -> FileHashes:
    base_name = path.rpartition("/")[2]
    return _compute_hash(f"{member.size}/{base_name}"), _compute_hash(f"{member.size} {member.mtime}")


def _compute_hash(text: str) -> int:
    return xxh32_intdigest(text.encode(errors="replace"))


def _decode_hashes(sample: StableSample) -> list[FileHashes]:
    """Return the hashes of each file in `sample`, or an empty list if `sample.hashes` is invalid."""
    try:
        return list(FILE_HASHES_FORMAT.iter_unpack(b64decode(sample.hashes)))
    except ValueError, struct.error:
        return []
