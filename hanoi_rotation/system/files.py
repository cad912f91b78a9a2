"""Reading, writing and locking whole files, with errors that name the cause."""

import io
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from filelock import lock_descriptor, unlock_descriptor

from hanoi_rotation.errors import HanoiError, UsageError

TEMPORARY_NAME_PATTERN = r"\.[0-9a-f]{16}\.tmp"  # matches the file that an interrupted `write_atomically` leaves
# Windows cannot replace a file while another process, such as a web server or a virus scanner, has it open.
REPLACE_TIMEOUT_SECONDS = 2 if sys.platform == "win32" else 0
REPLACE_POLL_INTERVAL_SECONDS = 0.05


@contextmanager
def translate_os_errors(operation: str, path: Path, error_type: type[HanoiError]) -> Iterator[None]:
    """Convert an OSError in the `with` block to an `error_type` that names `operation`, `path` and the cause."""
    try:
        yield
    except OSError as error:
        raise error_type(f"Cannot {operation} {path}: {error.strerror or error}.") from None


def stat_or_none(path: Path) -> os.stat_result | None:
    """Return `path.stat()`, or None if `path` does not exist. Unlike `Path.exists`, this raises other errors."""
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def read_bytes(path: Path, max_megabytes: int, error_type: type[HanoiError]) -> bytes:
    """Return the bytes of `path`. Raise `error_type` if it is unreadable or larger than `max_megabytes`."""
    max_bytes = max_megabytes * 2**20
    with translate_os_errors("read", path, error_type), path.open("rb") as file:
        is_too_large = os.fstat(file.fileno()).st_size > max_bytes
        file_bytes = b"" if is_too_large else file.read(max_bytes + 1)
    if is_too_large or len(file_bytes) > max_bytes:
        raise error_type(f"{path} is larger than the limit of {max_megabytes} MB.")
    return file_bytes


def read_text(path: Path, max_megabytes: int, error_type: type[HanoiError]) -> str:
    return decode_utf8(read_bytes(path, max_megabytes, error_type), path, error_type)


def decode_utf8(encoded_text: bytes, path: Path, error_type: type[HanoiError]) -> str:
    """Return `encoded_text` decoded as UTF-8 with an optional BOM, or raise an `error_type` that names `path`."""
    try:
        return io.TextIOWrapper(io.BytesIO(encoded_text), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise error_type(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None


def create_file(path: Path, chunks: Iterable[bytes]) -> None:
    """Write `chunks` to `path`, which must not exist. On failure, the partial file is deleted."""
    with path.open("xb") as file:
        try:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            try:
                file.close()
            finally:
                path.unlink()
            raise


def write_atomically(
    path: Path, chunks: Iterable[bytes], pre_replace_hook: Callable[[Path], None] | None = None
) -> None:
    """Write `chunks` to a temporary file, call `pre_replace_hook` with its path, and rename it to `path`."""
    temporary_path = path.with_name(f".{os.urandom(8).hex()}.tmp")
    create_file(temporary_path, chunks)
    try:
        if pre_replace_hook:
            pre_replace_hook(temporary_path)
        _replace_with_retries(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)
    with suppress(OSError):  # a rename is durable only after its directory's fsync, which Windows lacks
        directory_descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(directory_descriptor)
        finally:
            os.close(directory_descriptor)


def _replace_with_retries(source_path: Path, target_path: Path) -> None:
    """Rename `source_path` to `target_path`. A PermissionError is raised only after `REPLACE_TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + REPLACE_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            source_path.replace(target_path)
            return
        time.sleep(REPLACE_POLL_INTERVAL_SECONDS)
    source_path.replace(target_path)


def write_output_file(path: Path, chunks: Iterable[str]) -> None:
    """Write `chunks` to `path`, atomically if it is a regular file. Raise `UsageError` on failure.

    A replaced file keeps its owner, group and mode.
    """
    with translate_os_errors("write", path, UsageError):
        existing_stat = stat_or_none(path)
        if existing_stat and not stat.S_ISREG(existing_stat.st_mode):  # a device or pipe must not be replaced
            with path.open("wb") as file:
                file.writelines(map(str.encode, chunks))
            return

        def copy_permissions(temporary_path: Path) -> None:
            if existing_stat:
                _copy_owner(temporary_path, existing_stat)
                with suppress(PermissionError):  # some file systems have no modes
                    temporary_path.chmod(stat.S_IMODE(existing_stat.st_mode))

        write_atomically(path.resolve(), map(str.encode, chunks), copy_permissions)


def inherit_directory_permissions(path: Path) -> None:
    """Give `path` its directory's owner, group and group permissions, and remove write access for others."""
    directory_stat = path.parent.stat()
    _copy_owner(path, directory_stat)
    file_stat = path.stat()
    mode = stat.S_IMODE(file_stat.st_mode) & 0o644 | 0o600
    if file_stat.st_gid == directory_stat.st_gid:
        mode |= directory_stat.st_mode & (stat.S_IRGRP | stat.S_IWGRP)
    with suppress(PermissionError):
        path.chmod(mode)


def _copy_owner(path: Path, source_stat: os.stat_result) -> None:
    """Set the owner and group of `path` to those in `source_stat`, ignoring permission errors."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, -1, source_stat.st_gid, follow_symlinks=False)
        with suppress(OSError):
            os.chown(path, source_stat.st_uid, -1, follow_symlinks=False)


LOCK_POLL_INTERVAL_SECONDS = 0.02
NOFOLLOW_FLAG = getattr(os, "O_NOFOLLOW", 0)


@contextmanager
def acquire_lock(path: Path, timeout_seconds: float) -> Iterator[int]:
    """Hold the lock file at `path`, and yield its descriptor. Raise TimeoutError after `timeout_seconds`."""
    descriptor = _open_lock_file(path)
    try:
        deadline = time.monotonic() + timeout_seconds
        while not lock_descriptor(descriptor, blocking=False):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"another program has kept it locked for {timeout_seconds:g} seconds")
            time.sleep(LOCK_POLL_INTERVAL_SECONDS)
        try:
            yield descriptor
        finally:
            unlock_descriptor(descriptor)  # closing is not enough if a descendant process has inherited it
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    """Return whether another process holds the lock file at `path`."""
    try:
        if path.is_file():
            with acquire_lock(
                path, timeout_seconds=5 * LOCK_POLL_INTERVAL_SECONDS
            ):  # another process may be probing too
                pass
    except OSError as error:
        return isinstance(error, TimeoutError)
    return False


def _open_lock_file(path: Path) -> int:
    """Open or create the lock file at `path` so that every user can lock it, and return its descriptor.

    filelock's own classes reject another user's file in a sticky directory.
    """
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        try:
            return os.open(path, os.O_RDWR | NOFOLLOW_FLAG)
        except PermissionError:
            return os.open(path, os.O_RDONLY | NOFOLLOW_FLAG)
    with suppress(OSError, AttributeError):  # some systems have no modes
        os.fchmod(descriptor, 0o666)
    return descriptor
