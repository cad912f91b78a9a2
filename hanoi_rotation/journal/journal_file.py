"""Reading and appending to the journal file, which has one JSON object on each line."""

import codecs
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, get_args
from zoneinfo import ZoneInfo
lazy import json

import pydantic_core
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from pydantic_core import from_json

from hanoi_rotation.core.model.label_text import escape_control_characters, validate_label_text
from hanoi_rotation.core.model.records import (
    FORMAT_VERSION,
    BaseRecord,
    LegacySettingsRecord,
    PlanRecord,
    Record,
    UndoableRecord,
    VoidRecord,
    filter_voided_records,
    get_record_labels,
)
from hanoi_rotation.core.model.settings import DAY, MAX_DATE, MIN_DATE
from hanoi_rotation.errors import JournalError, emit_warning
from hanoi_rotation.journal.migrations.registry import migrate_fields, migrate_records, needs_field_migration
from hanoi_rotation.system import files

MAX_JOURNAL_MEGABYTES = 100
MAX_LINES = 2_000_000  # only blank lines can reach this before the size limit
MAX_DAYS_AHEAD = 2  # how far a record's `day` may be after its `at`, as after a change of time zone


class Journal:
    """The contents of a journal file: its bytes, its records, and its current plan."""

    def __init__(self, records: Sequence[Record], raw_bytes: bytes) -> None:
        self.records = records
        self.raw_bytes = raw_bytes  # without a last transaction that a crash interrupted
        plan_and_void_records = [record for record in records if type(record) in (PlanRecord, VoidRecord)]
        self.plan = next(
            (
                plan_record
                for plan_record in reversed(filter_voided_records(plan_and_void_records))
                if isinstance(plan_record, PlanRecord)
            ),
            None,
        )
        # Every id that the rotation may have had, the current one last. Until the config gives one, the id of the first
        # plan record is used. After `recover`, any plan record may once have been the first.
        plans = [record for record in plan_and_void_records if isinstance(record, PlanRecord)]
        self.rotation_ids = [plan.id for plan in reversed(plans)] + [plan.rotation for plan in plans if plan.rotation]

    @property
    def has_records(self) -> bool:
        """Whether the journal has an `UndoableRecord`, undone or not."""
        return any(isinstance(record, UndoableRecord) for record in self.records)


EMPTY_JOURNAL = Journal((), b"")


def read_journal(path: Path, cached_journal: Journal = EMPTY_JOURNAL) -> Journal:
    """Return the journal at `path`. If its bytes equal those of `cached_journal`, return that without parsing."""
    raw_bytes = files.read_bytes(path, MAX_JOURNAL_MEGABYTES, JournalError)
    return cached_journal if raw_bytes == cached_journal.raw_bytes else parse_journal(raw_bytes, path)


def parse_journal(raw_bytes: bytes, path: Path) -> Journal:
    """Return the journal in `raw_bytes`. Raises `JournalError` with `path` and the number of a damaged line."""
    raw_bytes = raw_bytes.rstrip(b"\0")  # a power failure can leave NUL bytes
    if raw_bytes.count(b"\n") > MAX_LINES or raw_bytes.count(b"\r") > MAX_LINES:
        raise JournalError(f"{path} is past the limit of {MAX_LINES:,} lines.")
    lines = raw_bytes.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
    has_truncated_line = bool(lines) and not raw_bytes.endswith((b"\n", b"\r")) and is_truncated_line(lines[-1])
    complete_line_count = len(lines) - has_truncated_line
    committed_line_count = committed_record_count = 0
    parser = JournalParser()
    for line_number, line in enumerate(lines[:complete_line_count], 1):
        try:
            if not line.isspace():
                parser.parse_line(line)
        except NewerFormatError as error:
            raise JournalError(
                f"{path}, line {line_number}, has format version {error}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade hanoi-rotation."
            ) from None
        except ValueError as error:
            raise JournalError(
                f"{path}, line {line_number}, is damaged ({format_parse_error(error)}). Correct the line, or restore "
                "the file from a copy. It must be saved as UTF-8."
            ) from None
        if not (parser.records and parser.records[-1].has_next):
            committed_line_count, committed_record_count = line_number, len(parser.records)
    if uncommitted_bytes := b"".join(lines[committed_line_count:]):
        emit_warning(
            f"{path}, from line {committed_line_count + 1} on, has an unfinished transaction, from an interrupted "
            "write. It is ignored, so repeat the command that made it."
        )
    return Journal(migrate_records(parser.records[:committed_record_count]), raw_bytes.removesuffix(uncommitted_bytes))


def append_to_journal(path: Path, journal: Journal, records: Sequence[Record]) -> Journal:
    """Append `records` to `path` as one transaction, sync the file, and return the new journal.

    The caller must have held the lock since it read `journal`.
    """
    committed_size = len(journal.raw_bytes)
    ends_with_newline = not journal.records or journal.raw_bytes.endswith(b"\n")
    lines = (
        serialize_record(record, has_next=record_number < len(records))
        for record_number, record in enumerate(records, 1)
    )
    appended_bytes = (b"" if ends_with_newline else b"\n") + b"".join(lines)
    if committed_size + len(appended_bytes) > MAX_JOURNAL_MEGABYTES * 2**20:
        raise JournalError(f"This record would take {path} past the limit of {MAX_JOURNAL_MEGABYTES} MB.")
    with files.translate_os_errors("write", path, JournalError):
        if files.stat_or_none(path) is None:
            files.write_atomically(
                path.resolve(),
                [journal.raw_bytes, appended_bytes],
                pre_replace_hook=files.inherit_directory_permissions,
            )
        else:
            _write_at_offset(path, committed_size, appended_bytes)
    return Journal([*journal.records, *records], journal.raw_bytes + appended_bytes)


def _write_at_offset(path: Path, offset: int, new_bytes: bytes) -> None:
    """Replace the contents of `path` from `offset` with `new_bytes`. On failure, truncate the file at `offset`."""
    # Not opened for appending: in a sticky directory, Linux refuses that for another user's file.
    with path.open("r+b", buffering=0) as file:
        try:
            file.truncate(offset)
            file.seek(offset)
            remaining_bytes = memoryview(new_bytes)
            while remaining_bytes:
                remaining_bytes = remaining_bytes[file.write(remaining_bytes) :]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(offset)
            raise


LINE_PREFIX = b'{"version":'
INCOMPLETE_TOKEN_PATTERN = r'"(?:[^"\\]|\\.?)*+|[\w.+-]*'  # a JSON string without its end, or part of a literal
VALID_YEARS = frozenset(range(MIN_DATE.year, MAX_DATE.year + 1))
RECORD_TYPES: dict[bytes, type[Record]] = {record_type.event.encode(): record_type for record_type in get_args(Record)}
# A line with this header is parsed once instead of twice, which speeds up `today` on a large journal.
LINE_HEADER_PATTERN = re.compile(rb'\{"version":([0-9]+),"event":"([a-z-]+)","id"')

# The fields that have another name in the file.
STORED_KEYS = {
    "event_as_read": "event",
    "has_next": "more",
    "copied_record_id": "copied",
    "sources": "listed",
    "missing_parts": "shrunk",
    "non_destructive": "beside",
    "is_external": "outside",
    "directory": "folder",
    "mount_point": "mount",
    "used_bytes": "used",
    "backup_name": "backup",
    "log_file": "messages",
    "keeps_position": "keeps_place",
    "period_end": "closes",
    "backup_date": "made",
    "record_ids": "lines",
    "materialized_until": "past",
    "in_doubt_until": "doubt_to",
    "suggested_subdivision": "better_subdivision",
    "legacy_rules": "older_rules",
}

with_config(ConfigDict(strict=True, extra="forbid", alias_generator=lambda name: STORED_KEYS.get(name, name)))(
    BaseRecord
)


class NewerFormatError(ValueError):
    """A line has a format version above `FORMAT_VERSION`."""


class JournalParser:
    """Parses the lines of one journal, in order."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self._record_ids: set[str] = set()
        self._validated_labels: set[tuple[str, ...]] = set()
        self._current_headers = {  # the version and event of each line that needs no migration
            (b"%d" % version, event)
            for version in range(1, FORMAT_VERSION + 1)
            for event in RECORD_TYPES
            if not needs_field_migration(version, event.decode())
        }

    def parse_line(self, line: bytes) -> None:
        """Parse and validate `line`, and append it to `records`. Raises `ValueError` with the cause."""
        header = LINE_HEADER_PATTERN.match(line)
        if header and header.groups() in self._current_headers:
            event = header[2]
        else:
            event, line = self._normalize_line(line)
        record = _get_record_parser(event)(line)
        self._validate_record(record)
        self.records.append(record)

    def _normalize_line(self, line: bytes) -> tuple[bytes, bytes]:
        """Return the event of `line`, which is legacy or manually edited, and its JSON in the current format."""
        raw_fields = from_json(line)
        version = raw_fields.get("version") if isinstance(raw_fields, dict) else None
        if type(version) is not int or version < 1:
            raise ValueError(f"version={version!r} is not a format version")
        if version > FORMAT_VERSION:
            raise NewerFormatError(version)
        fields = {"id": str(len(self.records) + 1)} | migrate_fields(raw_fields, self.records)
        return str(fields.get("event")).encode(), json.dumps(fields).encode()

    def _validate_record(self, record: Record) -> None:
        """Raise `ValueError` if `record` has an impossible date, a duplicate id or an invalid label."""
        if record.day.year not in VALID_YEARS or record.at.year not in VALID_YEARS:
            raise ValueError(
                f"day={record.day} or at={record.at} is outside the years {MIN_DATE.year} to {MAX_DATE.year}"
            )
        if record.at.tzinfo is None:
            raise ValueError(f"at={record.at} has no offset from UTC")
        if (record.day - record.at.date()).days > MAX_DAYS_AHEAD:
            raise ValueError(f"day={record.day} is more than {MAX_DAYS_AHEAD} days after at={record.at.date()}")
        if record.id in self._record_ids:
            raise ValueError(f"an earlier line has the id {record.id} too")
        self._record_ids.add(record.id)
        if (labels := get_record_labels(record)) not in self._validated_labels:
            self._validated_labels.add(tuple(map(validate_label_text, labels)))
        if isinstance(record, LegacySettingsRecord):
            _validate_legacy_settings(record)
        elif isinstance(record, PlanRecord):
            _validate_plan(record)


def serialize_record(record: Record, *, has_next: bool = False) -> bytes:
    """Return `record` as a line in the current format, without the keys that have their default values.

    `has_next` marks that the next record belongs to the same transaction.
    """
    header = {"version": FORMAT_VERSION, "event": record.event}
    fields = _get_type_adapter(record.event.encode()).dump_python(
        record, by_alias=True, exclude_defaults=True, exclude={"version", "event_as_read", "has_next"}
    )
    return pydantic_core.to_json(header | fields | ({STORED_KEYS["has_next"]: True} if has_next else {})) + b"\n"


def is_truncated_line(line: bytes) -> bool:
    """Return whether `line` is a proper prefix of a journal line, as an interrupted write leaves it."""
    if not LINE_PREFIX.startswith(line[: len(LINE_PREFIX)]):
        return False
    try:
        json.JSONDecoder().raw_decode(line.decode(errors="replace"))
    except json.JSONDecodeError as error:
        return re.fullmatch(INCOMPLETE_TOKEN_PATTERN, error.doc[error.pos :]) is not None
    except RecursionError, ValueError:
        pass
    return False


def format_parse_error(error: ValueError) -> str:
    """Return the cause of `error` as one short line."""
    cause = str(error)
    if isinstance(error, ValidationError):
        first_error = error.errors()[0]
        cause = ": ".join([*map(str, first_error["loc"]), first_error["msg"]])
    return escape_control_characters(re.sub(r" at line \d+ column \d+", "", cause))[:300]


@cache
def _get_type_adapter(event: bytes) -> TypeAdapter[Any]:
    return TypeAdapter(RECORD_TYPES[event])


@cache
def _get_record_parser(event: bytes) -> Callable[[bytes], Record]:
    if event not in RECORD_TYPES:
        raise ValueError(f"event={event.decode(errors='replace')!r} is unknown")
    return _get_type_adapter(event).validator.validate_json


def _validate_legacy_settings(record: LegacySettingsRecord) -> None:
    year_end_months = {legacy_revision.archive[1] for legacy_revision in record.terms if legacy_revision.archive}
    if not record.terms or not year_end_months <= set(range(1, 13)):
        raise ValueError("`terms` is empty, or has an archive month outside 1 to 12")


def _validate_plan(record: PlanRecord) -> None:
    if not all(MIN_DATE - DAY <= day <= MAX_DATE for day in (record.materialized_until, record.in_doubt_until) if day):
        raise ValueError(f"past={record.materialized_until} or doubt_to={record.in_doubt_until} is out of range")
    if record.materialized_until and (record.materialized_until - record.at.date()).days > MAX_DAYS_AHEAD:
        raise ValueError(
            f"past={record.materialized_until} is more than {MAX_DAYS_AHEAD} days after at={record.at.date()}"
        )
    if record.day_starts.tzinfo or record.backup_at.tzinfo:
        raise ValueError(f"day_starts={record.day_starts} or backup_at={record.backup_at} has an offset from UTC")
    with suppress(LookupError, ValueError, OSError):
        ZoneInfo(record.timezone or "UTC")
        return
    raise ValueError(f"this machine does not know the time zone {record.timezone}")
