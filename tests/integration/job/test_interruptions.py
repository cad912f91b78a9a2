"""Disks and shares that are disconnected before, during or after the write, and a run that does not terminate."""

import os

import pytest
from harness.backup_harness import run_successful_backups
from harness.disk_operations import list_backups_in_doubt
from harness.file_fixtures import create_source_files
from harness.markers import PROGRAMS

from hanoi_rotation.job.backup import custom_command, preflight
from hanoi_rotation.job.disk.lock import acquire_run_lock
from hanoi_rotation.job.programs.runner import ProgramRunner


@pytest.mark.parametrize(
    ("patch_target", "function_name", "is_custom_command"),
    [
        (preflight, "probe_disks", True),
        (custom_command, "_compute_source_stats", True),
        (ProgramRunner, "prepare_program", False),
        (ProgramRunner, "create_repository", False),  # in the trial backup of --erase-first
    ],
)
def test_disk_unplugged_before_the_start_is_refused(
    backup_harness, monkeypatch, patch_target, function_name, is_custom_command
):
    original_function = getattr(patch_target, function_name)

    def call_and_unplug_disk(*arguments, **keyword_arguments):
        result = original_function(*arguments, **keyword_arguments)
        backup_harness.load_disk("empty mount point")
        return result

    run_successful_backups(backup_harness, "AB")
    empty_mount_point = backup_harness.get_disk_path("empty mount point")
    empty_mount_point.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(patch_target, function_name, call_and_unplug_disk)
        if is_custom_command:
            result = backup_harness.run_custom_backup("01-07", "A")
        else:
            result = backup_harness.run_program_backup("01-07", "A", options=["--erase-first"])
    assert result.code == 3 and "disconnected or changed before the backup" in result.text
    assert backup_harness.run_custom_backup("01-08", "empty mount point").code == 3
    assert list(empty_mount_point.iterdir()) == []
    assert backup_harness.get_confirmed_restore_points("01-08") == {("A", "2026-01-05"), ("B", "2026-01-06")}


@pytest.mark.parametrize("label", ["A", "B"], ids=["append", "full"])
@pytest.mark.parametrize("program", PROGRAMS)
def test_disk_unplugged_during_the_backup_is_reported_as_the_cause(
    backup_harness, install_program_shim, program, label
):
    run_successful_backups(backup_harness, "A", program)
    unplug_command = f"ln -sfn '{backup_harness.directory / 'bin'}' '{backup_harness.mount_point}'"
    install_program_shim(
        program,
        f'"$real" "$@" || exit; case " $* " in *" --create "*|*" create "*|*" backup "*) {unplug_command};; esac',
    )
    result = backup_harness.run_program_backup("01-06", label, program)
    error_message = result.text.partition("Error: ")[2]
    assert result.code == 4 and error_message.startswith(
        f"The backup failed. The disk at {backup_harness.mount_point} was dis"
    )
    assert not any(word in result.text for word in ("password", "JSON", "damaged"))
    assert backup_harness.get_day_records("01-06")[-1]["note"].count("disconnected") == 1
    assert list_backups_in_doubt(backup_harness, "01-06T23:00") == []


@pytest.mark.parametrize("share_name", ["", "nas"], ids=["source", "part"])
def test_share_unmounted_during_the_write_is_missing_without_a_baseline(
    backup_harness, tmpfs, install_program_shim, share_name
):
    share_mount_point = tmpfs(backup_harness.source / share_name, 1000)
    create_source_files(share_mount_point)
    install_program_shim("tar", f""""$real" "$@"; [ "$1" != --create ] || umount --lazy '{share_mount_point}\'""")
    result = backup_harness.run_program_backup("01-05", "A")
    tmpfs.mount_points.remove(share_mount_point)
    assert result.code == 4 and f"All or most of {share_mount_point} is missing" in result.text


def test_runs_refused_while_the_job_lock_is_held_are_recorded_as_missed(backup_harness):
    harness = run_successful_backups(backup_harness, "ABAC").harness
    assert harness.run_with_system_time("01-09T20:00", "record", "started", "A", "--append").code == 0
    with acquire_run_lock(harness.open_service().rotation_store):
        for day, label in (("01-12", "B"), ("01-13", "B")):
            result = backup_harness.run_program_backup(day, label)
            assert result.code == 3 and f"as process {os.getpid()}." in result.text
            assert backup_harness.get_day_events(day) == ["missed"]
        assert list_backups_in_doubt(backup_harness, "01-14T09:00") == []
