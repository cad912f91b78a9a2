"""The report of `check` in each format, and the UNKNOWN report after an error.

Importing this module needs no third-party library, because the error may be that one fails to import.
"""

import re
import tomllib
from contextlib import suppress
from pathlib import Path

from hanoi_rotation.cli.console import print_data, print_error
from hanoi_rotation.core.diagnostics.health import Health, Severity
from hanoi_rotation.core.model.label_text import validate_label_text
from hanoi_rotation.core.model.settings import NO_POLICY, Policy
from hanoi_rotation.errors import ConfigError, HanoiError
from hanoi_rotation.export.json_csv import to_json
from hanoi_rotation.export.metrics import format_plugin_output, iter_prometheus_lines
from hanoi_rotation.persistence.config_discovery import read_config, resolve_config_path
from hanoi_rotation.system import files

FORMAT_BY_SUFFIX = {".prom": "prometheus", ".json": "json"}
INPUT_SUFFIXES = (".toml", ".jsonl")
JOURNAL_LINE_PATTERN = re.compile(rb'"version": ?\d+, ?"event"')


def select_report_format(raw_format: str | None, output_path: str | None) -> str:
    """Return `raw_format` if it is valid, else the format for the suffix of `output_path`, else "text"."""
    if raw_format in ("text", *FORMAT_BY_SUFFIX.values()):
        return str(raw_format)
    return FORMAT_BY_SUFFIX.get(Path(output_path or "").suffix.lower(), "text")


def format_health_report(health: Health, output_format: str, rotation_name: str, policy: Policy) -> str:
    """Return `health` as JSON, Prometheus metrics or monitoring plugin output, according to `output_format`.

    Only the metrics use `rotation_name` and `policy`.
    """
    if output_format == "json":
        return to_json({**vars(health), "status": health.status.name})
    if output_format == "prometheus":
        return "".join(iter_prometheus_lines(health, rotation_name, policy))
    return format_plugin_output(health)


def report_unknown_status(
    message: str, raw_config_path: str | None, raw_format: str | None, output_path: str | None
) -> int:
    """Report the error `message` with the status UNKNOWN, and return the exit code of `check`.

    The report replaces the file at `output_path`, which might contain a stale OK status. If that fails, it is written
    to stdout. `raw_config_path` and `raw_format` are the values of --config and --format.
    """
    output_format = select_report_format(raw_format, output_path)
    rotation_name, protected_paths = _read_name_and_paths(raw_config_path)
    report = format_health_report(
        Health(Severity.UNKNOWN, " ".join(message.split())), output_format, rotation_name, NO_POLICY
    )
    is_saved = (
        output_path is not None and output_path != "-" and _save_report(report, Path(output_path), protected_paths)
    )
    if not is_saved:
        with suppress(OSError):
            print_data(report)
    if is_saved or output_format == "prometheus":  # the metrics have no field for a message
        print_error("Error", message)
    return int(Severity.UNKNOWN)


def _read_name_and_paths(raw_config_path: str | None) -> tuple[str, tuple[Path, ...]]:
    """Return the rotation name and the config and journal paths that can be read via `raw_config_path`.

    The name is a label of each metric. It is read from an invalid config too, so that the time series is unchanged. If
    it cannot be read, return ("", ()).
    """
    with suppress(Exception):  # includes the exception that is being reported
        config = read_config(resolve_config_path(raw_config_path))
        return config.settings.name, (config.path, config.journal_path)
    with suppress(Exception):
        config_text = files.read_text(resolve_config_path(raw_config_path), 1, ConfigError)
        name_line = re.findall(r"(?m)^\s*name\s*=.*", config_text)[0]
        return validate_label_text(str(tomllib.loads(name_line)["name"])), (resolve_config_path(raw_config_path),)
    return "", ()


def _save_report(report: str, path: Path, protected_paths: tuple[Path, ...]) -> bool:
    """Write `report` to `path`, unless `path` is in `protected_paths`. Return whether it was written.

    Without a valid config those paths are unknown, so a file with the suffix of a config or journal, or with journal
    records, is not replaced either.
    """
    try:
        existing_content = files.read_bytes(path, 1, HanoiError) if path.is_file() else b""
        is_possible_input = path.suffix.lower() in INPUT_SUFFIXES or JOURNAL_LINE_PATTERN.search(existing_content)
        if is_possible_input or path.resolve() in map(Path.resolve, protected_paths):
            return False
        files.write_output_file(path, [report])
    except HanoiError:
        return False
    return True
