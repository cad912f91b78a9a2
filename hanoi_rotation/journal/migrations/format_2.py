"""Format 2: archive lists are used by date, and a clock rollback cancels records."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time
from itertools import pairwise
from typing import override

from hanoi_rotation.core.engine.journal_index import get_plan_day_schedule
from hanoi_rotation.core.model.records import (
    ArchiveRecord,
    ClosedRecord,
    PastDayRecord,
    PlanRecord,
    PresumedOffsiteRecord,
    Record,
    UndoableRecord,
    UndoRecord,
    UnrecordedRecord,
)
from hanoi_rotation.core.model.settings import DaySchedule
from hanoi_rotation.journal.migrations.base import Fields, Migration


class Format2Migration(Migration):
    """Marks each plan with `fixed_turns`, and drops the records that were ignored after a clock rollback."""

    version = 2
    changed_events = frozenset({PlanRecord.event})

    @override
    def upgrade_fields(self, fields: Fields, preceding_records: Sequence[Record]) -> Fields:
        return fields | {"fixed_turns": True}

    @override
    def upgrade_records(self, records: list[Record]) -> list[Record]:
        if all(record.at <= next_record.at for record, next_record in pairwise(records)):
            return records
        if plans := [record for record in records if isinstance(record, PlanRecord)]:
            return _drop_premature_records(records, get_plan_day_schedule(plans[-1]))
        # Format 1 has no plan, and used the date of each timestamp.
        return _drop_premature_records(records, DaySchedule(records[0].at.tzinfo, day_starts=time(), backup_at=time()))


def _drop_premature_records(records: list[Record], day_schedule: DaySchedule) -> list[Record]:
    """Return `records` without those that format 2 ignored after a clock rollback.

    A decreasing timestamp meant that the clock had been ahead, and cancelled the days that had not elapsed under
    `day_schedule`. Closed and unrecorded days among them were restored once the clock reached their timestamps, unless
    a new day had begun or a user had added a record in between.
    """
    retained_records: list[Record] = []
    disputed_records: list[Record] = []
    active_timestamps: dict[str, datetime] = {}
    latest_timestamp, rollback_day = records[0].at, date.min
    for record in records:
        timestamp = record.at
        if isinstance(record, UndoRecord):
            active_timestamps.pop(record.cancels, None)
            if timestamp < latest_timestamp:  # with a later active record, this is clock skew and no rollback
                timestamp = max([timestamp, *active_timestamps.values()])
        if timestamp < latest_timestamp and day_schedule.get_rotation_day(timestamp) < day_schedule.get_rotation_day(
            latest_timestamp
        ):
            rollback_day = day_schedule.get_rotation_day(timestamp)
            premature_records = [
                earlier_record
                for earlier_record in retained_records
                if _is_premature(earlier_record, timestamp, day_schedule)
            ]
            disputed_records += [
                earlier_record
                for earlier_record in premature_records
                if isinstance(earlier_record, ClosedRecord | UnrecordedRecord)
            ]
            retained_records = [
                _clamp_record_timestamp(earlier_record, timestamp, day_schedule)
                for earlier_record in retained_records
                if earlier_record not in premature_records
            ]
        latest_timestamp = timestamp
        materialized_days = (
            {earlier_record.day for earlier_record in retained_records if isinstance(earlier_record, PastDayRecord)}
            if disputed_records
            else set()
        )
        retained_records += [
            earlier_record
            for earlier_record in disputed_records
            if earlier_record.at <= timestamp and earlier_record.day not in materialized_days
        ]
        is_confirmed = (
            isinstance(record, UndoableRecord | UndoRecord) or day_schedule.get_rotation_day(timestamp) > rollback_day
        )
        disputed_records = (
            []
            if is_confirmed
            else [earlier_record for earlier_record in disputed_records if earlier_record.at > timestamp]
        )
        retained_records.append(record)
        if isinstance(record, UndoableRecord):
            active_timestamps[record.id] = record.at
    materialized_days = {
        earlier_record.day for earlier_record in retained_records if isinstance(earlier_record, PastDayRecord)
    }
    return retained_records + [
        earlier_record for earlier_record in disputed_records if earlier_record.day not in materialized_days
    ]


def _is_premature(record: Record, timestamp: datetime, day_schedule: DaySchedule) -> bool:
    """Return whether `record` materializes a day that had not elapsed at `timestamp` under `day_schedule`."""
    is_day_record = isinstance(record, PastDayRecord | ArchiveRecord | PresumedOffsiteRecord)
    return (
        is_day_record
        and record.day > day_schedule.get_last_elapsed_day(timestamp)
        and day_schedule.get_rotation_day(record.at) > day_schedule.get_rotation_day(timestamp)
    )


def _clamp_record_timestamp(record: Record, timestamp: datetime, day_schedule: DaySchedule) -> Record:
    """Return `record`, clamped to `timestamp` if it is a system record, because those stayed in effect.

    The dates of a plan are clamped too, according to `day_schedule`.
    """
    if isinstance(record, UndoableRecord | UndoRecord) or record.at <= timestamp:
        return record
    if not isinstance(record, PlanRecord):
        return replace(record, at=timestamp)
    materialized_until, in_doubt_until = (
        day and min(day, day_schedule.get_last_elapsed_day(timestamp))
        for day in (record.materialized_until, record.in_doubt_until)
    )
    return replace(
        record,
        at=timestamp,
        day=min(record.day, day_schedule.get_rotation_day(timestamp)),
        materialized_until=materialized_until,
        in_doubt_until=in_doubt_until,
    )
