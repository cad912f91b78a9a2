"""Ownership and permissions of the journal, its lock file and exports, with several users."""

import os
import shutil
import subprocess
import sys

import pytest
from harness.cli_harness import CLI_COMMAND, build_environment
from harness.cli_queries import UNAPPLIED_EDIT_PHRASE


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("setpriv"), reason="needs setpriv")
class TestOtherUsers:
    @pytest.fixture(autouse=True)
    def root_privileges(self):
        if os.geteuid():
            pytest.skip("needs root, to act for other users")

    def run_unprivileged(self, now, *arguments):
        setpriv_prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner,-chown"]
        env = build_environment({"HANOI_ROTATION_NOW": f"2026-{now}"})
        return subprocess.run([*setpriv_prefix, *CLI_COMMAND, *arguments], capture_output=True, text=True, env=env)

    @pytest.mark.parametrize(("directory_mode", "journal_mode"), [(0o755, 0o644), (0o775, 0o664), (0o1777, 0o664)])
    def test_journal_inherits_owner_and_group_of_directory(self, harness, tmp_path, directory_mode, journal_mode):
        os.chown(tmp_path, 1234, 4321)
        tmp_path.chmod(directory_mode)
        file_stat = harness.export_calendar().journal.stat()
        assert (file_stat.st_uid, file_stat.st_gid, file_stat.st_mode & 0o777) == (1234, 4321, journal_mode)

    def test_edit_is_not_applied_without_write_permission(self, harness, tmp_path):
        os.chown(tmp_path, 1234, 1234)
        tmp_path.chmod(0o755)
        assert self.run_unprivileged("01-07", "today", "--format", "label").stdout == "A\n"
        harness.export_calendar().write_config(closed="[2026-01-07]")
        result = self.run_unprivileged("01-07", "today", "--format", "label")
        assert result.stdout == "A\n"
        assert UNAPPLIED_EDIT_PHRASE in result.stderr

    def test_inaccessible_directory_is_not_treated_as_empty_journal(self, harness, tmp_path):
        (tmp_path / "private").mkdir(0o700)
        os.chown(tmp_path / "private", 1234, 1234)
        harness.write_config(journal='"private/office.jsonl"')
        result = self.run_unprivileged("01-27", "today", "--loaded", "A")
        assert result.returncode == 2
        assert "Cannot read" in result.stderr

    def test_lock_file_of_other_user_in_sticky_directory_is_usable(self, harness, tmp_path):
        tmp_path.chmod(0o1777)
        harness.record_after_backup_time("01-05", "done")
        os.chown(tmp_path / "config.journal.jsonl.lock", 1234, 1234)
        assert self.run_unprivileged("01-06T21:00", "record", "done").returncode == 0

    def test_export_preserves_group_of_replaced_file(self, harness, tmp_path):
        (tmp_path / "wall.html").touch(0o640)
        os.chown(tmp_path / "wall.html", 1234, 33)
        assert harness.run_with_system_time("01-05", "schedule", "-o", "wall.html").code == 0
        file_stat = (tmp_path / "wall.html").stat()
        assert (file_stat.st_uid, file_stat.st_gid, file_stat.st_mode & 0o777) == (1234, 33, 0o640)
