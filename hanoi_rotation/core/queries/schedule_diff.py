"""The days of a printed calendar that a record or `accept` invalidates, and the days that lack a result."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import StartedRecord, Status
from hanoi_rotation.core.queries.reasons import FetchTask, OperatorTask
from hanoi_rotation.core.queries.schedule import get_scheduled_day, iter_schedule

DIFF_HORIZON = timedelta(days=366)
RECENT_PERIOD = timedelta(days=7)


class ScheduleCorrection(NamedTuple):
    """A day whose medium or tasks differ from an earlier printout of the calendar."""

    date: date
    old_medium: str | None
    new_medium: str | None
    removed_tasks: tuple[OperatorTask, ...]
    added_tasks: tuple[OperatorTask, ...]


def iter_schedule_corrections(old_timeline: Timeline, new_timeline: Timeline) -> Iterator[ScheduleCorrection]:
    """Yield the corrections within `DIFF_HORIZON` that update a calendar of `old_timeline` to `new_timeline`."""
    return _iter_schedule_differences(old_timeline.operator_projection, new_timeline.operator_projection)


def _iter_schedule_differences(old_timeline: Timeline, new_timeline: Timeline) -> Iterator[ScheduleCorrection]:
    """Yield a correction for each pending day that differs between `old_timeline` and `new_timeline`.

    The medium and the tasks are compared, for the days within `DIFF_HORIZON`.
    """
    first_day, last_day = new_timeline.today, min(new_timeline.today + DIFF_HORIZON, new_timeline.settings.end)
    old_schedule, new_schedule = (
        {day.date: day for day in iter_schedule(timeline, first_day, last_day)}
        for timeline in (old_timeline, new_timeline)
    )
    for day in sorted(old_schedule.keys() | new_schedule.keys()):
        old_day = old_schedule.get(day) or get_scheduled_day(old_timeline, day)
        new_day = new_schedule.get(day) or get_scheduled_day(new_timeline, day)
        is_pending = Status.PLANNED in (old_day.status, new_day.status) or day > new_timeline.last_elapsed_day
        if is_pending and (old_day.medium != new_day.medium or old_day.to_do != new_day.to_do):
            # A removed `FetchTask` needs no correction, because the medium is already on-site.
            removed_tasks = tuple(
                task for task in old_day.to_do if task not in new_day.to_do and not isinstance(task, FetchTask)
            )
            added_tasks = tuple(task for task in new_day.to_do if task not in old_day.to_do)
            if old_day.medium != new_day.medium or removed_tasks or added_tasks:
                yield ScheduleCorrection(day, old_day.medium, new_day.medium, removed_tasks, added_tasks)


def list_days_without_result(timeline: Timeline) -> list[date]:
    """Return, in order, the days of `timeline` that count as missed or failed only because they have no result.

    `iter_schedule_corrections` counts those days as done. The result has the days within `RECENT_PERIOD`. If there are
    none, it has the older days, provided that they change the schedule within `DIFF_HORIZON`.
    """
    days = list(_iter_days_without_result(timeline))
    recent_days = [day for day in days if day >= timeline.today - RECENT_PERIOD]
    if recent_days or not days:
        return recent_days
    return days if any(_iter_schedule_differences(timeline.operator_projection, timeline)) else []


def _iter_days_without_result(timeline: Timeline) -> Iterator[date]:
    """Yield each day of `timeline` that is tracked but unrecorded, or has an unfinished write that is not running."""
    journal_index = timeline.journal_index
    for day_result in timeline.iter_results_between(timeline.calendar.first_date, timeline.today):
        day = day_result.calendar_day.date
        day_records = journal_index.records_by_day.get(day, ())
        is_unrecorded = (
            day_result.status is Status.MISSED and day not in journal_index.recorded_days and timeline.is_tracked(day)
        )
        if is_unrecorded or any(
            isinstance(record, StartedRecord) and record is not timeline.running_write for record in day_records
        ):
            yield day
