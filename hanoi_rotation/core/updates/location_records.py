"""The effects of `missed-trip`, `onsite` and `offsite`, and the validation of `missed-trip`."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from hanoi_rotation.core.diagnostics.unconfirmed_day_warnings import format_questions
from hanoi_rotation.core.engine.offsite import Movement, TripStatus, get_offsite_planner
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.engine.trip_log import is_wipe_record
from hanoi_rotation.core.model.formatting import format_date, join_words
from hanoi_rotation.core.model.records import (
    LocationRecord,
    MissedTripRecord,
    Record,
    RecordOrigin,
    UndoableRecord,
    UndoRecord,
    VoidRecord,
    get_record_labels,
)
from hanoi_rotation.errors import UsageError
lazy from hanoi_rotation.core.updates.edit_ambiguity import build_question

AMBIGUOUS_PERIOD = timedelta(days=7)  # an earlier trip day within this period makes an omitted --date ambiguous


def resolve_missed_trip_day(timeline: Timeline, requested_day: date | None, labels: Sequence[str]) -> date:
    """Return the day on which the trips of `labels` were missed: `requested_day`, or else the last day with trips.

    Empty `labels` means all media. Raise `UsageError` if the day is ambiguous, or has no trip for one of `labels`.
    """
    today = timeline.today
    movements = _list_past_trip_movements(timeline)
    trip_days = sorted({movement.date for movement in movements})
    if requested_day is None and not trip_days:
        command = timeline.command_formatter.format_command("trips")
        raise UsageError(f"No trip has been due yet, so none was missed. To see the next one: {command}")
    day = requested_day or trip_days[-1]
    if day not in trip_days:
        hint = f"The last day with trips is --date {trip_days[-1]}." if trip_days else "No trip has been due yet."
        raise UsageError(f"--date {day}: {format_date(day)} had no trips. {hint}")

    moved_labels = list(dict.fromkeys(movement.medium for movement in movements if movement.date == day))
    for label in labels:
        if label not in moved_labels:
            label_days = [movement.date for movement in movements if movement.medium == label]
            date_hint = f" For its last trip, add --date {label_days[-1]}." if label_days else ""
            raise UsageError(
                f"{label} had no trip on {format_date(day)}. The media with a trip were {join_words(moved_labels)}."
                f"{date_hint} To say where {label} is now, record `onsite` or `offsite`."
            )
    recent_days = [
        movement.date
        for movement in movements
        if today - AMBIGUOUS_PERIOD < movement.date < today and (movement.medium in labels or not labels)
    ]
    if requested_day is None and day > timeline.last_elapsed_day and recent_days:
        raise UsageError(f"Which trip? Add --date {recent_days[-1]} for the last one or --date {today} for today's.")
    return day


def _list_past_trip_movements(timeline: Timeline) -> list[Movement]:
    """Return the movements up to `timeline.today` that a `MissedTripRecord` can refer to, in order."""
    movements = get_offsite_planner(timeline).iter_movements(timeline.calendar.first_date, timeline.today)
    return [movement for movement in movements if movement.status is not TripStatus.RECORDED]


def list_located_labels(timeline_before: Timeline, record: UndoableRecord | UndoRecord) -> list[str]:
    """Return the labels whose location `record` sets. For an undo, use the cancelled record in `timeline_before`."""
    target_record = (
        timeline_before.journal_index.active_records[record.cancels] if isinstance(record, UndoRecord) else record
    )
    if isinstance(target_record, MissedTripRecord) and not target_record.media:
        return [movement.medium for movement in get_offsite_planner(timeline_before).list_movements(target_record.day)]
    return (
        list(get_record_labels(target_record))
        if isinstance(target_record, LocationRecord) or is_wipe_record(target_record)
        else []
    )


def find_offsite_backups(timeline: Timeline) -> dict[date, str]:
    """Return, by day, the label of each assumed backup in `timeline` whose medium was recorded as off-site."""
    records = timeline.journal_index.trip_log.location_records
    if not records:
        return {}
    day_results = timeline.iter_results_between(min(record.day for record in records), timeline.today)
    return {
        day_result.calendar_day.date: day_result.medium
        for day_result in day_results
        if day_result.was_offsite and day_result.medium
    }


def iter_location_question_records(
    timeline_before: Timeline, timeline_after: Timeline, origin: RecordOrigin
) -> Iterator[Record]:
    """Yield the records that synchronize the questions with the result of `find_offsite_backups`.

    A day that is only in the result for `timeline_after` gets a `QuestionRecord`. If a day is only in the result for
    `timeline_before`, its unanswered question is voided.
    """
    old_backups, new_backups = find_offsite_backups(timeline_before), find_offsite_backups(timeline_after)
    for day, label in new_backups.items():
        if day not in old_backups:
            note = f"{label} was due on {format_date(day)}, but it was off-site."
            yield build_question(timeline_after, day, None, note, origin)
    journal_index = timeline_after.journal_index
    obsolete_days = (old_backups.keys() & journal_index.questions.keys()) - new_backups.keys()
    if record_ids := tuple(
        journal_index.questions[day].id for day in sorted(obsolete_days - journal_index.recorded_days)
    ):
        yield VoidRecord(**origin.build_common_fields(timeline_after.today), cause="slip", record_ids=record_ids)


def iter_location_hints(timeline_before: Timeline, timeline_after: Timeline) -> Iterator[str]:
    """Yield the hints about the location changes from `timeline_before` to `timeline_after`."""
    yield from _iter_changed_trip_hints(timeline_before, timeline_after)
    new_days = find_offsite_backups(timeline_after).keys() - find_offsite_backups(timeline_before).keys()
    questions = timeline_after.journal_index.questions
    if new_questions := [questions[day] for day in sorted(new_days) if day in questions]:
        yield format_questions(timeline_after, new_questions)


def _iter_changed_trip_hints(timeline_before: Timeline, timeline_after: Timeline) -> Iterator[str]:
    """Yield a hint for each label whose trip today differs between `timeline_before` and `timeline_after`.

    The trip may already have occurred, so each hint has the `record` command that corrects the location.
    """
    today, planner = timeline_after.today, get_offsite_planner(timeline_after)
    if (
        not timeline_after.calendar.get_day(today).is_courier_day
        or today <= timeline_after.journal_index.trip_log.materialized_until
    ):
        return
    old_trips, new_trips = get_offsite_planner(timeline_before).get_trips(today), planner.get_trips(today)
    added_labels = {*new_trips.send, *new_trips.recall} - {*old_trips.send, *old_trips.recall}
    removed_labels = {*old_trips.send, *old_trips.recall} - {*new_trips.send, *new_trips.recall}
    presumed_offsite_record = timeline_after.journal_index.presumed_offsite_records.get(today)
    format_record_command = timeline_after.command_formatter.format_record_command
    for label in sorted(added_labels | removed_labels):
        is_offsite = planner.is_offsite(label, today)
        if label in new_trips.send or (label in new_trips.recall and not is_offsite):
            verb = "leave" if is_offsite else "come back"
            command = format_record_command("missed-trip", label, day=today)
            yield f"If {label} does not {verb} with today's courier: {command}"
        elif is_offsite and presumed_offsite_record and label in presumed_offsite_record.media:
            command = format_record_command("onsite", label)
            summary = f"{label} counts as off-site, because the courier may have come already."
            yield f"{summary} If it is here after today's trips: {command}"
        elif is_offsite and label in old_trips.recall:
            yield f"If {label} comes back anyway with today's courier: {format_record_command('onsite', label)}"
