"""A backup job that is scheduled on fixed weekdays, and is rescheduled only by operator tasks."""

import random
import re
from datetime import date, datetime, time, timedelta

import pytest
from simulation.output_parsers import extract_page_instructions, render_wall_calendar

DAY = timedelta(days=1)
START = date(2026, 3, 2)
DAYS = [START + number * DAY for number in range(63)]
HOLIDAYS = {date(2026, 4, 3), date(2026, 4, 6), date(2026, 5, 1)}  # in Germany
WEEKDAYS = {"Mon-Fri": range(5), "Fri": [4], "Mon, Thu": [0, 3], "daily": range(7)}
SHORT_DATE_PATTERN = r"(\w{3} \d+ \w{3})"
parametrize_backup_time = pytest.mark.parametrize("backup_at", ["20:00", "02:00"])


class FakeScheduledJob:
    def __init__(self, weekdays, backup_at):
        self.start_time = time.fromisoformat(backup_at)
        self.delay = DAY if backup_at == "02:00" else timedelta()  # from the backup day to the job's calendar date
        self.run_dates = {day + self.delay for day in DAYS if day.weekday() in weekdays}

    def apply_tasks(self, text, day):
        """Apply the skip and run tasks in `text`, and assert that each refers to a run after 12:00 on `day`."""
        job_phrase = f"the backup job at {self.start_time:%H:%M}"
        skip_pattern = f"skip {job_phrase} (?:on|from) {SHORT_DATE_PATTERN}(?: to {SHORT_DATE_PATTERN})? only"
        for raw_first_date, raw_last_date in re.findall(skip_pattern, text):
            first_date = self.parse_short_date(raw_first_date, day)
            last_date = self.parse_short_date(raw_last_date or raw_first_date, day)
            self.run_dates = {job_date for job_date in self.run_dates if not first_date <= job_date <= last_date}
        for extra_date in re.findall(f"run {job_phrase} on {SHORT_DATE_PATTERN} too", text):
            self.run_dates.add(self.parse_short_date(extra_date, day))

    def parse_short_date(self, short_date, instruction_day):
        job_date = datetime.strptime(f"{short_date} 2026", "%a %d %b %Y").date()
        assert datetime.combine(job_date, self.start_time) > datetime.combine(instruction_day, time(12))
        return job_date

    def get_backup_days(self):
        return {day - self.delay for day in self.run_dates} & set(DAYS)


def read_wall_calendar(harness):
    cells = render_wall_calendar(harness, START)[1]
    return {day: cells[day] for day in DAYS if day in cells}


def read_today_pages(harness):
    return {
        day: extract_page_instructions(harness.run_with_system_time(f"{day}T08:00", "today", "--format", "html").out)
        for day in DAYS
    }


def compute_mismatched_days(harness, read_instructions, backup_at, days_setting, closed_days, extra_days):
    """Return the symmetric difference of the open days and the days on which the job runs.

    The config has `backup_at`, `days_setting`, `closed_days` and `extra_days`. The job is rescheduled by the tasks that
    `read_instructions(harness)` returns.
    """
    date_settings = {
        key: f"[{', '.join(map(str, sorted(day_set)))}]"
        for key, day_set in (("closed", closed_days), ("open", extra_days))
    }
    harness.journal.unlink(missing_ok=True)
    harness.write_config(
        start=START, days=f'"{days_setting}"', backup_at=f'"{backup_at}"', holidays='"DE"', **date_settings
    )
    regular_days = {day for day in DAYS if day.weekday() in WEEKDAYS[days_setting]}
    open_days = (regular_days - closed_days - HOLIDAYS) | extra_days
    job = FakeScheduledJob(WEEKDAYS[days_setting], backup_at)
    for day, text in read_instructions(harness).items():
        if day in open_days:  # the operator is absent on other days
            job.apply_tasks(text, day)
    return job.get_backup_days() ^ open_days


def make_march_dates(*days):
    return {date(2026, 3, day) for day in days}


# Extra days directly after a closed range, directly before one, inside one, and next to each other.
CLOSED_DAYS = make_march_dates(6, 16, 17, 26, 27, 30, 31)
EXTRA_DAYS = make_march_dates(7, 15, 21, 22, 28) | {date(2026, 4, 4)}


@parametrize_backup_time
@pytest.mark.parametrize(
    "read_instructions", [read_wall_calendar, pytest.param(read_today_pages, marks=pytest.mark.slow)]
)
def test_job_runs_on_exactly_the_open_days(harness, no_fsync, read_instructions, backup_at):
    assert compute_mismatched_days(harness, read_instructions, backup_at, "Mon-Fri", CLOSED_DAYS, EXTRA_DAYS) == set()


@parametrize_backup_time
@pytest.mark.parametrize("days_setting", WEEKDAYS)
def test_job_runs_on_exactly_the_open_days_with_random_closed_and_extra_days(harness, backup_at, days_setting):
    for seed in range(5):
        sampled_days = random.Random(seed).sample(DAYS[5:], 24)  # the first backup day stays open
        closed_days, extra_days = set(sampled_days[:16]), set(sampled_days[16:])
        mismatched_days = compute_mismatched_days(
            harness, read_wall_calendar, backup_at, days_setting, closed_days, extra_days
        )
        assert mismatched_days == set(), seed


def test_job_runs_on_the_wrong_days_without_the_operator_tasks(harness):
    mismatched_days = compute_mismatched_days(harness, lambda harness: {}, "20:00", "Mon-Fri", CLOSED_DAYS, EXTRA_DAYS)
    assert mismatched_days == CLOSED_DAYS | HOLIDAYS | EXTRA_DAYS
