"""Warnings about the disks that `run` writes: incomplete backups, damage and insufficient free space."""

from collections.abc import Iterator, Mapping, Sequence

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_bytes, join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import CountedRecord, FailedRecord, WriteResultRecord
from hanoi_rotation.core.queries.damage_status import find_damaged_backups
from hanoi_rotation.core.queries.password_status import list_unconfirmed_backups
from hanoi_rotation.core.queries.reports import get_last_usage_records
from hanoi_rotation.core.queries.size_baseline import compute_baseline_state

# The maximum size of a full backup, as a fraction of the disk's capacity.
MAX_DISK_FRACTION_FOR_TWO_BACKUPS = 0.45
MAX_DISK_FRACTION_FOR_ONE_BACKUP = 0.85


def iter_disk_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield each disk warning for `timeline` as a clause of the `check` message."""
    yield from _iter_incomplete_backup_warnings(timeline)
    yield from _iter_damage_warnings(timeline)
    if space_warning := find_disk_capacity_warning(timeline) or find_repository_size_warning(timeline):
        yield space_warning
    last_result = next(
        (
            write_record
            for write_record in reversed(timeline.journal_index.writes)
            if isinstance(write_record, WriteResultRecord)
        ),
        None,
    )
    if last_result and last_result.log_file and (last_result.warnings or isinstance(last_result, FailedRecord)):
        yield f"the program's messages are in {escape_control_characters(last_result.log_file)}"


def format_missing_parts_warning(
    missing_paths: Sequence[str], lost_file_counts: Mapping[str, int] | None = None
) -> str:
    """Return the warning that a backup lacks `missing_paths`, with hints.

    `lost_file_counts` maps a path to the estimated number of its stable files that were deleted or changed.
    """
    lost_file_counts = lost_file_counts or {}
    sentences = []
    if shrunk_paths := [path for path in missing_paths if path not in lost_file_counts]:
        sentences.append(
            f"All or most of {join_words(shrunk_paths)} is missing. "
            "See whether it is mounted, readable and not excluded."
        )
    if lost_file_counts:
        counts_text = join_words(f"{lost_count:,} old files of {path}" for path, lost_count in lost_file_counts.items())
        sentences.append(
            f"About {counts_text} are gone or have changed. They may have been deleted, upgraded or made unreadable, "
            "or encrypted by ransomware."
        )
    condition_text = "that was done on purpose" if lost_file_counts else "it is meant to be this small"
    return escape_control_characters(" ".join([*sentences, f"If {condition_text}, add --allow-shrink to one run."]))


def format_changed_password_warning(program: str) -> str:
    """Return the warning that the current password of `program` differs from the confirmed password, with hints."""
    return (
        f"The password of {escape_control_characters(program)} has changed. "
        "Put the old one back, from your saved copy. If it was changed on purpose, add --new-password to one run."
    )


def find_disk_capacity_warning(timeline: Timeline) -> str | None:
    """Return a warning if the last full backup in `timeline` is too large for the smallest disk, else None."""
    last_full_backup = next((record for record in timeline.journal_index.iter_done_records() if record.size), None)
    if last_full_backup is None or last_full_backup.size is None:
        return None
    rotation_labels = timeline.compute_current_inventory().levels
    capacities = [
        (usage_record.capacity or 0, label)
        for label, usage_record in get_last_usage_records(timeline).items()
        if label in rotation_labels
    ]
    if not capacities:
        return None
    capacity, label = min(capacities)
    needs_space_for_two_backups = last_full_backup.program is not None and not last_full_backup.erase_first
    max_fraction = (
        MAX_DISK_FRACTION_FOR_TWO_BACKUPS if needs_space_for_two_backups else MAX_DISK_FRACTION_FOR_ONE_BACKUP
    )
    if last_full_backup.size <= capacity * max_fraction:
        return None
    backup_fraction = last_full_backup.size / capacity
    summary = f"a full backup takes {backup_fraction:.0%} of the smallest disk, {label} ({format_bytes(capacity)})"
    if needs_space_for_two_backups:
        return f"{summary}, which needs space for two. Use larger disks, back up fewer files, or add --erase-first"
    return f"{summary}. Use larger disks, or back up fewer files"


def find_repository_size_warning(timeline: Timeline) -> str | None:
    """Return a warning if a repository in `timeline` leaves too little free space for a full backup, else None."""
    last_backup = next((record for record in timeline.journal_index.iter_done_records() if record.program), None)
    full_size = next((record.size for record in timeline.journal_index.iter_done_records() if record.size), None)
    if last_backup is None or last_backup.erase_first or full_size is None:
        return None
    inventory = timeline.compute_current_inventory()
    for label in inventory.levels:
        # When `run` frees space, it retains only the repository with the newest complete backup.
        complete_backups = [record for record in inventory.list_done_records(label) if not record.is_incomplete]
        if not complete_backups:
            continue
        repository_size, capacity = complete_backups[-1].repository_size, complete_backups[-1].capacity
        if repository_size and capacity and repository_size + full_size > capacity:
            return (
                f"there is too little free space on {label} for its next full backup: its repository takes "
                f"{repository_size / capacity:.0%} of it, and a full backup {full_size / capacity:.0%}. "
                "Use larger disks, back up fewer files, or add --erase-first"
            )
    return None


def _iter_damage_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield a warning for each disk in the inventory of `timeline` that has a damaged or missing backup."""
    damage_reasons = find_damaged_backups(timeline.journal_index)
    if not damage_reasons:
        return
    inventory = timeline.compute_current_inventory()
    for label in inventory.contents:
        days = sorted({str(record.day) for record in inventory.list_done_records(label) if record.id in damage_reasons})
        if days:
            yield f"{label} has a damaged or missing backup, of {join_words(days)}. `restore-points` has the details"


def _iter_incomplete_backup_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield the reasons why the last backup in `timeline` is incomplete, or why its command was not started."""
    journal_index = timeline.journal_index
    last_shrink_record = compute_baseline_state(journal_index).last_shrink_record
    if isinstance(last_shrink_record, CountedRecord):
        warning_text = format_missing_parts_warning(last_shrink_record.missing_parts)
        yield f"the last full backup was refused. {warning_text.removesuffix('.')}"
    elif last_shrink_record:
        warning_text = format_missing_parts_warning(last_shrink_record.missing_parts, last_shrink_record.lost_files)
        yield f"the last backup is incomplete. {warning_text.removesuffix('.')}"
    last_backup = next((record for record in journal_index.iter_done_records() if record.program), None)
    if last_backup and last_backup.program and last_backup in list_unconfirmed_backups(journal_index):
        yield f"the last backup is incomplete. {format_changed_password_warning(last_backup.program).removesuffix('.')}"
