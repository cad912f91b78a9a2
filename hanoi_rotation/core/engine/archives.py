"""Schedules the archives, and assigns the media that are reused. `scratch_pool` selects single-use labels."""

from collections.abc import Iterator
from datetime import date

from hanoi_rotation.core.engine.calendar_day import CalendarDay, ScheduledArchive
from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.label_text import normalize_label
from hanoi_rotation.core.model.records import ArchiveRecord, LegacyRule
from hanoi_rotation.core.model.settings import DAY, ArchiveTier, Settings, SettingsRevision
lazy from hanoi_rotation.core.engine.legacy_archive_labels import PreallocatedLabels


class ArchivePlanner:
    """Assigns one archive to each period: its day, and its label unless that comes from the scratch pool."""

    def __init__(self, settings: Settings, journal_index: JournalIndex) -> None:
        self._settings, self._journal_index = settings, journal_index
        legacy_rules = journal_index.legacy_rules
        self._selects_by_date = LegacyRule.ARCHIVES_BY_DATE in legacy_rules
        self._last_always_skip_day = legacy_rules.get_last_day(LegacyRule.ALWAYS_SKIPS_LABEL)
        self._last_preallocated_day = legacy_rules.get_last_day(LegacyRule.PREALLOCATED_LABELS)
        has_single_use_labels = journal_index.kept_records or settings.list_single_use_labels()
        self._preallocated_labels = None
        if has_single_use_labels and self._last_preallocated_day > date.min:
            self._preallocated_labels = PreallocatedLabels(journal_index, self._last_preallocated_day)

        self._reused_labels = set(map(normalize_label, settings.list_reused_archive_labels()))
        self._recorded_archives = {
            day: self._build_recorded_archive(record) for day, record in journal_index.archives.items()
        }
        self._recorded_periods = {
            period for archive in self._recorded_archives.values() for period in self._list_ending_periods(archive)
        }
        # By label, the `period_end` of the last archive assigned to it, and of the last one that skipped it.
        self._last_archive_days: dict[str, date] = {}
        self._last_skip_days: dict[str, date] = {}

    def iter_days_with_archives(self, calendar_days: Iterator[CalendarDay]) -> Iterator[CalendarDay]:
        """Yield `calendar_days` with `archive` set on each day on which an archive becomes due.

        If an edit schedules an archive on a materialized day, it is deferred to the next open day.
        """
        due_archive: ScheduledArchive | None = None
        earliest_day = first_unmaterialized_day = self._journal_index.materialized_until + DAY
        for calendar_day in _iter_days_with_period_ends(calendar_days):
            day, archive = calendar_day.date, None
            if calendar_day.archive and not self._is_period_recorded(calendar_day.archive):
                due_archive, earliest_day = calendar_day.archive, first_unmaterialized_day
            if day in self._recorded_archives:
                archive, due_archive = self._assign_labels(self._recorded_archives[day], day, keep_label=True), None
                if loss_date := self._find_preallocated_loss_date(archive):
                    due_archive, earliest_day = (
                        self._reset_archive_label(archive),
                        max(loss_date, first_unmaterialized_day),
                    )
            elif due_archive and calendar_day.is_open and day >= earliest_day:
                archive, due_archive = self._assign_labels(due_archive, day, keep_label=False), None
            yield calendar_day if archive == calendar_day.archive else calendar_day._replace(archive=archive)

    def _build_recorded_archive(self, record: ArchiveRecord) -> ScheduledArchive:
        """Return the `ScheduledArchive` that `record` materializes."""
        tier = self._settings.get_revision(record.period_end).find_archive_tier(record.months)
        is_kept = record.medium in self._journal_index.kept_archives
        has_single_use_labels = (
            record.day > self._last_preallocated_day and tier is not None and bool(tier.single_use_labels)
        )
        is_reused = normalize_label(record.medium) in self._reused_labels and not (is_kept or has_single_use_labels)
        is_single_use = is_kept and not (tier and tier.get_label_for_date(record.period_end) == record.medium)
        return ScheduledArchive(record.medium, record.period_end, record.months, is_reused, is_single_use=is_single_use)

    def _is_period_recorded(self, archive: ScheduledArchive) -> bool:
        """Return whether the journal already has an archive for the period of `archive`."""
        return self._list_ending_periods(archive)[0] in self._recorded_periods

    def _list_ending_periods(self, archive: ScheduledArchive) -> list[tuple[ArchiveTier, int]]:
        """Return (tier, period index) for the period of `archive`, then for the shorter periods that end with it."""
        tiers = self._settings.get_revision(archive.period_end).archive
        return [(tier, tier.get_period_index(archive.period_end)) for tier in tiers if tier.months <= archive.months]

    def _assign_labels(self, archive: ScheduledArchive, day: date, *, keep_label: bool) -> ScheduledArchive:
        """Return `archive`, which becomes due on `day`, with `skipped_labels` set, and `label` unless `keep_label`.

        A shorter period that ends on the same day gets no archive, and may skip a label.
        """
        revision = self._settings.get_revision(archive.period_end)
        for tier in revision.archive:
            if tier.media and tier.months < archive.months and self._should_skip_label(tier, revision, day):
                skipped_label = self._select_reused_medium(tier, archive.period_end, day)
                archive = archive._replace(skipped_labels=(*archive.skipped_labels, skipped_label))
        archive_tier = revision.find_archive_tier(archive.months)
        if archive_tier and archive_tier.media and not keep_label:
            archive = archive._replace(label=self._select_reused_medium(archive_tier, archive.period_end, day))
        if self._preallocated_labels and day <= self._last_preallocated_day:
            archive = self._preallocated_labels.allocate_label(archive, archive_tier, day, keep_label=keep_label)
        self._last_archive_days[archive.label] = archive.period_end
        self._last_skip_days |= dict.fromkeys(archive.skipped_labels, archive.period_end)
        return archive

    def _should_skip_label(self, tier: ArchiveTier, revision: SettingsRevision, day: date) -> bool:
        """Return whether a period of `tier` skips a label if a longer period of `revision` replaces it on `day`.

        That is true if the same labels are then skipped in every cycle, so that the other labels keep their periods.
        """
        return day <= self._last_always_skip_day or len(tier.media) % _count_nested_periods(tier, revision) == 0

    def _select_reused_medium(self, tier: ArchiveTier, period_end: date, day: date) -> str:
        """Return the label in `tier.media` for the period that ends on `period_end`, and becomes due on `day`."""
        revision, last_archive_days = self._settings.get_revision(period_end), self._last_archive_days
        if not self._should_skip_label(tier, revision, day):
            labels = tier.media
            if not tier.selects_by_age:  # start at the offset that a rotation running all year would have
                period_count = tier.get_period_index(period_end) - tier.first_period
                offset = (period_count - period_count // _count_nested_periods(tier, revision)) % len(labels)
                labels = labels[offset:] + labels[:offset]
            return min(labels, key=lambda label: last_archive_days.get(label, date.min))
        if tier.selects_by_age and not self._selects_by_date:
            return min(
                tier.media,
                key=lambda label: max(
                    last_archive_days.get(label, date.min), self._last_skip_days.get(label, date.min)
                ),
            )
        return tier.get_label_for_date(period_end)

    def _find_preallocated_loss_date(self, archive: ScheduledArchive) -> date | None:
        """Return the day on which the preallocated label of `archive` was lost before it was written, or None."""
        loss_date = self._preallocated_labels.find_unwritten_loss_date(archive) if self._preallocated_labels else None
        return loss_date if loss_date and loss_date <= self._last_preallocated_day else None

    def _reset_archive_label(self, archive: ScheduledArchive) -> ScheduledArchive | None:
        """Return `archive` without its preallocated label, or None if the config no longer has its tier."""
        tier = self._settings.get_revision(archive.period_end).find_archive_tier(archive.months)
        return _build_scheduled_archive(tier, archive.period_end) if tier else None


def _count_nested_periods(tier: ArchiveTier, revision: SettingsRevision) -> int:
    """Return the number of periods of `tier` in the next longer period of `revision`, or 1 if there is none."""
    longer_period_months = (other_tier.months for other_tier in revision.archive if other_tier.months > tier.months)
    return min(longer_period_months, default=tier.months) // tier.months


def _iter_days_with_period_ends(calendar_days: Iterator[CalendarDay]) -> Iterator[CalendarDay]:
    """Yield `calendar_days`, with an archive on the last open day of each period.

    Days are buffered, because the end of a period is only known at the next open day.
    """
    pending_days: list[CalendarDay] = []  # an open day and the closed days after it
    for calendar_day in calendar_days:
        if calendar_day.is_open and pending_days:
            yield _add_archive_at_period_end(pending_days[0], next_open_day=calendar_day.date)
            yield from pending_days[1:]
            pending_days = []
        pending_days.append(calendar_day)
    if pending_days:
        yield _add_archive_at_period_end(pending_days[0], next_open_day=date.max)
        yield from pending_days[1:]


def _add_archive_at_period_end(calendar_day: CalendarDay, next_open_day: date) -> CalendarDay:
    """Return `calendar_day`, with an archive if it is open and `next_open_day` is in a later period."""
    day = calendar_day.date
    if calendar_day.is_open:
        for tier in calendar_day.revision.archive:  # the longest period comes first, and takes precedence
            if tier.get_period_index(day) != tier.get_period_index(next_open_day):
                return calendar_day._replace(archive=_build_scheduled_archive(tier, day))
    return calendar_day


def _build_scheduled_archive(tier: ArchiveTier, period_end: date) -> ScheduledArchive:
    return ScheduledArchive(tier.get_label_for_date(period_end), period_end, tier.months, is_reused=bool(tier.media))
