"""Parsing and expansion of `days`: weekday names and recurrence rules."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hanoi_rotation.config.recurrence import parse_days

RULE_PART_STRATEGY = st.tuples(
    st.sampled_from(["INTERVAL", "BYDAY", "BYMONTH", "BYMONTHDAY", "BYSETPOS", "BYWEEKNO", "BYYEARDAY", "WKST"]),
    st.sampled_from(["0", "1", "-1", "2", "5", "28", "53", "366", "MO", "SU,FR", "5FR", "-52TU", ""]),
).map("=".join)


@pytest.mark.parametrize(
    ("raw_value", "expected_weekdays"),
    [("Sun-Thu", (0, 1, 2, 3, 6)), ("every day", tuple(range(7))), ("Fridays", (4,)), ("Weekends", (5, 6))],
)
def test_weekday_names_and_ranges_are_parsed(raw_value, expected_weekdays):
    assert parse_days(raw_value, date(2026, 1, 5)).weekdays == expected_weekdays


def test_negative_positions_count_from_end_of_month(harness):
    harness.write_config(days='"FREQ=MONTHLY;BYDAY=-1FR"')
    assert [day["date"][5:] for day in harness.get_schedule_days("01-05", "03-31")] == ["01-30", "02-27", "03-27"]
    harness.write_config(days='"FREQ=MONTHLY;BYMONTHDAY=28,29,30;BYSETPOS=-1"')
    assert [day["date"][5:] for day in harness.get_schedule_days("01-05", "03-31")] == ["01-30", "02-28", "03-30"]


def test_bysetpos_in_first_week_counts_from_week_start(harness):
    harness.write_config(start="2026-01-07", days='"FREQ=WEEKLY;BYDAY=MO,WE,FR;BYSETPOS=2"')
    assert [day["date"][5:] for day in harness.get_schedule_days("01-05", "01-20")] == ["01-07", "01-14"]


@given(st.sampled_from(["DAILY", "WEEKLY", "MONTHLY", "YEARLY"]), st.lists(RULE_PART_STRATEGY, max_size=3))
def test_any_rule_is_refused_or_yields_increasing_dates(frequency, rule_parameters):
    start = date(2026, 1, 5)
    try:
        dates = parse_days(";".join([f"FREQ={frequency}", *rule_parameters]), start).iter_dates(start)
    except ValueError as error:
        assert str(error).endswith(".")
    else:
        assert start <= next(dates) < next(dates)
