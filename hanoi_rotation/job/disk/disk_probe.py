"""Identifying the mounted disk, and computing its write decision."""

import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from hanoi_rotation.core.diagnostics.decision_warnings import decide_write_with_warnings
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date, join_words
from hanoi_rotation.core.model.records import (
    LostRecord,
    ReplacedRecord,
    UndoableRecord,
    UndoRecord,
    WriteRecord,
    WriteResultRecord,
)
from hanoi_rotation.core.model.shell_commands import CommandFormatter
from hanoi_rotation.core.queries import reasons
from hanoi_rotation.core.queries.in_doubt import Doubt
from hanoi_rotation.core.queries.label_lookup import find_label
from hanoi_rotation.core.queries.reasons import Answer, WriteDecision
from hanoi_rotation.core.queries.schedule import find_due_medium
from hanoi_rotation.errors import MediumError, MediumReadError, UsageError
from hanoi_rotation.job.disk.metadata_directory import LabelFile, MetadataDirectory
from hanoi_rotation.persistence.journal_discovery import get_rotation_identity
from hanoi_rotation.persistence.rotation_store import RotationStore
from hanoi_rotation.system import disks


class DiskProbe(NamedTuple):
    """The result of probing one mount point."""

    decision: WriteDecision
    metadata_directory: MetadataDirectory
    label_file: LabelFile | None = None  # None unless the disk belongs to this rotation
    doubt: Doubt | None = None  # set if the disk is a duplicate
    has_files: bool = False


def probe_disks(
    rotation_store: RotationStore,
    timeline: Timeline,
    mount_points: Sequence[Path],
    day: date,
    *,
    or_append: bool,
    is_run_command: bool = False,
) -> DiskProbe:
    """Probe each disk at `mount_points` for a write on `day`, and return the highest-ranked result.

    `timeline`, `or_append` and `is_run_command` are passed to `decide_write_with_warnings`.
    """
    metadata_directories = map(MetadataDirectory, disks.expand_mount_patterns(mount_points))
    probes = [
        _probe_disk(rotation_store, timeline, metadata_directory, day, or_append, is_run_command)
        for metadata_directory in metadata_directories
    ]
    if len(probes) == 1:
        return probes[0]
    due_label, newest_label = find_due_medium(timeline, day), timeline.compute_current_inventory().newest_label

    def rank_probe(disk_probe: DiskProbe) -> tuple[bool, ...]:
        decision = disk_probe.decision
        return (
            isinstance(decision.reason, reasons.MissingRecordsReason),  # the local journal is then stale
            disk_probe.label_file is not None,
            decision.medium is not None,
            decision.medium == due_label or isinstance(decision.reason, reasons.EarlyWriteReason),
            disk_probe.doubt is None,
            decision.medium == newest_label,  # an append is smallest there
            not isinstance(decision.reason, reasons.UnlabelledDiskReason),
        )

    return max(probes, key=rank_probe)


def detect_duplicate_disk(timeline: Timeline, metadata_directory: MetadataDirectory, label: str) -> Doubt | None:
    """Return a doubt if `metadata_directory` lacks the last write of `run` to `label` in `timeline`, else None.

    Such a disk is a duplicate: a second disk with the same label, an old clone, or the same disk after reformatting.
    """
    records = reversed(timeline.journal_index.active_records.values())
    last_record = next(
        (
            record
            for record in records
            if isinstance(record, WriteRecord | LostRecord | ReplacedRecord) and record.medium == label
        ),
        None,
    )
    if not (isinstance(last_record, WriteResultRecord) and last_record.copied_record_id):
        return None
    if metadata_directory.has_journal_record(last_record.copied_record_id):
        return None
    return Doubt(
        last_record.day,
        f"A disk labelled {label} was seen without the write of {format_date(last_record.day)}, so it may be a "
        f"second disk with that label, an old clone, or reformatted. Test a restore from {label}.",
    )


def select_single_disk(mount_points: Sequence[Path], *, require_label: bool) -> MetadataDirectory:
    """Return the only disk at `mount_points`. If `require_label` is true, unlabelled disks are ignored.

    Raise UsageError if several disks match.
    """
    metadata_directories = [MetadataDirectory(mount_point) for mount_point in disks.expand_mount_patterns(mount_points)]
    candidate_directories = [
        metadata_directory
        for metadata_directory in metadata_directories
        if not require_label or os.path.lexists(metadata_directory.path)
    ] or metadata_directories[:1]
    if len(candidate_directories) > 1:
        mount_point_list = join_words(
            (str(candidate_directory.mount_point) for candidate_directory in candidate_directories), "or"
        )
        raise UsageError(
            f"--mount matches {len(candidate_directories)} disks. Name one disk with --mount: {mount_point_list}."
        )
    return candidate_directories[0]


def _probe_disk(
    rotation_store: RotationStore,
    timeline: Timeline,
    metadata_directory: MetadataDirectory,
    day: date,
    or_append: bool,
    is_run_command: bool,
) -> DiskProbe:
    unlabelled_reason = reasons.UnlabelledDiskReason(str(metadata_directory.mount_point))
    try:
        label_file = metadata_directory.read_label()
    except MediumReadError as error:
        hint = f"{error} Check the disk, its cable and its permissions."
        return DiskProbe(_refuse_write_if_due(timeline, day, unlabelled_reason, hint), metadata_directory)
    except MediumError as error:
        hint = f"{error} Give the disk its label again, with `label` and --force."
        return DiskProbe(_refuse_write_if_due(timeline, day, unlabelled_reason, hint), metadata_directory)
    if label_file is None:
        return DiskProbe(_refuse_write_if_due(timeline, day, unlabelled_reason), metadata_directory)
    if label_file.rotation not in rotation_store.get_rotation_ids():
        hints = (
            _list_recovery_hints(rotation_store, metadata_directory, label_file)
            if label_file.name == timeline.settings.name
            else []
        )
        return DiskProbe(
            _refuse_write_if_due(timeline, day, reasons.OtherRotationReason(label_file.label, label_file.name), *hints),
            metadata_directory,
        )
    if refusal := _find_journal_copy_refusal(rotation_store, metadata_directory, label_file):
        return DiskProbe(refusal, metadata_directory, label_file)

    has_files = metadata_directory.has_files()
    decision = decide_write_with_warnings(
        timeline, day, label_file.label, or_append=or_append, has_files=has_files, is_run_command=is_run_command
    )
    if doubt := detect_duplicate_disk(
        timeline, metadata_directory, find_label(timeline, label_file.label) or label_file.label
    ):
        decision = decision._replace(warnings=(*decision.warnings, doubt.reason))
    return DiskProbe(decision, metadata_directory, label_file, doubt, has_files)


def _find_journal_copy_refusal(
    rotation_store: RotationStore, metadata_directory: MetadataDirectory, label_file: LabelFile
) -> WriteDecision | None:
    """Return a refusal for disk `label_file.label` if its journal copy blocks the write, else None.

    It does so if the copy in `metadata_directory` is unreadable, or has records that `rotation_store` lacks.
    """
    journal, command_formatter = rotation_store.load_journal(), rotation_store.command_formatter
    try:
        metadata_copy = metadata_directory.read_metadata_copy(journal)
    except MediumError as error:
        command = command_formatter.format_command(
            "label", labels=[label_file.label], options=["--mount", metadata_directory.mount_point, "--force"]
        )
        hint = f"{error}\nIf the journal on this machine is up to date, replace the disk's copy: {command}"
        return WriteDecision(Answer.REFUSED, reasons.UnreadableCopyReason(label_file.label), (hint,))
    if metadata_copy is None:
        return None
    local_record_ids = {record.id for record in journal.records}
    if any(
        isinstance(record, UndoableRecord | UndoRecord) and record.id not in local_record_ids
        for record in metadata_copy.journal.records
    ):
        return WriteDecision(
            Answer.REFUSED,
            reasons.MissingRecordsReason(label_file.label),
            (_format_recover_hint(metadata_directory, command_formatter),),
        )
    return None


def _refuse_write_if_due(
    timeline: Timeline, day: date, refusal_reason: reasons.RefusalReason, *warnings: str
) -> WriteDecision:
    """Return a refusal with `refusal_reason` and `warnings` if `timeline` has a backup due on `day`.

    Otherwise return the write decision for `day`.
    """
    day_decision = decide_write_with_warnings(timeline, day, None)
    if day_decision.answer is not Answer.WRITE:
        return day_decision
    return WriteDecision(
        Answer.REFUSED, refusal_reason, (*day_decision.warnings, *warnings), due_medium=day_decision.medium
    )


def _format_recover_hint(metadata_directory: MetadataDirectory, command_formatter: CommandFormatter) -> str:
    command = command_formatter.format_command("recover", options=["--mount", metadata_directory.mount_point])
    return f"If the journal was lost or is an old copy, this brings its records back: {command}"


def _list_recovery_hints(
    rotation_store: RotationStore, metadata_directory: MetadataDirectory, label_file: LabelFile
) -> list[str]:
    """Return hints for the disk of `metadata_directory`, whose `label_file` has this rotation's name but another id.

    This occurs after a new journal was started in `rotation_store`, or the server was rebuilt.
    """
    try:
        metadata_copy = metadata_directory.read_metadata_copy()
    except MediumError:
        return []
    if metadata_copy is None:
        return []
    if get_rotation_identity(rotation_store.config, rotation_store.load_journal()).is_same_rotation(
        get_rotation_identity(None, metadata_copy.journal)
    ):
        return [_format_recover_hint(metadata_directory, rotation_store.command_formatter)]
    new_config_path = rotation_store.config.path.with_name(f"recovered-{crc32(label_file.rotation.encode()):08x}.toml")
    command = rotation_store.command_formatter._replace(config_path=str(new_config_path)).format_command(
        "recover", options=["--mount", metadata_directory.mount_point]
    )
    return [f"If this server was rebuilt, bring the disk's own rotation back, and give the job that config: {command}"]
