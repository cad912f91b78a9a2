"""Past trips are materialized in the journal, so that a later record or edit cannot change them."""

import pytest
from harness.cli_queries import get_trips

COURIER_CONFIG = '[offsite]\nmedia = ["D", "E"]\ndays = "Wed"\nrecall_days = 0\n'
PAST_TRIPS = ["01-21 send D", "01-28 send E", "02-04 recall D"]

pytestmark = pytest.mark.usefixtures("no_fsync")


@pytest.mark.parametrize(
    "arguments", [("held", "D"), ("held", "A", "B", "C"), ("lost", "D"), ("missed", "--date", "2026-01-14")]
)
def test_record_does_not_change_past_trips(harness, arguments):
    harness.write_config(COURIER_CONFIG).record_event("02-05T09:00", *arguments)
    assert get_trips(harness, "01-05", "02-04", "02-05T09:00") == PAST_TRIPS


@pytest.mark.parametrize(
    "edited_config", [COURIER_CONFIG.replace("Wed", "Sat"), COURIER_CONFIG.replace('"D"', '"C"'), ""]
)
def test_edit_does_not_change_past_trips(harness, edited_config):
    harness.write_config(COURIER_CONFIG).export_calendar()
    harness.write_config(edited_config).run_with_system_time("02-05T09:00", "today")
    assert get_trips(harness, "01-05", "02-04", "02-05T09:00") == PAST_TRIPS


def test_edit_adds_no_trips_to_past_days(harness):
    harness.export_calendar().write_config(COURIER_CONFIG).run_with_system_time("01-29T09:00", "today")
    assert get_trips(harness, "01-05", "02-04", "01-29T09:00") == ["02-04 send E"]


def test_accept_keeps_the_trips_that_a_location_record_refers_to(harness):
    harness.write_config(COURIER_CONFIG).record_event("01-29T09:00", "missed-trip", "--date", "2026-01-21")
    assert harness.run_with_system_time("01-29T10:00", "accept", "--yes").code == 0
    assert get_trips(harness, "01-05", "02-04", "01-29T11:00") == ["01-28 send E"]


def test_late_missed_record_without_a_courier_postpones_its_trips_by_one_day(harness):
    harness.write_config('[offsite]\nmedia = ["D"]').record_event("01-20T09:00", "missed", "--date", "2026-01-15")
    assert get_trips(harness, "01-05", "01-30", "01-20T09:00") == ["01-16 send D"]
    harness.write_config('[offsite]\nmedia = ["D"]\ndays = "Mon"').run_with_system_time("01-21T09:00", "today")
    assert get_trips(harness, "01-05", "01-30", "01-21T09:00") == ["01-16 send D"]


def test_days_without_trips_add_no_records(harness):
    harness.write_config('[offsite]\nmedia = ["D"]').record_scheduled_backups("01-14", "01-19")
    assert harness.journal.read_text().count('"event":"trip"') == 1
