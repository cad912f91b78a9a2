"""The run lock, which prevents concurrent backups and restores of one rotation."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

lazy import psutil

from hanoi_rotation.errors import BackupRefused, JournalError
from hanoi_rotation.persistence.rotation_store import RotationStore
from hanoi_rotation.system import files

RUN_LOCK_TIMEOUT_SECONDS = 0.5  # exceeds the time for which a lock test holds the lock
PROCESS_ID_OFFSET = 1  # in the lock file. Windows denies reads of the first byte, which is locked.
PROCESS_ID_WIDTH = 10


@contextmanager
def acquire_run_lock(rotation_store: RotationStore) -> Iterator[int]:
    """Hold the run lock of `rotation_store` during the `with` block, and yield its file descriptor.

    Raise BackupRefused on timeout, with the id of the process that holds it.
    """
    with ExitStack() as stack:
        with files.translate_os_errors("write", rotation_store.config.journal_path, JournalError):
            try:
                descriptor = stack.enter_context(
                    files.acquire_lock(rotation_store.run_lock_path, RUN_LOCK_TIMEOUT_SECONDS)
                )
            except TimeoutError:
                raise BackupRefused(
                    "Another backup or a restore of this rotation is still running"
                    f"{_format_lock_holder(rotation_store.run_lock_path)}. Wait until it ends, or stop it if it hangs."
                ) from None
        _write_process_id(descriptor)
        yield descriptor


def _write_process_id(descriptor: int) -> None:
    """Write this process's id to the lock file `descriptor`, unless the file is read-only or its disk is full."""
    with suppress(OSError):
        os.lseek(descriptor, PROCESS_ID_OFFSET, os.SEEK_SET)
        os.write(descriptor, b"%*d" % (PROCESS_ID_WIDTH, os.getpid()))
    os.lseek(descriptor, 0, os.SEEK_SET)


def _format_lock_holder(lock_path: Path) -> str:
    """Return a clause that names the process which acquired the lock file `lock_path`, or "" if it is unknown."""
    try:
        with lock_path.open("rb", buffering=0) as file:
            file.seek(PROCESS_ID_OFFSET)
            process_id = int(file.read(PROCESS_ID_WIDTH))
        is_alive = psutil.pid_exists(process_id)
    except OSError, ValueError, OverflowError:
        return ""
    return f", as process {process_id}" if is_alive else f", in an orphaned child of process {process_id}"
