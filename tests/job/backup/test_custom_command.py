"""`run -- COMMAND`: the journal is consistent after any failure, and a refusal never starts the command."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest
from harness.backup_harness import WRITE_BACKUP_SCRIPT, BackupHarness, build_python_command
from harness.cli_harness import CLI_COMMAND, build_environment
from harness.file_fixtures import create_source_files

import hanoi_rotation
from hanoi_rotation.system import files

SLEEP_SCRIPT = "import pathlib, time; pathlib.Path('running').touch(); time.sleep(30)"


@pytest.fixture
def backup_harness(backup_harness):
    """Return `backup_harness` with a backup of Monday 01-05 on disk A, which is next due on Wednesday 01-07."""
    return backup_harness.run_scheduled_custom_backups("01-05", "01-06")


def assert_refused_without_write(backup_harness, result, expected_message, expected_event="missed"):
    """Assert that `result` is a refusal with `expected_message`, and that disk A is unchanged.

    The refusal must be recorded in the journal as `expected_event`.
    """
    assert result.code == 3 and expected_message in result.text
    assert backup_harness.get_custom_backup_dates("A") == ["01-05"]
    assert backup_harness.harness.get_restore_points_summary("01-08") == "B 01-06, A 01-05"
    assert backup_harness.get_day_events("01-07")[-1] == expected_event
    assert expected_message in backup_harness.get_day_records("01-07")[-1]["note"]


def assert_refused_with_verdict(backup_harness, label, expected_code):
    """Assert that `run` refuses the disk `label` on 01-07 with the verdict `expected_code`.

    Return the `CliResult` of `run`.
    """
    mount_point = backup_harness.load_disk(label).mount_point
    today_result = backup_harness.harness.run_with_now_option(
        "01-07T20:00", "today", "--mount", mount_point, "--format", "json"
    )
    verdict = today_result.json["loaded"]
    assert verdict["code"] == expected_code
    result = backup_harness.run_custom_backup("01-07", label)
    assert_refused_without_write(backup_harness, result, verdict["message"])
    return result


def start_backup_process(backup_harness, script=SLEEP_SCRIPT, **popen_options):
    """Start `run` with the Python source `script`, and return the process when the script is running.

    The wait has a timeout of 30 seconds. `popen_options` are passed to `subprocess.Popen`.
    """
    command = [
        *CLI_COMMAND,
        "run",
        "--mount",
        backup_harness.load_disk("A").mount_point,
        "--",
        *build_python_command(script),
    ]
    env = build_environment({"HANOI_ROTATION_NOW": "2026-01-07T20:00"})
    job_process = subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL, **popen_options)
    deadline = time.monotonic() + 30
    while not (backup_harness.directory / "running").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return job_process


def test_successful_run_copies_the_config_and_journal_to_the_disk(backup_harness):
    assert backup_harness.get_day_events("01-06") == ["started", "done"]
    metadata_directory = backup_harness.get_disk_path("B") / "hanoi-rotation"
    assert (metadata_directory / "journal.jsonl").read_bytes() == backup_harness.harness.journal.read_bytes()
    assert (metadata_directory / "config.toml").read_bytes() == backup_harness.harness.config.read_bytes()


@pytest.mark.parametrize(("day", "label"), [("01-06", "B"), ("01-06", "none")])
def test_run_with_nothing_due_prints_and_records_nothing(backup_harness, day, label):
    journal_bytes = backup_harness.harness.journal.read_bytes()
    assert tuple(backup_harness.run_custom_backup(day, label)) == (0, "", "")
    assert backup_harness.harness.journal.read_bytes() == journal_bytes


def test_disk_with_the_newest_backup_is_refused(backup_harness):
    assert_refused_with_verdict(backup_harness, "B", "has-newest")
    assert backup_harness.get_custom_backup_dates("B") == ["01-06"]


def test_missing_disk_is_refused(backup_harness):
    assert_refused_with_verdict(backup_harness, "none", "unlabelled")


def test_disk_of_another_rotation_is_refused(backup_harness):
    label_path = backup_harness.get_disk_path("A") / "hanoi-rotation" / "label.json"
    label_path.write_text('{"rotation": "other", "name": "warehouse", "label": "A"}')
    assert "warehouse" in assert_refused_with_verdict(backup_harness, "A", "other-rotation").err


def test_damaged_label_file_is_refused(backup_harness):
    (backup_harness.get_disk_path("A") / "hanoi-rotation" / "label.json").write_text('{"rotation": ')
    result = assert_refused_with_verdict(backup_harness, "A", "unlabelled")
    assert "is damaged" in result.err


def test_empty_source_is_refused(backup_harness):
    (backup_harness.source / "accounts.txt").unlink()
    assert_refused_without_write(backup_harness, backup_harness.run_custom_backup("01-07", "A"), "is empty")


def test_missing_command_is_refused(backup_harness):
    assert_refused_without_write(
        backup_harness, backup_harness.run_custom_backup("01-07", "A", command=["no-such-tar"]), "cannot be found"
    )


def test_unexecutable_command_is_refused(backup_harness, tmp_path):
    (tmp_path / "backup").write_text("#!/no/such/shell\r\n")
    (tmp_path / "backup").chmod(0o755)
    assert_refused_without_write(
        backup_harness, backup_harness.run_custom_backup("01-07", "A", command=["./backup"]), "cannot be started"
    )


@pytest.mark.parametrize(("error_number", "file_name"), [(errno.EROFS, "label.json"), (errno.EIO, "journal.jsonl")])
def test_metadata_write_error_is_refused_and_recorded_as_failed(backup_harness, monkeypatch, error_number, file_name):
    def fail_write(path, chunks, original_function=files.write_atomically):
        if path.name == file_name:
            raise OSError(error_number, os.strerror(error_number))
        original_function(path, chunks)

    monkeypatch.setattr(files, "write_atomically", fail_write)
    assert_refused_without_write(
        backup_harness, backup_harness.run_custom_backup("01-07", "A"), os.strerror(error_number), "failed"
    )
    assert backup_harness.get_day_events("01-07") == ["undo", "failed"][file_name == "label.json" :]


def test_journal_write_error_prevents_the_backup(backup_harness, monkeypatch):
    monkeypatch.setattr(
        "hanoi_rotation.journal.journal_file.MAX_JOURNAL_MEGABYTES",
        (backup_harness.harness.journal.stat().st_size + 9) / 2**20,
    )
    monkeypatch.setattr(files, "read_bytes", lambda path, *_, **__: path.read_bytes())
    assert backup_harness.run_custom_backup("01-07", "A").code == 2
    assert backup_harness.get_custom_backup_dates("A") == ["01-05"]


def test_unrecordable_result_prints_the_record_command(backup_harness):
    config_text = backup_harness.harness.config.read_text()
    result = backup_harness.run_custom_backup(
        "01-07", "A", command=build_python_command(f"{WRITE_BACKUP_SCRIPT}\nopen('config.toml', 'a').write('oops')")
    )
    assert result.code == 2
    backup_harness.harness.config.write_text(config_text)
    backup_harness.harness.run_suggested_commands("01-08", result.err.splitlines()[-1])
    assert backup_harness.harness.get_restore_points_summary("01-08") == "A 01-07, B 01-06"


@pytest.mark.parametrize(
    ("options", "expected_exit_code", "expected_event"),
    [(["--ok-exit", 3, "--ok-exit", 1], 0, "done"), ([], 4, "failed")],
)
def test_ok_exit_determines_the_recorded_result(backup_harness, options, expected_exit_code, expected_event):
    result = backup_harness.run_custom_backup(
        "01-07", "A", *options, command=build_python_command("raise SystemExit(1)")
    )
    result_record = backup_harness.get_day_records("01-07")[-1]
    assert (result.code, result_record["event"], bool(result.err)) == (
        expected_exit_code,
        expected_event,
        bool(expected_exit_code),
    )
    assert "exited with 1" in result_record["note"]


def test_label_file_is_rewritten_if_the_command_deletes_it(backup_harness):
    wipe_script = "import os, shutil; shutil.rmtree(os.environ['HANOI_ROTATION_MOUNT'] + '/hanoi-rotation')"
    assert backup_harness.run_custom_backup("01-07", "A", command=build_python_command(wipe_script)).code == 0
    assert backup_harness.run_scheduled_custom_backups("01-08", "01-09").get_custom_backup_dates("A") == ["01-09"]


def test_unplugged_disk_leaves_no_metadata_on_the_mount_point(backup_harness):
    unplug_script = "import os; os.unlink('the drive'); os.mkdir('the drive')"
    result = backup_harness.run_custom_backup(
        "01-07", "A", command=build_python_command(unplug_script + WRITE_BACKUP_SCRIPT)
    )
    assert result.code == 4 and "disconnected or changed" in result.err
    assert backup_harness.harness.get_restore_points_summary("01-08") == "B 01-06"
    assert not (backup_harness.mount_point / "hanoi-rotation").exists()


def test_disk_swapped_in_during_the_backup_is_in_doubt_until_tested(backup_harness):
    def get_doubt_reason():
        return backup_harness.harness.get_media_by_label("01-08")["B"]["doubt"]

    swap_script = (
        f"import os; os.unlink('the drive'); os.symlink({str(backup_harness.get_disk_path('B'))!r}, 'the drive')"
    )
    assert backup_harness.run_custom_backup("01-07", "A", command=build_python_command(swap_script)).code == 4
    assert "plugged in during the backup" in get_doubt_reason()
    assert '"B"' in (backup_harness.mount_point / "hanoi-rotation/label.json").read_text()
    backup_harness.harness.record_event("01-08", "tested", "B")
    assert get_doubt_reason() is None


def test_flush_error_fails_the_backup(backup_harness, monkeypatch):
    def fail_flush(mount_point):
        raise OSError(errno.EIO, "I/O error")

    monkeypatch.setattr("hanoi_rotation.system.disks.flush_filesystem", fail_flush)
    assert backup_harness.run_custom_backup("01-07", "A").code == 4
    assert backup_harness.get_day_events("01-07") == [
        "started",
        "failed",
    ]


def test_killed_run_leaves_no_restore_point_on_the_medium(backup_harness):
    job_process = start_backup_process(backup_harness, start_new_session=True)
    os.killpg(job_process.pid, signal.SIGKILL)
    job_process.wait()
    assert backup_harness.harness.get_restore_points_summary("01-08") == "B 01-06"
    assert backup_harness.harness.run_with_now_option("01-08", "check").code == 1
    assert backup_harness.run_custom_backup("01-07", "A").code == 0


@pytest.mark.parametrize("signal_name", ["SIGTERM", "SIGINT", "SIGHUP"])
def test_signal_is_forwarded_and_the_result_is_failed(backup_harness, signal_name):
    signal_number = getattr(signal, signal_name)
    script = f"import signal, sys; signal.signal({signal_number}, lambda *_: sys.exit(0)); {SLEEP_SCRIPT}"
    job_process = start_backup_process(
        backup_harness, script, preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL)
    )
    job_process.send_signal(signal_number)
    assert job_process.wait(timeout=20) == 4 and signal_name in backup_harness.get_day_records("01-07")[-1]["note"]


@pytest.mark.slow
def test_job_lock_is_held_after_the_parent_process_is_killed(backup_harness):
    job_process = start_backup_process(backup_harness, start_new_session=True)
    try:
        for _ in range(2):
            result = backup_harness.run_custom_backup("01-07", "A")
            assert result.code == 3 and "still running" in result.err and f"process {job_process.pid}" in result.err
            job_process.kill()
            job_process.wait()
    finally:
        os.killpg(job_process.pid, signal.SIGKILL)
    assert backup_harness.get_day_events("01-07") == ["started"]
    assert backup_harness.get_custom_backup_dates("A") == ["01-05"]


@pytest.mark.slow
@pytest.mark.parametrize("fsync_count", range(1, 14))
def test_crash_at_any_fsync_leaves_a_consistent_journal(backup_harness, fsync_count):
    crash_script = (
        "import itertools, os, sys; from hanoi_rotation.cli.app import run_cli; calls = itertools.count(1)\n"
        f"os.fsync = lambda descriptor: next(calls) == {fsync_count} and os._exit(9)\n"
        "from hanoi_rotation.system import disks; disks.flush_filesystem = lambda *_: os.fsync(0)\n"
        "run_cli(sys.argv[1:])"
    )
    cli_arguments = (
        "run",
        "--mount",
        backup_harness.load_disk("A").mount_point,
        "--",
        *build_python_command(WRITE_BACKUP_SCRIPT),
    )
    killed_process = subprocess.run(
        [sys.executable, "-c", crash_script, *cli_arguments],
        env=build_environment({"HANOI_ROTATION_NOW": "2026-01-07T20:00"}),
    )
    backup_dates = [
        point[2:]
        for point in backup_harness.harness.get_restore_points_summary("01-07T21:00").split(", ")
        if point[0] == "A"
    ]
    assert killed_process.returncode == 9 and backup_dates in ([], backup_harness.get_custom_backup_dates("A"))
    assert backup_harness.run_custom_backup("01-07", "A").code == 0
    assert backup_harness.harness.get_restore_points_summary("01-08") == "A 01-07, B 01-06"


def test_long_job_is_recorded_under_its_start_date(backup_harness, monkeypatch):
    monkeypatch.setattr("hanoi_rotation.system.host.get_current_time", lambda: datetime(2026, 1, 7, 19, tzinfo=UTC))
    with hanoi_rotation.load(backup_harness.harness.config).run(loaded="a") as job:
        monkeypatch.setattr("hanoi_rotation.system.host.get_current_time", lambda: datetime(2026, 1, 8, 8, tzinfo=UTC))
    assert (job.label, job.mode) == ("A", "full")
    assert backup_harness.harness.get_restore_points_summary("01-08T10:00") == "A 01-07, B 01-06"


def test_python_api_runs_the_body_only_if_approved_and_records_exceptions_as_failed(backup_harness):
    with backup_harness.patch_system_time("01-07T20:00"):
        rotation = hanoi_rotation.load(backup_harness.harness.config)
        with pytest.raises(hanoi_rotation.BackupRefused), rotation.run(mount=backup_harness.get_disk_path("B")):
            pytest.fail("it ran")
        with pytest.raises(ZeroDivisionError), rotation.run(mount=backup_harness.get_disk_path("A")):
            raise ZeroDivisionError
    assert backup_harness.get_day_events("01-07") == ["missed", "started", "failed"]


@pytest.mark.usefixtures("backup_harness")
def test_label_and_arguments_reach_the_command_without_shell_expansion(harness, tmp_path):
    label = "a \"b\" '$(touch pwned)'"
    shutil.rmtree(tmp_path / "the data")
    harness.journal.unlink()
    special_label_harness = BackupHarness(harness.write_config(media=f"['''{label} ''', 'X']"), [label])
    script = f"import sys; assert sys.argv[1:] == ['$(touch pwned)', '--config', 'a b']{WRITE_BACKUP_SCRIPT}"
    assert (
        special_label_harness.run_custom_backup(
            "01-05", label, command=[*build_python_command(script), "$(touch pwned)", "--config", "a b"]
        ).code
        == 0
    )
    assert (special_label_harness.get_disk_path(label) / "backup").read_text() == f"{label} 2026-01-05\n"
    assert not (tmp_path / "pwned").exists()


@pytest.mark.parametrize("options", [[], ["--mount", "x", "--loaded", "A"], ["--mount", ""]])
def test_exactly_one_of_mount_and_loaded_is_required(backup_harness, options):
    assert (
        backup_harness.harness.run_with_system_time(
            "01-07T20:00", "run", *options, "--", *build_python_command(WRITE_BACKUP_SCRIPT)
        ).code
        == 2
    )


@pytest.mark.parametrize(("label", "expected_message"), [("C", "left no file"), ("B", "changed nothing")])
def test_command_that_writes_nothing_is_a_failure(backup_harness, label, expected_message):
    (backup_harness.get_disk_path(label) / "System Volume Information").mkdir()
    (backup_harness.get_disk_path(label) / "System Volume Information" / "index").write_text("x")
    result = backup_harness.run_custom_backup("01-07", label, "--or-append", command=["true"])
    assert result.code == 4 and expected_message in result.err


def test_not_due_exit_distinguishes_nothing_due_from_success(backup_harness):
    assert [backup_harness.run_custom_backup("01-07", "A", "--not-due-exit", 9).code for _ in range(2)] == [0, 9]


@pytest.mark.slow
def test_signal_reaches_all_descendants_and_the_run_waits_for_them(backup_harness):
    slow_exit_script = (
        "import signal, time; signal.signal(15, lambda *_: (time.sleep(0.5), open('ended', 'w'), exit()))\n"
        + SLEEP_SCRIPT
    )
    script = (
        "import os, time\nif not os.fork():\n"
        f"    os.fork() and os._exit(0)\n    exec({slow_exit_script!r})\ntime.sleep(30)"
    )
    job_process = start_backup_process(backup_harness, script)
    job_process.terminate()
    assert job_process.wait(timeout=20) == 4 and (backup_harness.directory / "ended").exists()


def test_running_job_is_not_reported_as_failed_and_blocks_other_writes(backup_harness):
    job_process = start_backup_process(backup_harness)
    try:
        for now, expected_exit_code in (("01-07T21:00", 0), ("01-08T09:00", 1)):
            check_result = backup_harness.run_check(now)
            assert check_result.code == expected_exit_code
            assert "has been running" in check_result.out
            assert "failed" not in check_result.out
            assert (
                backup_harness.harness.run_with_system_time(now, "today", "--mount", backup_harness.mount_point).code
                == 3
            )
        assert backup_harness.harness.get_restore_points_summary("01-07T21:00") == "B 01-06"
        assert backup_harness.harness.get_label_sequence("01-08", "01-09", "01-07T21:00") == "C A"
    finally:
        job_process.terminate()
        job_process.wait()


def test_started_record_is_saved_before_the_journal_is_copied_to_the_medium(backup_harness, monkeypatch):
    def assert_journal_saved_and_write_file(path, chunks, original_function=files.write_atomically):
        assert path.name != "journal.jsonl" or chunks == [backup_harness.harness.journal.read_bytes()]
        original_function(path, chunks)

    monkeypatch.setattr(files, "write_atomically", assert_journal_saved_and_write_file)
    copy_script = "import shutil; shutil.copy('disk 41/hanoi-rotation/journal.jsonl', 'seen')"
    assert backup_harness.run_custom_backup("01-07", "A", command=build_python_command(copy_script)).code == 0
    assert '"started"' in (backup_harness.directory / "seen").read_text().splitlines()[-1]


class TestUnmountedSourceWithOneRemainingFile:
    @pytest.fixture(autouse=True)
    def shrunk_source(self, backup_harness):
        """Back up 31 files to disk A, then delete 30 of them from the source. Disk C is due on Thursday 01-08."""
        create_source_files(backup_harness.source)
        backup_harness.run_scheduled_custom_backups("01-07", "01-07")
        shutil.rmtree(backup_harness.source / "share")

    def test_full_backup_is_refused_until_the_source_files_are_restored(self, backup_harness):
        for day in ("01-08", "01-09", "01-12", "01-13", "01-14"):
            result = backup_harness.run_custom_backup(day, backup_harness.harness.get_due_label(day)[1])
            assert result.code == 3 and f"All or most of {backup_harness.source} is missing" in result.text
        assert "the last full backup was refused" in backup_harness.run_check("01-14T23:00").out
        assert [backup_harness.get_custom_backup_dates(label) for label in "ABCD"] == [["01-07"], ["01-06"], [], []]
        create_source_files(backup_harness.source)
        assert backup_harness.run_scheduled_custom_backups("01-15", "01-15").run_check("01-15T23:00").code == 0

    def test_append_succeeds_and_does_not_update_the_baseline(self, backup_harness):
        assert backup_harness.run_custom_backup("01-08", "A", "--or-append").code == 0
        assert backup_harness.run_custom_backup("01-09", "C", "--or-append").code == 3

    @pytest.mark.parametrize("label", ["C", "no disk"])
    def test_allow_shrink_accepts_the_current_backup_or_the_last_refusal(self, backup_harness, label):
        backup_harness.run_custom_backup("01-08", "C")
        backup_harness.run_custom_backup("01-08", label, "--allow-shrink")
        assert backup_harness.run_scheduled_custom_backups("01-09", "01-09")

    def test_allow_shrink_before_any_refusal_accepts_nothing(self, backup_harness):
        assert backup_harness.run_custom_backup("01-07", "A", "--allow-shrink").code == 0  # nothing is due
        assert backup_harness.run_custom_backup("01-08", "C").code == 3
