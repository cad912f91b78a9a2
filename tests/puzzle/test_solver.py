"""The solver and the game state."""

from collections import deque
from itertools import permutations

import pytest
from harness.reference_solver import iter_reference_moves

from hanoi_rotation import UsageError, puzzle


def iter_positions(position, moves):
    """Yield the position after each of `moves`, starting from `position`. Assert that each move is legal."""
    disks_by_peg = {peg: [disk for disk in range(len(position), 0, -1) if position[disk - 1] == peg] for peg in "ABC"}
    for disk, source_peg, target_peg in moves:
        assert disks_by_peg[source_peg].pop() == disk
        assert all(lower_disk > disk for lower_disk in disks_by_peg[target_peg])
        disks_by_peg[target_peg].append(disk)
        yield "".join(peg for _, peg in sorted((disk, peg) for peg in disks_by_peg for disk in disks_by_peg[peg]))


@pytest.mark.parametrize("pegs", list(permutations("ABC")))
@pytest.mark.parametrize(("disk_count", "move_count"), [(1, 1), (2, 3), (3, 7), (4, 15), (7, 127)])
def test_moves_equal_the_recursive_reference(disk_count, move_count, pegs):
    moves = list(puzzle.moves(disk_count, *pegs[:2]))
    assert moves == list(iter_reference_moves(disk_count, *pegs))
    assert len(moves) == move_count
    assert list(iter_positions(pegs[0] * disk_count, moves))[-1] == pegs[1] * disk_count


@pytest.mark.parametrize("disk_count", range(1, 7))
def test_solution_length_equals_the_breadth_first_search_distance(disk_count):
    distance_by_position, queue = {"C" * disk_count: 0}, deque(["C" * disk_count])
    while queue:
        position = queue.popleft()
        for disk_index, peg in enumerate(position):
            for other_peg in set("ABC") - set(position[:disk_index]) if peg not in position[:disk_index] else ():
                if (
                    next_position := position[:disk_index] + other_peg + position[disk_index + 1 :]
                ) not in distance_by_position:
                    distance_by_position[next_position] = distance_by_position[position] + 1
                    queue.append(next_position)
    assert len(distance_by_position) == 3**disk_count
    for position, shortest_distance in distance_by_position.items():
        solution = puzzle.Solution(position)
        positions = list(iter_positions(position, solution))
        assert len(positions) == solution.count == shortest_distance
        assert [position, *positions][-1] == "C" * disk_count
        assert [solution.at(move_number) for move_number in range(1, shortest_distance + 1)] == list(
            zip(solution, positions, strict=True)
        )


def test_hints_solve_the_game_after_a_suboptimal_move():
    game = puzzle.Game(4)
    game.move("A", "C")
    with pytest.raises(UsageError, match="smaller disk 1"):
        game.move("A", "C")
    while not game.solved:
        game.move(*game.hint()[1:])
    assert (len(game.moves), game.optimum) == (16, 15)
