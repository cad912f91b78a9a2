"""A system clock that is ahead or behind, and `record undo --ahead`."""

import re
from datetime import UTC, datetime

import pytest
from harness.cli_harness import invoke_cli
from harness.cli_queries import get_label_at_system_time, get_labels_in_doubt
from harness.sample_inputs import UNDO_AHEAD

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]


def test_undo_ahead_voids_days_materialized_with_fast_clock(harness):
    harness.record_event("2027-01-05", "tested", "A")
    assert "Check the clock" in harness.run_with_system_time("01-26", "today").err
    harness.record_event("01-26", "undo", "--ahead", "--yes")
    harness.record_after_backup_time("01-26", "missed")
    assert harness.get_label_sequence("01-26", "01-28", "02-01") == "- E B"


class TestClockSkew:
    """Commands that run while the system clock is ahead or behind."""

    def test_query_with_slow_clock_preserves_assumed_day(self, harness):
        harness.export_calendar().write_config(closed="[2026-01-26]").run_with_system_time("01-27T09:00", "today")
        initial_journal_bytes = harness.journal.read_bytes()
        assert harness.run_with_system_time("2020-01-01", "check").code == 2
        assert harness.journal.read_bytes() == initial_journal_bytes
        assert harness.run_with_system_time("01-27T09:30", "today", "--loaded", "E").code == 3

    def test_queries_with_slow_clock_preserve_closed_day(self, harness):
        harness.write_config(closed="[2026-01-26]").export_calendar().write_config().run_with_system_time(
            "01-27T09:00", "today"
        )
        assert [harness.run_with_system_time(f"2020-01-0{day}", "check").code for day in (1, 2)] == [2, 2]
        assert harness.run_with_system_time("01-27T09:30", "today", "--loaded", "A").code == 3

    def test_query_with_slow_clock_preserves_media_in_doubt(self, harness):
        harness.write_config(id='"x"').run_with_system_time("01-27", "accept", "--yes")
        harness.run_with_system_time("2020-01-01", "check")
        assert get_labels_in_doubt(harness, "01-27") == set("ABCDE")

    def test_clock_before_1971_is_critical(self, harness, monkeypatch):
        harness.record_after_backup_time("01-05", "done")
        monkeypatch.setattr("hanoi_rotation.system.host.get_current_time", lambda: datetime(1970, 1, 2, tzinfo=UTC))
        assert invoke_cli("check").code == 2

    def test_hold_recorded_with_fast_clock_persists_after_undo_ahead(self, harness):
        harness.export_calendar().run_with_system_time("06-01", "record", "held", "--all")
        assert "stay on hold" in harness.run_with_system_time("01-27T21:00", *UNDO_AHEAD).out
        assert harness.get_due_label("01-28") == (3, "")
        assert harness.get_restore_points_summary("01-28").startswith("A 01-27")

    def test_hold_with_slow_clock_is_recorded_and_changes_no_past_day(self, harness):
        harness.record_after_backup_time("01-27", "done")
        assert harness.run_with_system_time("2020-01-01", "record", "held", "--all").code == 0
        assert harness.get_due_label("01-28") == (3, "")
        assert harness.get_label_sequence("01-26", "01-27", "01-28") == "E A"

    def test_backup_made_with_fast_clock_is_in_doubt_and_counts_as_newest(self, backup_harness):
        backup_harness.run_scheduled_custom_backups("01-05", "01-06").run_custom_backup(
            "03-02", backup_harness.harness.get_due_label("03-02")[1]
        )
        written_label, refusal = (
            backup_harness.get_day_records("03-02")[-1]["medium"],
            backup_harness.run_custom_backup("01-08", "C"),
        )
        assert refusal.code == 2
        assert backup_harness.get_custom_backup_dates("C") == []
        backup_harness.harness.run_with_system_time("01-08T20:00", *UNDO_AHEAD)
        write_decision = backup_harness.harness.run_with_system_time(
            "01-08T20:00", "today", "--loaded", written_label, "--format", "json"
        ).json["loaded"]
        assert written_label in get_labels_in_doubt(backup_harness.harness, "01-08T20:00")
        assert write_decision["code"] == "has-newest"
        assert backup_harness.run_custom_backup("01-08", written_label).code == 3
        assert backup_harness.run_custom_backup("01-08", "C").code == 0

    def test_accept_and_plain_undo_are_refused(self, harness):
        harness.record_after_backup_time("01-27", "done")
        assert [
            harness.run_with_system_time("01-20", *command.split()).code for command in ("accept --yes", "record undo")
        ] == [2, 2]

    def test_journal_created_with_fast_clock_is_usable_after_undo_ahead(self, harness):
        harness.run_with_system_time("2030-01-01", "today")
        harness.run_with_system_time("01-06", *UNDO_AHEAD)
        assert harness.run_with_system_time("01-06", "today", "--format", "label")[:2] == (0, "B\n")

    def test_now_option_before_first_plan_is_not_clock_skew(self, harness):
        assert harness.export_calendar("06-01").get_due_label("01-06") == (0, "B")


def test_nothing_is_approved_or_recorded_while_clock_is_behind(harness):
    harness.record_after_backup_time("01-27", "done", "A")
    initial_journal_bytes = harness.journal.read_bytes()
    for command in (["today", "--loaded", "A"], ["today", "--format", "label"], ["record", "tested", "A"]):
        result = harness.run_with_system_time("01-23T19:00", *command)
        assert result.code == 2
        assert "2026-01-27 21:00" in result.err
        assert "2026-01-23 19:00" in result.err
        assert result.err.count("Check the clock") == 1
    for command in ("today", "schedule", "media", "log", "restore-points"):
        result = harness.run_with_system_time("01-23T19:00", command)
        assert result.code == 0
        assert "Check the clock" in result.err
        assert "Load" not in result.out
    assert harness.run_with_system_time("01-23T19:00", "check").code == 2
    assert harness.journal.read_bytes() == initial_journal_bytes


def test_record_made_with_fast_clock_must_be_undone_first(harness):
    harness.record_after_backup_time("01-26", "done")
    refusal = harness.run_with_system_time("01-20T21:00", "record", "done")
    preview = harness.run_suggested_commands("01-20T21:00", refusal.err)
    assert refusal.code == 2
    assert "Mon 2026-01-26 done E" in harness.run_suggested_commands("01-20T21:00", preview.out).text
    harness.record_after_backup_time("01-20", "failed")
    assert harness.get_label_sequence("01-20", "01-26", "01-26") == "C C B A E"


@pytest.mark.parametrize("query_dates", [["01-12"], ["01-12", "01-21", "02-20"]])
def test_days_materialized_with_fast_clock_have_no_effect_after_undo_ahead(harness, query_dates):
    harness.export_calendar().write_config(closed="[2026-01-26]").run_with_system_time("03-01", "today")
    harness.run_with_system_time(query_dates[0], "record", "undo", "--ahead", "--yes")
    for now in query_dates:
        assert harness.run_with_system_time(now, "today").code == 0
    assert harness.get_label_sequence("01-23", "01-27", "04-01") == "A - E"


def test_days_missed_with_fast_clock_stay_voided(harness):
    harness.write_config(track_from="2026-01-20").export_calendar()
    harness.write_config(track_from="2026-01-21").run_with_system_time("01-27", "today")
    harness.write_config().run_with_system_time("01-12", "record", "undo", "--ahead", "--yes")
    harness.run_with_system_time("01-13", "today")
    initial_journal_bytes = harness.journal.read_bytes()
    assert harness.run_with_system_time("01-22", "today").err == ""
    assert harness.journal.read_bytes() == initial_journal_bytes
    assert harness.get_restore_points_summary("01-28").startswith("A 01-27, E 01-26")


def test_query_with_slow_clock_does_not_reopen_closed_day(harness):
    harness.write_config(closed="[2026-01-26]").export_calendar().write_config().run_with_system_time("01-28", "today")
    harness.run_with_system_time("01-12", "today")
    assert harness.get_restore_points_summary("01-28T13:00").startswith("E 01-27, A 01-23")


class TestUndoAhead:
    """`record undo --ahead` and its `--yes` option."""

    def test_last_backup_is_protected_and_all_restore_points_are_in_doubt(self, harness):
        harness.export_calendar().run_with_system_time("2027-02-12T21:00", "record", "done", "B")
        assert harness.run_with_system_time("02-12T22:00", *UNDO_AHEAD).code == 0
        assert all(point.doubt for point in harness.load_rotation("02-12T22:00").restore_points())
        assert get_label_at_system_time(harness, "02-13") == "A"

    def test_preview_lists_every_record_and_writes_nothing(self, harness):
        for day in harness.load_rotation().schedule("2026-01-05", "2026-02-03"):
            harness.load_rotation(f"{day.date}T21:00").record("done")
        initial_journal_bytes = harness.journal.read_bytes()
        preview = harness.run_with_system_time("2025-02-04", "record", "undo", "--ahead")
        assert len(re.findall(r"2026-\d\d-\d\d  done [A-E]", preview.out)) == 22
        assert not harness.load_rotation("2025-02-04").record("undo", ahead=True).saved
        assert harness.journal.read_bytes() == initial_journal_bytes

    def test_yes_option_is_refused_for_other_events(self, harness):
        assert harness.run_with_now_option("01-05T21:00", "record", "done", "--yes").code == 2
