"""Config edits that are applied to a running rotation: their effective time, the trial period and reverts."""

import re
import sys
from datetime import date

import holidays
import pytest
from harness.cli_harness import extract_commands, run_cli_subprocess
from harness.cli_queries import UNAPPLIED_EDIT_PHRASE, get_label_at_system_time, get_labels_in_doubt
from harness.sample_inputs import MONTHLY_ARCHIVE_CONFIG, SIX_LABELS, format_monthly_archive_config

from hanoi_rotation.system import public_holidays

MONTH_END_DATES = "[2026-01-29, 2026-01-30]"


def patch_holidays_package(monkeypatch, version, day):
    """Make the holidays package report `version`, and `day` as the only holiday of each year."""
    monkeypatch.setattr(public_holidays.InstalledHolidayProvider, "version", version)
    monkeypatch.setattr(
        public_holidays.InstalledHolidayProvider, "get_holidays", lambda _, region, year: {day.replace(year): "Feast"}
    )


def test_past_closed_day_persists_after_removal_from_config(harness):
    harness.write_config(closed="[2026-01-26]").export_calendar().write_config()
    assert "does not change Mon 2026-01-26" in harness.run_with_system_time("01-28", "restore-points").err
    assert harness.get_restore_points_summary("01-28").startswith("E 01-27, A 01-23")


def test_closed_day_added_retroactively_gets_record_hint(harness):
    harness.export_calendar().write_config(closed="[2026-01-26]")
    notice = harness.run_with_system_time("01-28", "today").err
    assert harness.get_restore_points_summary("01-28").startswith("A 01-27, E 01-26")
    harness.run_suggested_commands("01-28", notice)
    assert harness.get_restore_points_summary("01-28").startswith("A 01-27, B 01-22")


def test_archive_moved_to_past_day_is_made_on_next_open_day(harness):
    harness.write_config(MONTHLY_ARCHIVE_CONFIG, start="2026-01-07").export_calendar()
    harness.write_config(MONTHLY_ARCHIVE_CONFIG, start="2026-01-07", closed=MONTH_END_DATES).run_with_system_time(
        "01-29T08:00", "restore-points"
    )
    assert harness.get_restore_points_summary("01-29").startswith("E 01-28")
    assert "ARCHIVE" not in harness.get_restore_points_summary("01-29")
    assert harness.get_due_label("02-02") == (0, "ARCHIVE-2026-01")
    assert harness.get_schedule_days("01-28", "01-28", "02-02")[0]["regular"]


@pytest.mark.parametrize(
    ("label_pattern", "expected_label"), [("ARCHIVE-%Y-%m", "ARCHIVE-2026-01"), ("A-%F", "A-2026-01-28")]
)
def test_written_archive_is_not_repeated_after_edit(harness, label_pattern, expected_label):
    tables = f'{MONTHLY_ARCHIVE_CONFIG}label = "{label_pattern}"'
    harness.write_config(tables, start="2026-01-07", closed=MONTH_END_DATES).export_calendar()
    harness.write_config(tables, start="2026-01-07").run_with_system_time("01-29T08:00", "today")
    result = harness.run_with_system_time("01-30", "today", "--loaded", expected_label)
    assert result.code == 3
    assert "2026-01-28" in result.out
    assert harness.get_label_sequence("01-29", "01-30", "01-30") == "E B"


@pytest.mark.parametrize("first_command", [["record", "tested", "A"], ["media"]])
def test_missed_day_stays_missed_when_track_from_changes(harness, first_command):
    harness.write_config(track_from="2026-01-05").record_scheduled_backups("01-05", "01-23")
    harness.run_with_system_time("01-27", *first_command)
    assert (
        harness.write_config(track_from="2026-01-27").run_with_system_time("01-27", "today", "--loaded", "A").code == 3
    )
    assert harness.get_schedule_days("01-26", "01-26", "01-27")[0]["status"] == "missed"


def test_only_newer_holidays_package_counts_as_edit(harness, monkeypatch):

    def get_closed_dates(now):
        harness.run_with_system_time(now, "today")
        return [day["date"] for day in harness.get_schedule_days("01-05", "2028-12-31", now) if day["closure"]]

    patch_holidays_package(monkeypatch, "0.99", date(2026, 3, 2))
    harness.write_config(holidays='"TH"').export_calendar()
    patch_holidays_package(monkeypatch, "0.111", date(2026, 3, 3))
    assert get_closed_dates("2027-01-05") == ["2026-03-02", "2027-03-03", "2028-03-03"]
    patch_holidays_package(monkeypatch, "0.99", date(2026, 3, 2))
    initial_journal_bytes = harness.journal.read_bytes()
    assert get_closed_dates("2027-01-06") == ["2026-03-02", "2027-03-03", "2028-03-03"]
    assert harness.journal.read_bytes() == initial_journal_bytes


def test_later_backup_at_on_first_day_of_change_keeps_day_assumed(harness):
    change_table = "[[change]]\nfrom = 2026-01-12\nmedia = ['A', 'B', 'C']"
    harness.write_config(change_table).record_event("01-12T20:10", "tested", "A")
    harness.write_config(change_table, backup_at='"22:00"').record_event("01-12T21:00", "tested", "C")
    assert harness.get_today_json("01-12T21:00")["status"] == "assumed"
    assert harness.run_with_system_time("01-13", "record", "undo").code == 0
    assert harness.get_due_label("01-13") == (
        0,
        "A",
    )


def test_backup_at_edit_does_not_reorder_late_record(harness):
    harness.record_after_backup_time("01-26", "lost", "E")
    harness.record_event("01-27", "done", "E", "--date", "2026-01-26")
    harness.write_config(backup_at='"23:00"').run_with_system_time("01-27", "today")
    assert harness.get_restore_points_summary("01-27").startswith("A 01-23")


def test_timezone_edit_does_not_return_to_previous_day(harness):
    harness.write_config(timezone='"Pacific/Auckland"').export_calendar()
    harness.write_config(timezone='"America/Los_Angeles"').run_with_system_time("01-27T09:00+13:00", "today")
    assert harness.run_with_system_time("01-27T09:05+13:00", "today", "--loaded", "E").code == 3


@pytest.mark.skipif(sys.platform == "win32", reason="TZ is not used here")
def test_rotation_without_timezone_keeps_initial_host_timezone(harness):
    harness.write_config(timezone=None)
    run_cli_subprocess("today", env={"TZ": "Pacific/Auckland", "HANOI_ROTATION_NOW": "2026-01-05T08:00+13:00"})
    result = run_cli_subprocess("today", "--loaded", "E", env={"TZ": "UTC", "HANOI_ROTATION_NOW": "2026-01-26T19:00Z"})
    assert (result.code, result.err) == (3, "")


def test_edit_that_closes_today_applies_until_today_has_record(harness):
    harness.export_calendar().write_config(closed="[2026-01-07]")
    result = harness.run_with_system_time("01-07T20:00", "today", "--format", "label")
    assert result.code == 1
    assert "record done A --date 2026-01-07" in result.err
    harness.record_after_backup_time("01-08", "done")
    assert harness.write_config(closed="[2026-01-08]").get_today_json("01-08T22:00")["number"] == 4
    assert harness.get_today_json("01-08T22:00")["regular"]


@pytest.mark.parametrize("track_from", [None, "2026-01-29"])
@pytest.mark.parametrize(("now", "expected_label"), [("01-29T19:00", "ARCHIVE-2026-01"), ("01-29T20:30", "A")])
def test_edit_after_backup_at_does_not_change_todays_medium(harness, now, expected_label, track_from):
    harness.write_config(MONTHLY_ARCHIVE_CONFIG, track_from=track_from).export_calendar()
    harness.write_config(MONTHLY_ARCHIVE_CONFIG, track_from=track_from, closed="[2026-01-30]").run_with_system_time(
        now, "today"
    )
    assert harness.get_today_json("01-29T21:00")["medium"] == expected_label


def test_edit_that_opens_today_after_backup_at_gets_record_hint(harness):
    harness.write_config(closed="[2026-01-07]").export_calendar()
    question = harness.write_config().run_with_system_time("01-07T22:00", "today").err
    harness.run_suggested_commands("01-07T22:00", question.partition("If nothing was written")[2])
    assert harness.get_restore_points_summary("01-08") == "B 01-06, A 01-05"


def test_edits_replace_plan_only_during_trial_period(harness):
    harness.export_calendar("06-01T08:00").write_config(media=list("ABC"))
    result = harness.run_with_system_time("06-01T19:00", "today")
    assert result.code == 0
    assert "changes past days, from Wed 2026-01-14" in result.err
    assert (
        "That is allowed until Sun 2026-06-14"
        in harness.write_config().run_with_system_time("06-01T20:00", "today").err
    )
    assert UNAPPLIED_EDIT_PHRASE in harness.write_config(media=list("ABC")).run_with_system_time("06-15", "today").err


class TestTrialPeriod:
    """Config edits in the trial period, during which an edit replaces the saved plan."""

    def test_edit_replaces_plan_and_newest_backup_stays_protected(self, harness):
        result = (
            harness.export_calendar().write_config(media=list("BACDE")).run_with_system_time("01-12T09:00", "schedule")
        )
        assert result.code == 0
        assert "replaces the schedule" in result.err
        assert get_labels_in_doubt(harness, "01-12") == set("ABCDE")
        assert harness.get_due_label("01-12", "--loaded", "A") == (
            3,
            "",
        )  # A is due in the new plan, but has Friday's backup
        assert harness.get_label_sequence("01-14", "01-19", "01-12") == "D B A B"
        assert "B" not in get_labels_in_doubt(harness, "01-16")

    def test_edit_that_changes_no_past_day_leaves_no_medium_in_doubt(self, harness):
        harness.export_calendar().write_config(media=SIX_LABELS).run_with_system_time("01-12", "today")
        assert (get_labels_in_doubt(harness, "01-12"), harness.get_label_sequence("02-17", "02-17", "01-12")) == (
            set(),
            "F",
        )

    @pytest.mark.parametrize("now", ["01-12", "01-19"])
    def test_trial_period_ends_after_record_or_fourteen_days(self, harness, now):
        harness.export_calendar()
        if now == "01-12":
            harness.record_after_backup_time("01-06", "done")
        assert UNAPPLIED_EDIT_PHRASE in harness.write_config(media=SIX_LABELS).run_with_system_time(now, "today").err

    def test_recreated_journal_has_no_trial_period(self, harness):
        harness.write_config(id='"x"').run_with_system_time("01-27", "accept", "--yes")
        assert (
            UNAPPLIED_EDIT_PHRASE
            in harness.write_config(id='"x"', media=SIX_LABELS).run_with_system_time("01-28", "today").err
        )

    def test_edit_first_applied_at_backup_at_protects_newest_backup(self, harness):
        harness.export_calendar().write_config(media=list("BACDE"))
        assert [get_label_at_system_time(harness, f"01-{day}T20:00") for day in ("12", "13", "14")] == ["B", "A", "D"]

    def test_medium_renamed_after_todays_backup_is_protected(self, harness):
        harness.export_calendar().write_config(media=["A", "Blue", "C", "D", "E"])
        assert extract_commands(harness.run_with_system_time("01-12T22:00", "today").err) == []
        assert harness.get_due_label("01-13", "--loaded", "Blue") == (3, "")

    def test_newest_backup_is_protected_if_journal_was_created_at_backup_at(self, harness):
        assert get_label_at_system_time(harness, "01-05T20:00") == "A"
        assert get_label_at_system_time(harness.write_config(media=list("BACDE")), "01-06T20:00") == "B"

    def test_archive_list_in_use_is_not_replaced(self, harness):
        harness.write_config(format_monthly_archive_config(["M1", "M2"]), start="2026-01-26").export_calendar(
            "01-26T08:00"
        )
        assert (
            UNAPPLIED_EDIT_PHRASE
            in harness.write_config(format_monthly_archive_config(["M2", "M1"]), start="2026-01-26")
            .run_with_system_time("02-02", "today")
            .err
        )


class TestRevertedEdit:
    """Config edits that a later edit reverts."""

    def test_edit_reverted_on_same_day_has_no_effect(self, harness):
        expected_summary = harness.export_calendar().get_restore_points_summary("01-27T09:00")
        harness.write_config(backup_at='"08:00"').run_with_system_time("01-27T09:10", "today")
        harness.write_config().run_with_system_time("01-27T10:10", "today")
        assert harness.get_restore_points_summary("01-27T10:20") == expected_summary

    @pytest.mark.parametrize(("has_record", "revert_time"), [(True, "10:10"), (False, "20:10")])
    def test_edit_is_not_voided_after_record_or_backup_at(self, harness, has_record, revert_time):
        harness.export_calendar().write_config(backup_at='"08:00"').run_with_system_time("01-27T09:10", "today")
        if has_record:
            harness.record_event("01-27T09:20", "tested", "E")
        harness.write_config().run_with_system_time(f"01-27T{revert_time}", "today")
        assert '"void"' not in harness.journal.read_text()

    def test_edit_that_skipped_yearly_archive_gets_warning(self, harness):
        def configure_closed_range(year):
            return harness.write_config(
                '[archive]\nevery = "year"', closed=f"[{{ from = 2026-03-25, to = {year}-03-30 }}]"
            )

        configure_closed_range(2026).export_calendar()
        configure_closed_range(2027).run_with_system_time("03-24", "today")
        for now, command in (("03-25", "today"), ("11-02", "schedule")):
            assert (
                "Thu 2026-12-31 has no archive" in configure_closed_range(2026).run_with_system_time(now, command).err
            )

    def test_hint_for_mistyped_id_preserves_records(self, harness):
        harness.write_config(id='"off"').export_calendar().record_event("01-27", "held", "--all")
        suggested_id = re.search(
            'id = (".*")', harness.write_config(id='"office"').run_with_system_time("01-27", "today").err
        )[1]
        assert harness.write_config(id=suggested_id).get_due_label("01-27") == (3, "")


def test_edit_timestamp_is_never_before_last_record(harness):
    harness.record_event("01-27T21:00", "tested", "A")
    harness.write_config(closed="[2026-01-28]").run_with_system_time("01-27T09:00", "today")
    assert '"at":"2026-01-27T21:00:00+01:00"' in harness.journal.read_text().splitlines()[-1]


def test_journal_stores_holidays_package_version(harness):
    harness.write_config(holidays='"US"').export_calendar()
    assert f'"package":"{holidays.__version__}"' in harness.journal.read_text()
