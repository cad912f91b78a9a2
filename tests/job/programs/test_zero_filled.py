"""A file that tar pads with zeros counts as unreadable, whatever the cause."""

import pytest
from harness.file_fixtures import make_random_bytes

from hanoi_rotation.errors import BackupFailed
from hanoi_rotation.job.programs.listing import Member
from hanoi_rotation.job.programs.zero_filled import collect_zero_filled_files


@pytest.mark.parametrize("truncate_command", ["truncate -s 0 log", "truncate -s 0 log; rm log"])
def test_file_truncated_while_tar_reads_it_is_unreadable(backup_harness, truncate_command):
    (backup_harness.source / "log").write_bytes(make_random_bytes(500_000))
    truncate_options = (
        "--checkpoint=2",
        f"--checkpoint-action=exec=cd 'the data'; ! test -s log || {{ {truncate_command}; }}",
    )
    result = backup_harness.run_program_backup("01-05", "A", "tar", *truncate_options)
    assert result.code == 0 and "1 file could not be read" in result.err
    assert backup_harness.run_restore("01-06", "A").code == 4
    restore_directory = backup_harness.directory / "restored"
    assert (restore_directory / "NOT-RESTORED.txt").read_text() == f"{backup_harness.source / 'log'}\n"
    assert [path.name for path in (restore_directory / backup_harness.source.relative_to("/")).iterdir()] == [
        "accounts.txt"
    ]


def test_short_read_of_an_unlisted_path_fails_the_backup():
    with pytest.raises(BackupFailed, match="under another name"), collect_zero_filled_files() as zero_filled_files:
        zero_filled_files.add_short_read("/srv/ledger")
        list(zero_filled_files.iter_readable_members([Member("srv/other", "file", 1)]))
