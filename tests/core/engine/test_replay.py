"""The effect of each record, and of the order of records, on the replay."""

import pytest


def test_failed_replaced_and_done_on_one_day_apply_in_order(harness):
    for arguments in (["failed"], ["replaced", "A"], ["done", "A"]):
        harness.record_after_backup_time("01-21", *arguments)
    medium = harness.get_media_by_label("01-22")["A"]
    assert (medium["contains"], medium["writes"]) == ("2026-01-21", 1)


def test_today_reports_retry_medium_after_failure(harness):
    harness.record_after_backup_time("01-20", "failed")
    assert harness.get_due_label("01-20T22:00") == (0, "C")
    assert "2026-01-20 is C" in harness.run_with_now_option("01-20T22:00", "record", "done").err
    harness.record_after_backup_time("01-20", "failed", "C")
    assert harness.get_due_label("01-20T22:00") == (0, "E")  # the only blank medium
    assert [harness.get_today_json("01-20T22:00")[key] for key in ("status", "medium", "retry")] == ["failed", "C", "E"]
    harness.record_after_backup_time("01-20", "done", "E")
    assert harness.get_due_label("01-20T23:00") == (1, "")
    assert harness.run_with_now_option("01-20T23:00", "today", "--loaded", "C").code == 1


def test_failure_after_done_makes_level_due_again(harness):
    harness.record_after_backup_time("01-26", "done")
    harness.record_after_backup_time("01-26", "failed")
    assert harness.get_due_label("01-27") == (0, "E")


def test_failure_on_second_medium_does_not_make_level_due_again(harness):
    harness.record_after_backup_time("01-26", "done")
    harness.record_after_backup_time("01-26", "failed", "B")
    assert harness.get_due_label("01-27") == (0, "A")


def test_done_supersedes_missed(harness):
    harness.record_after_backup_time("01-26", "missed")
    assert harness.get_due_label("01-26T22:00") == (0, "E")
    harness.record_after_backup_time("01-26", "done")
    assert harness.get_label_sequence("01-26", "01-27", "01-27") == "E A"


def test_lost_takes_effect_at_record_timestamp(harness):
    harness.record_event("01-26", "lost", "E")
    assert harness.get_today_json("01-26T21:00")["medium"] == "B"
    harness.journal.unlink()
    harness.record_after_backup_time("01-26", "lost", "E")
    assert harness.get_today_json("01-26T21:00")["medium"] == "E"
    assert "Give the label" in harness.run_with_now_option("01-26T22:00", "record", "done").err
    refusal = harness.run_with_now_option("01-26T22:00", "today", "--format", "label")
    assert (refusal.code, refusal.out) == (3, "")
    harness.run_suggested_commands(
        "01-26T22:00", next(line for line in refusal.err.splitlines() if "record missed" in line)
    )
    assert harness.get_due_label("01-26T22:00") == (0, "B")


@pytest.mark.parametrize("event", ["lost", "replaced"])
def test_late_done_does_not_restore_backup_destroyed_later_that_day(harness, event):
    harness.record_after_backup_time("01-26", event, "E")
    harness.record_event("01-27", "done", "E", "--date", "2026-01-26")
    assert harness.get_restore_points_summary("01-27") == "A 01-23, B 01-22, C 01-20, D 01-14"


def test_hold_on_all_media_selects_none_and_days_stay_missed(harness):
    harness.record_event("01-27", "held", "--all")
    for arguments in ([], ["--format", "label"], ["--loaded", "A"]):
        result = harness.run_with_now_option("01-27", "today", *arguments)
        assert result.code == 3
        assert "on hold" in result.text
    harness.record_event("01-29", "undo")
    assert harness.get_label_sequence("01-26", "01-29", "01-29") == "E - - B"


def test_releasing_all_does_not_return_lost_medium_to_service(harness):
    for arguments in (["lost", "D"], ["held", "--all"], ["released", "--all"]):
        harness.record_event("01-27", *arguments)
    assert [medium["state"] for medium in harness.get_media_by_label("01-27").values()] == [
        *["in use"] * 3,
        "lost",
        "in use",
    ]
    assert "record replaced D" in harness.run_with_now_option("02-05", "today").err


def test_replacement_retires_old_medium_with_its_backup(harness):
    harness.record_event("01-20", "replaced", "d", "D2")
    harness.record_event("01-21", "replaced", "D2", "D3")
    media_by_label = harness.get_media_by_label("01-21")
    assert (media_by_label["D"]["state"], media_by_label["D"]["contains"], media_by_label["D3"]["next_write"]) == (
        "retired",
        "2026-01-14",
        "2026-02-05",
    )
    assert harness.run_with_now_option("02-05", "today", "--loaded", "D").code == 3


def test_backups_before_start_and_on_days_off_are_applied(harness):
    harness.record_event("01-02", "done", "A", "--date", "2025-12-30")
    assert (harness.get_today_json("01-05")["medium"], harness.get_restore_points_summary("01-05")) == (
        "B",
        "A 2025-12-30",
    )
    harness.record_after_backup_time("01-10", "done", "E")
    saturday_json = harness.get_schedule_days("01-10", "01-10", "01-12")[0]
    assert (saturday_json["number"], saturday_json["status"], saturday_json["medium"]) == (None, "done", "E")


def test_tracked_days_are_never_assumed(harness):
    harness.write_config(track_from="2026-01-26")
    assert harness.get_today_json("01-27T05:00")["status"] == "planned"
    result = harness.run_with_now_option("01-27", "today")
    assert harness.get_due_label("01-27") == (0, "E")
    assert "record done E --date 2026-01-26" in result.err
    harness.record_event("01-27", "done", "E", "--date", "2026-01-26")
    assert harness.get_due_label("01-27") == (0, "A")


def test_medium_replaced_again_after_its_backup_is_blank(harness):
    harness.record_event("01-26T10:00", "replaced", "E")
    receipt = harness.record_event("01-26T22:00", "replaced", "E", "--format", "json").json
    assert receipt["destroyed"] == [{"date": "2026-01-26", "medium": "E"}]
    assert harness.get_media_by_label("01-27")["E"]["contains"] is None


def test_started_write_has_no_restore_point_until_done(harness):
    harness.record_event("01-07T19:00", "started")
    assert (harness.get_restore_points_summary("01-07T19:30"), harness.get_today_json("01-07T19:30")["status"]) == (
        "B 01-06",
        "started",
    )
    harness.record_event("01-07T19:40", "done")
    assert (harness.get_restore_points_summary("01-08"), harness.get_media_by_label("01-08")["A"]["writes"]) == (
        "A 01-07, B 01-06",
        2,
    )


@pytest.mark.parametrize(
    ("track_from", "expected_status"), [(None, "missed"), ("false", "assumed"), ("2026-02-01", "assumed")]
)
def test_days_are_tracked_from_first_started_record(harness, track_from, expected_status):
    harness.write_config(track_from=track_from).record_after_backup_time("01-07", "started")
    assert [day["status"] for day in harness.get_schedule_days("01-06", "01-08", "01-09")] == [
        "assumed",
        "started",
        expected_status,
    ]
