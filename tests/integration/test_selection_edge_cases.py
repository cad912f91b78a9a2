"""One scenario for each edge case of the selection rule."""

from harness.sample_inputs import MONTHLY_ARCHIVE_CONFIG


def test_held_archive_is_never_approved(harness):
    harness.write_config(MONTHLY_ARCHIVE_CONFIG).record_event("01-29", "held", "ARCHIVE-2026-01")
    assert harness.get_due_label("01-30") == (0, "C")
    assert harness.get_due_label("01-30", "--loaded", "ARCHIVE-2026-01") == (3, "")


def test_archive_is_no_longer_due_after_archives_are_disabled(harness):
    harness.write_config(
        MONTHLY_ARCHIVE_CONFIG + "[[change]]\nfrom = 2026-02-01\narchive = false"
    ).record_after_backup_time("01-30", "missed")
    assert harness.get_due_label("02-02") == (0, "C")


def test_write_to_higher_level_clears_due_level(harness):
    harness.record_after_backup_time("01-20", "done", "E")
    assert harness.get_due_label("01-21") == (0, "A")


def test_later_number_is_due_if_levels_are_equal(harness):
    harness.write_config(media=["A", ["B1", "B2"]], closed="[{ from = 2026-01-06, to = 2026-01-07 }]")
    assert harness.get_label_sequence("01-05", "01-08") == "A - - B2"


def test_substitute_for_newest_backup_clears_due_level(harness):
    harness.record_after_backup_time("01-19", "done", "C")
    assert harness.get_label_sequence("01-20", "01-22", "01-20") == "A B A"


def test_write_returns_lost_medium_to_service(harness):
    harness.record_event("01-20", "lost", "C")
    harness.record_after_backup_time("01-20", "done", "C")
    assert harness.get_due_label("01-30") == (0, "C")


def test_replacement_clears_last_failed_medium(harness):
    for arguments in (["failed"], ["failed", "A"], ["replaced", "A"]):
        harness.record_after_backup_time("01-27", *arguments)
    assert harness.get_due_label("01-27T22:00") == (0, "A")


def test_repeated_done_counts_once_with_another_record_between(harness):
    for arguments in (["done"], ["tested", "B"], ["done"]):
        harness.record_after_backup_time("01-07", *arguments)
    assert harness.get_media_by_label("01-08")["A"]["writes"] == 2


def test_unscheduled_backup_does_not_reopen_closed_day(harness):
    harness.write_config(closed="[2026-01-07]").record_after_backup_time("01-07", "done", "C")
    assert harness.get_today_json("01-07T22:00")["reason"] == "an extra backup, on a day when the office was closed"


def test_retry_recorded_late_keeps_its_restore_point(harness):
    harness.record_after_backup_time("01-26", "failed")
    harness.record_after_backup_time("01-26", "replaced", "E")
    harness.record_event("01-27", "done", "E", "--date", "2026-01-26")
    assert harness.get_restore_points_summary("01-27").startswith("E 01-26")
