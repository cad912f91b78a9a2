"""One day of the calendar and its archive, before media selection."""

from datetime import date
from typing import NamedTuple

from hanoi_rotation.core.model.settings import SettingsRevision


class ScheduledArchive(NamedTuple):
    """The archive of one month, quarter or year."""

    label: str
    period_end: date  # the last open day of its period
    months: int  # the length of the period
    is_reused: bool  # its medium is overwritten again in a later period
    skipped_labels: tuple[str, ...] = ()  # unwritten media of shorter periods that end on the same day
    is_single_use: bool = False  # `label` is from a list with `reuse = false`
    listed_labels: tuple[str, ...] = ()  # the single-use labels; the replay sets them and selects `label`

    @property
    def needs_labelling(self) -> bool:
        """Whether the operator must label a new medium."""
        return not (self.is_reused or self.is_single_use)

    @property
    def lacks_scratch_label(self) -> bool:
        """Whether `listed_labels` is set, and no label was selected from it."""
        return bool(self.listed_labels) and not self.is_single_use

    def replace_label(self, label: str) -> ScheduledArchive:
        """Return this permanent archive with `label`. If that differs from `self.label`, it is a single-use label."""
        return self if label == self.label else self._replace(label=label, is_single_use=True)


class CalendarDay(NamedTuple):
    """One day of the calendar, before a medium is selected for it."""

    date: date
    revision: SettingsRevision
    number: int | None = None  # None on a day off, on an extra day, and on a day that a backup is postponed to
    is_open: bool = False  # a backup is due
    closure_name: str | None = None  # None unless closed; empty if the closure has no name
    archive: ScheduledArchive | None = None
    is_extra_day: bool = False  # a backup is due only because the config key `open` lists `date`
    is_courier_day: bool = False  # `days` under [offsite] selects `date`, and it is not closed

    @property
    def is_backup_day(self) -> bool:
        """Whether a backup is due, or would be if the day were not closed."""
        return self.is_open or self.number is not None
