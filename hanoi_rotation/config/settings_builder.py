"""Conversion of a validated config to `Settings`, with defaults applied."""

from collections.abc import Sequence
from datetime import date

from hanoi_rotation.config.recurrence import parse_days
from hanoi_rotation.config.schema import ArchiveTable, ClosedRangeTable, ConfigFile, OffsiteTable
from hanoi_rotation.config.value_parsers import expand_month_day_range
from hanoi_rotation.core.model.settings import (
    ArchiveTier,
    ClosedRange,
    CourierSettings,
    DaySchedule,
    Policy,
    Settings,
    SettingsRevision,
)

DEFAULT_DAYS = "Mon-Fri"


def build_settings(config_file: ConfigFile) -> Settings:
    """Return the `Settings` for `config_file`."""
    closed_ranges, yearly_closure_names = _build_closed_ranges(config_file.closed)
    offsite_table = config_file.offsite or OffsiteTable.model_construct()
    has_journal = config_file.journal is not False
    return Settings(
        name=config_file.name,
        revisions=_build_revisions(config_file),
        first_number=config_file.first_number,
        closed_ranges=closed_ranges,
        yearly_closure_names=yearly_closure_names,
        open_dates=frozenset(config_file.open),
        day_schedule=DaySchedule(config_file.timezone, config_file.day_starts, config_file.backup_at),
        remind_at=config_file.remind_at,
        max_writes=config_file.max_writes,
        track_from=config_file.track_from if has_journal else date.max,
        has_journal=has_journal,
        offsite_labels=frozenset(offsite_table.media),
        stores_archives_offsite=offsite_table.archives,
        recall_days=offsite_table.recall_days,
        courier=_build_courier_settings(offsite_table, config_file.start),
        language=config_file.language,
        week_starts=config_file.week_starts,
        policy=Policy(**dict(config_file.policy or {})),
    )


def _build_courier_settings(offsite_table: OffsiteTable, rotation_start: date) -> CourierSettings | None:
    """Return the `CourierSettings` in `offsite_table`, or None if it has no `days`.

    Their start date is not earlier than `rotation_start`.
    """
    if offsite_table.days is None:
        return None
    closed_ranges, yearly_closure_names = _build_closed_ranges(offsite_table.closed)
    return CourierSettings(
        days=offsite_table.days,
        start=max(offsite_table.start or rotation_start, rotation_start),
        closed_ranges=closed_ranges,
        yearly_closure_names=yearly_closure_names,
        open_dates=frozenset(offsite_table.open),
        postpone=offsite_table.postpone,
    )


def _build_closed_ranges(
    tables: Sequence[ClosedRangeTable],
) -> tuple[tuple[ClosedRange, ...], dict[tuple[int, int], str]]:
    """Return the ranges in `tables` that have a year, and a map from each yearly (month, day) to its name."""
    dated_ranges: list[ClosedRange] = []
    yearly_closure_names: dict[tuple[int, int], str] = {}
    for table in tables:
        first_day, last_day = table.first_date, table.to or table.first_date
        if isinstance(first_day, date) and isinstance(last_day, date):
            dated_ranges.append(ClosedRange(first_day, last_day, table.name))
        else:
            for day in expand_month_day_range(first_day, last_day):
                yearly_closure_names[day] = table.name or yearly_closure_names.get(day, "")
    return tuple(dated_ranges), yearly_closure_names


def _build_revisions(config_file: ConfigFile) -> tuple[SettingsRevision, ...]:
    """Return the initial revision of `config_file`, and a revision for each [[change]], in date order."""
    revisions = [
        SettingsRevision(
            first_date=config_file.start,
            media=config_file.media,
            days=config_file.days or parse_days(DEFAULT_DAYS, config_file.start),
            holidays=config_file.holidays,
            archive=_build_archive_tiers(config_file.archive, config_file.start, previous_revisions=()),
            holiday_categories=config_file.holiday_categories,
            postpone=config_file.postpone,
        )
    ]
    for change in sorted(config_file.change, key=lambda change: change.first_date):
        changed_fields = {key: getattr(change, key) for key in change.model_fields_set}
        if "archive" in changed_fields:
            changed_fields["archive"] = _build_archive_tiers(
                change.archive, change.first_date, previous_revisions=revisions
            )
        revisions.append(revisions[-1]._replace(**changed_fields))
    return tuple(revisions)


def _build_archive_tiers(
    tables: Sequence[ArchiveTable], effective_date: date, previous_revisions: Sequence[SettingsRevision]
) -> tuple[ArchiveTier, ...]:
    """Return the archive tiers of `tables` that apply from `effective_date`, the longest period first.

    If a table equals a tier in the last of `previous_revisions`, that tier is reused, which preserves the current index
    in its media list.
    """
    previous_tiers = previous_revisions[-1].archive if previous_revisions else ()
    previous_tiers_by_raw_tier = {tier._replace(first_period=0, selects_by_age=False): tier for tier in previous_tiers}
    previous_labels = {label for revision in previous_revisions for tier in revision.archive for label in tier.media}
    tiers = []
    for table in tables:
        reused_labels, single_use_labels = (table.media, ()) if table.reuse else ((), table.media)
        tier = ArchiveTier(
            table.every, table.year_ends, table.label, media=reused_labels, single_use_labels=single_use_labels
        )
        if tier in previous_tiers_by_raw_tier:
            tiers.append(previous_tiers_by_raw_tier[tier])
        else:
            has_used_media = not previous_labels.isdisjoint(tier.media)
            tiers.append(tier.align_first_period(effective_date)._replace(selects_by_age=has_used_media))
    return tuple(sorted(tiers, key=lambda tier: -tier.months))
