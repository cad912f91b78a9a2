"""Faults that do not fail the backup program. No intact backup is erased, and the hints resolve each fault.

restic and borg need seconds per backup, so most of their cases are skipped unless SIMULATED_MONTHS=1 is set.
"""

import os
import re
import shutil
import subprocess
from datetime import date, timedelta

import pytest
from harness.cli_harness import extract_commands, invoke_cli
from harness.file_fixtures import (
    create_old_file,
    create_old_files,
    encrypt_files,
    make_random_bytes,
    mount_filesystem,
    read_directory_tree,
)
from harness.markers import BORG, DROP_CAPABILITIES_PREFIX, RESTIC, requires_programs

from hanoi_rotation.system import mounts

pytestmark = [pytest.mark.slow, requires_programs("tar", "setpriv")]

LONG_RUN_MARK = pytest.mark.skipif(not os.environ.get("SIMULATED_MONTHS"), reason="needs SIMULATED_MONTHS=1")
MARKS_BY_PROGRAM = {"tar": [], "borg": BORG.marks, "restic": RESTIC.marks}
MESSAGE_PATTERN_BY_FAULT = {
    "ransomware": "encrypted by ransomware",
    "share unmounted during the run": "nas is missing",
    "directory renamed during the run": "is missing",
    "small share not mounted": "nas is missing",
    "unreadable directory": "1 directory and all its files could not be read",
    "daily deletion": "are gone or have changed|is missing",
    "overwritten password": "--new-password",
}
FILE_FAULTS = list(MESSAGE_PATTERN_BY_FAULT)[:-1]


class SilentFaultScenario:
    """A rotation with two complete backups, into which faults can be injected.

    The source has 2 MB of stable files, and contains a simulated NFS share.
    """

    def __init__(self, backup_harness, tmpfs, install_program_shim, monkeypatch, program, options=()):
        self.backup_harness, self.harness = backup_harness, backup_harness.harness
        self.tmpfs, self.program, self.options = tmpfs, program, list(options)
        self.source, self.share_mount_point = backup_harness.source, backup_harness.source / "nas"
        self.password_file = backup_harness.directory / "password"
        self.hook_file = backup_harness.directory / "hook"  # a script that runs when the program begins to write
        self.working_days = (
            day for day_offset in range(99) if (day := date(2026, 1, 5) + timedelta(day_offset)).weekday() < 5
        )
        self.export_directory = backup_harness.directory / "export"
        create_old_files(self.export_directory, 10)
        self.repair_fault()
        self.original_files = read_directory_tree(self.source)
        install_program_shim(
            program,
            f"""case " $* " in *" --create "*|*" create "*|*" backup "*) . '{self.hook_file}';; esac
            exec {" ".join(DROP_CAPABILITIES_PREFIX)} "$real" "$@" """,
        )
        list_real_mounts = mounts.list_mounts
        monkeypatch.setattr(
            mounts,
            "list_mounts",
            lambda: [
                mount._replace(filesystem_type="nfs4") if mount.path == str(self.share_mount_point) else mount
                for mount in list_real_mounts()
            ],
        )
        for _ in range(2):
            assert tuple(self.run_next_backup()) == (0, "", "")

    def repair_fault(self):
        """Restore the original source files, the share's mount and the password, and clear `hook_file`."""
        self.hook_file.write_text("")
        self.password_file.write_text("open sesame")
        self.unmount_share()
        if (self.source / "projects" / "letters").exists():
            (self.source / "projects" / "letters").chmod(0o700)
        shutil.rmtree(self.source)
        create_old_files(self.source / "projects" / "letters", 100)
        create_old_files(self.source / "projects" / "invoices", 110)
        create_old_file(self.source / "database", make_random_bytes(1_700_000))
        mount_filesystem(self.tmpfs, self.share_mount_point, "--bind", self.export_directory)

    def unmount_share(self):
        if self.share_mount_point in self.tmpfs.mount_points:
            self.tmpfs.mount_points.remove(self.share_mount_point)
            subprocess.run(
                ["umount", "--lazy", self.share_mount_point], capture_output=True
            )  # `hook_file` may already have unmounted it

    def inject_fault(self, fault):
        """Inject `fault`, a key of `MESSAGE_PATTERN_BY_FAULT`, so that it affects the next backup."""
        projects_directory = self.source / "projects"
        match fault:
            case "ransomware":
                encrypt_files(projects_directory)
                encrypt_files(self.backup_harness.directory / "cache")
            case "share unmounted during the run":
                self.repair_fault()
                self.hook_file.write_text(f"umount --lazy '{self.share_mount_point}' 2>/dev/null")
            case "directory renamed during the run":
                self.repair_fault()
                self.hook_file.write_text(
                    f"mv '{projects_directory}' \"$(mktemp -d '{self.source.parent}/moved.XXXX')\""
                )
            case "small share not mounted":
                self.unmount_share()
            case "unreadable directory":
                (projects_directory / "letters").chmod(0)
            case "daily deletion":
                paths = sorted(projects_directory.glob("*/*"))
                for path in paths[: len(paths) * 6 // 10]:
                    path.unlink()
            case "overwritten password":
                self.password_file.write_text("something else")

    def run_next_backup(self):
        self.current_day = next(self.working_days)
        self.loaded_label = self.harness.get_due_label(f"{self.current_day}T09:00")[1]
        return self.run_backup()

    def run_backup(self, *options, time_of_day="20:00"):
        return self.backup_harness.run_program_backup(
            self.current_day,
            self.loaded_label,
            self.program,
            options=[*self.options, *options],
            time_of_day=time_of_day,
        )

    def run_check(self):
        return self.backup_harness.run_check(f"{self.current_day}T23:00")

    def run_week_with_fault(self, fault):
        """Run five daily backups with `fault`, and return the `CliResult` of each.

        Assert that each backup exits with 4, and that `check` then exits with 1 or 2.
        """
        results = []
        for _ in range(5):
            self.inject_fault(fault)
            results.append(self.run_next_backup())
            assert results[-1].code == 4 and self.run_check().code in (1, 2), results[-1].text
        return results

    def list_intact_backup_labels(self):
        """Return the labels of the disks that retain a backup from before the fault.

        Assert that restoring each of these backups produces `original_files`.
        """
        self.password_file.rename(saved_password_path := self.password_file.with_name("current password"))
        self.password_file.write_text("open sesame")
        labels = []
        for label, day in (("A", "01-05"), ("B", "01-06")):
            if day in self.backup_harness.get_manifest_dates(label):
                assert (
                    self.backup_harness.read_restored_tree(f"{self.current_day}T23:00", label, day)
                    == self.original_files
                )
                labels.append(label)
        saved_password_path.replace(self.password_file)
        return labels

    def run_with_suggested_options(self, backup_count):
        """Run the next backup, and retry it on the due disk with the options that its error message suggests.

        Assert exit code 0 for the last retry and for `backup_count` subsequent backups.
        """
        result = self.run_next_backup()
        for time_of_day in ("21:00", "22:00"):
            if result.code:
                self.loaded_label = (
                    self.harness.get_due_label(f"{self.current_day}T{time_of_day}")[1] or self.loaded_label
                )
                result = self.run_backup(
                    *re.findall(r"add (--[\w-]+) to one run", result.text), time_of_day=time_of_day
                )
        assert result.code == 0, result.text
        for _ in range(backup_count):
            assert tuple(self.run_next_backup()) == (0, "", "")
        assert self.run_check().code == 0, self.run_check().out


def build_fault_case(program, fault, *arguments, is_long_run):
    """Return the `pytest.param` for `program`, `fault` and `arguments`, with `LONG_RUN_MARK` if `is_long_run`."""
    return pytest.param(program, fault, *arguments, marks=[*MARKS_BY_PROGRAM[program], *[LONG_RUN_MARK] * is_long_run])


@pytest.mark.parametrize(
    ("program", "fault"),
    [
        *(build_fault_case("tar", fault, is_long_run=False) for fault in FILE_FAULTS),
        *(
            build_fault_case(
                program, fault, is_long_run=(program, fault) != ("borg", "ransomware") and "password" not in fault
            )
            for program in ("borg", "restic")
            for fault in MESSAGE_PATTERN_BY_FAULT
        ),
    ],
)
def test_fault_that_lasts_a_week_erases_nothing(
    backup_harness, tmpfs, install_program_shim, monkeypatch, program, fault
):
    scenario = SilentFaultScenario(backup_harness, tmpfs, install_program_shim, monkeypatch, program)
    results = scenario.run_week_with_fault(fault)
    for result in results:
        assert re.search(MESSAGE_PATTERN_BY_FAULT[fault], result.text) and "Nothing was erased" in result.text
    assert scenario.list_intact_backup_labels() == ["A", "B"]
    journal_text = scenario.harness.journal.read_text()
    assert not re.search(r"letters|invoices|\.odt|locked|database|sesame|something else", journal_text)

    commands = extract_commands(results[-1].err)
    assert fault != "ransomware" or [command[1:3] for command in commands] == [["held", "--all"], ["released", "--all"]]
    with backup_harness.patch_system_time(f"{scenario.current_day}T23:30"):
        assert all(invoke_cli(*command).code == 0 for command in commands)
    scenario.repair_fault()
    assert tuple(scenario.run_next_backup()) == (0, "", "") and scenario.run_check().code == 0


@pytest.mark.parametrize("is_change_intended", [False, True], ids=["repaired", "intended"])
@pytest.mark.parametrize(
    ("size_kilobytes", "options"), [(5600, []), (3300, ["--erase-first"])], ids=["full disk", "erase first"]
)
@pytest.mark.parametrize(
    ("program", "fault"),
    [
        *(
            build_fault_case("tar", fault, is_long_run=False)
            for fault in ("ransomware", "daily deletion", "small share not mounted")
        ),
        *(build_fault_case(program, "overwritten password", is_long_run=True) for program in ("borg", "restic")),
    ],
)
def test_suggested_options_restore_normal_operation_after_a_fault(
    mount_small_disks,
    tmpfs,
    install_program_shim,
    monkeypatch,
    program,
    fault,
    size_kilobytes,
    options,
    is_change_intended,
):
    scenario = SilentFaultScenario(
        mount_small_disks(size_kilobytes), tmpfs, install_program_shim, monkeypatch, program, options
    )
    scenario.run_week_with_fault(fault)
    # --erase-first erases one disk before the changed files can be detected.
    expected_labels = ["B"] if options and fault in ("ransomware", "daily deletion") else ["A", "B"]
    assert scenario.list_intact_backup_labels() == expected_labels
    if not is_change_intended:
        scenario.repair_fault()
    scenario.run_with_suggested_options(backup_count=4 if program == "tar" else 2)
