"""Soak tests with the real programs, size-limited disks, and faults that each persist for a week.

Each test stores a copy of the source for each day. Restoring any restore point that is not in doubt must reproduce that
copy. restic and borg need seconds per backup, so they run for one week unless SIMULATED_MONTHS=1 is set.
"""

import os
import random
import re
import shutil
from datetime import date, timedelta
from functools import partial

import pytest
from harness.cli_harness import invoke_cli, run_cli_subprocess
from harness.file_fixtures import (
    OVERSIZED_KILOBYTES,
    create_source_files,
    damage_largest_file,
    make_random_bytes,
    read_directory_tree,
    repeat_in_background,
)
from harness.markers import PROGRAMS

pytestmark = pytest.mark.slow

PERSISTENT_FAULTS = ["not mounted", "oversized source", "killed", "missing password", "invalid option"]
SHORT_FAULT_SCHEDULE = [None, "missed swap", "killed", "not mounted", "oversized source", "damage", None]
KILL_AFTER_SUBCOMMANDS = {"tar": ["--create", "--list"], "borg": ["create", "list"], "restic": ["backup", "ls"]}


def is_long_run(program):
    return program == "tar" or os.environ.get("SIMULATED_MONTHS")


def build_fault_schedule(program):
    """Return the name of the fault, or None, for each working day of the simulation of `program`."""
    if not is_long_run(program):
        return SHORT_FAULT_SCHEDULE
    faults = [fault for fault in PERSISTENT_FAULTS if program != "tar" or "password" not in fault]
    persistent_schedule = [day_fault for fault in faults for day_fault in [*[fault] * 5, None, None]]
    initial_schedule = [
        None,
        None,
        None,
        "missed swap",
        None,
        "damage",
        None,
        "failed disk",
        "config and journal lost",
        *["missed swap"] * 5,
    ]
    return [*initial_schedule, None, *persistent_schedule]


def iter_working_days():
    return (day for day_offset in range(999) if (day := date(2026, 1, 5) + timedelta(day_offset)).weekday() < 5)


class SoakScenario:
    """A simulation of daily backups with injected faults, which tracks the expected contents of each backup."""

    def __init__(self, backup_harness, tmpfs, install_program_shim, program, options):
        self.backup_harness = backup_harness
        self.harness = backup_harness.harness
        self.program = program
        self.options = options
        self.tmpfs, self.rng, self.loaded_label = tmpfs, random.Random(3), "A"
        self.source_files_by_day = {}
        self.successful_days = set()  # the days whose backup exited with 0
        self.damaged_labels = set()
        self.verified_backups = set()
        self.share_mount_point = backup_harness.source / "share"
        self.mount_share()
        (backup_harness.source / "ledger").write_bytes(make_random_bytes(1_700_000))
        install_program_shim(
            program,
            'case " $* " in *" ${KILL_AFTER:-never} "*) "$real" "$@"; kill -9 $PPID; exit;; esac; exec "$real" "$@"',
        )

    def mount_share(self):
        self.tmpfs(self.share_mount_point, 1000)
        (self.share_mount_point / "orders").write_bytes(make_random_bytes(300_000, 1))

    def get_labels_with_complete_backup(self):
        """Return the labels of the disks whose manifests list a backup from `successful_days`."""
        return {
            label
            for label in "ABCDE"
            if self.successful_days & {f"2026-{day}" for day in self.backup_harness.get_manifest_dates(label)}
        }

    def simulate_day(self, day, fault, label=None):
        """Inject `fault`, back up to `label` (default: the due disk) on `day`, and return the `CliResult`."""
        backup_harness, source = self.backup_harness, self.backup_harness.source
        self.inject_storage_fault(day, fault)
        if fault not in ("missed swap", "damage"):
            self.loaded_label = label or self.harness.get_due_label(day)[1]
        (source / "accounts.txt").write_text(str(day))
        if fault == "missing password":
            (backup_harness.directory / "password").unlink()
        elif fault == "not mounted":
            self.tmpfs.unmount(self.share_mount_point)
        elif fault == "oversized source":
            (source / "video").write_bytes(make_random_bytes(OVERSIZED_KILOBYTES * 1024))
        self.source_files_by_day[str(day)] = read_directory_tree(source)

        result = self.run_backup(day, fault)
        if result.code == 0:
            self.successful_days.add(str(day))
            assert (self.loaded_label, str(day)) in self.backup_harness.get_confirmed_restore_points(day)

        (backup_harness.directory / "password").write_text("open sesame")
        (source / "video").unlink(missing_ok=True)
        if fault == "not mounted":
            self.mount_share()
        return result

    def run_backup(self, day, fault):
        backup_harness = self.backup_harness
        if fault != "killed":
            program_arguments = ["--no-such-option"] * (fault == "invalid option")
            return backup_harness.run_program_backup(
                day, self.loaded_label, self.program, *program_arguments, options=self.options
            )
        cli_arguments = (
            "run",
            "--mount",
            backup_harness.load_disk(self.loaded_label).mount_point,
            "--source",
            backup_harness.source,
            "--with",
            self.program,
        )
        env = {
            "HANOI_ROTATION_NOW": f"{day}T20:00",
            "KILL_AFTER": self.rng.choice(KILL_AFTER_SUBCOMMANDS[self.program]),
        }
        return run_cli_subprocess(*cli_arguments, *self.options, env=env)

    def inject_storage_fault(self, day, fault):
        backup_harness = self.backup_harness
        if fault == "damage":
            damage_largest_file(backup_harness.get_disk_path(self.loaded_label))
            self.damaged_labels.add(self.loaded_label)
        elif fault == "failed disk":
            shutil.rmtree(backup_harness.get_disk_path("B") / "hanoi-rotation")
            self.harness.record_event(day, "lost", "B")
            backup_harness.create_labelled_disk("B", day)
        elif fault == "config and journal lost":  # recovery starts from an outdated disk
            self.harness.config.unlink()
            self.harness.journal.unlink()
            shutil.rmtree(backup_harness.directory / "cache")
            with backup_harness.patch_system_time(day):
                newer_backups = invoke_cli(
                    "recover", "--mount", backup_harness.get_disk_path("C"), "--format", "json"
                ).json["newer"]
                for label in [backup["medium"] for backup in newer_backups] + [self.loaded_label]:
                    invoke_cli("recover", "--mount", backup_harness.get_disk_path(label))

    def assert_restore_points_are_restorable(self, day, *, include_verified=False):
        """Assert that restoring each confirmed restore point on `day` produces the expected files.

        Backups in `verified_backups` are skipped unless `include_verified` is true. A restore may fail only on a disk
        in `damaged_labels`, and the backup must then be in doubt.
        """
        for label, backup_date in sorted(
            self.backup_harness.get_confirmed_restore_points(day)
            - (set() if include_verified else self.verified_backups)
        ):
            result = self.backup_harness.run_restore(f"{day}T23:00", label, "--date", backup_date)
            if result.code and label in self.damaged_labels:
                assert "is damaged" in result.text and (
                    label,
                    backup_date,
                ) not in self.backup_harness.get_confirmed_restore_points(day), result.text
            else:
                assert result.code == 0, result.text
                restored_files = read_directory_tree(
                    self.backup_harness.directory / "restored" / self.backup_harness.source.relative_to("/")
                )
                assert restored_files == self.source_files_by_day[backup_date], (day, label, backup_date)
            self.verified_backups.add((label, backup_date))

    def assert_restore_points_exist(self, day):
        assert all(
            backup_date[5:] in self.backup_harness.get_manifest_dates(label)
            for label, backup_date in self.backup_harness.get_confirmed_restore_points(day)
        )


@pytest.mark.parametrize(
    ("size_kilobytes", "options"), [(7000, []), (3300, ["--erase-first"])], ids=["default", "erase first"]
)
@pytest.mark.parametrize("program", PROGRAMS)
def test_daily_swaps_with_faults_keep_restore_points_restorable(
    mount_small_disks, tmpfs, install_program_shim, program, size_kilobytes, options
):
    scenario = SoakScenario(mount_small_disks(size_kilobytes), tmpfs, install_program_shim, program, options)
    faults = build_fault_schedule(program)
    labels_before_fault, previous_fault = set(), None
    for fault, next_fault, day in zip(faults, [*faults[1:], "end of simulation"], iter_working_days(), strict=False):
        result = scenario.simulate_day(day, fault)
        scenario.assert_restore_points_exist(day)
        if fault in PERSISTENT_FAULTS:
            assert result.code in (3, 4, -9), result.text
            assert "Nothing was" in result.text or "had been erased" in result.text or fault == "killed"
            lost_labels = labels_before_fault - scenario.get_labels_with_complete_backup()
            assert len(lost_labels) <= (1 if options else 0), (day, fault, lost_labels)
        else:
            is_disk_full = fault in ("missed swap", "damage") and "is full" in result.text
            # After two failures the selection skips the disk that failed last, even if it is the erased disk.
            is_blocked_by_erased_disk = previous_fault in PERSISTENT_FAULTS and "has already erased" in result.text
            assert result.code == 0 or is_disk_full or is_blocked_by_erased_disk, (day, fault, result.text)
            labels_before_fault = scenario.get_labels_with_complete_backup()
        if fault is None and previous_fault != "killed" and result.code == 0:
            assert result.err == "", "unexpected warning"
        scenario.assert_restore_points_are_restorable(
            day,
            include_verified=fault != next_fault and (fault in PERSISTENT_FAULTS or next_fault == "end of simulation"),
        )
        previous_fault = fault
    assert len(scenario.verified_backups) >= len(faults) // 3


@pytest.mark.parametrize("program", PROGRAMS)
def test_weekly_swaps_keep_restore_points_restorable(mount_small_disks, tmpfs, install_program_shim, harness, program):
    """Each disk is loaded for a week. Its capacity is five tar archives."""
    harness.journal.unlink()
    harness.write_config(days='"Mon"', media='["A", "B"]')
    scenario = SoakScenario(mount_small_disks(11_500, "AB"), tmpfs, install_program_shim, program, options=[])
    for day_index, day in zip(range(23 if is_long_run(program) else 3), iter_working_days(), strict=False):
        assert tuple(scenario.simulate_day(day, None, label="AB"[day_index // 5 % 2])) == (0, "", ""), day
        scenario.assert_restore_points_exist(day)
        scenario.assert_restore_points_are_restorable(day, include_verified=day.weekday() == 4)
        matches = harness.run_with_system_time(f"{day}T23:00", "find", "accounts", "--format", "json").json["matches"]
        assert {
            (match["medium"], match["date"]) for match in matches
        } == scenario.backup_harness.get_confirmed_restore_points(day)


def mutate_source_files(source, rng):
    """Append to, rotate or truncate a log in `source`, and replace and delete files, as selected by `rng`."""
    log_path, document_path = source / f"{rng.randrange(3)}.log", source / "share" / f"{rng.randrange(40)}.dat"
    with log_path.open("ab") as file:
        file.write(b"line")
    (source / "draft").write_bytes(make_random_bytes(100, rng.random()))
    (source / "draft").replace(document_path)
    (source / "lock").touch()
    (source / "lock").unlink()
    if log_path.stat().st_size > 100_000 and rng.random() < 0.05:
        log_path.replace(log_path.with_suffix(".old")) if log_path.stem == "0" else os.truncate(log_path, 0)


@pytest.mark.parametrize("program", PROGRAMS)
def test_concurrent_source_changes_do_not_fail_the_backup(backup_harness, program):
    rng, source = random.Random(5), backup_harness.source
    create_source_files(source, file_count=40, size=30_000)
    (source / "database").write_bytes(make_random_bytes(3_000_000))
    truncate_option = f"--checkpoint-action=exec=truncate -c -s 0 '{source}/1.log' '{source}/2.log'"
    for _, day in zip(range(22 if is_long_run(program) else 2), iter_working_days(), strict=False):
        for log_number in range(3):
            (source / f"{log_number}.log").write_bytes(make_random_bytes(rng.randrange(200_000, 900_000)))
        (source / f"minutes of {day}").write_text(str(day))
        # tar can finish before the thread truncates a log, so tar also truncates them at a random checkpoint.
        program_arguments = [f"--checkpoint={rng.randrange(2, 90)}", truncate_option] if program == "tar" else []
        label = backup_harness.harness.get_due_label(day)[1]
        with repeat_in_background(partial(mutate_source_files, source, random.Random(str(day)))):
            result = backup_harness.run_program_backup(day, label, program, *program_arguments)
        # tar pads a log that is truncated while it is read. That is the only change that causes a warning.
        has_padded_log = program == "tar" and re.search(r"could not be read: .\S.*/\d\.log", result.err)
        assert result.code == 0 and (result.err == "" or has_padded_log), day
        assert backup_harness.run_check(f"{day}T23:00").code == (1 if has_padded_log else 0)
        assert backup_harness.run_restore(f"{day}T23:00", label).code == (4 if has_padded_log else 0)
        restored_source = backup_harness.directory / "restored" / source.relative_to("/")
        assert (restored_source / "database").read_bytes() == make_random_bytes(3_000_000)
