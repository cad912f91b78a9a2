"""Date ranges in which no medium is off-site, or in which retention is below its guarantee."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from hanoi_rotation.core.engine.offsite import get_offsite_planner
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.settings import DAY
lazy from hanoi_rotation.core.queries.retention import RetentionGuarantee

MAX_FIRST_SEND_DELAY = 7 * DAY  # from `start` to the first send date; a longer delay is reported
FIRST_SEND_LOOKAHEAD = 400 * DAY  # the search range after `last_day` for the first send date
INITIAL_OFFSITE_GAP_HINT = "Until then, keep an older backup or a spare copy in another building."


class OffsiteShortfall(NamedTuple):
    """The days from `first_day` to `last_day` on which no medium is off-site."""

    first_day: date
    last_day: date
    first_send_date: date | None  # of any medium; None unless it exceeds the maximum delay and `first_day`
    uncovered_days: list[date]  # the open days from the first send date, if any, with no medium off-site


def iter_offsite_shortfalls(timeline: Timeline, first_day: date, last_day: date) -> Iterator[OffsiteShortfall]:
    """Yield one shortfall if some backup day from `first_day` to `last_day` has no medium off-site.

    Yield nothing if the config sends no media off-site.
    """
    planner, start = get_offsite_planner(timeline), timeline.settings.start
    if not planner.has_offsite_media or last_day < start:
        return
    first_send_date = planner.find_first_send_date(last_day + FIRST_SEND_LOOKAHEAD)
    is_first_send_late = first_send_date is not None and first_send_date > max(first_day, start + MAX_FIRST_SEND_DELAY)
    day_results = timeline.iter_results_between(max(first_day, first_send_date or first_day), last_day)
    uncovered_days = [
        day_result.calendar_day.date
        for day_result in day_results
        if planner.are_all_media_onsite(day_result.calendar_day.date)
    ]
    if is_first_send_late or uncovered_days:
        yield OffsiteShortfall(first_day, last_day, first_send_date if is_first_send_late else None, uncovered_days)


def iter_offsite_warnings(
    timeline: Timeline, first_day: date, last_day: date, format_shortfall: Callable[[OffsiteShortfall], str]
) -> Iterator[str]:
    """Yield a warning with a hint if some backup day from `first_day` to `last_day` has no medium off-site.

    `format_shortfall` supplies the first sentences, which the wall calendar also shows.
    """
    for shortfall in iter_offsite_shortfalls(timeline, first_day, last_day):
        hint = INITIAL_OFFSITE_GAP_HINT
        if shortfall.uncovered_days:
            hint = _find_offsite_hint(timeline, first_day, last_day)
        yield f"{format_shortfall(shortfall)} {hint}"


def _find_offsite_hint(timeline: Timeline, first_day: date, last_day: date) -> str:
    """Return a hint with the smallest config change that leaves no uncovered day from `first_day` to `last_day`."""
    settings = timeline.raw_settings
    all_labels = frozenset(settings.list_level_labels())
    same_day_hint = "set recall_days = 0, so that each medium comes back as late as it can"
    settings_by_hint = {
        "List more of the rarely written media under [offsite].": replace(settings, offsite_labels=all_labels),
        f"Under [offsite], {same_day_hint}.": replace(settings, recall_days=0),
        f"List more media under [offsite], and {same_day_hint}.": replace(
            settings, offsite_labels=all_labels, recall_days=0
        ),
    }
    for hint, candidate_settings in settings_by_hint.items():
        candidate_timeline = Timeline(candidate_settings, (), timeline.now, timeline.options)
        shortfalls = iter_offsite_shortfalls(candidate_timeline, first_day, last_day)
        if not any(shortfall.uncovered_days for shortfall in shortfalls):
            return hint
    return "Add more media to the rotation, so that one can always be off-site."


class RetentionSample(NamedTuple):
    """The age in days of the oldest restore point on `day`."""

    day: date
    retention_days: int


class RetentionShortfall(NamedTuple):
    """The first and the worst sample whose retention is below `planned_days`."""

    planned_days: int
    first_sample: RetentionSample  # the first day with less retention than planned
    worst_sample: RetentionSample


def find_retention_shortfall(
    timeline: Timeline, retention_guarantee: RetentionGuarantee, last_day: date
) -> RetentionShortfall | None:
    """Return the shortfall against `retention_guarantee` from today to `last_day`, or None if there is none.

    The guarantee is computed from the schedule alone, so lost media and missed backups can violate it.
    """
    first_day = max(timeline.today, retention_guarantee.since)
    samples = _iter_retention_samples(timeline, first_day, min(last_day, retention_guarantee.until))
    insufficient_samples = [sample for sample in samples if sample.retention_days < retention_guarantee.days]
    if not insufficient_samples:
        return None
    worst_sample = min(insufficient_samples, key=lambda sample: sample.retention_days)
    return RetentionShortfall(retention_guarantee.days, insufficient_samples[0], worst_sample)


def _iter_retention_samples(timeline: Timeline, first_day: date, last_day: date) -> Iterator[RetentionSample]:
    """Yield the retention after each backup day from `first_day` to `last_day`."""
    replay = timeline.replay_to_day(first_day - DAY)
    oldest_label, oldest_chain = "", None
    for day_result in replay.iter_day_results(last_day):
        day, chains = day_result.calendar_day.date, replay.inventory.contents
        # Permanent archives accumulate, so all chains are searched only when the oldest one has changed.
        if oldest_chain is None or chains.get(oldest_label) is not oldest_chain:
            oldest_label, oldest_chain = min(
                chains.items(), key=lambda label_chain_pair: label_chain_pair[1].list_dates(), default=("", None)
            )
        yield RetentionSample(day, (day - oldest_chain.list_dates()[0]).days if oldest_chain else 0)
