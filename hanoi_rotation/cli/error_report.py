"""Reporting the error that ended a command. This works even if a third-party library fails to import."""

from hanoi_rotation.cli.arguments import PreparsedArguments
from hanoi_rotation.cli.console import print_error
from hanoi_rotation.cli.exit_codes import EXIT_ERROR
from hanoi_rotation.errors import HanoiError
lazy from hanoi_rotation.cli.check_report import report_unknown_status


def format_exception(error: Exception) -> str:
    """Return the error message for `error`. An unexpected type is reported as a bug."""
    if isinstance(error, HanoiError | OSError):
        return str(error)
    if isinstance(error, ImportError):
        return f"Cannot import a library: {error}. Install hanoi-rotation again."
    return f"This is a bug in hanoi-rotation, please report it: {error!r}"


def report_error(message: str, arguments: PreparsedArguments) -> int:
    """Report the error `message` in the format of `arguments.command`, and return the exit code."""
    if arguments.command == "check":
        raw_config_path = next(iter(arguments.config_paths), None)
        return report_unknown_status(message, raw_config_path, arguments.format, arguments.output_path)
    print_error("Error", message)
    return EXIT_ERROR
