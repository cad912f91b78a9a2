"""Compares a config with a journal of format 1, which has no plan and stores only a few settings."""

from datetime import date

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.model.records import LegacySettingsRecord
from hanoi_rotation.core.model.settings import ArchiveTier, Recurrence, SettingsRevision
from hanoi_rotation.core.updates.conflicts import build_conflict_error, compare_revisions
from hanoi_rotation.errors import ConfigError


def validate_format_1_settings(timeline: Timeline) -> None:
    """Raise `ConfigError` if the settings of `timeline` conflict with those in its journal of format 1."""
    journal_index = timeline.journal_index
    settings_record = next(
        (record for record in reversed(journal_index.records) if isinstance(record, LegacySettingsRecord)), None
    )
    if settings_record is None or journal_index.last_journal_day < min(
        timeline.raw_settings.start, settings_record.terms[0].since
    ):
        return
    revisions = [
        SettingsRevision(
            first_date=legacy_revision.since,
            media=legacy_revision.media,
            days=Recurrence(legacy_revision.days, anchor=legacy_revision.days_anchor),
            holidays=None,
            archive=(ArchiveTier(*legacy_revision.archive),) if legacy_revision.archive else (),
        )
        for legacy_revision in settings_record.terms
    ]
    last_day = max(
        [
            date.min,
            *journal_index.recorded_days,
            *(day for day in journal_index.past_day_records if day in journal_index.open_days),
        ]
    )
    differences = compare_revisions(
        revisions, settings_record.first_number, timeline.raw_settings, journal_index, last_day
    )
    if differences.old_values:
        raise build_conflict_error(differences, max(last_day, timeline.last_elapsed_day), None, timeline)

    # Format 1 miscalculated the first week of some rules with BYSETPOS. Printed calendars have its numbers.
    numbers = (
        record.number
        for record in reversed(journal_index.records_by_day.get(last_day, ()))
        if record.number is not None
    )
    recorded_number, calculated_number = next(numbers, None), timeline.calendar.get_day(last_day).number
    if recorded_number is not None and calculated_number is not None and recorded_number != calculated_number:
        first_number = settings_record.first_number + recorded_number - calculated_number
        raise ConfigError(
            f"The journal has another backup number for {format_date(last_day)} than `days` now gives it. To keep the "
            f"numbers on your calendar, set first_number = {first_number} and then run: "
            f"{timeline.command_formatter.format_command('accept', '--yes')}"
        )
