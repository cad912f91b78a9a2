"""Decides whether a medium may be written on a day. `core/diagnostics/` has the accompanying warnings."""

from datetime import date
from typing import NamedTuple

from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.engine.media_selection import MediumSelection, select_substitute
from hanoi_rotation.core.engine.offsite import get_offsite_planner
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import State, Status
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.in_doubt import compute_doubts
from hanoi_rotation.core.queries.reasons import (
    AlreadyDoneReason,
    Answer,
    AppendOnlyReason,
    ArchiveMediumReason,
    BlankMediumReason,
    BusyReason,
    ContentsUnknownReason,
    EarlyWriteReason,
    LaterBackupReason,
    NewestBackupReason,
    NewestUnknownReason,
    NoMediumReason,
    NothingDueReason,
    OutOfServiceReason,
    OutOfTurnReason,
    OverdueReason,
    OverwriteReason,
    RefusalReason,
    UnknownMediumReason,
    WriteDecision,
)
from hanoi_rotation.core.queries.schedule import (
    find_due_medium,
    find_early_write_day,
    find_substitute_for_archive,
    get_day_reason,
    get_selection_reason,
)
lazy from hanoi_rotation.core.queries.label_lookup import find_label, get_medium_state


class WriteEvaluation(NamedTuple):
    """A final write decision, and the two partial decisions from which it was selected."""

    decision: WriteDecision
    full_decision: WriteDecision  # for a job that only makes the full backup that is due
    out_of_turn_decision: WriteDecision | None = None  # for a job that can also append; None if `full_decision` applies


def decide_write(timeline: Timeline, day: date, loaded_label: str | None, *, or_append: bool = False) -> WriteDecision:
    """Return the final decision of `evaluate_write` for `loaded_label` on `day`, without warnings."""
    return evaluate_write(timeline, day, loaded_label, or_append=or_append).decision


def evaluate_write(
    timeline: Timeline, day: date, loaded_label: str | None, *, or_append: bool = False, has_files: bool = False
) -> WriteEvaluation:
    """Return the evaluation of whether `loaded_label`, or the due medium if it is None, may be written on `day`.

    With `or_append`, the job can also append a backup to a medium. With `has_files`, the disk is not blank, regardless
    of the journal.
    """
    if timeline.running_write and (day <= timeline.today or loaded_label is not None):
        refusal = WriteDecision(Answer.REFUSED, BusyReason(timeline.running_write.medium))
        return WriteEvaluation(refusal, refusal)
    label = None
    if loaded_label is not None:
        label = find_label(timeline, loaded_label) or escape_control_characters(loaded_label)

    full_decision = _decide_full_backup(timeline, day, label)
    out_of_turn_decision = None
    if label is not None:
        out_of_turn_decision = _decide_out_of_turn_write(timeline, day, label, full_decision, has_files)
    decision = out_of_turn_decision if out_of_turn_decision and or_append else full_decision

    if (change_day := timeline.newest_unknown_since) and decision.answer is not Answer.NOT_DUE:
        refusal = WriteDecision(Answer.REFUSED, NewestUnknownReason(change_day))
        return WriteEvaluation(refusal, refusal)
    if has_files and isinstance(decision.reason, BlankMediumReason):
        decision = decision._replace(reason=ContentsUnknownReason(decision.reason.label))
    return WriteEvaluation(decision, full_decision, out_of_turn_decision)


def has_nightly_job(timeline: Timeline) -> bool:
    """Return whether `timeline` has an append or an early write, which implies that the job runs every night."""
    return any(write_record.append or write_record.early_for for write_record in timeline.journal_index.writes)


def get_overwrite_effect(
    timeline: Timeline, inventory: Inventory, label: str, day: date
) -> OverwriteReason | BlankMediumReason | ContentsUnknownReason:
    """Return the reason that describes what a full backup to `label` on `day` would overwrite in `inventory`."""
    if compute_doubts(timeline, inventory, [label], day - DAY):
        return ContentsUnknownReason(label)
    backup_dates = inventory.list_backup_dates(label)
    return OverwriteReason(label, backup_dates) if backup_dates else BlankMediumReason(label)


def _decide_full_backup(timeline: Timeline, day: date, label: str | None) -> WriteDecision:
    """Return the decision for a full backup on `day` to `label`, or to the due medium if `label` is None."""
    day_result = timeline.get_day_result(day)
    is_job_pending = timeline.is_regular_job_pending(day) and day_result.status is not Status.DONE
    appended_label = None if is_job_pending else day_result.appended_label
    if done_label := appended_label or (day_result.medium if day_result.status is Status.DONE else None):
        return WriteDecision(Answer.NOT_DUE, AlreadyDoneReason(day, done_label))

    if not day_result.calendar_day.is_open and (overdue_label := find_due_medium(timeline, day)):
        if label != overdue_label:
            return WriteDecision(Answer.NOT_DUE, OverdueReason(overdue_label))
        overwrite_effect = get_overwrite_effect(
            timeline, timeline.replay_until_write(day).inventory, overdue_label, day
        )
        return WriteDecision(Answer.WRITE, overwrite_effect, medium=overdue_label)

    if not day_result.selection or (day < timeline.today and day_result.status is not Status.ASSUMED):
        return WriteDecision(Answer.NOT_DUE, NothingDueReason(day, get_day_reason(timeline, day_result)))
    return _decide_full_backup_medium(timeline, day, label, day_result.selection)


def _decide_full_backup_medium(
    timeline: Timeline, day: date, loaded_label: str | None, planned_selection: MediumSelection
) -> WriteDecision:
    """Return the decision for writing the full backup due on `day` to `loaded_label`, or to the due medium if None.

    `planned_selection` is the fallback if the replay selects no medium for `day`.
    """
    replay, due_label = timeline.replay_until_write(day), find_due_medium(timeline, day)
    inventory = replay.inventory
    selection = replay.select_day_medium(timeline.calendar.get_day(day)) or planned_selection
    if loaded_label in inventory.recorded_offsite_labels and _is_deferred_turn(timeline, day, loaded_label):
        return WriteDecision(
            Answer.WRITE, get_overwrite_effect(timeline, inventory, loaded_label, day), medium=loaded_label
        )
    if due_label is None:
        return WriteDecision(Answer.REFUSED, NoMediumReason(get_selection_reason(timeline, selection, day)))

    label = due_label if loaded_label is None else loaded_label
    if label != due_label:
        due_label = find_substitute_for_archive(timeline, day) or due_label
    # Today's backup is assumed on `due_label`, and a later record has made that medium unwritable.
    is_due_medium_protected = not (inventory.can_overwrite(due_label) or due_label == selection.medium)
    if is_due_medium_protected and label == due_label:
        return WriteDecision(Answer.REFUSED, _get_refusal_reason(timeline, inventory, due_label, day))
    alternative_label = None if is_due_medium_protected else due_label
    if _would_overwrite_protected_backup(timeline, day, label, is_loaded=loaded_label is not None):
        refusal_reason = _get_refusal_reason(timeline, timeline.compute_current_inventory(), label, day)
        return WriteDecision(
            Answer.REFUSED, refusal_reason, due_medium=alternative_label if day == timeline.today else None
        )

    offsite_labels = get_offsite_planner(timeline).get_offsite_labels(day, is_after_backup=False)
    is_due_offsite = due_label in offsite_labels
    needs_alternative = label != due_label or is_due_offsite
    baseline_label = _find_safe_baseline_medium(timeline, day, inventory) if needs_alternative else None
    substitute_label = _find_onsite_substitute(inventory, baseline_label, offsite_labels) if is_due_offsite else None
    if label not in (due_label, substitute_label, baseline_label):
        refusal_reason = _get_refusal_reason(timeline, inventory, label, day)
        return WriteDecision(Answer.REFUSED, refusal_reason, due_medium=alternative_label, substitute=substitute_label)
    overwrite_effect = get_overwrite_effect(timeline, inventory, label, day)
    return WriteDecision(Answer.WRITE, overwrite_effect, medium=label, substitute=substitute_label)


def _is_deferred_turn(timeline: Timeline, day: date, label: str) -> bool:
    """Return whether `label` would be selected for its turn on `day`, were it not recorded as off-site."""
    replay = timeline.replay_until_write(day)
    replay.inventory.recorded_offsite_labels -= {label}
    selection = replay.select_day_medium(timeline.calendar.get_day(day))
    is_turn = selection is not None and selection.medium == selection.due_medium == label
    return is_turn and not _would_overwrite_protected_backup(timeline, day, label, is_loaded=True)


def _decide_out_of_turn_write(
    timeline: Timeline, day: date, label: str, full_decision: WriteDecision, has_files: bool
) -> WriteDecision | None:
    """Return the decision for `label` on `day` for a job that can append, or None if `full_decision` applies.

    With `has_files`, the disk is not treated as blank.
    """
    is_too_early = day < max(timeline.today, timeline.settings.start)
    if full_decision.answer is Answer.WRITE or is_too_early or not find_label(timeline, label):
        return None
    day_result, inventory = timeline.get_day_result(day), timeline.replay_until_write(day).inventory
    done_label = day_result.appended_label or (
        day_result.medium if day_result.confirmed_labels and day_result.status is Status.DONE else None
    )
    if done_label and not (timeline.is_regular_job_pending(day) and timeline.last_elapsed_day == day):
        return WriteDecision(Answer.NOT_DUE, AlreadyDoneReason(day, done_label))
    if get_medium_state(timeline, inventory, label) is not State.IN_USE:
        return None

    if not _would_overwrite_protected_backup(timeline, day, label, is_loaded=True):
        if turn_day := find_early_write_day(timeline, day, label):
            return WriteDecision(Answer.WRITE, EarlyWriteReason(label, turn_day), medium=label)
        overwrite_effect = None if has_files else get_overwrite_effect(timeline, inventory, label, day)
        if isinstance(overwrite_effect, BlankMediumReason):
            return WriteDecision(Answer.WRITE, overwrite_effect, medium=label)
    return WriteDecision(Answer.APPEND, AppendOnlyReason(label), medium=label)


def _would_overwrite_protected_backup(timeline: Timeline, day: date, label: str, *, is_loaded: bool) -> bool:
    """Return whether `day` is not today, and writing `label` now would overwrite a protected backup.

    `is_loaded` is True if `label` is in the drive.
    """
    is_past = day < timeline.today
    if day == timeline.today or not (is_past or is_loaded):
        return False
    inventory = timeline.compute_current_inventory()
    state, backup_date = get_medium_state(timeline, inventory, label), inventory.get_last_backup_date(label)
    if is_past and state not in (State.IN_USE, State.ARCHIVE) and find_label(timeline, label):
        return True
    if (backup_date and backup_date > day) or (backup_date != day and inventory.has_newest_backup(label)):
        return True
    is_late_job = is_past and label == inventory.newest_label
    return is_loaded and not is_late_job and (state is State.ARCHIVE or backup_date == day)


def _find_safe_baseline_medium(timeline: Timeline, day: date, inventory: Inventory) -> str | None:
    """Return the medium that the wall calendar shows for `day`, if `inventory` allows overwriting it, else None."""
    original_label = (
        None if inventory.has_repeated_failures else timeline.baseline_projection.get_day_result(day).medium
    )
    label = original_label and inventory.get_current_label(original_label)
    return label if label and inventory.can_overwrite(label) else None


def _find_onsite_substitute(
    inventory: Inventory, baseline_label: str | None, offsite_labels: frozenset[str]
) -> str | None:
    """Return a writable medium that is not in `offsite_labels`, preferably `baseline_label`, or None.

    After repeated failures, only an empty medium qualifies.
    """
    if baseline_label and baseline_label not in offsite_labels:
        return baseline_label
    return select_substitute(
        inventory, offsite_labels.union(inventory.contents) if inventory.has_repeated_failures else offsite_labels
    )


def _get_refusal_reason(timeline: Timeline, inventory: Inventory, label: str, day: date) -> RefusalReason:
    """Return the highest-priority reason why `label` must not be written on `day`."""
    if not find_label(timeline, label):
        return UnknownMediumReason(label)
    state, backup_date = get_medium_state(timeline, inventory, label), inventory.get_last_backup_date(label)
    if state not in (State.IN_USE, State.ARCHIVE):
        return OutOfServiceReason(label, state)
    if backup_date and backup_date > day:
        return LaterBackupReason(label, backup_date)
    if state is State.ARCHIVE:
        return ArchiveMediumReason(label, backup_date)
    if label in inventory.newest_candidates:
        return NewestBackupReason(label, None)
    if inventory.newest_label and inventory.has_newest_backup(label):
        return NewestBackupReason(label, inventory.contents[inventory.newest_label].date)
    return OutOfTurnReason(label, backup_date)
