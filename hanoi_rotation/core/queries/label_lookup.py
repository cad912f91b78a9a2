"""Queries about one medium: resolving a raw label, and the medium's state."""

from datetime import date, timedelta

from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.label_text import normalize_label
from hanoi_rotation.core.model.records import State


def list_known_labels(timeline: Timeline) -> list[str]:
    """Return the labels of all past and planned media in `timeline`, and of each archive up to the next one due."""
    inventory, settings = timeline.compute_current_inventory(), timeline.settings
    labels = [
        *inventory.levels,
        *inventory.write_counts,
        *timeline.raw_settings.list_level_labels(),
        *settings.list_reused_archive_labels(),
    ]
    labels += [*settings.list_single_use_labels(), *timeline.journal_index.kept_archives]
    if settings.archives:
        day_count = timeline.calendar.count_days_until(timeline.today + timedelta(days=400))
        for calendar_day in timeline.calendar.calendar_days[:day_count]:
            if calendar_day.archive:
                labels.append(calendar_day.archive.label)
                if calendar_day.date >= timeline.today:
                    break
    return list(dict.fromkeys(labels))


def find_label(timeline: Timeline, raw_label: str) -> str | None:
    """Return the known label of `timeline` that matches `raw_label` case-insensitively, or None."""
    normalized_label = normalize_label(raw_label)
    return next((label for label in list_known_labels(timeline) if normalize_label(label) == normalized_label), None)


def get_medium_state(timeline: Timeline, inventory: Inventory, label: str) -> State:
    """Return the state of `label` in `inventory`: its role, or the reason why it is out of service."""
    if label in inventory.levels:
        return inventory.out_of_service.get(label, State.IN_USE)
    if timeline.settings.is_archive(label):
        return inventory.out_of_service.get(label, State.ARCHIVE)
    return inventory.out_of_service.get(
        label, State.EXTRA if label in timeline.journal_index.external_labels else State.RETIRED
    )


def list_reused_archive_labels(timeline: Timeline) -> list[str]:
    """Return the labels of the reused archive media in the current revision of `timeline.settings`."""
    return [label for tier in timeline.settings.get_revision(timeline.today).archive for label in tier.media]


def list_archive_labels(timeline: Timeline, day: date | None = None) -> list[str]:
    """Return the labels of the archive tiers that apply on `day` (default: today), reused labels first."""
    tiers = timeline.settings.get_revision(day or timeline.today).archive
    reused_labels = [label for tier in tiers for label in tier.media]
    return reused_labels + [label for tier in tiers for label in tier.single_use_labels]


def find_pending_edit_label(timeline: Timeline, raw_label: str) -> str | None:
    """Return the label that matches `raw_label` if only an unapplied config edit has it, else None."""
    labels = timeline.pending_edit.labels if timeline.pending_edit and not find_label(timeline, raw_label) else ()
    return next((label for label in labels if normalize_label(label) == normalize_label(raw_label)), None)


def format_pending_label_message(label: str) -> str:
    """Return the message that `label` occurs only in a config edit that is not applied."""
    return f"{label} is not in the rotation yet, because the edit that adds it is not applied."
