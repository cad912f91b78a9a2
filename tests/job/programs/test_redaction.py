"""File names are redacted in the journal, which is plain text. Program messages are written to a separate file."""

import re
from pathlib import Path

import pytest
from harness.backup_harness import run_successful_backups
from harness.file_fixtures import make_compressible_bytes, mount_failing_disk
from harness.markers import PROGRAMS

import hanoi_rotation
from hanoi_rotation.job.programs.redaction import mark_sensitive_text, redact_sensitive_text

CONFIDENTIAL_NAME = "dismissal of Kim"


def read_all_journals(backup_harness):
    return "".join(
        path.read_text()
        for path in [backup_harness.harness.journal, *backup_harness.directory.glob("disk */*/journal.jsonl")]
    )


def get_messages_path_from_check(backup_harness, now):
    """Return the path of the messages file that `check` prints at `now`.

    Assert that the output does not contain `CONFIDENTIAL_NAME`.
    """
    check_output = backup_harness.run_check(now).out
    assert CONFIDENTIAL_NAME not in check_output
    return Path(re.search(r"the program's messages are in (.*?\.txt)", check_output)[1])


@pytest.mark.parametrize("quoted_text", ["a name", "a \u201d closing mark", "two\nlines", ": \u201cnested\u201d twice"])
def test_redaction_removes_quoted_text(quoted_text):
    assert (
        redact_sensitive_text(
            f"It failed{mark_sensitive_text(quoted_text)}. So did this{mark_sensitive_text(quoted_text)}."
        )
        == "It failed. So did this."
    )


@pytest.mark.parametrize("program", PROGRAMS)
def test_program_error_is_redacted_in_the_journal(backup_harness, install_program_shim, program):
    fail_command = f'echo "{program}: cannot cope with {CONFIDENTIAL_NAME}" >&2; exit 2'
    install_program_shim(
        program, f'case " $* " in *" backup "*|*" create "*|*" --create "*) {fail_command};; esac; exec "$real" "$@"'
    )
    result = backup_harness.run_program_backup("01-05", "A", program)
    assert result.code == 4
    assert CONFIDENTIAL_NAME in result.err
    assert CONFIDENTIAL_NAME not in read_all_journals(backup_harness)
    assert backup_harness.get_day_records("01-05")[-1]["note"].startswith(
        f"{program} exited with 2. Nothing was erased."
    )
    assert CONFIDENTIAL_NAME in get_messages_path_from_check(backup_harness, "01-06T09:00").read_text()


def test_trial_backup_error_is_redacted_in_the_journal(backup_harness):
    result = run_successful_backups(backup_harness, "AB").run_program_backup(
        "01-07", "A", "tar", "-X", CONFIDENTIAL_NAME, options=["--erase-first"]
    )
    assert result.code == 3
    assert CONFIDENTIAL_NAME in result.err
    assert CONFIDENTIAL_NAME not in read_all_journals(backup_harness)


def test_unsafe_path_is_redacted_in_the_journal(backup_harness):
    result = backup_harness.run_program_backup("01-05", "A", "tar", f"--pax-option=path:=../{CONFIDENTIAL_NAME}")
    assert result.code == 4
    assert CONFIDENTIAL_NAME in result.err
    assert CONFIDENTIAL_NAME not in read_all_journals(backup_harness)


def test_foreign_file_names_on_a_full_disk_are_redacted_in_the_journal(mount_small_disks):
    backup_harness = mount_small_disks(300, "A")
    (backup_harness.get_disk_path("A") / CONFIDENTIAL_NAME).write_bytes(make_compressible_bytes(250_000))
    result = backup_harness.run_program_backup("01-05", "A")
    assert result.code == 4
    assert CONFIDENTIAL_NAME in result.err
    assert CONFIDENTIAL_NAME not in read_all_journals(backup_harness)


def test_exception_from_user_code_is_recorded_by_type_only(backup_harness):
    with (
        backup_harness.patch_system_time("01-05T20:00"),
        pytest.raises(FileNotFoundError),
        hanoi_rotation.load(backup_harness.harness.config).run(mount=backup_harness.get_disk_path("A")),
    ):
        Path(CONFIDENTIAL_NAME).read_text()
    assert backup_harness.get_day_records("01-05")[-1]["note"] == "It ended with FileNotFoundError."


def test_messages_file_is_deleted_with_its_backup(backup_harness, tmpfs):
    source_files = {"a": make_compressible_bytes(2000), CONFIDENTIAL_NAME: make_compressible_bytes(300_000)}
    mount_failing_disk(tmpfs, backup_harness.source, source_files, bad_sectors="one")
    backup_harness.run_program_backup("01-05", "A")
    messages_path = get_messages_path_from_check(backup_harness, "01-06T09:00")
    mount_failing_disk(tmpfs, backup_harness.source, source_files)
    assert backup_harness.run_program_backup("01-06", "B").code == backup_harness.run_check("01-07T09:00").code == 0
    assert CONFIDENTIAL_NAME in messages_path.read_text() and CONFIDENTIAL_NAME not in read_all_journals(backup_harness)
    assert backup_harness.run_program_backup("01-07", "A").code == 0 and not messages_path.exists()


def test_unmarked_text_in_quotation_marks_is_kept():
    message = "The command printed: \u201call done\u201d."
    assert redact_sensitive_text(message) == message
