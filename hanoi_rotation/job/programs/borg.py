"""The command lines and output parsers of borg 1.x."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from itertools import batched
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


class Borg(BackupProgram):
    name, supported_versions = "borg", "borg 1.2 or a later 1.x"
    shares_storage = True
    writes_to_stdout = False
    verifies_on_extract = True
    extracts_links_without_target = True
    version_pattern = r"borg\S* (1)\.([2-9]|\d\d)\."
    password_variables = ("BORG_PASSCOMMAND", "BORG_PASSPHRASE")
    password_command_variable = "BORG_PASSCOMMAND"
    needs_exported_password = True
    ignored_variables = (
        *("BORG_REPO", "BORG_NEW_PASSPHRASE", "BORG_LOGGING_CONF"),
        *("BORG_CACHE_DIR", "BORG_CONFIG_DIR", "BORG_SECURITY_DIR"),
    )
    forbidden_options = ("-n", "--dry-run", "-", "--content-from-command", "--paths-from-stdin", "--paths-from-command")
    success_codes, warning_code = (0, 1), 1
    unreadable_file_pattern = r"\[Errno \d+\]|\(race condition"
    ignorable_message_pattern = r"\[Errno 2\]|changed while we backed it up$"
    xattr_error_pattern = r"when setting extended attribute "
    rewritten_files_pattern = r"(index|hints|integrity)\.\d+"
    loses_duplicate_hard_links = True

    REPLACED_PATH_PATTERN = re.compile(r"(.*): file (?:type|inode) [^:]*\(race condition")
    TRACEBACK_PREFIXES = (
        *("  ", "Traceback ", "Local Exception", "During handling", "The above exception"),
        *("Platform: ", "Linux: ", "Borg: ", "PID: ", "sys.argv: ", "SSH_ORIGINAL_COMMAND: "),
    )

    def build_environment(self, cache_directory: Path) -> dict[str, str]:
        return {
            "BORG_BASE_DIR": str(cache_directory),
            "BORG_EXIT_CODES": "legacy",
            # A repository's path changes when its directory is renamed, and when the mount point changes.
            "BORG_RELOCATED_REPO_ACCESS_IS_OK": "yes",
            "TZ": "UTC",  # the listing's times have no offset
        }

    def build_init_command(self, backup_path: BackupPath) -> Argv:
        # Without --append-only, borg soon requires 545 MB of free space for a compaction that is never run.
        return [
            *self._build_base_command("init"),
            "--encryption=repokey",
            "--append-only",
            self._format_repository_location(backup_path),
        ]

    def build_open_command(self, backup_path: BackupPath) -> Argv:
        return [
            *self._build_base_command("list"),
            "--bypass-lock",
            "--short",
            self._format_repository_location(backup_path),
        ]

    def build_check_command(self, backup_path: BackupPath, *, read_only: bool) -> Argv:
        if read_only:  # `borg check` takes half the time, but rewrites the repository's config file
            return [
                *self._build_base_command("extract"),
                "--bypass-lock",
                "--dry-run",
                self._format_archive_location(backup_path),
            ]
        return [
            *self._build_base_command("check"),
            "--bypass-lock",
            "--repository-only",
            self._format_repository_location(backup_path),
        ]

    def build_backup_command(
        self, backup_path: BackupPath, sources: Sequence[str], options: Sequence[str], excluded_paths: Sequence[str]
    ) -> Argv:
        exclude_options = [f"--exclude=pp:{path}" for path in excluded_paths]
        # --warning is last, so that the user's --error cannot suppress the message about an unreadable file.
        return [
            *self._build_base_command("create"),
            *exclude_options,
            self._format_archive_location(backup_path),
            *sources,
            *options,
            "--warning",
        ]

    def build_list_command(self, backup_path: BackupPath) -> Argv:
        listing_format = "{mode}{NUL}{size}{NUL}{path}{NUL}{source}{NUL}{isomtime}{NUL}"
        return [
            *self._build_base_command("list"),
            "--bypass-lock",
            f"--format={listing_format}",
            self._format_archive_location(backup_path),
        ]

    def iter_listing_members(self, output: IO[bytes]) -> Iterator[Member]:
        fields = _iter_nul_separated_fields(output)
        for mode, size, path, link_target, utc_time in batched(fields, 5, strict=True):
            yield build_listing_member(mode[0], path, int(size), link_target, utc_time)

    def build_extract_command(
        self, backup_path: BackupPath, selection: ExtractSelection, target_directory: Path, version: Version | None
    ) -> Argv:
        patterns = [
            *map(self._build_exact_pattern, selection.parent_paths),
            *(f"pp:{path}" for path in selection.paths),
        ]
        return [
            self.name,
            "extract",
            "--bypass-lock",
            "--sparse",
            self._format_archive_location(backup_path),
            *patterns,
        ]

    def build_export_tar_command(self, backup_path: BackupPath, paths: Sequence[str]) -> Argv:
        patterns = map(self._build_exact_pattern, paths)
        return [
            *self._build_base_command("export-tar"),
            "--bypass-lock",
            self._format_archive_location(backup_path),
            "-",
            *patterns,
        ]

    def parse_stderr_line(self, line: bytes) -> str | None:
        try:
            log_entry = json.loads(line)
        except ValueError:
            log_entry = None
        if not isinstance(log_entry, dict):
            return self._strip_traceback(os.fsdecode(line))
        if log_entry.get("levelname") not in ("WARNING", "ERROR", "CRITICAL"):
            return None
        return self._strip_traceback(str(log_entry.get("message")))

    def parse_replaced_path(self, message: str) -> str | None:
        match = self.REPLACED_PATH_PATTERN.match(message)
        return match[1] if match else None

    def _strip_traceback(self, text: str) -> str | None:
        """Return `text` without borg's traceback and system details, or None if nothing remains."""
        lines = [line for line in text.split("\n") if line and not line.startswith(self.TRACEBACK_PREFIXES)]
        return " ".join(lines) or None

    def _build_exact_pattern(self, path: str) -> str:
        """Return a pattern for `path` without its contents. borg would report a `pf:` pattern as never matched."""
        return f"re:^{re.escape(path)}\\Z"

    def _build_base_command(self, subcommand: str) -> Argv:
        return [self.name, subcommand, "--log-json"]

    def _format_repository_location(self, backup_path: BackupPath) -> str:
        return re.sub("[{}]", r"\g<0>\g<0>", str(backup_path.repository))  # single braces are placeholders

    def _format_archive_location(self, backup_path: BackupPath) -> str:
        return f"{self._format_repository_location(backup_path)}::{backup_path.name}"


def _iter_nul_separated_fields(stream: IO[bytes]) -> Iterator[str]:
    remainder = b""
    while block := stream.read(2**13):
        *complete_fields, remainder = (remainder + block).split(b"\0")
        yield from map(os.fsdecode, complete_fields)
