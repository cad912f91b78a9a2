"""Naming constraints on the package's classes."""

import re
from collections import Counter

from harness.cli_harness import PROJECT_ROOT


def test_top_level_class_names_are_unique():
    source_texts = (path.read_text("utf-8") for path in (PROJECT_ROOT / "hanoi_rotation").rglob("*.py"))
    class_name_counts = Counter(
        name for source_text in source_texts for name in re.findall(r"^class (\w+)", source_text, re.MULTILINE)
    )
    assert [name for name, definition_count in class_name_counts.items() if definition_count > 1] == []
