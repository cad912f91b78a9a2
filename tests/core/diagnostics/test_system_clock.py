"""The message about a time that is before the journal's last record."""

import pytest


@pytest.mark.parametrize("command", [["media"], ["record", "tested", "A"], ["today", "--loaded", "A"]])
def test_now_option_is_named_as_cause_and_suggested_commands_run(harness, command):
    harness.record_after_backup_time("01-27", "done")
    message = harness.run_with_now_option("01-20", *command).err
    assert "--now 2026-01-20 12:00 is before" in message
    assert "media --on 2026-01-20" in message
    assert "clock" not in message
    assert "--ahead" not in message
    assert harness.run_suggested_commands("01-28", message).err == ""
