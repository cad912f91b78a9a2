"""The user's cache directory: each backup's catalog (list of files), program messages, and borg's caches.

Any of these files may be deleted at any time. A failed write to the cache never fails a backup.
"""

import gzip
import logging
import os
import shutil
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_dir

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import PlanRecord, WriteResultRecord
from hanoi_rotation.job.programs.listing import Member, to_absolute_path
from hanoi_rotation.system.host import EXECUTABLE_NAME

CATALOG_SUFFIX, PROGRAM_CACHE_SUFFIX, MESSAGES_SUFFIX = ".files.gz", ".program", ".messages.txt"
MIN_PROGRAM_CACHE_FREE_BYTES = 200 * 2**20  # below this, the program uses the scratch directory
MEMBERS_PER_BLOCK = 5000
READ_SIZE = 2**20

log = logging.getLogger(__name__)


class CatalogUnavailableError(Exception):
    """A backup's catalog is missing or damaged."""


class CatalogEntry(NamedTuple):
    """One file in a backup's catalog."""

    path: str  # absolute
    size: int | None
    mtime: int | None  # Unix timestamp


def get_cache_root() -> Path | None:
    """Return the cache directory of hanoi-rotation, or None if the user has no home directory."""
    try:
        cache_root = Path(user_cache_dir(EXECUTABLE_NAME, appauthor=False))
    except RuntimeError, OSError:
        return None
    return cache_root if cache_root.is_absolute() else None


class RotationCache:
    """One rotation's subdirectory of the cache directory."""

    def __init__(self, timeline: Timeline) -> None:
        self._cache_root = get_cache_root()
        # A journal is only appended to, so the id of its first plan never changes.
        first_plan_id = next(
            (record.id for record in timeline.journal_index.all_records if isinstance(record, PlanRecord)), ""
        )
        self._directory_name = f"{zlib.crc32(first_plan_id.encode()):08x}"

    def prepare_program_cache(self, backup_directory_name: str) -> Path | None:
        """Return the program's cache path for the repository in `backup_directory_name`.

        Return None if the cache directory is not writable or has too little free space.
        """
        with suppress(OSError):
            directory = self._create_directory()
            if os.access(directory, os.W_OK) and shutil.disk_usage(directory).free >= MIN_PROGRAM_CACHE_FREE_BYTES:
                return directory / f"{backup_directory_name}{PROGRAM_CACHE_SUFFIX}"
        return None

    def delete_program_cache(self, backup_directory_name: str) -> bool:
        """Delete the program's cache for `backup_directory_name`. Return True if one was deleted."""
        try:
            shutil.rmtree(self._get_directory() / f"{backup_directory_name}{PROGRAM_CACHE_SUFFIX}")
        except OSError:
            return False
        return True

    def iter_members_saving_catalog(self, backup_name: str, members: Iterable[Member]) -> Iterator[Member]:
        """Yield `members`, and save them as the catalog of `backup_name` once the iterator is exhausted."""
        is_saving = True
        temporary_name = f"{backup_name}.tmp"
        for block in batched(members, MEMBERS_PER_BLOCK, strict=False):
            is_saving = is_saving and self._append_compressed_text(temporary_name, encode_catalog(block))
            yield from block
        if is_saving:
            with suppress(OSError):
                (self._get_directory() / temporary_name).replace(
                    self._get_directory() / f"{backup_name}{CATALOG_SUFFIX}"
                )

    def save_messages(self, log_name: str, messages: Iterable[str]) -> str | None:
        """Save the program's `messages`, which must not be written to the journal, in a file named after `log_name`.

        Return the file's path, or None on failure.
        """
        try:
            path = self._create_directory() / f"{log_name}{MESSAGES_SUFFIX}"
            with path.open("w", encoding="utf-8") as file:
                file.writelines(f"{escape_control_characters(message)}\n" for message in messages)
        except OSError as error:
            log.debug("The program's messages are not saved: %s", error)
            return None
        return escape_control_characters(str(path))

    def iter_catalog_blocks(self, backup_name: str) -> Iterator[str]:
        """Yield the catalog of `backup_name` in blocks of whole entries, in the format of `encode_catalog`.

        Raise CatalogUnavailableError if it is missing or damaged.
        """
        try:
            with gzip.open(self._get_directory() / f"{backup_name}{CATALOG_SUFFIX}") as file:
                remainder, is_empty = b"", True
                while chunk := file.read(READ_SIZE):
                    complete_entries, separator, remainder = (remainder + chunk).rpartition(b"\0")
                    is_empty = False
                    yield os.fsdecode(complete_entries + separator)
        except (OSError, EOFError, zlib.error) as error:
            raise CatalogUnavailableError from error
        if is_empty:  # possible after a power failure
            raise CatalogUnavailableError

    def delete_unused_files(self, timeline: Timeline) -> None:
        """Delete the files of backups that `timeline` no longer lists. The last result's messages are kept."""
        inventory = timeline.compute_current_inventory()
        done_records = [record for label in inventory.contents for record in inventory.list_done_records(label)]
        retained_names = {f"{record.backup_name}{CATALOG_SUFFIX}" for record in done_records}
        retained_names |= {f"{record.directory}{PROGRAM_CACHE_SUFFIX}" for record in done_records}
        last_result_records = [
            write_record
            for write_record in timeline.journal_index.writes
            if isinstance(write_record, WriteResultRecord)
        ][-1:]
        retained_names |= {
            Path(result_record.log_file).name
            for result_record in (*done_records, *last_result_records)
            if result_record.log_file
        }
        with suppress(OSError):
            self._delete_files_except(retained_names)

    def _delete_files_except(self, retained_names: Collection[str]) -> None:
        for path in [path for path in self._get_directory().iterdir() if path.name not in retained_names]:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def _append_compressed_text(self, file_name: str, text: str) -> bool:
        """Append `text` to the gzip file `file_name`. Return True on success."""
        try:
            with (self._create_directory() / file_name).open("ab") as file:
                file.write(gzip.compress(os.fsencode(text), compresslevel=1))
        except OSError as error:
            log.debug("The catalog for `find` is not saved: %s", error)
            return False
        return True

    def _get_directory(self) -> Path:
        if self._cache_root is None:
            raise FileNotFoundError("this user has no cache directory")
        return self._cache_root / self._directory_name

    def _create_directory(self) -> Path:
        """Create and return the rotation's directory, with mode 0o700 because catalogs list other users' files."""
        directory = self._get_directory()
        for path in (directory.parent, directory):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.chmod(0o700)
        return directory


def encode_catalog(members: Iterable[Member]) -> str:
    """Return a NUL-terminated entry `SIZE,MTIME STORED_PATH` for each file and symlink in `members`.

    SIZE is empty for a later name of a hard link, because the listing omits it. Catalogs of release 4.0 have neither
    the comma nor MTIME.
    """
    return "".join(
        f"{'' if member.hard_link_target else member.size},{'' if member.mtime is None else member.mtime} "
        f"{member.path}\0"
        for member in members
        if member.member_type in ("file", "symlink") and not member.is_duplicate
    )


def decode_catalog_entry(entry: str) -> CatalogEntry:
    """Parse one `entry` of a catalog, given without its NUL terminator."""
    numeric_fields, _, stored_path = entry.partition(" ")
    size, _, mtime = numeric_fields.partition(",")
    return CatalogEntry(to_absolute_path(stored_path), int(size) if size else None, int(mtime) if mtime else None)
