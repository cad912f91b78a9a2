"""The exit code and the output after a usage error, or if a library fails to import."""

import json
import subprocess
import sys

import pytest
from harness.cli_harness import build_environment, invoke_cli

from hanoi_rotation.cli.arguments import PreparsedArguments, preparse_arguments

UNKNOWN_METRIC = 'hanoi_rotation_status{rotation="office"} 3'
LIBRARIES = ["typer", "pydantic", "dateutil", "holidays", "rich", "filelock", "tzlocal", "babel", "jinja2"]


def run_without_libraries(libraries, *arguments):
    """Run the CLI with `arguments` in a subprocess in which importing any of `libraries` raises ImportError."""
    script = f"import sys; sys.modules.update(dict.fromkeys({libraries})); import hanoi_rotation.__main__"
    environment = build_environment({"HANOI_ROTATION_NOW": "2026-01-05T21:00"})
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


def write_ok_report(harness, report_path):
    """Record a backup with `harness`, and run `check` to write a report with status OK to `report_path`."""
    harness.record_after_backup_time("01-05", "done")
    assert harness.run_with_now_option("01-05T22:00", "check", "-o", report_path).code == 0


@pytest.mark.parametrize("libraries", [LIBRARIES, ["pydantic"]], ids=["all", "pydantic"])
def test_import_error_exits_2_from_today_and_3_from_check(harness, tmp_path, libraries):
    result = run_without_libraries(libraries, "today", "--loaded", "A")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: Cannot import a library")

    write_ok_report(harness, "status.prom")
    assert run_without_libraries(libraries, "check", "--config", "config.toml", "-o", "status.prom").returncode == 3
    assert UNKNOWN_METRIC in (tmp_path / "status.prom").read_text()


def test_json_report_after_an_import_error_has_every_key(harness):
    result = run_without_libraries(LIBRARIES, "check", "--format", "json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["status"]) == (3, "UNKNOWN")
    assert report.keys() == harness.run_with_now_option("01-05", "check", "--format", "json").json.keys()


@pytest.mark.parametrize(
    ("path", "invalid_arguments", "expected_text"),
    [
        ("status.prom", ["--verbose"], UNKNOWN_METRIC),
        ("status.prom", ["--format", "promethus"], UNKNOWN_METRIC),
        ("status.json", ["--now"], '"status": "UNKNOWN"'),
        ("status.txt", ["--config", "a.toml", "--config", "b.toml"], "UNKNOWN - Give --config once"),
    ],
)
def test_usage_error_replaces_the_report(harness, tmp_path, path, invalid_arguments, expected_text):
    write_ok_report(harness, path)
    result = invoke_cli("check", "-o", path, *invalid_arguments)
    assert (result.code, result.out) == (3, "") and result.err.startswith("Error: ")
    assert expected_text in (tmp_path / path).read_text()


@pytest.mark.parametrize("path", ["config.toml", "config.journal.jsonl"])
@pytest.mark.parametrize("config_suffix", ["", "\ninvalid line\n"], ids=["valid config", "invalid config"])
def test_report_never_replaces_the_config_or_the_journal(harness, tmp_path, path, config_suffix):
    harness.record_after_backup_time("01-05", "done")
    harness.config.write_text(harness.config.read_text() + config_suffix)
    expected_contents = (tmp_path / path).read_bytes()
    result = harness.run_with_now_option("01-05T22:00", "check", "-o", path)
    assert result.code == 3 and result.out.startswith("UNKNOWN - ")
    assert (tmp_path / path).read_bytes() == expected_contents


def test_report_is_not_created_at_the_path_of_the_journal(harness, tmp_path):
    assert invoke_cli("check", "-o", "config.journal.jsonl", "--verbose").code == 3
    assert list(tmp_path.iterdir()) == [harness.config]


@pytest.mark.parametrize(
    ("command_line", "expected_fields"),
    [
        ("--config today --now log check -o - --format JSON", ("check", ["today"], "json", "-")),
        ("--confg a.toml check --output=x.prom --config", ("check", [], None, "x.prom")),
        ("record done --note check --or-append --o", ("record", [], None, None)),
        ("run --config=a.toml -- sync --config b -o x", ("run", ["a.toml"], None, None)),
        ("solve -3 -oo --format=", ("solve", [], "", "o")),
        ("", (None, [], None, None)),
    ],
)
def test_preparse_arguments_extracts_command_configs_format_and_output(command_line, expected_fields):
    assert preparse_arguments(command_line.split()) == PreparsedArguments(*expected_fields)


def test_report_after_an_error_replaces_any_other_file(harness, tmp_path):
    harness.config.write_text("invalid line")
    (tmp_path / "status.txt").write_text("all is well")
    assert harness.run_with_now_option("01-05", "check", "-o", "status.txt").code == 3
    assert (tmp_path / "status.txt").read_text().startswith("UNKNOWN - ")
