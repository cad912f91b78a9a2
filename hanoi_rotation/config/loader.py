"""Loading a config from TOML text or from a Python mapping. This module writes no file."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, time
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from hanoi_rotation.config.cross_validation import collect_cross_key_errors
from hanoi_rotation.config.recurrence import find_rfc_5545_violation
from hanoi_rotation.config.schema import PLAN_KEYS, ConfigFile, validate_config_data
from hanoi_rotation.config.settings_builder import build_settings
from hanoi_rotation.core.engine.journal_index import get_plan_day_schedule
from hanoi_rotation.core.model.formatting import format_count
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import PlanRecord
from hanoi_rotation.core.model.settings import Settings
from hanoi_rotation.errors import ConfigError, JournalError, UsageError
lazy from hanoi_rotation.config.error_messages import format_syntax_error, format_validation_error

MAX_CONFIG_MEGABYTES = 1
MAX_NESTING_DEPTH = 20  # far deeper than any valid key
MAX_DIGITS = 500  # Python limits the conversion of an int to a string
JOURNAL_SUFFIX = ".journal.jsonl"
NO_FILES_MESSAGE = "This needs a journal, and a rotation from a mapping has none. Load a config file instead."
QUOTED_TEXT_OR_NO_BREAK_SPACE = re.compile(r"""("(?:[^"\\\n]|\\.)*+"?|'[^'\n]*'?)|\xa0""")


class ConfigPaths(NamedTuple):
    """The absolute paths of a config file and its journal."""

    config_path: Path
    journal_path: Path


class Config(NamedTuple):
    """A validated config, from a file or from a mapping."""

    paths: ConfigPaths | None  # None for a mapping
    settings: Settings
    id: str | None
    plan_keys: dict[str, Any]  # the PLAN_KEYS that are present, with JSON values
    text: str

    @property
    def path(self) -> Path:
        return self._require_paths().config_path

    @property
    def journal_path(self) -> Path:
        return self._require_paths().journal_path

    def _require_paths(self) -> ConfigPaths:
        """Return `paths`, or raise `UsageError` for a config from a mapping."""
        if self.paths is None:
            raise UsageError(NO_FILES_MESSAGE)
        return self.paths


def parse_config(text: str, path: Path) -> Config:
    """Parse and validate `text`, the contents of the file at `path`. Raise `ConfigError` with all errors."""
    # Lines copied from a web page can contain no-break spaces, which are invalid in TOML outside strings.
    text = QUOTED_TEXT_OR_NO_BREAK_SPACE.sub(lambda match: match[1] or " ", text)
    try:
        raw_config = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {format_syntax_error(text, str(error))}") from None
    config_file, settings = _validate_and_build_settings(
        _normalize_table(raw_config, str(path)), config_name=str(path), line_prefix=f"{path.name}: "
    )
    config_path = _resolve_config_symlink(path, config_file)
    paths = ConfigPaths(config_path, _get_journal_path(config_path, config_file))
    return Config(paths, settings, config_file.id, _extract_plan_keys(raw_config), text)


def build_config_from_mapping(mapping: Mapping[str, object]) -> Config:
    """Validate the config keys in `mapping`, and return a `Config` with no file and no journal.

    The keys, values and errors are the same as for a file. A key whose value is None is treated as absent.
    """
    raw_config = _normalize_table({key: value for key, value in mapping.items() if value is not None}, "The config")
    if raw_config.setdefault("journal", False) is not False:
        raise ConfigError("A config that is given as a mapping has no journal. Leave out `journal`, or load a file.")
    config_file, settings = _validate_and_build_settings(raw_config, config_name="The config", line_prefix="")
    return Config(None, settings, config_file.id, _extract_plan_keys(raw_config), text="")


def build_settings_from_plan(plan: PlanRecord, config: Config) -> Settings:
    """Return the settings of `config`, with the plan keys and the day schedule taken from `plan`.

    Raise `JournalError` if the keys of `plan` are invalid.
    """
    try:
        return replace(build_settings_with_plan_keys(plan.keys, config), day_schedule=get_plan_day_schedule(plan))
    except ValidationError as error:
        error_message = format_validation_error(error.errors()[0], plan.keys)
        raise JournalError(f"The last plan in {config.journal_path} is damaged: {error_message}") from None


def build_settings_with_plan_keys(plan_keys: dict[str, Any], config: Config) -> Settings:
    """Return the settings of `config` with `plan_keys` as its PLAN_KEYS. Raise ValueError if that is invalid."""
    non_plan_keys = {key: value for key, value in tomllib.loads(config.text).items() if key not in PLAN_KEYS}
    return build_settings(validate_config_data({**plan_keys, **non_plan_keys}))


def validate_rfc_5545(config: Config) -> None:
    """Raise `ConfigError` if `days` in any revision of `config` is a rule that RFC 5545 forbids.

    This is separate from parsing, because a rotation that version 1 created with such a rule must remain valid.
    """
    for revision in config.settings.revisions:
        if error_message := find_rfc_5545_violation(revision.days):
            config_name = config.path if config.paths else "The config"
            raise ConfigError(f'{config_name}: days = "{revision.days.text}": {error_message}')


def _validate_and_build_settings(
    raw_config: Mapping[str, object], config_name: str, line_prefix: str
) -> tuple[ConfigFile, Settings]:
    """Validate `raw_config`, and return its schema model and its settings.

    Raise a `ConfigError` that begins with `config_name`, and lists each error after `line_prefix`.
    """
    try:
        config_file = validate_config_data(raw_config)
    except ValidationError as error:
        error_messages = [format_validation_error(error_details, raw_config) for error_details in error.errors()]
    else:
        settings = build_settings(config_file)
        error_messages = collect_cross_key_errors(settings)
    if error_messages:
        formatted_errors = "".join(f"\n  {line_prefix}{error_message}" for error_message in error_messages)
        raise ConfigError(
            f"{config_name} has {format_count(len(error_messages), 'mistake', 'mistakes')}:{formatted_errors}"
        )
    return config_file, settings


def _normalize_table(table: Mapping[Any, object], error_prefix: str, depth: int = 0) -> dict[str, object]:
    """Return `table`, which is at nesting level `depth`, with only the value types that validation supports.

    Raise a `ConfigError` that begins with `error_prefix` for any other type.
    """
    normalized_table = {}
    for key, value in table.items():
        if not isinstance(key, str):
            raise ConfigError(f"{error_prefix} has a key of the type {type(key).__name__}. Every key must be a string.")
        escaped_key = escape_control_characters(key)
        normalized_table[escaped_key] = _normalize_value(
            value, error_prefix if depth else f"{error_prefix}: {escaped_key}", depth + 1
        )
    return normalized_table


def _normalize_value(value: object, error_prefix: str, depth: int) -> object:
    """Return `value` with mappings as dicts, tuples as lists and time zones as names, recursively.

    Raise a `ConfigError` that begins with `error_prefix` if `value` has an unsupported type or too many digits, or if
    `depth` exceeds `MAX_NESTING_DEPTH`.
    """
    if depth > MAX_NESTING_DEPTH:
        raise ConfigError(
            f"{error_prefix} contains itself, or is nested too deeply. Write it as plain lists and tables."
        )
    match value:
        case Mapping():
            return _normalize_table(value, error_prefix, depth)
        case list() | tuple():
            return [_normalize_value(item, error_prefix, depth + 1) for item in value]
        case ZoneInfo():
            return str(value)
        case int() if abs(value) >= 10**MAX_DIGITS:
            raise ConfigError(f"{error_prefix} has a number with more than {MAX_DIGITS} digits. Write a smaller one.")
        case str() | int() | float() | date() | time() | None:
            return value
    raise ConfigError(
        f"{error_prefix} has a value of the type {type(value).__name__}. "
        "Use only text, numbers, True and False, dates, times, lists and dicts."
    )


def _extract_plan_keys(raw_config: Mapping[str, object]) -> dict[str, Any]:
    """Return the `PLAN_KEYS` of `raw_config` in the journal's representation, with dates as strings."""
    plan_keys = {key: raw_config[key] for key in PLAN_KEYS if key in raw_config}
    json_values: dict[str, Any] = json.loads(json.dumps(plan_keys, default=str))
    return json_values


def _resolve_config_symlink(path: Path, config_file: ConfigFile) -> Path:
    """Return the absolute config path that the journal path of `config_file` is relative to.

    If `path` is a symlink, the result is the link, because a deployment may delete the target's directory. It is the
    target only if the target already has its own journal.
    """
    link_path, target_path = path.parent.resolve() / path.name, path.resolve()
    target_journal_path = _get_journal_path(target_path, config_file)
    link_journal_path = _get_journal_path(link_path, config_file)
    target_has_journal = os.path.lexists(target_journal_path) and target_journal_path != link_journal_path
    return target_path if target_has_journal else link_path


def _get_journal_path(config_path: Path, config_file: ConfigFile) -> Path:
    journal_name = config_file.journal or config_path.stem + JOURNAL_SUFFIX
    return config_path.parent / os.path.expanduser(journal_name)  # noqa: PTH111 - Path.expanduser raises on "~typo"
