"""A disk and a journal written by release 3.0 support appends and full backups."""

import shutil
import subprocess

import pytest
from harness.cli_harness import PROJECT_ROOT, invoke_cli
from harness.file_fixtures import create_source_files, read_directory_tree

FIXTURE_DIRECTORY = PROJECT_ROOT / "tests" / "fixtures"


@pytest.fixture
def cli_runner(tmp_path, monkeypatch):
    """Copy the fixtures of release 3.0, and return a function that runs the CLI at the time `now`."""
    for name in ("version3.toml", "version3.journal.jsonl"):
        shutil.copy(FIXTURE_DIRECTORY / name, tmp_path)
    for name in ("disk", "data"):
        (tmp_path / name).mkdir()
    subprocess.run(["tar", "-xf", FIXTURE_DIRECTORY / "version3.disk.tar.gz", "-C", "disk"], check=True)
    create_source_files(tmp_path / "data")

    def run_command(now, *arguments):
        monkeypatch.setenv("HANOI_ROTATION_NOW", f"2026-{now}")
        return invoke_cli("--config", "version3.toml", *arguments)

    return run_command


def test_release_3_disk_accepts_an_append_and_then_a_full_backup(cli_runner, tmp_path):
    def run_backup(day):
        return cli_runner(f"{day}T20:00", "run", "--mount", "disk", "--source", "data", "--with", "tar")

    def list_backup_dates_on_c(day):
        restore_points = cli_runner(f"{day}T23:00", "restore-points", "--format", "json").json["points"]
        return [point["date"][5:] for point in restore_points if point["medium"] == "C" and not point["doubt"]]

    assert run_backup("01-14").code == 0
    assert list_backup_dates_on_c("01-14") == ["01-14", "01-12", "01-09", "01-07"]
    assert cli_runner("01-14T23:00", "find", "--mount", "disk", "office/data/0.txt").out.count(" on C ") == 3
    assert cli_runner("01-14T23:00", "restore", "--mount", "disk", "--date", "2026-01-07", "--to", "old").code == 0
    cli_runner("01-15T20:00", "record", "done", "A")
    cli_runner("01-16T09:00", "record", "held", "B", "D", "E")
    assert run_backup("01-16").code == 0 and list_backup_dates_on_c("01-16") == ["01-16"]
    assert [path.name[:10] for path in tmp_path.glob("disk/hanoi-rotation/*/")] == ["2026-01-16"]
    assert cli_runner("01-16T23:00", "restore", "--mount", "disk", "--to", "new").code == 0
    assert read_directory_tree(tmp_path / "new" / "data") == read_directory_tree(tmp_path / "data")
