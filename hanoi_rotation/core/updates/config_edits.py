"""Builds the records for an edited config: first the past days under the old plan, and then the new plan."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

from hanoi_rotation.core.diagnostics.unconfirmed_day_warnings import iter_question_warnings
from hanoi_rotation.core.engine.journal_index import get_plan_day_schedule
from hanoi_rotation.core.engine.labels import list_label_swaps, validate_new_archive_labels
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.model.records import (
    DiskEventRecord,
    DoubtedRecord,
    HolidaysRecord,
    LegacyRule,
    PlanCause,
    PlanRecord,
    Record,
    RecordOrigin,
    Status,
    UndoableRecord,
    UndoRecord,
    VoidRecord,
)
from hanoi_rotation.core.model.settings import DAY, Region, Settings
from hanoi_rotation.core.queries.unconfirmed_days import list_open_questions
from hanoi_rotation.errors import ConfigConflictError
lazy from hanoi_rotation.core.diagnostics.archive_warnings import (
    iter_missing_archive_warnings,
)
lazy from hanoi_rotation.core.updates.conflicts import validate_config_edit
lazy from hanoi_rotation.core.updates.edit_ambiguity import (
    build_past_questions,
    iter_legacy_questions,
    iter_today_questions,
)
lazy from hanoi_rotation.core.updates.materialization import (
    iter_materialization_records,
)
lazy from hanoi_rotation.core.updates.newest_backup_protection import (
    build_newest_protection_records,
    find_newest_backup_before_today,
)
lazy from hanoi_rotation.core.updates.permanent_archives import (
    build_archive_preservation_records,
    iter_kept_records,
    mark_unknown_labels,
)
lazy from hanoi_rotation.core.updates.trip_materialization import materialize_recalculated_locations, materialize_trips

TRIAL_PERIOD = timedelta(days=14)  # during it, an edit may replace the whole schedule if no event is recorded


class CandidateConfig(NamedTuple):
    """The current config, which may differ from the plan in the journal."""

    settings: Settings
    schedule_keys: dict[str, Any]  # the raw keys that the schedule depends on
    path: str
    rotation_id: str | None


class JournalUpdate(NamedTuple):
    """The records that synchronize the journal with the config, and the notices for the user."""

    records: list[Record]
    notices: list[str]


def is_config_edited(plan: PlanRecord, candidate_config: CandidateConfig) -> bool:
    return (
        plan.keys != candidate_config.schedule_keys
        or get_plan_day_schedule(plan) != candidate_config.settings.day_schedule
    )


def needs_new_plan(timeline_before: Timeline, candidate_config: CandidateConfig) -> bool:
    """Return whether the plan of `timeline_before` is missing, or is outdated with respect to `candidate_config`."""
    plan, settings = timeline_before.journal_index.plan, candidate_config.settings
    if (
        plan is None
        or is_config_edited(plan, candidate_config)
        or candidate_config.rotation_id not in (None, plan.rotation)
    ):
        return True
    is_renamed = get_file_name(plan.config) != get_file_name(candidate_config.path)
    return (
        is_renamed
        or _has_effective_legacy_rule(timeline_before)
        or any(_iter_outdated_regions(timeline_before, settings))
    )


def _has_effective_legacy_rule(timeline_before: Timeline) -> bool:
    """Return whether the plan of `timeline_before` has a `LegacyRule` that affects its settings."""
    settings = timeline_before.raw_settings
    is_effective_by_rule = {
        LegacyRule.ARCHIVES_BY_DATE: any(tier.selects_by_age for tier in settings.archives),
        LegacyRule.UNPROTECTED_SWAPS: bool(list_label_swaps(settings)),
        LegacyRule.NO_EXTRA_DAYS: bool(settings.open_dates),
        LegacyRule.PREALLOCATED_LABELS: bool(settings.archives or timeline_before.journal_index.kept_records),
        LegacyRule.ALWAYS_SKIPS_LABEL: len(settings.archives) > 1,
        LegacyRule.UNPROTECTED_QUESTIONS: bool(list_open_questions(timeline_before)),
    }
    return any(is_effective_by_rule[rule] for rule in timeline_before.journal_index.legacy_rules)


def get_file_name(path: str) -> str:
    """Return the last component of the POSIX or Windows `path`.

    Hosts mount a share at different paths, so only the file name is compared.
    """
    return re.split(r"[/\\]", path)[-1] or "config.toml"


def build_plan_update(
    timeline_before: Timeline, candidate_config: CandidateConfig, origin: RecordOrigin
) -> JournalUpdate:
    """Return the update that applies `candidate_config`, or raise `ConfigConflictError` if it must not be applied.

    `timeline_before` uses the journal's plan, or the config if the journal has no plan.
    """
    if reverted_ids := _find_reverted_record_ids(timeline_before, candidate_config):
        return JournalUpdate(
            [VoidRecord(**origin.build_common_fields(timeline_before.today), cause="slip", record_ids=reverted_ids)], []
        )
    if is_draft(timeline_before) and not _is_migration_only(timeline_before, candidate_config):
        return _build_draft_update(timeline_before, candidate_config, origin)
    validate_new_archive_labels(timeline_before.raw_settings, candidate_config.settings, timeline_before.journal_index)
    try:
        return _build_edit_update(timeline_before, candidate_config, origin)
    except ConfigConflictError as conflict:
        if conflict.accept_error_message or not _is_in_trial_period(timeline_before):
            raise
    return _build_trial_update(timeline_before, candidate_config, origin)


def is_draft(timeline_before: Timeline) -> bool:
    """Return whether the plan of `timeline_before` is unused: no event is recorded, and no backup has been due."""
    journal_index = timeline_before.journal_index
    if journal_index.plan is None:
        return all(isinstance(record, VoidRecord) for record in journal_index.records)
    has_only_plans = all(
        isinstance(record, PlanRecord | HolidaysRecord | VoidRecord) for record in journal_index.records
    )
    if journal_index.plan.cause != "draft" or not has_only_plans:
        return False
    # The plan's own day counts even after `backup_at`: the backup job may have been the first command.
    return not any(
        day_result.calendar_day.is_open
        for day_result in timeline_before.iter_results_between(journal_index.plan.day, timeline_before.last_elapsed_day)
    )


def _is_migration_only(timeline_before: Timeline, candidate_config: CandidateConfig) -> bool:
    """Return whether the plan of `timeline_before` is outdated only because of a legacy rule.

    That requires a plan that equals `candidate_config`, and has past days under an effective `LegacyRule`.
    """
    plan = timeline_before.journal_index.plan
    is_unchanged = plan is not None and not is_config_edited(plan, candidate_config)
    return (
        is_unchanged
        and timeline_before.settings.start <= timeline_before.last_elapsed_day
        and _has_effective_legacy_rule(timeline_before)
    )


def _is_in_trial_period(timeline_before: Timeline) -> bool:
    """Return whether `timeline_before` is within `TRIAL_PERIOD`, with no recorded event and no lost journal."""
    journal_index = timeline_before.journal_index
    is_within_period = bool(journal_index.plans) and timeline_before.today < journal_index.plans[0].day + TRIAL_PERIOD
    has_records = any(isinstance(record, UndoableRecord) for record in journal_index.all_records)
    return is_within_period and not has_records and journal_index.in_doubt_until == date.min


def build_recalculation_records(
    timeline_before: Timeline, candidate_config: CandidateConfig, plan: PlanRecord, origin: RecordOrigin
) -> list[Record]:
    """Return `plan`, which applies `candidate_config` to past days too, with its holidays and archive records.

    Permanent archives keep their days and labels, unless the plan of `timeline_before` is a draft.
    """
    records: list[Record] = [*iter_holidays_records(timeline_before, candidate_config.settings, origin)]
    archive_records: list[Record] = []
    if not is_draft(timeline_before):
        records += iter_kept_records(timeline_before, origin, timeline_before.last_elapsed_day)
        timeline_after = timeline_before.extend_with_records([*records, plan], candidate_config.settings)
        archive_records = build_archive_preservation_records(timeline_before, timeline_after, origin)
    if candidate_config.settings.list_single_use_labels():
        timeline_after = timeline_before.extend_with_records(
            [*records, plan, *archive_records], candidate_config.settings
        )
        plan = mark_unknown_labels(plan, timeline_before, timeline_after)
    return [*records, plan, *archive_records]


def _find_reverted_record_ids(timeline_before: Timeline, candidate_config: CandidateConfig) -> tuple[str, ...]:
    """Return the ids of the records since an edit that `candidate_config` reverts, or () if it reverts none.

    The edit must be from the same day, with no event recorded since, and that day's `backup_at` must not have passed.
    """
    journal_index = timeline_before.journal_index
    for plan, edited_plan in reversed(list(pairwise(journal_index.plans))):
        day_schedule = get_plan_day_schedule(plan)
        today = day_schedule.get_rotation_day(timeline_before.now)
        is_same_config = (edited_plan.rotation, edited_plan.config) == (plan.rotation, plan.config)
        if (
            edited_plan.cause == "accept"
            or day_schedule.get_rotation_day(edited_plan.at) != today
            or not is_same_config
        ):
            break
        if not is_config_edited(plan, candidate_config) and is_config_edited(journal_index.plans[-1], candidate_config):
            records_since_edit = journal_index.records[journal_index.records.index(edited_plan) :]
            has_records = any(
                isinstance(record, UndoableRecord | UndoRecord | DiskEventRecord) for record in records_since_edit
            )
            if has_records or day_schedule.get_last_elapsed_day(timeline_before.now) == today:
                break
            return tuple(
                record.id for record in records_since_edit if not isinstance(record, HolidaysRecord | VoidRecord)
            )
    return ()


def _build_draft_update(
    timeline_before: Timeline, candidate_config: CandidateConfig, origin: RecordOrigin
) -> JournalUpdate:
    """Return the update that replaces the draft plan of `timeline_before` with `candidate_config`."""
    records = build_recalculation_records(
        timeline_before, candidate_config, build_plan_record(timeline_before, candidate_config, origin, "draft"), origin
    )
    if timeline_before.journal_index.plan and (
        first_changed_day := _find_first_changed_day(
            timeline_before, timeline_before.extend_with_records(records, candidate_config.settings)
        )
    ):
        notice = (
            f"The edit changes past days, from {format_date(first_changed_day)} on. It is applied, because "
            "nothing is recorded and no backup has been due since the journal was started."
        )
        return JournalUpdate(records, [notice])
    return JournalUpdate(records, [])


def _build_trial_update(
    timeline_before: Timeline, candidate_config: CandidateConfig, origin: RecordOrigin
) -> JournalUpdate:
    """Return the update that replaces the whole schedule of `timeline_before` with `candidate_config`.

    The caller must have checked `_is_in_trial_period`.
    """
    records = build_recalculation_records(
        timeline_before, candidate_config, build_plan_record(timeline_before, candidate_config, origin, "trial"), origin
    )
    timeline_after = timeline_before.extend_with_records(records, candidate_config.settings)
    records += materialize_recalculated_locations(timeline_before, timeline_after, origin)
    last_day = timeline_before.journal_index.plans[0].day + TRIAL_PERIOD - DAY
    notice = f"The edit replaces the schedule from its start. That is allowed until {format_date(last_day)}."
    first_changed_day = _find_first_changed_day(timeline_before, timeline_after)
    if first_changed_day is None:
        return JournalUpdate(records, [notice])

    reason = (
        f"The schedule was replaced on {format_date(timeline_before.today)}, so this medium may have another backup."
    )
    doubted_labels = tuple(
        dict.fromkeys(
            [
                *timeline_before.compute_current_inventory().write_counts,
                *timeline_after.compute_current_inventory().write_counts,
            ]
        )
    )
    records.append(
        DoubtedRecord(**origin.build_common_fields(timeline_before.last_elapsed_day, note=reason), media=doubted_labels)
    )
    # If the edit removes today's backup, the job may be the first command to apply it, and then writes nothing.
    day_result = timeline_before.get_day_result(timeline_before.today)
    today_label = (
        day_result.medium
        if day_result.status is Status.ASSUMED and timeline_after.get_day_result(timeline_before.today).selection
        else None
    )
    records += build_newest_protection_records(
        timeline_before, timeline_after, origin, find_newest_backup_before_today(timeline_before), today_label
    )
    notice += (
        f" It changes past days, from {format_date(first_changed_day)} on, so the contents of each medium are not "
        "known until it is next written."
    )
    timeline_after = timeline_before.extend_with_records(records, candidate_config.settings)
    if timeline_before.today in timeline_after.journal_index.past_day_records:
        # Today's medium is unchanged, except possibly for its label.
        return JournalUpdate(records, [notice])
    records += iter_today_questions(timeline_before, timeline_after, origin)
    return JournalUpdate(
        records,
        [notice, *iter_question_warnings(timeline_before.extend_with_records(records, candidate_config.settings))],
    )


def _find_first_changed_day(timeline_before: Timeline, timeline_after: Timeline) -> date | None:
    """Return the first past day on which `timeline_before` and `timeline_after` have different media, or None."""
    old_writes, new_writes = (
        {
            (day_result.calendar_day.date, day_result.medium)
            for day_result in timeline.iter_results_before(timeline_before.last_elapsed_day + DAY)
            if day_result.medium
        }
        for timeline in (timeline_before, timeline_after)
    )
    return min((day for day, _ in old_writes ^ new_writes), default=None)


def _build_edit_update(
    timeline_before: Timeline, candidate_config: CandidateConfig, origin: RecordOrigin
) -> JournalUpdate:
    """Return the update that materializes the past days of `timeline_before`, then applies `candidate_config`."""
    schedule_edit = ScheduleEdit(
        _build_holidays_only_timeline(timeline_before, timeline_before.raw_settings),
        _build_holidays_only_timeline(timeline_before, candidate_config.settings),
    )
    last_past_day = max(timeline_before.last_elapsed_day, timeline_before.journal_index.last_journal_day)
    if (
        last_past_day == timeline_before.today
        and last_past_day > timeline_before.journal_index.last_journal_day
        and schedule_edit.affects_current_day()
    ):
        last_past_day -= DAY

    plan = replace(
        build_plan_record(timeline_before, candidate_config, origin, "edit"), materialized_until=last_past_day
    )
    records = [
        *iter_materialization_records(timeline_before, origin, last_past_day),
        *iter_holidays_records(timeline_before, candidate_config.settings, origin),
        plan,
    ]
    timeline_after = timeline_before.extend_with_records(
        records, candidate_config.settings
    )  # may raise LabelConflictError, which no [[change]] would avoid
    validate_config_edit(
        timeline_before, schedule_edit.old_config_timeline, schedule_edit.new_config_timeline, last_past_day
    )

    records += materialize_trips(timeline_before, timeline_after, origin)
    past_questions, notices = build_past_questions(
        timeline_before, schedule_edit.old_config_timeline, schedule_edit.new_config_timeline, plan, origin
    )
    if questions := [
        *iter_legacy_questions(timeline_before, origin),
        *past_questions,
        *iter_today_questions(timeline_before, timeline_after, origin),
    ]:
        records += questions
        notices += iter_question_warnings(timeline_after.extend_with_records(questions))
    return JournalUpdate(records, [*notices, *iter_missing_archive_warnings(timeline_after)])


class ScheduleEdit(NamedTuple):
    """The schedules of the old and the new config, without any records."""

    old_config_timeline: Timeline
    new_config_timeline: Timeline

    def affects_current_day(self) -> bool:
        """Return whether the edit opens or closes today, alters a [[change]] dated today, or starts tracking today."""
        today = self.old_config_timeline.today
        old_revisions, new_revisions = (
            [revision for revision in timeline.raw_settings.revisions[1:] if revision.first_date == today]
            for timeline in self
        )
        was_open, is_open = (timeline.calendar.get_day(today).is_open for timeline in self)
        was_tracked_from_today, is_tracked_from_today = (timeline.raw_settings.track_from == today for timeline in self)
        return (
            was_open != is_open
            or old_revisions != new_revisions
            or (is_tracked_from_today and not was_tracked_from_today)
        )


def _build_holidays_only_timeline(timeline_before: Timeline, settings: Settings) -> Timeline:
    """Return a timeline of `settings` that has only the holidays records of `timeline_before`."""
    return Timeline(
        settings, list(timeline_before.journal_index.holidays.values()), timeline_before.now, timeline_before.options
    )


def build_plan_record(
    timeline_before: Timeline, candidate_config: CandidateConfig, origin: RecordOrigin, cause: PlanCause
) -> PlanRecord:
    """Return the `PlanRecord` that stores `candidate_config` as the plan, with `cause`."""
    day_schedule, old_plan = candidate_config.settings.day_schedule, timeline_before.journal_index.plan
    return PlanRecord(
        **origin.build_common_fields(timeline_before.today),
        cause=cause,
        rotation=candidate_config.rotation_id or (old_plan.rotation if old_plan else None),
        config=candidate_config.path,
        keys=candidate_config.schedule_keys,
        timezone=str(day_schedule.zone) if day_schedule.zone else None,
        day_starts=day_schedule.day_starts,
        backup_at=day_schedule.backup_at,
    )


def _iter_outdated_regions(timeline_before: Timeline, settings: Settings) -> Iterator[Region]:
    """Yield the regions of `settings` whose holidays are missing or outdated in the journal of `timeline_before`."""
    for region in settings.list_regions():
        holidays_record = timeline_before.journal_index.holidays.get(region.key)
        if holidays_record is None:
            yield region
            continue
        saved_version, installed_version = (
            _parse_version(holidays_record.package),
            _parse_version(timeline_before.holiday_provider.version),
        )
        lacks_weekend = (
            not holidays_record.has_own_weekend
            and region.subdivision
            and any(calendar and calendar.postpone for calendar in (*settings.revisions, settings.courier))
        )
        if saved_version < installed_version or (
            saved_version == installed_version and (settings.start.year < holidays_record.first_year or lacks_weekend)
        ):
            yield region


def _parse_version(version: str) -> list[int]:
    return [int(number) for number in re.findall("[0-9]{1,9}", version)]


def iter_holidays_records(
    timeline_before: Timeline, settings: Settings, origin: RecordOrigin
) -> Iterator[HolidaysRecord]:
    """Yield a record with the installed holidays of each region of `settings` that is outdated in `timeline_before`."""
    holiday_provider = timeline_before.holiday_provider
    for region in _iter_outdated_regions(timeline_before, settings):
        dates_by_name: dict[str, list[date]] = {}
        for year in range(settings.start.year, settings.horizon.year + 1):
            for day, name in sorted(holiday_provider.get_holidays(region, year).items()):
                dates_by_name.setdefault(name, []).append(day)
        yield HolidaysRecord(
            **origin.build_common_fields(timeline_before.today),
            region=region.key,
            package=holiday_provider.version,
            first_year=settings.start.year,
            dates={name: tuple(days) for name, days in dates_by_name.items()},
            weekend=holiday_provider.get_weekend(region),
            suggested_subdivision=holiday_provider.suggest_subdivision(
                region, max(settings.start, timeline_before.today).year
            ),
        )
