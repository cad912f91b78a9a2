"""Lists of barcoded archive tapes under random failures, records, edits and journal losses.

`ArchiveSimulation` tracks the contents of each tape independently of the package, and checks each write decision
against them. ARCHIVE_SIMULATION_COUNT sets the number of seeds.
"""

import os
import random
from collections import Counter
from datetime import date

import pytest
from simulation.ground_truth import DAY, to_toml
from simulation.seed_runner import assert_all_seeds_pass

import hanoi_rotation
from hanoi_rotation.core.updates.record_builders import RecordRequest
from hanoi_rotation.persistence.rotation_store import add_requested_record
from hanoi_rotation.persistence.time_source import create_time_source
from hanoi_rotation.rotation_service import open_rotation_store

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]
SIMULATION_COUNT = int(os.environ.get("ARCHIVE_SIMULATION_COUNT", "100"))
BACKUP_DAY_COUNT = 11
START = date(2027, 1, 23)
ARCHIVE_INTERVAL = 36 * DAY  # the maximum interval between monthly archives
ROTATION_LABELS = list("ABC")
# Few backup days per month, so that each simulation has several archives.
DAY_RULES = [
    "FREQ=MONTHLY;BYMONTHDAY=1,2,-1",
    "FREQ=MONTHLY;BYMONTHDAY=1,-2,-1",
    "FREQ=MONTHLY;BYMONTHDAY=2,9,25",
    "Fri",
]
EXPECTED_COVERAGE = {
    *("done", "assumed", "missed", "failed", "failed and lost", "done and failed", "started", "unrecorded", "late"),
    *("other scratch label", "closed afterwards", "ordinary medium", "generated label", "month", "quarter", "year"),
    *(
        "add_label",
        "remove_label",
        "relist_label",
        "shuffle_archive_labels",
        "accept_edit",
        "lose_tape",
        "replace_tape",
    ),
    *(
        "record_and_undo_missed",
        "record_and_undo_done",
        "record_and_undo_blank",
        "blank",
        "blank refused",
        "accept --newest",
    ),
    *("journal lost with id", "journal lost without id", "list accepted"),
}


def is_generated_label(label):
    """Return whether `label` is generated from a tier's label pattern, such as month-2027-01."""
    return "-" in label


class ArchiveSimulation:
    def __init__(self, directory, seed):
        self.rng, self.coverage, self.trace = random.Random(seed), Counter(), []
        self.config, self.day = directory / "config.toml", START
        self.archive_dates = {}  # by label: the complete archives that are, or were, recorded or assumed
        self.journaled_labels = set()  # keys of `archive_dates` that are in the current journal
        self.unjournaled_labels = set()  # keys of `archive_dates` that were only in a deleted journal
        self.written_labels = set()  # the archive tapes that are not blank
        self.scratch_labels = set()  # blank tapes that must be scratch according to the current journal
        self.lost_labels = set()
        self.removed_labels = []  # removed from a list since the current journal was created
        self.newest_label = None  # of the last backup that the current journal records or assumes
        self.label_count = 0
        self.journal_required_until = date.min  # the last day on which the config omits a written archive
        periods = self.rng.choice([["month"], ["month"], ["month", "quarter"], ["month", "quarter", "year"]])
        self.tiers = [{"every": period, "label": f"{period}-%Y-%m"} for period in periods]
        self.day = START + self.rng.choice([0, 273]) * DAY  # the later start reaches the end of the year
        self.config_values = {
            "name": "shop",
            "start": self.day,
            "timezone": "Europe/Berlin",
            "media": ROTATION_LABELS,
            "days": self.rng.choice(DAY_RULES),
            "archive": self.tiers,
            **({"id": "the-shop"} if seed % 2 else {}),
            **({"track_from": self.day} if seed % 4 > 1 else {}),
        }
        for tier in self.tiers:
            if self.sample_bool(0.8):
                self.create_label_list(tier)
        self.set_clock("08:00")
        self.save_config()
        self.load_rotation().today()

    @property
    def is_tracked(self):
        return self.config_values.get("track_from", date.max) <= self.day

    @property
    def label_lists(self):
        return [tier["media"] for tier in self.tiers if "media" in tier]

    @property
    def listed_labels(self):
        return [label for labels in self.label_lists for label in labels]

    def sample_bool(self, probability):
        return self.rng.random() < probability

    def choose_or_none(self, items):
        return self.rng.choice(items) if items else None

    def log_step(self, step):
        self.trace.append(f"{os.environ['HANOI_ROTATION_NOW']} {step}")

    def set_clock(self, time_of_day):
        os.environ["HANOI_ROTATION_NOW"] = f"{self.day}T{time_of_day}"

    def save_config(self):
        lines = [f"{key} = {to_toml(value)}" for key, value in self.config_values.items()]
        self.config.write_text("\n".join(lines))
        self.log_step("; ".join(lines[4:]))

    def load_rotation(self):
        return hanoi_rotation.load(self.config)

    def open_store(self):
        """Return the `RotationStore`. Writes bypass `Rotation`, because building receipts would double the run time."""
        return open_rotation_store(self.config, create_time_source(None))

    def record_event(self, event, *labels, day=None):
        self.log_step(f"record {event} {' '.join(labels)} {day or ''}")
        with self.open_store().open_transaction() as transaction:
            return add_requested_record(transaction, RecordRequest(event, labels, transaction.origin, day))

    def create_label(self):
        self.label_count += 1
        self.scratch_labels.add(label := f"{self.label_count:03}L8")
        return label

    def create_label_list(self, tier):
        tier |= {"reuse": False, "media": [self.create_label() for _ in range(self.rng.randint(1, 5))]}

    def simulate_backup_days(self):
        """Simulate `BACKUP_DAY_COUNT` backup days, with random administrator actions before and after each job."""
        for _ in range(BACKUP_DAY_COUNT):
            self.day += DAY
            self.set_clock("08:00")
            if self.sample_bool(0.35):
                self.run_admin_action()
            self.day = self.load_rotation().next_backup(self.day - DAY).date
            self.set_clock("19:00")
            self.run_backup()
            if os.environ["HANOI_ROTATION_NOW"].startswith(str(self.day)) and self.sample_bool(0.15):
                self.set_clock("23:00")
                self.run_admin_action()
        self.assert_archives_are_listed()

    def assert_safe_to_write(self, label):
        assert label not in self.archive_dates, (
            f"{label} is approved, and has the archive of {self.archive_dates[label]}"
        )
        assert label != self.newest_label, f"{label} is approved, and has the newest backup"
        assert label not in self.lost_labels, f"{label} is approved, and is lost"

    def assert_archives_are_listed(self):
        """Assert that each archive in the current journal is a restore point, and that no scratch tape is one."""
        points = self.load_rotation().restore_points()
        expected_points = {(label, self.archive_dates[label]) for label in self.journaled_labels - self.lost_labels}
        missing_points = expected_points - {(point.medium, point.date) for point in points}
        assert not missing_points, f"{missing_points} are not restore points"
        listed_blank_labels = self.scratch_labels & {point.medium for point in points}
        assert not listed_blank_labels, f"{listed_blank_labels} are blank, and are restore points"

    def select_label(self):
        """Return the label that the operator loads, after checking the write decisions for the other tapes."""
        rotation = self.load_rotation()
        verdict = rotation.may_write()
        label = verdict.medium
        self.log_step(f"approved {label}")
        assert label, f"no medium is approved: {verdict.message}"
        self.assert_safe_to_write(label)
        for archive_label in self.rng.sample(sorted(self.archive_dates), min(2, len(self.archive_dates))):
            assert not rotation.may_write(archive_label), f"--loaded {archive_label} is approved, and has an archive"
        tier = next((tier for tier in self.tiers if label.startswith(f"{tier['every']}-")), {})
        if "media" not in tier:
            return label
        unused_labels = self.scratch_labels.intersection(tier["media"]) - self.lost_labels
        assert label in self.written_labels or not unused_labels, (
            f"{label} is due, although {unused_labels} are scratch"
        )
        if not self.is_tracked or self.sample_bool(0.3):
            self.coverage["generated label"] += 1
            return label
        rotation_label = next(filter(rotation.may_write, ROTATION_LABELS), None)
        assert rotation_label, "a tracked backup day is refused for lack of a label"
        self.assert_safe_to_write(rotation_label)
        self.coverage["ordinary medium"] += 1
        return rotation_label

    def write_tape(self, label, *, is_journaled):
        """Write today's backup to `label`. `is_journaled` is whether the journal records or assumes its success."""
        if is_journaled:
            self.newest_label = label
        if label in ROTATION_LABELS:
            return
        self.written_labels.add(label)
        self.scratch_labels.discard(label)
        if is_journaled:
            self.archive_dates[label] = self.day
            self.journaled_labels.add(label)
            self.coverage.update(tier["every"] for tier in self.tiers if label in tier.get("media", ()))

    def run_backup(self, attempt_index=0):
        """Run today's job with a random outcome, and add that outcome's records. `attempt_index` is 1 for a retry."""
        label = self.select_label()
        is_archive = label not in ROTATION_LABELS
        self.set_clock(f"21:{attempt_index}0")
        outcomes = ["done"] if self.is_tracked or attempt_index else ["done", "assumed", "assumed"]
        if not attempt_index and self.sample_bool(0.5 if is_archive else 0.1):
            outcomes = ["missed", "failed", "late"]
            outcomes += ["started", "unrecorded"] if self.is_tracked else ["closed afterwards"]
            outcomes += ["failed and lost", "done and failed", "other scratch label"] * is_archive
        outcome = self.rng.choice(outcomes)
        self.coverage[outcome] += is_archive
        self.log_step(f"{outcome}: {label}")
        match outcome:
            case "assumed":
                self.write_tape(label, is_journaled=True)
            case "done" | "late" | "other scratch label":
                self.record_success(label, outcome)
            case "missed":
                self.record_event("missed", day=self.day)
            case "started" | "unrecorded":
                self.write_tape(label, is_journaled=False)
                if outcome == "started":
                    self.record_event("started", label, day=self.day)
            case "closed afterwards":
                self.close_day_retroactively(label)
            case _:
                self.record_failure(label, outcome)

    def record_success(self, label, outcome):
        if outcome == "other scratch label":
            labels = next((labels for labels in self.label_lists if label in labels), [])
            label = self.choose_or_none(sorted(self.scratch_labels.intersection(labels) - self.lost_labels)) or label
        self.write_tape(label, is_journaled=True)
        backup_day = self.day
        if outcome == "late":
            self.day += DAY
            self.set_clock("07:00")
        self.record_event("done", label, day=backup_day)
        self.day = backup_day

    def record_failure(self, label, outcome):
        if outcome == "done and failed":
            self.record_event("done", label, day=self.day)
        self.record_event("failed", label, day=self.day)
        if outcome == "failed and lost" and not is_generated_label(label):
            self.record_event("lost", label)
            self.lost_labels.add(label)
        if self.sample_bool(0.5):
            self.run_backup(attempt_index=1)

    def close_day_retroactively(self, label):
        """Write `label`, and erroneously add the day to `closed` on the next day. The resulting question stays open."""
        self.write_tape(label, is_journaled=True)
        self.journal_required_until = max(self.journal_required_until, self.day + ARCHIVE_INTERVAL)
        self.config_values["closed"] = [*self.config_values.get("closed", []), self.day]
        self.day += DAY
        self.set_clock("07:00")
        self.save_config()
        self.load_rotation().today()
        self.day -= DAY

    def run_admin_action(self):
        action = self.rng.choice(
            [
                *(self.add_label, self.add_label, self.remove_label, self.relist_label, self.shuffle_archive_labels),
                *(self.accept_edit, self.accept_edit, self.lose_tape, self.replace_tape),
                *(self.delete_journal, self.delete_journal),
                *(
                    self.record_and_undo_missed,
                    self.record_and_undo_done,
                    self.record_and_undo_blank,
                    self.record_blank_tapes,
                ),
            ]
        )
        self.log_step(action.__name__)
        action()
        self.assert_archives_are_listed()

    def apply_list_edit(self, coverage_key):
        self.save_config()
        self.coverage[coverage_key] += 1

    def add_label(self):
        if labels := self.choose_or_none(self.label_lists):
            labels.insert(self.rng.randint(0, len(labels)), self.create_label())
            self.apply_list_edit("add_label")

    def remove_label(self):
        if labels := self.choose_or_none([labels for labels in self.label_lists if len(labels) > 1]):
            self.removed_labels.append(labels.pop(self.rng.randrange(len(labels))))
            self.apply_list_edit("remove_label")

    def relist_label(self):
        """Insert a removed label, which may have an archive, at index 0 of a random tier's list."""
        if not self.removed_labels:
            self.remove_label()
            self.load_rotation().today()
        if self.removed_labels:
            self.rng.choice(self.label_lists).insert(0, label := self.removed_labels.pop())
            if label in self.written_labels:  # its new list may cover no past archive day
                self.journal_required_until = date.max
            self.apply_list_edit("relist_label")

    def shuffle_archive_labels(self):
        if labels := self.choose_or_none(self.label_lists):
            self.rng.shuffle(labels)
            self.apply_list_edit("shuffle_archive_labels")

    def accept_edit(self):
        """Make an edit that recalculates past days, and accept it."""
        edits = [
            ("days", self.rng.choice(DAY_RULES)),
            ("first_number", self.rng.randint(2, 8)),
            ("track_from", self.day - self.rng.randint(0, 40) * DAY),
            ("start", self.config_values["start"] - self.rng.choice([7, 35]) * DAY),
        ]
        tier = next((tier for tier in self.tiers if "media" not in tier), None)
        if tier and self.sample_bool(0.6):
            self.create_label_list(tier)
            self.coverage["list accepted"] += 1
        else:
            key, self.config_values[key] = self.rng.choice(edits)
            if key == "days":
                self.journal_required_until = max(self.journal_required_until, self.day + ARCHIVE_INTERVAL)
        self.save_config()
        self.coverage["accept_edit"] += 1
        try:
            self.open_store().apply_config_to_past(should_save=True, newest_label=None)
        except hanoi_rotation.UsageError as error:
            assert "--newest" in str(error), error
            self.log_step(f"accept --newest {self.newest_label}")
            self.open_store().apply_config_to_past(should_save=True, newest_label=self.newest_label or "A")
            self.coverage["accept --newest"] += 1
        self.handle_labels_in_doubt()

    def handle_labels_in_doubt(self):
        """Remove the labels in doubt from `scratch_labels`, and randomly call `record_blank_tapes`."""
        self.scratch_labels -= {medium.label for medium in self.load_rotation().media() if medium.doubt}
        if self.sample_bool(0.6):
            self.record_blank_tapes()

    def delete_journal(self):
        """Delete the journal, unless an existing archive cannot be inferred from the config alone.

        Without an `id`, that includes today's archive under a generated label, because today's job may be the first.
        """
        is_generated_today = (
            any(map(is_generated_label, self.archive_dates)) and self.day in self.archive_dates.values()
        )
        if self.day <= self.journal_required_until or (is_generated_today and "id" not in self.config_values):
            return
        self.config.with_suffix(".journal.jsonl").unlink()
        self.coverage[f"journal lost {'with' if 'id' in self.config_values else 'without'} id"] += 1
        self.unjournaled_labels = set(self.archive_dates)
        self.journaled_labels, self.removed_labels, self.newest_label = set(), [], None
        if "id" in self.config_values:
            self.open_store().apply_config_to_past(should_save=True, newest_label=None)
        self.handle_labels_in_doubt()
        for label in sorted(self.lost_labels.intersection(self.listed_labels)):
            self.record_event("lost", label)

    def record_blank_tapes(self):
        """Record the unwritten tapes as blank, and assert that `record blank` is refused for a journaled archive."""
        unavailable_labels = self.written_labels | self.lost_labels
        if labels := [label for label in self.listed_labels if label not in unavailable_labels]:
            self.record_event("blank", *labels)
            self.scratch_labels.update(labels)
            self.coverage["blank"] += 1
        if label := self.choose_or_none(sorted(self.journaled_labels)):
            with pytest.raises(hanoi_rotation.UsageError):
                self.record_event("blank", label)
            self.coverage["blank refused"] += 1

    def lose_tape(self):
        labels = [label for label in self.listed_labels if label not in self.lost_labels and label != self.newest_label]
        if label := self.choose_or_none(labels):
            self.record_event("lost", label)
            self.lost_labels.add(label)
            self.coverage["lose_tape"] += 1

    def replace_tape(self):
        """Record a random archive tape as replaced. Its label must remain marked as used."""
        labels = self.journaled_labels.intersection(self.listed_labels) - self.lost_labels - {self.newest_label}
        if label := self.choose_or_none(sorted(labels)):
            self.record_event("replaced", label)
            self.journaled_labels.remove(label)
            self.coverage["replace_tape"] += 1

    def record_and_undo_event(self, event, *labels, **options):
        append_result = self.record_event(event, *labels, **options)
        if append_result.is_saved:
            self.record_event("undo", append_result.record.id)
            self.coverage[f"record_and_undo_{event}"] += 1

    def record_and_undo_missed(self):
        assumed_points = [point for point in self.load_rotation().restore_points() if point.status == "assumed"]
        if point := self.choose_or_none([point for point in assumed_points if point.medium in self.journaled_labels]):
            self.record_and_undo_event("missed", day=point.date)

    def record_and_undo_done(self):
        label = self.choose_or_none(sorted(self.scratch_labels.intersection(self.listed_labels) - self.lost_labels))
        if label and self.archive_dates:
            self.record_and_undo_event("done", label, day=max(self.archive_dates.values()))

    def record_and_undo_blank(self):
        labels = self.unjournaled_labels.intersection(self.listed_labels) - self.lost_labels
        if label := self.choose_or_none(sorted(labels)):
            self.record_and_undo_event("blank", label)


def run_simulation(directory, seed):
    """Simulate `seed` in `directory`, and return the coverage. An exception gets the trace as its notes."""
    directory.mkdir()
    simulation = ArchiveSimulation(directory, seed)
    try:
        simulation.simulate_backup_days()
    except BaseException as error:
        for step in simulation.trace:
            error.add_note(step)
        raise
    return +simulation.coverage


@pytest.mark.slow
def test_permanent_archive_is_never_approved(tmp_path, monkeypatch):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "")  # registers the variable for restoration
    coverage = assert_all_seeds_pass(run_simulation, tmp_path, SIMULATION_COUNT)
    assert EXPECTED_COVERAGE - coverage.keys() == set()
