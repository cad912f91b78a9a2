"""The error message for a system clock or --now that is behind the journal.

Queries report it as a warning, and updates raise it.
"""

from hanoi_rotation.core.engine.timeline import Timeline


def format_clock_skew_error(timeline: Timeline) -> str | None:
    """Return the error message if `timeline` has future records, else None."""
    if not timeline.future_records:
        return None
    last_record_time = max(record.at for record in timeline.future_records)
    if timeline.options.has_query_time:
        format_command = timeline.command_formatter.format_command
        return (
            f"--now {timeline.now:%Y-%m-%d %H:%M} is before the journal's entry from "
            f"{last_record_time:%Y-%m-%d %H:%M}, so no medium is approved, and answers include later records. "
            "Leave out --now. For the state at the end of a past day, use --on:\n"
            f"  {format_command('media', '--on', timeline.today)}\n"
            f"  {format_command('restore-points', '--on', timeline.today)}"
        )
    undo_command = timeline.command_formatter.format_command("record", "undo", "--ahead")
    return (
        f"The system clock says {timeline.now:%Y-%m-%d %H:%M}, but the journal has an entry from "
        f"{last_record_time:%Y-%m-%d %H:%M}. No medium is approved, "
        "and only holds can be recorded. Check the clock, and correct it if it is wrong.\n"
        f"If it is right now and was ahead before, see which entries would have to be cancelled: {undo_command}"
    )
