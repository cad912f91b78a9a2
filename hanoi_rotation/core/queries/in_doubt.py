"""The media whose contents are in doubt, because they may differ from what the journal records."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from itertools import takewhile
from typing import NamedTuple

from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.engine.journal_index import DayRecord
from hanoi_rotation.core.engine.labels import list_label_swaps
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import (
    BlankRecord,
    DoneRecord,
    DoubtedRecord,
    LostRecord,
    ReplacedRecord,
    StartedRecord,
    Status,
    TestedRecord,
    WriteRecord,
    WriteResultRecord,
    get_record_labels,
)
from hanoi_rotation.core.model.settings import DAY


class Doubt(NamedTuple):
    """The reason why a medium's contents may differ from what the journal records."""

    day: date  # the medium's backups up to this day may have been overwritten
    reason: str


def compute_doubts(
    timeline: Timeline, inventory: Inventory, labels: Collection[str], last_day: date
) -> dict[str, Doubt]:
    """Return the doubts about `labels` in `inventory`, by label, considering the days up to `last_day`.

    A doubt ends when the medium is next written, lost or replaced.
    """
    doubts_by_label = {
        label: doubt for label in labels if (doubt := _find_pre_journal_doubt(timeline, inventory, label))
    }
    known_since_dates = {label: inventory.last_reset_dates.get(label, date.min) for label in labels}
    label_doubt_pairs = [
        *_iter_unrecorded_write_doubts(
            timeline, inventory, min(known_since_dates.values(), default=date.max), last_day
        ),
        *_iter_unfinished_write_doubts(timeline, known_since_dates),
        *_iter_question_doubts(timeline, last_day),
        *_iter_recorded_doubts(timeline, last_day),
        *_iter_offsite_backup_doubts(timeline, inventory),
        *_iter_label_swap_doubts(timeline, labels, last_day),
        *_iter_backdated_change_doubts(timeline, inventory, labels, last_day),
    ]
    for label, doubt in sorted(label_doubt_pairs, key=lambda label_doubt_pair: label_doubt_pair[1].day):
        if label in known_since_dates and known_since_dates[label] <= doubt.day and label not in inventory.lost_labels:
            doubts_by_label[label] = doubt
    return doubts_by_label


def _find_pre_journal_doubt(timeline: Timeline, inventory: Inventory, label: str) -> Doubt | None:
    """Return a doubt if `label` may have been written before the first record of `timeline`, else None."""
    settings, last_lost_journal_day = timeline.settings, timeline.journal_index.in_doubt_until
    has_no_known_state = label not in inventory.last_reset_dates
    full_backup = inventory.contents[label].list_backups()[0] if label in inventory.contents else None
    is_from_lost_days = (
        full_backup is not None and full_backup.status is Status.ASSUMED and full_backup.date <= last_lost_journal_day
    )
    if full_backup is None and label not in inventory.lost_labels and label in timeline.label_index.unknown_labels:
        return Doubt(date.min, "It is not known whether this medium is blank, or has an archive.")
    if is_from_lost_days or (has_no_known_state and last_lost_journal_day >= settings.start):
        return Doubt(
            last_lost_journal_day,
            f"The journal up to {format_date(last_lost_journal_day)} was lost, so nothing confirms this backup.",
        )
    if has_no_known_state and settings.first_number > 1 and label in settings.revisions[0].list_reusable_labels():
        summary = f"The rotation started at number {settings.first_number}"
        return Doubt(date.min, f"{summary}, so this medium may have been written before.")
    return None


def _iter_unrecorded_write_doubts(
    timeline: Timeline, inventory: Inventory, first_day: date, last_day: date
) -> Iterator[tuple[str, Doubt]]:
    """Yield (label, doubt) for each medium that an unrecorded day from `first_day` to `last_day` may have used."""
    for day in _iter_unrecorded_days(timeline, first_day, last_day):
        reason = (
            f"Nothing is recorded for {format_date(day)}. If a backup ran then, it may have overwritten this medium."
        )
        yield from ((label, Doubt(day, reason)) for label in _find_possibly_written_labels(timeline, inventory, day))


def _iter_unfinished_write_doubts(
    timeline: Timeline, known_since_dates: Mapping[str, date]
) -> Iterator[tuple[str, Doubt]]:
    """Yield (label, doubt) for each label in `known_since_dates` whose last change is a write with no result."""
    for label, day in known_since_dates.items():
        last_change = _find_last_change(timeline.journal_index.records_by_day.get(day, ()), label)
        if (
            isinstance(last_change, StartedRecord)
            and not last_change.preserves_existing_backups
            and last_change is not timeline.running_write
        ):
            reason = f"A backup to this medium was started on {format_date(day)}, and no result is recorded."
            yield label, Doubt(day, reason)


def _find_last_change(day_records: Sequence[DayRecord], label: str) -> DayRecord | None:
    """Return the last of `day_records` that changes the contents of `label`, or None."""
    change_records = (
        record
        for record in reversed(day_records)
        if isinstance(record, WriteRecord | LostRecord | ReplacedRecord) and record.medium == label
    )
    return next(change_records, None)


def _iter_question_doubts(timeline: Timeline, last_day: date) -> Iterator[tuple[str, Doubt]]:
    """Yield (label, doubt) for each medium that may have been written, by an unanswered question up to `last_day`."""
    journal_index = timeline.journal_index
    for day, question in journal_index.questions.items():
        if question.candidates and day <= last_day and day not in journal_index.recorded_days:
            doubt = Doubt(day, f"It was never confirmed whether this medium was written on {format_date(day)}.")
            yield from ((label, doubt) for label in ([question.medium] if question.medium else question.candidates))


def _iter_recorded_doubts(timeline: Timeline, last_day: date) -> Iterator[tuple[str, Doubt]]:
    """Yield (label, doubt) for each doubt that is recorded up to the day after `last_day`.

    A restore test, a replacement or a new full backup ends such a doubt.
    """
    journal_index = timeline.journal_index
    if not journal_index.doubted_records and not any(
        isinstance(write_record, WriteResultRecord) and write_record.swapped_for
        for write_record in journal_index.writes
    ):
        return
    doubts_by_label: dict[str, Doubt] = {}
    for record in journal_index.records:
        is_active, is_in_range = record.id in journal_index.active_records, record.day <= last_day + DAY
        resets_contents = isinstance(record, ReplacedRecord) or (isinstance(record, DoneRecord) and not record.append)
        if isinstance(record, DoubtedRecord) and is_in_range:
            doubts_by_label |= dict.fromkeys(record.media, Doubt(record.day, escape_control_characters(record.note)))
        elif isinstance(record, WriteResultRecord) and record.swapped_for and is_active and is_in_range:
            reason = (
                f"This medium was plugged in during the backup of {format_date(record.day)}, "
                "which may have damaged it. Test a restore."
            )
            doubts_by_label[record.swapped_for] = Doubt(record.day, reason)
        elif isinstance(record, TestedRecord | BlankRecord) and is_active:
            for label in get_record_labels(record):
                doubts_by_label.pop(label, None)
        elif is_active and is_in_range and resets_contents:
            label = get_record_labels(record)[-1]
            if label in doubts_by_label and doubts_by_label[label].day <= record.day:
                del doubts_by_label[label]
    yield from doubts_by_label.items()


def _iter_offsite_backup_doubts(timeline: Timeline, inventory: Inventory) -> Iterator[tuple[str, Doubt]]:
    """Yield (label, doubt) for each backup in `inventory` that is assumed, although its medium was off-site."""
    if not timeline.journal_index.trip_log.location_records:
        return
    for label, chain in inventory.contents.items():
        day = chain.list_backups()[0].date
        if (day_result := timeline.get_day_result(day)).was_offsite and day_result.medium == label:
            reason = (
                f"This medium was off-site on {format_date(day)}, when its backup was due. Record that day as "
                "`missed`, or as `done` with the label that was written."
            )
            yield label, Doubt(day, reason)


def _iter_label_swap_doubts(timeline: Timeline, labels: Collection[str], last_day: date) -> Iterator[tuple[str, Doubt]]:
    """Yield (label, doubt) for both labels of each label swap that involves one of `labels`.

    Only `[[change]]` tables up to the day after `last_day` count. A `lost`, `replaced` or `tested` record for either
    label resolves the swap.
    """
    past_swaps = (
        swap for swap in list_label_swaps(timeline.settings) if swap.is_first_use and swap.day <= last_day + DAY
    )
    relevant_swaps = [swap for swap in past_swaps if swap.old_label in labels or swap.new_label in labels]
    if not relevant_swaps:
        return
    records = timeline.journal_index.active_records.values()
    resolution_days = {
        record.medium: record.day
        for record in records
        if isinstance(record, LostRecord | ReplacedRecord | TestedRecord)
    }
    replay = timeline.replay_to_day(relevant_swaps[0].day - DAY)
    for day, old_label, new_label, _ in relevant_swaps:
        is_resolved = any(resolution_days.get(label, date.min) >= day for label in (old_label, new_label))
        if is_resolved or not replay.advance_to_day(day - DAY).inventory.get_last_backup_date(old_label):
            continue
        reason = (
            f"{new_label} replaced {old_label} in the config on {format_date(day)}, and they may be the same medium."
        )
        if timeline.settings.has_journal:
            reason += (
                f" If they are, record {old_label} as lost once {new_label} is written. If they are two media: "
                f"{timeline.command_formatter.format_record_command('replaced', old_label, new_label)}"
            )
        yield from ((label, Doubt(day - DAY, reason)) for label in (old_label, new_label))


def _iter_backdated_change_doubts(
    timeline: Timeline, inventory: Inventory, labels: Collection[str], last_day: date
) -> Iterator[tuple[str, Doubt]]:
    """Yield (label, doubt) for each of `labels` in `inventory.levels`, if a backdated change is not applied.

    Only a change up to `last_day` counts. The operator may have followed it.
    """
    change_day = timeline.newest_unknown_since
    if change_day and change_day <= last_day:
        reason = f"The [[change]] from {format_date(change_day)} is not applied, but the operator may have followed it."
        doubt = Doubt(min(last_day, timeline.last_elapsed_day), reason)
        yield from ((label, doubt) for label in labels if label in inventory.levels)


def _iter_unrecorded_days(timeline: Timeline, first_day: date, last_day: date) -> Iterator[date]:
    """Yield the days from `last_day` back to `first_day` that count as missed only because they have no record."""
    day_results = timeline.iter_results_before(min(last_day, timeline.last_elapsed_day) + DAY)
    for day_result in takewhile(lambda day_result: day_result.calendar_day.date >= first_day, day_results):
        day = day_result.calendar_day.date
        has_no_backup = day_result.status in (Status.MISSED, Status.PLANNED)
        has_selected_medium = day_result.selection and day_result.selection.medium
        if has_no_backup and has_selected_medium and day not in timeline.journal_index.recorded_days:
            yield day


def _find_possibly_written_labels(timeline: Timeline, inventory: Inventory, day: date) -> set[str]:
    """Return the labels that a backup on the unrecorded `day` may have overwritten.

    These are the selected medium, the medium of the optimistic projection, and the medium on the wall calendar.
    """
    selection, projection = timeline.get_day_result(day).selection, timeline.optimistic_projection
    labels = {selection and selection.medium, projection.get_day_result(day).medium}
    newest_label = next(
        (day_result.medium for day_result in projection.iter_results_before(day) if day_result.medium), None
    )
    if original_label := timeline.baseline_projection.get_day_result(day).medium:
        baseline_label = inventory.get_current_label(original_label)
        if baseline_label != newest_label:
            labels.add(baseline_label)
    # The projections do not know which single-use label was selected.
    unselected_single_use_labels = set(timeline.settings.list_single_use_labels()) - {selection and selection.medium}
    return {label for label in labels - unselected_single_use_labels if label}
