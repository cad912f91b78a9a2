"""Questions about whether a backup was made, after a config edit or a clock correction."""

import pytest
from harness.cli_harness import extract_commands

QUESTION_ABOUT_B = "Was B written on Tue 2026-01-06?"


def extract_answer_commands(message, answer):
    """Return the lines of `message` that suggest `record {answer}`, where `answer` is "done" or "missed"."""
    return "\n".join(line for line in message.splitlines() if f"hanoi-rotation record {answer}" in line)


class TestRetroactivelyClosedDays:
    """B is written on 2026-01-06. An edit closes the next three days, and no command runs before 2026-01-12."""

    @pytest.fixture(autouse=True)
    def config_edit(self, harness):
        """Create the journal, and then add 2026-01-07 to 2026-01-09 to `closed`."""
        harness.export_calendar().write_config(closed="[{ from = 2026-01-07, to = 2026-01-09 }]")

    def test_each_day_has_done_and_missed_command(self, harness):
        commands = [
            " ".join(command[1:-2])
            for command in extract_commands(harness.run_with_system_time("01-12T09:00", "today").err)
        ]
        assert commands == [
            *("done A --date 2026-01-07", "missed --date 2026-01-07"),
            *("done C --date 2026-01-08", "missed --date 2026-01-08"),
            *("done A --date 2026-01-09", "missed --date 2026-01-09"),
        ]

    def test_answers_protect_newest_backup(self, harness):
        harness.run_suggested_commands(
            "01-12T09:00", extract_answer_commands(harness.run_with_system_time("01-12T09:00", "today").err, "missed")
        )
        assert tuple(harness.run_with_system_time("01-12T09:05", "today", "--format", "label")) == (0, "C\n", "")
        assert harness.get_restore_points_summary("01-12T09:05") == "B 01-06, A 01-05"

    def test_questions_are_repeated_for_unanswered_days(self, harness):
        harness.record_event("01-12T09:00", "missed", "--date", "2026-01-09")
        second_warning = harness.run_with_system_time("01-12T10:00", "today").err
        assert "Wed 2026-01-07?" in second_warning
        assert "Thu 2026-01-08?" in second_warning
        assert "Fri" not in second_warning

    def test_question_protects_medium_that_may_have_newest_backup(self, harness):
        assert harness.run_with_system_time("01-12T09:00", "today", "--format", "label")[:2] == (0, "C\n")

    def test_question_expires_after_later_day_ends_with_backup(self, harness):
        assert "Was A written" in harness.run_with_system_time("01-12T09:00", "today").err
        assert "Was A written" in harness.run_with_system_time("01-12T23:00", "today").err
        assert harness.run_with_system_time("01-13T09:00", "today").err == ""

    def test_question_does_not_expire_after_missed_day(self, harness):
        harness.record_after_backup_time("01-12", "missed")
        assert "Was A written" in harness.run_with_system_time("01-13T09:00", "today").err

    def test_days_without_effect_get_one_notice(self, harness):
        assert (
            "does not change Fri 2026-01-09 and 2 earlier days"
            in harness.run_with_system_time("01-14T09:00", "today").err
        )
        assert harness.run_with_system_time("01-14T09:01", "today").err == ""


class TestTodayClosedAfterBackup:
    """B is written at 20:00 on 2026-01-06. An edit closes that day, and `check` applies the edit at 21:00."""

    @pytest.fixture(autouse=True)
    def config_edit(self, harness):
        """Record the backup of 2026-01-05, add 2026-01-06 to `closed`, and apply that edit at 21:00 on 2026-01-06."""
        harness.export_calendar().record_after_backup_time("01-05", "done", "A")
        harness.write_config(closed="[2026-01-06]").run_with_system_time("01-06T21:00", "check")

    def test_today_and_check_repeat_question(self, harness):
        assert QUESTION_ABOUT_B in harness.run_with_system_time("01-07T09:00", "today").err
        check_result = harness.run_with_system_time("01-07T09:00", "check")
        assert check_result.code == 1
        assert "not known whether a backup was made on Tue 2026-01-06" in check_result.out
        assert QUESTION_ABOUT_B in check_result.err

    @pytest.mark.parametrize(("answer", "expected_label"), [("done", "A"), ("missed", "B")])
    def test_either_answer_resolves_question(self, harness, answer, expected_label):
        harness.run_suggested_commands(
            "01-07T09:00", extract_answer_commands(harness.run_with_system_time("01-07T09:00", "today").err, answer)
        )
        assert tuple(harness.run_with_system_time("01-07T09:05", "today", "--format", "label")) == (
            0,
            f"{expected_label}\n",
            "",
        )
        assert harness.run_with_system_time("01-07T09:05", "check").code == 0

    def test_day_stays_closed_after_missed(self, harness):
        harness.record_event("01-07T09:00", "missed", "--date", "2026-01-06")
        assert harness.get_schedule_days("01-06", "01-06", "01-08")[0]["status"] == "closed"

    def test_undoing_answer_reopens_question(self, harness):
        harness.record_event("01-07T09:00", "missed", "--date", "2026-01-06")
        harness.record_event("01-07T09:01", "undo")
        assert QUESTION_ABOUT_B in harness.run_with_system_time("01-07T09:05", "today").err


def test_missed_is_refused_for_closed_day_without_question(harness):
    result = harness.write_config(closed="[2026-01-06]").run_with_now_option(
        "01-07", "record", "missed", "--date", "2026-01-06"
    )
    assert result.code == 2
    assert "No backup was due" in result.err


def test_backup_at_moved_before_current_time_creates_question(harness):
    harness.export_calendar().write_config(backup_at='"12:30"').run_with_system_time("01-06T15:00", "check")
    question = harness.run_with_system_time("01-07T09:00", "today").err
    assert QUESTION_ABOUT_B in question
    harness.run_suggested_commands("01-07T09:00", extract_answer_commands(question, "missed"))
    assert harness.get_due_label("01-07T09:05") == (0, "B")  # A has the newest backup


def test_past_day_off_added_to_open_creates_question(harness):
    harness.export_calendar().write_config(open="[2026-01-10]")
    assert "Which medium was written on Sat 2026-01-10?" in harness.run_with_system_time("01-12T09:00", "today").err
    assert harness.get_label_sequence("01-09", "01-12", "01-12T09:05") == "A C"  # B may have been written on Saturday


def test_undo_ahead_creates_question_about_last_written_medium(harness):
    harness.export_calendar().write_config(closed="[2026-03-02]").run_with_system_time("01-12T20:00", "today")
    output = harness.run_with_system_time("01-06T09:00", "record", "undo", "--ahead", "--yes").out
    for message in (output, harness.run_with_system_time("01-06T09:05", "today").err):
        assert "Which medium was written on Mon 2026-01-05?" in message
    harness.record_event("01-06T09:10", "done", "B", "--date", "2026-01-05")
    assert tuple(harness.run_with_system_time("01-06T09:15", "today", "--format", "label")) == (0, "A\n", "")


@pytest.mark.parametrize("command", ["restore-points", "media", "schedule"])
def test_list_commands_repeat_open_question(harness, command):
    harness.export_calendar().write_config(closed="[2026-01-06]").run_with_system_time("01-06T21:00", "check")
    assert QUESTION_ABOUT_B in harness.run_with_system_time("01-07T09:00", command).err
