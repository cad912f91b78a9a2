"""`run --with` and the real programs: the previous backup is erased only after the new backup is verified."""

import errno
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from harness.backup_harness import run_successful_backups, set_up_second_turn
from harness.cli_harness import PROJECT_ROOT, run_cli_subprocess
from harness.file_fixtures import make_random_bytes, read_directory_tree
from harness.markers import PROGRAMS, requires_programs

import hanoi_rotation
from hanoi_rotation.job.backup.writer import BackupWriter
from hanoi_rotation.job.disk.backup_store import BackupStore
from hanoi_rotation.job.programs.checksums import ArchiveWriter
from hanoi_rotation.job.programs.runner import ProgramRunner
from hanoi_rotation.system import disks


def test_successful_backup_replaces_the_previous_backup_and_retains_foreign_files(backup_harness):
    (backup_harness.get_disk_path("A") / "photos.zip").write_text("mine")
    run_successful_backups(backup_harness, "AB")
    (next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*")) / "note.txt").write_text("mine too")
    assert backup_harness.run_program_backup("01-07", "A").code == 0
    assert backup_harness.get_manifest_dates("A") == ["01-07"]
    assert {path.name for path in backup_harness.get_disk_path("A").rglob("*.*")} >= {"photos.zip", "note.txt"}
    assert backup_harness.harness.get_restore_points_summary("01-08") == "A 01-07, B 01-06"
    assert backup_harness.run_check("01-08T09:00").code == 0


def test_erasing_does_not_follow_symlinks_on_the_disk(backup_harness, tmp_path):
    (tmp_path / "elsewhere" / "repository").mkdir(parents=True)
    (tmp_path / "elsewhere" / "repository" / "file").write_text("x")
    (tmp_path / "elsewhere" / "RESTORE.txt").write_text("y")
    metadata_directory = run_successful_backups(backup_harness, "AB").get_disk_path("A") / "hanoi-rotation"
    (metadata_directory / "unfinished-2026-01-01-00000000").symlink_to(tmp_path / "elsewhere")
    (next(metadata_directory.glob("2*")) / "repository").symlink_to(tmp_path / "elsewhere" / "repository")
    assert backup_harness.run_program_backup("01-07", "A").code == 0
    assert read_directory_tree(tmp_path / "elsewhere") == {
        "repository/file": b"x",
        "RESTORE.txt": b"y",
    }


@pytest.mark.parametrize("program", PROGRAMS)
def test_damage_before_verification_fails_the_backup(backup_harness, monkeypatch, program):
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(200_000))
    set_up_second_turn(backup_harness, program)

    @contextmanager
    def write_damaged_backup(self, destination, *arguments, original_method=ProgramRunner.write_backup):
        with original_method(self, destination, *arguments) as write_result:
            largest_file = max(
                (path for path in destination.directory.rglob("*") if path.is_file()),
                key=lambda path: path.stat().st_size,
            )
            file_bytes = bytearray(largest_file.read_bytes())
            file_bytes[100_000] ^= 1
            largest_file.chmod(0o600)
            largest_file.write_bytes(file_bytes)
            yield write_result

    monkeypatch.setattr(ProgramRunner, "write_backup", write_damaged_backup)
    result = backup_harness.run_program_backup("01-07", "A", program)
    assert result.code == 4 and "Nothing was erased. A still has the backup of 2026-01-05." in result.text
    assert backup_harness.get_manifest_dates("A") == ["01-05"]
    assert backup_harness.harness.get_restore_points_summary("01-08") == "B 01-06, A 01-05"
    assert "was not overwritten" in backup_harness.harness.run_with_system_time("01-07T21:00", "today").text
    assert not list(backup_harness.get_disk_path("A").glob("hanoi-rotation/unfinished*"))


@pytest.mark.slow
@requires_programs("restic")
def test_release_2_script_fails_without_its_password_file(backup_harness, tmp_path):
    run_successful_backups(backup_harness, "ABACA")
    (tmp_path / "password").unlink()
    backup_command = [PROJECT_ROOT / "tests" / "fixtures" / "version2.restic.sh", backup_harness.source]
    loaded_labels = []
    for day in range(12, 17):
        loaded_labels.append(backup_harness.harness.get_due_label(f"01-{day}")[1])
        assert (
            backup_harness.run_custom_backup(
                f"01-{day}", loaded_labels[-1], "--or-append", "--ok-exit", 1, command=backup_command
            ).code
            == 4
        )
    assert len(backup_harness.harness.get_restore_points_summary("01-17").split(", ")) >= 1
    assert backup_harness.run_check("01-17").code == 2
    assert len(set(loaded_labels) & set("ABC")) <= 2


def test_fully_excluded_source_fails_the_backup(backup_harness):
    result = run_successful_backups(backup_harness, "AB").run_program_backup("01-07", "A", "tar", "--exclude=*.txt")
    assert result.code == 4 and "has no files" in result.err and backup_harness.get_manifest_dates("A") == ["01-05"]


class TestSuccessBeforeBackupAt:
    def test_scheduled_run_adds_a_second_backup(self, backup_harness):
        assert backup_harness.run_program_backup("01-05", "A", time_of_day="08:00").code == 0
        assert (
            backup_harness.run_program_backup("01-05", "A", time_of_day="09:00", options=["--not-due-exit", 7]).code
            == 7
        )
        (backup_harness.source / "new").write_text("since")
        assert tuple(backup_harness.run_program_backup("01-05", "A")) == (
            0,
            "",
            "",
        )
        assert "new" in backup_harness.read_restored_tree("01-05T20:30", "A", "01-05")
        assert (
            backup_harness.run_program_backup("01-05", "A", time_of_day="21:00", options=["--not-due-exit", 7]).code
            == 7
        )

    def test_early_run_on_the_previous_disk_leaves_the_scheduled_disk_due(self, backup_harness):
        assert (
            run_successful_backups(backup_harness, "A").run_program_backup("01-06", "A", time_of_day="08:00").code == 0
        )
        assert backup_harness.harness.run_with_system_time("01-06T09:00", "today", "--format", "label").out == "B\n"
        assert tuple(backup_harness.run_program_backup("01-06", "B")) == (
            0,
            "",
            "",
        )
        assert backup_harness.harness.get_due_label("01-07") == (0, "A")


def test_hold_during_the_backup_retains_the_previous_backup(backup_harness, install_program_shim):
    run_successful_backups(backup_harness, "AB")
    install_program_shim("tar", '[ "$1" != --create ] || hanoi-rotation record held A >/dev/null; exec "$real" "$@"')
    assert backup_harness.run_program_backup("01-07", "A").code == 0
    assert backup_harness.get_manifest_dates("A") == [
        "01-05",
        "01-07",
    ]
    assert backup_harness.harness.get_restore_points_summary("01-08") == "A 01-07, B 01-06, A 01-05"


def test_backup_of_another_rotation_is_never_erased(backup_harness):
    run_successful_backups(backup_harness, "AB")
    manifest_path = next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/backups.json"))
    foreign_directory = shutil.copytree(manifest_path.parent, manifest_path.parent.with_name("2026-01-01-00000000"))
    (foreign_directory / "backups.json").write_text(
        json.dumps(json.loads(manifest_path.read_text()) | {"rotation": "another"})
    )
    assert backup_harness.run_program_backup("01-07", "A").code == 0
    assert foreign_directory.exists() and not manifest_path.exists()


def test_page_cache_is_flushed_and_dropped_before_verification(backup_harness, monkeypatch):
    def record_whole_file_drop(descriptor, length=0):
        if length == 0:
            calls.append(os.fstat(descriptor).st_ino)

    calls = []
    monkeypatch.setattr(disks, "flush_filesystem", lambda mount_point: calls.append("flush"))
    monkeypatch.setattr(disks, "drop_page_cache", record_whole_file_drop)
    monkeypatch.setattr(ProgramRunner, "verify_new_backup", lambda *_: calls.append("verify"))
    run_successful_backups(backup_harness, "A")
    archive_path = next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/*.tar"))
    assert calls[:3] == ["flush", archive_path.stat().st_ino, "verify"]


def test_old_backup_is_kept_if_the_sha256_thread_read_other_bytes_than_were_written(backup_harness, monkeypatch):
    set_up_second_turn(backup_harness, "tar")
    old_archives = set(backup_harness.get_disk_path("A").rglob("*.tar"))
    monkeypatch.setattr(ArchiveWriter, "wait_for_sha256", lambda _: None)
    result = backup_harness.run_program_backup("01-07", "A")
    assert result.code == 4 and "does not match its checksum" in result.err
    assert old_archives and set(backup_harness.get_disk_path("A").rglob("*.tar")) == old_archives


def test_new_backup_is_recorded_before_the_previous_backup_is_renamed(backup_harness, monkeypatch):
    def mark_for_deletion(backup_store, backups, original_method=BackupStore.mark_backups_for_deletion):
        last_journal_events.append(json.loads(backup_harness.harness.journal.read_text().splitlines()[-1])["event"])
        original_method(backup_store, backups)

    last_journal_events = []
    run_successful_backups(backup_harness, "AB")
    monkeypatch.setattr(BackupStore, "mark_backups_for_deletion", mark_for_deletion)
    assert backup_harness.run_program_backup("01-07", "A").code == 0 and last_journal_events == ["done"]


def test_disk_swapped_during_the_backup_keeps_its_old_backup(backup_harness, install_program_shim):
    run_successful_backups(backup_harness, "AB")
    clone_path = shutil.copytree(backup_harness.get_disk_path("A"), backup_harness.directory / "clone")
    copy_command = f"cp -r '{backup_harness.get_disk_path('A')}'/. '{clone_path}'"
    swap_command = f"{copy_command}; ln -sfn '{clone_path}' '{backup_harness.mount_point}'"
    install_program_shim("tar", f'case "$*" in *--list*) {swap_command};; esac; exec "$real" "$@"')
    result = backup_harness.run_program_backup("01-07", "A")
    assert result.code == 4 and "disconnected or changed" in result.err
    assert backup_harness.harness.get_restore_points_summary("01-08") == "B 01-06, A 01-05"
    assert list(clone_path.glob("hanoi-rotation/2026-01-05*"))


def test_backup_with_path_traversal_fails(backup_harness):
    result = run_successful_backups(backup_harness, "AB").run_program_backup(
        "01-07", "A", "tar", "--pax-option=path:=../outside"
    )
    assert result.code == 4
    assert "outside the target directory" in result.err
    assert backup_harness.get_manifest_dates("A") == ["01-05"]


@pytest.mark.parametrize(
    ("record_arguments", "now", "expected_message"),
    [
        (["held", "A"], "01-07T20:00", "on hold"),
        (["done", "A"], "01-07T20:00", "already"),
        (["failed", "C"], "01-09T20:00", "clock"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--erase-first"]])
def test_concurrent_record_during_preparation_aborts_the_backup(
    backup_harness, monkeypatch, record_arguments, now, expected_message, options
):
    def append_record_and_prepare_program(runner, original_method=ProgramRunner.prepare_program):
        assert backup_harness.harness.run_with_system_time(now, "record", *record_arguments).code == 0
        original_method(runner)

    run_successful_backups(backup_harness, "AB")
    monkeypatch.setattr(ProgramRunner, "prepare_program", append_record_and_prepare_program)
    result = backup_harness.run_program_backup("01-07", "A", options=options)
    assert result.code in (2, 3)
    assert expected_message in result.text
    assert backup_harness.get_manifest_dates("A") == ["01-05"]


def test_a_disk_that_is_no_longer_due_at_the_start_is_not_erased(backup_harness, monkeypatch):
    def record_disk_b_as_lost(writer):
        assert (
            backup_harness.harness.run_with_system_time("01-07T20:00", "record", "lost", "B").code == 0
        )  # so A has the newest backup

    run_successful_backups(backup_harness, "AB")
    monkeypatch.setattr(BackupWriter, "write_trial_backup", record_disk_b_as_lost)
    result = backup_harness.run_program_backup("01-07", "A", options=["--erase-first"])
    assert result.code == 3 and "changed during the job's preparation" in result.text
    assert backup_harness.get_manifest_dates("A") == ["01-05"]


def test_backup_rejects_a_simulated_time(backup_harness):
    run_successful_backups(backup_harness, "AB").load_disk("A")
    result = backup_harness.harness.run_with_system_time(
        "01-06T21:00", "run", "--now", "2026-01-07", "--mount", backup_harness.mount_point, "--", "true"
    )
    assert result.code == 2 and "does not take --now" in result.err
    rotation = backup_harness.harness.load_rotation("01-07T20:00")
    with pytest.raises(hanoi_rotation.UsageError, match="real time"):
        rotation.back_up("tar", mount=backup_harness.mount_point, sources=[backup_harness.source])
    with pytest.raises(hanoi_rotation.UsageError, match="real time"), rotation.run(loaded="A"):
        pass
    assert backup_harness.get_manifest_dates("A") == ["01-05"] and backup_harness.get_day_events("01-07") == []


def test_verbose_shows_each_step_and_command(backup_harness):
    stderr = backup_harness.run_program_backup("01-05", "A", options=["--verbose"]).err
    assert all(text in stderr for text in ("Writing A", "Running: tar --create", "Reading A back", "--list"))


def test_flush_error_before_verification_fails_the_backup(backup_harness, monkeypatch):
    def fail_first_flush(mount_point):
        if not flushed_mount_points:
            flushed_mount_points.append(mount_point)
            raise OSError(errno.EIO, "Input/output error")

    flushed_mount_points = []
    run_successful_backups(backup_harness, "AB")
    monkeypatch.setattr(disks, "flush_filesystem", fail_first_flush)
    assert backup_harness.run_program_backup("01-07", "A").code == 4
    assert backup_harness.get_manifest_dates("A") == ["01-05"]


def test_undo_does_not_reinstate_the_erased_backup(backup_harness):
    run_successful_backups(backup_harness, "ABA").harness.record_event("01-07T22:00", "undo")
    assert backup_harness.harness.get_restore_points_summary("01-08") == "B 01-06"


def test_python_api_backs_up_and_restores(backup_harness):
    with backup_harness.patch_system_time("01-05T20:00"):
        rotation = hanoi_rotation.load(backup_harness.harness.config)
        backup_result = rotation.back_up(
            "tar", mount=backup_harness.get_disk_path("A"), sources=[backup_harness.source], options=["--gzip"]
        )
        with pytest.raises(hanoi_rotation.BackupNotDue):
            rotation.back_up("tar", mount=backup_harness.get_disk_path("A"), sources=[backup_harness.source])
        restore_result = hanoi_rotation.restore(
            backup_harness.get_disk_path("A"), "back", [backup_harness.source / "accounts.txt"]
        )
    assert (
        backup_result.label,
        backup_result.mode,
        backup_result.warnings,
        restore_result.files,
        restore_result.tested,
    ) == ("A", "full", (), 1, True)
    assert (backup_harness.directory / restore_result.paths[0]).read_text() == "42"


def test_successful_run_without_a_terminal_prints_nothing(backup_harness):
    cli_arguments = backup_harness.build_run_arguments("A")
    assert tuple(run_cli_subprocess(*cli_arguments, env={"HANOI_ROTATION_NOW": "2026-01-05T20:00"})) == (0, "", "")


@requires_programs("tar")
def test_progress_line_is_cleared_before_a_warning(backup_harness):
    run_successful_backups(backup_harness, "A")
    primary_fd, secondary_fd = os.openpty()
    cli_arguments = (
        "-m",
        "hanoi_rotation",
        "run",
        "--mount",
        backup_harness.mount_point,
        "--source",
        backup_harness.source,
        "--with",
        "tar",
    )
    env = os.environ | {"HANOI_ROTATION_NOW": "2026-01-06T20:00", "TERM": "xterm"}
    subprocess.run([sys.executable, *cli_arguments], stderr=secondary_fd, env=env, check=True)
    assert b"\x1b[2KWarning: B is due" in os.read(primary_fd, 1 << 16)  # the line is cleared first
