"""Reconciling a config with the plan in its journal: which edits apply, and which records they add."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from hanoi_rotation.config.loader import (
    Config,
    build_settings_from_plan,
    build_settings_with_plan_keys,
    validate_rfc_5545,
)
from hanoi_rotation.core.engine.journal_index import get_plan_day_schedule
from hanoi_rotation.core.engine.labels import LabelConflictError
from hanoi_rotation.core.engine.timeline import PendingEdit, Timeline, TimelineOptions
from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.core.model.records import DoubtedRecord, PlanRecord, RecordOrigin, Status
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.model.shell_commands import CommandFormatter
from hanoi_rotation.core.updates.config_edits import (
    CandidateConfig,
    JournalUpdate,
    build_plan_update,
    is_config_edited,
    needs_new_plan,
)
from hanoi_rotation.errors import ConfigConflictError
from hanoi_rotation.journal.journal_file import Journal
from hanoi_rotation.journal.migrations.format_1 import allows_nonstandard_rrule
from hanoi_rotation.persistence.time_source import TimeSource
from hanoi_rotation.system import host
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER
lazy from hanoi_rotation.core.updates.conflicts import RENUMBERING_KEYS
lazy from hanoi_rotation.journal.migrations.format_1_settings import validate_format_1_settings

# Sets of keys to ignore together with `RENUMBERING_KEYS`, smallest first. For example, [offsite] may list a
# medium that only the ignored edit has.
DEPENDENT_KEYS = ((), ("offsite",), ("change",), ("change", "offsite"))


class ReconcileResult(NamedTuple):
    """The result of reconciling a config with its journal."""

    journal: Journal
    timeline: Timeline  # replayed with the journal's plan, before `update`
    candidate_config: CandidateConfig  # the subset of the config that can be applied
    update: JournalUpdate  # the records that apply `candidate_config`
    conflict: ConfigConflictError | None = None  # the conflict that blocks the remaining keys


class ConfigReconciler(NamedTuple):
    """Reconciles `config` with a journal, without writing any file."""

    config: Config
    time_source: TimeSource
    command_formatter: CommandFormatter
    is_new_config: bool  # True if `init` created the config in this call

    @property
    def reconciliation_time(self) -> datetime:
        """The earlier of the real time and the query time from --now, in the config's time zone."""
        to_local_time = self.config.settings.day_schedule.to_local_time
        return min(
            to_local_time(self.time_source.now), to_local_time(self.time_source.real_time or host.get_current_time())
        )

    def build_candidate_config(self, journal: Journal) -> CandidateConfig:
        """Return `config` as a `CandidateConfig`. If `timezone` is unset, the zone of `journal` is used."""
        config, plan = self.config, journal.plan
        if not allows_nonstandard_rrule(journal.records):
            validate_rfc_5545(config)
        day_schedule = config.settings.day_schedule
        if day_schedule.zone is None:
            day_schedule = day_schedule._replace(
                zone=get_plan_day_schedule(plan).zone if plan else host.get_local_timezone()
            )
        return CandidateConfig(
            replace(config.settings, day_schedule=day_schedule), config.plan_keys, str(config.path), config.id
        )

    def reconcile_with_journal(self, journal: Journal, *, is_read_only: bool = False) -> ReconcileResult:
        """Return the timeline of `journal`, and the update that applies `config` to it.

        `is_read_only` is True for a query with a `query_time`.
        """
        plan, candidate_config = journal.plan, self.build_candidate_config(journal)
        settings = candidate_config.settings
        if plan and is_config_edited(plan, candidate_config):
            settings = build_settings_from_plan(plan, self.config)
        has_query_time = self.time_source.query_time is not None
        timeline_options = TimelineOptions(HOLIDAY_PROVIDER, self.command_formatter, is_read_only, has_query_time)
        timeline = Timeline(settings, journal.records, self.time_source.now, timeline_options)
        unchanged_result = ReconcileResult(journal, timeline, candidate_config, JournalUpdate([], []))
        if timeline.future_records and not is_read_only:  # no record is written during clock skew
            return unchanged_result
        try:
            return unchanged_result._replace(update=self._build_journal_update(timeline, candidate_config))
        except (ConfigConflictError, LabelConflictError) as error:
            if plan is None:
                raise
            conflict = error if isinstance(error, ConfigConflictError) else None
            return self._apply_non_conflicting_keys(unchanged_result._replace(conflict=conflict), plan, str(error))

    def _apply_non_conflicting_keys(
        self, full_result: ReconcileResult, plan: PlanRecord, error_message: str
    ) -> ReconcileResult:
        """Return `full_result` with the edit applied, except for the keys that would renumber past days.

        Those keys retain their values from `plan`, and are reported as a pending edit. Its warning contains
        `error_message` if `full_result.conflict` is None.
        """
        edited_config, conflict = full_result.candidate_config, full_result.conflict
        partial_result = full_result
        for dependent_keys in DEPENDENT_KEYS:
            ignored_keys = (*RENUMBERING_KEYS, *dependent_keys)
            plan_keys = {key: value for key, value in edited_config.schedule_keys.items() if key not in ignored_keys}
            plan_keys |= {key: value for key, value in plan.keys.items() if key in ignored_keys}
            with suppress(ValueError, ConfigConflictError, LabelConflictError):
                settings = replace(
                    build_settings_with_plan_keys(plan_keys, self.config),
                    day_schedule=edited_config.settings.day_schedule,
                )
                candidate_config = edited_config._replace(settings=settings, schedule_keys=plan_keys)
                partial_result = full_result._replace(
                    candidate_config=candidate_config,
                    update=self._build_journal_update(full_result.timeline, candidate_config),
                )
                break

        unapplied_keys = tuple(
            key for key in ignored_keys if edited_config.schedule_keys.get(key) != plan.keys.get(key)
        )
        warning = (
            f"Your edit to {join_words(f'`{key}`' for key in unapplied_keys)} in {self.config.path.name} is not applied"
        )
        warning += f", because it would change past days.\n{conflict.hint}" if conflict else f". {error_message}"
        labels = (
            *edited_config.settings.list_level_labels(),
            *edited_config.settings.list_reused_archive_labels(),
            *edited_config.settings.list_single_use_labels(),
        )
        backdated_change_date = max(conflict.backdated_change_dates, default=None) if conflict else None
        pending_edit = PendingEdit(unapplied_keys, warning, labels, backdated_change_date)
        return partial_result._replace(timeline=full_result.timeline.replace_options(pending_edit=pending_edit))

    def _build_journal_update(self, timeline: Timeline, candidate_config: CandidateConfig) -> JournalUpdate:
        """Return the update that applies `candidate_config` to `timeline`.

        Its timestamp is the later of `reconciliation_time` and the last record's timestamp.
        """
        if not needs_new_plan(timeline, candidate_config):
            return JournalUpdate([], [])
        records = timeline.journal_index.records
        timeline = timeline.rebuild_at_time(
            max([self.reconciliation_time, *(record.at for record in (*records[-1:], *timeline.future_records))])
        )
        origin = RecordOrigin(timeline.now, host.get_username())
        if records and timeline.journal_index.plan is None:
            validate_format_1_settings(timeline)
        update = build_plan_update(timeline, candidate_config, origin)
        is_journal_started_late = (
            not (records or self.is_new_config) and timeline.get_day_result(timeline.today).status is Status.ASSUMED
        )
        if is_journal_started_late and self.config.id:
            reason = "The journal was started after the first backup was due, so this medium may have been written."
            labels = tuple(timeline.settings.revisions[0].list_reusable_labels())
            update.records.append(
                DoubtedRecord(**origin.build_common_fields(timeline.today - DAY, note=reason), media=labels)
            )
        return update
