"""The planning commands: `init`, `size`, `schedule` and `accept`."""

import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

from hanoi_rotation import rotation as api
from hanoi_rotation.cli.common_options import (
    BackupDaysOption,
    ConfigOption,
    GapOption,
    HolidaysOption,
    IgnoredOption,
    NewConfigOption,
    NowOption,
    OutputOption,
    TextFormatOption,
    get_frozen_time_source,
    get_global_option,
    open_rotation_service,
)
from hanoi_rotation.cli.console import detect_terminal, iter_calendar_change_lines, print_data, print_text
from hanoi_rotation.core.diagnostics.config_warnings import iter_config_warnings, iter_holiday_warnings
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_count, format_date, join_words
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.schedule import find_next_backup
from hanoi_rotation.errors import UsageError, emit_warnings
from hanoi_rotation.persistence.config_discovery import create_command_formatter, get_new_config_path
from hanoi_rotation.persistence.time_source import create_time_source
from hanoi_rotation.system import host
from hanoi_rotation.system.public_holidays import get_unused_category_dates
from hanoi_rotation.text.language import ENGLISH
from hanoi_rotation.text.rotation_messages import format_job_schedule, format_retention_guarantee
from hanoi_rotation.text.terminal_layout import TableRow, Terminal, draw_time_axis, format_paragraph, iter_table_lines
lazy from hanoi_rotation.core.queries.retention import RetentionGuarantee
lazy from hanoi_rotation.core.sizing.media_usage import count_first_year_writes, find_first_write_dates
lazy from hanoi_rotation.core.sizing.other_schemes import GFS_FATHER_COUNT, Scheme
lazy from hanoi_rotation.core.sizing.search import Sizing
lazy from hanoi_rotation.core.updates.update_results import Acceptance
lazy from hanoi_rotation.export.json_csv import to_json
lazy from hanoi_rotation.persistence.initialization import InitOptions, create_rotation
lazy from hanoi_rotation.results import to_public_day

NO_GUARANTEE_MESSAGE = "No history is guaranteed, because some media are never written."


def init(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Option(metavar="NAME", help="The rotation's name. Default: a unique one.")
    ] = None,
    media: Annotated[
        str | None,
        typer.Option(metavar="N|LABELS", help="How many blank media, or their labels with commas between. Default: 8."),
    ] = None,
    keep: Annotated[
        str | None, typer.Option(metavar="TIME", help="Use the fewest media that go back this far: 90d, 1y.")
    ] = None,
    gap: GapOption = None,
    used: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=DATE", help="A medium that has a backup already. Repeatable.")
    ] = None,
    days: BackupDaysOption = "Mon-Fri",
    holidays: HolidaysOption = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="For the calendars and `today`: en, de, fr, es, ja.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="DATE", help="The first day. Default: the next backup.")] = None,
    first_number: Annotated[
        int | None, typer.Option(metavar="N", help="The first backup's number, to continue a rotation.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="Default: this machine's.")] = None,
    backup_at: Annotated[str, typer.Option(metavar="HH:MM", help="When the backup job runs.")] = "20:00",
    remind_at: Annotated[
        str | None, typer.Option(metavar="HH:MM", help="The time of an alarm in calendar apps.")
    ] = None,
    no_journal: Annotated[bool, typer.Option("--no-journal", help="Only make calendars, and record nothing.")] = False,
    format: TextFormatOption = "text",
    config: NewConfigOption = None,
    now: NowOption = None,
) -> None:
    """Write a new config, with comments. An existing one is never overwritten."""
    config_values = {
        "name": name,
        "days": days,
        "holidays": holidays,
        "language": language,
        "first_number": first_number,
        "timezone": timezone,
        "backup_at": backup_at,
        "remind_at": remind_at,
    }
    init_options = InitOptions(
        media=media,
        raw_used_media=used or (),
        keep=keep,
        gap=gap,
        start=start,
        has_journal=not no_journal,
        config_keys=config_values,
    )
    init_result = create_rotation(
        get_new_config_path(get_global_option(context, "config")), init_options, get_frozen_time_source(context)
    )
    timeline, start_date = init_result.timeline, init_result.config.settings.start
    emit_warnings(iter_config_warnings(timeline), iter_holiday_warnings(timeline, start_date, start_date + 365 * DAY))
    _print_init_report(init_result.config.path, timeline, init_result.guarantee, format)


def _print_init_report(
    config_path: Path, timeline: Timeline, guarantee: RetentionGuarantee | None, output_format: str
) -> None:
    """Print the summary of `timeline` and `guarantee`, and the next commands to run, in `output_format`.

    `config_path` is the path of the new config.
    """
    settings = timeline.settings
    first_backup = find_next_backup(timeline, settings.start - DAY)
    job_schedule_text = format_job_schedule(settings, settings.revisions[0], ENGLISH)
    label_command = create_command_formatter(None, use_full_path=True).format_command_line(
        "--config", config_path, "today", "--format", "label"
    )
    mount_point, source_path, program = (
        ("E:/", "D:/Data", "restic") if host.IS_WINDOWS else ("/mnt/backup", "/srv", "tar")
    )
    run_command = create_command_formatter(None, use_full_path=True).format_command_line(
        "--config", config_path, "run", "--mount", mount_point, "--source", source_path, "--with", program
    )
    if output_format == "json":
        print_data(
            to_json(
                {
                    "config": str(config_path),
                    "first": first_backup and to_public_day(first_backup),
                    "guarantee": guarantee and guarantee._asdict(),
                    "job": job_schedule_text,
                    "command": label_command,
                    "run": run_command,
                }
            )
        )
        return

    def iter_report_lines() -> Iterator[str]:
        yield f"Wrote {config_path}\n\n"
        labels = settings.revisions[0].list_reusable_labels()
        yield format_paragraph(
            f"The rotation has {len(labels)} media: {join_words(labels, max_items=60)}.", detect_terminal()
        )
        if unused_labels := sorted(timeline.journal_index.external_labels):
            yield format_paragraph(
                f"These keep their backups, and are not used: {join_words(unused_labels, max_items=60)}.",
                detect_terminal(),
            )
        if first_backup:
            yield format_paragraph(
                f"The first backup day is {format_date(first_backup.date)}, on medium {first_backup.medium}.",
                detect_terminal(),
            )
        yield format_paragraph(
            format_retention_guarantee(guarantee, ENGLISH) if guarantee else NO_GUARANTEE_MESSAGE, detect_terminal()
        )
        yield format_paragraph(f"The backup job must run {job_schedule_text}.", detect_terminal())
        yield from (format_paragraph(hint, detect_terminal()) for hint in _iter_holiday_hints(timeline))
        if first_backup:
            yield "\n" + format_paragraph(_format_media_usage(timeline), detect_terminal())
        calendar_command = create_command_formatter(config_path).format_command("schedule", "-o", "calendar.html")
        yield f"\nTo make a calendar for the wall:\n  {calendar_command}\n"
        if not settings.has_journal:
            return
        yield f"\nA scheduled task gets the day's label from:\n  {label_command}\n"
        yield f"\nFor automatic backups, `label` each disk, and schedule this with your own paths:\n  {run_command}\n"

    print_text(iter_report_lines())


def _format_media_usage(timeline: Timeline) -> str:
    """Return sentences about the most written medium of `timeline` and the one with the latest first write.

    Hints about `init --keep` and pools follow if they apply.
    """
    sentences = [
        f"Medium {label} is written {format_count(write_count, 'time', 'times')} in the first year."
        for label, write_count in count_first_year_writes(timeline).most_common(1)
    ]
    last_label, last_date = find_first_write_dates(timeline).popitem()
    sentences.append(f"Medium {last_label} is first written on {format_date(last_date)}.")
    if not timeline.settings.policy.keep:
        sentences.append("`init --keep` chooses the media for the history that you need.")
    if len(timeline.settings.revisions[0].media[0]) == 1:
        sentences.append("To spread the wear, replace the first medium in the config with a pool of several.")
    return " ".join(sentences)


def _iter_holiday_hints(timeline: Timeline) -> Iterator[str]:
    """Yield hints about `holiday_categories` and `postpone`, if they would affect the backup days of `timeline`."""
    revision = timeline.settings.revisions[0]
    if revision.region is None:
        return
    holidays_by_category = get_unused_category_dates(revision.region, revision.first_date.year)
    if categories := [
        category
        for category, holiday_dates in holidays_by_category.items()
        if any(timeline.calendar.get_day(day).is_open for day in holiday_dates)
    ]:
        yield (
            f"If the office also closes on {join_words(categories, 'or')} holidays, "
            "add that to holiday_categories in the config."
        )
    if not {*revision.days.weekdays, *timeline.holiday_provider.get_weekend(revision.region)} >= set(range(7)):
        yield "A backup that falls on a holiday is skipped. To make it on the next working day, set postpone = true."


SIZING_DEFINITIONS = (
    "History is the time from the oldest backup to the newest, once every medium has been written. "
    "The widest gap is the longest time between two backups, within the time to keep. The writes are those of the "
    "busiest medium.",
    "Classic Hanoi has one medium on each level. FIFO overwrites the oldest medium each time. GFS "
    f"(grandfather-father-son) has a medium for each backup day of the week but the last, {GFS_FATHER_COUNT} "
    "weekly ones, and monthly ones. Only the monthly ones count as its history.",
)


def size(
    context: typer.Context,
    keep: Annotated[
        str, typer.Option(metavar="TIME", help="The history that you want: 90d, 6m, 1y, '7 years'.")
    ] = "1y",
    gap: GapOption = None,
    days: BackupDaysOption = "Mon-Fri",
    holidays: HolidaysOption = None,
    format: TextFormatOption = "text",
    config: IgnoredOption = None,
    now: NowOption = None,
) -> None:
    """Find the fewest media for the history that you want, and compare that with other rotation schemes."""
    today = create_time_source(get_global_option(context, "now")).now.date()
    sizing = api.size(keep, days, gap=gap, holidays=holidays, now=today)
    if format == "json":
        print_data(to_json(sizing))
        return
    options = {"--keep": keep, "--gap": gap, "--days": sizing.days, "--holidays": sizing.holidays}
    command = create_command_formatter(None).format_command(
        "init", *(argument for option in options.items() if option[1] for argument in option)
    )
    print_text(_iter_sizing_lines(sizing, today, command, detect_terminal()))


def _iter_sizing_lines(sizing: Sizing, today: date, init_command: str, terminal: Terminal) -> Iterator[str]:
    """Yield the output of `size` for `sizing`, wrapped for `terminal`, with a time axis that ends at `today`.

    `init_command` is the command that creates the recommended layout.
    """
    recommended_scheme, gap_clause = sizing.shelf, f", with gaps of at most {sizing.gap}," if sizing.gap else ""
    layout_text = _format_media_layout(sizing)
    yield format_paragraph(
        f"To keep {sizing.keep}{gap_clause} on {sizing.days}, use {sizing.media} media: {layout_text}.", terminal
    )
    rows = [
        _build_scheme_row("Recommended", recommended_scheme),
        *(_build_scheme_row("Classic", scheme) for scheme in sizing.hanoi),
    ]
    rows += [_build_scheme_row(scheme.scheme, scheme) for scheme in (sizing.fifo, sizing.gfs)]
    yield "\n"
    yield from iter_table_lines(
        ("Scheme", "Media", "Least history", "Most history", "Widest gap", "Writes a year"), rows, terminal
    )
    yield "\nThe recommended media would have these backups on their worst day:\n"
    yield draw_time_axis([today - timedelta(age) for age in sizing.ages], today, terminal) + "\n"
    for alternative_scheme in (sizing.fifo, sizing.gfs):
        criteria = {
            "fewer media": alternative_scheme.media < recommended_scheme.media,
            "narrower gaps": alternative_scheme.widest_gap_days < recommended_scheme.widest_gap_days,
            "less wear": alternative_scheme.yearly_writes < recommended_scheme.yearly_writes,
        }
        if advantages := [criterion for criterion, is_met in criteria.items() if is_met]:
            yield format_paragraph(f"Where {alternative_scheme.scheme} is better: {join_words(advantages)}.", terminal)
    yield from ("\n" + format_paragraph(text, terminal) for text in SIZING_DEFINITIONS)
    skipped_days_text = "no day but the holidays is" if sizing.holidays else "no day is"
    yield "\n" + format_paragraph(f"These figures assume that {skipped_days_text} skipped. To set this up:", terminal)
    yield f"\n  {init_command}\n"


def _format_media_layout(sizing: Sizing) -> str:
    if sizing.archives:
        return f"{sizing.levels} levels, and {sizing.archives} monthly archives that are reused in turn"
    if sizing.media == sizing.levels * sizing.pool and sizing.pool > 1:
        return f"{sizing.levels} levels, with a pool of {sizing.pool} on each"
    if sizing.pool > 1:
        return f"{sizing.levels} levels, with a pool of {sizing.pool} on the top one"
    return "one on each level"


def _build_scheme_row(scheme_name: str, scheme: Scheme) -> TableRow:
    day_counts = (scheme.guaranteed_days, scheme.greatest_days, scheme.widest_gap_days)
    write_count_text = f"{scheme.yearly_writes:.{0 if scheme.yearly_writes >= 10 else 1}f}"
    return TableRow(
        (
            scheme_name,
            f"{scheme.media:,}",
            *(format_count(day_count, "day", "days") for day_count in day_counts),
            write_count_text,
        )
    )


def schedule(
    context: typer.Context,
    year: Annotated[int | None, typer.Option(metavar="YYYY", help="A calendar year.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Default: today.")] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="DATE", help="The last day. Default: after a year.")
    ] = None,
    format: Annotated[
        Literal["table", "csv", "json", "ics", "html"] | None,
        typer.Option(case_sensitive=False, help="Default: by the ending of -o, or else a table."),
    ] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """Show or export the schedule: as a table, CSV, JSON, iCalendar or a wall calendar."""
    if year is not None:
        if start or end:
            raise UsageError("Give either --year, or --from and --to.")
        if not 1000 <= year <= 9999:
            raise UsageError(f"--year takes four digits, such as 2027, not {year}.")
        start, end = f"{year}-01-01", f"{year}-12-31"
    service = open_rotation_service(context)
    if output not in (None, "-"):
        api.Rotation(service).save(output, start, end, format=format)
        if sys.stdout.isatty():
            print_text(f"Wrote {output}\n")
    elif format in (None, "table"):
        print_text(service.iter_export_chunks("table", start, end, terminal=detect_terminal()))
    else:
        print_data(service.iter_export_chunks(format, start, end))


def accept(
    context: typer.Context,
    yes: Annotated[bool, typer.Option("--yes", help="Save the result. Without this, nothing is changed.")] = False,
    newest: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The medium that has the newest backup, if you are asked.")
    ] = None,
    format: TextFormatOption = "text",
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """Confirm that your edited config describes what really happened on past days.

    Use it if the config was wrong, the rotation was never used, or the journal is lost. Records are kept.
    """
    service = open_rotation_service(context)
    acceptance = api.Rotation(service).accept(yes=yes, newest=newest)
    if format == "json":
        print_data(to_json(acceptance))
        return
    options = [] if newest is None else [f"--newest={newest}"]
    command = service.rotation_store.command_formatter.format_command("accept", "--yes", *options)
    print_text(_iter_acceptance_lines(acceptance, command, detect_terminal()))


def _iter_acceptance_lines(acceptance: Acceptance, confirm_command: str, terminal: Terminal) -> Iterator[str]:
    """Yield the output of `accept` for `acceptance`, wrapped for `terminal`.

    `confirm_command` is the command that saves the result of a dry run.
    """
    if acceptance.new_journal:
        yield format_paragraph("This starts a new journal, in which every earlier restore point is in doubt.", terminal)
    for backup in acceptance.removed:
        yield format_paragraph(
            f"No longer listed: the backup of {format_date(backup.date)}, on {backup.medium}.", terminal
        )
    for backup in acceptance.added:
        yield format_paragraph(
            f"Listed instead: the backup of {format_date(backup.date)}, on {backup.medium}.", terminal
        )
    if not acceptance.new_journal:
        yield "" if acceptance.removed or acceptance.added else "No restore point changes.\n"
        yield from iter_calendar_change_lines(acceptance, terminal)
    if acceptance.newest:
        yield format_paragraph(f"The newest backup counts as being on {acceptance.newest}.", terminal)
    if acceptance.saved:
        yield "Accepted.\n"
        yield from (f"{line}\n" for line in acceptance.advice)  # not wrapped, because it contains a command
    elif acceptance.needs_newest:
        yield from (format_paragraph(line, terminal) for line in acceptance.advice)
        yield "Nothing is changed yet.\n"
    else:
        yield f"Nothing is changed yet. To accept this: {confirm_command}\n"
