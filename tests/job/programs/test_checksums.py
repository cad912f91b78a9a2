"""Storing an archive with its checksums."""

import hashlib
import threading
from io import BytesIO

import pytest
from harness.file_fixtures import make_random_bytes

from hanoi_rotation.errors import BackupFailed
from hanoi_rotation.job.programs import checksums
from hanoi_rotation.job.programs.checksums import ArchiveWriter, compute_file_checksum
from hanoi_rotation.system import disks

ARCHIVE_BYTES = make_random_bytes(500_001)
DAMAGED_BYTES = ARCHIVE_BYTES[:-1] + bytes([ARCHIVE_BYTES[-1] ^ 1])


@pytest.fixture
def archive_path(tmp_path, monkeypatch):
    """The path for an archive that is written and read in many blocks."""
    monkeypatch.setattr(checksums, "BLOCK_SIZE", 4096)
    monkeypatch.setattr(checksums, "READ_BLOCK_SIZE", 10_000)
    return tmp_path / "archive"


def test_checksums_cover_every_block_in_order(archive_path):
    with ArchiveWriter(archive_path, lambda: None) as writer:
        writer.copy_stream(BytesIO(ARCHIVE_BYTES))
        assert writer.wait_for_sha256() == hashlib.sha256(ARCHIVE_BYTES).hexdigest()
    assert archive_path.read_bytes() == ARCHIVE_BYTES
    assert compute_file_checksum(archive_path, "xxh3", lambda: None) == writer.xxh3
    archive_path.write_bytes(DAMAGED_BYTES)
    assert compute_file_checksum(archive_path, "xxh3", lambda: None) != writer.xxh3


def test_sha256_waits_for_a_stream_that_is_slower_than_it(archive_path):
    block_hashed = threading.Event()

    class StalledStream(BytesIO):
        """Returns the rest of its bytes only after the thread has read the first ones."""

        def read(self, size):
            if self.tell() > len(ARCHIVE_BYTES) // 2:
                assert block_hashed.wait(timeout=60)
            return super().read(size)

    with ArchiveWriter(archive_path, block_hashed.set) as writer:
        writer.copy_stream(StalledStream(ARCHIVE_BYTES))
        assert writer.wait_for_sha256() == hashlib.sha256(ARCHIVE_BYTES).hexdigest()


def test_write_does_not_wait_for_sha256_which_rejects_bytes_that_differ_from_the_stream(archive_path):
    file_damaged = threading.Event()
    with ArchiveWriter(archive_path, lambda: file_damaged.wait(timeout=60)) as writer:
        writer.copy_stream(BytesIO(ARCHIVE_BYTES))
        archive_path.write_bytes(DAMAGED_BYTES)
        file_damaged.set()
        assert writer.wait_for_sha256() is None


def test_writeback_starts_during_the_write_and_keeps_unhashed_pages_cached(archive_path, monkeypatch):
    """Otherwise SHA-256 must read them from the disk, behind the queued writes."""
    writeback_offsets, dropped_lengths, copy_finished = [], [], threading.Event()
    monkeypatch.setattr(checksums, "WRITEBACK_BYTES", 40 * checksums.BLOCK_SIZE)
    monkeypatch.setattr(disks, "start_writeback", lambda _, offset: writeback_offsets.append(offset))
    monkeypatch.setattr(disks, "drop_page_cache", lambda _, length=0: dropped_lengths.append(length))
    with ArchiveWriter(archive_path, lambda: copy_finished.wait(timeout=60)) as writer:
        writer.copy_stream(BytesIO(ARCHIVE_BYTES))
        lengths_dropped_before_hashing = dropped_lengths.copy()
        copy_finished.set()
    assert writeback_offsets == [0, checksums.WRITEBACK_BYTES, 2 * checksums.WRITEBACK_BYTES]
    assert lengths_dropped_before_hashing == []


def test_exception_from_the_callback_is_raised_in_the_waiting_thread(archive_path):
    def raise_signal_error():
        raise BackupFailed("stopped")

    with ArchiveWriter(archive_path, raise_signal_error) as writer:
        writer.copy_stream(BytesIO(ARCHIVE_BYTES))
        with pytest.raises(BackupFailed, match="stopped"):
            writer.wait_for_sha256()


def test_thread_stops_if_the_stream_fails(archive_path):
    closed_stream = BytesIO()
    closed_stream.close()
    threads_before = set(threading.enumerate())
    with pytest.raises(ValueError, match="closed file"), ArchiveWriter(archive_path, lambda: None) as writer:
        writer.copy_stream(closed_stream)
    assert set(threading.enumerate()) <= threads_before
