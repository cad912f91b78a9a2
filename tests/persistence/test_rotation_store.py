"""A loaded rotation reflects later changes to the time, the config and the journal."""

import json
from datetime import UTC, datetime

import pytest

import hanoi_rotation
from hanoi_rotation.persistence import rotation_store


@pytest.mark.filterwarnings("ignore:From now on")
def test_loaded_rotation_reflects_current_time_and_journal(harness, monkeypatch):
    class FakeDatetime(datetime):
        timestamp = "2026-01-26T12:00Z"

        @classmethod
        def now(cls, zone=None):
            return datetime.fromisoformat(cls.timestamp)

    monkeypatch.setattr("hanoi_rotation.system.host.datetime", FakeDatetime)
    rotation = hanoi_rotation.load(harness.config)
    assert rotation.today().medium == "E"
    FakeDatetime.timestamp = "2026-01-27T12:00Z"
    assert rotation.today().medium == "A"
    harness.record_event("01-27", "missed", "--date", "2026-01-26")
    assert rotation.today().medium == "E"


def test_loaded_rotation_does_not_revert_later_edit(harness, monkeypatch):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "2026-01-07")
    rotation = hanoi_rotation.load(harness.export_calendar().config)
    harness.write_config(closed="[2026-01-08]").run_with_system_time("01-07", "today")
    assert rotation.day("2026-01-08").status == "closed"


def test_loaded_rotation_detects_that_backup_at_has_passed(harness, monkeypatch):
    harness.export_calendar()
    rotation, statuses = hanoi_rotation.load(harness.config), []
    for hour in (18, 19):
        monkeypatch.setattr(
            "hanoi_rotation.system.host.get_current_time", lambda hour=hour: datetime(2026, 1, 7, hour, 30, tzinfo=UTC)
        )
        statuses.append(rotation.today().status)
    assert statuses == ["planned", "assumed"]


def test_edit_is_reconciled_again_if_the_journal_changes_before_the_lock_is_acquired(harness, monkeypatch):
    harness.export_calendar().write_config(closed="[2026-01-09]")
    original_function = rotation_store.lock_journal

    def lock_after_concurrent_record(journal_path):
        monkeypatch.setattr(rotation_store, "lock_journal", original_function)
        hanoi_rotation.load(harness.config).record("held", "C")
        return original_function(journal_path)

    monkeypatch.setattr(rotation_store, "lock_journal", lock_after_concurrent_record)
    assert harness.run_with_system_time("01-06T09:00", "today").code == 0
    events = [json.loads(line)["event"] for line in harness.journal.read_text().splitlines()]
    assert (events.count("plan"), events.count("held")) == (2, 1)
