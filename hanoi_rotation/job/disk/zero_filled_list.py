"""The list, stored in a tar archive's directory, of the unreadable files that tar padded with zeros.

It has one absolute path per line, in archive order. Control characters and "%" are percent-encoded.
"""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote_to_bytes

from hanoi_rotation.errors import MediumError
from hanoi_rotation.job.disk.backup_store import StoredBackup
from hanoi_rotation.job.disk.metadata_directory import get_file_type
from hanoi_rotation.job.programs.listing import Member
from hanoi_rotation.system import disks, files

ESCAPED_BYTE_PATTERN = re.compile(rb"[%\x00-\x1f\x7f]")
MAX_LINE_BYTES = 2**16


def write_paths(list_path: Path, stored_paths: Iterable[str]) -> None:
    encoded_paths = (
        ESCAPED_BYTE_PATTERN.sub(lambda match: b"%%%02X" % match[0][0], os.fsencode(path)) for path in stored_paths
    )
    with disks.translate_write_errors(list_path):
        files.create_file(list_path, (b"/%s\n" % path for path in encoded_paths))


def iter_paths(backup: StoredBackup) -> Iterator[str]:
    """Yield the stored paths of the zero-filled files of `backup`.

    Raise MediumError if the list is missing or truncated.
    """
    if not backup.entry.zero_filled:
        return
    list_path, line_count = backup.zero_filled_list_path, 0
    with files.translate_os_errors("read", list_path, MediumError):
        if get_file_type(list_path) == stat.S_IFREG:
            with list_path.open("rb") as file:
                while (line := file.readline(MAX_LINE_BYTES)).endswith(b"\n"):
                    line_count += 1
                    yield os.fsdecode(unquote_to_bytes(line[1:-1]))
    if line_count != backup.entry.zero_filled:
        raise MediumError(f"{list_path} is missing or damaged. It named the files that are filled with zeros.")


def iter_readable_members(backup: StoredBackup, members: Iterable[Member]) -> Iterator[Member]:
    """Yield the `members` that are not in the zero-filled list of `backup`."""
    zero_filled_paths = iter_paths(backup)
    next_zero_filled_path = next(zero_filled_paths, None)
    for member in members:
        if member.path == next_zero_filled_path:
            next_zero_filled_path = next(zero_filled_paths, None)
        else:
            yield member
