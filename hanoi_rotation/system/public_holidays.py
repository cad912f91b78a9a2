"""Public holidays and weekends from the installed holidays package, and checks for gaps in its data."""

import warnings
from collections import Counter
from datetime import date
from functools import lru_cache
from typing import NamedTuple
lazy from importlib.metadata import distributions

lazy import holidays
lazy from holidays import HolidayBase

from hanoi_rotation.core.model.settings import Region

DE_FACTO_CATEGORY = "de_facto"  # the category of days that are not holidays by law, but non-working in practice
REFERENCE_YEARS = range(2021, 2026)  # years whose holidays are final in every supported release of the package
MIN_HOLIDAY_COUNT_RATIO = 0.6  # a year with fewer holidays probably lacks data; real years vary by about a quarter
WEEKDAY_CYCLE_YEARS = 7  # in this many years, a fixed date falls on most days of the week


class YearHolidays(NamedTuple):
    """The holidays of one region in one year."""

    names: dict[date, str]
    is_complete: bool  # the package reports that it supports this year


class InstalledHolidayProvider:
    """The `HolidayProvider` that is backed by the holidays package."""

    @property
    def version(self) -> str:
        return _read_package_version()

    def get_holidays(self, region: Region, year: int) -> dict[date, str]:
        return _get_year_holidays(region, year, "en").names

    def get_weekend(self, region: Region) -> tuple[int, ...]:
        return _get_weekend_days(region.country, region.subdivision)

    def has_complete_year(self, region: Region, year: int) -> bool:
        year_holidays = _get_year_holidays(region, year, "en")
        if not year_holidays.is_complete:
            return False
        return year <= REFERENCE_YEARS[-1] or len(
            year_holidays.names
        ) >= MIN_HOLIDAY_COUNT_RATIO * _get_average_holiday_count(region)

    def suggest_subdivision(self, region: Region, first_year: int) -> str | None:
        return None if region.subdivision else _find_representative_subdivision(region, first_year)


HOLIDAY_PROVIDER = InstalledHolidayProvider()


def get_holiday_translations(region: Region, year: int, language: str) -> dict[str, str]:
    """Map the English names of the holidays of `region` in `year` to their names in `language`.

    If the package lacks `language`, the country's default language is used.
    """
    english_names = _get_year_holidays(region, year, "en").names
    translated_names = _get_year_holidays(region, year, language).names
    return {name: translated_names.get(day, name) for day, name in english_names.items()}


def get_unused_category_dates(region: Region, first_year: int) -> dict[str, set[date]]:
    """Map each category that `region` does not use to the dates it would add in seven years from `first_year`."""
    years = range(first_year, first_year + WEEKDAY_CYCLE_YEARS)
    configured_dates = _get_holiday_dates(region, years)
    unused_categories = set(_get_country_holidays(region.country).supported_categories) - set(
        _get_effective_categories(region)
    )
    return {
        category: _get_holiday_dates(region._replace(categories=(category,)), years) - configured_dates
        for category in sorted(unused_categories)
    }


@lru_cache
def _read_package_version() -> str:
    """Return the package's version. Its own `__version__` parses the same file, and makes `today` 5% slower."""
    metadata_texts = (
        distribution.read_text(name)
        for distribution in distributions(name="holidays")
        for name in ("METADATA", "PKG-INFO")
    )
    return next(filter(None, metadata_texts)).partition("\nVersion: ")[2].partition("\n")[0]


@lru_cache(maxsize=512)
def _get_year_holidays(region: Region, year: int, language: str) -> YearHolidays:
    package_holidays, has_warning = _query_package(
        region, range(year, year + 1), _resolve_package_language(region.country, language)
    )
    return YearHolidays(
        dict(package_holidays), package_holidays.start_year <= year <= package_holidays.end_year and not has_warning
    )


def _get_holiday_dates(region: Region, years: range) -> set[date]:
    return set(_query_package(region, years, None)[0])


def _query_package(region: Region, years: range, language: str | None) -> tuple[HolidayBase, bool]:
    """Return the holidays of `region` in `years`, and whether the package emitted a `UserWarning`.

    Some countries report a year without data by such a warning.
    """
    categories = _get_effective_categories(region)
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        package_holidays = holidays.country_holidays(
            region.country, region.subdivision, years=years, language=language, categories=categories
        )
    return package_holidays, any(warning.category is UserWarning for warning in caught_warnings)


def _get_effective_categories(region: Region) -> tuple[str, ...]:
    country_holidays = _get_country_holidays(region.country)
    de_facto_categories = (DE_FACTO_CATEGORY,) if DE_FACTO_CATEGORY in country_holidays.supported_categories else ()
    return (country_holidays.default_category, *de_facto_categories, *region.categories)


@lru_cache
def _get_average_holiday_count(region: Region) -> int:
    """Return the average number of holidays of `region` in `REFERENCE_YEARS`, rounded down."""
    return len(_get_holiday_dates(region, REFERENCE_YEARS)) // len(REFERENCE_YEARS)


@lru_cache
def _find_representative_subdivision(region: Region, first_year: int) -> str | None:
    """Return the subdivision with the most holidays that a majority of subdivisions have and `region` lacks.

    Return None if there is no such holiday in the seven years from `first_year`.
    """
    years = range(first_year, first_year + WEEKDAY_CYCLE_YEARS)
    national_dates, weekend = _get_holiday_dates(region, years), _get_weekend_days(region.country, None)
    subdivisions = _get_country_holidays(region.country).subdivisions
    subdivision_dates = {
        subdivision: _get_holiday_dates(region._replace(subdivision=subdivision), years) - national_dates
        for subdivision in subdivisions
    }
    subdivision_counts = Counter(
        day for days in subdivision_dates.values() for day in days if day.weekday() not in weekend
    )
    majority_dates = {
        day for day, subdivision_count in subdivision_counts.items() if subdivision_count > len(subdivisions) / 2
    }
    if not majority_dates:
        return None
    return max(subdivisions, key=lambda subdivision: len(subdivision_dates[subdivision] & majority_dates))


@lru_cache
def _get_weekend_days(country: str, subdivision: str | None) -> tuple[int, ...]:
    """Return the weekend days (0 is Monday) of `country` and `subdivision` in the package's last year.

    The package's `weekend` attribute is for the whole country. Only `is_weekend` supports subdivisions.
    """
    region_holidays = holidays.country_holidays(country, subdivision, expand=False)
    week = (date(region_holidays.end_year, 12, day) for day in range(1, 8))
    return tuple(sorted(day.weekday() for day in week if region_holidays.is_weekend(day)))


@lru_cache
def _get_country_holidays(country_code: str) -> HolidayBase:
    return holidays.country_holidays(country_code)


@lru_cache
def _resolve_package_language(country_code: str, language: str) -> str | None:
    """Return the package's code for `language`, or else the default language of `country_code`.

    Without an explicit code, the package would use LANG.
    """
    country_holidays = _get_country_holidays(country_code)
    candidate_languages = [country_holidays.default_language or "", "en_US", *country_holidays.supported_languages]
    candidate_languages = [name for name in candidate_languages if name in country_holidays.supported_languages]
    return next(
        (name for name in candidate_languages if name.partition("_")[0] == language), country_holidays.default_language
    )
