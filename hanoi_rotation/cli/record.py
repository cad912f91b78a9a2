"""The command `record`: appending an event to the journal, and printing the resulting changes."""

from collections.abc import Iterator
from typing import Annotated, cast

import typer

from hanoi_rotation.cli.common_options import ConfigOption, NowOption, TextFormatOption, open_rotation_service
from hanoi_rotation.cli.console import detect_terminal, iter_calendar_change_lines, print_data, print_text
from hanoi_rotation.core.model.formatting import format_count, format_date
from hanoi_rotation.core.model.records import HeldRecord, LostRecord, ReleasedRecord, ReplacedRecord, StartedRecord
from hanoi_rotation.core.updates.record_builders import EVENT_SPECS, Event
from hanoi_rotation.rotation import Rotation
from hanoi_rotation.text.terminal_layout import Terminal, format_paragraph
lazy from hanoi_rotation.core.updates.update_results import Receipt
lazy from hanoi_rotation.export.json_csv import to_json

RECORD_HELP = "Record what really happened, and show what that changes.\n\n\b\n" + "\n".join(
    f"{f'{event} {spec.argument_syntax}':<24}{spec.description}" for event, spec in EVENT_SPECS.items()
)


def record(
    context: typer.Context,
    event: Annotated[str, typer.Argument(help="One of the events above.")],
    labels: Annotated[list[str] | None, typer.Argument(help="The media that it is about, or the id to undo.")] = None,
    date: Annotated[
        str | None, typer.Option(metavar="DAY", help="The day of the backup or trip: YYYY-MM-DD or yesterday.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="A note to keep with the record.")] = "",
    everything: Annotated[bool, typer.Option("--all", help="Hold or release every medium.")] = False,
    append: Annotated[bool, typer.Option("--append", help="The backup was appended to the medium.")] = False,
    new: Annotated[bool, typer.Option("--new", help="You used a medium that is not in the config.")] = False,
    ahead: Annotated[
        bool, typer.Option("--ahead", help="With undo: list the records made while the system date was too late.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="With undo --ahead: cancel what it lists.")] = False,
    format: TextFormatOption = "text",
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    service = open_rotation_service(context)
    event_name = cast(Event, event)  # `Rotation.record` validates it
    receipt = Rotation(service).record(
        event_name,
        *labels or (),
        day=date,
        note=note,
        everything=everything,
        append=append,
        new=new,
        ahead=ahead,
        yes=yes,
    )
    if format == "json":
        print_data(to_json(receipt))
    elif ahead:
        command = service.rotation_store.command_formatter.format_command("record", "undo", "--ahead", "--yes")
        print_text(_iter_clock_skew_undo_lines(receipt, command, detect_terminal()))
    else:
        print_text(_iter_receipt_lines(receipt, detect_terminal()))


record.__doc__ = RECORD_HELP


def _iter_clock_skew_undo_lines(receipt: Receipt, confirm_command: str, terminal: Terminal) -> Iterator[str]:
    """Yield the output of `record undo --ahead` for `receipt`, wrapped for `terminal`.

    `confirm_command` is the command that saves the result of a dry run.
    """
    record_count_text = format_count(len(receipt.cancelled_ahead), "record", "records")
    verb = "Cancelled" if receipt.saved else "This would cancel"
    scope_text = f"all entries in the journal of {receipt.rotation} that are dated after today"
    yield format_paragraph(f"{verb} {scope_text}, with {record_count_text} among them.", terminal)
    for record in receipt.cancelled_ahead:
        yield f"  {format_date(record.date)}  {' '.join([record.event, *record.labels])}\n"
    yield from (f"{line}\n" for line in receipt.advice)  # not wrapped, so that a command can be copied
    if not receipt.saved:
        yield format_paragraph(
            f"Nothing is changed yet. The system clock says {receipt.record.at:%Y-%m-%d %H:%M}. If that is wrong, "
            "correct the clock instead, because cancelling cannot be undone.",
            terminal,
        )
        yield f"If the clock is right: {confirm_command}\n"


def _iter_receipt_lines(receipt: Receipt, terminal: Terminal) -> Iterator[str]:
    """Yield the record, affected backups, calendar changes and hints in `receipt`, wrapped for `terminal`."""
    record = receipt.record
    if not receipt.saved:
        yield f"Nothing changes, because this is already recorded for {receipt.rotation}.\n"
        yield "The note was not saved.\n" if record.note else ""
        return
    displayed_record = receipt.cancelled or record
    description = " ".join(
        [displayed_record.event, *displayed_record.labels, *(["(an append)"] if displayed_record.append else [])]
    )
    verb = "Cancelled" if receipt.cancelled else "Recorded"
    yield f"{verb} for {receipt.rotation}: {description}, {format_date(displayed_record.date)}.\n"
    for backup in receipt.destroyed:
        yield format_paragraph(f"Gone: the backup of {format_date(backup.date)}, on {backup.medium}.", terminal)
    for backup in receipt.regained:
        yield format_paragraph(f"Still there: the backup of {format_date(backup.date)}, on {backup.medium}.", terminal)
    hints = [f"{line}\n" for line in receipt.advice]  # not wrapped, so that a command can be copied
    if record.event == StartedRecord.event:
        yield "No result yet. When the backup has ended, record `done` or `failed`.\n"
        yield from hints
    elif record.event in (LostRecord.event, HeldRecord.event) and hints and receipt.changes:
        yield from hints
        heading, overflow_hint = "Until you do, these dates change:", "If it takes longer, print the calendar again."
        yield from iter_calendar_change_lines(receipt, terminal, heading, overflow_hint, max_date_count=3)
    elif record.event in (ReplacedRecord.event, ReleasedRecord.event) and len(record.labels) == 1:
        heading, overflow_hint = (
            "If you had corrected the calendar, correct it again:",
            "If you had reprinted it, print it again.",
        )
        yield from iter_calendar_change_lines(receipt, terminal, heading, overflow_hint, max_date_count=3)
        yield from hints
    else:
        yield from iter_calendar_change_lines(receipt, terminal)
        yield from hints
