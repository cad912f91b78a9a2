"""Validation and conversion of the path, medium and range arguments of the API."""

import os
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from hanoi_rotation.errors import UsageError
from hanoi_rotation.persistence.config_discovery import (
    PathLike,
)

MountPoints = PathLike | Sequence[PathLike]  # directories or glob patterns


def validate_range_order(first_day: date, last_day: date) -> None:
    """Raise `UsageError` if `last_day` is before `first_day`."""
    if last_day < first_day:
        raise UsageError(f"--to {last_day} is before --from {first_day}. Give a later --to or an earlier --from.")


def validate_label_or_mount(label: str | None, mount: MountPoints | None) -> None:
    """Raise `UsageError` unless exactly one of `label` and `mount` is set."""
    if (label is None) == (mount is None):
        raise UsageError("Give either --mount or --loaded, to identify the medium in the drive.")


def to_nonempty_path(path: PathLike, option_name: str) -> Path:
    """Return `path` as a `Path`. Raise a `UsageError` that names `option_name` if it is empty."""
    if not str(path):  # typically an unset variable; Path("") would be the working directory
        raise UsageError(f"{option_name} must be a non-empty path, got ''.")
    return Path(path)


def to_path_list(paths: PathLike | Iterable[PathLike], option_name: str = "--mount") -> list[Path]:
    """Return `paths`, which is one path or an iterable of paths, as a list of `Path` objects.

    Raise a `UsageError` that names `option_name` if a path is empty.
    """
    return [
        to_nonempty_path(path, option_name) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
