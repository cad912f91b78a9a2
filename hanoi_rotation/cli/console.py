"""Output to stdout and stderr, and the message formatting that several commands share."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from itertools import batched

lazy import typer  # `print_error` and `print_data` must work if it fails to import

from hanoi_rotation.core.model.formatting import format_count, format_date
lazy from hanoi_rotation.core.updates.update_results import Acceptance, Receipt
lazy from hanoi_rotation.text.terminal_layout import PLAIN_TERMINAL, Terminal, format_paragraph, wrap_text


def detect_terminal() -> Terminal:
    """Return the width and color support of stdout, or `PLAIN_TERMINAL` if it is not a TTY."""
    if not sys.stdout.isatty():
        return PLAIN_TERMINAL
    use_color = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Terminal(shutil.get_terminal_size().columns, use_color)


def print_text(text: str | Iterable[str]) -> None:
    """Write human-readable `text` to stdout, in the terminal's encoding."""
    chunks = [text] if isinstance(text, str) else text
    with _suppress_broken_pipe():
        for batch in batched(chunks, 200, strict=False):
            typer.echo("".join(batch), nl=False)


def print_data(text: str | Iterable[str]) -> None:
    """Write machine-readable `text` to stdout, always in UTF-8, so that no label is altered."""
    with _suppress_broken_pipe():
        sys.stdout.buffer.writelines(map(str.encode, [text] if isinstance(text, str) else text))
        sys.stdout.buffer.flush()


def print_error(prefix: str, message: str) -> None:
    """Write `message` to stderr after `prefix`, such as "Warning". It is wrapped if stderr is a TTY."""
    text = f"{prefix}: {message}"
    if sys.stderr.isatty():
        with suppress(ImportError):  # wrapping may import rich, and `message` may be its ImportError
            text = "\n".join(map(_wrap_at_spaces, text.split("\n")))
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)  # a progress display replaces `sys.stderr`, so it is not cached


def _wrap_at_spaces(line: str) -> str:
    """Return `line` wrapped to the terminal width, or unchanged if it is indented or contains a command.

    A wrapped command could not be copied into a shell.
    """
    if line.startswith(" ") or re.search(r"hanoi[-_]rotation(\.exe)?['\"]? ", line):
        return line
    return "\n".join(wrap_text(line, shutil.get_terminal_size().columns))


@contextmanager
def _suppress_broken_pipe() -> Iterator[None]:
    """Discard further output if stdout is a broken pipe, so that the exit code is preserved.

    Raise OSError for any other write error.
    """
    try:
        yield
    except OSError as error:
        # Python flushes standard output once more when it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as EINVAL
            raise OSError(f"Cannot write to standard output: {error.strerror}.") from None


def iter_calendar_change_lines(
    update_result: Receipt | Acceptance,
    terminal: Terminal,
    heading: str = "Correct the calendar:",
    overflow_hint: str = "Print the calendar again.",
    max_date_count: int = 12,
) -> Iterator[str]:
    """Yield `heading` and the wall calendar corrections in `update_result`, wrapped for `terminal`.

    At most `max_date_count` dates are listed. If more have changed, `overflow_hint` follows.
    """
    changes_by_date: dict[date, list[str]] = {}
    for change in update_result.changes:
        changes_by_date[change.date] = [f"{change.now or 'no backup'} instead of {change.was or 'no backup'}"]
    for task in update_result.errands:
        changes_by_date.setdefault(task.date, []).append(f"{'Cross out' if task.cancelled else 'Add'}: {task.errand}")
    yield f"{heading}\n" if changes_by_date else "The calendar does not change.\n"
    for day in sorted(changes_by_date)[:max_date_count]:
        prefix = f"  {format_date(day)}  "
        yield from (
            format_paragraph(text, terminal, " " * len(prefix) if index else prefix)
            for index, text in enumerate(changes_by_date[day])
        )
    if (omitted_count := len(changes_by_date) - max_date_count) > 0:
        yield format_paragraph(
            f"and {format_count(omitted_count, 'more date', 'more dates')} in the coming year. {overflow_hint}",
            terminal,
            "  ",
        )
