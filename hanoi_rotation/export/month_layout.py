"""The font sizes, column widths and page breaks of one month of the wall calendar."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from math import floor
from typing import NamedTuple

from hanoi_rotation.export.month import CalendarCell, CalendarMonth, Week
from hanoi_rotation.export.text_metrics import (
    compute_label_line_width,
    count_label_lines,
    count_lines,
    measure_longest_segment,
    measure_longest_word,
    measure_single_line,
)

# Lengths are in points, and must agree with the style sheet in wall.html.
PAGE_WIDTH = 734  # Letter, which is narrower than A4, inside the margins
WEEKS_HEIGHT = 466  # A4, which is shorter than Letter, without the headings and the footer
CELL_PADDING = 7  # left and right together
CELL_HEIGHT = 19.5  # of the day's number, the borders and the padding
TASK_MARGIN = 2.5
NOTICE_FONT_SIZE, NOTICE_MARGIN = 9.5, 10
LINE_HEIGHT = 1.15
MIN_LABEL_SIZE = 10
COURIER_COLUMN_WEIGHTS = (1.5, 2, 2.5, 1)  # relative to the column of another backup day, in order of preference


class FontSizes(NamedTuple):
    """A month's font sizes in points. A label has the largest size that fits, and exceeds `note_size`."""

    max_label_size: float
    note_size: float

    @property
    def min_label_size(self) -> float:
        return max(MIN_LABEL_SIZE, self.note_size + 2)


# In order of preference. A month that does not fit on one sheet with the last candidate is paginated.
FONT_SIZE_CANDIDATES = [
    *(FontSizes(28, 9.5), FontSizes(24, 9), FontSizes(20, 8.5), FontSizes(17, 8), FontSizes(14, 7.5)),
    *(FontSizes(12, 7.5), FontSizes(10, 7.5), FontSizes(10, 7)),
]


class ColumnWidths(NamedTuple):
    """The column widths of a month. The weekdays in `weights` divide `shared_width` proportionally."""

    weights: dict[int, float]  # by weekday

    @property
    def narrow_width(self) -> int:
        """The width of the column of a weekday without backups or trips."""
        return 34 if len(self.weights) > 3 else 70

    @property
    def shared_width(self) -> float:
        return PAGE_WIDTH - self.narrow_width * (7 - len(self.weights))

    def get_text_width(self, weekday: int) -> float:
        """Return the content width, in points, of a cell in the column of `weekday`."""
        if weekday not in self.weights:
            return self.narrow_width - CELL_PADDING
        return self.shared_width * self.weights[weekday] / sum(self.weights.values()) - CELL_PADDING

    def list_text_widths(self, weekdays: Iterable[int]) -> list[float]:
        return list(map(self.get_text_width, weekdays))

    def get_min_text_width(self) -> float:
        return min(self.list_text_widths(self.weights))


class MonthLayout(NamedTuple):
    month: CalendarMonth
    font_sizes: FontSizes
    columns: ColumnWidths
    sheets: list[list[Week]]  # each sheet repeats the heading and the notices
    min_grid_width: float  # the minimum page width that breaks no more words than the printed layout


def compute_month_layout(month: CalendarMonth) -> MonthLayout:
    """Return the layout of `month` with the fewest sheets and, among those, the largest font sizes.

    A layout in which a week exceeds the sheet height is returned only if every layout has such a week.
    """
    word_widths = [_measure_word_widths(month, weekday) for weekday in month.active_weekdays]
    available_height = WEEKS_HEIGHT - sum(map(estimate_notice_height, month.notices))
    layouts_by_cost: dict[tuple[float, int], MonthLayout] = {}
    for font_sizes, columns in _iter_layout_candidates(month, word_widths):
        week_heights = _estimate_week_heights(month.weeks, font_sizes, columns)
        sheets = _paginate_weeks(month.weeks, week_heights, available_height)
        unused_width = columns.shared_width * max(0, 1 - _compute_fill_ratio(word_widths, font_sizes, columns))
        layout = MonthLayout(month, font_sizes, columns, sheets, PAGE_WIDTH - unused_width)
        if sum(week_heights) <= available_height:
            return layout
        overflow_height = max(0, max(week_heights) - available_height)
        layouts_by_cost.setdefault((overflow_height, len(sheets)), layout)
    return layouts_by_cost[min(layouts_by_cost)]


def _iter_layout_candidates(
    month: CalendarMonth, word_widths: list[WordWidths]
) -> Iterator[tuple[FontSizes, ColumnWidths]]:
    """Yield the font sizes and columns for `month` that fit all `word_widths`, in order of preference.

    Candidates that fit each label on one line are yielded first. If every candidate breaks a word, yield only the
    smallest font sizes with equal columns.
    """
    equal_columns = ColumnWidths(dict.fromkeys(month.active_weekdays, 1))
    courier_weights = COURIER_COLUMN_WEIGHTS if month.courier_weekdays else [1]
    max_line_ems = equal_columns.get_min_text_width() / MIN_LABEL_SIZE
    label_widths = (measure_single_line(cell.label) for week in month.weeks for cell in week if cell.label)
    label_ems = max((width for width in label_widths if width <= max_line_ems), default=0)

    wrapping_candidates, has_candidate = [], False
    for font_sizes, weight in product(FONT_SIZE_CANDIDATES, courier_weights):
        columns = ColumnWidths(equal_columns.weights | dict.fromkeys(month.courier_weekdays, weight))
        if _compute_fill_ratio(word_widths, font_sizes, columns) > 1:
            continue
        has_candidate = True
        if label_ems * font_sizes.min_label_size <= columns.get_min_text_width():
            yield font_sizes, columns
        else:
            wrapping_candidates.append((font_sizes, columns))
    yield from wrapping_candidates if has_candidate else [(FONT_SIZE_CANDIDATES[-1], equal_columns)]


class WordWidths(NamedTuple):
    """The widths, in ems, of the widest words in the column of `weekday`."""

    weekday: int
    heading_ems: float  # of the labels and messages
    note_ems: float  # of the notes and tasks


def _measure_word_widths(month: CalendarMonth, weekday: int) -> WordWidths:
    cells = [cell for week in month.weeks for cell in week if cell.day and cell.day.weekday() == weekday]
    heading_widths = [
        measure_longest_word(cell.label) if cell.label else measure_longest_segment(cell.message, is_bold=True)
        for cell in cells
    ]
    note_widths = [measure_longest_segment(note) for cell in cells for note in cell.notes]
    note_widths += [measure_longest_segment(task.text, labels=task.labels) for cell in cells for task in cell.tasks]
    return WordWidths(weekday, max(heading_widths, default=0), max(note_widths, default=0))


def _compute_fill_ratio(word_widths: list[WordWidths], font_sizes: FontSizes, columns: ColumnWidths) -> float:
    """Return the maximum ratio of one of `word_widths`, at `font_sizes`, to its width in `columns`.

    A ratio greater than 1 means that a word is broken across lines.
    """
    return max(
        (max(heading_ems * font_sizes.min_label_size, note_ems * font_sizes.note_size) + CELL_PADDING)
        / (columns.get_text_width(weekday) + CELL_PADDING)
        for weekday, heading_ems, note_ems in word_widths
    )


def _paginate_weeks(weeks: list[Week], week_heights: list[float], available_height: float) -> list[list[Week]]:
    """Return `weeks`, whose heights are `week_heights`, partitioned into sheets of `available_height`."""
    sheets: list[list[Week]] = []
    remaining_height = 0.0
    for week, height in zip(weeks, week_heights, strict=True):
        if height > remaining_height:
            sheets.append([])
            remaining_height = available_height
        sheets[-1].append(week)
        remaining_height -= height
    return sheets


def _estimate_week_heights(weeks: list[Week], font_sizes: FontSizes, columns: ColumnWidths) -> list[float]:
    """Return the maximum estimated cell height, in points, of each of `weeks` with `font_sizes` and `columns`."""
    text_widths = columns.list_text_widths(range(7))
    return [
        max(_estimate_cell_height(cell, font_sizes, text_widths[cell.day.weekday()]) for cell in week if cell.day)
        for week in weeks
    ]


def _estimate_cell_height(cell: CalendarCell, font_sizes: FontSizes, text_width: float) -> float:
    """Return the estimated height, in points, of `cell` with `font_sizes` and `text_width`."""
    text_height = 0.0
    if cell.label:
        label_size, _ = compute_label_size(cell.label, font_sizes, text_width)
        text_height += label_size * count_label_lines(cell.label, text_width / label_size)
    if cell.message:
        message_size = font_sizes.min_label_size
        text_height += message_size * count_lines(cell.message, text_width / message_size, is_bold=True)
    line_ems = text_width / font_sizes.note_size
    for note in cell.notes:
        text_height += font_sizes.note_size * count_lines(note, line_ems)
    for task in cell.tasks:
        text_height += font_sizes.note_size * count_lines(task.text, line_ems, labels=task.labels)
    return CELL_HEIGHT + text_height * LINE_HEIGHT + TASK_MARGIN * len(cell.tasks)


@lru_cache(maxsize=4096)
def compute_label_size(label: str, font_sizes: FontSizes, text_width: float) -> tuple[float, float]:
    """Return the font size in points and the line width in ems of `label` in a cell of `text_width`.

    The size is within the label limits of `font_sizes`. The label has one line if that fits at the minimum size.
    Firefox prints incorrectly if CSS computes the size.
    """
    line_ems = measure_single_line(label)
    if line_ems * font_sizes.min_label_size > text_width:
        line_ems = compute_label_line_width(label)
    fitting_size = floor(2 * text_width / line_ems) / 2
    return max(font_sizes.min_label_size, min(fitting_size, font_sizes.max_label_size)), round(line_ems, 2)


def estimate_notice_height(notice: str) -> float:
    """Return the estimated height, in points, of `notice` at the top of a page."""
    line_count = count_lines(notice, (PAGE_WIDTH - 2 * CELL_PADDING) / NOTICE_FONT_SIZE, is_bold=True)
    return NOTICE_MARGIN + line_count * NOTICE_FONT_SIZE * LINE_HEIGHT
