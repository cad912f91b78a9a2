"""Rotations with `journal = false`."""

import re
import shutil
from pathlib import Path

import pytest
from harness.cli_harness import PROJECT_ROOT, invoke_cli


def list_working_directory():
    return [path.name for path in Path().iterdir()]


class TestJournalDisabled:
    def test_example_config_prints_schedule_and_creates_no_file(self, tmp_path):
        shutil.copy(PROJECT_ROOT / "config.example.toml", tmp_path)
        result = invoke_cli("--config", "config.example.toml", "schedule")
        assert (result.code, result.err) == (0, "")
        assert list_working_directory() == ["config.example.toml"]

    def test_basic_commands_never_mention_journal(self, tmp_path, monkeypatch):
        monkeypatch.setenv("HANOI_ROTATION_NOW", "2026-01-05")
        results = [invoke_cli("init", "--no-journal")]
        config_path = tmp_path / "config.toml"
        config_path.write_text(
            config_path.read_text().replace('"H"]', '"H", "I"]', 1).replace('"Mon-Fri"', '"daily"', 1)
        )
        monkeypatch.setenv("HANOI_ROTATION_NOW", "2026-03-05T21:00")
        results += [
            invoke_cli("today"),
            invoke_cli("schedule"),
            invoke_cli("schedule", "-o", "a.ics"),
            invoke_cli("today", "--format", "label"),
        ]
        assert {(result.code, result.err) for result in results} == {(0, "")}
        assert not re.search("journal|record|assumed", " ".join(result.out for result in results[:3]), re.IGNORECASE)
        assert sorted(list_working_directory()) == ["a.ics", "config.toml"]

    @pytest.mark.parametrize("command", ["media", "restore-points"])
    def test_medium_contents_are_reported_as_assumed(self, harness, command):
        output = harness.write_config(journal="false").run_with_system_time("01-21", command).text.lower()
        assert "assume" in output

    def test_track_from_is_ignored(self, harness):
        assert (
            harness.write_config(journal="false", track_from="2026-01-05").get_label_sequence("01-05", "01-07", "02-02")
            == "A B A"
        )

    @pytest.mark.parametrize(
        "command",
        [
            "today --loaded A",
            "today --mount .",
            "record held A",
            "log",
            "accept",
            "label A --mount .",
            "run --loaded A true",
        ],
    )
    def test_journal_commands_suggest_enabling_journal(self, harness, command):
        result = harness.write_config(journal="false").run_with_system_time("01-21", *command.split())
        assert result.code == 2
        assert "Delete its line `journal = false`." in result.err
        assert list_working_directory() == ["config.toml"]
        assert harness.write_config().run_with_system_time("01-21", "today", "--loaded", "A").code == 0

    def test_existing_journal_with_records_is_an_error(self, harness):
        assert harness.export_calendar().write_config(journal="false").run_with_system_time("01-21", "today").code == 0
        harness.write_config().record_event("01-21", "held", "--all")
        result = harness.write_config(journal="false").run_with_system_time("01-21", "today")
        assert result.code == 2
        assert "Delete the line" in result.err

    def test_missed_day_is_caught_up_by_adding_it_to_closed(self, harness):
        assert (
            "add the date to `closed`"
            in harness.write_config(journal="false").run_with_now_option("01-27", "record", "missed").err
        )
        assert harness.write_config(journal="false", closed="[2026-01-26]").get_due_label("01-27") == (0, "E")

    def test_hints_suggest_no_command_that_requires_journal(self, harness):
        harness.write_config(
            '[[change]]\nfrom = 2026-01-28\nmedia = ["A", "B", "C", "D", "E2"]', journal="false", max_writes=2
        )
        output = " ".join(
            harness.run_with_now_option("01-29", command).text for command in ("today", "media", "restore-points")
        )
        assert "may be the same medium" in output
        assert "worn out" in output
        assert "record replaced" not in output
