"""Table tests of the selection of backups to erase from a full disk."""

import pytest
from harness.backup_builders import DONE_DAY_1, DONE_DAY_2, INCOMPLETE_DAY_2, build_record, build_stored_backup

from hanoi_rotation.core.model.records import DoneRecord
from hanoi_rotation.job.backup.prune_selection import (
    filter_incomplete_backups,
    is_erase_allowed,
    select_backup_to_keep,
    select_prunable_backups,
)


@pytest.mark.parametrize(
    ("stored_backups", "done_records", "damaged_ids", "expected_day"),
    [
        pytest.param([], [], [], None, id="blank"),
        pytest.param(
            [build_stored_backup(1), build_stored_backup(2)], [DONE_DAY_1, DONE_DAY_2], [], 2, id="the newest"
        ),
        pytest.param(
            [build_stored_backup(1), build_stored_backup(2)], [DONE_DAY_1, INCOMPLETE_DAY_2], [], 1, id="incomplete"
        ),
        pytest.param(
            [build_stored_backup(1), build_stored_backup(2)], [DONE_DAY_1, DONE_DAY_2], [DONE_DAY_2.id], 1, id="damaged"
        ),
        pytest.param([build_stored_backup(1), build_stored_backup(2)], [DONE_DAY_1], [], 1, id="never recorded"),
        pytest.param([build_stored_backup(1), build_stored_backup(2)], [], [], 2, id="none is complete"),
        pytest.param(
            [build_stored_backup(1), build_stored_backup(2, exists=False)],
            [DONE_DAY_1, DONE_DAY_2],
            [],
            1,
            id="deleted",
        ),
        pytest.param(
            [build_stored_backup(1), build_stored_backup(2)],
            [build_record(DoneRecord, 1, medium="A")],
            [],
            1,
            id="recorded with only a date",
        ),
        pytest.param(
            [build_stored_backup(1), build_stored_backup(2)],
            [build_record(DoneRecord, 1, medium="A", backup_name="x")],
            [],
            2,
            id="another name",
        ),
    ],
)
def test_newest_complete_backup_is_retained_on_a_full_disk(stored_backups, done_records, damaged_ids, expected_day):
    retained_backup = select_backup_to_keep(stored_backups, done_records, damaged_ids)
    assert (retained_backup and retained_backup.entry.date.day) == expected_day


@pytest.mark.parametrize(
    ("stored_backups", "expected_erased_days"),
    [
        pytest.param([build_stored_backup(1)], [], id="only one"),
        pytest.param(
            [build_stored_backup(1), build_stored_backup(2, 1), build_stored_backup(3)], [2, 3], id="tar files"
        ),
        pytest.param([build_stored_backup(1), build_stored_backup(2, exists=False)], [], id="deleted"),
        pytest.param(
            [build_stored_backup(1, 1, "borg"), build_stored_backup(2, 1, "borg"), build_stored_backup(3, 3, "borg")],
            [3],
            id="repositories",
        ),
    ],
)
def test_pruning_selects_backups_that_are_separable_from_the_retained_one(stored_backups, expected_erased_days):
    assert [
        backup.entry.date.day for backup in select_prunable_backups(stored_backups, stored_backups[0])
    ] == expected_erased_days


@pytest.mark.parametrize(
    ("backups", "done_records", "accepted_ids", "expected_days"),
    [
        pytest.param(
            [build_stored_backup(1), build_stored_backup(2, 1)], [DONE_DAY_1, INCOMPLETE_DAY_2], [], [2], id="tar files"
        ),
        pytest.param(
            [build_stored_backup(1), build_stored_backup(2, 1)],
            [DONE_DAY_1, INCOMPLETE_DAY_2],
            ["2"],
            [],
            id="accepted",
        ),
        pytest.param([build_stored_backup(1), build_stored_backup(2, 1)], [], [], [], id="never recorded"),
        pytest.param(
            [build_stored_backup(1, 1, "borg"), build_stored_backup(2, 1, "borg")],
            [DONE_DAY_1, INCOMPLETE_DAY_2],
            [],
            [],
            id="one repository",
        ),
        pytest.param(
            [build_stored_backup(1, 1, "borg"), build_stored_backup(2, 2, "borg")],
            [DONE_DAY_1, INCOMPLETE_DAY_2],
            [],
            [2],
            id="its own",
        ),
    ],
)
def test_only_incomplete_backups_are_pruned_while_a_source_is_empty(backups, done_records, accepted_ids, expected_days):
    assert [
        backup.entry.date.day for backup in filter_incomplete_backups(backups, done_records, accepted_ids)
    ] == expected_days


@pytest.mark.parametrize(
    ("backups", "is_in_service", "expected_result"),
    [
        ([build_stored_backup(1)], True, True),
        ([build_stored_backup(1)], False, False),
        ([build_stored_backup(1), build_stored_backup(2, rotation="other")], True, False),
    ],
)
def test_only_own_backups_on_a_medium_in_service_may_be_erased(backups, is_in_service, expected_result):
    assert is_erase_allowed(backups, {"ours"}, is_in_service=is_in_service) is expected_result
