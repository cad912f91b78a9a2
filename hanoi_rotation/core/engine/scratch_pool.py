"""The scratch pool: the unused labels in a list with `reuse = false`, and their allocation to archives."""

from copy import copy
from datetime import date
from typing import Self

from hanoi_rotation.core.engine.archive_label_index import ArchiveLabelIndex
from hanoi_rotation.core.engine.calendar_day import CalendarDay, ScheduledArchive
from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.engine.media_selection import is_archive_written
from hanoi_rotation.core.model.records import KeptRecord


class ScratchPool:
    """Tracks the labels that permanent archives have used. The replay updates it day by day."""

    def __init__(self, label_index: ArchiveLabelIndex) -> None:
        self.label_index = label_index
        self._used_labels: set[str] = set()  # each has, or may have, a backup
        self._first_backup_days: dict[str, date] = {}  # by label, the day of its first complete backup
        self._attempted_labels: dict[date, tuple[str, ...]] = {}  # by `period_end`; only that archive may reuse them

    def copy(self) -> Self:
        """Return a copy that can be changed independently."""
        clone = copy(self)
        clone._used_labels, clone._first_backup_days = set(self._used_labels), dict(self._first_backup_days)
        clone._attempted_labels = dict(self._attempted_labels)
        return clone

    def is_scratch(self, label: str) -> bool:
        """Return whether `label` is known never to have had a backup. It may be out of service."""
        return label not in self._used_labels and label not in self.label_index.unknown_labels

    def has_had_backup(self, label: str) -> bool:
        """Return whether `label` has had a complete backup, even if it has been lost or replaced since."""
        return label in self._first_backup_days

    def attach_listed_labels(self, archive: ScheduledArchive, calendar_day: CalendarDay) -> ScheduledArchive:
        """Return `archive` with `listed_labels` set to the single-use labels of its tier on `calendar_day`, if any."""
        if archive.is_reused or calendar_day.date <= self.label_index.last_preallocated_day:
            return archive
        tier = calendar_day.revision.find_archive_tier(archive.months)
        if tier is None or not tier.single_use_labels:
            return archive
        pattern_label = tier.get_label_for_date(archive.period_end)
        return archive._replace(label=pattern_label, is_single_use=False, listed_labels=tier.single_use_labels)

    def select_label(self, archive: ScheduledArchive, inventory: Inventory) -> ScheduledArchive:
        """Return `archive` with the label that contains it in `inventory`, or else the label for its next attempt.

        The latter is the label of an earlier attempt, or the first scratch label. If there is neither, `archive` is
        returned unchanged.
        """
        attempted_labels = [
            label for label in self._attempted_labels.get(archive.period_end, ()) if label in self._used_labels
        ]
        for attempted_archive in map(archive.replace_label, attempted_labels):
            if is_archive_written(inventory, attempted_archive):
                return attempted_archive
        repeatable_labels = (
            label for label in attempted_labels if label in archive.listed_labels and not self.has_had_backup(label)
        )
        unavailable_labels = inventory.recorded_offsite_labels.union(inventory.out_of_service)
        for labels in (repeatable_labels, filter(self.is_scratch, archive.listed_labels)):
            if label := next((label for label in labels if label not in unavailable_labels), None):
                return archive.replace_label(label)
        return archive

    def accepts_label(self, archive: ScheduledArchive, label: str, day: date) -> bool:
        """Return whether a write to `label` on `day` is an attempt at the permanent `archive`."""
        if archive.is_reused or not self._is_first_use(label, day):
            return False
        if label == archive.label or label in archive.listed_labels:
            return True
        # The label may have been removed from the list since.
        return any(
            (record.medium, record.period_end) == (label, archive.period_end)
            for record in self.label_index.kept_records.get(day, ())
        )

    def reserve_label(self, label: str, period_end: date | None) -> None:
        """Remove `label` from the pool. The archive of `period_end`, unless that is None, may be retried on it."""
        self._used_labels.add(label)
        if period_end and label not in (attempted_labels := self._attempted_labels.get(period_end, ())):
            self._attempted_labels[period_end] = (*attempted_labels, label)

    def register_complete_backup(self, label: str, day: date) -> None:
        """Register a complete backup on `label` on `day`."""
        self._first_backup_days.setdefault(label, day)

    def release_label(self, label: str, day: date) -> None:
        """Return `label`, which is blank on `day`, to the pool, unless it had a backup on an earlier day."""
        if self._is_first_use(label, day):
            self._used_labels.discard(label)
            self._first_backup_days.pop(label, None)

    def apply_reservations(self, day: date) -> None:
        """Reserve the labels that the journal has as used on `day`, although no write to them is recorded."""
        for label, period_end in self.label_index.reservations.get(day, ()):
            self.reserve_label(label, period_end)

    def find_kept_record(self, day: date) -> KeptRecord | None:
        """Return the record with the label that was selected on `day`, or None if the journal has none."""
        kept_records = self.label_index.kept_records.get(day)
        return kept_records[-1] if kept_records else None

    def _is_first_use(self, label: str, day: date) -> bool:
        return self._first_backup_days.get(label, day) == day
