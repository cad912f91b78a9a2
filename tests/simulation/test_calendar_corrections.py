"""An operator corrects a printed wall calendar only as the output of `record` instructs.

CALENDAR_SIMULATION_COUNT sets the number of simulations.
"""

import os
import random
import re
from collections import Counter
from datetime import date, timedelta

import pytest
from simulation.ground_truth import DAY, to_toml

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]
SIMULATION_COUNT = int(os.environ.get("CALENDAR_SIMULATION_COUNT", "12"))
START = date(2026, 1, 19)
RECORDING_MODES = ["records only failures", "tracks the days", "records each start"]


class PrintedCalendar:
    """The label and the tasks of each day, for a year from the print date."""

    def __init__(self, days):
        self.entries, self.last_day = build_calendar_entries(days), days[-1].date

    def apply_corrections(self, output):
        for day, text in re.findall(r"^  \w{3} (\S{10})  (.*(?:\n {18}.*)*)", output, re.MULTILINE):
            entry = self.entries.setdefault(date.fromisoformat(day), [None, set()])
            for instruction in re.split(r" (?=Add: |Cross out: )", " ".join(text.split())):
                if instruction.startswith("Add: "):
                    entry[1].add(instruction.removeprefix("Add: "))
                elif instruction.startswith("Cross out: "):
                    entry[1].discard(instruction.removeprefix("Cross out: "))
                else:
                    label = instruction.partition(" instead of ")[0]
                    entry[0] = None if label == "no backup" else label

    def find_mismatched_days(self, days, first_day):
        """Return (printed entry, expected entry) by date for each of `days` from `first_day` whose entries differ.

        Fetch tasks are ignored: `record` never cancels them, because they have no effect for an onsite medium.
        """
        printed_entries = remove_fetch_tasks(self.entries)
        expected_entries = remove_fetch_tasks(build_calendar_entries(days))
        return {
            str(day): (printed_entries.get(day), expected_entries.get(day))
            for day in sorted(printed_entries.keys() | expected_entries.keys())
            if first_day <= day <= self.last_day and printed_entries.get(day) != expected_entries.get(day)
        }


def build_calendar_entries(days):
    return {day.date: [day.medium, set(day.to_do)] for day in days}


def remove_fetch_tasks(entries):
    filtered_entries = {
        day: (label, {task for task in tasks if "Fetch" not in task}) for day, (label, tasks) in entries.items()
    }
    return {day: entry for day, entry in filtered_entries.items() if entry != (None, set())}


class CalendarOperator:
    def __init__(self, harness, seed):
        self.harness, self.rng, self.coverage = harness, random.Random(seed), Counter()
        choose_item = self.rng.choice
        self.recording_mode, self.day, self.time_of_day = RECORDING_MODES[seed % 3], START, "08:00"
        offsite_settings = {
            "media": ["C"],
            "recall_days": choose_item([0, 1]),
            **choose_item([{}, {"days": "Wed"}, {"days": "Sat"}]),
        }
        barcode_archive = {"every": "month", "media": [f"L{number}" for number in range(20)], "reuse": False}
        config_values = {
            "start": START,
            "media": choose_item([list("ABCDE"), list("ABCDE"), list("ABC"), [["A", "A2"], "B", "C", "D"]]),
            "holidays": "US",
            "open": [START + 12 * DAY],
            "archive": choose_item([False, {"every": "month"}, barcode_archive]),
            "offsite": choose_item([offsite_settings, offsite_settings, {}]),
            "track_from": START if self.recording_mode == "tracks the days" else None,
        }
        harness.write_config(**{key: None if value is None else to_toml(value) for key, value in config_values.items()})
        self.pending_records = []  # arguments of `record` commands that are run late
        self.needs_reprint = True
        self.reprint_calendar_if_needed()

    @property
    def now(self):
        return f"{self.day}T{self.time_of_day}"

    def reprint_calendar_if_needed(self):
        """Reprint the calendar if `needs_reprint` is true and no backup result is pending."""
        if self.needs_reprint:
            result = self.harness.run_with_system_time(self.now, "schedule", "-o", "wall.html", "--to", self.day)
            if "No result" not in result.err and self.harness.load_rotation(self.now).today().status != "started":
                self.calendar = PrintedCalendar(list(self.harness.load_rotation(self.now).schedule()))
                self.needs_reprint = False
                self.coverage["printed"] += 1

    def record_event(self, *arguments):
        result = self.harness.record_event(self.now, *arguments)
        self.coverage[arguments[0]] += 1
        self.calendar.apply_corrections(result.out)
        self.coverage["corrected"] += "instead of" in result.out
        self.needs_reprint |= bool(re.search(r"more dates? in the coming year.*[Pp]rint", result.text))
        if "No result" in result.out:
            self.coverage["pending result"] += 1
        elif not self.needs_reprint:
            rotation = self.harness.load_rotation(self.now)
            first_day = self.day if rotation.today().status == "planned" else self.day + DAY
            mismatched_days = self.calendar.find_mismatched_days(list(rotation.schedule()), first_day)
            assert mismatched_days == {}, (self.now, result.out)
            self.coverage["compared"] += 1
        self.reprint_calendar_if_needed()

    def simulate_day(self):
        self.time_of_day = "09:00"
        while self.pending_records and self.rng.random() < 0.6:
            self.record_event(*self.pending_records.pop(self.rng.randrange(len(self.pending_records))))
        if self.rng.random() < 0.1:
            self.inject_inventory_event()
        self.time_of_day = "19:59"
        if label := self.harness.load_rotation(self.now).may_write().medium:
            self.run_backup(label)
        self.day += timedelta(days=1)

    def inject_inventory_event(self):
        media = [medium for medium in self.harness.load_rotation(self.now).media() if medium.level]
        out_of_service_media = [medium for medium in media if medium.state in ("held", "lost")]
        medium = self.rng.choice(out_of_service_media or media)
        event = {"held": "released", "lost": "replaced"}.get(medium.state) or self.rng.choice(["held", "lost"])
        self.record_event(event, medium.label)
        if self.rng.random() < 0.3:
            self.record_event("undo")

    def run_backup(self, label):
        record_arguments = self.rng.choices([("done", label), ("failed", label), ("missed",)], [8, 1, 1])[0]
        if self.recording_mode == "records each start" and record_arguments != ("missed",):
            self.record_event("started", label)
        self.time_of_day = "22:00"
        if record_arguments[0] == "done" and self.recording_mode == "records only failures":
            return
        if self.rng.random() < 0.2:
            self.pending_records.append((*record_arguments, "--date", self.day))
        else:
            self.record_event(*record_arguments, "--date", self.day)


def run_simulation(harness, seed, day_count):
    operator = CalendarOperator(harness, seed)
    for _ in range(day_count):
        operator.simulate_day()
    return +operator.coverage


def test_corrected_calendar_matches_the_schedule_after_each_record(harness):
    assert run_simulation(harness, seed=2, day_count=12)["compared"] > 3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SIMULATION_COUNT))
def test_corrected_calendar_matches_the_schedule_after_each_record_for_all_seeds(harness, seed):
    assert run_simulation(harness, seed, day_count=45)["compared"]
