"""The command lines and output parsers of restic."""

import codecs
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

from hanoi_rotation.job.programs.base import Argv, BackupPath, BackupProgram, ExtractSelection, Version
from hanoi_rotation.job.programs.listing import Member, MemberType, parse_unix_timestamp


class Restic(BackupProgram):
    name, supported_versions = "restic", "restic 0.14 or later"
    shares_storage = True
    writes_to_stdout = False
    verifies_on_extract = True
    extracts_links_without_target = True
    version_option, version_pattern = "version", r"restic (?=0\.(?:1[4-9]|[2-9]\d)|1\.)(\d+)\.(\d+)\."
    password_variables = ("RESTIC_PASSWORD_FILE", "RESTIC_PASSWORD_COMMAND", "RESTIC_PASSWORD")
    password_file_variable, password_command_variable = "RESTIC_PASSWORD_FILE", "RESTIC_PASSWORD_COMMAND"
    ignored_variables = ("RESTIC_REPOSITORY", "RESTIC_REPOSITORY_FILE", "RESTIC_HOST")
    forbidden_options = (
        *("-r", "--repo", "--repository-file", "-n", "--dry-run", "--stdin", "--stdin-from-command", "--json"),
        *("-p", "--password-file", "--password-command", "--insecure-no-password", "--skip-if-unchanged"),
    )
    success_codes, warning_code = (0, 3), 3
    unreadable_file_pattern = r"^error: "
    ignorable_message_pattern = (
        r"no such file or directory$|cannot find the (file|path) specified\.$|changed type, refusing"
    )
    xattr_error_pattern = r": xattr\.L?Set "

    SUMMARY_LINE_PATTERN = re.compile(r"Fatal: There were \d+ errors|Warning: at least one source file|scan: ")
    MIN_SPARSE_VERSION = (0, 15)

    def decode_password(self, password_bytes: bytes) -> str:
        """Return `password_bytes` as text, without the byte order mark and outer whitespace that restic ignores."""
        if password_bytes.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return password_bytes.decode("utf-16", errors="replace").strip()
        return password_bytes.decode("utf-8-sig", errors="surrogateescape").strip()

    def build_init_command(self, backup_path: BackupPath) -> Argv:
        return [*self._build_base_command(backup_path), "init"]

    def build_open_command(self, backup_path: BackupPath) -> Argv:
        return [*self._build_base_command(backup_path), "--no-lock", "cat", "config"]

    def build_check_command(self, backup_path: BackupPath, *, read_only: bool) -> Argv:
        return [*self._build_base_command(backup_path), "--no-lock", "check"]

    def iter_expected_checksums(
        self, backup_path: BackupPath, archive_sha256: str | None
    ) -> Iterable[tuple[Path, str]]:
        """Yield `(path, sha256)` for each repository file of `backup_path` except the config.

        Each file's name is its SHA-256, so `archive_sha256` is unused. `restic check --read-data` would also decrypt
        the files, and take several times as long.
        """
        for directory in ("keys", "index", "snapshots", "data"):
            paths = (backup_path.repository / directory).rglob("*")
            yield from ((path, path.name) for path in paths if len(path.name) == 64)

    def build_backup_command(
        self, backup_path: BackupPath, sources: Sequence[str], options: Sequence[str], excluded_paths: Sequence[str]
    ) -> Argv:
        exclude_options = [f"--exclude={self._escape_glob(path)}" for path in excluded_paths]
        return [
            *self._build_base_command(backup_path),
            "backup",
            "--tag",
            backup_path.name,
            *exclude_options,
            *sources,
            *options,
        ]

    def build_list_command(self, backup_path: BackupPath) -> Argv:
        return [
            *self._build_base_command(backup_path),
            "--no-lock",
            "ls",
            "--json",
            "--tag",
            backup_path.name,
            "latest",
        ]

    def iter_listing_members(self, output: IO[bytes]) -> Iterator[Member]:
        member_types: dict[str, MemberType] = {"file": "file", "dir": "directory", "symlink": "symlink"}
        for node in map(json.loads, output):
            if "path" not in node:  # the first line describes the snapshot
                continue
            member_type, mtime = member_types.get(node["type"], "other"), parse_unix_timestamp(node.get("mtime", ""))
            yield Member(node["path"][1:], member_type, node.get("size", 0), mtime=mtime)

    def build_extract_command(
        self, backup_path: BackupPath, selection: ExtractSelection, target_directory: Path, version: Version | None
    ) -> Argv:
        sparse_options = ["--sparse"] if version and version >= self.MIN_SPARSE_VERSION else []
        include_options = [f"--include=/{self._escape_glob(path)}" for path in selection.paths]
        restore_arguments = ["restore", "latest", "--tag", backup_path.name, "--target", str(target_directory)]
        return [
            *self._build_base_command(backup_path),
            "--no-lock",
            *restore_arguments,
            *sparse_options,
            *include_options,
        ]

    def get_extract_working_directory(self, target_directory: Path) -> None:
        """Return None for any `target_directory`, so that a relative RESTIC_PASSWORD_FILE still resolves."""

    def parse_stderr_line(self, line: bytes) -> str | None:
        text = os.fsdecode(line)
        return None if self.SUMMARY_LINE_PATTERN.match(text) else text

    def _build_base_command(self, backup_path: BackupPath) -> Argv:
        return [self.name, "--repo", str(backup_path.repository), "--no-cache"]

    def _escape_glob(self, path: str) -> str:
        """Return a restic pattern that matches only `path`."""
        return re.sub(r"[*?[]", r"[\g<0>]", path if sys.platform == "win32" else path.replace("\\", "\\\\"))
