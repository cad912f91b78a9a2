"""The pending write: a `started` record that has no result yet."""

from datetime import date

from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import StartedRecord, WriteRecord
from hanoi_rotation.core.model.settings import DAY


def find_pending_write(
    timeline: Timeline, *, deadline: date | None, day: date | None = None, external_only: bool = False
) -> StartedRecord | None:
    """Return the last write in `timeline`, or on `day`, if it has no result and has not timed out. Else return None.

    It has timed out if a later day, up to and including `deadline`, has a backup due. If `deadline` is None, there is
    no timeout. `external_only` excludes a write by `run`, whose lock indicates whether it is still running.
    """
    journal_index = timeline.journal_index
    records = journal_index.writes if day is None else journal_index.records_by_day.get(day, ())
    last_write = next((record for record in reversed(records) if isinstance(record, WriteRecord)), None)
    if not isinstance(last_write, StartedRecord) or (external_only and last_write.by_run):
        return None
    later_results = timeline.iter_results_between(last_write.day + DAY, deadline) if deadline else ()
    return None if any(day_result.selection for day_result in later_results) else last_write
