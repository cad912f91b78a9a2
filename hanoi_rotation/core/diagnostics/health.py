"""The result of `check`: whether backups succeed and the policy is met. Only recorded successes count."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from enum import IntEnum
from itertools import takewhile

from hanoi_rotation.core.diagnostics.archive_warnings import find_exhausted_tiers, has_unknown_labels
from hanoi_rotation.core.diagnostics.disk_health import iter_disk_warnings
from hanoi_rotation.core.diagnostics.policy_check import (
    compute_current_coverage,
    format_policy_violation,
    list_current_violations,
)
from hanoi_rotation.core.diagnostics.unconfirmed_day_warnings import MAX_LISTED_QUESTIONS
from hanoi_rotation.core.engine.media_selection import SelectionCause, get_due_pool_medium
from hanoi_rotation.core.engine.replay import DayResult, Replay
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_count, format_date, join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import DoneRecord, StartedRecord, Status, WriteRecord
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.pending_write import find_pending_write
from hanoi_rotation.core.queries.retention import get_max_gap_days
from hanoi_rotation.core.queries.unconfirmed_days import list_open_questions

MAX_DAYS_DUE = 2  # backup days for which a level may stay due without a warning
WEEK = 7 * DAY


class Severity(IntEnum):
    """The status of `check`. The values are the exit codes that monitoring systems expect."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


@dataclass(frozen=True)
class Health:
    """The status, message and metrics that `check` reports."""

    status: Severity
    message: str
    last_success: date | None = None
    days_without_backup: int | None = None  # the elapsed days with a backup due since `last_success`
    restore_points: int | None = None  # this count and the ages, in days, exclude restore points in doubt
    newest_age: int | None = None
    oldest_age: int | None = None
    widest_gap: int | None = None  # within the policy's `keep`
    offsite_age: int | None = None
    tested_age: int | None = None
    broken: tuple[str, ...] = ()  # the policy keys that are violated
    last_success_at: datetime | None = None


def compute_health(timeline: Timeline) -> Health:
    """Return the severity, a one-line message with every warning, and the monitoring metrics of `timeline`."""
    coverage = compute_current_coverage(timeline)
    violations = list_current_violations(timeline, coverage)
    warnings = [*_iter_media_warnings(timeline), *iter_disk_warnings(timeline), *_iter_rotation_warnings(timeline)]
    warnings += map(format_policy_violation, violations)
    day_results = timeline.iter_results_before(max(timeline.today, timeline.journal_index.last_journal_day) + DAY)
    last_result = next((day_result for day_result in day_results if day_result.confirmed_labels), None)
    if last_result is None:
        severity, summary = Severity.UNKNOWN, "no successful backup is recorded; use `record done` after each"
        last_done_record = missed_day_count = None
    else:
        records = reversed(timeline.journal_index.records_by_day[last_result.calendar_day.date])
        last_done_record = next(
            record
            for record in records
            if isinstance(record, DoneRecord) and record.medium == last_result.confirmed_labels[-1]
        )
        missed_day_count = _count_days_without_backup(timeline, last_done_record.day)
        warnings = [*_iter_backup_warnings(timeline, last_result, last_done_record, missed_day_count), *warnings]
        severity = Severity.CRITICAL if missed_day_count > 1 else Severity.WARNING if warnings else Severity.OK
        preposition = ", appended to" if last_done_record.append else " on"
        summary = f"last backup {format_date(last_done_record.day)}{preposition} {last_done_record.medium}"
    if unresolved_warnings := [*_iter_pending_edit_warnings(timeline), *_iter_open_question_warnings(timeline)]:
        warnings += unresolved_warnings
        severity = Severity.WARNING if severity is Severity.OK else severity
    if blocking_error := _find_blocking_error(timeline):
        warnings.insert(0, blocking_error)
        severity = Severity.CRITICAL
    summary += _format_write_in_progress(timeline)
    return Health(
        status=severity,
        message="; ".join([f"{timeline.settings.name}: {summary}", *warnings]),
        last_success=last_done_record.day if last_done_record else None,
        days_without_backup=missed_day_count,
        restore_points=len(coverage.backup_dates),
        newest_age=coverage.get_age_days(max(coverage.backup_dates, default=None)),
        oldest_age=coverage.get_age_days(min(coverage.backup_dates, default=None)),
        widest_gap=get_max_gap_days(coverage.list_gaps(timeline.settings.policy.keep)),
        offsite_age=coverage.get_age_days(coverage.newest_offsite_date),
        tested_age=coverage.get_age_days(coverage.last_test_date),
        broken=tuple(violation.key for violation in violations),
        last_success_at=_get_backup_timestamp(last_done_record, timeline) if last_done_record else None,
    )


def _iter_pending_edit_warnings(timeline: Timeline) -> Iterator[str]:
    if timeline.pending_edit:
        keys_text = join_words(f"`{key}`" for key in timeline.pending_edit.keys)
        yield f"the edit to {keys_text} in the config is not applied, and `today` says what to do"


def _iter_open_question_warnings(timeline: Timeline) -> Iterator[str]:
    if questions := list_open_questions(timeline)[-MAX_LISTED_QUESTIONS:]:
        days_text = join_words(format_date(question.day) for question in questions)
        yield f"it is not known whether a backup was made on {days_text}, and `today` shows how to record that"


def _find_blocking_error(timeline: Timeline) -> str | None:
    """Return the reason why every write in `timeline` is refused, or None if writes are possible."""
    if timeline.future_records:
        cause = "--now" if timeline.options.has_query_time else "the clock"
        return f"{cause} is behind the journal, so nothing may be written"
    if timeline.newest_unknown_since:
        return "no medium may be written until the last backup is recorded"
    if list_open_questions(timeline) and _is_next_backup_blocked(timeline):
        return "backups have stopped until the question is answered"
    return None


def _format_write_in_progress(timeline: Timeline) -> str:
    """Return a clause about the write in `timeline` that has no result yet, or "" if there is none."""
    if running_write := timeline.running_write:
        return f"; a backup to {running_write.medium} has been running since {running_write.at:%Y-%m-%d %H:%M}"
    if pending_write := find_pending_write(timeline, deadline=timeline.last_elapsed_day, external_only=True):
        return f"; the backup to {pending_write.medium} of {format_date(pending_write.day)} is started, no result yet"
    return ""


def _get_backup_timestamp(done_record: DoneRecord, timeline: Timeline) -> datetime:
    """Return the timestamp of `done_record`, or its day's `backup_at` if it was recorded on a later day."""
    day_schedule = timeline.settings.day_schedule
    if done_record.mount_point or day_schedule.get_rotation_day(done_record.at) <= done_record.day:
        return done_record.at
    return day_schedule.to_local_time(
        datetime.combine(day_schedule.get_job_date(done_record.day), day_schedule.backup_at)
    )


def _count_days_without_backup(timeline: Timeline, last_success_day: date) -> int:
    """Return the number of days between `last_success_day` and today with a backup due or a nightly job expected."""
    unscheduled_weekdays = {
        write_record.day.weekday()
        for write_record in takewhile(
            lambda write_record: write_record.day > last_success_day - 2 * WEEK,
            timeline.journal_index.iter_done_records(),
        )
        if write_record.extra
        and write_record.day >= timeline.settings.start
        and timeline.calendar.get_day(write_record.day).number is None
        if write_record.append or write_record.early_for
    }
    nightly_weekdays = (
        unscheduled_weekdays if len(unscheduled_weekdays) > 1 else set()
    )  # a single weekday suggests a manual run

    def is_backup_expected(day_result: DayResult) -> bool:
        if day_result.selection:
            return not day_result.early_backup_date
        return day_result.calendar_day.number is None and day_result.calendar_day.date.weekday() in nightly_weekdays

    return sum(
        is_backup_expected(timeline.get_day_result(last_success_day + DAY * offset))
        for offset in range(1, (timeline.today - last_success_day).days)
    )


def _iter_backup_warnings(
    timeline: Timeline, last_result: DayResult, last_done_record: DoneRecord, missed_day_count: int
) -> Iterator[str]:
    """Yield warnings about `last_done_record`, the last attempt, and the `missed_day_count` days without a backup.

    `last_result` is the result of the day of `last_done_record`.
    """
    journal_index = timeline.journal_index
    if missed_day_count:
        yield f"no backup recorded on {format_count(missed_day_count, 'backup day', 'backup days')} since"
    daily_records = (journal_index.records_by_day[day] for day in sorted(journal_index.records_by_day, reverse=True))
    write_records = (
        record for records in daily_records for record in reversed(records) if isinstance(record, WriteRecord)
    )
    pending_write = find_pending_write(timeline, deadline=timeline.last_elapsed_day, external_only=True)
    last_attempt = next(
        write_record
        for write_record in write_records
        if write_record is not timeline.running_write and write_record is not pending_write
    )
    if isinstance(last_attempt, StartedRecord):
        yield f"the last attempt, on {last_attempt.medium}, was started and never got a result"
    elif not isinstance(last_attempt, DoneRecord):
        yield f"the last attempt failed, on {last_attempt.medium}"
    if last_result.status is Status.DONE and last_result.overwrites_newest:
        yield "the last backup overwrote the one before it"
    yield from (escape_control_characters(warning).removesuffix(".") for warning in last_done_record.warnings)


def _iter_media_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield warnings about the lost media, worn-out media and exhausted archive tiers of `timeline`."""
    inventory, settings = timeline.compute_current_inventory(), timeline.settings
    if lost_labels := [label for label in inventory.levels if label in inventory.lost_labels]:
        yield f"lost and not replaced: {join_words(lost_labels)}"
    if worn_out_labels := [
        label
        for label in inventory.levels
        if label not in lost_labels and settings.is_worn_out(inventory.write_counts[label])
    ]:
        yield f"worn out: {join_words(worn_out_labels)}"
    for tier in find_exhausted_tiers(timeline):
        if has_unknown_labels(timeline, tier):
            yield f"it is not known which {tier.every}ly archive labels are blank, so use `record blank LABEL...`"
        else:
            yield f"no label is left for the {tier.every}ly archives, so add some to `media` in their [[archive]] table"


def _iter_rotation_warnings(timeline: Timeline) -> Iterator[str]:
    """Yield warnings if `timeline` has no writable medium, or a level or archive due for over `MAX_DAYS_DUE` days."""
    today = timeline.today
    last_day = today if timeline.get_day_result(today).confirmed_labels else today - DAY
    replay = timeline.replay_to_day(last_day)
    if due_level := replay.due_level:
        # The selection gives archives priority, so archive days are not counted.
        day_results = timeline.iter_results_between(due_level.first_due_date, last_day)
        due_days = [
            day_result.calendar_day.date
            for day_result in day_results
            if day_result.selection and day_result.selection.cause is not SelectionCause.ARCHIVE
        ]
        if len(due_days) > MAX_DAYS_DUE:
            label = get_due_pool_medium(replay.inventory, due_level)
            yield (
                f"{label} has been due since {format_date(due_level.date)}, "
                "and the medium due has not been written for "
                f"{len(due_days):,} backup days, so load {label}, or record it as held if it is broken"
            )
    yield from _iter_overdue_archive_warnings(timeline, replay, last_day)
    if _is_next_backup_blocked(timeline):
        yield "no medium may be written"


def _iter_overdue_archive_warnings(timeline: Timeline, replay: Replay, last_day: date) -> Iterator[str]:
    """Yield a warning if `replay`, which is at `last_day`, has had an archive due for over `MAX_DAYS_DUE` days."""
    if archive := replay.due_archive:
        day_results = timeline.iter_results_between(archive.period_end, last_day)
        due_day_count = sum(day_result.selection is not None for day_result in day_results)
        if due_day_count > MAX_DAYS_DUE:
            yield (
                f"the archive of {format_date(archive.period_end)} has not been made for {due_day_count:,} backup "
                f"days, so load {archive.label}"
            )


def _is_next_backup_blocked(timeline: Timeline) -> bool:
    """Return whether the next backup in `timeline` whose time has not passed has no writable medium."""
    day_results = timeline.iter_results_between(max(timeline.today, timeline.last_elapsed_day + DAY))
    selection = next((day_result.selection for day_result in day_results if day_result.selection), None)
    return selection is not None and selection.medium is None
