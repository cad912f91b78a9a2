"""The check value of a password, and the confirmation of a changed password."""

import hashlib
import re

import pytest
from harness.backup_builders import build_done_record, build_stored_backup
from harness.backup_harness import run_successful_backups
from harness.markers import BORG, ENCRYPTING_PROGRAMS, RESTIC

from hanoi_rotation.job.backup.password_check import PasswordState, compute_check_value


def test_check_value_is_the_salt_and_16_bits_of_scrypt():
    """Check values persist in journals across releases, so the scrypt parameters must not change."""
    digest = hashlib.scrypt("s\u00e9same".encode(), salt=b"0123", n=32768, r=8, p=1, maxmem=2**26)
    assert compute_check_value("s\u00e9same", "0123") == f"0123:{digest[:2].hex()}"


@pytest.mark.parametrize(
    ("password_state", "expected_days"),
    [(PasswordState("borg", "old"), [1, 2, 4]), (PasswordState("borg", "new", is_changed=True), [3, 4])],
)
def test_backups_with_another_password_are_not_openable(password_state, expected_days):
    backups = [*(build_stored_backup(day, program="borg") for day in (1, 2, 3)), build_stored_backup(4)]
    records = [build_done_record(day, password_check=value) for day, value in ((1, None), (2, "old"), (3, "new"))]
    assert [
        backup.entry.date.day for backup in password_state.filter_openable_backups(backups, records)
    ] == expected_days


@pytest.mark.parametrize("program", [BORG])
def test_only_new_password_confirms_a_password_even_with_nothing_due(backup_harness, program):
    run_successful_backups(backup_harness, "AB", program)
    (backup_harness.directory / "password").write_text("new")
    assert backup_harness.run_program_backup("01-07", "A", program, options=["--allow-shrink"]).code == 4
    assert backup_harness.run_program_backup(
        "01-07", "no disk", program, time_of_day="21:00", options=["--new-password"]
    ).code
    assert backup_harness.run_check("01-07T23:00").code == 0
    assert ("A", "2026-01-07") in backup_harness.get_confirmed_restore_points("01-07")
    backup_harness.harness.record_after_backup_time("01-08", "done", "C")
    assert tuple(backup_harness.run_program_backup("01-09", "A", program)) == (0, "", "")
    assert backup_harness.get_manifest_dates("A") == ["01-09"]
    check_values = set(re.findall(r'"password_check":"(.*?)"', backup_harness.harness.journal.read_text()))
    assert all(re.fullmatch("[0-9a-f]{16}:[0-9a-f]{4}", value) for value in check_values) and len(check_values) == 2


@pytest.mark.parametrize("program", [RESTIC])
def test_password_is_compared_as_restic_reads_it(backup_harness, monkeypatch, program):
    """Each backup is an append to one repository, so restic itself confirms that the password is the same."""
    run_successful_backups(backup_harness, "A", program)
    (backup_harness.directory / "password").write_bytes(" open sesame\r\n".encode("utf-16"))
    assert backup_harness.run_program_backup("01-06", "A", program).code == 0
    monkeypatch.delenv("RESTIC_PASSWORD_FILE")
    monkeypatch.setenv("RESTIC_PASSWORD_COMMAND", "echo 'open sesame '")
    assert backup_harness.run_program_backup("01-07", "A", program).code == 0
    assert len(list(backup_harness.get_disk_path("A").glob("hanoi-rotation/*/"))) == 1


@pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS)
def test_password_changed_after_the_check_is_not_used_for_a_backup(backup_harness, install_program_shim, program):
    password_file = backup_harness.directory / "password"
    install_program_shim(
        program, f'''case " $* " in *" init "*) echo new >'{password_file}';; esac; exec "$real" "$@"'''
    )
    result = backup_harness.run_program_backup("01-05", "A", program)
    if program == "restic":
        assert result.code == 4 and "changed during the backup" in result.text
    else:  # borg receives the password that was checked
        password_file.write_text("open sesame")
        assert backup_harness.read_restored_tree("01-06", "A", "01-05") == {"accounts.txt": b"42"}
