"""The source of the current time, and parsing of date arguments relative to it."""

import os
import re
from collections.abc import Callable
from datetime import date, datetime
from typing import NamedTuple

from hanoi_rotation.config.value_parsers import parse_date, parse_duration, parse_timestamp
from hanoi_rotation.core.model.label_text import normalize_label
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.errors import UsageError
from hanoi_rotation.system import host

DateLike = date | str
RELATIVE_DAY_OFFSETS = {"yesterday": -1, "today": 0, "tomorrow": 1}


class TimeSource(NamedTuple):
    """The real time, and `query_time`, which overrides `real_time` in queries."""

    real_time: datetime | None  # from HANOI_ROTATION_NOW; None is the system clock
    query_time: datetime | None  # from --now

    def freeze_time(self) -> TimeSource:
        """Return a copy with `real_time` fixed to the current time, so that `now` is constant during one command."""
        return self._replace(real_time=self.real_time or host.get_current_time())

    @property
    def now(self) -> datetime:
        return self.query_time or self.real_time or host.get_current_time()


def create_time_source(now: DateLike | None) -> TimeSource:
    """Return a `TimeSource` with `now` as its query time, and HANOI_ROTATION_NOW as its real time."""
    environment_time = os.environ.get("HANOI_ROTATION_NOW")
    real_time = parse_argument(parse_timestamp, environment_time, "HANOI_ROTATION_NOW") if environment_time else None
    query_time = None if now is None else parse_argument(parse_timestamp, now, "--now")
    return TimeSource(real_time, query_time)


def parse_date_argument(value: DateLike | None, today: date, option_name: str = "--date") -> date | None:
    """Parse `value` as a date, or as "yesterday", "today" or "tomorrow" relative to `today`.

    Return None if `value` is None. Raise a `UsageError` that names `option_name` if it is invalid.
    """
    if isinstance(value, str) and normalize_label(value.strip()) in RELATIVE_DAY_OFFSETS:
        return today + DAY * RELATIVE_DAY_OFFSETS[normalize_label(value.strip())]
    try:
        return None if value is None else parse_argument(parse_date, value, option_name)
    except UsageError as error:
        raise UsageError(f"{error} You can also write yesterday, today or tomorrow.") from None


def parse_date_or_age(value: DateLike, today: date, option_name: str) -> date | None:
    """Parse `value` as `parse_date_argument` does, or as an age such as "21d" to subtract from `today`.

    Raise a `UsageError` that names `option_name` if `value` is invalid.
    """
    is_age = isinstance(value, str) and re.fullmatch(r"\s*[0-9]+\s*[A-Za-z]+\s*", value)
    if is_age:
        return parse_argument(parse_duration, value, option_name).subtract_from_date(today)
    return parse_date_argument(value, today, option_name)


def parse_argument[RawValue, ParsedValue](
    parser: Callable[[RawValue], ParsedValue], raw_value: RawValue, option_name: str
) -> ParsedValue:
    """Return `parser(raw_value)`, converting a ValueError to a `UsageError` that names `option_name`."""
    try:
        return parser(raw_value)
    except ValueError as error:
        raise UsageError(f"Invalid {option_name} {str(raw_value)!r}. {error}") from None
