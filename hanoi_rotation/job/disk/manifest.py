"""The manifest `backups.json`, which describes the backups in one directory. It is a released format."""

import os
from collections.abc import Iterable
from datetime import date
from typing import Annotated, Literal, NamedTuple
from urllib.parse import quote, unquote_to_bytes

from pydantic import BaseModel, ConfigDict, Field

from hanoi_rotation.job.disk.metadata_directory import ValidatedText

BACKUP_NAME_PATTERN = r"\d{4}-\d\d-\d\d-[0-9a-f]{8}"  # date and random id
ZERO_FILLED_LIST_SUFFIX = ".unreadable.txt"  # see zero_filled_list.py


class BackupSource(NamedTuple):
    """A directory or file to back up."""

    raw_path: str  # the unresolved --source argument
    path: str  # absolute, with every symlink resolved


class ManifestEntry(BaseModel):
    """One backup in `backups.json`. The field names are keys on the disk."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    name: Annotated[str, Field(pattern=f"^{BACKUP_NAME_PATTERN}$")]
    date: date
    number: int  # the sequence number, greater than that of every earlier backup on the disk
    sources: dict[str, str]  # percent-encoded, since a file name need not be valid text
    sha256: str | None = None
    missing: tuple[str, ...] = ()  # the names of the missing parts of an incomplete backup
    left_out: int = 0  # count of unreadable files that were omitted
    zero_filled: int = 0  # count of unreadable files that were padded with zeros: see zero_filled_list.py

    def decode_sources(self) -> list[BackupSource]:
        return [
            BackupSource(*(os.fsdecode(unquote_to_bytes(encoded_path)) for encoded_path in encoded_paths))
            for encoded_paths in self.sources.items()
        ]


class Manifest(BaseModel):
    """The contents of `backups.json`. The field names are keys on the disk."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    version: Literal[1] = 1
    rotation: ValidatedText  # the rotation id
    program: ValidatedText
    backups: Annotated[tuple[ManifestEntry, ...], Field(min_length=1)]


def encode_sources(sources: Iterable[BackupSource]) -> dict[str, str]:
    """Return `sources` in the manifest's format: raw path to resolved path, both percent-encoded."""
    return {quote(os.fsencode(source.raw_path)): quote(os.fsencode(source.path)) for source in sources}
