"""Applies media selection and the records to each day in order. Every query result comes from this replay."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from datetime import date
from itertools import groupby
from typing import NamedTuple, Self, assert_never

from hanoi_rotation.core.engine.archive_label_index import ArchiveLabelIndex
from hanoi_rotation.core.engine.calendar import Calendar
from hanoi_rotation.core.engine.calendar_day import CalendarDay, ScheduledArchive
from hanoi_rotation.core.engine.deferred_turns import DeferredTurns
from hanoi_rotation.core.engine.inventory import BackupChain, Inventory
from hanoi_rotation.core.engine.journal_index import DayRecord
from hanoi_rotation.core.engine.labels import LabelSwap
from hanoi_rotation.core.engine.media_selection import (
    DueLevel,
    MediumSelection,
    SelectionCause,
    get_backup_level,
    is_archive_written,
    select_extra_day_medium,
    select_medium,
)
from hanoi_rotation.core.engine.newest_candidates import NewestCandidates
from hanoi_rotation.core.engine.scratch_pool import ScratchPool
from hanoi_rotation.core.engine.trip_log import TripLog, apply_location_record
from hanoi_rotation.core.model.records import (
    FAILURE_STATUSES,
    AssumedRecord,
    BlankRecord,
    DoneRecord,
    ErasedRecord,
    FailedRecord,
    HeldRecord,
    LostRecord,
    MissedRecord,
    MissedTripRecord,
    NewestRecord,
    OffsiteRecord,
    OnsiteRecord,
    ReleasedRecord,
    ReplacedRecord,
    StartedRecord,
    Status,
    TestedRecord,
    WriteRecord,
)


class DayResult(NamedTuple):
    """The result of one day. If the day had several attempts, this describes the last."""

    calendar_day: CalendarDay
    status: Status
    selection: MediumSelection | None = None  # None unless a backup is due
    medium: str | None = None  # the label that was written or attempted
    level: int | None = None
    overwritten_chain: BackupChain | None = None  # the backups that the write destroys
    overwrites_newest: bool = False
    confirmed_labels: tuple[str, ...] = ()  # the media with a recorded success on this day, and no failure after it
    appended_label: str | None = None  # the medium that the day's backup was appended to
    early_backup_date: date | None = None  # the day on which this day's backup was made
    preserved_existing_backups: bool = False  # the write did not succeed, and destroyed nothing
    attempted_archives: tuple[ScheduledArchive, ...] = ()  # the permanent archives with a write attempt
    was_offsite: bool = False  # the backup is assumed, although its medium is recorded as off-site

    @property
    def overwritten_date(self) -> date | None:
        """The date of the last backup that the write destroys."""
        return self.overwritten_chain.date if self.overwritten_chain else None

    @property
    def destroyed_dates(self) -> tuple[date, ...]:
        """The dates of all backups that the write destroys."""
        return self.overwritten_chain.list_dates() if self.overwritten_chain else ()

    @property
    def is_skipped(self) -> bool:
        """Whether the selected medium was never loaded, so that the day's operator tasks are unconfirmed too."""
        due_label = self.selection.medium if self.selection else None
        return self.status is Status.MISSED and due_label is not None and self.appended_label != due_label


class Replay:
    """The state of a rotation at the end of some day, which can be advanced."""

    def __init__(
        self,
        calendar: Calendar,
        label_swaps: Sequence[LabelSwap],
        label_index: ArchiveLabelIndex,
        records_by_day: Mapping[date, Sequence[DayRecord]],
        get_default_status: Callable[[date], Status],  # for a backup day without a record
        newest_records: Mapping[date, NewestRecord] | None = None,
        newest_candidates: Mapping[date, NewestCandidates] | None = None,
        running_write: StartedRecord | None = None,  # in progress; later days assume that it succeeds
        pending_job_day: date | None = None,  # a day that has an append, and whose regular job has yet to run
        trip_log: TripLog | None = None,
    ) -> None:
        self.day_results: list[DayResult] = []  # one for each calendar day so far
        self.inventory = Inventory()
        self.due_level: DueLevel | None = None  # the level that is still due
        self.scratch_pool = ScratchPool(label_index)
        self._due_archive: ScheduledArchive | None = None  # without a label from `scratch_pool`
        self._candidates_by_day = newest_candidates or {}
        self._open_candidates: NewestCandidates | None = None  # from the last unanswered question
        self._calendar = calendar
        self._label_swaps_by_day = {
            day: list(day_swaps) for day, day_swaps in groupby(label_swaps, key=lambda swap: swap.day)
        }
        self._records_by_day = records_by_day
        self._get_default_status = get_default_status
        self._newest_records, self._running_write, self._pending_job_day = (
            newest_records or {},
            running_write,
            pending_job_day,
        )
        self._trip_log = trip_log if trip_log and trip_log.location_records else None
        self._deferred_turns = DeferredTurns()
        self._early_writes: dict[date, WriteRecord] = {}  # by `early_for`
        self._appended_label: str | None = None
        # These only take effect when the day ends, because a later failure on the same medium undoes a success.
        self._confirmed_labels: tuple[str, ...] = ()
        self._attempted_archives: tuple[ScheduledArchive, ...] = ()
        self._catch_up_labels: set[str] = set()
        self._overwritten_chains: dict[str, tuple[BackupChain | None, bool]] = {}  # (old chain, was newest)

    @property
    def due_archive(self) -> ScheduledArchive | None:
        """The archive that is still due, with the label for its next attempt."""
        return self.scratch_pool.select_label(self._due_archive, self.inventory) if self._due_archive else None

    def fork_state(self) -> Self:
        """Return a copy that advances independently. It must not be called while a day is in progress."""
        clone = copy(self)
        clone.day_results, clone.inventory = list(self.day_results), self.inventory.copy()
        clone.scratch_pool = self.scratch_pool.copy()
        clone._early_writes, clone._catch_up_labels, clone._overwritten_chains = dict(self._early_writes), set(), {}
        return clone

    def advance_to_day(self, last_day: date) -> Self:
        """Advance to the end of `last_day`, and return self."""
        for _ in self.iter_day_results(last_day):
            pass
        return self

    def iter_day_results(self, last_day: date) -> Iterator[DayResult]:
        """Advance to the end of `last_day`, yielding each `DayResult` as its day ends."""
        stop_index = self._calendar.count_days_until(last_day)
        for calendar_day in self._calendar.calendar_days[len(self.day_results) : stop_index]:
            day_result = self._begin_day(calendar_day, include_assumed=True) or self._apply_unrecorded_day(calendar_day)
            if self._appended_label:
                day_result = self._add_append_to_result(day_result, self._appended_label)
            if self._attempted_archives:
                day_result = day_result._replace(attempted_archives=self._attempted_archives)
            self.day_results.append(day_result)
            self._end_day(calendar_day.date)
            yield day_result

    def enter_day(self, calendar_day: CalendarDay) -> Self:
        """Apply the records of `calendar_day` except an `AssumedRecord`, and return self.

        The result is the state before a write on that day.
        """
        self._begin_day(calendar_day, include_assumed=False)
        return self

    def select_day_medium(self, calendar_day: CalendarDay) -> MediumSelection | None:
        """Return the selection for `calendar_day` in the current state, or None if no backup is due on it."""
        if calendar_day.is_extra_day:
            return select_extra_day_medium(self.inventory, self.due_level, calendar_day.date)
        return (
            select_medium(self.inventory, self.due_level, self.due_archive)
            if calendar_day.is_open and self.due_level
            else None
        )

    def _begin_day(self, calendar_day: CalendarDay, include_assumed: bool) -> DayResult | None:
        """Begin `calendar_day` and apply its records. Return its result, or None if they do not determine one.

        An `AssumedRecord` is skipped unless `include_assumed` is true.
        """
        self._apply_revision(calendar_day)
        self.scratch_pool.apply_reservations(calendar_day.date)
        if self._trip_log:
            self.inventory.recorded_offsite_labels = self._trip_log.apply_trips(
                calendar_day, self.inventory.recorded_offsite_labels
            )
            if calendar_day.number is not None:
                self._defer_turn()
        self._update_due_state(calendar_day)
        if self._open_candidates:
            protected_labels = self._open_candidates.get_protected_labels(self.inventory, calendar_day.date)
            self.inventory.newest_candidates = protected_labels
        self._resume_turn(calendar_day)
        day_result = None
        for record in self._records_by_day.get(calendar_day.date, ()):
            if include_assumed or not isinstance(record, AssumedRecord):
                day_result = self._apply_record(calendar_day, record, day_result)
                if self._trip_log:
                    self.inventory.recorded_offsite_labels = apply_location_record(
                        record, self.inventory.recorded_offsite_labels
                    )
                    self._resume_turn(calendar_day)
        if calendar_day.date in self._early_writes and (
            early_result := self._apply_early_write(calendar_day, self._early_writes.pop(calendar_day.date))
        ):
            return day_result if day_result and day_result.medium else early_result
        return day_result

    def _defer_turn(self) -> None:
        if self.inventory.recorded_offsite_labels:
            self._deferred_turns, self.due_level = self._deferred_turns.defer_turn(self.inventory, self.due_level)

    def _resume_turn(self, calendar_day: CalendarDay) -> None:
        """Resume a deferred turn, if the backup of `calendar_day` is still pending."""
        if self._deferred_turns.levels and calendar_day.is_open and not self._catch_up_labels:
            self._deferred_turns, self.due_level = self._deferred_turns.resume_turn(self.inventory, self.due_level)

    def _apply_revision(self, calendar_day: CalendarDay) -> None:
        """Reassign the levels if the revision of `calendar_day` has different `media`."""
        media = calendar_day.revision.media
        if media is not self.inventory.configured_pools:
            self.inventory.assign_levels(media)
            for swap in self._label_swaps_by_day.get(calendar_day.date, ()):
                self.inventory.swap_label(swap.old_label, swap.new_label)
            self.due_level = self.due_level and self.due_level._replace(
                level=get_backup_level(self.due_level.number, len(media))
            )

    def _update_due_state(self, calendar_day: CalendarDay) -> None:
        """Set `due_level` to the level of `calendar_day` unless a higher one is still due, and set `due_archive`."""
        if calendar_day.number is not None:
            level = get_backup_level(calendar_day.number, len(calendar_day.revision.media))
            if self.due_level is None or level >= self.due_level.level:
                self.due_level = DueLevel(
                    level,
                    calendar_day.number,
                    self.due_level.first_due_date if self.due_level else calendar_day.date,
                    calendar_day.date,
                )
        archive = calendar_day.archive or (self._due_archive if calendar_day.revision.archive else None)
        self._due_archive = archive and self.scratch_pool.attach_listed_labels(archive, calendar_day)
        if calendar_day.archive:
            self._clear_written_archive()

    def _clear_written_archive(self) -> None:
        if (archive := self.due_archive) and is_archive_written(self.inventory, archive):
            self._due_archive = None

    def _apply_record(
        self, calendar_day: CalendarDay, record: DayRecord, previous_result: DayResult | None
    ) -> DayResult | None:
        """Apply `record`, and return the new result of `calendar_day`, or `previous_result` if it is unchanged."""
        match record:
            case WriteRecord() if record.append:
                return self._apply_append(calendar_day, record, previous_result)
            case DoneRecord():
                self._register_early_write(record)
                return self._apply_attempt(calendar_day, Status.DONE, record.medium, record=record)
            case AssumedRecord():
                selection = self.select_day_medium(calendar_day)
                if record.medium is None and selection and self._is_label_unknown(calendar_day, selection):
                    return self._assume_unlabelled_archive(calendar_day, selection)
                day_result = self._apply_attempt(calendar_day, Status.ASSUMED, record.medium, selection)
                is_offsite = record.medium in self.inventory.recorded_offsite_labels
                return day_result._replace(was_offsite=True) if is_offsite else day_result
            case StartedRecord() if record is self._running_write:
                self._register_early_write(record)
                return self._apply_attempt(calendar_day, Status.PLANNED, record.medium)._replace(status=Status.STARTED)
            case StartedRecord() | FailedRecord():
                return self._apply_failure(calendar_day, record, previous_result)
            case MissedRecord():
                return previous_result or (
                    self._apply_attempt(calendar_day, Status.MISSED, None) if calendar_day.is_open else None
                )
            case LostRecord() | HeldRecord() | ReleasedRecord() | ReplacedRecord() | TestedRecord():
                self.inventory.apply_state_record(record)
            case BlankRecord():
                self.inventory.apply_state_record(record)
                for label in record.media:
                    self.scratch_pool.release_label(label, calendar_day.date)
            case ErasedRecord():
                self.inventory.erase_backups(record)
            case MissedTripRecord() | OnsiteRecord() | OffsiteRecord():
                pass
            case _:
                assert_never(record)
        return previous_result

    def _register_early_write(self, write: WriteRecord) -> None:
        if write.early_for:
            self._early_writes[write.early_for] = write

    def _end_day(self, day: date) -> None:
        """Clear `due_level` and `due_archive` if the backups of `day` satisfied them, and reset the per-day state."""
        if day in self._newest_records and not self._confirmed_labels:
            self.inventory.mark_newest_backup(self._newest_records[day])
        if self._catch_up_labels:
            self._defer_turn()
            self.due_level = None
        if self._due_archive:
            self._clear_written_archive()
        if day in self._candidates_by_day:
            self._open_candidates = self._candidates_by_day[day]
        elif self._open_candidates and self.inventory.get_last_backup_date(self.inventory.newest_label) == day:
            self._open_candidates, self.inventory.newest_candidates = None, frozenset()
        self._catch_up_labels.clear()
        self._overwritten_chains.clear()
        self._confirmed_labels, self._appended_label, self._attempted_archives = (), None, ()

    def _apply_early_write(self, calendar_day: CalendarDay, write: WriteRecord) -> DayResult | None:
        """Count `calendar_day` as done if the early backup `write` still exists and has at least the due level.

        Return the day's result, or None if the backup does not count or the day is not open.
        """
        label, inventory = write.medium, self.inventory
        chain, level = inventory.contents.get(label), inventory.levels.get(label)
        is_backup_present = chain is not None and chain.list_backups()[0].date == write.day
        if not (is_backup_present and self.due_level and level and level >= self.due_level.level):
            return None
        self._catch_up_labels.add(label)
        selection = MediumSelection(label, SelectionCause.TURN, label, self.due_level.date)
        return (
            DayResult(calendar_day, Status.DONE, selection, label, level, early_backup_date=write.day)
            if calendar_day.is_open
            else None
        )

    def _apply_append(
        self, calendar_day: CalendarDay, write: WriteRecord, previous_result: DayResult | None
    ) -> DayResult | None:
        """Apply the append `write` on `calendar_day`, and return the day's result: `previous_result` if that is set.

        The full backup stays due, so a backup day with only an append counts as missed.
        """
        is_missed = calendar_day.is_open and calendar_day.date != self._pending_job_day
        day_result = previous_result or (self._apply_attempt(calendar_day, Status.MISSED, None) if is_missed else None)
        if isinstance(write, DoneRecord):
            self.inventory.append_backup(write)
            self._update_scratch_pool(write.medium, calendar_day.date, Status.DONE, write)
            self._confirmed_labels += (write.medium,)
            self._appended_label = write.medium
        return day_result

    def _apply_failure(
        self, calendar_day: CalendarDay, write: StartedRecord | FailedRecord, previous_result: DayResult | None
    ) -> DayResult:
        """Apply the failed or unfinished `write` on `calendar_day`, and return the day's result.

        If `write.non_destructive` is set, the medium keeps its backups, and a `previous_result` with the status `DONE`
        is returned unchanged.
        """
        status, label = Status.STARTED if isinstance(write, StartedRecord) else Status.FAILED, write.medium
        if not write.non_destructive:
            return self._apply_attempt(calendar_day, status, label)
        day_result = DayResult(
            calendar_day,
            status,
            self.select_day_medium(calendar_day),
            label,
            self.inventory.levels.get(label),
            preserved_existing_backups=True,
        )
        self.inventory.register_failure(label)
        if status is Status.STARTED:
            self._update_scratch_pool(label, calendar_day.date, status)
        return previous_result if previous_result and previous_result.status is Status.DONE else day_result

    def _add_append_to_result(self, day_result: DayResult, label: str) -> DayResult:
        """Return `day_result` with the append to `label`. On a day off, the append is the day's backup."""
        if label not in self._confirmed_labels:
            return day_result
        day_result = day_result._replace(appended_label=label, confirmed_labels=self._confirmed_labels)
        if day_result.medium or day_result.calendar_day.is_open:
            return day_result
        return day_result._replace(status=Status.DONE, medium=label, level=self.inventory.levels.get(label))

    def _apply_unrecorded_day(self, calendar_day: CalendarDay) -> DayResult:
        """Apply the planned or assumed backup of `calendar_day`, which has no record, and return its result."""
        selection = self.select_day_medium(calendar_day)
        if selection is None:
            return DayResult(calendar_day, Status.OFF if calendar_day.number is None else Status.CLOSED)
        status = self._get_default_status(calendar_day.date)
        archive = selection.archive
        if (
            status is Status.ASSUMED
            and archive
            and archive.listed_labels
            and self._is_label_unknown(calendar_day, selection)
        ):
            return self._assume_unlabelled_archive(calendar_day, selection)
        if status is not Status.MISSED:
            return self._apply_attempt(calendar_day, status, selection.medium, selection)
        if archive and not self.scratch_pool.find_kept_record(calendar_day.date):  # its label may be written
            self.scratch_pool.reserve_label(archive.label, archive.period_end)
        day_result = self._apply_attempt(calendar_day, status, None, selection)
        if archive and not archive.is_reused and self._is_before_journal(calendar_day.date):
            self._due_archive = None  # a retry could overwrite an archive recorded only in a lost journal
        return day_result

    def _is_before_journal(self, day: date) -> bool:
        """Return whether `day` is before the journal's first day, and is not under the legacy rule for labels."""
        label_index = self.scratch_pool.label_index
        return label_index.last_preallocated_day < day < label_index.first_journal_day

    def _is_label_unknown(self, calendar_day: CalendarDay, selection: MediumSelection) -> bool:
        """Return whether `selection` is an archive, and `calendar_day` is from before the labels were known."""
        return selection.archive is not None and calendar_day.date < self.scratch_pool.label_index.first_known_label_day

    def _assume_unlabelled_archive(self, calendar_day: CalendarDay, selection: MediumSelection) -> DayResult:
        """Count the archive of `selection` as written to an unknown medium, and return the result of `calendar_day`."""
        self._due_archive = None
        return DayResult(calendar_day, Status.ASSUMED, selection._replace(medium=None))

    def _update_scratch_pool(
        self, label: str, day: date, status: Status, record: DoneRecord | None = None
    ) -> ScheduledArchive | None:
        """Apply a write to `label` on `day` with `status` and `record` to `scratch_pool`.

        Return the permanent archive that the write attempts, or None.
        """
        if label in self.inventory.levels:
            return None
        scratch_pool, archive = self.scratch_pool, None
        if self._due_archive and scratch_pool.accepts_label(self._due_archive, label, day):
            archive = self._due_archive.replace_label(label)
            if archive not in self._attempted_archives:
                self._attempted_archives += (archive,)
        if status is Status.FAILED:
            scratch_pool.release_label(label, day)
            return archive
        scratch_pool.reserve_label(label, archive.period_end if archive else None)
        if status is not Status.STARTED and not (record and record.is_incomplete):
            scratch_pool.register_complete_backup(label, day)
        return archive

    def _set_archive_label(
        self, selection: MediumSelection | None, day: date, attempted_archive: ScheduledArchive | None
    ) -> MediumSelection | None:
        """Return `selection` with the label of `attempted_archive`, or with the label that was selected on `day`.

        Any scratch label is valid for an archive, and a later edit to the list must not change a past day.
        """
        if not (selection and selection.archive and self._due_archive):
            return selection
        archive = attempted_archive
        if (
            archive is None
            and not selection.archive.is_reused
            and (kept_record := self.scratch_pool.find_kept_record(day))
        ):
            archive = self._due_archive.replace_label(kept_record.medium)
        return (
            selection._replace(medium=archive.label, due_medium=archive.label, archive=archive)
            if archive
            else selection
        )

    def _apply_attempt(
        self,
        calendar_day: CalendarDay,
        status: Status,
        medium: str | None,
        selection: MediumSelection | None = None,
        record: DoneRecord | None = None,
    ) -> DayResult:
        """Apply a full backup to `medium` with `status` and `record`, and return the result of `calendar_day`.

        If `medium` is None, the day is missed. `selection` defaults to the result of `select_day_medium`.
        """
        selection = selection or self.select_day_medium(calendar_day)
        attempted_archive = self._update_scratch_pool(medium, calendar_day.date, status, record) if medium else None
        if self._due_archive:
            selection = self._set_archive_label(selection, calendar_day.date, attempted_archive)
        if medium is None:
            return DayResult(calendar_day, Status.MISSED, selection)
        inventory = self.inventory
        level = inventory.levels.get(medium)
        overwritten_chain, was_newest = self._overwritten_chains.setdefault(
            medium, (inventory.contents.get(medium), medium == inventory.newest_label)
        )
        inventory.apply_full_backup(medium, calendar_day.date, status, record)
        if status in FAILURE_STATUSES:
            self._confirmed_labels = tuple(
                confirmed_label for confirmed_label in self._confirmed_labels if confirmed_label != medium
            )
            self._catch_up_labels.discard(medium)
        elif (self.due_level and level and level >= self.due_level.level) or (selection and selection.clears_due_level):
            self._catch_up_labels.add(medium)
        if status is Status.DONE:
            self._confirmed_labels += (medium,)
        return DayResult(
            calendar_day, status, selection, medium, level, overwritten_chain, was_newest, self._confirmed_labels
        )
