"""Backup days, their numbers and trip days, with holidays, closed ranges, `open` and `postpone`."""

from datetime import UTC, date, datetime

import pytest
from harness.cli_harness import invoke_cli, run_cli_subprocess

from hanoi_rotation.config.loader import build_config_from_mapping
from hanoi_rotation.core.engine.timeline import Timeline, TimelineOptions
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER

LAST_FRIDAY_KEYS = {"start": "2027-01-04", "days": '"FREQ=MONTHLY;BYDAY=-1FR"', "holidays": '"GB-ENG"'}
CLOSED_THURSDAY_KEYS = {"start": "2027-01-04", "days": '"Thu"', "postpone": "true", "closed": "[2027-01-14]"}


def get_closed_dates(harness, first_date, last_date):
    """Return the ISO date of each closed day from `first_date` to `last_date`."""
    return [day["date"] for day in harness.get_schedule_days(first_date, last_date) if day["status"] == "closed"]


def test_holiday_category_adds_holiday_and_init_mentions_it(harness):
    assert get_closed_dates(harness.write_config(holidays='"DE-BY"'), "2028-08-15", "2028-08-15") == []
    harness.write_config("[[change]]\nfrom = 2028-01-01\nholiday_categories = 'Catholic'", holidays='"DE-BY"')
    assert get_closed_dates(harness, "2028-08-15", "2028-08-15") == ["2028-08-15"]
    assert "catholic" in invoke_cli("init", "--config", "new.toml", "--holidays", "DE-BY", "--now", "2027-01-04").out


def test_de_facto_holidays_are_closed_days(harness):
    assert "2026-06-19" in get_closed_dates(harness.write_config(holidays='"SE"'), "06-01", "06-30")  # Midsummer Eve


def test_closed_range_without_year_recurs_annually(harness):
    harness.write_config(days='"daily"', closed='[{ from = "12-31", to = "01-01", name = "Winter" }, "02-29"]')
    assert get_closed_dates(harness, "01-05", "2028-03-01") == [
        "2026-12-31",
        "2027-01-01",
        "2027-12-31",
        "2028-01-01",
        "2028-02-29",
    ]


def test_good_friday_is_postponed_past_easter_monday(harness):
    days = harness.write_config(postpone="true", **LAST_FRIDAY_KEYS).get_schedule_days("2027-03-01", "2027-04-30")
    assert [(day["date"][5:], day["number"], day["medium"]) for day in days] == [
        *[("03-26", 3, None), ("03-30", None, "A"), ("04-30", 4, "C")]
    ]
    assert harness.get_due_label("2027-03-30") == (0, "A")
    assert "every working day" in harness.run_with_now_option("2027-01-04", "schedule", "--format", "html").out


def test_backup_is_not_postponed_to_next_backup_day_or_regional_weekend(harness):
    config_keys = {"postpone": "true", "closed": "[2026-01-08]"}
    assert harness.write_config(**config_keys).get_label_sequence("01-08", "01-11") == "- C"
    days = harness.write_config(days='"Thu"', holidays='"IL"', **config_keys).get_schedule_days("01-09", "01-14")
    assert [day["date"] for day in days] == ["2026-01-11"]


@pytest.mark.parametrize(("region", "expected_date"), [("MY-03", "2027-01-17"), ("MY-01", "2027-01-15")])
def test_backup_is_postponed_past_subdivision_weekend(harness, region, expected_date):
    harness.write_config(holidays=f'"{region}"', **CLOSED_THURSDAY_KEYS)
    assert [day["date"] for day in harness.get_schedule_days("2027-01-15", "2027-01-20", "2027-01-04")] == [
        expected_date
    ]


def test_numbering_continues_across_change_of_days_and_holidays(harness):
    harness.write_config('[[change]]\nfrom = 2026-01-10\ndays = "Sat"\nholidays = false', holidays='"DE-BY"')
    days = harness.get_schedule_days("01-05", "01-17")
    assert [(day["date"][5:], day["number"]) for day in days[-3:]] == [("01-09", 5), ("01-10", 6), ("01-17", 7)]
    assert days[1]["closure"] == "Epiphany"
    assert harness.get_schedule_days("10-03", "10-03")[0]["status"] == "planned"


def test_change_of_media_preserves_phase_of_biweekly_rule(harness):
    harness.write_config('[[change]]\nfrom = 2026-01-12\nmedia = ["A", "B"]', days='"FREQ=WEEKLY;INTERVAL=2;BYDAY=FR"')
    assert [day["date"][5:] for day in harness.get_schedule_days("01-05", "02-07")] == ["01-09", "01-23", "02-06"]


def test_open_overrides_holiday_and_closed_range(harness):
    closed_ranges = "[{ from = 2026-01-07, to = 2026-01-09 }]"
    harness.write_config(holidays='"DE-BY"', closed=closed_ranges, open="[2026-01-06, 2026-01-08]")
    assert harness.get_label_sequence("01-05", "01-12") == "A B - C - B"


def test_start_on_leap_day_is_supported(harness):
    harness.write_config('[archive]\nevery = "year"\nyear_ends = "feb"', start="2028-02-29")
    days = harness.run_with_now_option("2028-02-29", "schedule", "--format", "json").json["days"]
    assert (days[0]["medium"], days[1]["medium"], days[-1]["date"]) == ("ARCHIVE-2028-02", "B", "2029-02-28")


def test_holiday_names_are_independent_of_locale(harness):
    harness.write_config(holidays='"DE-BY"')
    assert (
        "Epiphany"
        in run_cli_subprocess("--now", "2026-01-06", "today", env={"LANG": "de_DE.UTF-8", "LANGUAGE": "de"}).out
    )


SECOND_WEDNESDAYS = {"days": "FREQ=WEEKLY;INTERVAL=2;BYDAY=WE"}
FIRST_MONDAYS = {"days": "FREQ=MONTHLY;BYDAY=1MO", "start": "2027-06-01"}
POSTPONED_WEDNESDAYS = {"days": "Wed", "postpone": True}


def format_trip_dates(offsite_table, last_day, **config_keys):
    """Return the trip days from 2027-01-06 to `last_day`, in the form "MM-DD MM-DD".

    The config has `offsite_table` as [offsite], and `config_keys` at its top level.
    """
    config = {"name": "office", "start": "2027-01-06", "media": ["A", "B"], "offsite": offsite_table} | config_keys
    now, options = datetime(2027, 1, 6, 9, tzinfo=UTC), TimelineOptions(HOLIDAY_PROVIDER)
    calendar = Timeline(build_config_from_mapping(config).settings, [], now, options).calendar
    days = calendar.calendar_days[: calendar.count_days_until(last_day)]
    return " ".join(f"{day.date:%m-%d}" for day in days if day.is_courier_day)


@pytest.mark.parametrize(
    ("offsite_table", "config_keys", "expected_dates"),
    [
        (SECOND_WEDNESDAYS, {}, "01-06 01-20"),
        (SECOND_WEDNESDAYS | {"start": "2027-01-13"}, {}, "01-13 01-27"),
        (SECOND_WEDNESDAYS | {"start": "2026-12-30"}, {}, "01-13 01-27"),
        ({"days": "Wed", "start": "2027-01-14", "open": ["2027-01-12"]}, {}, "01-20 01-27"),
        ({"days": "Wed", "closed": ["2027-01-13"], "open": ["2027-01-14"]}, {}, "01-06 01-14 01-20 01-27"),
        ({"days": "Wed", "closed": [{"from": "01-10", "to": "01-20"}], "open": "2027-01-13"}, {}, "01-06 01-13 01-27"),
        ({"days": "Wed", "open": ["2027-01-13", "2027-01-16"]}, {"closed": "01-13"}, "01-06 01-13 01-16 01-20 01-27"),
        ({"days": "Wed"}, {"closed": "01-13", "postpone": True}, "01-06 01-20 01-27"),
        (POSTPONED_WEDNESDAYS, {"closed": "01-13"}, "01-06 01-14 01-20 01-27"),
        (POSTPONED_WEDNESDAYS, {"closed": "01-13", "days": "Mon"}, "01-06 01-14 01-20 01-27"),
        (POSTPONED_WEDNESDAYS, {"closed": "01-13", "open": "2027-01-13"}, "01-06 01-13 01-20 01-27"),
        (POSTPONED_WEDNESDAYS, {"closed": {"from": "01-13", "to": "01-15"}}, "01-06 01-18 01-20 01-27"),
        (POSTPONED_WEDNESDAYS, {"closed": {"from": "01-13", "to": "01-20"}}, "01-06 01-21 01-27"),
        (POSTPONED_WEDNESDAYS | {"closed": "01-13"}, {"closed": "01-13"}, "01-06 01-20 01-27"),
        (POSTPONED_WEDNESDAYS | {"closed": "01-14"}, {"closed": "01-13"}, "01-06 01-15 01-20 01-27"),
        (POSTPONED_WEDNESDAYS | {"open": "2027-01-13"}, {"closed": "01-13"}, "01-06 01-13 01-20 01-27"),
        (POSTPONED_WEDNESDAYS | {"open": "2027-01-14"}, {"closed": "01-13"}, "01-06 01-14 01-20 01-27"),
    ],
)
def test_trip_dates_follow_start_open_closed_and_postpone(offsite_table, config_keys, expected_dates):
    assert format_trip_dates(offsite_table, date(2027, 1, 31), **config_keys) == expected_dates


@pytest.mark.parametrize(
    ("should_postpone", "expected_dates"), [(False, "06-07 08-02"), (True, "06-07 07-06 08-02 09-07")]
)
def test_trip_on_holiday_is_made_only_with_postpone(should_postpone, expected_dates):
    assert (
        format_trip_dates(FIRST_MONDAYS | {"postpone": should_postpone}, date(2027, 9, 30), holidays="US")
        == expected_dates
    )
