"""Commands and queries on the disks of a `BackupHarness` that several test modules share."""

from harness.cli_harness import invoke_cli


def list_backups_in_doubt(backup_harness, now):
    points = backup_harness.harness.run_with_now_option(now, "restore-points", "--format", "json").json["points"]
    return [f"{point['medium']} {point['date'][5:]}" for point in points if point["doubt"]]


def list_backup_directory_dates(backup_harness):
    """Return the sorted "MM-DD" dates in the names of the backup directories on disk A."""
    return sorted(path.name[5:10] for path in backup_harness.get_disk_path("A").glob("hanoi-rotation/*/"))


def relabel_disk(backup_harness, now, disk_name, new_label):
    return backup_harness.harness.run_with_system_time(
        now, "label", new_label, "--mount", backup_harness.get_disk_path(disk_name), "--force"
    )


def get_file_sizes(directory):
    return {path: path.lstat().st_size for path in directory.rglob("*") if path.suffix != ".lock"}


def run_recover(backup_harness, label, now, *options):
    with backup_harness.patch_system_time(now):
        return invoke_cli("recover", "--mount", backup_harness.get_disk_path(label), *options)
