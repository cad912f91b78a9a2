"""The command names, and the arguments that are needed before typer runs.

This module needs no third-party library, so an import error can be reported in the format that the command requires.
"""

from argparse import ArgumentParser
from collections.abc import Sequence
from typing import NamedTuple

# Help panel -> module in this package -> command names. The module defines a function for each command.
HELP_PANELS = {
    "Plan": {"plan": ["init", "size", "schedule", "accept"]},
    "Every day": {"today": ["today"], "record": ["record"], "check": ["check"]},
    "Automatic backups": {"job": ["label", "run"]},
    "Get files back": {"restore_commands": ["find", "restore", "recover"]},
    "Look up": {"list_commands": ["restore-points", "media", "trips", "log"]},
    "The puzzle": {"puzzle": ["solve", "play"]},
}
COMMANDS = {
    name: (module, panel)
    for panel, modules in HELP_PANELS.items()
    for module, names in modules.items()
    for name in names
}


class PreparsedArguments(NamedTuple):
    """The arguments that select the command and its error report. They are parsed from invalid input too."""

    command: str | None
    config_paths: list[str]  # the distinct values of --config
    format: str | None
    output_path: str | None


def preparse_arguments(arguments: Sequence[str]) -> PreparsedArguments:
    """Return the command name, --config, --format and --output in `arguments`. Syntax errors are ignored."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", nargs="?", action="append", default=[])
    parser.add_argument("--format", nargs="?", type=str.lower)
    parser.add_argument("--output", "-o", nargs="?")
    parser.add_argument("--now", nargs="?")  # so that its value is not taken for a command name
    options, unparsed_arguments = parser.parse_known_args(arguments)
    return PreparsedArguments(
        command=next((argument for argument in unparsed_arguments if argument in COMMANDS), None),
        config_paths=sorted({path for path in options.config if path is not None}),
        format=options.format,
        output_path=options.output,
    )
