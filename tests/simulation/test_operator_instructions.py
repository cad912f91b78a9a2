"""Operators who execute the today page or the wall calendar literally, and have no other information.

The backup job overwrites the loaded medium and records nothing. The administrator records only what the job's mail or
the operator reports. `PhysicalMedia` checks each instruction against the contents and location of each medium.
"""

import random
import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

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
CONFIG_TABLES = '[offsite]\nmedia = ["C", "D", "E"]\n[archive]\nevery = "month"'
HOLIDAYS = [date(2026, 1, 21), date(2026, 2, 16), date(2026, 2, 17), date(2026, 3, 12), date(2026, 4, 3)]


def list_weekdays(day_count):
    days = (START + timedelta(days=number) for number in range(day_count))
    return [day for day in days if day.weekday() < 5]


def write_offsite_config(harness, closed_days=(), **config_values):
    return harness.write_config(
        CONFIG_TABLES, closed=f"[{', '.join(map(str, [*HOLIDAYS, *closed_days]))}]", **config_values
    )


class Operator:
    """The operator of a rotation with a journal. Subclasses implement `read_instructions`."""

    def __init__(self, harness, seed, removed_pattern=None):
        self.harness, self.rng, self.media = write_offsite_config(harness), random.Random(seed), PhysicalMedia()
        self.removed_pattern = removed_pattern  # a regex for text to remove from the instructions
        self.unreported_absence = None
        self.coverage = set()  # names of the branches that were exercised
        harness.export_calendar()

    def sample_bool(self, probability):
        return self.rng.random() < probability

    def record_event(self, day, time_of_day, *arguments):
        self.harness.record_event(f"{day}T{time_of_day}", *arguments)

    def simulate_days(self, day_count):
        for day in list_weekdays(day_count):
            self.run_admin_actions(day)
            if self.sample_bool(0.5 if day in HOLIDAYS else 0.15):
                self.unreported_absence = None if day in HOLIDAYS else day
            else:
                text = self.read_instructions(day)
                self.execute_instructions(re.sub(self.removed_pattern, "", text) if self.removed_pattern else text, day)
        return self

    def run_admin_actions(self, day):
        """At 07:00 on `day`, record an unreported absence. Then release all holds, or randomly hold media."""
        if self.unreported_absence:
            self.record_event(day, "07:00", "missed", "--date", self.unreported_absence)
            self.unreported_absence = None
        if self.media.held_labels:
            self.record_event(day, "07:10", "released", "--all")
            self.media.held_labels = set()
        elif self.sample_bool(0.08):
            self.media.held_labels = set(self.rng.choice(["A", "B", "ABCDE"]))
            self.record_event(day, "07:10", "held", *sorted(self.media.held_labels))

    def execute_instructions(self, text, day):
        self.media.apply_trip_tasks(text)
        label, must_report = re.match(f"(?:Load {LABEL_PATTERN})?", text)[1], "tell the administrator" in text
        if fetch_match := re.search(f"Fetch {LABEL_PATTERN} .*? If you cannot, (?:load {LABEL_PATTERN}|ask)", text):
            self.coverage.add("fetch")
            if self.sample_bool(0.5):
                self.media.offsite_labels.discard(label)
            elif fetch_match[2]:
                label = fetch_match[2]
            else:
                return self.escalate_to_admin(day)
        if label:
            self.media.assert_safe_to_load(label, day)
            self.run_backup(label, day, should_report=must_report)
        elif "Ask the administrator" in text:
            self.escalate_to_admin(day)
        return None

    def escalate_to_admin(self, day):
        """Query the due label for `day`, fetch the medium if it is offsite, and write and record the backup."""
        self.coverage.add("ask")
        self.media.apply_trip_tasks(" ".join(self.harness.get_today_json(f"{day}T10:00")["to_do"]))
        exit_code, label = self.harness.get_due_label(f"{day}T10:00")
        if exit_code == 0:
            self.media.offsite_labels.discard(label)
            self.media.assert_safe_to_load(label, day)
            self.run_backup(label, day, should_report=True)

    def run_backup(self, label, day, should_report):
        if self.sample_bool(0.06):
            self.media.backup_dates.pop(label, None)
            self.record_event(day, "21:00", "failed", label)
            return
        self.media.write_medium(label, day)
        if should_report:
            self.record_event(day, "21:00", "done", label)


class TodayPageOperator(Operator):
    """An operator who reads the today page, which is stale on days when the job that generates it does not run."""

    page = None

    def read_instructions(self, day):
        if self.page is None or not self.sample_bool(0.15):
            self.page = self.harness.run_with_now_option(f"{day}T08:00", "today", "--format", "html").out
        now = datetime.combine(day, time(9), ZoneInfo("Europe/Berlin")).timestamp()
        state = "fresh" if now < int(re.search(r'now < (\d+) \? "fresh"', self.page)[1]) else "stale"
        self.coverage.add(state)
        return extract_page_instructions(self.page, state)


class WallCalendarOperator(Operator):
    """An operator who reads the wall calendar, which is reprinted after each record and after its last day."""

    cells = None

    def record_event(self, day, time_of_day, *arguments):
        super().record_event(day, time_of_day, *arguments)
        self.cells = None

    def read_instructions(self, day):
        if not self.cells or "has ended" in self.cells.get(day, "has ended"):
            _, self.cells = render_wall_calendar(self.harness, day)
        return self.cells[day]


class JournalFreeOperator:
    """An operator who reads only the wall calendar, and reports missed days if its summary page requires that."""

    def __init__(self, harness, absences, removed_pattern=None):
        self.harness = write_offsite_config(harness, journal="false")
        self.absences = absences
        self.media = PhysicalMedia()
        self.summary_page, self.cells = render_wall_calendar(harness, START)
        self.summary_page = re.sub(removed_pattern, "", self.summary_page) if removed_pattern else self.summary_page

    def simulate_days(self, day_count):
        missed_days = []
        for day in list_weekdays(day_count):
            if day in self.absences:
                missed_days.append(day)
            elif self.cells[day].startswith("Load"):
                if missed_days and "tell the administrator the day" in self.summary_page:
                    self.reprint_calendar(day)
                missed_days, label = [], self.get_calendar_label(day)
                self.media.apply_trip_tasks(self.cells[day])
                unusable_labels = {self.media.newest_label, *self.media.offsite_labels}
                label = next(
                    candidate
                    for candidate in (label, *extract_substitutes(self.summary_page))
                    if candidate not in unusable_labels
                )
                self.media.assert_safe_to_load(label, day)
                self.media.write_medium(label, day)
        return self

    def get_calendar_label(self, day):
        return self.cells[day].split()[1]

    def reprint_calendar(self, day):
        """Write a missed archive on `day`, add other absences to `closed`, reprint, and fetch the due medium."""
        closed_days = []
        for absence in self.absences:
            if "Archive backup." in self.cells[absence]:
                self.media.write_medium(self.get_calendar_label(absence), day)
            else:
                closed_days.append(absence)
        write_offsite_config(self.harness, closed_days, journal="false")
        _, self.cells = render_wall_calendar(self.harness, day)
        self.media.offsite_labels.discard(self.get_calendar_label(day))


@pytest.mark.parametrize("operator_class", [TodayPageOperator, WallCalendarOperator])
def test_invariants_hold_for_a_month_of_random_failures(harness, no_fsync, operator_class):
    assert len(operator_class(harness, seed=0).simulate_days(day_count=33).media.backup_dates) >= 5


@pytest.mark.slow
@pytest.mark.parametrize("operator_class", [TodayPageOperator, WallCalendarOperator])
def test_invariants_hold_under_random_failures_for_all_seeds(harness, no_fsync, operator_class):
    coverage = set()
    for seed in range(1, 9):
        harness.journal.unlink(missing_ok=True)
        coverage |= operator_class(harness, seed).simulate_days(day_count=95).coverage
    assert coverage >= ({"fetch", "ask", "fresh", "stale"} if operator_class is TodayPageOperator else {"fetch", "ask"})


@pytest.mark.slow
def test_invariants_are_violated_if_the_page_omits_the_instruction_to_report(harness, no_fsync):
    with pytest.raises(InvariantViolation):
        for seed in range(1, 9):
            harness.journal.unlink(missing_ok=True)
            TodayPageOperator(harness, seed, removed_pattern="tell the administrator").simulate_days(day_count=95)


def get_archive_labels(operator):
    return [label for label in operator.media.backup_dates if label.startswith("ARCHIVE")]


@pytest.mark.slow
@pytest.mark.parametrize("absence_length", [1, 2])
def test_missed_days_without_a_journal_keep_the_invariants_and_every_archive(harness, absence_length):
    days = [day for day in list_weekdays(40) if day not in HOLIDAYS]
    for first_index in range(len(days)):
        absences = days[first_index : first_index + absence_length]
        operator = JournalFreeOperator(harness, absences).simulate_days(day_count=62)
        assert len(get_archive_labels(operator)) == 2, days[first_index]


def test_missed_archive_without_a_journal_is_made_only_with_the_instruction_to_report(harness):
    missed_day = date(2026, 1, 30)
    assert len(get_archive_labels(JournalFreeOperator(harness, [missed_day]).simulate_days(day_count=33))) == 1
    operator = JournalFreeOperator(harness, [missed_day], removed_pattern="tell the administrator")
    assert get_archive_labels(operator.simulate_days(day_count=33)) == []
