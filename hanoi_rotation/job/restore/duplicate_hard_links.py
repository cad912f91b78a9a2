"""Restoring hard links that are stored twice in a borg backup.

Release 3.0 made such backups when one source was inside another. `borg extract` deletes the file at its second
occurrence, so these files are extracted again with `borg export-tar`.
"""

import tarfile
from collections.abc import Sequence
from pathlib import Path

from hanoi_rotation.job.programs.base import BackupPath
from hanoi_rotation.job.programs.runner import ProgramRunner


def find_link_paths(runner: ProgramRunner, backup_path: BackupPath) -> list[str]:
    """Return every path of each hard link that is stored twice in `backup_path`.

    Return an empty list unless the program of `runner` has `loses_duplicate_hard_links`.
    """
    if not runner.program.loses_duplicate_hard_links:
        return []
    link_members = [member for member in runner.iter_members(backup_path) if member.hard_link_target]
    link_targets = {member.path for member in link_members if member.is_duplicate}
    return list(dict.fromkeys(member.path for member in link_members if member.hard_link_target in link_targets))


def extract_links(runner: ProgramRunner, backup_path: BackupPath, paths: Sequence[str], target_directory: Path) -> None:
    """Extract each of `paths` from `backup_path` into `target_directory` exactly once, with `runner`."""
    if not paths:
        return
    remaining_paths = set(paths)
    with runner.open_command_output(runner.program.build_export_tar_command(backup_path, paths)) as output:
        with tarfile.open(fileobj=output, mode="r|") as archive:
            archive.extraction_filter = lambda member, path: member  # the listing's paths have been checked
            for member in archive:
                if member.name in remaining_paths:
                    remaining_paths.remove(member.name)
                    (target_directory / member.name).unlink(missing_ok=True)
                    archive.extract(member, target_directory)
        output.read()
