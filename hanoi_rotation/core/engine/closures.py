"""Lookup of the dates in a `closed` list, which the office and the courier each have."""

from collections.abc import Iterable, Mapping
from datetime import date

from hanoi_rotation.core.model.settings import ClosedRange


class ClosureIndex:
    """The closure name of each date in one `closed` list."""

    def __init__(
        self,
        closed_ranges: Iterable[ClosedRange],
        yearly_names: Mapping[tuple[int, int], str],
        first_day: date,
        last_day: date,
    ) -> None:
        """Index `closed_ranges` from `first_day` to `last_day`. `yearly_names` has the name for each (month, day)."""
        self._yearly_names = yearly_names
        self._names: dict[date, str] = {}
        sorted_ranges = sorted(closed_ranges)
        unnamed_ranges = [closed_range for closed_range in sorted_ranges if not closed_range.name]
        named_ranges = [closed_range for closed_range in sorted_ranges if closed_range.name]
        for range_group in (unnamed_ranges, named_ranges):  # named ranges last, so that their names take precedence
            next_ordinal = first_day.toordinal()  # where closures overlap, each day is visited only once
            for first_date, last_date, name in range_group:
                ordinals = range(max(first_date.toordinal(), next_ordinal), min(last_date, last_day).toordinal() + 1)
                self._names.update(dict.fromkeys(map(date.fromordinal, ordinals), name))
                next_ordinal = max(next_ordinal, ordinals.stop)

    def find_name(self, day: date) -> str | None:
        """Return the name of the closure on `day`, which can be empty, or None if the list does not include `day`."""
        name, yearly_name = self._names.get(day), self._yearly_names.get((day.month, day.day))
        return name if name or yearly_name is None else yearly_name
