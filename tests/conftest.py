import gc
import os
import shutil
import subprocess
import sys

import pytest
from harness.backup_harness import BackupHarness
from harness.cli_harness import CliHarness, build_environment
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


gc.set_threshold(100_000)  # similar to the CLI's setting
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # otherwise each subprocess recompiles the package
SLOWEST_MODULES = ("test_random_events", "test_soak")


def pytest_collection_modifyitems(items):
    """Sort the `items` of `SLOWEST_MODULES` first, so that no worker starts a slow test last."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST_MODULES)


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """Isolate each test from the developer's config, clock and terminal settings."""
    for name in ("HANOI_ROTATION_CONFIG", "HANOI_ROTATION_NOW", "NO_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "app"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", build_environment()["PATH"])
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def harness(tmp_path):
    return CliHarness(tmp_path)


@pytest.fixture
def no_fsync(monkeypatch):
    """Disable `fsync` and disk flushes, for tests that write thousands of records."""
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    monkeypatch.setattr("hanoi_rotation.system.disks.flush_filesystem", lambda mount_point: None)


@pytest.fixture
def backup_harness(harness, no_fsync, monkeypatch, tmp_path):
    if sys.platform == "win32":
        pytest.skip("needs links")
    (tmp_path / "password").write_text("open sesame")
    monkeypatch.setenv("RESTIC_PASSWORD_FILE", str(tmp_path / "password"))
    monkeypatch.setenv("BORG_PASSCOMMAND", f"cat '{tmp_path / 'password'}'")
    return BackupHarness(harness)


class TmpfsMounter:
    """A callable that mounts a size-limited tmpfs, on which writes fail with a real ENOSPC."""

    def __init__(self):
        self.mount_points = []

    def __call__(self, mount_point, size_kilobytes):
        mount_point.mkdir(exist_ok=True)
        command = ["mount", "-t", "tmpfs", "-o", f"size={size_kilobytes}k", "none", mount_point]
        if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
            pytest.skip("needs root, to mount a tmpfs")
        self.mount_points.append(mount_point)
        return mount_point

    def unmount(self, mount_point):
        self.mount_points.remove(mount_point)
        subprocess.run(["umount", "--lazy", mount_point], check=True)


@pytest.fixture
def tmpfs():
    mounter = TmpfsMounter()
    yield mounter
    for mount_point in mounter.mount_points[::-1]:
        mounter.unmount(mount_point)


@pytest.fixture
def mount_small_disks(backup_harness, tmpfs):
    """Return a function that remounts the disks with `labels` as tmpfs of `kilobytes`, and returns the harness."""

    def mount_disks(kilobytes, labels="ABCDE"):
        for label in labels:
            tmpfs(backup_harness.get_disk_path(label), kilobytes)
            backup_harness.create_labelled_disk(label)
        return backup_harness

    return mount_disks


@pytest.fixture
def install_program_shim(tmp_path, monkeypatch):
    """Return a function that shadows `program` on the PATH with the shell `script`.

    In `script`, `$real` is the path of the original program.
    """

    def install_shim(program, script):
        path = tmp_path / "bin" / program
        path.unlink(missing_ok=True)
        real_path = shutil.which(program)
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\nreal='{real_path}'\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
        return path

    return install_shim
