"""Tower of Hanoi backup rotation: which medium to use on each day, and why."""

from hanoi_rotation.errors import (
    BackupFailed,
    BackupNotDue,
    BackupRefused,
    ConfigError,
    HanoiError,
    JournalError,
    MediumError,
    RotationWarning,
    UsageError,
)
lazy from hanoi_rotation.core.diagnostics.health import Health, Severity
lazy from hanoi_rotation.core.engine.location_history import Direction, Location, TripStatus
lazy from hanoi_rotation.core.model.records import State, Status
lazy from hanoi_rotation.core.queries.log_entries import Entry
lazy from hanoi_rotation.core.queries.reasons import Answer
lazy from hanoi_rotation.core.queries.reports import Medium, Mode, RestorePoint
lazy from hanoi_rotation.core.queries.trips import Trip
lazy from hanoi_rotation.core.sizing.other_schemes import Scheme
lazy from hanoi_rotation.core.sizing.search import Sizing
lazy from hanoi_rotation.core.updates.newest_backup_protection import Backup
lazy from hanoi_rotation.core.updates.record_builders import Event
lazy from hanoi_rotation.core.updates.update_results import Acceptance, Change, ErrandChange, Receipt
lazy from hanoi_rotation.export.formats import ScheduleFormat
lazy from hanoi_rotation.job.backup.backup_run import BackupMade
lazy from hanoi_rotation.job.backup.custom_command import Job
lazy from hanoi_rotation.job.disk.recovery import Recovery
lazy from hanoi_rotation.job.restore.file_search import BackupName, Found, Match
lazy from hanoi_rotation.job.restore.restore_run import Restored
lazy from hanoi_rotation.results import Day, Verdict
lazy from hanoi_rotation.rotation import Rotation, load, recover, restore, size

__all__ = [
    "Acceptance",
    "Answer",
    "Backup",
    "BackupFailed",
    "BackupMade",
    "BackupName",
    "BackupNotDue",
    "BackupRefused",
    "Change",
    "ConfigError",
    "Day",
    "Direction",
    "Entry",
    "ErrandChange",
    "Event",
    "Found",
    "HanoiError",
    "Health",
    "Job",
    "JournalError",
    "Location",
    "Match",
    "Medium",
    "MediumError",
    "Mode",
    "Receipt",
    "Recovery",
    "RestorePoint",
    "Restored",
    "Rotation",
    "RotationWarning",
    "ScheduleFormat",
    "Scheme",
    "Severity",
    "Sizing",
    "State",
    "Status",
    "Trip",
    "TripStatus",
    "UsageError",
    "Verdict",
    "load",
    "recover",
    "restore",
    "size",
]
