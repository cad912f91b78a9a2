"""Extraction writes nothing outside the target directory, whatever the archive or the manifest contains."""

import io
import json
import tarfile

import pytest


@pytest.mark.parametrize("member_names", [["../outside/x"], ["{}/x"], ["link", "link/x"], ["hard"]])
def test_malicious_archive_writes_nothing_outside_the_target(backup_harness, tmp_path, member_names):
    (tmp_path / "outside").mkdir()
    backup_harness.run_program_backup("01-05", "A")
    with tarfile.open(next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/*.tar")), "w") as archive:
        for member_name in member_names:
            member = tarfile.TarInfo(member_name.format(tmp_path / "outside"))
            link_types = {"link": (tarfile.SYMTYPE, "../outside"), "hard": (tarfile.LNKTYPE, "../config.toml")}
            member.type, member.linkname = link_types.get(member_name, (tarfile.REGTYPE, ""))
            archive.addfile(member, io.BytesIO())
    assert backup_harness.run_restore("01-06", "A").code == 4 and list((tmp_path / "outside").iterdir()) == []
    assert backup_harness.harness.config.stat().st_nlink == 1


def test_directory_member_replaces_a_symlink_of_the_same_name(backup_harness, tmp_path):
    (tmp_path / "outside").mkdir()
    backup_harness.run_program_backup("01-05", "A")
    with tarfile.open(next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/*.tar")), "w") as archive:
        for member_name, member_type in (
            ("link", tarfile.SYMTYPE),
            ("link", tarfile.DIRTYPE),
            ("link/x", tarfile.REGTYPE),
        ):
            member = tarfile.TarInfo(member_name)
            member.type = member_type
            member.linkname = "../outside" * (member_type == tarfile.SYMTYPE)
            member.mode = 0o700
            archive.addfile(member, io.BytesIO())
    backup_harness.run_restore("01-06", "A")
    assert list((tmp_path / "outside").iterdir()) == [] and (tmp_path / "restored" / "link" / "x").exists()


def test_manifest_cannot_create_links_outside_the_target(backup_harness, tmp_path):
    (backup_harness.source / "out").symlink_to(tmp_path)
    backup_harness.run_program_backup("01-05", "A")
    manifest_path = next(backup_harness.get_disk_path("A").glob("hanoi-rotation/2*/backups.json"))
    manifest = json.loads(manifest_path.read_text())
    real_path = next(iter(manifest["backups"][0]["sources"].values()))
    manifest["backups"][0]["sources"] = {"../planted": real_path, f"{real_path}/out/planted": real_path}
    manifest_path.write_text(json.dumps(manifest))
    assert backup_harness.run_restore("01-06", "A").code == 0 and not (tmp_path / "planted").is_symlink()
