"""The monitoring formats of `check`: monitoring plugin output and Prometheus metrics."""

from collections.abc import Iterator

from hanoi_rotation.core.diagnostics.health import Health
from hanoi_rotation.core.model.settings import Policy

SECONDS_PER_DAY = 86_400
AGE_METRIC_HELP = {
    "newest_age": "Age of the newest restore point.",
    "oldest_age": "Age of the oldest restore point.",
    "widest_gap": "Widest gap between restore points, within the time to keep.",
    "offsite_age": "Age of the newest backup that is off-site.",
    "tested_age": "Time since a restore was last tested.",
}


def format_plugin_output(health: Health) -> str:
    """Return `health` as a monitoring plugin's status line.

    "|" starts the performance data, so it is replaced in the message.
    """
    status_line = f"{health.status.name} - {health.message.replace('|', chr(0xA6))}"
    performance_data = (
        [] if health.days_without_backup is None else [f"days_without_backup={health.days_without_backup};0;1;0"]
    )
    values_by_name = {
        "restore_points": health.restore_points,
        **{f"{name}_days": getattr(health, name) for name in AGE_METRIC_HELP},
    }
    performance_data += [f"{name}={value};;;0" for name, value in values_by_name.items() if value is not None]
    return f"{status_line} | {' '.join(performance_data)}\n" if performance_data else f"{status_line}\n"


def iter_prometheus_lines(health: Health, rotation_name: str, policy: Policy) -> Iterator[str]:
    """Yield `health` in the Prometheus text format, with a sample for each key of `policy` that is set.

    `rotation_name` is a label of each sample. A metric whose value is None is omitted.
    """
    escaped_name = rotation_name.replace("\\", r"\\").replace('"', r"\"")
    rotation_label = f'rotation="{escaped_name}"'

    def iter_gauge_lines(metric_name: str, help_text: str, samples: dict[str, int | None]) -> Iterator[str]:
        if known_samples := {labels: value for labels, value in samples.items() if value is not None}:
            yield f"# HELP hanoi_rotation_{metric_name} {help_text}\n# TYPE hanoi_rotation_{metric_name} gauge\n"
            yield from (
                f"hanoi_rotation_{metric_name}{{{labels}}} {value}\n" for labels, value in known_samples.items()
            )

    last_success_timestamp = int(health.last_success_at.timestamp()) if health.last_success_at else None
    yield from iter_gauge_lines(
        "status", "0 is OK, 1 WARNING, 2 CRITICAL and 3 UNKNOWN.", {rotation_label: int(health.status)}
    )
    yield from iter_gauge_lines(
        "last_success_timestamp_seconds",
        "When the last recorded backup succeeded.",
        {rotation_label: last_success_timestamp},
    )
    yield from iter_gauge_lines(
        "missed_backups", "Backup days since the last success.", {rotation_label: health.days_without_backup}
    )
    yield from iter_gauge_lines(
        "restore_points", "Restore points that are not in doubt.", {rotation_label: health.restore_points}
    )
    for field_name, help_text in AGE_METRIC_HELP.items():
        age_days = getattr(health, field_name)
        yield from iter_gauge_lines(
            f"{field_name}_seconds",
            help_text,
            {rotation_label: None if age_days is None else age_days * SECONDS_PER_DAY},
        )
    policy_keys = [key for key, limit in policy._asdict().items() if limit]
    violation_samples: dict[str, int | None] = {
        f'{rotation_label},key="{key}"': int(key in health.broken) for key in policy_keys
    }
    yield from iter_gauge_lines("policy_broken", "1 if this key of the policy is broken.", violation_samples)
