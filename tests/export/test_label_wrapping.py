"""The line break positions in a label."""

import pytest

from hanoi_rotation.export.label_wrapping import split_label_words
from hanoi_rotation.export.templates import render_text


@pytest.mark.parametrize(
    ("label", "expected_words"),
    [
        ("000003L8", ["000003L8"]),
        ("SRV01_BACKUP_TAPE_03", ["SRV01_", "BACKUP_", "TAPE_", "03"]),
        ("LTO8-0001", ["LTO8-", "0001"]),
        ("Disk 1 - a/b.c", ["Disk ", "1 ", "- ", "a/", "b.", "c"]),
        ("月曜日用", ["月曜日用"]),
        ("A-", ["A-"]),
    ],
)
def test_label_is_split_after_spaces_and_separators(label, expected_words):
    assert split_label_words(label) == expected_words


@pytest.mark.parametrize(
    ("text", "labels", "expected_html"),
    [
        ("Ask for A.", ("A",), "Ask for A."),
        ("Send A_1 off-site.", ("A_1",), "Send <bdi>A_<wbr>1</bdi> off-site."),
        ("A-1, A-12", ("A-1", "A-12"), "<bdi><bdi>A-<wbr>1</bdi>,</bdi> <bdi>A-<wbr>12</bdi>"),
        ("月曜 を", ("月曜",), "<bdi>月曜</bdi> を"),
        ("on 2027-01-04 <b>", (), "on <bdi>2027-01-04</bdi> &lt;b&gt;"),
        ("<i> (x).", ("<i> (x)",), "<bdi><bdi>&lt;i&gt; <wbr>(x)</bdi>.</bdi>"),
    ],
)
def test_dates_and_wrappable_labels_are_inline_blocks(text, labels, expected_html):
    assert render_text(text, labels) == expected_html
