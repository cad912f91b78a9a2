"""The journal's records of the labels of permanent archives, indexed for the scratch pool."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.label_text import normalize_label
from hanoi_rotation.core.model.records import (
    AssumedRecord,
    BlankRecord,
    KeptRecord,
    LegacyRule,
    PlanRecord,
    WriteRecord,
)
from hanoi_rotation.core.model.settings import DAY, Settings


class Reservation(NamedTuple):
    """A `label` that may have been written, although no write to it is recorded."""

    label: str
    period_end: date | None  # identifies the archive that may be retried on `label`


class ArchiveLabelIndex(NamedTuple):
    """The inputs of the scratch pool, apart from the writes."""

    kept_records: Mapping[date, Sequence[KeptRecord]]
    reservations: Mapping[date, Sequence[Reservation]]
    unknown_labels: Collection[str]  # not scratch, because it is not known whether they were used
    first_known_label_day: date  # an archive that is only assumed on an earlier day gets no label from a list
    last_preallocated_day: date  # the last day under `LegacyRule.PREALLOCATED_LABELS`
    first_journal_day: date = date.min  # a lost journal may have had the records of earlier days


def build_archive_label_index(journal_index: JournalIndex, settings: Settings) -> ArchiveLabelIndex:
    """Return the `ArchiveLabelIndex` of `journal_index` for the single-use labels in `settings`."""
    last_preallocated_day = journal_index.legacy_rules.get_last_day(LegacyRule.PREALLOCATED_LABELS)
    kept_records: dict[date, list[KeptRecord]] = {}
    reservations: dict[date, list[Reservation]] = {}
    for record in journal_index.kept_records:
        if record.day > last_preallocated_day:
            kept_records.setdefault(record.day, []).append(record)
        if journal_index.is_label_reserved(record):
            reservations.setdefault(record.day, []).append(_build_reservation(record, journal_index))
    plans = journal_index.plans[_find_last_draft_index(journal_index) :]
    unknown_days = (plan.day for plan in plans if plan.unknown_labels)
    return ArchiveLabelIndex(
        kept_records,
        reservations,
        _collect_unknown_labels(journal_index, settings),
        max(unknown_days, default=date.min),
        last_preallocated_day,
        _get_first_journal_day(plans[0]) if plans else date.min,
    )


def _get_first_journal_day(first_plan: PlanRecord) -> date:
    """Return the first day whose records are all in the journal that begins with `first_plan`.

    If `accept` saved `first_plan`, the plan's day is excluded, because a lost journal may have had records of it.
    """
    return first_plan.day + DAY if first_plan.cause == "accept" else first_plan.day


def _build_reservation(record: KeptRecord, journal_index: JournalIndex) -> Reservation:
    """Return the `Reservation` for `record`.

    Its `period_end` is None if a later record in `journal_index` has superseded the assumed archive.
    """
    is_still_assumed = any(
        isinstance(day_record, AssumedRecord) and day_record.medium == record.medium
        for day_record in journal_index.records_by_day.get(record.day, ())
    )
    is_repeatable = record.cause == "unrecorded" or is_still_assumed
    return Reservation(record.medium, record.period_end if is_repeatable else None)


def _find_last_draft_index(journal_index: JournalIndex) -> int:
    return max((index for index, plan in enumerate(journal_index.plans) if plan.cause == "draft"), default=0)


def _collect_unknown_labels(journal_index: JournalIndex, settings: Settings) -> set[str]:
    """Return the single-use labels in `settings` that may have been used, and that no `blank` record has cleared.

    They come from the plans in `journal_index`, and from its writes that were voided after clock skew, because those
    writes did occur.
    """
    listed_labels = settings.list_single_use_labels()
    has_voided_records = len(journal_index.records) < len(journal_index.all_records)
    if not (listed_labels and (has_voided_records or any(plan.unknown_labels for plan in journal_index.plans))):
        return set()
    effective_ids = {record.id for record in journal_index.records}
    unknown_labels: set[str] = set()
    for record in journal_index.all_records:
        if record.id not in effective_ids:
            if isinstance(record, WriteRecord):
                unknown_labels.add(normalize_label(record.medium))
        elif isinstance(record, PlanRecord):
            if record.cause == "draft":
                unknown_labels.clear()
            unknown_labels.update(map(normalize_label, record.unknown_labels))
        elif isinstance(record, BlankRecord) and record.id in journal_index.active_records:
            unknown_labels.difference_update(map(normalize_label, record.media))
    return {label for label in listed_labels if normalize_label(label) in unknown_labels}
