"""The restore commands: `find`, `restore` and `recover`."""

import os
from collections.abc import Iterator, Sequence
from itertools import count, groupby, islice
from pathlib import Path, PurePath
from typing import Annotated

import typer

from hanoi_rotation import rotation as api
from hanoi_rotation.api_arguments import to_path_list
from hanoi_rotation.cli.common_options import (
    ConfigOption,
    MountOption,
    NewConfigOption,
    NowOption,
    TableFormatOption,
    TextFormatOption,
    get_global_option,
)
from hanoi_rotation.cli.console import detect_terminal, print_data, print_error, print_text
from hanoi_rotation.cli.exit_codes import get_exit_code
from hanoi_rotation.cli.progress import show_progress
from hanoi_rotation.core.model.formatting import format_bytes, format_count, format_date, join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.shell_commands import CommandFormatter
from hanoi_rotation.errors import BackupFailed, BackupRefused, emit_warning
from hanoi_rotation.export.json_csv import iter_csv_rows, iter_json_list_chunks, to_json
from hanoi_rotation.job.disk.recovery import Recovery
from hanoi_rotation.job.programs.listing import normalize_path_encoding
from hanoi_rotation.job.programs.processes import ProcessGroup
from hanoi_rotation.job.restore.file_search import FileSearch, Match, SearchedBackup, open_file_search
from hanoi_rotation.persistence.config_discovery import create_command_formatter, get_explicit_config_path
from hanoi_rotation.persistence.time_source import create_time_source
from hanoi_rotation.rotation_service import find_rotation_store, open_rotation_store
from hanoi_rotation.text.terminal_layout import Terminal, format_paragraph

EXIT_NO_MATCH, EXIT_INCOMPLETE_SEARCH = 1, 3  # the exit codes of `find`
MAX_DISPLAYED_PATHS = 50


def find(
    context: typer.Context,
    patterns: Annotated[
        list[str],
        typer.Argument(
            metavar="PATTERN", help="Parts of a file's name or path, which must all match. * and ? are wildcards."
        ),
    ],
    mount: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="Search the disk that is mounted here, instead of the saved lists."),
    ] = None,
    format: TableFormatOption = "table",
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """Search the backups for a file, and show the command that restores it. No disk or password is needed.

    If nothing matches, the exit code is 1, or 3 if some backups could not be searched.
    """
    config, now = get_global_option(context, "config"), get_global_option(context, "now")
    rotation_store = find_rotation_store(config, now) if mount else open_rotation_store(config, create_time_source(now))
    with open_file_search(rotation_store, patterns, to_path_list(mount or ())) as file_search:
        path_count = file_search.count_paths()
        matches = (vars(match) for match, _ in file_search.iter_matches())
        if format == "json":
            header_fields = {
                "not_searched": [
                    {"date": backup.date, "medium": backup.medium} for backup in file_search.unsearched_backups
                ]
            }
            print_data(iter_json_list_chunks(header_fields, "matches", matches))
        elif format == "csv":
            print_data(iter_csv_rows(Match, matches))
        elif path_count:
            print_text(
                _iter_match_lines(file_search, path_count, create_command_formatter(get_explicit_config_path(config)))
            )
        else:
            backup_count_text = format_count(len(file_search.searched_backups), "backup", "backups")
            pattern_text = escape_control_characters(join_words(patterns))
            print_text(f"No file matches {pattern_text} in the {backup_count_text} searched.\n")
    if file_search.unsearched_backups:
        backup_names = join_words(
            (f"{backup.date} on {backup.medium}" for backup in file_search.unsearched_backups), max_items=100
        )
        hint = "" if mount else " This user has no catalog of their files. To search one, plug it in and add --mount."
        emit_warning(f"These backups were not searched: {backup_names}.{hint}")
    if not path_count:
        raise typer.Exit(EXIT_INCOMPLETE_SEARCH if file_search.unsearched_backups else EXIT_NO_MATCH)


def _iter_match_lines(file_search: FileSearch, path_count: int, command_formatter: CommandFormatter) -> Iterator[str]:
    """Yield the matches of `file_search` for at most `MAX_DISPLAYED_PATHS` of its `path_count` paths.

    The restore command for the first path follows, formatted by `command_formatter`.
    """
    copies_by_path = groupby(file_search.iter_matches(), key=lambda copy: copy[0].path)
    displayed_paths = [(path, list(copies)) for path, copies in islice(copies_by_path, MAX_DISPLAYED_PATHS)]
    for path, copies in displayed_paths:
        yield f"{escape_control_characters(path)}\n"
        for match, backup in copies:
            size_text = "hard link" if match.size is None else format_bytes(match.size)
            modified_text = f"  changed {match.modified:%Y-%m-%d %H:%M}" if match.modified else ""
            doubt_note = "  (this backup is in doubt)" if backup.is_in_doubt else ""
            risk_note = "  (today's backup overwrites it)" if backup.is_at_risk else ""
            yield f"  {format_date(match.date)}  on {match.medium}  {size_text}{modified_text}{doubt_note}{risk_note}\n"
    if omitted_count := path_count - len(displayed_paths):
        omitted_text = format_count(omitted_count, "more path", "more paths")
        yield f"and {omitted_text}. Give more of the name, or add --format csv to see all.\n"
    path, copies = displayed_paths[0]
    yield from _iter_restore_hint_lines(path, [backup for _, backup in copies], command_formatter)


def _iter_restore_hint_lines(
    path: str, backups: Sequence[SearchedBackup], command_formatter: CommandFormatter
) -> Iterator[str]:
    """Yield the command that restores `path`, formatted by `command_formatter`, after an instruction.

    It uses the newest of `backups` that is not in doubt, or the newest if all are in doubt.
    """
    backup = min(backups, key=lambda backup: backup.is_in_doubt)
    # A path with control characters or undecodable bytes cannot be pasted, so use its nearest printable ancestor.
    candidate_paths = map(str, (path, *PurePath(path).parents))
    printable_path = next(
        candidate_path
        for candidate_path in candidate_paths
        if escape_control_characters(candidate_path) == candidate_path
        and "?" not in normalize_path_encoding(candidate_path)
    )
    description = (
        escape_control_characters(PurePath(path).name) if printable_path == path else "the first file's directory"
    )
    output_directory = _find_unused_name(f"restored-{backup.date}")
    options = ["--mount", backup.mount_point, "--date", backup.date, "--to", output_directory]
    yield f"\nTo restore {description}, plug in {backup.medium} and run:\n"
    yield f"  {command_formatter.format_command('restore', *options, labels=[printable_path])}\n"


def _find_unused_name(name: str) -> str:
    """Return `name`, with a numeric suffix if it already exists in the working directory."""
    candidate_names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(name for name in candidate_names if not os.path.lexists(Path(name)))


def restore(
    context: typer.Context,
    mount: Annotated[
        list[str],
        typer.Option(
            metavar="FOLDER", help="Where the disk is mounted, such as /mnt/backup or '/media/*/*'. Repeatable."
        ),
    ],
    to: Annotated[str, typer.Option(metavar="FOLDER", help="A new or empty directory to restore into.")],
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH", help="The full paths of the files or directories to restore. Default: all."),
    ] = None,
    date: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="The day of the backup. Default: the newest on the disk.")
    ] = None,
    format: TextFormatOption = "text",
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """Bring files back from the disk in the drive. This needs no config, and overwrites nothing."""
    config, now, processes = get_global_option(context, "config"), get_global_option(context, "now"), ProcessGroup()
    try:
        with processes.forward_signals(), show_progress():
            restore_result = api.restore(mount, to, paths or (), day=date, config=config, now=now, processes=processes)
    except (BackupRefused, BackupFailed) as error:
        print_error("Error", str(error))
        raise typer.Exit(get_exit_code(error)) from None
    if format == "json":
        print_data(to_json(restore_result))
        return
    file_count_text = format_count(restore_result.files, "file", "files")
    print_text(
        f"Restored {file_count_text} from the backup of {format_date(restore_result.date)}, "
        f"on {restore_result.label}:\n"
    )
    print_text(f"  {escape_control_characters(path)}\n" for path in restore_result.paths)


def recover(
    context: typer.Context,
    mount: MountOption,
    format: TextFormatOption = "text",
    config: NewConfigOption = None,
    now: NowOption = None,
) -> None:
    """Bring the config and the journal back from a disk, after losing the server. This overwrites nothing."""
    recovery = api.recover(mount, get_global_option(context, "config"), now=get_global_option(context, "now"))
    if format == "json":
        print_data(to_json(recovery))
    else:
        print_text(_iter_recovery_lines(recovery, detect_terminal()))


def _iter_recovery_lines(recovery: Recovery, terminal: Terminal) -> Iterator[str]:
    """Yield the output of `recover` for `recovery`, wrapped for `terminal`.

    It includes the disks that may have a newer copy of the journal.
    """
    yield f"Config:  {recovery.config}\nJournal: {recovery.journal}\n\n"
    record_count_text, last_day_text = (
        format_count(recovery.records, "record", "records"),
        format_date(recovery.copy_to),
    )
    yield format_paragraph(
        f"Recovered {record_count_text} from {recovery.label}. Its copy goes up to {last_day_text}.", terminal
    )
    if recovery.other_config:
        yield format_paragraph("The disk's config differs from the one here. Compare them before you go on:", terminal)
        yield f"  {recovery.other_config}\n"
    if not recovery.newer:
        yield format_paragraph(
            "No backup has been due since then, so no other disk should have a newer copy.", terminal
        )
        return
    newest_copy, *older_copies = recovery.newer
    yield format_paragraph(
        f"{newest_copy.medium} may have a newer copy, up to {format_date(newest_copy.date)}. Recover from it too.",
        terminal,
    )
    if older_copies:
        labels_text = join_words((older_copy.medium for older_copy in older_copies), "or")
        yield format_paragraph(f"If {newest_copy.medium} is lost or has no copy, try {labels_text}.", terminal)
