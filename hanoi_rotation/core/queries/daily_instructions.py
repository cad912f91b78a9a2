"""The operator's instructions for one day: the input of `today` and of its HTML page."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from typing import NamedTuple

from hanoi_rotation.core.engine.media_selection import SelectionCause
from hanoi_rotation.core.engine.offsite import get_offsite_planner
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import LostRecord, StartedRecord, Status
from hanoi_rotation.core.model.settings import DAY, DaySchedule
from hanoi_rotation.core.queries.in_doubt import compute_doubts
from hanoi_rotation.core.queries.pending_write import find_pending_write
from hanoi_rotation.core.queries.reasons import (
    Answer,
    BusyReason,
    CheckDriveTask,
    CheckJobEndedTask,
    FetchTask,
    LabelMediumTask,
    MediumTask,
    NewestUnknownReason,
    NoWritableMediumReason,
    OperatorTask,
    OverdueReason,
    RecallTask,
    ReportBackupTask,
    ReportNoMediumTask,
    SendTask,
    StoreArchiveTask,
    WriteDecision,
)
from hanoi_rotation.core.queries.schedule import (
    ScheduledDay,
    find_last_open_day_result,
    find_next_turn,
    get_scheduled_day,
    iter_schedule,
)
from hanoi_rotation.core.queries.unconfirmed_days import is_result_unknown
from hanoi_rotation.core.queries.write_decision import decide_write

NOON = time(12)
MIN_LOAD_TIME = timedelta(hours=3)  # minimum notice for the operator before the backup job starts


class OperatorAction(StrEnum):
    """The action that the day's backup requires from the operator."""

    LOAD = "load"
    RUNNING = "running"  # the medium must stay in the drive
    IDLE = "idle"  # no medium to load
    STOP = "stop"  # the administrator must intervene


class DailyInstructions(NamedTuple):
    """One day's instructions for the operator, before formatting."""

    name: str  # the rotation's name
    day: ScheduledDay
    action: OperatorAction
    has_journal: bool
    decision: WriteDecision | None = None  # None while the system date is before the last journal record
    label: str | None = None  # the medium to load, or the one that is being written
    level: int | None = None
    tasks: tuple[OperatorTask, ...] = ()
    next_backup_day: ScheduledDay | None = None  # None unless its medium is known
    are_contents_unknown: bool = False  # the contents of the medium to load are in doubt
    is_medium_erased: bool = False  # an unsuccessful write erased the backup on the medium to load
    unknown_result_day: date | None = None  # the last backup day, if no result is recorded for it
    overwritten_dates: tuple[date, ...] = ()  # the backups on the medium to load
    pending_write: StartedRecord | None = None  # a write without a result that is presumed to be running


def compute_daily_instructions(timeline: Timeline, requested_day: date) -> DailyInstructions:
    """Return the operator's action, the medium and the tasks for `requested_day` in `timeline`."""
    scheduled_day, settings = get_scheduled_day(timeline, requested_day), timeline.settings
    if timeline.future_records:
        return DailyInstructions(settings.name, scheduled_day, OperatorAction.STOP, settings.has_journal)
    decision = decide_write(timeline, requested_day, None)
    action, label = _get_action_and_label(decision)
    instructions = DailyInstructions(settings.name, scheduled_day, action, settings.has_journal, decision, label)
    if action is OperatorAction.RUNNING:
        return instructions._replace(tasks=_filter_tasks_during_backup(scheduled_day, label))

    is_today = requested_day == timeline.today
    if is_today and (pending_write := _find_presumed_running_write(timeline)):
        day_after_success = get_scheduled_day(timeline.replace_options(is_running=True), requested_day)
        tasks_during_backup = _filter_tasks_during_backup(day_after_success, pending_write.medium)
        return instructions._replace(
            action=OperatorAction.RUNNING,
            label=pending_write.medium,
            tasks=tasks_during_backup,
            pending_write=pending_write,
        )

    next_result = None if isinstance(decision.reason, NewestUnknownReason) else find_next_turn(timeline, requested_day)
    next_backup_day = get_scheduled_day(timeline, next_result.calendar_day.date) if next_result else None
    tasks: list[OperatorTask] = []
    if is_today and (late_write := _find_external_write(timeline, deadline=timeline.today - DAY)):
        tasks.append(CheckJobEndedTask(late_write.day, late_write.medium))
    tasks += _list_applicable_tasks(timeline, scheduled_day, label, decision.substitute)
    is_unscheduled = scheduled_day.retry is not None or isinstance(decision.reason, OverdueReason)
    if label and is_unscheduled and not timeline.is_tracked(requested_day):
        tasks.append(ReportBackupTask(label))
    if next_backup_day and next_backup_day.medium is None and action is not OperatorAction.STOP:
        tasks.append(ReportNoMediumTask(next_backup_day.date))
    inventory = timeline.replay_until_write(requested_day).inventory
    are_contents_unknown = bool(label and compute_doubts(timeline, inventory, [label], requested_day - DAY))
    last_result = find_last_open_day_result(timeline, requested_day)
    unknown_result_day = (
        last_result.calendar_day.date if last_result and is_result_unknown(timeline, last_result) else None
    )
    if label and unknown_result_day and are_contents_unknown:
        tasks.append(CheckDriveTask(label))
    return instructions._replace(
        level=inventory.levels.get(label) if label else None,
        tasks=tuple(tasks),
        next_backup_day=next_backup_day if next_backup_day and next_backup_day.medium else None,
        are_contents_unknown=are_contents_unknown,
        is_medium_erased=label in inventory.erased_labels,
        unknown_result_day=unknown_result_day,
        overwritten_dates=inventory.list_backup_dates(label),
    )


def find_drive_check_task(timeline: Timeline, instructions: DailyInstructions) -> CheckDriveTask | None:
    """Return a task that protects the medium to load in `instructions`, or None.

    The task applies if the previous backup in `timeline` is unconfirmed: if the operator did not change the medium, it
    may have the newest backup. Return None if it does not apply, or if `instructions` already has it.
    """
    last_result = find_last_open_day_result(timeline, instructions.day.date)
    is_only_assumed = last_result is not None and last_result.status in (Status.ASSUMED, Status.PLANNED)
    is_unconfirmed = is_only_assumed or instructions.unknown_result_day is not None
    if not (instructions.action is OperatorAction.LOAD and instructions.label and is_unconfirmed):
        return None
    task = CheckDriveTask(instructions.label)
    return None if task in instructions.tasks else task


def is_past_load_deadline(day_schedule: DaySchedule, now: datetime) -> bool:
    """Return whether `now` has reached the deadline for reporting which medium to load.

    The deadline is `NOON`, or `MIN_LOAD_TIME` before the backup job of `day_schedule` if that is earlier.
    """
    day = day_schedule.get_rotation_day(now)
    job_start = datetime.combine(day_schedule.get_job_date(day), day_schedule.backup_at)
    deadline = min(datetime.combine(day, NOON), job_start - MIN_LOAD_TIME)
    return day_schedule.to_local_time(now) >= day_schedule.to_local_time(deadline)


def _find_presumed_running_write(timeline: Timeline) -> StartedRecord | None:
    """Return the pending external write in `timeline`, or None. It expires at the next backup day's load deadline."""
    is_load_due = is_past_load_deadline(timeline.settings.day_schedule, timeline.now)
    return _find_external_write(timeline, deadline=timeline.today if is_load_due else timeline.today - DAY)


def _find_external_write(timeline: Timeline, deadline: date) -> StartedRecord | None:
    """Return the write by external software that is pending at `deadline` and not dated after today, or None."""
    pending_write = find_pending_write(timeline, deadline=deadline, external_only=True)
    return pending_write if pending_write and pending_write.day <= timeline.today else None


def _get_action_and_label(decision: WriteDecision) -> tuple[OperatorAction, str | None]:
    """Return the operator's action for `decision`, and the label that it applies to, if any."""
    if isinstance(decision.reason, BusyReason):
        return OperatorAction.RUNNING, decision.reason.label
    if isinstance(decision.reason, OverdueReason):
        return OperatorAction.LOAD, decision.reason.label
    if decision.medium:
        return OperatorAction.LOAD, decision.medium
    return OperatorAction.STOP if decision.answer is Answer.REFUSED else OperatorAction.IDLE, None


def _filter_tasks_during_backup(scheduled_day: ScheduledDay, loaded_label: str | None) -> tuple[OperatorTask, ...]:
    """Return the tasks of `scheduled_day` that neither move `loaded_label` nor prepare another medium."""
    return tuple(
        task
        for task in scheduled_day.to_do
        if not isinstance(task, LabelMediumTask) and not (isinstance(task, MediumTask) and task.label == loaded_label)
    )


def _list_applicable_tasks(
    timeline: Timeline, scheduled_day: ScheduledDay, label_to_load: str | None, substitute_label: str | None
) -> list[OperatorTask]:
    """Return the tasks of `scheduled_day` that still apply, given `label_to_load`.

    Tasks apply until the day ends, except those that prepare the day's medium or move a lost one. If `label_to_load` is
    off-site, the first task is a `FetchTask` with `substitute_label`.
    """
    tasks: list[OperatorTask] = [task for task in scheduled_day.to_do if not isinstance(task, FetchTask)]
    day_records = timeline.records_by_day.get(scheduled_day.date, ())
    if lost_labels := {
        record.medium for record in day_records if isinstance(record, LostRecord) and record.stops_trips
    }:
        tasks = [
            task
            for task in tasks
            if not (isinstance(task, SendTask | RecallTask | StoreArchiveTask) and task.label in lost_labels)
        ]
    if label_to_load is None:
        preparation_tasks = (
            (LabelMediumTask(scheduled_day.medium), RecallTask(scheduled_day.medium)) if scheduled_day.medium else ()
        )
        return [task for task in tasks if task not in preparation_tasks]
    # `label_to_load` must stay on-site and available, even if the schedule sends or stores it.
    tasks = [task for task in tasks if task not in (SendTask(label_to_load), StoreArchiveTask(label_to_load))]
    if label_to_load in get_offsite_planner(timeline).get_offsite_labels(scheduled_day.date, is_after_backup=False):
        return [
            FetchTask(label_to_load, substitute_label),
            *(task for task in tasks if task != RecallTask(label_to_load)),
        ]
    return tasks


def iter_published_schedule(timeline: Timeline, first_day: date, last_day: date) -> Iterator[ScheduledDay]:
    """Yield the days from `first_day` to `last_day` for the wall calendar and the .ics file.

    An operator who uses these exports loads a medium without a write decision, so the result differs from
    `iter_schedule` in two ways. A backup that may still be running counts as successful. A day has no medium if `today`
    would refuse the scheduled one.
    """
    last_refused_day = _compute_last_refused_day(timeline)
    pending_write = _find_presumed_running_write(timeline)
    running_day = pending_write.day if pending_write else None
    expected_timeline = timeline.replace_options(is_running=True) if pending_write else timeline
    for scheduled_day in iter_schedule(expected_timeline, first_day, last_day):
        if scheduled_day.date == running_day:
            yield replace(get_scheduled_day(timeline, scheduled_day.date), retry=None)
        elif scheduled_day.medium and timeline.today <= scheduled_day.date <= last_refused_day:
            reason = NoWritableMediumReason(scheduled_day.medium, SelectionCause.NEWEST)
            yield replace(scheduled_day, medium=None, reason=reason, retry=None, archive=False, destroys=(), to_do=())
        else:
            yield scheduled_day


def _compute_last_refused_day(timeline: Timeline) -> date:
    """Return the last day from `timeline.today` on which every write is refused, or `date.min` if there is none."""
    if timeline.future_records or timeline.running_write:
        return date.min
    decision = decide_write(timeline, timeline.today, None)
    if isinstance(decision.reason, NewestUnknownReason):
        return date.max
    return timeline.today if decision.answer is Answer.REFUSED else date.min
