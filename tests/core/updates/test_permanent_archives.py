"""Edits, `accept` and a lost journal never make a permanent archive writable, or assume an unknown label.

The rotation has media A to D, Monday to Friday from 2027-01-04.
"""

import pytest
from harness.cli_queries import UNAPPLIED_EDIT_PHRASE, get_labels_in_doubt

SIX_LABELS = ["M1", "M2", "M3", "M4", "M5", "M6"]


class ArchiveScenario:
    """A wrapper of `harness` for a rotation with a monthly archive. Each `now` is a system time in 2027."""

    def __init__(self, harness):
        self.harness = harness

    def write_config(self, labels=SIX_LABELS, tables="", **config_keys):
        """Write a config with a monthly archive, `tables` and `config_keys`, and return self.

        The archive has `reuse = false` and `labels` as its media, unless `labels` is empty.
        """
        list_lines = f"reuse = false\nmedia = {labels}\n" if labels else ""
        config_keys = {"id": '"abcdef12"', "start": "2027-01-04", "media": list("ABCD")} | config_keys
        self.harness.write_config(f'[[archive]]\nevery = "month"\n{list_lines}{tables}', **config_keys)
        return self

    def start_journal(self, *arguments, **config_keys):
        """Call `write_config` with `arguments` and `config_keys`, create the journal, and return self."""
        self.write_config(*arguments, **config_keys).run_command("01-04T08:00", "today")
        return self

    def run_command(self, now, *arguments, expected_code=0):
        """Run the CLI with `arguments` at `now`, assert that it exits with `expected_code`, and return the result."""
        result = self.harness.run_with_system_time(f"2027-{now}", *arguments)
        assert result.code == expected_code, result.text
        return result

    def get_due_label(self, now):
        """Return the label that `today` prints at `now`."""
        return self.run_command(now, "today", "--format", "label").out.strip()

    def summarize_archives(self, now, last_day="06-30"):
        """Return "MM-DD label" for each archive up to `last_day`, as scheduled at `now`, comma-separated."""
        result = self.run_command(
            now, "schedule", "--from", "2027-01-01", "--to", f"2027-{last_day}", "--format", "json"
        )
        archive_days = (day for day in result.json["days"] if day["archive"])
        return ", ".join(f"{day['date'][5:]} {day['medium']}" for day in archive_days)

    def get_archive_backup_dates(self, now):
        """Return the backup date, as MM-DD, of each archive medium that has a backup at `now`, by label."""
        media = self.run_command(now, "media", "--format", "json").json["media"]
        return {
            medium["label"]: medium["contains"][5:] for medium in media if medium["contains"] and not medium["level"]
        }


@pytest.fixture
def scenario(harness, no_fsync):
    return ArchiveScenario(harness)


@pytest.mark.parametrize("config_id", [None, '"abcdef12"'])
def test_no_listed_label_is_scratch_after_lost_journal(scenario, config_id):
    scenario.start_journal(id=config_id).run_command("01-05T09:00", "record", "lost", "M1")
    scenario.harness.journal.unlink()
    if config_id:
        assert "record blank LABEL..." in scenario.run_command("04-06T09:00", "accept", "--yes").text

    refusal = scenario.run_command("04-30T09:00", "today", "--loaded", "M4", expected_code=3)
    assert "record blank LABEL..." in refusal.text
    assert scenario.get_due_label("04-30T09:00") == "ARCHIVE-2027-04"
    assert scenario.get_archive_backup_dates("04-30T09:00") == {}
    assert set(SIX_LABELS) <= get_labels_in_doubt(scenario.harness, "2027-04-30T09:00")

    scenario.run_command("04-30T10:00", "record", "blank", "m5", "M6")
    assert (
        scenario.summarize_archives("04-30T10:00", "05-31") == "01-29 None, 02-26 None, 03-31 None, 04-30 M5, 05-31 M6"
    )
    assert (
        scenario.run_command("04-30T10:00", "today", "--loaded", "M5", "--format", "json").json["loaded"]["code"]
        == "blank"
    )
    assert "record blank" not in scenario.run_command("04-30T10:00", "today").text


def test_no_listed_label_is_scratch_if_journal_cannot_be_saved(scenario, monkeypatch):
    scenario.write_config(id=None)
    assert scenario.harness.get_due_label("2027-04-30T09:00") != (0, "M1")
    monkeypatch.setattr("os.access", lambda *arguments: False)
    assert scenario.get_due_label("04-30T09:00") == "ARCHIVE-2027-04"
    assert not scenario.harness.journal.exists()


def test_archives_of_unknown_labels_have_no_trips(scenario):
    scenario.write_config(["M4", "M5", "M6"], "[offsite]\narchives = true").run_command(
        "04-06T09:00", "accept", "--yes"
    )
    days = scenario.harness.get_schedule_days("2027-01-01", "2027-04-05", "2027-04-06T09:00")
    assert [day["code"] for day in days if day["archive"]] == ["archive-unknown"] * 3
    assert [day["send"] for day in days if day["send"]] == []
    assert scenario.get_archive_backup_dates("04-06T09:00") == {}


def test_label_added_after_lost_journal_is_scratch(scenario):
    scenario.write_config().run_command("04-06T09:00", "accept", "--yes")
    assert scenario.write_config([*SIX_LABELS, "M7"]).get_due_label("04-30T09:00") == "M7"


def test_correcting_start_of_draft_makes_labels_scratch(scenario):
    assert "record blank" in scenario.write_config(start="2026-01-05", id=None).run_command("01-04T08:00", "today").text
    assert scenario.write_config(["M7", *SIX_LABELS], start="2026-01-05", id=None).summarize_archives(
        "01-04T08:10", "02-26"
    ) == ("01-29 M7, 02-26 ARCHIVE-2027-02")
    assert scenario.write_config(id=None).summarize_archives("01-04T08:20", "02-26") == "01-29 M1, 02-26 M2"


@pytest.mark.parametrize(
    ("label", "expected_message"),
    [
        ("M1", "has the backup of"),
        ("M2", "has had an archive"),
        ("A", "not in a list"),
        ("M9", "no medium"),
        ("--all", "Usage"),
    ],
)
def test_blank_record_is_refused_for_ineligible_label(scenario, label, expected_message):
    scenario.start_journal().run_command("03-01T09:00", "record", "replaced", "M2")
    initial_journal_bytes = scenario.harness.journal.read_bytes()
    assert expected_message in scenario.run_command("03-01T10:00", "record", "blank", label, expected_code=2).text
    assert scenario.harness.journal.read_bytes() == initial_journal_bytes


def test_accepted_tracking_keeps_assumed_archive(scenario):
    scenario.start_journal().run_command("02-01T21:00", "record", "done")
    scenario.write_config(track_from="2027-01-25").run_command("02-02T09:00", "accept", "--yes")
    assert scenario.get_archive_backup_dates("02-02T09:00") == {"M1": "01-29"}
    assert scenario.summarize_archives("02-02T09:00", "02-26") == "01-29 M1, 02-26 M2"
    assert "M1" not in get_labels_in_doubt(scenario.harness, "2027-02-02T09:00")


def test_list_accepted_over_past_periods_preserves_their_labels(scenario):
    scenario.start_journal([]).write_config()
    assert "record blank LABEL..." in scenario.run_command("05-06T09:00", "accept", "--yes").text
    assert scenario.get_archive_backup_dates("05-06T09:00") == {
        "ARCHIVE-2027-01": "01-29",
        "ARCHIVE-2027-02": "02-26",
        "ARCHIVE-2027-03": "03-31",
        "ARCHIVE-2027-04": "04-30",
    }
    assert scenario.get_due_label("05-31T09:00") == "ARCHIVE-2027-05"


@pytest.mark.parametrize("edited_keys", [{"start": "2027-02-08"}, {"days": '"Mon-Thu"'}, {"days": '"daily"'}])
def test_archive_keeps_date_and_is_in_doubt_if_accepted_plan_has_none_on_its_day(scenario, edited_keys):
    scenario.start_journal().write_config(**edited_keys)
    for now in ("02-10T09:00", "02-10T10:00"):
        scenario.run_command(now, "accept", "--yes", "--newest", "A")
        assert scenario.get_archive_backup_dates(now) == {"M1": "01-29"}
        assert "M1" in get_labels_in_doubt(scenario.harness, f"2027-{now}")
        assert scenario.summarize_archives(now, "02-28").endswith(" M2")


def test_label_added_while_archive_is_due_is_selected_for_it(scenario):
    scenario.start_journal(["M1"]).run_command("02-26T21:00", "record", "missed")
    assert scenario.get_due_label("02-26T22:00") == "ARCHIVE-2027-02"
    assert scenario.write_config(["M1", "M2"]).get_due_label("02-26T22:30") == "M2"
    assert scenario.summarize_archives("03-01T09:00", "03-01") == "01-29 M1, 03-01 M2"
    missed_day = scenario.harness.get_schedule_days("2027-02-26", "2027-02-26", "2027-03-01T09:00")[0]
    assert missed_day["code"] == "missed"
    assert "ARCHIVE-2027-02" in missed_day["reason"]


def test_unrecorded_attempt_keeps_its_label_when_list_is_reordered(scenario):
    scenario.start_journal(track_from="2027-01-29").write_config(SIX_LABELS[::-1], track_from="2027-01-29")
    assert scenario.get_due_label("02-01T09:00") == "M1"


def test_edit_first_applied_at_backup_at_keeps_assumed_label_approved(scenario):
    scenario.start_journal().write_config(SIX_LABELS[::-1])
    assert scenario.get_due_label("01-29T20:00") == "M1"
    assert scenario.get_due_label("02-26T09:00") == "M6"


@pytest.mark.parametrize(("now", "expected_label"), [("01-29T21:00", "M1"), ("02-01T09:00", "M2")])
def test_other_medium_recorded_on_later_day_does_not_free_assumed_label(scenario, now, expected_label):
    scenario.start_journal().run_command(now, "record", "done", "B", "--date", "2027-01-29")
    assert scenario.get_due_label("02-01T10:00") == expected_label


def test_archive_stays_due_if_edit_removes_its_day(scenario):
    config_keys = {"days": '"Fri"', "postpone": "true", "open": "[2027-05-29]"}
    scenario.start_journal(closed="[2027-05-28]", **config_keys).write_config(
        closed="[2027-05-28, 2027-08-13]", **config_keys
    )
    assert scenario.summarize_archives("06-01T09:00").endswith("04-30 M4, 06-04 M5, 06-25 M6")


def test_backdated_change_to_single_use_list_applies_if_no_past_day_differs(scenario):
    reused_list = f"media = {SIX_LABELS}\n"
    change_table = (
        f'[[change]]\nfrom = 2027-03-01\narchive = {{ every = "month", reuse = false, media = {SIX_LABELS[2:]} }}'
    )
    scenario.start_journal([], reused_list).write_config([], reused_list + change_table)
    assert UNAPPLIED_EDIT_PHRASE not in scenario.run_command("04-06T09:00", "today").err
    assert scenario.summarize_archives("04-06T09:00", "07-31").endswith(
        "03-31 M3, 04-30 M4, 05-31 M5, 06-30 M6, 07-30 ARCHIVE-2027-07"
    )


def test_replaced_medium_is_rejected_as_archive_with_correct_cause(scenario):
    scenario.start_journal().run_command("01-05T09:00", "record", "replaced", "D", "N")
    warning = scenario.write_config(["D"], media=list("ABCN")).run_command("01-06T09:00", "today").text
    assert "D cannot be an archive, because it was in the rotation until it was replaced" in warning


@pytest.mark.parametrize(("last_day", "is_warning_expected"), [("02-01", False), ("02-02", True)])
def test_check_warns_of_archive_due_for_over_two_open_days(scenario, last_day, is_warning_expected):
    scenario.start_journal()
    for day, label in [("01-29", "C"), ("02-01", "A"), ("02-02", "B")]:
        if day <= last_day:
            scenario.run_command(f"{day}T21:00", "record", "done", label)
    result = scenario.run_command(f"{last_day}T22:00", "check", expected_code=int(is_warning_expected))
    assert ("load M1" in result.text) is is_warning_expected


@pytest.mark.parametrize("labels", [[], ["M1"]])
def test_tracked_archive_from_before_journal_is_not_due(scenario, labels):
    scenario.write_config(labels, id=None, track_from="2027-01-04")
    scenario.run_command("03-01T09:00", "today", "--loaded", "ARCHIVE-2027-02", expected_code=3)
    scenario.run_command("03-01T09:10", "record", "missed", "--date", "2027-02-26")
    assert scenario.get_due_label("03-01T09:20") == "ARCHIVE-2027-02"


def test_tracked_archive_on_day_that_journal_is_replaced_is_not_due_later(scenario):
    scenario.write_config([], start="2027-01-29", track_from="2027-01-29")
    scenario.run_command("01-29T23:00", "accept", "--yes")
    scenario.run_command("02-01T09:00", "today", "--loaded", "ARCHIVE-2027-01", expected_code=3)


def test_blank_label_is_in_doubt_again_if_accept_adds_past_periods(scenario):
    scenario.write_config(start="2027-02-01").run_command("03-02T09:00", "accept", "--yes")
    scenario.run_command("03-02T09:10", "record", "blank", "M6")
    assert "M6" not in get_labels_in_doubt(scenario.harness, "2027-03-02T09:20")
    scenario.write_config().run_command("03-03T09:00", "accept", "--yes", "--newest", "A")
    assert "M6" in get_labels_in_doubt(scenario.harness, "2027-03-03T09:20")
    assert scenario.get_due_label("03-31T09:00") == "ARCHIVE-2027-03"


def test_missed_record_frees_archive_label_on_day_that_accepted_plan_omits(scenario):
    scenario.start_journal().write_config(days='"Mon-Thu"')
    scenario.run_command("02-10T09:00", "accept", "--yes", "--newest", "A")
    scenario.run_command("02-10T10:00", "record", "missed", "--date", "2027-01-29")
    assert scenario.get_archive_backup_dates("02-10T10:00") == {}
    assert scenario.summarize_archives("02-10T10:00", "02-28") == "02-10 M1, 02-25 M2"


@pytest.mark.parametrize("arguments", [["missed"], ["done", "B"]])
def test_undo_of_late_record_restores_assumed_archive(scenario, arguments):
    scenario.start_journal().run_command("02-03T09:00", "record", *arguments, "--date", "2027-01-29")
    scenario.run_command("02-03T09:10", "record", "undo")
    assert scenario.summarize_archives("02-03T09:20", "02-26") == "01-29 M1, 02-26 M2"


def test_accepted_tracking_protects_newest_backup_of_same_rotation_day(scenario):
    scenario.start_journal().run_command("01-05T21:00", "record", "done", "B")
    scenario.write_config(track_from="2027-01-04").run_command("01-06T23:00", "accept", "--yes", "--newest", "A")
    assert scenario.harness.load_rotation("2027-01-07T09:00").restore_points()[0].medium == "A"
