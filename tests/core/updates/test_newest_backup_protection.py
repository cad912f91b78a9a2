"""The records that protect the newest backup when past days are recomputed."""

from datetime import date, datetime

import pytest

from hanoi_rotation.config.loader import build_config_from_mapping
from hanoi_rotation.core.engine.timeline import Timeline, TimelineOptions
from hanoi_rotation.core.model.records import RecordOrigin
from hanoi_rotation.core.updates.newest_backup_protection import (
    Backup,
    build_newest_protection_records,
    iter_doubted_records,
)
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER

MONDAY, TUESDAY, WEDNESDAY, THURSDAY = (date(2027, 1, day) for day in (4, 5, 6, 7))
TIME_BEFORE_BACKUP, TIME_AFTER_BACKUP = datetime(2027, 1, 7, 9), datetime(2027, 1, 7, 21)


def build_timeline(now, **config_keys):
    """Return a timeline without records at `now`. Its first labels are A, B, A and C, unless `config_keys` differ."""
    config_keys = {"name": "office", "start": MONDAY, "media": ["A", "B", "C", "D"], "timezone": "UTC", **config_keys}
    return Timeline(build_config_from_mapping(config_keys).settings, (), now, TimelineOptions(HOLIDAY_PROVIDER))


@pytest.mark.parametrize(
    ("now", "edited_keys", "todays_label", "expected_records"),
    [
        pytest.param(
            TIME_BEFORE_BACKUP, {"media": list("BACD")}, None, [("newest", WEDNESDAY, "A")], id="media are reordered"
        ),
        pytest.param(
            TIME_BEFORE_BACKUP,
            {"media": ["A2", "B", "C", "D"]},
            None,
            [("newest", WEDNESDAY, "A2")],
            id="medium of the newest backup is renamed",
        ),
        pytest.param(
            TIME_AFTER_BACKUP,
            {"media": list("ABDC")},
            "C",
            [("newest", WEDNESDAY, "A"), ("assumed", THURSDAY, "C")],
            id="today keeps its medium",
        ),
        pytest.param(
            TIME_AFTER_BACKUP,
            {"media": ["A", "B", "C2", "D"]},
            "C",
            [("newest", WEDNESDAY, "A"), ("assumed", THURSDAY, "C2")],
            id="today's medium is renamed",
        ),
        pytest.param(
            TIME_AFTER_BACKUP,
            {"closed": [THURSDAY]},
            "C",
            [("newest", WEDNESDAY, "A"), ("newest", THURSDAY, "C")],
            id="today is no longer a backup day",
        ),
        pytest.param(
            TIME_AFTER_BACKUP,
            {"media": list("AB")},
            "C",
            [("newest", WEDNESDAY, "A")],
            id="today's medium is removed",
        ),
        pytest.param(
            TIME_AFTER_BACKUP,
            {"media": list("ABDC")},
            "A",
            [("newest", WEDNESDAY, "A"), ("newest", THURSDAY, "A")],
            id="medium with yesterday's backup must not become today's medium",
        ),
    ],
)
def test_edit_builds_records_that_protect_newest_backup(now, edited_keys, todays_label, expected_records):
    previous_timeline, edited_timeline = build_timeline(now), build_timeline(now, **edited_keys)
    records = build_newest_protection_records(
        previous_timeline,
        edited_timeline,
        RecordOrigin(previous_timeline.now, "admin"),
        Backup(WEDNESDAY, "A"),
        todays_label,
    )
    assert [(record.event, record.day, record.medium) for record in records] == expected_records


@pytest.mark.parametrize(
    ("first_unconfirmed_day", "expected_label_groups"), [(TUESDAY, [("A", "B")]), (WEDNESDAY, [("A",)]), (THURSDAY, [])]
)
def test_backup_of_first_unconfirmed_day_is_in_doubt(first_unconfirmed_day, expected_label_groups):
    timeline = build_timeline(TIME_BEFORE_BACKUP)
    records = iter_doubted_records(
        [timeline], first_unconfirmed_day, RecordOrigin(timeline.now, "admin"), "Not certain."
    )
    assert [record.media for record in records] == expected_label_groups
