"""`days` under [offsite]: trips are scheduled only on courier days."""

from datetime import date

import pytest
from harness.cli_queries import get_trips

WEDNESDAY_COURIER_CONFIG = '[offsite]\nmedia = ["D", "E"]\ndays = "Wed"\nrecall_days = 0'


def test_medium_is_sent_on_next_courier_day_and_recalled_on_last_one_before_its_backup(harness):
    # D is written on Wed 14 January, Thu 5 February and Fri 27 February. E on Mon 26 January and Tue 17 February.
    assert get_trips(harness.write_config(WEDNESDAY_COURIER_CONFIG), "01-05", "02-28") == [
        *("01-21 send D", "01-28 send E", "02-04 recall D", "02-11 send D"),
        *("02-11 recall E", "02-18 send E", "02-25 recall D"),
    ]


@pytest.mark.parametrize("recall_days", [0, 1, 3])
def test_trips_are_on_open_courier_days_and_due_medium_is_onsite(harness, recall_days):
    harness.write_config(
        WEDNESDAY_COURIER_CONFIG.replace("= 0", f"= {recall_days}"), holidays='"US"', closed="[2026-02-04]"
    )
    offsite_labels, trip_day_count = set(), 0
    for day in harness.get_schedule_days("01-05", "2027-12-31"):
        if day["send"] or day["recall"]:
            assert date.fromisoformat(day["date"]).weekday() == 2
            assert day["status"] == "planned"
            assert offsite_labels >= set(day["recall"])
            assert offsite_labels.isdisjoint(day["send"])
            offsite_labels, trip_day_count = (
                offsite_labels.union(day["send"]).difference(day["recall"]),
                trip_day_count + 1,
            )
        assert day["medium"] not in offsite_labels
    assert trip_day_count > 50


def test_trips_do_not_change_media_selection(harness):
    assert harness.write_config(WEDNESDAY_COURIER_CONFIG).get_label_sequence(
        "01-05", "12-31"
    ) == harness.write_config().get_label_sequence("01-05", "12-31")


def test_courier_day_can_differ_from_backup_day(harness):
    harness.write_config('[offsite]\nmedia = ["B", "C"]\ndays = "Mon"\nrecall_days = 0', days='"Fri"')
    assert get_trips(harness, "01-05", "02-13") == ["01-19 send B", "02-02 send C", "02-09 recall B"]
    monday_row = harness.get_today_json("01-19T09:00")
    assert (monday_row["status"], monday_row["medium"], monday_row["send"]) == ("off", None, ["B"])
    assert harness.get_due_label("01-19T09:00") == (1, "")


def test_courier_day_on_holiday_has_no_trips(harness):
    harness.write_config('[offsite]\nmedia = ["B"]\ndays = "Mon"', days='"Fri"', holidays='"US"')
    assert get_trips(harness, "01-05", "01-31") == ["01-26 send B"]  # the 19th is a holiday


def test_medium_stays_onsite_if_it_cannot_be_recalled_in_time(harness):
    assert get_trips(harness.write_config('[offsite]\nmedia = ["B"]\ndays = "Wed"'), "01-05", "06-30") == []


def test_missed_backup_does_not_cancel_courier_trip(harness):
    harness.write_config(WEDNESDAY_COURIER_CONFIG).record_after_backup_time("01-21", "missed")
    assert get_trips(harness, "01-21", "01-27", "01-22") == ["01-21 send D"]


def test_hold_that_makes_offsite_medium_due_adds_fetch_task(harness):
    harness.write_config(WEDNESDAY_COURIER_CONFIG).record_event("01-22T09:00", "held", "A", "B", "C")
    assert harness.get_today_json("01-22T09:05")["fetch"] == "D"
    assert "load E" in harness.run_with_now_option("01-22T09:05", "today").err


def test_medium_sent_on_day_of_record_counts_as_offsite(harness):
    harness.write_config(WEDNESDAY_COURIER_CONFIG).record_event("01-21T15:00", "held", "A", "B", "C")
    assert harness.get_today_json("01-21T15:05")["fetch"] == "D"
    assert harness.get_due_label("01-21T15:05", "--loaded", "E") == (0, "E")


def test_medium_recalled_by_record_on_courier_day_counts_as_offsite(harness):
    # E is due on Tue 17 February. Without A, B and C, it is needed on the day after D.
    harness.write_config(WEDNESDAY_COURIER_CONFIG).record_event("02-04T15:00", "held", "A", "B", "C")
    assert harness.get_today_json("02-04T15:05")["recall"] == ["D", "E"]
    assert harness.get_today_json("02-05T09:00")["fetch"] == "E"


def test_result_recorded_on_courier_day_does_not_change_trips(harness):
    expected_trips = get_trips(harness.write_config(WEDNESDAY_COURIER_CONFIG), "02-04", "02-28")
    for timestamp, event in (("02-03T20:00", "started"), ("02-04T08:00", "done")):
        assert harness.record_event(timestamp, event, harness.get_today_json("02-03T09:00")["medium"]).code == 0
    assert get_trips(harness, "02-04", "02-28", "02-04T09:00") == expected_trips
    assert '"away"' not in harness.journal.read_text()


def test_accept_preserves_offsite_locations(harness):
    harness.write_config(WEDNESDAY_COURIER_CONFIG).export_calendar()
    harness.write_config(WEDNESDAY_COURIER_CONFIG.replace("Wed", "Fri"), first_number=17).run_with_system_time(
        "01-29T09:00", "accept", "--yes"
    )
    assert harness.get_media_by_label("01-29T09:05")["E"]["location"] == "off-site"


@pytest.mark.parametrize("record_arguments", [("held", "--all"), ("held", "E")])
def test_held_medium_is_not_sent_offsite_until_released(harness, record_arguments):
    harness.write_config('[offsite]\nmedia = ["E"]').record_event("01-27T08:00", *record_arguments)
    assert harness.get_today_json("01-27T09:00")["send"] == []
    harness.record_event("01-28T08:00", "released", "--all")
    assert harness.get_today_json("01-28T09:00")["send"] == ["E"]
