"""borg's cache, and its warnings about skipped files."""

import pytest
from harness.backup_harness import run_successful_backups
from harness.disk_operations import list_backup_directory_dates
from harness.file_fixtures import create_source_files, read_directory_tree
from harness.markers import BORG


@pytest.mark.parametrize("program", [BORG])
class TestBorgCache:
    @pytest.fixture(autouse=True)
    def initial_backup(self, backup_harness, program):
        create_source_files(backup_harness.source)
        (backup_harness.source / "zz newest").write_text("borg never trusts the newest file's time")
        run_successful_backups(backup_harness, "A", program)

    def test_an_append_does_not_read_unchanged_files(self, backup_harness, program, install_program_shim):
        install_program_shim("borg", '[ "$1" != create ] || exec "$real" "$@" --list 2>statuses; exec "$real" "$@"')
        assert backup_harness.run_program_backup("01-06", "A", program).code == 0
        assert (backup_harness.directory / "statuses").read_text().count('"status": "U"') >= 30

    def test_damaged_cache_does_not_fail_the_backup(self, backup_harness, program):
        for path in (backup_harness.directory / "cache").rglob("chunks"):
            path.write_bytes(b"damaged")
        assert backup_harness.run_program_backup("01-06", "A", program).code == 0
        assert list_backup_directory_dates(backup_harness) == ["01-05"]
        assert backup_harness.read_restored_tree("01-07", "A", "01-06") == read_directory_tree(backup_harness.source)

    def test_cache_is_deleted_with_its_backup(self, backup_harness, program):
        backup_harness.harness.record_after_backup_time("01-06", "done", "B")
        assert backup_harness.run_program_backup("01-07", "A", program).code == 0
        assert [path.name[:10] for path in backup_harness.directory.glob("cache/*/*/*.program")] == ["2026-01-07"]


@pytest.mark.parametrize("program", [BORG])
def test_file_replaced_while_borg_opens_it_causes_no_warning(backup_harness, install_program_shim, program):
    message = f"{backup_harness.source}/accounts.txt: file inode changed (race condition), skipping file"
    install_program_shim("borg", f'"$real" "$@" || exit; [ "$1" != create ] || {{ echo "{message}" >&2; exit 1; }}')
    run_successful_backups(backup_harness, "A", program)
