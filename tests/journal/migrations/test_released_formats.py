"""Journals of every released format are read completely, and their past days do not change."""

import json
import re
import shutil
import subprocess

import pytest
from harness.cli_harness import PROJECT_ROOT, invoke_cli
from harness.markers import requires_programs

from hanoi_rotation.core.model.records import FORMAT_VERSION
from hanoi_rotation.journal.journal_file import read_journal, serialize_record
from hanoi_rotation.system.public_holidays import InstalledHolidayProvider

CLOSED_THURSDAY_KEYS = {"start": "2027-01-04", "days": '"Thu"', "postpone": "true", "closed": "[2027-01-14]"}
# The events of formats 2 to 5. Only format 1 has "settings".
FORMAT_5_EVENTS = {
    *("started", "done", "failed", "missed", "lost", "held", "released", "replaced", "tested", "undo", "assumed"),
    *("unrecorded", "closed", "opened", "archive", "kept", "away", "doubted", "question", "newest", "void"),
    *("damaged", "erased", "remeasured", "plan", "holidays"),
}
NEW_IN_FORMAT_3 = {"doubted", "remeasured", "newest", "void"}
NEW_IN_FORMAT_4 = {"damaged", "erased"}
NEW_IN_FORMAT_5 = {"opened", "kept", "question"}
NEW_IN_FORMAT_6 = {"blank", "missed-trip", "onsite", "offsite", "trip", "password", "counted"}
# The keys that the migration of a legacy record sets.
MIGRATED_KEYS = {"older_rules", "protects_swaps", "stops_trips", "has_own_weekend", "by_run"}


def assert_records_round_trip(path):
    """Assert that each record in `path` serializes to its stored keys and values, and return the set of events."""
    records = read_journal(path).records
    for record, line in zip(records, path.read_bytes().splitlines(), strict=True):
        serialized_fields = json.loads(serialize_record(record, has_next=record.has_next))
        stored_fields = json.loads(line) | {"version": FORMAT_VERSION}
        assert {key: serialized_fields[key] for key in serialized_fields.keys() - MIGRATED_KEYS} == {
            key: stored_fields[key] for key in stored_fields.keys() - MIGRATED_KEYS
        }
    return {record.event for record in records}


@pytest.mark.parametrize("method_name", ["run_with_system_time", "run_with_now_option"])
def test_past_open_date_ignored_in_format_4_has_no_backup(harness, method_name):
    harness.write_config(open="[2026-01-10, 2026-01-24]").export_calendar()
    harness.journal.write_text(re.sub(r'"version": ?6', '"version": 4', harness.journal.read_text()))
    assert getattr(harness, method_name)("01-13T09:00", "today").err == ""
    extra_dates = [
        day["date"][5:] for day in harness.get_schedule_days("01-05", "01-31", "01-13T09:05") if day["number"] is None
    ]
    assert extra_dates == ["01-24"]


def test_wrong_weekend_in_format_3_is_corrected_only_for_future_days(harness, monkeypatch):
    harness.write_config(holidays='"MY-03"', **CLOSED_THURSDAY_KEYS | {"closed": "[2027-01-14, 2027-01-28]"})
    with monkeypatch.context() as format_3_patch:
        format_3_patch.setattr(InstalledHolidayProvider, "get_weekend", lambda self, region: (5, 6))
        harness.run_with_system_time("2027-01-04T08:00", "today")
    records = [json.loads(line) | {"version": 3} for line in harness.journal.read_text("utf-8").splitlines()]
    harness.journal.write_text("".join(f"{json.dumps(line)}\n" for line in records), "utf-8")
    harness.run_with_system_time("2027-01-20", "today")
    days = harness.get_schedule_days("2027-01-14", "2027-02-01", "2027-01-20")
    assert [day["date"] for day in days if day["number"] is None] == ["2027-01-15", "2027-01-31"]


def test_format_1_is_read_completely(tmp_path):
    for file_name in ("version1.toml", "version1.journal.jsonl"):
        shutil.copy(PROJECT_ROOT / "tests" / "fixtures" / file_name, tmp_path)
    arguments = "--config", "version1.toml", "--now", "2026-02-11", "--format", "json"
    records = invoke_cli("log", *arguments).json["records"]
    assert [record["event"] for record in records] == [
        *["done", "done", "failed", "done", "missed", "lost", "replaced", "held", "released", "tested", "undo", "done"]
    ]
    assert records[2]["note"] == "Bandsalat ✂"
    points = [(point["medium"], point["date"][5:]) for point in invoke_cli("restore-points", *arguments).json["points"]]
    assert points == [
        *[("A2", "02-10"), ("B", "02-09"), ("A1", "02-06"), ("D2", "02-05")],
        *[("C", "02-02"), ("ARCHIVE-2026-01", "01-30"), ("E", "01-29")],
    ]
    assert invoke_cli("record", "tested", "B", *arguments).code == 0


def test_appending_to_format_1_does_not_change_schedule(tmp_path, monkeypatch):
    for file_name in ("version1.toml", "version1.journal.jsonl"):
        shutil.copy(PROJECT_ROOT / "tests" / "fixtures" / file_name, tmp_path)
    arguments = "--config", "version1.toml", "schedule", "--from", "2026-01-01", "--format", "json"
    expected_output, initial_journal_bytes = (
        invoke_cli(*arguments, "--now", "2026-03-11").out,
        (tmp_path / "version1.journal.jsonl").read_bytes(),
    )
    monkeypatch.setenv("HANOI_ROTATION_NOW", "2026-03-11")
    assert invoke_cli(*arguments).out == invoke_cli(*arguments).out == expected_output
    assert (
        (tmp_path / "version1.journal.jsonl")
        .read_bytes()
        .removeprefix(initial_journal_bytes)
        .startswith(b'{"version":6,')
    )


@pytest.mark.parametrize(
    ("days", "first_day", "expected_exit_code"),
    [("FREQ=MONTHLY;BYWEEKNO=2", "01-07", 0), ("FREQ=WEEKLY;BYDAY=MO,WE;BYSETPOS=1", "01-12", 2)],
)
def test_format_1_rule_with_changed_interpretation_is_checked(harness, days, first_day, expected_exit_code):
    terms = {"since": "2026-01-07", "media": [["A"], ["B"]], "days": days, "days_anchor": "2026-01-07"}
    common_fields = {"version": 1, "day": f"2026-{first_day}", "at": f"2026-{first_day}T21:00:00Z", "by": "x"}
    records = [{"event": "settings", "first_number": 1, "terms": [terms]}]
    records.append({"event": "done", "number": 1 + bool(expected_exit_code), "medium": "B"})
    harness.journal.write_text("".join(json.dumps(common_fields | fields) + "\n" for fields in records))
    config_keys = {"start": "2026-01-07", "media": ["A", "B"], "days": f'"{days}"'}
    result = harness.write_config(**config_keys).run_with_system_time("01-13", "today")
    assert result.code == expected_exit_code
    if expected_exit_code:
        assert "first_number = 2" in result.err
        harness.write_config(first_number=2, **config_keys).run_suggested_commands("01-13", result.err)
        assert harness.get_due_label("01-19") == (0, "A")


def test_format_1_future_record_is_detected_before_later_records(harness):
    line_template = (
        '{{"version":1,"event":"done","day":"2026-{0}","at":"2026-{0}T21:00:00+01:00","by":"x","medium":"{1}"}}\n'
    )
    harness.journal.write_text(line_template.format("01-26", "E") + line_template.format("01-20", "C"))
    refusal = harness.run_with_system_time("01-21", "today", "--format", "label")
    assert refusal.code == 2
    receipt = harness.run_with_system_time("01-21", "record", "undo", "--ahead", "--yes", "--format", "json").json
    cancelled_records = [(record["date"], record["event"], record["medium"]) for record in receipt["cancelled_ahead"]]
    assert cancelled_records == [("2026-01-26", "done", "E")]
    assert harness.get_due_label("01-26") == (0, "E")


def test_format_2_is_read_completely(tmp_path):
    for file_name in ("version2.toml", "version2.journal.jsonl"):
        shutil.copy(PROJECT_ROOT / "tests" / "fixtures" / file_name, tmp_path)
    newer_events = NEW_IN_FORMAT_3 | NEW_IN_FORMAT_4 | NEW_IN_FORMAT_5
    assert assert_records_round_trip(tmp_path / "version2.journal.jsonl") == FORMAT_5_EVENTS - newer_events
    arguments = "--config", "version2.toml", "--now", "2026-02-11", "--format", "json"
    points = [
        f"{point['medium']} {point['date'][5:]} {point['mode']}"
        for point in invoke_cli("restore-points", *arguments).json["points"]
    ]
    assert points == [
        "B 02-10 full",
        "D2 02-09 full",
        "A2 02-06 append",
        "A2 02-04 full",
        "C 02-02 full",
        "M1 01-30 full",
        "E 01-29 full",
        "A1 01-27 full",
        "Spare 12-30 full",
    ]
    assert invoke_cli("record", "lost", "B", *arguments).code == 0


def test_format_2_with_clock_skew_gives_same_past_days_as_its_release(harness):
    shutil.copy(PROJECT_ROOT / "tests" / "fixtures" / "version2.turned-back.journal.jsonl", harness.journal)
    assert (
        harness.write_config(track_from="false", closed="[2026-01-27]")
        .run_with_system_time("02-11", "today", "--format", "label")
        .code
        == 0
    )
    assert (
        harness.get_label_sequence("01-05", "02-10", "02-11") == "A B A C A B A D A B A C A B A - - E A C A B A D A B A"
    )


@requires_programs("tar")
def test_format_3_and_its_disk_are_read_completely(tmp_path):
    for file_name in ("version3.toml", "version3.journal.jsonl"):
        shutil.copy(PROJECT_ROOT / "tests" / "fixtures" / file_name, tmp_path)
    assert assert_records_round_trip(tmp_path / "version3.journal.jsonl") >= NEW_IN_FORMAT_3
    arguments = "--config", "version3.toml", "--now", "2026-01-13T13:00", "--format", "json"
    points = [
        f"{point['medium']} {point['date'][5:]} {point['mode']}"
        for point in invoke_cli("restore-points", *arguments).json["points"]
    ]
    assert points[:3] == ["C 01-12 append", "C 01-09 append", "C 01-07 append"]
    subprocess.run(["tar", "-xf", PROJECT_ROOT / "tests" / "fixtures" / "version3.disk.tar.gz"], check=True)
    for day, file_count in (("07", 4), ("09", 1), ("12", 4)):
        assert (
            invoke_cli("restore", "--mount", ".", "--date", f"2026-01-{day}", "--to", day, *arguments).json["files"]
            == file_count
        )
        assert (tmp_path / day / "srv/office/data/0.txt").read_text() == "file 0"


def test_format_4_is_read_completely(tmp_path):
    for file_name in ("version4.toml", "version4.journal.jsonl"):
        shutil.copy(PROJECT_ROOT / "tests" / "fixtures" / file_name, tmp_path)
    assert assert_records_round_trip(tmp_path / "version4.journal.jsonl") >= NEW_IN_FORMAT_4
    arguments = "--config", "version4.toml", "--now", "2026-01-20", "--format", "json"
    points = [
        (point["medium"], point["date"][5:], point["doubt"] is not None)
        for point in invoke_cli("restore-points", *arguments).json["points"]
    ]
    assert points == [
        *[("B", "01-19", False), ("A", "01-16", False), ("A", "01-15", True)],
        *[("D", "01-14", False), ("C", "01-12", False)],
    ]
    assert invoke_cli("record", "lost", "B", *arguments).code == 0


def test_format_5_is_read_completely(tmp_path):
    for file_name in ("version5.toml", "version5.journal.jsonl"):
        shutil.copy(PROJECT_ROOT / "tests" / "fixtures" / file_name, tmp_path)
    assert assert_records_round_trip(tmp_path / "version5.journal.jsonl") >= NEW_IN_FORMAT_5
    arguments = "--config", "version5.toml", "--now", "2026-03-02", "--format", "json"
    points = [
        f"{point['medium']} {point['date'][5:]}" for point in invoke_cli("restore-points", *arguments).json["points"]
    ]
    assert points == ["000102L8 02-27", "A 02-26", "B 02-25", "C 02-23", "E 02-17", "D 02-06", "000101L8 01-30"]
    days = invoke_cli("schedule", "--from", "2026-01-16", "--to", "2026-01-19", *arguments).json["days"]
    assert [(day["number"], day["medium"]) for day in days] == [(10, "B"), (None, "A"), (11, "B")]
    assert invoke_cli("record", "lost", "B", *arguments).code == 0


def test_format_6_is_read_completely(tmp_path):
    for file_name in ("version6.toml", "version6.journal.jsonl"):
        shutil.copy(PROJECT_ROOT / "tests" / "fixtures" / file_name, tmp_path)
    assert assert_records_round_trip(tmp_path / "version6.journal.jsonl") >= NEW_IN_FORMAT_6
    arguments = "--config", "version6.toml", "--now", "2026-03-13T09:00", "--format", "json"
    media = invoke_cli("media", *arguments).json["media"]
    assert [(medium["label"], medium["contains"], medium["location"], bool(medium["doubt"])) for medium in media] == [
        ("A", "2026-03-06", "on-site", False),
        ("B", "2026-03-09", "on-site", True),
        ("C", "2026-03-05", "on-site", False),
        ("D", "2026-03-10", "off-site", False),
        ("E", "2026-03-11", "on-site", False),
        ("000101L8", None, "on-site", True),
        ("000102L8", "2026-02-27", "on-site", False),
        ("000103L8", None, "on-site", False),
    ]


def test_swapped_label_does_not_change_past_days_of_format_3(harness):
    harness.write_config('[[change]]\nfrom = 2026-01-26\nmedia = ["A", "B", "C", "D", "E2"]').export_calendar()
    harness.record_after_backup_time("01-23", "done", "E")
    harness.journal.write_text(harness.journal.read_text().replace('"version":6', '"version":3'))
    harness.run_with_system_time("01-28", "today")
    assert harness.get_label_sequence("01-26", "01-27", "01-28") == "E2 A"
    assert json.loads(harness.journal.read_text().splitlines()[-1])["version"] == FORMAT_VERSION
