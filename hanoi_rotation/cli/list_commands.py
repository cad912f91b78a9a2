"""The list commands: `restore-points`, `media`, `trips` and `log`."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Annotated

import typer

from hanoi_rotation.cli.common_options import (
    ConfigOption,
    NowOption,
    TableFormatOption,
    open_rotation,
    open_rotation_service,
)
from hanoi_rotation.cli.console import detect_terminal, print_data, print_error, print_text
from hanoi_rotation.core.engine.location_history import Location
from hanoi_rotation.core.model.formatting import format_bytes, format_count, format_date, join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import State
from hanoi_rotation.core.queries.log_entries import Entry
from hanoi_rotation.core.queries.reports import Medium, Mode, RestorePoint
from hanoi_rotation.core.queries.trips import Trip
from hanoi_rotation.export.json_csv import iter_csv_rows, iter_json_list_chunks
from hanoi_rotation.export.table import ASSUMED_LEGEND
from hanoi_rotation.persistence.time_source import parse_date_argument
from hanoi_rotation.rotation import Rotation
from hanoi_rotation.text.terminal_layout import TableRow, Terminal, draw_time_axis, format_paragraph, iter_table_lines

NO_RECORDS_NOTE = "Nothing is recorded, so this list assumes that no backup was missed."
STATE_NOTES = {
    State.HELD: "On hold.",
    State.RETIRED: "No longer in the rotation.",
    State.EXTRA: "Not part of the rotation.",
}


def restore_points(
    context: typer.Context,
    before: Annotated[
        str | None,
        typer.Option(metavar="DATE|AGE", help="List only backups from before this date, or older than an age: 21d."),
    ] = None,
    on: Annotated[
        str | None, typer.Option(metavar="DATE", help="List the backups that exist at the end of this date.")
    ] = None,
    format: TableFormatOption = "table",
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """List the backups that can be restored, newest first. Exits with 1 if there are none."""
    service = open_rotation_service(context)
    rotation = Rotation(service)
    matching_points = rotation.restore_points(before=before, on=on)
    cutoff_date, has_records = service.resolve_cutoff_date(before), service.has_records
    if format == "json":
        print_data(iter_json_list_chunks({"journal": has_records}, "points", map(vars, matching_points)))
    elif format == "csv":
        print_data(iter_csv_rows(RestorePoint, map(vars, matching_points)))
    elif matching_points:
        today = rotation.today().date
        day = parse_date_argument(on, today, "--on") or today
        print_text(
            _iter_restore_point_lines(rotation.name, matching_points, day, cutoff_date, has_records, detect_terminal())
        )
    if not matching_points:
        message = _format_no_restore_points(rotation.restore_points(on=on), cutoff_date)
        if format == "table":
            print_text(format_paragraph(message, detect_terminal()))
        else:
            print_error("Warning", message)
        raise typer.Exit(1)


def _format_no_restore_points(unfiltered_points: list[RestorePoint], cutoff_date: date | None) -> str:
    """Return the message that no restore point precedes `cutoff_date`, or that `unfiltered_points` is empty."""
    if not unfiltered_points:
        return "There is no backup to restore."
    oldest_point = unfiltered_points[-1]
    return (
        f"There is no backup from before {cutoff_date}. "
        f"The oldest is from {format_date(oldest_point.date)}, on {oldest_point.medium}."
    )


def _iter_restore_point_lines(
    rotation_name: str,
    matching_points: list[RestorePoint],
    day: date,
    cutoff_date: date | None,
    has_records: bool,
    terminal: Terminal,
) -> Iterator[str]:
    """Yield the table, time axis and restore command for the non-empty `matching_points`, for `terminal`.

    The title has `rotation_name` and `day`, and ages are relative to `day`. `cutoff_date` is the value of --before.
    Unless `has_records` is True, `NO_RECORDS_NOTE` follows.
    """
    yield format_paragraph(f"{rotation_name}: restore points on {format_date(day)}", terminal)
    if cutoff_date:
        yield format_paragraph(
            f"The newest backup from before {cutoff_date} is on {matching_points[0].medium}.", terminal
        )
    rows = [_build_restore_point_row(restore_point, day) for restore_point in matching_points]
    yield "\n"
    yield from iter_table_lines(("Backup of", "Medium", "Age", "Status", "Location"), rows, terminal, label_column=1)
    yield "\n" + draw_time_axis([restore_point.date for restore_point in matching_points], day, terminal)
    if matching_points[0].command:
        yield (
            f"\nTo restore the first backup in this list, plug in {matching_points[0].medium} and run this.\n"
            f"To restore only some files, add their paths.\n  {matching_points[0].command}\n"
        )
    if not has_records:
        yield format_paragraph(NO_RECORDS_NOTE, terminal)


def _build_restore_point_row(restore_point: RestorePoint, day: date) -> TableRow:
    """Return the table row for `restore_point`, with its age on `day`."""
    age_text = format_count((day - restore_point.date).days, "day", "days")
    cells = (
        format_date(restore_point.date),
        restore_point.medium,
        age_text,
        restore_point.status,
        restore_point.location or "-",
    )
    return TableRow(cells, " ".join(_iter_restore_point_notes(restore_point)))


def _iter_restore_point_notes(restore_point: RestorePoint) -> Iterator[str]:
    if restore_point.mode is Mode.APPEND:
        yield "Appended."
    if restore_point.at_risk:
        yield "Today's backup overwrites it."
    if restore_point.state in STATE_NOTES:
        yield STATE_NOTES[restore_point.state]
    if restore_point.missing:
        yield f"Incomplete: it lacks much or all of {escape_control_characters(join_words(restore_point.missing))}."
    if restore_point.doubt:
        yield f"In doubt. {restore_point.doubt}"


def media(
    context: typer.Context,
    on: Annotated[
        str | None, typer.Option(metavar="DATE", help="List the media as they are at the end of this date.")
    ] = None,
    format: TableFormatOption = "table",
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """List each tape or disk: what it contains, where it should be, and how worn it is."""
    service = open_rotation_service(context)
    rotation = Rotation(service)
    rows = rotation.media(on=on)
    if format != "table":
        _print_rows(format, Medium, "media", rows)
        return
    terminal = detect_terminal()
    if on is not None:
        timeline, day = service.load_timeline_and_day(on, "--on")
        if not rows:
            print_text(f"There is no medium on {day}. The rotation starts on {timeline.settings.start}.\n")
            return
        print_text(format_paragraph(f"{rotation.name}: media at the end of {format_date(day)}", terminal) + "\n")
    header = ("Medium", "Level", "State", "Contains", "Location", "Writes", "Next write")
    print_text(iter_table_lines(header, [_build_medium_row(medium) for medium in rows], terminal, label_column=0))
    if any(medium.assumed for medium in rows):
        print_text("\n" + format_paragraph(ASSUMED_LEGEND, terminal))


def trips(
    context: typer.Context,
    start: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="The first date. Default with --to: today.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="The last date. Default with --from: a year later.")
    ] = None,
    format: TableFormatOption = "table",
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """List the media that go off-site or come back: on the next day with trips, or in a range."""
    rows = open_rotation(context).list_trips(start, end)
    if format != "table":
        _print_rows(format, Trip, "trips", rows)
    elif rows:
        header = ("Date", "Direction", "Medium", "Contains", "Status")
        print_text(iter_table_lines(header, list(map(_build_trip_row, rows)), detect_terminal(), label_column=2))
    else:
        print_text("There is no trip in this range.\n" if start or end else "No trip is planned.\n")


def log(
    context: typer.Context,
    assumed: Annotated[
        bool, typer.Option("--assumed", help="Also list the backups that were assumed, not recorded.")
    ] = False,
    start: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="List only records about this date or later.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="List only records about this date or earlier.")
    ] = None,
    medium: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="List the history of this medium, with its assumed backups and its trips."),
    ] = None,
    format: TableFormatOption = "table",
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """List the records in the journal, oldest first, with who made each and when."""
    entries = open_rotation(context).log(assumed=assumed, start=start, end=end, medium=medium)
    if format != "table":
        _print_rows(format, Entry, "records", entries)
    elif entries:
        header = ("Day", "No.", "Event", "Medium", "Recorded", "By", "Id")
        print_text(
            iter_table_lines(header, [_build_log_row(entry) for entry in entries], detect_terminal(), label_column=3)
        )
    else:
        print_text("Nothing is recorded in this range.\n" if start or end else "Nothing is recorded yet.\n")


def _print_rows(output_format: str, row_type: type, json_key: str, rows: Iterable[object]) -> None:
    """Print `rows`, which are instances of the dataclass `row_type`, in `output_format` ("csv" or "json").

    The JSON object has the list of rows under `json_key`.
    """
    row_dicts = map(vars, rows)
    print_data(
        iter_csv_rows(row_type, row_dicts) if output_format == "csv" else iter_json_list_chunks({}, json_key, row_dicts)
    )


def _build_trip_row(trip: Trip) -> TableRow:
    return TableRow((format_date(trip.date), trip.direction, trip.medium, str(trip.contains or "-"), trip.status))


def _build_medium_row(medium: Medium) -> TableRow:
    notes = ["Worn out."] if medium.worn_out else []
    if medium.backups > 1:
        notes.append(f"{medium.backups} backups.")
    if medium.used is not None and medium.capacity:
        notes.append(f"{medium.used / medium.capacity:.0%} of {format_bytes(medium.capacity)} used.")
    if medium.wears_out:
        notes.append(f"Wears out about {medium.wears_out:%Y-%m}.")
    if medium.tested:
        notes.append(f"Restore tested {medium.tested}.")
    if medium.location and medium.location_since:
        notes.append(f"{medium.location.capitalize()} since {medium.location_since}.")
    if medium.next_trip and (medium.contains or medium.location is Location.OFF_SITE):
        notes.append(f"Next trip {medium.next_trip}.")
    contents_text = f"{medium.contains}*" if medium.assumed else str(medium.contains or "-")
    if medium.doubt:
        notes.append(medium.doubt)
        contents_text = f"{contents_text}?" if medium.contains else "not known"
    cells = (medium.label, medium.level or "-", medium.state, contents_text, medium.location or "-", medium.writes)
    return TableRow([*map(str, cells), str(medium.next_write or "-")], " ".join(notes), medium.level)


def _build_log_row(entry: Entry) -> TableRow:
    notes = ["Undone."] if entry.undone else []
    if entry.status:
        notes.append(f"{entry.status.capitalize()}.")
    if entry.append:
        notes.append("Appended.")
    if entry.cancels:
        notes.append(f"Cancels {entry.cancels}.")
    notes.append(escape_control_characters(entry.note))
    number_text = "" if entry.number is None else str(entry.number)
    # More than two labels would increase the column width for every row, so they are moved to the note.
    labels_text = ", ".join(entry.labels)
    if len(entry.labels) > 2:
        notes.insert(0, f"{labels_text}.")
        labels_text = "several"
    cells = (
        str(entry.date),
        number_text,
        entry.event,
        labels_text,
        f"{entry.at:%Y-%m-%d %H:%M}" if entry.at else "",
        escape_control_characters(entry.by),
        escape_control_characters(entry.id),
    )
    return TableRow(cells, " ".join(filter(None, notes)))
