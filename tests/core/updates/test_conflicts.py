"""Config edits that would change past days, and the hints that resolve them."""

import re
from textwrap import dedent

import pytest
from harness.cli_queries import UNAPPLIED_EDIT_PHRASE

THREE_LABEL_ARCHIVE_CONFIG = '[[archive]]\nevery = "month"\nmedia = ["M1", "M2", "M3"]\n'


def extract_config_blocks(warning):
    """Return each indented block of TOML in `warning`, dedented."""
    return [dedent(block) for block in re.findall(r"(?:^    (?:\[\[.*|\w+ = .*)\n)+", warning, re.MULTILINE)]


@pytest.mark.parametrize(
    ("config_keys", "revert_hint", "change_hint"),
    [
        ({"media": list("ABCDEF")}, 'media = ["A", "B", "C", "D", "E"]', '"E", "F"]'),
        ({"days": '"daily"'}, 'days = "Mon-Fri"', 'from = 2026-01-13 days = "daily"'),
        ({"start": "2026-01-06"}, "start = 2026-01-05", "new rotation"),
        ({"first_number": 0}, "first_number = 1", "new rotation"),
        ({"tables": "[archive]\nevery = 'year'"}, "Delete any [[archive]] tables.", 'archive = { every = "year"'),
        (
            {"tables": "[[change]]\nfrom = 2026-01-08\ndays = 'Fri'"},
            "Remove the [[change]] from 2026-01-08",
            "[[change]]",
        ),
    ],
)
def test_edit_that_would_change_past_days_is_not_applied(harness, config_keys, revert_hint, change_hint):
    harness.record_after_backup_time("01-09", "done")
    initial_journal_bytes = harness.journal.read_bytes()
    harness.write_config(**config_keys)
    for command in (["today"], ["media"], ["log"], ["restore-points"], ["schedule"]):
        result = harness.run_with_system_time("01-12T21:00", *command)
        assert result.code == 0
        assert UNAPPLIED_EDIT_PHRASE in result.err
    assert revert_hint in result.text
    assert change_hint in result.text
    assert harness.journal.read_bytes() == initial_journal_bytes
    assert harness.get_label_sequence("01-05", "01-14", "01-12T21:00") == "A B A C A B A D"


def test_equivalent_and_future_edits_are_applied(harness):
    harness.record_after_backup_time("01-09", "done")
    harness.write_config("[[change]]\nfrom = 2026-01-12\ndays = 'Tue'", days='"weekdays"', media=list("abcde"))
    harness.export_calendar("01-10")
    harness.record_after_backup_time("01-13", "done")
    assert harness.get_restore_points_summary("01-14") == "b 01-13, a 01-09, c 01-08"
    assert "days = " in harness.write_config().run_with_now_option("01-14", "schedule").err


def test_hint_for_label_added_to_reused_archive_list_resolves_conflict(harness):
    harness.write_config(THREE_LABEL_ARCHIVE_CONFIG).export_calendar()
    warning = (
        harness.write_config(THREE_LABEL_ARCHIVE_CONFIG.replace('"M3"', '"M3", "M4"'))
        .run_with_system_time("03-10", "today")
        .err
    )
    assert "Delete any [[archive]] tables, and put this back at the end of the config:" in warning
    assert (
        harness.write_config("".join(extract_config_blocks(warning))).run_with_system_time("03-10", "today").err == ""
    )
    archive_labels = [day["medium"] for day in harness.get_schedule_days("01-05", "05-31", "03-11") if day["archive"]]
    assert archive_labels == ["M1", "M2", "M3", "M4", "M1"]


def test_suggested_date_differs_from_existing_change(harness):
    existing_change = "[[change]]\nfrom = 2026-03-10\npostpone = true\n"
    harness.write_config(existing_change).export_calendar()
    warning = (
        harness.write_config(existing_change, media=list("ABCDEF")).run_with_system_time("03-10T09:00", "today").err
    )
    assert (
        harness.write_config(existing_change + extract_config_blocks(warning)[-1])
        .run_with_system_time("03-10T09:05", "today")
        .err
        == ""
    )
    assert "F" in harness.get_label_sequence("03-10", "06-30", "03-10T09:10")


def test_hint_shows_deleted_change_in_full(harness):
    harness.write_config('[[change]]\nfrom = 2026-02-02\ndays = "daily"\n').export_calendar()
    warning = harness.write_config().run_with_system_time("03-10T09:00", "today").err
    assert (
        harness.write_config(extract_config_blocks(warning)[0]).run_with_system_time("03-10T09:05", "today").err == ""
    )


@pytest.mark.parametrize("has_records", [False, True])
def test_backdated_change_is_applied_if_no_past_day_differs(harness, has_records):
    harness.export_calendar()
    if has_records:
        harness.record_after_backup_time("03-09", "done", "C")  # B was due
    warning = harness.write_config(media=list("ABCDEF")).run_with_system_time("03-10T09:00", "today").err
    harness.write_config(extract_config_blocks(warning)[-1])
    assert tuple(harness.run_with_system_time("03-11T09:00", "today", "--format", "label")) == (0, "E\n", "")
    assert "F" in harness.get_label_sequence("03-11", "06-30", "03-11T09:10")


@pytest.mark.parametrize("change_line", ['media = ["A", "B", "C", "D", "E", "F"]', 'days = "daily"'])
def test_backdated_change_is_not_applied_if_past_day_differs(harness, change_line):
    harness.export_calendar().write_config(f"[[change]]\nfrom = 2026-02-13\n{change_line}")  # F is due on the 17th
    result = harness.run_with_system_time("02-18T09:00", "today", "--format", "label")
    assert result.code == 3
    assert UNAPPLIED_EDIT_PHRASE in result.err


def test_backdated_change_is_not_applied_if_recorded_day_had_other_medium_due(harness):
    harness.export_calendar().record_after_backup_time("02-17", "done", "E")
    harness.write_config('[[change]]\nfrom = 2026-02-13\nmedia = ["A", "B", "C", "D", "E", "F"]')
    assert UNAPPLIED_EDIT_PHRASE in harness.run_with_system_time("02-18T09:00", "today").err


def test_medium_added_after_trial_period_is_not_applied_and_hint_shows_change(harness):
    harness.export_calendar().write_config(media=list("ABCDEF"))
    result = harness.run_with_system_time("06-01", "schedule")
    assert result.code == 0
    assert '[[change]] from = 2026-06-01 media = ["A", "B", "C", "D", "E", "F"]' in result.text


def test_edit_to_active_change_is_not_applied(harness):
    format_change = "[[change]]\nfrom = 2026-02-02\nmedia = {}".format
    harness.write_config(format_change(list("ABCDEF"))).export_calendar().write_config(format_change(list("BACDEF")))
    assert UNAPPLIED_EDIT_PHRASE in harness.run_with_system_time("03-03", "today").err
    assert harness.get_label_sequence("03-02", "03-02", "03-03") == "A"


class TestBackdatedChange:
    """A [[change]] that is added after its `from` date, so that the medium with the newest backup is unknown."""

    @pytest.fixture(autouse=True)
    def backdated_change(self, harness):
        """Create the journal, and then add a [[change]] that replaces A with F from 2026-01-21."""
        harness.export_calendar().write_config(f"[[change]]\nfrom = 2026-01-21\nmedia = {list('FBCDE')}")

    @pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning")
    def test_no_medium_is_approved(self, harness):
        for options in ([], ["--loaded", "A"], ["--loaded", "A", "--or-append"]):
            assert harness.get_due_label("01-27", *options) == (3, "")
        assert harness.load_rotation("01-27").may_write().code == "newest-unknown"
        assert harness.run_with_now_option("01-27", "check").code == 2

    @pytest.mark.parametrize(("written_label", "expected_label"), [("E", "A"), ("A", "E"), ("F", "E")])
    def test_recording_last_backup_resumes_approval(self, harness, written_label, expected_label):
        harness.record_event("01-27", "done", written_label, "--date", "2026-01-26")
        assert harness.get_due_label("01-27") == (0, expected_label)

    def test_recording_backup_before_change_does_not_resume_approval(self, harness):
        harness.record_event("01-27", "done", "C", "--date", "2026-01-20")
        assert harness.get_due_label("01-27") == (3, "")

    def test_done_requires_label(self, harness):
        assert "Give the label" in harness.run_with_now_option("01-27T21:00", "record", "done").err

    def test_removing_change_resumes_approval(self, harness):
        assert harness.write_config().get_due_label("01-27") == (0, "A")

    def test_accepting_change_resumes_approval(self, harness):
        assert harness.run_with_system_time("01-27", "accept", "--yes").code == 0
        assert harness.get_due_label("01-27") == (0, "F")
