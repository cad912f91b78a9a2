"""Builds the typer app, runs one command, and prints its exceptions and warnings."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer
from typer.core import TyperCommand, TyperGroup

from hanoi_rotation.cli.arguments import COMMANDS, preparse_arguments
from hanoi_rotation.cli.common_options import ConfigOption, NowOption
from hanoi_rotation.cli.console import print_error, print_text
from hanoi_rotation.cli.error_report import format_exception, report_error
from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.errors import RotationNotice, RotationWarning, UsageError

CONTEXT_SETTINGS = {
    # `solve -3` is reported as an invalid number of disks, and not as an unknown option.
    "solve": {"ignore_unknown_options": True},
    "play": {"ignore_unknown_options": True},
    # All arguments after the first positional one belong to the backup command.
    "run": {"allow_interspersed_args": False},
}


def _print_version(is_requested: bool) -> None:
    """Print the package version and raise `typer.Exit` if `is_requested` is True."""
    if is_requested:
        print_text(f"hanoi-rotation {version('hanoi-rotation')}\n")
        raise typer.Exit


def _declare_global_options(
    config: ConfigOption = None,
    now: NowOption = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Tells you which backup tape or disk to use on each day, by the Tower of Hanoi rotation. Begin with `init`."""


def _validate_single_config(config_paths: Sequence[str]) -> None:
    """Raise `UsageError` if `config_paths` has more than one item. A command would use only the last."""
    if len(config_paths) > 1:
        raise UsageError(
            f"Give --config once, because a command applies to one rotation. Got {join_words(config_paths)}."
        )


class UntypedHelpMixin:
    """Omits the Python types of flags and arguments from the help. typer has no setting for that."""

    def format_help(self: Any, ctx: Any, formatter: Any) -> None:
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument" or parameter.is_flag:
                parameter.display_type_rich = lambda ctx: None
        super().format_help(ctx, formatter)  # type: ignore[misc]


class CliCommand(UntypedHelpMixin, TyperCommand):
    """A typer command whose help omits Python types."""


class CliGroup(UntypedHelpMixin, TyperGroup):
    """A typer command group whose help omits Python types."""


@cache
def _build_command_group(command: str | None) -> Callable[..., int | None]:
    """Return the command group with only `command`, to reduce startup time, or with all commands if it is None."""
    app = typer.Typer(
        cls=CliGroup,
        callback=_declare_global_options,
        add_completion=command is None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command_name in [command] if command else COMMANDS:
        module_name, help_panel = COMMANDS[command_name]
        command_function = getattr(import_module(f"{__package__}.{module_name}"), command_name.replace("-", "_"))
        context_settings = CONTEXT_SETTINGS.get(command_name, {})
        app.command(command_name, cls=CliCommand, rich_help_panel=help_panel, context_settings=context_settings)(
            command_function
        )
    return typer.main.get_command(app)


def run_cli(arguments: Sequence[str]) -> int:
    """Run the command line `arguments`, and return its exit code."""
    preparsed_arguments = preparse_arguments(arguments)
    command = preparsed_arguments.command
    shown_warnings: set[str] = set()

    def show_warning(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if str(message) not in shown_warnings:
            shown_warnings.add(str(message))
            print_error("Note" if category is RotationNotice else "Warning", str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", RotationWarning)
        warnings.showwarning = show_warning
        try:
            _validate_single_config(preparsed_arguments.config_paths)
            command_group = _build_command_group(command)
            return int(
                command_group(args=arguments or ["--help"], prog_name="hanoi-rotation", standalone_mode=False) or 0
            )
        except typer.Abort:
            return 130
        except typer.TyperException as error:
            message = f"{error.format_message()}\nSee `hanoi-rotation {f'{command} ' if command else ''}--help`."
        except Exception as error:  # an uncaught exception exits with 1, which means "no backup is due"
            message = format_exception(error)
    return report_error(message, preparsed_arguments)
