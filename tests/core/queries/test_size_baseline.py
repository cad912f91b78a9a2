"""The size baseline after complete backups, incomplete backups and `--allow-shrink`."""

from datetime import UTC, date, datetime

import pytest

from hanoi_rotation.core.engine.journal_index import JournalIndex
from hanoi_rotation.core.model.records import CountedRecord, DoneRecord, PasswordRecord, RemeasuredRecord, UndoRecord
from hanoi_rotation.core.queries.size_baseline import compute_baseline_state


def iter_records(events):
    """Yield one record for each space-separated name in `events`. The id of a record is its index."""
    for index, event in enumerate(events.split()):
        common_fields = {
            "id": str(index),
            "day": date(2026, 1, 5),
            "at": datetime(2026, 1, 5, tzinfo=UTC),
            "by": "root",
        }
        backup_fields = common_fields | {"medium": "A", "program": "borg", "sources": {"/srv": (9, 9)}}
        password_change_fields = backup_fields | {"password_check": "new", "password_changed": True}
        yield {
            "complete": DoneRecord(**backup_fields),
            "incomplete": DoneRecord(**backup_fields, missing_parts=("/srv",)),
            "changed": DoneRecord(**password_change_fields),
            "changed+incomplete": DoneRecord(**password_change_fields, missing_parts=("/srv",)),
            "command": DoneRecord(**common_fields, medium="A", sources={"/srv": (9, 9)}),
            "refused": CountedRecord(**common_fields, sources={"/srv": (1, 1)}, missing_parts=("/srv",)),
            "manual": DoneRecord(**common_fields, medium="A"),
            "allow": RemeasuredRecord(**common_fields),
            "confirm": PasswordRecord(**common_fields, program="borg", password_check="new"),
            "confirm-other": PasswordRecord(**common_fields, program="borg", password_check="other"),
            "undo": UndoRecord(**common_fields, cancels=str(index - 1)),
        }[event]


@pytest.mark.parametrize(
    (
        "events",
        "expected_program_baseline_id",
        "expected_command_baseline_id",
        "expected_accepted_ids",
        "expected_last_shrink_id",
    ),
    [
        ("", None, None, "", None),
        ("allow", None, None, "", None),
        ("complete complete manual", "1", None, "", None),
        ("complete complete undo", "0", None, "", None),
        ("complete incomplete", "0", None, "", "1"),
        ("complete incomplete undo", "0", None, "", None),
        ("complete incomplete complete", "2", None, "", None),
        ("complete allow", "0", None, "", None),
        ("complete allow incomplete", "0", None, "", "2"),
        ("complete allow complete", "2", None, "", None),
        ("complete incomplete incomplete allow", "2", None, "2", None),
        ("complete incomplete allow allow", "1", None, "1", None),
        ("complete incomplete allow incomplete", "1", None, "1", "3"),
        ("incomplete complete allow", "1", None, "", None),
        ("complete command", "0", "1", "", None),
        ("command refused", None, "0", "", "1"),
        ("command refused refused allow", None, "2", "", None),
        ("command refused command allow", None, "2", "", None),
        ("complete changed allow", "1", None, "", None),
        ("complete changed confirm", "1", None, "1", None),
        ("complete changed confirm-other", "1", None, "", None),
        ("complete changed+incomplete confirm", "0", None, "", "1"),
        ("complete changed+incomplete allow", "1", None, "", None),
        ("complete changed+incomplete allow confirm", "1", None, "1", None),
    ],
)
def test_baseline_state_reflects_record_sequence(
    harness,
    events,
    expected_program_baseline_id,
    expected_command_baseline_id,
    expected_accepted_ids,
    expected_last_shrink_id,
):
    baseline_state = compute_baseline_state(
        JournalIndex(list(iter_records(events)), harness.open_service().rotation_store.config.settings)
    )
    records = baseline_state.program_baseline, baseline_state.command_baseline, baseline_state.last_shrink_record
    assert [record and record.id for record in records] == [
        expected_program_baseline_id,
        expected_command_baseline_id,
        expected_last_shrink_id,
    ]
    assert baseline_state.accepted_ids == set(expected_accepted_ids.split())
