"""A single read-only or unmountable disk does not block backups to the other disks."""

import os
import subprocess

import pytest
from harness.backup_harness import run_successful_backups
from harness.cli_harness import CLI_COMMAND, build_environment, extract_commands
from harness.file_fixtures import make_compressible_bytes, make_random_bytes, mount_failing_disk, read_directory_tree
from harness.markers import DROP_CAPABILITIES_PREFIX, IS_ROOT, PROGRAMS, requires_programs


def remount_read_only(backup_harness, label):
    subprocess.run(["mount", "-o", "remount,ro", backup_harness.get_disk_path(label)], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS)
def test_backups_continue_with_a_read_only_disk_an_automounted_share_and_an_unreadable_file(
    mount_small_disks, tmpfs, automounted_share, program
):
    backup_harness, confidential_name = mount_small_disks(9000, "B"), "dismissal of Kim"
    private_files = {"payroll": make_compressible_bytes(2000), confidential_name: make_compressible_bytes(300_000)}
    private_directory = mount_failing_disk(tmpfs, backup_harness.source / "private", private_files, bad_sectors="one")
    backup_harness.harness.record_after_backup_time("01-05", "done", "A")
    assert backup_harness.run_program_backup("01-06", "B", program).code == 0
    for day, label in zip(("01-07", "01-08", "01-09"), "ACA", strict=True):
        backup_harness.harness.record_after_backup_time(day, "done", label)
    remount_read_only(backup_harness, "B")

    labels_and_exit_codes = []
    for day in ("01-12", "01-13", "01-14", "01-15", "01-16"):
        label = backup_harness.harness.get_due_label(day)[1]
        result = backup_harness.run_program_backup(day, label, program)
        labels_and_exit_codes.append((label, result.code))
        assert confidential_name in result.err or label == "B"
    assert labels_and_exit_codes == [("B", 3), ("B", 3), ("D", 0), ("A", 0), ("B", 3)], "Friday is the next turn of B"

    assert confidential_name not in backup_harness.run_check("01-16T23:00").out
    plaintext_paths = [
        backup_harness.harness.journal,
        *(backup_harness.directory.glob("disk */**/*") if program != "tar" else []),
    ]
    assert not any(confidential_name.encode() in path.read_bytes() for path in plaintext_paths if path.is_file())
    restore_points = {
        (label, day) for label, day in backup_harness.get_confirmed_restore_points("01-16") if label != "C"
    }
    assert restore_points == {("B", "2026-01-06"), ("A", "2026-01-15"), ("D", "2026-01-14")}
    for label, day in restore_points:
        result = backup_harness.run_restore("01-17", label, "--date", day)
        restored_files = read_directory_tree(
            backup_harness.directory / "restored" / backup_harness.source.relative_to("/")
        )
        assert restored_files == {
            "accounts.txt": b"42",
            "nas/orders": b"from the share",
            "private/payroll": private_files["payroll"],
        }
        if program == "tar":
            assert result.code == 4 and str(private_directory / confidential_name) in result.text
        else:
            messages_path = result.text.partition(
                "lacks 1 file or directory that could not be read that day. The names are in "
            )[2]
            assert messages_path, result.text
            assert (
                str(private_directory / confidential_name)
                in (backup_harness.directory / messages_path.removesuffix(".")).read_text()
            )


class TestReadOnlyDisk:
    @pytest.fixture
    def backup_harness(self, mount_small_disks):
        backup_harness = run_successful_backups(mount_small_disks(1000, "A"), "AB")
        remount_read_only(backup_harness, "A")
        return backup_harness

    @pytest.mark.parametrize("options", [[], ["--erase-first"]])
    def test_repeated_runs_record_one_failure_and_keep_the_old_backup(self, backup_harness, options):
        for time_of_day in ("20:00", "21:00"):
            result = backup_harness.run_program_backup("01-07", "A", time_of_day=time_of_day, options=options)
            assert result.code == 3 and "Read-only file system. Nothing was written or erased." in result.text
        assert backup_harness.get_day_events("01-07") == ["failed"]
        assert backup_harness.harness.get_restore_points_summary("01-08") == "B 01-06, A 01-05"
        assert "the last attempt failed, on A" in backup_harness.run_check("01-08T09:00").out

    def test_suggested_hold_allows_a_backup_to_another_disk_on_the_same_day(self, backup_harness):
        result = backup_harness.run_custom_backup("01-07", "A")
        assert [command[:3] for command in extract_commands(result.err)] == [["record", "held", "A"]]
        backup_harness.harness.run_suggested_commands("01-07T20:10", result.err)
        assert (
            backup_harness.run_program_backup(
                "01-07", backup_harness.harness.get_due_label("01-07T20:20")[1], time_of_day="20:30"
            ).code
            == 0
        )

    def test_failure_is_not_attributed_to_the_due_disk(self, backup_harness):
        backup_harness.run_program_backup("01-07", "C")
        assert [backup_harness.run_program_backup(day, "A").code for day in ("01-08", "01-09")] == [3, 3]
        assert backup_harness.get_day_events("01-08") == ["failed"]
        assert "A 01-05" in backup_harness.harness.get_restore_points_summary("01-10")


def test_unmountable_disk_is_recorded_as_missed_and_the_hint_suggests_a_hold(backup_harness):
    run_successful_backups(backup_harness, "ABA")
    results = [backup_harness.run_program_backup(day, "no disk") for day in ("01-08", "01-09", "01-12")]
    assert [backup_harness.get_day_events(day) for day in ("01-08", "01-09", "01-12")] == [["missed"]] * 3
    assert "load C, or record it as held if it is broken" in backup_harness.run_check("01-13T09:00").out
    assert "Plug in disk C. Nothing was written or erased. If C is broken" in results[-1].text
    backup_harness.harness.run_suggested_commands("01-13T09:00", results[-1].err)
    label = backup_harness.harness.get_due_label("01-13")[1]
    assert label != "C" and backup_harness.run_program_backup("01-13", label).code == 0


@requires_programs("setpriv", "chown")
@pytest.mark.skipif(not IS_ROOT, reason="needs root, to set owners")
def test_backup_directory_owned_by_another_user_is_reported_with_a_working_hint(mount_small_disks):
    def run_backup_unprivileged(day):
        cli_arguments = backup_harness.build_run_arguments("A")
        env = build_environment({"HANOI_ROTATION_NOW": f"2026-{day}T20:00", "LOGNAME": "root"})
        return subprocess.run(
            [*DROP_CAPABILITIES_PREFIX, *CLI_COMMAND, *cli_arguments], env=env, capture_output=True, text=True
        )

    backup_harness = mount_small_disks(1000, "A")
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(350_000))
    backup_directory = next(run_successful_backups(backup_harness, "AB").get_disk_path("A").glob("hanoi-rotation/2*"))
    os.chown(backup_directory, 1234, 1234)
    assert "change its directory's owner" in run_backup_unprivileged("01-07").stderr
    assert "change its directory's owner" in backup_harness.run_check("01-08T09:00").out
    backup_harness.run_program_backup("01-08", "C")
    disk_full_result = run_backup_unprivileged("01-09")
    assert disk_full_result.returncode == 4
    assert "A is full" in disk_full_result.stderr
    assert "larger disks" not in disk_full_result.stderr
    subprocess.run(disk_full_result.stderr.splitlines()[-1], shell=True, check=True)
    assert run_backup_unprivileged("01-09").returncode == 0 and backup_harness.get_manifest_dates("A") == ["01-09"]
