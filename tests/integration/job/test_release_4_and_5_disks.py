"""Compatibility with the disks, journal and catalogs written by releases 4.0 and 5.0.

In both, A has a full tar backup and an incomplete append. B has two borg backups, and C has two restic
backups.
"""

import subprocess

import pytest
from harness.cli_harness import PROJECT_ROOT, invoke_cli
from harness.file_fixtures import create_source_files, read_directory_tree
from harness.markers import BORG, RESTIC, requires_programs

SHARE_FILES = {f"share/{number}.txt": f"file {number}".encode() for number in range(5)}


@pytest.fixture
def cli_runner(release, tmp_path, monkeypatch):
    """Extract the fixtures of `release`, and return a function that runs the CLI at the time `now`."""
    subprocess.run(["tar", "-xf", PROJECT_ROOT / "tests" / "fixtures" / f"version{release}.disks.tar.gz"], check=True)
    for name in ("RESTIC_PASSWORD", "BORG_PASSPHRASE"):
        monkeypatch.setenv(name, "open sesame")

    def run_command(now, *arguments):
        monkeypatch.setenv("HANOI_ROTATION_NOW", f"2026-{now}")
        return invoke_cli(*arguments)

    return run_command


@pytest.mark.parametrize("release", [4, 5])
@pytest.mark.parametrize(
    ("program", "label", "first_day", "second_day"),
    [
        pytest.param("tar", "A", "01-05", "01-06", marks=requires_programs("tar")),
        pytest.param("borg", "B", "01-07", "01-08", marks=BORG.marks),
        pytest.param("restic", "C", "01-09", "01-12", marks=RESTIC.marks),
    ],
)
def test_legacy_disk_supports_restore_append_and_full_backup(
    cli_runner, tmp_path, program, label, first_day, second_day
):
    def run_backup(day):
        return cli_runner(f"{day}T20:00", "run", "--mount", label, "--source", "data", "--with", program)

    def list_backup_dates(day):
        restore_points = cli_runner(f"{day}T23:00", "restore-points", "--format", "json").json["points"]
        return [point["date"][5:] for point in restore_points if point["medium"] == label and not point["doubt"]]

    (tmp_path / "data").mkdir()
    create_source_files(tmp_path / "data")
    other_labels = sorted({"A", "B", "C"} - {label})
    cli_runner("01-13T21:00", "record", "done", label, "--append")  # the newest backup's disk accepts only appends
    assert run_backup("01-14").code == 0 and list_backup_dates("01-14") == ["01-14", "01-13", second_day, first_day]
    restore_result = cli_runner(
        "01-18T09:00", "restore", "--mount", label, "--date", f"2026-{first_day}", "--to", "old"
    )
    assert restore_result.code == 0
    assert read_directory_tree(tmp_path / "old/srv/office/data") == SHARE_FILES | {
        "B\u00fcro.txt": f"2026-{first_day}".encode()
    }

    cli_runner("01-19T21:00", "record", "done", other_labels[0])
    cli_runner("01-20T09:00", "record", "held", *other_labels)
    assert run_backup("01-20").code == 0 and list_backup_dates("01-20") == ["01-20"]
    assert [path.name[:10] for path in tmp_path.glob(f"{label}/hanoi-rotation/*/")] == ["2026-01-20"]
    assert cli_runner("01-20T23:00", "restore", "--mount", label, "--to", "new").code == 0
    assert read_directory_tree(tmp_path / "new" / "data") == read_directory_tree(tmp_path / "data")


@pytest.mark.parametrize("release", [4])
def test_release_4_catalogs_are_searchable_and_have_no_modification_times(cli_runner):
    search_result = cli_runner("01-13T09:00", "find", "buro", "--format", "json").json
    assert search_result["not_searched"] == []
    assert [(match["medium"], match["size"], match["modified"]) for match in search_result["matches"]] == [
        (label, 10, None) for label in "CCBBAA"
    ]
    disk_matches = cli_runner("01-13T09:00", "find", "buro", "--mount", "A", "--format", "json").json["matches"]
    assert [bool(match["modified"]) for match in disk_matches] == [True, True]


@pytest.mark.parametrize("release", [4])
def test_incomplete_release_4_backup_is_identified_from_the_journal(cli_runner):
    assert (
        "The backup of 2026-01-06 is incomplete"
        in cli_runner("01-13T09:00", "restore", "--mount", "A", "--to", "x").err
    )


@pytest.mark.parametrize("release", [5])
@pytest.mark.parametrize(
    ("program", "label"), [pytest.param("borg", "B", marks=BORG.marks), pytest.param("restic", "C", marks=RESTIC.marks)]
)
def test_password_that_changed_before_the_upgrade_is_not_confirmed(cli_runner, tmp_path, monkeypatch, program, label):
    def run_backup(day, disk_label):
        return cli_runner(f"{day}T20:00", "run", "--mount", disk_label, "--source", "data", "--with", program)

    def set_password(password):
        for name in ("RESTIC_PASSWORD", "BORG_PASSPHRASE"):
            monkeypatch.setenv(name, password)

    (tmp_path / "data").mkdir()
    create_source_files(tmp_path / "data")
    initial_backup_directories = set(tmp_path.glob("?/hanoi-rotation/*/"))
    set_password("overwritten")
    for day, disk_label in (("01-13", label), ("01-14", "A")):  # A has no repository to test the password against
        result = run_backup(day, disk_label)
        assert result.code == 4 and "--new-password" in result.err
    assert initial_backup_directories < set(tmp_path.glob("?/hanoi-rotation/*/"))
    assert '"event":"password"' not in (tmp_path / "config.journal.jsonl").read_text()
    set_password("open sesame")
    assert run_backup("01-15", label).code == 0
    assert '"event":"password"' in (tmp_path / "config.journal.jsonl").read_text()
