"""Warnings about days whose backup is unconfirmed: open questions, and missing results."""

from collections.abc import Iterator
from datetime import date

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_count, format_date, join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import QuestionRecord
from hanoi_rotation.core.queries.unconfirmed_days import list_open_questions
lazy from hanoi_rotation.core.queries.label_lookup import find_label
lazy from hanoi_rotation.core.queries.schedule_diff import list_days_without_result

MAX_LISTED_DAYS = 5
MAX_LISTED_QUESTIONS = 15


def format_missing_result_warning(days: list[date]) -> str:
    """Return the warning that `days` have no recorded result. It lists the last `MAX_LISTED_DAYS` of them."""
    listed_days = [format_date(day) for day in days[-MAX_LISTED_DAYS:]]
    if omitted_count := len(days) - len(listed_days):
        listed_days.append(format_count(omitted_count, "earlier day", "earlier days"))
    return f"No result is recorded for {join_words(listed_days)}. Record `done`, `failed` or `missed`, with --date."


def iter_wall_calendar_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield a warning if days without a result may invalidate a wall calendar of `timeline`."""
    if days := list_days_without_result(timeline):
        yield f"{format_missing_result_warning(days)} Do that before you print, or the calendar may be wrong."


def iter_question_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield one warning with the open questions of `timeline` and the commands that answer them, if there are any."""
    if questions := list_open_questions(timeline):
        yield format_questions(timeline, questions)


def format_questions(timeline: Timeline, questions: list[QuestionRecord]) -> str:
    """Return the text that asks `questions`, with the commands that answer them."""
    lines = [
        *dict.fromkeys(escape_control_characters(question.note) for question in questions),
        "Answer before the next backup, because the medium to load and the restore points depend on it.",
    ]
    for question in questions[-MAX_LISTED_QUESTIONS:]:
        lines += _format_question_lines(timeline, question)
    if len(questions) > MAX_LISTED_QUESTIONS:
        lines.append(f"Those are the latest of {len(questions):,} days. Answer them, and ask again for the others.")
    return "\n".join(lines)


def _format_question_lines(timeline: Timeline, question: QuestionRecord) -> list[str]:
    """Return one line for `question`, and one for each of the two commands that answer it."""
    day, label, command_formatter = question.day, question.medium, timeline.command_formatter
    missed_hint = f"  If nothing was written: {command_formatter.format_record_command('missed', day=day)}"
    if label is None:
        done_hint = f"  Give its label: `record done LABEL --date {day}`"
        return [f"Which medium was written on {format_date(day)}?", done_hint, missed_hint]
    new_option = [] if find_label(timeline, label) else ["--new"]
    command = command_formatter.format_command("record", "done", labels=[label], options=["--date", day, *new_option])
    done_hint = f"  If it was: {command}"
    return [f"Was {label} written on {format_date(day)}?", done_hint, missed_hint]
