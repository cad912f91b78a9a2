"""Loading a config from a file in any supported encoding, or from a Python mapping."""

import tomllib
from dataclasses import replace
from datetime import UTC, date, time
from pathlib import Path
from types import MappingProxyType
from zoneinfo import ZoneInfo

import pytest
from harness.cli_harness import PROJECT_ROOT

import hanoi_rotation
from hanoi_rotation import ConfigError
from hanoi_rotation.config.loader import build_config_from_mapping, parse_config

REQUIRED_KEYS = {"name": "office", "start": "2027-01-04", "media": ["A", "B", "C"]}


class TestMappingConfig:
    """`hanoi_rotation.load` with a mapping instead of a config path."""

    CONFIG_MAPPING = tomllib.loads('name = "office"\nstart = 2026-01-05\nmedia = ["A", "B", "C"]')

    def test_mapping_gives_schedule_without_file_access(self, tmp_path):
        (tmp_path / "config.toml").write_text("not TOML")
        (tmp_path / "<mapping>").write_text("not a journal")
        rotation = hanoi_rotation.load(self.CONFIG_MAPPING, now="2026-01-05")
        assert [day.medium for day in rotation.schedule(end="2026-01-08")] == list("ABAC")
        assert (rotation.config_path, rotation.journal_path) == (None, None)
        assert len(list(tmp_path.iterdir())) == 2

    def test_invalid_mapping_raises_same_error_as_file(self, harness):
        with pytest.raises(hanoi_rotation.ConfigError) as mapping_error:
            hanoi_rotation.load({**self.CONFIG_MAPPING, "days": "Mon-Fry"})
        with pytest.raises(hanoi_rotation.ConfigError) as file_error:
            harness.write_config(days='"Mon-Fry"').load_rotation()
        assert str(mapping_error.value).partition("days =")[2] == str(file_error.value).partition("days =")[2] != ""

    def test_record_is_refused(self):
        with pytest.raises(hanoi_rotation.UsageError, match="Load a config file"):
            hanoi_rotation.load(self.CONFIG_MAPPING).record("held", "A")


@pytest.mark.parametrize(("original_text", "replacement_text"), [("\n", "\r\n"), ("\n", "\r"), (" = ", "\xa0=\xa0")])
def test_bom_line_endings_and_no_break_spaces_are_accepted(harness, original_text, replacement_text):
    harness.write_config(media='["A\xa01", "B"]')
    expected_day = harness.get_today_json("01-07")
    harness.config.write_bytes(
        harness.config.read_text("utf-8").replace(original_text, replacement_text).encode("utf-8-sig")
    )
    assert harness.get_today_json("01-07") == expected_day
    assert expected_day["medium"] == "A\xa01"


def test_non_utf8_encoding_is_refused(harness):
    harness.config.write_text(harness.config.read_text(), encoding="utf-16")
    assert "UTF-8" in harness.run_with_now_option("01-05", "today").err


@pytest.mark.parametrize(
    "path", [PROJECT_ROOT / "config.example.toml", *sorted(PROJECT_ROOT.glob("examples/*.toml"))], ids=str
)
def test_example_as_mapping_gives_same_settings_without_journal(path):
    text = path.read_text("utf-8").replace("reuse = false", "")  # `reuse = false` requires a journal
    file_settings = parse_config(text, path).settings
    expected_settings = replace(file_settings, has_journal=False, track_from=date.max)
    assert build_config_from_mapping(tomllib.loads(text)).settings == expected_settings


def test_python_objects_equal_their_text_form():
    text_mapping = {
        **REQUIRED_KEYS,
        "media": [["A1", "A2"], "B"],
        "closed": [{"from": "2027-02-01", "to": "2027-02-03"}],
        "timezone": "Europe/Berlin",
        "backup_at": "22:00",
    }
    object_mapping = {
        "name": "office",
        "start": date(2027, 1, 4),
        "media": (("A1", "A2"), "B"),
        "closed": (MappingProxyType({"from": date(2027, 2, 1), "to": date(2027, 2, 3)}),),
        "timezone": ZoneInfo("Europe/Berlin"),
        "backup_at": time(22),
        "holidays": None,
    }
    assert build_config_from_mapping(object_mapping).settings == build_config_from_mapping(text_mapping).settings


def test_mapping_errors_equal_file_errors():
    text = 'start = "soon"\nmedia = ["A", "a"]\nholiday = "DE"'
    with pytest.raises(ConfigError) as file_error:
        parse_config(text, Path("config.toml"))
    with pytest.raises(ConfigError, match="The config has 4 mistakes") as mapping_error:
        build_config_from_mapping(tomllib.loads(text))
    expected_lines = str(file_error.value).replace("config.toml: ", "").splitlines()[1:]
    assert str(mapping_error.value).splitlines()[1:] == expected_lines


@pytest.mark.parametrize(
    ("config_keys", "expected_pattern"),
    [
        ({"journal": "tapes.jsonl"}, "has no journal"),
        ({"media": {"A", "B"}}, "media has a value of the type set"),
        ({1: "A"}, "The config has a key of the type int"),
        ({"offsite": {(1, 2): "A"}}, "offsite has a key of the type tuple"),
        ({"\udc80": "A"}, "is not a known key"),
        ({"first_number": 10**5000}, "first_number has a number with more than 500 digits"),
        ({"backup_at": time(20, tzinfo=UTC)}, "backup_at = 20:00:00.00:00: Write the time without a zone"),
        ({"day_starts": time(6, tzinfo=ZoneInfo("Europe/Berlin"))}, "day_starts = .* without a zone"),
        ({"remind_at": time(16, tzinfo=UTC)}, "remind_at = .* without a zone"),
        ({"offsite": {"media": None}}, "text in quotes"),
    ],
)
def test_unsupported_mapping_value_is_refused(config_keys, expected_pattern):
    with pytest.raises(ConfigError, match=expected_pattern):
        build_config_from_mapping({**REQUIRED_KEYS, **config_keys})


def test_self_referencing_table_or_list_is_refused():
    cyclic_table, cyclic_list = dict(REQUIRED_KEYS), []
    cyclic_table["offsite"] = cyclic_table
    cyclic_list += [cyclic_list, cyclic_list]
    with pytest.raises(ConfigError, match="offsite contains itself"):
        build_config_from_mapping(cyclic_table)
    with pytest.raises(ConfigError, match="media contains itself"):
        build_config_from_mapping({**REQUIRED_KEYS, "media": cyclic_list})


def test_number_with_too_many_digits_is_refused():
    with pytest.raises(ConfigError, match="first_number has a number with more than"):
        parse_config("first_number = 0x" + "F" * 5000, Path("config.toml"))
