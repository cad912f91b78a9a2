"""`check`: the status of the backups, for a monitoring system."""

from typing import Annotated, Literal

import typer

from hanoi_rotation.cli.common_options import (
    FORMAT_OPTION,
    ConfigOption,
    NowOption,
    OutputOption,
    open_rotation_service,
)
from hanoi_rotation.cli.console import print_data, print_text
from hanoi_rotation.rotation import Rotation
lazy from hanoi_rotation.cli.check_report import format_health_report, select_report_format


def check(
    context: typer.Context,
    format: Annotated[Literal["text", "json", "prometheus"] | None, FORMAT_OPTION] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """Check that the backups are happening and that the policy is kept, in one line for monitoring.

    Only recorded successes count. The exit code is 0 OK, 1 WARNING, 2 CRITICAL or 3 UNKNOWN.
    """
    # If an exception is raised, `report_error` writes the report instead.
    service, output_format = open_rotation_service(context), select_report_format(format, output)
    settings, health = service.rotation_store.config.settings, Rotation(service).check()
    report = format_health_report(health, output_format, settings.name, settings.policy)
    if output is None or output == "-":
        (print_text if output_format == "text" else print_data)(report)
    else:
        service.write_output(output, [report])
    raise typer.Exit(int(health.status))
