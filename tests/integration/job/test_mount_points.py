"""Mount points: autofs shares, overlay and squashfs file systems, btrfs subvolumes and NTFS disks."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.backup_harness import run_successful_backups
from harness.file_fixtures import create_source_files, make_compressible_bytes, mount_failing_disk, mount_filesystem
from harness.markers import BORG, requires_programs

from hanoi_rotation.system import mounts


def create_filesystem_image(path, size_megabytes, *mkfs_command):
    """Create a file of `size_megabytes` at `path`, format it with `mkfs_command`, and return `path`."""
    path.touch()
    os.truncate(path, size_megabytes * 2**20)
    subprocess.run([*mkfs_command, path], check=True, capture_output=True)
    return path


@pytest.mark.parametrize("program", [BORG])
def test_directory_skipped_by_borg_causes_a_warning(backup_harness, automounted_share, monkeypatch, program):
    monkeypatch.setattr(mounts, "MAX_OPEN_AUTOMOUNTS", 0)
    result = backup_harness.run_program_backup("01-05", "A", program)
    assert result.code == 0 and f"could not be read: \u201c{automounted_share}: file" in result.err
    assert backup_harness.run_check("01-06T09:00").code == 1


@pytest.mark.parametrize("filesystem_type", ["overlay", "squashfs"])
def test_changed_overlay_or_squashfs_mount_point_is_not_a_missing_part(backup_harness, tmpfs, filesystem_type):
    def mount_version(version_name):
        directory = backup_harness.source / version_name
        if filesystem_type == "squashfs":
            return mount_failing_disk(tmpfs, directory, {"program": make_compressible_bytes(5000)})
        return mount_filesystem(tmpfs, directory, "-t", "overlay", "-o", "lowerdir=one:two", "none")

    for layer_name in ("one", "two"):
        Path(layer_name).mkdir()
        Path(layer_name, layer_name).write_bytes(make_compressible_bytes(5000))
    old_mount_point = mount_version("version 1")
    run_successful_backups(backup_harness, "AB")
    tmpfs.unmount(old_mount_point)
    mount_version("version 2")
    assert tuple(backup_harness.run_program_backup("01-07", "A")) == (0, "", "")


@requires_programs("mkfs.btrfs", "btrfs")
@pytest.mark.parametrize("is_mounted_separately", [False, True])
def test_subvolume_of_the_system_disk_is_not_a_backup_disk(backup_harness, tmpfs, monkeypatch, is_mounted_separately):
    image_path = create_filesystem_image(backup_harness.directory / "image", 120, "mkfs.btrfs")
    system_mount_point = mount_filesystem(tmpfs, backup_harness.directory / "system", "-o", "loop", image_path)
    subprocess.run(["btrfs", "subvolume", "create", system_mount_point / "mnt"], check=True, capture_output=True)
    directory = (
        mount_filesystem(tmpfs, backup_harness.directory / "mnt", "--bind", system_mount_point / "mnt")
        if is_mounted_separately
        else system_mount_point / "mnt"
    )
    (directory / "backup").mkdir()
    monkeypatch.setenv("HOME", str(system_mount_point))
    result = backup_harness.harness.run_with_system_time("01-05", "label", "A", "--mount", directory / "backup")
    assert result.code == 2 and "system's own disk" in result.text
    monkeypatch.setenv("HOME", "/")
    assert backup_harness.harness.run_with_system_time("01-05", "label", "A", "--mount", directory / "backup").code == 0


@requires_programs("mkntfs", "ntfs-3g", "losetup")
def test_verification_on_ntfs_reads_from_the_device(backup_harness, tmpfs, monkeypatch):
    monkeypatch.undo()  # restore the real fsync and flush
    monkeypatch.setenv("XDG_CACHE_HOME", str(backup_harness.directory / "cache"))
    shutil.rmtree(backup_harness.get_disk_path("A"))
    image_path = create_filesystem_image(backup_harness.directory / "image", 40, "mkntfs", "--fast", "--force")
    disk_mount_point = mount_filesystem(
        tmpfs, backup_harness.get_disk_path("A"), "-t", "ntfs-3g", "-o", "loop", image_path
    )
    stat_path = Path("/sys/block", Path(mounts.find_containing_mount(disk_mount_point).device).name, "stat")

    def get_bytes_read():
        return 512 * int(stat_path.read_text().split()[2])

    backup_harness.create_labelled_disk("A")
    create_source_files(backup_harness.source, file_count=5, size=1_000_000)
    initial_bytes_read = get_bytes_read()
    run_successful_backups(backup_harness, "A")
    assert get_bytes_read() - initial_bytes_read > 5_000_000
