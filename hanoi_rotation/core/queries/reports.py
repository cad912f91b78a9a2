"""The rows that `restore-points` and `media` report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

from hanoi_rotation.core.engine.inventory import BackupChain, Inventory
from hanoi_rotation.core.engine.location_history import Location, TripStatus
from hanoi_rotation.core.engine.media_selection import get_turn_interval
from hanoi_rotation.core.engine.offsite import get_offsite_planner
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.label_text import escape_control_characters
from hanoi_rotation.core.model.records import (
    DoneRecord,
    LostRecord,
    ReplacedRecord,
    State,
    Status,
    TestedRecord,
    UndoableRecord,
    WriteResultRecord,
)
from hanoi_rotation.core.model.settings import DAY, MAX_YEARS
from hanoi_rotation.core.model.shell_commands import CommandFormatter
from hanoi_rotation.core.queries.damage_status import find_damaged_backups
from hanoi_rotation.core.queries.in_doubt import compute_doubts
from hanoi_rotation.core.queries.label_lookup import (
    get_medium_state,
    list_archive_labels,
)
from hanoi_rotation.core.queries.password_status import find_password_doubts
from hanoi_rotation.core.queries.reasons import Answer, OverdueReason
from hanoi_rotation.core.queries.schedule import compute_next_write_dates, find_next_turn
from hanoi_rotation.core.queries.write_decision import decide_write, has_nightly_job

WEAR_RATE_WINDOW_DAYS = 731  # two years
TRIP_SEARCH_MARGIN = timedelta(days=366)


class Mode(StrEnum):
    """The write mode of a backup: it either replaces the medium's contents or is appended to them."""

    FULL = "full"
    APPEND = "append"


@dataclass(frozen=True)
class RestorePoint:
    """A backup that is still stored on its medium, as a row of `restore-points`."""

    date: date
    medium: str
    status: Status  # done or assumed; in a forecast, also planned
    location: Location | None
    state: State  # the medium's state
    at_risk: bool  # today's backup will overwrite this restore point
    doubt: str | None
    mode: Mode
    command: str | None  # the restore command, if `run --with` made the backup
    missing: tuple[str, ...]  # the missing source paths and mount points of an incomplete backup


@dataclass(frozen=True)
class Medium:
    """The state and usage of a tape, cartridge or disk, as a row of `media`."""

    label: str
    level: int | None
    state: State
    contains: date | None
    assumed: bool  # the medium's backup is assumed, not recorded
    location: Location | None  # None if the medium is lost
    writes: int
    next_write: date | None
    worn_out: bool
    wears_out: date | None  # the estimated date on which the medium reaches `max_writes`
    tested: date | None
    doubt: str | None
    backups: int  # the number of backups, full and appended
    used: int | None  # the used bytes after the last write by `run`
    capacity: int | None
    location_since: date | None  # None if the location has never changed
    next_trip: date | None


class InventoryView:
    """The inventory with locations and doubts, at the end of `day`, or now if `day` is None."""

    def __init__(self, timeline: Timeline, day: date | None = None) -> None:
        self.inventory = inventory = (
            timeline.compute_current_inventory() if day is None else timeline.replay_to_day(day).inventory
        )
        self._day, self._planner = day, get_offsite_planner(timeline)
        configured_labels = [*inventory.levels, *list_archive_labels(timeline, day)]
        self.labels = list(dict.fromkeys([*configured_labels, *inventory.write_counts, *inventory.out_of_service]))
        # A forecast counts today's backup as made, so it cannot also be in doubt.
        self.doubts = compute_doubts(
            timeline, inventory, self.labels, timeline.today if day is None else min(day, timeline.today - DAY)
        )
        self._backup_doubt_reasons = find_password_doubts(timeline.journal_index) | find_damaged_backups(
            timeline.journal_index
        )

    def find_backup_doubt(self, label: str, backup: BackupChain) -> str | None:
        """Return the reason why `backup` on the medium `label` may not be restorable, or None."""
        if backup.record and backup.record.id in self._backup_doubt_reasons:
            return self._backup_doubt_reasons[backup.record.id]
        doubt = self.doubts.get(label)
        return doubt.reason if doubt and backup.date <= doubt.day else None

    def find_medium_doubt(self, label: str) -> str | None:
        """Return the reason why the contents of `label` are in doubt or damaged, or None."""
        if label in self.doubts:
            return self.doubts[label].reason
        reasons = (self._backup_doubt_reasons.get(record.id) for record in self.inventory.list_done_records(label))
        return next(filter(None, reasons), None)

    def get_location(self, label: str) -> Location | None:
        """Return the location of `label`, or None if it is lost."""
        return self._planner.get_location(label, self._day)


def list_media(timeline: Timeline, day: date | None = None) -> list[Medium]:
    """Return every medium of `timeline` at the end of `day`, or now if `day` is None.

    The media in the rotation are first, in config order.
    """
    inventory_view, planner = InventoryView(timeline, day), get_offsite_planner(timeline)
    inventory = inventory_view.inventory
    in_service_labels = [label for label in inventory.levels if label not in inventory.out_of_service]
    next_write_dates = compute_next_write_dates(timeline, in_service_labels, after_day=day)
    next_write_dates |= _compute_next_archive_write_dates(timeline, day)
    next_trip_dates = _compute_next_trip_dates(timeline, day, inventory_view, next_write_dates)
    wear_out_dates = _estimate_wear_out_dates(timeline, inventory, in_service_labels, day or timeline.today)
    test_dates = get_last_test_dates(timeline, day or date.max)
    usage_records = get_last_usage_records(timeline, day or date.max)
    return [
        Medium(
            label=label,
            level=inventory.levels.get(label),
            state=get_medium_state(timeline, inventory, label),
            contains=inventory.get_last_backup_date(label),
            assumed=label in inventory.contents and inventory.contents[label].status is Status.ASSUMED,
            location=inventory_view.get_location(label),
            writes=inventory.write_counts.get(label, 0),
            next_write=next_write_dates.get(label),
            worn_out=timeline.settings.is_worn_out(inventory.write_counts.get(label, 0)),
            wears_out=wear_out_dates.get(label),
            tested=test_dates.get(label),
            doubt=inventory_view.find_medium_doubt(label),
            backups=len(inventory.list_backup_dates(label)),
            used=usage_records[label].used_bytes if label in usage_records else None,
            capacity=usage_records[label].capacity if label in usage_records else None,
            location_since=planner.get_location_since(label, day),
            next_trip=next_trip_dates.get(label),
        )
        for label in inventory_view.labels
    ]


def list_restore_points(timeline: Timeline, day: date | None = None) -> list[RestorePoint]:
    """Return the restore points at the end of `day`, or now if `day` is None, newest first."""
    inventory_view = InventoryView(timeline, day)
    at_risk_label = _find_at_risk_label(timeline) if day is None else None
    restore_points = [
        RestorePoint(
            date=backup.date,
            medium=label,
            status=backup.status,
            location=inventory_view.get_location(label),
            state=get_medium_state(timeline, inventory_view.inventory, label),
            at_risk=label == at_risk_label,
            doubt=inventory_view.find_backup_doubt(label, backup),
            mode=Mode.APPEND if backup.is_appended else Mode.FULL,
            command=_format_restore_command(backup.record, timeline.command_formatter),
            missing=backup.record.missing_parts if backup.record else (),
        )
        for label, chain in inventory_view.inventory.contents.items()
        for backup in chain.list_backups()
    ]
    return sorted(restore_points, key=lambda restore_point: restore_point.date)[::-1]


def _format_restore_command(done_record: DoneRecord | None, command_formatter: CommandFormatter) -> str | None:
    """Return the `restore` command for `done_record`, or None unless `run --with` made that backup."""
    if done_record is None or not (done_record.program and done_record.mount_point):
        return None
    mount_point, day = escape_control_characters(done_record.mount_point), done_record.day
    return command_formatter.format_command("restore", "--mount", mount_point, "--date", day, "--to", f"restored-{day}")


def _find_at_risk_label(timeline: Timeline) -> str | None:
    """Return the label that the job of `timeline.today` would overwrite if that medium were loaded, or None."""
    today = timeline.today
    if timeline.get_day_result(today).status is Status.ASSUMED:
        return None
    decision = decide_write(timeline, today, None)
    if due_label := decision.reason.label if isinstance(decision.reason, OverdueReason) else decision.medium:
        return due_label
    next_result = find_next_turn(timeline, today)
    if next_result and next_result.medium and has_nightly_job(timeline):
        early_decision = decide_write(timeline, today, next_result.medium, or_append=True)
        return early_decision.medium if early_decision.answer is Answer.WRITE else None
    return None


def get_last_usage_records(timeline: Timeline, last_day: date = date.max) -> dict[str, WriteResultRecord]:
    """Return, by label, the last write result up to `last_day` that has the disk's capacity and usage."""
    usage_records: dict[str, WriteResultRecord] = {}
    for record in _iter_active_records(timeline, last_day):
        if isinstance(record, WriteResultRecord) and record.capacity:
            usage_records[record.medium] = record
        elif isinstance(record, LostRecord) or (isinstance(record, ReplacedRecord) and not record.new):
            usage_records.pop(record.medium, None)
    return usage_records


def get_last_test_dates(timeline: Timeline, last_day: date = date.max) -> dict[str, date]:
    """Return, by label, the date of the last successful restore test up to `last_day`."""
    test_dates: dict[str, date] = {}
    for record in _iter_active_records(timeline, last_day):
        if isinstance(record, TestedRecord):
            test_dates[record.medium] = record.day
        elif isinstance(record, ReplacedRecord) and not record.new:
            test_dates.pop(record.medium, None)
    return test_dates


def _iter_active_records(timeline: Timeline, last_day: date) -> Iterator[UndoableRecord]:
    return (record for record in timeline.journal_index.active_records.values() if record.day <= last_day)


def _compute_next_archive_write_dates(timeline: Timeline, day: date | None) -> dict[str, date]:
    """Return, by label, the next write date after `day` (default: now) of each archive medium in the config.

    The search is limited to two cycles, because a medium is never written if a tier with a longer period always has
    precedence on its day.
    """
    first_day = max(day or timeline.today, timeline.settings.start)
    tiers = timeline.settings.get_revision(first_day).archive
    month_count = max((2 * tier.months * len(tier.media or tier.single_use_labels) for tier in tiers), default=0)
    last_day = first_day + timedelta(days=31 * min(month_count, 12 * MAX_YEARS))
    return compute_next_write_dates(timeline, list_archive_labels(timeline, day), last_day, after_day=day)


def _compute_next_trip_dates(
    timeline: Timeline, day: date | None, inventory_view: InventoryView, next_write_dates: Mapping[str, date]
) -> dict[str, date]:
    """Return, by label, the date of the first trip after `day`, or of the next planned trip if `day` is None.

    Each medium of `inventory_view` moves before or soon after its date in `next_write_dates`, which bounds the search.
    """
    planner = get_offsite_planner(timeline)

    def expects_trip(label: str) -> bool:
        if inventory_view.get_location(label) is Location.OFF_SITE:
            return label in next_write_dates
        has_backup_to_send = label in next_write_dates or label in inventory_view.inventory.contents
        return has_backup_to_send and planner.is_stored_offsite(label)

    first_day, pending_labels = day + DAY if day else timeline.today, set(filter(expects_trip, inventory_view.labels))
    last_day = min(
        max([timeline.today, first_day, *next_write_dates.values()]) + TRIP_SEARCH_MARGIN, timeline.settings.end
    )
    trip_dates: dict[str, date] = {}
    for movement in planner.iter_movements(first_day, last_day):
        is_upcoming = movement.status is not TripStatus.MISSED if day else movement.status is TripStatus.PLANNED
        if is_upcoming:
            trip_dates.setdefault(movement.medium, movement.date)
            pending_labels.discard(movement.medium)
        if not pending_labels and movement.date > timeline.today:  # up to today, a record can move any medium
            break
    return trip_dates


def _estimate_wear_out_dates(timeline: Timeline, inventory: Inventory, labels: list[str], day: date) -> dict[str, date]:
    """Return, by label, the estimated date on which each of `labels` reaches `max_writes`.

    `inventory` has the write counts on `day`. The write rate is the average over `WEAR_RATE_WINDOW_DAYS`.
    """
    max_writes = timeline.settings.max_writes
    if max_writes is None:
        return {}
    first_day = max(day, timeline.settings.start)
    day_results = timeline.iter_results_between(first_day, first_day + timedelta(days=WEAR_RATE_WINDOW_DAYS - 1))
    backups_per_day = sum(day_result.level is not None for day_result in day_results) / WEAR_RATE_WINDOW_DAYS
    wear_out_dates = {}
    for label in labels:
        level = inventory.levels[label]
        writes_per_day = (
            backups_per_day / get_turn_interval(level, len(inventory.pools)) / len(inventory.pools[level - 1])
        )
        remaining_writes = max_writes - inventory.write_counts[label]
        if 0 < remaining_writes <= writes_per_day * (timeline.settings.end - first_day).days:
            wear_out_dates[label] = first_day + timedelta(days=round(remaining_writes / writes_per_day))
    return wear_out_dates
