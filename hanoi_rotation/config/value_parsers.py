"""Parsers for the raw value of one config key or option.

Each parser raises ValueError with a hint. The caller adds the key and the value.
"""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

lazy import holidays

from hanoi_rotation.core.model.formatting import MONTHS, format_suggestion, join_words
from hanoi_rotation.core.model.label_text import CONTROL_CHARACTERS, normalize_label, validate_label_text
from hanoi_rotation.core.model.settings import (
    DAYS_PER_UNIT,
    LABEL_DIRECTIVES,
    LANGUAGES,
    MAX_DATE,
    MAX_LEVELS,
    MAX_MEDIA,
    MAX_YEARS,
    MIN_DATE,
    PERIOD_MONTHS,
    Duration,
    Pools,
    Region,
)

LEAP_YEAR = 2000  # any year that has a 29 February
UNIT_ABBREVIATIONS = {"wk": "week", "mth": "month", "yr": "year"}


def parse_text(value: object) -> str:
    """Parse `value` as a label or a name. An integer is converted, so that tapes can be labelled 1, 2 and 3."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("Write text in quotes.")
    return validate_label_text(_reject_control_characters(str(value)))


def normalize_nfkc(value: object) -> str:
    """Return `value` as a stripped NFKC string, which converts full-width letters and digits to ASCII.

    This is for keywords, dates and times. Labels, names and paths are not normalized.
    """
    return unicodedata.normalize("NFKC", str(value)).strip()


def parse_journal_setting(value: object) -> str | Literal[False] | None:
    """Parse `value` as `journal`. Return a file name, False for no journal, or None for the default name."""
    if isinstance(value, bool):
        return None if value else False
    if not isinstance(value, str) or not value.strip() or normalize_label(value) == "false":
        raise ValueError("Write a file name in quotes, or false without quotes to keep no journal.")
    return _reject_control_characters(value).strip()


def _reject_control_characters(value: str) -> str:
    if CONTROL_CHARACTERS.search(value):
        raise ValueError(
            "This has a tab, line break or other control character. Inside double quotes, a backslash "
            "makes one. Use single quotes: 'D:\\tapes'."
        )
    return value


def create_integer_parser(min_value: int, max_value: int) -> Callable[[object], int]:
    """Return a parser for integers from `min_value` to `max_value`, inclusive."""

    def parse_integer(value: object) -> int:
        digits = normalize_nfkc(value)
        is_number = isinstance(value, str | int) and re.fullmatch("[0-9]{1,15}", digits)
        if not (is_number and min_value <= int(digits) <= max_value):
            raise ValueError(f"Write a whole number from {min_value} to {max_value:,}.")
        return int(digits)

    return parse_integer


def parse_media(value: object) -> Pools:
    """Parse `value` as `media`, and return a pool of labels for each level."""
    example_text = 'such as ["A", "B", "C"], or with a pool [["A1", "A2"], "B", "C"]'
    if not isinstance(value, list):
        raise ValueError(f"Write a list of labels, {example_text}.")
    levels = [level if isinstance(level, list) else [level] for level in value]
    if not 2 <= len(levels) <= MAX_LEVELS:
        raise ValueError(f"List from 2 to {MAX_LEVELS} levels, not {len(levels)}, {example_text}.")
    if [] in levels:
        raise ValueError("A pool needs at least one label.")
    parse_distinct_labels([raw_label for level in levels for raw_label in level])
    return tuple(tuple(map(parse_text, level)) for level in levels)


def parse_distinct_labels(raw_labels: list[object]) -> list[str]:
    """Return the parsed `raw_labels`. Raise ValueError if one is invalid or is a duplicate, ignoring case."""
    if len(raw_labels) > MAX_MEDIA:
        raise ValueError(f"The limit is {MAX_MEDIA:,} media.")
    error_messages = []
    seen_labels: set[str] = set()
    for raw_label in raw_labels:
        try:
            folded_label = normalize_label(parse_text(raw_label))
        except ValueError as error:
            error_messages.append(f"{raw_label!r} cannot be a label. {error}")
            continue
        if folded_label in seen_labels:
            error_messages.append(
                f"{raw_label} is listed twice (letter case does not count). Give each medium its own label."
            )
        seen_labels.add(folded_label)
    if error_messages:
        raise ValueError(" ".join(error_messages[:10]))
    return list(map(parse_text, raw_labels))


def normalize_days_value(value: object) -> str:
    """Return `value`, the string or list of strings in `days`, as one normalized string."""
    raw_days = value if isinstance(value, list) else [value]
    if not all(isinstance(raw_day, str) for raw_day in raw_days):
        raise ValueError('Write days in quotes, such as "Mon-Fri" or ["Mon", "Thu"].')
    return ", ".join(map(normalize_nfkc, raw_days))


def parse_holidays(value: object) -> Region | None:
    """Parse `value` as `holidays`. Return None for False, which means no holidays."""
    if value is False:
        return None
    if not isinstance(value, str):
        raise ValueError('Write one country or country-subdivision, such as "DE-BY", or false for none.')
    return parse_region(normalize_nfkc(parse_text(value)))


def parse_holiday_categories(value: object) -> tuple[str, ...]:
    """Parse `value` as `holiday_categories`. The sorted result omits "public", which always applies."""
    if value is False:
        return ()
    raw_categories = value if isinstance(value, list) else [value]
    return tuple(
        sorted(
            {
                normalize_label(normalize_nfkc(parse_text(raw_category))).replace(" ", "_")
                for raw_category in raw_categories
            }
            - {"public"}
        )
    )


def parse_boolean(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("Write true or false, without quotes.")
    return value


def parse_language(value: object) -> str:
    """Parse `value` as a language code. A region suffix, as in de-AT, is ignored."""
    language_code = re.split("[-_.]", normalize_label(normalize_nfkc(parse_text(value))))[0]
    if language_code not in LANGUAGES:
        raise ValueError(f"Write {join_words(LANGUAGES, 'or')}.")
    return language_code


def parse_timezone(value: object) -> ZoneInfo:
    """Parse `value` as an IANA time zone name, ignoring case."""
    zone_name = normalize_nfkc(parse_text(value))
    try:
        return ZoneInfo(zone_name)
    except LookupError, ValueError, OSError:
        zones_by_folded_name = {normalize_label(zone): zone for zone in sorted(available_timezones())}
    folded_name = normalize_label(zone_name).replace(" ", "_")
    if folded_name in zones_by_folded_name:
        return ZoneInfo(zones_by_folded_name[folded_name])
    if re.search(r"[+-]\s*[0-9]", zone_name):  # Etc/GMT zones have an inverted sign and no daylight saving time
        raise ValueError('Write the zone of a city, such as "Australia/Brisbane", and not an offset.')
    city_zones = [zone for folded_zone, zone in zones_by_folded_name.items() if folded_zone.endswith(f"/{folded_name}")]
    hint = (
        f" Did you mean {city_zones[0]}?"
        if city_zones
        else format_suggestion(zone_name, zones_by_folded_name.values(), 0.8)
    )
    raise ValueError(f'Write a time zone such as "Europe/Berlin" or "America/New_York".{hint}')


def parse_period(value: object) -> str:
    """Parse `value` as an archive's `every`, and return a key of `PERIOD_MONTHS`."""
    period = normalize_label(normalize_nfkc(value)).removesuffix("ly")
    if period not in PERIOD_MONTHS:
        raise ValueError('Write "month", "quarter" or "year".')
    return period


def parse_month(value: object) -> int:
    """Parse `value` as the name or number of a month, and return a number from 1 to 12."""
    raw_month = normalize_label(normalize_nfkc(value)).rstrip(".")
    for month_number, month_name in enumerate(MONTHS, 1):
        if raw_month == str(month_number) or (len(raw_month) >= 3 and month_name.lower().startswith(raw_month)):
            return month_number
    raise ValueError(f'Write a month, such as "July".{format_suggestion(raw_month, MONTHS)}')


def parse_archive_label(value: object, period: str | None) -> str:
    """Parse `value` as a label pattern. Raise ValueError unless it yields a unique label for each `period`."""
    label_pattern = parse_text(value)
    directives = set(re.findall("%(.?)", label_pattern))
    if not directives <= LABEL_DIRECTIVES.keys():
        raise ValueError(f"A label may use {join_words(f'%{key}' for key in sorted(LABEL_DIRECTIVES))}.")
    has_year = not directives.isdisjoint("YyF")
    has_sub_year_directive = not directives.isdisjoint("mbBjFUVW")
    if not has_year or (period != "year" and not has_sub_year_directive):
        required_fields = "the year" if period == "year" else "the year and the month"
        raise ValueError(
            f'This label can repeat, which would overwrite an archive. Give {required_fields}: "ARCHIVE-%Y-%m".'
        )
    return label_pattern


def parse_date(value: object) -> date:
    """Parse `value` as a date in year-month-day order, from `MIN_DATE` to `MAX_DATE`."""
    if isinstance(value, datetime):
        raise ValueError(f"Write the date without a time: {value.date()}.")
    if isinstance(value, str):
        value = _parse_date_text(normalize_nfkc(value))
    if not isinstance(value, date):
        raise ValueError("Write a date as year-month-day, such as 2026-01-05.")
    if not MIN_DATE <= value <= MAX_DATE:
        raise ValueError(f"The year must be from {MIN_DATE.year} to {MAX_DATE.year}.")
    return value


def _parse_date_text(text: str) -> date | None:
    """Return the date in `text`, or None if no pattern matches.

    Raise ValueError if the year is the last field, or if the date does not exist.
    """
    if match := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        try:
            return date(*map(int, match.groups()))
        except ValueError:
            raise ValueError("There is no such date. The order is year-month-day.") from None
    if match := re.fullmatch(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", text):
        first_number, second_number, year = map(int, match.groups())
        candidate_dates = set()
        for month, day in ((first_number, second_number), (second_number, first_number)):
            with suppress(ValueError):
                candidate_dates.add(date(year, month, day).isoformat())
        if candidate_dates:
            ambiguity_note = "Day and month could be either way round. " if len(candidate_dates) > 1 else ""
            raise ValueError(f"{ambiguity_note}Write year-month-day: {join_words(sorted(candidate_dates), 'or')}.")
    return None


class MonthDay(NamedTuple):
    """A month and day that recur in every year."""

    month: int
    day: int


def parse_closed_day(value: object) -> date | MonthDay:
    """Parse `value` as a bound of a closed range. Return a `MonthDay` if it has no year."""
    match = re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\.?", normalize_nfkc(value)) if isinstance(value, str) else None
    if match is None:
        return parse_date(value)
    month, day = int(match[1]), int(match[3])
    with suppress(ValueError):
        if match[2] == "-":  # in 01.02. and 01/02, the order of day and month depends on the locale
            date(LEAP_YEAR, month, day)  # raises ValueError if there is no such day
            return MonthDay(month, day)
    raise ValueError('For a day of every year, write month-day, such as "12-24".')


def expand_month_day_range(first_day: date | MonthDay, last_day: date | MonthDay) -> list[MonthDay]:
    """Return the days from `first_day` to `last_day`, inclusive. The range may wrap around the year's end."""
    dates = (date(LEAP_YEAR, 1, 1) + timedelta(day_offset) for day_offset in range(366))
    month_days = [MonthDay(day.month, day.day) for day in dates]
    start_index, end_index = (
        month_days.index(MonthDay(first_day.month, first_day.day)),
        month_days.index(MonthDay(last_day.month, last_day.day)),
    )
    return (
        month_days[start_index : end_index + 1]
        if start_index <= end_index
        else month_days[start_index:] + month_days[: end_index + 1]
    )


def parse_time(value: object) -> time:
    """Parse `value` as a time of day, such as "20:00", "20.00" or "8 pm"."""
    if isinstance(value, time):
        if value.tzinfo is not None:
            raise ValueError("Write the time without a zone, and put the zone in `timezone`.")
        return value
    pattern = r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)?\s*(?:([ap])\.?m\.?)?"
    if isinstance(value, str) and (match := re.fullmatch(pattern, normalize_nfkc(value).lower())):
        hour, minute, second = (int(digits or 0) for digits in match.groups()[:3])
        has_minutes, am_or_pm = match[2] is not None, match[4]
        with suppress(ValueError):
            if am_or_pm and 1 <= hour <= 12:
                return time(hour % 12 + (12 if am_or_pm == "p" else 0), minute, second)
            if has_minutes and not am_or_pm:
                return time(hour, minute, second)
    raise ValueError('Write a time from "00:00" to "23:59", in quotes.')


def parse_timestamp(value: str | date) -> datetime:
    """Parse `value` as an ISO 8601 timestamp. A date without a time means 12:00 on that date."""
    if isinstance(value, str) and len(value.strip()) > len("2026-01-05"):
        try:
            value = datetime.fromisoformat(value.strip().upper())
        except ValueError:
            raise ValueError("Write ISO 8601, such as 2026-01-05T21:00.") from None
    if isinstance(value, datetime):
        parse_date(value.date())  # validates the year
        return value
    return datetime.combine(parse_date(value), time(12))


def parse_duration(value: object) -> Duration:
    """Parse `value` as a duration, such as "90d" or "7 years"."""
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*([a-z]+?)s?\s*", normalize_nfkc(value).lower())
    unit = _find_duration_unit(match[2]) if match else None
    if match is None or unit is None or int(match[1]) == 0:
        raise ValueError("Write a whole number and a unit, such as 90d, 8w, 6m, 1y or '7 years'.")
    duration = Duration(int(match[1]), unit)
    if duration.approximate_days > MAX_YEARS * DAYS_PER_UNIT["year"]:
        raise ValueError(f"That is over the limit of {MAX_YEARS} years. Write a shorter time.")
    return duration


def _find_duration_unit(raw_unit: str) -> str | None:
    prefix = UNIT_ABBREVIATIONS.get(raw_unit, raw_unit)
    return next((unit for unit in DAYS_PER_UNIT if unit.startswith(prefix)), None)


@lru_cache(maxsize=512)
def parse_region(text: str) -> Region:
    """Parse `text` as a country or country-subdivision, such as "DE-BY", that the holidays package supports."""
    country_code, *raw_subdivisions = re.split(r"[-_ ]+", text.strip(), maxsplit=1)
    if country_code.upper() not in holidays.registry.EntityLoader.get_country_codes():
        country_codes_by_name = {
            normalize_label(registry_entry[0]): registry_entry[1]
            for registry_entry in holidays.registry.COUNTRIES.values()
        }
        name = normalize_label(text).replace(" ", "")
        hint = f" Did you mean {country_codes_by_name[name]}?" if name in country_codes_by_name else ""
        raise ValueError(f'Write a country code, or country-subdivision, such as "US" or "DE-BY".{hint}')
    country = holidays.country_holidays(country_code.upper())
    if not raw_subdivisions:
        return Region(country.country, None)
    subdivisions_by_name = {**country.subdivisions_aliases, **{name: name for name in country.subdivisions}}
    for name, subdivision in subdivisions_by_name.items():
        if normalize_label(name) == normalize_label(raw_subdivisions[0]):
            return Region(country.country, subdivision)
    formatted_subdivisions = join_words(country.subdivisions, max_items=60) or "none"
    hint = format_suggestion(raw_subdivisions[0], subdivisions_by_name)
    raise ValueError(f"The subdivisions of {country.country} are: {formatted_subdivisions}.{hint}")


def get_supported_holiday_categories(country: str) -> list[str]:
    """Return the valid values of `holiday_categories` for `country`, sorted."""
    return sorted(holidays.country_holidays(country).supported_categories)
