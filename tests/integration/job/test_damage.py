"""`run` and `restore` record damaged and deleted backups, and handle locks and killed appends."""

import shutil

import pytest
from harness.backup_harness import run_successful_backups
from harness.cli_harness import run_cli_subprocess
from harness.disk_operations import list_backup_directory_dates, list_backups_in_doubt
from harness.file_fixtures import damage_largest_file, make_random_bytes, read_directory_tree
from harness.markers import BORG, ENCRYPTING_PROGRAMS, PROGRAMS


@pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS)
def test_append_to_a_damaged_repository_uses_a_new_directory(backup_harness, program):
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(200_000))
    damage_largest_file(run_successful_backups(backup_harness, "A", program).get_disk_path("A"))
    result = backup_harness.run_program_backup("01-06", "A", program)
    assert result.code == 0
    assert "is damaged" in result.err
    assert list_backup_directory_dates(backup_harness) == ["01-05", "01-06"]
    assert list_backups_in_doubt(backup_harness, "01-07") == ["A 01-05"]
    assert "damaged or missing" in backup_harness.run_check("01-07T09:00").out
    assert backup_harness.read_restored_tree("01-07", "A", "01-06") == read_directory_tree(backup_harness.source)
    assert list_backups_in_doubt(backup_harness, "01-07T12:00") == ["A 01-05"]


@pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS)
def test_changed_password_puts_only_the_new_backup_in_doubt(backup_harness, program):
    run_successful_backups(backup_harness, "A", program)
    (backup_harness.directory / "password").write_text("mistyped")
    result = backup_harness.run_program_backup("01-06", "A", program)
    assert result.code == 4 and "damaged" not in result.err
    assert list_backups_in_doubt(backup_harness, "01-07") == ["A 01-06"]
    wrong_password_result = backup_harness.run_restore("01-07", "A", "--date", "2026-01-05")
    assert wrong_password_result.code == 4 and "Check the password" in wrong_password_result.text
    (backup_harness.directory / "password").write_text("open sesame")
    assert backup_harness.read_restored_tree("01-07", "A", "01-05") == read_directory_tree(backup_harness.source)
    assert list_backups_in_doubt(backup_harness, "01-07") == ["A 01-06"]


@pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS)
def test_missing_password_file_or_invalid_option_is_not_recorded_as_damage(backup_harness, program):
    run_successful_backups(backup_harness, "A", program)
    assert backup_harness.run_program_backup("01-06", "A", program, "--no-such-option").code == 4
    (backup_harness.directory / "password").unlink()
    assert backup_harness.run_program_backup("01-07", "A", program).code in (3, 4)
    assert list_backups_in_doubt(backup_harness, "01-08") == []
    assert list_backup_directory_dates(backup_harness) == ["01-05"]


@pytest.mark.parametrize("program", PROGRAMS)
def test_restore_records_damage_and_extracts_intact_files(backup_harness, program):
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(200_000))
    (backup_harness.source / "zebra").write_text("last")
    damage_largest_file(run_successful_backups(backup_harness, "A", program).get_disk_path("A"))
    result = backup_harness.run_restore("01-06", "A")
    assert result.code == 4 and "The backup of 2026-01-05 is damaged" in result.text and "Traceback" not in result.text
    restore_directory = backup_harness.directory / "restored"
    report_path = backup_harness.directory / "restored" / "NOT-RESTORED.txt"
    report_text = report_path.read_text() if report_path.exists() else ""
    for file_name in ("accounts.txt", "zebra"):
        restored_path = restore_directory / backup_harness.source.relative_to("/") / file_name
        assert (
            str(backup_harness.source / file_name) in report_text
            or restored_path.read_bytes() == (backup_harness.source / file_name).read_bytes()
        )
    assert list_backups_in_doubt(backup_harness, "01-06") == ["A 01-05"]
    assert backup_harness.run_check("01-06T09:00").code == 1
    backup_harness.run_restore("01-06", "A", backup_harness.source / "zebra")
    assert list_backups_in_doubt(backup_harness, "01-06") == ["A 01-05"]
    assert backup_harness.harness.get_media_by_label("01-06")["A"]["tested"] is None


class TestDeletedBackup:
    @pytest.fixture(autouse=True)
    def deleted_backup(self, backup_harness):
        shutil.rmtree(next(run_successful_backups(backup_harness, "AB").get_disk_path("B").glob("hanoi-rotation/2*")))

    def test_run_puts_the_backup_in_doubt(self, backup_harness):
        result = backup_harness.run_program_backup("01-07", "B")
        assert result.code == 0 and "should have the backup of 2026-01-06" in result.text
        assert list_backups_in_doubt(backup_harness, "01-08") == ["B 01-06"]
        assert "should have" not in backup_harness.run_program_backup("01-08", "B").text

    def test_restore_puts_the_backup_in_doubt(self, backup_harness):
        assert backup_harness.run_restore("01-07", "B").code == 2
        assert list_backups_in_doubt(backup_harness, "01-07") == ["B 01-06"]
        assert "damaged or missing" in backup_harness.run_check("01-07T09:00").out
        assert backup_harness.harness.get_media_by_label("01-07")["B"]["doubt"]

    def test_manual_tested_record_does_not_clear_the_doubt(self, backup_harness):
        backup_harness.run_restore("01-07", "B")
        backup_harness.harness.record_event("01-07T10:00", "tested", "B")
        assert list_backups_in_doubt(backup_harness, "01-07T11:00") == ["B 01-06"]

    @pytest.mark.parametrize("event", ["lost", "replaced"])
    def test_lost_or_replaced_record_clears_the_warning(self, backup_harness, event):
        backup_harness.run_restore("01-07", "B")
        backup_harness.harness.record_event("01-07T10:00", event, "B")
        assert "damaged or missing" not in backup_harness.run_check("01-07T11:00").out

    def test_next_full_backup_clears_the_warning(self, backup_harness):
        backup_harness.run_restore("01-07", "B")
        assert [
            backup_harness.run_program_backup(*day_and_label).code
            for day_and_label in zip(["01-07", "01-08", "01-09", "01-12"], "ACAB", strict=True)
        ] == [0] * 4
        assert backup_harness.run_check("01-13T09:00").code == 0


@pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS)
@pytest.mark.parametrize("kill_phase", ["while writing", "after writing"])
def test_killed_append_is_rolled_back(backup_harness, install_program_shim, monkeypatch, program, kill_phase):
    repository_path = next(
        run_successful_backups(backup_harness, "A", program).get_disk_path("A").glob("hanoi-rotation/2*/repository")
    )
    initial_size_bytes = sum(map(len, read_directory_tree(repository_path).values()))
    (backup_harness.source / "video").write_bytes(make_random_bytes(40_000_000))
    kill_on_growth_command = (
        f"until [ $(du -sk '{repository_path}' | cut -f1) -gt 5000 ]; do sleep 0.01; done; kill -9 $!"
    )
    wait_command = kill_on_growth_command if kill_phase == "while writing" else "wait"
    kill_command = f'"$real" "$@" & {wait_command}; kill -9 $PPID; exit'
    shim_path = install_program_shim(
        program, f'case " $* " in *" backup "*|*" create "*) {kill_command};; esac; exec "$real" "$@"'
    )
    cli_arguments = backup_harness.build_run_arguments("A", program)
    assert run_cli_subprocess(*cli_arguments, env={"HANOI_ROTATION_NOW": "2026-01-06T20:00"}).code == -9
    shim_path.unlink()
    (backup_harness.source / "video").unlink()
    assert backup_harness.read_restored_tree("01-07", "A", "01-05") == read_directory_tree(backup_harness.source)
    monkeypatch.setenv("BORG_HOST_ID", "another host")
    assert backup_harness.run_program_backup("01-07", "A", program).code == 0
    assert list_backup_directory_dates(backup_harness) == ["01-05"]
    assert sum(map(len, read_directory_tree(repository_path).values())) < initial_size_bytes + 100_000
    assert backup_harness.read_restored_tree("01-08", "A", "01-07") == read_directory_tree(backup_harness.source)
    assert list_backups_in_doubt(backup_harness, "01-08") == []


@pytest.mark.parametrize("program", [BORG])
def test_locked_repository_is_skipped_and_not_put_in_doubt(backup_harness, program):
    repository_path = next(
        run_successful_backups(backup_harness, "A", program).get_disk_path("A").glob("hanoi-rotation/2*/repository")
    )
    (repository_path / "lock.exclusive").mkdir()
    (repository_path / "lock.exclusive" / "elsewhere@1.1-0").touch()
    assert backup_harness.run_program_backup("01-06", "A", program).code == 0
    assert list_backup_directory_dates(backup_harness) == ["01-05", "01-06"]
    assert list_backups_in_doubt(backup_harness, "01-07") == []
