"""Reading a backup program's standard error while it runs."""

import logging
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread

from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.job.programs.base import BackupProgram
from hanoi_rotation.job.programs.zero_filled import ZeroFilledFiles

NO_SPACE_PATTERN = re.compile(
    r"no space left|insufficient free space|not enough space|quota exceeded|wrote only \d+ of", re.IGNORECASE
)
ABSOLUTE_PATH_PATTERN = re.compile(r"(?:^| )((?:/|[A-Za-z]:\\).*?)(?<!\\):(?= )")
MAX_LINE_BYTES = 2**16
MAX_MESSAGE_LENGTH = 400  # characters
MAX_SHOWN_MESSAGES = 3
MAX_SAVED_MESSAGES = 10_000
READER_TIMEOUT_SECONDS = 5

log = logging.getLogger(__name__)


class StderrSummary:
    """A summary of a program's standard error. Its size is bounded, even with a message for every file."""

    def __init__(self, program: BackupProgram, is_ignorable: Callable[[str], object] = lambda message: False) -> None:
        self.ignored_count = 0  # messages that `is_ignorable` accepted, which the other attributes exclude
        self.last_messages: deque[str] = deque(maxlen=MAX_SHOWN_MESSAGES)
        self.no_space_message: str | None = None  # the first message about a full disk
        self.unreadable_count = 0  # files and directories that could not be read
        self.unreadable_messages: list[str] = []  # the first messages about them
        self._program, self._is_ignorable = program, is_ignorable
        self._reader_error: Exception | None = None

    @contextmanager
    def open_pipe(self) -> Iterator[int]:
        """Yield a pipe descriptor for the program's standard error, and read the pipe until the `with` block ends.

        A temporary file is not used, because it could not store the message that the temporary directory is full.
        """
        read_descriptor, write_descriptor = os.pipe()
        reader_thread = Thread(target=self._read_messages, args=[read_descriptor], daemon=True)
        reader_thread.start()
        try:
            yield write_descriptor
        finally:
            os.close(write_descriptor)
            # A password agent that the program started may keep the pipe open.
            reader_thread.join(READER_TIMEOUT_SECONDS if self._program.password_variables else None)
        if self._reader_error:
            raise self._reader_error

    def format_cause(self) -> str:
        """Return the out-of-space message if there is one, else the last messages."""
        return " ".join(
            map(truncate_message, [self.no_space_message] if self.no_space_message else self.last_messages)
        ).rstrip(".")

    def _read_messages(self, descriptor: int) -> None:
        with open(descriptor, "rb") as stream:
            while line := stream.readline(MAX_LINE_BYTES):
                try:
                    if message := self._program.parse_stderr_line(line.rstrip()):
                        log.debug("%s: %s", self._program.name, escape_control_characters(message))
                        self._add_message(message)
                except Exception as error:  # `open_pipe` raises it. Keep draining, or the program would block.
                    self._reader_error = error

    def _add_message(self, message: str) -> None:
        if self._is_ignorable(message):
            self.ignored_count += 1
            return
        self.last_messages.append(message)
        if self.no_space_message is None and NO_SPACE_PATTERN.search(message):
            self.no_space_message = message
        if re.search(self._program.unreadable_file_pattern, message):
            self.unreadable_count += 1
            if self.unreadable_count <= MAX_SAVED_MESSAGES:
                self.unreadable_messages.append(message)


class WriteStderrSummary(StderrSummary):
    """A summary of the standard error of the backup command."""

    def __init__(self, program: BackupProgram, zero_filled_files: ZeroFilledFiles) -> None:
        super().__init__(program)
        self._zero_filled_files = zero_filled_files

    def _add_message(self, message: str) -> None:
        if path := self._program.parse_short_read_path(message):  # counted later, from the listing
            self._zero_filled_files.add_short_read(path)
        elif self._is_expected_message(message):
            self.ignored_count += 1
            self.last_messages.append(message)  # a missing file may be the cause of a later failure
        else:
            super()._add_message(message)

    def _is_expected_message(self, message: str) -> bool:
        if path := self._program.parse_replaced_path(message):  # a replaced directory may be a network share
            return not Path(path).is_dir()
        return bool(re.search(self._program.ignorable_message_pattern, message))


def has_directory_path(message: str) -> bool:
    """Return True if a path in the error `message` is a directory. Every program ends a path with a colon."""
    return any(Path(path.replace("\\:", ":")).is_dir() for path in ABSOLUTE_PATH_PATTERN.findall(message))


def truncate_message(message: str) -> str:
    """Return `message` escaped and truncated to `MAX_MESSAGE_LENGTH`.

    The middle is removed, since the cause is at the end.
    """
    half_length = MAX_MESSAGE_LENGTH // 2
    return escape_control_characters(
        message if len(message) <= MAX_MESSAGE_LENGTH else f"{message[:half_length]} ... {message[-half_length:]}"
    )
