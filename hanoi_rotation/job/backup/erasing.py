"""Erasing finished backups, and selecting them when a disk is full. No other module erases one."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hanoi_rotation.core.queries.damage_status import find_damaged_backups
from hanoi_rotation.core.queries.size_baseline import compute_baseline_state
from hanoi_rotation.job.backup.prune_selection import (
    filter_incomplete_backups,
    is_erase_allowed,
    select_backup_to_keep,
    select_prunable_backups,
)
from hanoi_rotation.job.disk.backup_store import BackupStore, StoredBackup
from hanoi_rotation.job.disk.verification import verify_and_record_damage
from hanoi_rotation.job.programs.runner import ProgramRunner
from hanoi_rotation.persistence.rotation_store import RotationStore, Transaction

log = logging.getLogger(__name__)


class EraseNotAllowedError(Exception):
    """The disk is held or lost, or a backup belongs to another rotation. Nothing was recorded or erased."""


@contextmanager
def open_erase_transaction(
    rotation_store: RotationStore, backup_store: BackupStore, label: str, backups: Sequence[StoredBackup]
) -> Iterator[Transaction]:
    """Yield a transaction of `rotation_store`, and erase `backups` from `backup_store` after the `with` block.

    Raise EraseNotAllowedError before the block if erasing them from disk `label` is not allowed.

    The block must add the journal record for the erasure. It is committed first, so the journal never lists an erased
    backup. The check, the record and the rename all hold the journal lock, so a hold that was recorded earlier always
    prevents the erasure. Deletion is slow, and runs after the lock is released.
    """
    with rotation_store.open_transaction() as transaction:
        is_in_service = label not in transaction.timeline.compute_current_inventory().out_of_service
        if not is_erase_allowed(backups, rotation_store.get_rotation_ids(), is_in_service=is_in_service):
            raise EraseNotAllowedError
        yield transaction
        transaction.commit()
        backup_store.mark_backups_for_deletion(backups)
    if backups:
        log.info("Erasing old backups on %s", label)
    backup_store.delete_unfinished_backups()


def select_backups_to_erase(
    rotation_store: RotationStore,
    runner: ProgramRunner,
    label: str,
    stored_backups: Sequence[StoredBackup],
    openable_backups: Sequence[StoredBackup],
    *,
    keep_complete_backups: bool,
) -> list[StoredBackup]:
    """Return the `stored_backups` on disk `label`, except the newest complete one.

    The backup to keep is one of `openable_backups`. `runner` verifies it first, since it may become the only one. If
    `keep_complete_backups` is true, return only incomplete backups.
    """
    candidate_backups = list(openable_backups)
    while True:
        timeline = rotation_store.load_timeline()
        done_records = timeline.compute_current_inventory().list_done_records(label)
        backup_to_keep = select_backup_to_keep(
            candidate_backups, done_records, find_damaged_backups(timeline.journal_index)
        )
        if backup_to_keep is None:  # no candidate passed verification, so nothing is erased
            return []
        backups_to_erase = select_prunable_backups(stored_backups, backup_to_keep)
        if keep_complete_backups:
            backups_to_erase = filter_incomplete_backups(
                backups_to_erase, done_records, compute_baseline_state(timeline.journal_index).accepted_ids
            )
        if not backups_to_erase:
            return []
        log.info("Checking the backup of %s, which stays while the others are erased", backup_to_keep.entry.date)
        if not verify_and_record_damage(
            rotation_store,
            runner.get_runner_for_program(backup_to_keep.program_name),
            label,
            backup_to_keep,
            stored_backups,
        ):
            return backups_to_erase
        candidate_backups = [
            backup for backup in candidate_backups if backup.storage_path != backup_to_keep.storage_path
        ]
