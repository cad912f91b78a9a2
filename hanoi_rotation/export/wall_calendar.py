"""The wall calendar: one HTML file with the rules and a chart, and then a page for each month."""

from collections.abc import Iterator
from datetime import date, datetime
from itertools import groupby
from math import ceil

from babel import Locale, UnknownLocaleError

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import Status
from hanoi_rotation.core.model.settings import Settings
from hanoi_rotation.core.queries.daily_instructions import iter_published_schedule
from hanoi_rotation.core.queries.operator_tasks import list_job_tasks
from hanoi_rotation.core.queries.reasons import RunJobTask, SkipJobTask
from hanoi_rotation.core.queries.schedule import ScheduledDay, find_last_open_day_result
from hanoi_rotation.errors import UsageError
from hanoi_rotation.export.month import CalendarMonth, CalendarRange, build_month
from hanoi_rotation.export.month_layout import MonthLayout, compute_label_size, compute_month_layout
from hanoi_rotation.export.summary_page import build_summary_page, select_font_size
from hanoi_rotation.export.templates import JINJA_ENVIRONMENT, build_template_context
from hanoi_rotation.text import rotation_messages
from hanoi_rotation.text.day_messages import format_task
from hanoi_rotation.text.language import Language

MAX_PHONE_WIDTH = 700  # in pixels
WINDOW_MARGIN = 50  # in pixels: the page's padding in a narrow window, and a scroll bar
PIXELS_PER_POINT = 96 / 72


def render_wall_calendar(
    timeline: Timeline, first_date: date, last_date: date, now: datetime, language: Language
) -> Iterator[str]:
    """Return the wall calendar of `timeline` from `first_date` to `last_date`, as HTML chunks in `language`.

    `now` is the export timestamp. Raise `UsageError` if the range has no backup day.
    """
    settings = timeline.settings
    if all(day_result.status is Status.OFF for day_result in timeline.iter_results_between(first_date, last_date)):
        raise UsageError(
            f"There is no backup day from {first_date} to {last_date}, so there is nothing to print. "
            f"Choose other dates. The rotation starts on {settings.start}."
        )
    # The summary page describes the first date on which this printout can be used.
    effective_date = max(first_date, timeline.today) if timeline.today <= last_date else first_date
    calendar_range = CalendarRange(settings, first_date, last_date, _get_first_weekday(settings, first_date), language)
    change_dates = rotation_messages.list_revision_dates(settings, effective_date, last_date)
    summary_page = build_summary_page(timeline, calendar_range, effective_date, change_dates)
    title = language.translate("Backup calendar:")
    days = iter_published_schedule(timeline, first_date, last_date)
    days_by_month = {
        month: list(month_days) for month, month_days in groupby(days, lambda day: day.date.replace(day=1))
    }
    job_task_notices = _format_pending_job_tasks(timeline, first_date, language)
    layouts = list(
        map(compute_month_layout, _iter_months(calendar_range, days_by_month, change_dates, job_task_notices))
    )
    weekdays = [(calendar_range.first_weekday + column) % 7 for column in range(7)]
    html_stream = JINJA_ENVIRONMENT.get_template("wall.html").stream(
        build_template_context(timeline, language),
        title=title,
        rotation_name=settings.name,
        date_range=language.translate(
            "{first} to {last}",
            first=language.format_plain_date(first_date),
            last=language.format_plain_date(last_date),
        ),
        export_note=language.translate(
            "Made {day} {time}", day=language.format_plain_date(now.date()), time=now.strftime("%H:%M")
        ),
        page=summary_page,
        font_size=select_font_size(summary_page, f"{title} {settings.name}"),
        layouts=layouts,
        max_list_width=_compute_max_list_width(layouts),
        compute_label_size=compute_label_size,
        weekdays=weekdays,
        short_weekday_names=[language.format_weekday(weekday, is_abbreviated=True) for weekday in weekdays],
    )
    html_stream.enable_buffering(1000)
    return html_stream


def _compute_max_list_width(layouts: list[MonthLayout]) -> int:
    """Return the maximum window width, in pixels, at which `layouts` are displayed as lists, not grids.

    A grid of that width would break words across lines.
    """
    min_grid_width = max(layout.min_grid_width for layout in layouts)
    return max(MAX_PHONE_WIDTH, ceil(min_grid_width * PIXELS_PER_POINT) + WINDOW_MARGIN)


def _format_pending_job_tasks(timeline: Timeline, first_date: date, language: Language) -> list[str]:
    """Return, in `language`, the job tasks of the last backup day of `timeline` before `first_date`.

    No calendar cell contains those tasks. A task is omitted if all its job dates precede `first_date` or today.
    """
    day_result = find_last_open_day_result(timeline, first_date)
    first_job_date = timeline.settings.day_schedule.get_job_date(max(first_date, timeline.today))
    return [
        format_task(task, language)
        for task in (list_job_tasks(timeline, day_result) if day_result else ())
        if (isinstance(task, SkipJobTask) and task.last_date >= first_job_date)
        or (isinstance(task, RunJobTask) and task.start_date >= first_job_date)
    ]


def _iter_months(
    calendar_range: CalendarRange,
    days_by_month: dict[date, list[ScheduledDay]],
    change_dates: list[date],
    initial_notices: list[str],
) -> Iterator[CalendarMonth]:
    """Yield a `CalendarMonth` for each item of `days_by_month`.

    The months have notices for `change_dates` and for the end of `calendar_range`. The first also has
    `initial_notices`.
    """
    translate = calendar_range.language.translate
    first_month, last_month = min(days_by_month), max(days_by_month)
    pending_change_dates = list(change_dates)
    for first_date, month_days in days_by_month.items():
        notices = []
        while pending_change_dates and pending_change_dates[0] <= month_days[-1].date:
            change_date = pending_change_dates.pop(0)
            notices = [
                translate("The rotation changes on {day}. Ask the administrator for a new calendar.", day=change_date)
            ]
        if first_date == first_month:
            notices = [*initial_notices, *notices]
        if first_date == last_month:
            notices.append(
                translate(
                    "This calendar ends on {day}. Ask the administrator for a new one.", day=calendar_range.last_date
                )
            )
        yield build_month(calendar_range, first_date, month_days, notices)


def _get_first_weekday(settings: Settings, day: date) -> int:
    """Return the index of the first day of the week, where 0 is Monday.

    It is `settings.week_starts`, else the default for the holiday country on `day`, else 0.
    """
    region = settings.get_revision(day).region
    if settings.week_starts is not None or region is None:
        return settings.week_starts or 0
    try:
        return Locale.parse(f"und_{region.country}").first_week_day
    except UnknownLocaleError:
        return 0
