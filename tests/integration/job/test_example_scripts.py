"""The scripts, the crontab and the systemd units in `examples/` that call `run` or `today --mount`."""

import re
import subprocess

import pytest
from harness.cli_harness import PROJECT_ROOT
from harness.markers import requires_programs

EXAMPLES_DIRECTORY = PROJECT_ROOT / "examples"


def test_afternoon_check_prints_only_for_the_wrong_disk(backup_harness):
    def run_afternoon_check(now, label):
        with backup_harness.patch_system_time(now):
            return subprocess.check_output(
                [EXAMPLES_DIRECTORY / "afternoon-check.sh", "--mount", backup_harness.get_disk_path(label)], text=True
            )

    assert (run_afternoon_check("01-05T15:00", "A"), run_afternoon_check("01-10T15:00", "C")) == (
        "",
        "",
    )
    assert "Load A" in run_afternoon_check("01-05T15:00", "C")


def test_example_crontab_command_creates_a_backup(backup_harness, tmp_path):
    crontab_text = (EXAMPLES_DIRECTORY / "crontab").read_text()
    command_line = (
        re.search("hanoi-rotation run .*", crontab_text)[0].replace("/mnt/backup", "'disk 41'").replace("restic", "tar")
    )
    with backup_harness.patch_system_time("01-05T20:00"):
        subprocess.run(re.sub("/srv|/etc", "'the data'", command_line), shell=True, check=True)
    assert backup_harness.get_manifest_dates("A") == ["01-05"]
    assert "MAILTO=" in crontab_text
    assert "RESTIC_PASSWORD_FILE=" in crontab_text


@requires_programs("systemd-analyze")
def test_systemd_units_are_valid():
    unit_paths = [*EXAMPLES_DIRECTORY.glob("*.service"), *EXAMPLES_DIRECTORY.glob("*.timer")]
    result = subprocess.run(["systemd-analyze", "verify", *unit_paths], capture_output=True, text=True)
    assert result.returncode == 0 and "hanoi-rotation" not in result.stderr


def test_tape_script_labels_and_writes_only_the_due_tape(backup_harness, tmp_path, monkeypatch):
    def run_tape_script(now, tape_name, *arguments):
        monkeypatch.setenv("TAPE", str(tmp_path / tape_name))
        with backup_harness.patch_system_time(now):
            return subprocess.run(
                [PROJECT_ROOT / "examples/backup-to-tape.sh", *arguments], capture_output=True
            ).returncode

    (tmp_path / "link").symlink_to(backup_harness.source)
    for tape_name in ("one", "blank"):
        (tmp_path / tape_name).touch()
    assert [run_tape_script("01-05", "one", "--label", "A"), run_tape_script("01-05", "one", "--label", "B")] == [0, 2]
    assert [run_tape_script("01-05T20:00", tape_name, "link") for tape_name in ("blank", "one")] == [3, 0]
    assert run_tape_script("01-06T20:00", "one", "link") == 3
    assert subprocess.check_output(["tar", "-xOf", "one", "--wildcards", "*/accounts.txt"]) == b"42"


def test_tape_script_supports_a_non_ascii_label_in_the_c_locale(harness, backup_harness, monkeypatch):
    harness.journal.unlink()
    harness.write_config(media='["Grün", "Rot"]')
    (backup_harness.directory / "tape").touch()
    monkeypatch.setenv("TAPE", str(backup_harness.directory / "tape"))
    monkeypatch.setenv("LC_ALL", "C")
    with backup_harness.patch_system_time("01-05T20:00"):
        for arguments in (["--label", "Grün"], [backup_harness.source]):
            subprocess.run([PROJECT_ROOT / "examples/backup-to-tape.sh", *arguments], check=True)
    assert harness.get_restore_points_summary("01-06") == "Grün 01-05"


@pytest.mark.parametrize("program", ["dd", "tar"])
def test_tape_script_aborts_if_the_label_is_unreadable(backup_harness, install_program_shim, monkeypatch, program):
    tape_path = backup_harness.directory / "tape"
    subprocess.run(["tar", "--create", "--file", tape_path, "--label", "A", "the data"], check=True)
    initial_tape_bytes = tape_path.read_bytes()
    install_program_shim(program, '[ "$1" != --create ] || exec "$real" "$@"; echo "Input/output error" >&2; exit 2')
    monkeypatch.setenv("TAPE", str(tape_path))
    result = subprocess.run([PROJECT_ROOT / "examples/backup-to-tape.sh", "--label", "B"], capture_output=True)
    assert result.returncode == 3 and tape_path.read_bytes() == initial_tape_bytes
