"""The command lines and output parsers of GNU tar."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from hanoi_rotation.job.programs.base import (
    Argv,
    BackupPath,
    BackupProgram,
    ExtractSelection,
    Version,
    build_listing_member,
)
from hanoi_rotation.job.programs.listing import Member


class Tar(BackupProgram):
    name, supported_versions = "tar", "GNU tar 1.28 or later"
    fallback_executables = ("gtar",)  # on macOS and the BSDs
    shares_storage = False
    writes_to_stdout = True
    verifies_on_extract = False
    extracts_links_without_target = False
    version_pattern = r"\(GNU tar\) (1)\.(2[89]|[3-9]\d)"
    ignored_variables = ("TAR_OPTIONS", "TAPE")
    forbidden_options = (
        *("-f", "--file", "-M", "--multi-volume", "-L", "--tape-length", "--remove-files"),
        *("-g", "--listed-incremental", "-G", "--incremental"),
        *("-N", "--newer", "--newer-mtime", "--after-date", "--no-recursion"),
        *("-C", "--directory", "-P", "--absolute-names", "--transform", "--xform"),
    )
    success_codes = (0, 1)
    unreadable_file_pattern = r"Warning: Cannot "
    ignorable_message_pattern = (
        r"No such file or directory$|Cannot \w*(xattr|acl)\w*: (Operation not supported|Function not)"
    )
    xattr_error_pattern = r"setxattrat: Cannot set '"

    ATTRIBUTE_OPTIONS = ("--acls", "--xattrs", "--xattrs-include=*")
    QUOTED_NAME_PATTERN = rb'"((?:[^"\\]|\\.)*)"'
    LISTING_LINE_PATTERN = re.compile(
        rb"(.)\S* +\S+ +([\d,]+) ([^\"]*)" + QUOTED_NAME_PATTERN + rb"(?: link to " + QUOTED_NAME_PATTERN + rb")?"
    )
    SUMMARY_LINE_PATTERN = re.compile(rb"\S*tar: (Removing leading|Exiting with failure status)")
    SHORT_READ_PATTERN = re.compile(r"tar: (/(?:[^\\:]|\\.)*): (?:Warning: Read error at byte|File shrank by) \d")

    def get_storage_path(self, backup_path: BackupPath) -> Path:
        return backup_path.archive

    def build_environment(self, cache_directory: Path) -> dict[str, str]:
        return {"LC_ALL": "C"}

    def iter_expected_checksums(
        self, backup_path: BackupPath, archive_sha256: str | None
    ) -> Iterable[tuple[Path, str]]:
        return [(backup_path.archive, archive_sha256 or "")]

    def build_backup_command(
        self, backup_path: BackupPath, sources: Sequence[str], options: Sequence[str], excluded_paths: Sequence[str]
    ) -> Argv:
        # There is no --sparse: it saves a file as zeros if the file system reports no blocks for it.
        create_options = ["--create", "--file=-", "--blocking-factor=128", "--format=posix", "--ignore-failed-read"]
        exclude_options = ["--no-wildcards", *(f"--exclude={path}" for path in excluded_paths), "--wildcards"]
        # These follow the user's options, so that --warning=none cannot suppress the message about an unreadable file.
        trailing_options = ["--warning=all", "--no-unquote", "--quoting-style=escape"]
        return [
            self.name,
            *create_options,
            *self.ATTRIBUTE_OPTIONS,
            *exclude_options,
            *options,
            *trailing_options,
            "--",
            *sources,
        ]

    def build_list_command(self, backup_path: BackupPath) -> Argv:
        return [
            *self._build_base_command(backup_path),
            "--list",
            "--verbose",
            "--numeric-owner",
            "--utc",
            "--full-time",
            "--quoting-style=c",
        ]

    def iter_listing_members(self, output: IO[bytes]) -> Iterator[Member]:
        for line_match in filter(None, map(self.LISTING_LINE_PATTERN.match, output)):
            type_flag, size, utc_time, escaped_path, escaped_link_target = line_match.groups(b"")
            size = size.partition(b",")[0]  # a device has "major,minor" here
            stored_path, hard_link_target = (
                self._unescape_name(escaped_path).rstrip("/"),
                self._unescape_name(escaped_link_target),
            )
            yield build_listing_member(
                type_flag.decode(), stored_path, int(size), hard_link_target, utc_time.decode().strip()
            )

    def build_extract_command(
        self, backup_path: BackupPath, selection: ExtractSelection, target_directory: Path, version: Version | None
    ) -> Argv:
        command = [
            *self._build_base_command(backup_path),
            "--extract",
            "--same-permissions",
            *self.ATTRIBUTE_OPTIONS,
            "--no-unquote",
        ]
        if selection.parent_paths:
            command += ["--no-recursion", *(f"--add-file={path}" for path in selection.parent_paths), "--recursion"]
        return [*command, *(f"--add-file={path}" for path in selection.paths)]

    def parse_stderr_line(self, line: bytes) -> str | None:
        if self.SUMMARY_LINE_PATTERN.match(line):
            return None
        # In the C locale, tar prints each byte of a letter such as "é" as an octal escape.
        return os.fsdecode(re.sub(rb"\\(?:\\|([23][0-7][0-7]))", _decode_octal_escape, line))

    def parse_short_read_path(self, message: str) -> str | None:
        match = self.SHORT_READ_PATTERN.search(message)
        if match is None:
            return None
        # tar escapes each colon with a backslash, the only escape that `codecs.escape_decode` does not support.
        return self._unescape_name(os.fsencode(match[1].replace("\\:", ":")))

    def _build_base_command(self, backup_path: BackupPath) -> Argv:
        return [self.name, "--force-local", "--file", str(backup_path.archive)]

    def _unescape_name(self, escaped_name: bytes) -> str:
        return os.fsdecode(codecs.escape_decode(escaped_name)[0])


def _decode_octal_escape(escape_match: re.Match[bytes]) -> bytes:
    """Return the byte for the octal escape in `escape_match`. An escaped backslash is returned unchanged."""
    return bytes([int(escape_match[1], 8)]) if escape_match[1] else escape_match[0]
