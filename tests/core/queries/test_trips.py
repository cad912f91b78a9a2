"""`trips` and `Rotation.list_trips`. D is written on Wed 01-14 and Thu 02-05, and E on Mon 01-26."""

from datetime import date

import pytest

from hanoi_rotation import Direction, Trip, TripStatus

COURIER_TABLE = '[offsite]\nmedia = ["D", "E"]\ndays = "Wed"'

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]


def list_trip_rows(harness, now, *arguments):
    """Run `trips` with `arguments` at `now`, and return each trip's values as one string without years."""
    trips = harness.run_with_now_option(now, "trips", "--format", "json", *arguments).json["trips"]
    return [" ".join(map(str, trip.values())).replace("2026-", "") for trip in trips]


@pytest.mark.parametrize(
    ("now", "expected_rows"),
    [
        ("01-05", ["01-21 send D 01-14 planned"]),
        ("01-21T19:00", ["01-21 send D 01-14 planned"]),
        ("01-21T21:00", ["01-28 send E 01-26 planned"]),
        ("02-10", ["02-11 send D 02-05 planned", "02-11 recall E 01-26 planned"]),
    ],
)
def test_default_range_is_next_day_with_planned_trip(harness, now, expected_rows):
    assert list_trip_rows(harness.write_config(COURIER_TABLE), now) == expected_rows


def test_range_has_each_status_and_contents_at_time_of_trip(harness):
    harness.write_config(COURIER_TABLE)
    harness.record_event("01-28T15:00", "missed-trip")
    harness.record_event("01-29T21:00", "offsite", "A")
    assert list_trip_rows(harness, "01-30", "--from", "2026-01-01", "--to", "2026-02-04") == [
        "01-21 send D 01-14 assumed",
        "01-28 send E 01-26 missed",
        "01-29 send A 01-29 recorded",
        "02-04 send E 01-26 planned",
        "02-04 recall A 01-29 planned",
        "02-04 recall D 01-14 planned",
    ]


def test_medium_recalled_on_its_backup_day_contains_its_old_backup(harness):
    harness.write_config('[offsite]\nmedia = ["D"]\nrecall_days = 0')
    assert harness.load_rotation("02-09").list_trips("2026-02-05", "2026-02-05") == [
        Trip(date(2026, 2, 5), Direction.RECALL, "D", date(2026, 1, 14), TripStatus.ASSUMED)
    ]


def test_csv_has_one_row_for_each_trip(harness):
    output = harness.write_config(COURIER_TABLE).run_with_now_option("01-05", "trips", "--format", "csv").out
    assert output.splitlines() == ["date,direction,medium,contains,status", "2026-01-21,send,D,2026-01-14,planned"]


@pytest.mark.parametrize(
    ("arguments", "expected_exit_code", "expected_text"),
    [
        ([], 0, "No trip is planned."),
        (["--from", "2026-02-02"], 0, "There is no trip in this range."),
        (["--from", "soon"], 2, "Invalid --from 'soon'"),
        (["--to", "2026-01-02"], 2, "--to 2026-01-02 is before --from 2026-01-05"),
    ],
)
def test_empty_result_and_invalid_range_are_reported(harness, arguments, expected_exit_code, expected_text):
    result = harness.run_with_now_option("01-05", "trips", *arguments)
    assert result.code == expected_exit_code
    assert expected_text in result.text
