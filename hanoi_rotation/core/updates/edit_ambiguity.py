"""Finds the days for which an edit makes it ambiguous whether a backup was made.

Users often edit the config retroactively. An edit never changes a past day, so a question is recorded instead.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date

from hanoi_rotation.core.engine.replay import DayResult
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_count, format_date
from hanoi_rotation.core.model.records import PastDayRecord, PlanRecord, QuestionRecord, RecordOrigin, Status
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.unconfirmed_days import filter_days_after_last_backup, list_open_questions

TODAY_QUESTION_NOTE = "The edit to the config changes today's backup, but its time has passed."
PAST_QUESTION_NOTE = "The edit to the config does not change days that have passed."


def build_question(
    timeline: Timeline, day: date, medium: str | None, note: str, origin: RecordOrigin
) -> QuestionRecord:
    """Return a `QuestionRecord` that asks whether `medium` was written on `day`, for the reason in `note`.

    It protects `medium`, and the media that may have had the newest backup before `day` in `timeline`.
    """
    inventory = timeline.replay_until_write(day).inventory
    return _build_question_record(day, medium, note, origin, [inventory.newest_label, *inventory.newest_candidates])


def _build_question_record(
    day: date, medium: str | None, note: str, origin: RecordOrigin, protected_labels: Iterable[str | None]
) -> QuestionRecord:
    """Return the `QuestionRecord` for `day`, with `medium` and `protected_labels` as its candidates."""
    candidate_labels = tuple(sorted({label for label in (medium, *protected_labels) if label}))
    return QuestionRecord(**origin.build_common_fields(day, note=note), medium=medium, candidates=candidate_labels)


def iter_legacy_questions(timeline_before: Timeline, origin: RecordOrigin) -> Iterator[QuestionRecord]:
    """Yield a copy with candidates of each open question in `timeline_before` that a legacy format stored without."""
    questions = [question for question in list_open_questions(timeline_before) if not question.candidates]
    for question in questions:
        days = (questions[0].day - DAY, question.day)
        labels = [timeline_before.replay_to_day(day).inventory.newest_label for day in days]
        yield _build_question_record(question.day, question.medium, question.note, origin, labels)


def iter_today_questions(
    timeline_before: Timeline, timeline_after: Timeline, origin: RecordOrigin
) -> Iterator[QuestionRecord]:
    """Yield a question if today's result differs between `timeline_before` and `timeline_after`.

    The result must be `Status.ASSUMED` in at least one of the two timelines.
    """
    old_result, new_result = (
        timeline_before.get_day_result(timeline_before.today),
        timeline_after.get_day_result(timeline_before.today),
    )
    if (old_result.status, old_result.medium) != (new_result.status, new_result.medium):
        assumed_result = next(
            (day_result for day_result in (old_result, new_result) if day_result.status is Status.ASSUMED), None
        )
        if assumed_result:
            yield build_question(
                timeline_before, timeline_before.today, assumed_result.medium, TODAY_QUESTION_NOTE, origin
            )


def build_past_questions(
    timeline_before: Timeline,
    old_config_timeline: Timeline,
    new_config_timeline: Timeline,
    plan: PlanRecord,
    origin: RecordOrigin,
) -> tuple[list[QuestionRecord], list[str]]:
    """Return (questions, notices) for the past days that the edit in `plan` affects.

    Days after the last known backup get a question, and earlier days a notice. `old_config_timeline` and
    `new_config_timeline` are the timelines of the two configs, without any records.
    """
    last_past_day = plan.materialized_until or date.min
    days = {day_result.calendar_day.date for day_result in timeline_before.iter_results_before(last_past_day + DAY)}
    days.update(
        day_result.calendar_day.date
        for day_result in new_config_timeline.iter_results_before(last_past_day + DAY)
        if day_result.calendar_day.is_extra_day
    )
    day_results = [
        timeline_before.get_day_result(day) for day in sorted(days - timeline_before.journal_index.recorded_days)
    ]
    affected_results = {
        day_result.calendar_day.date: day_result
        for day_result in day_results
        if _is_affected_by_edit(day_result, old_config_timeline, new_config_timeline)
    }

    relevant_days = filter_days_after_last_backup(timeline_before, affected_results.keys())
    questions = []
    if relevant_days:
        backdated_timeline = _build_backdated_timeline(timeline_before, new_config_timeline, plan, relevant_days[0])
        earlier_candidates = timeline_before.replay_until_write(relevant_days[0]).inventory.newest_candidates
        for day in relevant_days:
            labels = [
                timeline.replay_to_day(day).inventory.newest_label for timeline in (timeline_before, backdated_timeline)
            ]
            questions.append(
                _build_question_record(
                    day, affected_results[day].medium, PAST_QUESTION_NOTE, origin, [*labels, *earlier_candidates]
                )
            )
    expired_results = [affected_results[day] for day in sorted(affected_results.keys() - relevant_days)]
    return questions, list(_iter_correction_notices(timeline_before, expired_results))


def _build_backdated_timeline(
    timeline_before: Timeline, new_config_timeline: Timeline, plan: PlanRecord, first_day: date
) -> Timeline:
    """Return `timeline_before` with `plan` and the settings of `new_config_timeline` applied from `first_day` on."""
    records = [
        record
        for record in timeline_before.journal_index.all_records
        if not (isinstance(record, PastDayRecord) and record.day >= first_day)
    ]
    return Timeline(
        new_config_timeline.raw_settings,
        [*records, replace(plan, materialized_until=first_day - DAY)],
        timeline_before.now,
        timeline_before.options,
    )


def _is_affected_by_edit(day_result: DayResult, old_config_timeline: Timeline, new_config_timeline: Timeline) -> bool:
    """Return whether only one of `old_config_timeline` and `new_config_timeline` has the backup of `day_result`."""
    day = day_result.calendar_day.date
    was_open, is_open = (
        old_config_timeline.calendar.get_day(day).is_open,
        new_config_timeline.calendar.get_day(day).is_open,
    )
    was_assumed = was_open and not old_config_timeline.is_tracked(day)
    is_assumed = is_open and not new_config_timeline.is_tracked(day)
    if day_result.status is Status.ASSUMED:
        return was_assumed and not is_assumed
    is_reopened = is_open and not (day_result.calendar_day.is_open or was_open)
    return is_reopened or (is_assumed and not was_assumed)


def _iter_correction_notices(timeline_before: Timeline, day_results: list[DayResult]) -> Iterator[str]:
    """Yield notices with the commands that correct `day_results`, which no longer affect media selection."""
    if days := [day_result.calendar_day.date for day_result in day_results if day_result.status is Status.ASSUMED]:
        command = timeline_before.command_formatter.format_record_command("missed", day=days[-1])
        yield f"{_format_unchanged_days(days)} If no backup was made on that day: {command}"
    if days := [day_result.calendar_day.date for day_result in day_results if day_result.status is not Status.ASSUMED]:
        hint = f"record it with `record done LABEL --date {days[-1]}`"
        yield f"{_format_unchanged_days(days)} If a backup was made on that day, {hint}."


def _format_unchanged_days(days: list[date]) -> str:
    if len(days) == 1:
        return f"The edit does not change {format_date(days[-1])}, because that day has passed."
    earlier_days_text = format_count(len(days) - 1, "earlier day", "earlier days")
    return f"The edit does not change {format_date(days[-1])} and {earlier_days_text}, because they have passed."
