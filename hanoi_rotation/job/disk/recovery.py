"""`recover`: restoring the config and the journal from a disk's metadata copy."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import takewhile
from pathlib import Path

from hanoi_rotation.config.loader import JOURNAL_SUFFIX, Config, build_settings_from_plan, parse_config
from hanoi_rotation.core.engine.timeline import Timeline, TimelineOptions
from hanoi_rotation.core.model.records import DoubtedRecord, Status, UndoableRecord, UndoRecord
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.updates.update_results import Backup
from hanoi_rotation.errors import ConfigError, MediumError, UsageError, emit_warning
from hanoi_rotation.job.disk.metadata_directory import MetadataDirectory
from hanoi_rotation.journal.journal_file import EMPTY_JOURNAL, Journal, read_journal
from hanoi_rotation.persistence.config_discovery import read_config
from hanoi_rotation.persistence.journal_discovery import get_rotation_identity
from hanoi_rotation.persistence.rotation_store import Transaction, lock_journal
from hanoi_rotation.persistence.time_source import TimeSource
from hanoi_rotation.system import files
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER


@dataclass(frozen=True)
class Recovery:
    """The result of `recover`."""

    label: str
    config: str
    journal: str
    other_config: str | None  # the path of the medium's saved config, if it differs from the local config
    records: int  # count of records that the local journal lacked
    copy_to: date  # the last day of the medium's copy
    newer: tuple[Backup, ...]  # the media that should have a newer copy, newest first


def recover_rotation(metadata_directory: MetadataDirectory, config_path: Path, time_source: TimeSource) -> Recovery:
    """Restore the config in `metadata_directory` to `config_path`, merge the journals, and return the result.

    Nothing is overwritten. `time_source` supplies the current time. Raise MediumError if the disk has no metadata copy,
    and UsageError if it belongs to another rotation.
    """
    label_file = metadata_directory.read_label()
    if label_file is None:
        raise MediumError(f"No backup disk found at {metadata_directory.mount_point}. Plug one in, and mount it.")
    metadata_copy = metadata_directory.read_metadata_copy()
    if metadata_copy is None:
        raise MediumError(
            f"{label_file.label} has no copy of the journal, as `run` has not written to it. Try another disk."
        )

    with files.translate_os_errors("write", config_path, UsageError):
        local_config = _read_config_or_none(config_path)
        if local_config and not local_config.settings.has_journal:
            raise UsageError(
                f"{config_path} is only a calendar. To recover its journal, delete its line `journal = false`."
            )
        journal_path = (
            local_config.journal_path
            if local_config
            else _resolve_journal_path(parse_config(metadata_copy.config.text, config_path))
        )
        config_path.parent.mkdir(parents=True, exist_ok=True)
        with lock_journal(journal_path):
            local_journal = read_journal(journal_path) if files.stat_or_none(journal_path) else EMPTY_JOURNAL
            if local_config or local_journal.plan:
                local_identity = get_rotation_identity(local_config, local_journal)
                if not local_identity.is_same_rotation(get_rotation_identity(None, metadata_copy.journal)):
                    raise UsageError(
                        f"This disk is {label_file.label} of {label_file.name}, another rotation than the one here. "
                        "Nothing was changed. To recover that one, name a new file with --config."
                    )
            local_record_ids = {record.id for record in local_journal.records}
            missing_records = [record for record in metadata_copy.journal.records if record.id not in local_record_ids]
            merged_journal = Journal([*local_journal.records, *missing_records], b"")
            assert merged_journal.plan
            settings = build_settings_from_plan(merged_journal.plan, metadata_copy.config)
            timeline = Timeline(settings, merged_journal.records, time_source.now, TimelineOptions(HOLIDAY_PROVIDER))
            transaction = Transaction(journal_path, local_journal, timeline, missing_records)
            early_backups = _find_possible_early_writes(timeline) if missing_records else []
            transaction.add_records([_build_doubted_record(backup, transaction) for backup in early_backups])
            transaction.commit()
        recovered_config_path = _save_config(metadata_copy.config, config_path, local_config)
    return Recovery(
        label=label_file.label,
        config=str(config_path),
        journal=str(journal_path),
        other_config=str(recovered_config_path) if recovered_config_path else None,
        records=sum(isinstance(record, UndoableRecord | UndoRecord) for record in missing_records),
        copy_to=max(record.day for record in metadata_copy.journal.records),
        newer=tuple(
            backup
            for backup in (*early_backups, *_iter_backups_after_last_write(transaction.timeline))
            if backup.medium != label_file.label
        ),
    )


def _read_config_or_none(config_path: Path) -> Config | None:
    try:
        return read_config(config_path)
    except ConfigError:  # missing or damaged, which is the reason to recover
        return None


def _resolve_journal_path(config: Config) -> Path:
    """Return the journal path for `config`. A config from a disk is untrusted, so another directory is rejected."""
    default_path = config.path.with_name(config.path.stem + JOURNAL_SUFFIX)
    if config.journal_path.resolve().parent == config.path.parent and config.journal_path.suffix == ".jsonl":
        return config.journal_path
    if default_path.is_symlink():
        raise UsageError(f"{default_path} is a symlink. Remove it, or recover into another directory with --config.")
    emit_warning(
        f"The config names {str(config.journal_path)!r} as its journal, but `recover` only writes into the "
        f"config's own directory. Move {default_path.name} there, or delete the config's `journal` line."
    )
    return default_path


def _save_config(config: Config, config_path: Path, local_config: Config | None) -> Path | None:
    """Save `config` to `config_path`, and return None.

    If `config_path` exists and `local_config` differs, save `config` with the suffix `.recovered` instead, and return
    that path.
    """
    if not config_path.is_symlink() and files.stat_or_none(config_path) is None:
        files.create_file(config_path, [config.text.encode()])
    elif local_config is None or local_config.text != config.text:
        recovered_path = config_path.with_name(f"{config_path.name}.recovered")
        files.write_atomically(recovered_path, [config.text.encode()])
        return recovered_path
    return None


def _find_possible_early_writes(timeline: Timeline) -> list[Backup]:
    """Return the backup on the next due medium, if a nightly job may have written it early, else an empty list.

    `timeline` would have no record of such a write.
    """
    last_day, last_journal_day = timeline.last_elapsed_day, timeline.journal_index.last_journal_day
    days = (last_day - DAY * offset for offset in range((last_day - last_journal_day).days))
    days_off = takewhile(lambda day: not timeline.calendar.get_day(day).is_open, days)
    run_day = next((day for day in days_off if _is_possible_run_day(timeline, day)), None)
    label = next(
        (
            day_result.medium
            for day_result in timeline.optimistic_projection.iter_results_between(last_day + DAY)
            if day_result.selection
        ),
        None,
    )
    return [Backup(run_day, label)] if run_day and label else []


def _is_possible_run_day(timeline: Timeline, day: date) -> bool:
    """Return True if `timeline` has a write on the weekday of `day`.

    Within 7 days of the first write, an unscheduled write on any weekday is sufficient.
    """
    write_records = timeline.journal_index.writes
    if any(write_record.day.weekday() == day.weekday() for write_record in write_records):
        return True
    return any(write_record.extra for write_record in write_records) and (day - write_records[0].day).days < 7


def _build_doubted_record(backup: Backup, transaction: Transaction) -> DoubtedRecord:
    note = "It was next due when the journal was recovered, so it may have been written early."
    return DoubtedRecord(
        **transaction.origin.build_common_fields(transaction.timeline.journal_index.last_journal_day, note=note),
        media=(backup.medium,),
    )


def _iter_backups_after_last_write(timeline: Timeline) -> Iterator[Backup]:
    """Yield the backups that `timeline` scheduled after its last recorded write, newest first.

    A later `missed` record, as from a refused `run`, does not exclude writes on the preceding days.
    """
    last_write_day = max(
        (write_record.day for write_record in timeline.journal_index.writes), default=timeline.settings.start - DAY
    )
    inventory = timeline.optimistic_projection.replay_to_day(timeline.last_elapsed_day).inventory
    for label, chain in reversed(inventory.contents.items()):
        if chain.date > last_write_day and chain.status is Status.ASSUMED:
            yield Backup(chain.date, label)
