"""Off-site trips and locations without a courier, as `schedule`, `today` and `media` report them."""

from harness.cli_queries import get_trips
from harness.sample_inputs import TWO_LABEL_ARCHIVE_CONFIG

OFFSITE_CONFIG = '[offsite]\nmedia = ["D", "E"]\n'


def test_schedule_lists_trips_and_media_lists_locations(harness):
    harness.write_config(OFFSITE_CONFIG)
    assert get_trips(harness, "01-05", "02-17") == [
        *["01-15 send D", "01-27 send E", "02-04 recall D", "02-06 send D", "02-16 recall E"]
    ]
    assert get_trips(harness, "02-04", "02-04") == ["02-04 recall D"]
    assert [harness.get_media_by_label(day)["D"]["location"] for day in ("01-14", "01-17", "02-04")] == [
        "on-site",
        "off-site",
        "on-site",
    ]
    assert harness.get_today_json("02-04")["recall"] == ["D"]


def test_trips_reflect_closed_days_misses_and_replacements(harness):
    harness.write_config(OFFSITE_CONFIG, closed="[2026-02-04, 2026-02-06]")
    assert get_trips(harness, "02-02", "02-10") == ["02-03 recall D", "02-09 send D"]
    harness.record_after_backup_time("01-26", "missed")
    harness.record_event("01-27", "replaced", "D", "D2")
    assert get_trips(harness, "01-26", "02-10", "01-27") == ["01-28 send E", "02-09 send D2"]
    assert harness.get_media_by_label("02-10")["D"]["location"] == "off-site"


def test_medium_due_within_recall_days_stays_onsite(harness):
    harness.write_config('[offsite]\nmedia = ["A"]')
    assert get_trips(harness, "01-05", "03-01") == []
    assert "nothing off-site" in harness.run_with_now_option("01-05", "schedule").err
    assert "nothing off-site" not in harness.write_config(OFFSITE_CONFIG).run_with_now_option("01-05", "schedule").err


def test_late_record_that_makes_offsite_medium_due_adds_fetch_task(harness):
    harness.write_config(OFFSITE_CONFIG)
    assert "Add: Fetch E" in harness.record_event("01-30", "missed", "--date", "2026-01-26").out
    result = harness.run_with_now_option("01-30", "today")
    assert result.code == 0
    assert harness.get_today_json("01-30")["fetch"] == "E"
    assert "If you cannot, load C" in result.err
    assert harness.run_with_now_option("01-30", "today", "--loaded", "C").code == 0
    assert harness.get_media_by_label("01-30")["E"]["location"] == "off-site"
    assert get_trips(harness, "01-30", "02-03", "01-30") == ["02-02 send E"]


def test_miss_recorded_next_day_keeps_medium_onsite(harness):
    harness.write_config(OFFSITE_CONFIG)
    harness.record_event("01-27T08:00", "missed", "--date", "2026-01-26")
    assert [harness.get_today_json("01-27")[key] for key in ("medium", "send", "fetch")] == ["E", [], None]


def test_record_that_makes_offsite_medium_due_next_day_adds_fetch_task(harness):
    harness.write_config('[offsite]\nmedia = ["C"]')
    harness.record_after_backup_time("01-21", "held", "B")
    assert [harness.get_today_json("01-22")[key] for key in ("medium", "fetch")] == ["C", "C"]


def test_held_and_tested_records_do_not_change_location(harness):
    harness.write_config(OFFSITE_CONFIG)
    for event in ("tested", "held", "released"):
        harness.record_event("01-20", event, "D")
        assert harness.get_media_by_label("01-21")["D"]["location"] == "off-site"
    assert get_trips(harness, "01-20", "02-05", "01-21") == ["01-27 send E", "02-04 recall D"]


def test_reused_archives_are_sent_offsite_and_recalled(harness):
    days = harness.write_config(f"{TWO_LABEL_ARCHIVE_CONFIG}[offsite]\narchives = true").get_schedule_days(
        "01-05", "04-05"
    )
    trips = [
        (day["date"][5:], direction, *day[direction])
        for day in days
        for direction in ("send", "recall")
        if day[direction]
    ]
    assert trips == [
        ("02-02", "send", "M1"),
        ("03-02", "send", "M2"),
        ("03-30", "recall", "M1"),
        ("04-01", "send", "M1"),
    ]
    calendar_html = harness.run_with_now_option("01-05", "schedule", "--format", "html").out
    assert "Bring M1 back" in calendar_html
    assert "The archive media are reused in turn" in calendar_html
    assert "<bdi>M2</bdi>" in calendar_html
    assert (
        harness.get_media_by_label("01-05")["M2"]["next_write"],
        harness.get_media_by_label("03-03")["M2"]["location"],
    ) == (
        "2026-02-27",
        "off-site",
    )


def test_offsite_media_keep_location_when_list_is_edited(harness):
    harness.write_config('[offsite]\nmedia = ["D"]').export_calendar()
    harness.write_config('[offsite]\nmedia = ["E"]').run_with_system_time("01-28", "today")
    assert [harness.get_media_by_label("01-28")[label]["location"] for label in "DE"] == ["off-site", "off-site"]
    assert (harness.get_today_json("01-28")["send"], harness.get_today_json("02-04")["recall"]) == (["E"], ["D"])
