"""Usage metrics of the media in a schedule: write counts and first write dates."""

from collections import Counter
from datetime import date

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.settings import DAY


def count_first_year_writes(timeline: Timeline) -> Counter[str]:
    """Return the number of writes by label in the first 365 days of `timeline`."""
    start = timeline.settings.start
    day_results = timeline.iter_results_between(start, start + 364 * DAY)
    return Counter(day_result.medium for day_result in day_results if day_result.medium)


def find_first_write_dates(timeline: Timeline) -> dict[str, date]:
    """Return the date of the first write to each medium on a level of `timeline`, in date order.

    A medium that is never written is omitted.
    """
    unwritten_labels = set(timeline.settings.list_level_labels())
    first_write_dates = {}
    for day_result in timeline.iter_results_between(timeline.settings.start):
        if day_result.medium in unwritten_labels:
            first_write_dates[day_result.medium] = day_result.calendar_day.date
            unwritten_labels.remove(day_result.medium)
        if not unwritten_labels:
            break
    return first_write_dates
