"""The Python API: `load` and `Rotation`, and the functions that work without a rotation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date
from functools import partial
from pathlib import Path

from hanoi_rotation.api_arguments import (
    MountPoints,
    to_nonempty_path,
    to_path_list,
    validate_label_or_mount,
    validate_range_order,
)
from hanoi_rotation.config.recurrence import parse_rfc_5545_days
from hanoi_rotation.config.value_parsers import parse_region
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.formatting import format_date
from hanoi_rotation.core.model.records import FailedRecord, LostRecord, MissedRecord, ReplacedRecord, UndoRecord
from hanoi_rotation.core.model.settings import DAY, DEFAULT_DAY_SCHEDULE, Settings, SettingsRevision, to_toml
from hanoi_rotation.core.queries.schedule import find_next_backup, get_scheduled_day, iter_schedule
from hanoi_rotation.errors import RotationNotice, UsageError, emit_warning, emit_warnings
from hanoi_rotation.export.formats import (
    SCHEDULE_FORMAT_BY_SUFFIX,
    ScheduleFormat,
    infer_format,
)
from hanoi_rotation.persistence.config_discovery import (
    PathLike,
    create_command_formatter,
    get_explicit_config_path,
    get_new_config_path,
)
from hanoi_rotation.persistence.rotation_store import add_requested_record
from hanoi_rotation.persistence.time_source import (
    DateLike,
    create_time_source,
    parse_argument,
    parse_date_argument,
)
from hanoi_rotation.rotation_service import YEAR, RotationService, find_rotation_store, open_rotation_store
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER
from hanoi_rotation.text.day_messages import format_task
lazy from hanoi_rotation.core.diagnostics.health import Health, compute_health
lazy from hanoi_rotation.core.diagnostics.shortfalls import iter_offsite_warnings
lazy from hanoi_rotation.core.queries.log_entries import Entry, list_log_entries
lazy from hanoi_rotation.core.queries.medium_history import list_medium_history
lazy from hanoi_rotation.core.queries.reports import (
    Medium,
    RestorePoint,
    list_media,
    list_restore_points,
)
lazy from hanoi_rotation.core.queries.trips import Trip, find_next_trip_day, list_trips
lazy from hanoi_rotation.core.sizing.search import Sizing, compute_sizing
lazy from hanoi_rotation.core.updates.record_builders import MAX_NOTE_LENGTH, Event, RecordRequest, resolve_known_label
lazy from hanoi_rotation.core.updates.update_results import (
    Acceptance,
    Receipt,
    build_acceptance,
    build_clock_skew_receipt,
    build_receipt,
)
lazy from hanoi_rotation.export.today_page import render_today_page
lazy from hanoi_rotation.job.backup.arguments import BackupArguments
lazy from hanoi_rotation.job.backup.backup_run import BackupMade, run_backup
lazy from hanoi_rotation.job.backup.custom_command import Job, open_backup_job
lazy from hanoi_rotation.job.backup.preflight import Destination, PreflightCheck
lazy from hanoi_rotation.job.disk import recovery
lazy from hanoi_rotation.job.disk.disk_probe import select_single_disk
lazy from hanoi_rotation.job.disk.labelling import label_medium
lazy from hanoi_rotation.job.disk.recovery import Recovery
lazy from hanoi_rotation.job.programs.processes import ProcessGroup
lazy from hanoi_rotation.job.restore import restore_run
lazy from hanoi_rotation.job.restore.file_search import Found, open_file_search
lazy from hanoi_rotation.job.restore.restore_run import Restored
lazy from hanoi_rotation.persistence.initialization import parse_retention_target
lazy from hanoi_rotation.results import Day, Verdict, to_public_day, to_public_verdict
lazy from hanoi_rotation.text.rotation_messages import format_offsite_shortfall

MISSED_NO_JOURNAL_HINT = (
    "Without a journal, add the date to `closed` in the config, and the next backup day catches up on that medium. "
    "If it was an archive day, make the archive now instead."
)
LOST_NO_JOURNAL_HINT = "Without a journal, put the same label on a new medium, and use it when the label is next due."
NO_JOURNAL_HINTS = {
    MissedRecord.event: MISSED_NO_JOURNAL_HINT,
    FailedRecord.event: MISSED_NO_JOURNAL_HINT,
    LostRecord.event: LOST_NO_JOURNAL_HINT,
    ReplacedRecord.event: LOST_NO_JOURNAL_HINT,
}


def load(path: PathLike | Mapping[str, object] | None = None, *, now: DateLike | None = None) -> Rotation:
    """Return the `Rotation` for the config at `path`. If `now` is set, queries are evaluated at that time.

    If `path` is None, the config is found as on the command line. `path` can also be a mapping of config keys. That
    rotation has no journal, and reads and writes no file.
    """
    return Rotation(RotationService(open_rotation_store(path, create_time_source(now))))


def size(
    keep: str = "1y",
    days: str = "Mon-Fri",
    *,
    gap: str | None = None,
    holidays: str | None = None,
    now: DateLike | None = None,
) -> Sizing:
    """Return the minimum media that retain backups for `keep`, such as "90d", with no gap longer than `gap`.

    `days` and `holidays` have the syntax of those config keys. `now` sets the start date of the simulation.
    """
    today = create_time_source(now).now.date()
    region = None if holidays is None else parse_argument(parse_region, holidays, "--holidays")
    revision = SettingsRevision(
        first_date=today,
        media=(),
        days=parse_argument(partial(parse_rfc_5545_days, anchor_date=today), days, "--days"),
        holidays=region,
    )
    retention_target = parse_retention_target(keep, gap)
    return compute_sizing(Settings(name="", revisions=(revision,)), retention_target, HOLIDAY_PROVIDER)


def recover(mount: MountPoints, path: PathLike | None = None, *, now: DateLike | None = None) -> Recovery:
    """Copy the config from the medium at `mount` to `path`, copy its journal too, and return a `Recovery`.

    `now` overrides the current time.
    """
    return recovery.recover_rotation(
        select_single_disk(to_path_list(mount), require_label=True), get_new_config_path(path), create_time_source(now)
    )


def restore(
    mount: MountPoints,
    to: PathLike,
    paths: Iterable[PathLike] = (),
    *,
    day: DateLike | None = None,
    config: PathLike | None = None,
    now: DateLike | None = None,
    processes: ProcessGroup | None = None,
) -> Restored:
    """Extract `paths` (default: all) from the medium at `mount` into the new or empty directory `to`.

    The backup must have been created by `run --with`. `day` selects it, and the default is the newest on the medium.
    `config` and `now` are the `path` and `now` of `load`. `processes` tracks the child processes.
    """
    rotation_store = find_rotation_store(config, now)
    command_formatter = create_command_formatter(get_explicit_config_path(config))
    requested_paths = list(map(str, to_path_list(paths, "PATH")))
    today = (
        rotation_store.load_timeline().today
        if rotation_store
        else DEFAULT_DAY_SCHEDULE.get_rotation_day(create_time_source(now).now)
    )
    return restore_run.restore_backup(
        rotation_store,
        command_formatter,
        to_path_list(mount),
        to_nonempty_path(to, "--to"),
        requested_paths,
        parse_date_argument(day, today),
        processes,
    )


class Rotation:
    """One rotation. Each call uses the current time, and the current contents of the config and the journal."""

    def __init__(self, service: RotationService) -> None:
        """Wrap the internal `service`. Use `load` to create a `Rotation`."""
        self._service = service
        self._store = service.rotation_store

    @property
    def name(self) -> str:
        return self._store.config.settings.name

    @property
    def config_path(self) -> Path | None:
        """The path of the config file, or None if the rotation was loaded from a mapping."""
        return self._store.config.path if self._store.config.paths else None

    @property
    def journal_path(self) -> Path | None:
        """The path of the journal file, or None if the rotation was loaded from a mapping."""
        return self._store.config.journal_path if self.config_path else None

    def today(self) -> Day:
        """Return the schedule entry for the current rotation day, which ends at the next `day_starts`."""
        return to_public_day(get_scheduled_day(*self._service.load_timeline_and_day(None)))

    def day(self, day: DateLike) -> Day:
        """Return the schedule entry for `day`, which need not be a backup day."""
        return to_public_day(get_scheduled_day(*self._service.load_timeline_and_day(day)))

    def next_backup(self, after: DateLike | None = None) -> Day | None:
        """Return the first day after `after` (default: today) on which a backup is due, or None."""
        next_day = find_next_backup(*self._service.load_timeline_and_day(after, "after"))
        return to_public_day(next_day) if next_day else None

    def may_write(
        self,
        label: str | None = None,
        day: DateLike | None = None,
        *,
        mount: MountPoints | None = None,
        or_append: bool = False,
    ) -> Verdict:
        """Return whether the medium `label`, or the one at `mount`, may be written on `day` (default: today).

        If both are None, the result names the writable medium. `or_append` also permits appending.
        """
        return to_public_verdict(self._service.get_write_decision(label, day, mount, or_append))

    def page(self, day: DateLike | None = None) -> str:
        """Return the HTML page for `day` (default: today)."""
        timeline, instructions = self._service.load_timeline(), self._service.get_daily_instructions(day)
        return render_today_page(
            timeline, instructions, self._service.get_local_time(), self._service.get_language(day)
        )

    def schedule(self, start: DateLike | None = None, end: DateLike | None = None) -> Iterator[Day]:
        """Return an iterator over the days with a backup or a trip from `start` to `end`, inclusive.

        The default range is one year.
        """
        return map(to_public_day, iter_schedule(*self._service.load_timeline_and_range(start, end)))

    def export(self, format: ScheduleFormat, start: DateLike | None = None, end: DateLike | None = None) -> str:
        """Return the schedule from `start` to `end` in `format`: "table", "csv", "json", "ics" or "html"."""
        return "".join(self._service.iter_export_chunks(format, start, end))

    def save(
        self,
        path: PathLike,
        start: DateLike | None = None,
        end: DateLike | None = None,
        *,
        format: ScheduleFormat | None = None,
    ) -> None:
        """Write the schedule from `start` to `end` to `path` atomically.

        If `format` is None, it is inferred from the suffix of `path`.
        """
        output_format = format or infer_format(Path(path), SCHEDULE_FORMAT_BY_SUFFIX)
        self._service.write_output(path, self._service.iter_export_chunks(output_format, start, end))

    def record(
        self,
        event: Event,
        *labels: str,
        day: DateLike | None = None,
        note: str = "",
        everything: bool = False,
        append: bool = False,
        new: bool = False,
        ahead: bool = False,
        yes: bool = False,
    ) -> Receipt:
        """Append `event` for `labels` and `day` to the journal, and return the resulting changes.

        `note`, `append`, `new`, `ahead` and `yes` are the command-line options of those names, and `everything` is
        --all. `record("undo", ahead=True)` is a dry run unless `yes` is True.
        """
        event_name = event.strip().lower()
        if ahead and (event_name != UndoRecord.event or labels or day or everything or append or new):
            raise UsageError("--ahead only goes with `record undo`, and takes no label, id or date.")
        if ahead:
            return build_clock_skew_receipt(self._store.void_future_records(note[:MAX_NOTE_LENGTH], should_save=yes))
        if yes:
            raise UsageError("--yes only goes with `record undo --ahead`. Other records are saved without it.")
        self._store.require_live_journal(no_journal_hint=NO_JOURNAL_HINTS.get(event_name, ""))
        with self._store.open_transaction() as transaction:
            is_first_record = not transaction.journal.has_records
            record_day = _parse_record_day(day, transaction.timeline)
            request = RecordRequest(event, labels, transaction.origin, record_day, note, everything, append, new)
            receipt = build_receipt(add_requested_record(transaction, request), transaction.timeline, format_task)
        if is_first_record and receipt.saved and self._store.config.id is None:
            id_setting = f"id = {to_toml(transaction.journal.rotation_ids[-1])}"
            emit_warning(
                f"So that a lost journal is noticed, add this line at the top of the config: {id_setting}",
                RotationNotice,
            )
        return receipt

    def label(self, label: str, mount: PathLike, *, force: bool = False) -> str:
        """Write `label` to the medium at `mount`, and return it in the config's letter case.

        `force` permits a medium that is already labelled or is on the system disk.
        """
        disk = select_single_disk(to_path_list(mount), require_label=False)
        return label_medium(self._store, label, disk, force=force).label

    def run(
        self,
        *,
        mount: MountPoints | None = None,
        loaded: str | None = None,
        sources: Iterable[PathLike] = (),
        or_append: bool = False,
        allow_shrink: bool = False,
        checks: Iterable[PreflightCheck] = (),
    ) -> AbstractContextManager[Job]:
        """Return a context manager for a custom backup to the medium at `mount`, or the one labelled `loaded`.

        The `with` block runs only if the medium may be written. An exception in it is recorded as a failure. `sources`,
        `or_append` and `allow_shrink` are the options of the command `run`. `checks` are additional preflight checks.
        """
        validate_label_or_mount(loaded, mount)
        mount_points = [] if mount is None else to_path_list(mount)
        return open_backup_job(
            self._store,
            Destination(mount_points, loaded, or_append),
            to_path_list(sources, "--source"),
            list(checks),
            allow_shrink=allow_shrink,
        )

    def back_up(
        self,
        program: str,
        *,
        mount: MountPoints,
        sources: Iterable[PathLike],
        options: Sequence[str] = (),
        allow_shrink: bool = False,
        erase_first: bool = False,
        new_password: bool = False,
        processes: ProcessGroup | None = None,
    ) -> BackupMade:
        """Back up `sources` to `mount` with `program`, verify the backup, and erase the previous backups.

        This implements `run --with`, whose options include `allow_shrink`, `erase_first` and `new_password`. `program`
        is "restic", "borg" or "tar", and `options` are passed to it. `processes` tracks the child processes.
        """
        arguments = BackupArguments(
            program,
            to_path_list(mount),
            to_path_list(sources, "--source"),
            options,
            allow_shrink,
            erase_first,
            new_password,
        )
        return run_backup(self._store, arguments, processes)

    def find(self, pattern: str, *more: str, mount: MountPoints | None = None) -> Found:
        """Return the backed-up files whose path contains `pattern` and each pattern in `more`.

        If `mount` is set, the disk at that mount point is searched instead of the saved catalogs.
        """
        mount_points = [] if mount is None else to_path_list(mount)
        with open_file_search(self._store, [pattern, *more], mount_points) as file_search:
            return file_search.build_result()

    def accept(self, *, yes: bool = False, newest: str | None = None) -> Acceptance:
        """Apply the config to past days too, and return the changes. Unless `yes` is True, this is a dry run.

        `newest` is the label of the medium with the newest backup. It is required if the previous plan and the new plan
        have that backup on different media.
        """
        return build_acceptance(self._store.apply_config_to_past(should_save=yes, newest_label=newest), format_task)

    def log(
        self,
        *,
        assumed: bool = False,
        start: DateLike | None = None,
        end: DateLike | None = None,
        medium: str | None = None,
    ) -> list[Entry]:
        """Return the records for the days from `start` to `end`, in journal order.

        If `assumed` is True, assumed backups are included. If `medium` is set, return the records, assumed backups and
        trips of that label, sorted by date.
        """
        self._store.require_live_journal(allow_config_copy=True)
        timeline = self._service.load_timeline()
        first_day = parse_date_argument(start, timeline.today, "--from") or date.min
        last_day = parse_date_argument(end, timeline.today, "--to") or date.max
        validate_range_order(first_day, last_day)
        if medium is None:
            journal_index = timeline.journal_index
            entries = list_log_entries(journal_index, journal_index.all_records, include_assumed=assumed)
        else:
            entries = list_medium_history(timeline, resolve_known_label(timeline, medium))
        return [entry for entry in entries if first_day <= entry.date <= last_day]

    def restore_points(self, *, before: DateLike | None = None, on: DateLike | None = None) -> list[RestorePoint]:
        """Return the backups that can be restored, newest first.

        `before` is a date, or an age such as "21d", and selects only older backups. If `on` is set, the result is the
        state at the end of that day.
        """
        timeline, day = self._service.load_timeline_and_day(on, "--on")
        cutoff_date = self._service.resolve_cutoff_date(before) or date.max
        restore_points = list_restore_points(timeline, None if on is None else day)
        return [point for point in restore_points if point.date < cutoff_date]

    def media(self, *, on: DateLike | None = None) -> list[Medium]:
        """Return each medium's state, contents, location and wear, at the end of the day `on` (default: now)."""
        if on is not None:
            return list_media(*self._service.load_timeline_and_day(on, "--on"))
        timeline = self._service.load_timeline()
        emit_warnings(
            iter_offsite_warnings(timeline, timeline.today, timeline.today + YEAR - DAY, format_offsite_shortfall)
        )
        return list_media(timeline)

    def list_trips(self, start: DateLike | None = None, end: DateLike | None = None) -> list[Trip]:
        """Return the trips from `start` to `end`, which are parsed as in `schedule`.

        If both are None, return the trips of the next day that has any.
        """
        timeline = self._service.load_timeline()
        if start is None and end is None:
            start = end = find_next_trip_day(timeline)
            if start is None:
                return []
        return list_trips(timeline, *self._service.resolve_date_range(start, end))

    def check(self) -> Health:
        """Return the rotation's health: whether backups are being made, and whether the policy is met."""
        self._store.require_live_journal(allow_config_copy=True)
        return compute_health(self._service.load_timeline())


def _parse_record_day(day: DateLike | None, timeline: Timeline) -> date | None:
    """Return `day` as a date, relative to `timeline.today`, or None if `day` is None.

    Raise `UsageError` for "yesterday" between midnight and `day_starts`, when it is ambiguous.
    """
    today = timeline.today
    if str(day).strip().lower() == "yesterday" and timeline.now.date() > today:
        raise UsageError(
            f"It is after midnight, but the rotation's day is still {format_date(today)}, so `yesterday` is not clear. "
            f"Give --date {today} or --date {today - DAY}."
        )
    return parse_date_argument(day, today)
