"""`LegacyRule.PREALLOCATED_LABELS`: the calendar allocates single-use labels. Later days use `scratch_pool`."""

from datetime import date

from hanoi_rotation.core.engine.calendar_day import ScheduledArchive
from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.records import (
    AssumedRecord,
    DoneRecord,
    KeptRecord,
    LostRecord,
    ReplacedRecord,
    WriteRecord,
)
from hanoi_rotation.core.model.settings import ArchiveTier


class PreallocatedLabels:
    """Tracks which single-use labels are used. Its methods must be called for the archives in date order."""

    def __init__(self, journal_index: JournalIndex, last_day: date) -> None:
        """Collect the used labels in `journal_index`. `last_day` is the last day under the legacy rule."""
        self._journal_index = journal_index
        self._kept_archives = {record.medium: record for record in journal_index.kept_records if record.day <= last_day}
        self._loss_dates = _collect_loss_dates(journal_index)
        # Voiding a write that was recorded under clock skew does not make its medium blank.
        effective_ids = {record.id for record in journal_index.records}
        voided_writes = (
            record
            for record in journal_index.all_records
            if isinstance(record, WriteRecord) and record.id not in effective_ids
        )
        written_labels = {write.medium for write in (*journal_index.writes, *voided_writes)}
        self._unavailable_labels = {*written_labels, *self._kept_archives, *self._loss_dates}
        self._allocated_labels: set[str] = set()  # the labels of the archives so far
        self._pending_kept_records = dict(self._kept_archives)  # not yet reached by this calendar

    def allocate_label(
        self, archive: ScheduledArchive, tier: ArchiveTier | None, day: date, *, keep_label: bool
    ) -> ScheduledArchive:
        """Return `archive` of `tier` with its label for `day`, and mark that label as used.

        With `keep_label`, only a recorded backup on another single-use label changes the label.
        """
        label = self._find_recorded_label(tier, day) if tier else None
        if tier and not (label or keep_label):
            label = self._select_label(tier, archive.period_end, day)
        if label:
            archive = archive._replace(label=label, is_single_use=True)
        self._unavailable_labels.add(archive.label)
        self._allocated_labels.add(archive.label)
        self._pending_kept_records.pop(archive.label, None)
        return archive

    def _select_label(self, tier: ArchiveTier, period_end: date, day: date) -> str | None:
        """Return the label for the archive of `period_end`, due on `day`, or None if `tier` has no unused label."""
        if not tier.single_use_labels:
            return None
        for kept_record in reversed(self._pending_kept_records.values()):
            if self._is_same_archive(kept_record, tier, period_end, day):
                return kept_record.medium
        return next((label for label in tier.single_use_labels if label not in self._unavailable_labels), None)

    def _find_recorded_label(self, tier: ArchiveTier, day: date) -> str | None:
        """Return the label of `tier` with a full backup recorded on `day` and no other archive, or None."""
        for record in reversed(self._journal_index.records_by_day.get(day, ())):
            if isinstance(record, DoneRecord) and not record.append and record.medium not in self._allocated_labels:
                kept_record = self._kept_archives.get(record.medium)
                is_available = kept_record.day == day if kept_record else record.medium in tier.single_use_labels
                if is_available:
                    return record.medium
        return None

    def find_unwritten_loss_date(self, archive: ScheduledArchive) -> date | None:
        """Return the day on which `archive.label` was recorded as lost, if it was never written. Otherwise None."""
        if not archive.is_single_use or archive.label not in self._loss_dates:
            return None
        records = (record for day_records in self._journal_index.records_by_day.values() for record in day_records)
        was_written = any(
            isinstance(record, DoneRecord | AssumedRecord) and record.medium == archive.label for record in records
        )
        return None if was_written else self._loss_dates[archive.label]

    def _is_same_archive(self, kept_record: KeptRecord, tier: ArchiveTier, period_end: date, day: date) -> bool:
        """Return whether `kept_record` is the archive of `tier` for the period that ends on `period_end`.

        If so, a past `day` keeps its label when it is recalculated.
        """
        has_passed = day == kept_record.day or day < self._journal_index.recalculation_day
        return (
            has_passed
            and kept_record.months == tier.months
            and tier.get_period_index(kept_record.period_end) == tier.get_period_index(period_end)
        )


def _collect_loss_dates(journal_index: JournalIndex) -> dict[str, date]:
    """Return the loss date of each label that is lost in `journal_index`, and has not been replaced since."""
    loss_dates: dict[str, date] = {}
    for record in journal_index.active_records.values():
        if isinstance(record, LostRecord):
            loss_dates[record.medium] = record.day
        elif isinstance(record, ReplacedRecord):
            loss_dates.pop(record.medium, None)
    return loss_dates
