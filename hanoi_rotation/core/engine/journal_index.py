"""An index of the journal records that are in effect, for the replay and the queries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cached_property
from typing import assert_never
from zoneinfo import ZoneInfo

from hanoi_rotation.core.engine.legacy_rules import LegacyRules
from hanoi_rotation.core.engine.trip_log import TripLog
from hanoi_rotation.core.model.label_text import normalize_label
from hanoi_rotation.core.model.records import (
    ArchiveRecord,
    AssumedRecord,
    ClosedRecord,
    CountedRecord,
    DamagedRecord,
    DoneRecord,
    DoubtedRecord,
    ErasedRecord,
    FailedRecord,
    HolidaysRecord,
    KeptRecord,
    LegacyRule,
    LegacySettingsRecord,
    LostRecord,
    MediaListRecord,
    MediumRecord,
    MissedRecord,
    NewestRecord,
    OffsiteRecord,
    OpenedRecord,
    PasswordRecord,
    PastDayRecord,
    PlanRecord,
    PresumedOffsiteRecord,
    QuestionRecord,
    Record,
    RemeasuredRecord,
    ReplacedRecord,
    StartedRecord,
    SystemRecord,
    TripRecord,
    UndoableRecord,
    UndoRecord,
    UnrecordedRecord,
    VoidRecord,
    WriteRecord,
    WriteResultRecord,
    filter_voided_records,
    get_record_labels,
)
from hanoi_rotation.core.model.settings import DaySchedule, Pools, Settings

DayRecord = UndoableRecord | AssumedRecord | ErasedRecord


def _insert_record_chronologically(
    record: UndoableRecord, day_records: list[DayRecord], get_day_schedule: Callable[[datetime], DaySchedule]
) -> None:
    """Insert `record` into `day_records`, in the order in which the events occurred.

    That is normally the order of recording, and a result replaces its `StartedRecord`. There is one exception: a
    `DoneRecord` written on a later day is inserted before a `LostRecord` or `ReplacedRecord` for its medium from after
    that day's `backup_at`. Otherwise the inventory would list a destroyed backup. It stays last if it is the retry of
    an earlier write to that medium. Likewise, any result is inserted before an `OffsiteRecord` from after `backup_at`.
    `get_day_schedule` returns the `DaySchedule` in effect at a timestamp.
    """
    insertion_index = len(day_records)
    if isinstance(record, (DoneRecord, FailedRecord)):
        for index in reversed(range(len(day_records))):
            other_record = day_records[index]
            if isinstance(other_record, StartedRecord) and _is_matching_result(record, other_record):
                day_records[index] = record
                return
            if isinstance(other_record, WriteRecord) and other_record.medium == record.medium:
                insertion_index = len(day_records)
                break
            if isinstance(other_record, LostRecord | ReplacedRecord) and other_record.medium == record.medium:
                if not _is_write_before_wipe(record, other_record, get_day_schedule(other_record.at)):
                    break
                insertion_index = index
            if isinstance(other_record, OffsiteRecord) and record.medium in other_record.media:
                if get_day_schedule(other_record.at).get_last_elapsed_day(other_record.at) < record.day:
                    break
                insertion_index = index
    day_records.insert(insertion_index, record)


def _is_write_before_wipe(
    write_record: WriteRecord, wipe_record: LostRecord | ReplacedRecord, day_schedule: DaySchedule
) -> bool:
    """Return whether `write_record` is a success that was recorded on a later day, and ran before `wipe_record`.

    `day_schedule` maps their timestamps to days.
    """
    return (
        isinstance(write_record, DoneRecord)
        and day_schedule.get_rotation_day(write_record.at) > write_record.day
        and day_schedule.get_last_elapsed_day(wipe_record.at) >= write_record.day
    )


def _is_matching_result(result_record: WriteResultRecord, started_record: StartedRecord) -> bool:
    """Return whether `result_record` completes `started_record`. A non-destructive write can end as an append."""
    return result_record.medium == started_record.medium and (
        result_record.append == started_record.append or started_record.non_destructive
    )


class JournalIndex:
    """The journal records that are in effect, indexed for the replay and the queries."""

    def __init__(self, records: Sequence[Record], settings: Settings) -> None:
        self.all_records = _normalize_label_case(records, settings)
        self.records = filter_voided_records(self.all_records)  # without those that a `VoidRecord` cancels
        self._day_schedule = settings.day_schedule

        # Undoable records.
        self.active_records, undone_replacements = _apply_undos(self.records)  # by id
        self.writes = [record for record in self.active_records.values() if isinstance(record, WriteRecord)]
        missed_records = (record for record in self.active_records.values() if isinstance(record, MissedRecord))
        backup_records: list[WriteRecord | MissedRecord] = [*self.writes, *missed_records]
        self.recorded_days = {record.day for record in backup_records}  # the days that have a record
        self.first_started_day = min(
            (write.day for write in self.writes if isinstance(write, StartedRecord)), default=None
        )
        # The written labels that are not in the rotation.
        self.external_labels = {write.medium for write in self.writes if write.is_external}
        self._original_labels: dict[str, str] = {}
        for record in (*self.active_records.values(), *undone_replacements):
            if isinstance(record, ReplacedRecord) and record.new and not record.listed:
                self._original_labels[normalize_label(record.new)] = self.get_original_label(record.medium)

        # System records.
        self.past_day_records: dict[date, PastDayRecord] = {}
        self.extra_days: set[date] = set()
        self.archives: dict[date, ArchiveRecord] = {}
        self.kept_records: list[KeptRecord] = []
        self.presumed_offsite_records: dict[date, PresumedOffsiteRecord] = {}
        self.newest_records: dict[date, NewestRecord] = {}
        self.doubted_records: list[DoubtedRecord] = []
        self.questions: dict[date, QuestionRecord] = {}
        self.damaged_records: list[DamagedRecord] = []
        self.holidays: dict[str, HolidaysRecord] = {}
        self.plans: list[PlanRecord] = []
        self.legacy_rules = LegacyRules()
        self.materialized_until = date.min  # every backup day up to this one has a record
        self.recalculation_day = date.min  # the day on which the past days were last recalculated
        self.in_doubt_until = date.min  # the journal of the days up to this one was lost
        for indexed_record in self.records:
            is_active = self.active_records.get(indexed_record.id) is indexed_record  # a fast path for most records
            if not is_active and isinstance(indexed_record, SystemRecord):
                self._index_record(indexed_record)

        # Derived from both record types. A day in `open_days` had a backup due, regardless of the current config.
        self.open_days = {record.day for record in backup_records if not record.extra}
        self.open_days.update(
            day for day, indexed_record in self.past_day_records.items() if not isinstance(indexed_record, ClosedRecord)
        )
        self.records_by_day = self._group_records_by_day()
        self.kept_archives = self._index_kept_archives()  # by label
        self.trip_log = TripLog(self.records, self.active_records, has_courier=bool(settings.courier_days))

    @property
    def plan(self) -> PlanRecord | None:
        """The current plan, or None if the journal has none yet."""
        return self.plans[-1] if self.plans else None

    @property
    def last_journal_day(self) -> date:
        """The last day in `recorded_days` or `past_day_records`, or `date.min` if both are empty."""
        return max([date.min, *self.recorded_days, *self.past_day_records])

    @property
    def unfinished_write(self) -> StartedRecord | None:
        """The last write, if it was started and has no result."""
        return self.writes[-1] if self.writes and isinstance(self.writes[-1], StartedRecord) else None

    @cached_property
    def uses_run(self) -> bool:
        """Whether the last `StartedRecord` was written by `run`."""
        started_record = next((write for write in reversed(self.writes) if isinstance(write, StartedRecord)), None)
        return started_record is not None and started_record.by_run

    def iter_done_records(self) -> Iterator[DoneRecord]:
        """Return an iterator over the active `done` records, latest first."""
        return (write for write in reversed(self.writes) if isinstance(write, DoneRecord))

    def get_original_label(self, label: str) -> str:
        """Return the label at the start of the replacement chain of `label`, or `label` if it replaced none."""
        return self._original_labels.get(normalize_label(label), label)

    def get_original_pools(self, media: Pools) -> Pools:
        """Return `media` with `get_original_label` applied to every label."""
        return tuple(tuple(map(self.get_original_label, pool)) for pool in media) if self._original_labels else media

    def is_label_reserved(self, record: KeptRecord) -> bool:
        """Return whether the label in `record` may have been written on its day without a record of that write."""
        day_records = self.records_by_day.get(record.day, ())
        return record.cause != "selected" and not any(
            isinstance(day_record, MissedRecord) for day_record in day_records
        )

    def list_future_records(self, now: datetime) -> list[Record]:
        """Return the records in effect whose timestamp is on a later rotation day than `now`."""
        today = self._day_schedule.get_rotation_day(now)
        now = now.astimezone(UTC)  # compares faster than a time in a named zone
        later_records = (
            record for record in self.records if record.at > now and not isinstance(record, UndoRecord | VoidRecord)
        )
        effective_records = (
            record
            for record in later_records
            if record.id in self.active_records or not isinstance(record, UndoableRecord)
        )
        return [record for record in effective_records if self._day_schedule.get_rotation_day(record.at) > today]

    def _index_record(self, record: SystemRecord) -> None:
        match record:
            case AssumedRecord() | ClosedRecord() | UnrecordedRecord():
                self.past_day_records[record.day] = record
            case OpenedRecord():
                self.extra_days.add(record.day)
            case ArchiveRecord():
                self.archives[record.day] = record
            case KeptRecord():
                self.kept_records.append(record)
            case PresumedOffsiteRecord():
                self.presumed_offsite_records[record.day] = record
            case DoubtedRecord():
                self.doubted_records.append(record)
            case QuestionRecord():
                self.questions[record.day] = record
            case DamagedRecord():
                self.damaged_records.append(record)
            case HolidaysRecord():
                self.holidays[record.region] = record
            case PlanRecord():
                self._index_plan(record)
            case LegacySettingsRecord():
                self.legacy_rules.apply_plan(record)
            case NewestRecord():
                self.newest_records[record.day] = record
            case VoidRecord() | ErasedRecord() | RemeasuredRecord() | TripRecord() | CountedRecord() | PasswordRecord():
                pass
            case _:
                assert_never(record)

    def _index_plan(self, plan: PlanRecord) -> None:
        self.plans.append(plan)
        self.legacy_rules.apply_plan(plan)
        self.materialized_until = plan.materialized_until or date.min
        self.in_doubt_until = max(self.in_doubt_until, plan.in_doubt_until or date.min)
        if plan.cause in ("accept", "trial"):  # days without an undoable record are recalculated
            self.past_day_records = {
                day: record for day, record in self.past_day_records.items() if not isinstance(record, AssumedRecord)
            }
            self.extra_days, self.archives, self.presumed_offsite_records, self.questions = set(), {}, {}, {}
            self.recalculation_day = plan.day

    def _group_records_by_day(self) -> dict[date, list[DayRecord]]:
        """Return the records that the replay applies, by day. An `AssumedRecord` is dropped on a recorded day."""
        records_by_day: dict[date, list[DayRecord]] = {}
        for record in self.records:
            if isinstance(record, AssumedRecord):
                if self.past_day_records.get(record.day) is record and record.day not in self.recorded_days:
                    records_by_day.setdefault(record.day, []).append(record)
            elif isinstance(record, ErasedRecord):
                records_by_day.setdefault(record.day, []).append(record)
            elif active_record := self.active_records.get(record.id):
                _insert_record_chronologically(
                    active_record, records_by_day.setdefault(record.day, []), self._get_day_schedule_at
                )
        return records_by_day

    def _index_kept_archives(self) -> dict[str, KeptRecord]:
        """Return the last `KeptRecord` of each label that has, or may have, a permanent archive."""
        last_preallocated_day = self.legacy_rules.get_last_day(LegacyRule.PREALLOCATED_LABELS)
        return {
            record.medium: record
            for record in self.kept_records
            if record.day <= last_preallocated_day
            or self.is_label_reserved(record)
            or any(
                isinstance(day_record, WriteRecord) and day_record.medium == record.medium
                for day_record in self.records_by_day.get(record.day, ())
            )
        }

    def _get_day_schedule_at(self, timestamp: datetime) -> DaySchedule:
        """Return the `DaySchedule` of the plan that was in effect at `timestamp`."""
        plan = next(
            (plan for plan in reversed(self.plans) if plan.at <= timestamp), self.plans[0] if self.plans else None
        )
        return get_plan_day_schedule(plan) if plan else self._day_schedule


def _apply_undos(records: Sequence[Record]) -> tuple[dict[str, UndoableRecord], list[UndoableRecord]]:
    """Return the undoable `records` that no undo cancels, by id, and the records undone with `keeps_position`."""
    active_records: dict[str, UndoableRecord] = {}
    undone_replacements = []
    for record in records:
        if isinstance(record, UndoableRecord):
            active_records[record.id] = record
        elif (
            isinstance(record, UndoRecord)
            and (undone_record := active_records.pop(record.cancels, None))
            and record.keeps_position
        ):
            undone_replacements.append(undone_record)
    return active_records, undone_replacements


def get_plan_day_schedule(plan: PlanRecord) -> DaySchedule:
    """Return the `DaySchedule` that `plan` stores."""
    return DaySchedule(ZoneInfo(plan.timezone) if plan.timezone else None, plan.day_starts, plan.backup_at)


def _normalize_label_case(records: Sequence[Record], settings: Settings) -> Sequence[Record]:
    """Return `records`, with each label in the letter case that it has in `settings`."""
    recorded_labels = {record.medium for record in records if isinstance(record, WriteRecord)}
    recorded_labels.update(
        label for record in records if not isinstance(record, WriteRecord) for label in get_record_labels(record)
    )
    configured_labels = (
        *settings.list_level_labels(),
        *settings.list_reused_archive_labels(),
        *settings.list_single_use_labels(),
    )
    spellings = {normalize_label(label): label for label in configured_labels}
    current_spellings = {
        label: spellings.setdefault(normalize_label(label), label) for label in sorted(recorded_labels)
    }
    if all(recorded_label == current_label for recorded_label, current_label in current_spellings.items()):
        return records

    def normalize_record(record: Record) -> Record:
        if isinstance(record, MediaListRecord):
            return replace(record, media=tuple(current_spellings[label] for label in record.media))
        if isinstance(record, QuestionRecord):
            record = replace(record, candidates=tuple(current_spellings[label] for label in record.candidates))
        if isinstance(record, TripRecord):
            send_labels, recall_labels = (
                tuple(map(current_spellings.__getitem__, labels)) for labels in (record.send, record.recall)
            )
            return replace(
                record, send=send_labels, recall=recall_labels, fetch=record.fetch and current_spellings[record.fetch]
            )
        if isinstance(record, ReplacedRecord) and record.new:
            record = replace(record, new=current_spellings[record.new])
        if isinstance(record, WriteRecord | MediumRecord | AssumedRecord | QuestionRecord) and record.medium:
            return replace(record, medium=current_spellings[record.medium])
        return record

    return [normalize_record(record) for record in records]
