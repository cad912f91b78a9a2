"""A config and its journal on disk: loading them, saving config edits, and appending under the journal lock."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from hanoi_rotation.config.loader import JOURNAL_SUFFIX, NO_FILES_MESSAGE, Config, validate_rfc_5545
from hanoi_rotation.core.engine.timeline import Timeline, TimelineOptions
from hanoi_rotation.core.model.records import (
    HeldRecord,
    MissedRecord,
    Record,
    RecordOrigin,
    UndoableRecord,
    UndoRecord,
    WriteRecord,
    assign_unique_id,
)
from hanoi_rotation.core.model.settings import to_toml
from hanoi_rotation.core.model.shell_commands import CommandFormatter
from hanoi_rotation.core.queries.daily_instructions import is_past_load_deadline
from hanoi_rotation.core.updates.config_edits import CandidateConfig, JournalUpdate, is_config_edited
from hanoi_rotation.errors import ConfigError, JournalError, RotationNotice, UsageError, emit_warning
from hanoi_rotation.journal.journal_file import EMPTY_JOURNAL, Journal, append_to_journal, read_journal
from hanoi_rotation.persistence.config_discovery import read_config
from hanoi_rotation.persistence.journal_discovery import (
    ResolvedJournal,
    diagnose_missing_journal,
    get_rotation_identity,
    resolve_journal,
)
from hanoi_rotation.persistence.reconciliation import ConfigReconciler, ReconcileResult
from hanoi_rotation.persistence.time_source import TimeSource
from hanoi_rotation.system import files, host
from hanoi_rotation.system.files import acquire_lock, is_locked
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER
lazy from hanoi_rotation.core.queries.label_lookup import find_label
lazy from hanoi_rotation.core.updates import clock_skew
lazy from hanoi_rotation.core.updates.config_acceptance import AcceptRequest, build_accepted_plan
lazy from hanoi_rotation.core.updates.location_records import iter_location_question_records, list_located_labels
lazy from hanoi_rotation.core.updates.materialization import (
    iter_erasure_records,
    iter_materialization_records,
)
lazy from hanoi_rotation.core.updates.record_builders import RecordRequest, build_requested_record
lazy from hanoi_rotation.core.updates.record_validation import is_already_recorded, validate_system_clock
lazy from hanoi_rotation.core.updates.trip_materialization import materialize_trips
lazy from hanoi_rotation.core.updates.update_results import AcceptResult, AppendResult, ClockSkewUndoResult

LOCK_TIMEOUT_SECONDS = 30


class Transaction:
    """A buffer of records to append to the journal. The caller must hold the journal lock."""

    def __init__(
        self, journal_path: Path, journal: Journal, timeline: Timeline, copied_records: Sequence[Record] = ()
    ) -> None:
        """Start a transaction on `journal`, which is stored at `journal_path` and replayed in `timeline`.

        `copied_records` are from another copy of `journal`. They retain their ids, and are already in `timeline`.
        """
        self.journal, self.timeline = journal, timeline
        self.origin = RecordOrigin(timeline.now, host.get_username())
        self.pending_records = list(copied_records)
        self._journal_path = journal_path
        self._record_ids = {record.id for record in (*journal.records, *copied_records)}

    def add_records(
        self, records: Sequence[Record], candidate_config: CandidateConfig | None = None
    ) -> Sequence[Record]:
        """Apply `records` to `timeline`, buffer them until `commit`, and return them with their ids.

        `candidate_config` is required if `records` contains a new plan.
        """
        records = [assign_unique_id(record, self._record_ids) for record in records]
        if records:
            self.pending_records += records
            self.timeline = self.timeline.extend_with_records(records, candidate_config and candidate_config.settings)
        return records

    @property
    def pending_journal(self) -> Journal:
        """The journal's records as they will be after `commit`."""
        return Journal([*self.journal.records, *self.pending_records], b"")

    def commit(self) -> None:
        """Append `pending_records` to the journal file, and clear them."""
        if self.pending_records:
            self.journal = append_to_journal(self._journal_path, self.journal, self.pending_records)
            self.pending_records = []


@contextmanager
def lock_journal(journal_path: Path) -> Iterator[None]:
    """Hold the write lock of `journal_path`, or raise `JournalError`.

    Readers take no lock, so they also work in a read-only directory.
    """
    with ExitStack() as exit_stack:
        with files.translate_os_errors("write", journal_path, JournalError):
            if files.stat_or_none(journal_path.resolve().parent) is None:
                raise JournalError(f"The journal's directory {journal_path.resolve().parent} is missing. Mount it.")
            exit_stack.enter_context(acquire_lock(Path(f"{journal_path.resolve()}.lock"), LOCK_TIMEOUT_SECONDS))
        yield


def add_requested_record(transaction: Transaction, request: RecordRequest) -> AppendResult:
    """Validate `request`, and add its record to `transaction` unless the journal has an equivalent one."""
    previous_timeline = transaction.timeline
    is_hold_during_clock_skew = (
        bool(previous_timeline.future_records) and request.event.strip().lower() == HeldRecord.event
    )
    if is_hold_during_clock_skew:  # a hold is urgent, so it is accepted with the journal's latest timestamp
        previous_timeline = transaction.timeline = previous_timeline.rebuild_at_time(
            max(future_record.at for future_record in previous_timeline.future_records)
        )
        request = request._replace(origin=request.origin._replace(at=previous_timeline.now))
    record = build_requested_record(previous_timeline, request)
    if is_already_recorded(previous_timeline, record):
        return AppendResult(record, previous_timeline, is_saved=False)
    return add_validated_record(transaction, record)


def add_validated_record(transaction: Transaction, record: UndoableRecord | UndoRecord) -> AppendResult:
    """Materialize the past days that have no record, and then add `record` to `transaction`."""
    previous_timeline, origin = transaction.timeline, RecordOrigin(record.at, record.by)
    record_day = record.day if isinstance(record, WriteRecord | MissedRecord) else None
    last_day = max(previous_timeline.last_elapsed_day, record_day or previous_timeline.last_elapsed_day)
    materialized_records = iter_materialization_records(previous_timeline, origin, last_day, excluded_day=record_day)
    added_record = transaction.add_records([*materialized_records, record])[-1]
    located_labels = list_located_labels(previous_timeline, record)
    transaction.add_records(materialize_trips(previous_timeline, transaction.timeline, origin, located_labels))
    transaction.add_records(list(iter_location_question_records(previous_timeline, transaction.timeline, origin)))
    if isinstance(record, UndoRecord):
        transaction.add_records(list(iter_erasure_records(previous_timeline, record)))
    assert isinstance(added_record, UndoableRecord | UndoRecord)
    return AppendResult(added_record, previous_timeline, is_saved=True)


class RotationStore:
    """One rotation's config and journal. Use `load_timeline` to query, and `open_transaction` to append."""

    def __init__(
        self,
        config: Config,
        time_source: TimeSource,
        command_formatter: CommandFormatter,
        *,
        is_new_config: bool = False,
    ) -> None:
        """Create a store for `config` that uses `time_source` and `command_formatter`.

        `init` sets `is_new_config`: a missing journal is then expected, even if `start` is in the past.
        """
        self.config, self.time_source, self.command_formatter = config, time_source, command_formatter
        self._is_new_config = is_new_config
        self._config_fingerprint = _get_file_fingerprint(config.path) if config.paths else None
        self._resolved_journal = ResolvedJournal(EMPTY_JOURNAL)
        self._timeline_cache: tuple[object, Timeline] | None = None

    @property
    def run_lock_path(self) -> Path:
        """The path of the file that is locked while a backup or a restore runs."""
        return Path(f"{self.config.journal_path.resolve()}.run.lock")

    def load_timeline(self) -> Timeline:
        """Return the current timeline, cached until a file or the day changes.

        A config edit is first saved in the journal, if it can be applied and the journal is writable.
        """
        self._reload_config_if_modified()
        now = self.time_source.now
        settings = self._timeline_cache[1].raw_settings if self._timeline_cache else self.config.settings
        day_schedule = settings.day_schedule
        cache_key = (
            self._config_fingerprint,
            _get_file_fingerprint(self.config.journal_path) if self.config.paths else None,
            day_schedule.get_rotation_day(now),
            day_schedule.get_last_elapsed_day(now),
            is_past_load_deadline(day_schedule, now),
        )
        is_config_copy = self._resolved_journal.live_config_path is not None
        if self._timeline_cache is None or self._timeline_cache[0] != cache_key or is_config_copy:
            if self.config.settings.has_journal:
                self._timeline_cache = cache_key, self._build_timeline_from_journal()
            else:
                self._timeline_cache = cache_key, self._build_timeline_without_journal()
        timeline = self._timeline_cache[1]
        is_running = timeline.journal_index.unfinished_write is not None and is_locked(self.run_lock_path)
        return timeline.replace_options(is_running=True) if is_running else timeline

    @contextmanager
    def open_transaction(self, unlocked_result: ReconcileResult | None = None) -> Iterator[Transaction]:
        """Lock the journal, save any config edit, and yield a transaction that commits if the block succeeds.

        `unlocked_result` is a reconciliation from before the lock. It is reused unless the journal has changed since.
        """
        self.require_live_journal()
        with lock_journal(self.config.journal_path):
            if unlocked_result and unlocked_result.journal is self.load_journal():
                reconcile_result = unlocked_result
            else:
                reconcile_result = self._reconcile_config(is_read_only=False)
            transaction = Transaction(self.config.journal_path, reconcile_result.journal, reconcile_result.timeline)
            transaction.add_records(reconcile_result.update.records, reconcile_result.candidate_config)
            try:
                if self.time_source.query_time is None:
                    transaction.commit()
                yield transaction
                transaction.commit()
                self._resolved_journal = ResolvedJournal(transaction.journal)
            finally:
                if not transaction.pending_records:
                    self._emit_reconcile_warnings(reconcile_result, is_saved=True)

    def apply_config_to_past(self, *, should_save: bool, newest_label: str | None) -> AcceptResult:
        """Apply the config to past days too, and return the previous and the updated timeline.

        `newest_label` is the label of the medium with the newest backup. If `should_save` is False, no record is
        written.
        """
        self.require_live_journal(allow_config_copy=not should_save)
        with lock_journal(self.config.journal_path) if should_save else nullcontext():
            journal = self.load_journal()
            is_journal_lost = (
                not journal.records and diagnose_missing_journal(self.config, self.time_source.now) is not None
            )
            candidate_config = self._reconciler.build_candidate_config(journal)
            try:
                reconcile_result = self._reconciler.reconcile_with_journal(journal)
                previous_timeline = reconcile_result.timeline.replace_options(pending_edit=None)
                conflict = reconcile_result.conflict
            except ConfigError, JournalError:  # `accept` also replaces a plan that cannot be read
                timeline_options = TimelineOptions(HOLIDAY_PROVIDER, self.command_formatter)
                previous_timeline = Timeline(
                    candidate_config.settings, journal.records, self.time_source.now, timeline_options
                )
                conflict = None
            validate_system_clock(previous_timeline)
            transaction = Transaction(self.config.journal_path, journal, previous_timeline)
            request = AcceptRequest(candidate_config, conflict, newest_label, is_journal_lost)
            acceptance_update = build_accepted_plan(previous_timeline, request, transaction.origin)
            if should_save and acceptance_update.newest_prompt:
                raise UsageError(acceptance_update.newest_prompt)
            transaction.add_records(acceptance_update.records, candidate_config)
            if should_save:
                transaction.commit()
        return AcceptResult(
            previous_timeline,
            transaction.timeline,
            is_saved=should_save,
            is_new_journal=is_journal_lost,
            newest_prompt=acceptance_update.newest_prompt,
        )

    def void_future_records(self, note: str, *, should_save: bool) -> ClockSkewUndoResult:
        """Void the records with future timestamps from clock skew, with `note` as the reason, and return the result.

        If `should_save` is False, the result is computed and no record is written.
        """
        self.require_live_journal(allow_config_copy=not should_save)
        with lock_journal(self.config.journal_path) if should_save else nullcontext():
            reconcile_result = self._reconcile_config(is_read_only=False)
            previous_timeline = reconcile_result.timeline
            transaction = Transaction(self.config.journal_path, reconcile_result.journal, previous_timeline)
            origin = transaction.origin
            [void_record] = transaction.add_records(
                [clock_skew.build_future_void_record(previous_timeline, origin, note)]
            )

            # The plan may be among the voided records, so the config is reconciled with the remaining ones.
            updated_timeline = self._reconciler.reconcile_with_journal(transaction.pending_journal).timeline
            transaction.add_records(clock_skew.build_skew_recovery_records(previous_timeline, updated_timeline, origin))
            reconcile_result = self._reconciler.reconcile_with_journal(transaction.pending_journal)
            transaction.timeline = reconcile_result.timeline
            transaction.add_records(reconcile_result.update.records, reconcile_result.candidate_config)

            held_labels = tuple(
                label
                for label in clock_skew.list_preserved_holds(previous_timeline)
                if find_label(transaction.timeline, label)
            )
            if held_labels:
                request = RecordRequest(HeldRecord.event, held_labels, origin, note="Held while the clock was ahead.")
                add_requested_record(transaction, request)
            if should_save:
                transaction.commit()
        return ClockSkewUndoResult(
            void_record, previous_timeline, transaction.timeline, held_labels, is_saved=should_save
        )

    def load_journal(self) -> Journal:
        """Read and return the journal, which is empty for a mapping. It is parsed again only if it has changed."""
        if self.config.paths:
            self._resolved_journal = resolve_journal(self.config, self._resolved_journal.journal)
        return self._resolved_journal.journal

    def get_rotation_ids(self) -> set[str]:
        """Return every rotation id that the label file of one of this rotation's media may contain."""
        return get_rotation_identity(self.config, self.load_journal()).rotation_ids

    def require_live_journal(self, *, allow_config_copy: bool = False, no_journal_hint: str = "") -> None:
        """Raise `UsageError` if the journal is disabled, or if the config is a copy of the live config.

        `allow_config_copy` permits the copy. `no_journal_hint` is appended to the error for a disabled journal.
        """
        self._reload_config_if_modified()
        if not self.config.settings.has_journal:
            raise UsageError(f"{_format_journal_required_error(self.config)} {no_journal_hint}".strip())
        self.load_journal()
        if self._resolved_journal.live_config_path and not allow_config_copy:
            journal_setting = f"journal = {to_toml(self.config.path.name + JOURNAL_SUFFIX)}"
            raise UsageError(
                f"{self.config.path} is a copy, so it is read-only. "
                f"The live config is {self._resolved_journal.live_config_path}. "
                "To use the copy, replace that file with it.\n"
                f"If this is another rotation, delete any `id` line and add: {journal_setting}"
            )

    @property
    def _reconciler(self) -> ConfigReconciler:
        return ConfigReconciler(self.config, self.time_source, self.command_formatter, self._is_new_config)

    def _build_timeline_without_journal(self) -> Timeline:
        """Return the timeline for `journal = false`. Raise `ConfigError` if that would ignore existing records."""
        config = self.config
        validate_rfc_5545(config)
        if config.paths and _has_journal_records(config.journal_path):
            raise ConfigError(
                f"{config.journal_path} has records, and `journal = false` would ignore them. Delete the line "
                f"`journal = false` from {config.path}."
            )
        return Timeline(
            config.settings, (), self.time_source.now, TimelineOptions(HOLIDAY_PROVIDER, self.command_formatter)
        )

    def _build_timeline_from_journal(self) -> Timeline:
        """Return the timeline of the journal's records, after saving a config edit if that is possible."""
        has_query_time = self.time_source.query_time is not None
        reconcile_result = self._reconcile_config(is_read_only=has_query_time)
        journal, timeline, candidate_config, update, _ = reconcile_result
        if live_config_path := self._resolved_journal.live_config_path:
            emit_warning(f"This is a preview: the live config is {live_config_path}.", RotationNotice)
        if not update.records or has_query_time or live_config_path:
            self._emit_reconcile_warnings(reconcile_result, is_saved=False)
            if update.records and (journal.plan or not journal.records):
                return timeline.extend_with_records(update.records, candidate_config.settings)
            return timeline
        try:
            self._require_write_access()
            with self.open_transaction(reconcile_result) as transaction:
                return transaction.timeline
        except JournalError as error:  # fall back to the stored plan, so that read-only queries still work
            if journal.plan and is_config_edited(journal.plan, candidate_config):
                emit_warning(
                    f"An edit to {self.config.path} is not applied yet, because it cannot be saved in the journal. "
                    f"{error} The next command of a user with write access will apply it."
                )
            self._emit_reconcile_warnings(reconcile_result._replace(update=JournalUpdate([], [])), is_saved=False)
            # Without a journal, the unsaved plan is still needed to identify the unknown archive labels.
            return timeline if journal.records else timeline.extend_with_records(update.records)

    def _reconcile_config(self, *, is_read_only: bool) -> ReconcileResult:
        """Load the journal, and return the result of reconciling the config with it.

        `is_read_only` is True for a query with a `query_time`. Raise `JournalError` if the journal is lost.
        """
        journal, reconciler = self.load_journal(), self._reconciler
        is_possibly_lost = not (journal.records or self._is_new_config)
        if is_possibly_lost and (cause := diagnose_missing_journal(self.config, reconciler.reconciliation_time)):
            raise JournalError(
                f"{cause}\n`recover` brings the journal back from any disk that `run` wrote. If there is no copy, "
                "start a new journal, in which every earlier backup is in doubt: "
                f"{self.command_formatter.format_command('accept', '--yes')}"
            )
        return reconciler.reconcile_with_journal(journal, is_read_only=is_read_only)

    def _emit_reconcile_warnings(self, reconcile_result: ReconcileResult, *, is_saved: bool) -> None:
        """Emit the warnings for the applied and pending edits in `reconcile_result`.

        If `is_saved` is True and the update created the journal, emit a notice about that too.
        """
        if (
            is_saved
            and reconcile_result.update.records
            and not (reconcile_result.journal.records or self._is_new_config)
        ):
            emit_warning(
                f"From now on, {self.config.journal_path} remembers the days that have passed.", RotationNotice
            )
        for notice in reconcile_result.update.notices:
            emit_warning(notice, RotationNotice)
        if reconcile_result.timeline.pending_edit:
            emit_warning(reconcile_result.timeline.pending_edit.warning)

    def _require_write_access(self) -> None:
        """Raise `JournalError` if the journal is not writable, so that no lock file is created for it."""
        journal_path = self.config.journal_path
        if not os.access(journal_path if _get_file_fingerprint(journal_path) else journal_path.parent, os.W_OK):
            raise JournalError(f"This user cannot write {journal_path}.")

    def _reload_config_if_modified(self) -> None:
        """Reload the config if its file has changed. Otherwise a long-running process would revert the edit."""
        fingerprint = _get_file_fingerprint(self.config.path) if self.config.paths else None
        if fingerprint and fingerprint != self._config_fingerprint:
            self.config, self._config_fingerprint = read_config(self.config.path), fingerprint


def _has_journal_records(journal_path: Path) -> bool:
    with files.translate_os_errors("read", journal_path, JournalError):
        return files.stat_or_none(journal_path) is not None and read_journal(journal_path).has_records


def _format_journal_required_error(config: Config) -> str:
    if config.paths is None:
        return NO_FILES_MESSAGE
    # With an `id`, a journal that does not exist yet would count as lost.
    id_hint = ", and its `id` line" if config.id is not None and not _get_file_fingerprint(config.journal_path) else ""
    return f"This needs a journal, and {config.path} has none. Delete its line `journal = false`{id_hint}."


def _get_file_fingerprint(path: Path) -> object:
    """Return the inode, size and modification time of `path`, or None if `stat` fails."""
    try:
        file_stat = path.stat()
    except OSError:
        return None
    return file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns
