"""Operator tasks before closed days."""

import sys


def test_day_before_closed_day_has_task_to_skip_job(harness):
    harness.write_config(closed="[2026-01-07]")
    assert "skip the backup job at 20:00 on Wed 7 Jan only" in harness.run_with_now_option("01-06", "today").text
    # `run` skips closed days itself, so the job does not have to be paused.
    assert harness.run_with_system_time("01-05T20:00", "run", "--loaded", "A", "--", sys.executable, "-c", "").code == 0
    assert not harness.get_today_json("01-06")["eject"]


def test_eject_is_set_before_closed_day_but_not_before_weekend(harness):
    harness.write_config(closed="[2026-01-19]")
    assert [day["date"] for day in harness.get_schedule_days("01-05", "01-16") if day["eject"]] == ["2026-01-16"]


def test_rotation_that_uses_run_has_no_skip_job_task(harness):
    harness.write_config(holidays='"US"').run_with_system_time(
        "01-05T20:00", "run", "--loaded", "A", "--", sys.executable, "-c", ""
    )
    assert not any(day.to_do for day in harness.load_rotation("01-06").schedule())
