"""The mount table, and keeping autofs mounts from expiring."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

lazy import psutil

AUTOMOUNT_TIMEOUT_SECONDS = 60  # the total for all mount points
MAX_OPEN_AUTOMOUNTS = 500  # the limit on open files is often 1,024

logger = logging.getLogger(__name__)


class MountEntry(NamedTuple):
    """One entry of the system's mount table."""

    path: str
    device: str
    filesystem_type: str  # such as "ext4"
    options: str


def list_mounts() -> list[MountEntry]:
    """Return the mount table in mount order. A later entry shadows an earlier one with the same path."""
    return [
        MountEntry(partition.mountpoint, partition.device, partition.fstype, partition.opts)
        for partition in psutil.disk_partitions(all=True)
    ]


def find_containing_mount(path: Path) -> MountEntry | None:
    """Return the innermost mount that contains `path`, or None."""
    resolved_path = path.resolve()
    containing_mounts = [mount for mount in reversed(list_mounts()) if resolved_path.is_relative_to(mount.path)]
    return max(containing_mounts, key=lambda mount: len(mount.path), default=None)


@contextmanager
def keep_automounts_open(is_required: Callable[[str], bool]) -> Iterator[None]:
    """Keep each autofs mount point for which `is_required` is true open, and so mounted, in the `with` block.

    A mount point that does not open within `AUTOMOUNT_TIMEOUT_SECONDS` is skipped. It may be excluded from the backup,
    and otherwise the backup program reports it.
    """
    deadline, release_event = time.monotonic() + AUTOMOUNT_TIMEOUT_SECONDS, Event()
    threads: dict[str, _KeepAliveThread] = {}
    try:
        while True:  # a share that has just been mounted may have further mount points in it
            paths = [path for path in _iter_automount_points() if path not in threads and is_required(path)]
            new_threads = {
                path: _KeepAliveThread(path, release_event) for path in paths[: MAX_OPEN_AUTOMOUNTS - len(threads)]
            }
            if not new_threads:
                break
            threads |= new_threads
            for path, thread in new_threads.items():
                if not thread.open_attempted_event.wait(max(0, deadline - time.monotonic())):
                    logger.debug("%s was not mounted in time", path)
        yield
    finally:
        release_event.set()
        for thread in threads.values():
            if thread.open_attempted_event.is_set():
                thread.join()


class _KeepAliveThread(Thread):
    """Keeps `path` open until `release_event` is set. Opening an unresponsive share can block indefinitely."""

    def __init__(self, path: str, release_event: Event) -> None:
        super().__init__(daemon=True)
        self.open_attempted_event = Event()
        self._path, self._release_event = path, release_event
        self.start()

    def run(self) -> None:
        with suppress(OSError), os.scandir(self._path):
            self.open_attempted_event.set()
            self._release_event.wait()
        self.open_attempted_event.set()


def _iter_automount_points() -> Iterator[str]:
    """Yield the directories that autofs mounts on access. An indirect map has one for each of its entries."""
    for mount in list_mounts():
        if mount.filesystem_type != "autofs":
            continue
        if "indirect" in mount.options.split(","):
            with suppress(OSError):
                yield from map(str, Path(mount.path).iterdir())
        else:
            yield mount.path
