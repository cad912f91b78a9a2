"""Quoting of the commands that hints suggest."""

from hanoi_rotation.core.model.shell_commands import CommandFormatter


def test_hint_works_for_label_with_leading_dash_and_from_other_directory(harness, tmp_path, monkeypatch):
    harness.write_config(media=["A", "-1", "C"])
    hint = harness.record_event("01-08", "lost", "--", "-1").out
    monkeypatch.chdir(tmp_path.parent)
    harness.run_suggested_commands("01-08", hint)
    last_record = harness.run_with_now_option("01-08", "log", "--format", "json").json["records"][-1]
    assert (last_record["event"], last_record["medium"]) == ("replaced", "-1")


def test_powershell_command_uses_call_operator_for_quoted_program():
    command_formatter = CommandFormatter((r"C:\Program Files\hanoi-rotation.exe",), r"C:\a$b.toml", is_powershell=True)
    expected_command = r"""& "C:\Program Files\hanoi-rotation.exe" record lost "Mo 1" --config 'C:\a$b.toml'"""
    assert command_formatter.format_record_command("lost", "Mo 1") == expected_command
