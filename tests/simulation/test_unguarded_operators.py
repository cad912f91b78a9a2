"""An operator uses only the today page, or only the corrected wall calendar. The job does not check the label."""

import os
import re
from html import unescape

import pytest
from simulation.ground_truth import DAY, START, GroundTruth

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"),
    pytest.mark.usefixtures("no_fsync"),
]
SIMULATION_COUNT = int(os.environ.get("EVENT_SIMULATION_COUNT", "24")) // 6
MEDIA_LAYOUTS = [list("ABCDE"), [["A", "A2"], "B", "C", "D"]]


class UnguardedOperator:
    def __init__(self, ground_truth):
        self.ground_truth, self.offsite_labels = ground_truth, set()

    def execute_instructions(self, label, tasks):
        for task in tasks:
            if trip_match := re.match(r"(Send|Bring|Fetch) (\S+)", task):
                (self.offsite_labels.add if trip_match[1] == "Send" else self.offsite_labels.discard)(trip_match[2])
        assert label not in self.offsite_labels, (
            f"{self.ground_truth.day}: instructed to load {label}, which is offsite"
        )
        assert label is None or label != self.ground_truth.newest_label, (
            f"{self.ground_truth.day}: instructed to overwrite the newest backup"
        )
        return label


class TodayPageOperator(UnguardedOperator):
    def apply_corrections(self, receipt):
        pass

    def load_medium(self):
        page = self.ground_truth.load_rotation().page().replace("<wbr>", "")
        label_match, tasks = re.search('class="label".*?>(.*?)<', page), re.findall("<li>(.*?)<", page)
        return self.execute_instructions(label_match and label_match[1], map(unescape, tasks))


class WallCalendarOperator(UnguardedOperator):
    def __init__(self, ground_truth):
        super().__init__(ground_truth)
        self.reprint_calendar()

    def reprint_calendar(self):
        self.calendar_entries = {
            day.date: [day.medium, list(day.to_do)] for day in self.ground_truth.load_rotation().schedule()
        }

    def apply_corrections(self, receipt):
        if receipt is None:  # a config edit: the calendar is reprinted
            return self.reprint_calendar()
        for change in receipt.changes:
            self.calendar_entries.setdefault(change.date, [None, []])[0] = change.now
        for change in (change for change in receipt.errands if change.date < START + 300 * DAY):
            tasks = self.calendar_entries.setdefault(change.date, [None, []])[1]
            (tasks.remove if change.cancelled else tasks.append)(change.errand)
        return None

    def load_medium(self):
        return self.execute_instructions(*self.calendar_entries.get(self.ground_truth.day, (None, ())))


@pytest.mark.parametrize("seed", range(SIMULATION_COUNT))
@pytest.mark.parametrize("operator_class", [TodayPageOperator, WallCalendarOperator])
def test_unguarded_operator_never_loads_the_newest_or_an_offsite_medium(tmp_path, monkeypatch, operator_class, seed):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "")  # registers the variable for restoration
    config_values = {
        "media": MEDIA_LAYOUTS[seed % 2],
        "holidays": "DE-BY",
        "archive": {"every": "month"},
        "offsite": {"media": ["B", "C", "D"][seed % 3 :], "recall_days": [1, 1, 2, 0][seed % 4]},
    }
    ground_truth = GroundTruth(tmp_path, seed, config_values)
    operator, unreported_day, held_label = operator_class(ground_truth), None, None

    def record_event(*arguments, **options):
        operator.apply_corrections(ground_truth.load_rotation().record(*arguments, **options))

    while ground_truth.day < START + 70 * DAY:
        ground_truth.advance_clock("09:00")
        if unreported_day:
            record_event("missed", day=unreported_day)
        if ground_truth.sample_bool(0.06):
            record_event("released" if held_label else "held", label := held_label or ground_truth.rng.choice("ABCD"))
            held_label = None if held_label else label
        if ground_truth.sample_bool(0.05):
            ground_truth.config_values["closed"] = [
                *ground_truth.config_values.get("closed", []),
                ground_truth.day + ground_truth.rng.randint(1, 4) * DAY,
            ]
            ground_truth.save_config()
            ground_truth.load_rotation().today()
            operator.apply_corrections(None)
        ground_truth.advance_clock("16:00")
        due_label, is_absent = ground_truth.load_rotation().today().medium, ground_truth.sample_bool(0.12)
        label = None if is_absent or not due_label else operator.load_medium()
        ground_truth.advance_clock("21:00")
        unreported_day = ground_truth.day if due_label and not label and ground_truth.sample_bool(0.5) else None
        if label:
            ground_truth.write_medium(label, is_successful := not ground_truth.sample_bool(0.06))
            if not is_successful or label != due_label:
                record_event("done" if is_successful else "failed", label, day=ground_truth.day)
        elif due_label and not unreported_day:
            record_event("missed")
        ground_truth.day += DAY
    assert len(ground_truth.backup_dates) > 3
