"""The state of all media at one point of a replay: which are in the rotation, and which backups they contain."""

import datetime
from copy import copy
from datetime import date
from typing import NamedTuple, Self, assert_never

from hanoi_rotation.core.model.records import (
    SUCCESS_STATUSES,
    BlankRecord,
    DoneRecord,
    ErasedRecord,
    HeldRecord,
    LostRecord,
    MediaStateRecord,
    NewestRecord,
    ReleasedRecord,
    ReplacedRecord,
    State,
    Status,
    TestedRecord,
)
from hanoi_rotation.core.model.settings import Pools


class BackupChain(NamedTuple):
    """The last backup on a medium, with the `predecessors` that it was appended to."""

    date: date
    status: Status
    level: int | None  # the level of the medium when the backup was written
    record: DoneRecord | None = None
    is_appended: bool = False
    predecessors: tuple[BackupChain, ...] = ()  # oldest first

    def list_backups(self) -> tuple[BackupChain, ...]:
        """Return all backups on the medium, oldest first."""
        return (*self.predecessors, self)

    def list_dates(self) -> tuple[datetime.date, ...]:
        return tuple(backup.date for backup in self.list_backups())


class Inventory:
    """The position, contents and state of every medium. The replay updates it day by day."""

    def __init__(self) -> None:
        self.configured_pools: Pools = ()  # the labels as the config lists them
        self.pools: Pools = ()  # the media in those positions now, after any replacements
        self.levels: dict[str, int] = {}  # by label, for the media in the rotation, in config order
        self.contents: dict[str, BackupChain] = {}  # oldest first
        self.last_reset_dates: dict[str, date] = {}  # by label: the last overwrite, loss or replacement
        self.write_counts: dict[str, int] = {}  # has a key for every medium that was ever used
        self.out_of_service: dict[str, State] = {}  # held or lost
        self.erased_labels: frozenset[str] = frozenset()  # an unsuccessful write destroyed their backup
        self.newest_candidates: frozenset[str] = frozenset()  # may have the newest backup, while a question is open
        self.recorded_offsite_labels: frozenset[str] = frozenset()  # excluded from media selection
        self.consecutive_failures = 0  # the number of failed attempts since the last successful full backup
        self.last_failed_label: str | None = None
        self._replacements: dict[str, str] = {}  # the replacement in each position that has one
        self._former_labels: dict[str, tuple[str, ...]] = {}  # by label, its predecessors in [[change]] swaps
        self._destroyed_chains: list[tuple[str, BackupChain]] | None = None

    def copy(self) -> Self:
        clone = copy(self)
        clone.contents, clone.write_counts, clone.out_of_service = (
            dict(self.contents),
            dict(self.write_counts),
            dict(self.out_of_service),
        )
        clone.last_reset_dates, clone._replacements = dict(self.last_reset_dates), dict(self._replacements)
        clone._former_labels = dict(self._former_labels)
        return clone

    @property
    def newest_label(self) -> str | None:
        """The label of the medium that contains the newest backup, or None if all are blank."""
        return next(reversed(self.contents), None)

    @property
    def has_repeated_failures(self) -> bool:
        """Whether the last two attempts both failed."""
        return self.consecutive_failures >= 2

    @property
    def lost_labels(self) -> list[str]:
        return [label for label, state in self.out_of_service.items() if state is State.LOST]

    def has_newest_backup(self, label: str) -> bool:
        """Return whether `label` has the newest backup, or may have it: under a former label, or as a candidate."""
        newest_label = self.newest_label
        if label == newest_label or label in self.newest_candidates:
            return True
        return newest_label not in self.levels and newest_label in self._former_labels.get(label, ())

    def swap_label(self, old_label: str, new_label: str) -> None:
        """Register that a [[change]] put `new_label` in the position of `old_label`. Both may name the same medium."""
        old_label = self.get_current_label(old_label)
        self._former_labels[new_label] = (*self._former_labels.get(old_label, ()), old_label)

    def can_overwrite(self, label: str) -> bool:
        """Return whether `label` is in the rotation, is in service, and does not have the newest backup."""
        return label in self.levels and label not in self.out_of_service and not self.has_newest_backup(label)

    def get_last_backup_date(self, label: str | None) -> date | None:
        """Return the date of the last backup on `label`, or None if the medium is blank."""
        return self.contents[label].date if label in self.contents else None

    def list_backup_dates(self, label: str | None) -> tuple[date, ...]:
        """Return the dates of all backups on `label`, oldest first."""
        return self.contents[label].list_dates() if label in self.contents else ()

    def list_done_records(self, label: str) -> list[DoneRecord]:
        """Return the `done` records of the backups on `label`, oldest first."""
        backups = self.contents[label].list_backups() if label in self.contents else ()
        return [backup.record for backup in backups if backup.record]

    def get_current_label(self, original_label: str) -> str:
        """Return the label that is now in the position of `original_label`, after any replacements."""
        return self._replacements.get(original_label, original_label)

    def assign_levels(self, configured_pools: Pools) -> None:
        """Set `pools` and `levels` from `configured_pools`, with the replacements applied."""
        self.configured_pools = configured_pools
        self.pools = tuple(tuple(map(self.get_current_label, pool)) for pool in configured_pools)
        self.levels = {label: level for level, pool in enumerate(self.pools, 1) for label in pool}
        self.write_counts.update({label: 0 for label in self.levels if label not in self.write_counts})

    def apply_full_backup(self, label: str, day: date, status: Status, record: DoneRecord | None = None) -> None:
        """Apply a full backup to `label` on `day`, which `record` describes unless it is None.

        The previous contents are destroyed, even if `status` is a failure.
        """
        had_backup = label in self.contents or label in self.erased_labels
        self._clear_contents(label, day)
        if status not in SUCCESS_STATUSES:
            if had_backup:
                self.erased_labels |= {label}
            self.register_failure(label)
            return
        self.write_counts[label] = self.write_counts.get(label, 0) + 1
        self.contents[label] = BackupChain(day, status, self.levels.get(label), record)
        self.consecutive_failures = 0
        self._return_to_service(label)

    def register_failure(self, label: str) -> None:
        """Count a failed attempt on `label`, without changing its contents."""
        self.write_counts[label] = self.write_counts.get(label, 0) + 1
        self.consecutive_failures += 1
        self.last_failed_label = label

    def append_backup(self, record: DoneRecord) -> None:
        """Add the backup of `record` to the chain on `record.medium`."""
        label, day = record.medium, record.day
        previous_chain = self.contents.pop(label, None)
        predecessors = (
            (*previous_chain.predecessors, previous_chain._replace(predecessors=())) if previous_chain else ()
        )
        self.contents[label] = BackupChain(
            day, Status.DONE, self.levels.get(label), record, is_appended=True, predecessors=predecessors
        )
        self.write_counts[label] = self.write_counts.get(label, 0) + 1
        self._return_to_service(label)

    def erase_backups(self, record: ErasedRecord) -> None:
        """Remove `record.backups` from `record.medium`, which keeps its other backups."""
        previous_chain = self.contents.get(record.medium)
        if previous_chain is None:
            return
        remaining_backups = [
            backup
            for backup in previous_chain.list_backups()
            if not (backup.record and backup.record.id in record.backups)
        ]
        if not remaining_backups:
            self._clear_contents(record.medium, record.day)
            self.erased_labels |= {record.medium}
            return
        self.contents[record.medium] = remaining_backups[-1]._replace(predecessors=tuple(remaining_backups[:-1]))
        if remaining_backups[-1].date != previous_chain.date:  # the medium's last backup is now an older one
            self.contents = dict(sorted(self.contents.items(), key=lambda item: item[1].date))

    def mark_newest_backup(self, record: NewestRecord) -> None:
        """Mark `record.medium` as having the newest backup, unless a backup was recorded after `record`."""
        newest_chain = self.contents[self.newest_label] if self.newest_label else None
        if not (newest_chain and newest_chain.record and newest_chain.record.at > record.at):
            previous_chain = self.contents.pop(record.medium, None)
            assumed_chain = BackupChain(record.backup_date, Status.ASSUMED, self.levels.get(record.medium))
            self.contents[record.medium] = (
                previous_chain if previous_chain and previous_chain.date == record.backup_date else assumed_chain
            )
            self.write_counts.setdefault(record.medium, 1)

    def apply_state_record(self, record: MediaStateRecord) -> None:
        """Apply `record`, which holds, releases, loses or replaces media. A `TestedRecord` changes nothing."""
        match record:
            case HeldRecord():
                self.out_of_service = dict.fromkeys(record.media, State.HELD) | self.out_of_service
            case ReleasedRecord():
                for label in record.media:
                    if self.out_of_service.get(label) is State.HELD:
                        del self.out_of_service[label]
            case LostRecord():
                self.out_of_service[record.medium] = State.LOST
                self._clear_contents(record.medium, record.day)
            case ReplacedRecord(listed=True):
                self._former_labels.pop(record.new or record.medium, None)
            case ReplacedRecord():
                self._replace_medium(record.medium, record.new)
                self._clear_contents(record.new or record.medium, record.day)
            case BlankRecord():
                self.last_reset_dates |= dict.fromkeys(record.media, record.day)
            case TestedRecord():
                pass
            case _:
                assert_never(record)

    def track_destroyed_backups(self) -> list[tuple[str, BackupChain]]:
        """Return a list to which (label, chain) is appended for every chain that is destroyed after this call."""
        self._destroyed_chains = []
        return self._destroyed_chains

    def _return_to_service(self, label: str) -> None:
        """Remove `label` from `out_of_service` if its state is `State.LOST`."""
        if self.out_of_service.get(label) is State.LOST:
            del self.out_of_service[label]

    def _clear_contents(self, label: str, day: date) -> None:
        """Remove all backups from `label`, and store `day` in `last_reset_dates`."""
        self.last_reset_dates[label] = day
        if self.newest_candidates or self.erased_labels:
            self.newest_candidates -= {label}
            self.erased_labels -= {label}
        previous_chain = self.contents.pop(label, None)
        if previous_chain and self._destroyed_chains is not None:
            self._destroyed_chains.append((label, previous_chain))

    def _replace_medium(self, old_label: str, new_label: str | None) -> None:
        """Put a blank medium in the position of `old_label`, under `new_label` unless that is None."""
        self.out_of_service.pop(old_label, None)
        if new_label:
            original_label = next(
                (original_label for original_label, label in self._replacements.items() if label == old_label),
                old_label,
            )
            self._replacements[original_label] = new_label
            self.assign_levels(self.configured_pools)
            return
        self.write_counts[old_label] = 0
        if self.last_failed_label == old_label:
            self.last_failed_label = None
