"""The line-break rules for labels. The HTML markup and the size estimates both use them."""

import re
from functools import lru_cache
from unicodedata import east_asian_width

WORD_BOUNDARY = re.compile(r"(?<=[-_./])(?=\w)|(?<= )(?=\S)")  # after a separator or a space
ISO_DATE_PATTERN = r"\d{4}-\d\d-\d\d"
TRAILING_PUNCTUATION = ".,:。、"


def is_full_width(character: str) -> bool:
    return east_asian_width(character) in ("W", "F")


def split_label_words(label: str) -> list[str]:
    """Return `label` split at its permitted line breaks. Each word includes its trailing separators."""
    return WORD_BOUNDARY.split(label)


def split_inline_blocks(text: str, labels: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """Return `text` as (plain text, inline block, trailing punctuation) triples. The last has no block.

    An inline block is a date, or one of `labels` that a browser could wrap. It is laid out as a unit with its
    punctuation, and wraps internally only if it is wider than a line.
    """
    segments = [*_compile_inline_block_pattern(labels).split(text), "", ""]
    return list(zip(segments[::3], segments[1::3], segments[2::3], strict=True))


@lru_cache(maxsize=256)
def _compile_inline_block_pattern(labels: tuple[str, ...]) -> re.Pattern[str]:
    wrappable_labels = sorted(filter(_is_wrappable_label, labels), key=len, reverse=True)
    alternatives = "|".join([*map(re.escape, wrappable_labels), ISO_DATE_PATTERN])
    return re.compile(f"({alternatives})([{TRAILING_PUNCTUATION}]?)")


def _is_wrappable_label(label: str) -> bool:
    """Return whether `label` has a permitted line break: between words or at a full-width character."""
    return len(split_label_words(label)) > 1 or any(map(is_full_width, label))
