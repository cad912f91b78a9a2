"""Table tests of the write strategy of `run --with`."""

import pytest
from harness.backup_builders import (
    build_done_record,
    build_record,
    build_stored_backup,
)

from hanoi_rotation.core.model.records import DoneRecord, FailedRecord, LostRecord, ReplacedRecord, StartedRecord
from hanoi_rotation.job.backup.write_strategy import (
    EraseBlocker,
    StrategyInputs,
    WriteStrategy,
    find_append_target,
    find_erase_blocker,
    find_unreplaced_erased_labels,
    select_write_strategy,
    should_replace_old_backups,
)

ERASE_FIRST_INPUTS = StrategyInputs(
    label="A",
    is_full_due=True,
    erase_first=True,
    has_old_backups=True,
    newest_complete_label="B",
    erased_labels=[],
    empty_source_paths=[],
    last_missing_parts=(),
    is_password_changed=False,
)


@pytest.mark.parametrize(
    ("input_overrides", "expected_strategy", "expected_blocker"),
    [
        ({}, WriteStrategy.ERASE_FIRST, None),
        ({"erase_first": False}, WriteStrategy.WRITE_THEN_ERASE, None),
        ({"is_full_due": False}, WriteStrategy.APPEND, None),
        ({"has_old_backups": False}, WriteStrategy.WRITE_THEN_ERASE, None),
        ({"newest_complete_label": "A"}, WriteStrategy.WRITE_THEN_ERASE, EraseBlocker.NEWEST_COMPLETE),
        ({"newest_complete_label": None}, WriteStrategy.ERASE_FIRST, None),
        ({"erased_labels": ["C"]}, WriteStrategy.WRITE_THEN_ERASE, EraseBlocker.ANOTHER_DISK_ERASED),
        ({"erased_labels": ["A", "C"]}, WriteStrategy.WRITE_THEN_ERASE, EraseBlocker.ANOTHER_DISK_ERASED),
        ({"erased_labels": ["A"]}, WriteStrategy.ERASE_FIRST, None),
        ({"empty_source_paths": ["/srv/share"]}, WriteStrategy.WRITE_THEN_ERASE, EraseBlocker.EMPTY_SOURCE_PATH),
        ({"is_password_changed": True}, WriteStrategy.WRITE_THEN_ERASE, EraseBlocker.CHANGED_PASSWORD),
    ],
)
def test_write_strategy_and_erase_blocker_follow_from_the_inputs(input_overrides, expected_strategy, expected_blocker):
    strategy_inputs = ERASE_FIRST_INPUTS._replace(**input_overrides)
    assert select_write_strategy(strategy_inputs) is expected_strategy
    assert find_erase_blocker(strategy_inputs) is expected_blocker


STARTED_RECORD_A, FAILED_RECORD_A = build_record(StartedRecord, medium="A"), build_record(FailedRecord, medium="A")
INCOMPLETE_RECORD_A = build_record(DoneRecord, id="incomplete", medium="A", append=True, missing_parts=("/srv",))


@pytest.mark.parametrize(
    ("records", "expected_labels"),
    [
        pytest.param([], [], id="nothing yet"),
        pytest.param([STARTED_RECORD_A], ["A"], id="killed"),
        pytest.param([STARTED_RECORD_A, FAILED_RECORD_A], ["A"], id="failed"),
        pytest.param([STARTED_RECORD_A, build_record(DoneRecord, medium="A")], [], id="succeeded"),
        pytest.param([build_record(DoneRecord, medium="B"), STARTED_RECORD_A], ["A"], id="only an earlier success"),
        pytest.param(
            [build_record(StartedRecord, medium="A", non_destructive=True), FAILED_RECORD_A],
            [],
            id="written beside the old one",
        ),
        pytest.param([build_record(StartedRecord, medium="A", append=True), FAILED_RECORD_A], [], id="an append"),
        pytest.param([STARTED_RECORD_A, build_record(DoneRecord, medium="B")], [], id="a full backup elsewhere"),
        pytest.param(
            [STARTED_RECORD_A, build_record(DoneRecord, medium="B", append=True)], ["A"], id="an append elsewhere"
        ),
        pytest.param(
            [STARTED_RECORD_A, build_record(DoneRecord, medium="A", append=True)],
            [],
            id="a complete append on that disk",
        ),
        pytest.param([STARTED_RECORD_A, build_record(LostRecord, medium="A")], [], id="lost"),
        pytest.param([STARTED_RECORD_A, build_record(ReplacedRecord, medium="A")], [], id="replaced"),
        pytest.param([STARTED_RECORD_A, build_record(LostRecord, medium="B")], ["A"], id="another is lost"),
        pytest.param([build_record(LostRecord, medium="A"), STARTED_RECORD_A], ["A"], id="lost before"),
        pytest.param([STARTED_RECORD_A, INCOMPLETE_RECORD_A], ["A"], id="incomplete"),
    ],
)
def test_disks_erased_without_replacement_are_derived_from_records(records, expected_labels):
    assert find_unreplaced_erased_labels(records, accepted_ids=()) == expected_labels


def test_accepted_incomplete_backup_replaces_an_erased_backup():
    assert find_unreplaced_erased_labels([STARTED_RECORD_A, INCOMPLETE_RECORD_A], accepted_ids={"incomplete"}) == []


@pytest.mark.parametrize(
    ("strategy", "record_fields", "expected_result"),
    [
        (WriteStrategy.WRITE_THEN_ERASE, {}, True),
        (WriteStrategy.ERASE_FIRST, {}, True),
        (WriteStrategy.APPEND, {}, False),
        (WriteStrategy.WRITE_THEN_ERASE, {"missing_parts": ("/srv",)}, False),
        (WriteStrategy.WRITE_THEN_ERASE, {"password_changed": True}, False),
    ],
)
def test_only_a_complete_full_backup_replaces_existing_backups(strategy, record_fields, expected_result):
    assert should_replace_old_backups(strategy, build_done_record(1, **record_fields)) is expected_result


@pytest.mark.parametrize(
    ("stored_backups", "damaged_days", "day"),
    [
        pytest.param([], [], None, id="blank"),
        pytest.param(
            [build_stored_backup(1, 1, "borg"), build_stored_backup(2, 2, "borg"), build_stored_backup(3)],
            [],
            2,
            id="the newest by that program",
        ),
        pytest.param([build_stored_backup(1)], [], None, id="only another program"),
        pytest.param(
            [build_stored_backup(1, 1, "borg"), build_stored_backup(2, 1, "borg")], [1], None, id="a damaged repository"
        ),
        pytest.param(
            [build_stored_backup(1, 1, "borg"), build_stored_backup(2, 2, "borg")], [1], 2, id="another is damaged"
        ),
        pytest.param([build_stored_backup(1, 1, "borg", exists=False)], [], None, id="deleted"),
    ],
)
def test_append_target_is_the_newest_undamaged_directory_of_the_program(stored_backups, damaged_days, day):
    append_target = find_append_target(stored_backups, "borg", [build_done_record(day) for day in damaged_days])
    assert (append_target and append_target.entry.date.day) == day
