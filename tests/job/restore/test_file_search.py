"""`find`: searching the catalogs and the disks, and the restore command that it suggests."""

import os
import shutil
import stat
from datetime import date, datetime

import pytest
from harness.backup_harness import run_successful_backups
from harness.cli_harness import extract_commands, invoke_cli
from harness.file_fixtures import create_source_files
from harness.markers import PROGRAMS


def run_find(backup_harness, *arguments, now="01-08T09:00"):
    return backup_harness.harness.run_with_system_time(now, "find", *arguments)


def list_catalog_dates(backup_harness):
    return sorted(path.name[5:10] for path in backup_harness.directory.glob("cache/hanoi-rotation/*/*.files.gz"))


def set_modification_time(path, timestamp):
    os.utime(path, (datetime.fromisoformat(timestamp).timestamp(),) * 2)


@pytest.mark.parametrize("program", PROGRAMS)
def test_suggested_restore_command_restores_a_file_found_by_partial_name(backup_harness, monkeypatch, program):
    offer_path = backup_harness.source / "Sales" / "Offer [Q4] it's.odt"
    offer_path.parent.mkdir()
    offer_path.write_text("1000")
    set_modification_time(offer_path, "2025-07-01T12:30:59.9+02:00")
    monkeypatch.setenv("TZ", "America/New_York")  # the result must be independent of the program's TZ
    (backup_harness.source / "ledger").write_text("large enough")
    run_successful_backups(backup_harness, "A", program)
    offer_path.unlink()
    assert backup_harness.run_program_backup("01-06", "B", program).code == 0
    with monkeypatch.context() as patch:
        patch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[0])  # no backup program on PATH
        backup_harness.mount_point.unlink()
        result = run_find(backup_harness, "offer*.odt", now="01-07T09:00")
    version_line = "Mon 2026-01-05  on A  4 bytes  changed 2025-07-01 12:30  (today's backup overwrites it)"
    assert result.code == 0 and f"{offer_path}\n  {version_line}\n" in result.out
    backup_harness.load_disk("A")
    backup_harness.harness.run_suggested_commands("01-07T09:00", result.out)
    assert (backup_harness.directory / "restored-2026-01-05" / offer_path.relative_to("/")).read_text() == "1000"
    assert "restored-2026-01-05-2" in run_find(backup_harness, "offer").out


def test_each_path_is_listed_once_with_its_versions_newest_first(backup_harness):
    set_modification_time(backup_harness.source / "accounts.txt", "2026-01-02T09:15+01:00")
    run_successful_backups(backup_harness, "AB")
    (backup_harness.source / "accounts.txt").write_text("??")
    set_modification_time(backup_harness.source / "accounts.txt", "2026-01-07T03:00+01:00")
    backup_harness.run_program_backup("01-07", "A")
    result = run_find(backup_harness, "txt", "accounts")
    assert result.out.splitlines()[:4] == [
        str(backup_harness.source / "accounts.txt"),
        "  Wed 2026-01-07  on A  2 bytes  changed 2026-01-07 03:00",
        "  Tue 2026-01-06  on B  2 bytes  changed 2026-01-02 09:15",
        "",
    ]
    assert extract_commands(result.out)[0][3:5] == ["--date", "2026-01-07"]


def test_text_output_is_limited_to_fifty_paths_but_json_and_csv_are_not(backup_harness):
    create_source_files(backup_harness.source, file_count=60)
    set_modification_time(backup_harness.source / "share" / "0.dat", modified_at := "2026-01-02T09:15:00+01:00")
    run_successful_backups(backup_harness, "AB")
    assert "and 10 more paths" in run_find(backup_harness, ".dat").out
    matches = run_find(backup_harness, ".dat", "--format", "json").json["matches"]
    first_match = {
        "path": str(backup_harness.source / "share" / "0.dat"),
        "date": "2026-01-06",
        "medium": "B",
        "size": 100,
    }
    assert len(matches) == 120 and matches[0] == first_match | {"modified": modified_at}
    rows = run_find(backup_harness, ".dat", "--format", "csv").out.splitlines()
    assert len(rows) == 121
    assert rows[:2] == [
        "path,date,medium,size,modified",
        f"{first_match['path']},2026-01-06,B,100,{modified_at}",
    ]


def test_python_api_returns_matches(backup_harness):
    search_result = run_successful_backups(backup_harness, "A").harness.load_rotation("01-06").find("ACCOUNTS", ".txt")
    assert [(match.date, match.medium, match.size) for match in search_result.matches] == [(date(2026, 1, 5), "A", 2)]
    assert search_result.not_searched == ()


def test_no_match_exits_1(backup_harness):
    result = run_find(run_successful_backups(backup_harness, "AB"), "no such name")
    assert (result.code, result.err) == (1, "") and "in the 2 backups searched" in result.out


@pytest.mark.parametrize("catalog_bytes", [None, b"", b"\x1f\x8b damaged"])
def test_backup_without_a_catalog_is_reported_and_searchable_on_its_disk(backup_harness, catalog_bytes):
    run_successful_backups(backup_harness, "AB")
    catalog_path = next(backup_harness.directory.glob("cache/*/*/2026-01-05*"))
    catalog_path.unlink() if catalog_bytes is None else catalog_path.write_bytes(catalog_bytes)
    result = run_find(backup_harness, "no such name")
    assert result.code == 3 and "not searched: 2026-01-05 on A." in result.text
    assert run_find(backup_harness, "accounts").code == 0
    backup_harness.harness.config.unlink()
    disk_search_result = invoke_cli("find", "--mount", backup_harness.get_disk_path("A"), "accounts")
    assert disk_search_result.code == 0 and invoke_cli(*extract_commands(disk_search_result.out)[0]).code == 0


def test_catalogs_are_private_and_deleted_with_their_backups(backup_harness):
    run_successful_backups(backup_harness, "ABA")
    assert list_catalog_dates(backup_harness) == ["01-06", "01-07"]
    assert stat.S_IMODE((backup_harness.directory / "cache" / "hanoi-rotation").stat().st_mode) == 0o700
    backup_harness.harness.record_event("01-08T08:00", "lost", "B")
    matches = run_find(backup_harness, "accounts", "--format", "json").json["matches"]
    assert [match["medium"] for match in matches] == ["A"] and list_catalog_dates(backup_harness) == ["01-07"]


def test_catalogs_are_excluded_from_backups(backup_harness, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(backup_harness.source / ".cache"))
    assert run_find(run_successful_backups(backup_harness, "AB"), "files.gz").code == 1


def test_catalog_write_error_does_not_fail_the_backup(backup_harness):
    shutil.rmtree(backup_harness.directory / "cache", ignore_errors=True)
    (backup_harness.directory / "cache").write_text("a file is in the way")
    assert run_find(run_successful_backups(backup_harness, "A"), "accounts").code == 3


def test_control_characters_in_a_file_name_are_escaped_and_the_file_is_restorable(backup_harness):
    (backup_harness.source / "odd").mkdir()
    control_character_path = backup_harness.source / "odd" / os.fsdecode(b"red\x1b[31m caf\xe9")
    control_character_path.write_text("x")
    result = run_find(run_successful_backups(backup_harness, "A"), "red")
    assert "\x1b" not in result.out and r"red\x1b[31m" in result.out
    backup_harness.harness.run_suggested_commands("01-08T09:00", result.out)
    assert (backup_harness.directory / "restored-2026-01-05" / control_character_path.relative_to("/")).exists()


def test_file_only_in_the_earlier_backup_of_a_day_is_restorable(backup_harness):
    (backup_harness.source / "x").write_text("x")
    backup_harness.run_program_backup("01-05", "A", time_of_day="08:00")
    (backup_harness.source / "x").unlink()
    assert backup_harness.run_program_backup("01-05", "A").code == 0
    [command] = extract_commands(run_find(backup_harness, "data/x", now="01-06T09:00").out)
    with backup_harness.patch_system_time("01-06T09:00"):
        restore_result = invoke_cli(*command, "--format", "json")
    assert (restore_result.code, restore_result.json["files"]) == (0, 1)


def test_restore_suggests_find_for_a_base_name(backup_harness):
    result = run_successful_backups(backup_harness, "A").run_restore("01-06", "A", "accounts.txt")
    assert result.code == 2 and "Give the full path" in result.err
    assert (
        str(backup_harness.source / "accounts.txt")
        in backup_harness.harness.run_suggested_commands("01-06T09:00", result.err).out
    )
