"""The package's exceptions and warnings. Each message is for the user, and includes a corrective action."""

import warnings
from collections.abc import Iterable
from datetime import date
from itertools import chain


class HanoiError(Exception):
    """The base class of every expected error of this package."""


class ConfigError(HanoiError):
    """The config is missing, is invalid, or conflicts with the journal."""


class ConfigConflictError(ConfigError):
    """Raised if applying the config would renumber past days. `hint` describes how to resolve the conflict."""

    def __init__(self, hint: str, backdated_change_dates: tuple[date, ...], accept_error_message: str | None) -> None:
        super().__init__(f"The config disagrees with the journal about past days.\n{hint}")
        self.hint = hint
        self.backdated_change_dates = backdated_change_dates
        self.accept_error_message = accept_error_message


class JournalError(HanoiError):
    """The journal cannot be read or written."""


class UsageError(HanoiError):
    """An argument is invalid, or the requested operation is not possible in the current state."""


class MediumError(HanoiError):
    """The `hanoi-rotation` directory on a disk cannot be read or written, or its contents are damaged."""


class MediumReadError(MediumError):
    """The operating system reported an error while reading the disk."""


class MediumFullError(MediumError):
    """The disk has no free space."""


class BackupNotDue(HanoiError):
    """`run` created no backup, because no backup is due."""


class BackupRefused(HanoiError):
    """`run` refused to start a backup, although one may be due. No data was written or erased."""


class BackupFailed(HanoiError):
    """A started backup failed, or a restore failed."""


class IncompleteBackupError(BackupFailed):
    """A backup was saved, but a large fraction of the source data is missing from it."""


class RotationWarning(UserWarning):
    """A warning that does not invalidate the result, but may require action by the user."""


class RotationNotice(RotationWarning):
    """An informational message about an action that the program took. It does not indicate a fault."""


def emit_warning(message: str, category: type[RotationWarning] = RotationWarning) -> None:
    """Emit `message` as a Python warning of `category`. The command line prints it."""
    warnings.warn(message, category, stacklevel=2)


def emit_warnings(*message_groups: Iterable[str]) -> None:
    """Emit each message of each of `message_groups` as a `RotationWarning`."""
    for message in chain(*message_groups):
        emit_warning(message)
