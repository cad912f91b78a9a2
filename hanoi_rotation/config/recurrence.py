"""Parsing `days`: either days of the week, such as "Mon-Fri", or an iCalendar recurrence rule (RRULE).

Each parser raises ValueError with a message that describes the valid syntax. "Rule part" is the term of RFC 5545 for
one KEY=VALUE pair of an RRULE.
"""

import re
from calendar import isleap, monthrange
from datetime import date
from functools import lru_cache
from itertools import islice

from hanoi_rotation.core.model.formatting import WEEKDAYS, join_words
from hanoi_rotation.core.model.settings import WEEKDAY_CODES, Recurrence, find_weekday_range

WEEKDAY_ALIASES = {"daily": "mon-sun", "everyday": "mon-sun", "weekday": "mon-fri", "weekend": "sat-sun"}
DAYS_SYNTAX_HINT = 'Write days such as "Mon-Fri", "daily", "Mon, Thu" or "FREQ=MONTHLY;BYDAY=-1FR".'
MAX_RULE_LENGTH = 200
COMMON_YEAR = 2001  # any year without a 29 February
MAX_PART_VALUES = {"INTERVAL": 366, "BYMONTH": 12, "BYMONTHDAY": 31, "BYYEARDAY": 366, "BYWEEKNO": 53, "BYSETPOS": 366}
SUPPORTED_PARTS = ("FREQ", "BYDAY", "WKST", *MAX_PART_VALUES)
UNSUPPORTED_PARTS = {
    "DTSTART": "the rule begins at `start`",
    **dict.fromkeys(("COUNT", "UNTIL"), "a rotation does not end"),
    **dict.fromkeys(("BYHOUR", "BYMINUTE", "BYSECOND"), "`backup_at` sets the time"),
}


def parse_days(text: str, anchor_date: date) -> Recurrence:
    """Parse `text` as weekdays or as an RRULE with `anchor_date` as its DTSTART, and return the recurrence."""
    if len(text) > MAX_RULE_LENGTH:
        raise ValueError(f"The limit is {MAX_RULE_LENGTH} characters. {DAYS_SYNTAX_HINT}")
    if "=" not in text and "DTSTART" not in text.upper():
        try:
            return _build_weekly_recurrence(_parse_weekdays(text))
        except ValueError as error:
            raise ValueError(f"{error} {DAYS_SYNTAX_HINT}") from None
    rule_parts = _parse_rrule(text)
    is_weekday_rule = rule_parts.keys() <= {"FREQ", "BYDAY", "WKST"} and rule_parts["FREQ"] in ("DAILY", "WEEKLY")
    if is_weekday_rule:
        default_codes = WEEKDAY_CODES if rule_parts["FREQ"] == "DAILY" else [WEEKDAY_CODES[anchor_date.weekday()]]
        weekday_codes = rule_parts["BYDAY"].split(",") if "BYDAY" in rule_parts else default_codes
        return _build_weekly_recurrence({WEEKDAY_CODES.index(code) for code in weekday_codes})
    _validate_day_of_month(rule_parts, anchor_date)
    text = ";".join(f"{key}={rule_parts[key]}" for key in sorted(rule_parts, key=lambda key: (key != "FREQ", key)))
    if not _has_enough_occurrences(text, _shift_date_near_max_year(anchor_date)):
        raise ValueError(f"This rule selects no dates, or fewer than three in twelve years. {DAYS_SYNTAX_HINT}")
    return Recurrence(text, anchor=anchor_date)


def parse_rfc_5545_days(text: str, anchor_date: date) -> Recurrence:
    """Return `parse_days(text, anchor_date)`. Raise ValueError if RFC 5545 forbids the rule."""
    recurrence = parse_days(text, anchor_date)
    if error_message := find_rfc_5545_violation(recurrence):
        raise ValueError(error_message)
    return recurrence


def find_rfc_5545_violation(recurrence: Recurrence) -> str | None:
    """Return an error message if RFC 5545 forbids `recurrence`, else None.

    dateutil accepts such rules, with its own semantics.
    """
    rule_parts = dict(rule_part.split("=") for rule_part in recurrence.text.split(";")) if recurrence.anchor else {}
    for key in ("BYWEEKNO", "BYYEARDAY"):
        if key in rule_parts and rule_parts["FREQ"] != "YEARLY":
            return f"{key} needs FREQ=YEARLY."
    if "BYMONTHDAY" in rule_parts and rule_parts["FREQ"] == "WEEKLY":
        return "BYMONTHDAY needs FREQ=DAILY, MONTHLY or YEARLY."
    if "BYWEEKNO" in rule_parts and re.search("[0-9]", rule_parts.get("BYDAY", "")):
        return "With BYWEEKNO, BYDAY takes no number."
    return None


def _build_weekly_recurrence(weekday_indexes: set[int]) -> Recurrence:
    """Return the recurrence for `weekday_indexes` (0 is Monday), with its canonical text."""
    weekdays = tuple(sorted(weekday_indexes))
    range_bounds = find_weekday_range(weekdays)
    if len(weekdays) == 7:
        text = "daily"
    elif range_bounds:
        text = "-".join(WEEKDAYS[weekday][:3] for weekday in range_bounds)
    else:
        text = ", ".join(WEEKDAYS[weekday][:3] for weekday in weekdays)
    return Recurrence(text, weekdays)


def _parse_weekdays(text: str) -> set[int]:
    """Parse weekdays and ranges in `text`, such as "Mon to Wed and Fri", into indexes. 0 is Monday."""
    text = re.sub(r"\s*(?:[-\u2010-\u2015]|\b(?:to|through|thru)\b)\s*", "-", text.lower().replace(".", ""))
    text = re.sub(r"\b(and|every)\b", "", text.replace("every day", "everyday"))
    weekday_indexes: set[int] = set()
    for word in re.findall(r"[^\s,;/&+]+", text):
        day_or_range = WEEKDAY_ALIASES.get(word.removesuffix("s"), word)
        range_bounds = [parse_weekday(raw_weekday) for raw_weekday in day_or_range.split("-", 1)]
        first_weekday, last_weekday = range_bounds[0], range_bounds[-1]
        weekday_indexes.update((first_weekday + offset) % 7 for offset in range((last_weekday - first_weekday) % 7 + 1))
    if not weekday_indexes:
        raise ValueError("No day is given.")
    return weekday_indexes


def parse_weekday(raw_name: str) -> int:
    """Return the index of the weekday whose name or prefix is `raw_name`. 0 is Monday."""
    normalized_name = raw_name.lower().rstrip(".")
    for index, weekday_name in enumerate(WEEKDAYS):
        plural_name, short_plural_name = (
            f"{weekday_name.lower()}s",
            f"{weekday_name[:3].lower()}s",
        )  # "wednesdays" and "weds"
        if (
            len(normalized_name) >= 2 and plural_name.startswith(normalized_name)
        ) or normalized_name == short_plural_name:
            return index
    raise ValueError(f"{raw_name!r} is not a day of the week, such as Mon.")


def _parse_rrule(text: str) -> dict[str, str]:
    """Return the rule parts of the RRULE `text` by key, except those that have their default values.

    Raise ValueError for any input that makes dateutil hang, crash or ignore a rule part.
    """
    rule_parts = _split_rrule(text)
    if rule_parts.get("FREQ") not in ("DAILY", "WEEKLY", "MONTHLY", "YEARLY"):
        raise ValueError("FREQ must be DAILY, WEEKLY, MONTHLY or YEARLY: the limit is one backup a day.")
    if rule_parts["FREQ"] == "DAILY" and "BYSETPOS" in rule_parts:
        raise ValueError("BYSETPOS needs FREQ=WEEKLY, MONTHLY or YEARLY.")
    if rule_parts.get("WKST", "MO") not in WEEKDAY_CODES:
        raise ValueError(f"WKST must be {join_words(WEEKDAY_CODES, 'or')}.")
    for key, value in rule_parts.items():
        if key in MAX_PART_VALUES:
            _validate_numeric_rule_part(key, value)
    if "BYDAY" in rule_parts:
        _validate_byday(rule_parts)
    default_values = {"INTERVAL": "1", "WKST": "MO"}
    return {key: value for key, value in rule_parts.items() if value != default_values.get(key)}


def _split_rrule(text: str) -> dict[str, str]:
    text = "".join(text.upper().split()).removeprefix("RRULE:")
    for key, reason in UNSUPPORTED_PARTS.items():
        if key in text:
            raise ValueError(f"Remove the unsupported RRULE part {key}: {reason}.")
    rule_parts: dict[str, str] = {}
    for rule_part in filter(None, text.split(";")):
        key, _, value = rule_part.partition("=")
        if key in rule_parts:
            raise ValueError(f"The RRULE has the part {key} twice. Remove one.")
        if key not in SUPPORTED_PARTS:
            raise ValueError(f"{key!r} is not an RRULE part. Use {join_words(SUPPORTED_PARTS, 'or')}.")
        rule_parts[key] = value
    return rule_parts


def _validate_numeric_rule_part(key: str, value: str) -> None:
    """Raise ValueError unless each number in `value` is in range for the rule part `key`.

    A negative number is an index from the end of the period.
    """
    pattern = "[0-9]+" if key in ("INTERVAL", "BYMONTH") else "[+-]?[0-9]+"
    raw_numbers = [value] if key == "INTERVAL" else value.split(",")
    for raw_number in raw_numbers:
        if not re.fullmatch(pattern, raw_number) or not 1 <= abs(int(raw_number)) <= MAX_PART_VALUES[key]:
            raise ValueError(f"{key} must be a number from 1 to {MAX_PART_VALUES[key]}.")


def _validate_byday(rule_parts: dict[str, str]) -> None:
    """Raise ValueError if BYDAY in `rule_parts` has an invalid weekday or ordinal, such as the -1 in -1FR."""
    frequency, byday_values = rule_parts["FREQ"], rule_parts["BYDAY"].split(",")
    max_ordinal = {"MONTHLY": 5, "YEARLY": 5 if "BYMONTH" in rule_parts else 52}.get(frequency, 0)
    for byday_value in byday_values:
        match = re.fullmatch(f"([+-]?[0-9]+)?(?:{'|'.join(WEEKDAY_CODES)})", byday_value)
        if not match or (match[1] and not 1 <= abs(int(match[1])) <= max_ordinal):
            ordinal_hint = (
                f"Each may have a number from 1 to {max_ordinal} in front" if max_ordinal else "Put no number in front"
            )
            raise ValueError(f"With FREQ={frequency}, BYDAY takes {join_words(WEEKDAY_CODES, 'or')}. {ordinal_hint}.")
    values_without_ordinal = [byday_value for byday_value in byday_values if byday_value in WEEKDAY_CODES]
    if 0 < len(values_without_ordinal) < len(byday_values):
        raise ValueError("Give a number with every day in BYDAY, or with none.")


def _validate_day_of_month(rule_parts: dict[str, str], anchor_date: date) -> None:
    """Raise ValueError if `rule_parts` selects a day of the month that does not exist in a selected month.

    dateutil would skip that month. `anchor_date` provides the default day and month.
    """
    months = {int(month) for month in rule_parts["BYMONTH"].split(",")} if "BYMONTH" in rule_parts else None
    if "BYMONTHDAY" in rule_parts:
        month_days = [abs(int(day)) for day in rule_parts["BYMONTHDAY"].split(",")]
        day = min(month_days) if "BYSETPOS" in rule_parts else max(month_days)
    elif rule_parts["FREQ"] in ("MONTHLY", "YEARLY") and not rule_parts.keys() & {"BYDAY", "BYYEARDAY", "BYWEEKNO"}:
        day = anchor_date.day
        months = months or ({anchor_date.month} if rule_parts["FREQ"] == "YEARLY" else None)
    else:
        return
    if any(day > monthrange(COMMON_YEAR, month)[1] for month in months or range(1, 13)):
        raise ValueError(
            f"This skips every month without a day {day}. For the last day of each month, write BYMONTHDAY=-1."
        )


def _shift_date_near_max_year(day: date) -> date:
    """Return `day` shifted to a year near 9999 with the same first weekday and leap-year status.

    dateutil searches for the next occurrence until the year 9999, so the search for an empty rule then terminates
    quickly.
    """
    calendar_key = (isleap(day.year), date(day.year, 1, 1).weekday())
    year = next(
        candidate_year
        for candidate_year in range(9985, 9950, -1)
        if (isleap(candidate_year), date(candidate_year, 1, 1).weekday()) == calendar_key
    )
    return date(year, day.month, day.day)


@lru_cache
def _has_enough_occurrences(rule_text: str, start_date: date) -> bool:
    """Return whether `rule_text` selects at least three dates in the twelve years from `start_date`."""
    try:
        third_occurrence = next(islice(Recurrence(rule_text, anchor=start_date).iter_dates(start_date), 2, None), None)
    except ValueError, OverflowError:  # the last week of 9999 extends past `date.max`
        return False
    return third_occurrence is not None and third_occurrence.year - start_date.year <= 12
