"""A rotation as it is known at one timestamp: its settings and records, and every day computed from them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property, partial
from typing import Any, NamedTuple

from hanoi_rotation.core.engine.archive_label_index import build_archive_label_index
from hanoi_rotation.core.engine.calendar import Calendar, HolidayProvider
from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.engine.journal_index import DayRecord, JournalIndex
from hanoi_rotation.core.engine.labels import apply_journal_labels, list_label_swaps
from hanoi_rotation.core.engine.newest_candidates import collect_newest_candidates
from hanoi_rotation.core.engine.replay import DayResult, Replay
from hanoi_rotation.core.model.records import (
    DoneRecord,
    LegacyRule,
    Record,
    StartedRecord,
    Status,
    UndoableRecord,
    UnrecordedRecord,
)
from hanoi_rotation.core.model.settings import DAY, MIN_DATE, Settings
from hanoi_rotation.core.model.shell_commands import DEFAULT_COMMAND_FORMATTER, CommandFormatter

REPLAY_BATCH_SIZE = timedelta(days=32)  # the step by which `iter_results_between` advances the replay


class Projection:
    """Random access to the days of a replay, which advances lazily."""

    def __init__(self, calendar: Calendar, initial_replay: Replay, today: date) -> None:
        self._calendar = calendar
        self._initial_replay = initial_replay
        self._yesterday = today - DAY

    def get_day_result(self, day: date) -> DayResult:
        """Return the actual or planned result of `day`."""
        calendar_day = self._calendar.get_day(day)
        index = self._calendar.count_days_until(day) - 1
        day_results = self._compute_results_until(day)
        return (
            day_results[index]
            if index >= 0 and day_results[index].calendar_day is calendar_day
            else DayResult(calendar_day, Status.OFF)
        )

    def iter_results_between(self, first_day: date, last_day: date = date.max) -> Iterator[DayResult]:
        """Yield the results from `first_day` to `last_day`, inclusive. Most days off have no result."""
        start_index = self._calendar.count_days_until(first_day - DAY)
        batch_end, last_day = first_day - DAY, min(last_day, self._calendar.last_date)
        while batch_end < last_day:
            batch_end = min(batch_end + REPLAY_BATCH_SIZE, last_day)
            stop_index = self._calendar.count_days_until(batch_end)
            yield from self._compute_results_until(batch_end)[start_index:stop_index]
            start_index = stop_index

    def iter_results_before(self, day: date) -> Iterator[DayResult]:
        """Return an iterator over the results before `day`, latest first."""
        day_results = self._compute_results_until(day)
        return (day_results[index] for index in reversed(range(self._calendar.count_days_until(day - DAY))))

    def replay_to_day(self, last_day: date) -> Replay:
        """Return a new replay, at the end of `last_day`."""
        return (
            (self._yesterday_checkpoint if last_day >= self._yesterday else self._initial_replay)
            .fork_state()
            .advance_to_day(last_day)
        )

    def replay_until_write(self, day: date) -> Replay:
        """Return a new replay, in the state before a write on `day`."""
        return self.replay_to_day(day - DAY).enter_day(self._calendar.get_day(day))

    def _compute_results_until(self, last_day: date) -> list[DayResult]:
        return self._shared_replay.advance_to_day(last_day).day_results

    @cached_property
    def _yesterday_checkpoint(self) -> Replay:
        """The replay at the end of yesterday. Most queries are about today or later, and fork from it."""
        return self._initial_replay.fork_state().advance_to_day(self._yesterday)

    @cached_property
    def _shared_replay(self) -> Replay:
        """The one replay that accumulates the day results."""
        return self._yesterday_checkpoint.fork_state()


class PendingEdit(NamedTuple):
    """An edit that is not applied, because it would renumber past days. Every query uses the journal's plan."""

    keys: tuple[str, ...]  # the config keys that are ignored
    warning: str  # the message that names `keys`, with a hint
    labels: tuple[str, ...]  # all labels of the edited config
    backdated_change_date: date | None  # of the last past [[change]]; the operator may have followed it


class TimelineOptions(NamedTuple):
    """The inputs of a `Timeline` besides the settings, the records and the time."""

    holiday_provider: HolidayProvider
    command_formatter: CommandFormatter = DEFAULT_COMMAND_FORMATTER  # formats the commands that messages suggest
    is_read_only: bool = False  # the time comes from --now, and may be before the plan was saved
    has_query_time: bool = False  # the time comes from --now, also in a command that writes
    is_running: bool = False  # `run` is executing the last write
    pending_edit: PendingEdit | None = None
    is_operator_projection: bool = False  # see `Timeline.operator_projection`


class Timeline(Projection):
    """The past and planned days of one rotation, as known at the timestamp `now`. Every query takes one."""

    def __init__(
        self,
        raw_settings: Settings,
        records: Sequence[Record],
        now: datetime,
        options: TimelineOptions,
        journal_index: JournalIndex | None = None,
    ) -> None:
        """Build the timeline of `raw_settings` and `records` at the timestamp `now`, with `options`.

        `journal_index` is the index of `records` for `raw_settings`. It is built if it is None.
        """
        self.raw_settings = raw_settings
        self.options = options
        self.holiday_provider = options.holiday_provider
        self.command_formatter = options.command_formatter
        self.pending_edit = options.pending_edit
        self.now = raw_settings.day_schedule.to_local_time(now)
        self.journal_index = journal_index = journal_index or JournalIndex(records, raw_settings)
        self.settings = apply_journal_labels(raw_settings, journal_index)
        # Records written after today indicate clock skew. While there are any, no write is approved.
        self.future_records = [
            record
            for record in journal_index.list_future_records(self.now)
            if isinstance(record, UndoableRecord) or not options.is_read_only
        ]
        # An edit to the time zone or to `day_starts` must not move `today` back before the plan's day.
        plan_day = journal_index.plan.day if journal_index.plan and journal_index.plan.at <= self.now else date.min
        earliest_day = MIN_DATE if self.future_records else date.min  # a reset clock may report 1970
        self.today = raw_settings.validate_date_range(
            max(raw_settings.day_schedule.get_rotation_day(now), plan_day, earliest_day)
        )
        # The last day whose `backup_at` has passed.
        self.last_elapsed_day = max(raw_settings.day_schedule.get_last_elapsed_day(now), self.today - DAY)
        self.running_write = journal_index.unfinished_write if options.is_running else None
        additional_dates = [
            self.today,
            *journal_index.records_by_day,
            *journal_index.presumed_offsite_records,
            *journal_index.newest_records,
        ]
        self.label_index = build_archive_label_index(journal_index, self.settings)
        self._newest_candidates = collect_newest_candidates(journal_index, raw_settings.day_schedule)
        additional_dates += [*self.label_index.reservations, *self._newest_candidates]
        additional_dates += journal_index.trip_log.trip_records
        self.calendar = Calendar(self.settings, additional_dates, journal_index, self.holiday_provider)
        protects_swaps = LegacyRule.UNPROTECTED_SWAPS not in journal_index.legacy_rules
        self._create_replay = partial(Replay, self.calendar, list_label_swaps(self.settings) if protects_swaps else ())
        self._first_tracked_day = _get_first_tracked_day(raw_settings, journal_index)
        pending_job_day = self.today if self.is_regular_job_pending(self.today) else None
        self.records_by_day = (
            _drop_started_records(journal_index.records_by_day)
            if options.is_operator_projection
            else journal_index.records_by_day
        )
        replay = self._create_replay(
            self.label_index,
            self.records_by_day,
            self._get_default_status,
            journal_index.newest_records,
            {} if options.is_operator_projection else self._newest_candidates,
            self.running_write,
            pending_job_day,
            trip_log=journal_index.trip_log,
        )
        super().__init__(self.calendar, replay, self.today)

    def extend_with_records(self, records: Iterable[Record], raw_settings: Settings | None = None) -> Timeline:
        """Return a new timeline with `records` appended, and with `raw_settings` unless that is None."""
        return Timeline(
            raw_settings or self.raw_settings, [*self.journal_index.all_records, *records], self.now, self.options
        )

    def rebuild_at_time(self, timestamp: datetime) -> Timeline:
        """Return the timeline of the same settings and records, with `now` set to `timestamp`."""
        return self if timestamp == self.now else self._rebuild_timeline(timestamp, self.options)

    def replace_options(self, **changes: Any) -> Timeline:
        """Return a new timeline, with `changes` applied to the fields of its `TimelineOptions`."""
        return self._rebuild_timeline(self.now, self.options._replace(**changes))

    def _rebuild_timeline(self, now: datetime, options: TimelineOptions) -> Timeline:
        return Timeline(self.raw_settings, self.journal_index.all_records, now, options, self.journal_index)

    def is_regular_job_pending(self, day: date) -> bool:
        """Return whether `day` is today and its regular job may still run, although `run --with` has made a backup.

        That is true if each of today's backups was incomplete, or was made before `backup_at`, for example at boot.
        """
        done_records = [
            record for record in self.journal_index.records_by_day.get(day, ()) if isinstance(record, DoneRecord)
        ]
        if day != self.today or not done_records:
            return False
        get_last_elapsed_day = self.raw_settings.day_schedule.get_last_elapsed_day
        return all(
            done_record.program and (done_record.is_incomplete or get_last_elapsed_day(done_record.at) < day)
            for done_record in done_records
        )

    def is_tracked(self, day: date) -> bool:
        """Return whether `day` counts as missed unless it has a record."""
        return day >= self._first_tracked_day or isinstance(
            self.journal_index.past_day_records.get(day), UnrecordedRecord
        )

    def compute_current_replay(self) -> Replay:
        """Return a replay at `now`. It includes today's backup if that is assumed, but not if it is only planned."""
        if self.running_write:  # that write may still fail
            return self.replace_options(is_running=False).compute_current_replay()
        if self.get_day_result(self.today).status is Status.PLANNED:
            return self.replay_until_write(self.today)
        return self.replay_to_day(self.today)

    def compute_current_inventory(self) -> Inventory:
        """Return the inventory of `compute_current_replay`."""
        return self.compute_current_replay().inventory

    @property
    def newest_unknown_since(self) -> date | None:
        """The date of a past [[change]] that is not applied, if no backup has been recorded since that date.

        The operator may have followed the change, so the newest backup could be on any medium.
        """
        change_date = self.pending_edit.backdated_change_date if self.pending_edit else None
        return (
            change_date
            if change_date
            and all(done_record.day < change_date for done_record in self.journal_index.iter_done_records())
            else None
        )

    @cached_property
    def operator_projection(self) -> Timeline:
        """This timeline without `started` records, and with past unrecorded days assumed instead of missed.

        It matches a wall calendar that was corrected after every record. No correction is issued for a day without a
        result, so that day counts as done on the due medium, even if it is tracked.
        """
        if self._newest_candidates or self._has_day_without_result():
            return self.replace_options(is_operator_projection=True, is_running=False)
        return self

    def _has_day_without_result(self) -> bool:
        """Return whether a `started` record has no result, or a past day is only missed because it has no record."""
        recorded_days = self.journal_index.recorded_days
        return any(
            isinstance(record, StartedRecord) for records in self.records_by_day.values() for record in records
        ) or any(
            day_result.status is Status.MISSED and day_result.calendar_day.date not in recorded_days
            for day_result in self.iter_results_before(self.today)
        )

    @cached_property
    def baseline_projection(self) -> Projection:
        """The projection that ignores all records, as on a calendar that was printed before the first one."""
        journal_index = self.journal_index
        if (
            not (journal_index.active_records or journal_index.past_day_records or journal_index.newest_records)
            and self._first_tracked_day == date.max
        ):
            return self
        label_index = self.label_index._replace(kept_records={}, reservations={})
        return Projection(self.calendar, self._create_replay(label_index, {}, lambda day: Status.PLANNED), self.today)

    @cached_property
    def optimistic_projection(self) -> Projection:
        """The projection in which every backup day without a record counts as done."""
        return Projection(
            self.calendar,
            self._create_replay(
                self.label_index,
                self.journal_index.records_by_day,
                lambda day: Status.ASSUMED,
                self.journal_index.newest_records,
                self._newest_candidates,
                trip_log=self.journal_index.trip_log,
            ),
            self.today,
        )

    def _get_default_status(self, day: date) -> Status:
        """Return the status of the backup day `day`, given that it has no record."""
        if day > self.today:
            return Status.PLANNED
        if self.is_tracked(day) or day in self.journal_index.recorded_days:
            if day == self.today:
                return Status.PLANNED
            return Status.ASSUMED if self.options.is_operator_projection else Status.MISSED
        return Status.ASSUMED if day <= self.last_elapsed_day else Status.PLANNED


def _get_first_tracked_day(raw_settings: Settings, journal_index: JournalIndex) -> date:
    """Return the first tracked day, from `raw_settings.track_from` or the first `started` in `journal_index`.

    The days of a lost journal are not tracked, because they would count as missed.
    """
    return max(
        raw_settings.track_from or journal_index.first_started_day or date.max, journal_index.in_doubt_until + DAY
    )


def _drop_started_records(records_by_day: dict[date, list[DayRecord]]) -> dict[date, list[DayRecord]]:
    """Return `records_by_day` without any `StartedRecord`. Those with a result are already replaced by it."""
    return {
        day: [record for record in records if not isinstance(record, StartedRecord)]
        for day, records in records_by_day.items()
    }
