"""`Day` and `Verdict`, the public results that have English sentences. Their fields are JSON keys and CSV columns."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from hanoi_rotation.core.queries.reasons import Answer, WriteDecision
from hanoi_rotation.core.queries.schedule import DayFields, ScheduledDay
from hanoi_rotation.text.day_messages import format_reason, format_task, format_write_decision
from hanoi_rotation.text.language import ENGLISH


@dataclass(frozen=True)
class Day(DayFields[str]):
    """One date of the schedule, with its reason and operator tasks in English."""

    code: str  # the code of `reason`
    destroys: tuple[date, ...]  # every backup that this write destroys, oldest first
    to_do: tuple[str, ...]  # the operator tasks

    def errands(self) -> list[str]:
        """Return the instructions for `retry` and `to_do`: the operator tasks other than loading the medium."""
        return [*([f"To try again today, use {self.retry}."] if self.retry else []), *self.to_do]


def to_public_day(scheduled_day: ScheduledDay) -> Day:
    """Return `scheduled_day` as a `Day`, with its reason and tasks formatted in English."""
    sentence = format_reason(scheduled_day.reason, ENGLISH)
    english_fields: dict[str, Any] = {
        "reason": sentence[0].lower() + sentence[1:].removesuffix("."),
        "code": scheduled_day.reason.code,
        "to_do": tuple(map(format_task, scheduled_day.to_do)),
    }
    return Day(**(vars(scheduled_day) | english_fields))


@dataclass(frozen=True)
class Verdict:
    """A write decision. It is truthy only if `medium` may be written, or appended to if that was requested."""

    answer: Answer
    medium: str | None  # None if the write is not permitted
    message: str
    warnings: tuple[str, ...]
    code: str  # the code of `message`

    def __bool__(self) -> bool:
        return self.medium is not None


def to_public_verdict(decision: WriteDecision) -> Verdict:
    """Return `decision` as a `Verdict`, with its message formatted in English."""
    return Verdict(
        answer=decision.answer,
        medium=decision.medium,
        message=format_write_decision(decision, ENGLISH),
        warnings=decision.warnings,
        code=decision.reason.code,
    )
