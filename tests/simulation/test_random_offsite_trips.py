"""Courier trips, barcoded archives and extra days, with random missed days, lost media and config edits.

The location and contents of each medium are tracked independently of the package. TRIP_SIMULATION_COUNT sets the number
of simulations. Each has 75 days.
"""

import os
import random
import re
from collections import Counter
from datetime import date

import holidays
import pytest
from harness.cli_harness import extract_commands, invoke_cli
from simulation.ground_truth import DAY, to_toml
from simulation.seed_runner import assert_all_seeds_pass

import hanoi_rotation

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]
SIMULATION_COUNT = int(os.environ.get("TRIP_SIMULATION_COUNT", "24"))
MEDIA_LAYOUTS = [list("ABCDE"), list("ABCDEF"), list("ABCD"), [["A", "A2"], "B", "C", ["D", "D2"]]]
COURIER_DAYS = ["Wed", "Mon", "Tue, Fri", "Sat", None]
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
EXPECTED_COVERAGE = {
    *("sent", "recalled", "trip on a day off", "fetched", "substitute", "missed", "failed", "extra day"),
    *("barcoded archive", "list exhausted", "lost scratch medium", "held", "fault-free", "accept", "after the courier"),
    *("add_closed_day", "add_extra_day", "edit_archive_labels", "edit_offsite_settings"),
}


class OffsiteSimulation:
    def __init__(self, directory, seed):
        self.rng, self.coverage = random.Random(seed), Counter()
        choose_item = self.rng.choice
        self.day = choose_item([date(2026, 11, 23), date(2027, 3, 15), date(2027, 4, 26)])
        self.is_fault_free = seed % 6 == 0  # no failures and no config edits
        self.recording_mode = choose_item(
            ["records only failures", "records only failures", "records each backup", "records each start"]
        )
        self.barcodes = (f"{number:06}L8" for number in range(101, 999))
        self.config_values = {
            "name": "shop",
            "start": self.day,
            "timezone": "Europe/Berlin",
            "media": choose_item(MEDIA_LAYOUTS),
        }
        self.config_values |= {
            "days": choose_item(["Mon-Fri"] * 3 + ["Mon, Thu", "Fri"]),
            "holidays": choose_item(["DE-BY", "US"]),
        }
        self.config_values |= {
            "closed": [],
            "open": [self.choose_weekend_day() for _ in range(2)],
            "offsite": self.choose_offsite_settings(),
        }
        self.config_values["archive"] = {
            "every": "month",
            "reuse": False,
            "media": self.allocate_barcodes(choose_item([1, 2, 6])),
        }
        self.config = directory / "config.toml"

        # The ground truth.
        self.offsite_labels = set()
        self.backup_dates = {}  # label: backup date, oldest first
        self.archive_labels = set()  # permanent archives
        self.out_of_service_labels = set()  # held or lost
        self.ambiguous_location_labels = set()  # onsite, but would be offsite if an edit had preceded the trips
        self.coverage["fault-free"] += self.is_fault_free
        self.set_clock("07:00")
        self.save_config()

    def sample_bool(self, probability):
        return not self.is_fault_free and self.rng.random() < probability

    def allocate_barcodes(self, barcode_count):
        return [next(self.barcodes) for _ in range(barcode_count)]

    def choose_weekend_day(self):
        day = self.day + self.rng.randint(1, 60) * DAY
        return day + (self.rng.choice([5, 6]) - day.weekday()) % 7 * DAY

    def choose_offsite_settings(self):
        choose_item = self.rng.choice
        table = {"media": choose_item([["D"], ["C", "D"], ["B", "C", "D"]]), "days": choose_item(COURIER_DAYS)}
        table |= {"recall_days": choose_item([0, 0, 1, 2]), "archives": choose_item([True, False])}
        return {key: value for key, value in table.items() if value is not None}

    def set_clock(self, time_of_day):
        os.environ["HANOI_ROTATION_NOW"] = f"{self.day}T{time_of_day}"

    def save_config(self):
        self.config.write_text("".join(f"{key} = {to_toml(value)}\n" for key, value in self.config_values.items()))
        self.rotation.today()

    @property
    def rotation(self):
        return hanoi_rotation.load(self.config)

    def record_event(self, event, *labels, day=None):
        self.rotation.record(event, *labels, day=day)

    @property
    def is_courier_day(self):
        is_holiday = self.day in holidays.country_holidays(
            *self.config_values["holidays"].split("-"), years=self.day.year
        )
        is_extra_day = self.day in self.config_values["open"]
        is_closed = (is_holiday or self.day in self.config_values["closed"]) and not is_extra_day
        return WEEKDAYS[self.day.weekday()] in self.config_values["offsite"]["days"] and not is_closed

    def simulate_day(self):
        self.set_clock("08:00")
        if self.sample_bool(0.06):
            self.run_admin_action()
        self.set_clock("09:00")
        today, is_operator_absent = self.rotation.today(), self.sample_bool(0.05)
        if "days" in self.config_values["offsite"] or not is_operator_absent:
            self.execute_trips(today)
        if "days" in self.config_values["offsite"] and self.is_courier_day and self.sample_bool(0.2):
            self.ambiguous_location_labels.update(today.recall)
            today = self.run_admin_action_after_trips()
            self.ambiguous_location_labels.update(today.send)
        if today.medium and is_operator_absent:
            self.set_clock("21:00")
            self.record_event("missed")
            self.coverage["missed"] += 1
        elif today.medium:
            self.run_backup(today, self.select_label_to_load())
        self.set_clock("23:00")
        if self.sample_bool(0.02):
            self.run_admin_action()
        self.day += DAY

    def execute_trips(self, today):
        if not (today.send or today.recall):
            return
        assert "days" not in self.config_values["offsite"] or self.is_courier_day, (
            f"{self.day}: a trip without a courier"
        )
        assert self.out_of_service_labels.isdisjoint(today.send), (
            f"{self.day}: a tape that is held or lost is sent offsite"
        )
        assert self.archive_labels.isdisjoint(today.recall), f"{self.day}: a permanent archive is recalled"
        self.offsite_labels = self.offsite_labels.union(today.send).difference(today.recall)
        self.ambiguous_location_labels.difference_update(today.send, today.recall)
        self.coverage.update(sent=len(today.send), recalled=len(today.recall))
        self.coverage["trip on a day off"] += today.status == "off"

    def select_label_to_load(self):
        """Return the due label or a substitute. If it is offsite, assert that `today` reports that."""
        label = self.rotation.may_write().medium
        if label not in self.offsite_labels:
            return label
        assert not self.is_fault_free, f"{self.day}: {label} is due but was not recalled"
        text = invoke_cli("--config", self.config, "today").text
        assert f"{label} is due but is off-site. Fetch it." in text, (
            f"{self.day}: {label} is offsite, without a fetch task"
        )
        if substitute_match := re.search(r"If you cannot, load (\w+) and record", text):
            assert substitute_match[1] not in self.offsite_labels, f"{self.day}: the substitute is also offsite"
            if self.sample_bool(0.5):
                self.coverage["substitute"] += 1
                return substitute_match[1]
        else:
            unusable_labels = {
                *self.offsite_labels,
                *self.ambiguous_location_labels,
                *self.out_of_service_labels,
                self.newest_label,
            }
            assert set(self.get_rotation_labels()) <= unusable_labels, f"{self.day}: no substitute"
        self.offsite_labels.remove(label)
        self.coverage["fetched"] += 1
        return label

    def get_rotation_labels(self):
        return [label for pool in self.config_values["media"] for label in ([pool] if isinstance(pool, str) else pool)]

    @property
    def newest_label(self):
        return next(reversed(self.backup_dates), None)

    def run_backup(self, today, label):
        assert label not in self.archive_labels, f"{self.day}: the archive on {label} is overwritten"
        assert label != self.newest_label, f"{self.day}: {label} has the newest backup"
        assert label not in self.out_of_service_labels, f"{self.day}: {label} is held or lost"
        is_archive, is_successful = label not in self.get_rotation_labels(), not self.sample_bool(0.03)
        is_extra_day = today.number is None
        assert is_extra_day <= (self.day in self.config_values["open"]) and not (is_extra_day and is_archive)
        if is_archive and self.is_fault_free:
            unused_labels = [
                listed_label
                for listed_label in self.config_values["archive"]["media"]
                if listed_label not in self.archive_labels
            ]
            assert label == next(iter(unused_labels), f"ARCHIVE-{self.day:%Y-%m}"), (
                f"{self.day}: {label} is not the next label"
            )

        self.set_clock("20:00")
        if self.recording_mode == "records each start":
            self.record_event("started", label)
        self.backup_dates.pop(label, None)
        if is_successful:
            self.backup_dates[label] = self.day
            self.archive_labels |= {label} if is_archive else set()
        self.set_clock("21:00")
        if not is_successful or label != today.medium or self.recording_mode != "records only failures":
            self.record_event("done" if is_successful else "failed", label)
        self.coverage.update({"failed": not is_successful, "extra day": is_extra_day})
        self.coverage["list exhausted" if label.startswith("ARCHIVE") else "barcoded archive"] += is_archive

    def run_admin_action(self):
        edits = [self.add_closed_day, self.add_extra_day, self.edit_archive_labels, self.edit_offsite_settings]
        action = self.rng.choice([*edits, self.lose_scratch_medium, self.toggle_holds, self.accept_config])
        action()
        self.coverage[action.__name__] += action in edits
        self.save_config()

    def run_admin_action_after_trips(self):
        """Run an administrator action at 15:00, and return the updated `Day`. The courier makes no second trip."""
        self.set_clock("15:00")
        self.rng.choice([self.toggle_holds, self.run_admin_action])()
        self.coverage["after the courier"] += 1
        today = self.rotation.today()
        if "days" not in self.config_values["offsite"]:
            self.execute_trips(today)
        return today

    def add_closed_day(self):
        self.config_values["closed"].append(self.day + self.rng.randint(1, 9) * DAY)

    def add_extra_day(self):
        self.config_values["open"].append(self.choose_weekend_day())

    def edit_archive_labels(self):
        """Add, shuffle and remove labels in `archive.media`, whether they are used or not."""
        labels = [*self.config_values["archive"]["media"], *self.allocate_barcodes(2)]
        self.config_values["archive"]["media"] = self.rng.sample(labels, self.rng.randint(1, len(labels)))

    def edit_offsite_settings(self):
        self.config_values["offsite"] = self.choose_offsite_settings()

    def lose_scratch_medium(self):
        if scratch_labels := [
            label
            for label in self.config_values["archive"]["media"]
            if label not in {*self.archive_labels, *self.out_of_service_labels}
        ]:
            self.record_event("lost", scratch_labels[0])
            self.out_of_service_labels.add(scratch_labels[0])
            self.coverage["lost scratch medium"] += 1

    def toggle_holds(self):
        """Release the held media, or hold a random subset. Several holds often make an offsite medium due."""
        held_labels = sorted(self.out_of_service_labels.intersection(self.get_rotation_labels()))
        labels = held_labels or self.rng.sample(
            self.get_rotation_labels(), self.rng.randint(1, len(self.config_values["media"]) - 2)
        )
        self.record_event("released" if held_labels else "held", *labels)
        self.out_of_service_labels ^= set(labels)
        self.coverage["held"] += 1

    def accept_config(self):
        """Accept the unchanged config. That recalculates past days, and must not free a used barcode."""
        if "days" not in self.config_values["offsite"]:  # without a courier, `accept` also recalculates past trips
            return
        newest_option = (
            ["--newest", self.newest_label] if "--newest" in invoke_cli("--config", self.config, "accept").text else []
        )
        result = invoke_cli("--config", self.config, "accept", "--yes", *newest_option)
        assert result.code == 0, result.text
        if "If it is not made today" in result.text and self.backup_dates.get(self.newest_label) != self.day:
            invoke_cli(*extract_commands(result.out)[-1])
        self.coverage["accept"] += 1

    def assert_archives_are_listed(self):
        listed_labels = {point.medium for point in self.rotation.restore_points()}
        assert self.archive_labels <= listed_labels or self.coverage["accept"], (
            f"{self.archive_labels - listed_labels} are no longer listed"
        )


def run_simulation(directory, seed):
    directory.mkdir()
    simulation = OffsiteSimulation(directory, seed)
    for _ in range(75):
        simulation.simulate_day()
    simulation.assert_archives_are_listed()
    return +simulation.coverage


def test_media_are_recalled_before_they_are_due_and_archives_are_retained(tmp_path, monkeypatch):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "")  # registers the variable for restoration
    assert run_simulation(tmp_path / "simulation", seed=1)["sent"]


@pytest.mark.slow
def test_media_are_recalled_before_they_are_due_and_archives_are_retained_for_all_seeds(tmp_path, monkeypatch):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "")
    coverage = assert_all_seeds_pass(run_simulation, tmp_path, SIMULATION_COUNT)
    assert EXPECTED_COVERAGE - coverage.keys() == set()
