"""While a question is open, both media that may have the newest backup are protected.

The rotation has media A to D, Monday to Friday from 2027-01-04: A on Mon 02-01, B on Tue 02-02, and A on Wed 02-03.
"""

import pytest
from harness.cli_queries import get_doubt_by_label, get_label_at_system_time

pytestmark = pytest.mark.usefixtures("no_fsync")
WEDNESDAY = "2027-02-03T09:00"


def apply_edit(harness, now=WEDNESDAY, labels="ABCD", old_keys=(), **new_keys):
    """Create a journal with `old_keys`, replace those with `new_keys`, and return the result of `today` at `now`.

    Each character of `labels` is the label of one medium.
    """
    common_keys = {"start": "2027-01-04", "media": list(labels)}
    harness.write_config(**common_keys, **dict(old_keys)).export_calendar("2027-01-04T08:00")
    return harness.write_config(**common_keys, **new_keys).run_with_system_time(now, "today", "--format", "json")


def get_approved_labels(harness, now):
    """Return the labels from A to D that `today --loaded` approves at `now`, as one string."""
    return "".join(label for label in "ABCD" if harness.run_with_system_time(now, "today", "--loaded", label).code == 0)


def test_closing_yesterday_protects_both_candidates(harness):
    assert apply_edit(harness, closed="[2027-02-02]").json["code"] == "stand-in"
    assert get_approved_labels(harness, WEDNESDAY) == "C"
    refusal = harness.run_with_system_time(WEDNESDAY, "today", "--loaded", "A", "--format", "json")
    assert (refusal.code, refusal.json["loaded"]["code"]) == (3, "has-newest")


def test_unconfirmed_backup_stays_in_doubt_and_protection_ends_with_next_backup(harness):
    apply_edit(harness, closed="[2027-02-02]")
    assert get_doubt_by_label(harness, "2027-02-04T09:00") == {"C": False, "B": True, "A": False, "D": False}
    assert harness.get_label_sequence("2027-02-03", "2027-02-05", "2027-02-04T09:00") == "C D A"


@pytest.mark.parametrize(("answer_arguments", "expected_label"), [(["missed"], "B"), (["done", "B"], "A")])
def test_answer_ends_protection_and_doubt(harness, answer_arguments, expected_label):
    apply_edit(harness, closed="[2027-02-02]")
    harness.record_event(WEDNESDAY, *answer_arguments, "--date", "2027-02-02")
    assert get_label_at_system_time(harness, WEDNESDAY) == expected_label
    assert not any(get_doubt_by_label(harness, WEDNESDAY).values())


def test_reopening_yesterday_protects_medium_that_it_would_have_used(harness):
    apply_edit(harness, old_keys={"closed": "[2027-02-02]"})
    assert get_approved_labels(harness, WEDNESDAY) == "C"


def test_closing_today_after_backup_time_protects_both_on_next_day(harness):
    apply_edit(harness, "2027-02-02T21:00", closed="[2027-02-02]")
    assert get_approved_labels(harness, WEDNESDAY) == "C"


@pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning")
def test_second_edit_keeps_candidates_of_first(harness):
    apply_edit(harness, "2027-02-03T09:00", "ABCDE", closed="[2027-02-02]")
    harness.write_config(start="2027-01-04", closed="[2027-02-02, 2027-02-03]")
    harness.run_with_system_time("2027-02-04T09:00", "today")
    rotation = harness.load_rotation("2027-02-04T09:00")
    assert [rotation.may_write(label).code for label in "ABC"] == ["has-newest"] * 3


def test_refusal_lists_answers_and_check_is_critical_if_no_medium_is_writable(harness):
    apply_edit(harness, labels="AB", closed="[2027-02-02]")
    refusal = harness.run_with_system_time(WEDNESDAY, "today", "--loaded", "A")
    assert refusal.code == 3
    assert harness.run_with_system_time(WEDNESDAY, "check").code == 2
    missed_hint = next(line for line in refusal.err.splitlines() if "record missed" in line)
    harness.run_suggested_commands(WEDNESDAY, missed_hint)
    assert get_approved_labels(harness, WEDNESDAY) == "B"
