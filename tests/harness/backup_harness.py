"""A harness for `run` and `restore`. Each disk is a directory, and the mount point is a symlink to the loaded one."""

import json
import os
import shutil
import sys
import warnings
from unittest import mock

from harness.cli_harness import expand_date
from harness.file_fixtures import read_directory_tree

import hanoi_rotation

WRITE_BACKUP_SCRIPT = """
import os, pathlib
env = {name: os.environ[f"HANOI_ROTATION_{name}"] for name in ("LABEL", "DATE", "MOUNT", "MODE")}
with open(pathlib.Path(env["MOUNT"], "backup"), "a" if env["MODE"] == "append" else "w", encoding="utf-8") as file:
    print(env["LABEL"], env["DATE"], file=file)
"""


def build_python_command(script):
    return sys.executable, "-S", "-c", script


def run_successful_backups(backup_harness, labels, program="tar", options=()):
    """Back up with `program` and `options` to the disks with `labels`, and return `backup_harness`.

    There is one backup per day from Monday 01-05. Each must succeed without output.
    """
    for day, label in enumerate(labels, 5):
        assert tuple(backup_harness.run_program_backup(f"01-{day:02}", label, program, options=options)) == (0, "", "")
    return backup_harness


def set_up_second_turn(backup_harness, program):
    """Back up to A on Monday with `program`, so that A is due again on Wednesday, and return `backup_harness`.

    Tuesday's backup is recorded but not executed, because restic takes seconds per backup.
    """
    run_successful_backups(backup_harness, "A", program).harness.record_after_backup_time("01-06", "done", "B")
    return backup_harness


class BackupHarness:
    def __init__(self, harness, labels="ABCDE"):
        self.harness, self.directory = harness, harness.config.parent
        self.mount_point, self.source = self.directory / "the drive", self.directory / "the data"
        self.source.mkdir()
        (self.source / "accounts.txt").write_text("42")
        for label in labels:
            self.create_labelled_disk(label)

    def get_disk_path(self, label):
        return self.directory / f"disk {label.encode().hex()}"

    def create_labelled_disk(self, label, now="01-05T08:00"):
        self.get_disk_path(label).mkdir(exist_ok=True)
        with mock.patch.dict(os.environ, HANOI_ROTATION_NOW=expand_date(now)), warnings.catch_warnings(action="ignore"):
            hanoi_rotation.load(self.harness.config).label(label, self.get_disk_path(label), force=True)

    def load_disk(self, label):
        self.mount_point.unlink(missing_ok=True)
        self.mount_point.symlink_to(self.get_disk_path(label))
        return self

    def run_custom_backup(self, day, label, *options, command=None):
        """Load the disk `label`, execute `run -- command` at 20:00 on `day`, and return the `CliResult`."""
        self.load_disk(label)
        command = command or build_python_command(WRITE_BACKUP_SCRIPT)
        arguments = "run", "--mount", self.mount_point, "--source", self.source, *options, "--", *command
        return self.harness.run_with_system_time(f"{day}T20:00", *arguments)

    def run_scheduled_custom_backups(self, first_day, last_day, *options):
        for day in self.harness.get_schedule_days(first_day, last_day, first_day):
            if day["medium"]:
                result = self.run_custom_backup(day["date"], day["medium"], *options)
                assert (result.code, result.out, result.err) == (0, "", "")
        return self

    def run_program_backup(
        self, day, label, program="tar", *program_arguments, sources=None, time_of_day="20:00", options=()
    ):
        """Load the disk `label`, execute `run --with program` on `day` at `time_of_day`, and return the `CliResult`.

        `options` are passed to `run`, and `program_arguments` to `program`. `sources` defaults to `self.source`.
        """
        sources = [argument for source in sources or [self.source] for argument in ("--source", source)]
        arguments = "run", "--mount", self.load_disk(label).mount_point, *sources, "--with", program, *options
        return self.harness.run_with_system_time(f"{day}T{time_of_day}", *arguments, "--", *program_arguments)

    def build_run_arguments(self, label, program="tar"):
        """Return the CLI arguments that back up `self.source` with `program` to the disk `label`."""
        return "run", "--mount", self.get_disk_path(label), "--source", self.source, "--with", program

    def run_restore(self, now, label, *arguments):
        shutil.rmtree(self.directory / "restored", ignore_errors=True)
        return self.harness.run_with_system_time(
            now, "restore", "--mount", self.get_disk_path(label), "--to", "restored", *arguments
        )

    def read_restored_tree(self, now, label, day, source=None):
        """Restore the backup of `day` from the disk `label`, and return `read_directory_tree` of its `source`."""
        result = self.run_restore(now, label, "--date", expand_date(day))
        assert result.code == 0, result.text
        return read_directory_tree(self.directory / "restored" / (source or self.source).relative_to("/"))

    def get_manifest_dates(self, label):
        """Return the sorted MM-DD dates of the backups in the manifests on the disk `label`."""
        manifests = [
            json.loads(path.read_text()) for path in self.get_disk_path(label).glob("hanoi-rotation/2*/backups.json")
        ]
        return sorted(backup["date"][5:] for manifest in manifests for backup in manifest["backups"])

    def get_confirmed_restore_points(self, day):
        """Return (label, date) for each restore point that is not in doubt at 23:00 on `day`."""
        restore_points = self.harness.run_with_system_time(f"{day}T23:00", "restore-points", "--format", "json").json[
            "points"
        ]
        return {(point["medium"], point["date"]) for point in restore_points if not point["doubt"]}

    def run_check(self, now):
        return self.harness.run_with_system_time(now, "check")

    def get_custom_backup_dates(self, label):
        """Return the MM-DD dates that `WRITE_BACKUP_SCRIPT` wrote to the disk `label`."""
        path = self.get_disk_path(label) / "backup"
        return [line[-5:] for line in path.read_text("utf-8").splitlines()] if path.exists() else []

    def get_day_records(self, day):
        records = self.harness.run_with_now_option(f"{day}T23:00", "log", "--format", "json").json["records"]
        return [record for record in records if record["date"] == expand_date(day) and not record["undone"]]

    def get_day_events(self, day):
        return [record["event"] for record in self.get_day_records(day)]

    def patch_system_time(self, now):
        return mock.patch.dict(os.environ, HANOI_ROTATION_NOW=expand_date(now))
