"""The operator's daily instructions, as messages and as the text output of `today`."""

from collections.abc import Iterator
from typing import assert_never

from hanoi_rotation.core.model.records import FAILURE_STATUSES, Status
from hanoi_rotation.core.queries.daily_instructions import DailyInstructions, OperatorAction
from hanoi_rotation.core.queries.reasons import (
    AlreadyDoneReason,
    AppendedReason,
    CatchUpReason,
    OperatorTask,
    OverdueReason,
    RegularTurnReason,
    WriteDecision,
    WrittenEarlyReason,
)
from hanoi_rotation.text.day_messages import (
    format_overwritten_backups,
    format_reason,
    format_task,
    format_write_decision,
)
from hanoi_rotation.text.language import Language
from hanoi_rotation.text.task_lists import TaskText, format_compact_tasks, is_trip_task
from hanoi_rotation.text.terminal_layout import Terminal, format_paragraph, get_display_width, pad_text, wrap_text

BOX_MARGIN_WIDTH = 10  # columns used by the border and padding of the headline box


def has_trip_headline(instructions: DailyInstructions) -> bool:
    """Return whether `instructions` is for a day with trips and without a backup."""
    has_no_backup = instructions.action is OperatorAction.IDLE and instructions.day.medium is None
    return has_no_backup and any(map(is_trip_task, instructions.tasks))


def list_remaining_tasks(instructions: DailyInstructions) -> list[OperatorTask]:
    """Return the tasks of `instructions` that are not in the headline."""
    is_trip_headline = has_trip_headline(instructions)
    return [task for task in instructions.tasks if not (is_trip_headline and is_trip_task(task))]


def format_headlines(instructions: DailyInstructions, language: Language) -> list[TaskText]:
    """Return the headline for `instructions` in `language`, or one headline for each direction of its trips.

    For `OperatorAction.LOAD`, the caller appends the label.
    """
    if has_trip_headline(instructions):
        return format_compact_tasks(list(filter(is_trip_task, instructions.tasks)), language)
    return [TaskText(_format_action(instructions, language), (instructions.label,) if instructions.label else ())]


def _format_action(instructions: DailyInstructions, language: Language) -> str:
    translate = language.translate
    match instructions.action:
        case OperatorAction.LOAD:
            return translate("Load")
        case OperatorAction.RUNNING:
            return translate("Leave {label} in, and look again later", label=instructions.label)
        case OperatorAction.IDLE:
            return translate("Nothing to load") if instructions.tasks else translate("Nothing to do")
        case OperatorAction.STOP:
            return translate("Ask the administrator")
        case _:
            assert_never(instructions.action)


def iter_explanation_sentences(instructions: DailyInstructions, language: Language) -> Iterator[str]:
    """Yield the explanation of `instructions` in `language`: any irregular reason and the overwritten backups."""
    translate = language.translate
    if instructions.decision is None:
        yield translate("The computer's date seems to be wrong, so no medium can be chosen.")
        return
    if pending_write := instructions.pending_write:
        yield translate(
            "The backup of {day} was started, no result yet. It may still be running.", day=pending_write.day
        )
        return
    yield from _iter_reason_sentences(instructions, instructions.decision, language)
    if instructions.action is not OperatorAction.LOAD:
        return
    reason, unknown_result_day = instructions.day.reason, instructions.unknown_result_day
    if unknown_result_day and not (isinstance(reason, CatchUpReason) and reason.due_date == unknown_result_day):
        yield translate("No result is recorded for the backup of {day}.", day=unknown_result_day)
    # After a failure, the reason already states that the medium is empty.
    has_failed = instructions.day.status in FAILURE_STATUSES
    if instructions.overwritten_dates or instructions.are_contents_unknown or not has_failed:
        yield _format_overwrite_effect(instructions, language)
    if instructions.day.status is Status.ASSUMED and instructions.has_journal:
        yield translate("Today's backup time has passed, so this backup has probably been made.")


def _iter_reason_sentences(
    instructions: DailyInstructions, decision: WriteDecision, language: Language
) -> Iterator[str]:
    day = instructions.day
    is_done = isinstance(decision.reason, AlreadyDoneReason) and not isinstance(
        day.reason, AppendedReason | WrittenEarlyReason
    )
    if instructions.action is OperatorAction.RUNNING:
        yield language.translate("A backup is running. Taking the medium out now would spoil it.")
    elif isinstance(decision.reason, OverdueReason):
        yield format_reason(day.reason, language)
        if instructions.unknown_result_day:
            yield language.translate("{label} is still due.", label=instructions.label)
        else:
            yield language.translate(
                "{label} is still due, because the last backup was not made.", label=instructions.label
            )
    elif instructions.action is OperatorAction.STOP or is_done:
        yield format_write_decision(decision, language)
    elif not isinstance(day.reason, RegularTurnReason):
        yield format_reason(day.reason, language)


def _format_overwrite_effect(instructions: DailyInstructions, language: Language) -> str:
    if instructions.are_contents_unknown:
        return language.translate("What {label} contains is not known.", label=instructions.label)
    if instructions.overwritten_dates:
        return format_overwritten_backups(instructions.overwritten_dates, language)
    if instructions.is_medium_erased:
        return language.translate("The backup on {label} was erased by a failed attempt.", label=instructions.label)
    return language.translate("{label} has no backup yet.", label=instructions.label)


def format_next_backup(instructions: DailyInstructions, language: Language) -> str:
    """Return the next backup's medium and date in `instructions` as a sentence in `language`, or "" if none."""
    translate, next_backup_day = language.translate, instructions.next_backup_day
    if next_backup_day is None:
        return ""
    label, day = next_backup_day.medium, next_backup_day.date
    if instructions.day.retry:  # the schedule does not assume that the retry is made
        return translate("Unless this backup is made and recorded, the next is {label} on {day}.", label=label, day=day)
    return translate("Next: {label} on {day}.", label=label, day=day)


def _draw_box(paragraphs: list[str], level: int | None, terminal: Terminal) -> str:
    """Return `paragraphs` in an ASCII box that fits `terminal`, highlighted in the color of `level`."""
    lines = [line for text in paragraphs for line in wrap_text(text, terminal.width - BOX_MARGIN_WIDTH)]
    width = max(map(get_display_width, lines))
    border = "  +" + "-" * min(width + 6, terminal.width - 4) + "+\n"
    rows = (f"  |   {terminal.highlight_text(pad_text(line, width), level)}   |\n" for line in lines)
    return f"\n{border}{''.join(rows)}{border}\n"


def iter_daily_instruction_lines(
    instructions: DailyInstructions, language: Language, terminal: Terminal
) -> Iterator[str]:
    """Yield the output of `today` for `instructions` in `language`, formatted for `terminal`.

    It contains the date, headline, tasks, explanation and next backup.
    """
    yield format_paragraph(f"{instructions.name}: {language.format_full_date(instructions.day.date)}", terminal)
    headlines = [headline.text for headline in format_headlines(instructions, language)]
    if instructions.action is OperatorAction.LOAD:
        headlines[0] += f"  {instructions.label}"
    yield _draw_box(headlines, instructions.level, terminal)
    tasks = list_remaining_tasks(instructions)
    for task in tasks:
        yield format_paragraph(format_task(task, language), terminal, "  * ")
    if tasks:
        yield "\n"
    for sentence in iter_explanation_sentences(instructions, language):
        yield format_paragraph(sentence, terminal)
    if instructions.next_backup_day:
        yield format_paragraph(format_next_backup(instructions, language), terminal)
        prefix = f"  {language.format_short_date(instructions.next_backup_day.date)}: "
        for task in instructions.next_backup_day.to_do:
            yield format_paragraph(format_task(task, language), terminal, prefix)
