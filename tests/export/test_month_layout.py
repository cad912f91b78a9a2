"""The font sizes, column widths and page breaks of a month. `test_html_rendering.py` checks them in a browser."""

from calendar import WEDNESDAY, Calendar
from datetime import date

import pytest

from hanoi_rotation.core.queries.reasons import SendTask
from hanoi_rotation.export.month import CalendarCell, CalendarMonth
from hanoi_rotation.export.month_layout import compute_month_layout
from hanoi_rotation.text.language import ENGLISH
from hanoi_rotation.text.task_lists import format_compact_tasks


def build_daily_month(label_prefix, trip_count):
    """Return a `CalendarMonth` of five weeks of daily backups, with `trip_count` send tasks on each Wednesday.

    Each label starts with `label_prefix`.
    """
    tasks = format_compact_tasks([SendTask(f"{label_prefix}{number:02}") for number in range(trip_count)], ENGLISH)
    weeks = [
        [
            CalendarCell(day, label=f"{label_prefix}99", tasks=tasks if day.weekday() == WEDNESDAY else ())
            for day in week
        ]
        for week in Calendar().monthdatescalendar(2027, 3)
    ]
    return CalendarMonth(date(2027, 3, 1), [], weeks, set(range(7)), {WEDNESDAY})


def test_courier_column_is_wider_than_the_others():
    layout = compute_month_layout(build_daily_month("LTO8-00", 9))
    assert len(layout.sheets) == 1
    assert layout.columns.get_text_width(WEDNESDAY) >= 1.5 * layout.columns.get_min_text_width()


def test_courier_column_is_not_widened_if_that_breaks_a_word():
    layout = compute_month_layout(build_daily_month("00000000000", 2))
    assert layout.columns.get_min_text_width() == layout.columns.get_text_width(WEDNESDAY)


@pytest.mark.parametrize("label_prefix", ["SRV01_BACKUP_TAPE_", "Buchhaltung-Sicherungsband-", "X" * 40])
def test_overflowing_month_adds_sheets_instead_of_reducing_font_sizes(label_prefix):
    month = build_daily_month(label_prefix, 20)
    layout = compute_month_layout(month)
    assert len(layout.sheets) > 1
    assert [week for sheet in layout.sheets for week in sheet] == month.weeks
    assert layout.font_sizes.min_label_size >= 10
    assert layout.font_sizes.note_size >= 7


def test_font_size_is_reduced_if_one_week_overflows_a_sheet():
    layout = compute_month_layout(build_daily_month("SRV01_BACKUP_TAPE_", 70))
    assert len(layout.sheets) == 5
    assert layout.font_sizes.note_size < 9
