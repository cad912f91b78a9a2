"""The daily instructions as a self-contained HTML page, for a bookmark or a permanent display."""

import re
from datetime import date, datetime
from pathlib import Path

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.settings import DAY, LANGUAGES, DaySchedule
from hanoi_rotation.core.queries.daily_instructions import DailyInstructions, OperatorAction, find_drive_check_task
from hanoi_rotation.errors import UsageError
from hanoi_rotation.export.templates import JINJA_ENVIRONMENT, build_template_context
from hanoi_rotation.export.text_metrics import compute_label_line_width
from hanoi_rotation.system import files
from hanoi_rotation.text.language import ENGLISH, Language
from hanoi_rotation.text.task_lists import to_task_text
from hanoi_rotation.text.today import (
    format_headlines,
    format_next_backup,
    has_trip_headline,
    iter_explanation_sentences,
    list_remaining_tasks,
)
lazy from hanoi_rotation.text.translated import TranslatedLanguage

RELOAD_INTERVAL_SECONDS = 300
PAGE_HEADER_PATTERN = re.compile(rf'<!DOCTYPE html>\s*<html lang="(?P<language>{"|".join(LANGUAGES)})">'.encode())


def render_today_page(timeline: Timeline, instructions: DailyInstructions, now: datetime, language: Language) -> str:
    """Return `instructions` from `timeline` as an HTML page in `language`, with the timestamp `now`.

    A script in the page hides the instructions outside their rotation day.
    """
    day, day_schedule = instructions.day.date, timeline.settings.day_schedule
    drive_check_task = find_drive_check_task(timeline, instructions)
    return JINJA_ENVIRONMENT.get_template("today.html").render(
        build_template_context(timeline, language),
        instructions=instructions,
        card_class=_get_card_class(instructions),
        tasks=[to_task_text(task, language) for task in list_remaining_tasks(instructions)],
        drive_check=to_task_text(drive_check_task, language) if drive_check_task else None,
        label_ems=compute_label_line_width(instructions.label or ""),
        headlines=format_headlines(instructions, language),
        explanation=language.join_sentences(*iter_explanation_sentences(instructions, language)),
        next_backup_text=format_next_backup(instructions, language),
        now=now,
        valid_from=_get_day_start_timestamp(day, day_schedule) if day > timeline.today else 0,
        valid_until=_get_day_start_timestamp(day + DAY, day_schedule),
        reload_interval_seconds=RELOAD_INTERVAL_SECONDS,
    )


def _get_card_class(instructions: DailyInstructions) -> str:
    """Return the `class` attribute for the headline of `instructions`. "no-tasks" displays a check mark."""
    if has_trip_headline(instructions):
        return "trips"
    if instructions.action is OperatorAction.IDLE and not instructions.tasks:
        return "idle no-tasks"
    return instructions.action


def write_error_page(path: Path) -> None:
    """Write an error page to `path`, in the language of the page that it replaces.

    Any other non-empty file at `path` is left unchanged: without a valid config, it could be the journal.
    """
    existing_content = files.read_bytes(path, 1, UsageError) if path.is_file() else b""
    header_match = PAGE_HEADER_PATTERN.match(existing_content)
    if existing_content and not header_match:
        return
    language_code = header_match["language"].decode() if header_match else ENGLISH.code
    language = ENGLISH if language_code == ENGLISH.code else TranslatedLanguage(language_code, holiday_names={})
    template = JINJA_ENVIRONMENT.get_template("error.html")
    files.write_output_file(
        path,
        [
            template.render(
                language=language, translate=language.translate, reload_interval_seconds=RELOAD_INTERVAL_SECONDS
            )
        ],
    )


def _get_day_start_timestamp(day: date, day_schedule: DaySchedule) -> int:
    """Return the Unix time at which `day` starts according to `day_schedule`."""
    return int(day_schedule.to_local_time(datetime.combine(day, day_schedule.day_starts)).timestamp())
