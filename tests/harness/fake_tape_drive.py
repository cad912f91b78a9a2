"""A fake tape drive that tracks the contents of each tape independently of the package."""

from harness.cli_harness import CliHarness, build_environment, expand_date

A, B, C, D, E = TAPES = [f"00000{number}L8" for number in range(1, 6)]
UNKNOWN_TAPE = "000099L8"
# The backups of Monday to Wednesday are on A, B and A. C is due on Thursday, and the next Monday is a holiday.
THURSDAY, FRIDAY, HOLIDAY = "01-15", "01-16", "01-19"


class FakeTapeDrive:
    def __init__(self, directory):
        self.directory = directory
        self.harness = CliHarness(directory).write_config(
            start="2026-01-12", track_from="2026-01-12", media=str(TAPES), holidays='"US"'
        )
        self.backup_dates = {}  # label: date of its complete backup
        self.record_manual_backup("01-12", A)
        self.record_manual_backup("01-13", B)
        self.record_manual_backup("01-14", A)

    def record_manual_backup(self, day, tape):
        self.harness.record_after_backup_time(day, "done", tape)
        self.backup_dates[tape] = expand_date(day)

    def build_script_environment(self, now, **overrides):
        """Set `self.now`, and return the environment for a script that runs at `now`, with `overrides`."""
        self.now = now
        return build_environment({"HANOI_ROTATION_NOW": expand_date(now), "TZ": "Europe/Berlin", **overrides})

    @property
    def reported_backup_dates(self):
        """The backup date by label, according to `restore_points`."""
        return {point.medium: str(point.date) for point in self.harness.load_rotation(self.now).restore_points()}

    def get_day_records(self, day):
        entries = self.harness.load_rotation(self.now).log(start=expand_date(day), end=expand_date(day))
        return [(entry.event, entry.medium) for entry in entries if not (entry.undone or entry.cancels)]
