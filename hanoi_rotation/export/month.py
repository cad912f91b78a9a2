"""One month of the wall calendar: the content of each cell."""

from calendar import Calendar
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from hanoi_rotation.core.model.records import FAILURE_STATUSES, Status
from hanoi_rotation.core.model.settings import Settings
from hanoi_rotation.core.queries.reasons import (
    ExtraDayReason,
    NoWritableMediumReason,
    ReportBackupTask,
    UnlabelledArchiveReason,
)
from hanoi_rotation.core.queries.schedule import ScheduledDay
from hanoi_rotation.text.day_messages import format_backup_result, format_reason
from hanoi_rotation.text.language import Language
from hanoi_rotation.text.task_lists import TaskText, format_compact_tasks

MAX_COURIER_WEEKDAYS = 2  # above this count, courier columns are not widened


class CalendarCell(NamedTuple):
    """One table cell. It is empty for a non-backup day, and `day` is None for a date outside the month."""

    day: date | None
    css_class: str = "off"  # the value of the `class` attribute
    label: str | None = None
    message: str = ""  # shown if `label` is None
    notes: tuple[str, ...] = ()
    tasks: Sequence[TaskText] = ()


type Week = list[CalendarCell]


class CalendarMonth(NamedTuple):
    first_date: date
    notices: Sequence[str]  # printed above the weeks
    weeks: list[Week]
    active_weekdays: set[int]  # the weekdays with backups or trips
    courier_weekdays: set[int]  # the weekdays with several trips, which need a wider column


class CalendarRange(NamedTuple):
    """The date range and the settings that all months of one wall calendar share."""

    settings: Settings
    first_date: date
    last_date: date
    first_weekday: int
    language: Language


def build_month(
    calendar_range: CalendarRange, first_date: date, days: Sequence[ScheduledDay], notices: Sequence[str]
) -> CalendarMonth:
    """Return the month of `calendar_range` that starts on `first_date`, with `notices` above its weeks.

    `days` are its days with a backup or a trip.
    """
    cells_by_date = {day.date: _build_scheduled_cell(day, calendar_range.language) for day in days}
    active_weekdays = {day.weekday() for day in cells_by_date}
    # A partial month may lack some backup weekdays.
    for boundary_date in (calendar_range.first_date, calendar_range.last_date):
        if boundary_date.replace(day=1) == first_date:
            active_weekdays.update(calendar_range.settings.get_revision(boundary_date).days.weekdays)
    weeks = [
        [
            cells_by_date.get(day) or _build_unscheduled_cell(calendar_range, day, first_date.month, active_weekdays)
            for day in week
        ]
        for week in Calendar(calendar_range.first_weekday).monthdatescalendar(first_date.year, first_date.month)
        if any(day.month == first_date.month and day.weekday() in active_weekdays for day in week)
    ]
    courier_weekdays = {day.date.weekday() for day in days if len(day.send) + len(day.recall) > 1}
    if not calendar_range.settings.courier_days or len(courier_weekdays) > MAX_COURIER_WEEKDAYS:
        courier_weekdays = set()
    return CalendarMonth(first_date, notices, weeks, active_weekdays, courier_weekdays)


def _build_scheduled_cell(day: ScheduledDay, language: Language) -> CalendarCell:
    """Return the cell in `language` for `day`, which has a backup or a trip, or is a skipped backup day."""
    translate = language.translate
    notes = [language.translate_holiday(day.closure or ""), format_backup_result(day, language)]
    label = day.retry or day.medium or day.appended
    tasks = format_compact_tasks((*day.to_do, ReportBackupTask(day.retry)) if day.retry else day.to_do, language)
    if isinstance(day.reason, UnlabelledArchiveReason):
        return CalendarCell(day.date, "archive", notes=(format_reason(day.reason, language),), tasks=tasks)
    if day.archive and not day.retry:
        notes.append(translate("Archive backup."))
    elif isinstance(day.reason, ExtraDayReason):
        notes.append(translate("An extra backup day."))
    if label:
        css_class = "archive" if day.archive else f"level-{day.level or 0}"
        css_class += " failed" if day.status in FAILURE_STATUSES and not (day.retry or day.appended) else ""
        return CalendarCell(day.date, css_class, label, notes=tuple(filter(None, notes)), tasks=tasks)
    if isinstance(day.reason, NoWritableMediumReason):
        note = translate("No medium may be written.")
        return CalendarCell(day.date, "no-medium", None, translate("Ask the administrator"), (note,), tasks)
    if day.status is Status.OFF:  # a day with only trips
        return CalendarCell(day.date, "trips", notes=(translate("Nothing to load"),), tasks=tasks)
    return CalendarCell(day.date, "closed", None, translate("No backup"), tuple(filter(None, notes)), tasks)


def _build_unscheduled_cell(
    calendar_range: CalendarRange, day: date, month_number: int, active_weekdays: set[int]
) -> CalendarCell:
    """Return the cell for `day`, which is a non-backup day or is outside `calendar_range`.

    The cell is blank if `day` is not in the month `month_number`. A day outside `calendar_range` has a separate CSS
    class, and a note if its weekday is in `active_weekdays`.
    """
    translate = calendar_range.language.translate
    if day.month != month_number:
        return CalendarCell(None)
    if calendar_range.first_date <= day <= calendar_range.last_date or day < calendar_range.settings.start:
        return CalendarCell(day)
    if day.weekday() not in active_weekdays:
        return CalendarCell(day, "off outside")
    note = (
        translate("This calendar has ended.") if day > calendar_range.last_date else translate("Not in this calendar.")
    )
    return CalendarCell(day, "off outside", notes=(note,))
