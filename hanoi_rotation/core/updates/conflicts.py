"""Detects the edits that would renumber past backup days, and formats the hints for applying them safely."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import Literal, NamedTuple

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.core.model.label_text import normalize_label
from hanoi_rotation.core.model.records import get_record_labels
from hanoi_rotation.core.model.settings import DAY, ArchiveTier, Pools, Recurrence, Settings, SettingsRevision, to_toml
from hanoi_rotation.errors import ConfigConflictError

RevisionKey = Literal["media", "days", "archive"]
REVISION_KEYS: tuple[RevisionKey, ...] = ("media", "days", "archive")
RENUMBERING_KEYS = ("start", "first_number", *REVISION_KEYS)
TOP_LEVEL = None  # sentinel for the config's top level, used instead of the date of a [[change]]


class ConfigAssignment(NamedTuple):
    """One `key = value` line of a config."""

    key: str
    value: date | int | Pools | Recurrence | tuple[ArchiveTier, ...]


class ConfigDifferences(NamedTuple):
    """The values in which a config differs from the journal, for past days."""

    old_values: dict[date | None, list[ConfigAssignment]]  # by the date of a [[change]], or TOP_LEVEL
    new_values: list[ConfigAssignment]  # the edited values that a [[change]] can set
    added_change_dates: set[date]  # the dates of the [[change]] tables that only the config has
    backdated_change_dates: tuple[date, ...]  # of the added or edited [[change]] tables that the journal lacks


def validate_config_edit(
    timeline_before: Timeline, old_config_timeline: Timeline, new_config_timeline: Timeline, last_past_day: date
) -> None:
    """Raise `ConfigConflictError` if the edit would renumber a backup day up to `last_past_day`.

    `old_config_timeline` and `new_config_timeline` are the timelines of the two configs, without any records.
    """
    last_backup_days = [
        calendar_day.date
        for timeline in (timeline_before, new_config_timeline)
        if (calendar_day := timeline.calendar.find_last_backup_day(last_past_day))
    ]
    if not last_backup_days:
        return
    differences = compare_revisions(
        old_config_timeline.raw_settings.revisions,
        old_config_timeline.raw_settings.first_number,
        new_config_timeline.raw_settings,
        timeline_before.journal_index,
        max(last_backup_days),
    )
    if not differences.old_values:
        return
    error_message = _format_dropped_labels_error(
        timeline_before, new_config_timeline.raw_settings
    ) or _format_altered_archives_error(timeline_before, new_config_timeline.raw_settings)
    is_only_in_changes = TOP_LEVEL not in differences.old_values
    if (
        is_only_in_changes
        and error_message is None
        and _are_past_days_unchanged(timeline_before, old_config_timeline, new_config_timeline, last_past_day)
    ):
        return
    raise build_conflict_error(
        differences, max(last_past_day, new_config_timeline.last_elapsed_day), error_message, new_config_timeline
    )


def _are_past_days_unchanged(
    timeline_before: Timeline, old_config_timeline: Timeline, new_config_timeline: Timeline, last_past_day: date
) -> bool:
    """Return whether every day up to `last_past_day` keeps its number and due medium under `new_config_timeline`.

    Both `timeline_before`, which has records, and `old_config_timeline`, which has none, are checked.
    """

    def summarize_past_days(timeline: Timeline) -> list[tuple[date, int | None, str | None]]:
        day_results = (
            day_result
            for day_result in timeline.iter_results_before(last_past_day + DAY)
            if day_result.selection or day_result.calendar_day.number is not None
        )
        return [
            (
                day_result.calendar_day.date,
                day_result.calendar_day.number,
                day_result.selection.medium if day_result.selection else None,
            )
            for day_result in day_results
        ]

    # The same edit may add a past day to `closed`, which has no effect on that day. So only its revisions are used.
    def apply_new_revisions(timeline: Timeline) -> Timeline:
        return timeline.extend_with_records(
            [], replace(timeline_before.raw_settings, revisions=new_config_timeline.raw_settings.revisions)
        )

    return all(
        summarize_past_days(timeline) == summarize_past_days(apply_new_revisions(timeline))
        for timeline in (timeline_before, old_config_timeline)
    )


def compare_revisions(
    old_revisions: Sequence[SettingsRevision],
    first_number: int,
    new_settings: Settings,
    journal_index: JournalIndex,
    last_day: date,
) -> ConfigDifferences:
    """Return how `new_settings` differs from `old_revisions` and `first_number`, for the days up to `last_day`."""
    start = old_revisions[0].first_date

    def get_old_revision(day: date) -> SettingsRevision:
        return old_revisions[bisect_right(old_revisions, day, lo=1, key=lambda revision: revision.first_date) - 1]

    def has_different_value(
        key: RevisionKey, left_revision: SettingsRevision, right_revision: SettingsRevision
    ) -> bool:
        if key == "media":
            return _normalize_pools(left_revision, journal_index) != _normalize_pools(right_revision, journal_index)
        if key == "days":  # a changed `start` also changes the anchor, and is reported separately
            return left_revision.days.text != right_revision.days.text or (
                start == new_settings.start and left_revision.days.anchor != right_revision.days.anchor
            )
        return _strip_single_use_lists(left_revision) != _strip_single_use_lists(right_revision)

    old_values: dict[date | None, list[ConfigAssignment]] = {}
    if start != new_settings.start:
        old_values.setdefault(TOP_LEVEL, []).append(ConfigAssignment("start", start))
    if first_number != new_settings.first_number:
        old_values.setdefault(TOP_LEVEL, []).append(ConfigAssignment("first_number", first_number))

    new_values = []
    first_days = sorted(
        {
            revision.first_date
            for revision in (*old_revisions, *new_settings.revisions)
            if revision.first_date <= last_day
        }
    )
    for key in REVISION_KEYS:
        if day := next(
            (
                day
                for day in first_days
                if has_different_value(key, get_old_revision(day), new_settings.get_revision(day))
            ),
            None,
        ):
            old_values.setdefault(day if day > start else TOP_LEVEL, []).append(
                ConfigAssignment(key, getattr(get_old_revision(day), key))
            )
            new_values.append(ConfigAssignment(key, getattr(new_settings.get_revision(last_day), key)))

    backdated_change_dates = []
    for previous_revision, revision in pairwise(map(_reset_archive_order, new_settings.revisions)):
        recorded_revision = _reset_archive_order(get_old_revision(revision.first_date))
        if revision.first_date <= last_day and any(
            has_different_value(key, previous_revision, revision)
            and has_different_value(key, recorded_revision, revision)
            for key in REVISION_KEYS
        ):
            backdated_change_dates.append(revision.first_date)
    added_change_dates = {revision.first_date for revision in new_settings.revisions[1:]}.difference(
        revision.first_date for revision in old_revisions
    )
    return ConfigDifferences(old_values, new_values, added_change_dates, tuple(backdated_change_dates))


def _reset_archive_order(revision: SettingsRevision) -> SettingsRevision:
    """Return `revision` without its tiers' `first_period` and `selects_by_age`, which depend on earlier revisions."""
    return revision._replace(
        archive=tuple(tier._replace(first_period=0, selects_by_age=False) for tier in revision.archive)
    )


def _strip_single_use_lists(revision: SettingsRevision) -> list[ArchiveTier]:
    """Return the tiers of `revision` without `single_use_labels`. Editing those lists changes no past day."""
    return [tier._replace(single_use_labels=()) for tier in revision.archive]


def _normalize_pools(revision: SettingsRevision, journal_index: JournalIndex) -> list[list[str]]:
    """Return `revision.media` as normalized original labels, which ignores letter case and replacements."""
    return [list(map(normalize_label, pool)) for pool in journal_index.get_original_pools(revision.media)]


def _format_dropped_labels_error(timeline_before: Timeline, new_settings: Settings) -> str | None:
    """Return an error clause if `new_settings` removes labels that have records in `timeline_before`, else None.

    Their backups would no longer be protected.
    """
    journal_index = timeline_before.journal_index

    def normalize_labels(labels: Iterable[str]) -> set[str]:
        return {normalize_label(journal_index.get_original_label(label)) for label in labels}

    recorded_labels = normalize_labels(
        label for record in journal_index.active_records.values() for label in get_record_labels(record)
    )
    removed_labels = recorded_labels - normalize_labels(
        [*new_settings.list_level_labels(), *new_settings.list_reused_archive_labels()]
    )
    old_labels = [
        *timeline_before.raw_settings.list_level_labels(),
        *timeline_before.raw_settings.list_reused_archive_labels(),
    ]
    if dropped_labels := [
        label for label in old_labels if normalize_label(journal_index.get_original_label(label)) in removed_labels
    ]:
        return f"it removes {join_words(dropped_labels)}, for which the journal has records"
    return None


def _format_altered_archives_error(timeline_before: Timeline, new_settings: Settings) -> str | None:
    """Return an error clause if `new_settings` alters a list of archives that is in use, else None.

    Such an edit could overwrite the newest archive.
    """
    inventory = timeline_before.compute_current_inventory()
    for label in timeline_before.raw_settings.list_reused_archive_labels():
        if backup_date := inventory.get_last_backup_date(label):
            old_tiers = {
                tier for tier in timeline_before.raw_settings.get_revision(backup_date).archive if label in tier.media
            }
            new_tiers = new_settings.get_revision(backup_date).archive
            is_now_permanent = any(label in tier.single_use_labels for tier in new_tiers)
            if not (is_now_permanent or old_tiers.issubset(new_tiers)):
                return "it alters a list of archives that is in use"
    return None


def build_conflict_error(
    differences: ConfigDifferences, last_past_day: date, accept_error_message: str | None, edited_timeline: Timeline
) -> ConfigConflictError:
    """Return the error with hints to revert `differences`, and to apply them after `last_past_day` instead."""
    change_dates = {revision.first_date for revision in edited_timeline.raw_settings.revisions[1:]}
    next_change_date = last_past_day + DAY
    while next_change_date in change_dates:  # two [[change]] tables cannot have the same date
        next_change_date += DAY
    lines = [
        *_iter_revert_hint_lines(differences, change_dates),
        *_iter_change_hint_lines(differences, next_change_date),
    ]
    if differences.backdated_change_dates:
        lines.append(
            f"If the [[change]] from {differences.backdated_change_dates[0]} was in use before, the journal may be "
            "an old copy. Then put the newer journal back, or `recover` it from the last disk that `run` wrote."
        )
    if accept_error_message is None:
        lines.append("If the edited config describes what really happened, see what accepting it would change:")
        lines.append(f"    {edited_timeline.command_formatter.format_command('accept')}")
    return ConfigConflictError("\n".join(lines), differences.backdated_change_dates, accept_error_message)


def _iter_revert_hint_lines(differences: ConfigDifferences, change_dates: set[date]) -> Iterator[str]:
    """Yield the lines of the hint to revert `differences`.

    `change_dates` has the dates of the edited config's [[change]] tables.
    """
    for day, assignments in differences.old_values.items():
        if day is TOP_LEVEL:
            yield from _iter_top_level_revert_hint_lines(assignments)
        elif day in differences.added_change_dates:
            keys_text = join_words(f"`{assignment.key}`" for assignment in assignments)
            yield f"Remove the [[change]] from {day}, or its {keys_text}."
        elif day in change_dates:
            yield f"Put this back in the [[change]] from {day}, in place of what you edited:"
            yield from _iter_assignment_lines(assignments)
        else:
            yield "Put this back at the end of the config:"
            yield "    [[change]]"
            yield from _iter_assignment_lines([ConfigAssignment("from", day), *assignments])


def _iter_top_level_revert_hint_lines(assignments: list[ConfigAssignment]) -> Iterator[str]:
    if non_archive_assignments := [assignment for assignment in assignments if assignment.key != "archive"]:
        yield "Put this back at the top of the config:"
        yield from _iter_assignment_lines(non_archive_assignments)
    for key, tiers in assignments:
        if key == "archive" and isinstance(tiers, tuple):
            yield "Delete any [[archive]] tables" + (", and put this back at the end of the config:" if tiers else ".")
            yield from (
                line for tier in tiers if isinstance(tier, ArchiveTier) for line in _iter_archive_table_lines(tier)
            )


def _iter_archive_table_lines(tier: ArchiveTier) -> Iterator[str]:
    yield "    [[archive]]"
    yield from (f"    {key} = {to_toml(value)}" for key, value in tier.to_config_keys().items())


def _iter_change_hint_lines(differences: ConfigDifferences, next_change_date: date) -> Iterator[str]:
    """Yield the lines of the hint to apply `differences` in a [[change]] from `next_change_date`."""
    if differences.new_values:
        yield "To make the change from now on, add this at the end of the config:"
        yield "    [[change]]"
        yield from _iter_assignment_lines([ConfigAssignment("from", next_change_date), *differences.new_values])
    else:
        yield "To number the backups differently from now on, start a new rotation with its own config and journal."


def _iter_assignment_lines(assignments: Iterable[ConfigAssignment]) -> Iterator[str]:
    return (f"    {key} = {to_toml(None if value == () else value)}" for key, value in assignments)
