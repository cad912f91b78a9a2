"""The commands for the puzzle: `solve` and `play`."""

import json
import re
import shutil
import sys
import time
from collections.abc import Iterator
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.text import Text

from hanoi_rotation import puzzle
from hanoi_rotation.cli.common_options import IgnoredOption, TextFormatOption
from hanoi_rotation.cli.console import print_data, print_text
from hanoi_rotation.core.model.formatting import format_count
from hanoi_rotation.errors import UsageError
from hanoi_rotation.puzzle import Game, Move, Solution
from hanoi_rotation.puzzle.text import build_json_template, iter_json_listing, iter_text_listing


def solve(
    disks: Annotated[int | None, typer.Argument(help="The number of disks.")] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="PEG", help="The peg that the tower starts on. Default: A.")
    ] = None,
    target: Annotated[str, typer.Option("--to", metavar="PEG", help="The peg to move the tower to.")] = "C",
    position: Annotated[
        str | None, typer.Option(metavar="PEGS", help="Start from this position: each disk's peg, smallest disk first.")
    ] = None,
    count: Annotated[bool, typer.Option("--count", help="Print only the number of moves.")] = False,
    move: Annotated[int | None, typer.Option(metavar="K", help="Print only move K, and the towers after it.")] = None,
    draw: Annotated[bool, typer.Option("--draw", help="Draw the towers after each move.")] = False,
    animate: Annotated[bool, typer.Option("--animate", help="Show the moves as an animation.")] = False,
    speed: Annotated[float, typer.Option(metavar="N", help="Moves per second, for --animate.")] = 2,
    explain: Annotated[bool, typer.Option("--explain", help="Show the recursion as a tree.")] = False,
    format: TextFormatOption = "text",
    config: IgnoredOption = None,
    now: IgnoredOption = None,
) -> None:
    """Print the shortest solution of the Tower of Hanoi puzzle."""
    solution = _build_solution(disks, source, target, position)
    as_json, width = format == "json", shutil.get_terminal_size().columns
    if count + explain + animate + (draw or move is not None) > 1:
        raise UsageError("Give only one of --count, --move, --draw, --animate and --explain.")
    if explain and (position or as_json):
        raise UsageError("--explain does not work with --position or --format json. Leave those out.")
    if not 0.01 <= speed <= 1000:
        raise UsageError(f"--speed must be from 0.01 to 1000 moves a second, not {speed:g}.")

    if count:
        print_data(f"{solution.count}\n")
    elif explain:
        print_data(puzzle.explain(len(solution.position), solution.position[0], target) + "\n")
    elif move is not None:
        print_data(_format_frame(move, *solution.at(move), as_json, width))
    elif animate and sys.stdout.isatty() and not as_json:
        _animate_solution(solution, speed)
    elif draw or animate:
        print_data(_iter_frames(solution, as_json, width))
    else:
        print_data(iter_json_listing(solution) if as_json else iter_text_listing(solution))


def _build_solution(disk_count: int | None, source_peg: str | None, target_peg: str, position: str | None) -> Solution:
    """Return the solution from `position`, or from `disk_count` disks on `source_peg`, to `target_peg`.

    Raise `UsageError` if the arguments conflict, or if both `disk_count` and `position` are None.
    """
    if position is None:
        if disk_count is None:
            raise UsageError("Give the number of disks, as in `solve 3`, or a --position.")
        return puzzle.solve(disk_count, source_peg or "A", target_peg)
    if source_peg:
        raise UsageError(
            f"--from {source_peg} cannot be combined with --position, which sets the peg of each disk: "
            "leave out --from."
        )
    if disk_count not in (None, len(position)):
        raise UsageError(
            f"--position names the pegs of {len(position)} disks, not of {disk_count}. Omit the number of disks."
        )
    return Solution(position, target_peg)


def _iter_states(solution: Solution) -> Iterator[tuple[int, Move, str]]:
    """Yield (move number, move, resulting position) for each move of `solution`."""
    position = solution.position
    for move_number, move in enumerate(solution, 1):
        position = move.apply_to_position(position)
        yield move_number, move, position


def _iter_frames(solution: Solution, as_json: bool, width: int) -> Iterator[str]:
    """Yield a frame of at most `width` columns for each move of `solution`, or a JSON line if `as_json`.

    Unless `as_json` is True, the first frame is the initial position.
    """
    if not as_json:
        yield puzzle.draw(solution.position, width) + "\n"
    for state in _iter_states(solution):
        frame = _format_frame(*state, as_json, width)
        yield frame if as_json else f"\n{frame}"


def _format_frame(move_number: int, move: Move, position: str, as_json: bool, width: int) -> str:
    """Return `move` and the resulting `position` as a drawing of at most `width` columns.

    If `as_json` is True, return a JSON line instead, which includes `move_number`.
    """
    if as_json:
        return json.dumps(json.loads(build_json_template(move) % move_number) | {"position": position}) + "\n"
    return f"{move}\n{puzzle.draw(position, width)}\n"


def _animate_solution(solution: Solution, moves_per_second: float) -> None:
    """Redraw the towers after each move of `solution`, at the rate `moves_per_second`."""
    console = Console()
    # A drawing taller than the terminal would scroll. With `width` 0, `draw` lists the disks instead.
    width = console.width if len(solution.position) + 4 <= console.height else 0
    with Live(Text("\n" + puzzle.draw(solution.position, width)), console=console, auto_refresh=False) as live_display:
        for move_number, move, position in _iter_states(solution):
            time.sleep(1 / moves_per_second)
            heading = f"move {move_number} of {solution.count}, "
            live_display.update(
                Text(heading + _format_frame(move_number, move, position, False, width).rstrip()), refresh=True
            )


PLAY_HELP = "Type a peg (A, B or C) to move its top disk.\nType u to undo, h for a hint, q to quit.\n"
DIGIT_TO_PEG = str.maketrans("123", "ABC")
HINT_INPUTS, UNDO_INPUTS, QUIT_INPUTS = ("h", "hint"), ("u", "undo"), ("q", "quit", "exit")


def play(
    disks: Annotated[int, typer.Argument(help="The number of disks.")] = 3,
    config: IgnoredOption = None,
    now: IgnoredOption = None,
) -> None:
    """Play the Tower of Hanoi puzzle."""
    game = Game(disks)
    print_text(f"Move the tower from A to C. No disk may lie on a smaller one.\n{PLAY_HELP}")
    _print_game(game)
    try:
        while not game.solved:
            try:
                _play_turn(game)
            except UsageError as error:
                print_text(f"{error}\n")
    except EOFError, KeyboardInterrupt:
        print_text(f"\nStopped. Moves made: {len(game.moves)}.\n")
        return
    optimum_text = "That is the optimum." if len(game.moves) == game.optimum else f"The optimum is {game.optimum}."
    print_text(f"Solved in {format_count(len(game.moves), 'move', 'moves')}. {optimum_text}\n")


def _play_turn(game: Game) -> None:
    """Read one move and apply it to `game`. Prompt for the target peg only if two are legal."""
    pegs = _prompt_for_pegs(game, "Move from")
    if len(pegs) == 1:
        legal_targets = game.destinations(pegs)
        target_pegs = (
            legal_targets[0] if len(legal_targets) == 1 else _prompt_for_pegs(game, f"To {' or '.join(legal_targets)}")
        )
        pegs = (
            target_pegs if len(target_pegs) != 1 else pegs + target_pegs
        )  # two pegs are a complete move, at either prompt
    if pegs:
        print_text(f"{game.move(pegs[0], pegs[1])}\n")
        _print_game(game)


def _prompt_for_pegs(game: Game, prompt: str) -> str:
    """Repeat `prompt` until the input is one or two pegs, and return them. Return "" after an undo on `game`."""
    while True:
        raw_text = _read_input(prompt)
        pegs = re.sub(r"[\s,>-]", "", raw_text).translate(DIGIT_TO_PEG)
        if raw_text in HINT_INPUTS:
            print_text(f"Hint: {game.hint()}\n")
        elif raw_text in UNDO_INPUTS:
            print_text(f"Took back {game.undo()}\n")
            _print_game(game)
            return ""
        elif len(pegs) in (1, 2) and pegs.isalpha():
            return pegs
        else:
            print_text(PLAY_HELP)


def _read_input(prompt: str) -> str:
    """Print `prompt` and return the input line in lower case. Raise EOFError on a quit command or at end of input."""
    print_text(f"{prompt}? ")
    line = sys.stdin.buffer.readline().decode(errors="replace")
    raw_text = line.strip().lower()
    if not line or raw_text in QUIT_INPUTS:
        raise EOFError
    if not sys.stdin.isatty():
        print_text("\n")
    return raw_text


def _print_game(game: Game) -> None:
    tower_drawing = puzzle.draw(game.position, shutil.get_terminal_size().columns)
    print_text(f"\n{tower_drawing}\nMoves: {len(game.moves)} (the optimum is {game.optimum})\n")
