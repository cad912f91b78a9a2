"""Builds the records that materialize past trips, and that mark a possibly sent medium as off-site."""

from collections.abc import Collection, Iterator
from datetime import date

from hanoi_rotation.core.engine.offsite import get_offsite_planner
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import (
    MissedTripRecord,
    PresumedOffsiteRecord,
    Record,
    RecordOrigin,
    TripRecord,
    WriteRecord,
)
from hanoi_rotation.core.model.settings import DAY


def materialize_trips(
    timeline_before: Timeline, timeline_after: Timeline, origin: RecordOrigin, located_labels: Collection[str] = ()
) -> list[Record]:
    """Return the records that preserve the past trips of `timeline_before` in `timeline_after`.

    They also cover today's trips, which may have occurred. `located_labels` are the labels whose location is set by the
    change between the two timelines.
    """
    last_day, planner = _get_last_past_trip_day(timeline_before, timeline_after), get_offsite_planner(timeline_before)
    first_day = timeline_before.journal_index.trip_log.materialized_until + DAY
    has_courier = bool(timeline_before.settings.courier_days)
    records: list[Record] = [
        TripRecord(
            **origin.build_common_fields(day),
            send=send_labels,
            recall=recall_labels,
            fetch=fetch_label,
            courier=has_courier,
        )
        for day, (send_labels, recall_labels, fetch_label) in planner.list_trips_between(first_day, last_day)
    ]
    if records:
        timeline_after, first_day = timeline_after.extend_with_records(records), records[-1].day + DAY
    # A record without labels marks the remaining days as having no trips. Add it only if `timeline_after` has some.
    if first_day <= last_day and get_offsite_planner(timeline_after).list_trips_between(first_day, last_day):
        records.append(TripRecord(**origin.build_common_fields(last_day), courier=has_courier))
        timeline_after = timeline_after.extend_with_records(records[-1:])
    return [*records, *_iter_pending_trip_records(timeline_before, timeline_after, origin, located_labels)]


def materialize_recalculated_locations(
    timeline_before: Timeline, timeline_after: Timeline, origin: RecordOrigin
) -> list[Record]:
    """Return the records that mark as off-site the media that were sent before past days were recalculated.

    It is unknown which plan the operator followed, so a medium counts as off-site if it is off-site in
    `timeline_before` or `timeline_after`.
    """
    if not (timeline_before.settings.courier_days or timeline_after.settings.courier_days):
        return []
    day = _get_last_past_trip_day(timeline_before, timeline_after)
    old_labels, new_labels = (
        get_offsite_planner(timeline).get_offsite_labels(day, is_after_backup=True)
        for timeline in (timeline_before, timeline_after)
    )
    records: list[Record] = [*_iter_presumed_offsite_records(timeline_after, origin, day, old_labels - new_labels)]
    return [
        *records,
        *_iter_pending_trip_records(timeline_before, timeline_after.extend_with_records(records), origin, ()),
    ]


def _get_last_past_trip_day(timeline_before: Timeline, timeline_after: Timeline) -> date:
    """Return the last day whose trips have occurred.

    That is `timeline_before.last_elapsed_day`, or today if a record in `timeline_after` implies it.
    """
    today_records = timeline_after.journal_index.records_by_day.get(timeline_after.today, ())
    has_write = any(isinstance(record, WriteRecord) for record in today_records)
    has_missed_trip = any(isinstance(record, MissedTripRecord) for record in today_records)
    if has_missed_trip or (has_write and timeline_before.settings.courier_days):  # a day's trips precede its backup
        return timeline_before.today
    return timeline_before.last_elapsed_day


def _iter_pending_trip_records(
    timeline_before: Timeline, timeline_after: Timeline, origin: RecordOrigin, located_labels: Collection[str]
) -> Iterator[PresumedOffsiteRecord]:
    """Yield a record of the labels that today's trips put off-site in `timeline_before` but not `timeline_after`.

    It is unknown whether the trips occurred before the change, so these labels are presumed off-site. That does not
    apply to `located_labels`, or to a medium that is recorded as off-site: if its recall fails, it is deferred and not
    fetched.
    """
    today = timeline_before.today
    last_past_day = max(
        _get_last_past_trip_day(timeline_before, timeline_after),
        timeline_after.journal_index.trip_log.materialized_until,
    )
    if last_past_day < today and any(
        timeline.calendar.get_day(today).is_courier_day for timeline in (timeline_before, timeline_after)
    ):
        # The operator projection assumes unrecorded results, so recording one this morning changes no trip.
        old_labels, new_labels = (
            get_offsite_planner(timeline.operator_projection).get_offsite_labels(today, is_after_backup=False)
            for timeline in (timeline_before, timeline_after)
        )
        recorded_offsite_labels = timeline_after.replay_to_day(today - DAY).inventory.recorded_offsite_labels
        labels = old_labels.difference(new_labels, located_labels, recorded_offsite_labels)
        yield from _iter_presumed_offsite_records(timeline_after, origin, today, labels)


def _iter_presumed_offsite_records(
    timeline: Timeline, origin: RecordOrigin, day: date, labels: Collection[str]
) -> Iterator[PresumedOffsiteRecord]:
    """Yield a record that adds `labels` to the media presumed off-site on `day`, unless `labels` is empty."""
    if labels:
        old_record = timeline.journal_index.presumed_offsite_records.get(day)
        old_labels = {*old_record.media} if old_record else set()
        remaining_offsite_labels = old_labels & get_offsite_planner(timeline).get_offsite_labels(
            day, is_after_backup=False
        )
        yield PresumedOffsiteRecord(
            **origin.build_common_fields(day), media=tuple(sorted({*remaining_offsite_labels, *labels})), partial=True
        )
