"""Finding and reading the config file. Importing this module needs no third-party library."""

import os
import re
from contextlib import suppress
from pathlib import Path

lazy import typer

from hanoi_rotation.core.model.formatting import join_words
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.shell_commands import CommandFormatter
from hanoi_rotation.errors import ConfigError
from hanoi_rotation.system import files, host
lazy from hanoi_rotation.config.loader import MAX_CONFIG_MEGABYTES, Config, parse_config

PathLike = str | os.PathLike[str]
MEDIA_KEY_PATTERN = r"(?m)^[ \t]*media\s*="


def get_explicit_config_path(path: PathLike | None) -> Path | None:
    """Return `path`, or else HANOI_ROTATION_CONFIG, with `~` expanded. Return None if neither is set."""
    explicit_path = path if path is not None else os.environ.get("HANOI_ROTATION_CONFIG") or None
    return None if explicit_path is None else Path(os.path.expanduser(explicit_path))  # noqa: PTH111 - Path raises on "~typo"


def get_new_config_path(path: PathLike | None) -> Path:
    """Return the absolute path for a new config: `path`, else HANOI_ROTATION_CONFIG, else ./config.toml."""
    return (get_explicit_config_path(path) or Path("config.toml")).absolute()


def find_default_config_path() -> Path | None:
    """Return the path of config.toml in the working directory or else the user's app directory, or None."""
    for config_path in _get_config_search_paths():
        with files.translate_os_errors("read", config_path, ConfigError):
            if files.stat_or_none(config_path):
                return config_path
    return None


def resolve_config_path(path: PathLike | None) -> Path:
    """Return `path`, else HANOI_ROTATION_CONFIG, else the default config path.

    Raise a `ConfigError` that lists the search paths if no config is found.
    """
    if config_path := get_explicit_config_path(path) or find_default_config_path():
        return config_path
    if config_names := _list_config_names(Path()):
        hint = f"This directory has {join_words(config_names)}. Name one with"
    else:
        hint = "Make one with `hanoi-rotation init`, or name it with"
    raise ConfigError(
        f"There is no config at {join_words(map(str, _get_config_search_paths()), 'or')}. "
        f"{hint} --config or HANOI_ROTATION_CONFIG."
    )


def _list_config_names(directory: Path) -> list[str]:
    """Return the sorted names of the readable TOML files in `directory` that have the key `media`."""
    config_names = []
    for path in sorted(directory.glob("*.toml")):
        with suppress(ConfigError):
            if path.is_file() and re.search(
                MEDIA_KEY_PATTERN, files.read_text(path, MAX_CONFIG_MEGABYTES, ConfigError)
            ):
                config_names.append(escape_control_characters(path.name))
    return config_names


def _get_config_search_paths() -> list[Path]:
    return [Path("config.toml").absolute(), Path(typer.get_app_dir(host.EXECUTABLE_NAME), "config.toml")]


def read_config(path: Path) -> Config:
    return parse_config(files.read_text(path, MAX_CONFIG_MEGABYTES, ConfigError), path)


def create_command_formatter(config_path: Path | None, *, use_full_path: bool = False) -> CommandFormatter:
    """Return the formatter for suggested commands. It adds --config if `config_path` is not None.

    If `use_full_path` is True, the commands contain the full path of the executable.
    """
    return CommandFormatter(
        host.get_launch_command(use_absolute_path=use_full_path),
        str(config_path.absolute()) if config_path else None,
        host.IS_WINDOWS,
    )
