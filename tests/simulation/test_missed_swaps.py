"""The operator misses media swaps and cannot reach the administrator, so nothing is recorded."""

import re
from datetime import date, timedelta
from itertools import combinations, product

import pytest
from simulation.output_parsers import (
    LABEL_PATTERN,
    InvariantViolation,
    PhysicalMedia,
    extract_page_instructions,
    extract_substitutes,
    render_wall_calendar,
)

START = date(2026, 1, 5)
DAYS = [START + timedelta(days=number) for number in range(47)]
CONFIGS = {
    "five media": ("", {}),
    "two media": ("", {"media": ["A", "B"]}),
    "no journal": ("", {"journal": "false", "closed": "[2026-01-13, 2026-01-26]"}),
    "pools": ("", {"media": [["A1", "A2"], "B", "C"]}),
    "archives and an extra day": ('[archive]\nevery = "month"', {"open": "[2026-01-17]", "closed": "[2026-01-19]"}),
    "off-site": ('[offsite]\nmedia = ["B", "D", "E"]', {}),
    "all off-site": ('[offsite]\nmedia = ["A", "B", "C", "D", "E"]\nrecall_days = 0', {}),
    "a courier": ('[offsite]\nmedia = ["C", "D", "E"]\ndays = "Wed"', {}),
    "Fridays": ('[offsite]\nmedia = ["B", "C"]\ndays = "Mon"', {"days": '"Fri"', "media": ["A", "B", "C"]}),
}
CONFIGS_WITH_TWO_MEDIA_ONSITE = [
    config_name for config_name in CONFIGS if config_name not in ("all off-site", "Fridays")
]


class FakeDrive:
    """A drive whose job overwrites the loaded medium on every backup day, and ejects it if `ejects_medium` is true."""

    def __init__(self, ejects_medium):
        self.media, self.ejects_medium = PhysicalMedia(), ejects_medium
        self.loaded_label = self.last_loaded_label = None
        self.empty_drive_days = []  # days on which the operator was present and loaded nothing

    def load_medium(self, label, day):
        self.loaded_label = label
        if label:
            self.media.assert_safe_to_load(label, day)
            self.last_loaded_label = label
        else:
            self.empty_drive_days.append(day)

    def run_backup_job(self, day):
        if self.loaded_label and self.loaded_label not in self.media.offsite_labels:
            self.media.write_medium(self.loaded_label, day)
        if self.ejects_medium:
            self.loaded_label = None


def run_simulation(instructions_by_day, select_label, missed_days, ejects_medium):
    """Execute `instructions_by_day` except on `missed_days`, and return the `FakeDrive`.

    `select_label` returns the label to load. `ejects_medium` is passed to the drive.
    """
    drive = FakeDrive(ejects_medium)
    for day, text in instructions_by_day.items():
        label_match = re.match(f"Load {LABEL_PATTERN}", text)
        if day not in missed_days:
            drive.media.apply_trip_tasks(text)
            if label_match:
                drive.load_medium(select_label(label_match[1], text, drive), day)
        if label_match:
            drive.run_backup_job(day)
    return drive


def iter_missed_swap_results(instructions_by_day, select_label):
    """Yield the `FakeDrive` after simulating `instructions_by_day` with `select_label`.

    There is one simulation for each combination of one or two missed days, with and without ejection.
    """
    days = [day for day, text in instructions_by_day.items() if re.search("Load|Send|Bring", text)]
    missed_day_combinations = [*combinations(days, 1), *combinations(days, 2)]
    assert len(missed_day_combinations) > 30
    for missed_days, ejects_medium in product(missed_day_combinations, (False, True)):
        yield run_simulation(instructions_by_day, select_label, missed_days, ejects_medium)


def simulate_wall_calendar(harness, removed_pattern="$^"):
    summary_page, cells = render_wall_calendar(harness, START)
    substitutes = extract_substitutes(re.sub(removed_pattern, "", summary_page))

    def select_label(scheduled_label, text, drive):
        if not substitutes:
            return scheduled_label
        usable_labels = (
            label
            for label in (scheduled_label, *substitutes)
            if label not in (drive.last_loaded_label, *drive.media.offsite_labels)
        )
        return next(usable_labels, None)

    return iter_missed_swap_results({day: cells[day] for day in DAYS if day in cells}, select_label)


def simulate_today_page(harness, removed_pattern="$^"):
    pages = {day: harness.run_with_system_time(f"{day}T08:00", "today", "--format", "html").out for day in DAYS}

    def select_label(scheduled_label, text, drive):
        warning = f"If {drive.last_loaded_label} was the last medium in the drive before today, take it out"
        return None if warning in text or scheduled_label in drive.media.offsite_labels else scheduled_label

    return iter_missed_swap_results(
        {day: re.sub(removed_pattern, "", extract_page_instructions(page)) for day, page in pages.items()}, select_label
    )


def write_named_config(harness, config_name):
    tables, config_values = CONFIGS[config_name]
    return harness.write_config(tables, **config_values)


@pytest.mark.parametrize("config_name", CONFIGS)
def test_wall_calendar_protects_the_newest_backup_after_missed_swaps(harness, config_name):
    empty_drive_days = [
        day
        for drive in simulate_wall_calendar(write_named_config(harness, config_name))
        for day in drive.empty_drive_days
    ]
    assert empty_drive_days == [] or config_name not in CONFIGS_WITH_TWO_MEDIA_ONSITE


@pytest.mark.parametrize(
    "config_name",
    [
        config_name if config_name == "five media" else pytest.param(config_name, marks=pytest.mark.slow)
        for config_name in CONFIGS
    ],
)
def test_today_page_protects_the_newest_backup_after_missed_swaps(harness, no_fsync, config_name):
    for drive in simulate_today_page(write_named_config(harness, config_name)):
        assert len(drive.media.backup_dates) >= 2


@pytest.mark.parametrize(
    ("run_simulations", "phrase"), [(simulate_wall_calendar, "load the first of"), (simulate_today_page, "take it out")]
)
def test_newest_backup_is_overwritten_if_the_protective_instruction_is_removed(
    harness, no_fsync, run_simulations, phrase
):
    with pytest.raises(InvariantViolation, match="has the newest backup"):
        list(run_simulations(harness, removed_pattern=phrase))
