"""Builds the records that materialize past days, so that a later record or edit cannot change them."""

from collections.abc import Iterator
from datetime import date
from itertools import takewhile

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import (
    ArchiveRecord,
    AssumedRecord,
    ClosedRecord,
    DoneRecord,
    ErasedRecord,
    OpenedRecord,
    Record,
    RecordOrigin,
    Status,
    UndoRecord,
    UnrecordedRecord,
)
from hanoi_rotation.core.updates.permanent_archives import iter_kept_records


def iter_materialization_records(
    timeline: Timeline, origin: RecordOrigin, last_day: date, excluded_day: date | None = None
) -> Iterator[Record]:
    """Yield a record for each backup day of `timeline` up to `last_day` that has none.

    `excluded_day` is the day of the caller's pending record, so it gets no `assumed` or `unrecorded` record. A
    permanent archive that was assumed before today does get one, so that it keeps its label if the caller's record is
    undone.
    """
    journal_index = timeline.journal_index
    for day_result in timeline.iter_results_between(timeline.settings.start, last_day):
        calendar_day, day = day_result.calendar_day, day_result.calendar_day.date
        if calendar_day.is_extra_day and day not in journal_index.extra_days:
            yield OpenedRecord(**origin.build_common_fields(day))
        if calendar_day.archive and day not in journal_index.archives:
            archive = calendar_day.archive
            yield ArchiveRecord(
                **origin.build_common_fields(day),
                medium=archive.label,
                period_end=archive.period_end,
                months=archive.months,
            )
        has_assumed_archive = day_result.status is Status.ASSUMED and bool(day_result.attempted_archives)
        is_excluded = day == excluded_day and not (has_assumed_archive and day < timeline.today)
        if calendar_day.closure_name is not None:
            if day not in journal_index.past_day_records:
                yield ClosedRecord(**origin.build_common_fields(day, calendar_day.number, calendar_day.closure_name))
        elif (
            day_result.selection
            and day not in journal_index.open_days
            and day not in journal_index.recorded_days
            and not is_excluded
        ):
            was_made_early = day_result.status is Status.DONE  # its record is on an earlier day
            if timeline.is_tracked(day) or was_made_early:
                yield UnrecordedRecord(**origin.build_common_fields(day, calendar_day.number))
            else:
                yield AssumedRecord(**origin.build_common_fields(day, calendar_day.number), medium=day_result.medium)
    yield from iter_kept_records(timeline, origin, max(last_day, timeline.last_elapsed_day), excluded_day)


def iter_erasure_records(timeline_before: Timeline, undo_record: UndoRecord) -> Iterator[ErasedRecord]:
    """Yield an `ErasedRecord` if `undo_record` cancels a full backup by `run --with`.

    It prevents the undo from reinstating the backups that the cancelled write erased.
    """
    cancelled_record = timeline_before.journal_index.active_records[undo_record.cancels]
    if isinstance(cancelled_record, DoneRecord) and cancelled_record.program and not cancelled_record.append:
        earlier_writes = takewhile(
            lambda write_record: write_record is not cancelled_record, timeline_before.journal_index.writes
        )
        earlier_backup_ids = [
            write_record.id
            for write_record in earlier_writes
            if isinstance(write_record, DoneRecord) and write_record.medium == cancelled_record.medium
        ]
        reinstated_records = (
            timeline_before.extend_with_records([undo_record])
            .compute_current_inventory()
            .list_done_records(cancelled_record.medium)
        )
        erased_ids = tuple(record.id for record in reinstated_records if record.id in earlier_backup_ids)
        yield ErasedRecord(
            **RecordOrigin(undo_record.at, undo_record.by).build_common_fields(cancelled_record.day),
            medium=cancelled_record.medium,
            backups=erased_ids,
        )
