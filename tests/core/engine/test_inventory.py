"""`Inventory`: the contents, write count and state of each medium after a sequence of operations."""

from datetime import date

import pytest
from harness.inventory_builder import apply_operation, build_common_fields, build_inventory

from hanoi_rotation.core.model.records import (
    NewestRecord,
    State,
)


def get_backup_days(inventory):
    """Return the day of the month of each backup in `inventory`, by label."""
    return {label: [day.day for day in inventory.list_backup_dates(label)] for label in inventory.contents}


@pytest.mark.parametrize(
    ("operations", "expected_days", "expected_newest_label"),
    [
        ("", {}, None),
        ("done A, assumed B, planned C", {"A": [1], "B": [2], "C": [3]}, "C"),
        ("done A, done B, done A", {"A": [3], "B": [2]}, "A"),
        ("done A, done B, failed B", {"A": [1]}, "A"),
        ("done A, done B, started B", {"A": [1]}, "A"),
        ("done A, done B, lost B", {"A": [1]}, "A"),
        ("done A, done B, held B", {"A": [1], "B": [2]}, "B"),
        ("done A, done B, replaced B", {"A": [1]}, "A"),
        ("done A, done B, replaced B B2", {"A": [1], "B": [2]}, "B"),
        ("append A", {"A": [1]}, "A"),
        ("done A, done B, append A, append A", {"A": [1, 3, 4], "B": [2]}, "A"),
        ("done A, append A, done A", {"A": [3]}, "A"),
        ("done A, done B, append A, erased A 1", {"A": [3], "B": [2]}, "A"),
        ("done A, done B, append A, erased A 3", {"A": [1], "B": [2]}, "B"),
        ("done A, done B, append A, erased A 1 3", {"B": [2]}, "B"),
        ("done A, erased B 1", {"A": [1]}, "A"),
    ],
)
def test_operations_determine_contents_and_newest_backup(operations, expected_days, expected_newest_label):
    inventory = build_inventory(operations)
    assert get_backup_days(inventory) == expected_days
    assert inventory.newest_label == expected_newest_label


@pytest.mark.parametrize(
    ("operations", "expected_states"),
    [
        ("held A B", {"A": State.HELD, "B": State.HELD}),
        ("held A B, released A", {"B": State.HELD}),
        ("held A, done A", {"A": State.HELD}),
        ("held A, lost A", {"A": State.LOST}),
        ("held A, replaced A", {}),
        ("lost A, held A", {"A": State.LOST}),
        ("lost A, released A", {"A": State.LOST}),
        ("lost A, failed A", {"A": State.LOST}),
        ("lost A, done A", {}),
        ("lost A, append A", {}),
        ("lost A, replaced A A2", {}),
    ],
)
def test_operations_determine_out_of_service_states(operations, expected_states):
    assert build_inventory(operations).out_of_service == expected_states


@pytest.mark.parametrize(
    ("operations", "expected_labels"),
    [
        ("", "A B C"),
        ("done A", "B C"),
        ("done A, done B", "A C"),
        ("done A, done B, failed B", "B C"),
        ("done A, held B, lost C", ""),
        ("replaced B B2", "A B2 C"),
        ("done A, done X", "A B C"),
    ],
)
def test_only_in_service_rotation_media_without_newest_backup_can_be_overwritten(operations, expected_labels):
    inventory = build_inventory(operations)
    assert [label for label in ("A", "B", "B2", "C", "X") if inventory.can_overwrite(label)] == expected_labels.split()


@pytest.mark.parametrize(
    ("operations", "has_repeated_failures", "last_failed_label"),
    [
        ("failed A", False, "A"),
        ("failed A, failed B", True, "B"),
        ("failed A, started A", True, "A"),
        ("failed A, done B, failed C", False, "C"),
        ("failed A, append B, failed C", True, "C"),
        ("failed A, failed A, replaced A", True, None),
        ("failed A, failed A, replaced B", True, "A"),
    ],
)
def test_failures_are_counted_until_next_full_backup(operations, has_repeated_failures, last_failed_label):
    inventory = build_inventory(operations)
    assert inventory.has_repeated_failures == has_repeated_failures
    assert inventory.last_failed_label == last_failed_label


@pytest.mark.parametrize(
    ("operations", "expected_counts"),
    [
        ("done A, failed A, append A, done B", {"A": 3, "B": 1, "C": 0}),
        ("done A, lost A", {"A": 1, "B": 0, "C": 0}),
        ("done A, replaced A", {"A": 0, "B": 0, "C": 0}),
        ("done A, replaced A A2", {"A": 1, "A2": 0, "B": 0, "C": 0}),
    ],
)
def test_write_counts_include_failures_and_restart_after_replacement(operations, expected_counts):
    assert build_inventory(operations).write_counts == expected_counts


def test_repeated_replacement_keeps_level_of_original_label():
    inventory = build_inventory("replaced B B2, replaced B2 B3")
    assert inventory.get_current_label("B") == "B3"
    assert inventory.levels == {"A": 1, "B3": 2, "C": 3}


@pytest.mark.parametrize(("operations", "is_protected"), [("done C", True), ("done C, done A", False)])
def test_swapped_label_is_protected_while_old_label_has_newest_backup(operations, is_protected):
    inventory = build_inventory(operations)
    inventory.assign_levels((("A",), ("B",), ("C2",)))
    inventory.swap_label("C", "C2")
    assert inventory.has_newest_backup("C2") == is_protected


@pytest.mark.parametrize(
    ("record_day", "expected_days", "expected_newest_label"), [(3, {"A": [1], "B": [2]}, "A"), (1, {"B": [2]}, "B")]
)
def test_newest_record_is_ignored_if_backup_was_recorded_later(record_day, expected_days, expected_newest_label):
    inventory = build_inventory("held C, done B")
    inventory.mark_newest_backup(
        NewestRecord(**build_common_fields(record_day), medium="A", backup_date=date(2026, 1, 1))
    )
    assert get_backup_days(inventory) == expected_days
    assert inventory.newest_label == expected_newest_label


@pytest.mark.parametrize(
    ("operation", "expected_days"),
    [("done A", [1, 2]), ("failed A", [1, 2]), ("lost A", [1, 2]), ("append A", []), ("done B", [])],
)
def test_destroyed_backups_are_tracked(operation, expected_days):
    inventory = build_inventory("done A, append A")
    destroyed_backups = inventory.track_destroyed_backups()
    apply_operation(inventory, 3, operation)
    assert [day.day for _, chain in destroyed_backups for day in chain.list_dates()] == expected_days


@pytest.mark.parametrize("operation", ["done B", "failed A", "append A", "lost A", "released C", "replaced A A2"])
def test_changing_copy_does_not_change_original(operation):
    inventory = build_inventory("assumed A, held C")
    apply_operation(inventory.copy(), 3, operation)
    assert vars(inventory) == vars(build_inventory("assumed A, held C"))
