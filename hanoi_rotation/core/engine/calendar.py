"""The calendar of a rotation: its backup days, their numbers, and which are closed, postponed or archive days."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from functools import partial
from heapq import merge
from itertools import chain, groupby, pairwise, takewhile
from typing import Protocol

from hanoi_rotation.core.engine.calendar_day import CalendarDay
from hanoi_rotation.core.engine.closures import ClosureIndex
from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import ClosedRecord, HolidaysRecord, LegacyRule
from hanoi_rotation.core.model.settings import DAY, CourierSettings, Region, Settings, SettingsRevision
lazy from hanoi_rotation.core.engine.archives import ArchivePlanner

DEFAULT_WEEKEND = (5, 6)  # Saturday and Sunday, for a config without `holidays`


class HolidayProvider(Protocol):
    """A source of public holidays."""

    @property
    def version(self) -> str:
        """The version of the data."""

    def get_holidays(self, region: Region, year: int) -> Mapping[date, str]:
        """Return the English name of each holiday of `region` in `year`, by date."""

    def has_complete_year(self, region: Region, year: int) -> bool:
        """Return whether the data for `region` in `year` appears to be complete."""

    def get_weekend(self, region: Region) -> tuple[int, ...]:
        """Return the weekdays that are the weekend in `region`. 0 is Monday."""

    def suggest_subdivision(self, region: Region, first_year: int) -> str | None:
        """Return a subdivision if `region` is a country that lacks holidays which most of its subdivisions have."""


class Calendar:
    """A `CalendarDay` for every backup day, courier day and date in `additional_dates`, in order.

    The days are computed lazily. A day that is in the journal is not affected by the config.
    """

    def __init__(
        self,
        settings: Settings,
        additional_dates: Iterable[date],
        journal_index: JournalIndex,
        holiday_provider: HolidayProvider,
    ) -> None:
        required_dates = {*additional_dates, *(revision.first_date for revision in settings.revisions)}
        self.calendar_days: list[CalendarDay] = []  # the days computed so far
        self.first_date, self.last_date = min(required_dates), settings.horizon
        self._settings, self._journal_index, self._holiday_provider = settings, journal_index, holiday_provider
        self._closures = ClosureIndex(
            settings.closed_ranges, settings.yearly_closure_names, settings.start, self.last_date
        )
        self._journal_holidays = {
            region: _index_holiday_names(record) for region, record in journal_index.holidays.items()
        }
        calendar_days = self._iter_with_postponed_days(self._iter_backup_days())
        if settings.archives or journal_index.archives:
            # A recorded archive stays due even if an edit has removed its day.
            last_preallocated_day = journal_index.legacy_rules.get_last_day(LegacyRule.PREALLOCATED_LABELS)
            archive_days = sorted(day for day in journal_index.archives if day > last_preallocated_day)
            calendar_days = self._iter_merged_days(calendar_days, archive_days, lambda calendar_day: calendar_day)
            calendar_days = ArchivePlanner(settings, journal_index).iter_days_with_archives(calendar_days)
        if extra_days := self._list_extra_days():  # after the archives, because an extra day never gets one
            calendar_days = self._iter_merged_days(calendar_days, extra_days, _mark_extra_day)
        if settings.courier:
            calendar_days = self._iter_merged_days(
                calendar_days, self._iter_trip_dates(settings.courier), _mark_courier_day
            )
        self._pending_days = self._iter_merged_days(
            calendar_days, sorted(required_dates), lambda calendar_day: calendar_day
        )

    def count_days_until(self, day: date) -> int:
        """Return the number of calendar days up to and including `day`, and extend `calendar_days` that far."""
        if not self.calendar_days or self.calendar_days[-1].date < day:
            for calendar_day in self._pending_days:
                self.calendar_days.append(calendar_day)
                if calendar_day.date >= day:
                    break
        return bisect_right(self.calendar_days, day, key=lambda calendar_day: calendar_day.date)

    def get_day(self, day: date) -> CalendarDay:
        """Return the `CalendarDay` for `day`, which may be a day off."""
        index = self.count_days_until(day) - 1
        if index >= 0 and self.calendar_days[index].date == day:
            return self.calendar_days[index]
        return CalendarDay(day, self._settings.get_revision(day))

    def find_last_backup_day(self, last_day: date) -> CalendarDay | None:
        """Return the last backup day, open or closed, on or before `last_day`, or None if there is none."""
        day_count = self.count_days_until(last_day)
        return next(
            (calendar_day for calendar_day in reversed(self.calendar_days[:day_count]) if calendar_day.is_backup_day),
            None,
        )

    def _iter_backup_days(self) -> Iterator[CalendarDay]:
        """Yield a numbered `CalendarDay` for each date that the config key `days` selects."""
        number = self._settings.first_number
        for revision, stop_date in self._settings.iter_revision_spans():
            year, region = 0, revision.region
            holidays: Mapping[date, str] = {}
            for day in revision.days.iter_dates(revision.first_date):
                if day >= stop_date:
                    break
                if region and day.year != year:
                    year, holidays = day.year, self._get_holidays(region, day.year)
                closure_name = None if day in self._journal_index.open_days else self._find_closure_name(day, holidays)
                yield CalendarDay(day, revision, number, is_open=closure_name is None, closure_name=closure_name)
                number += 1

    def _get_holidays(self, region: Region, year: int) -> Mapping[date, str]:
        """Return the holidays of `region` for `year`. The journal's take precedence, so that all hosts agree."""
        holidays_record = self._journal_index.holidays.get(region.key)
        if holidays_record and holidays_record.first_year <= year:
            return self._journal_holidays[region.key]
        return self._holiday_provider.get_holidays(region, year)

    def _find_closure_name(self, day: date, holidays: Mapping[date, str]) -> str | None:
        """Return the name of the closure on `day`, which can be empty, or None if `day` is not closed.

        `holidays` has the holiday names by date.
        """
        past_day_record = self._journal_index.past_day_records.get(day)
        if day > self._journal_index.materialized_until:  # the config does not affect materialized days
            if day in self._settings.open_dates:
                return None
            if not past_day_record:
                return self._find_configured_closure_name(day, holidays)
        return escape_control_characters(past_day_record.note) if isinstance(past_day_record, ClosedRecord) else None

    def _find_configured_closure_name(self, day: date, holidays: Mapping[date, str]) -> str | None:
        """Return the name of `day` in the config key `closed` or in `holidays`, or None if neither includes it."""
        name = self._closures.find_name(day)
        return name or holidays.get(day, name)

    def _iter_with_postponed_days(self, calendar_days: Iterator[CalendarDay]) -> Iterator[CalendarDay]:
        """Yield `calendar_days`, and the first working day after each closed day if it precedes the next backup day."""
        closed_day = None
        for calendar_day in calendar_days:
            if closed_day:
                is_available = partial(self._can_postpone_to, closed_day_revision=closed_day.revision)
                if day := _find_postponed_date(closed_day.date, calendar_day.date, is_available):
                    yield CalendarDay(day, self._settings.get_revision(day), is_open=True)
            closed_day = None if calendar_day.is_open else calendar_day
            yield calendar_day

    def _can_postpone_to(self, day: date, closed_day_revision: SettingsRevision) -> bool:
        """Return whether the backup of a closed day in `closed_day_revision` can be postponed to `day`."""
        if day in self._journal_index.open_days:
            return day not in self._journal_index.extra_days
        if day <= self._journal_index.materialized_until or not closed_day_revision.postpone:
            return False
        return self._is_working_day(day)

    def _is_working_day(self, day: date) -> bool:
        """Return whether the office is open on `day`, and `day` is not in the weekend of the configured region."""
        weekend: tuple[int, ...] = DEFAULT_WEEKEND
        if region := self._settings.get_revision(day).region:
            holidays_record = self._journal_index.holidays.get(region.key)
            weekend = holidays_record.weekend if holidays_record else self._holiday_provider.get_weekend(region)
        return day.weekday() not in weekend and not self._is_office_closed(day)

    def _is_office_closed(self, day: date) -> bool:
        """Return whether `day`, which need not be a backup day, is a holiday or is in the top-level `closed`."""
        journal_index, region = self._journal_index, self._settings.get_revision(day).region
        if day in journal_index.open_days:
            return False
        holidays = self._get_holidays(region, day.year) if region else {}
        if day <= journal_index.materialized_until and day not in journal_index.past_day_records:
            return self._find_configured_closure_name(day, holidays) is not None  # the journal has only backup days
        return self._find_closure_name(day, holidays) is not None

    def _list_extra_days(self) -> list[date]:
        """Return the journal's extra days and the unmaterialized dates in `open`. Some may be backup days."""
        journal_index, settings = self._journal_index, self._settings
        configured_dates = () if LegacyRule.NO_EXTRA_DAYS in journal_index.legacy_rules else settings.open_dates
        unmaterialized_dates = (
            day
            for day in configured_dates
            if day > journal_index.materialized_until and settings.start <= day <= self.last_date
        )
        return sorted(journal_index.extra_days.union(unmaterialized_dates))

    def _iter_trip_dates(self, courier: CourierSettings) -> Iterator[date]:
        """Return an iterator over the trip dates of `courier`, in order and without duplicates."""
        open_dates = sorted(day for day in courier.open_dates if courier.start <= day <= self.last_date)
        return (day for day, _ in groupby(merge(self._iter_regular_trip_dates(courier), open_dates)))

    def _iter_regular_trip_dates(self, courier: CourierSettings) -> Iterator[date]:
        """Yield each date of `courier.days` that is not closed.

        If `courier.postpone` is set, a date on which the office is closed is replaced by the next available working
        day.
        """
        closures = ClosureIndex(courier.closed_ranges, courier.yearly_closure_names, courier.start, self.last_date)

        def is_available(day: date) -> bool:
            return closures.find_name(day) is None and self._is_working_day(day)

        dates = takewhile(lambda day: day <= self.last_date, courier.days.iter_dates(courier.start))
        for day, next_day in pairwise(chain(dates, [self.last_date + DAY])):
            if day in courier.open_dates or closures.find_name(day) is not None:
                continue
            if not self._is_office_closed(day):
                yield day
            elif courier.postpone and (postponed_date := _find_postponed_date(day, next_day, is_available)):
                yield postponed_date

    def _iter_merged_days(
        self,
        calendar_days: Iterator[CalendarDay],
        sorted_dates: Iterable[date],
        transform: Callable[[CalendarDay], CalendarDay],
    ) -> Iterator[CalendarDay]:
        """Yield `calendar_days`, with `transform` applied to the day of each of `sorted_dates`.

        A date that is not in `calendar_days` is inserted as a day off.
        """
        remaining_dates = iter(sorted_dates)
        day = next(remaining_dates, None)
        for calendar_day in calendar_days:
            while day and day < calendar_day.date:
                yield transform(CalendarDay(day, self._settings.get_revision(day)))
                day = next(remaining_dates, None)
            if day == calendar_day.date:
                yield transform(calendar_day)
                day = next(remaining_dates, None)
            else:
                yield calendar_day
        while day:
            yield transform(CalendarDay(day, self._settings.get_revision(day)))
            day = next(remaining_dates, None)


def _find_postponed_date(closed_date: date, next_date: date, is_available: Callable[[date], bool]) -> date | None:
    """Return the first date after `closed_date` and before `next_date` for which `is_available` is true, or None."""
    candidate_dates = map(date.fromordinal, range(closed_date.toordinal() + 1, next_date.toordinal()))
    return next(filter(is_available, candidate_dates), None)


def _mark_courier_day(calendar_day: CalendarDay) -> CalendarDay:
    return calendar_day._replace(is_courier_day=True)


def _mark_extra_day(calendar_day: CalendarDay) -> CalendarDay:
    """Return `calendar_day` as an extra day, or unchanged if it is already a backup day."""
    return calendar_day if calendar_day.is_backup_day else calendar_day._replace(is_open=True, is_extra_day=True)


def _index_holiday_names(record: HolidaysRecord) -> dict[date, str]:
    names: dict[date, str] = {}
    for name, days in record.dates.items():
        names.update(dict.fromkeys(days, escape_control_characters(name)))
    return names
