"""The contents of a disk take precedence over its label file and over the journal."""

import shutil
import subprocess

import pytest
from harness.backup_harness import WRITE_BACKUP_SCRIPT, build_python_command
from harness.cli_harness import PROJECT_ROOT, extract_commands, invoke_cli
from harness.disk_operations import list_backups_in_doubt, relabel_disk


def set_up_weekly_rotation(backup_harness):
    """Run full backups on Fridays and appends on the other working days, and return `backup_harness`.

    Afterwards, disk A contains five backups and is due next.
    """
    backup_harness.harness.write_config(days='"Fri"').run_with_system_time("01-05T09:00", "today")
    for days, label in (((9, 12, 13, 14, 15), "A"), ((16, 19), "B")):
        assert all(backup_harness.run_custom_backup(f"01-{day:02}", label, "--or-append").code == 0 for day in days)
    return backup_harness


def test_disk_with_foreign_files_is_not_blank(backup_harness):
    (backup_harness.get_disk_path("C") / "backup").write_text("mine\n")
    assert "nothing is erased" in backup_harness.run_custom_backup("01-05", "C", "--or-append").err
    assert backup_harness.get_custom_backup_dates("C") == ["mine", "01-05"]


@pytest.mark.parametrize("duplicate_type", ["twin", "clone"])
def test_duplicate_disk_puts_the_backup_in_doubt(backup_harness, duplicate_type):
    shutil.copytree(
        backup_harness.run_scheduled_custom_backups("01-05", "01-06").get_disk_path("A"),
        backup_harness.get_disk_path("other"),
    )
    backup_harness.run_scheduled_custom_backups("01-07", "01-07")
    if duplicate_type == "twin":
        shutil.rmtree(backup_harness.get_disk_path("other") / "hanoi-rotation")
        relabel_disk(backup_harness, "01-08", "other", "A")
    result = backup_harness.run_custom_backup("01-08", "other", "--or-append")
    assert result.code == 0
    assert "a second disk with that label, an old clone" in result.err
    assert list_backups_in_doubt(backup_harness, "01-09") == ["A 01-07"]
    backup_harness.run_scheduled_custom_backups("01-09", "01-12").run_custom_backup("01-13", "other")
    assert list_backups_in_doubt(backup_harness, "01-14") == []


def test_journal_copy_rewritten_by_label_is_not_reported_as_a_duplicate(backup_harness):
    (
        backup_harness.run_scheduled_custom_backups("01-05", "01-06").get_disk_path("A")
        / "hanoi-rotation"
        / "journal.jsonl"
    ).write_text("rubbish\n")
    relabel_disk(backup_harness, "01-07", "A", "A")
    assert tuple(backup_harness.run_custom_backup("01-07", "A")) == (0, "", "")


def test_disk_loaded_for_a_restore_is_at_risk_from_an_early_write(backup_harness):
    restore_points = (
        set_up_weekly_rotation(backup_harness)
        .harness.run_with_system_time("01-20T09:00", "restore-points", "--format", "json")
        .json["points"]
    )
    assert {point["medium"] for point in restore_points if point["at_risk"]} == {"A"}
    with backup_harness.patch_system_time("01-20T15:00"):
        check_output = subprocess.check_output(
            [PROJECT_ROOT / "examples/afternoon-check.sh", "--mount", backup_harness.get_disk_path("A")], text=True
        )
    backup_harness.harness.run_suggested_commands("01-20T15:00", check_output)
    assert backup_harness.run_custom_backup("01-20", "A", "--or-append").code == 0
    assert len(backup_harness.get_custom_backup_dates("A")) == 5


def test_recover_reports_a_possible_early_write_on_the_next_disk(backup_harness):
    set_up_weekly_rotation(backup_harness).run_custom_backup("01-20", "A", "--or-append")
    backup_harness.harness.config.unlink()
    backup_harness.harness.journal.unlink()
    with backup_harness.patch_system_time("01-21T09:00"):
        recovery = invoke_cli("recover", "--mount", backup_harness.get_disk_path("B"), "--format", "json").json
        assert "A" in [backup["medium"] for backup in recovery["newer"]]
        assert len(list_backups_in_doubt(backup_harness, "01-21T09:00")) == 5
        invoke_cli("recover", "--mount", backup_harness.get_disk_path("A"))
    assert list_backups_in_doubt(backup_harness, "01-21T09:00") == []
    assert backup_harness.harness.get_restore_points_summary("01-21T09:00").startswith("A 01-20, B")


def test_hint_after_reinitialization_recovers_the_journal(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-06").harness.config.unlink()
    backup_harness.harness.journal.unlink()
    backup_harness.harness.run_with_system_time("01-07T09:00", "init", "--name", "office")
    result = backup_harness.run_custom_backup("01-07", "A")
    assert result.code == 3 and len(extract_commands(result.err)) == 1
    with backup_harness.patch_system_time("01-07T21:00"):
        recover_result = invoke_cli(*extract_commands(result.err)[0], "--format", "json")
    assert (recover_result.code, recover_result.json["records"]) == (0, 2)


def test_archive_is_accepted_by_its_barcode(backup_harness):
    backup_harness.harness.write_config(
        '[archive]\nevery = "month"\nmedia = ["000017L8", "000018L8"]'
    ).run_with_system_time("01-05T09:00", "today")
    assert (
        backup_harness.harness.run_with_system_time("01-30T20:00", "run", "--loaded", "000017L8", "--", "true").code
        == 0
    )


@pytest.mark.parametrize("mount_points", [["disk *"], ["nothing", "disk 41", "disk 42"]])
def test_due_disk_is_selected_from_several_mount_points(backup_harness, mount_points):
    cli_arguments = [argument for mount_point in mount_points for argument in ("--mount", mount_point)]
    for day in ("01-05", "01-06"):
        assert tuple(
            backup_harness.harness.run_with_system_time(
                f"{day}T20:00", "run", *cli_arguments, "--or-append", "--", *build_python_command(WRITE_BACKUP_SCRIPT)
            )
        ) == (
            0,
            "",
            "",
        )
    assert (backup_harness.get_custom_backup_dates("A"), backup_harness.get_custom_backup_dates("B")) == (
        ["01-05"],
        ["01-06"],
    )
    assert backup_harness.harness.get_due_label("01-07", *cli_arguments) == (0, "A")


@pytest.mark.parametrize(
    ("now", "label", "expected_exit_code"), [("01-05", "A", 0), ("01-05", "B", 3), ("01-05", "", 3), ("01-04", "", 1)]
)
def test_today_reads_the_label_from_the_mount_point(backup_harness, now, label, expected_exit_code):
    assert (
        backup_harness.harness.run_with_now_option(now, "today", "--mount", backup_harness.get_disk_path(label)).code
        == expected_exit_code
    )
