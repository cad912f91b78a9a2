"""Global options, usage errors, exit codes and output streams."""

import os
import re
import subprocess
import sys

import pytest
from harness.cli_harness import CLI_COMMAND, build_environment, invoke_cli, run_cli_subprocess

from hanoi_rotation.cli.app import COMMANDS

requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX terminals, pipes or limits")


def test_now_and_config_options_are_accepted_before_and_after_the_command(harness, monkeypatch):
    harness.config.rename("today")
    options = "--config", "today", "--now", "2026-01-06"
    assert (
        invoke_cli(*options, "today", "--format", "label").out
        == invoke_cli("today", "--format", "LABEL", *options).out
        == "B\n"
    )
    assert invoke_cli(*options, "solve", 1).out == invoke_cli("solve", 1, *options).out == "disk 1: A -> C\n"
    monkeypatch.setenv("HANOI_ROTATION_NOW", "2026-01-08")
    assert invoke_cli("--config", "today", "today", "--format", "label").out == "C\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["tody"],
        ["today", "--format", "pdf"],
        ["today", "--date", "03/04/2026"],
        ["today", "--now", "soon"],
        ["today", "--now", "0001-01-01T00:00Z"],
        ["today", "--config", "missing.toml"],
        ["today", "--config", "."],
        ["schedule", "--year", "27"],
        ["schedule", "--year", "2027", "--to", "2027-02-01"],
        ["schedule", "--from", "2026-02-02", "--to", "2026-02-01"],
        ["schedule", "-o", "tapes.pdf"],
        ["schedule", "-o", "missing/tapes.ics"],
        ["schedule", "-o", "config.toml", "--format", "csv"],
        ["schedule", "-o", "config.journal.jsonl", "--format", "json"],
        ["log", "--from", "2026-02-02", "--to", "2026-02-01"],
        ["today", "--or-append"],
        ["today", "--loaded", "A", "-o", "today.html"],
    ],
)
def test_usage_error_exits_2_with_a_message(harness, arguments):
    result = harness.run_with_now_option("01-07", *arguments)
    assert (result.code, result.out) == (2, "") and result.err.startswith("Error: ")


@requires_posix
def test_failed_export_keeps_the_existing_file_and_leaves_no_temporary_file(harness, tmp_path):
    import resource

    (tmp_path / "tapes.ics").write_text("old")
    subprocess_options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))}
    subprocess_options["env"] = {"PYTHONDONTWRITEBYTECODE": "1"}  # RLIMIT_FSIZE would truncate .pyc files
    assert run_cli_subprocess("--now", "2026-01-05", "schedule", "-o", "tapes.ics", **subprocess_options).code == 2
    assert (tmp_path / "tapes.ics").read_text() == "old" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
@pytest.mark.slow
def test_non_utf8_encoding_causes_no_error_and_preserves_the_label(harness, encoding):
    harness.write_config(media=["テープ", "B"])
    environment = {"PYTHONIOENCODING": encoding, "HANOI_ROTATION_NOW": "2026-01-07"}
    assert run_cli_subprocess("today", "--format", "label", env=environment).out == "テープ\n"
    for command in ("today", "schedule", "media", "restore-points", "--help", "solve 2 --draw"):
        result = run_cli_subprocess(*command.split(), env=environment)
        assert (result.code, result.err) == (0, "") and result.out


@requires_posix
@pytest.mark.parametrize(
    ("command", "expected_exit_code"), [("schedule", 0), ("solve 64", 0), ("today --loaded E", 3), ("check", 3)]
)
def test_broken_pipe_prints_nothing_and_keeps_the_exit_code(harness, command, expected_exit_code):
    read_fd, write_fd = os.pipe()
    os.close(read_fd)
    completed_process = subprocess.run(
        [*CLI_COMMAND, "--now", "2026-01-07", *command.split()], stdout=write_fd, stderr=subprocess.PIPE, timeout=60
    )
    os.close(write_fd)
    assert (completed_process.returncode, completed_process.stderr) == (expected_exit_code, b"")


@requires_posix
@pytest.mark.parametrize(("environment", "is_colored"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_color_is_used_only_on_a_terminal(harness, environment, is_colored):
    primary_fd, secondary_fd = os.openpty()
    command = [*CLI_COMMAND, "--now", "2026-01-05", "schedule", "--to", "2026-01-09"]
    subprocess.run(command, stdout=secondary_fd, env=build_environment({"TERM": "xterm", **environment}), check=True)
    assert (b"\x1b[" in os.read(primary_fd, 4096)) == is_colored
    assert "\x1b" not in run_cli_subprocess(*command[len(CLI_COMMAND) :]).out


@pytest.mark.parametrize(
    ("command", "forbidden_modules"),
    [
        ("today", {"icalendar", "jinja2", "rich.console", "filelock", "hanoi_rotation.job"}),
        ("solve 2", {"holidays", "rich.console"}),
    ],
)
def test_command_imports_only_required_modules(harness, command, forbidden_modules):
    harness.export_calendar()
    script = f"import sys, hanoi_rotation.cli.app as c; assert c.run_cli({command.split()}) == 0; print(*sys.modules)"
    module_listing = subprocess.check_output(
        [sys.executable, "-c", script], env=build_environment({"HANOI_ROTATION_NOW": "2026-01-05"})
    )
    assert not forbidden_modules & set(module_listing.decode().split())


def test_repeated_config_option_is_rejected(harness):
    result = invoke_cli("check", "--config", "a.toml", f"--config={harness.config}")
    assert result.code == 3 and "--config once" in result.out


@requires_posix
def test_record_is_saved_with_stdout_closed(harness):
    command = [*CLI_COMMAND, "--now", "2026-01-05T21:00", "record", "done"]
    completed_process = subprocess.run(command, preexec_fn=lambda: os.close(1), stderr=subprocess.PIPE)
    assert (completed_process.returncode, b"bug" in completed_process.stderr) == (0, False)
    assert harness.get_today_json("01-05T22:00")["status"] == "done"


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_no_type_names(command):
    output = invoke_cli(*command.split(), "--help").out
    assert "--help" in output
    assert not re.search(r"<(bool|str|int|float|list|path)", output)
