"""The date range of an iCalendar export without `--from`."""

import re

import pytest


@pytest.mark.parametrize(("options", "expected_first_date"), [([], "20260203"), (["--from", "2026-03-05"], "20260305")])
def test_ics_export_without_range_includes_last_30_days(harness, options, expected_first_date):
    ics_text = harness.run_with_now_option("03-05", "schedule", "--format", "ics", *options).out
    assert min(re.findall(r"DTSTART;VALUE=DATE:(\d+)", ics_text)) == expected_first_date
