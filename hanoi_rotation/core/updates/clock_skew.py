"""`record undo --ahead`: voids the records that were written while the system clock was ahead."""

from datetime import date

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import (
    DamagedRecord,
    DoneRecord,
    DoubtedRecord,
    ErasedRecord,
    HeldRecord,
    LostRecord,
    PlanRecord,
    Record,
    RecordOrigin,
    ReplacedRecord,
    State,
    VoidRecord,
    WriteRecord,
    get_record_labels,
)
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.schedule import find_last_open_day_result
from hanoi_rotation.core.updates.edit_ambiguity import build_question
from hanoi_rotation.core.updates.newest_backup_protection import (
    Backup,
    build_newest_protection_records,
    iter_doubted_records,
)
from hanoi_rotation.errors import UsageError


def build_future_void_record(timeline: Timeline, origin: RecordOrigin, note: str) -> VoidRecord:
    """Return the record that voids `timeline.future_records`, or raise `UsageError` if there are none."""
    if not timeline.future_records:
        raise UsageError(f"--ahead has nothing to undo: no journal record was written after today, {timeline.today}.")
    return VoidRecord(
        **origin.build_common_fields(timeline.today, note=note),
        cause="ahead",
        record_ids=tuple(record.id for record in timeline.future_records),
    )


def list_preserved_holds(timeline: Timeline) -> tuple[str, ...]:
    """Return the labels that `timeline.future_records` put on hold, and that have not been released."""
    out_of_service = _rebuild_at_last_record(timeline).compute_current_inventory().out_of_service
    held_labels = (
        label for record in timeline.future_records if isinstance(record, HeldRecord) for label in record.media
    )
    return tuple(dict.fromkeys(label for label in held_labels if out_of_service.get(label) is State.HELD))


def build_skew_recovery_records(
    timeline_before: Timeline, timeline_after: Timeline, origin: RecordOrigin
) -> list[Record]:
    """Return the records that protect the last voided backup, and mark the affected media as in doubt.

    `timeline_before.future_records` describe real events on unknown dates. `timeline_after` is the timeline with those
    records voided.
    """
    voided_records, today = timeline_before.future_records, timeline_before.today
    records: list[Record] = []
    content_records = [
        record
        for record in voided_records
        if isinstance(record, WriteRecord | LostRecord | ReplacedRecord | DamagedRecord | ErasedRecord)
    ]
    affected_labels = [label for record in content_records for label in get_record_labels(record)]
    # Such a plan recorded the loss of a journal.
    if any(isinstance(record, PlanRecord) and record.in_doubt_until for record in voided_records):
        affected_labels += _rebuild_at_last_record(timeline_before).compute_current_inventory().write_counts
    if affected_labels:
        reason = "The records about this medium were made while the clock was ahead, and were cancelled."
        records.append(
            DoubtedRecord(**origin.build_common_fields(today, note=reason), media=tuple(dict.fromkeys(affected_labels)))
        )

    if last_done_record := next(
        (record for record in reversed(voided_records) if isinstance(record, DoneRecord)), None
    ):
        # The backup may be yesterday's or today's, so the medium is protected on both days.
        today_label = last_done_record.medium if timeline_after.last_elapsed_day == today else None
        records += build_newest_protection_records(
            timeline_after, timeline_after, origin, Backup(today - DAY, last_done_record.medium), today_label
        )
    elif day_result := find_last_open_day_result(timeline_after, timeline_after.last_elapsed_day + DAY):
        reason = "The clock was ahead, so the last backup may have gone to the medium of another day."
        records.append(build_question(timeline_after, day_result.calendar_day.date, None, reason, origin))

    if any(isinstance(record, WriteRecord) for record in voided_records):
        voided_ids = {record.id for record in voided_records}
        last_valid_day = max(
            (record.day for record in timeline_before.journal_index.records if record.id not in voided_ids),
            default=date.min,
        )
        reason = "The clock was ahead for a while, so this backup may have gone to another medium."
        records += iter_doubted_records(
            [timeline_after, timeline_after.extend_with_records(records)], last_valid_day, origin, reason
        )
    return records


def _rebuild_at_last_record(timeline: Timeline) -> Timeline:
    """Return `timeline` rebuilt at the latest timestamp in `timeline.future_records`."""
    return timeline.rebuild_at_time(max(record.at for record in timeline.future_records))
