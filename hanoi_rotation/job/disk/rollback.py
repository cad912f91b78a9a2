"""Rolling back a failed append to a restic or borg repository, to free its disk space.

Neither program can do this on a full disk. Both store an append in new files, so it is enough to save a checkpoint of
the existing paths, and to delete all others. The checkpoint is on the disk, so it survives a power failure.
"""

import re
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter

from hanoi_rotation.job.disk.metadata_directory import get_file_type, read_regular_file
from hanoi_rotation.system import files

PATH_LIST_FILENAME = "paths.json"
MAX_PATH_LIST_MEGABYTES = 500
LOCK_PATH_PATTERN = re.compile(r"locks/|lock\.")  # lock files are transient
PATH_LIST_ADAPTER = TypeAdapter(list[str])


def save_checkpoint(repository: Path, checkpoint_directory: Path, rewritten_files_pattern: str) -> None:
    """Create `checkpoint_directory` with the path list of `repository`.

    Also copy each file that matches `rewritten_files_pattern`, because an append replaces it.
    """
    checkpoint_directory.mkdir(mode=0o700)
    paths = list(_iter_relative_paths(repository))
    for path in paths:
        if re.fullmatch(rewritten_files_pattern, path):
            with (repository / path).open("rb") as original_file:
                files.create_file(checkpoint_directory / path, iter(lambda: original_file.read(2**20), b""))
    files.write_atomically(checkpoint_directory / PATH_LIST_FILENAME, [PATH_LIST_ADAPTER.dump_json(paths)])


def restore_checkpoint(repository: Path, checkpoint_directory: Path) -> None:
    """Roll `repository` back to the state saved in `checkpoint_directory`.

    If a saved path is missing, the repository was pruned or repaired since. The old backups may then depend on the new
    files, so nothing is deleted.
    """
    try:
        saved_paths = set(
            PATH_LIST_ADAPTER.validate_json(
                read_regular_file(checkpoint_directory / PATH_LIST_FILENAME, MAX_PATH_LIST_MEGABYTES) or b""
            )
        )
    except ValueError:  # the checkpoint is incomplete, so the append never started
        return
    if get_file_type(repository) != stat.S_IFDIR:
        return
    current_paths = list(_iter_relative_paths(repository))
    copied_files = [path for path in checkpoint_directory.iterdir() if path.name in saved_paths]
    missing_paths = saved_paths.difference(current_paths, (copied_file.name for copied_file in copied_files))
    if not saved_paths or any(not LOCK_PATH_PATTERN.match(path) for path in missing_paths):
        return
    for copied_file in copied_files:
        copied_file.replace(repository / copied_file.name)
    for path in (repository / relative_path for relative_path in current_paths if relative_path not in saved_paths):
        if get_file_type(path) == stat.S_IFDIR:
            shutil.rmtree(path)
        else:
            path.unlink()


def _iter_relative_paths(repository: Path) -> Iterator[str]:
    """Yield the relative path of every file and directory in `repository`, in post-order."""

    def raise_error(error: OSError) -> None:
        raise error

    for directory, subdirectories, file_names in repository.walk(top_down=False, on_error=raise_error):
        relative_directory = directory.relative_to(repository)
        yield from ((relative_directory / name).as_posix() for name in (*file_names, *subdirectories))
