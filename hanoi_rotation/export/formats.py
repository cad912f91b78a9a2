"""Dispatch to the serializer for each schedule format.

The iCalendar and HTML serializers and the translations are imported lazily, because their libraries load slowly.
"""

from collections.abc import Iterator, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from dateutil.relativedelta import relativedelta

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.core.model.settings import Settings
from hanoi_rotation.core.queries.daily_instructions import iter_published_schedule
from hanoi_rotation.core.queries.schedule import iter_schedule
from hanoi_rotation.errors import UsageError
from hanoi_rotation.system.public_holidays import get_holiday_translations
from hanoi_rotation.text.language import ENGLISH, Language
from hanoi_rotation.text.terminal_layout import Terminal
lazy from hanoi_rotation.export.ics import iter_ics_chunks
lazy from hanoi_rotation.export.json_csv import iter_csv_rows, iter_json_list_chunks
lazy from hanoi_rotation.export.table import iter_schedule_table_lines
lazy from hanoi_rotation.export.wall_calendar import render_wall_calendar
lazy from hanoi_rotation.results import Day, to_public_day
lazy from hanoi_rotation.text.translated import TranslatedLanguage

ScheduleFormat = Literal["table", "csv", "json", "ics", "html"]
SCHEDULE_FORMAT_BY_SUFFIX = {
    ".txt": "table",
    ".csv": "csv",
    ".json": "json",
    ".ics": "ics",
    ".html": "html",
    ".htm": "html",
}


def render_schedule(
    output_format: str, timeline: Timeline, first_date: date, last_date: date, now: datetime, terminal: Terminal
) -> Iterator[str]:
    """Return the schedule of `timeline` from `first_date` to `last_date` in `output_format`, as text chunks.

    `now` is the export timestamp, and a table is formatted for `terminal`. Raise `UsageError` if `output_format` is
    unknown.
    """
    settings = timeline.settings
    match output_format.lower():
        case "table":
            days = list(iter_schedule(timeline, first_date, last_date))
            include_statuses = settings.has_journal and first_date < timeline.today
            return iter_schedule_table_lines(
                settings.name, first_date, last_date, days, terminal, include_statuses=include_statuses
            )
        case "csv":
            return iter_csv_rows(
                Day, (vars(to_public_day(day)) for day in iter_schedule(timeline, first_date, last_date))
            )
        case "json":
            records = (vars(to_public_day(day)) for day in iter_schedule(timeline, first_date, last_date))
            return iter_json_list_chunks({"rotation": settings.name}, "days", records)
        case "ics":
            return iter_ics_chunks(
                settings,
                now,
                iter_published_schedule(timeline, first_date, last_date),
                load_language(settings, first_date, last_date),
            )
        case "html":
            return render_wall_calendar(
                timeline, first_date, last_date, now, load_language(settings, first_date, last_date)
            )
    raise UsageError(f"{output_format!r} is not a format. Use table, csv, json, ics or html.")


def extend_to_whole_months(
    settings: Settings, first_date: date, last_date: date, should_extend_start: bool, should_extend_end: bool
) -> tuple[date, date]:
    """Return `first_date` and `last_date`, extended to month boundaries within the date range of `settings`.

    `first_date` is extended only if `should_extend_start`, and `last_date` only if `should_extend_end`.
    """
    if should_extend_start:
        first_date = min(first_date, max(first_date.replace(day=1), settings.start))
    if should_extend_end:
        last_date = min(last_date + relativedelta(day=31), settings.end)
    return first_date, last_date


def infer_format(path: Path, format_by_suffix: Mapping[str, str]) -> str:
    """Return the format for the suffix of `path`. Raise UsageError if the suffix is not in `format_by_suffix`."""
    if path.suffix.lower() not in format_by_suffix:
        raise UsageError(
            f"Cannot infer the format of {path}. "
            f"End its name in {join_words(format_by_suffix, 'or')}, or give --format."
        )
    return format_by_suffix[path.suffix.lower()]


def load_language(settings: Settings, first_date: date, last_date: date) -> Language:
    """Return the `Language` of `settings`, with translated holiday names.

    They cover the years from one before `first_date` to one after `last_date`.
    """
    if settings.language == ENGLISH.code:
        return ENGLISH
    holiday_names: dict[str, str] = {}
    for region in settings.list_regions():
        for year in range(first_date.year - 1, last_date.year + 2):
            holiday_names |= get_holiday_translations(region, year, settings.language)
    return TranslatedLanguage(settings.language, holiday_names)
