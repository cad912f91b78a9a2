"""`run` with a custom backup command, and the context manager behind `Rotation.run`."""

import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hanoi_rotation.core.diagnostics.disk_health import format_missing_parts_warning
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import CountedRecord, FileStats
from hanoi_rotation.core.queries.reasons import Answer
from hanoi_rotation.core.queries.reports import Mode
from hanoi_rotation.core.queries.size_baseline import compute_baseline_state
from hanoi_rotation.errors import BackupFailed
from hanoi_rotation.job.backup.arguments import diagnose_source
from hanoi_rotation.job.backup.attempt import TargetDisk
from hanoi_rotation.job.backup.completeness import BackupStats, SizeBaseline, find_missing_parts
from hanoi_rotation.job.backup.preflight import Destination, Preflight, PreflightCheck
from hanoi_rotation.job.backup.refusals import record_refusal
from hanoi_rotation.job.disk.metadata_directory import MetadataDirectory
from hanoi_rotation.job.programs.processes import ProcessGroup
from hanoi_rotation.persistence.rotation_store import RotationStore, Transaction
from hanoi_rotation.system import disks


@dataclass
class Job:
    """An approved backup, which the caller writes to the medium `label`."""

    label: str
    date: date
    mode: Mode
    mount: Path | None
    lock_descriptor: int  # the descriptor of the run lock, for a child process to inherit
    note: str = ""  # stored in the `done` record

    @property
    def environment(self) -> dict[str, str]:
        """This process's environment, with the HANOI_ROTATION_ variables that describe the job."""
        job_variables = {"LABEL": self.label, "DATE": self.date, "MOUNT": self.mount or "", "MODE": self.mode}
        return {**os.environ, **{f"HANOI_ROTATION_{name}": str(value) for name, value in job_variables.items()}}


class DiskFingerprint(NamedTuple):
    """A summary of the files on a disk, outside the metadata directory."""

    file_count: int
    byte_count: int
    checksum: int  # of the files' paths, sizes and modification times


@contextmanager
def open_backup_job(
    rotation_store: RotationStore,
    destination: Destination,
    sources: Sequence[Path],
    checks: Sequence[PreflightCheck],
    *,
    allow_shrink: bool,
) -> Iterator[Job]:
    """Yield a job if a backup to `destination` is approved, and record the result of the `with` block.

    Raise BackupNotDue or BackupRefused if it is not approved, if one of `sources` is empty, or if one of `checks`
    fails. A full backup is also refused if one of `sources` has shrunk, unless `allow_shrink` is true.
    """
    with ExitStack() as exit_stack:
        preflight = Preflight(rotation_store, destination, exit_stack)
        if allow_shrink:
            preflight.record_allow_shrink()
        with rotation_store.open_transaction() as transaction:
            approval = preflight.approve_write(
                transaction, [*(partial(diagnose_source, source) for source in sources), *checks]
            )
        # Scanning the sources can take minutes, so it runs without the journal lock.
        source_stats = _compute_source_stats(sources, approval.disk) if approval.answer is Answer.WRITE else {}
        with rotation_store.open_transaction() as transaction:
            approval.revalidate_decision(transaction)
            if source_stats and not allow_shrink:
                _validate_source_stats(transaction, source_stats)
            attempt = approval.start_attempt(transaction)
        started_record, disk, backup_size = attempt.started_record, approval.disk, None
        job = Job(
            label=started_record.medium,
            date=started_record.day,
            mode=Mode.APPEND if started_record.append else Mode.FULL,
            mount=disk.metadata_directory.mount_point if disk else None,
            lock_descriptor=preflight.lock_descriptor,
        )
        old_fingerprint = _compute_disk_fingerprint(disk.metadata_directory) if disk and started_record.append else None
        with attempt.record_failure_on_error():
            yield job
            if disk and disk.is_still_mounted():
                backup_size = _validate_command_output(disk.metadata_directory, old_fingerprint, job)
        done_record = attempt.confirm_disk(hint=_format_failure_hint(job))
        attempt.record_success(replace(done_record, note=job.note, size=backup_size, sources=source_stats or None))


def run_custom_command(processes: ProcessGroup, job: Job, argv: Sequence[str], success_codes: Collection[int]) -> None:
    """Run `argv` in `processes`, with the environment of `job`.

    Raise BackupFailed unless its exit code is 0 or in `success_codes`.
    """
    processes.lock_descriptor = job.lock_descriptor
    with processes.start_process(argv, job.environment) as child_process:
        exit_code = child_process.wait()
    if exit_code and exit_code not in success_codes:
        raise BackupFailed(f"The command exited with {exit_code}. {_format_failure_hint(job)}")
    if exit_code:
        job.note = f"The command exited with {exit_code}, which counts as a success."


def _compute_source_stats(sources: Sequence[Path], disk: TargetDisk | None) -> dict[str, FileStats]:
    """Return the file count and byte count of each of `sources`, by name. The files on `disk` are not counted."""
    excluded_paths = {os.path.realpath(disk.metadata_directory.mount_point)} if disk else set()
    source_stats = {}
    for source in sources:
        path, file_count, total_bytes = Path(os.path.realpath(source)), 0, 0
        with suppress(OSError):  # a source that no longer exists counts as empty
            file_entries = (
                disks.iter_regular_files(path, excluded_paths) if path.is_dir() else [(str(path), path.stat())]
            )
            for _, stat_result in file_entries:
                file_count += 1
                total_bytes += stat_result.st_size
        source_stats[escape_control_characters(str(source))] = FileStats(file_count, total_bytes)
    return source_stats


def _validate_source_stats(transaction: Transaction, source_stats: dict[str, FileStats]) -> None:
    """Record a refusal in `transaction` and raise BackupRefused if `source_stats` have shrunk against the baseline."""
    baseline_record = compute_baseline_state(transaction.timeline.journal_index).command_baseline
    if baseline_record is None:
        return
    # `diagnose_source` has refused an empty source already. One without a size, such as a device, is allowed.
    baseline = SizeBaseline(BackupStats(None, baseline_record.sources or {}, {}), is_shrink_allowed=True)
    if missing_parts := find_missing_parts(baseline, BackupStats(None, source_stats, {})):
        common_fields = transaction.origin.build_common_fields(transaction.timeline.today)
        transaction.add_records([CountedRecord(**common_fields, sources=source_stats, missing_parts=missing_parts)])
        raise record_refusal(transaction, format_missing_parts_warning(missing_parts))


def _format_failure_hint(job: Job) -> str:
    if job.mode is Mode.APPEND:
        return f"The old backups on {job.label} are still listed. Fix the cause, and run the backup again."
    return f"Any old backup on {job.label} counts as overwritten. Fix the cause, and run the backup again."


def _validate_command_output(
    metadata_directory: MetadataDirectory, old_fingerprint: DiskFingerprint | None, job: Job
) -> int | None:
    """Return the size in bytes of the full backup of `job`, or None for an append.

    Raise BackupFailed if the disk of `metadata_directory` has no files, or if its fingerprint equals `old_fingerprint`.
    """
    new_fingerprint = _compute_disk_fingerprint(metadata_directory)
    if not new_fingerprint.file_count:
        raise BackupFailed(f"The command left no file at {metadata_directory.mount_point}. {_format_failure_hint(job)}")
    if new_fingerprint == old_fingerprint:
        raise BackupFailed(
            f"The command was to append a backup, and changed nothing at {metadata_directory.mount_point}. "
            f"{_format_failure_hint(job)}"
        )
    if job.mode is Mode.APPEND:
        return None
    used_bytes = shutil.disk_usage(metadata_directory.mount_point).used
    return min(new_fingerprint.byte_count, used_bytes)  # the fingerprint counts a hard link twice


def _compute_disk_fingerprint(metadata_directory: MetadataDirectory) -> DiskFingerprint:
    file_count = byte_count = checksum = 0
    for path, stat_result in metadata_directory.iter_foreign_files():
        file_count += 1
        byte_count += stat_result.st_size
        checksum += hash((path, stat_result.st_size, stat_result.st_mtime_ns))
    return DiskFingerprint(file_count, byte_count, checksum)
