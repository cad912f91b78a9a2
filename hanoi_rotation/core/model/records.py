"""The journal record types, one for each event. docs/reference/journal.md describes every stored key.

A field has the name of its stored key, unless it is listed in `STORED_KEYS`, in the package `journal`.
"""

from collections.abc import Collection, Sequence
from dataclasses import MISSING, Field, dataclass, fields, replace
from datetime import date, datetime, time
from enum import IntEnum, StrEnum
from typing import Any, ClassVar, Literal, NamedTuple, TypedDict, assert_never, dataclass_transform
from zlib import crc32

from hanoi_rotation.core.model.settings import Pools

FORMAT_VERSION = 6


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
class KeywordDataclass:
    """Base class that makes each subclass a keyword-only dataclass.

    Generating methods for this many classes would slow the start of every command. So they share one `__init__`, and
    only mypy treats them as frozen.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        if cls.__annotations__:
            dataclass(cls, kw_only=True, init=False, eq=False, repr=False)

    def __init__(self, **field_values: object) -> None:
        default_values = {field.name: field.default for field in fields(self)}
        vars(self).update(default_values | field_values)
        if vars(self).keys() != default_values.keys() or MISSING in vars(self).values():
            raise TypeError(f"{type(self).__name__} has the fields {list(default_values)}, got {list(field_values)}")


class BaseRecord(KeywordDataclass):
    """The fields of every journal record. `id` is unique within a journal."""

    version: int = FORMAT_VERSION  # the journal format in which the record was written
    event: ClassVar[str]
    event_as_read: str = ""  # receives the key `event` when a record is parsed
    id: str = ""
    day: date
    at: datetime
    by: str
    number: int | None = None
    note: str = ""
    has_next: bool = False  # set by the parser if the next record belongs to the same transaction


PlanCause = Literal["draft", "edit", "trial", "accept"]  # the cause of saving a `PlanRecord`


class CommonFields(TypedDict):
    """The keyword arguments that the constructor of every record takes."""

    day: date
    at: datetime
    by: str
    number: int | None
    note: str


class RecordOrigin(NamedTuple):
    """The timestamp (`at`) and the login name (`by`) with which records are written."""

    at: datetime
    by: str

    def build_common_fields(self, day: date, number: int | None = None, note: str = "") -> CommonFields:
        """Return the common fields of a record for `day`, with the backup `number` and `note`."""
        return CommonFields(day=day, at=self.at.replace(microsecond=0), by=self.by, number=number, note=note)


# Undoable records, written by `record` and `run`.


class WriteRecord(BaseRecord):
    """An attempt to write a backup to `medium`."""

    medium: str
    extra: bool = False  # the day was closed or off
    append: bool = False  # the backup is added to those on the medium
    is_external: bool = False  # the medium is not in the rotation
    early_for: date | None = None  # the later backup day that this write counts for
    non_destructive: bool = False  # the old backup is erased only after this one succeeds

    @property
    def preserves_existing_backups(self) -> bool:
        """Whether the medium keeps its existing backups if this write fails."""
        return self.append or self.non_destructive


class FileStats(NamedTuple):
    """The size of a set of files. The journal stores it as a pair."""

    file_count: int
    total_bytes: int


class StableSample(NamedTuple):
    """A sample of the stable files of one source: see job/backup/stable_files.py. The journal stores it as a list."""

    file_count: int  # the number of files with a size, stable or not
    stable_count: int
    hashes: str  # Base64 of two 32-bit hashes for each sampled file


class WriteResultRecord(WriteRecord):
    """The result of a write, with the details that `run` adds."""

    swapped_for: str | None = None  # the label in the drive when the write ended, if it is not `medium`
    mount_point: str | None = None
    copied_record_id: str | None = None  # a record that the medium's copy of the journal is known to contain
    size: int | None = None  # the size of a full backup, in bytes
    used_bytes: int | None = None  # on the disk, after the write
    capacity: int | None = None
    program: str | None = None  # this field and the following ones are set by `run --with`
    erase_first: bool = False  # the run had --erase-first
    directory: str | None = None  # the name of the backup's directory on the disk
    backup_name: str | None = None  # within `directory`
    total: FileStats | None = None  # of the whole backup
    sources: dict[str, FileStats] | None = None  # by source path. A custom command's full backup has it too.
    mounts: dict[str, FileStats] | None = None  # by large mount point inside a source
    missing_parts: tuple[str, ...] = ()  # if there are any, the backup is incomplete
    stable_samples: dict[str, StableSample] | None = None  # by source path
    lost_files: dict[str, int] | None = None  # the estimated stable files that did not survive, by missing part
    password_check: str | None = None  # identifies the backup's password: see `PasswordRecord`
    password_changed: bool = False  # the password is not the confirmed one, so the backup is incomplete
    warnings: tuple[str, ...] = ()
    log_file: str | None = None  # in the cache directory; the program's output, if it reported an error
    repository_size: int | None = None  # in bytes, with this backup and the earlier ones in it
    # Only format 3 stores the next three keys. They are parsed and ignored.
    options: str | None = None
    readable: dict[str, FileStats] | None = None
    filled: bool = False

    @property
    def is_incomplete(self) -> bool:
        """Whether `missing_parts` or `password_changed` is set. Such a backup does not replace the old backups."""
        return bool(self.missing_parts) or self.password_changed


class StartedRecord(WriteRecord):
    """A write has begun. Until its result is recorded, media selection counts it as failed."""

    event = "started"
    by_run: bool = False  # written by `run`, and not by a user or other backup software


class DoneRecord(WriteResultRecord):
    """A backup succeeded."""

    event = "done"


class FailedRecord(WriteResultRecord):
    """A write began and failed."""

    event = "failed"


class MissedRecord(BaseRecord):
    """A backup was due, and nothing was written."""

    event = "missed"
    extra: bool = False  # answers a question about a closed day or day off, without making `day` open


class MediumRecord(BaseRecord):
    """The base class of records about one medium."""

    medium: str


class LostRecord(MediumRecord):
    """`medium` is lost, defective or wiped."""

    event = "lost"
    stops_trips: bool = True  # False before format 6, when the medium kept its trip of that day


class TestedRecord(MediumRecord):
    """A restore from `medium` succeeded."""

    event = "tested"
    restored: str | None = None  # the rotation's id of the `DoneRecord` whose backup `restore` extracted completely


class ReplacedRecord(MediumRecord):
    """A blank medium replaces `medium`."""

    event = "replaced"
    new: str | None = None  # the blank medium's label, if it differs
    listed: bool = False  # a [[change]] has swapped the labels already, and this confirms two separate media
    stops_trips: bool = True  # as in `LostRecord`


class MediaListRecord(BaseRecord):
    """The base class of records about a list of media."""

    media: tuple[str, ...] = ()


class HeldRecord(MediaListRecord):
    """`media` must not be overwritten until they are released."""

    event = "held"
    stops_trips: bool = True  # False before format 5, when a held medium was still sent off-site


class ReleasedRecord(MediaListRecord):
    """The hold on `media` has ended."""

    event = "released"


class BlankRecord(MediaListRecord):
    """`media`, from a list with `reuse = false`, have no backup, so archives may use them."""

    event = "blank"


class MissedTripRecord(MediaListRecord):
    """The movements of `media` on `day` did not occur. An empty `media` means all movements of `day`."""

    event = "missed-trip"


class OnsiteRecord(MediaListRecord):
    """`media` were moved on site outside the planned trips."""

    event = "onsite"


class OffsiteRecord(MediaListRecord):
    """`media` were moved off-site outside the planned trips."""

    event = "offsite"


class UndoRecord(BaseRecord):
    """Cancels the record whose id is `cancels`."""

    event = "undo"
    cancels: str
    keeps_position: bool = False  # cancels a replacement whose new label in the config now means the old medium


# System records. Most of them materialize past days, so that those cannot change.


class AssumedRecord(BaseRecord):
    """A backup day passed without a record, and counts as done."""

    event = "assumed"
    medium: str | None = None  # None if no medium was writable


class UnrecordedRecord(BaseRecord):
    """A tracked backup day passed without a record, and counts as missed."""

    event = "unrecorded"


class ClosedRecord(BaseRecord):
    """A closed day. `note` is the name of the closure."""

    event = "closed"


class OpenedRecord(BaseRecord):
    """A day that `days` does not select had a backup due, because it was in `open`."""

    event = "opened"


class ArchiveRecord(MediumRecord):
    """An archive became due on `day`."""

    event = "archive"
    period_end: date  # the last open day of its period
    months: int = 1  # the length of that period


# "assumed": the archive was assumed on the label. "unrecorded": it may have been written, and may be repeated.
# "selected": the day's other records determine whether it was written.
KeptCause = Literal["assumed", "unrecorded", "selected"]


class KeptRecord(MediumRecord):
    """A permanent archive was assigned the label `medium` on `day`. Later config edits do not change that."""

    event = "kept"
    period_end: date  # as in `ArchiveRecord`
    months: int = 1
    cause: KeptCause = "unrecorded"


class TripRecord(BaseRecord):
    """The trips that were due on `day`. The days since the previous `TripRecord` had no trips."""

    event = "trip"
    send: tuple[str, ...] = ()
    recall: tuple[str, ...] = ()
    fetch: str | None = None  # the medium that was due while it was off-site
    courier: bool = False  # a courier made the trips, so they do not depend on the day's backup

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels of all media that were to move."""
        return (*self.send, *self.recall, *([self.fetch] if self.fetch else []))


class PresumedOffsiteRecord(MediaListRecord):
    """`media` count as off-site after the trips of `day`, because the operator may have followed an earlier plan."""

    event = "away"
    partial: bool = False  # False before format 6, when all other media counted as on site at the end of `day`


class DoubtedRecord(MediaListRecord):
    """The backups on `media` from `day` or earlier are in doubt. `note` gives the cause."""

    event = "doubted"


class QuestionRecord(BaseRecord):
    """An edit or a clock correction has left it unknown whether `day` had a backup. `note` gives the cause."""

    event = "question"
    medium: str | None = None  # the label that would have been written, if known
    candidates: tuple[str, ...] = ()  # the media that may have the newest backup at the end of this day


class DamagedRecord(MediumRecord):
    """`run` or `restore` found `backups` damaged, or missing from their disk. `note` distinguishes the two cases."""

    event = "damaged"
    backups: tuple[str, ...]  # the rotation's ids of their `done` records


class ErasedRecord(MediumRecord):
    """`run --with` erased `backups` to free space for a new one. The disk keeps its other backups."""

    event = "erased"
    backups: tuple[str, ...]  # the rotation's ids of their `done` records


class NewestRecord(MediumRecord):
    """At the end of `day`, `medium` has the newest backup, regardless of the recalculated schedule."""

    event = "newest"
    backup_date: date


class VoidRecord(BaseRecord):
    """Cancels the records in `record_ids`: those of a reverted edit, or those written under clock skew."""

    event = "void"
    cause: Literal["slip", "ahead"]  # an edit that was reverted, or a clock that was ahead
    record_ids: tuple[str, ...]


class RemeasuredRecord(BaseRecord):
    """A run had --allow-shrink, which accepts the last incomplete backup or `CountedRecord`."""

    event = "remeasured"


class CountedRecord(BaseRecord):
    """`run` counted `sources`, and did not start a custom command because `missing_parts` have shrunk."""

    event = "counted"
    sources: dict[str, FileStats]  # by source path
    missing_parts: tuple[str, ...]


class PasswordRecord(BaseRecord):
    """The password of `program` is confirmed: by its first use, or by --new-password."""

    event = "password"
    program: str
    password_check: str  # a salt and 16 bits of the password's scrypt hash


class LegacyRule(StrEnum):
    """A rule of a legacy format. It applies until the past days are materialized and a new plan is saved."""

    ARCHIVES_BY_DATE = "archives by date"  # a changed list of archives is used by date, and not by age
    UNPROTECTED_SWAPS = "unprotected swaps"  # a label that a [[change]] swaps in never counts as the old medium
    NO_EXTRA_DAYS = "no extra days"  # `open` only cancels holidays and closures
    PREALLOCATED_LABELS = "preallocated labels"  # the calendar allocates single-use labels, and not the replay
    ALWAYS_SKIPS_LABEL = "always skips label"  # an archive that a longer one replaces skips a label in any list
    UNPROTECTED_QUESTIONS = "unprotected questions"  # a question has no candidates for the newest backup


class BasePlanRecord(BaseRecord):
    """The fields that the plan records of all formats share."""

    legacy_rules: tuple[LegacyRule, ...] = ()  # set by `journal/migrations/`, and stored only by `recover`


class PlanRecord(BasePlanRecord):
    """The config keys and day schedule from which the days after `materialized_until` are calculated."""

    event = "plan"
    cause: PlanCause
    rotation: str | None = None  # the rotation's id
    config: str  # the config's path
    keys: dict[str, Any]  # the raw config keys
    timezone: str | None = None
    day_starts: time
    backup_at: time
    materialized_until: date | None = None  # every backup day up to this one has a record
    in_doubt_until: date | None = None  # the journal of the days up to this one was lost
    unknown_labels: tuple[str, ...] = ()  # single-use labels that may have been used before this plan


class HolidaysRecord(BaseRecord):
    """The holidays of `region`, according to version `package` of the holidays package."""

    event = "holidays"
    region: str
    package: str
    first_year: int
    dates: dict[str, tuple[date, ...]]  # by name
    weekend: tuple[int, ...] = (5, 6)
    suggested_subdivision: str | None = None  # has holidays that the country alone lacks
    has_own_weekend: bool = True  # False before format 4, when `weekend` was that of the whole country


class LegacyRevision(NamedTuple):
    """The settings that select the media from the date `since` on, as format 1 stored them."""

    since: date
    media: Pools
    days: str
    days_anchor: date | None = None
    archive: tuple[str, int, str] | None = None


class LegacySettingsRecord(BasePlanRecord):
    """The subset of the plan that format 1 stored."""

    event = "settings"
    first_number: int
    terms: tuple[LegacyRevision, ...]


MediaStateRecord = LostRecord | HeldRecord | ReleasedRecord | ReplacedRecord | TestedRecord | BlankRecord
LocationRecord = MissedTripRecord | OnsiteRecord | OffsiteRecord
UndoableRecord = StartedRecord | DoneRecord | FailedRecord | MissedRecord | MediaStateRecord | LocationRecord
PastDayRecord = AssumedRecord | UnrecordedRecord | ClosedRecord
DiskEventRecord = DamagedRecord | ErasedRecord | RemeasuredRecord | CountedRecord | PasswordRecord
CalendarRecord = PastDayRecord | OpenedRecord | ArchiveRecord | KeptRecord | TripRecord | PresumedOffsiteRecord
SystemRecord = (
    CalendarRecord
    | DoubtedRecord
    | QuestionRecord
    | NewestRecord
    | VoidRecord
    | DiskEventRecord
    | PlanRecord
    | HolidaysRecord
    | LegacySettingsRecord
)
Record = UndoableRecord | UndoRecord | SystemRecord


def get_record_labels(record: Record) -> tuple[str, ...]:
    """Return every label in the fields of `record`."""
    match record:
        case (
            WriteRecord()
            | LostRecord()
            | TestedRecord()
            | ArchiveRecord()
            | KeptRecord()
            | NewestRecord()
            | DamagedRecord()
            | ErasedRecord()
        ):
            return (record.medium,)
        case AssumedRecord():
            return (record.medium,) if record.medium is not None else ()
        case QuestionRecord():
            return record.candidates if record.medium is None else (record.medium, *record.candidates)
        case ReplacedRecord():
            return (record.medium, record.new) if record.new is not None else (record.medium,)
        case MediaListRecord():
            return record.media
        case TripRecord():
            return record.labels
        case (
            MissedRecord()
            | UndoRecord()
            | UnrecordedRecord()
            | ClosedRecord()
            | OpenedRecord()
            | VoidRecord()
            | RemeasuredRecord()
            | CountedRecord()
            | PasswordRecord()
            | PlanRecord()
            | HolidaysRecord()
            | LegacySettingsRecord()
        ):
            return ()
        case _:
            assert_never(record)


class BackupIntegrity(IntEnum):
    """The integrity of a backup, ordered from best to worst."""

    GOOD = 0
    INCOMPLETE = 1
    DAMAGED = 2


def get_backup_integrity(record: DoneRecord | None, damaged_ids: Collection[str]) -> BackupIntegrity:
    """Return the integrity of the backup that `record` describes, or `GOOD` if `record` is None.

    `damaged_ids` has the ids of the records whose backups are known to be damaged or missing.
    """
    if record is None:
        return BackupIntegrity.GOOD
    if record.id in damaged_ids:
        return BackupIntegrity.DAMAGED
    return BackupIntegrity.INCOMPLETE if record.is_incomplete else BackupIntegrity.GOOD


def assign_unique_id[R: BaseRecord](record: R, used_ids: set[str]) -> R:
    """Return a copy of `record` with an id that is not in `used_ids`, and add that id to `used_ids`."""
    checksum = crc32(f"{len(used_ids)} {record.event} {vars(record)}".encode(errors="replace"))
    while (record_id := f"{checksum:08x}") in used_ids:
        checksum += 1
    used_ids.add(record_id)
    return replace(record, id=record_id)


def filter_voided_records(records: Sequence[Record]) -> Sequence[Record]:
    """Return `records` without those that a `VoidRecord` among them cancels."""
    voided_ids = {record_id for record in records if type(record) is VoidRecord for record_id in record.record_ids}
    return [record for record in records if record.id not in voided_ids] if voided_ids else records


class Status(StrEnum):
    """What happened on a day, or is planned for it."""

    PLANNED = "planned"
    ASSUMED = "assumed"
    DONE = "done"
    MISSED = "missed"
    STARTED = "started"
    FAILED = "failed"
    CLOSED = "closed"
    OFF = "off"


SUCCESS_STATUSES = frozenset({Status.PLANNED, Status.ASSUMED, Status.DONE})
FAILURE_STATUSES = frozenset({Status.STARTED, Status.FAILED})  # a write without a result counts as failed


class State(StrEnum):
    """What a medium is used for, or why it is not used."""

    IN_USE = "in use"
    HELD = "held"
    LOST = "lost"
    RETIRED = "retired"
    ARCHIVE = "archive"
    EXTRA = "extra"  # from outside the rotation
