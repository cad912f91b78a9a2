"""A new user runs the quick start, and then the guide's first command for a missed day and for a lost medium."""

import re
import shlex

from harness.cli_harness import PROJECT_ROOT, invoke_cli


def extract_page_commands(page):
    text = (PROJECT_ROOT / page).read_text("utf-8")
    return [shlex.split(command) for command in re.findall(r"^\$ hanoi-rotation (.*)", text, re.MULTILINE)]


def test_missed_day_and_lost_medium_need_no_config_edit(monkeypatch, tmp_path):
    def run_command(now, *arguments):
        monkeypatch.setenv("HANOI_ROTATION_NOW", f"2027-01-{now}")
        result = invoke_cli(*arguments)
        assert result.code == 0, result.text
        return result

    for command in extract_page_commands("README.md"):
        run_command("04T09:00", *command)
    config_bytes = (tmp_path / "config.toml").read_bytes()
    guide_commands = extract_page_commands("docs/guides/missed-day-or-dead-tape.md")

    # Red has the newest backup, because Monday was a holiday and Blue was not loaded on Tuesday.
    assert "Wed 2027-01-20  Blue instead of Red" in run_command("20T09:00", *guide_commands[0]).out
    assert run_command("20T09:05", "today", "--format", "label").out == "Blue\n"

    lost_medium_command = next(command for command in guide_commands if command[1] in ("lost", "replaced"))
    assert "Gone: the backup of" in run_command("22T09:00", *lost_medium_command[:2], "Yellow").out
    assert "Yellow" not in run_command("22T09:05", "restore-points").out
    assert (tmp_path / "config.toml").read_bytes() == config_bytes
