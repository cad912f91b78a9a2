"""Reasons, write decisions and operator tasks as immutable values.

`text/day_messages.py` formats them, and uses their field names as gettext placeholders.
"""

from datetime import date, time
from enum import StrEnum
from typing import ClassVar, NamedTuple, dataclass_transform

from hanoi_rotation.core.engine.media_selection import SelectionCause
from hanoi_rotation.core.model.records import State, Status


@dataclass_transform(frozen_default=True)
class CodedValue:
    """Base class for immutable values with a stable `code`, and fields like those of a frozen dataclass.

    The subclasses are not dataclasses, because generating that many would add 10% to the run time of `today`.
    """

    code: ClassVar[str]
    _fields: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls, code: str) -> None:
        cls.code = code
        cls._fields = tuple(cls.__annotations__)

    def __init__(self, *values: object, **keyword_values: object) -> None:
        for name in self._fields[len(values) :]:
            if name in keyword_values:
                values += (keyword_values.pop(name),)
        if keyword_values or len(values) != len(self._fields):
            raise TypeError(f"{type(self).__name__} takes exactly these arguments: ({', '.join(self._fields)})")
        vars(self).update(zip(self._fields, values, strict=True))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable: cannot set {name} to {value!r}")

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.code, *vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


# Reasons for a day's medium, or for the lack of one.


class RegularTurnReason(CodedValue, code="turn"):
    """The medium is selected because the day is its regular turn."""


class CatchUpReason(CodedValue, code="catch-up"):
    """The medium of the earlier `due_date` is still due. The other fields describe the result of that day."""

    due_date: date
    status: Status
    closure: str | None
    medium: str | None
    was_archive_day: bool
    is_unrecorded: bool  # the due day counts as missed only because it has no record


class ArchiveReason(CodedValue, code="archive"):
    """The medium is selected because an archive is due."""

    due_date: date | None  # the original due date if the archive is overdue, else None
    is_reused: bool  # the medium belongs to a tier whose labels are reused round-robin


class UnlabelledArchiveReason(CodedValue, code="archive-unknown"):
    """An archive is assumed, and it is unknown which label of its tier was used."""


class SubstituteReason(CodedValue, code="stand-in"):
    """A substitute is selected, because `cause` prevents writing `due_medium`."""

    due_medium: str
    cause: SelectionCause


class ExtraDayReason(CodedValue, code="extra-day"):
    """The day has a backup only because the config key `open` lists it, and no medium is due."""


class SafestMediumReason(CodedValue, code="safest"):
    """The last two writes failed, and the due medium is also the safest one for a retry."""


class NoWritableMediumReason(CodedValue, code="none-free"):
    """A backup is due, but `cause` prevents writing `due_medium`, and no substitute is writable."""

    due_medium: str
    cause: SelectionCause


class ClosedDayReason(CodedValue, code="closed"):
    """The day is a holiday or closure. `name` is "" if it is unnamed."""

    name: str


class BeforeStartReason(CodedValue, code="before-start"):
    """The day is before `start`, the first day of the rotation."""

    start: date


class DayOffReason(CodedValue, code="day-off"):
    """The config's `days` does not select this day."""


class UnscheduledBackupReason(CodedValue, code="extra"):
    """A backup was recorded on a day that had none due."""

    has_failed: bool
    is_closed_day: bool


class MissedDayReason(CodedValue, code="missed"):
    """The day was recorded as missed, so `due_medium` was not written."""

    due_medium: str


class UnrecordedDayReason(CodedValue, code="unrecorded"):
    """The day is tracked and has no record, so it counts as missed."""

    due_medium: str


class FailedWriteReason(CodedValue, code="failed"):
    """The write to `medium` was recorded as failed."""

    medium: str
    is_backup_intact: bool  # the medium's last successful backup was not overwritten


class UnfinishedWriteReason(CodedValue, code="unfinished"):
    """The write to `medium` was recorded as started, and has no result yet."""

    medium: str
    is_backup_intact: bool


class RunningWriteReason(CodedValue, code="running"):
    """`run` is currently writing the backup to `medium`."""

    medium: str


class MaterializedSelectionReason(CodedValue, code="as-known-then"):
    """The medium is a materialized selection, although a replay with the later records would select another."""


class OtherMediumWrittenReason(CodedValue, code="written-instead"):
    """A medium other than `due_medium` was written."""

    due_medium: str | None


class AppendedReason(CodedValue, code="appended"):
    """The backup was appended to `medium`, and overwrote nothing."""

    medium: str
    due_medium: str | None  # the medium that had a full backup due


class WrittenEarlyReason(CodedValue, code="made-early"):
    """This day's backup was made on the earlier `day`."""

    day: date


SelectionReason = (
    RegularTurnReason
    | CatchUpReason
    | ArchiveReason
    | UnlabelledArchiveReason
    | SubstituteReason
    | ExtraDayReason
    | SafestMediumReason
    | NoWritableMediumReason
)
NoBackupReason = ClosedDayReason | BeforeStartReason | DayOffReason
UnsuccessfulReason = (
    MissedDayReason | UnrecordedDayReason | FailedWriteReason | UnfinishedWriteReason | RunningWriteReason
)
UnplannedReason = (
    UnscheduledBackupReason
    | MaterializedSelectionReason
    | OtherMediumWrittenReason
    | AppendedReason
    | WrittenEarlyReason
)
Reason = SelectionReason | NoBackupReason | UnsuccessfulReason | UnplannedReason


class Answer(StrEnum):
    """The outcome of a write decision: whether and how a medium may be written."""

    WRITE = "write"
    APPEND = "append"
    NOT_DUE = "not due"
    REFUSED = "refused"


# Reasons for a write decision.


class OverwriteReason(CodedValue, code="overwrites"):
    """`label` may be written, which destroys the backups of `backup_dates`."""

    label: str
    backup_dates: tuple[date, ...]


class BlankMediumReason(CodedValue, code="blank"):
    """`label` may be written, and contains no backup."""

    label: str


class ContentsUnknownReason(CodedValue, code="contents-unknown"):
    """`label` may be written, and its contents are in doubt."""

    label: str


class EarlyWriteReason(CodedValue, code="early"):
    """`label` is the next medium due, on `day`, and may be written today."""

    label: str
    day: date  # the scheduled day of this backup


class AppendOnlyReason(CodedValue, code="append"):
    """A backup may be appended to `label`, but nothing may be overwritten."""

    label: str


class OverdueReason(CodedValue, code="overdue"):
    """No backup is scheduled today, but the previous backup was not made, so `label` is overdue."""

    label: str


class AlreadyDoneReason(CodedValue, code="already-done"):
    """The backup of `day` is already done, on `label`."""

    day: date
    label: str


class NothingDueReason(CodedValue, code="nothing-due"):
    """No backup is due on `day`, for `reason`."""

    day: date
    reason: Reason


class NoMediumReason(CodedValue, code="no-medium"):
    """A backup is due, but no medium may be written, for `reason`."""

    reason: Reason


class UnknownMediumReason(CodedValue, code="unknown-medium"):
    """The rotation has no medium with `label`."""

    label: str


class OutOfServiceReason(CodedValue, code="out-of-service"):
    """`label` is out of service: its `state` is held, lost, retired, or external to the rotation."""

    label: str
    state: State


class ArchiveMediumReason(CodedValue, code="is-archive"):
    """`label` is an archive medium that is not due. `backup_date` is the date of its backup, if any."""

    label: str
    backup_date: date | None


class NewestBackupReason(CodedValue, code="has-newest"):
    """`label` has the newest backup, of `backup_date`, or may have it."""

    label: str
    backup_date: date | None  # None while a question is open


class LaterBackupReason(CodedValue, code="has-later-backup"):
    """`label` has a backup of `backup_date`, which is later than the requested day."""

    label: str
    backup_date: date


class OutOfTurnReason(CodedValue, code="out-of-turn"):
    """`label` is not the due medium. `backup_date` is the date of its backup, if any."""

    label: str
    backup_date: date | None


class UnlabelledDiskReason(CodedValue, code="unlabelled"):
    """There is no disk with a readable label at `mount_point`."""

    mount_point: str


class OtherRotationReason(CodedValue, code="other-rotation"):
    """The disk `label` belongs to another rotation, which is called `name`."""

    label: str
    name: str


class MissingRecordsReason(CodedValue, code="knows-more"):
    """The journal copy on the disk `label` has records that are missing from the journal."""

    label: str


class UnreadableCopyReason(CodedValue, code="unreadable-copy"):
    """The journal copy on the disk `label` cannot be read."""

    label: str


class BusyReason(CodedValue, code="busy"):
    """A backup to the medium `label` is running."""

    label: str


class NewestUnknownReason(CodedValue, code="newest-unknown"):
    """A `[[change]]` dated `change_date` is not applied, and no later backup is recorded.

    The operator may have followed the change, so it is unknown which medium has the newest backup.
    """

    change_date: date


RefusalReason = (
    NewestUnknownReason
    | UnknownMediumReason
    | BusyReason
    | OutOfServiceReason
    | ArchiveMediumReason
    | NewestBackupReason
    | LaterBackupReason
    | OutOfTurnReason
    | UnlabelledDiskReason
    | OtherRotationReason
    | MissingRecordsReason
    | UnreadableCopyReason
)
DecisionReason = (
    OverwriteReason
    | BlankMediumReason
    | ContentsUnknownReason
    | EarlyWriteReason
    | AppendOnlyReason
    | OverdueReason
    | AlreadyDoneReason
    | NothingDueReason
    | NoMediumReason
    | RefusalReason
)


class WriteDecision(NamedTuple):
    """The decision whether a medium may be written, with its `reason`."""

    answer: Answer
    reason: DecisionReason
    warnings: tuple[str, ...] = ()  # empty in the result of a query; filled in by the higher layers
    medium: str | None = None  # the approved medium, or None if none may be written
    due_medium: str | None = None  # the medium to load instead
    substitute: str | None = None  # the medium to load if the due medium cannot be fetched


# The operator's tasks for a day, other than loading its medium.


class FetchTask(CodedValue, code="fetch"):
    """Fetch the medium `label`, which is due today but was not recalled from off-site in time."""

    label: str
    substitute: str | None  # the medium to load if `label` cannot be fetched


class SendTask(CodedValue, code="send"):
    """Send the medium `label` off-site."""

    label: str


class RecallTask(CodedValue, code="recall"):
    """Recall the medium `label` from off-site."""

    label: str


class LabelMediumTask(CodedValue, code="label-new"):
    """Label a new medium as `label`, for today's archive."""

    label: str


class StoreArchiveTask(CodedValue, code="put-away"):
    """Store the archive medium `label`, which was written on the previous backup day."""

    label: str


class SkipJobTask(CodedValue, code="skip-job"):
    """Skip the backup job at `start_time` from `first_date` to `last_date`, to protect the newest backup.

    These are the job's start dates. If it runs after midnight, each is the date after a closed day.
    """

    first_date: date
    last_date: date
    start_time: time


class RunJobTask(CodedValue, code="run-job"):
    """Run the backup job for an extra day, on `start_date` at `start_time`."""

    start_date: date
    start_time: time


class CheckJobEndedTask(CodedValue, code="check-the-job-ended"):
    """Verify that the backup of `day` to `label`, which has no result, is no longer running."""

    day: date
    label: str


class CheckDriveTask(CodedValue, code="check-the-drive"):
    """Do not use the due medium `label` if it was never unloaded, because it then has the newest backup."""

    label: str


class ReportBackupTask(CodedValue, code="report-backup"):
    """Report an unscheduled backup on `label` to the administrator, so that it is recorded."""

    label: str


class ReportNoMediumTask(CodedValue, code="report-no-medium"):
    """Report to the administrator that no medium may be written on `day`, the next backup day."""

    day: date


MediumTask = FetchTask | SendTask | RecallTask | LabelMediumTask | StoreArchiveTask
JobTask = SkipJobTask | RunJobTask
PrecautionTask = CheckJobEndedTask | CheckDriveTask | ReportBackupTask | ReportNoMediumTask
OperatorTask = MediumTask | JobTask | PrecautionTask
