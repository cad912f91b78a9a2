"""Locating the journal of a config: missing journals, rotation ids, symlinks, and copied or renamed configs."""

import os
import shutil
import sys

import pytest
from harness.cli_harness import invoke_cli
from harness.cli_queries import get_doubt_by_label, get_labels_in_doubt

requires_symlinks = pytest.mark.skipif(sys.platform == "win32", reason="needs links")


class TestConfigCopy:
    """An edited copy of the config, with the same `id`, in the directory of the original."""

    @pytest.fixture(params=["config.new", "try.toml"])
    def config_copy(self, harness, tmp_path, request, monkeypatch):
        """The path of a copy of the config that has the additional medium F."""
        harness.write_config(id='"x"').export_calendar()
        (tmp_path / request.param).write_text(harness.config.read_text().replace('"E"]', '"E", "F"]'))
        monkeypatch.setenv("HANOI_ROTATION_NOW", "2026-01-05T09:00")
        return tmp_path / request.param

    def test_copy_is_read_only(self, harness, config_copy):
        initial_journal_bytes = harness.journal.read_bytes()
        days = invoke_cli("--config", config_copy, "schedule", "--format", "json").json["days"]
        assert "F" in {day["medium"] for day in days}
        for command in ("today --loaded A", "record held A", "run --loaded A true", "accept --yes"):
            result = invoke_cli("--config", config_copy, *command.split())
            assert result.code == 2
            assert f"The live config is {harness.config}" in result.err
        assert harness.journal.read_bytes() == initial_journal_bytes
        assert harness.run_with_system_time("01-06", "today").err == ""
        assert len(list(config_copy.parent.glob("*.jsonl"))) == 1

    def test_copy_becomes_live_config_when_moved_to_its_path(self, harness, config_copy):
        config_copy.replace(harness.config)
        assert harness.run_with_system_time("01-05T09:00", "today", "--loaded", "A").code == 0


def test_rename_is_recorded_so_old_name_becomes_copy(harness, tmp_path):
    original_path = harness.export_calendar().config
    harness.config = original_path.rename(tmp_path / "config.conf")
    assert harness.run_with_system_time("01-06", "today", "--loaded", "B").code == 0
    harness.config = shutil.copy(harness.config, original_path)
    assert harness.run_with_system_time("01-06", "today", "--loaded", "B").code == 2


def test_config_deployed_without_journal_allows_first_backup(harness):
    harness.write_config(id='"x"')
    assert harness.run_with_system_time("01-05T20:00", "run", "--loaded", "A", "--", "true").code == 0
    assert get_labels_in_doubt(harness, "01-06") == set("BCDE")


@pytest.mark.skipif(os.name == "nt", reason="needs links")
@pytest.mark.parametrize("target_has_journal", [False, True])
def test_journal_is_next_to_symlink_unless_target_has_journal(harness, tmp_path, target_has_journal):
    (tmp_path / "release").mkdir()
    link_path, harness.config = harness.config, harness.config.rename(tmp_path / "release" / "site.toml")
    if target_has_journal:
        harness.export_calendar()
    link_path.symlink_to(harness.config)
    harness.config = link_path
    harness.record_event("01-27", "held", "--all")
    assert [path.parent for path in tmp_path.rglob("*.jsonl")] == [
        tmp_path / "release" if target_has_journal else tmp_path
    ]


def test_recover_refuses_config_of_other_rotation(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-05").harness.write_config(id='"another"').journal.unlink()
    assert (
        backup_harness.harness.run_with_system_time(
            "01-06", "recover", "--mount", backup_harness.get_disk_path("A")
        ).code
        == 2
    )
    assert not backup_harness.harness.journal.exists()


class TestMissingJournal:
    """A rotation whose journal is missing, unreachable or zero-filled."""

    @pytest.fixture(autouse=True, params=[None, '"the-office"'])
    def all_media_held(self, harness, request):
        """Record a hold on all media, in a config whose `id` is `request.param`."""
        self.raw_rotation_id = request.param
        harness.write_config(id=self.raw_rotation_id).export_calendar().record_event("01-27", "held", "--all")

    def get_refusal_message(self, harness):
        """Assert that `today --loaded A` exits with code 2, and return its standard error."""
        result = harness.run_with_system_time("01-27", "today", "--loaded", "A")
        assert result.code == 2
        return result.err

    def test_renamed_config_gets_hint_to_rename_journal(self, harness, tmp_path):
        harness.config = harness.config.rename(tmp_path / "tapes.toml")
        assert "rename the journal too" in self.get_refusal_message(harness)
        harness.journal.rename(tmp_path / "tapes.journal.jsonl")
        assert harness.get_due_label("01-27") == (3, "")

    def test_renamed_config_with_unapplied_start_edit_gets_hint_to_rename_journal(self, harness, tmp_path):
        harness.write_config(id=self.raw_rotation_id, start="2025-12-29")
        harness.config = harness.config.rename(tmp_path / "tapes.toml")
        assert "rename the journal too" in self.get_refusal_message(harness)

    @requires_symlinks
    def test_dangling_journal_symlink_is_refused(self, harness, tmp_path):
        harness.journal.unlink()
        harness.journal.symlink_to(tmp_path / "share" / "journal")
        assert "is a link" in self.get_refusal_message(harness)

    def test_journal_on_empty_mount_point_is_refused(self, harness, tmp_path):
        (tmp_path / "share").mkdir()
        assert "Mount its directory" in self.get_refusal_message(
            harness.write_config(id=self.raw_rotation_id, journal='"share/office.jsonl"')
        )

    @pytest.mark.parametrize("size", [0, 4096])
    def test_zero_filled_journal_is_refused_and_accept_leaves_media_in_doubt(self, harness, size):
        harness.journal.write_bytes(bytes(size))
        harness.run_suggested_commands("01-27", self.get_refusal_message(harness))
        assert get_doubt_by_label(harness, "01-28") == {"A": False, **dict.fromkeys("BCDE", True)}


def test_config_with_id_requires_journal_after_first_backup_day(harness):
    harness.write_config(id='"the-office"', track_from="2026-01-05")
    assert harness.run_with_now_option("01-05T23:00", "today").code == 0
    harness.run_suggested_commands("01-27", harness.run_with_now_option("01-27", "today").err)
    assert harness.get_due_label("01-27", "--loaded", "E") == (3, "")


def test_journal_adopts_first_id_and_refuses_another(harness):
    harness.export_calendar().write_config(id='"one"').run_with_system_time("01-06", "today")
    result = harness.write_config(id='"two"').run_with_system_time("01-06", "today")
    assert result.code == 2
    assert "another rotation" in result.text


def test_configs_with_same_stem_do_not_share_journal(harness, tmp_path):
    for file_name in ("tapes.mail", "tapes.files"):
        shutil.copy(harness.config, tmp_path / file_name)
    assert invoke_cli("--config", "tapes.mail", "--now", "2026-01-05T21:00", "record", "done").code == 0
    arguments = "--config", "tapes.files", "--now", "2026-01-05T21:00", "today", "--format", "label"
    refusal = invoke_cli(*arguments)
    assert refusal.code == 2
    (tmp_path / "tapes.files").write_text(f"{refusal.err.rpartition(': ')[2]}{harness.config.read_text()}")
    assert invoke_cli(*arguments).out == "A\n"
