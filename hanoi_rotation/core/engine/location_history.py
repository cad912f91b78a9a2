"""The movements of each medium, and the locations that follow from them."""

import datetime
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from hanoi_rotation.core.engine.journal_index import DayRecord
from hanoi_rotation.core.engine.trip_log import is_wipe_record
from hanoi_rotation.core.model.records import (
    AssumedRecord,
    DoneRecord,
    LostRecord,
    OffsiteRecord,
    OnsiteRecord,
    get_record_labels,
)


class Location(StrEnum):
    """The expected location of a medium."""

    ON_SITE = "on-site"
    OFF_SITE = "off-site"


class Direction(StrEnum):
    """The direction in which a medium moves."""

    SEND = "send"
    RECALL = "recall"


class TripStatus(StrEnum):
    """The confirmation status of a `Movement`."""

    PLANNED = "planned"
    ASSUMED = "assumed"  # its time has passed, and no record contradicts it
    RECORDED = "recorded"
    MISSED = "missed"


class Movement(NamedTuple):
    """The send or recall of one `medium` on `date`."""

    date: datetime.date
    direction: Direction
    medium: str
    status: TripStatus


class DayPhase(NamedTuple):
    """A point in a day at which a medium's location can change."""

    day: date
    is_after_backup: bool  # False means after the day's trips and before its backup


class LocationHistory:
    """The locations over time. Changes must be added in chronological order."""

    def __init__(self) -> None:
        self.offsite_labels: set[str] = set()  # after the last change
        self.movements_by_day: dict[date, list[Movement]] = {}
        self._changes: dict[str, list[DayPhase]] = {}  # by label; sends and recalls alternate

    @property
    def first_send_date(self) -> date | None:
        """The first day on which a medium was sent off-site, or None."""
        return min((changes[0].day for changes in self._changes.values()), default=None)

    def add_movement(self, day: date, label: str, status: TripStatus, *, is_outbound: bool) -> None:
        """Add a movement of `label` on `day` with `status`: a send if `is_outbound`, else a recall.

        The location of `label` does not change.
        """
        direction = Direction.SEND if is_outbound else Direction.RECALL
        self.movements_by_day.setdefault(day, []).append(Movement(day, direction, label, status))

    def confirm_movement(self, day: date, label: str) -> None:
        """Set the status of the last movement of `label` on `day` that was not missed, if any, to `RECORDED`."""
        movements = self.movements_by_day.get(day, [])
        for index, movement in reversed(list(enumerate(movements))):
            if movement.medium == label and movement.status is not TripStatus.MISSED:
                movements[index] = movement._replace(status=TripStatus.RECORDED)
                return

    def set_location(self, label: str, day_phase: DayPhase, *, is_offsite: bool) -> bool:
        """Set `label` off-site or on site from `day_phase`, according to `is_offsite`. Return whether it moved."""
        if is_offsite == (label in self.offsite_labels):
            return False
        self._changes.setdefault(label, []).append(day_phase)
        self.offsite_labels ^= {label}
        return True

    def is_offsite(self, label: str, day_phase: DayPhase) -> bool:
        """Return whether `label` is off-site at `day_phase`."""
        # A medium starts on site, so it is off-site after an odd number of changes.
        return bisect_right(self._changes.get(label, ()), day_phase) % 2 == 1

    def get_offsite_labels(self, day_phase: DayPhase) -> frozenset[str]:
        """Return the labels that are off-site at `day_phase`."""
        return frozenset(label for label in self._changes if self.is_offsite(label, day_phase))

    def find_last_change_date(self, label: str, day_phase: DayPhase) -> date | None:
        """Return the last day up to `day_phase` on which the location of `label` changed, or None."""
        changes = self._changes.get(label, ())
        change_count = bisect_right(changes, day_phase)
        return changes[change_count - 1].day if change_count else None


def index_loss_records(records_by_day: Mapping[date, Sequence[DayRecord]]) -> dict[str, list[DayRecord]]:
    """Return, by label, each `LostRecord` in `records_by_day` and the record that ends its effect, in order."""
    lost_days = (day for day, records in records_by_day.items() for record in records if type(record) is LostRecord)
    first_day = min(lost_days, default=date.max)
    loss_records: dict[str, list[DayRecord]] = {}
    for day in sorted(day for day in records_by_day if day >= first_day):
        for record in records_by_day[day]:
            if is_wipe_record(record) or isinstance(record, DoneRecord | AssumedRecord | OnsiteRecord | OffsiteRecord):
                for label in get_record_labels(record):
                    was_lost = label in loss_records and isinstance(loss_records[label][-1], LostRecord)
                    if was_lost != isinstance(record, LostRecord):
                        loss_records.setdefault(label, []).append(record)
    return loss_records
