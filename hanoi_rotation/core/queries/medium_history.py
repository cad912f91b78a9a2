"""The history of one medium, for `log --medium`: its records, its assumed backups and its trips."""

from collections.abc import Iterator, Sequence

from hanoi_rotation.core.engine.location_history import Movement, TripStatus
from hanoi_rotation.core.engine.offsite import get_offsite_planner
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import (
    AssumedRecord,
    MissedTripRecord,
    Record,
    Status,
    UndoRecord,
    get_record_labels,
)
from hanoi_rotation.core.queries.log_entries import Entry, list_log_entries


def list_medium_history(timeline: Timeline, label: str) -> list[Entry]:
    """Return the log entries of the medium `label` up to today, sorted by date, with each day's trips first."""
    movements = [
        movement
        for movement in get_offsite_planner(timeline).iter_movements(timeline.calendar.first_date, timeline.today)
        # A recorded movement is listed as its record, which includes the user name.
        if movement.medium == label and movement.status in (TripStatus.ASSUMED, TripStatus.MISSED)
    ]
    entries = [
        *(
            Entry(
                event=movement.direction.value,
                date=movement.date,
                number=timeline.calendar.get_day(movement.date).number,
                medium=label,
                labels=(label,),
                status=movement.status,
            )
            for movement in movements
        ),
        *_iter_assumed_entries(timeline, label),
        *_list_record_entries(timeline, label, movements),
    ]
    return sorted(entries, key=lambda entry: entry.date)


def _iter_assumed_entries(timeline: Timeline, label: str) -> Iterator[Entry]:
    """Yield an entry for each assumed backup on `label`, whether or not its day is materialized."""
    for day_result in timeline.iter_results_between(timeline.calendar.first_date, timeline.today):
        if day_result.status is Status.ASSUMED and day_result.medium == label:
            calendar_day = day_result.calendar_day
            yield Entry(AssumedRecord.event, calendar_day.date, calendar_day.number, medium=label, labels=(label,))


def _list_record_entries(timeline: Timeline, label: str, movements: Sequence[Movement]) -> list[Entry]:
    """Return entries for the records that contain `label` or cancel one of `movements`, and for their undos."""
    journal_index = timeline.journal_index
    missed_days = {movement.date for movement in movements if movement.status is TripStatus.MISSED}
    records_by_id: dict[str, Record] = {}  # by id
    for record in journal_index.all_records:
        labels = get_record_labels(record)
        cancels_trip = isinstance(record, MissedTripRecord) and not labels and record.day in missed_days
        cancels_record = isinstance(record, UndoRecord) and record.cancels in records_by_id
        if label in labels or cancels_trip or cancels_record:
            records_by_id[record.id] = record
    return list_log_entries(journal_index, records_by_id.values(), include_assumed=False)
