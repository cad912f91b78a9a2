"""The config schema, as pydantic models: one for the file and one for each type of table.

A validator that depends on another key reads it from `ValidationContext`. It runs even if other keys are invalid, so
one error never masks another.
"""

from collections.abc import Iterable, Mapping
from datetime import date, time
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    PlainValidator,
    ValidationInfo,
)
from pydantic_core import CoreSchema

from hanoi_rotation.config import value_parsers
from hanoi_rotation.config.recurrence import parse_days, parse_rfc_5545_days, parse_weekday
from hanoi_rotation.config.value_parsers import MonthDay, parse_closed_day, parse_date, parse_duration, parse_time
from hanoi_rotation.core.model.formatting import format_suggestion, join_words
from hanoi_rotation.core.model.label_text import normalize_label
from hanoi_rotation.core.model.settings import (
    DEFAULT_DAY_SCHEDULE,
    DEFAULT_LABEL_PATTERN,
    MAX_MEDIA,
    Duration,
    Pools,
    Recurrence,
    Region,
)

# The keys that determine the schedule, except the time zone and times of day. The journal stores their raw values.
PLAN_KEYS = (
    *("start", "first_number", "media", "days", "holidays", "closed", "open"),
    *("track_from", "archive", "change", "offsite", "holiday_categories", "postpone"),
)
FALLBACK_ANCHOR = date(2001, 1, 1)  # for validating `days` when `start` is invalid


class ValueParser(PlainValidator):
    """A `PlainValidator` without a schema for the annotated type, which pydantic builds only to serialize a value."""

    def __get_pydantic_core_schema__(self, source_type: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return super().__get_pydantic_core_schema__(Any, handler)


class ValidationContext:
    """pydantic's validation context: the values of the keys that have already been validated."""

    def __init__(self, raw_config: Mapping[str, object]) -> None:
        """Initialize the context, with `has_courier_days` read from `raw_config`."""
        offsite_table = raw_config.get("offsite")
        self.has_courier_days = isinstance(offsite_table, Mapping) and "days" in offsite_table
        self.start: date | None = None
        self.change_dates: set[date] = set()
        self.canonical_labels: dict[str, str] = {}  # case-folded label -> its first spelling
        self.has_all_labels = True  # False if a media list was invalid


def _parse_start(value: object, validation_info: ValidationInfo) -> date:
    """Parse `value` as `start`, and store it in the context of `validation_info`."""
    start = parse_date(value)
    _get_validation_context(validation_info).start = start
    return start


def _parse_change_date(value: object, validation_info: ValidationInfo) -> date:
    """Parse `value` as the `from` date of a [[change]], and add it to the context of `validation_info`.

    Raise ValueError unless it is after `start` and unique among the changes.
    """
    day, context = parse_date(value), _get_validation_context(validation_info)
    if context.start and day <= context.start:
        raise ValueError(f"A change must come after the start, {context.start}.")
    if day in context.change_dates:
        raise ValueError("Another [[change]] has this date. Put both in one table.")
    context.change_dates.add(day)
    return day


def _parse_closed_range_end(value: object, validation_info: ValidationInfo) -> date | MonthDay:
    """Parse `value` as the `to` date of a `closed` entry.

    Raise ValueError if it precedes, or differs in type from, the `from` date in `validation_info`.
    """
    last_day = parse_closed_day(value)
    first_day = validation_info.data.get("first_date", last_day)
    if type(first_day) is not type(last_day):
        raise ValueError("Give the year in both `from` and `to`. To close in every year, leave it out of both.")
    if isinstance(last_day, date) and isinstance(first_day, date) and last_day < first_day:
        raise ValueError(f"A closure cannot end before it begins, on {first_day}.")
    return last_day


def _parse_media_pools(value: object, validation_info: ValidationInfo) -> Pools:
    """Parse `value` as `media`, and add its labels to the context of `validation_info`."""
    context = _get_validation_context(validation_info)
    try:
        pools = value_parsers.parse_media(value)
    except ValueError:
        context.has_all_labels = False
        raise
    return tuple(_canonicalize_labels(pool, context) for pool in pools)


def _parse_archive_media(value: object, validation_info: ValidationInfo) -> tuple[str, ...]:
    """Parse `value` as the `media` of an [[archive]], and add its labels to the context of `validation_info`."""
    if not isinstance(value, list) or not value:
        raise ValueError('Write a list of labels, such as ["Q1", "Q2", "Q3", "Q4"].')
    return _canonicalize_labels(value_parsers.parse_distinct_labels(value), _get_validation_context(validation_info))


def _parse_reuse(value: object, validation_info: ValidationInfo) -> bool:
    """Parse `value` as `reuse`. Raise ValueError if it is False and `validation_info` has no `media`."""
    should_reuse = value_parsers.parse_boolean(value)
    if not should_reuse and validation_info.data.get("media") == ():
        raise ValueError(
            'This needs the labels of the media. Add a line such as: media = ["000101L8", "000102L8"]. '
            "Or delete `reuse`: without a list, each archive gets a new medium anyway."
        )
    return should_reuse


def _validate_unique_periods(tables: list[ArchiveTable]) -> list[ArchiveTable]:
    if len({table.every for table in tables}) < len(tables):
        raise ValueError("Two tables have the same `every`, so one of them would never be written. Keep one.")
    return tables


def _canonicalize_labels(labels: Iterable[str], context: ValidationContext) -> tuple[str, ...]:
    """Add `labels` to `context`, and return each in the letter case of its first occurrence in the config."""
    canonical_labels = tuple(context.canonical_labels.setdefault(normalize_label(label), label) for label in labels)
    if len(context.canonical_labels) > MAX_MEDIA:
        raise ValueError(f"Together with the earlier lists, this is over the limit of {MAX_MEDIA:,} media.")
    return canonical_labels


def _parse_offsite_label(value: object, validation_info: ValidationInfo) -> str:
    """Parse `value` as a label in `offsite.media`, and return it in its canonical letter case.

    Raise ValueError if it is in none of the media lists in the context of `validation_info`.
    """
    label, context = value_parsers.parse_text(value), _get_validation_context(validation_info)
    if normalize_label(label) not in context.canonical_labels and context.canonical_labels and context.has_all_labels:
        known_labels = context.canonical_labels.values()
        raise ValueError(
            f"Write one of the media: {join_words(known_labels, 'or')}.{format_suggestion(label, known_labels)}"
        )
    return context.canonical_labels.get(normalize_label(label), label)


def _parse_backup_days(value: object, validation_info: ValidationInfo) -> Recurrence:
    """Parse `value` as `days`. An RRULE is anchored at `from`, or else at `start`, in `validation_info`."""
    anchor_date = (
        validation_info.data.get("first_date") or _get_validation_context(validation_info).start or FALLBACK_ANCHOR
    )
    return parse_days(value_parsers.normalize_days_value(value), anchor_date)


def _parse_courier_days(value: object, validation_info: ValidationInfo) -> Recurrence:
    """Parse `value` as `offsite.days`, anchored at `offsite.start`, or else at `start`, in `validation_info`."""
    anchor_date = validation_info.data.get("start") or _get_validation_context(validation_info).start or FALLBACK_ANCHOR
    return parse_rfc_5545_days(value_parsers.normalize_days_value(value), anchor_date)


def _require_courier_days[Value](value: Value, validation_info: ValidationInfo) -> Value:
    """Return the courier setting `value`. Raise ValueError if `validation_info` has no `offsite.days`."""
    if not _get_validation_context(validation_info).has_courier_days:
        raise ValueError(
            'Under [offsite], this is about the courier, and needs `days`. Add a line there such as: days = "Wed". '
            f"To set {validation_info.field_name} for the backups, "
            "move it to the top of the file, above the first [table]."
        )
    return value


def _parse_archive_label_pattern(value: object, validation_info: ValidationInfo) -> str:
    label_pattern = value_parsers.parse_archive_label(value, period=validation_info.data.get("every"))
    if (
        label_pattern != DEFAULT_LABEL_PATTERN
        and validation_info.data.get("media")
        and validation_info.data.get("reuse")
    ):
        raise ValueError(
            "Give `media` to reuse the same media in turn, or `label` to use new ones, but not both. "
            "To use each of the `media` once, and `label` after them, add: reuse = false"
        )
    return label_pattern


def _parse_track_from(value: object) -> date:
    """Parse `value` as `track_from`. Return `date.max` for False, which disables tracking."""
    return date.max if value is False else parse_date(value)


def _parse_week_starts(value: object) -> int:
    return parse_weekday(value_parsers.normalize_nfkc(value_parsers.parse_text(value)))


def _coerce_to_closed_range_table(value: object) -> object:
    """Return `value` if it is a table, else `{"from": value}`, for which a single date is shorthand."""
    return value if isinstance(value, dict) else {"from": value}


def _coerce_false_to_empty_list(value: object) -> object:
    return [] if value is False else value


def _get_validation_context(validation_info: ValidationInfo) -> ValidationContext:
    assert isinstance(validation_info.context, ValidationContext)
    return validation_info.context


OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list) else [value])  # wraps a scalar in a list
OptionalDuration = Annotated[Duration | None, ValueParser(parse_duration)]
Date = Annotated[date, ValueParser(parse_date)]
Time = Annotated[time, ValueParser(parse_time)]
Boolean = Annotated[bool, ValueParser(value_parsers.parse_boolean)]
Text = Annotated[str, ValueParser(value_parsers.parse_text)]


class ConfigTable(BaseModel):
    """The base class of all tables. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class ClosedRangeTable(ConfigTable):
    """One entry of `closed`: a day or a range of days."""

    first_date: Annotated[date | MonthDay, ValueParser(parse_closed_day)] = Field(alias="from")
    to: Annotated[date | MonthDay | None, ValueParser(_parse_closed_range_end)] = None
    name: Text = ""


ClosedRanges = Annotated[list[Annotated[ClosedRangeTable, BeforeValidator(_coerce_to_closed_range_table)]], OneOrMany]
Dates = Annotated[list[Date], OneOrMany]
NeedsCourierDays = AfterValidator(_require_courier_days)


class OffsiteTable(ConfigTable):
    """The [offsite] table."""

    media: Annotated[list[Annotated[str, ValueParser(_parse_offsite_label)]], OneOrMany] = []
    archives: Boolean = False
    recall_days: Annotated[int, ValueParser(value_parsers.create_integer_parser(0, 365))] = 1
    start: Annotated[date | None, ValueParser(parse_date), NeedsCourierDays] = None
    days: Annotated[Recurrence | None, ValueParser(_parse_courier_days)] = None
    closed: Annotated[ClosedRanges, NeedsCourierDays] = []
    open: Annotated[Dates, NeedsCourierDays] = []
    postpone: Annotated[Boolean, NeedsCourierDays] = False


class ArchiveTable(ConfigTable):
    """One [[archive]] table."""

    every: Annotated[str, ValueParser(value_parsers.parse_period)]
    year_ends: Annotated[int, ValueParser(value_parsers.parse_month)] = 12
    media: Annotated[tuple[str, ...], ValueParser(_parse_archive_media)] = ()
    reuse: Annotated[bool, ValueParser(_parse_reuse)] = True
    label: Annotated[str, ValueParser(_parse_archive_label_pattern)] = DEFAULT_LABEL_PATTERN


ArchiveTables = Annotated[
    list[ArchiveTable],
    AfterValidator(_validate_unique_periods),
    OneOrMany,
    BeforeValidator(_coerce_false_to_empty_list),
]


class PolicyTable(ConfigTable):
    """The [policy] table."""

    keep: OptionalDuration = None
    gap: OptionalDuration = None
    newest: OptionalDuration = None
    offsite: OptionalDuration = None
    tested: OptionalDuration = None


class ChangeTable(ConfigTable):
    """One [[change]] table. An omitted key keeps its value from the previous revision."""

    first_date: Annotated[date, ValueParser(_parse_change_date)] = Field(alias="from")
    media: Annotated[Pools | None, ValueParser(_parse_media_pools)] = None
    days: Annotated[Recurrence | None, ValueParser(_parse_backup_days)] = None
    holidays: Annotated[Region | None, ValueParser(value_parsers.parse_holidays)] = None
    holiday_categories: Annotated[tuple[str, ...], ValueParser(value_parsers.parse_holiday_categories)] = ()
    postpone: Boolean = False
    archive: ArchiveTables = []


class ConfigFile(ConfigTable):
    """The top level of a config. pydantic validates fields in order, so each follows its dependencies."""

    name: Text
    id: Annotated[str | None, ValueParser(value_parsers.parse_text)] = None
    start: Annotated[date, ValueParser(_parse_start)]
    media: Annotated[Pools, ValueParser(_parse_media_pools)]
    first_number: Annotated[int, ValueParser(value_parsers.create_integer_parser(0, 10**9))] = 1
    days: Annotated[Recurrence | None, ValueParser(_parse_backup_days)] = None
    holidays: Annotated[Region | None, ValueParser(value_parsers.parse_holidays)] = None
    holiday_categories: Annotated[tuple[str, ...], ValueParser(value_parsers.parse_holiday_categories)] = ()
    postpone: Boolean = False
    closed: ClosedRanges = []
    open: Dates = []
    timezone: Annotated[ZoneInfo | None, ValueParser(value_parsers.parse_timezone)] = None
    language: Annotated[str, ValueParser(value_parsers.parse_language)] = "en"
    week_starts: Annotated[int | None, ValueParser(_parse_week_starts)] = None
    day_starts: Time = DEFAULT_DAY_SCHEDULE.day_starts
    backup_at: Time = DEFAULT_DAY_SCHEDULE.backup_at
    remind_at: Annotated[time | None, ValueParser(parse_time)] = None
    max_writes: Annotated[int | None, ValueParser(value_parsers.create_integer_parser(1, 10**9))] = None
    track_from: Annotated[date | None, ValueParser(_parse_track_from)] = None
    journal: Annotated[str | Literal[False] | None, ValueParser(value_parsers.parse_journal_setting)] = None
    archive: ArchiveTables = []
    change: Annotated[list[ChangeTable], OneOrMany] = []
    offsite: OffsiteTable | None = None
    policy: PolicyTable | None = None


TABLE_MODELS: dict[str, type[ConfigTable]] = {
    "closed": ClosedRangeTable,
    "offsite": OffsiteTable,
    "archive": ArchiveTable,
    "change": ChangeTable,
    "policy": PolicyTable,
}


def validate_config_data(raw_config: Mapping[str, object]) -> ConfigFile:
    """Return `raw_config` as a validated `ConfigFile`. Raise pydantic's `ValidationError` with all errors."""
    return ConfigFile.model_validate(raw_config, context=ValidationContext(raw_config))


def get_table_keys(table_model: type[ConfigTable]) -> list[str]:
    """Return the config keys of `table_model`, using a field's alias where it has one."""
    return [field.alias or name for name, field in table_model.model_fields.items()]
