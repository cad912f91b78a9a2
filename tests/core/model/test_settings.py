"""`DaySchedule`: the rotation day of a timestamp, given `timezone`, `day_starts` and `backup_at`."""

import time

import pytest
from harness.cli_harness import PROJECT_ROOT, invoke_cli, run_cli_subprocess

EXAMPLE_CONFIG = PROJECT_ROOT / "examples" / "office.toml"


@pytest.mark.parametrize(
    "thursday", ["03-26", *(pytest.param(day, marks=pytest.mark.slow) for day in ("04-09", "10-22", "10-29"))]
)
@pytest.mark.parametrize("host_timezone", ["UTC", "Pacific/Auckland", "America/Los_Angeles"])
def test_rotation_day_is_independent_of_host_timezone(thursday, host_timezone):
    friday = f"{thursday[:3]}{int(thursday[3:]) + 1:02}"
    expected_output = invoke_cli(
        "--config", EXAMPLE_CONFIG, "--now", f"2026-{thursday}", "today", "--format", "label"
    ).out
    for timestamp in (f"2026-{thursday}T23:30", f"2026-{friday}T01:10"):
        assert (
            run_cli_subprocess(
                "today", "--format", "label", "--config", EXAMPLE_CONFIG, "--now", timestamp, env={"TZ": host_timezone}
            ).out
            == expected_output
            != ""
        )


@pytest.mark.parametrize(
    ("timestamp", "expected_day"),
    [
        ("03-29T03:59Z", "03-28"),  # 05:59 local time, on the first day of DST
        ("03-29T04:00Z", "03-29"),
        ("10-25T04:59Z", "10-24"),
        ("10-25T05:00Z", "10-25"),
        ("01-09T05:59", "01-08"),
        ("01-09T06:00+13:00", "01-08"),
    ],
)
def test_day_changes_at_day_starts_in_rotation_timezone(harness, timestamp, expected_day):
    assert harness.get_today_json(timestamp)["date"] == f"2026-{expected_day}"


def test_repeated_dst_hour_does_not_return_to_previous_day(harness):
    harness.write_config(day_starts='"02:30"')
    assert [harness.get_today_json(f"10-25T{utc_time}Z")["date"][5:] for utc_time in ("00:20", "00:40", "01:10")] == [
        "10-24",
        "10-25",
        "10-25",
    ]


@pytest.mark.parametrize(
    ("backup_at", "planned_timestamp", "assumed_timestamp"),
    [("20:00", "01-09T19:59", "01-09T20:00"), ("02:00", "01-10T01:59", "01-10T02:00")],
)
def test_day_is_planned_until_backup_at(harness, backup_at, planned_timestamp, assumed_timestamp):
    harness.write_config(backup_at=f'"{backup_at}"')
    assert [
        (harness.get_today_json(now)["date"], harness.get_today_json(now)["status"])
        for now in (planned_timestamp, assumed_timestamp)
    ] == [
        ("2026-01-09", "planned"),
        ("2026-01-09", "assumed"),
    ]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="TZ is not used here")
def test_timezone_defaults_to_host_timezone(harness):
    harness.write_config(timezone=None)
    arguments = "today", "--format", "json", "--now", "2026-01-06T20:00Z"
    assert run_cli_subprocess(*arguments, env={"TZ": "Pacific/Auckland"}).json["date"] == "2026-01-07"
    assert run_cli_subprocess(*arguments, env={"TZ": "UTC"}).json["date"] == "2026-01-06"
