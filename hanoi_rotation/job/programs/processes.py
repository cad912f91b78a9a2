"""Starting programs without a shell, so that a signal reaches every process that they start."""

import logging
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
lazy import ctypes

lazy import psutil
lazy from psutil import Process

from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.errors import BackupFailed

FORWARDED_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
PR_SET_CHILD_SUBREAPER = 36

log = logging.getLogger(__name__)


class ProcessNotStartedError(BackupFailed):
    """The process was never started, so it has modified nothing."""


class ProcessGroup:
    """The child processes of one backup or restore."""

    def __init__(self) -> None:
        # Children inherit the run lock: they outlive this process if it is killed, and must block a second run.
        self.lock_descriptor: int | None = None
        self._received_signal: int | None = None
        self._signalled_processes: set[Process] = set()

    @contextmanager
    def forward_signals(self) -> Iterator[None]:
        """Forward signals to the children during the `with` block, so that this process can record the result.

        Only the command line uses this.
        """
        # A signal that is ignored, as under nohup, stays ignored.
        handled_signals = [
            signal_number
            for signal_number in FORWARDED_SIGNALS
            if signal.getsignal(signal_number) is not signal.SIG_IGN
        ]
        previous_handlers = {
            signal_number: signal.signal(signal_number, self._forward_signal) for signal_number in handled_signals
        }
        _set_child_subreaper(True)
        try:
            yield
        finally:
            _set_child_subreaper(False)
            for signal_number, handler in previous_handlers.items():
                signal.signal(signal_number, handler)

    def raise_if_signalled(self, error_type: type[BackupFailed] = BackupFailed) -> None:
        """If a signal was received, wait for all descendants to exit, and raise `error_type`."""
        if self._received_signal is None:
            return
        while any(map(_is_alive, self._signalled_processes | _list_descendants())):
            time.sleep(0.05)
        raise error_type(f"The job was stopped by {_get_signal_name(self._received_signal)}.")

    @contextmanager
    def start_process(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        *,
        cwd: Path | None = None,
        stdin: int | None = None,
        stdout: int | None = None,
        stderr: int | None = None,
        redact_arguments: bool = False,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Start `argv` with `environment`, yield the process, and wait for it at the end of the `with` block.

        An exception in the block terminates it. `cwd`, `stdin`, `stdout` and `stderr` are passed to `subprocess.Popen`.
        If `redact_arguments` is true, only `argv[0]` is logged, since the arguments may contain a password. Raise
        ProcessNotStartedError if it cannot start, and BackupFailed after a signal.
        """
        self.raise_if_signalled(ProcessNotStartedError)
        log.debug("Running: %s", escape_control_characters(shlex.join(argv[:1] if redact_arguments else argv)))
        inherited_descriptors = (
            () if self.lock_descriptor is None or sys.platform == "win32" else (self.lock_descriptor,)
        )
        try:
            child_process = subprocess.Popen(
                [shutil.which(argv[0]) or argv[0], *argv[1:]],
                env=environment,
                cwd=cwd,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=inherited_descriptors,
            )
        except OSError as error:
            raise ProcessNotStartedError(f"The command {argv[0]!r} cannot be started: {error.strerror}.") from None
        with child_process:
            try:
                if self._received_signal:  # it was received while the process was starting
                    self._forward_signal(self._received_signal)
                yield child_process
                child_process.wait()
            except BaseException:
                child_process.terminate()
                raise
        self.raise_if_signalled()
        if child_process.returncode < 0:
            raise BackupFailed(f"{argv[0]} was stopped by {_get_signal_name(-child_process.returncode)}.")

    def _forward_signal(self, signal_number: int, *_: object) -> None:
        self._received_signal = signal_number
        descendants = _list_descendants()
        self._signalled_processes |= descendants
        for process in descendants:
            with suppress(psutil.Error):
                process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal_number)


def diagnose_command(command: str) -> str | None:
    """Return an error message if `command` is not an executable on the PATH, else None."""
    return None if shutil.which(command) else f"The command {command!r} cannot be found, or is not executable."


def _set_child_subreaper(is_enabled: bool) -> None:
    """On Linux, set the child subreaper flag to `is_enabled`, so that orphaned descendants receive signals too."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, int(is_enabled), 0, 0, 0)


def _list_descendants() -> set[Process]:
    return set(psutil.Process().children(recursive=True))


def _is_alive(process: Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _get_signal_name(signal_number: int) -> str:
    return (
        signal.Signals(signal_number).name
        if signal_number in signal.Signals.__members__.values()
        else f"signal {signal_number}"
    )
