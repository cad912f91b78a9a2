"""Table-driven tests of how the replay selects the medium of a permanent archive.

The rotation has media A to D, Monday to Friday from 2027-01-04, and the monthly list M1 to M3. Its archives are due on
Fri 01-29, Fri 02-26 and Wed 03-31.
"""

from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from hanoi_rotation.config.loader import parse_config
from hanoi_rotation.core.engine.timeline import Timeline, TimelineOptions
from hanoi_rotation.core.model.records import (
    BlankRecord,
    DoneRecord,
    FailedRecord,
    HeldRecord,
    KeptRecord,
    LostRecord,
    MissedRecord,
    ReplacedRecord,
    StartedRecord,
    Status,
    UndoRecord,
)
from hanoi_rotation.core.queries.reasons import Answer
from hanoi_rotation.core.queries.schedule import find_due_medium
from hanoi_rotation.core.queries.write_decision import decide_write
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER

MEDIUM_RECORD_TYPES = {
    record_type.event: record_type
    for record_type in (DoneRecord, FailedRecord, StartedRecord, LostRecord, ReplacedRecord)
}
JANUARY_END = date(2027, 1, 29)
TRACKING_KEYS = {"track_from": JANUARY_END}


def parse_day(month_and_day):
    return date.fromisoformat(f"2027-{month_and_day}")


def build_record(record_id, description):
    """Return the record with `record_id` for a `description` such as "01-29 done M1", timestamped 21:00."""
    month_and_day, event, *arguments = description.split()
    timestamp = datetime.fromisoformat(f"2027-{month_and_day}T21:00Z")
    fields = {"id": str(record_id), "day": timestamp.date(), "at": timestamp, "by": "root"}
    match event:
        case "missed":
            return MissedRecord(**fields)
        case "undo":
            return UndoRecord(**fields, cancels=arguments[0])
        case "held" | "blank":
            return {"held": HeldRecord, "blank": BlankRecord}[event](**fields, media=tuple(arguments))
        case "incomplete":
            return DoneRecord(**fields, medium=arguments[0], missing_parts=("/srv",))
        case "kept":
            return KeptRecord(**fields, medium=arguments[0], period_end=JANUARY_END, cause=arguments[1])
    return MEDIUM_RECORD_TYPES[event](**fields, medium=arguments[0])


def build_timeline(descriptions, now, labels=("M1", "M2", "M3"), track_from="false"):
    """Return the timeline at `now`, with one record for each of the comma-separated `descriptions`.

    The time of `now` defaults to 09:00. `labels` is the archive's list, and `track_from` is a TOML value.
    """
    config_lines = ['name = "office"', "start = 2027-01-04", f"media = {list('ABCD')}", 'timezone = "UTC"']
    config_lines += [
        f"track_from = {track_from}",
        "[[archive]]",
        'every = "month"',
        "reuse = false",
        f"media = {list(labels)}",
    ]
    settings = parse_config("\n".join(config_lines), Path("config.toml")).settings
    records = [
        build_record(*numbered_description)
        for numbered_description in enumerate(filter(None, descriptions.split(",")), 1)
    ]
    timestamp = datetime.fromisoformat(f"2027-{now}" if "T" in now else f"2027-{now}T09:00").replace(tzinfo=UTC)
    return Timeline(settings, records, timestamp, TimelineOptions(HOLIDAY_PROVIDER))


def summarize_archives(timeline):
    """Return "MM-DD label" for each archive up to March that is made or planned in `timeline`, comma-separated."""
    return ", ".join(
        f"{day_result.calendar_day.date:%m-%d} {day_result.medium}"
        for day_result in timeline.iter_results_between(JANUARY_END, date(2027, 3, 31))
        if day_result.attempted_archives and day_result.status in (Status.DONE, Status.ASSUMED, Status.PLANNED)
    )


@pytest.mark.parametrize(
    ("descriptions", "expected_archives"),
    [
        pytest.param("", "01-29 M1, 02-26 M2, 03-31 M3", id="first scratch label"),
        pytest.param("01-05 lost M1", "01-29 M2, 02-26 M3, 03-31 ARCHIVE-2027-03", id="lost"),
        pytest.param("01-05 held M1", "01-29 M2, 02-26 M3, 03-31 ARCHIVE-2027-03", id="held"),
        pytest.param("01-05 lost M1, 01-06 replaced M1", "01-29 M1, 02-26 M2, 03-31 M3", id="replaced while unused"),
        pytest.param("01-05 done M1", "01-29 M2, 02-26 M3, 03-31 ARCHIVE-2027-03", id="had another backup"),
        pytest.param("01-29 done M2", "01-29 M2, 02-26 M1, 03-31 M3", id="done on another scratch label"),
        pytest.param("01-29 failed M1, 02-01 done M2", "02-01 M2, 02-26 M1, 03-31 M3", id="done on a later day"),
        pytest.param("01-29 missed, 01-30 done M3", "01-30 M3, 02-26 M1, 03-31 M2", id="done on a day off"),
        pytest.param("01-29 missed", "02-01 M1, 02-26 M2, 03-31 M3", id="missed"),
        pytest.param("01-29 failed M1", "02-01 M1, 02-26 M2, 03-31 M3", id="failed"),
        pytest.param("01-29 done A", "02-01 M1, 02-26 M2, 03-31 M3", id="wrong medium"),
        pytest.param("01-29 started M2", "02-01 M2, 02-26 M1, 03-31 M3", id="started is repeated"),
        pytest.param("01-29 incomplete M2", "01-29 M2, 02-02 M2, 02-26 M1, 03-31 M3", id="incomplete is repeated"),
        pytest.param("01-29 done M1, 01-29 failed M1", "02-01 M1, 02-26 M2, 03-31 M3", id="same-day failure"),
        pytest.param("01-29 done M2, 01-29 undo 1", "01-29 M1, 02-26 M2, 03-31 M3", id="undo frees the label"),
        pytest.param("01-29 done M1, 02-01 failed M1", "01-29 M1, 02-26 M2, 03-31 M3", id="later failure"),
        pytest.param("02-01 lost M1, 02-01 replaced M1", "01-29 M1, 02-26 M2, 03-31 M3", id="replaced after use"),
        pytest.param("01-29 kept M1 assumed, 01-29 missed", "02-01 M1, 02-26 M2, 03-31 M3", id="missed frees kept"),
        pytest.param("01-29 kept M1 assumed, 01-29 failed M1", "02-01 M1, 02-26 M2, 03-31 M3", id="failed frees kept"),
        pytest.param(
            "01-29 kept M1 assumed, 01-29 done A",
            "02-01 M2, 02-26 M3, 03-31 ARCHIVE-2027-03",
            id="another medium's record does not free kept",
        ),
        pytest.param(
            "01-29 kept M1 assumed, 01-29 done A, 01-30 blank M1",
            "02-01 M1, 02-26 M2, 03-31 M3",
            id="blank frees kept",
        ),
        pytest.param(
            "01-29 done OLD, 01-29 kept OLD selected", "01-29 OLD, 02-26 M1, 03-31 M2", id="no longer in the list"
        ),
    ],
)
def test_archive_uses_first_scratch_label(descriptions, expected_archives):
    assert summarize_archives(build_timeline(descriptions, "02-01T23:00")) == expected_archives


@pytest.mark.parametrize(
    ("descriptions", "expected_label"),
    [
        ("01-29 failed M1", "M1"),
        ("01-29 failed M1, 01-29 lost M1", "M2"),
        ("01-29 done M1, 01-29 failed M1, 01-29 lost M1", "M2"),
        ("01-29 started M1, 01-29 held M1", "M2"),
        ("01-29 missed, 01-29 lost M1, 01-29 lost M2, 01-29 lost M3", "ARCHIVE-2027-01"),
    ],
)
def test_selection_is_repeated_on_same_rotation_day(descriptions, expected_label):
    assert find_due_medium(build_timeline(descriptions, "01-29T23:00"), JANUARY_END) == expected_label


@pytest.mark.parametrize(
    ("descriptions", "today", "expected_label"),
    [
        pytest.param("", "02-01", "M1", id="repeated after a day without a record"),
        pytest.param("", "02-26", "M2", id="consumed when the next archive is due"),
        pytest.param("01-29 started M3", "02-01", "M3", id="repeated after a start"),
        pytest.param("01-29 started M1, 01-29 lost M1", "02-01", "M2", id="lost after a start"),
    ],
)
def test_tracked_day_without_result_determines_next_archive_label(descriptions, today, expected_label):
    assert find_due_medium(build_timeline(descriptions, today, **TRACKING_KEYS), parse_day(today)) == expected_label


def test_archive_missed_until_next_due_date_consumes_no_scratch_label():
    missed_days = ["01-29", *(f"02-{day:02}" for day in range(1, 26) if date(2027, 2, day).weekday() < 5)]
    timeline = build_timeline(",".join(f"{day} missed" for day in missed_days), "02-26")
    assert summarize_archives(timeline) == "02-26 M1, 03-31 M2"


@pytest.mark.parametrize(
    ("config_keys", "label", "expected_answer"),
    [
        (TRACKING_KEYS, "ARCHIVE-2027-01", Answer.WRITE),
        (TRACKING_KEYS, "C", Answer.WRITE),
        (TRACKING_KEYS, "B", Answer.REFUSED),
        ({}, "C", Answer.REFUSED),
    ],
)
def test_ordinary_medium_is_approved_without_scratch_label_only_on_tracked_day(config_keys, label, expected_answer):
    timeline = build_timeline("01-05 lost M1", "01-29", labels=["M1"], **config_keys)
    assert decide_write(timeline, JANUARY_END, label).answer is expected_answer


def test_archive_stays_due_after_ordinary_medium():
    timeline = build_timeline("01-05 lost M1, 01-29 done C", "02-01", labels=["M1"], **TRACKING_KEYS)
    assert find_due_medium(timeline, parse_day("02-01")) == "ARCHIVE-2027-01"
    assert decide_write(timeline, parse_day("02-01"), "A").answer is Answer.WRITE


def test_ordinary_medium_is_refused_while_list_has_scratch_label():
    assert decide_write(build_timeline("", "01-29", **TRACKING_KEYS), JANUARY_END, "C").answer is Answer.REFUSED
