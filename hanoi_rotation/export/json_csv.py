"""JSON and CSV serialization."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, fields
from datetime import date
from functools import lru_cache
from itertools import chain
from typing import Any

from hanoi_rotation.core.model.label_text import escape_control_characters

FORMULA_PREFIXES = ("=", "+", "-", "@")


def _to_json_value(value: Any) -> object:
    """Return a JSON-serializable form of `value`, which is a date, a datetime or a dataclass."""
    return value.isoformat() if isinstance(value, date) else asdict(value)


# The output is ASCII, so that no shell or code page alters it.
_encode_json = json.JSONEncoder(default=_to_json_value).encode


def to_json(value: object) -> str:
    """Return `value` as one line of JSON."""
    return _encode_json(value) + "\n"


def iter_json_list_chunks(
    header_fields: Mapping[str, object], list_key: str, records: Iterable[Mapping[str, object]]
) -> Iterator[str]:
    """Yield a JSON object in chunks, with `header_fields` and, under `list_key`, one of `records` per line."""
    yield _encode_json({**header_fields, list_key: []}).removesuffix("]}")
    separator = "\n"
    for record in records:
        yield separator + _encode_json(record)
        separator = ",\n"
    yield "\n]}\n"


def iter_csv_rows(row_type: type[Any], records: Iterable[Mapping[str, object]]) -> Iterator[str]:
    """Yield a header row with the fields of the dataclass `row_type`, and then a row for each of `records`."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    header = [field.name for field in fields(row_type)]
    for row in chain([header], (map(_format_csv_cell, record.values()) for record in records)):
        writer.writerow(row)
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


@lru_cache(maxsize=1024, typed=True)  # most cells repeat
def _format_csv_cell(value: object) -> str:
    """Return `value` as CSV cell text. Text that a spreadsheet would evaluate as a formula is prefixed with "'"."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, tuple):
        value = "; ".join(map(str, value))
    text = value.isoformat() if isinstance(value, date) else escape_control_characters(str(value))
    return f"'{text}" if text.startswith(FORMULA_PREFIXES) else text
