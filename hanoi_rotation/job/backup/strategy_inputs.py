"""Collecting the inputs of write_strategy.py, mainly for --erase-first, from the journal and the sources."""

from collections.abc import Collection, Iterator
from pathlib import Path

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import BackupIntegrity, DoneRecord, UndoableRecord, get_backup_integrity
from hanoi_rotation.core.queries.damage_status import find_damaged_backups
from hanoi_rotation.core.queries.size_baseline import compute_baseline_state
from hanoi_rotation.job.backup.arguments import diagnose_source
from hanoi_rotation.job.backup.write_strategy import StrategyInputs, find_unreplaced_erased_labels
from hanoi_rotation.job.backup.writer import BackupSpec


def collect_strategy_inputs(
    timeline: Timeline,
    label: str,
    backup_spec: BackupSpec,
    *,
    is_full_due: bool,
    erase_first: bool,
    has_old_backups: bool,
    is_password_changed: bool,
) -> StrategyInputs:
    """Return the strategy inputs for writing `backup_spec` to disk `label`, from `timeline` and the sources.

    The keyword arguments are copied to the `StrategyInputs` fields of the same names.
    """
    journal_index, baseline_state = timeline.journal_index, compute_baseline_state(timeline.journal_index)
    records = [
        record
        for record in journal_index.records
        if record.id in journal_index.active_records or not isinstance(record, UndoableRecord)
    ]
    last_shrink_record = baseline_state.last_shrink_record
    return StrategyInputs(
        label=label,
        is_full_due=is_full_due,
        erase_first=erase_first,
        has_old_backups=has_old_backups,
        newest_complete_label=_find_newest_complete_label(timeline, baseline_state.accepted_ids),
        erased_labels=find_unreplaced_erased_labels(records, baseline_state.accepted_ids),
        empty_source_paths=list(_iter_empty_source_paths(backup_spec)) if is_full_due else [],
        last_missing_parts=last_shrink_record.missing_parts if isinstance(last_shrink_record, DoneRecord) else (),
        is_password_changed=is_password_changed,
    )


def _find_newest_complete_label(timeline: Timeline, accepted_ids: Collection[str]) -> str | None:
    damaged_ids = find_damaged_backups(timeline.journal_index)

    def is_complete(record: DoneRecord | None) -> bool:
        integrity = get_backup_integrity(record, damaged_ids)
        is_accepted = record is not None and record.id in accepted_ids
        return integrity is BackupIntegrity.GOOD or (integrity is BackupIntegrity.INCOMPLETE and is_accepted)

    complete_backups = [
        (backup.date, inventory_index, label)
        for inventory_index, (label, chain) in enumerate(timeline.compute_current_inventory().contents.items())
        for backup in chain.list_backups()
        if is_complete(backup.record)
    ]
    return max(complete_backups)[2] if complete_backups else None


def _iter_empty_source_paths(backup_spec: BackupSpec) -> Iterator[str]:
    """Yield the empty or unmounted sources and mount points of `backup_spec` in which its baseline expects data."""
    for name, source in backup_spec.sources.items():
        if backup_spec.baseline.is_data_expected(name) and diagnose_source(Path(source.path)):
            yield name
    old_stats = backup_spec.baseline.stats
    for path in backup_spec.baseline.mount_point_stats:
        mount = backup_spec.mounts.mounts_by_path.get(path) or backup_spec.mounts.nested_mounts.get(path)
        is_large = old_stats is not None and old_stats.is_large_mount_point(path)
        if mount is None or (is_large and diagnose_source(Path(mount.path))):
            yield path
