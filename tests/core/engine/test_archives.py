"""Archive due dates, tiers, and permanent and reused archive labels."""

import re

import pytest
from harness.sample_inputs import MONTHLY_ARCHIVE_CONFIG, TWO_LABEL_ARCHIVE_CONFIG, TWO_TIER_CONFIG

import hanoi_rotation


def get_archive_labels(harness, first_date, last_date, now="01-05"):
    """Return the label of each archive from `first_date` to `last_date`, as scheduled at `now`."""
    return [day["medium"] for day in harness.get_schedule_days(first_date, last_date, now) if day["archive"]]


@pytest.mark.parametrize(
    ("archive_config", "closed_days", "expected_dates"),
    [
        (MONTHLY_ARCHIVE_CONFIG, "[]", ["2026-01-30", "2026-02-27", "2026-03-31"]),
        (MONTHLY_ARCHIVE_CONFIG, "[2026-01-29, 2026-01-30]", ["2026-01-28", "2026-02-27"]),
        ('[archive]\nevery = "quarter"\nyear_ends = "July"', "[]", ["2026-01-30", "2026-04-30", "2026-07-31"]),
        ('[archive]\nevery = "Yearly"\nyear_ends = "july"', "[]", ["2026-07-31", "2027-07-30"]),
        (
            MONTHLY_ARCHIVE_CONFIG + "[[change]]\nfrom = 2026-02-15\narchive = { every = 'year' }",
            "[]",
            ["2026-01-30", "2026-12-31"],
        ),
    ],
)
def test_archive_is_due_on_last_open_day_of_period(harness, archive_config, closed_days, expected_dates):
    days = harness.write_config(archive_config, closed=closed_days).get_schedule_days("01-05", expected_dates[-1])
    assert [(day["date"], day["medium"]) for day in days if day["archive"]] == [
        (day, f"ARCHIVE-{day[:7]}") for day in expected_dates
    ]


def test_archive_is_restore_point_and_displaced_level_is_caught_up(harness):
    harness.write_config(MONTHLY_ARCHIVE_CONFIG)
    assert harness.get_label_sequence("01-29", "02-03") == "A ARCHIVE-2026-01 C B"
    assert (
        harness.get_restore_points_summary("06-01", "--before", "2026-03-01")
        == "ARCHIVE-2026-02 02-27, ARCHIVE-2026-01 01-30"
    )
    assert harness.get_media_by_label("02-02")["ARCHIVE-2026-01"]["state"] == "archive"
    assert harness.run_with_now_option("02-02", "today", "--loaded", "archive-2026-01").code == 3


@pytest.mark.parametrize("event", ["missed", "failed"])
def test_missed_archive_is_caught_up_under_its_label(harness, event):
    harness.write_config(MONTHLY_ARCHIVE_CONFIG).record_after_backup_time("01-30", event)
    assert harness.get_label_sequence("02-02", "02-03", "02-02") == "ARCHIVE-2026-01 C"


def test_missed_archive_is_dropped_when_next_is_due(harness):
    harness.write_config(MONTHLY_ARCHIVE_CONFIG, track_from="2026-01-30")
    assert harness.get_label_sequence("02-27", "03-02", "02-27") == "ARCHIVE-2026-02 E"


def test_two_archive_failures_select_substitute(harness):
    harness.write_config(MONTHLY_ARCHIVE_CONFIG).record_after_backup_time("01-30", "failed")
    harness.record_after_backup_time("02-02", "failed")
    assert harness.get_label_sequence("02-03", "02-04", "02-03") == "B ARCHIVE-2026-01"


def test_written_archive_is_not_due_again_after_closed_day_is_removed(harness):
    harness.write_config(MONTHLY_ARCHIVE_CONFIG, closed="[2026-01-30]").record_after_backup_time("01-29", "done")
    assert (
        harness.write_config(MONTHLY_ARCHIVE_CONFIG).get_label_sequence("01-29", "01-30", "01-30")
        == "ARCHIVE-2026-01 C"
    )


def test_twelve_labels_match_months_and_longer_period_takes_precedence(harness):
    harness.write_config(TWO_TIER_CONFIG, start="2026-10-05")
    assert get_archive_labels(harness, "10-05", "2027-02-28") == ["OCT", "NOV", "ARCHIVE-2026-12", "JAN", "FEB"]
    assert harness.get_schedule_days("2027-10-29", "2027-10-29")[0]["overwrites"] == "2026-10-30"


def test_skipped_period_consumes_label_and_repeated_list_continues(harness):
    quarterly_archive_config = "archive = { every = 'quarter', media = ['X', 'Y', 'Z'] }"
    harness.write_config(
        f"{quarterly_archive_config}\n[[change]]\nfrom = 2027-01-10\n{quarterly_archive_config}",
        closed="[{ from = 2026-04-01, to = 2026-06-30 }]",
    )
    assert get_archive_labels(harness, "01-05", "2027-06-30") == list("XZXYZ")


def test_reused_archive_is_not_approved_before_it_is_due(harness):
    harness.write_config(TWO_LABEL_ARCHIVE_CONFIG)
    days = harness.get_schedule_days("01-05", "04-05")
    for options in ([], ["--or-append"], ["--date", "2026-03-31"]):
        approved_dates = [
            day["date"][5:] for day in days if harness.get_due_label(day["date"], "--loaded", "M1", *options)[0] == 0
        ]
        assert approved_dates == (["03-31", "04-01"] if "--date" in options else ["01-30", "03-31"])


def test_missed_reused_archive_is_caught_up_and_hold_on_all_media_includes_archives(harness):
    harness.write_config(TWO_LABEL_ARCHIVE_CONFIG).record_after_backup_time("03-31", "missed")
    assert harness.get_due_label("04-01") == (0, "M1")
    harness.record_event("04-01", "held", "--all")
    assert harness.get_due_label("04-01T13:00") == (3, "")


def test_tier_added_later_is_not_applied_and_suggested_change_works(harness):
    harness.export_calendar().write_config(TWO_TIER_CONFIG)
    warning = harness.run_with_system_time("03-02", "schedule").err
    suggested_change = re.search(r"    \[\[change]]\n(    .*\n)+", warning)[0]
    harness.write_config(suggested_change).run_with_system_time("03-02", "today")
    assert get_archive_labels(harness, "01-05", "04-30", "03-02") == ["MAR", "APR"]


def test_archive_is_deferred_while_its_medium_has_newest_backup(harness):
    harness.write_config('[[archive]]\nevery = "month"\nmedia = ["M1", "M2"]', start="2027-01-04")
    harness.record_after_backup_time("2027-01-28", "done", "M1")
    assert harness.get_label_sequence("2027-01-29", "2027-02-01", now="2027-01-29") == "C M1"


@pytest.mark.parametrize(
    ("new_labels", "expected_labels"),
    [("M1 M2 M3 M4", "M4 M2 M3 M1 M4"), ("M3 M2 M1", "M2 M3 M1 M2 M3"), ("M1 M3", "M3 M1 M3 M1 M3")],
)
def test_change_to_archive_list_never_skips_older_medium(harness, new_labels, expected_labels):
    monthly_archive_config = '[archive]\nevery = "month"\nmedia = ["M1", "M2", "M3"]\n'
    change_table = f'[[change]]\nfrom = 2026-05-11\narchive = {{ every = "month", media = {new_labels.split()} }}'
    harness.write_config(monthly_archive_config).export_calendar().write_config(
        monthly_archive_config + change_table
    ).run_with_system_time("05-05", "today")
    assert [
        day["medium"] for day in harness.get_schedule_days("05-01", "09-30", "05-05") if day["archive"]
    ] == expected_labels.split()
    assert harness.run_with_system_time("05-29", "today", "--loaded", "M1").code == 3


@pytest.mark.parametrize(
    ("start", "monthly_label_count", "expected_labels"),
    [
        ("2027-01-04", 2, "M1 M2 Q1 M1 M2 Q2 M1 M2 Q3 M1 M2 Y M1 M2 Q1 M1 M2 Q2"),
        ("2027-05-03", 2, "M2 Q2 M1 M2 Q3 M1 M2 Y M1 M2 Q1 M1 M2 Q2"),
        ("2027-01-04", 4, "M1 M2 Q1 M3 M4 Q2 M1 M2 Q3 M3 M4 Y M1 M2 Q1 M3 M4 Q2"),
        ("2027-01-04", 12, "M1 M2 Q1 M4 M5 Q2 M7 M8 Q3 M10 M11 Y M1 M2 Q1 M4 M5 Q2"),
    ],
)
def test_replaced_period_skips_label_only_if_list_is_multiple_of_its_periods(
    start, monthly_label_count, expected_labels
):
    tiers = [
        {"every": "month", "media": [f"M{number}" for number in range(1, monthly_label_count + 1)]},
        {"every": "quarter", "media": ["Q1", "Q2", "Q3"]},
        {"every": "year", "label": "Y%Y"},
    ]
    config = {"name": "office", "start": start, "media": ["A", "B", "C"], "archive": tiers}
    days = hanoi_rotation.load(config, now=start).schedule(start, "2028-06-30")
    assert " ".join(day.medium.replace("Y2027", "Y") for day in days if day.archive) == expected_labels
