"""Warnings about config values that are valid but probably unintended."""

import pytest


def test_schedule_warns_before_first_trip(harness):
    harness.write_config('[offsite]\nmedia = ["E", "F"]', media=list("ABCDEF"))
    assert "Nothing is off-site before Tue 2026-01-27." in harness.run_with_now_option("01-05", "schedule").err
    assert "Nothing is off-site before" not in harness.run_with_now_option("01-28", "schedule").err


@pytest.mark.parametrize(
    ("region", "suggested_region"), [("AU", "AU-ACT"), ("GB", "GB-ENG"), ("AU-VIC", None), ("FR", None)]
)
def test_country_without_common_subdivision_holidays_gets_warning(harness, region, suggested_region):
    harness.write_config(holidays=f'"{region}"').export_calendar()
    warning = harness.run_with_system_time("01-06", "today").err
    assert suggested_region in warning if suggested_region else warning == ""


def test_incomplete_holiday_data_gets_warning(harness):
    harness.write_config(holidays='"NP"')
    assert harness.run_with_now_option("01-05", "schedule", "--year", 2030).err == ""
    assert "does not cover 2036 in full" in harness.run_with_now_option("01-05", "schedule", "--year", 2036).err


def test_medium_that_is_never_written_gets_warning(harness):
    assert harness.run_with_now_option("01-05", "today").err == ""
    harness.write_config(media=list("ABCDEFGHIJKLMNOP"), days='"Fri"')
    assert "never writes N, O and P" in harness.run_with_now_option("01-05", "today").err


@pytest.mark.parametrize(("country", "year"), [("LK", 2090), ("IN", 2090), ("FR", 2110)])
def test_year_without_holiday_data_gets_warning(harness, country, year):
    harness.write_config(holidays=f'"{country}"')
    assert harness.run_with_now_option("01-05", "schedule", "--year", 2026).err == ""
    assert f"does not cover {year}" in harness.run_with_now_option("01-05", "schedule", "--year", year).err


def test_gb_without_subdivision_gets_warning(harness):
    assert "GB-ENG" in harness.write_config(holidays='"gb"').run_with_now_option("01-05", "today").err


@pytest.mark.parametrize(
    ("config_keys", "expected_hint"),
    [
        ({"days": '"FREQ=MONTHLY;BYDAY=5MO"'}, "BYDAY=-1MO"),
        ({"days": '"FREQ=MONTHLY;BYDAY=FR;BYSETPOS=5"'}, "BYDAY=-1FR"),
        ({"timezone": '"EST"'}, "America/New_York"),
        ({"timezone": '"GMT"'}, "Europe/London"),
    ],
)
def test_valid_but_unusual_value_gets_warning(harness, config_keys, expected_hint):
    result = harness.write_config(**config_keys).run_with_now_option("01-05", "schedule")
    assert result.code == 0
    assert expected_hint in result.err
