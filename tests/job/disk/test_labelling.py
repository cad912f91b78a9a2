"""`label`: which disks it accepts, and what relabelling records."""

from harness.backup_harness import run_successful_backups
from harness.disk_operations import relabel_disk


def test_label_refuses_a_labelled_medium_and_the_system_disk(backup_harness, tmp_path):
    (tmp_path / "unmounted").mkdir()
    for directory, expected_message in (
        ("unmounted", "system's own disk"),
        (backup_harness.get_disk_path("A"), "already, as A"),
        ("x", "is not a directory"),
    ):
        result = backup_harness.harness.run_with_system_time("01-05", "label", "B", "--mount", directory)
        assert result.code == 2 and expected_message in result.text
    assert not any((tmp_path / "unmounted").iterdir())


def test_archive_can_be_labelled_in_advance_but_is_not_written_early(backup_harness):
    backup_harness.harness.write_config('[archive]\nevery = "month"')
    backup_harness.create_labelled_disk("ARCHIVE-2026-11")
    assert backup_harness.run_custom_backup("01-05", "ARCHIVE-2026-11", "--or-append").code == 3
    assert (
        backup_harness.harness.run_with_system_time(
            "01-06", "label", "Z", "--mount", backup_harness.get_disk_path("A"), "--force"
        ).code
        == 2
    )


def test_labels_stay_valid_after_an_id_is_added_to_the_config(backup_harness):
    backup_harness.harness.write_config(id='"the-office"')
    assert backup_harness.run_scheduled_custom_backups("01-05", "01-06").get_custom_backup_dates("B") == ["01-06"]


def test_disk_with_a_damaged_label_file_is_identified_by_its_backup(backup_harness):
    (run_successful_backups(backup_harness, "A").get_disk_path("A") / "hanoi-rotation" / "label.json").write_text("{")
    result = backup_harness.harness.run_with_system_time(
        "01-06", "label", "B", "--mount", backup_harness.get_disk_path("A"), "--force"
    )
    assert result.code == 2 and "This disk is A, which has the newest backup" in result.text


def test_relabelling_refuses_the_newest_backup_and_marks_another_label_as_lost(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-07")
    refusal_result = relabel_disk(backup_harness, "01-08", "A", "C")
    assert refusal_result.code == 2 and "newest backup" in refusal_result.err
    assert relabel_disk(backup_harness, "01-08", "B", "C").code == 0
    assert backup_harness.harness.get_media_by_label("01-08")["B"]["state"] == "lost"
    assert backup_harness.harness.get_restore_points_summary("01-08") == "A 01-07"


def test_new_disk_with_a_lost_label_returns_it_to_service(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-08").harness.record_event("01-09", "lost", "C")
    backup_harness.get_disk_path("new").mkdir()
    assert "back in service" in relabel_disk(backup_harness, "01-09", "new", "C").err
    assert [backup_harness.harness.get_media_by_label("01-09")["C"][key] for key in ("state", "contains")] == [
        "in use",
        None,
    ]
