"""A harness for CLI commands. The default config has media A to E, Mon-Fri from 2026-01-05, in Europe/Berlin."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import hanoi_rotation
from hanoi_rotation.cli.app import run_cli
from hanoi_rotation.persistence.time_source import create_time_source
from hanoi_rotation.rotation_service import RotationService, open_rotation_store

PROJECT_ROOT = Path(__file__).parents[2]
CLI_COMMAND = [sys.executable, "-m", "hanoi_rotation"]
DEFAULT_CONFIG = {
    "name": '"office"',
    "start": "2026-01-05",
    "media": '["A", "B", "C", "D", "E"]',
    "timezone": '"Europe/Berlin"',
}
SPECIAL_CHARACTERS = '<b>&"=1+1;,\\n\\N'


class CliResult(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        """Standard output and standard error, with whitespace collapsed."""
        return " ".join((self.out + self.err).split())


def invoke_cli(*arguments):
    """Run the CLI with `arguments` in this process, assert that it did not crash, and return the `CliResult`."""
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True) for _ in range(2))
    with redirect_stdout(stdout), redirect_stderr(stderr):
        exit_code = run_cli([str(argument) for argument in arguments])
    result = CliResult(exit_code, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode())
    assert "a bug in hanoi-rotation" not in result.text, result.text
    return result


def run_cli_subprocess(*arguments, env=(), **options):
    """Run the CLI with `arguments` in a subprocess, with the overrides in `env`, and return the `CliResult`."""
    command = [*CLI_COMMAND, *map(str, arguments)]
    completed_process = subprocess.run(command, env=build_environment(env), capture_output=True, timeout=60, **options)
    return CliResult(
        completed_process.returncode,
        completed_process.stdout.decode(errors="replace"),
        completed_process.stderr.decode(errors="replace"),
    )


def build_environment(overrides=()):
    """Return `os.environ` with `overrides`, and with the interpreter's directory first on the PATH."""
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **dict(overrides)}


def extract_commands(message):
    """Return the argument list of each `hanoi-rotation` command in `message`."""
    return [shlex.split(command_line) for command_line in re.findall(r"hanoi-rotation (.*)$", message, re.MULTILINE)]


def expand_date(day):
    """Return `day` as an ISO 8601 string. The year defaults to 2026."""
    day = str(day)
    return day if day[:4].isdigit() else f"2026-{day}"


class CliHarness:
    def __init__(self, directory):
        self.config = Path(directory, "config.toml")
        self.journal = Path(directory, "config.journal.jsonl")
        self.write_config()

    def write_config(self, tables="", **keys):
        """Write `DEFAULT_CONFIG`, `keys` and `tables` to the config file, and return `self`.

        The values of `keys` are TOML source text. None omits a key.
        """
        lines = [f"{key} = {value}" for key, value in {**DEFAULT_CONFIG, **keys}.items() if value is not None]
        self.config.write_text("\n".join([*lines, tables]), encoding="utf-8")
        return self

    def load_rotation(self, now="01-05"):
        return hanoi_rotation.load(self.config, now=expand_date(now))

    def open_service(self, now="01-05"):
        """Return the internal `RotationService` for the config, with `now` as its query time."""
        return RotationService(open_rotation_store(self.config, create_time_source(expand_date(now))))

    def run_with_now_option(self, now, *arguments):
        """Run the CLI with `--now now` and `arguments`, and return the `CliResult`."""
        return invoke_cli("--config", self.config, "--now", expand_date(now), *arguments)

    def run_with_system_time(self, now, *arguments):
        """Run the CLI with `arguments` and HANOI_ROTATION_NOW set to `now`, and return the `CliResult`.

        Unlike `--now`, the variable allows any command to write the journal.
        """
        with mock.patch.dict(os.environ, HANOI_ROTATION_NOW=expand_date(now)):
            return invoke_cli("--config", self.config, *arguments)

    def export_calendar(self, now="01-05T08:00"):
        assert self.run_with_system_time(now, "schedule", "-o", "calendar.csv").code == 0
        return self

    def run_suggested_commands(self, now, message):
        """Run each command in `message` at `now`, assert that all succeed, and return the last `CliResult`."""
        commands = extract_commands(message)
        with mock.patch.dict(os.environ, HANOI_ROTATION_NOW=expand_date(now)):
            results = [invoke_cli(*command) for command in commands]
        assert {result.code for result in results} == {0}, (message, results)
        return results[-1]

    def record_event(self, now, *arguments):
        result = self.run_with_now_option(now, "record", *arguments)
        assert result.code == 0, result.text
        return result

    def record_after_backup_time(self, day, *arguments):
        return self.record_event(f"{day}T21:00", *arguments)

    def record_scheduled_backups(self, first_day, last_day):
        for day in self.get_schedule_days(first_day, last_day, first_day):
            if day["medium"]:
                self.record_after_backup_time(day["date"], "done", day["medium"])

    def get_schedule_days(self, first_day, last_day, now="01-05"):
        result = self.run_with_now_option(
            now, "schedule", "--from", expand_date(first_day), "--to", expand_date(last_day), "--format", "json"
        )
        assert result.code == 0, result.text
        return result.json["days"]

    def get_label_sequence(self, first_day, last_day, now="01-05"):
        """Return the labels that are scheduled from `first_day` to `last_day`, as queried at `now`.

        They are separated by spaces, and "-" is a day without a backup.
        """
        return " ".join(day["medium"] or "-" for day in self.get_schedule_days(first_day, last_day, now))

    def get_today_json(self, now):
        return self.run_with_now_option(now, "today", "--format", "json").json

    def get_due_label(self, now, *arguments):
        """Return the exit code and the output of `today --format label` with `arguments` at `now`."""
        result = self.run_with_now_option(now, "today", "--format", "label", *arguments)
        return result.code, result.out.strip()

    def get_restore_points_summary(self, now, *arguments):
        """Return the restore points at `now` in the form "A 01-07, B 01-06"."""
        points = self.run_with_now_option(now, "restore-points", "--format", "json", *arguments).json["points"]
        return ", ".join(f"{point['medium']} {point['date'].removeprefix('2026-')}" for point in points)

    def get_media_by_label(self, now):
        return {
            medium["label"]: medium
            for medium in self.run_with_now_option(now, "media", "--format", "json").json["media"]
        }
