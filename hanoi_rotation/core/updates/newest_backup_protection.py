"""Protects the newest backup when past days are recalculated.

Three operations recalculate them: `accept`, an edit in a rotation's trial period, and `record undo --ahead`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.engine.labels import iter_swapped_labels
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import (
    ArchiveRecord,
    AssumedRecord,
    DoubtedRecord,
    NewestRecord,
    Record,
    RecordOrigin,
    Status,
)
from hanoi_rotation.core.model.settings import DAY


@dataclass(frozen=True, order=True)
class Backup:
    """The backup of `date`, on `medium`."""

    date: date
    medium: str


def find_newest_backup(inventory: Inventory) -> Backup | None:
    """Return the newest backup in `inventory`, or None if there is none."""
    return (
        Backup(inventory.contents[inventory.newest_label].date, inventory.newest_label)
        if inventory.newest_label
        else None
    )


def find_newest_backup_before_today(timeline: Timeline) -> Backup | None:
    return find_newest_backup(timeline.replay_to_day(timeline.today - DAY).inventory)


def build_newest_protection_records(
    timeline_before: Timeline,
    timeline_after: Timeline,
    origin: RecordOrigin,
    previous_backup: Backup | None,
    today_label: str | None,
) -> list[Record]:
    """Return the records that protect the newest backup and archive from being overwritten under `timeline_after`.

    `previous_backup` is the newest backup from before today. `today_label` is the medium of today's backup, if its time
    has passed. The job may not have run yet, so that medium stays selected for today if possible. Both backups are then
    protected whether or not the job has run.
    """
    today = timeline_before.today
    # A label at the position of a removed label may identify the same medium.
    renamed_labels = dict(
        iter_swapped_labels(timeline_before.settings.get_revision(today), timeline_after.settings.get_revision(today))
    )
    records: list[Record] = [*_iter_last_archive_records(timeline_before, timeline_after, origin)]
    if previous_backup:
        medium = renamed_labels.get(previous_backup.medium, previous_backup.medium)
        records.append(
            NewestRecord(**origin.build_common_fields(today - DAY), medium=medium, backup_date=previous_backup.date)
        )
    if today_label:
        today_label, timeline_after = (
            renamed_labels.get(today_label, today_label),
            timeline_after.extend_with_records(records),
        )
        day_result, inventory = timeline_after.get_day_result(today), timeline_after.replay_until_write(today).inventory
        will_be_assumed = day_result.status is Status.PLANNED and not timeline_after.is_tracked(today)
        if day_result.status is Status.ASSUMED and (
            inventory.can_overwrite(today_label) or day_result.medium == today_label
        ):
            records.append(
                AssumedRecord(**origin.build_common_fields(today, day_result.calendar_day.number), medium=today_label)
            )
        elif not will_be_assumed and today_label in (*inventory.levels, *timeline_after.settings.list_level_labels()):
            records.append(NewestRecord(**origin.build_common_fields(today), medium=today_label, backup_date=today))
    return records


def iter_doubted_records(
    timelines: Iterable[Timeline], first_day: date, origin: RecordOrigin, reason: str
) -> Iterator[DoubtedRecord]:
    """Yield a `DoubtedRecord` with `reason` for the media with an assumed backup in any of `timelines`.

    Only backups on or after `first_day` count. Yield nothing if there are no such media.
    """
    doubted_labels, last_elapsed_day = set(), date.min
    for timeline in timelines:
        last_elapsed_day = max(last_elapsed_day, timeline.last_elapsed_day)
        for label, backup in timeline.compute_current_inventory().contents.items():
            if backup.status is Status.ASSUMED and backup.date >= first_day:
                doubted_labels.add(label)
    if doubted_labels:
        yield DoubtedRecord(
            **origin.build_common_fields(last_elapsed_day, note=reason), media=tuple(sorted(doubted_labels))
        )


def _iter_last_archive_records(
    timeline_before: Timeline, timeline_after: Timeline, origin: RecordOrigin
) -> Iterator[ArchiveRecord]:
    """Yield a record that pins the last archive of `timeline_before` to its period.

    It prevents `timeline_after` from repeating that archive. For example, April's archive was made on Friday the 28th,
    and the edit makes Sunday the 30th the last backup day.
    """
    archives = (
        day_result.calendar_day.archive
        for day_result in timeline_before.iter_results_before(timeline_before.last_elapsed_day + DAY)
    )
    last_archive = next(filter(None, archives), None)
    write_date = (
        timeline_before.compute_current_inventory().get_last_backup_date(last_archive.label) if last_archive else None
    )
    if last_archive is None or write_date is None or write_date < last_archive.period_end:
        return
    if not last_archive.is_reused:  # `build_archive_preservation_records` handles permanent archives
        return
    # The record only takes effect on a backup day of the new plan.
    day = next(
        (
            day_result.calendar_day.date
            for day_result in timeline_after.iter_results_before(write_date + DAY)
            if day_result.calendar_day.is_open
        ),
        write_date,
    )
    for tier in timeline_after.settings.get_revision(last_archive.period_end).archive:
        if tier.months == last_archive.months and tier.can_generate_label(last_archive.label):
            period_end = (
                min(day, last_archive.period_end)
                if tier.get_period_index(day) >= tier.get_period_index(last_archive.period_end)
                else last_archive.period_end
            )
            yield ArchiveRecord(
                **origin.build_common_fields(max(day, period_end)),
                medium=last_archive.label,
                period_end=period_end,
                months=last_archive.months,
            )
