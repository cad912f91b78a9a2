import importlib
import shutil
import subprocess
from pathlib import Path

import pytest

from hanoi_rotation.system import mounts


@pytest.fixture
def automounted_share(backup_harness, tmpfs, install_program_shim, monkeypatch):
    """Yield the mount point of a simulated autofs share inside the source directory.

    The share is unmounted before each backup program starts, unless a file descriptor keeps it busy.
    """
    autofs_module = importlib.import_module("harness.fake_autofs")  # imported late: its audit hook cannot be removed
    export_directory = tmpfs(backup_harness.directory / "the nas", 1000)
    mount_point = backup_harness.source / "nas"
    startup_directory = backup_harness.directory / "startup"
    (export_directory / "orders").write_text("from the share")
    for directory in (mount_point, startup_directory):
        directory.mkdir()
    shutil.copy(Path(autofs_module.__file__), startup_directory / "sitecustomize.py")
    for program in filter(shutil.which, ("borg", "restic", "tar")):
        install_program_shim(
            program, f"umount '{mount_point}' 2>/dev/null; PYTHONPATH='{startup_directory}' exec \"$real\" \"$@\""
        )
    list_real_mounts = mounts.list_mounts
    monkeypatch.setattr(
        mounts, "list_mounts", lambda: [mounts.MountEntry(str(mount_point), "", "autofs", ""), *list_real_mounts()]
    )
    monkeypatch.setenv(autofs_module.ENVIRONMENT_VARIABLE, f"{export_directory}:{mount_point}")
    yield mount_point
    monkeypatch.delenv(autofs_module.ENVIRONMENT_VARIABLE)
    subprocess.run(["umount", "--lazy", mount_point], capture_output=True)
