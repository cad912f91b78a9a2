"""`restore`: special file names, links, metadata, and restricted target file systems."""

import os
import re
import shutil
import stat
import subprocess
from contextlib import contextmanager
from functools import partial

import pytest
from harness.backup_harness import run_successful_backups
from harness.cli_harness import extract_commands, invoke_cli
from harness.file_fixtures import make_random_bytes, mount_filesystem, read_directory_tree, repeat_in_background
from harness.markers import ENCRYPTING_PROGRAMS, IS_ROOT, PROGRAMS, requires_programs

from hanoi_rotation.job.backup.writer import BackupWriter

SPECIAL_FILE_NAMES = [
    "Report [final].ods",
    "Report f.ods",
    "two\nlines",
    "back\\nslash",
    "-dash *",
    os.fsdecode(b"caf\xe9"),
    "Büro ✂",
]


def get_restored_path(backup_harness, path):
    """Return the location of the absolute source path `path` in the restore directory."""
    return backup_harness.directory / "restored" / path.relative_to("/")


def mutate_directory(directory):
    """Append to, create and delete a file in `directory`."""
    with (directory / "log").open("ab") as file:
        file.write(b"line")
    (directory / "draft").write_text("x")
    (directory / "draft").unlink()


@pytest.mark.parametrize("program", PROGRAMS)
def test_backup_and_restore_preserve_special_names_links_and_metadata(backup_harness, tmp_path, program):
    """The sources include special names, equal base names, a symlink, a single file and concurrent writes."""
    same_name_source = tmp_path / "x" / "the data"
    symlink_source = tmp_path / "link"
    file_source = tmp_path / "one {file}"
    changing_source = tmp_path / "busy"
    for directory in (same_name_source, tmp_path / "target", changing_source):
        directory.mkdir(parents=True)
        (directory / "own").write_text(directory.name)
    symlink_source.symlink_to("target")
    file_source.write_text("alone")
    for name in SPECIAL_FILE_NAMES:
        (backup_harness.source / name).write_bytes(os.fsencode(name))
    (same_name_source / "second name").hardlink_to(backup_harness.source / "accounts.txt")
    (same_name_source / "own").chmod(0o640)
    if os.geteuid() == 0:
        os.chown(same_name_source / "own", 1234, 4321)
    has_acl = (
        shutil.which("setfacl") and not subprocess.run(["setfacl", "-m", "u:99:r", same_name_source / "own"]).returncode
    )
    expected_files = read_directory_tree(backup_harness.source)
    (backup_harness.source / "junk.tmp").write_text("x")
    with repeat_in_background(partial(mutate_directory, changing_source)):
        result = backup_harness.run_program_backup(
            "01-05",
            "A",
            program,
            "--exclude=*.tmp",
            sources=[backup_harness.source, same_name_source, symlink_source, file_source, changing_source],
        )
    assert tuple(result) == (0, "", "")

    assert backup_harness.read_restored_tree("01-06", "A", "01-05") == expected_files
    assert (get_restored_path(backup_harness, symlink_source) / "own").read_text() == "target"
    assert get_restored_path(backup_harness, file_source).read_text() == "alone"
    original_stat = (same_name_source / "own").stat()
    restored_stat = get_restored_path(backup_harness, same_name_source / "own").stat()
    assert (restored_stat.st_mode, restored_stat.st_uid, restored_stat.st_gid) == (
        original_stat.st_mode,
        original_stat.st_uid,
        original_stat.st_gid,
    )
    assert not has_acl or b"user:99:r" in subprocess.check_output(
        ["getfacl", "-pn", get_restored_path(backup_harness, same_name_source / "own")]
    )

    selected_paths = [
        *(backup_harness.source / name for name in SPECIAL_FILE_NAMES if name != "Report f.ods"),
        same_name_source / "second name",
        symlink_source / "own",
    ]
    assert backup_harness.run_restore("01-06", "A", *selected_paths).code == 0
    assert all(get_restored_path(backup_harness, path).read_bytes() == path.read_bytes() for path in selected_paths)
    assert len(read_directory_tree(tmp_path / "restored")) == len(selected_paths)

    directory = next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*"))
    assert stat.S_IMODE(directory.stat().st_mode) == 0o700
    (tmp_path / "by hand").mkdir()
    restore_command = re.search("^    (.*)", (directory / "RESTORE.txt").read_text(), re.MULTILINE)[1]
    password_variables = {
        "tar": {},
        "borg": {"BORG_PASSPHRASE": "open sesame"},
        "restic": {"RESTIC_PASSWORD": "open sesame"},
    }
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "DISK": str(backup_harness.get_disk_path("A")),
        **password_variables[program],
    }
    subprocess.run(restore_command, shell=True, check=True, cwd=tmp_path / "by hand", env=env, capture_output=True)
    assert read_directory_tree(tmp_path / "by hand" / backup_harness.source.relative_to("/")) == expected_files


def test_append_after_a_rename_restores_the_contents_of_its_date(backup_harness):
    for name in ("site", "site.new"):
        (backup_harness.source / name).mkdir()
        (backup_harness.source / name / "index").write_text(name)
    monday_files = read_directory_tree(backup_harness.source)
    backup_harness.run_program_backup("01-05", "A")
    shutil.rmtree(backup_harness.source / "site")
    (backup_harness.source / "site.new").rename(backup_harness.source / "site")
    backup_harness.run_program_backup("01-06", "A", "tar", "--gzip")
    assert [backup_harness.read_restored_tree("01-07", "A", day) for day in ("01-05", "01-06")] == [
        monday_files,
        read_directory_tree(backup_harness.source),
    ]


def test_suggested_command_restores_a_file_and_records_the_test(backup_harness):
    backup_harness.run_program_backup("01-05", "A")
    backup_harness.run_program_backup("01-06", "B")
    restore_points_output = backup_harness.harness.run_with_system_time(
        "01-07T09:00", "restore-points", "--before", "2026-01-06"
    ).out
    command = [*extract_commands(restore_points_output)[0], backup_harness.source / "accounts.txt"]
    with backup_harness.patch_system_time("01-07T09:00"):
        wrong_disk_result = invoke_cli(*command)
        assert wrong_disk_result.code == 2 and "It is on A" in wrong_disk_result.err
        backup_harness.load_disk("A")
        assert invoke_cli(*command, "--format", "json").json["files"] == 1
    assert backup_harness.harness.get_media_by_label("01-07")["A"]["tested"] == "2026-01-07"


def test_restore_from_a_read_only_disk_needs_no_config_or_journal(mount_small_disks):
    backup_harness = mount_small_disks(300, "A")
    backup_harness.run_program_backup("01-05", "A")
    backup_harness.harness.config.unlink()
    backup_harness.harness.journal.unlink()
    subprocess.run(["mount", "-o", "remount,ro", backup_harness.get_disk_path("A")], check=True)
    result = invoke_cli("restore", "--mount", backup_harness.directory / "disk *", "--to", "restored")
    assert (result.code, result.err) == (0, "")
    assert read_directory_tree(get_restored_path(backup_harness, backup_harness.source)) == read_directory_tree(
        backup_harness.source
    )


def test_relative_source_is_restored_under_its_relative_path(backup_harness):
    backup_harness.run_program_backup("01-05", "A", sources=["the data/"])
    assert backup_harness.run_restore("01-06", "A", "the data/accounts.txt").code == 0
    assert (backup_harness.directory / "restored" / "the data" / "accounts.txt").read_text() == "42"


def test_missing_path_and_non_empty_target_are_rejected(backup_harness, tmp_path):
    backup_harness.run_program_backup("01-05", "A")
    missing_path_result = backup_harness.run_restore("01-06", "A", backup_harness.source / "accounts.*")
    assert missing_path_result.code == 2
    assert "has no" in missing_path_result.err
    assert not (tmp_path / "restored").exists()
    assert (
        "is not empty"
        in backup_harness.harness.run_with_system_time(
            "01-06", "restore", "--mount", backup_harness.get_disk_path("A"), "--to", "."
        ).err
    )


def test_restore_holds_the_job_lock(backup_harness, install_program_shim):
    backup_harness.run_program_backup("01-05", "A")
    install_program_shim(
        "tar", 'case "$*" in *--extract*) hanoi-rotation run --loaded B -- true 2>../said;; esac; exec "$real" "$@"'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANOI_ROTATION_CONFIG", str(backup_harness.harness.config))
        assert backup_harness.run_restore("01-06T20:00", "A").code == 0
    assert "still running" in (backup_harness.directory / "said").read_text()


def test_archive_checksum_mismatch_fails_the_restore(backup_harness):
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(50_000))
    backup_harness.run_program_backup("01-05", "A")
    archive_path = next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/*.tar"))
    archive_path.write_bytes(archive_path.read_bytes().replace(make_random_bytes(50_000)[:20], bytes(20)))
    result = backup_harness.run_restore("01-06", "A")
    assert result.code == 4
    assert "checksum" in result.err
    assert backup_harness.harness.get_media_by_label("01-06")["A"]["tested"] is None


@contextmanager
def mount_exfat(directory):
    """Mount a new exFAT image at `directory` until the context exits. Skip the test if mounting fails."""
    with (directory.parent / "image").open("wb") as image_file:
        image_file.truncate(2**25)
    subprocess.run(["mkfs.exfat", "image"], check=True, capture_output=True)
    mount_script = (
        'device=$(losetup --find --show image) && trap "losetup -d $device" EXIT && mount.exfat-fuse $device "$0"'
    )
    if subprocess.run(["sh", "-c", mount_script, directory], capture_output=True).returncode:
        pytest.skip("needs root, to mount an image")
    try:
        yield directory
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


requires_exfat = requires_programs("mkfs.exfat", "mount.exfat-fuse", "losetup")
requires_root = pytest.mark.skipif(not IS_ROOT, reason="needs root, to set owners")


@requires_exfat
@pytest.mark.parametrize("program", PROGRAMS)
def test_exfat_disk_supports_backup_and_restore(backup_harness, program):
    shutil.rmtree(backup_harness.get_disk_path("A") / "hanoi-rotation")
    with mount_exfat(backup_harness.get_disk_path("A")):
        backup_harness.create_labelled_disk("A")
        assert tuple(backup_harness.run_program_backup("01-05", "A", program)) == (0, "", "")
        assert backup_harness.read_restored_tree("01-06", "A", "01-05") == read_directory_tree(backup_harness.source)


@requires_exfat
@requires_root
@pytest.mark.parametrize("program", PROGRAMS)
def test_restore_to_a_file_system_without_ownership_succeeds_with_a_warning(backup_harness, program):
    (backup_harness.source / "link").symlink_to("nowhere")
    os.mkfifo(backup_harness.source / "pipe")
    os.chown(backup_harness.source / "accounts.txt", 1234, 1234)
    (backup_harness.source / "what?").write_text("exFAT does not allow this name")
    run_successful_backups(backup_harness, "A", program)
    (backup_harness.directory / "stick").mkdir()
    with mount_exfat(backup_harness.directory / "stick") as usb_mount_point:
        paths = [backup_harness.source / name for name in ("accounts.txt", "link", "pipe")]
        result = invoke_cli("restore", "--mount", backup_harness.get_disk_path("A"), "--to", usb_mount_point, *paths)
        assert result.code == 0 and "could not be set" in result.err
        assert read_directory_tree(usb_mount_point / backup_harness.source.relative_to("/"))["accounts.txt"] == b"42"
        full_restore_result = invoke_cli(
            "restore", "--mount", backup_harness.get_disk_path("A"), "--to", usb_mount_point / "all"
        )
        assert full_restore_result.code == 4
        assert "1 file was not restored" in full_restore_result.text
        assert "what?" in full_restore_result.text


@pytest.mark.parametrize("program", PROGRAMS)
def test_full_target_is_reported_and_not_recorded_as_damage(backup_harness, tmpfs, program):
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(500_000))
    run_successful_backups(backup_harness, "A", program)
    output_directory = tmpfs(backup_harness.directory / "small", 100)
    result = backup_harness.harness.run_with_system_time(
        "01-06", "restore", "--mount", backup_harness.get_disk_path("A"), "--to", output_directory
    )
    assert result.code == 4
    assert f"no free space in {output_directory}" in result.text
    assert backup_harness.run_check("01-06T09:00").code == 0


@pytest.mark.parametrize("program", PROGRAMS)
@requires_programs("mkfs.ext4")
def test_oversized_extended_attribute_is_not_reported_as_a_full_disk(backup_harness, tmpfs, program):
    file_path = tmpfs(backup_harness.source, 1000) / "scan"
    file_path.write_text("42")
    try:
        os.setxattr(file_path, "user.thumbnail", bytes(5000))
    except OSError:
        pytest.skip("needs a tmpfs with extended attributes")
    subprocess.run(["mkfs.ext4", "image", "4M"], check=True, capture_output=True)
    output_directory = mount_filesystem(tmpfs, backup_harness.directory / "ext4", "-o", "loop", "image")
    run_successful_backups(backup_harness, "A", program)
    result = backup_harness.harness.run_with_system_time(
        "01-06", "restore", "--mount", backup_harness.get_disk_path("A"), "--to", output_directory
    )
    assert result.code == 0 and (output_directory / file_path.relative_to("/")).read_text() == "42"
    assert (
        "attributes or links could not be set" in result.err or program == "restic"
    )  # restic 0.14 omits it without a warning


def create_link_edge_cases(source):
    """Create and return a subdirectory of `source` with hard-linked files and symlinks, and non-UTF-8 names."""
    inner_source = source / "share"
    inner_source.mkdir()
    (inner_source / "first").write_text("linked")
    (inner_source / "second").hardlink_to(inner_source / "first")
    (inner_source / "link").symlink_to("first")
    os.link(inner_source / "link", inner_source / "link again", follow_symlinks=False)
    for name in (b"caf\xe9", b"caf\xe8"):
        (inner_source / os.fsdecode(name)).symlink_to("first")
    (inner_source / os.fsdecode(b"caf\xe7")).mkdir()
    (inner_source / os.fsdecode(b"caf\xe7") / "menu").write_text("tea")
    return inner_source


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("is_outer_first", [False, True], ids=["as now", "as release 3.0 wrote it"])
def test_nested_sources_preserve_hard_links_and_symlinks(backup_harness, monkeypatch, program, is_outer_first):
    inner_source = create_link_edge_cases(backup_harness.source)
    if is_outer_first:
        monkeypatch.setattr(
            BackupWriter, "_list_source_paths", lambda _: [str(backup_harness.source), str(inner_source)]
        )
    assert tuple(
        backup_harness.run_program_backup("01-05", "A", program, sources=[backup_harness.source, inner_source])
    ) == (0, "", "")
    assert backup_harness.run_restore("01-06", "A").err == ""
    assert read_directory_tree(get_restored_path(backup_harness, backup_harness.source)) == read_directory_tree(
        backup_harness.source
    )
    assert get_restored_path(backup_harness, inner_source / "first").samefile(
        get_restored_path(backup_harness, inner_source / "second")
    )
    assert get_restored_path(backup_harness, inner_source / "link again").is_symlink()
    for name in ("first", "second"):
        assert backup_harness.run_restore("01-06", "A", inner_source / name).code == 0
        assert read_directory_tree(get_restored_path(backup_harness, inner_source)) == {name: b"linked"}


@requires_root
@pytest.mark.parametrize("program", PROGRAMS)
def test_parent_directory_is_restored_with_its_owner_and_mode(backup_harness, program):
    directory = backup_harness.source / "private [1]"
    directory.mkdir(mode=0o750)
    os.chown(directory, 1234, 4321)
    for name in ("wanted", "other"):
        (directory / name).write_text(name)
    assert (
        run_successful_backups(backup_harness, "A", program).run_restore("01-06", "A", directory / "wanted").code == 0
    )
    directory_stat = get_restored_path(backup_harness, directory).stat()
    assert (directory_stat.st_uid, directory_stat.st_gid, stat.S_IMODE(directory_stat.st_mode)) == (1234, 4321, 0o750)
    assert read_directory_tree(get_restored_path(backup_harness, backup_harness.source)) == {
        "private [1]/wanted": b"wanted"
    }


@pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS)
def test_sparse_file_is_restored_to_a_smaller_volume(backup_harness, tmpfs, program):
    if program == "restic" and subprocess.check_output(["restic", "version"]).startswith(b"restic 0.14"):
        pytest.skip("needs restic 0.15")
    with (backup_harness.source / "image").open("wb") as image_file:
        image_file.write(make_random_bytes(500_000))
        image_file.truncate(2**26)
    run_successful_backups(backup_harness, "A", program)
    output_directory = tmpfs(backup_harness.directory / "volume", 16_000)
    assert (
        backup_harness.harness.run_with_system_time(
            "01-06", "restore", "--mount", backup_harness.get_disk_path("A"), "--to", output_directory
        ).code
        == 0
    )
    assert read_directory_tree(output_directory / backup_harness.source.relative_to("/")) == read_directory_tree(
        backup_harness.source
    )


@pytest.mark.parametrize("program", ENCRYPTING_PROGRAMS)
def test_restore_works_with_a_relative_password_file_and_another_hostname(backup_harness, monkeypatch, program):
    run_successful_backups(backup_harness, "A", program)
    monkeypatch.setenv("RESTIC_PASSWORD_FILE", "password")
    monkeypatch.setenv("BORG_PASSCOMMAND", "cat password")
    monkeypatch.setenv("RESTIC_HOST", "the new server")
    assert backup_harness.read_restored_tree("01-06", "A", "01-05") == read_directory_tree(backup_harness.source)
