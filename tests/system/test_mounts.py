"""Keeping autofs mount points open during a backup."""

import os
import threading
from pathlib import Path

import pytest

from hanoi_rotation.system import mounts
from hanoi_rotation.system.mounts import MountEntry


def is_directory_open(directory):
    """Return whether this process has an open file descriptor for `directory`."""
    return str(directory) in {os.path.realpath(descriptor_link) for descriptor_link in Path("/proc/self/fd").iterdir()}


class TestKeepAutomountsOpen:
    """`mounts.keep_automounts_open` with a mocked mount table."""

    @pytest.fixture
    def mount_table(self, monkeypatch):
        """The mutable list of `MountEntry` objects that `mounts.list_mounts` is patched to return."""
        if not Path("/proc/self/fd").is_dir():
            pytest.skip("needs Linux")
        monkeypatch.setattr(mounts, "list_mounts", lambda: mount_entries)
        mount_entries = []
        return mount_entries

    def test_requested_autofs_mount_points_are_open_inside_the_context(self, mount_table, tmp_path):
        directories = [tmp_path / relative_path for relative_path in ("share", "home/kim", "excluded", "plain")]
        for directory in directories:
            directory.mkdir(parents=True)
        mount_table += [
            MountEntry(str(tmp_path / relative_path), "", "autofs", "rw,direct")
            for relative_path in ("share", "excluded", "gone")
        ]
        mount_table += [
            MountEntry(str(tmp_path / "home"), "", "autofs", "rw,indirect"),
            MountEntry(str(directories[3]), "", "nfs", ""),
        ]
        with mounts.keep_automounts_open(lambda path: not path.endswith("excluded")):
            assert list(map(is_directory_open, directories)) == [True, True, False, False]
        assert not any(map(is_directory_open, directories))

    def test_unresponsive_share_times_out_without_blocking_the_backup(self, mount_table, backup_harness, monkeypatch):
        def block_scandir(path, original_scandir=os.scandir):
            if path == str(backup_harness.source / "unresponsive"):
                scandir_called_event.set()
                test_finished_event.wait()
            return original_scandir(path)

        scandir_called_event, test_finished_event = threading.Event(), threading.Event()
        mount_table.append(MountEntry(str(backup_harness.source / "unresponsive"), "", "autofs", "direct"))
        monkeypatch.setattr(os, "scandir", block_scandir)
        monkeypatch.setattr(mounts, "AUTOMOUNT_TIMEOUT_SECONDS", 0.05)
        try:
            assert (
                tuple(backup_harness.run_program_backup("01-05", "A")) == (0, "", "") and scandir_called_event.is_set()
            )
        finally:
            test_finished_event.set()
