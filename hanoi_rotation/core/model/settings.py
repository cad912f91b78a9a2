"""A validated config, as plain values. `Settings` is the root, and the other classes are the types of its fields."""

import re
from bisect import bisect_right
from calendar import monthrange
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cached_property, lru_cache
from typing import NamedTuple
lazy import json

# Lazy, so that `check` can import the core to report that dateutil fails to import.
lazy from dateutil.relativedelta import relativedelta
lazy from dateutil.rrule import YEARLY, rrule, rrulestr

from hanoi_rotation.core.model.formatting import MONTHS
from hanoi_rotation.core.model.label_text import normalize_label
from hanoi_rotation.errors import UsageError

MAX_LEVELS = 16
MAX_MEDIA = 1000
MAX_YEARS = 100
MIN_DATE, MAX_DATE = date(1971, 1, 1), date(2999, 12, 31)
DAY = timedelta(days=1)
DAYS_PER_UNIT = {"day": 1, "week": 7, "month": 365.25 / 12, "year": 365.25}
PERIOD_MONTHS = {"month": 1, "quarter": 3, "year": 12}
WEEKDAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
LANGUAGES = ("en", "de", "fr", "es", "ja")
DEFAULT_LABEL_PATTERN = "ARCHIVE-%Y-%m"
# The strftime directives that an archive's label may use, each with a pattern for the text that it gives.
# These directives are portable.
LABEL_DIRECTIVES = {
    **dict.fromkeys("ymdUVW", r"\d\d"),
    **dict.fromkeys("aAbB", "[a-z]{3,9}"),
    "Y": r"\d{4}",
    "j": r"\d{3}",
    "F": r"\d{4}-\d\d-\d\d",
    "%": "%",
}

Pools = tuple[tuple[str, ...], ...]
"""The labels on each level, level 1 first."""


class ArchiveTier(NamedTuple):
    """The settings of the monthly, quarterly or yearly archives. `every` is the period.

    If `media` is set, those labels are reused in order. Otherwise each archive is written to a new medium and is kept
    permanently. That medium has the next unused label of `single_use_labels`, or if there is none, a label from the
    pattern `label`.
    """

    every: str
    year_ends: int = 12
    label: str = DEFAULT_LABEL_PATTERN
    media: tuple[str, ...] = ()
    first_period: int = 0  # the period whose archive is written to the first of `media`
    selects_by_age: bool = False  # a [[change]] altered `media`, so the least recently written medium is next
    single_use_labels: tuple[str, ...] = ()  # the config's `media`, if it has `reuse = false`

    @property
    def months(self) -> int:
        return PERIOD_MONTHS[self.every]

    def to_config_keys(self) -> dict[str, object]:
        """Return the keys of this tier's [[archive]] table, without those that have their default values."""
        keys: dict[str, object] = {"every": self.every}
        if self.year_ends != 12:
            keys["year_ends"] = MONTHS[self.year_ends - 1]
        if self.media or self.single_use_labels:
            keys["media"] = list(self.media or self.single_use_labels)
        if self.single_use_labels:
            keys["reuse"] = False
        if self.label != DEFAULT_LABEL_PATTERN:
            keys["label"] = self.label
        return keys

    def get_period_index(self, day: date) -> int:
        """Return the index of the month, quarter or year that contains `day`. Indexes are consecutive."""
        return (day.year * 12 + day.month - 1 - self.year_ends) // self.months

    def align_first_period(self, day: date) -> ArchiveTier:
        """Return a copy whose `first_period` is the first period of the year that contains `day`.

        That makes twelve labels match the twelve months.
        """
        if not self.media:
            return self
        period, periods_per_year = self.get_period_index(day), 12 // self.months
        return self._replace(first_period=period - period % periods_per_year)

    def get_label_for_date(self, day: date) -> str:
        """Return the label for the archive of `day`, from `media` or the pattern `label`, by the date alone."""
        if self.media:
            return self.media[(self.get_period_index(day) - self.first_period) % len(self.media)]
        # One directive at a time: strftime on Windows can fail on non-Latin text.
        return re.sub("%.", lambda directive: day.strftime(directive[0]), self.label)

    def can_generate_label(self, label: str) -> bool:
        """Return whether `label` is in `media` or `single_use_labels`, or matches this tier's label pattern."""
        return normalize_label(label) in map(
            normalize_label, (*self.media, *self.single_use_labels)
        ) or self.matches_label_pattern(label)

    def matches_label_pattern(self, label: str) -> bool:
        """Return whether `label` matches the pattern `self.label`. Always False for a tier with reused `media`."""
        if self.media:
            return False
        tokens = re.findall("%.|[^%]+", self.label)
        pattern = "".join(LABEL_DIRECTIVES[token[1]] if token[0] == "%" else re.escape(token) for token in tokens)
        return re.fullmatch(pattern, label, re.IGNORECASE) is not None


class DaySchedule(NamedTuple):
    """The time zone and the times of day that map a timestamp to a rotation day."""

    zone: tzinfo | None  # None means the system time zone
    day_starts: time
    backup_at: time

    @property
    def runs_after_midnight(self) -> bool:
        return self.backup_at < self.day_starts

    def get_job_date(self, day: date) -> date:
        """Return the date on which the job for the backup day `day` starts."""
        return day + DAY if self.runs_after_midnight else day

    def to_local_time(self, timestamp: datetime) -> datetime:
        """Return `timestamp` in the rotation's time zone. A naive `timestamp` is taken to be in that zone."""
        if timestamp.tzinfo is None and self.zone:
            return timestamp.replace(tzinfo=self.zone)
        return timestamp.astimezone(self.zone)

    def get_rotation_day(self, timestamp: datetime) -> date:
        """Return the rotation day that contains `timestamp`. Before `day_starts`, that is the previous date."""
        day = self.to_local_time(timestamp).date()
        return day if self._has_reached_time(timestamp, day, self.day_starts) else day - DAY

    def get_last_elapsed_day(self, timestamp: datetime) -> date:
        """Return the latest day whose `backup_at` has passed at `timestamp`."""
        day = self.get_rotation_day(timestamp)
        return day if self._has_reached_time(timestamp, self.get_job_date(day), self.backup_at) else day - DAY

    def get_reminder_time(self, day: date, time_of_day: time) -> datetime:
        """Return the UTC timestamp of the reminder for `day` at `time_of_day`.

        It is on the next date only if the job runs after midnight, and `time_of_day` is not after `backup_at`.
        """
        is_after_midnight = self.runs_after_midnight and time_of_day <= self.backup_at
        return self.to_local_time(datetime.combine(day + DAY if is_after_midnight else day, time_of_day)).astimezone(
            UTC
        )

    def _has_reached_time(self, timestamp: datetime, day: date, time_of_day: time) -> bool:
        """Return whether `timestamp` is at or after `time_of_day` on `day`."""
        # Only the first comparison is correct in a DST gap, and only the second in a repeated hour.
        threshold, timestamp = datetime.combine(day, time_of_day), self.to_local_time(timestamp)
        return (
            timestamp.replace(tzinfo=None) >= threshold
            or timestamp.timestamp() >= self.to_local_time(threshold).timestamp()
        )


DEFAULT_DAY_SCHEDULE = DaySchedule(zone=None, day_starts=time(6), backup_at=time(20))


class Duration(NamedTuple):
    """A length of time in days, weeks, months or years."""

    number: int
    unit: str

    @property
    def approximate_days(self) -> float:
        return self.number * DAYS_PER_UNIT[self.unit]

    def __str__(self) -> str:
        return f"{self.number:,} {self.unit}{'' if self.number == 1 else 's'}"

    def subtract_from_date(self, day: date) -> date:
        """Return `day` minus this duration, clamped to the last day of a shorter month."""
        if self.unit in ("day", "week"):
            return day - timedelta(days=self.approximate_days)
        month_end = _get_earlier_month_end(day.year, day.month, self.number * (12 if self.unit == "year" else 1))
        return month_end if day.day >= month_end.day else month_end.replace(day=day.day)


@lru_cache(maxsize=4096)
def _get_earlier_month_end(year: int, month: int, month_count: int) -> date:
    """Return the last day of the month that is `month_count` months before `month` of `year`.

    The result is cached, because `size` calls this for every day of a century.
    """
    month_start = date(year, month, 1) - relativedelta(months=month_count)
    return month_start.replace(day=monthrange(month_start.year, month_start.month)[1])


class Policy(NamedTuple):
    """The limits in [policy]: the minimum retention and the maximum ages. The field names are the config keys."""

    keep: Duration | None = None  # a restore point at least this old
    gap: Duration | None = None  # no wider gap between restore points within that time
    newest: Duration | None = None  # the greatest age of the newest backup
    offsite: Duration | None = None  # the greatest age of the newest off-site backup
    tested: Duration | None = None  # the longest time since a restore was tested


NO_POLICY = Policy()


class Recurrence(NamedTuple):
    """The backup days: either days of the week (0 is Monday), or an RRULE that counts from `anchor`."""

    text: str  # normalized, so that equal rules compare equal
    weekdays: tuple[int, ...] = ()
    anchor: date | None = None

    def iter_dates(self, first_day: date) -> Iterator[date]:
        """Return an infinite iterator over the dates of the rule, from `first_day` on."""
        rule_start = datetime.fromordinal((self.anchor or first_day).toordinal())
        if self.weekdays:  # dateutil is fastest a year at a time
            return map(datetime.date, rrule(YEARLY, rule_start, byweekday=self.weekdays))
        week_start_code = self.text.partition("WKST=")[2][:2] or "MO"
        if all(rule_token in self.text for rule_token in ("FREQ=WEEKLY", "BYSETPOS", "BYDAY")):
            # dateutil would count the positions within the partial first week.
            rule_start -= timedelta(days=(rule_start.weekday() - WEEKDAY_CODES.index(week_start_code)) % 7)
        rule = rrulestr(f"{self.text};WKST={week_start_code}", dtstart=rule_start)
        return (day for day in map(datetime.date, rule) if day >= first_day)


def find_weekday_range(weekdays: tuple[int, ...]) -> tuple[int, int] | None:
    """Return the first and last of `weekdays` if they are three to six consecutive days, else None."""
    range_starts = [day for day in weekdays if (day - 1) % 7 not in weekdays]
    if len(range_starts) != 1 or len(weekdays) < 3:
        return None
    return range_starts[0], (range_starts[0] + len(weekdays) - 1) % 7


class Region(NamedTuple):
    """The country and subdivision whose holidays apply."""

    country: str
    subdivision: str | None
    categories: tuple[str, ...] = ()  # besides the public holidays

    @property
    def code(self) -> str:
        return f"{self.country}-{self.subdivision}" if self.subdivision else self.country

    @property
    def key(self) -> str:
        """The name under which the journal stores this region's holidays."""
        return "+".join([self.code, *self.categories])


class SettingsRevision(NamedTuple):
    """The settings that apply from `start` or from one [[change]], until the next change.

    `first_date` is the first day on which they apply. The other field names must equal the config keys.
    """

    first_date: date
    media: Pools
    days: Recurrence
    holidays: Region | None
    archive: tuple[ArchiveTier, ...] = ()  # the longest period first
    holiday_categories: tuple[str, ...] = ()
    postpone: bool = False

    @property
    def region(self) -> Region | None:
        return self.holidays._replace(categories=self.holiday_categories) if self.holidays else None

    def list_reusable_labels(self) -> list[str]:
        """Return the labels in `media`, followed by those of the reused archives."""
        return [label for labels in (*self.media, *(tier.media for tier in self.archive)) for label in labels]

    def find_archive_tier(self, months: int) -> ArchiveTier | None:
        """Return the tier whose period has `months` months, or None."""
        return next((tier for tier in self.archive if tier.months == months), None)


class ClosedRange(NamedTuple):
    """An inclusive range of closed days."""

    first_date: date
    last_date: date
    name: str


class CourierSettings(NamedTuple):
    """The values under [offsite] that select the trip days. Each key has the meaning of its top-level equivalent."""

    days: Recurrence
    start: date  # not before the rotation's start; an RRULE counts from `days.anchor`
    closed_ranges: tuple[ClosedRange, ...]
    yearly_closure_names: Mapping[tuple[int, int], str]
    open_dates: frozenset[date]
    postpone: bool


@dataclass(frozen=True)
class Settings:
    """A config's values, with defaults for the omitted keys."""

    name: str
    revisions: tuple[SettingsRevision, ...]
    first_number: int = 1
    closed_ranges: tuple[ClosedRange, ...] = ()
    yearly_closure_names: Mapping[tuple[int, int], str] = field(default_factory=dict)  # the name for each month and day
    open_dates: frozenset[date] = frozenset()
    day_schedule: DaySchedule = DEFAULT_DAY_SCHEDULE
    remind_at: time | None = None
    max_writes: int | None = None
    track_from: date | None = None  # None means from the first `started` record, and `date.max` means never
    has_journal: bool = True
    offsite_labels: frozenset[str] = frozenset()
    stores_archives_offsite: bool = False
    recall_days: int = 1
    courier: CourierSettings | None = None  # None without `days` under [offsite]
    language: str = "en"
    week_starts: int | None = None
    policy: Policy = NO_POLICY
    kept_archives: frozenset[str] = frozenset()  # the single-use labels that are used according to the journal
    year_count: int = MAX_YEARS  # the length of the calendar; only `size` increases it

    @property
    def start(self) -> date:
        return self.revisions[0].first_date

    @property
    def courier_days(self) -> Recurrence | None:
        """The value of `days` under [offsite], or None if there is no courier."""
        return self.courier.days if self.courier else None

    @cached_property
    def archives(self) -> frozenset[ArchiveTier]:
        """The archive tiers of all revisions."""
        return frozenset(tier for revision in self.revisions for tier in revision.archive)

    @cached_property
    def end(self) -> date:
        """The last date that can be queried."""
        return self.start + relativedelta(years=self.year_count)

    @property
    def horizon(self) -> date:
        """The calendar's last date. It is after `end`, because a query about one day can depend on later days."""
        return self.end + timedelta(days=400)

    def iter_revision_spans(self) -> Iterator[tuple[SettingsRevision, date]]:
        """Return an iterator over each revision and the first day after it."""
        return zip(
            self.revisions, [*(revision.first_date for revision in self.revisions[1:]), self.horizon + DAY], strict=True
        )

    def list_regions(self) -> list[Region]:
        return list(dict.fromkeys(region for revision in self.revisions if (region := revision.region)))

    def get_revision(self, day: date) -> SettingsRevision:
        """Return the revision in effect on `day`, or the first revision if `day` is before `start`."""
        return self.revisions[bisect_right(self.revisions, day, lo=1, key=lambda revision: revision.first_date) - 1]

    def list_level_labels(self) -> list[str]:
        """Return every label that is on a level in any revision."""
        layouts = dict.fromkeys(revision.media for revision in self.revisions)
        return list(dict.fromkeys(label for media in layouts for pool in media for label in pool))

    def list_reused_archive_labels(self) -> list[str]:
        """Return every label that is reused for archives in any revision."""
        return list(
            dict.fromkeys(label for revision in self.revisions for tier in revision.archive for label in tier.media)
        )

    def list_single_use_labels(self) -> list[str]:
        """Return every label that is in a list with `reuse = false`, in any revision."""
        return list(
            dict.fromkeys(
                label for revision in self.revisions for tier in revision.archive for label in tier.single_use_labels
            )
        )

    def is_archive(self, label: str) -> bool:
        """Return whether `label` is a listed or kept archive, or matches the label pattern of a tier."""
        return normalize_label(label) in self._listed_archive_labels or any(
            tier.matches_label_pattern(label) for tier in self.archives
        )

    @cached_property
    def _listed_archive_labels(self) -> frozenset[str]:
        return frozenset(
            map(
                normalize_label,
                (*self.list_reused_archive_labels(), *self.list_single_use_labels(), *self.kept_archives),
            )
        )

    def is_worn_out(self, write_count: int) -> bool:
        return self.max_writes is not None and write_count >= self.max_writes

    def validate_date_range(self, day: date) -> date:
        """Return `day`, or raise `UsageError` if it is more than `MAX_YEARS` from `start`, or before `MIN_DATE`."""
        earliest_day = max(MIN_DATE, self.start - relativedelta(years=MAX_YEARS))
        if not earliest_day <= day <= self.end:
            raise UsageError(
                f"{day} is out of range: the limit is {MAX_YEARS} years from the start. "
                f"Use a date from {earliest_day} to {self.end}."
            )
        return day


def to_toml(value: object) -> str:
    """Return `value` in the TOML syntax of a config."""
    match value:
        case None:
            return "false"
        case date():
            return value.isoformat()
        case Recurrence():
            return to_toml(value.text) + (f"  # counted from {value.anchor}" if value.anchor else "")
        case ArchiveTier():
            return to_toml(value.to_config_keys())
        case (ArchiveTier() as single_tier,):
            return to_toml(single_tier)
        case Duration():
            return to_toml(f"{value.number}{value.unit[0]}")
        case dict():
            return f"{{ {', '.join(f'{key} = {to_toml(item)}' for key, item in value.items())} }}"
        case list() | tuple():  # a pool of one is written as its label
            items = (item[0] if isinstance(item, tuple) and len(item) == 1 else item for item in value)
            return f"[{', '.join(map(to_toml, items))}]"
        case _:
            return json.dumps(value, ensure_ascii=False, default=str)
