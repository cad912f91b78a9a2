"""Resolution and validation of the config's labels against the journal: replacements, swaps and kept archives."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.settings import Settings, SettingsRevision
from hanoi_rotation.errors import ConfigError


class LabelConflictError(ConfigError):
    """A label in the config conflicts with the journal."""


def apply_journal_labels(settings: Settings, journal_index: JournalIndex) -> Settings:
    """Return `settings` with original labels in place of replacements, and with the kept archives.

    If A2 has replaced A, then A2 in the config is read as A. Raises `LabelConflictError` if `settings` conflicts with
    `journal_index`.
    """
    _validate_kept_archives(settings, journal_index)
    revisions = tuple(
        revision._replace(media=journal_index.get_original_pools(revision.media)) for revision in settings.revisions
    )
    for revision, raw_revision in zip(revisions, settings.revisions, strict=True):
        if revision.media != raw_revision.media:
            _validate_replacements(raw_revision, journal_index)
    offsite_labels = frozenset(map(journal_index.get_original_label, settings.offsite_labels))
    return replace(
        settings,
        revisions=revisions,
        offsite_labels=offsite_labels,
        kept_archives=frozenset(journal_index.kept_archives),
    )


def _validate_kept_archives(settings: Settings, journal_index: JournalIndex) -> None:
    """Raise `LabelConflictError` if `settings` would overwrite a permanent archive in `journal_index`."""
    if not journal_index.kept_archives:
        return
    for revision, stop_date in settings.iter_revision_spans():
        for label in revision.list_reusable_labels():
            kept_record = journal_index.kept_archives.get(label)
            if kept_record and kept_record.day < stop_date:  # an earlier revision cannot overwrite the archive
                raise LabelConflictError(
                    f"{label} has the archive of {kept_record.period_end}, which is kept permanently. "
                    f"The config would overwrite it. Remove {label} from that list, or put `reuse = false` back."
                )


def _validate_replacements(revision: SettingsRevision, journal_index: JournalIndex) -> None:
    """Raise `LabelConflictError` if `revision` lists both a medium and its replacement in `journal_index`."""
    labels_by_original_label: dict[str, str] = {}
    for label in (label for pool in revision.media for label in pool):
        if (
            other_label := labels_by_original_label.setdefault(journal_index.get_original_label(label), label)
        ) != label:
            raise LabelConflictError(
                f"The media from {revision.first_date} list both {other_label} and {label}, but the journal says "
                "that one replaced the other. Remove one of them, and give a new medium a new label."
            )


def validate_new_archive_labels(old_settings: Settings, new_settings: Settings, journal_index: JournalIndex) -> None:
    """Raise `LabelConflictError` if `new_settings` adds an archive label that belongs to a rotation medium.

    The labels of `old_settings` are not checked. `journal_index` provides the replacements.
    """
    rotation_labels = {journal_index.get_original_label(label) for label in new_settings.list_level_labels()}
    old_archive_labels = {*old_settings.list_reused_archive_labels(), *old_settings.list_single_use_labels()}
    for label in (*new_settings.list_reused_archive_labels(), *new_settings.list_single_use_labels()):
        original_label = journal_index.get_original_label(label)
        if label not in old_archive_labels and original_label in rotation_labels:
            if original_label == label:
                cause = "it was in the rotation until it was replaced, and keeps its backup"
            else:
                cause = f"it has replaced {original_label} in the rotation"
            raise LabelConflictError(
                f"{label} cannot be an archive, because {cause}. Remove it from the list of archives."
            )


class LabelSwap(NamedTuple):
    """A [[change]] that puts `new_label` in the position of `old_label` on `day`. Both may name the same medium."""

    day: date
    old_label: str
    new_label: str
    is_first_use: bool  # no earlier revision lists `new_label`


def list_label_swaps(settings: Settings) -> list[LabelSwap]:
    """Return every label swap between consecutive revisions of `settings`, in date order."""
    label_swaps, previous_labels = [], set()
    for previous_revision, revision in pairwise(settings.revisions):
        previous_labels.update(previous_revision.list_reusable_labels())
        label_swaps += [
            LabelSwap(revision.first_date, old_label, new_label, new_label not in previous_labels)
            for old_label, new_label in iter_swapped_labels(previous_revision, revision)
        ]
    return label_swaps


def iter_swapped_labels(old_revision: SettingsRevision, new_revision: SettingsRevision) -> Iterator[tuple[str, str]]:
    """Yield (old label, new label) for each position of `old_revision` that has a new label in `new_revision`.

    A label that `new_revision` still lists in another position is not swapped.
    """
    old_labels, new_labels = set(old_revision.list_reusable_labels()), set(new_revision.list_reusable_labels())
    for old_pool, new_pool in zip(old_revision.media, new_revision.media, strict=False):
        for old_label, new_label in zip(old_pool, new_pool, strict=False):
            if old_label not in new_labels and new_label not in old_labels:
                yield old_label, new_label
