"""Running restic, borg or tar to write, list, verify and extract a backup."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from pathlib import Path
from typing import IO, NamedTuple, Self
from zlib import crc32

from hanoi_rotation.core.model.formatting import format_count, join_words
from hanoi_rotation.errors import BackupFailed, HanoiError, MediumFullError
from hanoi_rotation.job.programs.base import Argv, BackupPath, BackupProgram, ExtractSelection, Version
from hanoi_rotation.job.programs.checksums import BLOCK_SIZE, Algorithm, ArchiveWriter, compute_file_checksum
from hanoi_rotation.job.programs.listing import Member, iter_validated_members
from hanoi_rotation.job.programs.processes import ProcessGroup, ProcessNotStartedError, diagnose_command
from hanoi_rotation.job.programs.redaction import mark_sensitive_text
from hanoi_rotation.job.programs.registry import PROGRAMS
from hanoi_rotation.job.programs.stderr import StderrSummary, WriteStderrSummary, has_directory_path, truncate_message
from hanoi_rotation.job.programs.zero_filled import ZeroFilledFiles
from hanoi_rotation.system import files

MAX_PASSWORD_MEGABYTES = 1


class ProgramFailedError(BackupFailed):
    """The program reported an error, or a checksum does not match. Not raised for a full disk or a signal."""


class ProgramWriteResult(NamedTuple):
    """The result of writing a backup."""

    archive_writer: ArchiveWriter | None  # None unless the program writes to its standard output
    omitted_count: int  # unreadable files and directories that are not in the backup
    warning: str | None  # about the omitted files


@contextmanager
def create_scratch_directory(owner_id: str) -> Iterator[Path]:
    """Yield a temporary directory for the programs, after deleting stale ones with the same `owner_id`.

    A run that is killed does not delete its directory.
    """
    prefix = f"hanoi-rotation-{crc32(os.fsencode(owner_id)):08x}-"
    for stale_directory in Path(tempfile.gettempdir()).glob(f"{prefix}*"):
        shutil.rmtree(stale_directory, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as directory:
        yield Path(directory)


class ProgramRunner:
    """Runs one program's commands.

    A full disk raises MediumFullError, and any other failure BackupFailed or MediumError.
    """

    def __init__(self, program: BackupProgram, processes: ProcessGroup, scratch_directory: Path) -> None:
        self.program, self.scratch_directory = program, scratch_directory
        self.transcript: list[str] = []  # the program's messages about failures and unreadable files
        self._processes, self._cache_directory = processes, scratch_directory
        self.password: str | None = None  # set by `prepare_for_backup`, if the program has one
        self._executable = program.name
        self._version: Version | None = None
        unset_variables = {
            *program.ignored_variables,
            *(name for name in program.password_variables if not os.getenv(name)),
        }
        self._environment = {name: value for name, value in os.environ.items() if name not in unset_variables}

    def copy_with_cache_directory(self, cache_directory: Path | None) -> Self:
        """Return a copy of this runner that uses `cache_directory`, or the scratch directory if that is None."""
        runner = copy(self)  # the shallow copy shares `transcript`
        runner._cache_directory = cache_directory or self.scratch_directory
        return runner

    def get_runner_for_program(self, program_name: str) -> ProgramRunner:
        """Return a prepared runner for `program_name`. Raise BackupFailed if that program is unusable."""
        return (
            self
            if program_name == self.program.name
            else create_prepared_runner(program_name, self._processes, self.scratch_directory)
        )

    def prepare_program(self) -> None:
        """Select the program's executable, and check that it has a password. Raise BackupFailed if it is unusable."""
        program, environment = self.program, self._environment
        self._select_executable()
        if program.password_variables and environment.keys().isdisjoint(program.password_variables):
            raise BackupFailed(f"{program.name} has no password. Set {join_words(program.password_variables, 'or')}.")
        if program.needs_exported_password:  # this also lets a relative path work in any working directory
            *indirect_password_variables, password_variable = program.password_variables
            if password_variable not in environment:
                environment[password_variable] = self._read_password() or ""
            for name in indirect_password_variables:
                environment.pop(name, None)

    def prepare_for_backup(self) -> None:
        """Call `prepare_program`, and load `password`. Raise BackupFailed if that is unreadable or empty."""
        self.prepare_program()
        self.password = self._read_password()
        if self.password == "":
            raise BackupFailed(
                f"{self.program.name}'s password is empty, so the backup would be unprotected. Set a password."
            )

    def validate_password_unchanged(self) -> None:
        """Raise BackupFailed if the password that the program would read now differs from `password`."""
        if self._read_password() != self.password:
            raise BackupFailed(f"The password of {self.program.name} changed during the backup.")

    def create_repository(self, backup_path: BackupPath) -> None:
        self.run_command(self.program.build_init_command(backup_path))

    def diagnose_password(self, backup_path: BackupPath) -> str | None:
        """Return the error message if the current password does not open `backup_path`, else None."""
        try:
            self.run_command(self.program.build_open_command(backup_path))
        except ProgramFailedError as error:
            return str(error)
        return None

    @contextmanager
    def write_backup(
        self,
        backup_path: BackupPath,
        sources: Sequence[str],
        options: Sequence[str],
        excluded_paths: Sequence[str],
        zero_filled_files: ZeroFilledFiles,
    ) -> Iterator[ProgramWriteResult]:
        """Write `sources` to `backup_path` with `options`, omitting `excluded_paths`, and yield the result.

        An archive's SHA-256 is still being computed during the `with` block. Files that the program pads with zeros are
        added to `zero_filled_files`.
        """
        program = self.program
        stderr_summary = WriteStderrSummary(program, zero_filled_files)
        argv = program.build_backup_command(backup_path, sources, options, excluded_paths)
        with (
            ArchiveWriter(backup_path.archive, self._processes.raise_if_signalled)
            if program.writes_to_stdout
            else nullcontext()
        ) as archive_writer:
            with self._start_command(
                argv, stderr_summary, program.success_codes, capture_stdout=program.writes_to_stdout
            ) as process:
                if archive_writer:
                    assert process.stdout
                    archive_writer.copy_stream(process.stdout)
            yield ProgramWriteResult(
                archive_writer,
                stderr_summary.unreadable_count,
                self._report_omitted_files(process.returncode, stderr_summary),
            )

    def _report_omitted_files(self, exit_code: int, stderr_summary: WriteStderrSummary) -> str | None:
        """Add the messages about omitted files in `stderr_summary` to `transcript`, and return a warning.

        Return None if neither they nor the program's `exit_code` indicate an omitted file.
        """
        if stderr_summary.unreadable_count:
            self.transcript += stderr_summary.unreadable_messages
            directory_messages = list(filter(has_directory_path, stderr_summary.unreadable_messages))
            return format_unreadable_warning(
                stderr_summary.unreadable_count - len(directory_messages),
                (directory_messages or stderr_summary.unreadable_messages)[0],
                len(directory_messages),
            )
        if exit_code == self.program.warning_code and not stderr_summary.ignored_count:
            self.transcript += stderr_summary.last_messages
            exit_message = self._format_exit_message(self.program.name, exit_code, stderr_summary)
            return f"Files may have been left out. {exit_message}"
        return None

    def iter_members(self, backup_path: BackupPath) -> Iterator[Member]:
        """Yield the members of `backup_path`. Raise BackupFailed at a path that is not safe to extract."""
        with self.open_command_output(self.program.build_list_command(backup_path)) as output:
            try:
                yield from iter_validated_members(self.program.iter_listing_members(output))
            except ValueError, KeyError:
                raise ProgramFailedError(f"The listing from {self.program.name} cannot be parsed.") from None

    def verify_new_backup(self, backup_path: BackupPath, archive_writer: ArchiveWriter | None) -> None:
        """Read every byte of `backup_path`, and raise ProgramFailedError if it is damaged.

        `archive_writer` is from the result of `write_backup`.
        """
        check_command = self.program.build_check_command(backup_path, read_only=False)
        with self._start_command(check_command, StderrSummary(self.program)) if check_command else nullcontext():
            if archive_writer:
                self._verify_file(backup_path.archive, "xxh3", archive_writer.xxh3)
                with files.translate_os_errors("read", backup_path.archive, ProgramFailedError):
                    if archive_writer.wait_for_sha256() is None:
                        raise _build_mismatch_error(backup_path.archive)
            else:
                self.verify_checksums(backup_path, None)

    def verify_checksums(self, backup_path: BackupPath, archive_sha256: str | None) -> None:
        """Verify the files of `backup_path` without the program or its password.

        `archive_sha256` is the expected checksum of a tar archive. Raise ProgramFailedError on a mismatch.
        """
        for path, expected_checksum in self.program.iter_expected_checksums(backup_path, archive_sha256):
            self._verify_file(path, "sha256", expected_checksum)

    def _verify_file(self, path: Path, algorithm: Algorithm, expected_checksum: str) -> None:
        with files.translate_os_errors("read", path, ProgramFailedError):
            actual_checksum = compute_file_checksum(path, algorithm, self._processes.raise_if_signalled)
        if actual_checksum != expected_checksum:
            raise _build_mismatch_error(path)

    def extract_backup(
        self,
        backup_path: BackupPath,
        selection: ExtractSelection,
        target_directory: Path,
        is_ignorable: Callable[[str], object],
    ) -> None:
        """Extract `selection` from `backup_path` into `target_directory`.

        A failure counts as a success if the program printed messages and `is_ignorable` accepted all of them.
        """
        stderr_summary = StderrSummary(self.program, is_ignorable)
        argv = self.program.build_extract_command(backup_path, selection, target_directory.absolute(), self._version)
        try:
            with self._start_command(
                argv, stderr_summary, cwd=self.program.get_extract_working_directory(target_directory)
            ):
                pass
        except ProgramFailedError:
            if stderr_summary.last_messages or not stderr_summary.ignored_count:
                raise

    @contextmanager
    def open_command_output(self, argv: Argv) -> Iterator[IO[bytes]]:
        """Run `argv`, and yield its standard output."""
        with self._start_command(argv, StderrSummary(self.program), capture_stdout=True) as process:
            assert process.stdout
            yield process.stdout

    def _select_executable(self) -> None:
        """Select the program's first executable that has a supported version. Raise BackupFailed if there is none."""
        program, error_messages = self.program, []
        for executable in (program.name, *program.fallback_executables):
            self._executable = executable
            if error_message := diagnose_command(executable):
                error_messages.append(error_message)
                continue
            try:
                version_line = os.fsdecode(self._capture_output([program.name, program.version_option])).partition(
                    "\n"
                )[0]
            except ProgramFailedError as error:  # OpenBSD's tar has no --version
                error_messages.append(str(error))
                continue
            if version_match := re.search(program.version_pattern, version_line):
                self._version = int(version_match[1]), int(version_match[2])
                return
            marked_version = mark_sensitive_text(version_line.strip()[:100])
            error_messages.append(f"The installed {executable} has an unsupported version{marked_version}.")
        raise BackupFailed(f"{error_messages[0]} Install {program.supported_versions}.")

    def _read_password(self) -> str | None:
        """Return the password that the program would read now, or None if it has none.

        Raise BackupFailed if the password file or command fails.
        """
        program = self.program
        variable_name = next((name for name in program.password_variables if name in self._environment), None)
        if variable_name is None:
            return None
        value = self._environment[variable_name]
        try:
            if variable_name == program.password_file_variable:
                return program.decode_password(files.read_bytes(Path(value), MAX_PASSWORD_MEGABYTES, BackupFailed))
            if variable_name == program.password_command_variable:
                return program.decode_password(self._capture_output(shlex.split(value) or [""], redact_arguments=True))
        except (BackupFailed, ValueError) as error:
            raise BackupFailed(f"{variable_name} gave no password. {error}") from None
        return value

    def _capture_output(self, argv: Argv, *, redact_arguments: bool = False) -> bytes:
        """Run `argv`, and return its standard output. If `redact_arguments` is true, only `argv[0]` is logged."""
        with self._start_command(
            argv, StderrSummary(self.program), capture_stdout=True, redact_arguments=redact_arguments
        ) as process:
            return process.communicate()[0]

    def run_command(self, argv: Argv | None) -> None:
        """Run `argv`. None means that the program has no command for the operation."""
        if argv:
            with self._start_command(argv, StderrSummary(self.program)):
                pass

    @contextmanager
    def _start_command(
        self,
        argv: Argv,
        stderr_summary: StderrSummary,
        success_codes: Collection[int] = (0,),
        *,
        capture_stdout: bool = False,
        cwd: Path | None = None,
        redact_arguments: bool = False,
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Start `argv` in `cwd`, and yield the process. `stderr_summary` receives its standard error.

        Standard output is piped if `capture_stdout` is true, and `redact_arguments` omits the arguments from the log.
        At the end of the `with` block, wait for the process, and raise unless its exit code is in `success_codes`.
        """
        if argv[0] == self.program.name:
            argv = [self._executable, *argv[1:]]
        environment = (
            self._environment
            | {"TMPDIR": str(self.scratch_directory)}
            | self.program.build_environment(self._cache_directory)
        )
        stdout = subprocess.PIPE if capture_stdout else subprocess.DEVNULL
        try:
            with (
                stderr_summary.open_pipe() as stderr,
                self._processes.start_process(
                    argv,
                    environment,
                    cwd=cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    redact_arguments=redact_arguments,
                ) as process,
            ):
                yield process
        except ProcessNotStartedError as error:  # an earlier command may have changed the disk
            raise BackupFailed(str(error)) from None
        if process.returncode not in success_codes:
            self.transcript += stderr_summary.last_messages
            raise self._build_exit_error(argv[0], process.returncode, stderr_summary)

    def _build_exit_error(self, command: str, exit_code: int, stderr_summary: StderrSummary) -> HanoiError:
        """Return the exception for `command` having failed with `exit_code`.

        No program has an exit code for a full disk, so that is detected from `stderr_summary`.
        """
        description = self._format_exit_message(command, exit_code, stderr_summary)
        if stderr_summary.no_space_message is None:
            return ProgramFailedError(description)
        if _is_out_of_space(self.scratch_directory, stderr_summary.no_space_message):
            return BackupFailed(
                f"The temporary directory {self.scratch_directory.parent} is full. "
                f"Free some space there, or set TMPDIR. {description}"
            )
        if _is_out_of_space(self._cache_directory, stderr_summary.no_space_message):
            return BackupFailed(f"The disk with the cache directory {self._cache_directory} is full. {description}")
        return MediumFullError(description)

    def _format_exit_message(self, command: str, exit_code: int, stderr_summary: StderrSummary) -> str:
        cause = stderr_summary.format_cause()
        return f"{command} exited with {exit_code}{mark_sensitive_text(cause) if cause else ', and gave no reason'}."


def format_unreadable_warning(file_count: int, first_message: str, directory_count: int = 0) -> str:
    """Return a warning about `file_count` unreadable files and `directory_count` unreadable directories.

    `first_message` is the program's message about one of them.
    """
    count_phrases = [format_count(file_count, "file", "files")] if file_count else []
    if directory_count:
        count_phrases.append(
            format_count(directory_count, "directory and all its files", "directories and all their files")
        )
    remaining_count = file_count + directory_count - 1
    marked_message = mark_sensitive_text(
        truncate_message(first_message) + (f" (and {remaining_count:,} more)" if remaining_count else "")
    )
    return f"{' and '.join(count_phrases)} could not be read{marked_message}."


def create_prepared_runner(program_name: str, processes: ProcessGroup, scratch_directory: Path) -> ProgramRunner:
    """Return a prepared runner for `program_name` from a manifest. Raise BackupFailed if it is unusable."""
    if program_name not in PROGRAMS:
        raise BackupFailed(f"A backup on the disk was made with {program_name}. Upgrade hanoi-rotation.")
    runner = ProgramRunner(PROGRAMS[program_name], processes, scratch_directory)
    runner.prepare_program()
    return runner


def _build_mismatch_error(path: Path) -> ProgramFailedError:
    return ProgramFailedError(f"{path} does not match its checksum.")


def _is_out_of_space(directory: Path, message: str) -> bool:
    """Return True if the out-of-space error `message` is about `directory`."""
    return str(directory) in message or (directory.is_dir() and shutil.disk_usage(directory).free < BLOCK_SIZE)
