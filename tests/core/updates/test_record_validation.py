"""Records that duplicate or contradict the journal."""

import pytest
from harness.cli_harness import extract_commands


def test_missed_after_write_suggests_undo(harness):
    harness.record_after_backup_time("01-26", "done")
    assert "record undo" in harness.run_with_now_option("01-26T22:00", "record", "missed").err


@pytest.mark.parametrize(
    "arguments",
    [["done"], ["done", "D"], ["missed"], ["lost", "A"], ["held", "--all"], ["replaced", "D", "D2"], ["tested", "A"]],
)
def test_duplicate_record_is_not_appended(harness, arguments):
    harness.record_after_backup_time("01-21", *arguments)
    initial_journal_bytes = harness.journal.read_bytes()
    assert harness.record_after_backup_time("01-21", *arguments, "--format", "json").json["saved"] is False
    assert harness.journal.read_bytes() == initial_journal_bytes


def test_tested_is_refused_for_lost_medium(harness):
    harness.record_event("01-20", "lost", "C")
    result = harness.run_with_now_option("01-20", "record", "tested", "C")
    assert result.code == 2
    assert "recorded as lost" in result.text


def test_started_cannot_be_undone_before_its_result(harness):
    started_id = harness.record_after_backup_time("01-07", "started", "--format", "json").json["record"]["id"]
    harness.record_after_backup_time("01-07", "done")
    assert "Later records depend on" in harness.run_with_now_option("01-08", "record", "undo", started_id).err


def test_append_is_not_duplicate_of_full_backup(harness):
    harness.record_after_backup_time("01-07", "done", "A")
    assert harness.record_after_backup_time("01-07", "done", "A", "--append", "--format", "json").json["saved"]


def test_suggested_undo_cancels_conflicting_record(harness):
    harness.record_after_backup_time("01-22", "done")
    harness.record_event("01-23", "held", "--all")
    refusal = harness.run_with_now_option("01-23", "record", "missed", "--date", "2026-01-22")
    harness.run_suggested_commands("01-23", refusal.err)
    records = harness.run_with_now_option("01-23", "log", "--format", "json").json["records"]
    assert [(record["event"], record["medium"]) for record in records if record["undone"]] == [("done", "B")]
    assert harness.get_due_label("01-23") == (3, "")


def test_record_with_dependents_is_undone_after_them(harness):
    record_id = harness.record_event("01-20", "replaced", "D", "D2", "--format", "json").json["record"]["id"]
    harness.record_after_backup_time("01-20", "done", "D2")
    refusal = harness.run_with_now_option("01-21", "record", "undo", record_id)
    assert refusal.code == 2
    assert len(extract_commands(refusal.err)) == 2
    harness.run_suggested_commands("01-21", refusal.err)
    assert harness.get_media_by_label("01-21").keys() == set("ABCDE")


def test_tested_is_refused_for_blank_medium(harness):
    assert "contains no backup" in harness.run_with_now_option("01-06", "record", "tested", "E").err
