"""Backups to size-limited disks, with the default write strategy and with `--erase-first`."""

import json
import shutil
import subprocess
import sys
import tempfile

import pytest
from harness.backup_harness import run_successful_backups
from harness.cli_harness import build_environment
from harness.file_fixtures import (
    OVERSIZED_KILOBYTES,
    create_source_files,
    damage_file,
    make_random_bytes,
    read_directory_tree,
)
from harness.markers import ENCRYPTING_PROGRAMS

from hanoi_rotation.job.disk.backup_store import BackupStore

pytestmark = pytest.mark.slow
ERASE_FIRST_OPTIONS = ["--erase-first"]
SECOND_WEEK_DAYS = ["01-12", "01-13", "01-14", "01-15", "01-16"]


def write_source_file(backup_harness, size_kilobytes):
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(size_kilobytes * 1024))


def back_up_to_due_disk(backup_harness, day, *tar_arguments, options=()):
    """Back up with tar to the disk that is due on `day`, and return the `CliResult`.

    `tar_arguments` are passed to tar, and `options` to `run`.
    """
    return backup_harness.run_program_backup(
        day, backup_harness.harness.get_due_label(day)[1], "tar", *tar_arguments, options=options
    )


def list_empty_disk_labels(backup_harness, labels="ABC"):
    """Return the members of `labels` whose disk has no backup in a manifest."""
    return [label for label in labels if not backup_harness.get_manifest_dates(label)]


class TestDefaultStrategy:
    def test_oversized_source_erases_nothing(self, mount_small_disks):
        backup_harness = mount_small_disks(1000)
        write_source_file(backup_harness, 100)
        initial_restore_points = run_successful_backups(backup_harness, "ABACA").harness.get_restore_points_summary(
            "01-10"
        )
        write_source_file(backup_harness, 2000)
        for day in SECOND_WEEK_DAYS:
            result = back_up_to_due_disk(backup_harness, day)
            assert result.code == 4 and "is full" in result.text and "Nothing was erased" in result.text
        assert backup_harness.harness.get_restore_points_summary("01-17") == initial_restore_points
        assert list_empty_disk_labels(backup_harness) == []
        write_source_file(backup_harness, 100)
        assert back_up_to_due_disk(backup_harness, "01-19").code == 0

    def test_insufficient_space_for_two_backups_is_reported_early_with_hints(self, mount_small_disks):
        backup_harness = mount_small_disks(1000)
        write_source_file(backup_harness, 560)
        assert "58% of the smallest disk" in backup_harness.run_program_backup("01-05", "A").err
        assert "space for two" in backup_harness.run_check("01-06T09:00").out
        backup_harness.run_program_backup("01-06", "B")
        result = backup_harness.run_program_backup("01-07", "A")
        assert result.code == 4 and "A still has the backup of 2026-01-05" in result.text
        assert "larger disks, back up fewer files, or add --erase-first" in result.text
        assert tuple(backup_harness.run_program_backup("01-07", "A", options=ERASE_FIRST_OPTIONS)) == (0, "", "")
        assert backup_harness.run_check("01-08T09:00").code == 0

    def test_exclude_file_that_matches_all_files_erases_nothing(self, mount_small_disks):
        backup_harness = mount_small_disks(1000)
        write_source_file(backup_harness, 560)
        initial_restore_points = run_successful_backups(
            backup_harness, "ABACA", options=ERASE_FIRST_OPTIONS
        ).harness.get_restore_points_summary("01-10")
        (backup_harness.directory / "excludes").write_text("*")
        assert [back_up_to_due_disk(backup_harness, day, "-X", "excludes").code for day in SECOND_WEEK_DAYS] == [4] * 5
        assert backup_harness.harness.get_restore_points_summary("01-17") == initial_restore_points
        assert list_empty_disk_labels(backup_harness) == []

    def test_foreign_disk_usage_is_reported(self, mount_small_disks):
        backup_harness = mount_small_disks(1000, "A")
        write_source_file(backup_harness, 400)
        (backup_harness.get_disk_path("A") / "restic").mkdir()
        (backup_harness.get_disk_path("A") / "restic" / "pack").write_bytes(make_random_bytes(700_000))
        result = backup_harness.run_program_backup("01-05", "A")
        assert result.code == 4
        assert "restic (700 kB)" in result.err
        assert (backup_harness.get_disk_path("A") / "restic" / "pack").exists()

    @pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS)
    def test_append_that_fills_the_disk_is_rolled_back(self, mount_small_disks, program):
        backup_harness = mount_small_disks(6000, "A")
        initial_free_bytes = shutil.disk_usage(
            run_successful_backups(backup_harness, "A", program).get_disk_path("A")
        ).free
        write_source_file(backup_harness, OVERSIZED_KILOBYTES)
        result = backup_harness.run_program_backup("01-06", "A", program)
        assert result.code == 4 and "A is full" in result.text
        assert shutil.disk_usage(backup_harness.get_disk_path("A")).free > initial_free_bytes - 20_000
        write_source_file(backup_harness, 100)
        assert backup_harness.run_program_backup("01-07", "A", program).code == 0
        assert len(list(backup_harness.get_disk_path("A").glob("hanoi-rotation/*/"))) == 1
        assert backup_harness.read_restored_tree("01-08", "A", "01-05") == {"accounts.txt": b"42"}

    @pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS[:1])
    def test_borg_appends_need_no_reserved_free_space(self, mount_small_disks, program):
        backup_harness = mount_small_disks(4000, "A")
        assert [
            backup_harness.run_program_backup(f"01-{day:02}", "A", program).code for day in (5, 6, 7, 8, 9, 12, 13)
        ] == [0] * 7


@pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS)
def test_insufficient_space_for_the_next_full_backup_is_reported_after_an_append(mount_small_disks, harness, program):
    harness.journal.unlink()
    harness.write_config(days='"Mon"', media='["A", "B"]')
    backup_harness = mount_small_disks(10_000, "A")
    expected_warning = "here is too little free space on A for its next full backup: its repository takes"
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(2_000_000))
    results = []
    for day in (5, 6, 7):  # each backup adds 1.8 MB
        (backup_harness.source / "dump").write_bytes(make_random_bytes(1_800_000, seed=day))
        result = backup_harness.run_program_backup(f"01-0{day}", "A", program)
        check_result = backup_harness.run_check(f"01-0{day}T23:00")
        results.append(
            (result.code, expected_warning in result.text, check_result.code, expected_warning in check_result.out)
        )
    assert results == [(0, False, 0, False), (0, False, 0, False), (0, True, 1, True)]
    if program == "borg":
        assert backup_harness.run_program_backup("01-08", "A", program, options=ERASE_FIRST_OPTIONS).err == ""
        assert backup_harness.run_check("01-08T23:00").code == 0


def test_only_incomplete_backups_are_pruned_while_a_source_is_empty(mount_small_disks):
    backup_harness = mount_small_disks(1500, "AB")
    mail_source = backup_harness.directory / "mail"
    backup_harness.harness.record_event("01-05T09:00", "held", "C", "D", "E")
    mail_source.mkdir()
    (mail_source / "inbox").write_bytes(make_random_bytes(100_000))
    write_source_file(backup_harness, 300)

    def run_backup(day, label):
        return backup_harness.run_program_backup(day, label, sources=[backup_harness.source, mail_source])

    assert [run_backup(f"01-0{day}", label).code for day, label in zip((5, 6, 7, 8), "AABB", strict=True)] == [0] * 4
    complete_dates_by_label = {label: backup_harness.get_manifest_dates(label) for label in "AB"}
    assert complete_dates_by_label == {"A": ["01-05", "01-06"], "B": ["01-07", "01-08"]}
    (mail_source / "inbox").unlink()
    write_source_file(backup_harness, 400)
    for day in ["01-09", *SECOND_WEEK_DAYS]:
        label = backup_harness.harness.get_due_label(day)[1]
        result = run_backup(day, label)
        assert result.code == 4 and f"The files that were found are saved on {label}" in result.text
        assert backup_harness.get_manifest_dates(label) == [*complete_dates_by_label[label], day]
    write_source_file(backup_harness, 900)
    label = backup_harness.harness.get_due_label("01-19")[1]
    result = run_backup("01-19", label)
    assert f"No complete backup is erased while {mail_source} is empty" in result.text
    assert backup_harness.get_manifest_dates(label) == complete_dates_by_label[label]


class TestDiskWithFiveArchives:
    """Tests of pruning on disk A, which contains five tar archives and has no free space for a sixth."""

    @pytest.fixture
    def backup_harness(self, mount_small_disks, harness):
        backup_harness = mount_small_disks(2000, "A")
        write_source_file(backup_harness, 330)
        assert [backup_harness.run_program_backup(f"01-0{day}", "A").code for day in range(5, 10)] == [0] * 5
        harness.record_after_backup_time("01-12", "done", "D")
        return backup_harness

    def test_next_full_backup_prunes_old_archives(self, backup_harness):
        assert tuple(backup_harness.run_program_backup("01-13", "A")) == (
            0,
            "",
            "",
        )
        assert backup_harness.get_manifest_dates("A") == ["01-13"]

    def test_newest_complete_backup_is_retained_if_pruning_frees_insufficient_space(self, backup_harness):
        write_source_file(backup_harness, 1800)
        result = backup_harness.run_program_backup("01-13", "A")
        assert result.code == 4 and "2026-01-07 and 2026-01-08 on A had been erased" in result.text
        assert "A still has the backup of 2026-01-09" in result.text
        assert backup_harness.get_manifest_dates("A") == ["01-09"]
        assert backup_harness.harness.get_restore_points_summary("01-13T22:00").count("A") == 1
        assert backup_harness.read_restored_tree("01-13T22:00", "A", "01-09")["ledger"] == make_random_bytes(330 * 1024)

    def test_damaged_backup_is_not_selected_as_the_retained_backup(self, backup_harness):
        next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/2026-01-09*.tar")).write_bytes(
            make_random_bytes(330 * 1024)
        )
        assert backup_harness.run_restore("01-13", "A").code == 4
        write_source_file(backup_harness, 1800)
        assert backup_harness.run_program_backup("01-13", "A").code == 4
        assert backup_harness.get_manifest_dates("A") == ["01-08"]

    def test_retained_backup_is_verified_before_pruning(self, backup_harness):
        damage_file(next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/2026-01-09*.tar")))
        write_source_file(backup_harness, 1800)
        result = backup_harness.run_program_backup("01-13", "A")
        assert result.code == 4 and "is damaged" in result.text and backup_harness.get_manifest_dates("A") == ["01-08"]

    def test_nothing_is_erased_if_no_backup_passes_verification(self, backup_harness):
        for archive_path in backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/*.tar"):
            damage_file(archive_path)
        assert backup_harness.run_program_backup("01-13", "A").code == 4
        assert len(backup_harness.get_manifest_dates("A")) == 5

    def test_failure_other_than_disk_full_erases_nothing(self, backup_harness):
        assert backup_harness.run_program_backup("01-13", "A", "tar", "--no-such-option").code == 4
        assert len(backup_harness.get_manifest_dates("A")) == 5

    def test_erased_record_is_saved_before_any_rename(self, backup_harness, monkeypatch):
        def mark_for_deletion(backup_store, backups, original_method=BackupStore.mark_backups_for_deletion):
            last_journal_events.append(json.loads(backup_harness.harness.journal.read_text().splitlines()[-1])["event"])
            original_method(backup_store, backups)

        last_journal_events = []
        monkeypatch.setattr(BackupStore, "mark_backups_for_deletion", mark_for_deletion)
        assert backup_harness.run_program_backup("01-13", "A").code == 0 and last_journal_events == ["erased", "done"]

    def test_hold_during_the_write_prevents_pruning(self, backup_harness, install_program_shim):
        install_program_shim(
            "tar", '[ "$1" != --create ] || hanoi-rotation record held A >/dev/null; exec "$real" "$@"'
        )
        assert backup_harness.run_program_backup("01-13", "A").code == 4
        assert len(backup_harness.get_manifest_dates("A")) == 5


def test_incomplete_backups_are_pruned_and_the_complete_one_is_retained(mount_small_disks):
    backup_harness = mount_small_disks(1500, "A")
    create_source_files(backup_harness.source, size=15_000)
    write_source_file(backup_harness, 100)
    run_successful_backups(backup_harness, "AB")
    shutil.rmtree(backup_harness.source / "share")
    for day, label in zip(["01-07", "01-08", "01-09", *SECOND_WEEK_DAYS], "ABABABAB", strict=True):
        assert backup_harness.run_program_backup(day, label).code == 4
    backup_harness.harness.record_event("01-16T22:00", "held", "B", "C", "D", "E")
    write_source_file(backup_harness, 1400)
    result = backup_harness.run_program_backup("01-19", "A")
    assert result.code == 4 and backup_harness.get_manifest_dates("A") == ["01-05"]


@pytest.mark.parametrize("options", [[], ERASE_FIRST_OPTIONS], ids=["default", "erase first"])
def test_allow_shrink_resumes_full_backups_after_a_week_of_incomplete_ones(mount_small_disks, options):
    backup_harness = mount_small_disks(1000 if options else 1700)
    create_source_files(backup_harness.source, size=15_000)
    write_source_file(backup_harness, 150)
    run_successful_backups(backup_harness, "ABACA", options=options)
    shutil.rmtree(backup_harness.source / "share")
    assert [back_up_to_due_disk(backup_harness, day, options=options).code for day in SECOND_WEEK_DAYS] == [4] * 5
    label = backup_harness.harness.get_due_label("01-19")[1]
    assert back_up_to_due_disk(backup_harness, "01-19", options=[*options, "--allow-shrink"]).code == 0
    assert backup_harness.get_manifest_dates(label) == ["01-19"]
    assert back_up_to_due_disk(backup_harness, "01-20", options=options).code == 0


class TestEraseFirst:
    @pytest.fixture
    def backup_harness(self, mount_small_disks):
        backup_harness = mount_small_disks(1000)
        create_source_files(backup_harness.source, size=19_000)
        return run_successful_backups(backup_harness, "ABACA", options=ERASE_FIRST_OPTIONS)

    def test_warning_starts_at_85_percent_of_capacity(self, backup_harness):
        write_source_file(backup_harness, 250)
        assert (
            "90% of the smallest disk" in back_up_to_due_disk(backup_harness, "01-12", options=ERASE_FIRST_OPTIONS).err
        )

    def test_oversized_source_erases_one_backup_and_reports_it(self, backup_harness):
        write_source_file(backup_harness, 2000)
        results = [back_up_to_due_disk(backup_harness, day, options=ERASE_FIRST_OPTIONS) for day in SECOND_WEEK_DAYS]
        assert [result.code for result in results] == [4] * 5
        assert "The backup of 2026-01-06 on B had been erased" in results[0].text
        assert list_empty_disk_labels(backup_harness) == ["B"]
        assert backup_harness.harness.get_restore_points_summary("01-17") == "A 01-09, C 01-08"
        write_source_file(backup_harness, 0)
        assert back_up_to_due_disk(backup_harness, "01-19", options=ERASE_FIRST_OPTIONS).code == 0

    def test_exclude_file_that_matches_all_files_erases_one_backup(self, backup_harness):
        (backup_harness.directory / "excludes").write_text("*")
        assert [
            back_up_to_due_disk(backup_harness, day, "-X", "excludes", options=ERASE_FIRST_OPTIONS).code
            for day in SECOND_WEEK_DAYS
        ] == [4] * 5
        assert list_empty_disk_labels(backup_harness) == ["B"]

    def test_recording_the_erased_disk_as_lost_allows_erasing_another(self, backup_harness):
        write_source_file(backup_harness, 2000)
        back_up_to_due_disk(backup_harness, "01-12", options=ERASE_FIRST_OPTIONS)
        write_source_file(backup_harness, 0)
        backup_harness.harness.record_event("01-13T09:00", "held", "B", "D", "E")
        result = backup_harness.run_program_backup("01-13", "C", options=ERASE_FIRST_OPTIONS)
        assert result.code == 4
        assert "has already erased B" in result.text
        assert backup_harness.get_manifest_dates("C") == ["01-08"]
        assert "Only if B itself is broken, record it as lost" in result.text
        backup_harness.harness.record_event("01-13T21:00", "lost", "B")
        assert (
            backup_harness.run_program_backup("01-13", "C", time_of_day="22:00", options=ERASE_FIRST_OPTIONS).code == 0
        )

    def test_failed_trial_backup_erases_nothing(self, backup_harness):
        results = [
            back_up_to_due_disk(backup_harness, day, "-X", "no such file", options=ERASE_FIRST_OPTIONS)
            for day in SECOND_WEEK_DAYS[:2]
        ]
        assert results[0].code == 3
        assert "A small trial backup failed" in results[0].text
        assert list_empty_disk_labels(backup_harness) == []

    def test_an_unmounted_share_erases_nothing(self, backup_harness, tmpfs):
        share_mount_point = tmpfs(backup_harness.source / "nas", 100)
        (share_mount_point / "file").write_bytes(make_random_bytes(20_000))
        assert back_up_to_due_disk(backup_harness, "01-12", options=ERASE_FIRST_OPTIONS).code == 0
        tmpfs.unmount(share_mount_point)
        (share_mount_point / "left behind").write_text("x")
        result = back_up_to_due_disk(backup_harness, "01-13", options=ERASE_FIRST_OPTIONS)
        assert result.code == 4 and f"{share_mount_point} is empty or not mounted" in result.text
        assert backup_harness.get_manifest_dates("A") == ["01-09"]

    def test_mounted_empty_share_erases_nothing(self, backup_harness, tmpfs):
        share_mount_point = tmpfs(backup_harness.source / "nas", 100)
        (share_mount_point / "file").write_bytes(make_random_bytes(20_000))
        assert back_up_to_due_disk(backup_harness, "01-12", options=ERASE_FIRST_OPTIONS).code == 0
        (share_mount_point / "file").unlink()
        assert back_up_to_due_disk(backup_harness, "01-13", options=ERASE_FIRST_OPTIONS).code == 4
        assert backup_harness.get_manifest_dates("A") == ["01-09"]

    def test_empty_source_erases_nothing(self, backup_harness):
        (backup_harness.directory / "spool").mkdir()
        result = backup_harness.run_program_backup(
            "01-12",
            "B",
            sources=[backup_harness.source, backup_harness.directory / "spool"],
            options=ERASE_FIRST_OPTIONS,
        )
        assert result.code == 4 and backup_harness.get_manifest_dates("B") == ["01-06"]

    def test_incomplete_result_reports_the_erased_backup(self, backup_harness):
        result = back_up_to_due_disk(backup_harness, "01-12", "--exclude=share", options=ERASE_FIRST_OPTIONS)
        assert result.code == 4 and "The backup of 2026-01-06 on B had been erased" in result.text
        assert backup_harness.harness.get_restore_points_summary("01-13") == "B 01-12, A 01-09, C 01-08"
        assert backup_harness.get_manifest_dates("B") == ["01-12"]
        assert backup_harness.get_day_events("01-12") == ["started", "failed", "done"]

    def test_undone_started_record_does_not_count_as_an_erasure(self, backup_harness):
        backup_harness.harness.record_event("01-12T09:00", "started", "C")
        backup_harness.harness.record_event("01-12T09:01", "undo")
        assert back_up_to_due_disk(backup_harness, "01-12", options=ERASE_FIRST_OPTIONS).code == 0

    def test_the_newest_complete_backup_is_not_erased(self, backup_harness):
        assert (
            backup_harness.run_program_backup("01-12", "C", "tar", "--exclude=share", options=ERASE_FIRST_OPTIONS).code
            == 4
        )  # an append
        backup_harness.harness.record_event("01-13T09:00", "held", "B", "D", "E")
        result = backup_harness.run_program_backup("01-13", "A", options=ERASE_FIRST_OPTIONS)
        assert result.code == 4 and "did not erase A, because the last backup is incomplete" in result.text
        assert backup_harness.get_manifest_dates("A") == ["01-09"]

    def test_damaged_backup_does_not_count_as_the_newest_complete_backup(self, backup_harness):
        next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/*.tar")).write_bytes(make_random_bytes(1000))
        assert backup_harness.run_restore("01-12", "A").code == 4
        backup_harness.harness.record_event("01-12T09:00", "held", "B", "D", "E")
        result = backup_harness.run_program_backup("01-12", "C", options=ERASE_FIRST_OPTIONS)
        assert result.code == 4
        assert "has the newest complete backup" in result.text
        assert backup_harness.get_manifest_dates("C") == ["01-08"]


@pytest.mark.parametrize("is_custom_command", [False, True])
def test_completely_full_disk_accepts_its_due_backup(mount_small_disks, is_custom_command):
    backup_harness = mount_small_disks(300, "A")

    def run_backup(day, label):
        return (
            backup_harness.run_custom_backup(day, label)
            if is_custom_command
            else backup_harness.run_program_backup(day, label, options=ERASE_FIRST_OPTIONS)
        )

    assert [run_backup("01-05", "A").code, run_backup("01-06", "B").code] == [0, 0]
    backup_path = (
        backup_harness.get_disk_path("A") / "backup"
        if is_custom_command
        else next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/*.tar"))
    )
    with pytest.raises(OSError, match="No space"), backup_path.open("ab") as file:
        file.write(bytes(400_000))
    assert tuple(run_backup("01-07", "A")) == (0, "", "")
    assert backup_harness.harness.get_restore_points_summary("01-08") == "A 01-07, B 01-06"


CRASH_SCRIPT = """
import itertools, os, sys
from hanoi_rotation.cli.app import run_cli
from hanoi_rotation.system import disks
steps, crash_step = itertools.count(1), int(sys.argv[1])
def wrap_with_crash(function):
    return lambda *args, **kwargs: os._exit(9) if next(steps) == crash_step else function(*args, **kwargs)
os.fsync = disks.flush_filesystem = wrap_with_crash(lambda _: None)
os.rename, os.rmdir = wrap_with_crash(os.rename), wrap_with_crash(os.rmdir)
os._exit(run_cli(sys.argv[2:]))
"""


@pytest.mark.parametrize(
    ("size_kilobytes", "options"), [(1500, []), (1000, ERASE_FIRST_OPTIONS)], ids=["default", "erase first"]
)
def test_crash_at_each_step_leaves_a_consistent_journal_and_a_usable_disk(
    mount_small_disks, tmp_path, monkeypatch, size_kilobytes, options
):
    backup_harness = mount_small_disks(size_kilobytes, "A")
    write_source_file(backup_harness, 580)
    run_successful_backups(backup_harness, "AB", options=options)
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    journal_bytes = backup_harness.harness.journal.read_bytes()
    disk_clone_path = shutil.copytree(backup_harness.get_disk_path("A"), tmp_path / "clone")
    env = build_environment({"HANOI_ROTATION_NOW": "2026-01-07T20:00", "TMPDIR": tempfile.tempdir})
    cli_arguments = (*backup_harness.build_run_arguments("A"), *options)
    for crash_step in range(1, 99):
        backup_harness.harness.journal.write_bytes(journal_bytes)
        shutil.rmtree(backup_harness.get_disk_path("A") / "hanoi-rotation")
        shutil.copytree(disk_clone_path / "hanoi-rotation", backup_harness.get_disk_path("A") / "hanoi-rotation")
        if (
            subprocess.run([sys.executable, "-c", CRASH_SCRIPT, str(crash_step), *cli_arguments], env=env).returncode
            == 0
        ):
            break
        backup_dates = [
            point[2:]
            for point in backup_harness.harness.get_restore_points_summary("01-07T21:00").split(", ")
            if point[0] == "A"
        ]
        assert set(backup_dates) <= set(backup_harness.get_manifest_dates("A")) and (backup_dates or options)
        assert all(
            backup_harness.read_restored_tree("01-07T21:00", "A", day) == read_directory_tree(backup_harness.source)
            for day in backup_dates
        )
        assert backup_harness.run_program_backup("01-08", "C", options=options).code == 0
        assert backup_harness.run_program_backup("01-09", "A", options=options).code == 0
        assert [path.name[:10] for path in backup_harness.get_disk_path("A").glob("hanoi-rotation/*/")] == [
            "2026-01-09"
        ]
        assert list((tmp_path / "temp").iterdir()) == []
        shutil.rmtree(backup_harness.get_disk_path("C"))
        backup_harness.harness.journal.write_bytes(journal_bytes)
        backup_harness.create_labelled_disk("C", "01-06T21:00")
    assert crash_step > 20
