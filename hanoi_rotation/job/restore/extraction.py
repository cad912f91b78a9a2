"""Extracting files from one backup into an empty directory, and distinguishing damage from target errors."""

import glob
import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import NamedTuple

from hanoi_rotation.core.model.formatting import format_count, join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.errors import BackupFailed, MediumError, MediumFullError, UsageError, emit_warning
from hanoi_rotation.job.disk import zero_filled_list
from hanoi_rotation.job.disk.backup_store import StoredBackup
from hanoi_rotation.job.disk.manifest import BackupSource
from hanoi_rotation.job.disk.verification import verify_stored_backup
from hanoi_rotation.job.programs.base import ExtractSelection
from hanoi_rotation.job.programs.listing import (
    Member,
    is_within_directory,
    iter_parent_paths,
    normalize_path_encoding,
    to_absolute_path,
    to_stored_path,
)
from hanoi_rotation.job.programs.runner import ProgramFailedError, ProgramRunner
from hanoi_rotation.job.restore import duplicate_hard_links
from hanoi_rotation.system import files

# The programs' errors when the target cannot store an owner, a mode, an attribute or a symlink, as on exFAT.
UNSUPPORTED_METADATA_PATTERN = re.compile(
    "operation not (permitted|supported)|function not implemented|ACL support", re.IGNORECASE
)
MISSING_FILES_REPORT = "NOT-RESTORED.txt"

log = logging.getLogger(__name__)


class PathsNotFoundError(UsageError):
    """The backup lacks the requested `paths`. Nothing was extracted."""

    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(f"The backup has no path {escape_control_characters(join_words(paths, 'or'))}.")
        self.paths = paths


class BackupDamagedError(BackupFailed):
    """The backup itself is damaged. Every readable file was extracted."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


class ExtractionResult(NamedTuple):
    paths: Sequence[str]  # the requested stored paths, or else those of the sources
    file_count: int


@dataclass
class ListingSummary:
    """The information in a backup's listing about the requested paths."""

    file_count: int = 0
    found_paths: set[str] = field(default_factory=set)  # the requested paths that are in the backup
    parent_paths: set[str] = field(default_factory=set)  # their ancestors that are in the backup
    hard_link_targets: set[str] = field(default_factory=set)  # unrequested targets of requested hard links
    has_duplicates: bool = False  # some requested files are stored twice
    special_files: set[str] = field(default_factory=set)  # such as pipes and devices
    error_message: str | None = None  # the error that interrupted the listing


def extract_files(
    runner: ProgramRunner, backup: StoredBackup, raw_paths: Sequence[str], target_directory: Path
) -> ExtractionResult:
    """Extract `raw_paths` from `backup` into `target_directory`, or the whole backup if `raw_paths` is empty.

    Return the stored paths and the file count. Raise PathsNotFoundError, BackupDamagedError or BackupFailed.
    """
    sources = backup.entry.decode_sources()
    requested_paths = {_resolve_stored_path(path, sources): path for path in raw_paths}
    log.info("Listing the backup of %s", backup.entry.date)
    summary = _summarize_listing(runner.iter_members(backup.path), requested_paths)
    missing_paths = [raw_path for path, raw_path in requested_paths.items() if path not in summary.found_paths]
    if summary.error_message and (missing_paths or not summary.file_count):
        raise _diagnose_extraction_failure(runner, backup, summary.error_message, "Nothing was restored.")
    if missing_paths:
        raise PathsNotFoundError(missing_paths)

    log.info("Restoring %s", format_count(summary.file_count, "file", "files"))
    with files.translate_os_errors("write", target_directory, UsageError):
        target_directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # a source's ancestors do not keep their modes
    try:
        try:
            has_lost_attributes = _run_extract_command(runner, backup, requested_paths, summary, target_directory)
        finally:
            zero_filled_count = _delete_zero_filled_files(backup, requested_paths, target_directory)
        with files.translate_os_errors("write", target_directory, ProgramFailedError):
            for source in sources:
                _create_source_symlink(target_directory, source)
        if not runner.program.verifies_on_extract:
            runner.verify_checksums(backup.path, backup.entry.sha256)
        if summary.error_message:
            raise ProgramFailedError(summary.error_message)
    except MediumFullError as error:
        raise BackupFailed(
            f"There is no free space in {target_directory}. {error} "
            "The backup is unchanged. Restore fewer paths, or to a larger disk."
        ) from None
    except ProgramFailedError as error:
        raise _diagnose_extraction_failure(
            runner, backup, str(error), _write_missing_files_report(runner, backup, requested_paths, target_directory)
        ) from None

    if zero_filled_count:
        missing_files_message = _write_missing_files_report(runner, backup, requested_paths, target_directory)
        raise BackupFailed(
            f"{format_count(zero_filled_count, 'file', 'files')} could not be read when the backup of "
            f"{backup.entry.date} was made. {missing_files_message} Restore what is missing from an earlier backup."
        )
    has_absent_path = any(not os.path.lexists(target_directory / path) for path in requested_paths)
    if (has_lost_attributes or has_absent_path) and (
        missing_files_message := _write_missing_files_report(runner, backup, requested_paths, target_directory)
    ):
        raise BackupFailed(f"{missing_files_message} The target may not allow their names. Restore to another disk.")
    if has_lost_attributes:
        emit_warning(
            f"The files are restored, but some owners, modes, attributes or links could not be set in "
            f"{target_directory}. If they matter, restore as root, to the kind of file system that they came from."
        )
    return ExtractionResult(
        list(requested_paths) or [to_stored_path(source.path) for source in sources], summary.file_count
    )


def _resolve_stored_path(raw_path: str, sources: Sequence[BackupSource]) -> str:
    """Return the stored path for `raw_path`. Any of `sources` that was a symlink is stored under its target."""
    path = PurePath(os.path.normpath(raw_path))
    for source in sorted(sources, key=lambda source: -len(source.raw_path)):
        if path.is_relative_to(source_root := os.path.normpath(source.raw_path)):
            return to_stored_path(str(source.path / path.relative_to(source_root)))
    return to_stored_path(os.path.abspath(path))  # noqa: PTH100 - symlinks may have changed since the backup


def _summarize_listing(members: Iterable[Member], requested_paths: Collection[str]) -> ListingSummary:
    """Consume `members`, and return the summary that is needed to extract `requested_paths`."""
    summary = ListingSummary()
    requested_roots = {normalize_path_encoding(path): path for path in requested_paths}
    ancestor_paths = {parent_path for path in requested_paths for parent_path in iter_parent_paths(path)}
    try:
        for member in members:
            containing_paths = _find_containing_roots(member.path, requested_roots)
            summary.found_paths.update(containing_paths)
            if containing_paths or not requested_paths:
                _add_requested_member(summary, member, requested_roots)
            elif member.member_type == "directory" and member.path in ancestor_paths:
                summary.parent_paths.add(member.path)
    except ProgramFailedError as error:
        summary.error_message = str(error)
    return summary


def _add_requested_member(summary: ListingSummary, member: Member, requested_roots: Mapping[str, str]) -> None:
    if member.is_duplicate:
        summary.has_duplicates = True
    elif member.member_type == "file":
        summary.file_count += 1
    elif member.member_type == "other":
        summary.special_files.add(member.path)
    if (
        requested_roots
        and member.hard_link_target
        and not _find_containing_roots(member.hard_link_target, requested_roots)
    ):
        summary.hard_link_targets.add(member.hard_link_target)


def _find_containing_roots(path: str, requested_roots: Mapping[str, str]) -> list[str]:
    """Return the requested paths in `requested_roots` that equal `path` or are an ancestor of it."""
    path = normalize_path_encoding(path)
    return [
        requested_path
        for normalized_root, requested_path in requested_roots.items()
        if is_within_directory(path, normalized_root)
    ]


def _run_extract_command(
    runner: ProgramRunner,
    backup: StoredBackup,
    requested_paths: Collection[str],
    summary: ListingSummary,
    target_directory: Path,
) -> bool:
    """Extract `requested_paths` from `backup` into `target_directory`, with `runner` and the listing's `summary`.

    Return True if `target_directory` could not store some owners, modes, links or special files.
    """
    outermost_paths = [
        path
        for path in requested_paths
        if not any(
            path != requested_path and is_within_directory(path, requested_path) for requested_path in requested_paths
        )
    ]
    # tar can only extract a hard link together with its first name. That name is deleted again afterwards.
    temporary_link_targets = [] if runner.program.extracts_links_without_target else sorted(summary.hard_link_targets)
    selection = (
        ExtractSelection([*outermost_paths, *temporary_link_targets], sorted(summary.parent_paths))
        if "" not in requested_paths
        else ExtractSelection()
    )
    may_have_duplicates = summary.has_duplicates or summary.hard_link_targets
    duplicate_links = duplicate_hard_links.find_link_paths(runner, backup.path) if may_have_duplicates else []
    has_lost_attributes = False

    def is_ignorable(message: str) -> bool:
        nonlocal has_lost_attributes
        # ext4 reports ENOSPC for an attribute of more than 4 kB.
        is_attribute_error = UNSUPPORTED_METADATA_PATTERN.search(message) or re.search(
            runner.program.xattr_error_pattern, message
        )
        if is_attribute_error or any(f"{path}: " in message for path in summary.special_files):
            has_lost_attributes = True
            return True
        return any(message.startswith(f"{path}: ") for path in duplicate_links)

    runner.extract_backup(backup.path, selection, target_directory, is_ignorable)
    with files.translate_os_errors("write", target_directory, ProgramFailedError):
        duplicate_hard_links.extract_links(
            runner,
            backup.path,
            [path for path in duplicate_links if _is_requested(path, requested_paths)],
            target_directory,
        )
        for link_target in temporary_link_targets:
            (target_directory / link_target).unlink()
            for directory in iter_parent_paths(link_target):
                with suppress(OSError):  # it is not empty
                    (target_directory / directory).rmdir()
    return has_lost_attributes


def _delete_zero_filled_files(backup: StoredBackup, requested_paths: Collection[str], target_directory: Path) -> int:
    """Delete the zero-filled files of `backup` within `requested_paths` from `target_directory`.

    Return their count. Once extracted, they are indistinguishable from intact files.
    """
    file_count, resolved_target_directory = 0, target_directory.resolve()
    try:
        for stored_path in zero_filled_list.iter_paths(backup):
            path = resolved_target_directory / stored_path
            is_within_target = path.is_relative_to(resolved_target_directory) and path.parent.resolve() == path.parent
            if _is_requested(stored_path, requested_paths) and is_within_target:
                file_count += 1
                with files.translate_os_errors("delete", path, MediumError), suppress(FileNotFoundError):
                    path.unlink()
    except MediumError as error:
        raise BackupFailed(
            f"{error} Some files could not be read when the backup of {backup.entry.date} was made, so files in "
            f"{target_directory} may have zeros in place of their data. Compare them with another backup."
        ) from None
    return file_count


def _is_requested(path: str, requested_paths: Collection[str]) -> bool:
    """Return True if `path` is within `requested_paths`, or if `requested_paths` is empty."""
    return not requested_paths or any(
        is_within_directory(normalize_path_encoding(path), normalize_path_encoding(requested_path))
        for requested_path in requested_paths
    )


def _create_source_symlink(target_directory: Path, source: BackupSource) -> None:
    """Create a symlink in `target_directory` from `source.raw_path` to `source.path`, if the two differ."""
    relative_paths = [PurePath(to_stored_path(path)) for path in source]
    if any(path.anchor or ".." in path.parts for path in relative_paths):
        return
    link_path, real_path = (target_directory.resolve() / path for path in relative_paths)
    if link_path == real_path or link_path.parent.resolve() != link_path.parent or not os.path.lexists(real_path):
        return
    with suppress(OSError):  # the path exists, or the file system does not support symlinks
        if link_path.is_symlink():  # restored from the backup, and points to live data
            link_path.unlink()
        link_path.parent.mkdir(parents=True, exist_ok=True)
        link_path.symlink_to(os.path.relpath(real_path, link_path.parent))


def _diagnose_extraction_failure(
    runner: ProgramRunner, backup: StoredBackup, error_message: str, missing_files_message: str
) -> BackupFailed:
    """Verify `backup` to determine whether damage caused `error_message`, and return the exception to raise.

    `missing_files_message` is included in its message, unless the backup fails to open.
    """
    log.info("Checking the backup for damage")
    day, failure = backup.entry.date, verify_stored_backup(runner, backup, read_only=True)
    if failure is None:
        sentences = [
            error_message,
            missing_files_message,
            "The backup itself is intact. Try again with another directory for --to.",
        ]
        return BackupFailed(" ".join(filter(None, sentences)))
    if not failure.is_damage:
        return BackupFailed(
            f"The backup of {day} does not open. {failure.cause} Check the password, or try another disk."
        )
    sentences = [f"The backup of {day} is damaged.", failure.cause, missing_files_message]
    sentences.append("Any file that was restored from it may be damaged too.")
    return BackupDamagedError(" ".join(filter(None, sentences)), cause=failure.cause)


def _write_missing_files_report(
    runner: ProgramRunner, backup: StoredBackup, requested_paths: Collection[str], target_directory: Path
) -> str:
    """Write the unrestored files of `backup` within `requested_paths` to `MISSING_FILES_REPORT`.

    The report is created in `target_directory`. Return a message about the files, or "" if there are none.
    """
    missing_paths = (
        escape_control_characters(to_absolute_path(path))
        for path in _iter_missing_files(runner, backup, requested_paths, target_directory)
    )
    first_path = next(missing_paths, None)
    if first_path is None:
        return ""
    file_count = 1
    try:
        with (target_directory / MISSING_FILES_REPORT).open("x", encoding="utf-8") as file:
            print(first_path, file=file)
            for path in missing_paths:
                print(path, file=file)
                file_count += 1
    except OSError:
        return f"Some files were not restored, such as {first_path}."
    return (
        f"{format_count(file_count, 'file was', 'files were')} not restored, such as {first_path}. "
        f"See the list in {target_directory / MISSING_FILES_REPORT}."
    )


def _iter_missing_files(
    runner: ProgramRunner, backup: StoredBackup, requested_paths: Collection[str], target_directory: Path
) -> Iterator[str]:
    """Yield the files of `backup` within `requested_paths` that are absent or truncated in `target_directory`."""
    with suppress(ProgramFailedError):  # the remainder of the listing is damaged
        for member in runner.iter_members(backup.path):
            is_requested_file = (
                member.member_type == "file" and not member.is_duplicate and _is_requested(member.path, requested_paths)
            )
            if is_requested_file and not _is_restored(member, target_directory):
                yield member.path


def _is_restored(member: Member, target_directory: Path) -> bool:
    paths: Iterable[Path] = [target_directory / member.path]
    if "?" in (normalized_path := normalize_path_encoding(member.path)):  # "?" may represent any non-UTF-8 byte
        paths = target_directory.glob(glob.escape(normalized_path).replace("[?]", "?"))
    try:
        return any(path.lstat().st_size >= member.size for path in paths)
    except OSError:
        return False
