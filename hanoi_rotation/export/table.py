"""Writes the schedule as a table for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import groupby
from typing import NamedTuple

from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.model.records import FAILURE_STATUSES, Status
from hanoi_rotation.core.queries.reasons import UnrecordedDayReason
from hanoi_rotation.core.queries.schedule import ScheduledDay
from hanoi_rotation.text.day_messages import (
    format_backup_result,
    format_overwritten_backups,
    format_reason,
    format_task,
)
from hanoi_rotation.text.language import ENGLISH
from hanoi_rotation.text.terminal_layout import Terminal, format_paragraph, get_display_width, pad_text

ASSUMED_LEGEND = "* Assumed: this backup is on the schedule, but it was not recorded."
TOTALS_ORDER = (
    Status.DONE,
    Status.ASSUMED,
    Status.STARTED,
    Status.FAILED,
    Status.MISSED,
    Status.CLOSED,
    Status.PLANNED,
)


class ColumnLayout(NamedTuple):
    number_width: int
    label_width: int
    notes_offset: int
    has_overwrites_column: bool  # if False, the overwritten backup's date is printed in a note


def iter_schedule_table_lines(
    rotation_name: str,
    first_date: date,
    last_date: date,
    days: Sequence[ScheduledDay],
    terminal: Terminal,
    *,
    include_statuses: bool,
) -> Iterator[str]:
    """Yield a title and a row for each of `days`, formatted for `terminal`, with a header for each month.

    The title has `rotation_name`, `first_date` and `last_date`. If `include_statuses` is True, assumed backups are
    marked, and the last line has the day count of each status.
    """
    yield format_paragraph(f"{rotation_name}: {first_date} to {last_date}", terminal)
    if not days:
        yield "\nThere is no backup day in this range.\n"
        return
    # A new archive overwrites nothing, so its label may extend into the column "Overwrites".
    label_width = max(
        [
            len("Medium"),
            *(get_display_width(_get_display_label(day)) for day in days if day.destroys or not day.archive),
        ]
    )
    number_width = max(len("No."), len(str(max(day.number or 0 for day in days))))
    short_header = f"{'Date':<14}  {'No.':>{number_width}}  {pad_text('Medium', label_width)}"
    header = f"{short_header}  Overwrites"
    columns = ColumnLayout(
        number_width, label_width, len(header) + 2, has_overwrites_column=len(header) <= terminal.width
    )
    for _, month_days in groupby(days, lambda day: (day.date.year, day.date.month)):
        yield f"\n{header if columns.has_overwrites_column else short_header.rstrip()}\n"
        yield from (_format_day_row(day, columns, terminal, include_statuses) for day in month_days)
    if include_statuses and (totals_text := _format_status_totals(days)):
        legend = [ASSUMED_LEGEND] if any(day.status is Status.ASSUMED for day in days) else []
        yield "\n" + "".join(format_paragraph(line, terminal) for line in (*legend, f"Totals: {totals_text}."))


def _format_status_totals(days: Sequence[ScheduledDay]) -> str:
    """Return the count of `days` for each status, such as "3 done, 1 missed". `Status.OFF` is omitted."""
    day_counts = Counter(day.status for day in days)
    totals = {status: f"{day_counts[status]:,} {status}" for status in TOTALS_ORDER if day_counts[status]}
    if unrecorded_count := sum(isinstance(day.reason, UnrecordedDayReason) for day in days):
        totals[Status.MISSED] += f" ({unrecorded_count:,} with no result recorded)"
    return ", ".join(totals.values())


def _get_display_label(day: ScheduledDay) -> str:
    return day.medium or day.appended or "-"


def _format_day_row(day: ScheduledDay, columns: ColumnLayout, terminal: Terminal, include_status: bool) -> str:
    """Return the row for `day`, aligned to `columns`. `include_status` marks an assumed backup.

    The first note is on the same line if it fits the width of `terminal`. The remaining notes are below it.
    """
    label, notes = _get_display_label(day), _build_day_notes(day, columns)
    number = "" if day.number is None else day.number
    assumed_mark = "*" if include_status and day.status is Status.ASSUMED else " "
    prefix = f"{format_date(day.date)}{assumed_mark} {number:>{columns.number_width}}  "
    suffix = " " * (columns.label_width - get_display_width(label))
    if day.overwrites and columns.has_overwrites_column:
        suffix += f"  {day.overwrites}"
    used_width = get_display_width(prefix + label + suffix)
    gap_width = max(2, columns.notes_offset - used_width)
    if notes and used_width + gap_width + get_display_width(notes[0]) <= terminal.width:
        suffix += " " * gap_width + notes.pop(0)
    line = prefix + terminal.highlight_text(label, day.level) + suffix
    return line.rstrip() + "\n" + "".join(format_paragraph(note, terminal, "    ") for note in notes)


def _build_day_notes(day: ScheduledDay, columns: ColumnLayout) -> list[str]:
    notes = [format_backup_result(day, ENGLISH)]
    was_only_appended = day.appended and day.medium in (None, day.appended)
    if not day.regular and not was_only_appended:
        reason_text = format_reason(day.reason, ENGLISH)
        is_result_in_reason = day.status in FAILURE_STATUSES and not day.appended
        notes = [reason_text] if is_result_in_reason else [*notes, reason_text]
    if len(day.destroys) > 1 or (day.destroys and not columns.has_overwrites_column):
        notes.append(format_overwritten_backups(day.destroys, ENGLISH))
    if day.retry:
        notes.append(f"To try again today, use {day.retry}.")
    return [*filter(None, notes), *map(format_task, day.to_do)]
