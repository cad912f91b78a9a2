"""Worked examples of the selection rule in docs/reference/rule.md."""

import pytest


def assert_schedule(harness, now, first_date, last_date, first_number, expected_labels, expected_statuses):
    """Assert the numbers, labels and statuses from `first_date` to `last_date`, as computed at `now`.

    The numbers must be consecutive from `first_number`. `expected_labels` and `expected_statuses` are space-separated.
    Days beyond the end of `expected_statuses` must have the status "planned".
    """
    days = harness.get_schedule_days(first_date, last_date, now)
    assert [day["number"] for day in days] == list(range(first_number, first_number + len(days)))
    assert " ".join(day["medium"] or "-" for day in days) == expected_labels
    expected_statuses = expected_statuses.split()
    assert [day["status"] for day in days] == expected_statuses + ["planned"] * (len(days) - len(expected_statuses))


def test_medium_outside_rotation_is_restore_point_and_is_never_selected(harness):
    assert harness.run_with_now_option("01-20T21:00", "record", "done", "Spare").code == 2
    harness.record_after_backup_time("01-20", "done", "Spare", "--new")
    assert harness.get_restore_points_summary("01-21").startswith("Spare 01-20")
    assert harness.get_media_by_label("01-21")["Spare"]["state"] == "extra"
    assert harness.get_due_label("01-21") == (0, "C")
    assert harness.get_due_label("01-22", "--loaded", "spare", "--or-append") == (3, "")


def test_missed_weekly_backup_is_overdue_on_day_off(harness):
    harness.write_config(start="2027-01-04", days='"Fri"').record_after_backup_time("2027-01-15", "missed")
    monday = "2027-01-18T20:00"
    assert harness.get_today_json(monday)["retry"] == "B"
    assert "B is still due" in harness.run_with_now_option(monday, "today").out
    assert [
        harness.get_due_label(monday, *loaded_options) for loaded_options in ([], ["--loaded", "A"], ["--loaded", "b"])
    ] == [*[(1, ""), (1, ""), (0, "B")]]
    record = harness.record_event(monday, "done", "--format", "json").json["record"]
    assert (record["event"], record["medium"]) == ("done", "B")
    assert (harness.get_today_json("2027-01-19")["retry"], harness.get_due_label("2027-01-22")) == (None, (0, "A"))


@pytest.mark.parametrize(
    ("media", "first_number", "expected_sequence"),
    [
        ("ABC", 1, "ABACABAC"),
        ("ABCD", 1, "ABACABADABACABAD"),
        ("ABCDE", 1, "ABACABADABACABAE" * 2),
        ("1234", 0, "412131214"),
    ],
)
def test_selection_matches_published_sequences(harness, media, first_number, expected_sequence):
    harness.write_config(media=list(media), first_number=first_number)
    assert harness.get_label_sequence("01-05", "03-01").replace(" ", "").startswith(expected_sequence)


def test_single_year_export_continues_sequence(harness):
    days = harness.run_with_now_option("01-05", "schedule", "--year", 2027, "--format", "json").json["days"]
    assert (days[0]["date"], days[-1]["date"]) == ("2027-01-01", "2027-12-31")
    assert days[:8] == harness.get_schedule_days("2027-01-01", "2027-01-12")
    assert_schedule(harness, "01-05", "2027-01-01", "2027-01-12", 260, "C A B A D A B A", "")


def test_closed_day_between_level_1_days_is_caught_up(harness):
    harness.write_config(closed="[2026-01-06]")
    assert_schedule(harness, "01-05", "01-05", "01-13", 1, "A - B C A B A", "planned closed")


def test_highest_level_in_closed_range_is_caught_up(harness):
    harness.write_config(closed="[{ from = 2026-12-24, to = 2027-01-01 }]")
    assert_schedule(
        harness, "01-05", "12-22", "2027-01-06", 252, "C A - - - - - - - E B A", "planned " * 2 + "closed " * 7
    )


def test_pool_members_alternate(harness):
    harness.write_config(media=[["A1", "A2"], "B", ["C1", "C2"]])
    assert_schedule(harness, "01-05", "01-05", "01-20", 1, "A1 B A2 C1 A1 B A2 C2 A1 B A2 C1", "")


def test_catch_up_selects_pool_member_of_original_number(harness):
    harness.write_config(media=[["A1", "A2"], "B", ["C1", "C2", "C3"]], closed="[2026-01-08]")
    assert harness.get_label_sequence("01-05", "01-26") == "A1 B A2 - C1 B A2 C2 A1 B A2 C3 A1 B A2 C1"


def test_number_zero_selects_last_member_of_top_pool(harness):
    harness.write_config(media=["A", ["B1", "B2", "B3"]], first_number=0)
    assert harness.get_label_sequence("01-05", "01-09") == "B3 A B1 A B2"


def test_missed_top_level_is_caught_up_next_day(harness):
    harness.record_after_backup_time("01-26", "missed")
    assert_schedule(harness, "01-27", "01-22", "02-02", 14, "B A - E B A C A", "assumed assumed missed")
    assert harness.get_today_json("01-27")["code"] == "catch-up"
    assert "2026-01-26" in harness.get_today_json("01-27")["reason"]
    assert harness.get_restore_points_summary("01-27") == "A 01-23, B 01-22, C 01-20, D 01-14"
    assert harness.run_with_now_option("01-27", "today", "--loaded", "E").code == 0
    refusal_result = harness.run_with_now_option("01-27", "today", "--loaded", "A", "--format", "json")
    assert refusal_result.code == 3
    assert refusal_result.json["loaded"]["code"] == "has-newest"

    harness.record_after_backup_time("01-27", "missed")
    wall_calendar_result = harness.run_with_now_option("01-28", "today", "--loaded", "B")
    assert wall_calendar_result.code == 0
    assert "E is due" in wall_calendar_result.err


def test_miss_recorded_late_is_caught_up_after_record(harness):
    harness.record_event("01-30", "missed", "--date", "2026-01-26")
    assert_schedule(
        harness, "01-30", "01-23", "02-05", 15, "A - A B A E A B A D", "assumed missed assumed assumed assumed"
    )
    assert harness.get_restore_points_summary("01-30") == "A 01-29, B 01-28, C 01-20, D 01-14"


def test_write_to_wrong_medium_destroys_its_backup(harness):
    refusal_result = harness.run_with_now_option("01-21", "today", "--loaded", "D", "--format", "json")
    assert refusal_result.code == 3
    verdict = refusal_result.json["loaded"]
    assert verdict["code"] == "out-of-turn" and "2026-01-14" in verdict["message"]
    receipt = harness.record_after_backup_time("01-21", "done", "D", "--format", "json").json
    assert receipt["destroyed"] == [{"date": "2026-01-14", "medium": "D"}]
    assert_schedule(harness, "01-22", "01-20", "01-27", 12, "C D B A E A", "assumed done")
    assert harness.get_restore_points_summary("01-22") == "D 01-21, C 01-20, A 01-19, B 01-16"


def test_write_to_previous_days_medium_leaves_level_due(harness):
    harness.record_after_backup_time("01-14", "done", "A")
    assert_schedule(harness, "01-15", "01-13", "01-20", 7, "A A D B A C", "assumed done")
    assert harness.get_restore_points_summary("01-15") == "A 01-14, B 01-12, C 01-08"


def test_write_to_next_days_medium_selects_substitute_next_day(harness):
    harness.record_after_backup_time("01-21", "done", "B")
    assert_schedule(harness, "01-22", "01-20", "01-28", 12, "C B A B E A B", "assumed done")


def test_failed_write_destroys_backup_and_is_retried(harness):
    harness.record_after_backup_time("01-20", "failed")
    assert_schedule(harness, "01-21", "01-19", "01-26", 11, "A C C B A E", "assumed failed")
    assert harness.get_restore_points_summary("01-21") == "A 01-19, B 01-16, D 01-14"
    result = harness.run_with_now_option("01-21", "restore-points", "--before", "2026-01-09")
    assert result.code == 1
    assert "oldest is from Wed 2026-01-14, on D" in result.text


def test_replacement_takes_position_of_lost_medium(harness):
    harness.record_event("01-20", "lost", "D")
    harness.record_event("01-22", "replaced", "D", "D2")
    assert_schedule(harness, "01-22", "02-03", "02-10", 22, "B A D2 A B A", "")
    assert harness.get_restore_points_summary("01-22") == "A 01-21, C 01-20, B 01-16"


def test_two_failures_on_one_medium_select_substitute(harness):
    harness.record_after_backup_time("01-26", "failed")
    harness.record_after_backup_time("01-27", "failed")
    assert_schedule(harness, "01-28", "01-23", "02-02", 15, "A E E B A C A", "assumed failed failed")


def test_consecutive_failures_destroy_at_most_two_backups(harness):
    for day in harness.get_schedule_days("01-27", "02-06"):
        harness.record_after_backup_time(day["date"], "failed")
    assert_schedule(harness, "02-09", "01-27", "02-09", 17, "A B A B A B A B A B", "failed " * 9)
    assert harness.get_restore_points_summary("02-09") == "E 01-26, C 01-20, D 01-14"


def test_held_medium_gets_substitute(harness):
    harness.record_event("01-27", "held", "E")
    assert_schedule(harness, "01-27", "02-16", "02-24", 31, "A B A B A C A", "")
    result = harness.run_with_now_option("02-17", "today")
    assert result.code == 0
    assert "record released E" in result.err


def test_change_adds_level_without_affecting_earlier_days(harness):
    original_days = harness.get_schedule_days("01-05", "02-06")
    harness.write_config('[[change]]\nfrom = 2026-02-07\nmedia = ["A", "B", "C", "D", "E", "F"]')
    assert harness.get_schedule_days("01-05", "02-06") == original_days
    assert harness.get_label_sequence("02-16", "02-18") == "A F A"


def test_removed_medium_is_retired_with_its_restore_point(harness):
    harness.write_config('[[change]]\nfrom = 2026-01-31\nmedia = ["A", "B", "C", "X"]')
    assert harness.get_label_sequence("02-02", "02-17") == "A B A X A B A C A B A X"
    media_by_label = harness.get_media_by_label("01-31")
    assert (media_by_label["E"]["state"], media_by_label["E"]["contains"], media_by_label["X"]["contains"]) == (
        "retired",
        "2026-01-26",
        None,
    )


def test_newest_backup_is_protected_when_change_reorders_media(harness):
    harness.write_config('[[change]]\nfrom = 2026-01-06\nmedia = ["B", "A", "C"]')
    assert harness.get_label_sequence("01-05", "01-08") == "A B A C"
