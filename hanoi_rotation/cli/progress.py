"""Progress output for a backup or restore. The package `job` reports its steps through `logging`."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

lazy from rich import progress
lazy from rich.console import Console

from hanoi_rotation.cli.console import detect_terminal, print_text
from hanoi_rotation.text.terminal_layout import format_paragraph


class CallbackHandler(logging.Handler):
    """A log handler that passes each formatted message to `callback`."""

    def __init__(self, callback: Callable[[str], object], level: int) -> None:
        super().__init__(level)
        self._callback = callback

    def emit(self, record: logging.LogRecord) -> None:
        self._callback(self.format(record))


def enable_verbose_logging(is_enabled: bool) -> AbstractContextManager[None]:
    """Return a context manager that prints each log message to stderr with a timestamp, if `is_enabled`."""
    handler = CallbackHandler(lambda line: print(line, file=sys.stderr), logging.DEBUG)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    return _attach_log_handler(handler) if is_enabled else nullcontext()


@contextmanager
def show_progress() -> Iterator[None]:
    """Display the current step and the elapsed time while the context is active, if stderr is a TTY."""
    if not sys.stderr.isatty():
        yield
        return
    step = progress.TextColumn("{task.description}", markup=False)
    columns = progress.SpinnerColumn(), step, progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=Console(stderr=True, soft_wrap=True), transient=True) as progress_display:
        task_id = progress_display.add_task("Looking for the disk", total=None)
        with _attach_log_handler(
            CallbackHandler(lambda step: progress_display.update(task_id, description=step), logging.INFO)
        ):
            yield


def print_if_tty(message: str) -> None:
    """Print `message` only if stdout is a TTY, because cron mails any output."""
    if sys.stdout.isatty():
        print_text(format_paragraph(message, detect_terminal()))


@contextmanager
def _attach_log_handler(handler: logging.Handler) -> Iterator[None]:
    """Attach `handler` to the package's logger, at level DEBUG, while the context is active."""
    logger = logging.getLogger("hanoi_rotation")
    previous_level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
