"""Selects a day's medium: the Hanoi sequence, catch-up of a due level, and substitutes."""

from collections.abc import Collection
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from hanoi_rotation.core.engine.calendar_day import ScheduledArchive
from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.model.records import BackupIntegrity, State, get_backup_integrity
from hanoi_rotation.puzzle.solver import count_disk_moves, get_moved_disk


class SelectionCause(StrEnum):
    """The cause for which a medium was selected."""

    TURN = "turn"  # its level is due, today or since an earlier day
    ARCHIVE = "archive"
    NEWEST = "newest"  # a substitute, because the medium that is due has the newest backup
    UNCONFIRMED = "unconfirmed"  # a substitute, because the due medium may have the newest backup
    HELD = "held"  # a substitute, because the due medium is on hold
    LOST = "lost"  # a substitute, because the due medium is lost
    OFFSITE = "off-site"  # a substitute, because the due medium is recorded as off-site
    FAILURES = "failures"  # a substitute, because the last two attempts failed
    EXTRA_DAY = "extra day"  # a substitute, because no medium is due


class DueLevel(NamedTuple):
    """The highest level that has become due and has not been written."""

    level: int
    number: int  # the number of the backup day on which `level` became due
    first_due_date: date  # the first day from which some level has been due continuously
    date: date  # the day on which `level` became due


class MediumSelection(NamedTuple):
    """The medium that was selected for a day, and the cause."""

    medium: str | None  # None if no medium may be written
    cause: SelectionCause
    due_medium: str  # the label that is due, even if a substitute is selected; "" if none is due
    due_date: date  # the day on which `due_medium` became due
    clears_due_level: bool = False  # any successful backup clears the due level
    archive: ScheduledArchive | None = None  # set if `cause` is `ARCHIVE`


def get_backup_level(number: int, top_level: int) -> int:
    """Return the level of backup `number`, in a rotation whose highest level is `top_level`."""
    return min(get_moved_disk(number), top_level) if number else top_level


def get_turn_interval(level: int, top_level: int) -> int:
    """Return the number of backups between two turns of `level`.

    The levels `top_level` and `top_level - 1` have the same interval.
    """
    return 1 << min(level, top_level - 1)


def get_due_pool_medium(inventory: Inventory, due_level: DueLevel) -> str:
    """Return the label that is due in the pool that `inventory` has for `due_level`."""
    pool = inventory.pools[due_level.level - 1]
    if len(pool) == 1:
        return pool[0]
    # The top level also takes the moves of every larger disk.
    largest_disk = due_level.number.bit_length() if due_level.level == len(inventory.pools) else due_level.level
    turn_count = sum(count_disk_moves(disk, due_level.number) for disk in range(due_level.level, largest_disk + 1))
    return pool[(turn_count - 1) % len(pool)]


def is_archive_written(inventory: Inventory, archive: ScheduledArchive) -> bool:
    """Return whether `inventory` has a backup for `archive`. An incomplete backup does not count."""
    backups = inventory.contents[archive.label].list_backups() if archive.label in inventory.contents else ()
    # Damage is detected later, and must not change the selection for earlier days.
    intact_backups = (
        backup for backup in backups if get_backup_integrity(backup.record, damaged_ids=()) is BackupIntegrity.GOOD
    )
    return any(backup.date >= archive.period_end or not archive.is_reused for backup in intact_backups)


def select_medium(inventory: Inventory, due_level: DueLevel, archive: ScheduledArchive | None) -> MediumSelection:
    """Return the selection for `inventory`: `archive` if due and writable, else the medium of `due_level`.

    A substitute is selected instead if the due medium is out of service, has the newest backup or is recorded as
    off-site, or after repeated failures.
    """
    has_repeated_failures = inventory.has_repeated_failures
    newest_label = inventory.newest_label
    if archive and not (
        has_repeated_failures
        or is_archive_written(inventory, archive)
        or archive.label in inventory.out_of_service
        or archive.label in inventory.recorded_offsite_labels
        or archive.label == newest_label
    ):
        return MediumSelection(
            archive.label, SelectionCause.ARCHIVE, archive.label, archive.period_end, archive=archive
        )
    due_medium = get_due_pool_medium(inventory, due_level)
    if cause := _find_protection_cause(inventory, due_medium):
        return MediumSelection(select_substitute(inventory), cause, due_medium, due_level.date, clears_due_level=True)
    if has_repeated_failures:
        return MediumSelection(
            select_substitute(inventory),
            SelectionCause.FAILURES,
            due_medium,
            due_level.date,
            clears_due_level=due_medium == inventory.last_failed_label,
        )
    return MediumSelection(due_medium, SelectionCause.TURN, due_medium, due_level.date)


def _find_protection_cause(inventory: Inventory, label: str) -> SelectionCause | None:
    """Return the cause that excludes `label` from selection in `inventory`, or None if it can be selected."""
    if state := inventory.out_of_service.get(label):
        return SelectionCause.HELD if state is State.HELD else SelectionCause.LOST
    if label in inventory.newest_candidates:
        return SelectionCause.UNCONFIRMED
    if inventory.has_newest_backup(label):
        return SelectionCause.NEWEST
    return SelectionCause.OFFSITE if label in inventory.recorded_offsite_labels else None


def select_extra_day_medium(inventory: Inventory, due_level: DueLevel | None, day: date) -> MediumSelection:
    """Return the selection from `inventory` for the extra day `day`: for `due_level` if set, else a substitute."""
    if due_level:
        return select_medium(inventory, due_level, archive=None)
    return MediumSelection(select_substitute(inventory), SelectionCause.EXTRA_DAY, due_medium="", due_date=day)


def select_substitute(inventory: Inventory, excluded_labels: Collection[str] = ()) -> str | None:
    """Return the first writable label of `inventory`, in level order, that is not in `excluded_labels`, or None.

    After repeated failures, blank media are preferred, and the medium that failed last has the lowest priority.
    """
    candidates = (
        label
        for label in inventory.levels
        if inventory.can_overwrite(label)
        and label not in excluded_labels
        and label not in inventory.recorded_offsite_labels
    )
    if not inventory.has_repeated_failures:
        return next(candidates, None)
    return min(
        candidates, key=lambda label: (label == inventory.last_failed_label, label in inventory.contents), default=None
    )
