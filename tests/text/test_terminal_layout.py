"""Colors in terminal output."""

import pytest

from hanoi_rotation.text.terminal_layout import Terminal, has_color_name


@pytest.mark.parametrize("label", ["Red", "Rotes Band", "BlueTape", "dunkelgrün", "Cinta roja", "Bandes vertes", "赤1"])
def test_label_with_a_color_name_is_not_colored(label):
    assert has_color_name(label)
    assert Terminal(use_color=True).highlight_text(label, 1) == Terminal(use_color=True).highlight_text(label, None)
