"""A malformed `hanoi-rotation/` directory on a disk is refused."""

import os
import shutil

import pytest
from harness.disk_operations import get_file_sizes, run_recover


def replace_directory_with_symlink(directory):
    directory.symlink_to(shutil.move(directory, directory.parent.parent / "elsewhere"))


def make_file_replacer(file_name, create_file):
    """Return a function that replaces `file_name` in a directory by calling `create_file` with its path."""

    def damage_metadata_directory(directory):
        (directory / file_name).unlink()
        create_file(directory / file_name)

    return damage_metadata_directory


def replace_first_occurrence(path, old_text, new_text):
    path.write_text(path.read_text().replace(old_text, new_text, 1))


def create_oversized_file(path):
    path.touch()
    os.truncate(path, 2**34)


@pytest.mark.parametrize(
    "damage_metadata_directory",
    [
        replace_directory_with_symlink,
        *(
            make_file_replacer(file_name, create_oversized_file)
            for file_name in ("label.json", "config.toml", "journal.jsonl")
        ),
        *(make_file_replacer(file_name, lambda path: os.mkfifo(path)) for file_name in ("label.json", "journal.jsonl")),
        make_file_replacer("config.toml", lambda path: path.symlink_to("../../config.toml")),
        make_file_replacer("journal.jsonl", lambda path: path.symlink_to("../../config.journal.jsonl")),
        make_file_replacer("journal.jsonl", lambda path: path.write_bytes(b"\n" * 3_000_000)),
        lambda directory: replace_first_occurrence(directory / "journal.jsonl", '"media":["A"', '"media":[{}'),
        lambda directory: replace_first_occurrence(
            directory / "journal.jsonl", '"day":"2026-01-05"', '"day":"2099-01-05"'
        ),
        make_file_replacer("label.json", lambda path: path.write_text("[" * 100_000)),
    ],
)
def test_malformed_metadata_directory_is_refused_without_changes(backup_harness, tmp_path, damage_metadata_directory):
    damage_metadata_directory(
        backup_harness.run_scheduled_custom_backups("01-05", "01-06").get_disk_path("A") / "hanoi-rotation"
    )
    initial_file_sizes = get_file_sizes(tmp_path)
    assert (
        backup_harness.harness.run_with_system_time("01-07", "today", "--mount", backup_harness.get_disk_path("A")).code
        == 3
    )
    assert run_recover(backup_harness, "A", "01-07", "--config", "new.toml").code == 2
    assert (
        backup_harness.harness.run_with_system_time(
            "01-07", "label", "A", "--mount", backup_harness.get_disk_path("A")
        ).code
        == 2
    )
    assert get_file_sizes(tmp_path) == initial_file_sizes
    assert backup_harness.run_custom_backup("01-07", "A").code == 3
    assert backup_harness.get_custom_backup_dates("A") == ["01-05"]
