"""`run --with`: write a new backup, verify it, record it, and only then erase the old backup.

A disk's last intact backup is not erased until its replacement is written, verified and complete. The only exception is
--erase-first.
"""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path

from hanoi_rotation.core.diagnostics.disk_health import (
    find_disk_capacity_warning,
    find_repository_size_warning,
)
from hanoi_rotation.core.model.records import DoneRecord, ErasedRecord, FailedRecord
from hanoi_rotation.core.queries.reasons import Answer
from hanoi_rotation.core.queries.reports import Mode
from hanoi_rotation.core.updates.record_validation import validate_system_clock
from hanoi_rotation.errors import (
    BackupFailed,
    HanoiError,
    IncompleteBackupError,
    MediumError,
    MediumFullError,
    emit_warning,
)
from hanoi_rotation.job.backup import failure_messages
from hanoi_rotation.job.backup.appending import append_backup
from hanoi_rotation.job.backup.arguments import BackupArguments, diagnose_source, resolve_program, resolve_sources
from hanoi_rotation.job.backup.attempt import BackupAttempt, DiskState
from hanoi_rotation.job.backup.completeness import UNRESTRICTED_BASELINE, compute_size_baseline
from hanoi_rotation.job.backup.erasing import EraseNotAllowedError, open_erase_transaction, select_backups_to_erase
from hanoi_rotation.job.backup.password_check import PasswordState, check_password, confirm_password
from hanoi_rotation.job.backup.preflight import Destination, Preflight, WriteApproval
from hanoi_rotation.job.backup.refusals import record_refusal
from hanoi_rotation.job.backup.source_mounts import SourceMounts, keep_sources_mounted
from hanoi_rotation.job.backup.strategy_inputs import (
    collect_strategy_inputs,
)
from hanoi_rotation.job.backup.write_strategy import (
    StrategyInputs,
    WriteStrategy,
    select_write_strategy,
    should_replace_old_backups,
)
from hanoi_rotation.job.backup.writer import BackupSpec, BackupWriter, NewBackup
from hanoi_rotation.job.disk.backup_store import BackupStore, StoredBackup, compute_directory_size
from hanoi_rotation.job.disk.cache import RotationCache
from hanoi_rotation.job.disk.journal_notes import to_journal_note
from hanoi_rotation.job.disk.manifest import BackupSource
from hanoi_rotation.job.disk.verification import list_done_records, record_missing_backups
from hanoi_rotation.job.programs.processes import ProcessGroup
from hanoi_rotation.job.programs.runner import ProgramRunner, create_scratch_directory
from hanoi_rotation.persistence.rotation_store import RotationStore, Transaction

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackupMade:
    """A complete, verified backup."""

    label: str
    date: date
    mode: Mode
    folder: Path
    warnings: tuple[str, ...]


def run_backup(
    rotation_store: RotationStore, arguments: BackupArguments, processes: ProcessGroup | None = None
) -> BackupMade:
    """Create today's backup for `rotation_store` with `arguments`, and return it.

    Child processes are started in `processes`. Raise BackupNotDue, BackupRefused or BackupFailed.
    """
    program, sources = resolve_program(arguments), resolve_sources(arguments)
    processes = processes or ProcessGroup()
    with ExitStack() as exit_stack:
        preflight = Preflight(
            rotation_store, Destination(arguments.mount_points, loaded_label=None, or_append=True), exit_stack
        )
        processes.lock_descriptor = preflight.lock_descriptor
        scratch_directory = exit_stack.enter_context(create_scratch_directory(str(rotation_store.run_lock_path)))
        runner = ProgramRunner(program, processes, scratch_directory)
        if arguments.allow_shrink:
            preflight.record_allow_shrink()
        if arguments.accept_new_password:
            _confirm_new_password(rotation_store, runner)
        with rotation_store.open_transaction() as transaction:
            approval = preflight.approve_write(transaction, [partial(_diagnose_all_sources, arguments.sources)])
        exit_stack.enter_context(keep_sources_mounted(sources.values()))
        return BackupRun(rotation_store, approval, runner, arguments, sources).execute_backup()


def _confirm_new_password(rotation_store: RotationStore, runner: ProgramRunner) -> None:
    """Record the password of `runner` as confirmed in `rotation_store`, even if no backup is due.

    Raise BackupRefused if the program or its password is unusable.
    """
    validate_system_clock(rotation_store.load_timeline())
    try:
        runner.prepare_for_backup()
    except BackupFailed as error:
        with rotation_store.open_transaction() as transaction:
            raise record_refusal(transaction, str(error)) from None
    confirm_password(rotation_store, runner)


def _diagnose_all_sources(sources: Sequence[Path]) -> str | None:
    """Return the first error message if all `sources` are empty or unreadable, else None."""
    error_messages = [diagnose_source(source) for source in sources]
    return error_messages[0] if all(error_messages) else None


class BackupRun:
    """One approved backup. `execute_backup` is the entry point, and the other methods are its steps."""

    def __init__(
        self,
        rotation_store: RotationStore,
        approval: WriteApproval,
        runner: ProgramRunner,
        arguments: BackupArguments,
        sources: dict[str, BackupSource],
    ) -> None:
        assert approval.disk
        self._rotation_store, self._approval = rotation_store, approval
        self._runner, self._arguments = runner, arguments
        self._disk, self._label = approval.disk, approval.label
        timeline = rotation_store.load_timeline()
        self._backup_store, self._cache = BackupStore(self._disk.metadata_directory), RotationCache(timeline)
        baseline = UNRESTRICTED_BASELINE if arguments.allow_shrink else compute_size_baseline(timeline.journal_index)
        self._backup_spec = BackupSpec(
            sources, arguments.program_options, SourceMounts(sources), baseline, timeline.now
        )
        self._writer = BackupWriter(runner, self._disk, self._cache, self._backup_spec)
        self._password_state = PasswordState(runner.program.name)
        self._old_backups: list[StoredBackup] = []  # this rotation's backups on the disk
        self._erased_backups: list[StoredBackup] = []  # erased before the new backup was recorded
        self._warnings: list[str] = []

    def execute_backup(self) -> BackupMade:
        """Collect the inputs, select the strategy, write and record the backup, and return the result."""
        with self._convert_errors_to_refusal():
            self._prepare_program_and_disk()
            strategy_inputs = collect_strategy_inputs(
                self._rotation_store.load_timeline(),
                self._label,
                self._backup_spec,
                is_full_due=self._approval.answer is Answer.WRITE,
                erase_first=self._arguments.erase_first,
                has_old_backups=bool(self._old_backups),
                is_password_changed=self._password_state.is_changed,
            )
            strategy = select_write_strategy(strategy_inputs)
            log.debug("The write strategy is %s, from %s", strategy.name, strategy_inputs)
            if strategy is WriteStrategy.ERASE_FIRST:
                self._run_trial_backup()
        sequence_number = 1 + max((backup.entry.number for backup in self._old_backups), default=0)
        try:
            with ExitStack() as failure_handlers:
                attempt = self._start_attempt(strategy, strategy_inputs, failure_handlers)
                day = attempt.started_record.day
                if strategy is WriteStrategy.APPEND:
                    new_backup = append_backup(
                        self._rotation_store,
                        self._writer,
                        self._label,
                        self._list_openable_backups(),
                        day,
                        sequence_number,
                    )
                else:
                    new_backup = self._write_full_backup(day, sequence_number, strategy_inputs)
            done_record = self._commit_backup(attempt, new_backup, strategy)
        finally:
            with suppress(HanoiError):  # an unreadable journal or config is already being reported
                self._cache.delete_unused_files(self._rotation_store.load_timeline())
        return self._report_result(done_record, new_backup)

    def _prepare_program_and_disk(self) -> None:
        """Validate the program, delete unfinished backups, load the old backups, and check the password."""
        self._runner.prepare_for_backup()
        if inaccessible_directories := self._backup_store.list_inaccessible_directories():
            self._emit_warning(failure_messages.format_chown_hint(inaccessible_directories))
        self._backup_store.delete_unfinished_backups()
        rotation_ids = self._rotation_store.get_rotation_ids()
        self._old_backups = [
            backup for backup in self._backup_store.list_backups() if backup.rotation_id in rotation_ids
        ]
        if not self._disk.is_connected():  # its backups would be recorded as missing
            raise MediumError(self._disk.format_disconnected_error(is_backup_started=False))
        if not inaccessible_directories and not self._disk.is_duplicate:
            record_missing_backups(self._rotation_store, self._label, self._old_backups)
        self._password_state = check_password(self._rotation_store, self._runner, self._label, self._old_backups)

    def _list_openable_backups(self) -> list[StoredBackup]:
        """Return the old backups, excluding those whose recorded password differs from the current one."""
        done_records = self._rotation_store.load_timeline().compute_current_inventory().list_done_records(self._label)
        return self._password_state.filter_openable_backups(self._old_backups, done_records)

    def _run_trial_backup(self) -> None:
        try:
            self._writer.write_trial_backup()
        except (BackupFailed, MediumError) as error:
            raise BackupFailed(f"A small trial backup failed. {error}") from None

    def _start_attempt(
        self, strategy: WriteStrategy, strategy_inputs: StrategyInputs, failure_handlers: ExitStack
    ) -> BackupAttempt:
        """Add the `started` record, register the error handlers on `failure_handlers`, and return the attempt.

        If `strategy` is ERASE_FIRST, also erase the old backups. `strategy_inputs` selects the hint for a full disk.
        """
        is_erasing = strategy is WriteStrategy.ERASE_FIRST
        transaction_context = (
            self._open_erase_transaction(self._old_backups) if is_erasing else self._rotation_store.open_transaction()
        )
        try:
            with transaction_context as transaction:
                self._approval.revalidate_decision(transaction)
                attempt = self._approval.start_attempt(
                    transaction, is_non_destructive=strategy is WriteStrategy.WRITE_THEN_ERASE
                )
                failure_handlers.enter_context(attempt.record_failure_on_error())
                failure_handlers.enter_context(self._handle_write_failure(attempt, strategy_inputs))
                if is_erasing:
                    self._track_erased_backups(self._old_backups)
        except EraseNotAllowedError:  # a hold was recorded concurrently, so `revalidate_decision` will raise
            return self._start_attempt(WriteStrategy.WRITE_THEN_ERASE, strategy_inputs, failure_handlers)
        return attempt

    def _write_full_backup(self, day: date, sequence_number: int, strategy_inputs: StrategyInputs) -> NewBackup:
        """Write the backup of `day` to a new directory, and return it.

        If the disk is full, free space and retry once, unless `strategy_inputs.is_password_changed` is true.
        """
        try:
            return self._writer.write_backup(day, sequence_number)
        except MediumFullError:
            self._backup_store.delete_unfinished_backups()
            keep_complete_backups = bool(strategy_inputs.empty_source_paths or strategy_inputs.last_missing_parts)
            if strategy_inputs.is_password_changed or not self._free_disk_space(
                keep_complete_backups=keep_complete_backups
            ):
                raise
        return self._writer.write_backup(day, sequence_number)

    def _free_disk_space(self, *, keep_complete_backups: bool) -> bool:
        """Erase the backups that `select_backups_to_erase` returns. Return True if any was erased.

        If `keep_complete_backups` is true, only incomplete backups are erased.
        """
        backups_to_erase = select_backups_to_erase(
            self._rotation_store,
            self._runner,
            self._label,
            self._old_backups,
            self._list_openable_backups(),
            keep_complete_backups=keep_complete_backups,
        )
        if not backups_to_erase:
            return False
        try:
            with self._open_erase_transaction(backups_to_erase) as transaction:
                record_ids = tuple(
                    record.id for record in list_done_records(transaction.timeline, self._label, backups_to_erase)
                )
                common_fields = transaction.origin.build_common_fields(transaction.timeline.today)
                transaction.add_records([ErasedRecord(**common_fields, medium=self._label, backups=record_ids)])
                self._track_erased_backups(backups_to_erase)
        except EraseNotAllowedError:  # a hold was recorded concurrently
            return False
        return True

    def _open_erase_transaction(self, backups: Sequence[StoredBackup]) -> AbstractContextManager[Transaction]:
        return open_erase_transaction(self._rotation_store, self._backup_store, self._label, backups)

    def _track_erased_backups(self, backups: Sequence[StoredBackup]) -> None:
        """Move `backups` from `_old_backups` to `_erased_backups`, so that an error message can list them."""
        self._erased_backups += backups
        self._old_backups = [backup for backup in self._old_backups if backup not in backups]

    def _commit_backup(self, attempt: BackupAttempt, new_backup: NewBackup, strategy: WriteStrategy) -> DoneRecord:
        """Record `new_backup` as the result of `attempt`, and return its `done` record.

        If it is complete and `strategy` is not APPEND, erase the old backups.
        """
        for warning in (*new_backup.warnings, *self._iter_missing_source_warnings()):
            self._emit_warning(warning)
        self._save_program_messages(attempt)
        program, stored_backup = self._runner.program, new_backup.stored_backup
        done_record = replace(
            attempt.confirm_disk(hint=self._format_old_backups_status()),
            program=program.name,
            erase_first=self._arguments.erase_first,
            directory=stored_backup.directory.name,
            backup_name=stored_backup.entry.name,
            total=new_backup.stats.total_stats,
            sources=dict(new_backup.stats.source_stats),
            mounts=dict(new_backup.stats.mount_point_stats) or None,
            missing_parts=stored_backup.entry.missing,
            stable_samples=new_backup.stable_samples or None,
            lost_files=new_backup.lost_file_counts or None,
            password_check=self._password_state.check_value,
            password_changed=self._password_state.is_changed,
            warnings=tuple(map(to_journal_note, self._warnings)),
            repository_size=compute_directory_size(stored_backup.directory) if program.shares_storage else None,
        )
        if not should_replace_old_backups(strategy, done_record):
            return self._record_as_append(attempt, done_record, strategy)
        try:
            return self._record_as_full_backup(attempt, done_record, new_backup)
        except EraseNotAllowedError:  # a hold was recorded concurrently, so the old backups are retained
            return self._record_as_append(attempt, done_record, strategy)

    def _record_as_full_backup(
        self, attempt: BackupAttempt, done_record: DoneRecord, new_backup: NewBackup
    ) -> DoneRecord:
        """Record `done_record` as a complete full backup, erase the old backups, and return the final record."""
        freed_bytes = sum(map(compute_directory_size, {backup.directory for backup in self._old_backups}))
        done_record = replace(
            done_record,
            size=compute_directory_size(new_backup.stored_backup.directory),
            used_bytes=max(0, (done_record.used_bytes or 0) - freed_bytes),
        )
        try:
            with (
                attempt.add_hint_to_journal_errors(done_record),
                self._open_erase_transaction(self._old_backups) as transaction,
            ):
                attempt.add_result_record(transaction, done_record)
        except MediumError as error:
            cause = error if self._disk.is_connected() else self._disk.format_disconnected_error(is_backup_started=True)
            emit_warning(f"The new backup is good, but the old one could not be erased. {cause}")
        return done_record

    def _record_as_append(self, attempt: BackupAttempt, done_record: DoneRecord, strategy: WriteStrategy) -> DoneRecord:
        """Record `done_record` as an append, even if the backup has its own directory. Return the final record.

        The disk's other backups then remain in the inventory.
        """
        done_record = replace(done_record, append=True, non_destructive=False, early_for=None)
        with attempt.add_hint_to_journal_errors(done_record), self._rotation_store.open_transaction() as transaction:
            if strategy is WriteStrategy.ERASE_FIRST and self._erased_backups:
                # The full backup that was started needs a result record too.
                note = "The old backup was erased, and the new one only counts as an append."
                attempt.add_result_record(
                    transaction, replace(attempt.build_result_record(FailedRecord, DiskState()), note=note)
                )
            attempt.add_result_record(transaction, done_record)
        with suppress(MediumError):
            self._backup_store.delete_unfinished_backups()
        return done_record

    def _report_result(self, done_record: DoneRecord, new_backup: NewBackup) -> BackupMade:
        """Emit the final warnings for `new_backup`, and return the result.

        Raise IncompleteBackupError if `done_record` is incomplete.
        """
        if new_backup.warnings and done_record.log_file:
            emit_warning(f"The program's messages are in {done_record.log_file}.")
        timeline = self._rotation_store.load_timeline()
        capacity_warning = None if done_record.append else find_disk_capacity_warning(timeline)
        if space_warning := capacity_warning or find_repository_size_warning(timeline):
            self._emit_warning(f"{space_warning[0].upper()}{space_warning[1:]}.")
        if done_record.is_incomplete:
            raise IncompleteBackupError(
                failure_messages.format_incomplete_error(
                    done_record, self._format_old_backups_status(), self._rotation_store.command_formatter
                )
            )
        mode = Mode.APPEND if done_record.append else Mode.FULL
        return BackupMade(self._label, done_record.day, mode, new_backup.stored_backup.directory, tuple(self._warnings))

    def _format_old_backups_status(self) -> str:
        return failure_messages.format_old_backups_status(self._label, self._old_backups, self._erased_backups)

    def _emit_warning(self, warning: str) -> None:
        """Emit `warning` immediately, so that a later failure cannot suppress it, and store it for the result."""
        self._warnings.append(warning)
        emit_warning(warning)

    def _save_program_messages(self, attempt: BackupAttempt) -> None:
        if self._runner.transcript:
            log_name = f"{attempt.started_record.day}-{attempt.started_record.id}"
            attempt.log_file = self._cache.save_messages(log_name, self._runner.transcript)

    def _iter_missing_source_warnings(self) -> Iterator[str]:
        for source_name, source in self._backup_spec.sources.items():
            if not os.path.lexists(source.path):
                yield f"The source {source_name} was not found. Mount it, or remove that --source from the command."

    @contextmanager
    def _convert_errors_to_refusal(self) -> Iterator[None]:
        """Record an error in the `with` block, which precedes the start, and raise it as BackupRefused."""
        try:
            yield
        except (BackupFailed, MediumError, OSError) as error:
            with self._rotation_store.open_transaction() as transaction:
                self._approval.validate_disk_connected(transaction)
                if isinstance(error, MediumError):
                    refusal = self._approval.record_unwritable_disk_failure(transaction, str(error))
                else:
                    refusal = record_refusal(transaction, str(error))
            raise refusal from None

    @contextmanager
    def _handle_write_failure(self, attempt: BackupAttempt, strategy_inputs: StrategyInputs) -> Iterator[None]:
        """On an error in the `with` block, delete the unfinished backup and save the program's messages in `attempt`.

        Raise BackupFailed with the status of the old backups and a hint based on `strategy_inputs`. An unexpected
        exception propagates unchanged.
        """
        try:
            yield
        except BaseException as error:
            with suppress(MediumError):
                self._backup_store.delete_unfinished_backups()
            self._save_program_messages(attempt)
            old_backups_status = self._format_old_backups_status()
            is_expected_error = isinstance(error, BackupFailed | MediumError | OSError)
            if is_expected_error and not self._disk.is_connected():  # the disconnection is the cause of `error`
                raise BackupFailed(
                    f"{self._disk.format_disconnected_error(is_backup_started=True)} {old_backups_status} "
                    "Connect it, and run the backup again."
                ) from None
            if isinstance(error, MediumFullError):
                foreign_usage = failure_messages.format_foreign_disk_usage(
                    self._disk.metadata_directory, self._old_backups
                )
                inaccessible_directories = self._backup_store.list_inaccessible_directories()
                hint = (
                    failure_messages.format_chown_hint(inaccessible_directories)
                    if inaccessible_directories
                    else failure_messages.format_disk_full_hint(strategy_inputs, self._runner.program.name)
                )
                sentences = [f"{self._label} is full.", str(error), old_backups_status, foreign_usage, hint]
                raise BackupFailed(" ".join(filter(None, sentences))) from None
            if is_expected_error:
                raise BackupFailed(f"{error} {old_backups_status} Fix the cause, and run the backup again.") from None
            raise
