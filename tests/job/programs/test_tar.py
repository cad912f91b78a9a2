"""The options passed to tar."""


def test_tar_detects_sparse_files_only_with_the_sparse_option(backup_harness):
    """With --sparse, tar does not read a file for which the file system reports no blocks."""
    with (backup_harness.source / "image").open("wb") as image_file:
        image_file.truncate(1_000_000)
    assert (
        backup_harness.run_program_backup("01-05", "A").code
        == backup_harness.run_program_backup("01-06", "B", "tar", "--sparse").code
        == 0
    )
    plain_size, sparse_size = (
        next(backup_harness.get_disk_path(label).glob("hanoi-rotation/2*/*.tar")).stat().st_size for label in "AB"
    )
    assert plain_size > 1_000_000 > sparse_size
