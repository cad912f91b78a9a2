"""A started backup: inspecting the disk after the write, and recording the result."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import DoneRecord, FailedRecord, StartedRecord, UndoRecord
from hanoi_rotation.core.updates.record_builders import RecordRequest
from hanoi_rotation.errors import (
    BackupFailed,
    ConfigError,
    HanoiError,
    JournalError,
    MediumError,
    UsageError,
    emit_warning,
)
from hanoi_rotation.job.backup.refusals import build_result_from_started_record, record_refusal
from hanoi_rotation.job.disk.journal_notes import to_journal_note
from hanoi_rotation.job.disk.metadata_directory import LabelFile, MetadataDirectory
from hanoi_rotation.job.programs.processes import ProcessNotStartedError
from hanoi_rotation.journal.journal_file import Journal
from hanoi_rotation.persistence.rotation_store import (
    RotationStore,
    Transaction,
    add_requested_record,
    add_validated_record,
)
from hanoi_rotation.system import disks


class TargetDisk(NamedTuple):
    """The mounted disk to write to. Its label file belongs to this rotation."""

    metadata_directory: MetadataDirectory
    label_file: LabelFile
    is_still_mounted: Callable[[], bool]
    is_duplicate: bool  # a second disk with the label of one in the journal
    had_files: bool  # at the time of the probe

    def is_connected(self) -> bool:
        """Return True if the disk is still mounted, and its label file can be read."""
        try:
            return self.is_still_mounted() and self.metadata_directory.read_label() == self.label_file
        except MediumError:
            return False

    def format_disconnected_error(self, *, is_backup_started: bool) -> str:
        """Return the error message for a disconnected disk. `is_backup_started` selects "during" or "before"."""
        preposition = "during" if is_backup_started else "before"
        return (
            f"The disk at {self.metadata_directory.mount_point} was disconnected or changed {preposition} the backup."
        )


class DiskState(NamedTuple):
    """The disk's state after a write. Every field except `error_message` is stored in the result record."""

    error_message: str | None = None  # the reason that the backup is invalid
    swapped_disk_label: str | None = None
    copied_record_id: str | None = None
    mount_point: str | None = None
    used_bytes: int | None = None
    capacity_bytes: int | None = None


class BackupAttempt:
    """Records the result of one `started` record. Created by `WriteApproval.start_attempt`.

    Write inside `record_failure_on_error`, then call `confirm_disk` and `record_success`. The journal is not locked
    during the write, so a user can still record a hold.
    """

    def __init__(
        self,
        rotation_store: RotationStore,
        disk: TargetDisk | None,
        started_record: StartedRecord,
        exit_stack: ExitStack,
    ) -> None:
        """Initialize the attempt for `started_record`. `disk` is None for a tape.

        The final journal copy is written to `disk` when `exit_stack` closes.
        """
        self.started_record = started_record
        self.log_file: str | None = None  # the program's log file, for the result record
        self._rotation_store, self._disk, self._exit_stack = rotation_store, disk, exit_stack

    @contextmanager
    def record_failure_on_error(self) -> Iterator[None]:
        """Record an exception in the `with` block as a failed backup, and re-raise it.

        If the command never started, undo the `started` record and raise BackupRefused instead.
        """
        try:
            yield
        except ProcessNotStartedError as error:
            with self._rotation_store.open_transaction() as transaction:
                self.undo_start(transaction)
                refusal = record_refusal(transaction, str(error), self.started_record.day)
                with suppress(MediumError):
                    self.copy_journal_to_disk(transaction.journal)
            raise refusal from None
        except BaseException as error:
            # The message of any exception other than HanoiError may contain the name of a backed-up file.
            cause = str(error) if isinstance(error, HanoiError) else f"It ended with {type(error).__name__}."
            self._record_failure(cause, self._inspect_disk())
            raise

    def undo_start(self, transaction: Transaction) -> None:
        """Undo the `started` record in `transaction`. Only valid if the medium was not modified."""
        add_requested_record(
            transaction, RecordRequest(UndoRecord.event, (self.started_record.id,), transaction.origin)
        )

    def confirm_disk(self, hint: str) -> DoneRecord:
        """Flush the disk, and return the `done` record for `record_success`.

        If the disk was removed or cannot be flushed, record a failure and raise BackupFailed with `hint` appended.
        """
        disk_state = self._inspect_disk()
        if disk_state.error_message:
            self._record_failure("", disk_state)
            raise BackupFailed(f"{disk_state.error_message} {hint}")
        return self.build_result_record(DoneRecord, disk_state)

    def record_success(self, done_record: DoneRecord) -> None:
        with self.add_hint_to_journal_errors(done_record), self._rotation_store.open_transaction() as transaction:
            self.add_result_record(transaction, done_record)

    def add_result_record(self, transaction: Transaction, result_record: DoneRecord | FailedRecord) -> None:
        """Add `result_record` to `transaction` with the transaction's timestamp, and commit it."""
        common_fields = transaction.origin.build_common_fields(
            result_record.day, result_record.number, to_journal_note(result_record.note)
        )
        add_validated_record(transaction, replace(result_record, **common_fields))
        transaction.commit()
        is_disk_flushed = result_record.capacity is not None
        if is_disk_flushed:  # copy the journal last, after erasing has freed space
            self._exit_stack.callback(self._copy_final_journal, transaction.journal)

    @contextmanager
    def add_hint_to_journal_errors(self, result_record: DoneRecord | FailedRecord) -> Iterator[None]:
        """Re-raise a journal or config error in the `with` block with the command that records `result_record`."""
        try:
            yield
        except (ConfigError, JournalError, UsageError) as error:
            # `record done` can only record a complete backup in the mode of the `started` record.
            matches_start = self.started_record.append == result_record.append and not result_record.is_incomplete
            event = result_record.event if matches_start else FailedRecord.event
            options = ["--date", result_record.day, *(["--append"] if self.started_record.append else [])]
            command = self._rotation_store.command_formatter.format_command(
                "record", event, labels=[self.started_record.medium], options=options
            )
            raise JournalError(
                f"{error}\nThe result of the backup is not recorded. Fix the error above, and then run: {command}"
            ) from None

    def build_result_record[Result: (DoneRecord, FailedRecord)](
        self, record_type: type[Result], disk_state: DiskState
    ) -> Result:
        """Return the `record_type` record that completes `started_record`, with the fields of `disk_state`."""
        return replace(
            build_result_from_started_record(self.started_record, record_type),
            swapped_for=disk_state.swapped_disk_label,
            copied_record_id=disk_state.copied_record_id,
            mount_point=disk_state.mount_point,
            used_bytes=disk_state.used_bytes,
            capacity=disk_state.capacity_bytes,
            log_file=self.log_file,
        )

    def copy_journal_to_disk(self, journal: Journal) -> None:
        """Write `journal` and the config to the disk. Raise MediumError if it is disconnected or not writable."""
        if self._disk:
            if not self._disk.is_still_mounted():  # otherwise the label file would be written to the mount point
                raise MediumError(self._disk.format_disconnected_error(is_backup_started=True))
            if self._disk.metadata_directory.read_label() is None:  # deleted by the custom command
                self._disk.metadata_directory.write_label(self._disk.label_file)
            self._disk.metadata_directory.write_metadata_copy(self._rotation_store.config, journal)

    def _record_failure(self, cause: str, disk_state: DiskState) -> None:
        if disk_state.error_message and disk_state.error_message not in cause:
            cause = f"{cause} {disk_state.error_message}".strip()
        failed_record = replace(self.build_result_record(FailedRecord, disk_state), note=cause)
        with self.add_hint_to_journal_errors(failed_record), self._rotation_store.open_transaction() as transaction:
            self.add_result_record(transaction, failed_record)

    def _inspect_disk(self) -> DiskState:
        """Check that the same disk is still mounted, flush it, and return its state and usage."""
        if self._disk is None:
            return DiskState()
        metadata_directory, label_file = self._disk.metadata_directory, self._disk.label_file
        try:
            current_label_file = metadata_directory.read_label()
        except MediumError as error:
            return DiskState(error_message=str(error))
        if current_label_file not in (None, label_file) or not self._disk.is_still_mounted():
            other_label = None
            if current_label_file and current_label_file != label_file:
                other_label = current_label_file.label if current_label_file.rotation == label_file.rotation else None
            return DiskState(
                self._disk.format_disconnected_error(is_backup_started=True), swapped_disk_label=other_label
            )
        copied_record_id = self._sync_started_record(metadata_directory)
        try:
            disks.flush_filesystem(metadata_directory.mount_point)
            disk_usage = shutil.disk_usage(metadata_directory.mount_point)
        except OSError as error:
            return DiskState(
                f"The backup could not be flushed to the disk: {error.strerror}.", copied_record_id=copied_record_id
            )
        mount_point = escape_control_characters(str(metadata_directory.mount_point))
        return DiskState(
            copied_record_id=copied_record_id,
            mount_point=mount_point,
            used_bytes=disk_usage.used,
            capacity_bytes=disk_usage.used + disk_usage.free,
        )

    def _sync_started_record(self, metadata_directory: MetadataDirectory) -> str | None:
        """Copy the journal to `metadata_directory` if its journal copy lacks the `started` record.

        Return that record's id, or None on failure. The next run searches for the id to distinguish this disk from a
        duplicate.
        """
        try:
            if not metadata_directory.has_journal_record(self.started_record.id):
                self.copy_journal_to_disk(self._rotation_store.load_journal())
        except HanoiError:
            return None
        return self.started_record.id

    def _copy_final_journal(self, journal: Journal) -> None:
        try:
            if self._disk and self._disk.is_still_mounted():
                self.copy_journal_to_disk(journal)
        except MediumError as error:
            emit_warning(f"{error} The disk's copy of the journal lacks the result of this backup.")
