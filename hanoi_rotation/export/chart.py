"""The wall calendar's chart: a row for each medium, with a bar for each backup until it is overwritten."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from dateutil.rrule import MONTHLY, rrule

from hanoi_rotation.core.queries.retention import RestorePointLifetime
from hanoi_rotation.text.language import Language

CHART_WIDTH = 1000  # in SVG units; the page scales each row to the available width
MAX_TICKS = 13
BAR_GAP, MARK_WIDTH = 1.5, 4


class ChartRow(NamedTuple):
    name: str
    level: int | None
    path_data: str  # the `d` attribute of an SVG path


class AxisTick(NamedTuple):
    x: float
    text: str


class RetentionChart(NamedTuple):
    rows: list[ChartRow]
    ticks: list[AxisTick]
    has_marks: bool  # a mark represents a permanent archive


def build_chart(
    lifetimes: Iterable[RestorePointLifetime],
    label_order: Sequence[str],
    first_date: date,
    last_date: date,
    language: Language,
) -> RetentionChart:
    """Return the chart of `lifetimes` from `first_date` to `last_date`, with its text in `language`.

    The first rows are those of the labels in `label_order`.
    """
    day_width = CHART_WIDTH / ((last_date - first_date).days + 1)

    def get_x_coordinate(day: date | None) -> float:
        return CHART_WIDTH if day is None else max(0, (day - first_date).days) * day_width

    bar_paths_by_label: dict[str, list[str]] = {label: [] for label in label_order}
    level_by_label: dict[str, int | None] = {}
    mark_paths = []
    for medium, level, creation_date, overwrite_date in lifetimes:
        is_permanent_archive = level is None and medium not in bar_paths_by_label and overwrite_date is None
        if is_permanent_archive:
            mark_paths.append(f"M{min(get_x_coordinate(creation_date), CHART_WIDTH - MARK_WIDTH):.1f} 0h{MARK_WIDTH}")
            continue
        level_by_label[medium] = level
        bar_width = get_x_coordinate(overwrite_date) - get_x_coordinate(creation_date)
        bar_paths_by_label.setdefault(medium, []).append(
            f"M{get_x_coordinate(creation_date):.2f} 0h{bar_width - min(BAR_GAP, bar_width / 4):.2f}"
        )

    rows = [
        ChartRow(label, level_by_label[label], "".join(bar_paths))
        for label, bar_paths in bar_paths_by_label.items()
        if bar_paths
    ]
    if mark_paths:
        rows.append(ChartRow(language.translate("Archives"), None, "".join(mark_paths)))
    months = [month.date() for month in rrule(MONTHLY, first_date, until=last_date, bymonthday=1)] or [first_date]
    tick_dates = months[:: len(months) // (MAX_TICKS + 1) + 1]
    ticks = [
        AxisTick(round(get_x_coordinate(day), 1), language.format_month_and_year(day, is_abbreviated=True))
        for day in tick_dates
    ]
    return RetentionChart(rows, ticks, bool(mark_paths))
