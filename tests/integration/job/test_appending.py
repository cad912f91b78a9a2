"""With `--or-append`, every scheduled run creates a backup, and no level's scheduled backup is skipped."""

from harness.backup_harness import build_python_command

OR_APPEND_OPTION = "--or-append"


def list_restore_points(backup_harness, now):
    """Return a string "LABEL MM-DD MODE" for each restore point of `backup_harness` at the time `now`."""
    restore_points = backup_harness.harness.run_with_now_option(now, "restore-points", "--format", "json").json[
        "points"
    ]
    return [f"{point['medium']} {point['date'][5:]} {point['mode']}" for point in restore_points]


def set_up_weekly_rotation(backup_harness):
    """Configure backups on Fridays, run the first backup to disk A, and return `backup_harness`."""
    backup_harness.harness.write_config(days='"Fri"').run_with_system_time("01-05T09:00", "today")
    return backup_harness.run_scheduled_custom_backups("01-09", "01-09", OR_APPEND_OPTION)


def test_backup_after_a_missed_swap_is_appended_reported_and_caught_up(backup_harness):
    result = backup_harness.run_scheduled_custom_backups("01-05", "01-07").run_custom_backup(
        "01-08", "A", OR_APPEND_OPTION
    )
    assert result.code == 0
    assert "C is due, but A is in the drive. The backup is appended to A, and nothing" in result.err
    assert list_restore_points(backup_harness, "01-09") == ["A 01-08 append", "A 01-07 full", "B 01-06 full"]
    harness = backup_harness.harness
    assert [harness.get_today_json("01-08T22:00")[key] for key in ("status", "appended", "retry")] == [
        "missed",
        "A",
        None,
    ]
    assert harness.get_due_label("01-09") == (0, "C") and harness.get_media_by_label("01-09")["A"]["backups"] == 2
    assert "OK - office: last backup Thu 2026-01-08, appended to A" in harness.run_with_now_option("01-09", "check").out
    assert "Appended." in harness.run_with_now_option("01-09", "log").out


def test_next_full_backup_destroys_the_full_backup_and_its_appends(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-05").run_custom_backup("01-06", "A", OR_APPEND_OPTION)
    backup_harness.run_custom_backup("01-07", "B")
    receipt = backup_harness.harness.record_after_backup_time("01-08", "done", "A", "--format", "json").json
    destroyed_backups = sorted((backup["date"], backup["medium"]) for backup in receipt["destroyed"])
    assert destroyed_backups == [("2026-01-05", "A"), ("2026-01-06", "A")]


def test_second_run_on_the_same_day_writes_nothing(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-05").run_custom_backup("01-06", "A", OR_APPEND_OPTION)
    for label in "AB":
        assert backup_harness.run_custom_backup("01-06", label, OR_APPEND_OPTION).code == 0
    assert (backup_harness.get_custom_backup_dates("A"), backup_harness.get_custom_backup_dates("B")) == (
        ["01-05", "01-06"],
        [],
    )


def test_a_failed_append_destroys_nothing(backup_harness):
    assert (
        backup_harness.run_scheduled_custom_backups("01-05", "01-05")
        .run_custom_backup("01-06", "A", OR_APPEND_OPTION, command=build_python_command("exit(2)"))
        .code
        != 0
    )
    assert list_restore_points(backup_harness, "01-07") == ["A 01-05 full"]
    assert "last attempt failed" in backup_harness.harness.run_with_now_option("01-07", "check").out


def test_blank_medium_gets_a_full_backup_unless_its_contents_are_unknown(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-05").run_custom_backup("01-06", "D", OR_APPEND_OPTION)
    assert list_restore_points(backup_harness, "01-07")[0] == "D 01-06 full"
    backup_harness.harness.write_config(first_number=17).run_with_system_time("01-07", "accept", "--yes")
    backup_harness.run_custom_backup("01-07", "E", OR_APPEND_OPTION)
    assert list_restore_points(backup_harness, "01-08")[0] == "E 01-07 append"


def test_nothing_is_appended_to_a_medium_out_of_service(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-05").harness.record_event("01-06", "held", "A")
    assert backup_harness.run_custom_backup("01-06", "A", OR_APPEND_OPTION).code == 3
    assert backup_harness.get_custom_backup_dates("A") == ["01-05"]


def test_append_is_approved_only_with_or_append(backup_harness):
    cli_arguments = (
        "01-06T20:00",
        "today",
        "--mount",
        backup_harness.run_scheduled_custom_backups("01-05", "01-05").get_disk_path("A"),
        "--format",
        "json",
    )
    result_with_flag = backup_harness.harness.run_with_system_time(*cli_arguments, OR_APPEND_OPTION)
    assert (
        result_with_flag.code,
        result_with_flag.json["loaded"]["answer"],
        backup_harness.harness.run_with_system_time(*cli_arguments).code,
    ) == (0, "append", 3)


def test_weekly_swap_appends_daily_backups_to_the_loaded_medium(backup_harness):
    set_up_weekly_rotation(backup_harness)
    for day in ("01-12", "01-13"):
        assert tuple(backup_harness.run_custom_backup(day, "A", OR_APPEND_OPTION)) == (0, "", "")
    assert backup_harness.get_custom_backup_dates("A") == [
        "01-09",
        "01-12",
        "01-13",
    ]
    assert backup_harness.harness.get_due_label("01-16") == (0, "B")


def test_early_swap_counts_as_the_scheduled_backup_of_its_level(backup_harness):
    set_up_weekly_rotation(backup_harness).run_scheduled_custom_backups("01-16", "01-16", OR_APPEND_OPTION)
    for day in ("01-22", "01-23", "01-26"):
        assert tuple(backup_harness.run_custom_backup(day, "A", OR_APPEND_OPTION)) == (0, "", "")
    assert backup_harness.get_custom_backup_dates("A") == ["01-22", "01-23", "01-26"]
    friday_row = backup_harness.harness.get_schedule_days("01-23", "01-23", "01-27")[0]
    assert (friday_row["status"], friday_row["medium"], friday_row["code"]) == ("done", "A", "made-early")
    assert backup_harness.harness.get_due_label("01-30") == (0, "C")


def test_early_backup_on_a_replaced_medium_is_due_again_on_its_scheduled_day(backup_harness):
    set_up_weekly_rotation(backup_harness).run_custom_backup("01-15", "B", OR_APPEND_OPTION)
    assert backup_harness.harness.get_due_label("01-16") == (1, "")
    backup_harness.harness.record_event("01-16", "replaced", "B")
    assert backup_harness.harness.get_due_label("01-16T13:00") == (0, "B")


def test_late_swap_catches_up_and_leaves_the_next_medium_due(backup_harness):
    set_up_weekly_rotation(backup_harness).run_custom_backup("01-16", "A", OR_APPEND_OPTION)
    assert "B is due" in backup_harness.run_custom_backup("01-19", "A", OR_APPEND_OPTION).err
    backup_harness.run_custom_backup("01-20", "B", OR_APPEND_OPTION)
    assert list_restore_points(backup_harness, "01-21")[0] == "B 01-20 full"
    assert backup_harness.harness.get_due_label("01-23") == (0, "A")


def test_manually_recorded_append_adds_a_restore_point(harness):
    harness.record_after_backup_time("01-06", "started", "A", "--append")
    assert harness.get_restore_points_summary("01-06T22:00") == "A 01-05"
    harness.record_after_backup_time("01-06", "done", "A", "--append")
    assert (harness.get_restore_points_summary("01-07"), harness.get_due_label("01-07")) == (
        "A 01-06, A 01-05",
        (0, "B"),
    )
    assert harness.run_with_now_option("01-07T21:00", "record", "done", "--append").code == 2
