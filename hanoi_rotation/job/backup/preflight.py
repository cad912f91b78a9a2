"""The steps of every `run` before the write: acquire the lock, approve the medium, and record the start."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from hanoi_rotation.core.diagnostics.decision_warnings import (
    decide_write_with_warnings,
    format_hold_hint,
    iter_skipped_run_warnings,
)
from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.label_text import normalize_label
from hanoi_rotation.core.model.records import DoubtedRecord, PlanRecord, RemeasuredRecord, StartedRecord, VoidRecord
from hanoi_rotation.core.queries.reasons import Answer, UnlabelledDiskReason, WriteDecision
from hanoi_rotation.core.updates.record_builders import RecordRequest, build_requested_record
from hanoi_rotation.core.updates.record_validation import validate_system_clock
from hanoi_rotation.errors import BackupNotDue, BackupRefused, MediumError, MediumFullError, UsageError, emit_warning
from hanoi_rotation.job.backup.attempt import BackupAttempt, TargetDisk
from hanoi_rotation.job.backup.refusals import record_refusal, record_unwritable_disk
from hanoi_rotation.job.disk.disk_probe import DiskProbe, probe_disks
from hanoi_rotation.job.disk.lock import acquire_run_lock
from hanoi_rotation.persistence.rotation_store import RotationStore, Transaction, add_validated_record
from hanoi_rotation.system import disks
from hanoi_rotation.text.day_messages import format_write_decision
from hanoi_rotation.text.language import ENGLISH

PreflightCheck = Callable[[], str | None]  # returns an error message, or None to proceed


class Destination(NamedTuple):
    """The medium for `run`: the disk at one of `mount_points`, or the tape `loaded_label`."""

    mount_points: Sequence[Path]
    loaded_label: str | None
    or_append: bool


class Preflight:
    """Holds the run lock, and approves one backup."""

    def __init__(self, rotation_store: RotationStore, destination: Destination, exit_stack: ExitStack) -> None:
        """Acquire the run lock of `rotation_store` for a backup to `destination`. `exit_stack` releases it."""
        if rotation_store.time_source.query_time is not None:
            raise UsageError(
                "A backup can only be made at the real time, so `run` does not take --now. "
                "To see what it would do at another time, use `today --now`."
            )
        rotation_store.require_live_journal()
        try:
            self.lock_descriptor = exit_stack.enter_context(acquire_run_lock(rotation_store))
        except BackupRefused as error:  # without a record, the medium that is due would be in doubt
            with rotation_store.open_transaction() as transaction:
                validate_system_clock(transaction.timeline)
                raise record_refusal(transaction, str(error)) from None
        self.rotation_store, self.destination, self.exit_stack = rotation_store, destination, exit_stack

    def record_allow_shrink(self) -> None:
        """Add a `remeasured` record for --allow-shrink. It takes effect even if no backup is due."""
        with self.rotation_store.open_transaction() as transaction:
            validate_system_clock(transaction.timeline)
            common_fields = transaction.origin.build_common_fields(transaction.timeline.today)
            transaction.add_records([RemeasuredRecord(**common_fields)])

    def approve_write(self, transaction: Transaction, checks: Sequence[PreflightCheck]) -> WriteApproval:
        """Return the approval for a full backup or an append, based on the timeline of `transaction`.

        Raise BackupNotDue or BackupRefused if neither is allowed, or if one of `checks` returns an error message.
        """
        timeline = transaction.timeline
        validate_system_clock(timeline)
        if self.destination.loaded_label is None:
            decision, disk = self._decide_write_for_mounted_disk(transaction)
        else:
            decision, disk = self.decide_write_for_label(timeline, self.destination.loaded_label, has_files=False), None
        for warning in decision.warnings:
            emit_warning(warning)
        if decision.answer is Answer.NOT_DUE:
            for warning in iter_skipped_run_warnings(timeline, decision, or_append=self.destination.or_append):
                emit_warning(warning)
            raise BackupNotDue(format_write_decision(decision, ENGLISH))
        if decision.medium is None:
            absent_label = decision.due_medium if isinstance(decision.reason, UnlabelledDiskReason) else None
            hint = format_hold_hint(timeline, absent_label) if absent_label else ""
            raise record_refusal(transaction, format_write_decision(decision, ENGLISH), hint=hint)
        for check in checks:
            if error_message := check():
                raise record_refusal(transaction, error_message)
        approval = WriteApproval(self, decision.medium, decision.answer, disk)
        approval.validate_disk_connected(transaction)
        if disk and (error_message := _diagnose_write_access(disk)):
            raise approval.record_unwritable_disk_failure(transaction, error_message)
        return approval

    def decide_write_for_label(self, timeline: Timeline, label: str, *, has_files: bool) -> WriteDecision:
        or_append = self.destination.or_append
        return decide_write_with_warnings(
            timeline, timeline.today, label, or_append=or_append, has_files=has_files, is_run_command=True
        )

    def _decide_write_for_mounted_disk(self, transaction: Transaction) -> tuple[WriteDecision, TargetDisk | None]:
        """Return the write decision for the mounted disk, and the disk if it belongs to this rotation.

        A duplicate disk is recorded in `transaction`.
        """
        timeline, mount_points = transaction.timeline, self.destination.mount_points
        # Each mount point is opened before its label file is read, so that the file is from the monitored disk.
        mount_checks = {}
        for mount_point in disks.expand_mount_patterns(mount_points):
            with suppress(OSError):  # such a mount point has no readable label either
                mount_checks[mount_point.absolute()] = self.exit_stack.enter_context(
                    disks.watch_mount_point(mount_point)
                )
        or_append = self.destination.or_append
        disk_probe = probe_disks(
            self.rotation_store, timeline, mount_points, timeline.today, or_append=or_append, is_run_command=True
        )
        if disk_probe.label_file is None:
            return disk_probe.decision, None
        _record_duplicate_disk(transaction, disk_probe)
        is_still_mounted = mount_checks.get(disk_probe.metadata_directory.mount_point, lambda: False)
        return disk_probe.decision, TargetDisk(
            disk_probe.metadata_directory,
            disk_probe.label_file,
            is_still_mounted,
            disk_probe.doubt is not None,
            disk_probe.has_files,
        )


class WriteApproval(NamedTuple):
    """The approval to write to the medium `label`."""

    preflight: Preflight
    label: str
    answer: Answer  # whether to write a full backup or to append
    disk: TargetDisk | None  # None for a tape

    def validate_disk_connected(self, transaction: Transaction) -> None:
        """Record a refusal in `transaction` and raise BackupRefused if the disk is disconnected."""
        if self.disk and not self.disk.is_connected():
            raise record_refusal(transaction, self.disk.format_disconnected_error(is_backup_started=False))

    def revalidate_decision(self, transaction: Transaction) -> None:
        """Raise BackupRefused if the write decision differs in `transaction`, or the disk is disconnected.

        Call this before `start_attempt` if the approval was created in an earlier transaction.
        """
        self.validate_disk_connected(transaction)
        decision = self.preflight.decide_write_for_label(
            transaction.timeline, self.label, has_files=bool(self.disk and self.disk.had_files)
        )
        if decision.medium is None:
            raise record_refusal(transaction, format_write_decision(decision, ENGLISH))
        if decision.answer is not self.answer:
            raise record_refusal(transaction, f"The backup due on {self.label} changed during the job's preparation.")

    def start_attempt(self, transaction: Transaction, *, is_non_destructive: bool = False) -> BackupAttempt:
        """Add the `started` record to `transaction`, and return the attempt.

        If `is_non_destructive` is true, the old backups remain on the medium during a full backup. Raise BackupRefused
        if the disk is not writable.
        """
        unsaved_started_record = replace(self._build_started_record(transaction), non_destructive=is_non_destructive)
        started_record = add_validated_record(transaction, unsaved_started_record).record
        assert isinstance(started_record, StartedRecord)
        transaction.commit()
        attempt = BackupAttempt(self.preflight.rotation_store, self.disk, started_record, self.preflight.exit_stack)
        try:
            attempt.copy_journal_to_disk(transaction.journal)
        except MediumError as error:
            if started_record.append or not isinstance(error, MediumFullError):  # a full backup may still free space
                attempt.undo_start(transaction)
                raise record_unwritable_disk(transaction, unsaved_started_record, str(error)) from None
        return attempt

    def record_unwritable_disk_failure(self, transaction: Transaction, cause: str) -> BackupRefused:
        """Add a `failed` record with `cause` to `transaction` instead of a start. Return the exception to raise."""
        return record_unwritable_disk(transaction, self._build_started_record(transaction), cause)

    def _build_started_record(self, transaction: Transaction) -> StartedRecord:
        timeline, is_append = transaction.timeline, self.answer is Answer.APPEND
        request = RecordRequest(
            StartedRecord.event, (self.label,), transaction.origin, timeline.today, is_append=is_append
        )
        record = build_requested_record(timeline, request)
        assert isinstance(record, StartedRecord)
        return replace(record, by_run=True)


def _diagnose_write_access(disk: TargetDisk) -> str | None:
    """Return an error message if `disk` is not writable, such as read-only. Return None if it is writable or full."""
    try:
        disk.metadata_directory.write_label(disk.label_file)
    except MediumError as error:
        return None if isinstance(error, MediumFullError) else str(error)
    return None


def _record_duplicate_disk(transaction: Transaction, disk_probe: DiskProbe) -> None:
    """Add a `doubted` record to `transaction` if `disk_probe` detected a duplicate disk that is not yet recorded."""
    if disk_probe.label_file is None or disk_probe.doubt is None:
        return
    label, doubt = disk_probe.label_file.label, disk_probe.doubt
    if not _is_duplicate_recorded(transaction.timeline.journal_index, label, doubt.day):
        common_fields = transaction.origin.build_common_fields(doubt.day, note=doubt.reason)
        transaction.add_records([DoubtedRecord(**common_fields, media=(label,))])
        transaction.commit()


def _is_duplicate_recorded(journal_index: JournalIndex, label: str, write_day: date) -> bool:
    """Return True if `journal_index` has a `doubted` record for a duplicate of `label` that lacks `write_day`'s write.

    The record is identified by its day and media, since its note varies between releases. A `doubted` record with the
    timestamp of a plan or a `void` record does not count: it belongs to that config edit or clock correction.
    """
    update_timestamps = {
        record.at for record in journal_index.all_records if isinstance(record, PlanRecord | VoidRecord)
    }
    return any(
        record.day == write_day
        and [normalize_label(medium) for medium in record.media] == [normalize_label(label)]
        and record.at not in update_timestamps
        for record in journal_index.doubted_records
    )
