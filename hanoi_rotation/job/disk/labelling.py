"""`label`: writing a label file to a disk, and recording the effect on the inventory."""

from contextlib import suppress

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.model.records import LostRecord, ReplacedRecord, State
from hanoi_rotation.core.queries.label_lookup import find_label
from hanoi_rotation.core.updates.record_builders import RecordRequest, resolve_known_label
from hanoi_rotation.errors import MediumError, MediumFullError, RotationNotice, UsageError, emit_warning
from hanoi_rotation.job.disk.disk_probe import detect_duplicate_disk
from hanoi_rotation.job.disk.metadata_directory import LabelFile, MetadataDirectory
from hanoi_rotation.persistence.rotation_store import RotationStore, Transaction, add_requested_record
from hanoi_rotation.system import disks, files


def label_medium(
    rotation_store: RotationStore, raw_label: str, metadata_directory: MetadataDirectory, *, force: bool
) -> LabelFile:
    """Write a label file for `raw_label` to `metadata_directory`, and return it. Backups are not modified.

    The effect on the inventory is recorded in `rotation_store`. If `force` is true, `_validate_new_disk` is skipped.
    Raise UsageError if the mount point does not exist.
    """
    rotation_store.require_live_journal()
    with files.translate_os_errors("use", metadata_directory.mount_point, UsageError):
        stat_result = files.stat_or_none(metadata_directory.mount_point)
    if stat_result is None or not metadata_directory.mount_point.is_dir():
        raise UsageError(f"--mount {metadata_directory.mount_point} is not a directory. Mount the disk first.")
    if not force:
        _validate_new_disk(rotation_store, metadata_directory)
    try:
        old_label_file, is_label_file_damaged = metadata_directory.read_label(), False
    except MediumError:
        old_label_file, is_label_file_damaged = None, True

    with rotation_store.open_transaction() as transaction:
        new_label = _normalize_label(transaction.timeline, raw_label)
        old_label = (
            find_label(transaction.timeline, old_label_file.label)
            if old_label_file and old_label_file.rotation in rotation_store.get_rotation_ids()
            else None
        )
        old_label = old_label or _infer_label_from_backups(transaction.timeline, metadata_directory)
        if old_label and old_label != new_label:
            _record_old_label_as_lost(transaction, metadata_directory, old_label, new_label)
        _record_replacement_if_lost(transaction, new_label)
        transaction.commit()
        label_file = LabelFile(
            rotation=transaction.journal.rotation_ids[-1], name=transaction.timeline.settings.name, label=new_label
        )
        metadata_directory.delete_metadata()
        metadata_directory.write_label(label_file)
        if (
            old_label == new_label or is_label_file_damaged
        ):  # without a journal copy, it would be detected as a duplicate
            with suppress(MediumFullError):
                metadata_directory.write_metadata_copy(rotation_store.config, transaction.journal)
    if backup_date := transaction.timeline.compute_current_inventory().get_last_backup_date(new_label):
        emit_warning(
            f"{new_label} is listed with the backup of {format_date(backup_date)}. "
            "If this is a blank disk that replaces it: "
            f"{rotation_store.command_formatter.format_record_command('replaced', new_label)}",
            RotationNotice,
        )
    return label_file


def _validate_new_disk(rotation_store: RotationStore, metadata_directory: MetadataDirectory) -> None:
    """Raise UsageError if `metadata_directory` already has a label file, or is on the system disk."""
    try:
        old_label_file = metadata_directory.read_label()
    except MediumError as error:
        raise UsageError(f"{error} To give the disk a new label, add --force.") from None
    if old_label_file:
        raise UsageError(
            f"This disk is labelled already, as {old_label_file.label} of {old_label_file.name}. "
            "To change that, add --force."
        )
    if disks.is_on_system_disk(metadata_directory.mount_point, rotation_store.config.path.parent):
        raise UsageError(
            f"{metadata_directory.mount_point} is on the system's own disk, so probably nothing is mounted there. "
            "Mount the disk. To use this directory anyway, add --force."
        )


def _normalize_label(timeline: Timeline, raw_label: str) -> str:
    """Return `raw_label` as spelled in the config of `timeline`. An archive that is not yet due is accepted."""
    is_future_archive = not find_label(timeline, raw_label) and timeline.settings.is_archive(raw_label.strip())
    return raw_label.strip() if is_future_archive else resolve_known_label(timeline, raw_label)


def _infer_label_from_backups(timeline: Timeline, metadata_directory: MetadataDirectory) -> str | None:
    """Return the label in `timeline` whose backups are in `metadata_directory`, or None. No label file is read."""
    inventory = timeline.compute_current_inventory()
    directory_names = {path.name for path in metadata_directory.path.glob("*")}
    return next(
        (
            label
            for label in inventory.contents
            if any(record.directory in directory_names for record in inventory.list_done_records(label))
        ),
        None,
    )


def _record_old_label_as_lost(
    transaction: Transaction, metadata_directory: MetadataDirectory, old_label: str, new_label: str
) -> None:
    """Record `old_label` as lost in `transaction`, because its disk is relabelled as `new_label`.

    Record nothing if the disk of `metadata_directory` is a duplicate. Raise UsageError if `old_label` has the newest
    backup or is held.
    """
    with suppress(MediumError):
        if detect_duplicate_disk(transaction.timeline, metadata_directory, old_label):  # the original is another disk
            return
    inventory = transaction.timeline.compute_current_inventory()
    if old_label == inventory.newest_label or inventory.out_of_service.get(old_label) is State.HELD:
        state_description = "has the newest backup" if old_label == inventory.newest_label else "is held"
        raise UsageError(
            f"This disk is {old_label}, which {state_description}. As {new_label} it would be overwritten. "
            "Use another disk."
        )
    request = RecordRequest(
        LostRecord.event, (old_label,), transaction.origin, note=f"Its disk was labelled {new_label}."
    )
    if add_requested_record(transaction, request).is_saved:
        emit_warning(
            f"This disk was {old_label}, so {old_label} is recorded as lost. Label another disk {old_label}.",
            RotationNotice,
        )


def _record_replacement_if_lost(transaction: Transaction, new_label: str) -> None:
    """If `new_label` is lost, record in `transaction` that a blank disk replaces it."""
    inventory = transaction.timeline.compute_current_inventory()
    if new_label in inventory.lost_labels and (
        new_label in inventory.levels or transaction.timeline.settings.is_archive(new_label)
    ):
        add_requested_record(transaction, RecordRequest(ReplacedRecord.event, (new_label,), transaction.origin))
        emit_warning(f"{new_label} was lost, and is now back in service, as a blank disk.", RotationNotice)
