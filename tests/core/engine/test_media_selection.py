"""The selection rule in docs/reference/rule.md, applied directly to an inventory."""

from datetime import date

import pytest
from harness.inventory_builder import build_common_fields, build_inventory

from hanoi_rotation.core.engine.calendar_day import ScheduledArchive
from hanoi_rotation.core.engine.media_selection import (
    DueLevel,
    SelectionCause,
    get_backup_level,
    get_due_pool_medium,
    get_turn_interval,
    is_archive_written,
    select_extra_day_medium,
    select_medium,
    select_substitute,
)
from hanoi_rotation.core.model.records import DoneRecord, Status

DUE_DATE = date(2026, 1, 20)
DUE_LEVEL_OF_C = DueLevel(level=3, number=4, first_due_date=DUE_DATE, date=DUE_DATE)


def build_archive(*, is_reused):
    """Return the monthly archive M1, whose period ends on 2026-01-03. It is permanent unless `is_reused`."""
    return ScheduledArchive("M1", period_end=date(2026, 1, 3), months=1, is_reused=is_reused)


@pytest.mark.parametrize(
    ("top_level", "expected_levels"), [(2, "21212121212121212"), (3, "31213121312131213"), (5, "51213121412131215")]
)
def test_levels_of_numbers_0_to_16_follow_hanoi_sequence(top_level, expected_levels):
    assert "".join(str(get_backup_level(number, top_level)) for number in range(17)) == expected_levels


@pytest.mark.parametrize(("top_level", "expected_intervals"), [(2, [2, 2]), (3, [2, 4, 4]), (5, [2, 4, 8, 16, 16])])
def test_turn_interval_doubles_with_each_level_below_top_level(top_level, expected_intervals):
    assert [get_turn_interval(level, top_level) for level in range(1, top_level + 1)] == expected_intervals


@pytest.mark.parametrize(
    ("level", "backup_numbers", "expected_labels"),
    [(1, [1, 3, 5, 7], "A1 A2 A1 A2"), (2, [2, 6], "B B"), (3, [0, 4, 8, 12, 16, 20], "C3 C1 C2 C3 C1 C2")],
)
def test_backup_number_determines_pool_member(level, backup_numbers, expected_labels):
    inventory = build_inventory("", pools=(("A1", "A2"), ("B",), ("C1", "C2", "C3")))
    due_levels = [DueLevel(level, number, DUE_DATE, DUE_DATE) for number in backup_numbers]
    assert [get_due_pool_medium(inventory, due_level) for due_level in due_levels] == expected_labels.split()


@pytest.mark.parametrize(
    ("operations", "expected_medium", "expected_cause", "clears_due_level"),
    [
        ("", "C", SelectionCause.TURN, False),
        ("done C, done A", "C", SelectionCause.TURN, False),
        ("done A, failed C", "C", SelectionCause.TURN, False),
        ("done C", "A", SelectionCause.NEWEST, True),
        ("done C, held A", "B", SelectionCause.NEWEST, True),
        ("done C, held A, lost B", None, SelectionCause.NEWEST, True),
        ("held C", "A", SelectionCause.HELD, True),
        ("done A, lost C", "B", SelectionCause.LOST, True),
        ("done C, held C", "A", SelectionCause.HELD, True),
        ("held A B C", None, SelectionCause.HELD, True),
        ("done A, failed C, failed C", "B", SelectionCause.FAILURES, True),
        ("done A, failed C, failed B", "C", SelectionCause.FAILURES, False),
    ],
)
def test_due_medium_is_selected_unless_substitute_is_required(
    operations, expected_medium, expected_cause, clears_due_level
):
    selection = select_medium(build_inventory(operations), DUE_LEVEL_OF_C, archive=None)
    assert (selection.medium, selection.cause, selection.clears_due_level) == (
        expected_medium,
        expected_cause,
        clears_due_level,
    )
    assert (selection.due_medium, selection.due_date) == ("C", DUE_DATE)


@pytest.mark.parametrize(
    ("operations", "excluded_labels", "expected_label"),
    [
        ("", (), "A"),
        ("", ("A",), "B"),
        ("done A", ("B", "C", "D"), None),
        pytest.param("done A, done B, failed C", (), "A", id="level order after one failure"),
        pytest.param("done A, done B, failed D, failed D", (), "C", id="blank medium after two failures"),
        pytest.param("done C, done D, done B, failed A, failed A", (), "C", id="not the last failed medium"),
        pytest.param("done B, held C D, failed A, failed A", (), "A", id="last failed medium if it is the only one"),
    ],
)
def test_substitute_is_first_writable_medium_or_safest_after_failures(operations, excluded_labels, expected_label):
    inventory = build_inventory(operations, pools=(("A",), ("B",), ("C",), ("D",)))
    assert select_substitute(inventory, excluded_labels) == expected_label


@pytest.mark.parametrize(
    ("operations", "is_reused", "expected_medium", "expected_cause"),
    [
        ("", False, "M1", SelectionCause.ARCHIVE),
        ("failed M1", False, "M1", SelectionCause.ARCHIVE),
        ("held M1", False, "C", SelectionCause.TURN),
        ("lost M1", False, "C", SelectionCause.TURN),
        ("failed M1, failed M1", False, "A", SelectionCause.FAILURES),
        pytest.param("done M1, done A", False, "C", SelectionCause.TURN, id="permanent archive is written"),
        pytest.param("done M1, done A", True, "M1", SelectionCause.ARCHIVE, id="backup of an earlier period"),
        pytest.param("done A, done M1", True, "C", SelectionCause.TURN, id="has the newest backup"),
        pytest.param("done A, done B, done M1, done A", True, "C", SelectionCause.TURN, id="reused archive is written"),
    ],
)
def test_due_archive_takes_precedence_if_it_is_unwritten_and_writable(
    operations, is_reused, expected_medium, expected_cause
):
    archive = build_archive(is_reused=is_reused)
    selection = select_medium(build_inventory(operations), DUE_LEVEL_OF_C, archive)
    assert (selection.medium, selection.cause) == (expected_medium, expected_cause)
    assert selection.archive == (archive if expected_cause is SelectionCause.ARCHIVE else None)


@pytest.mark.parametrize(("missing_paths", "is_written"), [((), True), (("/srv",), False)])
def test_incomplete_backup_does_not_count_as_archive(missing_paths, is_written):
    inventory = build_inventory("")
    record = DoneRecord(**build_common_fields(3), medium="M1", missing_parts=missing_paths)
    inventory.apply_full_backup("M1", record.day, Status.DONE, record)
    assert is_archive_written(inventory, build_archive(is_reused=False)) == is_written


@pytest.mark.parametrize(
    ("operations", "due_level", "expected_medium", "expected_cause"),
    [
        ("done A", DUE_LEVEL_OF_C, "C", SelectionCause.TURN),
        ("done A", None, "B", SelectionCause.EXTRA_DAY),
        ("done B", None, "A", SelectionCause.EXTRA_DAY),
        ("done A, held B C", None, None, SelectionCause.EXTRA_DAY),
    ],
)
def test_extra_day_selects_due_level_or_substitute(operations, due_level, expected_medium, expected_cause):
    selection = select_extra_day_medium(build_inventory(operations), due_level, date(2026, 1, 24))
    assert (selection.medium, selection.cause) == (expected_medium, expected_cause)
