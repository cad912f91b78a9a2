"""The days for which it is unknown whether a backup was made: open questions, and days without a result.

An open question protects its `candidates`. Its answer is an ordinary record.
"""

from collections.abc import Collection
from datetime import date

from hanoi_rotation.core.engine.replay import DayResult
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import SUCCESS_STATUSES, QuestionRecord, Status


def list_open_questions(timeline: Timeline) -> list[QuestionRecord]:
    """Return the unanswered questions in `timeline` about days after the last known backup, in date order."""
    journal_index = timeline.journal_index
    unanswered_questions = {
        day: question for day, question in journal_index.questions.items() if day not in journal_index.recorded_days
    }
    return [unanswered_questions[day] for day in filter_days_after_last_backup(timeline, unanswered_questions)]


def filter_days_after_last_backup(timeline: Timeline, unconfirmed_days: Collection[date]) -> list[date]:
    """Return the `unconfirmed_days` after the last known backup and up to today, in order.

    Any of them may have the newest backup.
    """
    if not unconfirmed_days:
        return []
    backup_days = (
        day_result.calendar_day.date
        for day_result in timeline.iter_results_before(timeline.today)
        if day_result.status in SUCCESS_STATUSES
    )
    last_backup_day = next((day for day in backup_days if day not in unconfirmed_days), date.min)
    return sorted(day for day in unconfirmed_days if last_backup_day < day <= timeline.today)


def is_unrecorded_day(timeline: Timeline, day_result: DayResult) -> bool:
    """Return whether `day_result` had a medium to write, and only counts as missed because it has no record."""
    has_medium = day_result.selection is not None and day_result.selection.medium is not None
    is_recorded = day_result.calendar_day.date in timeline.journal_index.recorded_days
    return day_result.status is Status.MISSED and has_medium and not is_recorded


def is_result_unknown(timeline: Timeline, day_result: DayResult) -> bool:
    """Return whether the backup of `day_result` counts as not made, although it may have been."""
    return day_result.status is Status.STARTED or is_unrecorded_day(timeline, day_result)
