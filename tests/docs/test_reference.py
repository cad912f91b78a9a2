"""The reference pages name every command, option, config key and JSON key."""

import dataclasses
import re

import pytest
from harness.cli_harness import PROJECT_ROOT

from hanoi_rotation.cli import app
from hanoi_rotation.config.schema import TABLE_MODELS, ConfigFile, get_table_keys
from hanoi_rotation.core.diagnostics.health import Health
from hanoi_rotation.core.queries.log_entries import Entry
from hanoi_rotation.core.queries.reports import Medium, RestorePoint
from hanoi_rotation.core.queries.trips import Trip
from hanoi_rotation.core.sizing.search import Sizing
from hanoi_rotation.core.updates.update_results import Acceptance, Receipt
from hanoi_rotation.results import Day, Verdict


def extract_code_tokens(*pages):
    """Return the set of tokens in the inline code spans of the reference `pages`."""
    text = "\n".join((PROJECT_ROOT / "docs" / "reference" / page).read_text("utf-8") for page in pages)
    return {token for code_span in re.findall(r"`([^`\n]+)`", text) for token in re.findall(r"[\w-]+", code_span)}


def test_documented_commands_and_options_match_the_cli():
    commands = app._build_command_group(None).commands
    options = {name for command in commands.values() for parameter in command.params for name in parameter.opts}
    options = {name for name in options if name.startswith("--")}
    documented_tokens = extract_code_tokens("commands.md", "puzzle.md")
    assert set(commands) <= documented_tokens
    assert {token for token in documented_tokens if re.fullmatch("--.+", token)} == options | {"--help"}


@pytest.mark.parametrize("table", [ConfigFile, *TABLE_MODELS.values()])
def test_every_config_key_is_documented(table):
    assert set(get_table_keys(table)) <= extract_code_tokens("configuration.md")


@pytest.mark.parametrize(
    "result_class", [Day, Verdict, RestorePoint, Medium, Trip, Entry, Receipt, Acceptance, Health, Sizing]
)
def test_every_json_key_is_documented(result_class):
    assert {field.name for field in dataclasses.fields(result_class)} <= extract_code_tokens("json.md")
