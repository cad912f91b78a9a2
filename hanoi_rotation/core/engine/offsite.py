"""The trip planner: the dates on which each medium is sent and recalled, and its resulting location.

Past trips come from the journal, and later ones are computed from the schedule. The result never affects media
selection. Location records do, through `trip_log`.
"""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from hanoi_rotation.core.engine.journal_index import DayRecord
from hanoi_rotation.core.engine.location_history import DayPhase, LocationHistory, index_loss_records
from hanoi_rotation.core.engine.location_history import Direction as Direction
from hanoi_rotation.core.engine.location_history import Location as Location
from hanoi_rotation.core.engine.location_history import Movement as Movement
from hanoi_rotation.core.engine.location_history import TripStatus as TripStatus
from hanoi_rotation.core.engine.replay import DayResult
from hanoi_rotation.core.engine.required_media import iter_required_labels, iter_required_labels_by_trip
from hanoi_rotation.core.engine.timeline import Projection, Timeline
from hanoi_rotation.core.engine.trip_log import TripLog, is_wipe_record
from hanoi_rotation.core.model.records import (
    AssumedRecord,
    DoneRecord,
    HeldRecord,
    LostRecord,
    MissedRecord,
    OffsiteRecord,
    OnsiteRecord,
    PresumedOffsiteRecord,
    ReleasedRecord,
    ReplacedRecord,
    Status,
    WriteRecord,
    get_record_labels,
)
from hanoi_rotation.core.model.settings import DAY


class Trips(NamedTuple):
    """The media that are sent off-site or recalled on one day."""

    send: tuple[str, ...] = ()
    recall: tuple[str, ...] = ()
    fetch: str | None = None  # due but still off-site, because a record changed the schedule after its recall date


NO_TRIPS = Trips()
type LocatedLabel = tuple[str, DayRecord]  # a label, and a record that implies its location


def _split_location_records(records: Sequence[DayRecord]) -> tuple[list[LocatedLabel], list[LocatedLabel]]:
    """Return the locations that one day's `records` imply, in two lists: before and after each medium's backup."""
    early_locations: list[LocatedLabel] = []
    late_locations: list[LocatedLabel] = []
    for record in records:
        if isinstance(record, WriteRecord | AssumedRecord):
            late_locations += [(record.medium, record)] if record.medium else []
        elif isinstance(record, OnsiteRecord | OffsiteRecord) or is_wipe_record(record):
            is_legacy = isinstance(record, LostRecord | ReplacedRecord) and not record.stops_trips
            for label in get_record_labels(record):
                is_after_backup = is_legacy or any(label == other_label for other_label, _ in late_locations)
                (late_locations if is_after_backup else early_locations).append((label, record))
    return early_locations, late_locations


class OffsitePlanner:
    """Plans the trips.

    A medium under [offsite] is off-site while it has a backup, and is not due within `recall_days` or before the
    courier's next trip.
    """

    def __init__(self, timeline: Timeline, projection: Projection) -> None:
        """Plan the trips of `projection`, which is `timeline`, or `timeline.baseline_projection` to ignore records."""
        journal_index, self._settings, self._timeline = timeline.journal_index, timeline.settings, timeline
        # A replacement is stored off-site if the medium that it replaced was.
        self._configured_labels = self._settings.offsite_labels | {
            record.new
            for record in journal_index.active_records.values()
            if isinstance(record, ReplacedRecord)
            and record.new
            and journal_index.get_original_label(record.new) in self._settings.offsite_labels
        }
        self.has_offsite_media = bool(
            self._configured_labels or (self._settings.stores_archives_offsite and self._settings.archives)
        )
        self._is_archive = cache(self._settings.is_archive)
        uses_records = projection is timeline
        self._records_by_day = timeline.records_by_day if uses_records else {}
        self._presumed_offsite_records = journal_index.presumed_offsite_records if uses_records else {}
        self._trip_log = journal_index.trip_log if uses_records else TripLog((), (), has_courier=False)
        self._journal_labels = {
            *(label for record in self._presumed_offsite_records.values() for label in record.media),
            *(label for record in self._trip_log.location_records for label in record.media),
            *(label for record in self._trip_log.trip_records.values() for label in record.send),
        }
        self._last_past_day = max(timeline.last_elapsed_day, min(self._trip_log.materialized_until, timeline.today))

        # The results so far. Days are planned lazily, in order.
        self._trips: dict[date, Trips] = {}
        self._days_without_offsite_media: set[date] = set()
        self._location_history = LocationHistory()

        # The state at the end of the last day that was planned.
        self._last_planned_day = date.min if self.has_offsite_media or self._journal_labels else date.max
        self._written_labels: set[str] = set()  # the media that have a backup to send
        self._postponed_trips = NO_TRIPS  # the trips of the last day, if it was missed
        self._missed_record_day = date.min  # `_find_missed_record_day` for the day of `_postponed_trips`
        self._held_labels: set[str] = set()
        # By label, the timestamp of its last location record. The entry is removed when the medium moves.
        self._location_timestamps: dict[str, datetime] = {}
        self._pending_days = iter_required_labels(
            projection.iter_results_between(timeline.calendar.first_date),
            self._settings.recall_days,
            self._can_be_offsite,
        )
        if self._settings.courier_days:
            self._pending_days = iter_required_labels_by_trip(self._pending_days)

    def is_stored_offsite(self, label: str) -> bool:
        """Return whether the medium `label` is stored off-site between its backups."""
        return label in self._configured_labels or (self._settings.stores_archives_offsite and self._is_archive(label))

    def is_trip_day(self, day_result: DayResult) -> bool:
        """Return whether media can move on the day of `day_result`. Without a courier, that is every open day."""
        return (
            day_result.calendar_day.is_courier_day if self._settings.courier_days else day_result.selection is not None
        )

    def are_trips_postponed(self, day_result: DayResult) -> bool:
        """Return whether the trips of `day_result` are unconfirmed: the day was missed, and there is no courier."""
        trip_record = self._trip_log.trip_records.get(day_result.calendar_day.date)
        return day_result.is_skipped and not (trip_record.courier if trip_record else self._settings.courier_days)

    def find_first_send_date(self, last_day: date) -> date | None:
        """Return the first day on which a medium is sent off-site, or None if there is none up to `last_day`."""
        while not self._location_history.first_send_date and self._last_planned_day < last_day:
            self._plan_trips_until(self._last_planned_day + DAY)
        first_day = self._location_history.first_send_date
        return first_day if first_day and first_day <= last_day else None

    def get_trips(self, day: date) -> Trips:
        """Return the trips to make on `day`, without those that a record cancels."""
        self._plan_trips_until(day)
        return self._trips.get(day, NO_TRIPS)

    def list_trips_between(self, first_day: date, last_day: date) -> list[tuple[date, Trips]]:
        """Return the days from `first_day` to `last_day` that have trips, each with the result of `get_trips`."""
        self._plan_trips_until(last_day)
        return [(day, trips) for day, trips in self._trips.items() if first_day <= day <= last_day]

    def list_movements(self, day: date) -> list[Movement]:
        """Return the movements of `day` in order, including those that were missed."""
        self._plan_trips_until(day)
        return list(self._location_history.movements_by_day.get(day, ()))

    def iter_movements(self, first_day: date, last_day: date) -> Iterator[Movement]:
        """Yield the result of `list_movements` for each day from `first_day` to `last_day`."""
        if self.has_offsite_media or self._journal_labels:
            for day_result in self._timeline.iter_results_between(first_day, last_day):
                yield from self.list_movements(day_result.calendar_day.date)

    def get_offsite_labels(self, day: date, *, is_after_backup: bool) -> frozenset[str]:
        """Return the labels that are off-site on `day`: after its backup if `is_after_backup`, else before it."""
        self._plan_trips_until(day)
        return self._location_history.get_offsite_labels(DayPhase(day, is_after_backup))

    def is_offsite(self, label: str, day: date) -> bool:
        """Return whether `label` is off-site after the trips of `day`, and before its backup."""
        self._plan_trips_until(day)
        return self._location_history.is_offsite(label, DayPhase(day, is_after_backup=False))

    def get_location(self, label: str, day: date | None = None) -> Location | None:
        """Return the location of `label` at the end of `day`, or now if `day` is None. Return None if it is lost."""
        day_phase = self._resolve_day_phase(label, day)
        if isinstance(self._find_last_loss_record(label, day_phase.day), LostRecord):
            return None
        return Location.OFF_SITE if self._location_history.is_offsite(label, day_phase) else Location.ON_SITE

    def get_location_since(self, label: str, day: date | None = None) -> date | None:
        """Return the date of the last location change of `label` up to `day` (default: now), or None if it has none."""
        day_phase = self._resolve_day_phase(label, day)
        loss_record = self._find_last_loss_record(label, day_phase.day)
        days = (
            self._location_history.find_last_change_date(label, day_phase),
            loss_record.day if loss_record else None,
        )
        return max(filter(None, days), default=None)

    def are_all_media_onsite(self, open_day: date) -> bool:
        """Return whether no medium is off-site after the trips of `open_day`."""
        self._plan_trips_until(open_day)
        return open_day in self._days_without_offsite_media

    def _resolve_day_phase(self, label: str, day: date | None) -> DayPhase:
        """Plan the trips up to `day`, and return the phase after its backup.

        If `day` is None, today is used, and the phase is before the backup while the fetch of `label` is pending.
        """
        today = self._timeline.today
        is_fetched = self.get_trips(day or today).fetch == label
        is_fetch_pending = is_fetched and day is None and self._timeline.get_day_result(today).status is Status.PLANNED
        return DayPhase(day or today, is_after_backup=not is_fetch_pending)

    def _find_last_loss_record(self, label: str, last_day: date) -> DayRecord | None:
        """Return the last record up to `last_day` that marks `label` as lost or ends that state, or None."""
        return next((record for record in reversed(self._loss_records.get(label, ())) if record.day <= last_day), None)

    @cached_property
    def _loss_records(self) -> dict[str, list[DayRecord]]:
        return index_loss_records(self._records_by_day)

    def _can_be_offsite(self, label: str) -> bool:
        """Return whether `label` can be off-site. That includes labels that only the journal has as off-site."""
        return label in self._journal_labels or self.is_stored_offsite(label)

    def _plan_trips_until(self, day: date) -> None:
        while self._last_planned_day < day:
            day_result, required_labels = next(self._pending_days, (None, set[str]()))
            if day_result is None:
                self._last_planned_day = date.max
                return
            self._last_planned_day = day_result.calendar_day.date
            self._plan_day(day_result, required_labels)

    def _plan_day(self, day_result: DayResult, required_labels: set[str]) -> None:
        """Apply the trips, records and backup of `day_result`. `required_labels` must be on site after its trips."""
        day = day_result.calendar_day.date
        records, presumed_offsite_record = self._records_by_day.get(day, ()), self._presumed_offsite_records.get(day)
        early_locations, late_locations = _split_location_records(records)
        self._apply_holds(records)

        is_materialized = day <= self._trip_log.materialized_until
        if is_materialized and (day in self._trip_log.trip_records or day_result.selection):
            self._apply_trips(day_result, self._read_trips(day))
        elif not is_materialized and self.is_trip_day(day_result):
            self._apply_trips(day_result, self._plan_trips(required_labels, early_locations))
        if presumed_offsite_record and (presumed_offsite_record.partial or self._settings.courier_days):
            self._apply_presumed_offsite_record(presumed_offsite_record, is_after_backup=False)
        for label, record in early_locations:
            self._apply_location(label, record, DayPhase(day, is_after_backup=False))
        if not is_materialized or day >= self._timeline.today:
            self._plan_fetch(day_result, required_labels)
        if day_result.selection and not self._location_history.offsite_labels:
            self._days_without_offsite_media.add(day)

        if presumed_offsite_record and not presumed_offsite_record.partial:
            self._apply_presumed_offsite_record(presumed_offsite_record, is_after_backup=True)
        self._apply_backups(day_result, late_locations)

    def _apply_holds(self, records: Sequence[DayRecord]) -> None:
        """Update `_held_labels` from one day's `records`. A held medium is not sent off-site."""
        for record in records:
            if isinstance(record, HeldRecord) and record.stops_trips:
                self._held_labels.update(record.media)
            elif isinstance(record, ReleasedRecord | LostRecord | ReplacedRecord):
                self._held_labels.difference_update(get_record_labels(record))

    def _plan_trips(self, required_labels: set[str], locations: Sequence[LocatedLabel]) -> Trips:
        """Return the trips after which `required_labels` are on site. The media in `locations` are excluded."""
        offsite_labels, located_labels = self._location_history.offsite_labels, {label for label, _ in locations}
        ready_labels = filter(self.is_stored_offsite, self._written_labels - offsite_labels)
        send_labels = {*ready_labels, *offsite_labels.intersection(self._postponed_trips.send)} - required_labels
        recall_labels = offsite_labels & required_labels
        return Trips(
            tuple(sorted(send_labels - self._held_labels - located_labels)),
            tuple(sorted(recall_labels - located_labels)),
        )

    def _read_trips(self, day: date) -> Trips:
        """Return the materialized trips of `day`, plus those postponed to it by a `missed` recorded after `day`."""
        record, postponed_trips = self._trip_log.trip_records.get(day), self._postponed_trips
        trips = Trips(record.send, record.recall, record.fetch) if record else NO_TRIPS
        if postponed_trips == NO_TRIPS or self._missed_record_day < day:
            return trips
        offsite_labels = self._location_history.offsite_labels.difference(trips.recall, [trips.fetch])
        send_labels = offsite_labels.intersection(postponed_trips.send) - self._held_labels
        recall_labels = offsite_labels.intersection(postponed_trips.recall)
        return Trips(
            tuple(sorted(send_labels.union(trips.send))), tuple(sorted(recall_labels.union(trips.recall))), trips.fetch
        )

    def _apply_trips(self, day_result: DayResult, trips: Trips) -> None:
        """Move the media in `trips`, and store the trips of `day_result` that are neither cancelled nor impossible.

        Unconfirmed trips are repeated on the next trip day. Until then, all of their media count as off-site.
        """
        repeated_labels, self._postponed_trips = self._postponed_trips.send, NO_TRIPS
        if trips == NO_TRIPS:
            return
        day, is_postponed = day_result.calendar_day.date, self.are_trips_postponed(day_result)
        due_label = day_result.selection.medium if day_result.selection else None
        if due_label in trips.recall and self._is_recall_too_late(due_label, day):
            trips = Trips(trips.send, tuple(label for label in trips.recall if label != due_label), due_label)

        offsite_labels = frozenset(self._location_history.offsite_labels)
        send_labels = tuple(
            label
            for label in trips.send
            if self._attempt_movement(
                day, label, label not in offsite_labels or label in repeated_labels, is_outbound=True
            )
        )
        recall_labels = tuple(
            label
            for label in trips.recall
            if self._attempt_movement(day, label, label in offsite_labels, is_outbound=False)
        )
        fetch_label = trips.fetch
        if fetch_label and not (
            fetch_label in offsite_labels and self._attempt_movement(day, fetch_label, True, is_outbound=False)
        ):
            fetch_label = None

        status = self._get_calculated_status(day)
        unconfirmed_status = TripStatus.MISSED if day <= self._last_past_day or is_postponed else status
        pre_backup_phase = DayPhase(day, is_after_backup=False)
        for label in send_labels:
            self._location_history.add_movement(
                day, label, unconfirmed_status if is_postponed else status, is_outbound=True
            )
            self._set_location(label, pre_backup_phase, is_offsite=True)
        for label in recall_labels:
            is_confirmed = not (is_postponed or self._may_be_offsite(label, day))
            self._location_history.add_movement(
                day, label, status if is_confirmed else unconfirmed_status, is_outbound=False
            )
            if is_confirmed:
                self._set_location(label, pre_backup_phase, is_offsite=False)
                self._written_labels.add(label)
        if send_labels or recall_labels or fetch_label:
            self._trips[day] = Trips(send_labels, recall_labels, fetch_label)
        if is_postponed:
            self._postponed_trips, self._missed_record_day = (
                Trips(send_labels, recall_labels),
                self._find_missed_record_day(day),
            )

    def _find_missed_record_day(self, day: date) -> date:
        """Return the last day that had elapsed when `day` was recorded as missed, or `date.min` if it was not."""
        records = (record for record in self._records_by_day.get(day, ()) if isinstance(record, MissedRecord))
        return max(
            (self._settings.day_schedule.get_last_elapsed_day(record.at) for record in records), default=date.min
        )

    def _attempt_movement(self, day: date, label: str, is_possible: bool, *, is_outbound: bool) -> bool:
        """Return whether `label` moves on `day`: `is_possible` is true, and no record cancels the movement.

        Otherwise add the movement with the status `MISSED`: a send if `is_outbound`, else a recall.
        """
        missed_trip = self._trip_log.find_missed_trip(day, label)
        if missed_trip:
            self._location_timestamps[label] = missed_trip.at
        if missed_trip or not is_possible:
            self._location_history.add_movement(day, label, TripStatus.MISSED, is_outbound=is_outbound)
        return is_possible and not missed_trip

    def _is_recall_too_late(self, label: str, day: date) -> bool:
        """Return whether `label`, which is due on `day`, must be fetched instead of being recalled on that day."""
        if day <= self._trip_log.materialized_until or label in self._location_timestamps:
            return False
        return bool(self._settings.recall_days) or self._may_be_offsite(label, day)

    def _may_be_offsite(self, label: str, day: date) -> bool:
        """Return whether `label` is presumed off-site on `day`, because its recall was planned too late."""
        record = self._presumed_offsite_records.get(day)
        return bool(record and record.partial and label in record.media and not self._is_superseded(record, label))

    def _is_superseded(self, record: PresumedOffsiteRecord, label: str) -> bool:
        """Return whether the location of `label` was recorded since `record` was written."""
        return label in self._location_timestamps and self._location_timestamps[label] >= record.at

    def _apply_presumed_offsite_record(self, record: PresumedOffsiteRecord, *, is_after_backup: bool) -> None:
        """Set `record.media` off-site. If `is_after_backup`, also set all other media on site."""
        day, offsite_labels = record.day, self._location_history.offsite_labels
        labels = offsite_labels ^ set(record.media) if is_after_backup else set(record.media) - offsite_labels
        for label in sorted(labels):
            is_offsite = label in record.media
            if not self._is_superseded(record, label) and self._attempt_movement(
                day, label, True, is_outbound=is_offsite
            ):
                self._location_history.add_movement(day, label, TripStatus.ASSUMED, is_outbound=is_offsite)
                self._set_location(label, DayPhase(day, is_after_backup), is_offsite=is_offsite)
                self._written_labels.add(label)

    def _plan_fetch(self, day_result: DayResult, required_labels: set[str]) -> None:
        """Set `Trips.fetch` to the selected medium of `day_result`, if it is off-site and in `required_labels`."""
        day, due_label = day_result.calendar_day.date, day_result.selection and day_result.selection.medium
        is_offsite = due_label in self._location_history.offsite_labels and due_label in required_labels
        if is_offsite and not self.are_trips_postponed(day_result):
            trips = self._trips.get(day, NO_TRIPS)
            self._trips[day] = Trips(
                trips.send, tuple(label for label in trips.recall if label != due_label), fetch=due_label
            )

    def _apply_backups(self, day_result: DayResult, locations: Sequence[LocatedLabel]) -> None:
        """Apply `locations` and the backup of `day_result`.

        A written medium is on site, unless its backup is only assumed and `day_result.was_offsite` is set.
        """
        post_backup_phase = DayPhase(day_result.calendar_day.date, is_after_backup=True)
        for label, record in locations:
            if not isinstance(record, AssumedRecord):
                self._apply_location(label, record, post_backup_phase)
            elif not day_result.was_offsite:
                self._apply_calculated_backup(label, post_backup_phase)
        is_calculated = day_result.status in (Status.PLANNED, Status.ASSUMED)
        if is_calculated and day_result.medium and not any(type(record) is AssumedRecord for _, record in locations):
            self._apply_calculated_backup(day_result.medium, post_backup_phase)

    def _apply_calculated_backup(self, label: str, day_phase: DayPhase) -> None:
        if self._can_be_offsite(label):
            self._written_labels.add(label)
            if self._set_location(label, day_phase, is_offsite=False):
                status = self._get_calculated_status(day_phase.day)
                self._location_history.add_movement(day_phase.day, label, status, is_outbound=False)

    def _apply_location(self, label: str, record: DayRecord, day_phase: DayPhase) -> None:
        """Set the location of `label` at `day_phase` to the location that `record` implies."""
        if not self._can_be_offsite(label):
            return
        is_offsite = isinstance(record, OffsiteRecord)
        if self._set_location(label, day_phase, is_offsite=is_offsite) and not is_wipe_record(record):
            self._location_history.add_movement(day_phase.day, label, TripStatus.RECORDED, is_outbound=is_offsite)
        elif isinstance(record, OnsiteRecord | OffsiteRecord):
            self._location_history.confirm_movement(day_phase.day, label)

        if isinstance(record, DoneRecord) or (isinstance(record, WriteRecord) and record.preserves_existing_backups):
            self._written_labels.add(label)
        elif isinstance(record, WriteRecord) or is_wipe_record(record):
            self._written_labels.discard(label)
        if not day_phase.is_after_backup or is_offsite:
            self._location_timestamps[label] = record.at

    def _set_location(self, label: str, day_phase: DayPhase, *, is_offsite: bool) -> bool:
        """Set `label` off-site or on site from `day_phase`, according to `is_offsite`. Return whether it moved."""
        has_moved = self._location_history.set_location(label, day_phase, is_offsite=is_offsite)
        if has_moved:
            self._location_timestamps.pop(label, None)
        return has_moved

    def _get_calculated_status(self, day: date) -> TripStatus:
        return TripStatus.ASSUMED if day <= self._last_past_day else TripStatus.PLANNED


@lru_cache(maxsize=2)
def get_offsite_planner(timeline: Timeline) -> OffsitePlanner:
    """Return the `OffsitePlanner` for `timeline`. It is cached, because one query uses it several times."""
    return OffsitePlanner(timeline, timeline)
