"""`accept`: makes the config authoritative, including for past days."""

from dataclasses import replace
from datetime import date
from typing import NamedTuple

from hanoi_rotation.core.engine.labels import validate_new_archive_labels
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.model.records import DoneRecord, Record, RecordOrigin, Status
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.label_lookup import find_label
from hanoi_rotation.core.queries.schedule import find_last_open_day_result
from hanoi_rotation.core.updates.config_edits import (
    CandidateConfig,
    build_plan_record,
    build_recalculation_records,
    is_draft,
)
from hanoi_rotation.core.updates.newest_backup_protection import (
    Backup,
    build_newest_protection_records,
    find_newest_backup,
    find_newest_backup_before_today,
    iter_doubted_records,
)
from hanoi_rotation.core.updates.record_builders import resolve_known_label
from hanoi_rotation.core.updates.trip_materialization import materialize_recalculated_locations
from hanoi_rotation.errors import ConfigConflictError, UsageError


class AcceptRequest(NamedTuple):
    """The arguments of `accept`."""

    candidate_config: CandidateConfig
    conflict: ConfigConflictError | None  # the conflict between `candidate_config` and the journal's plan
    newest_label: str | None  # the value of --newest
    is_journal_lost: bool


class AcceptedPlan(NamedTuple):
    """The records that accept a config. They must not be saved if `newest_prompt` is set."""

    records: list[Record]
    newest_prompt: str | None  # the message that requests --newest


def build_accepted_plan(timeline_before: Timeline, request: AcceptRequest, origin: RecordOrigin) -> AcceptedPlan:
    """Return the records that replace the plan of `timeline_before` with `request.candidate_config`.

    Raise `UsageError` if the edit is only safe as a [[change]].
    """
    candidate_config, conflict = request.candidate_config, request.conflict
    if conflict and conflict.accept_error_message:
        raise UsageError(f"This edit cannot be accepted, because {conflict.accept_error_message}.\n{conflict.hint}")
    validate_new_archive_labels(timeline_before.raw_settings, candidate_config.settings, timeline_before.journal_index)

    plan = build_plan_record(timeline_before, candidate_config, origin, "accept")
    plan = replace(plan, in_doubt_until=timeline_before.last_elapsed_day if request.is_journal_lost else None)
    records = build_recalculation_records(timeline_before, candidate_config, plan, origin)
    timeline_after = timeline_before.extend_with_records(records, candidate_config.settings)
    old_newest_backup, new_newest_backup = (
        find_newest_backup(timeline_before.compute_current_inventory()),
        find_newest_backup(timeline_after.compute_current_inventory()),
    )

    newest_backup = old_newest_backup
    if request.newest_label is not None:
        newest_backup = _resolve_newest_backup(request.newest_label, timeline_before, timeline_after)
    elif is_draft(timeline_before):
        return AcceptedPlan(records, None)
    elif _get_backup_medium(old_newest_backup) != _get_backup_medium(new_newest_backup):
        return AcceptedPlan(records, _format_newest_prompt(old_newest_backup, new_newest_backup))

    if newest_backup and newest_backup.date == timeline_before.today:
        previous_backup = find_newest_backup_before_today(timeline_before)
        records += build_newest_protection_records(
            timeline_before, timeline_after, origin, previous_backup, today_label=newest_backup.medium
        )
    else:
        records += build_newest_protection_records(
            timeline_before, timeline_after, origin, newest_backup, today_label=None
        )
    records += materialize_recalculated_locations(
        timeline_before, timeline_before.extend_with_records(records, candidate_config.settings), origin
    )

    if _get_backup_medium(newest_backup) != _get_backup_medium(new_newest_backup):
        acceptance_date_text = format_date(timeline_before.today)
        reason = f"The config that was accepted on {acceptance_date_text} does not match the backups before it."
        records += iter_doubted_records((timeline_before, timeline_after), date.min, origin, reason)
    elif conflict and conflict.backdated_change_dates:
        first_doubted_day = min(
            conflict.backdated_change_dates[0], max(record.day for record in timeline_before.journal_index.records)
        )
        reason = (
            f"The journal may be an old copy, so the backups since {format_date(first_doubted_day)} are not certain."
        )
        records += iter_doubted_records((timeline_before, timeline_after), first_doubted_day, origin, reason)
    return AcceptedPlan(records, None)


def _get_backup_medium(backup: Backup | None) -> str | None:
    return backup.medium if backup else None


def _resolve_newest_backup(raw_label: str, timeline_before: Timeline, timeline_after: Timeline) -> Backup:
    """Return the newest backup, given that it is on the medium `raw_label`.

    Its date is from `timeline_before` if that has its newest backup on the medium, otherwise from `timeline_after`.
    Raise `UsageError` if the medium is unknown or lost, or if a newer backup is recorded.
    """
    label = find_label(timeline_before, raw_label) or resolve_known_label(timeline_after, raw_label)
    expected_backups = (
        find_newest_backup(timeline_before.compute_current_inventory()),
        find_newest_backup_before_today(timeline_before),
        find_newest_backup(timeline_after.compute_current_inventory()),
    )
    backup = next((backup for backup in expected_backups if backup and backup.medium == label), None)
    if backup is None:
        last_result = find_last_open_day_result(timeline_before, timeline_before.today)
        backup = Backup(last_result.calendar_day.date if last_result else timeline_before.today - DAY, label)

    if label in timeline_before.compute_current_inventory().lost_labels:
        raise UsageError(
            f"--newest {label}: that medium is recorded as lost. Give the medium with the newest remaining backup."
        )
    done_record = next(timeline_before.journal_index.iter_done_records(), None)
    if isinstance(done_record, DoneRecord) and _is_newer_backup(done_record, backup, timeline_before):
        raise UsageError(
            f"The journal has a record of a newer backup, on {done_record.medium}, of {format_date(done_record.day)}. "
            "If that record is wrong, undo it first."
        )
    return backup


def _is_newer_backup(done_record: DoneRecord, backup: Backup, timeline: Timeline) -> bool:
    """Return whether `done_record` is on another medium than `backup`, is not older, and is still in `timeline`."""
    chain = timeline.compute_current_inventory().contents.get(done_record.medium)
    is_backup_present = chain is not None and chain.status is Status.DONE
    return is_backup_present and done_record.medium != backup.medium and done_record.day >= backup.date


def _format_newest_prompt(old_newest_backup: Backup | None, new_newest_backup: Backup | None) -> str:
    def format_backup(backup: Backup | None) -> str:
        return f"on {backup.medium}, from {format_date(backup.date)}" if backup else "not made yet"

    return (
        f"The newest backup must be protected, and no record says where it is. By the schedule so far it is "
        f"{format_backup(old_newest_backup)}. By the edited config it is {format_backup(new_newest_backup)}. "
        "Find out which medium was written last, and run `accept --yes --newest LABEL` with its label. "
        "If no backup was ever made, give any label."
    )
