"""The rows that `trips` reports: each medium that is sent off-site or recalled, and the backup that it contains."""

import datetime
from dataclasses import dataclass
from datetime import date

from hanoi_rotation.core.engine.location_history import Direction, Movement, TripStatus
from hanoi_rotation.core.engine.offsite import get_offsite_planner
from hanoi_rotation.core.engine.replay import Replay
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.settings import DAY


@dataclass(frozen=True)
class Trip:
    """One movement of one medium to or from the off-site location."""

    date: date
    direction: Direction
    medium: str
    contains: datetime.date | None  # the date of the medium's last backup at the time of the trip
    status: TripStatus


def find_next_trip_day(timeline: Timeline) -> date | None:
    """Return the first day on or after `timeline.today` that has a planned trip, or None."""
    movements = get_offsite_planner(timeline).iter_movements(timeline.today, timeline.settings.end)
    return next((movement.date for movement in movements if movement.status is TripStatus.PLANNED), None)


def list_trips(timeline: Timeline, first_day: date, last_day: date) -> list[Trip]:
    """Return the trips of `timeline` from `first_day` to `last_day`, inclusive, in date order."""
    movements = list(get_offsite_planner(timeline).iter_movements(first_day, last_day))
    if not movements:
        return []
    replay = timeline.replay_to_day(movements[0].date - DAY)
    return [
        Trip(movement.date, movement.direction, movement.medium, _find_backup_date(replay, movement), movement.status)
        for movement in movements
    ]


def _find_backup_date(replay: Replay, movement: Movement) -> date | None:
    """Advance `replay` to the day before `movement`, and return the date of the last backup on the moving medium."""
    replay.advance_to_day(movement.date - DAY)
    if movement.status is TripStatus.RECORDED and movement.direction is Direction.SEND:
        # Only `record offsite` can send a medium after that day's backup.
        replay = replay.fork_state().advance_to_day(movement.date)
    return replay.inventory.get_last_backup_date(movement.medium)
