"""The interface of a backup program: its command lines and output parsers. It starts no process."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from hanoi_rotation.job.programs.listing import Member, MemberType, parse_unix_timestamp

REPOSITORY_DIRECTORY = "repository"
Argv = list[str]
Version = tuple[int, int]


class BackupPath(NamedTuple):
    """The location of one backup: its directory, and its name in that directory."""

    directory: Path
    name: str

    @property
    def repository(self) -> Path:
        return self.directory / REPOSITORY_DIRECTORY

    @property
    def archive(self) -> Path:
        return self.directory / f"{self.name}.tar"


class ExtractSelection(NamedTuple):
    """The paths to extract. All are stored paths, and none is a pattern."""

    paths: Sequence[str] = ()  # extracted recursively. If empty, the whole backup is extracted.
    parent_paths: Sequence[str] = ()  # their ancestors, of which only the owner and mode are restored


class BackupProgram(ABC):
    """A backup program that `run --with` can use."""

    name: str
    fallback_executables: tuple[str, ...] = ()  # tried if `name` is missing or has an unsupported version

    # Capabilities. Every subclass defines each of them.
    shares_storage: bool  # an append modifies the repository of the earlier backups, and depends on it
    writes_to_stdout: bool  # the backup command prints an archive, which the runner stores and checksums
    verifies_on_extract: bool  # extraction detects damage in the data that it reads
    extracts_links_without_target: bool  # a hard link can be extracted without its first name

    supported_versions: str  # for messages
    version_option = "--version"
    version_pattern: str  # matches the supported versions, with groups for the major and the minor number

    # One of these must be set. The last contains the password itself, and the others name a file or a command.
    password_variables: tuple[str, ...] = ()
    password_file_variable: str | None = None
    password_command_variable: str | None = None
    # The runner executes the password command and exports its output, as the program would accept an empty password.
    needs_exported_password = False
    ignored_variables: tuple[str, ...] = ()  # these would redirect the backup, or suppress messages
    forbidden_options: tuple[str, ...]  # these would redirect the backup, or make it partial

    success_codes: tuple[int, ...]  # the exit codes with which a backup has been made
    warning_code: int | None = None  # the success code that means a file may have been omitted
    unreadable_file_pattern: str  # matches a message about a file that could not be read
    ignorable_message_pattern: str  # matches an expected message, as for a changed or deleted file
    xattr_error_pattern: str  # matches an extraction error about an extended attribute that the target rejected
    rewritten_files_pattern = "$^"  # matches the top-level repository files that each append replaces
    loses_duplicate_hard_links = False  # extraction deletes a hard link that is stored twice

    def find_forbidden_option(self, options: Sequence[str]) -> str | None:
        """Return the first of `options` that matches `forbidden_options`, or None."""
        for argument in options:
            if any(_matches_option(argument, option) for option in self.forbidden_options):
                return argument
        return None

    def get_storage_path(self, backup_path: BackupPath) -> Path:
        """Return the repository or archive that contains the data of `backup_path`."""
        return backup_path.repository

    def build_environment(self, cache_directory: Path) -> dict[str, str]:
        """Return the environment variables to set. The program may store files in `cache_directory`."""
        return {}

    def decode_password(self, password_bytes: bytes) -> str:
        """Return the password that the program parses from `password_bytes`, from a password file or command."""
        return re.sub("\r\n?", "\n", os.fsdecode(password_bytes)).rstrip("\n")

    def build_init_command(self, backup_path: BackupPath) -> Argv | None:
        """Return the command that creates an empty repository for `backup_path`, or None if none is needed."""
        return None

    def build_open_command(self, backup_path: BackupPath) -> Argv | None:
        """Return a command that succeeds if the password opens `backup_path`, or None if there is no password."""
        return None

    def build_check_command(self, backup_path: BackupPath, *, read_only: bool) -> Argv | None:
        """Return the command that checks the repository of `backup_path`, or None if the program has none.

        If `read_only` is true, it writes nothing. Together with `iter_expected_checksums`, it covers every byte.
        """
        return None

    def iter_expected_checksums(
        self, backup_path: BackupPath, archive_sha256: str | None
    ) -> Iterable[tuple[Path, str]]:
        """Return `(path, sha256)` for each file of `backup_path` that the runner must verify itself.

        `archive_sha256` is the manifest's checksum of a tar archive.
        """
        return ()

    @abstractmethod
    def build_backup_command(
        self, backup_path: BackupPath, sources: Sequence[str], options: Sequence[str], excluded_paths: Sequence[str]
    ) -> Argv:
        """Return the command that writes `sources` to `backup_path` with `options`, omitting `excluded_paths`."""

    @abstractmethod
    def build_list_command(self, backup_path: BackupPath) -> Argv:
        """Return the command that prints the members of `backup_path`."""

    @abstractmethod
    def iter_listing_members(self, output: IO[bytes]) -> Iterator[Member]:
        """Yield the members in `output`, which is the standard output of `build_list_command`."""

    @abstractmethod
    def build_extract_command(
        self, backup_path: BackupPath, selection: ExtractSelection, target_directory: Path, version: Version | None
    ) -> Argv:
        """Return the command that extracts `selection` from `backup_path` into `target_directory`.

        It acquires no lock, since the disk may be read-only. `version` is the installed version, or None if unknown.
        """

    def get_extract_working_directory(self, target_directory: Path) -> Path | None:
        """Return the working directory for extracting into `target_directory`, or None for the current directory."""
        return target_directory

    def build_export_tar_command(self, backup_path: BackupPath, paths: Sequence[str]) -> Argv:
        """Return the command that prints `paths` of `backup_path` as a tar archive.

        It is required if `loses_duplicate_hard_links` is true.
        """
        raise NotImplementedError

    @abstractmethod
    def parse_stderr_line(self, line: bytes) -> str | None:
        """Return the message in `line` of standard error, or None if the line is to be ignored."""

    def parse_short_read_path(self, message: str) -> str | None:
        """Return the absolute path that `message` of the backup command reports as padded with zeros, or None."""
        return None

    def parse_replaced_path(self, message: str) -> str | None:
        """Return the path that `message` of the backup command reports as replaced and omitted, or None."""
        return None


def _matches_option(argument: str, option: str) -> bool:
    """Return True if `argument` sets `option`: in full, abbreviated as in `--fil`, or grouped as in `-zf`."""
    option_name = argument.partition("=")[0]
    if option_name.startswith("--"):
        return len(option_name) > 3 and option.startswith(option_name)
    short_options_match = re.match(r"-([a-zA-Z]+)", argument)
    is_short_option = len(option) == 2
    return option_name == option or bool(
        is_short_option and short_options_match and option[1] in short_options_match[1]
    )


def build_listing_member(type_flag: str, path: str, size: int, link_target: str, utc_time: str) -> Member:
    """Return the member at `path` with `size`, `link_target` and `utc_time`, from tar's or borg's listing.

    `type_flag` is the first character of its mode string.
    """
    mtime = parse_unix_timestamp(f"{utc_time}Z")
    if type_flag == "l":
        return Member(path, "symlink", 0, mtime=mtime)
    member_types: dict[str, MemberType] = {"-": "file", "h": "file", "d": "directory"}
    return Member(path, member_types.get(type_flag, "other"), size, link_target, mtime)
