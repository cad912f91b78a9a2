"""The internal operations on a rotation that the public `Rotation` and the command line share."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from pathlib import Path

from dateutil.relativedelta import relativedelta

from hanoi_rotation.config.loader import build_config_from_mapping
from hanoi_rotation.core.diagnostics.config_warnings import iter_config_warnings, iter_holiday_warnings
from hanoi_rotation.core.diagnostics.decision_warnings import add_instruction_warnings, decide_write_with_warnings
from hanoi_rotation.core.diagnostics.system_clock import format_clock_skew_error
from hanoi_rotation.core.diagnostics.unconfirmed_day_warnings import iter_question_warnings, iter_wall_calendar_warnings
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.model.shell_commands import DEFAULT_COMMAND_FORMATTER
from hanoi_rotation.core.queries.daily_instructions import DailyInstructions, compute_daily_instructions
from hanoi_rotation.core.queries.reasons import WriteDecision
from hanoi_rotation.errors import ConfigError, JournalError, UsageError, emit_warning, emit_warnings
from hanoi_rotation.export.formats import (
    extend_to_whole_months,
    load_language,
    render_schedule,
)
from hanoi_rotation.persistence.config_discovery import (
    PathLike,
    create_command_formatter,
    find_default_config_path,
    get_explicit_config_path,
    read_config,
    resolve_config_path,
)
from hanoi_rotation.persistence.rotation_store import RotationStore
from hanoi_rotation.persistence.time_source import (
    DateLike,
    TimeSource,
    create_time_source,
    parse_date_argument,
    parse_date_or_age,
)
from hanoi_rotation.system import files
from hanoi_rotation.text.language import Language
from hanoi_rotation.text.terminal_layout import PLAIN_TERMINAL, Terminal
lazy from hanoi_rotation.api_arguments import (
    MountPoints,
    to_path_list,
    validate_label_or_mount,
    validate_range_order,
)
lazy from hanoi_rotation.core.diagnostics.archive_warnings import (
    iter_exhausted_list_warnings,
    iter_missing_archive_warnings,
)
lazy from hanoi_rotation.core.diagnostics.policy_check import iter_planned_violation_warnings
lazy from hanoi_rotation.core.diagnostics.shortfalls import iter_offsite_warnings
lazy from hanoi_rotation.core.updates.record_validation import validate_system_clock
lazy from hanoi_rotation.job.disk.disk_probe import probe_disks
lazy from hanoi_rotation.text.rotation_messages import format_offsite_shortfall

YEAR = relativedelta(years=1)
ICS_LOOKBACK = 30 * DAY  # a calendar app deletes the events that a subscribed file no longer has


def open_rotation_store(path: PathLike | Mapping[str, object] | None, time_source: TimeSource) -> RotationStore:
    """Return a `RotationStore` for `path` that uses `time_source`.

    `path` is a config file's path, a mapping of config keys, or None for the default config.
    """
    if isinstance(path, Mapping):
        return RotationStore(build_config_from_mapping(path), time_source, DEFAULT_COMMAND_FORMATTER)
    config = read_config(resolve_config_path(path))
    return RotationStore(config, time_source, create_command_formatter(get_explicit_config_path(path)))


def find_rotation_store(config_path: PathLike | None, now: DateLike | None) -> RotationStore | None:
    """Return the store for `config_path`, or None if the config or its journal is missing or unreadable.

    A restore must work without them, so an error is emitted as a warning. `now` is the query time.
    """
    try:
        if get_explicit_config_path(config_path) or find_default_config_path():
            rotation_store = open_rotation_store(config_path, create_time_source(now))
            return rotation_store if rotation_store.load_timeline().settings.has_journal else None
    except (ConfigError, JournalError) as error:
        emit_warning(f"Continuing without the journal. {error}")
    return None


class RotationService:
    """Queries on `rotation_store` that parse raw arguments, emit warnings, and return internal types."""

    def __init__(self, rotation_store: RotationStore) -> None:
        self.rotation_store = rotation_store
        self._warned_timeline: Timeline | None = None

    @property
    def has_records(self) -> bool:
        """Whether the journal has an active record."""
        return bool(self.rotation_store.load_timeline().journal_index.active_records)

    def get_write_decision(
        self, label: str | None, day: DateLike | None, mount: MountPoints | None, or_append: bool
    ) -> WriteDecision:
        """Return the untranslated `WriteDecision` for the medium `label`, or the one at `mount`, on `day`.

        `or_append` also permits appending, as in `Rotation.may_write`.
        """
        if (
            label is not None
            or mount is not None
            or or_append
            or self.rotation_store.load_timeline().settings.has_journal
        ):
            self.rotation_store.require_live_journal()
        validate_system_clock(self.rotation_store.load_timeline())
        timeline, day = self.load_timeline_and_day(day)
        if or_append or (label is not None and mount is not None):
            validate_label_or_mount(label, mount)
        if mount is None:
            return decide_write_with_warnings(timeline, day, label, or_append=or_append)

        return probe_disks(self.rotation_store, timeline, to_path_list(mount), day, or_append=or_append).decision

    def get_daily_instructions(self, day: DateLike | None) -> DailyInstructions:
        """Return the operator's untranslated instructions for `day` (default: today)."""
        timeline, day = self.load_timeline_and_day(day)
        return add_instruction_warnings(timeline, compute_daily_instructions(timeline, day))

    def get_language(self, day: DateLike | None) -> Language:
        """Return the config's `Language`, with holiday names for the years adjacent to and including `day`."""
        timeline, day = self.load_timeline_and_day(day)
        return load_language(timeline.settings, day, day)

    def iter_export_chunks(
        self,
        output_format: str,
        start: DateLike | None = None,
        end: DateLike | None = None,
        *,
        terminal: Terminal = PLAIN_TERMINAL,
    ) -> Iterator[str]:
        """Return an iterator over text chunks of the schedule from `start` to `end` in `output_format`.

        A table is formatted for `terminal`.
        """
        timeline, first_day, last_day = self.load_timeline_and_range(start, end)
        if output_format.lower() == "html":
            first_day, last_day = extend_to_whole_months(
                timeline.settings, first_day, last_day, start is None, end is None
            )
            emit_warnings(iter_wall_calendar_warnings(timeline))
        elif output_format.lower() == "ics" and start is None and end is None:
            first_day = min(first_day, max(timeline.today - ICS_LOOKBACK, timeline.settings.start))
        return render_schedule(output_format, timeline, first_day, last_day, self.get_local_time(), terminal)

    def write_output(self, path: PathLike, chunks: Iterable[str]) -> None:
        """Write `chunks` to `path` atomically. Raise `UsageError` if `path` is the config or the journal."""
        protected_paths = self.rotation_store.config.paths or ()
        if Path(path).resolve() in map(Path.resolve, protected_paths):
            raise UsageError(f"{path} is this rotation's config or journal. Choose another output file.")
        files.write_output_file(Path(path), chunks)

    def resolve_cutoff_date(self, date_or_age: DateLike | None) -> date | None:
        """Return `date_or_age` as a date, or None if it is None. An age is subtracted from the current date."""
        return None if date_or_age is None else parse_date_or_age(date_or_age, self.load_timeline().today, "--before")

    def get_local_time(self) -> datetime:
        """Return the current time, or the query time, in the rotation's time zone."""
        return self.load_timeline().settings.day_schedule.to_local_time(self.rotation_store.time_source.now)

    def load_timeline(self) -> Timeline:
        """Return the current timeline. Clock, config and unconfirmed-day warnings are emitted once per timeline."""
        timeline = self.rotation_store.load_timeline()
        if timeline is not self._warned_timeline:
            self._warned_timeline = timeline
            if message := format_clock_skew_error(timeline):
                emit_warning(message)
            emit_warnings(iter_config_warnings(timeline), iter_question_warnings(timeline))
        return timeline

    def load_timeline_and_day(self, day: DateLike | None, option_name: str = "--date") -> tuple[Timeline, date]:
        """Return the timeline and `day` as a date (default: today), and emit the holiday warnings for that date.

        Raise a `UsageError` that names `option_name` if `day` cannot be parsed.
        """
        timeline = self.load_timeline()
        day = timeline.settings.validate_date_range(
            parse_date_argument(day, timeline.today, option_name) or timeline.today
        )
        emit_warnings(iter_holiday_warnings(timeline, day, day))
        return timeline, day

    def load_timeline_and_range(self, start: DateLike | None, end: DateLike | None) -> tuple[Timeline, date, date]:
        """Return the timeline, and `start` and `end` as dates with defaults. Emit the warnings for that range."""
        timeline = self.load_timeline()
        first_day, last_day = self.resolve_date_range(start, end)
        emit_warnings(
            iter_offsite_warnings(timeline, first_day, last_day, format_offsite_shortfall),
            iter_missing_archive_warnings(timeline),
            iter_exhausted_list_warnings(timeline, first_day, last_day),
            iter_planned_violation_warnings(timeline, last_day),
        )
        return timeline, first_day, last_day

    def resolve_date_range(self, start: DateLike | None, end: DateLike | None) -> tuple[date, date]:
        """Return `start` and `end` as dates (default: one year from today), and emit their holiday warnings."""
        timeline = self.load_timeline()
        settings = timeline.settings
        first_day = parse_date_argument(start, timeline.today, "--from")
        last_day = parse_date_argument(end, timeline.today, "--to")
        if first_day is None:
            is_start_over_a_year_ahead = last_day is None and timeline.today + YEAR <= settings.start
            first_day = settings.start if is_start_over_a_year_ahead else timeline.today
        settings.validate_date_range(first_day)
        if last_day is None:  # the two operands of `max` differ only near 29 February
            last_day = min(max(first_day + YEAR - DAY, first_day - DAY + YEAR), settings.end)
        settings.validate_date_range(last_day)
        validate_range_order(first_day, last_day)
        emit_warnings(iter_holiday_warnings(timeline, first_day, last_day))
        return first_day, last_day
