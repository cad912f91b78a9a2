"""An unreadable file does not count as backed up, although tar lists it and pads it with zeros."""

import os

import pytest
from harness.backup_harness import run_successful_backups
from harness.cli_harness import invoke_cli
from harness.file_fixtures import make_compressible_bytes, mount_failing_disk, read_directory_tree
from harness.markers import PROGRAMS

SOURCE_FILES = {f"{number}.txt": make_compressible_bytes(4000, number) for number in range(20)}
SPECIAL_FILE_NAME = os.fsdecode(b'a: 100%0A \\303 \\\n"caf\xe9') + " B\u00fcro"


@pytest.mark.slow
@pytest.mark.parametrize("program", PROGRAMS)
def test_unreadable_source_makes_backups_incomplete_and_erases_nothing(backup_harness, tmpfs, program):
    failing_source = mount_failing_disk(tmpfs, backup_harness.directory / "dying", SOURCE_FILES)

    def back_up_to_due_disk(day):
        return backup_harness.run_program_backup(
            day, backup_harness.harness.get_due_label(day)[1], program, sources=[backup_harness.source, failing_source]
        )

    assert tuple(back_up_to_due_disk("01-05")) == (0, "", "")
    mount_failing_disk(tmpfs, failing_source, SOURCE_FILES, bad_sectors="all")
    for day in ("01-06", "01-07", "01-08", "01-09", "01-12"):
        result = back_up_to_due_disk(day)
        assert result.code == 4 and f"All or most of {failing_source} is missing" in result.text
        assert "20 files could not be read" in result.text and "Nothing was erased" in result.text
    assert len(backup_harness.get_manifest_dates("A")) > 1
    assert len(backup_harness.get_confirmed_restore_points("01-12")) == 6
    matches = backup_harness.harness.run_with_system_time("01-13", "find", "dying/7.txt", "--format", "json").json[
        "matches"
    ]
    assert [match["date"] for match in matches] == ["2026-01-05"]

    assert backup_harness.read_restored_tree("01-13", "A", "01-05", failing_source) == SOURCE_FILES
    for label, day in backup_harness.get_confirmed_restore_points("01-12") - {("A", "2026-01-05")}:
        result = backup_harness.run_restore("01-13", label, "--date", day)
        assert f"it lacks much or all of {failing_source}" in result.text and "20 files" in result.text
        restored_files = read_directory_tree(backup_harness.directory / "restored")
        if program == "tar":
            unrestored_paths = restored_files.pop("NOT-RESTORED.txt").decode().splitlines()
            assert result.code == 4 and sorted(unrestored_paths) == sorted(
                str(failing_source / name) for name in SOURCE_FILES
            )
        assert list(restored_files.values()) == [b"42"]


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--erase-first"]])
def test_unreadable_single_source_fails_the_backup(backup_harness, tmpfs, options):
    mount_failing_disk(tmpfs, backup_harness.source, SOURCE_FILES)
    run_successful_backups(backup_harness, "ABAC")
    mount_failing_disk(tmpfs, backup_harness.source, SOURCE_FILES, bad_sectors="all")
    for day in ("01-09", "01-12", "01-13", "01-14", "01-15"):
        result = backup_harness.run_program_backup(day, backup_harness.harness.get_due_label(day)[1], options=options)
        assert result.code == 4 and "The backup has no files. 20 files could not be read" in result.text
    restore_points = backup_harness.get_confirmed_restore_points("01-15")
    assert len(restore_points) == (2 if options else 3)
    assert all(backup_harness.read_restored_tree("01-16", label, day) == SOURCE_FILES for label, day in restore_points)


class TestOneBadSector:
    """Tests of a source with one bad sector in the middle of a file, for which tar reports "File shrank"."""

    @pytest.fixture(autouse=True)
    def initial_backup(self, backup_harness, tmpfs):
        mount_failing_disk(
            tmpfs,
            backup_harness.source,
            SOURCE_FILES | {SPECIAL_FILE_NAME: make_compressible_bytes(600_000), "second name": SPECIAL_FILE_NAME},
            bad_sectors="one",
        )
        self.backup_result = backup_harness.run_program_backup(
            "01-05", "A", "tar", "--quoting-style=literal", "--verbose"
        )

    def test_unreadable_file_causes_a_warning(self, backup_harness):
        assert self.backup_result.code == 0 and "2 files could not be read" in self.backup_result.err
        assert "2 files could not be read" in backup_harness.run_check("01-06T09:00").out
        backup_directory = next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*"))
        assert (
            "2 files could not be read, and will be restored filled with zeros"
            in (backup_directory / "RESTORE.txt").read_text()
        )

    def test_restore_reports_and_deletes_zero_filled_files(self, backup_harness):
        backup_harness.harness.config.unlink()
        result = invoke_cli("restore", "--mount", backup_harness.get_disk_path("A"), "--to", "restored")
        assert result.code == 4 and "2 files could not be read when the backup of 2026-01-05 was made" in result.text
        assert (
            read_directory_tree(backup_harness.directory / "restored" / backup_harness.source.relative_to("/"))
            == SOURCE_FILES
        )
        first_line, second_line = (backup_harness.directory / "restored" / "NOT-RESTORED.txt").read_text().splitlines()
        assert first_line.endswith("B\u00fcro") and second_line == str(backup_harness.source / "second name")

    def test_readable_files_are_restored(self, backup_harness):
        assert backup_harness.run_restore("01-06", "A", backup_harness.source / "7.txt").code == 0
        assert backup_harness.run_restore("01-06", "A", backup_harness.source / "second name").code == 4
        assert list(read_directory_tree(backup_harness.directory / "restored")) == ["NOT-RESTORED.txt"]
        assert backup_harness.get_confirmed_restore_points("01-06") == {("A", "2026-01-05")}

    def test_find_omits_zero_filled_files(self, backup_harness):
        for mount_options in ([], ["--mount", backup_harness.get_disk_path("A")]):
            matches = backup_harness.harness.run_with_system_time(
                "01-06", "find", "*", *mount_options, "--format", "json"
            ).json["matches"]
            assert {match["path"] for match in matches} == {str(backup_harness.source / name) for name in SOURCE_FILES}

    def test_missing_zero_filled_list_is_not_treated_as_empty(self, backup_harness):
        next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/*.unreadable.txt")).unlink()
        result = backup_harness.run_restore("01-06", "A")
        assert result.code == 4 and "may have zeros in place of their data" in result.text

    def test_zero_filled_list_cannot_delete_a_file_outside_the_target(self, backup_harness):
        zero_filled_list_path = next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/*.unreadable.txt"))
        zero_filled_list_path.write_text(f"/../password\n/{backup_harness.directory / 'password'}\n")
        backup_harness.run_restore("01-06", "A")
        assert (backup_harness.directory / "password").exists()

    def test_zero_filled_list_is_deleted_with_its_archive(self, backup_harness, tmpfs):
        mount_failing_disk(tmpfs, backup_harness.source, SOURCE_FILES)
        assert [
            backup_harness.run_program_backup("01-06", "B").code,
            backup_harness.run_program_backup("01-07", "A").code,
        ] == [0, 0]
        assert [path.name[:10] for path in backup_harness.get_disk_path("A").glob("hanoi-rotation/*/")] == [
            "2026-01-07"
        ]


def test_zero_filled_list_is_deleted_when_its_archive_is_pruned(mount_small_disks, tmpfs):
    backup_harness = mount_small_disks(1700, "A")
    for day, bad_sectors in (("01-05", "one"), ("01-06", None)):
        mount_failing_disk(
            tmpfs,
            backup_harness.source,
            {"a": make_compressible_bytes(2000), "b": make_compressible_bytes(600_000)},
            bad_sectors,
        )
        assert backup_harness.run_program_backup(day, "A").code == 0
    backup_harness.harness.record_after_backup_time("01-07", "done", "D")
    backup_harness.harness.record_event("01-08T09:00", "held", "B", "C", "E")
    mount_failing_disk(tmpfs, backup_harness.source, {"b": make_compressible_bytes(1_200_000)})
    assert backup_harness.run_program_backup("01-08", "A").code == 4
    assert backup_harness.get_manifest_dates("A") == ["01-06"]
    assert not list(backup_harness.get_disk_path("A").glob("hanoi-rotation/*/*.unreadable.txt"))


def test_source_without_extended_attributes_causes_no_warning(backup_harness, tmpfs):
    mount_failing_disk(tmpfs, backup_harness.source, SOURCE_FILES)
    assert run_successful_backups(backup_harness, "A").run_check("01-06T09:00").code == 0
