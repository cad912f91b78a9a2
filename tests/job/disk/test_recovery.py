"""`recover`: restoring the config and the journal from the copies on the disks."""

import pytest
from harness.cli_harness import invoke_cli
from harness.disk_operations import get_file_sizes, run_recover


def delete_config_and_journal(backup_harness):
    backup_harness.harness.config.unlink()
    backup_harness.harness.journal.unlink()


def test_recover_from_an_old_disk_names_the_disk_with_a_newer_copy(backup_harness):
    initial_restore_points = backup_harness.run_scheduled_custom_backups(
        "01-05", "01-21"
    ).harness.get_restore_points_summary("01-22")
    delete_config_and_journal(backup_harness)
    recovery = run_recover(backup_harness, "D", "01-22", "--format", "json").json
    assert recovery["copy_to"] == "2026-01-14"
    assert recovery["newer"][0] == {"date": "2026-01-21", "medium": "A"}
    restore_points = backup_harness.harness.run_with_now_option("01-22", "restore-points", "--format", "json").json[
        "points"
    ]
    assert {point["medium"] for point in restore_points if point["doubt"]} == set("ABC")
    assert "no other disk should have a newer copy" in run_recover(backup_harness, "A", "01-22").text
    assert backup_harness.harness.get_restore_points_summary("01-22") == initial_restore_points
    assert backup_harness.run_scheduled_custom_backups("01-22", "01-23")


def test_recover_from_the_newest_disk_after_a_weekend_leaves_no_doubt(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-23")
    delete_config_and_journal(backup_harness)
    assert run_recover(backup_harness, "A", "01-26T09:00", "--format", "json").json["newer"] == []
    assert not any(medium["doubt"] for medium in backup_harness.harness.get_media_by_label("01-26T09:00").values())


def test_recover_from_an_old_disk_suggests_no_done_record_for_later_days(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-21")
    delete_config_and_journal(backup_harness)
    run_recover(backup_harness, "D", "01-22T09:00")
    result = backup_harness.harness.run_with_system_time("01-22T09:00", "today")
    assert "`recover` from the newest" in result.text and "record done" not in result.text


def test_medium_with_newer_records_blocks_the_job_until_recover(backup_harness):
    outdated_journal_bytes = backup_harness.run_scheduled_custom_backups("01-05", "01-06").harness.journal.read_bytes()
    backup_harness.run_scheduled_custom_backups("01-07", "01-08").harness.journal.write_bytes(outdated_journal_bytes)
    assert (
        backup_harness.harness.run_with_system_time("01-09", "today", "--mount", backup_harness.get_disk_path("C")).code
        == 3
    )
    result = backup_harness.run_custom_backup("01-09", "C")
    assert result.code == 3 and backup_harness.get_custom_backup_dates("C") == ["01-08"]
    backup_harness.harness.run_suggested_commands("01-09T20:10", result.err)
    assert backup_harness.harness.get_restore_points_summary("01-09T20:20") == "C 01-08, A 01-07, B 01-06"


def test_recover_after_a_refused_run_names_the_disks_with_newer_copies(backup_harness):
    outdated_journal_bytes = backup_harness.run_scheduled_custom_backups("01-05", "01-06").harness.journal.read_bytes()
    backup_harness.run_scheduled_custom_backups("01-07", "01-12").harness.journal.write_bytes(outdated_journal_bytes)
    result = backup_harness.run_custom_backup("01-13", "C")
    assert result.code == 3
    recover_output = backup_harness.harness.run_suggested_commands("01-13T20:10", result.err).text
    assert "B may have a newer copy, up to Mon 2026-01-12" in recover_output and "try A." in recover_output


def test_recreated_journal_is_recovered_from_a_disk(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-06").harness.journal.unlink()
    result = backup_harness.run_custom_backup("01-07", "A")
    assert result.code == 3
    backup_harness.harness.run_suggested_commands("01-07T20:00", result.err)
    run_recover(backup_harness, "B", "01-07T20:00")
    assert backup_harness.run_custom_backup("01-07", "A").code == 0
    assert backup_harness.get_day_events("01-05") == [
        "started",
        "done",
    ]


def test_differing_config_is_saved_with_the_recovered_suffix(backup_harness, tmp_path):
    disk_config_text = backup_harness.run_scheduled_custom_backups("01-05", "01-05").harness.config.read_text()
    local_config_text = backup_harness.harness.write_config(max_writes=50).config.read_text()
    recovery = run_recover(backup_harness, "A", "01-06", "--format", "json").json
    assert recovery["other_config"].endswith("config.toml.recovered")
    assert (backup_harness.harness.config.read_text(), (tmp_path / "config.toml.recovered").read_text()) == (
        local_config_text,
        disk_config_text,
    )


def test_records_of_another_rotation_are_never_merged(backup_harness, tmp_path):
    backup_harness.run_scheduled_custom_backups("01-05", "01-05")
    invoke_cli("init", "--config", "lab.toml", "--now", "2026-01-05")
    initial_file_sizes = get_file_sizes(tmp_path)
    assert run_recover(backup_harness, "A", "01-06", "--config", "lab.toml").code == 2
    assert get_file_sizes(tmp_path) == initial_file_sizes


def test_unreadable_journal_copy_blocks_the_job_until_it_is_cleared(backup_harness):
    (
        backup_harness.run_scheduled_custom_backups("01-05", "01-06").get_disk_path("A")
        / "hanoi-rotation"
        / "journal.jsonl"
    ).write_text("rubbish\n")
    result = backup_harness.run_custom_backup("01-07", "A")
    assert result.code == 3 and backup_harness.get_custom_backup_dates("A") == ["01-05"]
    backup_harness.harness.run_suggested_commands("01-07T20:00", result.err)
    assert backup_harness.run_custom_backup("01-07", "A").code == 0


@pytest.mark.parametrize("journal_setting", ["../outside.jsonl", "{}/outside.jsonl", ".profile", "config.toml"])
def test_recovered_config_cannot_redirect_the_journal_path(backup_harness, tmp_path, journal_setting):
    disk_config_path = (
        backup_harness.run_scheduled_custom_backups("01-05", "01-05").get_disk_path("A")
        / "hanoi-rotation"
        / "config.toml"
    )
    disk_config_path.write_text(f"journal = '{journal_setting.format(tmp_path)}'\n{disk_config_path.read_text()}")
    initial_file_sizes = get_file_sizes(tmp_path)
    assert "only writes into" in run_recover(backup_harness, "A", "01-06", "--config", "new/config.toml").err
    assert {path.name for path in get_file_sizes(tmp_path).keys() - initial_file_sizes} == {
        "new",
        "config.toml",
        "config.journal.jsonl",
    }
