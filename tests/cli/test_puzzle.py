"""`solve` and `play`."""

import io
import json
from itertools import islice

import pytest
from harness.cli_harness import invoke_cli, run_cli_subprocess
from harness.reference_solver import iter_reference_moves

from hanoi_rotation import puzzle


@pytest.mark.parametrize("disk_count", [1, 3, 13, 14, 16])
def test_solve_output_equals_the_recursive_reference(disk_count):
    moves = list(iter_reference_moves(disk_count, "B", "A", "C"))
    arguments = "solve", disk_count, "--from", "b", "--to", "a"
    assert invoke_cli(*arguments).out == "".join(
        f"disk {disk}: {source_peg} -> {target_peg}\n" for disk, source_peg, target_peg in moves
    )
    assert list(map(json.loads, invoke_cli(*arguments, "--format", "json").out.splitlines())) == [
        {"move": move_number, "disk": disk, "from": source_peg, "to": target_peg}
        for move_number, (disk, source_peg, target_peg) in enumerate(moves, 1)
    ]


def test_solve_lists_moves_from_a_position():
    assert invoke_cli("solve", "--position", "abca").out == "".join(f"{move}\n" for move in puzzle.Solution("ABCA"))
    assert invoke_cli("solve", "--position", "CCC") == (0, "", "")


@pytest.mark.parametrize("disk_count", [64, 1000, 10_000])
def test_single_move_and_count_are_computed_for_large_towers(disk_count):
    assert invoke_cli("solve", disk_count, "--count").out == f"{2**disk_count - 1}\n"
    middle_move = invoke_cli("solve", disk_count, "--move", 2 ** (disk_count - 1), "--format", "json").json
    assert middle_move == {
        "move": 2 ** (disk_count - 1),
        "disk": disk_count,
        "from": "A",
        "to": "C",
        "position": "B" * (disk_count - 1) + "C",
    }
    assert list(islice(puzzle.moves(disk_count), 2)) == [(1, "A", "B"), (2, "A", "C")]


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("solve 0", "from 1 to 10,000"),
        ("solve -3", "from 1 to 10,000"),
        ("solve 10001", "from 1 to 10,000"),
        ("play 0", "from 1 to 10,000"),
        ("solve", "number of disks"),
        ("solve 3 --move 8", "there are 7"),
        ("solve 3 --move 0", "no move 0"),
        ("solve 3 --to A", "already"),
        ("solve 3 --from AB", "no peg"),
        ("solve --position ABD", "no peg 'D'"),
        ("solve 3 --position AB", "2 disks"),
        ("solve 3 --count --explain", "only one"),
        ("solve 3 --animate --speed 0", "--speed"),
    ],
)
def test_invalid_argument_is_rejected_with_its_cause(command_line, expected_message):
    result = invoke_cli(*command_line.split())
    assert result.code == 2
    assert expected_message in result.err


def test_play_reads_commands_from_a_pipe():
    input_lines = ["b", "u", "a", "c", "ac", "u", "h", "?!", "1 2", "a", "b", "c"]
    result = run_cli_subprocess("play", 2, input="\n".join(input_lines).encode())
    for expected_text in (
        "Peg B is empty",
        "no move to undo",
        "To B or C?",
        "smaller disk 1",
        "Took back",
        "Hint: disk 1: A -> B",
    ):
        assert expected_text in result.out
    assert (result.code, result.err) == (0, "")
    assert result.out.endswith("Solved in 3 moves. That is the optimum.\n")


def play_game(monkeypatch, disk_count, *input_lines):
    """Run `play` for `disk_count` disks with `input_lines` as standard input, and return the `CliResult`."""
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(input_lines).encode())))
    return invoke_cli("play", disk_count)


@pytest.mark.parametrize(
    ("raw_input", "expected_output"), [("h", "Hint: disk 1: A -> C"), ("?", "Type a peg"), ("", "Type a peg")]
)
def test_help_at_the_target_prompt_keeps_the_source_peg(monkeypatch, raw_input, expected_output):
    output = play_game(monkeypatch, 1, "a", raw_input, "c").out
    assert f"To B or C? \n{expected_output}" in output
    assert output.endswith("Solved in 1 move. That is the optimum.\n")


def test_undo_at_the_target_prompt_reverts_the_last_move(monkeypatch):
    output = play_game(monkeypatch, 2, "ab", "b", "u").out
    assert "To A or C? \nTook back disk 1: A -> B" in output
    assert output.endswith("Moves made: 0.\n")


def test_play_exits_cleanly_at_end_of_input():
    result = run_cli_subprocess("play", input=b"a\n")
    assert (result.code, result.err) == (0, "")
    assert "optimum is 7" in result.out
    assert "Stopped" in result.out
