"""The simulated state, independent of the package: the time, the config file and the contents of each medium."""

import json
import os
import random
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from harness.cli_harness import invoke_cli

import hanoi_rotation

START = date(2026, 1, 5)
DAY = timedelta(1)


def to_toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {to_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(to_toml, value)) + "]"
    return str(value) if isinstance(value, date) else json.dumps(value)


def has_open_question(verdict):
    """Return whether `verdict` asks the user whether a backup was made."""
    return any("?\n" in text for text in (verdict.message, *verdict.warnings))


class GroundTruth:
    def __init__(self, directory, seed, config_values):
        self.rng, self.coverage = random.Random(seed), Counter()
        self.config = directory / "office.toml"
        self.config_values = {
            "name": "office",
            "start": START,
            "timezone": "Europe/Berlin",
            "backup_at": "20:00",
            **config_values,
        }
        self.day, self.now = START, datetime(2026, 1, 5, 6, 30, tzinfo=UTC)
        self.backup_dates = {}  # label: its backup dates. The newest backup's label is last.
        self.written_labels = set()  # every label that has had a write, successful or not
        self.out_of_service_states = {}  # label: "held" or "lost"
        self.pending_records = []  # (day, event, labels) to be recorded late
        self.is_newest_known = True  # False from the loss of the journal to the next backup
        self.is_journal_lost = False
        self.last_job_day = None
        self.backups_by_day = {}  # day: the backups that existed at its end
        self.journal_copy = None  # (journal bytes, the regular backups recorded after the copy)
        self.unapplied_edits = {}  # config values that would renumber past days
        self.save_config()
        self.advance_clock()

    @property
    def journal(self):
        return self.config.with_suffix(".journal.jsonl")

    @property
    def newest_label(self):
        return next(reversed(self.backup_dates), None)

    def sample_bool(self, probability):
        return self.rng.random() < probability

    def save_config(self, path=None, overrides=()):
        config_values = {**self.config_values, **self.unapplied_edits, **dict(overrides)}
        (path or self.config).write_text("".join(f"{key} = {to_toml(value)}\n" for key, value in config_values.items()))

    def advance_clock(self, time_of_day=None):
        """Advance the clock by one minute, or to `time_of_day` on the current backup day if that is later."""
        self.now += timedelta(minutes=1)
        if time_of_day:
            time_of_day = time.fromisoformat(time_of_day)
            local_time = datetime.combine(
                self.day + DAY * (time_of_day.hour < 5), time_of_day, ZoneInfo(self.config_values["timezone"])
            )
            self.now = max(self.now, local_time.astimezone(UTC))
        self.set_clock(self.now)

    def set_clock(self, timestamp):
        os.environ["HANOI_ROTATION_NOW"] = timestamp.isoformat()

    def load_rotation(self):
        return hanoi_rotation.load(self.config)

    def run_command(self, *arguments):
        return invoke_cli("--config", self.config, *arguments)

    def run_suggested_command(self, command):
        result = invoke_cli(*command)
        assert result.code == 0, (command, result.text)
        self.coverage["hint"] += 1
        return result

    def get_past_days(self, excluded_day=None):
        """Return (label, status) by date for the last 40 days, except days off and `excluded_day`."""
        days = self.load_rotation().schedule(max(START - DAY, self.day - 40 * DAY), self.day - DAY)
        return {day.date: (day.medium, day.status) for day in days if day.date != excluded_day and day.status != "off"}

    def record_event(self, event, *labels, day=None, **options):
        past_days = self.get_past_days(day) if event != "done" or self.sample_bool(0.1) else None
        receipt = self.load_rotation().record(event, *labels, day=day, **options)
        assert past_days is None or self.get_past_days(day) == past_days, (
            f"{event} changed {past_days.items() ^ self.get_past_days(day).items()}"
        )
        self.coverage[event] += 1
        self.journal_copy = None
        return receipt

    def write_medium(self, label, is_successful=True):
        self.written_labels.add(label)
        self.backup_dates.pop(label, None)
        if is_successful:
            self.backup_dates[label] = [self.day]
            self.is_newest_known = True

    def append_backup(self, label):
        self.backup_dates[label] = [*self.backup_dates.pop(label, []), self.day]

    def get_backups(self):
        return {(label, day) for label, days in self.backup_dates.items() for day in days}

    def assert_safe_to_write(self, label):
        if not self.pending_records:
            assert label not in self.out_of_service_states, "a medium out of service was approved"
            assert label != self.newest_label or not self.is_newest_known, "the newest backup was approved"
            is_permanent_archive = label.startswith("ARCHIVE") and label in self.backup_dates
            assert not is_permanent_archive, "an archive was approved again"
            if label in ("M1", "M2") and label in self.backup_dates and not self.is_journal_lost:
                self.coverage["reused"] += 1
                archive_date = self.backup_dates[label][0]
                assert archive_date.month != self.day.month or archive_date.day < 20, "an archive was reused early"
            assert not label.startswith("SPARE"), "a medium outside the rotation was selected"

    def assert_restore_points_match(self, expect_complete=True):
        """Assert that each confirmed restore point exists and, if `expect_complete` is true, that each backup is
        listed.
        """
        points = self.load_rotation().restore_points()
        actual_backups = self.get_backups()
        confirmed_backups = {(point.medium, point.date) for point in points if point.doubt is None}
        assert confirmed_backups <= actual_backups, f"{self.day}: a confirmed restore point does not exist"
        if expect_complete and not self.is_journal_lost:
            assert {(point.medium, point.date) for point in points} == actual_backups, self.day
