"""`init`, and the default range of `schedule`."""

import shlex
import subprocess
import sys
import tomllib

import pytest
from harness.cli_harness import invoke_cli, run_cli_subprocess


def test_init_needs_no_option_and_never_starts_in_the_past(tmp_path):
    result = run_cli_subprocess("--now", "2026-01-10T01:10", "init", env={"TZ": "Pacific/Auckland"})
    config = tomllib.loads((tmp_path / "config.toml").read_text())
    assert (str(config["start"]), len(config["media"])) == ("2026-01-10", 8)
    assert config["timezone"] == "Pacific/Auckland" or sys.platform == "win32"
    assert "Mon 2026-01-12, on medium A" in result.text and "go back at least 88 days" in result.text


@pytest.mark.skipif(sys.platform == "win32", reason="parses the command with POSIX quoting")
def test_init_prints_the_job_days_and_a_runnable_command(tmp_path):
    config_path = tmp_path / "my tapes" / "büro.toml"
    options = "--media", "Mo 1, 2", "--backup-at", "02:00", "--start", "2026-01-05", "--timezone", "UTC"
    result = invoke_cli("init", "--config", config_path, *options, "--now", "2026-01-05")
    assert "Tuesday to Saturday at 02:00" in result.text
    scheduled_command = shlex.split(next(line for line in result.out.splitlines() if "--format label" in line))
    assert (
        subprocess.check_output(scheduled_command, cwd="/", env={"HANOI_ROTATION_NOW": "2026-01-06T02:00"}) == b"Mo 1\n"
    )


@pytest.mark.slow
def test_init_guarantee_matches_the_schedule():
    guarantee = invoke_cli("init", "--start", "2026-01-05", "--holidays", "DE-BY", "--format", "json").json["guarantee"]
    days = invoke_cli("schedule", "--from", "2026-01-05", "--to", "2126-01-05", "--format", "json").json["days"]
    last_write_index_by_label, retention_samples = {}, []
    for index, medium in enumerate(day["medium"] for day in days if day["medium"]):
        last_write_index_by_label[medium] = index
        retention_samples += [index - min(last_write_index_by_label.values())] * (len(last_write_index_by_label) == 8)
    assert guarantee["backups"] == min(retention_samples) < 64


def test_commented_template_lines_are_valid_config(tmp_path):
    invoke_cli("init", "--now", "2026-01-05")
    path = tmp_path / "config.toml"
    lines = path.read_text().splitlines()
    path.write_text(
        "\n".join(line[2:] if (" = " in line[:16] and line[0] == "#") or line[:3] == "# [" else line for line in lines)
    )
    assert tomllib.loads(path.read_text()).keys() >= {"closed", "offsite", "archive", "change", "policy"}
    assert invoke_cli("schedule", "--now", "2026-01-05").code == 0


def test_init_never_overwrites_and_creates_no_file_after_an_error(harness, tmp_path):
    initial_config_bytes = harness.config.read_bytes()
    assert "never overwrites" in invoke_cli("init").err and harness.config.read_bytes() == initial_config_bytes
    for invalid_arguments in (["--media", "17"], ["--days", "x"], ["--timezone", "Mars"], ["--start", "03/04/2026"]):
        assert invoke_cli("init", "--config", "new.toml", *invalid_arguments).code == 2
    assert list(tmp_path.iterdir()) == [harness.config]
    harness.record_after_backup_time("01-05", "done")
    harness.config.unlink()
    assert "another rotation's journal" in invoke_cli("init").err


def test_the_default_range_is_the_year_from_today(harness):
    days = harness.run_with_now_option("03-04", "schedule", "--format", "json").json["days"]
    assert (days[0]["date"], days[-1]["date"]) == ("2026-03-04", "2027-03-03")
