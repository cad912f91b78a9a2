"""Pure functions that select how `run --with` writes a backup, and where it appends.

strategy_inputs.py collects their inputs, and backup_run.py acts on their results.
"""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import NamedTuple

from hanoi_rotation.core.model.records import (
    DoneRecord,
    LostRecord,
    Record,
    ReplacedRecord,
    StartedRecord,
)
from hanoi_rotation.job.disk.backup_store import StoredBackup, filter_backups_sharing_storage, is_record_of_backup


class WriteStrategy(Enum):
    """The method by which a backup is written to the disk."""

    APPEND = auto()  # append to the disk, and erase nothing
    WRITE_THEN_ERASE = auto()  # write a full backup to a new directory, and then erase the old backup
    ERASE_FIRST = auto()  # erase the old backup, and then write a full one


class EraseBlocker(Enum):
    """The reason that the old backup is kept during the write despite --erase-first."""

    CHANGED_PASSWORD = auto()
    NEWEST_COMPLETE = auto()
    ANOTHER_DISK_ERASED = auto()
    EMPTY_SOURCE_PATH = auto()


class StrategyInputs(NamedTuple):
    """The inputs of `select_write_strategy`."""

    label: str  # of the target disk
    is_full_due: bool
    erase_first: bool  # True if --erase-first is set
    has_old_backups: bool
    newest_complete_label: str | None  # the disk with the rotation's newest complete backup
    erased_labels: Collection[str]  # see `find_unreplaced_erased_labels`
    empty_source_paths: Sequence[str]  # the empty sources and mount points in which data is expected
    last_missing_parts: Sequence[str]  # the missing parts of the last backup, unless --allow-shrink has accepted it
    is_password_changed: bool


def select_write_strategy(strategy_inputs: StrategyInputs) -> WriteStrategy:
    """Return the write strategy for `strategy_inputs`."""
    if not strategy_inputs.is_full_due:
        return WriteStrategy.APPEND
    if strategy_inputs.erase_first and strategy_inputs.has_old_backups and find_erase_blocker(strategy_inputs) is None:
        return WriteStrategy.ERASE_FIRST
    return WriteStrategy.WRITE_THEN_ERASE


def find_erase_blocker(strategy_inputs: StrategyInputs) -> EraseBlocker | None:
    """Return the reason that disk `strategy_inputs.label` must not be erased before the write, or None."""
    if strategy_inputs.is_password_changed:
        return EraseBlocker.CHANGED_PASSWORD
    if strategy_inputs.newest_complete_label == strategy_inputs.label:
        return EraseBlocker.NEWEST_COMPLETE
    if any(label != strategy_inputs.label for label in strategy_inputs.erased_labels):
        return EraseBlocker.ANOTHER_DISK_ERASED
    if strategy_inputs.empty_source_paths:
        return EraseBlocker.EMPTY_SOURCE_PATH
    return None


def find_unreplaced_erased_labels(records: Sequence[Record], accepted_ids: Collection[str]) -> list[str]:
    """Return the labels of the disks that were erased for a write since the last complete full backup.

    A disk that is lost, or has had a complete backup appended since, is excluded.

    `records` are the journal's records without the undone ones. `accepted_ids` are the ids of the incomplete backups
    that count as complete.
    """
    erased_labels: list[str] = []
    resolved_labels: set[str] = set()
    for record in reversed(records):
        if isinstance(record, LostRecord | ReplacedRecord):
            resolved_labels.add(record.medium)
        elif isinstance(record, DoneRecord) and (not record.append or record.id in accepted_ids):
            break
        elif isinstance(record, DoneRecord) and not record.is_incomplete:
            resolved_labels.add(record.medium)
        elif (
            isinstance(record, StartedRecord)
            and not record.preserves_existing_backups
            and record.medium not in resolved_labels
        ):
            erased_labels.append(record.medium)
    return list(dict.fromkeys(erased_labels))


def find_append_target(
    stored_backups: Sequence[StoredBackup], program_name: str, damaged_records: Collection[DoneRecord]
) -> StoredBackup | None:
    """Return the newest of `stored_backups` made by `program_name`, whose directory receives the append.

    Return None if a new directory is needed: there is no such backup, or it shares storage with a backup in
    `damaged_records`.
    """
    newest_backup = next(
        (backup for backup in reversed(stored_backups) if backup.program_name == program_name and backup.exists), None
    )
    if newest_backup is None:
        return None
    is_damaged = any(
        is_record_of_backup(record, backup)
        for record in damaged_records
        for backup in filter_backups_sharing_storage(newest_backup, stored_backups)
    )
    return None if is_damaged else newest_backup


def should_replace_old_backups(strategy: WriteStrategy, done_record: DoneRecord) -> bool:
    """Return True if the verified backup `done_record`, written with `strategy`, replaces the old backups."""
    return strategy is not WriteStrategy.APPEND and not done_record.is_incomplete
