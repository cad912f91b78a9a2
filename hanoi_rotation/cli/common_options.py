"""Option types that several commands share, and functions that read the global options --config and --now."""

from typing import Annotated, Literal

import typer

lazy from hanoi_rotation.persistence.time_source import TimeSource, create_time_source
lazy from hanoi_rotation.rotation import Rotation
lazy from hanoi_rotation.rotation_service import RotationService, open_rotation_store

ConfigOption = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="The rotation's config. Default: HANOI_ROTATION_CONFIG, ./config.toml, then the one in your settings "
        "directory, such as ~/.config/hanoi-rotation.",
    ),
]
NowOption = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="Answer as if it were another time, such as 2026-01-05T21:00."),
]
NewConfigOption = Annotated[str | None, typer.Option(metavar="FILE", help="Default: ./config.toml.")]
OutputOption = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Write to a file.")]
BackupDaysOption = Annotated[
    str, typer.Option(metavar="DAYS", help="Backup days: Mon-Fri, daily, 'Mon, Thu' or an RRULE.")
]
HolidaysOption = Annotated[
    str | None, typer.Option(metavar="REGION", help="Whose holidays to skip, such as US or DE-BY.")
]
GapOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="The longest time allowed between two kept backups, such as 35d.")
]
MountOption = Annotated[str, typer.Option(metavar="FOLDER", help="Where the medium is mounted.")]
OrAppendOption = Annotated[
    bool, typer.Option("--or-append", help="Allow an append if the medium must not be overwritten.")
]
# For commands that do not use --config or --now, so that a wrapper script can pass them to any command.
IgnoredOption = Annotated[str | None, typer.Option(hidden=True)]
FORMAT_OPTION = typer.Option(case_sensitive=False, help="How to print the answer.")
TextFormatOption = Annotated[Literal["text", "json"], FORMAT_OPTION]
TableFormatOption = Annotated[Literal["table", "csv", "json"], FORMAT_OPTION]


def get_global_option(context: typer.Context, option_name: str) -> str | None:
    """Return the value of `option_name` in `context` or in its root context, or None if it is unset.

    The option may therefore precede or follow the command name.
    """
    value: str | None = context.params.get(option_name)
    return value if value is not None else context.find_root().params.get(option_name)


def get_frozen_time_source(context: typer.Context) -> TimeSource:
    """Return the time source for the --now option in `context`, frozen for the duration of the command."""
    return create_time_source(get_global_option(context, "now")).freeze_time()


def open_rotation_service(context: typer.Context) -> RotationService:
    """Return the `RotationService` that the --config and --now options in `context` select."""
    return RotationService(open_rotation_store(get_global_option(context, "config"), get_frozen_time_source(context)))


def open_rotation(context: typer.Context) -> Rotation:
    """Return the `Rotation` that the --config and --now options in `context` select."""
    return Rotation(open_rotation_service(context))
