"""An index of the journal's trips: those that are materialized, and those that are recorded as missed.

It does not depend on the trip planner, so the replay can use it.
"""

from collections.abc import Container, Iterable
from datetime import date
from functools import cached_property

from hanoi_rotation.core.engine.calendar_day import CalendarDay
from hanoi_rotation.core.model.records import (
    LocationRecord,
    LostRecord,
    MissedTripRecord,
    OffsiteRecord,
    OnsiteRecord,
    PlanRecord,
    Record,
    ReplacedRecord,
    TripRecord,
    WriteRecord,
    get_record_labels,
)

INDEXED_TYPES = frozenset({TripRecord, PlanRecord, MissedTripRecord, OnsiteRecord, OffsiteRecord})


def is_wipe_record(record: Record) -> bool:
    """Return whether `record` marks a medium as lost, or as replaced by a blank medium with the same label."""
    return isinstance(record, LostRecord) or (isinstance(record, ReplacedRecord) and not record.new)


def apply_location_record(record: Record, offsite_labels: frozenset[str]) -> frozenset[str]:
    """Return `offsite_labels`, the labels that are recorded as off-site, updated by `record`."""
    if isinstance(record, OffsiteRecord):
        return offsite_labels.union(record.media)
    if offsite_labels and (isinstance(record, OnsiteRecord | WriteRecord) or is_wipe_record(record)):
        return offsite_labels.difference(get_record_labels(record))
    return offsite_labels


class TripLog:
    """An index of the `TripRecord` and `LocationRecord` values that are in effect."""

    def __init__(self, records: Iterable[Record], active_ids: Container[str], *, has_courier: bool) -> None:
        """Index `records`. `active_ids` has the ids of the undoable records that are not undone.

        `has_courier` is true if trips are on courier days, and false if they are on open days.
        """
        self.trip_records: dict[date, TripRecord] = {}  # in date order
        self.location_records: list[LocationRecord] = []
        self._has_courier = has_courier
        last_location_record = None
        for record in [record for record in records if type(record) in INDEXED_TYPES]:
            if isinstance(record, TripRecord):
                self.trip_records[record.day] = record
            elif isinstance(record, LocationRecord):
                last_location_record = record
                if record.id in active_ids:
                    self.location_records.append(record)
            elif isinstance(record, PlanRecord) and record.cause in ("accept", "trial"):
                # Past trips are recalculated, except those recorded up to the last location record.
                self.trip_records = {
                    day: trip_record
                    for day, trip_record in self.trip_records.items()
                    if last_location_record and trip_record.at <= last_location_record.at
                }
        self.materialized_until = max(self.trip_records, default=date.min)  # a day without a record had no trips
        self._records_by_day: dict[date, list[LocationRecord]] = {}
        for record in self.location_records:
            self._records_by_day.setdefault(record.day, []).append(record)

    def find_missed_trip(self, day: date, label: str) -> MissedTripRecord | None:
        """Return the record that cancels the movement of `label` on `day`, or None."""
        return next(
            (
                record
                for record in self._records_by_day.get(day, ())
                if isinstance(record, MissedTripRecord) and (label in record.media or not record.media)
            ),
            None,
        )

    def apply_trips(self, calendar_day: CalendarDay, offsite_labels: frozenset[str]) -> frozenset[str]:
        """Return `offsite_labels`, the labels that are recorded as off-site, updated by the trips of `calendar_day`.

        A trip day that is not materialized yet removes all earlier labels, because the planner then recalls each medium
        that is selected.
        """
        day = calendar_day.date
        if trip_record := self.trip_records.get(day):
            recalled_labels = {label for label in trip_record.recall if not self.find_missed_trip(day, label)}
            return (offsite_labels - recalled_labels) | self._unreturned_labels.get(day, frozenset())
        is_trip_day = calendar_day.is_courier_day if self._has_courier else calendar_day.is_open
        if is_trip_day and day > self.materialized_until:
            records = self._records_by_day.get(day, ())
            return offsite_labels & {
                label for record in records if isinstance(record, OffsiteRecord) for label in record.media
            }
        return offsite_labels

    @cached_property
    def _unreturned_labels(self) -> dict[date, frozenset[str]]:
        """The labels whose recall was missed, by day. A medium whose send was missed too is excluded."""
        unreturned_labels, unsent_labels = {}, set[str]()
        for day, record in self.trip_records.items():
            missed_labels = {label for label in record.labels if self.find_missed_trip(day, label)}
            if labels := missed_labels.difference(record.send, unsent_labels):
                unreturned_labels[day] = frozenset(labels)
            unsent_labels = unsent_labels.difference(record.send) | missed_labels.intersection(record.send)
        return unreturned_labels
