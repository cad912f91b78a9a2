"""Mounted disks: expanding mount patterns, detecting a disk swap, listing files, and flushing writes."""

import errno
import glob
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
lazy import ctypes

from hanoi_rotation.errors import MediumError, MediumFullError
from hanoi_rotation.system.mounts import find_containing_mount

VIRTUAL_DIRECTORIES = frozenset({"/proc", "/sys", "/dev"})
SYNC_FILE_RANGE_WRITE = 2


def expand_mount_patterns(patterns: Iterable[Path]) -> list[Path]:
    """Return the directories that the glob `patterns` match, without duplicates.

    An existing path is not treated as a pattern. A pattern with no match is returned as is, for the error message.
    """
    mount_points: list[Path] = []
    for pattern in patterns:
        matches = [] if os.path.lexists(pattern) else map(Path, sorted(glob.glob(str(pattern))))  # noqa: PTH207
        mount_points += [match for match in matches if os.path.isdir(match)] or [pattern]  # noqa: PTH112 - it never raises
    return list(dict.fromkeys(mount_points))


def iter_regular_files(directory: Path, excluded_paths: Collection[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the path and stat result of each accessible regular file under `directory`.

    `excluded_paths` and `VIRTUAL_DIRECTORIES` are skipped. Symlinks are not followed.
    """
    directories = [str(directory)]
    while directories:
        with suppress(OSError), os.scandir(directories.pop()) as entries:
            for entry in entries:
                if entry.path in excluded_paths or entry.path in VIRTUAL_DIRECTORIES:
                    continue
                with suppress(OSError):  # the entry was deleted after the scan
                    if entry.is_dir(follow_symlinks=False):
                        directories.append(entry.path)
                    elif entry.is_file(follow_symlinks=False):
                        yield entry.path, entry.stat(follow_symlinks=False)


def is_on_system_disk(directory: Path, *system_paths: Path) -> bool:
    """Return whether `directory` shares a device with the root, the home directory or any of `system_paths`."""
    system_devices: set[int | str] = set()
    for path in (Path(os.environ.get("SYSTEMROOT", "/")), Path(os.path.expanduser("~")), *system_paths):  # noqa: PTH111
        with suppress(OSError):
            system_devices |= _get_device_ids(path)
    return not system_devices.isdisjoint(_get_device_ids(directory))


def _get_device_ids(path: Path) -> set[int | str]:
    """Return the device number of `path`, and the device name if there is one.

    The name is needed because each btrfs subvolume has its own number.
    """
    device_number, mount = path.stat().st_dev, find_containing_mount(path)
    return {device_number, mount.device} if mount and mount.device.startswith("/dev/") else {device_number}


@contextmanager
def watch_mount_point(mount_point: Path) -> Iterator[Callable[[], bool]]:
    """Yield a function that returns whether the same disk is still mounted at `mount_point`.

    The directory is kept open, because otherwise the next disk could get the same device number. Windows cannot open a
    directory, but there the device number is the volume's serial number.
    """
    descriptor = None if sys.platform == "win32" else os.open(mount_point, os.O_RDONLY)
    try:
        initial_stat = mount_point.stat()

        def is_still_mounted() -> bool:
            try:
                return os.path.samestat(initial_stat, mount_point.stat())
            except OSError:
                return False

        yield is_still_mounted
    finally:
        if descriptor is not None:
            os.close(descriptor)


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an OSError in the `with` block to a `MediumFullError` or `MediumError` that names `path`."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EFBIG:
            raise MediumError(
                f"{path} is too large for this disk's file system. FAT32 limits a file to 4 GB. "
                "Use disks that are formatted as ext4, or back up with restic, which writes small files."
            ) from None
        error_type = MediumFullError if error.errno in (errno.ENOSPC, errno.EDQUOT) else MediumError
        raise error_type(f"Cannot write {path}: {error.strerror or error}.") from None


def flush_filesystem(mount_point: Path) -> None:
    """Block until all writes to the file system at `mount_point` are durable. Raise OSError on failure."""
    if sys.platform == "linux":  # Python has no syncfs, and plain sync reports no errors
        descriptor = os.open(mount_point, os.O_RDONLY)
        try:
            if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        finally:
            os.close(descriptor)
        _flush_fuse_device(mount_point)
    elif sys.platform == "win32":  # only an administrator may flush a whole volume
        for path, _ in iter_regular_files(mount_point):
            with suppress(PermissionError, FileNotFoundError), Path(path).open("r+b") as file:
                os.fsync(file.fileno())
    else:
        os.sync()


def _flush_fuse_device(directory: Path) -> None:
    """Flush and drop the cache of the FUSE block device under `directory`, if there is one.

    syncfs does not reach the device under a driver such as ntfs-3g.
    """
    mount = find_containing_mount(directory)
    if mount and mount.filesystem_type == "fuseblk":
        with suppress(PermissionError, FileNotFoundError), Path(mount.device).open("rb") as device:
            os.fsync(device.fileno())
            drop_page_cache(device.fileno())


def start_writeback(descriptor: int, offset: int) -> None:
    """Start writing the dirty pages of `descriptor` from `offset` to the disk. They stay in the page cache.

    This has effect only on Linux. An error is ignored, because `flush_filesystem` reports it.
    """
    if sys.platform == "linux":  # Python has no sync_file_range. Its length of 0 means to the end of the file.
        ctypes.CDLL(None).sync_file_range(descriptor, ctypes.c_int64(offset), ctypes.c_int64(0), SYNC_FILE_RANGE_WRITE)


def drop_page_cache(descriptor: int, length: int = 0) -> None:
    """Drop the first `length` bytes of `descriptor` out of the page cache, so that reads go to the disk.

    A `length` of 0 means the whole file. Writeback starts for dirty pages. This has effect only on Linux.
    """
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, 0, length, os.POSIX_FADV_DONTNEED)
