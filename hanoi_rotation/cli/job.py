"""The commands `label` and `run`."""

from functools import partial
from typing import Annotated

import typer

from hanoi_rotation import rotation as api
from hanoi_rotation.cli.common_options import (
    ConfigOption,
    IgnoredOption,
    MountOption,
    NowOption,
    OrAppendOption,
    TextFormatOption,
    get_global_option,
    open_rotation,
)
from hanoi_rotation.cli.console import print_data, print_error, print_text
from hanoi_rotation.cli.exit_codes import get_exit_code
from hanoi_rotation.cli.progress import enable_verbose_logging, print_if_tty, show_progress
from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.queries.reports import Mode
from hanoi_rotation.errors import BackupFailed, BackupNotDue, BackupRefused, IncompleteBackupError, UsageError
from hanoi_rotation.export.json_csv import to_json
from hanoi_rotation.job.backup.custom_command import run_custom_command
from hanoi_rotation.job.programs.processes import ProcessGroup, diagnose_command


def label(
    context: typer.Context,
    label: Annotated[str, typer.Argument(help="One of the rotation's labels, or an archive's.")],
    mount: MountOption,
    force: Annotated[
        bool, typer.Option("--force", help="Label it even if it has a label, or is on the system's own disk.")
    ] = False,
    format: TextFormatOption = "text",
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """Write a label onto a disk, so that `run` knows which disk it is. This erases nothing."""
    rotation = open_rotation(context)
    written_label = rotation.label(label, mount, force=force)
    if format == "json":
        print_data(to_json({"label": written_label, "rotation": rotation.name, "mount": mount}))
    else:
        print_text(f"The disk at {mount} is now {written_label} of {rotation.name}. Write that on its case too.\n")


def run(
    context: typer.Context,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="-- ARGUMENTS", help="Options for the program of --with, or else your own command."),
    ] = None,
    program: Annotated[
        str | None,
        typer.Option("--with", metavar="PROGRAM", help="Back up with restic, borg or tar, and read the backup back."),
    ] = None,
    mount: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FOLDER", help="Where the disk is mounted, such as /mnt/backup or '/media/*/*'. Repeatable."
        ),
    ] = None,
    source: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A directory or file to back up. Repeatable.")
    ] = None,
    erase_first: Annotated[
        bool, typer.Option("--erase-first", help="For disks that hold only one backup: erase the old one first.")
    ] = False,
    allow_shrink: Annotated[
        bool, typer.Option("--allow-shrink", help="Accept that many files were removed on purpose. Give it once.")
    ] = False,
    new_password: Annotated[
        bool, typer.Option("--new-password", help="Confirm that the password was changed on purpose. Give it once.")
    ] = False,
    not_due_exit: Annotated[int, typer.Option(metavar="N", help="The exit code if no backup is due.")] = 0,
    verbose: Annotated[bool, typer.Option("--verbose", help="Print each step and each command.")] = False,
    loaded: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The label of the tape in the drive, instead of --mount.")
    ] = None,
    ok_exit: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="An exit code of your own command that is a success. Repeatable."),
    ] = None,
    or_append: OrAppendOption = False,
    config: ConfigOption = None,
    now: IgnoredOption = None,
) -> None:
    """Make tonight's backup if the medium in the drive may be written, and record the result.

    Your own command gets the variables HANOI_ROTATION_LABEL, _DATE, _MOUNT and _MODE.

    The exit code is 0 if the backup is made or none is due, 3 if it is refused, and 4 if it fails or is incomplete.
    """
    arguments = arguments or []
    if not 0 <= not_due_exit <= 255:
        raise UsageError(f"--not-due-exit takes an exit code, from 0 to 255, not {not_due_exit}.")
    if program and (ok_exit or loaded is not None):
        raise UsageError("--ok-exit and --loaded are only for your own command. With --with, give the disk's --mount.")
    if not program and (erase_first or new_password):
        raise UsageError("--erase-first and --new-password need --with. Add --with restic, borg or tar.")
    if not (program or arguments):
        raise UsageError("Name the program with --with, or give your own command after --.")
    rotation = api.load(get_global_option(context, "config"), now=get_global_option(context, "now"))
    processes = ProcessGroup()
    try:
        with processes.forward_signals(), enable_verbose_logging(verbose):
            if program:
                with show_progress():
                    backup_result = rotation.back_up(
                        program,
                        mount=mount or (),
                        sources=source or (),
                        options=arguments,
                        allow_shrink=allow_shrink,
                        erase_first=erase_first,
                        new_password=new_password,
                        processes=processes,
                    )
                mode_text = "was appended to" if backup_result.mode is Mode.APPEND else "is on"
                print_if_tty(
                    f"The backup of {format_date(backup_result.date)} {mode_text} {backup_result.label}, "
                    "and has been read back."
                )
            else:
                preflight_checks = [partial(diagnose_command, arguments[0])]
                with rotation.run(
                    mount=mount,
                    loaded=loaded,
                    sources=source or (),
                    or_append=or_append,
                    allow_shrink=allow_shrink,
                    checks=preflight_checks,
                ) as job:
                    run_custom_command(processes, job, arguments, ok_exit or ())
    except BackupNotDue as not_due_error:
        print_if_tty(str(not_due_error))
        raise typer.Exit(not_due_exit) from None
    except (BackupRefused, BackupFailed) as error:
        is_self_explanatory = isinstance(error, BackupRefused | IncompleteBackupError)
        print_error("Error", str(error) if is_self_explanatory else f"The backup failed. {error}")
        raise typer.Exit(get_exit_code(error)) from None
