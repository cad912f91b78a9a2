"""Storing an archive with its checksums, and verifying a file against one."""

import hashlib
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from io import FileIO
from pathlib import Path
from threading import Event
from typing import IO, Literal, Self

from xxhash import xxh3_128

from hanoi_rotation.system import disks

if sys.platform == "linux":
    import fcntl

BLOCK_SIZE = 2**20
READ_BLOCK_SIZE = 4 * BLOCK_SIZE  # large, because a thread must wait for the interpreter lock after each block
WRITEBACK_BYTES = 64 * BLOCK_SIZE
MAX_QUEUED_BLOCKS = 4  # that have been read, and wait for SHA-256
POLL_INTERVAL_SECONDS = 0.01

Algorithm = Literal["sha256", "xxh3"]


class ArchiveWriter:
    """Stores a stream as an archive file, and computes its checksums. Leaving the `with` block stops its threads.

    The manifest has SHA-256, since every system has a tool for it. That is slower than a disk on some processors, so
    the verification uses XXH3, and SHA-256 is computed by reading the file behind the write, at its own rate.
    """

    def __init__(self, path: Path, on_block: Callable[[], None]) -> None:
        """`path` is the file to create. `on_block` is called for each block that is read, and may raise to stop."""
        self._path, self._on_block = path, on_block
        self._stream_digest = xxh3_128()
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._sha256_future: Future[str | None] | None = None
        self._write_finished, self._stop_requested = Event(), Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_requested.set()
        self._executor.shutdown()

    @property
    def xxh3(self) -> str:
        """The hexadecimal XXH3 checksum of the stream."""
        return self._stream_digest.hexdigest()

    def copy_stream(self, source: IO[bytes]) -> None:
        """Copy `source` to the new file. Raise MediumError if the file cannot be written."""
        if sys.platform == "linux":  # a larger pipe buffer lets the program read while this process writes
            with suppress(OSError):
                fcntl.fcntl(source, fcntl.F_SETPIPE_SZ, BLOCK_SIZE)
        writeback_offset = 0
        with (
            disks.translate_write_errors(self._path),
            open(self._path, "xb", opener=partial(os.open, mode=0o600)) as file,
        ):
            self._sha256_future = self._executor.submit(self._compute_sha256)
            while block := source.read(BLOCK_SIZE):
                self._stream_digest.update(block)
                file.write(block)
                if file.tell() - writeback_offset >= WRITEBACK_BYTES:  # or the disk is idle until the flush
                    disks.start_writeback(file.fileno(), writeback_offset)
                    writeback_offset = file.tell()
        self._write_finished.set()

    def wait_for_sha256(self) -> str | None:
        """Return the hexadecimal SHA-256 checksum of the stream that `copy_stream` has copied.

        Return None if the bytes that were read from the file differ from the stream. Raise OSError if the read failed.
        """
        assert self._sha256_future
        return self._sha256_future.result()

    def _compute_sha256(self) -> str | None:
        """Hash the file while it grows, and return the result for `wait_for_sha256`.

        SHA-256 has a thread of its own, so that it does not wait for the disk while the next blocks are read.
        """
        sha256_digest, xxh3_digest = hashlib.sha256(), xxh3_128()
        pending_updates: deque[Future[None]] = deque()
        with ThreadPoolExecutor(max_workers=1) as executor:
            for block in self._iter_written_blocks():
                self._on_block()
                pending_updates.append(executor.submit(sha256_digest.update, block))
                xxh3_digest.update(block)
                if len(pending_updates) >= MAX_QUEUED_BLOCKS:
                    pending_updates.popleft().result()
        return sha256_digest.hexdigest() if xxh3_digest.hexdigest() == self.xxh3 else None

    def _iter_written_blocks(self) -> Iterator[bytes]:
        """Yield the file's bytes in blocks as they are written, until it is complete or the `with` block is left."""
        with FileIO(self._path) as file:
            while not self._stop_requested.is_set():
                is_file_complete = self._write_finished.is_set()  # before the read, or the last block could be missed
                if block := file.read(READ_BLOCK_SIZE):
                    yield block
                    if not is_file_complete:  # the write can then reuse that memory, which takes less processor time
                        disks.drop_page_cache(file.fileno(), file.tell())
                elif is_file_complete:
                    return
                else:
                    self._write_finished.wait(POLL_INTERVAL_SECONDS)


def compute_file_checksum(path: Path, algorithm: Algorithm, on_block: Callable[[], None]) -> str:
    """Return the hexadecimal `algorithm` checksum of the file `path`. `on_block` may raise to stop the read."""
    digest = hashlib.sha256() if algorithm == "sha256" else xxh3_128()
    with FileIO(path) as file:
        while block := file.read(READ_BLOCK_SIZE):
            on_block()
            digest.update(block)
    return digest.hexdigest()
