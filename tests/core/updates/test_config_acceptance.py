"""`accept` replaces the saved plan and protects the newest backup."""

import pytest
from harness.cli_harness import extract_commands
from harness.cli_queries import extract_change_table, get_label_at_system_time, get_labels_in_doubt
from harness.sample_inputs import format_monthly_archive_config


def test_accept_previews_changes_and_writes_only_with_yes(harness):
    harness.write_config(closed="[2026-01-06]").export_calendar().record_after_backup_time("01-20", "done", "E")
    harness.write_config(media=list("BACDE"))
    initial_journal_bytes = harness.journal.read_bytes()
    preview = harness.run_with_system_time("01-22", "accept", "--newest", "B")
    assert "No longer listed: the backup of Wed 2026-01-21, on A" in preview.out
    assert harness.journal.read_bytes() == initial_journal_bytes
    harness.run_suggested_commands("01-22", preview.out)
    assert harness.get_label_sequence("01-05", "01-07", "01-22") == "B - A"
    assert harness.get_restore_points_summary("01-22").startswith("B 01-21, E 01-20")
    assert harness.run_with_system_time("01-22", "log", "--format", "json").json["records"][-1]["event"] == "accept"


class TestAccept:
    """`accept --yes` and `--newest` after a config edit that changes past days."""

    @pytest.mark.parametrize("edited_keys", [{"media": list("BACDE")}, {"days": '"Tue-Fri"'}])
    @pytest.mark.parametrize("now", ["01-22T09:00", "01-22T20:30"])
    def test_accept_requires_and_protects_newest_backup(self, harness, edited_keys, now):
        harness.export_calendar().write_config(**edited_keys)
        initial_journal_bytes = harness.journal.read_bytes()
        assert harness.run_with_system_time(now, "accept", "--format", "json").json["needs_newest"]
        refusal = harness.run_with_system_time(now, "accept", "--yes")
        assert refusal.code == 2
        assert "--newest LABEL" in refusal.err
        assert harness.journal.read_bytes() == initial_journal_bytes

        harness.run_suggested_commands(now, harness.run_with_system_time(now, "accept", "--newest", "a").out)
        todays_label = get_label_at_system_time(harness, "01-22T21:00")
        assert todays_label not in ("A", "")
        assert get_label_at_system_time(harness, "01-23T21:00") not in (todays_label, "")

    def test_newest_option_that_contradicts_config_leaves_media_in_doubt(self, harness):
        harness.export_calendar().write_config(media=list("BACDE")).run_with_system_time(
            "01-22", "accept", "--yes", "--newest", "A"
        )
        assert get_labels_in_doubt(harness, "01-22") == set("ABCD")

    def test_archive_on_missed_day_of_new_plan_is_not_due_again(self, harness):
        harness.write_config(
            format_monthly_archive_config(["M1", "M2"]), track_from="2026-01-05"
        ).record_after_backup_time("01-30", "done", "M1")
        harness.write_config(
            format_monthly_archive_config(["M1", "M2"]), track_from="2026-01-05", days='"Mon-Thu, Sat"'
        )
        assert harness.run_with_system_time("02-02", "accept", "--yes").code == 0
        harness.record_after_backup_time("02-02", "done", "A")
        assert get_label_at_system_time(harness, "02-03") not in ("M1", "")

    def test_todays_backup_can_be_newest(self, harness):
        harness.export_calendar().write_config(media=list("BACDE"))
        assert harness.run_with_system_time("01-22T22:00", "accept", "--yes", "--newest", "B").code == 0
        assert harness.get_today_json("01-22T22:00")["medium"] == "B"
        assert get_label_at_system_time(harness, "01-23") == "A"

    def test_newest_option_is_not_required_if_last_backup_is_recorded(self, harness):
        harness.export_calendar().record_after_backup_time("01-21", "done", "A")
        assert harness.write_config(media=list("BACDE")).run_with_system_time("01-22", "accept", "--yes").code == 0
        assert harness.get_due_label("01-22", "--loaded", "A") == (3, "")

    @pytest.mark.parametrize(
        ("newest_label", "expected_cause"), [("Z", "no medium 'Z'"), ("C", "record of a newer backup, on A")]
    )
    def test_unknown_or_contradicted_newest_label_is_refused(self, harness, newest_label, expected_cause):
        harness.export_calendar().record_after_backup_time("01-21", "done", "A")
        result = harness.write_config(media=list("BACDE")).run_with_system_time(
            "01-22", "accept", "--yes", "--newest", newest_label
        )
        assert result.code == 2
        assert expected_cause in result.err

    def test_removing_label_with_records_requires_change(self, harness):
        mistyped_labels = ["A", "B", "C", "D", "Tpae"]
        harness.write_config(media=mistyped_labels).export_calendar().record_after_backup_time("01-26", "done")
        harness.write_config(media=["A", "B", "C", "D", "Tape"])
        assert extract_commands(harness.run_with_system_time("01-27", "today").err) == []
        refusal = harness.run_with_system_time("01-27", "accept", "--yes")
        assert refusal.code == 2
        assert "it removes Tpae" in refusal.err
        harness.write_config(extract_change_table(refusal.err), media=mistyped_labels)
        assert harness.get_due_label("01-27", "--loaded", "Tape") == (3, "")

    def test_editing_archive_list_in_use_requires_change(self, harness):
        harness.write_config(format_monthly_archive_config(["M1", "M2", "M3"])).export_calendar()
        refusal = harness.write_config(format_monthly_archive_config(["M1", "M2", "M3", "M4"])).run_with_system_time(
            "05-06", "accept", "--yes"
        )
        assert refusal.code == 2
        assert "list of archives" in refusal.err
        harness.write_config(
            format_monthly_archive_config(["M1", "M2", "M3"]) + extract_change_table(refusal.err)
        ).run_with_system_time("05-06", "today")
        assert get_label_at_system_time(harness, "05-29") == "M4"

    def test_archive_is_not_made_twice(self, harness):
        harness.write_config(format_monthly_archive_config(["M1", "M2"]), days='"Sun-Thu"').export_calendar()
        harness.write_config(format_monthly_archive_config(["M1", "M2"]), days='"daily"')
        assert harness.run_with_system_time("01-30", "accept", "--yes", "--newest", "M1").code == 0
        assert "M1" not in harness.get_label_sequence("01-30", "02-27", "01-30")
