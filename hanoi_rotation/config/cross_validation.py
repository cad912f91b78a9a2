"""Validation of the constraints between config keys that are each valid in isolation."""

from collections import Counter
from collections.abc import Iterator

from hanoi_rotation.config.value_parsers import get_supported_holiday_categories
from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.core.model.settings import Settings


def collect_cross_key_errors(settings: Settings) -> list[str]:
    """Return an error message for each constraint between keys that `settings` violates."""
    return [
        *_iter_label_conflict_errors(settings),
        *_iter_single_use_errors(settings),
        *_iter_holiday_category_errors(settings),
    ]


def _iter_label_conflict_errors(settings: Settings) -> Iterator[str]:
    """Yield an error message for each label that `settings` could assign to two media."""
    for label in settings.list_level_labels():
        if settings.is_archive(label):
            yield f"media: an archive could also be labelled {label}. Change the medium's label or the archive's."
    listed_labels = (*settings.list_reused_archive_labels(), *settings.list_single_use_labels())
    conflicting_labels = {
        label for label in listed_labels if any(tier.matches_label_pattern(label) for tier in settings.archives)
    }
    for tiers in {revision.archive for revision in settings.revisions}:
        label_counts = Counter(label for tier in tiers for label in tier.media)
        conflicting_labels.update(label for label in label_counts if label_counts[label] > 1)
    for label in sorted(conflicting_labels):
        yield (
            f"archive: two tables could both use the label {label}, and one would overwrite the other. "
            "Change the label in one of them."
        )


def _iter_single_use_errors(settings: Settings) -> Iterator[str]:
    """Yield an error message for each setting that could overwrite a medium of a list with `reuse = false`."""
    if settings.list_single_use_labels() and not settings.has_journal:
        yield (
            "archive: `reuse = false` needs a journal, which remembers the labels that are used. "
            "Use a config file, without the line `journal = false`."
        )
    single_use_labels: set[str] = set()
    reused_labels: list[str] = []
    for revision in settings.revisions:
        single_use_labels.update(label for tier in revision.archive for label in tier.single_use_labels)
        reused_labels += [label for tier in revision.archive for label in tier.media if label in single_use_labels]
    if reused_labels:
        yield (
            f"archive: one table has `reuse = false` for {join_words(dict.fromkeys(reused_labels))}, and another would "
            "overwrite those archives. Give the other table labels of its own, or `reuse = false` too."
        )


def _iter_holiday_category_errors(settings: Settings) -> Iterator[str]:
    if settings.revisions[0].holiday_categories and not settings.list_regions():
        yield 'holiday_categories needs a country. Add a line such as: holidays = "DE-BY"'
    for region in settings.list_regions():
        for category in region.categories:
            supported_categories = get_supported_holiday_categories(region.country)
            if category not in supported_categories:
                yield (
                    f"holiday_categories: {region.country} has no {category!r}, "
                    f"only {join_words(supported_categories)}. Write [] for none."
                )
