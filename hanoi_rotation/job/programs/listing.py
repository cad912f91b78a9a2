"""A backup's listing: the paths in it, and whether they are safe to extract."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import PurePath
from typing import Literal, NamedTuple

from hanoi_rotation.errors import BackupFailed
from hanoi_rotation.job.programs.redaction import mark_sensitive_text

MemberType = Literal["file", "directory", "symlink", "other"]


class Member(NamedTuple):
    """One entry of a backup's listing."""

    path: str  # see `to_stored_path`
    member_type: MemberType
    size: int
    hard_link_target: str = ""  # the first name of this file, if this is a later name. The size is then 0.
    mtime: int | None = None  # Unix timestamp

    @property
    def is_duplicate(self) -> bool:
        """True if this path occurs earlier in the listing, as when one source is inside another."""
        return self.hard_link_target == self.path


def parse_unix_timestamp(iso_timestamp: str) -> int | None:
    """Convert `iso_timestamp`, which has a UTC offset, to Unix time. Return None if it is invalid."""
    try:
        return int(datetime.fromisoformat(iso_timestamp).timestamp())
    except ValueError:
        return None


def to_stored_path(path: str) -> str:
    """Return the absolute `path` as backups store it: no leading slash, and `C:` as a directory `C`."""
    posix_path = PurePath(path).as_posix()
    return (posix_path.replace(":", "", 1) if sys.platform == "win32" else posix_path).lstrip("/")


def to_absolute_path(stored_path: str) -> str:
    """Return the absolute path for `stored_path`. This is the inverse of `to_stored_path`."""
    return stored_path.replace("/", ":/", 1) if sys.platform == "win32" else f"/{stored_path}"


def normalize_path_encoding(path: str) -> str:
    """Return `path` with "?" for each byte that is not UTF-8, since restic and borg do not list such bytes."""
    return path if path.isascii() else re.sub("[\udc80-\udcff\ufffd]", "?", path)


def is_within_directory(path: str, directory: str) -> bool:
    """Return True if the stored path `path` is `directory` or is inside it."""
    return path == directory or not directory or path.startswith(f"{directory}/")


def iter_parent_paths(path: str) -> Iterator[str]:
    """Yield the ancestors of the stored path `path`, nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def iter_validated_members(members: Iterable[Member]) -> Iterator[Member]:
    """Yield `members`, and raise BackupFailed at one that would be extracted outside the target directory.

    `run` and `restore` both use this, so `restore` never refuses a backup that `run` recorded as verified.
    """
    symlink_paths: set[str] = set()
    for member in members:
        for path in (member.path, member.hard_link_target):
            if path and _is_path_traversal(path, symlink_paths):
                raise BackupFailed(
                    f"The backup has a path outside the target directory, so it is not safe{mark_sensitive_text(path)}."
                )
        is_hard_link_to_symlink = (
            member.hard_link_target and posixpath.normpath(member.hard_link_target) in symlink_paths
        )
        if member.member_type == "symlink" or is_hard_link_to_symlink:
            symlink_paths.add(posixpath.normpath(member.path))
        elif member.member_type == "directory":  # it replaces the symlink, or two non-UTF-8 names collide
            symlink_paths.discard(posixpath.normpath(member.path))
        yield member


def _is_path_traversal(path: str, symlink_paths: set[str]) -> bool:
    if path.startswith("/") or ".." in path.split("/"):
        return True
    return bool(symlink_paths) and not symlink_paths.isdisjoint(iter_parent_paths(posixpath.normpath(path)))
