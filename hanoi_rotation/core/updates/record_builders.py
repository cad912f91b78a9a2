"""Builds a journal record from the arguments of `record`. Ambiguous arguments raise `UsageError`."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Literal, NamedTuple

from hanoi_rotation.core.engine.labels import list_label_swaps
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_count, format_date, format_suggestion, join_words
from hanoi_rotation.core.model.label_text import normalize_label, validate_label_text
from hanoi_rotation.core.model.records import (
    AssumedRecord,
    BlankRecord,
    CommonFields,
    DoneRecord,
    FailedRecord,
    HeldRecord,
    LostRecord,
    MissedRecord,
    MissedTripRecord,
    OffsiteRecord,
    OnsiteRecord,
    RecordOrigin,
    ReleasedRecord,
    ReplacedRecord,
    StartedRecord,
    Status,
    TestedRecord,
    UndoableRecord,
    UndoRecord,
)
from hanoi_rotation.core.queries.in_doubt import compute_doubts
from hanoi_rotation.core.queries.label_lookup import (
    find_label,
    find_pending_edit_label,
    format_pending_label_message,
    list_known_labels,
    list_reused_archive_labels,
)
from hanoi_rotation.core.queries.pending_write import find_pending_write
from hanoi_rotation.core.queries.schedule import (
    find_due_medium,
    find_early_write_day,
    find_last_open_day_result,
)
from hanoi_rotation.core.updates.record_validation import (
    format_undo_commands,
    is_already_recorded,
    list_records_to_undo,
    validate_system_clock,
)
from hanoi_rotation.errors import UsageError
lazy from hanoi_rotation.core.updates.location_records import resolve_missed_trip_day

Event = Literal[
    "started",
    "done",
    "failed",
    "missed",
    "lost",
    "held",
    "released",
    "replaced",
    "tested",
    "blank",
    "missed-trip",
    "onsite",
    "offsite",
    "undo",
]
MAX_NOTE_LENGTH = 10_000
DATE_OPTION_HINT = "Give the day with --date, such as --date yesterday or --date 2027-01-04."
DATE_PATTERN = r"yesterday|today|tomorrow|\d+[-/.]\d+[-/.]\d+"
LABEL_REQUIRED_MESSAGE = "Give the label of the medium that was written."


class RecordRequest(NamedTuple):
    """The raw arguments of `record`."""

    event: str
    labels: tuple[str, ...]
    origin: RecordOrigin
    day: date | None = None
    note: str = ""
    include_all_media: bool = False
    is_append: bool = False
    is_new_medium: bool = False


def build_request_fields(timeline: Timeline, request: RecordRequest, day: date | None = None) -> CommonFields:
    """Return the common fields of the record for `request` on `day`, which is today by default."""
    day = day or timeline.today
    note = request.note.encode(errors="backslashreplace").decode()  # a file name in it may have surrogates
    return request.origin.build_common_fields(day, timeline.calendar.get_day(day).number, note)


def resolve_known_label(timeline: Timeline, raw_label: str) -> str:
    """Return the known label that matches `raw_label`, or raise `UsageError` with the rotation's labels."""
    label = find_label(timeline, raw_label)
    if label is None:
        if find_pending_edit_label(timeline, raw_label):
            raise UsageError(format_pending_label_message(raw_label))
        raise UsageError(_format_unknown_medium_error(timeline, raw_label))
    return label


def _format_unknown_medium_error(timeline: Timeline, raw_label: str) -> str:
    hint, rotation_labels = (
        format_suggestion(raw_label, list_known_labels(timeline)),
        join_words(timeline.compute_current_inventory().levels),
    )
    return f"There is no medium {raw_label!r}.{hint} The rotation has {rotation_labels}."


def resolve_or_validate_label(timeline: Timeline, raw_label: str) -> str:
    """Return the known label that matches `raw_label`, or else `raw_label` validated as a new label."""
    try:
        return find_label(timeline, raw_label) or validate_label_text(raw_label)
    except ValueError as error:
        raise UsageError(f"{raw_label!r} cannot be a label. {error}") from None


def _resolve_backup_day(timeline: Timeline, request: RecordRequest, *, is_start: bool = False) -> date:
    """Return the backup day that `request` refers to, or raise `UsageError` if it is ambiguous.

    Before `backup_at`, `request.day` may be omitted only with `is_start`, or if today has an unfinished write.
    """
    today, day = timeline.today, request.day
    has_begun = is_start or timeline.last_elapsed_day == today or find_pending_write(timeline, deadline=None, day=today)
    if day is None and not has_begun:
        last_result = find_last_open_day_result(timeline, today)
        backup_time = timeline.settings.day_schedule.backup_at
        due_status_text = (
            f"Today's is not due until {backup_time:%H:%M}."
            if timeline.calendar.get_day(today).is_open
            else "None is due today."
        )
        last_day_hint = f"--date {last_result.calendar_day.date} for the last backup day or " if last_result else ""
        raise UsageError(f"Which backup? {due_status_text} Add {last_day_hint}--date {today} for today.")
    return timeline.settings.validate_date_range(day or today)


def _resolve_written_label(timeline: Timeline, request: RecordRequest) -> str | None:
    """Return the label of the write in `request`, or None if `request.labels` is empty.

    Raise `UsageError` if the label is unknown and `request.is_new_medium` is False.
    """
    if not request.labels:
        return None
    raw_label = request.labels[0]
    # The operator may have followed a [[change]] that is not applied, so its labels must be recordable.
    if timeline.newest_unknown_since and (label := find_pending_edit_label(timeline, raw_label)):
        return label
    if request.is_new_medium or find_label(timeline, raw_label) or find_pending_edit_label(timeline, raw_label):
        return (
            resolve_or_validate_label(timeline, raw_label)
            if request.is_new_medium
            else resolve_known_label(timeline, raw_label)
        )
    if re.fullmatch(DATE_PATTERN, raw_label, re.IGNORECASE):
        raise UsageError(f"There is no medium {raw_label!r}. {DATE_OPTION_HINT}")
    hint = "For a medium from outside the rotation, add --new."
    if timeline.settings.list_single_use_labels():
        hint += " For a new archive tape, add its label to `media` under [[archive]], and then record it again."
    raise UsageError(f"{_format_unknown_medium_error(timeline, raw_label)} {hint}")


def build_write_record(
    record_type: type[StartedRecord | DoneRecord | FailedRecord], timeline: Timeline, request: RecordRequest
) -> UndoableRecord:
    """Return a `record_type` instance for `request`. A result without a date completes the pending `StartedRecord`."""
    label = _resolve_written_label(timeline, request)
    pending_write = find_pending_write(timeline, deadline=timeline.last_elapsed_day)
    if (
        record_type is not StartedRecord
        and request.day is None
        and pending_write
        and label in (None, pending_write.medium)
    ):
        day = pending_write.day
    else:
        day = _resolve_backup_day(timeline, request, is_start=record_type is StartedRecord)
    unfinished_write = find_pending_write(timeline, deadline=None, day=day)
    is_append, is_non_destructive = request.is_append, False
    if (
        unfinished_write and record_type is not StartedRecord and label in (None, unfinished_write.medium)
    ):  # the result belongs to `unfinished_write`
        medium, early_turn_day, is_append, is_non_destructive = (
            unfinished_write.medium,
            unfinished_write.early_for,
            unfinished_write.append,
            unfinished_write.non_destructive,
        )
    elif is_append:
        if label is None:
            raise UsageError(LABEL_REQUIRED_MESSAGE)
        medium, early_turn_day = label, None
    else:
        medium = label or _resolve_default_label(timeline, day)
        # A backup on a day off can be an early write only if the job records `started` events or appends.
        may_be_early = record_type is StartedRecord or any(
            isinstance(write_record, StartedRecord) or write_record.append
            for write_record in timeline.journal_index.writes
        )
        early_turn_day = find_early_write_day(timeline, day, medium) if may_be_early else None
    return record_type(
        **build_request_fields(timeline, request, day),
        medium=medium,
        extra=not timeline.calendar.get_day(day).is_open,
        append=is_append,
        is_external=find_label(timeline, medium) is None,
        early_for=early_turn_day,
        non_destructive=is_non_destructive,
    )


def _resolve_default_label(timeline: Timeline, day: date) -> str:
    """Return the label that is due on `day`, as the default for a write without a label.

    Raise `UsageError` if another medium may have been written.
    """
    if timeline.newest_unknown_since:
        raise UsageError(LABEL_REQUIRED_MESSAGE)
    day_result, records = timeline.get_day_result(day), timeline.journal_index.records_by_day.get(day, ())
    past_day_record = timeline.journal_index.past_day_records.get(day)
    scheduled_label = (
        past_day_record.medium
        if isinstance(past_day_record, AssumedRecord)
        else day_result.selection and day_result.selection.medium
    )
    due_label = (
        scheduled_label if day_result.status is Status.DONE or day < timeline.today else find_due_medium(timeline, day)
    )
    is_retry = any(isinstance(record, FailedRecord | StartedRecord) for record in records)
    if due_label is None:
        raise UsageError(f"No medium was due on {format_date(day)}. To record a backup anyway, give its label.")
    is_out_of_service = due_label in timeline.replay_until_write(day).inventory.out_of_service
    if day < timeline.today or is_retry or is_out_of_service or day_result.medium not in (None, due_label):
        raise UsageError(f"Give the label that was used. The medium due on {format_date(day)} is {due_label}.")
    return due_label


def build_missed_record(timeline: Timeline, request: RecordRequest) -> MissedRecord:
    """Return the `missed` record for `request`.

    Raise `UsageError` if the day has a write, or has neither a backup due nor a question.
    """
    day = _resolve_backup_day(timeline, request)
    day_result = timeline.get_day_result(day)
    # `accept` can leave an assumed archive on a day that has no backup due.
    has_expected_backup = day_result.selection is not None or day_result.status is Status.ASSUMED
    if (not has_expected_backup or day_result.early_backup_date) and day not in timeline.journal_index.questions:
        raise UsageError(f"No backup was due on {format_date(day)}, so none was missed.")
    if write_records := [write_record for write_record in timeline.journal_index.writes if write_record.day == day]:
        undo_commands = format_undo_commands(timeline, write_records)
        raise UsageError(
            f"A write is recorded for {format_date(day)}. If that was a mistake, cancel it:\n{undo_commands}"
        )
    return MissedRecord(**build_request_fields(timeline, request, day), extra=not day_result.calendar_day.is_open)


class EventSpec(NamedTuple):
    """The arguments that an event accepts, its description for --help, and the function that builds its record."""

    argument_syntax: str
    description: str
    min_label_count: int
    max_label_count: int | None  # None means no limit
    accepts_date: bool
    build_record: Callable[[Timeline, RecordRequest], UndoableRecord | UndoRecord]
    accepts_all_option: bool = False  # --all may replace the labels


def build_requested_record(timeline: Timeline, request: RecordRequest) -> UndoableRecord | UndoRecord:
    """Validate `request` against `timeline`, and return its record. Raise `UsageError` if it is invalid."""
    event = request.event.strip().lower()
    if event not in EVENT_SPECS:
        hint = format_suggestion(request.event, EVENT_SPECS)
        raise UsageError(f"{request.event!r} is not an event.{hint} Use {join_words(EVENT_SPECS, 'or')}.")
    _validate_label_count(event, request)
    _validate_options(timeline, event, request)
    validate_system_clock(timeline)
    return EVENT_SPECS[event].build_record(timeline, request)


def _validate_label_count(event: str, request: RecordRequest) -> None:
    """Raise `UsageError` unless `event` accepts the number of labels in `request`."""
    event_spec, label_count = EVENT_SPECS[event], len(request.labels)
    if request.include_all_media:
        is_valid = event_spec.accepts_all_option and not label_count
    else:
        is_valid = event_spec.min_label_count <= label_count and (
            event_spec.max_label_count is None or label_count <= event_spec.max_label_count
        )
    if not is_valid:
        usage = f"record {event} {event_spec.argument_syntax}".strip() + (
            " (or --all)" if event_spec.accepts_all_option else ""
        )
        hints = ["Put quotes around a label with spaces."] if event_spec.max_label_count != 0 else []
        hints += [DATE_OPTION_HINT] if event_spec.accepts_date else []
        arguments_text = format_count(label_count, "argument", "arguments") + (
            " and --all" if request.include_all_media else ""
        )
        raise UsageError(f"`record {event}` got {arguments_text}. Usage: {usage}. {' '.join(hints)}")


def _validate_options(timeline: Timeline, event: str, request: RecordRequest) -> None:
    """Raise `UsageError` unless `event` accepts the options in `request`."""
    if request.day and not EVENT_SPECS[event].accepts_date:
        dated_events = join_words(event_name for event_name in EVENT_SPECS if EVENT_SPECS[event_name].accepts_date)
        raise UsageError(f"Only {dated_events} take --date: {event} takes effect when it is recorded.")
    if request.day and request.day > timeline.today:
        raise UsageError(
            f"--date {request.day} is in the future. Give {timeline.today}, the rotation's current day, or an earlier "
            "one."
        )
    if request.is_append or request.is_new_medium:
        if event not in (StartedRecord.event, DoneRecord.event, FailedRecord.event):
            option = "--new" if request.is_new_medium else "--append"
            raise UsageError(f"Only started, done and failed take {option}, and {event} does not.")
        deadline = None if request.day else timeline.last_elapsed_day
        pending_write = find_pending_write(timeline, deadline=deadline, day=request.day)
        if not (request.labels or pending_write):
            raise UsageError(LABEL_REQUIRED_MESSAGE)
    if len(request.note) > MAX_NOTE_LENGTH:
        raise UsageError(f"--note has {len(request.note):,} characters. Shorten it to at most {MAX_NOTE_LENGTH:,}.")


def _resolve_non_lost_label(timeline: Timeline, raw_label: str) -> str:
    """Return the known label that matches `raw_label`, or raise `UsageError` if it is recorded as lost."""
    label, journal_index = resolve_known_label(timeline, raw_label), timeline.journal_index
    if label in timeline.compute_current_inventory().lost_labels:
        lost_records = [
            record
            for record in journal_index.active_records.values()
            if isinstance(record, LostRecord) and record.medium == label
        ]
        undo_commands = format_undo_commands(timeline, lost_records[-1:])
        replace_command = timeline.command_formatter.format_record_command("replaced", label)
        raise UsageError(
            f"{label} is recorded as lost. If that was a mistake, cancel it:\n{undo_commands}\n"
            f"To put it back as a blank medium:\n  {replace_command}"
        )
    return label


def _build_lost_record(timeline: Timeline, request: RecordRequest) -> LostRecord:
    return LostRecord(
        **build_request_fields(timeline, request), medium=resolve_known_label(timeline, request.labels[0])
    )


def _build_tested_record(timeline: Timeline, request: RecordRequest) -> TestedRecord:
    label, inventory = _resolve_non_lost_label(timeline, request.labels[0]), timeline.compute_current_inventory()
    if label not in inventory.contents and not compute_doubts(timeline, inventory, [label], timeline.today):
        raise UsageError(f"{label} contains no backup, so no restore from it can have worked. Record its backup first.")
    return TestedRecord(**build_request_fields(timeline, request), medium=label)


def _build_hold_record(
    record_type: type[HeldRecord | ReleasedRecord], timeline: Timeline, request: RecordRequest
) -> UndoableRecord:
    labels = [_resolve_non_lost_label(timeline, raw_label) for raw_label in request.labels]
    if request.include_all_media:
        inventory = timeline.compute_current_inventory()
        labels = [
            label
            for label in (
                [*inventory.levels, *list_reused_archive_labels(timeline)]
                if record_type is HeldRecord
                else inventory.out_of_service
            )
            if label not in inventory.lost_labels
        ]
    return record_type(**build_request_fields(timeline, request), media=tuple(dict.fromkeys(labels)))


def _build_blank_record(timeline: Timeline, request: RecordRequest) -> BlankRecord:
    """Return a `blank` record for `request.labels`. Raise `UsageError` unless each is single-use and has no backup."""
    labels = tuple(dict.fromkeys(_resolve_non_lost_label(timeline, raw_label) for raw_label in request.labels))
    replay, single_use_labels = timeline.compute_current_replay(), timeline.settings.list_single_use_labels()
    for label in labels:
        if label not in single_use_labels:
            raise UsageError(
                f"{label} is not in a list of archives with `reuse = false`, and only those are recorded as blank. "
                "For a blank medium that takes the place of another, use `record replaced`."
            )
        if backup_date := replay.inventory.get_last_backup_date(label):
            raise UsageError(f"{label} is not blank: it has the backup of {format_date(backup_date)}.")
        if replay.scratch_pool.has_had_backup(label):
            raise UsageError(f"{label} has had an archive, so it is not used again. Add a new label to the list.")
    return BlankRecord(**build_request_fields(timeline, request), media=labels)


def _build_missed_trip_record(timeline: Timeline, request: RecordRequest) -> MissedTripRecord:
    labels = tuple(dict.fromkeys(resolve_known_label(timeline, raw_label) for raw_label in request.labels))
    day = resolve_missed_trip_day(timeline, request.day, labels)
    return MissedTripRecord(**build_request_fields(timeline, request, day), media=labels)


def _build_location_record(
    record_type: type[OnsiteRecord | OffsiteRecord], timeline: Timeline, request: RecordRequest
) -> UndoableRecord:
    labels = (_resolve_non_lost_label(timeline, raw_label) for raw_label in request.labels)
    return record_type(**build_request_fields(timeline, request), media=tuple(dict.fromkeys(labels)))


def _build_replaced_record(timeline: Timeline, request: RecordRequest) -> ReplacedRecord:
    """Return the `replaced` record for `request`, after validating its old and new label."""
    old_label, raw_label = resolve_known_label(timeline, request.labels[0]), request.labels[-1]
    new_label = (
        None
        if normalize_label(raw_label) == normalize_label(old_label)
        else resolve_or_validate_label(timeline, raw_label)
    )
    is_listed = any(
        swap.day <= timeline.today and (swap.old_label, swap.new_label) == (old_label, new_label)
        for swap in list_label_swaps(timeline.settings)
    )
    record = ReplacedRecord(
        **build_request_fields(timeline, request), medium=old_label, new=new_label, listed=is_listed
    )
    if is_listed or is_already_recorded(timeline, record):
        return record
    settings, rotation_labels = timeline.settings, list(timeline.compute_current_inventory().levels)
    if old_label not in rotation_labels and not settings.is_archive(old_label):
        raise UsageError(f"{old_label} is not in the rotation, which now has {join_words(rotation_labels)}.")
    if new_label is None:
        return record
    if old_label in settings.list_single_use_labels():
        lost_command = timeline.command_formatter.format_record_command("lost", old_label)
        raise UsageError(
            f"Add {new_label} to the list of archives in the config instead. "
            f"So that {old_label} is not used: {lost_command}"
        )
    if settings.is_archive(old_label):
        replace_command = timeline.command_formatter.format_record_command("replaced", old_label)
        raise UsageError(
            f"{old_label} is an archive, so its label cannot change to {new_label}. "
            f"To replace it with a blank medium: {replace_command}"
        )
    if _is_label_in_use(timeline, new_label, old_label):
        raise UsageError(f"The label {new_label} is taken. Give the medium a label that no other has had.")
    return record


def _is_label_in_use(timeline: Timeline, new_label: str, old_label: str) -> bool:
    """Return whether another medium has or had `new_label`, which is requested to replace `old_label`."""
    settings, journal_index = timeline.settings, timeline.journal_index
    revisions = [
        revision for revision in settings.revisions if revision.first_date <= max(timeline.today, settings.start)
    ]
    used_labels = {label for revision in revisions for pool in revision.media for label in pool}
    used_labels.update(
        record.new
        for record in journal_index.active_records.values()
        if isinstance(record, ReplacedRecord) and record.new
    )
    has_other_position = journal_index.get_original_label(new_label) not in (
        new_label,
        journal_index.get_original_label(old_label),
    )
    return new_label in used_labels or has_other_position or settings.is_archive(new_label)


def _build_undo_record(timeline: Timeline, request: RecordRequest) -> UndoRecord:
    """Return the `undo` record for the id in `request.labels`, or else for the last active record."""
    active_records = timeline.journal_index.active_records
    raw_id = request.labels[0].strip().lower() if request.labels else None
    target_record = active_records.get(next(reversed(active_records), "") if raw_id is None else raw_id)
    if target_record is None and raw_id is None:
        raise UsageError("There is no record to undo.")
    if target_record is None:
        log_command = timeline.command_formatter.format_command("log")
        raise UsageError(f"No record has the id {raw_id!r}, or it is already undone. To see the ids: {log_command}")
    if len(list_records_to_undo(timeline.journal_index, [target_record])) > 1:
        undo_commands = format_undo_commands(timeline, [target_record])
        raise UsageError(
            f"Later records depend on record {target_record.id}. To cancel them all, latest first:\n{undo_commands}"
        )
    # After the undo, a config that contains `new_label` would otherwise refer to a nonexistent medium.
    new_label = target_record.new if isinstance(target_record, ReplacedRecord) and not target_record.listed else None
    revisions = (
        revision
        for revision in timeline.raw_settings.revisions
        if revision.first_date <= max(timeline.today, timeline.settings.start)
    )
    keeps_position = any(new_label in revision.list_reusable_labels() for revision in revisions)
    return UndoRecord(
        **build_request_fields(timeline, request), cancels=target_record.id, keeps_position=keeps_position
    )


EVENT_SPECS = {
    StartedRecord.event: EventSpec(
        "[LABEL]", "the write has begun", 0, 1, True, partial(build_write_record, StartedRecord)
    ),
    DoneRecord.event: EventSpec("[LABEL]", "the backup succeeded", 0, 1, True, partial(build_write_record, DoneRecord)),
    FailedRecord.event: EventSpec(
        "[LABEL]", "the write began and failed", 0, 1, True, partial(build_write_record, FailedRecord)
    ),
    MissedRecord.event: EventSpec("", "nothing was written", 0, 0, True, build_missed_record),
    LostRecord.event: EventSpec("LABEL", "gone, broken or wiped", 1, 1, False, _build_lost_record),
    HeldRecord.event: EventSpec(
        "LABEL...",
        "do not overwrite for now",
        1,
        None,
        False,
        partial(_build_hold_record, HeldRecord),
        accepts_all_option=True,
    ),
    ReleasedRecord.event: EventSpec(
        "LABEL...",
        "end the hold",
        1,
        None,
        False,
        partial(_build_hold_record, ReleasedRecord),
        accepts_all_option=True,
    ),
    ReplacedRecord.event: EventSpec("OLD [NEW]", "a blank medium takes its place", 1, 2, False, _build_replaced_record),
    TestedRecord.event: EventSpec("LABEL", "a restore from it worked", 1, 1, False, _build_tested_record),
    BlankRecord.event: EventSpec("LABEL...", "these archive media are unused", 1, None, False, _build_blank_record),
    MissedTripRecord.event: EventSpec(
        "[LABEL...]", "the courier did not come, or did not move these", 0, None, True, _build_missed_trip_record
    ),
    OnsiteRecord.event: EventSpec(
        "LABEL...", "brought here outside the plan", 1, None, False, partial(_build_location_record, OnsiteRecord)
    ),
    OffsiteRecord.event: EventSpec(
        "LABEL...", "taken away outside the plan", 1, None, False, partial(_build_location_record, OffsiteRecord)
    ),
    UndoRecord.event: EventSpec("[ID]", "cancel a record; by default the last", 0, 1, False, _build_undo_record),
}
