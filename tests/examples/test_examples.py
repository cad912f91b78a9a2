"""The configs and scripts in examples/ run unmodified."""

import shutil
import subprocess
import sys
import tarfile

import pytest
from harness.cli_harness import PROJECT_ROOT, build_environment, extract_commands, invoke_cli

import hanoi_rotation

EXAMPLES = PROJECT_ROOT / "examples"
LEGACY_SCRIPT = PROJECT_ROOT / "tests" / "fixtures" / "version1.backup.sh"


@pytest.mark.parametrize(
    "config", [PROJECT_ROOT / "config.example.toml", *sorted(EXAMPLES.glob("*.toml"))], ids=lambda path: path.name
)
def test_example_config_schedules_a_year_without_warnings(config):
    now = "2026-11-02" if config.name == "tape-shop.toml" else "2027-01-04"  # the date in the config's comment
    result = invoke_cli("--config", config, "--now", now, "schedule", "--from", "2027-01-04", "--format", "json")
    assert (result.code, result.err) == (0, "") and len(result.json["days"]) >= 52


def test_command_in_tape_shop_example_shows_its_barcodes(monkeypatch):
    monkeypatch.chdir(PROJECT_ROOT)
    monkeypatch.setenv("HANOI_ROTATION_NOW", "2031-01-06")
    (command,) = extract_commands((EXAMPLES / "tape-shop.toml").read_text())
    result = invoke_cli(*command, "--format", "json")
    assert [day["medium"] for day in result.json["days"] if day["archive"]][:2] == ["000101L8", "000102L8"]
    assert not list(EXAMPLES.glob("*.jsonl"))


def test_python_example_prints_the_next_week():
    command = [sys.executable, EXAMPLES / "next_week.py", shutil.copy(EXAMPLES / "office.toml", ".")]
    lines = subprocess.check_output(
        command, text=True, env=build_environment({"HANOI_ROTATION_NOW": "2027-01-04"})
    ).splitlines()
    assert (lines[0], lines[2], len(lines)) == (
        "Mon 04 Jan: H  Put ARCHIVE-2026-12 away with the archives.",
        "Wed 06 Jan: no backup",
        5,
    )


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")
def test_backup_script_of_release_1_still_runs(tmp_path):
    config, source = tmp_path / "my rotation.toml", tmp_path / "the data"
    config.write_text("track_from = 2027-01-04\n" + (EXAMPLES / "server.toml").read_text())
    source.mkdir()
    (source / "accounts.txt").write_text("42")

    def run_legacy_script(day, label):
        disk = tmp_path / f"disk {label}"
        disk.mkdir(exist_ok=True)
        (disk / "LABEL.txt").write_bytes(f"{label.lower()}\r\n".encode())
        env = build_environment({"HANOI_ROTATION_NOW": f"2027-01-{day:02}T20:00"})
        return subprocess.run(["sh", LEGACY_SCRIPT, config, source, disk], env=env, capture_output=True).returncode

    assert [run_legacy_script(4, "A"), run_legacy_script(4, "A"), run_legacy_script(5, "A")] == [0, 0, 3]
    (tmp_path / "disk B" / "backup.tar.gz").mkdir(parents=True)  # so that the write fails
    assert [run_legacy_script(6, "B"), run_legacy_script(7, "C"), run_legacy_script(9, "C")] == [1, 0, 0]

    log_entries = [
        (entry.date.day, entry.event, entry.medium) for entry in hanoi_rotation.load(config, now="2027-01-10").log()
    ]
    assert log_entries == [(4, "done", "A"), (5, "missed", None), (6, "failed", "B"), (7, "done", "C")]
    with tarfile.open(tmp_path / "disk C" / "backup.tar.gz") as tar_file:
        assert tar_file.extractfile("./accounts.txt").read() == b"42"
    # The config and journal copies on one disk list the restore points on the other disks too.
    recovered_rotation = hanoi_rotation.load(tmp_path / "disk C" / config.name, now="2027-01-08")
    assert [point.medium for point in recovered_rotation.restore_points()] == ["C", "A"]
