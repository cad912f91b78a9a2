"""The rules of legacy journal formats that still apply to a rotation, and the days to which they apply."""

from collections.abc import Iterator
from datetime import date

from hanoi_rotation.core.model.records import BasePlanRecord, LegacyRule, PlanRecord


class LegacyRules:
    """The engine's only interface to legacy formats. It contains the rules of the current plan."""

    def __init__(self) -> None:
        self._last_days: dict[LegacyRule, date] = {}  # `date.max` for a rule of the current plan

    def __iter__(self) -> Iterator[LegacyRule]:
        return (rule for rule, last_day in self._last_days.items() if last_day == date.max)

    def get_last_day(self, rule: LegacyRule) -> date:
        """Return the last day that is calculated under `rule`, or `date.min` if there is none."""
        return self._last_days.get(rule, date.min)

    def apply_plan(self, plan: BasePlanRecord) -> None:
        """Make `plan` the current plan. The rules of earlier plans then apply only up to its `materialized_until`."""
        materialized_until = (plan.materialized_until if isinstance(plan, PlanRecord) else None) or date.min
        self._last_days = {rule: min(day, materialized_until) for rule, day in self._last_days.items()}
        self._last_days |= dict.fromkeys(plan.legacy_rules, date.max)
