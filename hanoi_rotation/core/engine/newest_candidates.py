"""The media that may have the newest backup while a question is open."""

from datetime import date
from typing import NamedTuple

from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.settings import DaySchedule


class NewestCandidates(NamedTuple):
    """The candidates of one unanswered question. They are protected until a later day ends with a backup."""

    labels: tuple[str, ...]
    question_day: date
    recording_day: date  # a question does not change the selection of earlier days

    def get_protected_labels(self, inventory: Inventory, day: date) -> frozenset[str]:
        """Return the labels to protect on `day`: the `labels` not reset in `inventory` since `question_day`."""
        if day < self.recording_day:
            return inventory.newest_candidates
        last_reset_dates = inventory.last_reset_dates
        return frozenset(label for label in self.labels if last_reset_dates.get(label, date.min) <= self.question_day)


def collect_newest_candidates(journal_index: JournalIndex, day_schedule: DaySchedule) -> dict[date, NewestCandidates]:
    """Return the candidates of each unanswered question in `journal_index`, by the day of the question.

    `day_schedule` maps the timestamp of a question to its `recording_day`.
    """
    return {
        day: NewestCandidates(question.candidates, day, day_schedule.get_rotation_day(question.at))
        for day, question in journal_index.questions.items()
        if question.candidates and day not in journal_index.recorded_days
    }
