"""A month of normal changes to the sources causes no warning and no incomplete backup."""

import random
import shutil
from datetime import date, timedelta

import pytest
from harness.file_fixtures import create_old_file, create_old_files, make_random_bytes
from harness.markers import requires_programs

FIRST_DAY = date(2026, 1, 5)
PROGRAM_BY_DAY_OFFSET = {15: "borg", 16: "restic", 17: "borg"}  # tar on all other days


class MutatingSourceTree:
    """Five directories in `root_directory`, each with a different pattern of daily changes.

    Each directory is a separate source, so that one cannot mask a false positive in another.
    """

    def __init__(self, root_directory):
        self.root_directory, self.rng = root_directory, random.Random(1)
        create_old_files(root_directory / "documents" / "version 0", 80)
        (root_directory / "documents" / "second name").hardlink_to(
            next((root_directory / "documents" / "version 0").iterdir())
        )
        for age_days in range(1, 91):
            self.write_file(f"logs/access.log.{age_days}", -age_days)
            self.write_file(f"mail/cur/{-age_days}.server:2,", -age_days)
            self.write_file(f"camera/{-age_days}.mp4", -age_days)

    def write_file(self, relative_path, day_offset):
        """Write random bytes to `relative_path`, and set its mtime to `day_offset` days after `FIRST_DAY`."""
        create_old_file(
            self.root_directory / relative_path,
            make_random_bytes(self.rng.randrange(500, 900), day_offset),
            age_days=-day_offset,
        )

    def simulate_day(self, day_offset):
        """Apply the changes of the day `day_offset` days after `FIRST_DAY` to all five directories."""
        root_directory = self.root_directory
        documents_directory = (root_directory / "documents" / f"version {day_offset}").rename(
            root_directory / "documents" / f"version {day_offset + 1}"
        )
        for path in self.rng.sample(sorted(documents_directory.iterdir()), 3):
            self.write_file(path, day_offset)

        (root_directory / "logs" / "access.log.90").unlink()
        for log_number in range(89, 0, -1):
            (root_directory / "logs" / f"access.log.{log_number}").rename(
                root_directory / "logs" / f"access.log.{log_number + 1}"
            )
        self.write_file("logs/access.log.1", day_offset)

        self.write_file(f"mail/cur/{day_offset}.server:2,", day_offset)
        if day_offset % 7 == 3:  # adding a Maildir flag renames every message file
            for path in list((root_directory / "mail" / "cur").iterdir()):
                path.rename(f"{path}S")

        self.write_file(f"camera/{day_offset}.mp4", day_offset)
        (root_directory / "camera" / f"{day_offset - 90}.mp4").unlink()

        shutil.rmtree(root_directory / "dumps", ignore_errors=True)
        for table_index in range(30):
            self.write_file(f"dumps/{table_index}-{day_offset}.sql", day_offset)

    def create_snapshot(self, day):
        """Copy `root_directory` to a path that contains `day`, and return the copy's sorted subdirectories."""
        snapshot_directory = self.root_directory.with_name(f"snapshot {day}")
        shutil.copytree(self.root_directory, snapshot_directory)
        (snapshot_directory / "documents" / "third name").hardlink_to(snapshot_directory / "documents" / "second name")
        return sorted(snapshot_directory.iterdir())


@pytest.mark.slow
@requires_programs("tar", "borg", "restic")
def test_month_of_normal_source_changes_causes_no_warning(backup_harness):
    source_tree = MutatingSourceTree(backup_harness.source / "live")
    for day_offset in range(31):
        day = FIRST_DAY + timedelta(day_offset)
        source_tree.simulate_day(day_offset)
        if day.weekday() < 5:
            label = backup_harness.harness.get_due_label(day)[1]
            program = PROGRAM_BY_DAY_OFFSET.get(day_offset, "tar")
            result = backup_harness.run_program_backup(day, label, program, sources=source_tree.create_snapshot(day))
            assert tuple(result) == (0, "", ""), day
            assert backup_harness.run_check(f"{day}T23:00").code == 0, day
    last_record = backup_harness.harness.open_service().rotation_store.load_journal().records[-1]
    assert len(last_record.stable_samples) >= 3, "the stable files were not compared"
