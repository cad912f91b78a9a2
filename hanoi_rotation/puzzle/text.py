"""Text output for the puzzle: move listings, drawings of the towers, and the recursion tree."""

from collections.abc import Callable, Iterator
from functools import cache

from hanoi_rotation.puzzle.solver import (
    PEGS,
    Move,
    Solution,
    TowerTransfer,
    get_auxiliary_peg,
    solve,
    validate_position,
)

CACHED_TOWER_HEIGHT = 13  # the text for a tower of this height, 8,191 lines, is built once and reused
MAX_TREE_DEPTH = 5


def build_json_template(move: Move) -> str:
    """Return `move` as a JSON line, with the placeholder `%d` for the move number."""
    return f'{{"move": %d, "disk": {move.disk}, "from": "{move.source}", "to": "{move.target}"}}\n'


def iter_text_listing(solution: Solution) -> Iterator[str]:
    """Yield a text line for each move of `solution`, in chunks of many lines."""
    return (text for text, _ in _iter_chunks(solution, lambda move: f"{move}\n"))


def iter_json_listing(solution: Solution) -> Iterator[str]:
    """Yield a JSON line for each move of `solution`, in chunks of many lines."""
    move_number = 1
    for template, line_count in _iter_chunks(solution, build_json_template):
        yield template % tuple(range(move_number, move_number + line_count))
        move_number += line_count


def _iter_chunks(solution: Solution, format_move: Callable[[Move], str]) -> Iterator[tuple[str, int]]:
    """Yield (text, line count) chunks of the listing of `solution`. `format_move` returns the line for one move.

    A listing can have millions of lines. The smallest disks always move together as a tower, so the text of that
    transfer is cached for each pair of pegs.
    """

    def iter_tower_chunks(tower: TowerTransfer, block_height: int) -> Iterator[tuple[str, int]]:
        # Disks 1 to `block_height` are treated as disk 1 of a shorter tower.
        for disk, source, target in TowerTransfer(
            tower.disk_count - block_height + 1, tower.source, tower.target
        ).iter_moves():
            if disk == 1:
                yield format_block(TowerTransfer(block_height, source, target)), 2**block_height - 1
            else:
                yield format_move(Move(disk + block_height - 1, source, target)), 1

    @cache
    def format_block(tower: TowerTransfer) -> str:
        if tower.disk_count <= 1:
            return "".join(map(format_move, tower.iter_moves()))
        return "".join(text for text, _ in iter_tower_chunks(tower, tower.disk_count - 1))

    for first_move, tower in solution.segments:
        yield format_move(first_move), 1
        yield from iter_tower_chunks(tower, min(tower.disk_count, CACHED_TOWER_HEIGHT))


def draw(position: str, width: int = 80) -> str:
    """Return a drawing of `position`. If it needs more than `width` columns, list each peg's disks from the bottom."""
    position = validate_position(position)
    disk_count = len(position)
    stacks = [[disk for disk in range(disk_count, 0, -1) if position[disk - 1] == peg] for peg in PEGS]
    column_width = 2 * disk_count + 3
    if 3 * column_width > width:
        return "\n".join(" ".join([f"{peg}:", *map(str, stack)]) for peg, stack in zip(PEGS, stacks, strict=True))

    def draw_disk(stack: list[int], height: int) -> str:
        return str(stack[height]).center(2 * stack[height] + 1, "=") if height < len(stack) else "|"

    rows = [[draw_disk(stack, height) for stack in stacks] for height in range(disk_count, -1, -1)]
    rows.append([peg.center(column_width - 2, "-") for peg in PEGS])
    return "\n".join("".join(cell.center(column_width) for cell in row).rstrip() for row in rows)


def explain(disks: int, source: str = "A", target: str = "C") -> str:
    """Return the recursion tree for moving `disks` from `source` to `target`, and a table of move counts."""
    solution = solve(disks, source, target)
    lines = [*_iter_tree_lines(TowerTransfer(disks, solution.position[0], solution.target), 0), ""]
    lines.append(f"{'n':>5}  {'T(n) = 2T(n-1) + 1':<28}  2^n - 1")
    move_count = 0
    for disk_count in range(1, disks + 1):
        previous_move_count, move_count = move_count, 2 * move_count + 1
        if disk_count <= 10 or disk_count == disks:
            lines.append(f"{disk_count:>5}  {f'2 * {previous_move_count} + 1 = {move_count}':<28}  {2**disk_count - 1}")
        elif disk_count == 11:
            lines.append(f"{'...':>5}")
    return "\n".join(lines)


def _iter_tree_lines(tower: TowerTransfer, depth: int) -> Iterator[str]:
    """Yield the recursion tree of `tower`, indented by `depth`. Nodes at `MAX_TREE_DEPTH` are not expanded."""
    disk_count, source, target = tower
    indent = "  " * depth
    if disk_count == 1:
        yield f"{indent}{Move(1, source, target)}"
        return
    is_expanded = depth < MAX_TREE_DEPTH
    yield f"{indent}move {disk_count} disks from {source} to {target}{':' if is_expanded else ', in the same way'}"
    if is_expanded:
        yield from _iter_tree_lines(TowerTransfer(disk_count - 1, source, get_auxiliary_peg(source, target)), depth + 1)
        yield f"{indent}  {Move(disk_count, source, target)}"
        yield from _iter_tree_lines(TowerTransfer(disk_count - 1, get_auxiliary_peg(source, target), target), depth + 1)
