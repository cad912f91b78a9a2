"""A duplicate disk is recorded once, regardless of the `note` of the existing record."""

import json
import shutil

import pytest


def read_records(backup_harness):
    return [json.loads(line) for line in backup_harness.harness.journal.read_text().splitlines()]


def write_records(backup_harness, records):
    backup_harness.harness.journal.write_text("".join(f"{json.dumps(record)}\n" for record in records))


def probe_cloned_disk(backup_harness):
    """Execute `run` with the clone of disk A while A is not due, and return the journal's `doubted` records."""
    assert backup_harness.run_custom_backup("01-08", "clone").code == 3
    return [record for record in read_records(backup_harness) if record["event"] == "doubted"]


@pytest.fixture
def doubted_record(backup_harness):
    """Return the `doubted` record that `run` appends for a clone of disk A that lacks the write of 01-07."""
    backup_harness.run_scheduled_custom_backups("01-05", "01-06")
    shutil.copytree(backup_harness.get_disk_path("A"), backup_harness.get_disk_path("clone"))
    backup_harness.run_scheduled_custom_backups("01-07", "01-07")
    (record,) = probe_cloned_disk(backup_harness)
    assert (record["day"], record["media"]) == ("2026-01-07", ["A"])
    return record


def replace_record(backup_harness, original_record, **field_overrides):
    """Rewrite the journal with `field_overrides` applied to `original_record`."""
    records = read_records(backup_harness)
    write_records(
        backup_harness, [record | field_overrides if record == original_record else record for record in records]
    )


@pytest.mark.parametrize("field_overrides", [{}, {"note": "The wording of another release."}])
def test_duplicate_disk_is_recorded_once(backup_harness, doubted_record, field_overrides):
    replace_record(backup_harness, doubted_record, **field_overrides)
    assert probe_cloned_disk(backup_harness) == [doubted_record | field_overrides]


@pytest.mark.parametrize("field_overrides", [{"day": "2026-01-05"}, {"media": ["B"]}, {"media": ["A", "B"]}])
def test_doubt_about_another_day_or_medium_does_not_hide_a_duplicate(backup_harness, doubted_record, field_overrides):
    replace_record(backup_harness, doubted_record, **field_overrides)
    assert len(probe_cloned_disk(backup_harness)) == 2


def test_doubt_from_a_config_edit_does_not_hide_a_duplicate(backup_harness, doubted_record):
    plan_record = next(record for record in read_records(backup_harness) if record["event"] == "plan")
    replace_record(backup_harness, doubted_record, at=plan_record["at"])
    assert len(probe_cloned_disk(backup_harness)) == 2
