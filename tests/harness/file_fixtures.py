"""Create, read and damage the files and file systems that backup tests use."""

import os
import random
import shutil
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

# Larger than the capacity of any test disk, and smaller than one of restic's 16 MB packs. restic 0.14 can hang if
# writing a full pack fails just as the backup ends.
OVERSIZED_KILOBYTES = 12_000


def read_directory_tree(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def make_random_bytes(size, seed=0):
    return random.Random(seed).randbytes(size)


def create_source_files(source_directory, file_count=30, size=100):
    (source_directory / "share").mkdir(exist_ok=True)
    for number in range(file_count):
        (source_directory / "share" / f"{number}.dat").write_bytes(make_random_bytes(size, number))


def damage_largest_file(disk_directory):
    """Apply `damage_file` to the largest file under `disk_directory`."""
    damage_file(
        max((path for path in disk_directory.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size)
    )


def damage_file(path):
    """Zero 512 bytes in the middle of the file at `path`."""
    path.chmod(0o600)
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(512))


def mount_filesystem(tmpfs, mount_point, *arguments):
    """Run `mount` with `arguments` at `mount_point`, and return that path. `tmpfs` unmounts it at teardown."""
    mount_point.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["mount", *arguments, mount_point], capture_output=True).returncode:
        pytest.skip("needs root, and a kernel that has this file system")
    tmpfs.mount_points.append(mount_point)
    return mount_point


def make_compressible_bytes(size, seed=0):
    """Return about `size` bytes of hexadecimal digits, generated from `seed`."""
    return make_random_bytes(size // 2, seed).hex().encode()


def mount_failing_disk(tmpfs, mount_point, contents_by_name, bad_sectors=None):
    """Mount a squashfs image at `mount_point`, and return that path. Listing succeeds, but reading a bad sector fails.

    `contents_by_name` maps each file name to its bytes, or to the name of the file to hard-link. `bad_sectors` is None,
    "all", or "one" for a sector in the middle of the data. The files have no extended attributes. `tmpfs` unmounts the
    image at teardown.
    """
    if not shutil.which("mksquashfs"):
        pytest.skip("needs mksquashfs")
    if mount_point in tmpfs.mount_points:
        tmpfs.unmount(mount_point)
    with tempfile.TemporaryDirectory() as temporary_directory:
        staging_directory, image_path = Path(temporary_directory, "contents"), Path(temporary_directory, "image")
        staging_directory.mkdir()
        for name, content in contents_by_name.items():
            if isinstance(content, bytes):
                (staging_directory / name).write_bytes(content)
            else:
                (staging_directory / name).hardlink_to(staging_directory / content)
        subprocess.run(
            ["mksquashfs", staging_directory, image_path, "-no-xattrs", "-no-fragments"],
            check=True,
            capture_output=True,
        )
        with image_path.open("r+b") as file:
            data_start = 96  # the data blocks lie between the superblock and the inode table
            data_end = int.from_bytes(file.read(72)[64:], "little")
            file.seek(data_start if bad_sectors == "all" else data_end // 2)
            file.write(bytes({"all": data_end - data_start, "one": 512, None: 0}[bad_sectors]))
        return mount_filesystem(tmpfs, mount_point, "-t", "squashfs", "-o", "loop", image_path)


def create_old_file(path, content, age_days=200):
    """Write `content` to `path`, with a modification time `age_days` before 2026-01-05, the first backup day."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    timestamp = (datetime(2026, 1, 5, tzinfo=UTC) - timedelta(age_days)).timestamp()
    os.utime(path, (timestamp, timestamp))


def create_old_files(directory, file_count, size=100):
    """Create `file_count` files in `directory`, 100 to 900 days old, with distinct sizes of at least `size` bytes."""
    for number in range(file_count):
        name = f"{directory.name}-{number}.odt"
        create_old_file(
            directory / name, make_random_bytes(size + number, name), age_days=random.Random(name).uniform(100, 900)
        )


def encrypt_files(directory):
    """Replace each file under `directory` with random bytes of the same size, under the suffix `.locked`."""
    for path in [path for path in directory.rglob("*") if path.is_file() and path.suffix != ".locked"]:
        path.with_name(f"{path.name}.locked").write_bytes(make_random_bytes(path.stat().st_size))
        path.unlink()


@contextmanager
def repeat_in_background(mutate_files):
    """Call `mutate_files` repeatedly in a thread until the `with` block ends."""
    stop_event = threading.Event()

    def repeat_until_stopped():
        while not stop_event.wait(0.002):
            mutate_files()

    worker_thread = threading.Thread(target=repeat_until_stopped)
    worker_thread.start()
    try:
        yield
    finally:
        stop_event.set()
        worker_thread.join()
