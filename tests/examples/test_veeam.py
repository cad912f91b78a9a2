"""The Veeam hook scripts, with a fake PowerShell module that follows Veeam's reference.

The job runs regardless of the before script's exit code. Its session has no result until the after script exits.
"""

import json
import shutil
import subprocess

import pytest
from harness.cli_harness import PROJECT_ROOT, expand_date
from harness.fake_tape_drive import FRIDAY, HOLIDAY, TAPES, THURSDAY, UNKNOWN_TAPE, A, B, C, FakeTapeDrive

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")]

POWERSHELL_MODULE = """
function Connect-VBRServer { $script:IsConnected = $true }
function Read-State {
    if (-not $script:IsConnected) { throw 'Not connected to a backup server.' }
    Get-Content veeam.json | ConvertFrom-Json
}
function Get-VBRTapeJob($Name) {
    if ($Name -eq 'Nightly tape') { @{ FullBackupMediaPool = 'Hanoi' } } else { throw 'No such job.' }
}
function Get-VBRTapeBackupSession($Job, $Id) { (Read-State).sessions | Where-Object { $Job -or $_.Id -eq $Id } }
function Get-VBRTapeLibrary { 'the library' }
function Start-VBRTapeInventory($Library, [switch]$Wait) {
    if ((Read-State).offline) { throw 'The tape server is offline.' }
    if ($Library -and $Wait) { $script:InDrive = (Read-State).drive }
}
function Get-VBRTapeMedium($MediaPool) {
    (Read-State).media | Where-Object { -not $MediaPool -or $_.Pool -eq $MediaPool }
}
function Get-VBRTapeDrive { [pscustomobject]@{ Medium = Get-VBRTapeMedium | Where-Object Name -eq $script:InDrive } }
"""
SETTINGS_OVERRIDES = """
$Program = 'hanoi-rotation'
$Config = 'config.toml'
[Console]::OutputEncoding = [Text.Encoding]::GetEncoding(850)  # an OEM code page, as on Windows
function Send-MailMessage($Body) { Add-Content mails.txt $Body }
function Start-Sleep { [Threading.Thread]::Sleep(100) }
"""


class FakeVeeam(FakeTapeDrive):
    def __init__(self, directory):
        super().__init__(directory)
        self.media = {tape: {"Name": tape, "Pool": "Hanoi", "LastWriteTime": None} for tape in [*TAPES, UNKNOWN_TAPE]}
        for tape, day in self.backup_dates.items():
            self.media[tape]["LastWriteTime"] = f"{day}T21:00:00"
        self.sessions = [{"Id": "0", "CreationTime": "2026-01-14T20:00:00", "State": "Stopped", "Result": "Success"}]
        self.loaded_label, self.is_offline = None, False

        module_directory = directory / "modules" / "Veeam.Backup.PowerShell"
        module_directory.mkdir(parents=True)
        (module_directory / f"{module_directory.name}.psm1").write_text(POWERSHELL_MODULE)
        self.script_directory = directory / "the scripts"
        shutil.copytree(PROJECT_ROOT / "examples", self.script_directory)
        with (self.script_directory / "veeam-settings.ps1").open("a") as settings_file:
            settings_file.write(SETTINGS_OVERRIDES)
        (directory / "mails.txt").touch()

    @property
    def mail_text(self):
        return " ".join((self.directory / "mails.txt").read_text().split())

    def save_state(self):
        state = {
            "sessions": self.sessions,
            "media": [*self.media.values()],
            "drive": self.loaded_label,
            "offline": self.is_offline,
        }
        (self.directory / "new.json").write_text(json.dumps(state))
        (self.directory / "new.json").replace(self.directory / "veeam.json")

    def start_script(self, script_name, now):
        self.save_state()
        env = self.build_script_environment(
            now,
            PSModulePath=str(self.directory / "modules"),
            POWERSHELL_TELEMETRY_OPTOUT="1",
            POWERSHELL_UPDATECHECK="Off",
        )
        command = ["pwsh", "-NoProfile", "-File", self.script_directory / script_name]
        return subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)

    def start_session(self, day, tape):
        """Load `tape`, start a session on `day`, and return the exit code of the before script."""
        self.loaded_label = tape
        session = {"Id": str(len(self.sessions)), "CreationTime": f"{expand_date(day)}T20:00:00"}
        self.sessions.insert(0, session | {"State": "Working", "Result": "None"})
        with self.start_script("veeam-before.ps1", f"{day}T20:00") as process:
            process.communicate(timeout=60)
        return process.returncode

    def write_tape(self, tape, is_complete=True):
        day = self.sessions[0]["CreationTime"][:10]
        self.backup_dates.pop(tape, None)
        if is_complete:
            self.backup_dates[tape] = day
        self.media[tape]["LastWriteTime"] = f"{day}T22:00:00"

    def end_session(self, now, result="Success"):
        with self.start_script("veeam-after.ps1", now) as process:
            assert process.wait(timeout=60) == 0
            self.sessions[0].update(State="Stopped", Result=result)
            self.save_state()
            process.communicate(timeout=60)  # the background process inherits this stdout

    def run_job(self, day, tape):
        exit_code = self.start_session(day, tape)
        self.write_tape(tape)
        self.end_session(f"{day}T23:00")
        return exit_code


@pytest.fixture
def veeam(tmp_path):
    return FakeVeeam(tmp_path)


def test_due_tape_is_recorded_once_without_a_mail(veeam):
    assert veeam.run_job(THURSDAY, C) == 0
    veeam.end_session("01-15T23:30")  # the after script runs a second time
    assert veeam.reported_backup_dates == veeam.backup_dates == {A: "2026-01-14", B: "2026-01-13", C: "2026-01-15"}
    assert (veeam.get_day_records(THURSDAY), veeam.mail_text) == ([("started", C), ("done", C)], "")


@pytest.mark.parametrize("tape", [B, UNKNOWN_TAPE], ids=["wrong", "unknown"])
def test_other_tape_is_recorded_as_written_and_reported_by_mail(veeam, tape):
    assert veeam.run_job(THURSDAY, tape) == 1
    assert veeam.reported_backup_dates == veeam.backup_dates and veeam.get_day_records(THURSDAY) == [
        ("started", tape),
        ("done", tape),
    ]
    assert f"about to overwrite {tape}" in veeam.mail_text and f"Load {C}" in veeam.mail_text


def test_loaded_tape_is_recorded_as_written_on_a_holiday(veeam):
    veeam.record_manual_backup(THURSDAY, C)
    veeam.record_manual_backup(FRIDAY, A)
    assert veeam.run_job(HOLIDAY, A) == 1
    assert veeam.reported_backup_dates == veeam.backup_dates and "No backup is due" in veeam.mail_text


def test_job_started_with_an_empty_drive_records_the_tape_loaded_later(veeam):
    assert veeam.start_session(THURSDAY, None) == 1
    assert "The drive is empty" in veeam.mail_text and C in veeam.mail_text
    veeam.write_tape(B)
    veeam.end_session("01-16T10:00")
    assert veeam.reported_backup_dates == veeam.backup_dates and veeam.get_day_records(THURSDAY) == [("done", B)]


@pytest.mark.parametrize("properties", [{"ProtectedByHardware": True}, {"Pool": "Imported"}], ids=str)
def test_tape_that_veeam_cannot_write_keeps_its_backup_and_nothing_is_recorded(veeam, properties):
    veeam.media[B].update(properties)
    assert veeam.start_session(THURSDAY, B) == 1
    veeam.end_session("01-16T10:00", "Failed")
    assert veeam.reported_backup_dates == veeam.backup_dates and veeam.get_day_records(THURSDAY) == []
    assert "record missed --date 2026-01-15" in veeam.mail_text


def test_non_ascii_label_is_intact_in_the_mail(veeam):
    veeam.media["Grün"] = veeam.media[UNKNOWN_TAPE] | {"Name": "Grün"}
    assert veeam.run_job(THURSDAY, "Grün") == 1
    assert "Do not write Grün" in veeam.mail_text and "started Grün" in veeam.mail_text
    assert veeam.get_day_records(THURSDAY) == [("started", "Grün"), ("done", "Grün")]


def test_tape_swapped_before_the_write_keeps_its_backup(veeam):
    veeam.start_session(THURSDAY, B)
    veeam.write_tape(C)
    veeam.end_session("01-15T23:00")
    assert veeam.reported_backup_dates == veeam.backup_dates and veeam.get_day_records(THURSDAY) == [("done", C)]


@pytest.mark.parametrize("is_write_listed", [True, False])
def test_failed_or_aborted_job_is_recorded_as_failed(veeam, is_write_listed):
    veeam.record_manual_backup(THURSDAY, C)
    veeam.start_session(FRIDAY, A)
    if is_write_listed:
        veeam.write_tape(A, is_complete=False)
    else:
        del veeam.backup_dates[A]
    veeam.end_session("01-16T23:00", "Failed")
    assert veeam.reported_backup_dates == veeam.backup_dates and veeam.get_day_records(FRIDAY) == [
        ("started", A),
        ("failed", A),
    ]
    assert "Veeam's result is: Failed" in veeam.mail_text


def test_backup_spanning_two_tapes_is_recorded_as_failed_on_both(veeam):
    veeam.start_session(THURSDAY, C)
    veeam.write_tape(C, is_complete=False)
    veeam.write_tape(B, is_complete=False)
    veeam.end_session("01-16T10:00")
    assert veeam.reported_backup_dates == veeam.backup_dates == {A: "2026-01-14"}


@pytest.mark.parametrize("end_time", ["01-16T01:00", "01-16T21:00"])
def test_result_on_the_next_day_is_recorded_for_the_start_day(veeam, end_time):
    veeam.start_session(THURSDAY, C)
    veeam.write_tape(C)
    veeam.end_session(end_time, "Warning")
    assert veeam.reported_backup_dates == veeam.backup_dates and veeam.get_day_records(FRIDAY) == []


def test_after_script_records_the_write_if_the_before_script_fails(veeam):
    veeam.is_offline = True
    assert veeam.run_job(THURSDAY, B) == 1
    assert veeam.reported_backup_dates == veeam.backup_dates and "The tape server is offline" in veeam.mail_text


def test_config_error_is_mailed_by_both_scripts(veeam):
    veeam.harness.write_config(media="3")
    assert veeam.run_job(THURSDAY, C) == 1
    assert veeam.mail_text.count("1 mistake") == 2
