"""A backup with a missing source or mount point is stored as an append, and erases nothing."""

import shutil

import pytest
from harness.backup_harness import run_successful_backups
from harness.cli_harness import invoke_cli
from harness.file_fixtures import create_old_files, create_source_files, encrypt_files, make_random_bytes
from harness.markers import DROP_CAPABILITIES_PREFIX, requires_programs


def assert_backup_incomplete(backup_harness, result, missing_path):
    """Assert that `result` and `check` report `missing_path`, and that disk A retains its previous backup."""
    assert result.code == 4 and f"All or most of {missing_path} is missing" in result.text
    assert "Nothing was erased. A still has the backup of 2026-01-05." in result.text
    assert backup_harness.get_manifest_dates("A") == ["01-05", "01-07"]
    check_result = backup_harness.run_check("01-08T09:00")
    assert check_result.code == 1 and str(missing_path) in check_result.out


@pytest.mark.parametrize(("share_bytes", "local_file_bytes"), [(490_000, 300), (10_000, 3000)], ids=["98%", "10%"])
def test_unmounted_share_inside_a_source_makes_the_backup_incomplete(
    backup_harness, tmpfs, share_bytes, local_file_bytes
):
    create_source_files(backup_harness.source, size=local_file_bytes)
    share_mount_point = tmpfs(backup_harness.source / "nas", 1000)
    (share_mount_point / "video").write_bytes(make_random_bytes(share_bytes))
    run_successful_backups(backup_harness, "AB")
    tmpfs.unmount(share_mount_point)
    result = backup_harness.run_program_backup("01-07", "A")
    assert_backup_incomplete(
        backup_harness,
        result,
        share_mount_point if local_file_bytes > 300 else f"{backup_harness.source} and {share_mount_point}",
    )


def test_truncated_database_dump_makes_the_backup_incomplete(backup_harness):
    dump_path = backup_harness.directory / "db.sql.gz"
    dump_path.write_bytes(make_random_bytes(200_000))
    assert [
        backup_harness.run_program_backup(f"01-0{day}", label, sources=[dump_path]).code
        for day, label in ((5, "A"), (6, "B"))
    ] == [0, 0]
    dump_path.write_bytes(make_random_bytes(20))
    assert_backup_incomplete(
        backup_harness, backup_harness.run_program_backup("01-07", "A", sources=[dump_path]), dump_path
    )


def test_renamed_and_nearly_empty_source_makes_the_backup_incomplete(backup_harness):
    create_source_files(backup_harness.source)
    run_successful_backups(backup_harness, "AB")
    shutil.rmtree(backup_harness.source / "share")
    renamed_source = backup_harness.source.rename(backup_harness.directory / "renamed")
    assert_backup_incomplete(
        backup_harness, backup_harness.run_program_backup("01-07", "A", sources=[renamed_source]), renamed_source
    )


def test_nearly_empty_snapshot_with_a_dated_path_makes_the_backup_incomplete(backup_harness):
    def back_up_snapshots(day, label, mail_file_count):
        sources = [backup_harness.directory / source_name / day for source_name in ("home", "mail")]
        for source, file_count in zip(sources, (40, mail_file_count), strict=True):
            source.mkdir(parents=True)
            create_source_files(source, file_count)
        return backup_harness.run_program_backup(day, label, sources=sources)

    assert [back_up_snapshots("01-05", "A", 20), back_up_snapshots("01-06", "B", 20)] == [(0, "", "")] * 2
    assert_backup_incomplete(
        backup_harness, back_up_snapshots("01-07", "A", 1), backup_harness.directory / "mail" / "01-07"
    )


@requires_programs("setpriv")
def test_unreadable_directory_with_most_bytes_makes_the_backup_incomplete(backup_harness, install_program_shim):
    create_source_files(backup_harness.source, size=10)
    (backup_harness.source / "videos").mkdir()
    (backup_harness.source / "videos" / "one").write_bytes(make_random_bytes(10_000))
    run_successful_backups(backup_harness, "AB")
    (backup_harness.source / "videos").chmod(0)
    install_program_shim("tar", f'exec {" ".join(DROP_CAPABILITIES_PREFIX)} "$real" "$@"')
    result = backup_harness.run_program_backup("01-07", "A")
    (backup_harness.source / "videos").chmod(0o700)
    assert_backup_incomplete(backup_harness, result, backup_harness.source)


def test_excluded_files_do_not_affect_completeness(mount_small_disks):
    backup_harness = mount_small_disks(600, "AB")
    create_source_files(backup_harness.source, size=100_000)
    results = [backup_harness.run_program_backup("01-05", "A", "tar", "--exclude=share")]
    create_source_files(backup_harness.source, size=200_000)
    results.append(backup_harness.run_program_backup("01-06", "B", "tar", "--exclude=share"))
    shutil.rmtree(backup_harness.source / "share")
    results.append(backup_harness.run_program_backup("01-07", "A", "tar", "--exclude=share"))
    assert results == [(0, "", "")] * 3


@pytest.mark.parametrize("source_exists", [True, False])
def test_remaining_sources_are_backed_up_if_one_source_is_empty(backup_harness, source_exists):
    spool_directory = backup_harness.directory / "spool"
    if source_exists:
        spool_directory.mkdir()
    first_result = backup_harness.run_program_backup("01-05", "A", sources=[backup_harness.source, spool_directory])
    assert first_result.code == 4 and f"All or most of {spool_directory} is missing" in first_result.text
    assert backup_harness.read_restored_tree("01-05T21:00", "A", "01-05") == {"accounts.txt": b"42"}
    assert (
        backup_harness.run_program_backup(
            "01-06", "B", sources=[backup_harness.source, spool_directory], options=["--allow-shrink"]
        ).code
        == 0
    )
    third_result = backup_harness.run_program_backup("01-07", "A", sources=[backup_harness.source, spool_directory])
    assert third_result.code == 0 and (third_result.err == "" if source_exists else "was not found" in third_result.err)


def test_full_disk_keeps_its_complete_backups_while_the_last_backup_is_incomplete(mount_small_disks):
    backup_harness = mount_small_disks(1000, "A")
    create_old_files(backup_harness.source, 20, size=15_000)
    assert [backup_harness.run_program_backup(day, "A").code for day in ("01-05", "01-06")] == [0, 0]
    encrypt_files(backup_harness.source)
    assert backup_harness.run_program_backup("01-07", "B").code == 4
    backup_harness.harness.record_event("01-08T09:00", "held", "C", "D", "E")
    result = backup_harness.run_program_backup("01-08", "A")
    assert result.code == 4 and "No complete backup is erased, because the last backup is incomplete" in result.text
    assert backup_harness.get_manifest_dates("A") == ["01-05", "01-06"]


class TestAfterTwoCompleteBackups:
    @pytest.fixture(autouse=True)
    def two_complete_backups(self, backup_harness):
        create_source_files(backup_harness.source)
        run_successful_backups(backup_harness, "AB")
        shutil.rmtree(backup_harness.source / "share")

    def test_nothing_is_erased_until_the_source_is_complete_again(self, backup_harness):
        for day, label in zip(("01-07", "01-08", "01-09", "01-12", "01-13"), "ACABD", strict=True):
            assert backup_harness.run_program_backup(day, label).code == 4
            assert "is incomplete" in backup_harness.run_check(f"{day}T23:00").out
        assert (backup_harness.get_manifest_dates("A"), backup_harness.get_manifest_dates("B")) == (
            ["01-05", "01-07", "01-09"],
            ["01-06", "01-12"],
        )
        assert len(backup_harness.harness.get_restore_points_summary("01-14").split(", ")) == 7
        create_source_files(backup_harness.source)
        assert backup_harness.run_program_backup("01-14", backup_harness.harness.get_due_label("01-14")[1]).code == 0
        assert "incomplete" not in backup_harness.run_check("01-14T23:00").out

    def test_second_run_on_the_same_day_makes_a_complete_backup(self, backup_harness):
        assert backup_harness.run_program_backup("01-07", "A").code == 4
        create_source_files(backup_harness.source)
        assert (
            backup_harness.run_program_backup("01-07", "A", time_of_day="21:00", options=["--not-due-exit", 7]).code
            == 0
        )
        assert len(backup_harness.read_restored_tree("01-07T22:00", "A", "01-07")) == 31
        assert (
            backup_harness.run_program_backup("01-07", "A", time_of_day="23:00", options=["--not-due-exit", 7]).code
            == 7
        )

    @pytest.mark.parametrize(("time_of_day", "label"), [("21:00", "A"), ("23:00", "no disk")])
    def test_allow_shrink_is_accepted_at_any_time_and_without_a_disk(self, backup_harness, time_of_day, label):
        backup_harness.run_program_backup("01-07", "A")
        backup_harness.run_program_backup("01-07", label, time_of_day=time_of_day, options=["--allow-shrink"])
        assert "incomplete" not in backup_harness.run_check("01-07T23:30").out
        assert tuple(backup_harness.run_program_backup("01-08", "C")) == (0, "", "")

    def test_allow_shrink_without_a_disk_does_not_accept_a_later_shrink(self, backup_harness):
        backup_harness.run_program_backup("01-07", "A")
        backup_harness.run_program_backup("01-07", "no disk", time_of_day="23:00", options=["--allow-shrink"])
        (backup_harness.source / "empty file").touch()
        assert backup_harness.run_program_backup("01-08", "C", "tar", "--exclude=accounts.txt").code == 4

    def test_allow_shrink_with_nothing_due_does_not_accept_the_next_backup(self, backup_harness):
        assert (
            backup_harness.run_program_backup("01-06", "B", time_of_day="23:00", options=["--allow-shrink"]).code == 0
        )
        assert backup_harness.run_program_backup("01-07", "A").code == 4

    def test_restore_points_and_restore_report_the_incomplete_backup(self, backup_harness):
        backup_harness.run_program_backup("01-07", "A")
        assert "Incomplete: it lacks" in backup_harness.harness.run_with_system_time("01-08", "restore-points").text
        result = backup_harness.run_restore("01-08", "A")
        assert result.code == 0 and "The backup of 2026-01-07 is incomplete" in result.err

    def test_restore_prefers_the_complete_backup_of_the_same_day(self, backup_harness):
        create_source_files(backup_harness.source)
        assert backup_harness.run_program_backup("01-07", "A", time_of_day="10:00").code == 0
        shutil.rmtree(backup_harness.source / "share")
        assert backup_harness.run_program_backup("01-07", "A").code == 4
        assert len(backup_harness.read_restored_tree("01-08", "A", "01-07")) == 31

    def test_disk_metadata_marks_the_incomplete_backup_without_a_journal(self, backup_harness):
        create_source_files(backup_harness.source)
        assert backup_harness.run_program_backup("01-07", "A", time_of_day="10:00").code == 0
        shutil.rmtree(backup_harness.source / "share")
        assert (
            backup_harness.run_program_backup("01-07", "A").code
            == backup_harness.run_program_backup("01-08", "B").code
            == 4
        )
        backup_harness.harness.config.unlink()
        backup_harness.harness.journal.unlink()
        complete_result = invoke_cli(
            "restore", "--mount", backup_harness.get_disk_path("A"), "--to", "from A", "--format", "json"
        )
        assert complete_result.json["files"] == 31 and complete_result.err == ""
        incomplete_result = invoke_cli("restore", "--mount", backup_harness.get_disk_path("B"), "--to", "from B")
        expected_message = f"The backup of 2026-01-08 is incomplete: it lacks much or all of {backup_harness.source}."
        assert incomplete_result.code == 0 and expected_message in incomplete_result.err
        readme_text = "".join(
            path.read_text() for path in backup_harness.get_disk_path("B").glob("hanoi-rotation/*/RESTORE.txt")
        )
        assert expected_message in readme_text and readme_text.count("is incomplete") == 1

    def test_hint_never_records_an_incomplete_backup_as_done(self, backup_harness, install_program_shim):
        config_text = backup_harness.harness.config.read_text()
        install_program_shim("tar", '[ "$1" != --create ] || echo oops >>config.toml; exec "$real" "$@"')
        result = backup_harness.run_program_backup("01-07", "A")
        backup_harness.harness.config.write_text(config_text)
        backup_harness.harness.run_suggested_commands("01-08", result.err.splitlines()[-1])
        assert backup_harness.harness.get_restore_points_summary("01-08") == "B 01-06, A 01-05"

    def test_incomplete_backup_does_not_count_as_an_archive(self, backup_harness):
        backup_harness.harness.write_config(
            '[[change]]\nfrom = 2026-01-08\narchive = { every = "month" }'
        ).run_with_system_time("01-07", "today")
        backup_harness.create_labelled_disk("ARCHIVE-2026-01", "01-07")
        assert backup_harness.run_program_backup("01-30", "ARCHIVE-2026-01").code == 4
        create_source_files(backup_harness.source)
        backup_harness.run_program_backup("02-02", backup_harness.harness.get_due_label("02-02")[1])
        assert backup_harness.harness.get_due_label("02-03") == (0, "ARCHIVE-2026-01")
