"""`init`: selecting the media of a new rotation, and writing its config and journal."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import chain, count, islice
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

from pydantic import ValidationError

from hanoi_rotation.config.init_template import render_initial_config
from hanoi_rotation.config.loader import Config, parse_config
from hanoi_rotation.config.recurrence import find_rfc_5545_violation
from hanoi_rotation.config.schema import validate_config_data
from hanoi_rotation.config.value_parsers import parse_date, parse_distinct_labels, parse_duration
from hanoi_rotation.core.engine.timeline import Timeline, TimelineOptions
from hanoi_rotation.core.model.label_text import normalize_label, validate_label_text
from hanoi_rotation.core.model.records import DoneRecord
from hanoi_rotation.core.model.settings import DAY, MAX_LEVELS, MAX_MEDIA, MIN_DATE
from hanoi_rotation.core.queries.retention import RetentionGuarantee, compute_retention_guarantee
from hanoi_rotation.core.sizing.media_usage import find_first_write_dates
from hanoi_rotation.core.sizing.search import LayoutSearch
from hanoi_rotation.core.sizing.simulation import MediaLayout, RetentionTarget, assign_labels
from hanoi_rotation.errors import UsageError
from hanoi_rotation.persistence.config_discovery import create_command_formatter
from hanoi_rotation.persistence.rotation_store import RotationStore
from hanoi_rotation.persistence.time_source import TimeSource, parse_argument, parse_date_argument
from hanoi_rotation.system import files, host
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER

DEFAULT_LEVEL_COUNT = 8
PLACEHOLDER_MEDIA = (("A",), ("B",))  # for validating the other keys before the media are selected


class InitOptions(NamedTuple):
    """The raw options of `init`."""

    media: str | None
    raw_used_media: Sequence[str]
    keep: str | None
    gap: str | None
    start: str | None
    has_journal: bool
    config_keys: Mapping[str, object]  # the config's other keys


class InitResult(NamedTuple):
    """The config and timeline that `init` created, and their retention guarantee."""

    config: Config
    timeline: Timeline
    guarantee: RetentionGuarantee | None


def parse_retention_target(raw_keep: str, raw_gap: str | None) -> RetentionTarget:
    """Return the target for `raw_keep` and `raw_gap`, the values of --keep and --gap. Raise `UsageError` if invalid."""
    return RetentionTarget(
        parse_argument(parse_duration, raw_keep, "--keep"),
        None if raw_gap is None else parse_argument(parse_duration, raw_gap, "--gap"),
    )


def create_rotation(config_path: Path, init_options: InitOptions, time_source: TimeSource) -> InitResult:
    """Write a config at `config_path` and its journal, from `init_options`, and return an `InitResult`.

    The journal has a record for each medium in `init_options.raw_used_media`. `time_source` provides the current time.
    Raise `UsageError` or `ConfigError` if an option is invalid, or if either file exists.
    """
    _validate_init_options(config_path, init_options)
    config_keys = _fill_default_keys(init_options)

    def build_config(start: date, **overrides: object) -> Config:
        text = render_initial_config({**config_keys, "media": PLACEHOLDER_MEDIA, "start": start, **overrides})
        _validate_option_values(text)
        return parse_config(text, config_path)

    # The default start date depends on the keys of the day schedule, so they are validated first.
    day_schedule = build_config(MIN_DATE, days="daily").settings.day_schedule
    used_media = _parse_used_media(init_options.raw_used_media, day_schedule.get_rotation_day(time_source.now))
    start = (
        parse_date_argument(init_options.start, day_schedule.get_rotation_day(time_source.now), "--start")
        or max([day_schedule.get_last_elapsed_day(time_source.now), *used_media.values()]) + DAY
    )
    if late_labels := [label for label, day in used_media.items() if day >= start]:
        raise UsageError(
            f"--used {late_labels[0]}={used_media[late_labels[0]]} is not before --start {start}. Give a later --start."
        )
    placeholder_config = build_config(start)
    if error_message := find_rfc_5545_violation(placeholder_config.settings.revisions[0].days):
        raise UsageError(f"Invalid --days {config_keys['days']!r}. {error_message}")
    placeholder_config.settings.validate_date_range(time_source.now.date())
    if placeholder_config.journal_path.exists():
        raise UsageError(
            f"{placeholder_config.journal_path} is another rotation's journal. Name another file with --config."
        )

    blank_labels, retention_guarantee, retention_target = _get_blank_labels(init_options, used_media), None, None
    if init_options.keep is not None:
        retention_target = parse_retention_target(init_options.keep, init_options.gap)
        layout_search = LayoutSearch(placeholder_config.settings, retention_target, HOLIDAY_PROVIDER)
        layout, simulation_result = layout_search.find_smallest_layout()
        default_labels, retention_guarantee = simulation_result.labels_by_first_write, simulation_result.guarantee
        missing_count = max(0, layout.media_count - len(blank_labels) - len(used_media))
        unused_labels = _iter_unused_labels(layout.generate_default_labels(), [*blank_labels, *used_media])
        blank_labels += islice(unused_labels, missing_count)
    else:
        layout = _build_classic_layout(len(blank_labels) + len(used_media))
        default_labels = layout.generate_default_labels()
        if used_media:
            default_pools, _ = layout.partition_labels(default_labels)
            default_labels = _sort_labels_by_first_write(build_config(start, media=default_pools), time_source)
    if used_media:
        assigned_labels = assign_labels(default_labels, blank_labels, used_media)
    else:
        assigned_labels = dict(zip(layout.generate_default_labels(), blank_labels, strict=False))
    pools, archive_labels = layout.partition_labels(
        [assigned_labels[default_label] for default_label in layout.generate_default_labels()]
    )
    config = build_config(start, media=pools, archives=archive_labels, policy=retention_target)
    timeline = _write_config_and_journal(config, used_media, set(assigned_labels.values()), time_source)
    return InitResult(
        config, timeline, retention_guarantee or compute_retention_guarantee(timeline, start, config.settings.end)
    )


def _validate_init_options(config_path: Path, init_options: InitOptions) -> None:
    if config_path.exists():
        raise UsageError(
            f"{config_path} exists, and init never overwrites. Edit it, or name another file with --config."
        )
    if init_options.gap is not None and init_options.keep is None:
        raise UsageError(f"--gap {init_options.gap!r} needs --keep, which sets the retention period. Add --keep.")
    if init_options.raw_used_media and not init_options.has_journal:
        raise UsageError("--used needs a journal to store those backups. Leave out --no-journal.")


def _validate_option_values(config_text: str) -> None:
    """Raise `UsageError` if `config_text` has invalid values. The message names their options, not their keys."""
    raw_config = tomllib.loads(config_text)
    try:
        validate_config_data(raw_config)
    except ValidationError as error:
        error_messages = []
        for error_details in error.errors():
            key = str(error_details["loc"][0])
            hint = error_details.get("ctx", {}).get("error", error_details["msg"])
            error_messages.append(f"Invalid --{key.replace('_', '-')} {str(raw_config[key])!r}. {hint}")
        raise UsageError("\n".join(error_messages)) from None


def _fill_default_keys(init_options: InitOptions) -> dict[str, object]:
    """Return `init_options.config_keys` with defaults for `name` and `timezone`, and `id` or `journal`."""
    timezone = host.get_local_timezone()
    default_name = f"backup-{host.generate_id()[:4]}"  # calendar apps identify a rotation by its name
    return {
        **init_options.config_keys,
        "name": init_options.config_keys["name"] or default_name,
        "timezone": init_options.config_keys["timezone"] or (timezone and timezone.key),
        **({"id": host.generate_id()} if init_options.has_journal else {"journal": False}),
    }


def _parse_used_media(raw_values: Sequence[str], today: date) -> dict[str, date]:
    """Parse the LABEL=DATE `raw_values` of --used into a map from label to backup date.

    Raise `UsageError` for an invalid value, a duplicate label, or a date after `today`.
    """
    used_media: dict[str, date] = {}
    for raw_value in raw_values:
        label, separator, raw_date = raw_value.rpartition("=")
        if not separator:
            raise UsageError(f"--used {raw_value!r}: write LABEL=DATE, with the date of the backup that it contains.")
        label = parse_argument(validate_label_text, label, "--used label")
        if normalize_label(label) in map(normalize_label, used_media):
            raise UsageError(f"--used names {label} twice. Give the date of its newest backup.")
        used_media[label] = parse_argument(parse_date, raw_date, "--used date")
        if used_media[label] > today:
            raise UsageError(f"--used {raw_value!r}: the date is in the future. Give {today} or earlier.")
    return used_media


def _get_blank_labels(init_options: InitOptions, used_media: Mapping[str, date]) -> list[str]:
    """Return the labels of the blank media, which are distinct from those in `used_media`.

    `init_options.media` is a comma-separated list, or a count of labels to generate in alphabetical order.
    """
    raw_media = init_options.media or str(0 if used_media or init_options.keep else DEFAULT_LEVEL_COUNT)
    if not re.fullmatch(r"\s*-?[0-9]{1,20}\s*", raw_media):
        return parse_argument(lambda text: _parse_blank_labels(text, used_media), raw_media, "--media")
    if init_options.media and init_options.keep and not used_media:
        raise UsageError(
            f"--media {int(raw_media)} conflicts with --keep, which calculates the number of media. "
            "Leave out --media, or give it their labels."
        )
    if not 0 <= int(raw_media) <= MAX_MEDIA:
        raise UsageError(
            f"--media must be from 2 to {MAX_LEVELS} levels, or comma-separated labels, got {int(raw_media)}."
        )
    return list(islice(_iter_unused_labels(ascii_uppercase, list(used_media)), int(raw_media)))


def _parse_blank_labels(text: str, used_labels: Iterable[str]) -> list[str]:
    """Parse `text` as distinct comma-separated labels. Raise ValueError if one is invalid, or is in `used_labels`."""
    labels = parse_distinct_labels([label.strip() for label in text.split(",")])
    normalized_used_labels = set(map(normalize_label, used_labels))
    for label in labels:
        if normalize_label(label) in normalized_used_labels:
            raise ValueError(f"--used also names {label}. List only the blank media.")
    return list(labels)


def _iter_unused_labels(preferred_labels: Sequence[str], existing_labels: Sequence[str]) -> Iterator[str]:
    """Return an iterator over `preferred_labels`, then NEW-1, NEW-2 and so on, without `existing_labels`."""
    folded_labels = set(map(normalize_label, existing_labels))
    return (
        label
        for label in chain(preferred_labels, (f"NEW-{suffix_number}" for suffix_number in count(1)))
        if normalize_label(label) not in folded_labels
    )


def _build_classic_layout(media_count: int) -> MediaLayout:
    """Return the layout with `media_count` levels of one medium each, or raise `UsageError`."""
    if not 2 <= media_count <= MAX_LEVELS:
        raise UsageError(
            f"A classic rotation has from 2 to {MAX_LEVELS} levels, with one medium on each, and not {media_count}. "
            "Give --media a number in that range, or use --keep to calculate the number of media."
        )
    return MediaLayout(level_count=media_count)


def _sort_labels_by_first_write(config: Config, time_source: TimeSource) -> list[str]:
    """Return the labels of `config` sorted by first write date, followed by those that are never written.

    `time_source` provides the current time of the replay.
    """
    timeline = Timeline(config.settings, (), time_source.now, TimelineOptions(HOLIDAY_PROVIDER))
    written_labels = list(find_first_write_dates(timeline))
    return written_labels + [label for label in config.settings.list_level_labels() if label not in written_labels]


def _write_config_and_journal(
    config: Config, used_media: Mapping[str, date], rotation_labels: set[str], time_source: TimeSource
) -> Timeline:
    """Write `config`, and a journal with a record for each of `used_media`, and return the timeline.

    A medium that is not in `rotation_labels` is recorded as external. `time_source` provides the timestamps. If the
    journal cannot be written, the config file is deleted.
    """
    with files.translate_os_errors("write", config.path, UsageError):
        config.path.parent.mkdir(parents=True, exist_ok=True)
        files.create_file(config.path, [config.text.encode()])
    rotation_store = RotationStore(config, time_source, create_command_formatter(config.path), is_new_config=True)
    try:
        if not config.settings.has_journal:
            return rotation_store.load_timeline()
        with rotation_store.open_transaction() as transaction:
            for label, day in used_media.items():
                common_fields = transaction.origin.build_common_fields(day)
                record = DoneRecord(**common_fields, medium=label, extra=True, is_external=label not in rotation_labels)
                transaction.add_records([record])
    except BaseException:
        config.path.unlink()
        raise
    return transaction.timeline
