"""The command-line interface. Each group of commands has a module that declares options and prints results."""

import gc
import io
import os
import sys

lazy from hanoi_rotation.cli.app import run_cli  # imported after `gc.set_threshold` is called
lazy from hanoi_rotation.cli.arguments import preparse_arguments
lazy from hanoi_rotation.cli.error_report import format_exception, report_error


def main() -> None:
    """Run the `hanoi-rotation` command with `sys.argv`, and exit with its exit code."""
    # Almost all objects stay referenced until exit, so garbage collection is only overhead, during imports too.
    gc.set_threshold(500_000)
    for stream_name in ("stdout", "stderr"):
        stream = getattr(sys, stream_name) or open(os.devnull, "w")  # noqa: PTH123, SIM115 - None if it is closed
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        setattr(sys, stream_name, stream)
    arguments = sys.argv[1:]
    try:
        exit_code = run_cli(arguments)
    except Exception as error:  # importing `run_cli` failed; uncaught, that exits with 1, which is "no backup is due"
        exit_code = report_error(format_exception(error), preparse_arguments(arguments))
    gc.freeze()
    sys.exit(exit_code)
