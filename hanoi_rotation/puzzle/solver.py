"""The Tower of Hanoi solver and the interactive game state.

Disk 1 is the smallest. A position is a string with each disk's peg, smallest first.
"""

from collections.abc import Iterator
from typing import NamedTuple

from hanoi_rotation.errors import UsageError

PEGS = "ABC"
MAX_DISKS = 10_000


class Move(NamedTuple):
    """The move of `disk` from peg `source` to peg `target`."""

    disk: int
    source: str
    target: str

    def __str__(self) -> str:
        return f"disk {self.disk}: {self.source} -> {self.target}"

    def apply_to_position(self, position: str) -> str:
        """Return the position that results from making this move in `position`."""
        return position[: self.disk - 1] + self.target + position[self.disk :]


def get_moved_disk(move_number: int) -> int:
    """Return the disk that moves in move `move_number` (1-based), in a tower of any height."""
    return (move_number & -move_number).bit_length()


def count_disk_moves(disk: int, move_number: int) -> int:
    """Return how many of the first `move_number` moves are moves of `disk`."""
    return ((move_number >> (disk - 1)) + 1) >> 1


def get_auxiliary_peg(first_peg: str, second_peg: str) -> str:
    """Return the peg that is neither `first_peg` nor `second_peg`."""
    return PEGS.replace(first_peg, "").replace(second_peg, "")


class TowerTransfer(NamedTuple):
    """The transfer of disks 1 to `disk_count` from peg `source` to peg `target`."""

    disk_count: int
    source: str
    target: str

    @property
    def move_count(self) -> int:
        return (1 << self.disk_count) - 1

    def get_peg(self, disk: int, move_number: int) -> str:
        """Return the peg of `disk` after move `move_number`.

        Each disk cycles through the pegs in one direction, which is the opposite of the next larger disk's.
        """
        direction = -1 if (self.disk_count - disk) % 2 else 1
        offset = direction * count_disk_moves(disk, move_number)
        return (self.source, self.target, get_auxiliary_peg(self.source, self.target))[offset % 3]

    def get_move(self, move_number: int) -> Move:
        disk = get_moved_disk(move_number)
        return Move(disk, self.get_peg(disk, move_number - 1), self.get_peg(disk, move_number))

    def iter_moves(self) -> Iterator[Move]:
        return map(self.get_move, range(1, self.move_count + 1))


class Solution:
    """The shortest move sequence from `position` to a full tower on `target`. Iterate over it for the moves."""

    def __init__(self, position: str, target: str = "C") -> None:
        self.position = validate_position(position)
        self.target = validate_peg(target)
        # A misplaced disk moves exactly once, and the smaller ones then follow it as a tower.
        segments = []
        target_peg = self.target
        for disk in range(len(self.position), 0, -1):
            peg = self.position[disk - 1]
            if peg != target_peg:
                auxiliary_peg = get_auxiliary_peg(peg, target_peg)
                segments.append((Move(disk, peg, target_peg), TowerTransfer(disk - 1, auxiliary_peg, target_peg)))
                target_peg = auxiliary_peg
        self.segments = segments[::-1]  # in move order
        self.count = sum(1 + tower.move_count for _, tower in segments)

    def __iter__(self) -> Iterator[Move]:
        for move, tower in self.segments:
            yield move
            yield from tower.iter_moves()

    def at(self, number: int) -> tuple[Move, str]:
        """Return move `number` (1-based) and the resulting position, without computing the earlier moves.

        Raise UsageError if `number` is not from 1 to `count`.
        """
        position = self.position
        remaining_moves = number - 1  # counted from the first move of the current segment
        for move, tower in self.segments:
            position = move.apply_to_position(position)
            if 0 <= remaining_moves <= tower.move_count:
                smaller_disk_pegs = "".join(tower.get_peg(disk, remaining_moves) for disk in range(1, move.disk))
                requested_move = tower.get_move(remaining_moves) if remaining_moves else move
                return requested_move, smaller_disk_pegs + position[tower.disk_count :]
            remaining_moves -= 1 + tower.move_count
        raise UsageError(f"There is no move {number}: moves are numbered from 1, and there are {self.count}.")


def solve(disks: int, source: str = "A", target: str = "C") -> Solution:
    """Return the solution that transfers a tower of `disks` from peg `source` to peg `target`."""
    if validate_peg(source) == validate_peg(target):
        raise UsageError(f"The tower is on peg {source.upper()} already. Choose another peg to move it to.")
    return Solution(source * validate_disk_count(disks), target)


def moves(disks: int, source: str = "A", target: str = "C") -> Iterator[Move]:
    """Return a lazy iterator over the moves that transfer a tower of `disks` from `source` to `target`."""
    return iter(solve(disks, source, target))


def validate_disk_count(disk_count: int) -> int:
    """Return `disk_count`. Raise UsageError if it is not from 1 to `MAX_DISKS`."""
    if not 1 <= disk_count <= MAX_DISKS:
        raise UsageError(f"The number of disks must be from 1 to {MAX_DISKS:,}, not {disk_count}.")
    return disk_count


def validate_peg(peg: str) -> str:
    """Return `peg` in upper case. Raise UsageError if it is not one of `PEGS`."""
    if peg.upper() not in tuple(PEGS):
        raise UsageError(f"There is no peg {peg!r}. The pegs are A, B and C.")
    return peg.upper()


def validate_position(position: str) -> str:
    """Return `position` in upper case. Raise UsageError if its length or one of its pegs is invalid."""
    validate_disk_count(len(position))
    return "".join(map(validate_peg, position))


class Game:
    """The state of a game that moves `disks` from peg A to peg C. An illegal move raises `UsageError`."""

    def __init__(self, disks: int = 3) -> None:
        solution = solve(disks)
        self.position = solution.position
        self.target = solution.target
        self.optimum = solution.count
        self.moves: list[Move] = []

    @property
    def solved(self) -> bool:
        return set(self.position) == {self.target}

    def destinations(self, source: str) -> list[str]:
        """Return the legal target pegs for the top disk of `source`. Raise UsageError if there is none."""
        disk = self._get_top_disk(source)
        pegs = [peg for peg in PEGS if peg not in self.position[:disk]]
        if not pegs:
            raise UsageError(f"Disk {disk} cannot move: both other pegs have a smaller disk on top.")
        return pegs

    def move(self, source: str, target: str) -> Move:
        """Move the top disk of `source` to `target`, and return the move. Raise UsageError if it is illegal."""
        move = Move(self._get_top_disk(source), validate_peg(source), validate_peg(target))
        if move.source == move.target:
            raise UsageError(f"Disk {move.disk} is on peg {move.target} already.")
        if move.target in self.position[: move.disk]:
            raise UsageError(f"Disk {move.disk} cannot go on top of the smaller disk {self._get_top_disk(target)}.")
        self.position = move.apply_to_position(self.position)
        self.moves.append(move)
        return move

    def undo(self) -> Move:
        """Revert the last move and return it. Raise UsageError if there is none."""
        if not self.moves:
            raise UsageError("There is no move to undo.")
        move = self.moves.pop()
        self.position = Move(move.disk, move.target, move.source).apply_to_position(self.position)
        return move

    def hint(self) -> Move:
        """Return the optimal move from the current position. Raise UsageError if the puzzle is solved."""
        if self.solved:
            raise UsageError("The puzzle is solved.")
        return next(iter(Solution(self.position, self.target)))

    def _get_top_disk(self, peg: str) -> int:
        """Return the top disk of `peg`. Raise UsageError if `peg` is empty."""
        disk = self.position.find(validate_peg(peg)) + 1
        if not disk:
            raise UsageError(f"Peg {peg.upper()} is empty.")
        return disk
