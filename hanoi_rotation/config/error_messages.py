"""Messages for TOML syntax errors and schema validation errors, each with a hint."""

import json
import re
from collections.abc import Mapping
from datetime import date, time

lazy from pydantic_core import ErrorDetails

from hanoi_rotation.config.schema import TABLE_MODELS, ConfigFile, ConfigTable, get_table_keys
from hanoi_rotation.config.value_parsers import parse_date
from hanoi_rotation.core.model.formatting import format_suggestion, join_words
from hanoi_rotation.core.model.label_text import escape_control_characters

MAX_DISPLAYED_VALUE_LENGTH = 100
MAX_DISPLAYED_LINE_LENGTH = 200
REQUIRED_KEY_EXAMPLES = {
    "name": '"office"',
    "start": "2026-01-05",
    "media": '["A", "B", "C", "D", "E"]',
    "from": "2026-09-01",
    "every": '"month"',
}


def format_syntax_error(config_text: str, message: str) -> str:
    """Return tomllib's `message`, followed by the line of `config_text` that it refers to and a hint."""
    match = re.search(r"at line (\d+)", message)
    line_index = int(match[1]) - 1 if match else -1  # without a line number, the error is at the end of the file
    line = config_text.split("\n")[line_index].strip()[:MAX_DISPLAYED_LINE_LENGTH]
    message_lines = (f"{message}.", escape_control_characters(line), _format_syntax_hint(line, message))
    return "\n  ".join(message_line for message_line in message_lines if message_line)


def _format_syntax_hint(line: str, message: str) -> str:
    """Return the likely fix for `line`, given tomllib's `message`, or "" if none is known."""
    if re.search("[\u2018-\u201f]", line):
        return 'Use plain quotes ("), not typographic ones.'
    if line.startswith("```"):
        return "Delete the lines of backticks: they are not part of the config."
    if "\\" in line:
        return "Put text with backslashes in single quotes: 'D:\\tapes'."
    if line.startswith("[[") and "overwrite" in message:
        return f"Write each of these tables as {line}, with two brackets, also the earlier one."
    if "overwrite" in message or "twice" in message:
        return "Give each key once."
    if date_match := re.search(r"[=\[,]\s*(\d+[-/.]\d+[-/.]\d+)", line):
        return _format_date_hint(date_match[1])
    if re.search(r"=[\s\[]*[^\s\[\"'{]", line):
        return 'Text and times need quotes, such as days = "Mon-Fri" or backup_at = "20:00".'
    return ""


def _format_date_hint(raw_date: str) -> str:
    """Return a hint with the TOML syntax for `raw_date`, or "" if `raw_date` is a valid TOML date."""
    try:
        iso_date = parse_date(raw_date).isoformat()
    except ValueError as error:
        return str(error)
    return "" if iso_date == raw_date else f"Write the date as {iso_date}."


def format_validation_error(error: ErrorDetails, raw_config: Mapping[str, object]) -> str:
    """Return pydantic's `error` as a message with the key path, its value in `raw_config`, and a hint."""
    *parent_keys, key_name = map(str, error["loc"])
    table_name = next((parent_key for parent_key in reversed(parent_keys) if parent_key in TABLE_MODELS), None)
    key_path, value = _resolve_error_location(error["loc"], raw_config)
    if error["type"] == "missing":
        return f"{key_path} is missing. Add a line such as: {key_name} = {REQUIRED_KEY_EXAMPLES[key_name]}"
    if error["type"] == "extra_forbidden":
        return f"{key_path} is not a known key.{_format_unknown_key_hint(key_name, table_name, raw_config)}"
    if error["type"] == "value_error":
        hint = str(error["ctx"]["error"])
    else:
        expected_model = TABLE_MODELS.get(key_name) or _get_table_model(table_name)
        hint = f"Write a table with the keys {join_words(get_table_keys(expected_model))}."
    return f"{key_path} = {_format_config_value(value)}: {hint}"


def _get_table_model(table_name: str | None) -> type[ConfigTable]:
    return TABLE_MODELS[table_name] if table_name else ConfigFile


def _resolve_error_location(location: tuple[int | str, ...], raw_value: object) -> tuple[str, object]:
    """Return the key path for pydantic's `location`, such as `closed[2].to`, and its value in `raw_value`.

    The path follows the structure of `raw_value`, which can have a scalar where the schema has a list or a table.
    """
    key_path = ""
    for key_or_index in location:
        if isinstance(raw_value, list) and isinstance(key_or_index, int):
            key_path, raw_value = f"{key_path}[{key_or_index + 1}]", raw_value[key_or_index]
        elif isinstance(raw_value, dict) and isinstance(key_or_index, str):
            key_path, raw_value = (
                f"{key_path}.{escape_control_characters(key_or_index)}".removeprefix("."),
                raw_value.get(key_or_index),
            )
    return key_path, raw_value


def _format_unknown_key_hint(key_name: str, table_name: str | None, raw_config: Mapping[str, object]) -> str:
    """Return the hint for the unknown `key_name` in the table `table_name` of `raw_config`.

    `table_name` is None for the top level.
    """
    valid_keys = get_table_keys(_get_table_model(table_name))
    formatted_keys = join_words(valid_keys, max_items=len(valid_keys))
    if table_name is None:
        return f"{format_suggestion(key_name, valid_keys)} The keys are {formatted_keys}."
    hint = f" [{table_name}] has no such key. Its keys are {formatted_keys}."
    if key_name not in get_table_keys(ConfigFile):
        return hint + format_suggestion(key_name, valid_keys)
    # A key appended to the file belongs to the last table. But `days` in a table is probably meant
    # for archives, and at the top of the file it would change the backup days.
    if key_name != "days" and key_name not in raw_config:
        hint += f" To set {key_name} for the whole rotation, move it to the top of the file, above the first [table]."
    return hint


def _format_config_value(value: object) -> str:
    """Return `value` for an error message: truncated, and with control characters escaped."""
    text = str(value) if isinstance(value, date | time) else json.dumps(value, ensure_ascii=False, default=str)
    ellipsis = "..." if len(text) > MAX_DISPLAYED_VALUE_LENGTH else ""
    return escape_control_characters(text[:MAX_DISPLAYED_VALUE_LENGTH]) + ellipsis
