"""The size baseline for the next backup, and the effect of --allow-shrink on it."""

from typing import NamedTuple

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.records import CountedRecord, DoneRecord, RemeasuredRecord
from hanoi_rotation.core.queries.password_status import list_unconfirmed_backups

SizeRecord = DoneRecord | CountedRecord


class BaselineState(NamedTuple):
    """The size baselines of `run`, after every recorded --allow-shrink.

    A custom command has a separate baseline, because its sources are measured without the exclude patterns of a backup
    program.
    """

    program_baseline: DoneRecord | None  # the baseline for the next backup by `run --with`
    command_baseline: SizeRecord | None  # the baseline for the next backup by a custom command
    accepted_ids: frozenset[str]  # ids of the incomplete backups accepted by --allow-shrink or --new-password
    last_shrink_record: SizeRecord | None  # the last backup or refusal, if it has unaccepted missing paths


def compute_baseline_state(journal_index: JournalIndex) -> BaselineState:
    """Return the baselines for the next backup, and the accepted incomplete backups in `journal_index`.

    A baseline is the last backup without missing paths. --allow-shrink makes `last_shrink_record` the baseline, and has
    no other persistent effect.
    """
    baselines: list[SizeRecord] = []
    last_shrink_record: SizeRecord | None = None
    for record in journal_index.records:
        if isinstance(record, RemeasuredRecord) and last_shrink_record:
            baselines.append(last_shrink_record)
            last_shrink_record = None
        elif isinstance(record, CountedRecord):
            last_shrink_record = record
        elif isinstance(record, DoneRecord) and record.sources and record.id in journal_index.active_records:
            last_shrink_record = record if record.missing_parts else None
            if not record.missing_parts:
                baselines.append(record)
    program_baselines = [record for record in baselines if isinstance(record, DoneRecord) and record.program]
    command_baselines = [record for record in baselines if isinstance(record, CountedRecord) or not record.program]
    unconfirmed_ids = {backup.id for backup in list_unconfirmed_backups(journal_index)}
    return BaselineState(
        program_baseline=program_baselines[-1] if program_baselines else None,
        command_baseline=command_baselines[-1] if command_baselines else None,
        accepted_ids=frozenset(backup.id for backup in program_baselines if backup.is_incomplete) - unconfirmed_ids,
        last_shrink_record=last_shrink_record,
    )
