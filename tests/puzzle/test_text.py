"""Drawing a position, and explaining a solution."""

from harness.cli_harness import invoke_cli

from hanoi_rotation import puzzle


def test_draw_renders_positions_and_falls_back_on_narrow_widths():
    assert puzzle.draw("BA").splitlines() == [
        "   |      |      |",
        "   |      |      |",
        " ==2==   =1=     |",
        " --A--  --B--  --C--",
    ]
    assert puzzle.draw("BAA", width=10) == "A: 3 2\nB: 1\nC:"
    assert invoke_cli("solve", 2, "--draw").out.count("--A--") == 4
    assert invoke_cli("solve", 2, "--animate").out == invoke_cli("solve", 2, "--draw").out  # not a terminal


def test_the_explanation_has_the_moves_and_the_recurrence():
    lines = invoke_cli("solve", 4, "--explain").out.splitlines()
    assert [line.strip() for line in lines if "->" in line] == list(map(str, puzzle.moves(4)))
    assert lines[1] == "  move 3 disks from A to B:"
    assert " ".join(lines[-1].split()) == "4 2 * 7 + 1 = 15 15"
    assert str(2**1000 - 1) in puzzle.explain(1000)
