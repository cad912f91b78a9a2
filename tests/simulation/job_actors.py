"""Backup jobs that use `Rotation.run` and `Rotation.back_up`, with a labelled directory for each disk."""

import json
import shutil
from pathlib import Path

from harness.cli_harness import extract_commands
from harness.file_fixtures import create_old_files, encrypt_files

import hanoi_rotation
from hanoi_rotation.errors import IncompleteBackupError

TAR_FAULTS = ["bad option", "shrunk", "ransomware"]


class CustomCommandActor:
    def __init__(self, ground_truth, or_append):
        self.ground_truth, self.or_append = ground_truth, or_append

    def get_or_create_disk(self, label):
        directory = self.ground_truth.config.with_name(f"disk {label}")
        if label and not directory.exists():
            directory.mkdir()
            try:
                self.ground_truth.load_rotation().label(label, directory, force=True)
                self.ground_truth.coverage["label"] += 1
                if (
                    self.ground_truth.out_of_service_states.get(label) == "lost"
                ):  # a new disk returns the label to service
                    del self.ground_truth.out_of_service_states[label]
            except hanoi_rotation.UsageError:  # the wall calendar has a label that an edit has removed
                directory.rmdir()
        return directory

    def run_backup_job(self, loaded_label):
        ground_truth = self.ground_truth
        rotation, mount_point = ground_truth.load_rotation(), self.get_or_create_disk(loaded_label)
        rotation.today()
        journal_copy = ground_truth.journal_copy or (ground_truth.journal.read_bytes(), [])
        ground_truth.journal_copy, is_successful = None, not ground_truth.sample_bool(0.06)
        ground_truth.coverage["run"] += 1
        try:
            with rotation.run(mount=mount_point, or_append=self.or_append) as job:
                self.write_backup(job, is_successful)
                journals_after_start = (
                    ground_truth.journal.read_bytes(),
                    (mount_point / "hanoi-rotation" / "journal.jsonl").read_bytes(),
                )
                if not is_successful:
                    raise OSError("write error")
        except hanoi_rotation.BackupNotDue:
            pass
        except hanoi_rotation.BackupRefused:
            in_service_labels = [medium.label for medium in rotation.media() if medium.state == "in use"]
            assert not self.or_append or loaded_label not in in_service_labels, "a backup was refused despite or_append"
        except OSError:
            if ground_truth.sample_bool(0.5):  # simulate a power failure: no result is recorded
                ground_truth.journal.write_bytes(journals_after_start[0])
                (mount_point / "hanoi-rotation" / "journal.jsonl").write_bytes(journals_after_start[1])
        else:
            ground_truth.journal_copy = journal_copy[0], [*journal_copy[1], (ground_truth.day, job.label)]

    def write_backup(self, job, is_successful):
        ground_truth = self.ground_truth
        assert (job.date, job.label in ground_truth.out_of_service_states) == (ground_truth.day, False)
        ground_truth.coverage.update(["started", job.mode])
        with (job.mount / "backup").open("a") as file:
            file.write(f"{job.date}\n")
        if job.mode == "full":
            ground_truth.assert_safe_to_write(job.label)
            ground_truth.write_medium(job.label, is_successful)
        elif is_successful:
            ground_truth.append_backup(job.label)

    def restore_journal_copy(self):
        """Restore an outdated journal, and assert that the last written disk is refused with the code `knows-more`.

        Then run the suggested command, and assert that it recovers the past days.
        """
        ground_truth = self.ground_truth
        (journal_bytes, backups), ground_truth.journal_copy = ground_truth.journal_copy, None
        past_days = ground_truth.get_past_days()
        ground_truth.journal.write_bytes(journal_bytes)
        result = ground_truth.run_command(
            "today", "--mount", self.get_or_create_disk(backups[-1][1]), "--format", "json"
        )
        assert result.code == 3 and result.json["loaded"]["code"] == "knows-more"
        ground_truth.run_suggested_command(extract_commands(result.err)[-1])
        ground_truth.coverage["recover"] += 1
        assert ground_truth.get_past_days() == past_days


class TarBackupActor(CustomCommandActor):
    """A `run --with tar` job with injected faults that persist for 7 runs.

    It asserts, from the manifests, that a failed or incomplete run removes no backup from the disk.
    """

    def __init__(self, ground_truth, or_append):
        super().__init__(ground_truth, or_append)
        self.fault, self.remaining_fault_runs, self.appended_labels = None, 0, set()
        self.has_clean_baseline = False  # the last complete backup has the old files

    def get_manifest_dates(self, label):
        manifest_paths = self.get_or_create_disk(label).glob("hanoi-rotation/2*/backups.json")
        return sorted(backup["date"] for path in manifest_paths for backup in json.loads(path.read_text())["backups"])

    def write_source_files(self, source_directory):
        """Write today's files into `source_directory`, and encrypt its 20 old files if `fault` is "ransomware"."""
        is_encrypted = self.fault == "ransomware"
        if not (source_directory / "old").exists() or (any(source_directory.glob("old/*.locked")) and not is_encrypted):
            shutil.rmtree(source_directory, ignore_errors=True)
            create_old_files(source_directory / "old", 20, size=10)
        if is_encrypted:
            encrypt_files(source_directory / "old")
        for number in range(9):
            (source_directory / str(number)).write_text(str(self.ground_truth.day))

    def run_backup_job(self, loaded_label):
        ground_truth = self.ground_truth
        if not self.remaining_fault_runs:
            self.fault, self.remaining_fault_runs = ground_truth.rng.choice([None] * 3 + TAR_FAULTS), 7
        self.remaining_fault_runs -= 1
        source_directory = ground_truth.config.with_name("source")
        self.write_source_files(source_directory)
        allow_shrink = self.fault in ("shrunk", "ransomware") and ground_truth.sample_bool(0.1)
        options = {"bad option": ["--no-such-option"], "shrunk": ["--exclude=[1-8]", "--exclude=*.odt"]}.get(
            self.fault, []
        )
        rotation = ground_truth.load_rotation()
        mount_point = self.get_or_create_disk(loaded_label)
        previous_dates = self.get_manifest_dates(loaded_label)
        ground_truth.journal_copy = None
        ground_truth.coverage.update(["run", "with", self.fault, "allow_shrink" if allow_shrink else None])
        self.has_clean_baseline &= not allow_shrink
        try:
            backup_result = rotation.back_up(
                "tar", mount=mount_point, sources=[source_directory], options=options, allow_shrink=allow_shrink
            )
        except IncompleteBackupError:
            assert self.get_manifest_dates(loaded_label) == [*previous_dates, str(ground_truth.day)], (
                "an incomplete backup is kept as an append"
            )
            self.appended_labels.add(loaded_label)
            ground_truth.append_backup(loaded_label)
            return
        except hanoi_rotation.BackupNotDue, hanoi_rotation.BackupRefused, hanoi_rotation.BackupFailed:
            assert self.get_manifest_dates(loaded_label) == previous_dates, "a failed run changed the manifest"
            return
        if self.fault == "ransomware":
            assert allow_shrink or not self.has_clean_baseline, "a backup of encrypted files counts as complete"
        self.has_clean_baseline = self.fault is None
        if backup_result.mode == "full":
            # An incomplete backup does not count as an archive.
            if loaded_label in self.appended_labels and loaded_label != ground_truth.newest_label:
                ground_truth.backup_dates.pop(loaded_label, None)
            self.appended_labels.discard(loaded_label)
            ground_truth.assert_safe_to_write(loaded_label)
            ground_truth.write_medium(loaded_label)
        else:
            self.appended_labels.add(loaded_label)
            ground_truth.append_backup(loaded_label)
        retained_dates = previous_dates if backup_result.mode == "append" else []
        assert self.get_manifest_dates(loaded_label) == [*retained_dates, str(ground_truth.day)]
        if backup_result.mode == "full" or ground_truth.sample_bool(0.2):
            restore_result = hanoi_rotation.restore(
                mount_point, ground_truth.config.with_name(f"restored {ground_truth.day}"), config=ground_truth.config
            )
            assert Path(restore_result.paths[0], "0").read_text() == str(ground_truth.day) and restore_result.tested
            ground_truth.coverage["restore"] += 1
