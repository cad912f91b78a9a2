"""Detecting a changed password. A new repository accepts any password, so the program cannot detect a change.

A check value is `SALT:HASH`. The hash has only 16 bits, so it cannot identify the password among many candidates.
"""

import hashlib
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.records import DoneRecord, PasswordRecord
from hanoi_rotation.core.queries.password_status import find_confirmed_password, list_unconfirmed_backups
from hanoi_rotation.job.disk.backup_store import StoredBackup, is_record_of_backup
from hanoi_rotation.job.programs.runner import ProgramRunner
from hanoi_rotation.persistence.rotation_store import RotationStore

SCRYPT_PARAMETERS = {"n": 2**15, "r": 8, "p": 1, "maxmem": 2**26, "dklen": 2}  # stored check values depend on these


class PasswordState(NamedTuple):
    """The result of comparing the current password of `program_name` with the confirmed password."""

    program_name: str
    check_value: str | None = None  # None if the program has no password
    is_changed: bool = False

    def filter_openable_backups(
        self, backups: Sequence[StoredBackup], done_records: Sequence[DoneRecord]
    ) -> list[StoredBackup]:
        """Return `backups`, excluding those whose password in `done_records` differs from the current one."""

        def is_openable(backup: StoredBackup) -> bool:
            record = _find_done_record(backup, done_records)
            return (
                record.password_check == self.check_value if record and record.password_check else not self.is_changed
            )

        return [backup for backup in backups if backup.program_name != self.program_name or is_openable(backup)]


def compute_check_value(password: str, salt: str) -> str:
    """Return the check value of `password` with `salt`."""
    digest = hashlib.scrypt(password.encode(errors="surrogatepass"), salt=salt.encode(), **SCRYPT_PARAMETERS)
    return f"{salt}:{digest.hex()}"


def confirm_password(rotation_store: RotationStore, runner: ProgramRunner) -> None:
    """Record the password of `runner` as the confirmed password in `rotation_store`."""
    _record_password(
        rotation_store, runner, _compute_password_check_value(rotation_store.load_timeline().journal_index, runner)
    )


def check_password(
    rotation_store: RotationStore, runner: ProgramRunner, label: str, old_backups: Sequence[StoredBackup]
) -> PasswordState:
    """Compare the password of `runner` with the confirmed password in `rotation_store`, and return the result.

    If no password is confirmed, test it against the `old_backups` of disk `label`. It is then recorded as confirmed,
    unless one of them fails to open, or backups without a check value exist only on other disks.
    """
    program_name = runner.program.name
    if runner.password is None:
        return PasswordState(program_name)
    timeline = rotation_store.load_timeline()
    check_value = _compute_password_check_value(timeline.journal_index, runner)
    if confirmed_check_value := find_confirmed_password(timeline.journal_index, program_name):
        return PasswordState(program_name, check_value, is_changed=check_value != confirmed_check_value)

    inventory = timeline.compute_current_inventory()
    has_opened_legacy_backup = False
    for backup in {backup.storage_path: backup for backup in reversed(old_backups)}.values():
        record = _find_done_record(backup, inventory.list_done_records(label))
        if backup.program_name != program_name or not backup.exists or (record and record.password_changed):
            continue
        if runner.diagnose_password(backup.path):
            return PasswordState(program_name, check_value, is_changed=True)
        has_opened_legacy_backup |= not (record and record.password_check)
    has_legacy_backups = any(
        record.program == program_name and not record.password_check
        for other_label in inventory.contents
        for record in inventory.list_done_records(other_label)
    )
    if has_opened_legacy_backup or not has_legacy_backups:
        _record_password(rotation_store, runner, check_value)
        return PasswordState(program_name, check_value)
    rejected_check_values = {record.password_check for record in list_unconfirmed_backups(timeline.journal_index)}
    return PasswordState(program_name, check_value, is_changed=check_value in rejected_check_values)


def _compute_password_check_value(journal_index: JournalIndex, runner: ProgramRunner) -> str:
    """Return the check value of the password of `runner`.

    The program's salt in `journal_index` is reused, so that its check values are comparable.
    """
    assert runner.password is not None
    program_name = runner.program.name
    backup_check_values = (
        record.password_check for record in journal_index.iter_done_records() if record.program == program_name
    )
    previous_check_value = find_confirmed_password(journal_index, program_name) or next(
        filter(None, backup_check_values), None
    )
    salt = previous_check_value.partition(":")[0] if previous_check_value else secrets.token_hex(8)
    return compute_check_value(runner.password, salt)


def _record_password(rotation_store: RotationStore, runner: ProgramRunner, check_value: str) -> None:
    with rotation_store.open_transaction() as transaction:
        common_fields = transaction.origin.build_common_fields(transaction.timeline.today)
        transaction.add_records(
            [PasswordRecord(**common_fields, program=runner.program.name, password_check=check_value)]
        )


def _find_done_record(backup: StoredBackup, done_records: Sequence[DoneRecord]) -> DoneRecord | None:
    return next((record for record in done_records if is_record_of_backup(record, backup)), None)
