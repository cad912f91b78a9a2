"""Files that tar could not read completely. It pads them with zeros, and lists them at their full size."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from hanoi_rotation.errors import BackupFailed
from hanoi_rotation.job.programs.listing import Member, to_stored_path
from hanoi_rotation.job.programs.redaction import mark_sensitive_text


class ZeroFilledFiles:
    """Collects the short reads that the program reports during a write, and filters them out of the listing.

    They are stored in a temporary database, because a failing disk may cause a short read for every file.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self.file_count = 0  # members removed by `iter_readable_members`
        self._database, self._has_short_reads = database, False
        database.execute("CREATE TABLE reported (path BLOB PRIMARY KEY, is_listed INTEGER) WITHOUT ROWID")
        database.execute("CREATE TABLE found (path BLOB PRIMARY KEY)")

    def add_short_read(self, path: str) -> None:
        """Insert the absolute `path` into the table of files reported as padded with zeros."""
        self._database.execute("REPLACE INTO reported VALUES (?, 0)", [os.fsencode(to_stored_path(path))])
        self._has_short_reads = True

    def iter_readable_members(self, members: Iterable[Member]) -> Iterator[Member]:
        """Yield the `members` that are not zero-filled. Raise BackupFailed if a reported file is not a member."""
        for member in members:
            if self._has_short_reads and self._is_zero_filled(member):
                cursor = self._database.execute("INSERT OR IGNORE INTO found VALUES (?)", [os.fsencode(member.path)])
                self.file_count += cursor.rowcount
            else:
                yield member
        if row := self._database.execute("SELECT path FROM reported WHERE NOT is_listed").fetchone():
            marked_path = mark_sensitive_text(os.fsdecode(row[0]))
            raise BackupFailed(f"A file could not be read, and the backup has it under another name{marked_path}.")

    def iter_paths(self) -> Iterator[str]:
        """Yield the stored paths that `iter_readable_members` removed, in listing order."""
        return (os.fsdecode(path) for (path,) in self._database.execute("SELECT path FROM found ORDER BY rowid"))

    def _is_zero_filled(self, member: Member) -> bool:
        """Return True if `member`, or the first name of its hard link, was reported."""
        if member.hard_link_target:
            cursor = self._database.execute(
                "SELECT 1 FROM found WHERE path = ?", [os.fsencode(member.hard_link_target)]
            )
            return cursor.fetchone() is not None
        cursor = self._database.execute("UPDATE reported SET is_listed = 1 WHERE path = ?", [os.fsencode(member.path)])
        return cursor.rowcount > 0


@contextmanager
def collect_zero_filled_files() -> Iterator[ZeroFilledFiles]:
    """Yield an empty collection, whose database is closed at the end of the `with` block."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:  # the stderr thread also uses it
            yield ZeroFilledFiles(database)
    except sqlite3.Error as error:
        raise BackupFailed(
            f"Many files could not be read, and the temporary directory cannot hold their names: {error}."
        ) from None
