"""The Tower of Hanoi puzzle. This package does not depend on the backup code."""

from hanoi_rotation.puzzle.solver import Game, Move, Solution, moves, solve
lazy from hanoi_rotation.puzzle.text import draw, explain

__all__ = ["Game", "Move", "Solution", "draw", "explain", "moves", "solve"]
