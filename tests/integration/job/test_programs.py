"""The arguments passed to restic, borg and tar, and the handling of their messages and exit codes."""

import errno
import os
import resource
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness.backup_harness import run_successful_backups, set_up_second_turn
from harness.cli_harness import run_cli_subprocess
from harness.file_fixtures import make_random_bytes
from harness.markers import BORG, DROP_CAPABILITIES_PREFIX, RESTIC, requires_programs

from hanoi_rotation.job.backup import arguments


class TestRefusals:
    def assert_refused(self, backup_harness, result, expected_message):
        assert result.code == 3
        assert expected_message in result.text
        assert backup_harness.get_manifest_dates("A") == ["01-05"]

    @pytest.fixture(autouse=True)
    def two_complete_backups(self, backup_harness):
        run_successful_backups(backup_harness, "AB")

    def test_source_with_only_empty_entries_is_refused(self, backup_harness):
        (backup_harness.source / "accounts.txt").write_text("")
        (backup_harness.source / "share" / "books").mkdir(parents=True)
        self.assert_refused(backup_harness, backup_harness.run_program_backup("01-07", "A"), "is empty")
        self.assert_refused(backup_harness, backup_harness.run_custom_backup("01-07", "A"), "is empty")

    @requires_programs("bsdtar")
    def test_bsdtar_is_refused(self, backup_harness, install_program_shim):
        install_program_shim("tar", 'exec bsdtar "$@"')
        self.assert_refused(backup_harness, backup_harness.run_program_backup("01-07", "A"), "Install GNU tar")

    @requires_programs("bsdtar")
    def test_gtar_is_used_if_tar_is_bsdtar(self, backup_harness, install_program_shim):
        install_program_shim("gtar", f'exec {shutil.which("tar")} "$@"')
        install_program_shim("tar", 'exec bsdtar "$@"')
        assert tuple(backup_harness.run_program_backup("01-07", "A")) == (0, "", "")
        assert backup_harness.read_restored_tree("01-08", "A", "01-07") == {"accounts.txt": b"42"}

    def test_new_password_is_rejected_without_a_password(self, backup_harness):
        assert backup_harness.run_program_backup("01-07", "A", options=["--new-password"]).code == 2
        assert backup_harness.run_custom_backup("01-07", "A", "--new-password").code == 2

    @pytest.mark.parametrize(
        ("program", "version_output"), [("borg", "borg 2.0.0"), ("restic", "restic 0.9.6 compiled")]
    )
    def test_unsupported_version_is_refused(self, backup_harness, install_program_shim, program, version_output):
        install_program_shim(program, f"echo {version_output}")
        self.assert_refused(backup_harness, backup_harness.run_program_backup("01-07", "A", program), version_output)

    def test_missing_program_is_refused(self, backup_harness, monkeypatch):
        monkeypatch.setenv("PATH", "/nowhere")
        self.assert_refused(backup_harness, backup_harness.run_program_backup("01-07", "A", "restic"), "Install restic")

    @requires_programs("borg")
    def test_unset_password_is_refused(self, backup_harness, monkeypatch):
        monkeypatch.delenv("BORG_PASSCOMMAND")
        self.assert_refused(
            backup_harness, backup_harness.run_program_backup("01-07", "A", "borg"), "Set BORG_PASSCOMMAND"
        )

    @pytest.mark.parametrize(
        "command_line",
        [
            "tar --newer-mtime=2026-01-01",
            "tar -N 2026-01-01",
            "tar --after-date=x",
            "tar --no-recursion",
            "tar -zf x",
            "tar --fil=x",
            "tar --remove-files",
            "restic --repo=x",
            "restic -n",
            "borg --dry-run",
            "cp",
        ],
    )
    def test_options_for_a_partial_or_redirected_backup_are_rejected(self, backup_harness, command_line):
        assert backup_harness.run_program_backup("01-07", "A", *command_line.split()).code == 2
        assert backup_harness.get_day_events("01-07") == []

    @requires_programs("borg")
    def test_empty_password_file_is_refused(self, backup_harness):
        (backup_harness.directory / "password").write_text("\n")
        self.assert_refused(
            backup_harness, backup_harness.run_program_backup("01-07", "A", "borg"), "password is empty"
        )

    @requires_programs("borg")
    def test_missing_password_file_is_refused(self, backup_harness):
        (backup_harness.directory / "password").unlink()
        self.assert_refused(backup_harness, backup_harness.run_program_backup("01-07", "A", "borg"), "No such file")

    def test_unc_source_on_windows_is_rejected(self, backup_harness, monkeypatch):
        monkeypatch.setattr(arguments, "sys", SimpleNamespace(platform="win32"))
        monkeypatch.setattr(arguments, "os", SimpleNamespace(path=SimpleNamespace(realpath=str)))
        result = backup_harness.run_program_backup("01-07", "A", "restic", sources=[r"\\nas\share"])
        assert result.code == 2 and "network share" in result.err

    def test_ok_exit_is_rejected_with_a_supported_program(self, backup_harness):
        assert backup_harness.run_program_backup("01-07", "A", options=["--ok-exit", 1]).code == 2


@pytest.mark.parametrize(
    ("program", "option"),
    [
        ("tar", "--verbose"),
        ("tar", "--warning=none"),
        *(pytest.param("borg", option, marks=BORG.marks) for option in ("--error", "--progress")),
        pytest.param("restic", "--quiet", marks=RESTIC.marks),
    ],
)
@requires_programs("setpriv")
def test_unreadable_file_causes_a_warning_with_any_logging_option(
    backup_harness, install_program_shim, monkeypatch, program, option
):
    unreadable_path = backup_harness.source / ("\u0436" * 100) / ("\u0436" * 100)
    unreadable_path.parent.mkdir()
    unreadable_path.write_text("x")
    unreadable_path.chmod(0)
    (backup_harness.directory / "logging.conf").write_text(
        "[loggers]\nkeys=root\n[handlers]\nkeys=\n[formatters]\nkeys=\n[logger_root]\nlevel=CRITICAL\nhandlers=\n"
    )
    monkeypatch.setenv("BORG_LOGGING_CONF", str(backup_harness.directory / "logging.conf"))
    install_program_shim(program, f'exec {" ".join(DROP_CAPABILITIES_PREFIX)} "$real" "$@"')
    result = backup_harness.run_program_backup("01-05", "A", program, option)
    assert result.code == 0 and "1 file could not be read" in result.err
    assert "\u0436\u0436" in result.err and "ermission denied" in result.err
    check_result = backup_harness.run_check("01-06T09:00")
    assert check_result.code == 1 and "could not be read" in check_result.out


@pytest.mark.parametrize(
    ("program", "program_exit_code"),
    [pytest.param("restic", 3, marks=RESTIC.marks), pytest.param("borg", 1, marks=BORG.marks)],
)
def test_partial_backup_exit_code_causes_a_warning_without_stderr(
    backup_harness, install_program_shim, program, program_exit_code
):
    install_program_shim(
        program, f'"$real" "$@" || exit; case " $* " in *" backup "*|*" create "*) exit {program_exit_code};; esac'
    )
    result = backup_harness.run_program_backup("01-05", "A", program)
    assert result.code == 0 and "Files may have been left out" in result.err


@pytest.mark.parametrize("program", [BORG, RESTIC])
@pytest.mark.parametrize("options", [[], ["--erase-first"]])
def test_changed_password_erases_nothing_and_leaves_no_temporary_files(
    backup_harness, tmp_path, monkeypatch, program, options
):
    for name in ("home", "temp"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    set_up_second_turn(backup_harness, program)
    (tmp_path / "password").write_text("mistyped")
    result = backup_harness.run_program_backup("01-07", "A", program, options=options)
    assert result.code == 4 and backup_harness.get_manifest_dates("A") == ["01-05", "01-07"]
    assert "--new-password" in backup_harness.run_check("01-08T09:00").out
    assert [*(tmp_path / "home").iterdir(), *(tmp_path / "temp").iterdir()] == []


@pytest.mark.parametrize("program", [RESTIC])
def test_full_temporary_directory_is_reported(backup_harness, tmpfs, monkeypatch, program):
    monkeypatch.setattr(tempfile, "tempdir", str(tmpfs(backup_harness.directory / "temp", 3000)))
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(8_000_000))
    result = backup_harness.run_program_backup("01-05", "A", program)
    assert result.code == 4 and f"The temporary directory {backup_harness.directory / 'temp'} is full" in result.text
    assert "A is full" not in result.text


def test_file_size_limit_is_reported(backup_harness):
    (backup_harness.source / "ledger").write_bytes(make_random_bytes(300_000))
    cli_arguments = backup_harness.build_run_arguments("A")
    result = run_cli_subprocess(
        *cli_arguments,
        env={"HANOI_ROTATION_NOW": "2026-01-05T20:00"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert result.code == 4 and "FAT32 limits a file to 4 GB" in result.text and "ext4" in result.text


@pytest.mark.parametrize(("error_number", "expected_hint"), [(errno.ENODEV, None), (errno.EIO, "Check the disk")])
def test_mount_point_io_error_is_not_reported_as_a_damaged_label(
    backup_harness, monkeypatch, error_number, expected_hint
):
    def fail_lstat(path, original_method=Path.lstat):
        if backup_harness.mount_point in path.parents:
            raise OSError(error_number, os.strerror(error_number))
        return original_method(path)

    monkeypatch.setattr(Path, "lstat", fail_lstat)
    result = backup_harness.run_program_backup("01-05", "A")
    assert result.code == 3 and "Plug in disk A" in result.text and "--force" not in result.text
    assert expected_hint in result.text if expected_hint else "Warning" not in result.text
