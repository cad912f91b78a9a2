"""Random config edits and clock skew, with an operator who loads whichever medium is selected.

`PhysicalTapes` tracks the contents independently of the package. Most simulations record nothing. EDIT_SIMULATION_COUNT
sets the number of simulations. Each has 80 days.
"""

import copy
import os
import random
import re
import tomllib
from collections import Counter
from datetime import date, datetime, time, timedelta

import pytest
from harness.cli_harness import extract_commands, invoke_cli
from simulation.ground_truth import DAY, to_toml
from simulation.seed_runner import assert_all_seeds_pass

import hanoi_rotation

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]
SIMULATION_COUNT = int(os.environ.get("EDIT_SIMULATION_COUNT", "30"))
MEDIA_LAYOUTS = [list("ABCDE"), list("AB"), list("ABC"), list("BACDEF"), [["A", "A2"], "B", "C", "D"]]
WEEKDAY_SETTINGS = ["Mon-Fri", "Mon-Fri", "daily", "Mon, Wed, Fri", "Sun-Thu"]
ARCHIVE_SETTINGS = [
    False,
    {"every": "month"},
    *({"every": "month", "media": labels.split()} for labels in ("M1 M2 M3", "M2 M1 M3 M4")),
]
EXPECTED_COVERAGE = {
    *("never", "done", "started", "unapplied for two weeks", "applied in the first two weeks", "reverted"),
    *("suggested change", "accepted", "asked for the newest", "accept refused", "stopped", "recorded the last"),
    *("renamed", "undone", "slow clock", "compared", "archive"),
}


class PhysicalTapes:
    """The contents of each tape, keyed by its original label because a tape can be relabelled."""

    def __init__(self):
        self.backup_dates = {}  # by tape, oldest first
        self.original_labels = {}
        self.newest_label = self.newest_archive = None

    def get_original_label(self, label):
        return self.original_labels.get(label, label)

    def relabel_tape(self, old_label, new_label):
        self.original_labels[new_label] = self.get_original_label(old_label)

    def write_tape(self, label, day):
        original_label = self.get_original_label(label)
        assert original_label != next(reversed(self.backup_dates), None), f"{day}: {label} has the newest backup"
        assert original_label != self.newest_archive, f"{day}: {label} has the newest archive"
        assert not (label.startswith("ARCHIVE") and original_label in self.backup_dates), (
            f"{day}: {label} is a permanent archive"
        )
        self.backup_dates.pop(original_label, None)
        self.backup_dates[original_label], self.newest_label = day, label
        if label.startswith(("ARCHIVE", "M")):
            self.newest_archive = original_label

    @property
    def newest_day(self):
        return next(reversed(self.backup_dates.values()), None)


class ConfigEditSimulation:
    def __init__(self, directory, seed):
        self.rng, self.coverage, self.tapes = random.Random(seed), Counter(), PhysicalTapes()
        choose_item = self.rng.choice
        self.recording_mode = choose_item(["never", "never", "never", "done", "started"])
        self.query_time = choose_item(["16:00", "20:00", "21:00"])  # the backup time is 20:00
        self.day = choose_item([date(2027, 1, 4), date(2027, 1, 20)])
        self.config_values = {"name": "office", "start": self.day, "timezone": "Europe/Berlin"}
        self.config_values |= {
            "media": choose_item(MEDIA_LAYOUTS),
            "days": choose_item(WEEKDAY_SETTINGS),
            "archive": choose_item(ARCHIVE_SETTINGS),
        }
        self.applied_values = copy.deepcopy(self.config_values)  # the last config that was fully applied
        self.last_edit_day = None
        self.has_backdated_change = False
        self.config = directory / "config.toml"
        self.coverage[self.recording_mode] += 1
        self.save_config()
        self.set_clock("08:00")
        self.run_command("today")

    def sample_bool(self, probability):
        return self.rng.random() < probability

    def save_config(self):
        self.config.write_text("".join(f"{key} = {to_toml(value)}\n" for key, value in self.config_values.items()))

    def set_clock(self, time_of_day, offset_days=0):
        timestamp = datetime.combine(self.day + offset_days * DAY, time.fromisoformat(time_of_day))
        os.environ["HANOI_ROTATION_NOW"] = timestamp.isoformat()

    def run_command(self, *arguments):
        return invoke_cli("--config", self.config, *arguments)

    def run_suggested_command(self, command):
        result = invoke_cli(*command)
        assert result.code == 0, (command, result.text)
        return result

    def load_rotation(self):
        return hanoi_rotation.load(self.config)

    def simulate_day(self):
        self.set_clock("09:00")
        if self.sample_bool(0.09):
            self.run_admin_action()
        if self.recording_mode == "done" and not self.has_backdated_change and self.sample_bool(0.02):
            self.run_backup_with_fast_clock()
        else:
            self.run_backup()
        self.set_clock("22:00")
        if self.sample_bool(0.04):
            self.run_admin_action()
        self.day += DAY

    def run_backup(self):
        self.set_clock(self.query_time)
        rotation = self.load_rotation()
        verdict = rotation.may_write()
        if verdict.code == "newest-unknown":
            assert self.has_backdated_change, f"{self.day}: newest-unknown without a backdated [[change]]"
            self.resolve_newest_unknown()
            verdict = self.load_rotation().may_write()
        assert verdict.answer != "refused", f"{self.day}: {verdict.message}"
        today = rotation.today()
        assert verdict.medium == today.medium, f"{self.day}: may_write() and today() differ"
        if self.sample_bool(0.02):
            self.assert_output_formats_agree(verdict.medium)
        if verdict.medium:
            self.tapes.write_tape(verdict.medium, self.day)
            self.coverage["archive"] += today.archive
            self.record_backup(verdict.medium)

    def record_backup(self, label):
        if self.recording_mode == "done":
            self.load_rotation().record("done", label, day=self.day)
        elif self.recording_mode == "started":
            receipt = self.load_rotation().record("started", label)
            assert not (receipt.changes or receipt.errands), f"{self.day}: corrections before there is a result"
            self.set_clock("21:30")
            self.load_rotation().record("done")

    def assert_output_formats_agree(self, label):
        self.coverage["compared"] += 1
        date_options = ("--from", self.day, "--to", self.day)
        assert self.run_command("today", "--format", "label").out.strip() == (label or "")
        assert self.run_command("today", "--format", "json").json["medium"] == label
        if label:
            assert self.run_command("today", "--loaded", label).code == 0
            assert f"Load  {label} " in self.run_command("today").out
            assert f",{label}," in self.run_command("schedule", *date_options, "--format", "csv").out
            assert re.search(
                rf"SUMMARY:.*\b{label}\b", self.run_command("schedule", *date_options, "--format", "ics").out
            )

    def run_admin_action(self):
        """Edit the config, or randomly resolve an earlier edit that is not applied."""
        hint = self.poll_unapplied_edit()
        if hint is None:
            edits = (
                [self.make_renumbering_edit] * 5
                + [self.add_backdated_change] * 3
                + [self.edit_label, self.schedule_future_change, self.schedule_label_change]
            )
            self.rng.choice([*edits, self.query_with_slow_clock])()
            self.save_config()
            self.last_edit_day = self.day
            if self.sample_bool(0.5):  # otherwise the backup job is the first to load the edit
                self.poll_unapplied_edit()
        elif self.sample_bool(0.4):
            self.coverage["unapplied for two weeks"] += self.day - self.last_edit_day >= 14 * DAY
            self.rng.choice([self.revert_edit, self.apply_suggested_change, self.accept_edit, self.accept_edit])(hint)

    def poll_unapplied_edit(self):
        """Run `schedule` and answer its questions. Return its warnings if an edit is not applied, otherwise None."""
        warnings = self.run_command("schedule", "--to", self.day).err
        self.answer_questions_about_today(warnings)
        self.coverage["applied in the first two weeks"] += "replaces the schedule" in warnings
        if re.search("is not applied|is waiting", warnings):
            return warnings
        self.applied_values, self.has_backdated_change = copy.deepcopy(self.config_values), False
        return None

    def answer_questions_about_today(self, text):
        """Run the commands in `text` that record whether today's job ran, which is unknown after `backup_at`."""
        was_written = self.tapes.newest_day == self.day
        for done_hint, missed_hint in re.findall(rf"Was \S+ written on \w+ {self.day}\?\n(.*)\n(.*)", text):
            if was_written or self.is_job_finished:
                self.run_suggested_command(extract_commands(done_hint if was_written else missed_hint)[0])
        for line in text.splitlines():
            if "is not made today" in line and not was_written and self.is_job_finished:
                self.run_suggested_command(extract_commands(line)[0])

    @property
    def is_job_finished(self):
        return os.environ["HANOI_ROTATION_NOW"].endswith("22:00:00")

    def make_renumbering_edit(self):
        choose_item = self.rng.choice
        key, value = choose_item(
            [
                ("start", self.config_values["start"] + choose_item([-7, -1, 1, 2]) * DAY),
                ("first_number", choose_item([2, 3, 8])),
                ("days", choose_item(WEEKDAY_SETTINGS)),
                ("media", self.choose_media_layout()),
                ("media", self.rng.sample(self.config_values["media"], len(self.config_values["media"]))),
                ("archive", choose_item(ARCHIVE_SETTINGS)),
            ]
        )
        if key != "start" or all(change["from"] > value for change in self.config_values.get("change", ())):
            self.config_values[key] = value

    def choose_media_layout(self):
        """Return a random `media` value, or the current one after a relabelling, so that no old label is reused."""
        return self.config_values["media"] if self.tapes.original_labels else self.rng.choice(MEDIA_LAYOUTS)

    def relabel_random_medium(self, media):
        """Return `media` with one label replaced, or unchanged if a tape is already relabelled."""
        old_label = self.rng.choice([label for label in media if isinstance(label, str)])
        if self.tapes.original_labels:
            return media
        self.tapes.relabel_tape(old_label, f"{old_label}-new")
        self.coverage["renamed"] += 1
        return [f"{old_label}-new" if label == old_label else label for label in media]

    def edit_label(self):
        if "change" not in self.config_values:
            self.config_values["media"] = self.relabel_random_medium(self.config_values["media"])

    def schedule_label_change(self):
        if "change" not in self.config_values:
            self.add_change({"from": self.day + DAY, "media": self.relabel_random_medium(self.config_values["media"])})

    def schedule_future_change(self):
        self.add_change({"from": self.day + self.rng.randint(2, 6) * DAY, **self.choose_change()})

    def add_backdated_change(self):
        self.add_change({"from": self.day - self.rng.randint(1, 9) * DAY, **self.choose_change()})
        self.has_backdated_change = True

    def choose_change(self):
        choose_item = self.rng.choice
        return choose_item(
            [
                {"media": self.choose_media_layout()},
                {"days": choose_item(WEEKDAY_SETTINGS)},
                {"archive": choose_item(ARCHIVE_SETTINGS)},
            ]
        )

    def add_change(self, change):
        existing_changes = self.config_values.get("change", [])
        if change["from"] > max(
            [self.config_values["start"], *(existing_change["from"] for existing_change in existing_changes)]
        ):
            self.config_values["change"] = [*existing_changes, change]

    def revert_edit(self, hint):
        self.config_values = copy.deepcopy(self.applied_values)
        self.save_config()
        assert self.poll_unapplied_edit() is None
        self.coverage["reverted"] += 1

    def apply_suggested_change(self, hint):
        self.revert_edit(hint)
        if table_match := re.search(r"    \[\[change\]\]\n(    .*=.*\n)+", hint):
            self.add_change(tomllib.loads(table_match[0])["change"][0])
            self.save_config()
            assert self.poll_unapplied_edit() is None
            self.coverage["suggested change"] += 1

    def accept_edit(self, hint):
        """Run the `accept` command in `hint`, although the edited config does not describe the actual backups."""
        accept_commands = [command for command in extract_commands(hint) if "accept" in command]
        if not accept_commands:
            assert self.run_command("accept", "--yes").code == 2
            self.coverage["accept refused"] += 1
            return self.apply_suggested_change(hint)
        result = self.run_suggested_command(accept_commands[0])
        if "--newest" in result.text:
            assert self.run_command("accept", "--yes").code == 2
            result = self.run_suggested_command([*accept_commands[0], "--newest", self.tapes.newest_label or "A"])
            self.coverage["asked for the newest"] += 1
        if "Accepted" not in result.out:
            result = self.run_suggested_command(extract_commands(result.out)[-1])
        self.answer_questions_about_today(result.out)
        assert self.poll_unapplied_edit() is None
        self.coverage["accepted"] += 1
        return None

    def resolve_newest_unknown(self):
        self.coverage["stopped"] += 1
        hint = self.poll_unapplied_edit()
        if (
            self.sample_bool(0.5)
            and self.tapes.newest_day
            and self.tapes.newest_day >= self.config_values["change"][-1]["from"]
        ):
            self.load_rotation().record("done", self.tapes.newest_label, day=self.tapes.newest_day)
            self.coverage["recorded the last"] += 1
        else:
            self.rng.choice([self.revert_edit, self.accept_edit])(hint)

    def run_backup_with_fast_clock(self):
        """Run one backup with the clock skewed by +1 year. That day's label is not checked, but later labels are."""
        self.poll_unapplied_edit()
        self.set_clock("21:00", offset_days=self.rng.choice([364, 365, 371]))
        label = self.load_rotation().today().medium
        if not label or label.startswith(("ARCHIVE", "M")):
            return self.run_backup()
        self.load_rotation().record("done", label)
        original_label = self.tapes.get_original_label(label)
        self.tapes.backup_dates.pop(original_label, None)
        self.tapes.backup_dates[original_label], self.tapes.newest_label = self.day, label

        self.set_clock("21:30")
        result = self.run_command("today", "--format", "label")
        assert result.code == 2
        while undo_commands := [command for command in extract_commands(result.out + result.err) if "undo" in command]:
            result = self.run_suggested_command(undo_commands[0])
        self.coverage["undone"] += 1
        assert all(point.doubt for point in self.load_rotation().restore_points() if point.date == self.day)
        return None

    def query_with_slow_clock(self):
        """Skew the clock by -1 year, run the command that the error suggests, and assert an unchanged journal."""
        journal, now = self.config.with_suffix(".journal.jsonl"), os.environ["HANOI_ROTATION_NOW"]
        journal_bytes = journal.read_bytes()
        self.set_clock("12:00", offset_days=-365)
        self.run_suggested_command(extract_commands(self.run_command("today", "--format", "label").err)[-1])
        os.environ["HANOI_ROTATION_NOW"] = now
        assert journal.read_bytes() == journal_bytes, "records were cancelled without a preview"
        self.coverage["slow clock"] += 1


def run_simulation(directory, seed):
    directory.mkdir()
    simulation = ConfigEditSimulation(directory, seed)
    end_day = simulation.day + timedelta(days=80)
    while simulation.day < end_day:
        simulation.simulate_day()
    return +simulation.coverage


@pytest.mark.parametrize("seed", [1, 2])
def test_newest_backup_survives_random_config_edits(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "")  # registers the variable for restoration
    run_simulation(tmp_path / "simulation", seed)


@pytest.mark.slow
def test_newest_backup_survives_random_config_edits_for_all_seeds(tmp_path, monkeypatch):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "")
    coverage = assert_all_seeds_pass(run_simulation, tmp_path, SIMULATION_COUNT)
    assert EXPECTED_COVERAGE - coverage.keys() == set()
