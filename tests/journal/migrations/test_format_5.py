"""Journals that release 5.0 wrote have the same past days, both read-only and after the migration.

Each fixture has a config, a journal that ends months before the query, and that release's CSV output for the query.
"""

import csv
import io
import json
import shutil
from datetime import date, timedelta

import pytest
from harness.cli_harness import PROJECT_ROOT

from hanoi_rotation.core.model.records import FORMAT_VERSION

pytestmark = pytest.mark.usefixtures("no_fsync")
FIXTURE_DIRECTORY = PROJECT_ROOT / "tests" / "fixtures"
QUERY_DAYS = {
    "barcodes": date(2026, 10, 7),  # labels that were lost, missed, failed and skipped, and a courier
    "tracked": date(2026, 8, 5),  # tracked month-ends without a record, and a `started` without a result
    "reused": date(2027, 8, 4),  # reused lists under longer tiers
    "questions": date(2026, 4, 8),  # two unanswered questions
}
# The other columns contain message text or future dates.
COMPARED_COLUMNS = {
    "schedule": ("date", "number", "status", "medium", "overwrites", "send", "recall", "level", "archive", "code"),
    "restore-points": ("date", "medium", "status", "location", "state", "doubt"),
    "media": ("label", "level", "state", "contains", "assumed", "location", "writes", "doubt"),
}


def parse_rows(command, text):
    """Return the rows of the CSV `text` of `command`, with only its `COMPARED_COLUMNS` and `doubt` as a Boolean."""
    rows = []
    for row in csv.DictReader(io.StringIO(text)):
        row["doubt"] = bool(row.get("doubt"))
        if row.get("state") == "lost":  # release 5.0 reported a location for a lost medium
            row["location"] = ""
        rows.append({column: row[column] for column in COMPARED_COLUMNS[command]})
    return rows


def assert_output_matches_release(harness, fixture_name, now, commands=tuple(COMPARED_COLUMNS)):
    """Assert that each of `commands`, run at `now`, prints the stored output for `fixture_name`."""
    for command in commands:
        options = ["--from", "2026-01-05", "--to", QUERY_DAYS[fixture_name] - timedelta(1)] * (command == "schedule")
        result = harness.run_with_system_time(now, command, *options, "--format", "csv")
        assert result.code == 0, result.text
        expected_text = (FIXTURE_DIRECTORY / f"version5.{fixture_name}.{command}.csv").read_text("utf-8")
        assert parse_rows(command, result.out) == parse_rows(command, expected_text), command


@pytest.fixture(params=QUERY_DAYS)
def fixture_name(request, harness):
    """The name of a format 5 fixture, whose config and journal are copied to the paths of `harness`."""
    shutil.copy(FIXTURE_DIRECTORY / f"version5.{request.param}.toml", harness.config)
    shutil.copy(FIXTURE_DIRECTORY / f"version5.{request.param}.journal.jsonl", harness.journal)
    return request.param


def test_read_only_journal_has_same_past_days(harness, fixture_name, monkeypatch):
    journal_bytes = harness.journal.read_bytes()
    monkeypatch.setattr("os.access", lambda *arguments: False)
    assert_output_matches_release(harness, fixture_name, f"{QUERY_DAYS[fixture_name]}T09:00")
    assert harness.journal.read_bytes() == journal_bytes


def test_migrated_journal_has_same_past_days(harness, fixture_name):
    journal_bytes = harness.journal.read_bytes()
    harness.run_with_system_time(f"{QUERY_DAYS[fixture_name]}T08:00", "today")
    migrated_bytes = harness.journal.read_bytes()
    assert migrated_bytes.startswith(journal_bytes)
    assert json.loads(migrated_bytes.splitlines()[-1])["version"] == FORMAT_VERSION

    assert_output_matches_release(harness, fixture_name, f"{QUERY_DAYS[fixture_name]}T09:00")
    assert_output_matches_release(
        harness, fixture_name, f"{QUERY_DAYS[fixture_name] + timedelta(100)}T09:00", ["schedule"]
    )
    assert harness.journal.read_bytes() == migrated_bytes


def test_migrated_journal_plans_no_write_to_permanent_archive(harness, fixture_name):
    today = QUERY_DAYS[fixture_name]
    harness.run_with_system_time(f"{today}T08:00", "today")
    rows = parse_rows("schedule", (FIXTURE_DIRECTORY / f"version5.{fixture_name}.schedule.csv").read_text("utf-8"))
    used_labels = {row["medium"] for row in rows if not row["level"] and row["status"] in ("done", "assumed")}
    permanent_labels = used_labels - ({"M1", "M2", "Q1", "Q2", "Q3"} if fixture_name == "reused" else set())
    planned_days = harness.get_schedule_days(today, today + timedelta(400), f"{today}T09:00")
    assert permanent_labels
    assert permanent_labels.isdisjoint(day["medium"] for day in planned_days)
