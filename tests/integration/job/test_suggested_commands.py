"""Running every suggested command, without fixing the fault, destroys no further backup.

restic and borg need seconds per backup, so they are skipped unless SIMULATED_MONTHS=1 is set.
"""

import os
import subprocess

import pytest
from harness.cli_harness import extract_commands, invoke_cli
from harness.file_fixtures import (
    create_source_files,
    make_compressible_bytes,
    make_random_bytes,
    mount_failing_disk,
    read_directory_tree,
)
from harness.markers import PROGRAMS

pytestmark = pytest.mark.slow

HEALTHY_SCHEDULE = {"01-05": "A", "01-06": "B", "01-07": "A", "01-08": "C", "01-09": "A"}
FAULT_DAYS = ["01-12", "01-13", "01-14", "01-15", "01-16", "01-19", "01-20"]
LABELS = "ABC"
MAIL_FILES = {f"{file_index}.txt": make_compressible_bytes(10_000, file_index) for file_index in range(10)}
FAULTS = [
    *(
        "most files are deleted",
        "oversized source",
        "share not mounted",
        "unreadable source",
        "all excluded",
        "invalid option",
    ),
    *("read-only disk", "unmountable disk", "drive failure"),
]


class FaultScenario:
    """A three-disk rotation with a week of complete backups, into which a fault can be injected.

    A backup uses about 75% of a disk if `is_erase_first` is true, and about 40% otherwise.
    """

    def __init__(self, mount_small_disks, harness, tmpfs, program, is_erase_first):
        harness.journal.unlink()
        harness.write_config(media=str(list(LABELS)))
        self.backup_harness = backup_harness = mount_small_disks(3100 if is_erase_first else 6400, LABELS)
        self.tmpfs, self.program, self.program_arguments = tmpfs, program, []
        self.options = ["--erase-first"] if is_erase_first else []
        self.unmountable_labels, self.expected_files_by_day = set(), {}
        create_source_files(backup_harness.source, file_count=40, size=55_000)
        self.share_mount_point = tmpfs(backup_harness.source / "nas", 1000)
        (self.share_mount_point / "orders").write_bytes(make_random_bytes(60_000))
        self.mail_source = mount_failing_disk(tmpfs, backup_harness.directory / "mail", MAIL_FILES)
        for day, label in HEALTHY_SCHEDULE.items():
            assert tuple(self.run_backup(day, label)) == (0, "", "")

    def inject_fault(self, fault):
        backup_harness = self.backup_harness
        match fault:
            case "most files are deleted":
                for file_index in range(23):
                    (backup_harness.source / "share" / f"{file_index}.dat").unlink()
            case "oversized source":
                (backup_harness.source / "video").write_bytes(make_random_bytes(7_000_000))
            case "share not mounted":
                self.tmpfs.unmount(self.share_mount_point)
            case "unreadable source":
                mount_failing_disk(self.tmpfs, self.mail_source, MAIL_FILES, bad_sectors="all")
            case "all excluded":
                self.program_arguments = ["--exclude=*.dat", "--exclude=*.txt"]
            case "invalid option":
                self.program_arguments = ["--no-such-option"]
            case "read-only disk":
                subprocess.run(["mount", "-o", "remount,ro", backup_harness.get_disk_path("B")], check=True)
            case "unmountable disk":
                self.unmountable_labels = {"B"}
            case "drive failure":
                self.unmountable_labels = set(LABELS)

    def run_backup(self, day, label, *options):
        loaded_label = "no disk" if label in self.unmountable_labels else label
        result = self.backup_harness.run_program_backup(
            day,
            loaded_label,
            self.program,
            *self.program_arguments,
            sources=[self.backup_harness.source, self.mail_source],
            options=[*self.options, *options],
        )
        if result.code == 0:
            self.expected_files_by_day[day] = read_directory_tree(self.backup_harness.source)
        return result

    def run_backup_and_suggested_commands(self, day, *options):
        """Back up with `options` to the disk that is due on `day`, and return the `CliResult`.

        Also run every command suggested by the backup, `today` or `check`, and assert that it exits with 0.
        """
        harness = self.backup_harness.harness
        result = self.run_backup(day, harness.get_due_label(f"{day}T09:00")[1], *options)
        results = [result, *(harness.run_with_system_time(f"{day}T21:00", command) for command in ("today", "check"))]
        with self.backup_harness.patch_system_time(f"{day}T22:00"):
            for command in [
                command
                for command_result in results
                for command in extract_commands(command_result.out + command_result.err)
            ]:
                assert invoke_cli(*command).code == 0, command
        return result

    def get_labels_with_complete_backup(self):
        """Return the labels of the disks whose manifests list a successful backup.

        Restore each such backup, and assert that it has the expected files.
        """
        labels = set()
        for label in LABELS:
            for day in self.expected_files_by_day.keys() & self.backup_harness.get_manifest_dates(label):
                assert self.backup_harness.read_restored_tree("01-25", label, day) == self.expected_files_by_day[day]
                assert (
                    read_directory_tree(self.backup_harness.directory / "restored" / self.mail_source.relative_to("/"))
                    == MAIL_FILES
                )
                labels.add(label)
        return labels


@pytest.fixture(params=PROGRAMS)
def program(request):
    if request.param != "tar" and not os.environ.get("SIMULATED_MONTHS"):
        pytest.skip("needs SIMULATED_MONTHS=1")
    return request.param


@pytest.mark.parametrize("is_erase_first", [False, True], ids=["default", "erase first"])
@pytest.mark.parametrize("fault", FAULTS)
def test_suggested_commands_erase_at_most_one_disk_and_mark_none_as_lost(
    mount_small_disks, harness, tmpfs, program, fault, is_erase_first
):
    scenario = FaultScenario(mount_small_disks, harness, tmpfs, program, is_erase_first)
    scenario.inject_fault(fault)
    exit_codes = [scenario.run_backup_and_suggested_commands(day).code for day in FAULT_DAYS]
    assert exit_codes[0] in (3, 4)
    if fault in ("read-only disk", "unmountable disk"):
        assert exit_codes.count(0) >= 3, exit_codes
    assert "lost" not in {medium["state"] for medium in harness.get_media_by_label("01-21").values()}
    assert len(scenario.get_labels_with_complete_backup()) >= len(LABELS) - is_erase_first


@pytest.mark.parametrize("are_files_restored", [False, True])
def test_hint_after_file_deletion_resumes_backups(mount_small_disks, harness, tmpfs, program, are_files_restored):
    scenario = FaultScenario(mount_small_disks, harness, tmpfs, program, is_erase_first=True)
    scenario.inject_fault("most files are deleted")
    scenario.run_backup_and_suggested_commands("01-12")
    result = scenario.run_backup_and_suggested_commands("01-13")
    assert result.code == 4 and "Restore those files" in result.text and "lost" not in result.text
    if are_files_restored:
        create_source_files(scenario.backup_harness.source, file_count=40, size=55_000)
    assert [
        scenario.run_backup_and_suggested_commands("01-14", "--allow-shrink").code,
        scenario.run_backup_and_suggested_commands("01-15").code,
    ] == [0, 0]


def test_hint_to_load_the_erased_disk_resumes_backups(mount_small_disks, harness, tmpfs, program):
    scenario = FaultScenario(mount_small_disks, harness, tmpfs, program, is_erase_first=True)
    scenario.inject_fault("oversized source")
    scenario.run_backup_and_suggested_commands("01-12")
    scenario.run_backup_and_suggested_commands("01-13")
    (scenario.backup_harness.source / "video").unlink()
    result = scenario.run_backup_and_suggested_commands("01-14")
    assert result.code == 4 and "did not erase" in result.text
    assert "load B, even if another disk is due" in result.text
    assert [scenario.run_backup("01-15", "B").code, scenario.run_backup_and_suggested_commands("01-16").code] == [0, 0]
