"""Flushing a file system."""

import os

from hanoi_rotation.system import disks


def test_flush_on_windows_includes_files_with_an_old_modification_time(tmp_path, monkeypatch):
    flushed_descriptors = []
    (tmp_path / "copied").touch()
    os.utime(tmp_path / "copied", (0, 0))
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32")
        patch.setattr("os.fsync", flushed_descriptors.append)
        disks.flush_filesystem(tmp_path)
    assert len(flushed_descriptors) == 1
