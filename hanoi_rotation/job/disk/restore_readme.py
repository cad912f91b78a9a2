"""The text of RESTORE.txt, and the warnings that `restore` shares with it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from hanoi_rotation.core.model.formatting import format_count, join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.job.disk.manifest import ZERO_FILLED_LIST_SUFFIX, ManifestEntry
from hanoi_rotation.job.disk.metadata_directory import METADATA_DIRECTORY
from hanoi_rotation.job.programs.base import BackupPath, BackupProgram, ExtractSelection


def format_restore_readme(directory_name: str, entries: Sequence[ManifestEntry], program: BackupProgram) -> str:
    """Return the text of RESTORE.txt: instructions to restore `entries` from `directory_name` with only `program`."""
    run_instruction = "Run"
    if program.password_variables:
        run_instruction = f"Put the password into {program.password_variables[-1]}, and export it. Then run"
    lines = [
        f"These backups were made by hanoi-rotation, with {program.name}. Each can be restored on its own.",
        "",
        f"To restore one without hanoi-rotation, install {program.supported_versions}.",
        "Then, in a shell, as root if the files' owners matter:",
        "",
        "1. Change to an empty directory on another disk.",
        "2. Set DISK to where this disk is mounted, as in DISK=/mnt/backup",
        f"3. {run_instruction} the line of the day that you want.",
    ]
    for entry in entries:
        backup_path = BackupPath(Path("/DISK", METADATA_DIRECTORY, directory_name), entry.name)
        command = shlex.join(
            program.build_extract_command(backup_path, ExtractSelection(), Path(), version=None)
        ).replace("\\", "/")
        lines += ["", f"{entry.date}, with these sources:"]
        for raw_path, path in entry.decode_sources():
            lines.append(
                escape_control_characters(
                    f"  {raw_path}" if raw_path == path else f"  {raw_path}, which is stored as {path}"
                )
            )
        if entry.sha256:
            lines.append(f"  The SHA-256 of {backup_path.archive.name} is {entry.sha256}")
        lines += [f"  {warning}" for warning in _iter_entry_warnings(entry)]
        lines += ["", "    " + re.sub("'?/DISK(/[^ ']*)'?", r'"$DISK\1"', command)]
    return "\n".join(lines) + "\n"


def _iter_entry_warnings(entry: ManifestEntry) -> Iterator[str]:
    """Yield the warnings in RESTORE.txt about data that `entry` lacks."""
    if entry.missing:
        yield format_incomplete_warning(entry.date, entry.missing)
    if entry.left_out:
        yield format_omitted_files_warning(entry)
    if entry.zero_filled:
        yield (
            f"{format_count(entry.zero_filled, 'file', 'files')} could not be read, "
            "and will be restored filled with zeros. "
            f"The names are in {entry.name}{ZERO_FILLED_LIST_SUFFIX}."
        )


def format_incomplete_warning(day: date, missing_parts: Sequence[str]) -> str:
    """Return the warning that the backup of `day` lacks `missing_parts`."""
    return (
        f"The backup of {day} is incomplete: "
        f"it lacks much or all of {escape_control_characters(join_words(missing_parts))}. "
        "If you need that, restore it from an earlier backup."
    )


def format_omitted_files_warning(entry: ManifestEntry) -> str:
    """Return the warning with the number of unreadable files that were omitted from `entry`."""
    omitted_count_text = format_count(entry.left_out, "file or directory", "files or directories")
    return f"The backup of {entry.date} lacks {omitted_count_text} that could not be read that day."
