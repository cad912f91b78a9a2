"""The estimated line count of wrapped text."""

import pytest

from hanoi_rotation.export.text_metrics import count_label_lines, count_lines, measure_text


@pytest.mark.parametrize(
    ("text", "reference_line", "expected_line_count"),
    [
        ("aaa aaa", "aaa aaa", 1),
        ("aaa aaa aaa", "aaa aa", 3),  # a word that fits on a line is not split
        ("aaa-aaa", "aaa-aa", 2),
        ("aaaaaaaaaa", "aaaa", 3),
        ("テープを戻す", "テープ", 2),  # Japanese breaks between any two characters
    ],
)
def test_line_count_matches_browser_wrapping(text, reference_line, expected_line_count):
    assert count_lines(text, measure_text(reference_line) + 0.01, is_bold=True) == expected_line_count


def test_label_wider_than_a_line_is_wrapped_separately():
    assert count_lines("a aaa-aaa a", measure_text("aaaaaa"), is_bold=True) == 2
    assert count_lines("a aaa-aaa a", measure_text("aaaaaa"), is_bold=True, labels=("aaa-aaa",)) == 4


@pytest.mark.parametrize(
    ("label", "reference_line", "expected_line_count"),
    [
        ("aaa_aaa_aaa", "aaa_aaa_aaa", 1),
        ("aaa_aaa_aaa", "aaa_aaa", 2),
        ("aaa_aaa_aaa", "aaa_aa", 3),
        ("テープ-テープ", "テープ-テ", 2),
    ],
)
def test_label_wraps_between_its_words(label, reference_line, expected_line_count):
    assert count_label_lines(label, measure_text(reference_line) + 0.01) == expected_line_count
