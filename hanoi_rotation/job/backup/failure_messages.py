"""Text that `run --with` appends to an error: the status of the old backups, and hints for a full disk."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hanoi_rotation.core.diagnostics.disk_health import format_changed_password_warning, format_missing_parts_warning
from hanoi_rotation.core.model.formatting import format_bytes, join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import DoneRecord
from hanoi_rotation.core.model.shell_commands import CommandFormatter
from hanoi_rotation.job.backup.write_strategy import EraseBlocker, StrategyInputs, find_erase_blocker
from hanoi_rotation.job.disk.backup_store import StoredBackup, compute_directory_size
from hanoi_rotation.job.disk.metadata_directory import MetadataDirectory
from hanoi_rotation.job.programs.redaction import mark_sensitive_text
from hanoi_rotation.system import host

MAX_SHOWN_DIRECTORIES = 3


def format_old_backups_status(
    label: str, kept_backups: Sequence[StoredBackup], erased_backups: Sequence[StoredBackup]
) -> str:
    """Return a message that lists the `erased_backups` of disk `label`, and the `kept_backups` that exist."""
    kept_backups = [backup for backup in kept_backups if backup.exists]
    erase_status = (
        f"The {_format_backup_dates(erased_backups)} on {label} had been erased to free space."
        if erased_backups
        else "Nothing was erased."
    )
    return (
        f"{erase_status} {label} still has the {_format_backup_dates(kept_backups)}." if kept_backups else erase_status
    )


def format_incomplete_error(
    done_record: DoneRecord, old_backups_status: str, command_formatter: CommandFormatter
) -> str:
    """Return the error message for the incomplete backup `done_record`: causes, `old_backups_status` and hints."""
    sentences = ["The backup is incomplete."]
    if done_record.missing_parts:
        sentences.append(format_missing_parts_warning(done_record.missing_parts, done_record.lost_files))
    if done_record.password_changed and done_record.program:
        sentences.append(format_changed_password_warning(done_record.program))
    sentences += [f"The files that were found are saved on {done_record.medium}.", old_backups_status]
    lines = [" ".join(sentences)]
    if done_record.lost_files:
        hold_command, release_command = (
            command_formatter.format_command("record", event, options=["--all"]) for event in ("held", "released")
        )
        lines.append(f"If it is an attack, unplug the disk, and keep every disk from being written: {hold_command}")
        lines.append(f"When the files are restored: {release_command}")
    return "\n".join(lines)


def format_disk_full_hint(strategy_inputs: StrategyInputs, program_name: str) -> str:
    """Return the hint for a full disk, given `strategy_inputs` and `program_name`.

    No hint may cause another disk's complete backup to be erased.
    """
    default_hint = "Use larger disks, or back up fewer files."
    if strategy_inputs.is_password_changed:
        return format_changed_password_warning(program_name)
    if not strategy_inputs.is_full_due:
        return "Load the disk that is due, use larger disks, or back up fewer files."
    if not strategy_inputs.has_old_backups:
        return default_hint
    if strategy_inputs.empty_source_paths:
        empty_source_paths = escape_control_characters(join_words(strategy_inputs.empty_source_paths))
        return (
            f"No complete backup is erased while {empty_source_paths} is empty or not mounted. "
            "Mount it. If it is meant to be empty, add --allow-shrink to one run."
        )
    erase_blocker, message_prefix = (
        find_erase_blocker(strategy_inputs),
        f"--erase-first did not erase {strategy_inputs.label}, because",
    )
    if strategy_inputs.erase_first and erase_blocker is None:
        return default_hint
    if strategy_inputs.last_missing_parts:
        missing_parts = escape_control_characters(join_words(strategy_inputs.last_missing_parts))
        return (
            f"{message_prefix if strategy_inputs.erase_first else 'No complete backup is erased, because'} "
            f"the last backup is incomplete: it lacks much or all of {missing_parts}. "
            "Restore those files, unless they were removed on purpose. "
            "Then add --allow-shrink to one run, to accept the current size of the sources."
        )
    if not strategy_inputs.erase_first:
        return "Use larger disks, back up fewer files, or add --erase-first to erase the old backup before the write."
    if erase_blocker is EraseBlocker.NEWEST_COMPLETE:
        return f"{message_prefix} it has the newest complete backup. Load another disk."
    other_label = next(label for label in strategy_inputs.erased_labels if label != strategy_inputs.label)
    return (
        f"{message_prefix} it has already erased {other_label}, and there has been no complete backup since. "
        f"Fix the cause of that failure, and load {other_label}, even if another disk is due. "
        f"Only if {other_label} itself is broken, record it as lost, so that another disk may be erased."
    )


def format_chown_hint(directories: Sequence[Path]) -> str:
    """Return the hint for backup `directories` that another user owns, as after a run by root."""
    command = escape_control_characters(shlex.join(["chown", "-R", host.get_username(), *map(str, directories)]))
    return (
        f"A backup that another user made cannot be read or erased. As root, change its directory's owner:\n  {command}"
    )


def format_foreign_disk_usage(metadata_directory: MetadataDirectory, rotation_backups: Sequence[StoredBackup]) -> str:
    """Return a message that lists the largest paths on the disk of `metadata_directory`, or "" if there are none.

    The directories of `rotation_backups` are excluded.
    """
    sizes_by_path: Counter[Path] = Counter()
    for path, stat_result in metadata_directory.iter_foreign_files():
        top_level_name = Path(path).relative_to(metadata_directory.mount_point).parts[0]
        sizes_by_path[metadata_directory.mount_point / top_level_name] += stat_result.st_size
    for directory in set(metadata_directory.path.glob("*")) - {backup.directory for backup in rotation_backups}:
        sizes_by_path[directory] = compute_directory_size(directory)
    largest_path_descriptions = [
        f"{path} ({format_bytes(size)})" for path, size in sizes_by_path.most_common(MAX_SHOWN_DIRECTORIES) if size
    ]
    if not largest_path_descriptions:
        return ""
    marked_paths = mark_sensitive_text(join_words(largest_path_descriptions))
    return f"Space is also used by other files, which `run` never deletes{marked_paths}."


def _format_backup_dates(backups: Sequence[StoredBackup]) -> str:
    days = sorted({str(backup.entry.date) for backup in backups})
    return f"{'backup' if len(days) == 1 else 'backups'} of {join_words(days)}"
