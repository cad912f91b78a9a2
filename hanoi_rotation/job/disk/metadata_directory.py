"""The `hanoi-rotation` directory on a disk, with the label file and copies of the config and the journal.

A disk is untrusted input: no symlink is followed, and only small regular files are read.
"""

import errno
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict

from hanoi_rotation.config import loader
from hanoi_rotation.config.loader import Config, build_settings_from_plan, parse_config
from hanoi_rotation.core.model.label_text import validate_label_text
from hanoi_rotation.errors import HanoiError, MediumError, MediumReadError
from hanoi_rotation.journal import journal_file
from hanoi_rotation.journal.journal_file import Journal, format_parse_error, parse_journal
from hanoi_rotation.system import disks, files

METADATA_DIRECTORY = "hanoi-rotation"
LABEL_FILENAME = "label.json"
CONFIG_FILENAME = "config.toml"
JOURNAL_FILENAME = "journal.jsonl"
SYSTEM_FILES = (
    *("lost+found", "aquota.user", "aquota.group", "System Volume Information", "$RECYCLE.BIN", "desktop.ini"),
    *(".Spotlight-V100", ".fseventsd", ".TemporaryItems", ".DS_Store", ".VolumeIcon.icns"),
)
# The errors of an automatic mount point that has no disk.
NO_DEVICE_ERRNOS = {errno.ENODEV, errno.ENXIO, getattr(errno, "ENOMEDIUM", errno.ENODEV)}
ValidatedText = Annotated[str, AfterValidator(validate_label_text)]


class LabelFile(BaseModel):
    """The contents of `label.json`. The field names are keys on the disk."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)

    version: Literal[1] = 1
    rotation: ValidatedText  # the rotation id
    name: ValidatedText
    label: ValidatedText


class MetadataCopy(NamedTuple):
    """The config and the journal that `run` copied to a disk."""

    config: Config
    journal: Journal


class MetadataDirectory:
    """Reads and writes the metadata directory of the disk at `mount_point`."""

    def __init__(self, mount_point: Path) -> None:
        self.mount_point = mount_point.absolute()
        self.path = self.mount_point / METADATA_DIRECTORY

    def read_label(self) -> LabelFile | None:
        """Return the label file, or None if there is no disk or no file. Raise MediumError if it is invalid."""
        label_bytes = self._read_file(LABEL_FILENAME, max_megabytes=1)
        try:
            return None if label_bytes is None else LabelFile.model_validate_json(label_bytes.decode("utf-8-sig"))
        except ValueError as error:
            raise MediumError(f"{self.path / LABEL_FILENAME} is damaged ({format_parse_error(error)}).") from None

    def read_metadata_copy(self, local_journal: Journal | None = None) -> MetadataCopy | None:
        """Return the metadata copy, or None if there is none or its journal is a prefix of `local_journal`.

        Raise MediumError if it is incomplete or invalid.
        """
        config_bytes, journal_bytes = (
            self._read_file(CONFIG_FILENAME, loader.MAX_CONFIG_MEGABYTES),
            self._read_file(JOURNAL_FILENAME, journal_file.MAX_JOURNAL_MEGABYTES),
        )
        if journal_bytes is None:
            return None
        try:
            if config_bytes is None:
                raise MediumError(f"{self.path / CONFIG_FILENAME} is missing.")
            parsed_config = parse_config(
                files.decode_utf8(config_bytes, self.path / CONFIG_FILENAME, MediumError), self.path / CONFIG_FILENAME
            )
            if local_journal and journal_bytes and local_journal.raw_bytes.startswith(journal_bytes):
                return None
            metadata_copy = MetadataCopy(parsed_config, parse_journal(journal_bytes, self.path / JOURNAL_FILENAME))
            if metadata_copy.journal.plan is None:
                raise MediumError(f"{self.path / JOURNAL_FILENAME} has no plan, so the copy is incomplete.")
            build_settings_from_plan(metadata_copy.journal.plan, parsed_config)  # called only to validate the plan
        except HanoiError as error:
            raise MediumError(str(error)) from None
        return metadata_copy

    def has_journal_record(self, record_id: str) -> bool:
        """Return True if the journal copy contains `record_id`."""
        return record_id.encode() in (self._read_file(JOURNAL_FILENAME, journal_file.MAX_JOURNAL_MEGABYTES) or b"")

    def iter_foreign_files(self) -> Iterator[tuple[str, os.stat_result]]:
        """Yield the path and stat result of each file on the disk, except this directory and system files."""
        trash_directories = self.mount_point.glob(".Trash*")
        return disks.iter_regular_files(
            self.mount_point,
            {str(path) for path in (self.path, *trash_directories, *map(self.mount_point.joinpath, SYSTEM_FILES))},
        )

    def has_files(self) -> bool:
        """Return True if the disk has a backup directory or a foreign file. The metadata files do not count."""
        return any(self.iter_foreign_files()) or any(path.is_dir() for path in self.path.glob("*"))

    def write_label(self, label_file: LabelFile) -> None:
        self._write_file(LABEL_FILENAME, json.dumps(label_file.model_dump()).encode() + b"\n")

    def write_metadata_copy(self, config: Config, journal: Journal) -> None:
        self._write_file(CONFIG_FILENAME, config.text.encode())
        self._write_file(JOURNAL_FILENAME, journal.raw_bytes)

    def delete_metadata(self) -> None:
        """Delete the label file and the metadata copy. Backups are kept."""
        with files.translate_os_errors("clear", self.path, MediumError):
            if get_file_type(self.path) == stat.S_IFDIR:
                for file_name in (JOURNAL_FILENAME, CONFIG_FILENAME, LABEL_FILENAME):
                    (self.path / file_name).unlink(missing_ok=True)
            else:
                self.path.unlink(missing_ok=True)

    def _read_file(self, file_name: str, max_megabytes: int) -> bytes | None:
        with files.translate_os_errors("read", self.path / file_name, MediumReadError):
            return read_regular_file(self.path / file_name, max_megabytes) if self._is_present() else None

    def _write_file(self, file_name: str, content_bytes: bytes) -> None:
        with disks.translate_write_errors(self.path / file_name):
            if not self._is_present():
                self.path.mkdir()
            files.write_atomically(self.path / file_name, [content_bytes])

    def _is_present(self) -> bool:
        try:
            file_type = get_file_type(self.path)
        except OSError as error:
            if error.errno in NO_DEVICE_ERRNOS:
                return False
            raise
        if file_type not in (None, stat.S_IFDIR):
            raise MediumError(f"{self.path} is not a regular directory.")
        return file_type is not None


def read_regular_file(path: Path, max_megabytes: int) -> bytes | None:
    """Return the bytes of `path`, or None if it does not exist.

    Raise MediumError for a symlink, a special file, or a file above `max_megabytes`.
    """
    file_type = get_file_type(path)
    if file_type not in (None, stat.S_IFREG):
        raise MediumError(f"{path} is not a regular file.")
    return files.read_bytes(path, max_megabytes, MediumError) if file_type else None


def get_file_type(path: Path) -> int | None:
    """Return the type of `path`, such as `stat.S_IFDIR`, or None if it does not exist.

    A Windows junction counts as a symlink.
    """
    try:
        stat_result = path.lstat()
    except FileNotFoundError:
        return None
    return stat.S_IFLNK if path.is_junction() else stat.S_IFMT(stat_result.st_mode)
