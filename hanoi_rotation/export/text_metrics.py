"""Estimates of rendered text size in a browser, so that the pages can select font sizes without a script.

Widths are in ems, which are multiples of the font size. They are those of DejaVu Sans Bold, rounded up. Common system
fonts are narrower, so text that fits by these estimates fits there too.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from math import ceil

from hanoi_rotation.export.label_wrapping import is_full_width, split_inline_blocks, split_label_words

CHARACTER_WIDTHS = {
    **dict.fromkeys(" .,'\u2019Iijlíì", 0.38),
    **dict.fromkeys("-:()/frtJ", 0.48),
    **dict.fromkeys("csz", 0.6),
    **dict.fromkeys("ABCKRVXÄ", 0.78),
    **dict.fromkeys("DGHNOQUÖÜ&#+=<>", 0.85),
    **dict.fromkeys("MWmw@%", 1.11),
}
OTHER_LATIN_WIDTH, OTHER_ALPHABET_WIDTH, FULL_WIDTH = 0.72, 0.9, 1.02
REGULAR_TO_BOLD_RATIO = 0.9  # the width of the regular weight, relative to bold
MAX_SINGLE_LINE_EMS = 7  # a label up to this width is never wrapped
MAX_UNBROKEN_WORD_EMS = 16
# A segment without a line break: a word of alphabetic script up to a hyphen, or any other character with the Japanese
# marks that cannot begin a line. The space after it is included.
UNBREAKABLE_SEGMENT = re.compile(r"(?:[!-,.-\u2fff]+-*|-+|\S[、。ーッャュョっ\uff09]*) *")


@lru_cache(maxsize=4096)
def measure_text(text: str, *, is_bold: bool = True) -> float:
    """Return the width, in ems, of `text` on one line, in bold if `is_bold`."""
    return sum(_measure_character(character, is_bold) for character in text)


def _measure_character(character: str, is_bold: bool) -> float:
    if is_full_width(character):
        return FULL_WIDTH
    width = CHARACTER_WIDTHS.get(character, OTHER_LATIN_WIDTH if character < "\u0250" else OTHER_ALPHABET_WIDTH)
    return width if is_bold else width * REGULAR_TO_BOLD_RATIO


def measure_single_line(label: str) -> float:
    """Return the line width, in ems, that `label` needs without wrapping, including a small margin."""
    return measure_text(label) + 0.05


@lru_cache(maxsize=4096)
def measure_longest_word(label: str) -> float:
    """Return the line width, in ems, that the widest word of `label` needs."""
    return max(measure_single_line(word.rstrip()) for word in split_label_words(label))


@lru_cache(maxsize=4096)
def measure_longest_segment(text: str, *, is_bold: bool = False, labels: tuple[str, ...] = ()) -> float:
    """Return the width, in ems, of the widest unbreakable segment of `text`, in bold if `is_bold`.

    `labels` in `text` wrap between their words.
    """
    segments = []
    for plain_text, block, punctuation in split_inline_blocks(text, labels):
        segments += [*UNBREAKABLE_SEGMENT.findall(plain_text), *split_label_words(block + punctuation)]
    return max(measure_text(segment.rstrip(), is_bold=is_bold) for segment in segments)


@lru_cache(maxsize=4096)
def compute_label_line_width(label: str) -> float:
    """Return the line width, in ems, at which `label` has one line if it is short, else two or three lines."""
    label_width, word_width = measure_single_line(label), measure_longest_word(label)
    if word_width > MAX_UNBROKEN_WORD_EMS:
        word_width = word_width / 2 + 1  # break the word in the middle, to avoid a very small font size
    return round(max(1, min(label_width, MAX_SINGLE_LINE_EMS), label_width / 2, word_width), 2)


@lru_cache(maxsize=4096)
def count_label_lines(label: str, line_ems: float, *, is_bold: bool = True) -> int:
    """Return the line count of `label` wrapped at `line_ems`, in bold if `is_bold`."""
    return _count_segment_lines(split_label_words(label), line_ems, is_bold)


@lru_cache(maxsize=4096)
def count_lines(text: str, line_ems: float, *, is_bold: bool = False, labels: tuple[str, ...] = ()) -> int:
    """Return the line count of `text` wrapped at `line_ems`, in bold if `is_bold`.

    Dates and `labels` in `text` wrap as inline blocks.
    """
    line_count = 0
    segments: list[str] = []
    for plain_text, block, punctuation in split_inline_blocks(text, labels):
        segments += UNBREAKABLE_SEGMENT.findall(plain_text)
        if measure_text(block + punctuation, is_bold=is_bold) > line_ems:  # this block occupies separate lines
            line_count += _count_segment_lines(segments, line_ems, is_bold)
            line_count += count_label_lines(block + punctuation, line_ems, is_bold=is_bold)
            segments = []
        elif block:
            segments.append(f"{block}{punctuation} ")
    return line_count + _count_segment_lines(segments, line_ems, is_bold)


def _count_segment_lines(segments: Iterable[str], line_ems: float, is_bold: bool) -> int:
    """Return the line count of the unbreakable `segments` wrapped at `line_ems`, in bold if `is_bold`."""
    line_count, used_width = 0, line_ems
    for segment in segments:
        width = measure_text(segment.rstrip(), is_bold=is_bold)
        if used_width + width > line_ems:
            line_count, used_width = line_count + 1, 0.0
        overflow_line_count = max(0, ceil(width / line_ems) - 1)  # if `segment` is wider than a line
        line_count += overflow_line_count
        # Up to 1 em of each overflow line is unused.
        used_width += measure_text(segment, is_bold=is_bold) - overflow_line_count * (line_ems - 1)
    return line_count
