"""A courier misses trips and omits media, and media are moved unscheduled. Records may be delayed by days.

The location of each medium is tracked independently of the package, and a wall calendar is corrected only from the
receipts. MISSED_TRIP_SIMULATION_COUNT sets the number of simulations.
"""

import os
import random
import re
from collections import Counter
from datetime import date

import pytest
from simulation.ground_truth import DAY, to_toml
from simulation.seed_runner import assert_all_seeds_pass

import hanoi_rotation

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]
SIMULATION_COUNT = int(os.environ.get("MISSED_TRIP_SIMULATION_COUNT", "80"))
START = date(2027, 1, 4)
LAST_DAY = START + 70 * DAY  # of the wall calendar
MEDIA_LAYOUTS = [list("ABCDE"), list("ABCDEF"), list("ABCDE"), [["A", "A2"], "B", "C", ["D", "D2"], "E"]]
COURIER_CALENDARS = [
    {"days": "Wed"},
    {"days": "Tue, Fri"},
    {"days": "Sat"},
    {"days": "Mon", "postpone": True},
    {"days": "Wed", "closed": [date(2027, 2, 3)], "open": [date(2027, 2, 4)]},
    {"days": "FREQ=WEEKLY;INTERVAL=2;BYDAY=TH", "start": date(2027, 1, 14)},
    {},
]
EXPECTED_COVERAGE = {
    *("sent", "recalled", "trip missed", "medium omitted", "late record", "impossible trip", "question"),
    *("onsite", "offsite", "lost", "held", "undo", "hint executed", "deferred turn", "caught up", "fetched"),
    *("locations compared", "calendar compared"),
}


def build_calendar_entries(days):
    """Return the label and the tasks of each of `days`, by date."""
    return {day.date: (day.medium, frozenset(day.to_do)) for day in days}


def filter_calendar_entries(entries, first_day):
    """Return the non-empty `entries` from `first_day` to `LAST_DAY`, without fetch tasks, which are never cancelled."""
    filtered_entries = {
        day: (label, {task for task in tasks if not task.startswith("Fetch")})
        for day, (label, tasks) in entries.items()
        if first_day <= day <= LAST_DAY
    }
    return {day: entry for day, entry in filtered_entries.items() if entry != (None, set())}


class CourierSimulation:
    def __init__(self, directory, seed):
        self.rng, self.coverage, self.day = random.Random(seed), Counter(), START
        choose_item = self.rng.choice
        offsite_settings = {
            "media": choose_item([["D", "E"], ["C", "D", "E"]]),
            "recall_days": choose_item([0, 0, 1]),
            "archives": True,
        }
        config_values = {
            "name": "shop",
            "start": START,
            "timezone": "UTC",
            "media": choose_item(MEDIA_LAYOUTS),
            "days": choose_item(["Mon-Fri", "Mon-Fri", "Mon-Fri", "Mon, Wed, Fri"]),
            "closed": [date(2027, 2, 1)],
            "offsite": offsite_settings | choose_item(COURIER_CALENDARS),
            "archive": {"every": "month", "reuse": False, "media": ["M1", "M2", "M3"]},
        }
        self.has_courier = "days" in config_values["offsite"]
        self.config = directory / "config.toml"
        self.config.write_text("".join(f"{key} = {to_toml(value)}\n" for key, value in config_values.items()))
        self.set_clock("07:00")
        self.rotation.today()
        self.schedule = None
        self.calendar = build_calendar_entries(self.get_schedule().values())

        # The ground truth.
        self.offsite_labels, self.lost_labels, self.held_labels = set(), set(), set()
        self.written_labels = []  # oldest first
        self.recorded_offsite_labels = set()  # labels recorded as offsite and not recalled since
        self.pending_trips = []  # (day of the record, day of the trip, labels) for `missed-trip`
        self.missed_backup_days = set()  # the due medium was offsite, but onsite according to the journal
        self.hints = []  # (event, label) of the conditional commands in today's receipts
        self.needs_comparison = False
        self.remaining_fault_count = choose_item([2, 2, 3])
        self.first_fault_day = START + self.rng.randint(10, 28) * DAY

    def set_clock(self, time_of_day):
        self.time_of_day = time_of_day
        os.environ["HANOI_ROTATION_NOW"] = f"{self.day}T{time_of_day}Z"

    @property
    def rotation(self):
        return hanoi_rotation.load(self.config)

    def get_schedule(self):
        """Return the `Day` values from today to `LAST_DAY`, by date. The result is cached until the next record."""
        if self.schedule is None:
            self.schedule = {day.date: day for day in self.rotation.schedule(self.day, LAST_DAY)}
        return self.schedule

    def sample_fault(self, probability):
        is_fault = (
            self.remaining_fault_count > 0 and self.day >= self.first_fault_day and self.rng.random() < probability
        )
        self.remaining_fault_count -= is_fault
        return is_fault

    @property
    def is_fully_recorded(self):
        return not (self.pending_trips or self.missed_backup_days or self.hints)

    def record_event(self, event, *labels, day=None):
        """Record `event` for `labels` on `day`, apply the receipt's calendar corrections, and answer its questions."""
        receipt = self.rotation.record(event, *labels, day=day)
        self.coverage[event] += 1
        self.schedule, self.needs_comparison = None, True
        for change in receipt.changes:
            self.calendar[change.date] = (change.now, self.calendar.get(change.date, (None, frozenset()))[1])
        for task in receipt.errands:
            label, tasks = self.calendar.get(task.date, (None, frozenset()))
            self.calendar[task.date] = (label, tasks - {task.errand} if task.cancelled else tasks | {task.errand})
        hint_text = "\n".join(receipt.advice)
        self.hints += re.findall(r"today's (?:courier|trips): .* record (\S+) (\w+)", hint_text)
        for question_day in map(date.fromisoformat, re.findall(r"Which medium was written on \w+ (\S+)\?", hint_text)):
            assert question_day in self.missed_backup_days, f"{self.day}: an unnecessary question about {question_day}"
            self.missed_backup_days.remove(question_day)
            self.coverage["question"] += 1
            self.record_event("missed", day=question_day)

    def simulate_day(self):
        self.set_clock("08:00")
        self.record_pending_trips(probability=0.5)
        self.run_unplanned_event()
        if today := self.get_schedule().get(self.day):
            self.execute_trips(today)
        self.set_clock("17:00")
        self.run_hint_commands()
        self.record_pending_trips(probability=1)
        self.run_unplanned_event()
        self.run_hint_commands()
        assert self.pending_trips or not self.missed_backup_days, f"no question about {self.missed_backup_days}"
        if self.is_fully_recorded and self.needs_comparison:
            self.assert_locations_match()
            self.assert_calendar_matches()
            self.needs_comparison = False
        if today := self.get_schedule().get(self.day):
            self.run_backup(today)
        self.day += DAY

    def execute_trips(self, today):
        """Execute the possible trips of `today`. An injected fault omits one medium or all of them."""
        possible_labels = {*today.send} - self.offsite_labels - self.lost_labels | {*today.recall} & self.offsite_labels
        if impossible_labels := {*today.send, *today.recall} - possible_labels:
            assert not self.is_fully_recorded, f"{self.day}: the trip of {impossible_labels} is impossible"
            self.coverage["impossible trip"] += 1
        if possible_labels and self.sample_fault(0.4):
            omitted_labels = self.rng.choice([(), (self.rng.choice(sorted(possible_labels)),)])
            self.coverage["medium omitted" if omitted_labels else "trip missed"] += 1
            delay_days = self.rng.choice([0, 0, 1, 2, 5, 7, 9]) if self.has_courier else 0
            self.pending_trips.append((self.day + delay_days * DAY, self.day, omitted_labels))
            possible_labels -= {*omitted_labels} or possible_labels
        self.coverage.update(
            sent=len(possible_labels - self.offsite_labels), recalled=len(possible_labels & self.offsite_labels)
        )
        self.offsite_labels ^= possible_labels
        self.recorded_offsite_labels -= possible_labels

    def record_pending_trips(self, probability):
        for pending_trip in list(self.pending_trips):
            record_day, trip_day, labels = pending_trip
            if record_day <= self.day and self.rng.random() < probability:
                self.pending_trips.remove(pending_trip)
                self.coverage["late record"] += trip_day < self.day
                self.record_event("missed-trip", *labels, day=trip_day)
                if trip_day == self.day:
                    self.recorded_offsite_labels |= self.offsite_labels.intersection(labels)

    def run_hint_commands(self):
        """Run each conditional command in `hints` whose condition is true after today's trips."""
        while self.hints:
            event, label = self.hints.pop(0)
            today = self.rotation.today()
            is_unmoved = label in (today.recall if label in self.offsite_labels else today.send)
            if is_unmoved if event == "missed-trip" else label not in self.offsite_labels | self.lost_labels:
                self.coverage["hint executed"] += 1
                self.record_event(event, label, day=self.day if event == "missed-trip" else None)

    def run_unplanned_event(self):
        """Randomly inject and record an unscheduled move, a loss, a hold, or a false location record and its undo.

        After the day's trips, this requires a courier and no unrecorded missed trip of today.
        """
        today = self.get_schedule().get(self.day)
        moving_labels = {*today.send, *today.recall} if today else set()
        is_trip_unrecorded = any(trip_day == self.day for _, trip_day, _ in self.pending_trips)
        is_allowed = self.time_of_day == "08:00" or (self.has_courier and not is_trip_unrecorded)
        if not (is_allowed and self.sample_fault(0.1 if moving_labels else 0.02)):
            return
        label = self.rng.choice(
            sorted((moving_labels or {*self.written_labels, *self.offsite_labels}) - self.lost_labels)
        )
        event = self.rng.choice(["move", "move", "move", "lost", "held", "held", "undo"])
        if event == "move":
            self.offsite_labels ^= {label}
            self.recorded_offsite_labels = self.recorded_offsite_labels & self.offsite_labels | self.offsite_labels & {
                label
            }
            self.record_event("offsite" if label in self.offsite_labels else "onsite", label)
        elif event == "undo":
            self.record_event("onsite" if label in self.offsite_labels else "offsite", label)
            self.record_event("undo")
        elif event == "lost":
            self.lost_labels.add(label)
            self.offsite_labels.discard(label)
            self.written_labels = [other_label for other_label in self.written_labels if other_label != label]
            self.record_event("lost", label)
        elif label not in self.held_labels:
            self.held_labels.add(label)
            self.record_event("held", label)

    def run_backup(self, today):
        label = today.medium
        if label is None:
            return
        self.coverage["deferred turn"] += "is off-site" in today.reason
        self.coverage["caught up"] += today.code == "catch-up" and label in today.recall
        if self.is_fully_recorded:
            assert label not in self.recorded_offsite_labels, f"{self.day}: {label} is recorded as off-site, and is due"
            assert label not in self.offsite_labels or today.fetch == label, f"{self.day}: {label} is due and off-site"
            assert [label] != self.written_labels[-1:], f"{self.day}: {label} has the newest backup"
        assert label not in self.lost_labels | self.held_labels, f"{self.day}: {label} is lost or held"
        if label in self.offsite_labels and today.fetch != label:
            self.missed_backup_days.add(self.day)
            return
        if label in self.offsite_labels and self.pending_trips:  # a fetch that the late record could not imply
            self.offsite_labels.remove(label)
            self.record_event("onsite", label)
        self.coverage["fetched"] += today.fetch == label
        self.offsite_labels.discard(label)
        self.recorded_offsite_labels.discard(label)
        self.written_labels.append(label)

    def assert_locations_match(self):
        locations = {medium.label: medium.location for medium in self.rotation.media()}
        expected_locations = {
            label: None if label in self.lost_labels else "off-site" if label in self.offsite_labels else "on-site"
            for label in {*locations, *self.offsite_labels}
        }
        assert locations == expected_locations, f"{self.day}: {locations.items() ^ expected_locations.items()}"
        self.coverage["locations compared"] += 1

    def assert_calendar_matches(self):
        printed_entries = filter_calendar_entries(self.calendar, self.day)
        expected_entries = filter_calendar_entries(build_calendar_entries(self.get_schedule().values()), self.day)
        differing_days = [
            day
            for day in sorted({*printed_entries, *expected_entries})
            if printed_entries.get(day) != expected_entries.get(day)
        ]
        assert not differing_days, f"{self.day}: the calendar is wrong on {differing_days}"
        self.coverage["calendar compared"] += 1


def run_simulation(directory, seed):
    """Simulate the days before `LAST_DAY` for `seed` in `directory`, and return the coverage."""
    directory.mkdir()
    simulation = CourierSimulation(directory, seed)
    while simulation.day < LAST_DAY:
        simulation.needs_comparison |= simulation.day == LAST_DAY - DAY
        simulation.simulate_day()
    return +simulation.coverage


def test_locations_and_calendar_match_the_records(tmp_path, monkeypatch):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "")  # registers the variable for restoration
    assert run_simulation(tmp_path / "simulation", seed=1)["locations compared"]


@pytest.mark.slow
def test_locations_and_calendar_match_the_records_for_all_seeds(tmp_path, monkeypatch):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "")
    coverage = assert_all_seeds_pass(run_simulation, tmp_path, SIMULATION_COUNT)
    assert EXPECTED_COVERAGE - coverage.keys() == set()
