"""The arguments of `run --with`, and their validation before a backup."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.errors import UsageError
from hanoi_rotation.job.disk.manifest import BackupSource
from hanoi_rotation.job.programs.base import BackupProgram
from hanoi_rotation.job.programs.registry import PROGRAMS
from hanoi_rotation.system import disks


class BackupArguments(NamedTuple):
    """The arguments of `run --with`."""

    program_name: str
    mount_points: Sequence[Path]
    sources: Sequence[Path]
    program_options: Sequence[str]  # passed to the backup program
    allow_shrink: bool
    erase_first: bool
    accept_new_password: bool


def resolve_program(arguments: BackupArguments) -> BackupProgram:
    """Return the program that `arguments` names. Raise UsageError if it is unknown or an option is forbidden."""
    program = PROGRAMS.get(arguments.program_name.lower())
    if program is None:
        raise UsageError(
            f"--with takes {join_words(PROGRAMS, 'or')}, not {arguments.program_name!r}. "
            "To use another program, leave out --with and give your own command after --."
        )
    if arguments.accept_new_password and not program.password_variables:
        raise UsageError(f"--new-password cannot be used with {program.name}, which has no password. Leave it out.")
    if forbidden_option := program.find_forbidden_option(arguments.program_options):
        raise UsageError(
            f"With --with, {program.name} cannot be given {forbidden_option!r}: every backup must be complete, "
            "be written to the disk, and use the password from the environment. "
            "If a short option has its value attached, put a space between them."
        )
    return program


def resolve_sources(arguments: BackupArguments) -> dict[str, BackupSource]:
    """Return `arguments.sources`, keyed by the name used in the journal and in messages.

    Raise UsageError if there is no source or mount point, or if a source is a Windows network share.
    """
    if not (arguments.mount_points and arguments.sources):
        missing_option = "--source" if arguments.mount_points else "--mount"
        raise UsageError(f"--with needs the disk's --mount, and at least one --source, but got no {missing_option}.")
    sources = [BackupSource(str(source), os.path.realpath(source)) for source in arguments.sources]
    for source in sources:
        if sys.platform == "win32" and PureWindowsPath(source.path).drive.startswith("\\\\"):
            raise UsageError(
                f"The source {source.raw_path} is on a network share, which --with cannot back up on Windows. "
                "Run the backup on the machine that has the files, or use your own command."
            )
    return {escape_control_characters(source.raw_path): source for source in sources}


def diagnose_source(source_path: Path) -> str | None:
    """Return an error message if `source_path` is unreadable or has no non-empty file, else None.

    The scan stops at the first non-empty file.
    """
    try:
        if source_path.is_dir():
            os.scandir(source_path).close()  # raises OSError if the directory is unreadable
            has_data = any(
                stat_result.st_size
                for _, stat_result in disks.iter_regular_files(source_path, {str(source_path / "lost+found")})
            )
        else:
            has_data = source_path.stat().st_size > 0 or not source_path.is_file()
    except OSError as error:
        return f"The source {source_path} cannot be read: {error.strerror}."
    return None if has_data else f"The source {source_path} is empty: it has no non-empty file. Is it mounted?"
