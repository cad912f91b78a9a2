"""Warnings about config values that are valid but probably unintended."""

import re
from collections.abc import Iterator
from datetime import date

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import WEEKDAYS, join_words
from hanoi_rotation.core.model.settings import MAX_YEARS, WEEKDAY_CODES, Region, SettingsRevision
from hanoi_rotation.core.queries.schedule import compute_next_write_dates

# Fixed-offset zones that users mistake for zones with DST, each mapped to (zone with DST, zone without DST).
FIXED_OFFSET_ZONE_ALTERNATIVES = {
    "EST": ("America/New_York", "America/Panama"),
    "MST": ("America/Denver", "America/Phoenix"),
    "GMT": ("Europe/London", "UTC"),
}


def iter_config_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield a warning for each misleading setting in the current or a future revision of `timeline.settings`."""
    settings = timeline.settings
    current_revision = settings.get_revision(timeline.today)
    revisions = [revision for revision in settings.revisions if revision.first_date >= current_revision.first_date]
    yield from _iter_unused_media_warnings(timeline, revisions)
    yield from _iter_missing_subdivision_warnings(timeline, revisions)
    yield from _iter_fifth_weekday_warnings(revisions)
    yield from _iter_fixed_offset_zone_warnings(timeline)


def _iter_unused_media_warnings(timeline: Timeline, revisions: list[SettingsRevision]) -> Iterator[str]:
    """Yield a warning that lists the blank media of `revisions` that the calendar never selects."""
    inventory = timeline.compute_current_inventory()
    original_labels = {
        original_label
        for pools in {revision.media for revision in revisions}
        for pool in pools
        for original_label in pool
    }
    blank_labels = {
        label
        for label in map(inventory.get_current_label, original_labels)
        if not inventory.write_counts.get(label) and label not in inventory.out_of_service
    }
    if unused_labels := sorted(blank_labels.difference(compute_next_write_dates(timeline, blank_labels))):
        yield (
            f"This calendar never writes {join_words(unused_labels)} in its {MAX_YEARS} years. "
            "Use fewer media or more days."
        )


def _iter_missing_subdivision_warnings(timeline: Timeline, revisions: list[SettingsRevision]) -> Iterator[str]:
    """Yield a warning for each country in `revisions` that lacks common holidays without a subdivision."""
    year = max(timeline.settings.start, timeline.today).year
    for region in dict.fromkeys(revision.region for revision in revisions if revision.region):
        holidays_record = timeline.journal_index.holidays.get(region.key)
        subdivision = (
            holidays_record.suggested_subdivision
            if holidays_record
            else timeline.holiday_provider.suggest_subdivision(region, year)
        )
        if subdivision:
            yield (
                f'holidays = "{region.country}" leaves out holidays that most of the country keeps. '
                f'Add your subdivision, as in "{region.country}-{subdivision}".'
            )


def _iter_fifth_weekday_warnings(revisions: list[SettingsRevision]) -> Iterator[str]:
    """Yield a warning for each `days` rule in `revisions` that selects only a month's fifth weekday.

    Most months have no fifth occurrence of a given weekday.
    """
    for rule in dict.fromkeys(revision.days.text for revision in revisions):
        if match := re.search(r"BYDAY=\+?5([A-Z]{2})(;|$)|BYDAY=([A-Z]{2});BYSETPOS=\+?5(;|$)", rule):
            weekday_code = match[1] or match[3]
            weekday = WEEKDAYS[WEEKDAY_CODES.index(weekday_code)]
            yield (
                f'days = "{rule}" skips every month that has only four {weekday}s, which is most months. '
                f'For the last {weekday} of each month, write "FREQ=MONTHLY;BYDAY=-1{weekday_code}".'
            )


def _iter_fixed_offset_zone_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield a warning if the time zone of `timeline.settings` is a key of `FIXED_OFFSET_ZONE_ALTERNATIVES`."""
    zone_name = str(timeline.settings.day_schedule.zone)
    if zone_name in FIXED_OFFSET_ZONE_ALTERNATIVES:
        dst_zone, fixed_offset_zone = FIXED_OFFSET_ZONE_ALTERNATIVES[zone_name]
        yield (
            f'timezone = "{zone_name}" has no summer time, so alarms and the backup time can be an hour late. '
            f'Write a zone such as "{dst_zone}". If your clocks never change, write "{fixed_offset_zone}".'
        )


def iter_holiday_warnings(timeline: Timeline, first_day: date, last_day: date) -> Iterator[str]:
    """Yield a warning for each region whose holiday data does not cover `first_day` to `last_day`."""
    uncovered_years_by_region: dict[Region, set[int]] = {}
    for revision, end_day in timeline.settings.iter_revision_spans():
        if (region := revision.region) and revision.first_date <= last_day and first_day < end_day:
            for year in range(max(first_day, revision.first_date).year, min(last_day, end_day).year + 1):
                if not timeline.holiday_provider.has_complete_year(region, year):
                    uncovered_years_by_region.setdefault(region, set()).add(year)
    for region, years in uncovered_years_by_region.items():
        year_range = " to ".join(map(str, sorted({min(years), max(years)})))
        yield (
            f"The holiday data for {region.code} does not cover {year_range} in full, so backups may be scheduled on "
            "holidays. List those holidays in `closed`, or upgrade the holidays package."
        )
