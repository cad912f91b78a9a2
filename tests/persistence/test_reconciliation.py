"""Comparison of the config with the saved plan, and commands that run while an edit is not applied."""

import pytest
from harness.cli_queries import (
    UNAPPLIED_EDIT_PHRASE,
    extract_change_table,
    get_label_at_system_time,
    get_labels_in_doubt,
)
from harness.sample_inputs import SIX_LABELS


def test_first_plan_is_announced_once_and_unchanged_plan_needs_no_write_or_lock(harness):
    first_result = harness.run_with_system_time("01-05", "today")
    assert first_result.err.startswith("Note: ")
    assert first_result.err.count(". ") == 0
    assert "id = " not in first_result.err
    lock_path = harness.journal.with_name("config.journal.jsonl.lock")
    lock_path.unlink()
    initial_journal_bytes = harness.journal.read_bytes()
    assert harness.write_config("# a comment", max_writes=900).run_with_system_time("03-05", "today").err == ""
    assert harness.journal.read_bytes() == initial_journal_bytes
    assert not lock_path.exists()


def test_now_option_applies_edit_from_system_time(harness):
    harness.export_calendar().write_config(closed="[2026-01-06, 2026-01-26]")
    initial_journal_bytes = harness.journal.read_bytes()
    schedule_json = harness.run_with_system_time(
        "01-20", "--now", "2026-02-02", "schedule", "--from", "2026-01-05", "--format", "json"
    ).json
    assert [day["date"] for day in schedule_json["days"] if day["status"] == "closed"] == ["2026-01-26"]
    assert harness.journal.read_bytes() == initial_journal_bytes


def test_id_hint_is_shown_only_with_first_record(harness):
    error_outputs = [harness.run_with_system_time(f"01-0{day}T21:00", "record", "done").err for day in (5, 6)]
    assert "id = " in error_outputs[0]
    assert error_outputs[1] == ""


class TestUnappliedEdit:
    """Commands that run while a config edit is not applied, because it would change past days."""

    def test_commands_succeed_with_one_warning(self, backup_harness):
        harness = backup_harness.run_scheduled_custom_backups("01-05", "01-26").harness.write_config(
            '[offsite]\nmedia = ["F"]', media=SIX_LABELS, closed="[2026-01-29]"
        )
        results = [
            backup_harness.run_custom_backup("01-27", "A"),
            harness.run_with_system_time("01-28", "log"),
            harness.run_with_system_time("01-28", "record", "held", "--all"),
        ]
        assert all(result.code == 0 and result.err.count(UNAPPLIED_EDIT_PHRASE) == 1 for result in results)
        assert harness.get_today_json("01-29")["status"] == "closed"
        assert "not applied" in harness.run_with_system_time("01-28", "schedule", "--format", "html").out

    def test_check_reports_warning(self, backup_harness):
        backup_harness.run_scheduled_custom_backups("01-05", "01-06").harness.write_config(media=SIX_LABELS)
        assert backup_harness.run_check("01-07T09:00").code == 1

    @pytest.mark.parametrize("command", [["today", "--loaded", "F"], ["record", "done", "F"]])
    def test_label_only_in_unapplied_edit_gets_change_hint(self, harness, command):
        result = harness.export_calendar().write_config(media=SIX_LABELS).run_with_system_time("01-27T21:00", *command)
        assert result.code in (2, 3)
        assert "[[change]]" in result.err
        assert "F is not in the rotation yet" in result.err

    def test_outdated_journal_is_named_as_cause_and_accept_leaves_media_in_doubt(self, harness):
        outdated_journal_bytes = harness.export_calendar().journal.read_bytes()
        harness.write_config(f"[[change]]\nfrom = 2026-01-19\nmedia = {list('ABCDF')}").run_with_system_time(
            "01-12", "today"
        )
        harness.journal.write_bytes(outdated_journal_bytes)
        hint = harness.run_with_system_time("01-28", "schedule").err
        assert "old copy" in hint
        assert "`recover`" in hint
        assert "E" in get_labels_in_doubt(harness, "01-28")
        assert harness.run_with_system_time("01-28", "accept", "--yes").code == 0
        assert harness.get_media_by_label("01-28")["E"]["contains"] is None
        assert set("ABCF") <= get_labels_in_doubt(harness, "01-28")

    @pytest.mark.parametrize(("media", "expected_labels"), [("ABCDE", "A B A E A B"), ("AB", "A B A B A B")])
    def test_selection_uses_saved_plan(self, harness, media, expected_labels):
        harness.write_config(media=list(media)).export_calendar().write_config(media=list(media), start="2026-01-06")
        assert [
            get_label_at_system_time(harness, f"02-{day}T21:00") for day in (12, 13, 16, 17, 18, 19)
        ] == expected_labels.split()

    def test_all_queries_select_same_medium(self, harness):
        harness.export_calendar().write_config(media=list("BACDE"))
        assert (
            get_label_at_system_time(harness, "01-22")
            == harness.get_today_json("01-22")["medium"]
            == harness.get_label_sequence("01-22", "01-22", "01-22")
            == "B"
        )
        assert harness.get_due_label("01-22", "--loaded", "B") == (0, "B")
        assert get_labels_in_doubt(harness, "01-22") == set()

    def test_warning_names_each_ignored_key_and_suggested_change_works(self, harness):
        harness.export_calendar().write_config('[offsite]\nmedia = ["F"]', media=SIX_LABELS)
        warning = harness.run_with_system_time("01-22", "today").err
        assert "Your edit to `media` and `offsite` in config.toml is not applied" in warning
        assert harness.write_config(extract_change_table(warning)).run_with_system_time("01-22", "today").err == ""
        assert harness.get_label_sequence("02-17", "02-17", "01-22") == "F"
