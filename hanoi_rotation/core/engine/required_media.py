"""Looks ahead in the schedule for the media that must be on site after each day's trips."""

from collections import deque
from collections.abc import Callable, Iterator
from datetime import date
from itertools import chain

from hanoi_rotation.core.engine.replay import DayResult
from hanoi_rotation.core.model.records import Status

type RequiredLabels = Iterator[tuple[DayResult, set[str]]]


def iter_required_labels(
    day_results: Iterator[DayResult], recall_days: int, can_be_offsite: Callable[[str], bool]
) -> RequiredLabels:
    """Yield each of `day_results` with the labels written on that day or on the next `recall_days` open days.

    Only labels that satisfy `can_be_offsite` are included.
    """
    window: deque[DayResult] = deque()  # read and not yet yielded
    open_day_count = 0  # in the window
    last_required_dates: dict[str, date] = {}  # for the labels that the window requires
    for day_result in chain(day_results, [None]):  # None empties the window at the end
        if day_result:
            window.append(day_result)
        if day_result and day_result.selection:
            open_day_count += 1
            # A medium that was written out of turn was never recalled, so the selected medium is used.
            label = day_result.medium if day_result.status is Status.ASSUMED else day_result.selection.medium
            if label and can_be_offsite(label):
                last_required_dates[label] = day_result.calendar_day.date
        while window:
            lookahead_day_count = open_day_count - bool(window[0].selection)
            if day_result and lookahead_day_count < recall_days:
                break
            first_result = window.popleft()
            if first_result.selection:
                open_day_count -= 1
            yield first_result, set(last_required_dates)
            last_required_dates = {
                label: day for label, day in last_required_dates.items() if day > first_result.calendar_day.date
            }


def iter_required_labels_by_trip(daily_requirements: RequiredLabels) -> RequiredLabels:
    """Yield each result in `daily_requirements` with all labels required between the courier days around it.

    The interval includes the last courier day, and excludes the next.
    """
    day_results: list[DayResult] = []
    required_labels: set[str] = set()
    for day_result, day_required_labels in daily_requirements:
        if day_result.calendar_day.is_courier_day:
            yield from ((buffered_result, required_labels) for buffered_result in day_results)
            day_results, required_labels = [], set()
        day_results.append(day_result)
        required_labels |= day_required_labels
    yield from ((buffered_result, required_labels) for buffered_result in day_results)
