"""The warnings that accompany a write decision. They never change the decision."""

from collections.abc import Iterator
from datetime import date, timedelta

from hanoi_rotation.core.diagnostics.unconfirmed_day_warnings import iter_question_warnings
from hanoi_rotation.core.engine.media_selection import SelectionCause
from hanoi_rotation.core.engine.offsite import get_offsite_planner
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_count, format_date
from hanoi_rotation.core.model.records import State, Status
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.daily_instructions import DailyInstructions
from hanoi_rotation.core.queries.reasons import (
    AlreadyDoneReason,
    Answer,
    AppendOnlyReason,
    BlankMediumReason,
    BusyReason,
    DecisionReason,
    EarlyWriteReason,
    NewestUnknownReason,
    NothingDueReason,
    OverdueReason,
    WriteDecision,
)
from hanoi_rotation.core.queries.schedule import find_due_medium, find_last_open_day_result, find_next_turn
from hanoi_rotation.core.queries.unconfirmed_days import is_unrecorded_day
from hanoi_rotation.core.queries.write_decision import WriteEvaluation, evaluate_write, has_nightly_job
lazy from hanoi_rotation.core.diagnostics.archive_warnings import iter_exhausted_list_warnings
lazy from hanoi_rotation.core.queries.label_lookup import find_pending_edit_label, format_pending_label_message

EXHAUSTED_LIST_NOTICE_PERIOD = timedelta(days=7)
NEWEST_UNKNOWN_HINT = (
    "For backups to continue, record the last one made, with `record done LABEL --date DATE`. Accepting or "
    "removing the edit also works. Record each night without a backup with `record missed --date DATE`."
)


def decide_write_with_warnings(
    timeline: Timeline,
    day: date,
    loaded_label: str | None,
    *,
    or_append: bool = False,
    has_files: bool = False,
    is_run_command: bool = False,
) -> WriteDecision:
    """Return the decision of `evaluate_write` for `loaded_label` on `day`, with its `warnings` set.

    `or_append` and `has_files` are passed through. `is_run_command` omits the hints to use `record`, because `run`
    writes those records itself.
    """
    evaluation = evaluate_write(timeline, day, loaded_label, or_append=or_append, has_files=has_files)
    warnings = _iter_decision_warnings(
        timeline, day, evaluation, loaded_label, or_append=or_append, is_run_command=is_run_command
    )
    return evaluation.decision._replace(warnings=tuple(warnings))


def add_instruction_warnings(timeline: Timeline, instructions: DailyInstructions) -> DailyInstructions:
    """Return a copy of `instructions` in which the write decision has its `warnings` set."""
    decision = instructions.decision
    if decision is None:
        return instructions
    evaluation = WriteEvaluation(decision, full_decision=decision)  # identical, because no medium is loaded
    warnings = _iter_decision_warnings(timeline, instructions.day.date, evaluation, None)
    return instructions._replace(decision=decision._replace(warnings=tuple(warnings)))


def iter_skipped_run_warnings(timeline: Timeline, decision: WriteDecision, *, or_append: bool) -> Iterator[str]:
    """Yield the warnings for a `run` that writes nothing today, because `decision` is `Answer.NOT_DUE`.

    A job with `or_append` should have appended on a day off. Any job may be scheduled for the wrong time.
    """
    is_closed = timeline.calendar.get_day(timeline.today).closure_name is not None
    is_day_off = isinstance(decision.reason, NothingDueReason) and not is_closed
    if or_append and is_day_off and timeline.today >= timeline.settings.start:
        yield "No backup was appended, because no usable medium of this rotation is in the drive. Load one."
    yield from _iter_first_backup_warnings(timeline)


def format_hold_hint(timeline: Timeline, label: str) -> str:
    """Return the hint to put the unusable medium `label` on hold. A hold is harmless if the medium is intact."""
    hold_command = timeline.command_formatter.format_record_command("held", label)
    return f"If {label} is broken, put it on hold, so that the other media are used: {hold_command}"


def _iter_decision_warnings(
    timeline: Timeline,
    day: date,
    evaluation: WriteEvaluation,
    loaded_label: str | None,
    *,
    or_append: bool = False,
    is_run_command: bool = False,
) -> Iterator[str]:
    """Yield the warnings for `evaluation`. The other parameters are those of `decide_write_with_warnings`."""
    decision, full_decision, out_of_turn_decision = evaluation
    if isinstance(decision.reason, BusyReason):
        return
    if isinstance(decision.reason, NewestUnknownReason):
        yield NEWEST_UNKNOWN_HINT
        return

    out_of_turn_reason = out_of_turn_decision.reason if out_of_turn_decision else None
    if not (or_append and isinstance(out_of_turn_reason, AlreadyDoneReason)):
        yield from _iter_day_warnings(timeline, day, full_decision)
        yield from _iter_medium_warnings(timeline, day, full_decision, is_run_command)
    if or_append and out_of_turn_decision:
        yield from _iter_wrong_medium_warnings(full_decision, out_of_turn_decision)
    if (
        isinstance(out_of_turn_reason, EarlyWriteReason)
        and not is_run_command
        and (or_append or has_nightly_job(timeline))
    ):
        yield from _iter_early_write_warnings(timeline, day, out_of_turn_reason.label)
    if loaded_label is not None:
        yield from _iter_pending_label_warnings(timeline, loaded_label)


def _iter_day_warnings(timeline: Timeline, day: date, decision: WriteDecision) -> Iterator[str]:
    """Yield warnings about the conditions that affected the medium selection of `day` and its `decision`."""
    if day >= timeline.today:
        yield from iter_question_warnings(timeline)
        if timeline.settings.list_single_use_labels():
            yield from iter_exhausted_list_warnings(timeline, day, day + EXHAUSTED_LIST_NOTICE_PERIOD)
    if isinstance(decision.reason, AlreadyDoneReason):
        return
    yield from _iter_unrecorded_backup_warnings(timeline, day)
    if decision.answer is not Answer.NOT_DUE and timeline.get_day_result(day).selection:
        yield from _iter_out_of_service_warnings(timeline, day)
        yield from _iter_assumed_backup_warnings(timeline, day, decision)


def _iter_medium_warnings(
    timeline: Timeline, day: date, decision: WriteDecision, is_run_command: bool
) -> Iterator[str]:
    """Yield a warning if the due medium of `day` is off-site, or `decision` approves a different or worn-out medium.

    With `is_run_command`, the hint to record the backup is omitted.
    """
    label, has_location_records = decision.medium, bool(timeline.journal_index.trip_log.location_records)
    if label and has_location_records and label in timeline.replay_until_write(day).inventory.recorded_offsite_labels:
        yield _format_unexpected_onsite_warning(timeline, day, label, is_run_command)
        return
    is_backup_due = (label or decision.due_medium) and timeline.get_day_result(day).selection
    due_label = find_due_medium(timeline, day) if is_backup_due else None
    if due_label is None:
        return
    if due_label in get_offsite_planner(timeline).get_offsite_labels(day, is_after_backup=False):
        substitute_hint = (
            f"load {decision.substitute} and record its backup" if decision.substitute else "write nothing"
        )
        yield f"{due_label} is due but is off-site. Fetch it. If you cannot, {substitute_hint}."
    if label is None:
        return
    if label != due_label and is_run_command:
        yield _format_wrong_medium_warning(label, due_label, decision.reason)
    elif label != due_label:
        yield _format_safe_substitute_warning(timeline, day, label, due_label)
    yield from _iter_wear_warnings(timeline, day, label)


def _iter_wrong_medium_warnings(full_decision: WriteDecision, out_of_turn_decision: WriteDecision) -> Iterator[str]:
    """Yield a warning if `out_of_turn_decision` approves a medium other than the one due in `full_decision`."""
    due_label = full_decision.due_medium or (
        full_decision.reason.label if isinstance(full_decision.reason, OverdueReason) else None
    )
    label = out_of_turn_decision.medium
    if due_label and label and due_label != label and not isinstance(out_of_turn_decision.reason, EarlyWriteReason):
        yield _format_wrong_medium_warning(label, due_label, out_of_turn_decision.reason)


def _iter_early_write_warnings(timeline: Timeline, day: date, label: str) -> Iterator[str]:
    """Yield a warning if the job of `day` would overwrite backups on `label` before the turn of that medium."""
    if timeline.replay_until_write(day).inventory.get_last_backup_date(label):
        yield (
            f"{label} is the next one due, so tonight's job overwrites it early if it is in the drive. "
            f"If you need its backups: {timeline.command_formatter.format_record_command('held', label)}"
        )


def _iter_first_backup_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield a warning with the expected time of the first `run`, if `timeline` has no successful backup.

    Without this warning, a job that is scheduled at the wrong time would produce no output.
    """
    first_turn = None if any(timeline.journal_index.iter_done_records()) else find_next_turn(timeline, timeline.today)
    if first_turn is None:
        return
    day_schedule, day = timeline.settings.day_schedule, first_turn.calendar_day.date
    start_text = (
        f"{format_date(day + DAY if day_schedule.runs_after_midnight else day)} at {day_schedule.backup_at:%H:%M}"
    )
    night_clause = f", which counts as the night of {format_date(day)}" if day_schedule.runs_after_midnight else ""
    yield (
        "No backup is due now, and none is recorded yet. "
        f"The first is expected on {start_text}{night_clause}. Run the job then."
    )


def _iter_pending_label_warnings(timeline: Timeline, raw_label: str) -> Iterator[str]:
    """Yield a warning if `raw_label` occurs only in a config edit that is not applied."""
    if label := find_pending_edit_label(timeline, raw_label):
        yield format_pending_label_message(label)


def _iter_unrecorded_backup_warnings(timeline: Timeline, day: date) -> Iterator[str]:
    """Yield a warning if the last backup day up to `day` is `Status.MISSED` only because it has no record."""
    day_result = timeline.get_day_result(day)
    last_result = (
        day_result
        if day_result.calendar_day.is_open and day < timeline.today
        else find_last_open_day_result(timeline, day)
    )
    if not (last_result and last_result.selection and is_unrecorded_day(timeline, last_result)):
        return
    missed_day, label = last_result.calendar_day.date, last_result.selection.medium or ""
    summary = f"No backup is recorded for {format_date(missed_day)}, so it counts as missed."
    if timeline.journal_index.uses_run:  # `run` records every backup, so the job did not run or a record was lost
        yield f"{summary} See whether the job ran. If the journal came from an older disk, `recover` from the newest."
    else:
        command = timeline.command_formatter.format_record_command("done", label, day=missed_day)
        yield f"{summary} If it did run: {command}"


def _iter_out_of_service_warnings(timeline: Timeline, day: date) -> Iterator[str]:
    """Yield a warning for each held or lost medium that changed the selection of `day`."""
    replay, command_formatter = timeline.replay_until_write(day), timeline.command_formatter
    inventory, selection = replay.inventory, replay.select_day_medium(timeline.calendar.get_day(day))
    labels = []
    if selection and selection.cause in (SelectionCause.HELD, SelectionCause.LOST):
        labels.append(selection.due_medium)
    elif selection and selection.medium is None:
        labels += [label for label in inventory.levels if label in inventory.out_of_service][:1]
    if replay.due_archive and replay.due_archive.label in inventory.out_of_service:
        labels.append(replay.due_archive.label)
    for label in labels:
        if inventory.out_of_service[label] is State.HELD:
            command = command_formatter.format_record_command("released", label)
            yield f"{label} is on hold, so it is not used. To use it again: {command}"
        else:
            command = command_formatter.format_record_command("replaced", label)
            yield f"{label} is lost. When you have a blank medium with that label: {command}"


def _iter_assumed_backup_warnings(timeline: Timeline, day: date, decision: WriteDecision) -> Iterator[str]:
    """Yield a warning if `day` is today, its backup is assumed, and `decision` has no writable medium."""
    day_result = timeline.get_day_result(day)
    if day == timeline.today and day_result.status is Status.ASSUMED and not (decision.medium or decision.due_medium):
        command = timeline.command_formatter.format_record_command("missed", day=day)
        yield (
            f"Today's backup time has passed, so the backup counts as made on {day_result.medium}. If it was not made, "
            f"record that, and ask again for another medium: {command}"
        )


def _iter_wear_warnings(timeline: Timeline, day: date, label: str) -> Iterator[str]:
    """Yield a warning if `label` has reached `max_writes` before the write of `day`."""
    settings = timeline.settings
    write_count = timeline.replay_until_write(day).inventory.write_counts.get(label, 0) if settings.max_writes else 0
    if settings.is_worn_out(write_count):
        writes_text = format_count(write_count, "write", "writes")
        summary = f"{label} is worn out: {writes_text}, and max_writes is {settings.max_writes}."
        if settings.has_journal:
            command = timeline.command_formatter.format_record_command("replaced", label)
            yield f"{summary} When you have a blank medium with that label: {command}"
        else:
            yield f"{summary} Replace it with a medium that has a new label, in a [[change]]."


def _format_unexpected_onsite_warning(timeline: Timeline, day: date, label: str, is_run_command: bool) -> str:
    """Return the warning that `label` is loaded on `day`, although it is recorded as off-site.

    With `is_run_command`, the hints to record the location and the backup are omitted.
    """
    summary = f"{label} is recorded as off-site, but it is in the drive, and writing it is safe."
    if is_run_command or day > timeline.today:
        return summary
    format_record_command = timeline.command_formatter.format_record_command
    return (
        f"{summary}\nRecord that it is here: {format_record_command('onsite', label)}\n"
        f"Once it is written: {format_record_command('done', label, day=day)}"
    )


def _format_safe_substitute_warning(timeline: Timeline, day: date, label: str, due_label: str) -> str:
    """Return the warning that `label` is safe to write on `day` instead of `due_label`, and must be recorded."""
    summary = f"{due_label} is due, not {label}, but writing {label} is safe."
    if day > timeline.today:
        return f"{summary} Its backup must then be recorded."
    return f"{summary} Once it is written: {timeline.command_formatter.format_record_command('done', label, day=day)}"


def _format_wrong_medium_warning(label: str, due_label: str, reason: DecisionReason) -> str:
    """Return the warning that `label` is loaded instead of `due_label`. `reason` determines the write's effect."""
    if isinstance(reason, AppendOnlyReason):
        effect_text = f"The backup is appended to {label}, and nothing is erased."
    elif isinstance(reason, BlankMediumReason):
        effect_text = f"{label} is blank and gets a full backup, so nothing is erased."
    else:
        effect_text = f"{label} gets a full backup, which erases what it had."
    return f"{due_label} is due, but {label} is in the drive. {effect_text} Change the medium before the next backup."
