"""The operator's tasks for a day, other than loading its medium."""

from collections.abc import Iterator
from datetime import date

from hanoi_rotation.core.engine.offsite import Trips, get_offsite_planner
from hanoi_rotation.core.engine.replay import DayResult
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.engine.trip_log import is_wipe_record
from hanoi_rotation.core.model.records import (
    SUCCESS_STATUSES,
    AssumedRecord,
    LostRecord,
    ReplacedRecord,
    Status,
    WriteRecord,
)
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.reasons import (
    FetchTask,
    LabelMediumTask,
    OperatorTask,
    RecallTask,
    RunJobTask,
    SendTask,
    SkipJobTask,
    StoreArchiveTask,
)


def list_medium_tasks(
    timeline: Timeline, day_result: DayResult, trips: Trips, label: str | None
) -> tuple[OperatorTask, ...]:
    """Return the tasks for `trips` and for archives on the day of `day_result`. `label` is the medium to load."""
    tasks: list[OperatorTask] = []
    if trips.fetch:
        tasks.append(FetchTask(trips.fetch, None))
    if timeline.settings.archives and _is_operator_present(timeline, day_result):
        tasks += _iter_archive_tasks(timeline, day_result, trips, label)
    if trips.send or trips.recall:
        tasks += [*map(SendTask, trips.send), *map(RecallTask, trips.recall)]
    return tuple(tasks)


def list_job_tasks(timeline: Timeline, day_result: DayResult) -> tuple[OperatorTask, ...]:
    """Return the tasks to skip or add runs of the backup job between `day_result` and the next open day."""
    if not _is_operator_present(timeline, day_result):
        return ()
    day_schedule = timeline.settings.day_schedule
    skipped_dates: list[date] = []
    extra_run_tasks: list[OperatorTask] = []
    for later_result in timeline.iter_results_between(day_result.calendar_day.date + DAY):
        job_date = day_schedule.get_job_date(later_result.calendar_day.date)
        if later_result.calendar_day.is_extra_day:
            extra_run_tasks.append(RunJobTask(job_date, day_schedule.backup_at))
        if later_result.calendar_day.is_open:
            break
        if later_result.calendar_day.number is not None:
            skipped_dates.append(job_date)
    if skipped_dates and not timeline.journal_index.uses_run:
        return (SkipJobTask(skipped_dates[0], skipped_dates[-1], day_schedule.backup_at), *extra_run_tasks)
    return tuple(extra_run_tasks)


def _is_operator_present(timeline: Timeline, day_result: DayResult) -> bool:
    """Return whether `day_result` has a backup due and is not a skipped day in the past."""
    return day_result.selection is not None and not (
        day_result.is_skipped and day_result.calendar_day.date < timeline.today
    )


def _iter_archive_tasks(
    timeline: Timeline, day_result: DayResult, trips: Trips, label: str | None
) -> Iterator[OperatorTask]:
    """Yield the tasks of `day_result` to store the previous archive, and to label the new archive medium `label`.

    An archive in `trips.send` is not stored.
    """
    day = day_result.calendar_day.date
    earlier_results = timeline.iter_results_before(day)
    last_result = next(
        (
            earlier_result
            for earlier_result in earlier_results
            if earlier_result.selection and not earlier_result.is_skipped
        ),
        None,
    )
    if last_result and last_result.medium and last_result.status in SUCCESS_STATUSES:
        written_label, is_in_rotation = last_result.medium, last_result.level is not None
        is_archive = timeline.settings.is_archive(written_label) and not is_in_rotation
        if (
            is_archive
            and written_label not in trips.send
            and not get_offsite_planner(timeline).is_offsite(written_label, day)
            and not _is_wiped_before(timeline, written_label, last_result.calendar_day.date, day)
        ):
            yield StoreArchiveTask(written_label)
    archive = day_result.selection.archive if day_result.selection else None
    is_labelled = last_result is not None and last_result.status is Status.STARTED and last_result.medium == label
    if archive and archive.label == label and archive.needs_labelling and not is_labelled:
        yield LabelMediumTask(archive.label)


def _is_wiped_before(timeline: Timeline, label: str, backup_day: date, day: date) -> bool:
    """Return whether `label` was lost or replaced after its backup of `backup_day`, and before the backup of `day`."""
    get_last_elapsed_day = timeline.settings.day_schedule.get_last_elapsed_day
    records = (
        record
        for offset in range((day - backup_day).days + 1)
        for record in timeline.records_by_day.get(backup_day + offset * DAY, ())
        if isinstance(record, WriteRecord | AssumedRecord | LostRecord | ReplacedRecord) and record.medium == label
    )
    is_written = is_wiped = False
    for record in records:
        if not isinstance(record, LostRecord | ReplacedRecord):
            is_written, is_wiped = True, False
        elif is_wipe_record(record) and record.stops_trips and get_last_elapsed_day(record.at) < day:
            is_wiped = is_written or record.day > backup_day
    return is_wiped
