"""The Bacula hook scripts, invoked with the commands in bacula-dir.conf.

The fake director and the fake bconsole reproduce the behaviour and output of Bacula 9.6.7.
"""

import re
import shlex
import subprocess
import sys

import pytest
from harness.cli_harness import PROJECT_ROOT, expand_date
from harness.fake_tape_drive import FRIDAY, HOLIDAY, TAPES, THURSDAY, UNKNOWN_TAPE, A, B, C, FakeTapeDrive

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="needs sh")]

BEFORE_JOB_COMMAND, AFTER_JOB_COMMAND = re.findall(
    'Command = "(.*)"', (PROJECT_ROOT / "examples" / "bacula-dir.conf").read_text()
)
# The file `drive` has the label of the loaded tape. `mounted` has the label that Bacula has cached, while the device
# is open. `released` exists after `unmount` has closed an open device, and until the next `mount`.
BCONSOLE_SCRIPT = r"""
read -r command
echo "Connecting to Director localhost:9101"
echo "$command"
device='""LTO-drive" (/dev/nst0)"'
case $command in
'unmount storage="LTO"')
    if [ -e busy ]; then echo "3937 Device $device is busy with writers=0 reserved=1."
    elif [ -e mounted ]; then mv mounted released; echo "3002 Device $device unmounted."
    else echo "3901 Device $device is already unmounted."; fi ;;
'mount storage="LTO"')
    if [ -e mounted ]; then echo "3001 Device $device is mounted with Volume \"$(cat mounted)\""; exit; fi
    if [ -e released ]; then rm released; state=mounted; else state="already mounted"; fi
    label=$(cat drive)
    case $label in
    "") echo "3901 Unable to open device $device: ERR=tape_dev.c:169 Unable to open device"; exit ;;
    blank)
        echo "3902 Cannot mount Volume on Storage Device $device because:"
        echo "3905 Device $device open but no Bacula volume is mounted." ;;
    *)
        echo "3001 Mounted Volume: $label"
        echo "3001 Device $device is $state with Volume \"$label\"" ;;
    esac
    if [ -e always_open ]; then cp drive mounted; fi ;;
'list volumes pool="Hanoi"')
    cat volumes ;;
'purge volume="'*'" yes')
    echo "$command" | cut -d '"' -f 2 >>purged ;;
esac
"""


class FakeBacula(FakeTapeDrive):
    def __init__(self, directory):
        super().__init__(directory)
        self.job_count = 0
        self.job_log = ""
        self.set_pool(dict.fromkeys([*TAPES, UNKNOWN_TAPE], "Used"))
        for file_name in ("purged", "released", "always_open"):
            (directory / file_name).touch()

    def set_pool(self, status_by_label):
        rows = [f"| 1       | {tape}   | {status}    | 1       |\n" for tape, status in status_by_label.items()]
        (self.directory / "volumes").write_text("".join(rows))

    @property
    def purged_labels(self):
        return (self.directory / "purged").read_text().split()

    def run_hook(self, command, now, job_status="Unknown term code", volume_names=""):
        substitutions = {
            "/opt/hanoi-rotation": shlex.quote(str(PROJECT_ROOT)),
            "/etc/backup": shlex.quote(str(self.directory)),
            "%j": f"Hanoi.2026-01-15_20.00.00_{self.job_count:02}",
            "%w": "LTO",
            "%p": "Hanoi",
            "%e": job_status,
            "%v": volume_names,
        }
        arguments = shlex.split(re.sub("|".join(substitutions), lambda match: substitutions[match[0]], command))
        completed_process = subprocess.run(
            arguments, env=self.build_script_environment(now), capture_output=True, text=True, timeout=60
        )
        self.job_log += " ".join((completed_process.stdout + completed_process.stderr).split())
        return completed_process.returncode

    def start_job(self, day, tape, start_time="20:00"):
        """Load `tape`, run the before-job hook on `day` at `start_time`, and return whether the hook succeeded."""
        self.job_count += 1
        (self.directory / "drive").write_text(tape)
        if self.run_hook(BEFORE_JOB_COMMAND, f"{day}T{start_time}") != 0:
            return False
        assert self.purged_labels[-1] == tape, "Bacula would wait for another tape"
        self.backup_dates.pop(tape, None)
        return True

    def run_job(self, day, tape, status="OK", start_time="20:00", end_time=None):
        if not self.start_job(day, tape, start_time):
            status, tape = "Error", ""
        elif status.startswith("OK"):
            self.backup_dates[tape] = expand_date(day)
        assert self.run_hook(AFTER_JOB_COMMAND, end_time or f"{day}T23:00", status, tape) == 0, self.job_log


@pytest.fixture
def bacula(tmp_path, install_program_shim):
    install_program_shim("bconsole", BCONSOLE_SCRIPT)
    return FakeBacula(tmp_path)


@pytest.mark.parametrize("status", ["OK", "OK -- with warnings"])
def test_due_tape_is_written_and_unmounted(bacula, status):
    bacula.run_job(THURSDAY, C, status)
    assert bacula.reported_backup_dates == bacula.backup_dates == {A: "2026-01-14", B: "2026-01-13", C: "2026-01-15"}
    assert not (bacula.directory / "mounted").exists()


def test_due_tape_is_written_after_a_job_with_an_empty_drive(bacula):
    bacula.run_job(THURSDAY, "")
    bacula.run_job(FRIDAY, C)
    assert bacula.get_day_records(FRIDAY) == [("started", C), ("done", C)]


def test_due_tape_is_written_if_the_device_is_not_always_open(bacula):
    for file_name in ("released", "always_open"):
        (bacula.directory / file_name).unlink()
    bacula.run_job(THURSDAY, C)
    assert bacula.get_day_records(THURSDAY) == [("started", C), ("done", C)]


@pytest.mark.parametrize(
    "tape", [B, A, UNKNOWN_TAPE, "blank", ""], ids=["wrong", "not changed", "unknown", "blank", "empty drive"]
)
def test_any_other_tape_aborts_the_job_without_erasing_a_backup(bacula, tape):
    (bacula.directory / "mounted").write_text(C)  # the label that Bacula has cached
    bacula.run_job(THURSDAY, tape)
    assert bacula.reported_backup_dates == bacula.backup_dates == {A: "2026-01-14", B: "2026-01-13"}
    assert (bacula.get_day_records(THURSDAY), bacula.purged_labels) == ([("missed", None)], [])
    assert f"Load {C}" in bacula.job_log and not (bacula.directory / "mounted").exists()


def test_retry_with_the_due_tape_succeeds_and_a_further_run_is_refused(bacula):
    bacula.run_job(THURSDAY, B, end_time="01-15T20:01")
    bacula.run_job(THURSDAY, C, start_time="20:30", end_time="01-15T21:00")
    bacula.run_job(THURSDAY, C, start_time="22:00")
    assert bacula.reported_backup_dates == bacula.backup_dates and bacula.purged_labels == [C]
    assert bacula.get_day_records(THURSDAY) == [("missed", None), ("started", C), ("done", C)]


def test_job_on_a_holiday_does_not_overwrite_the_newest_backup(bacula):
    bacula.record_manual_backup(THURSDAY, C)
    bacula.run_job(FRIDAY, A)
    bacula.run_job(HOLIDAY, A)
    assert bacula.reported_backup_dates == bacula.backup_dates and bacula.backup_dates[A] == "2026-01-16"
    assert bacula.get_day_records(HOLIDAY) == []


@pytest.mark.parametrize("status", ["Canceled", "Error", "Fatal Error"])
def test_aborted_job_is_recorded_as_failed(bacula, status):
    bacula.record_manual_backup(THURSDAY, C)
    bacula.run_job(FRIDAY, A, status)
    assert bacula.reported_backup_dates == bacula.backup_dates == {B: "2026-01-13", C: "2026-01-15"}
    assert bacula.get_day_records(FRIDAY) == [("started", A), ("failed", A)]


@pytest.mark.parametrize("end_time", ["01-16T01:00", "01-16T09:00", "01-16T21:00"])
def test_result_on_the_next_day_is_recorded_for_the_start_day(bacula, end_time):
    bacula.run_job(THURSDAY, C, end_time=end_time)
    assert bacula.reported_backup_dates == bacula.backup_dates and bacula.get_day_records(FRIDAY) == []


def test_job_records_no_result_for_the_started_record_of_another_job(bacula):
    assert bacula.start_job(THURSDAY, C)  # then the director crashes
    bacula.job_count += 1
    assert bacula.run_hook(AFTER_JOB_COMMAND, "01-15T23:00", "OK", C) == 0
    assert bacula.reported_backup_dates == bacula.backup_dates and bacula.get_day_records(THURSDAY) == [("started", C)]


def test_undone_started_record_gets_no_result(bacula):
    assert bacula.start_job(THURSDAY, C)
    bacula.harness.record_after_backup_time(THURSDAY, "undo")
    assert bacula.run_hook(AFTER_JOB_COMMAND, "01-15T23:00", "Canceled") == 0
    assert bacula.get_day_records(THURSDAY) == []


def test_backup_spanning_two_tapes_is_recorded_as_failed(bacula):
    assert bacula.start_job(THURSDAY, C)
    bacula.run_hook(AFTER_JOB_COMMAND, "01-15T23:00", "OK", f"{C}|{UNKNOWN_TAPE}")
    assert bacula.reported_backup_dates == bacula.backup_dates and "fits on one tape" in bacula.job_log


@pytest.mark.parametrize("pool", [{A: "Used"}, {A: "Used", C: "Read-Only"}], ids=["another pool", "read-only"])
def test_tape_that_is_not_writable_in_the_pool_is_not_purged(bacula, pool):
    bacula.set_pool(pool)
    bacula.run_job(THURSDAY, C)
    assert (bacula.get_day_records(THURSDAY), bacula.purged_labels) == ([("missed", None)], [])
    assert "Check its pool" in bacula.job_log


def test_tape_in_a_busy_drive_is_not_purged(bacula):
    (bacula.directory / "busy").touch()
    bacula.run_job(THURSDAY, C)
    assert bacula.purged_labels == [] and "The drive is in use" in bacula.job_log


def test_config_error_aborts_the_job(bacula):
    bacula.harness.write_config(media="3")
    assert not bacula.start_job(THURSDAY, C)
    assert bacula.purged_labels == [] and "1 mistake" in bacula.job_log
