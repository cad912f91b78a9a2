"""`OffsitePlanner`: the trips and locations that are computed from a config and its records.

The rotation has media A to E, Monday to Friday from 2026-01-05. Without records, D is written on Wed 01-14 and Thu
02-05, and E on Mon 01-26 and Tue 02-17.
"""

from datetime import UTC, date, datetime, timedelta

import pytest

from hanoi_rotation.config.loader import build_config_from_mapping
from hanoi_rotation.core.engine.offsite import OffsitePlanner
from hanoi_rotation.core.engine.timeline import Timeline, TimelineOptions
from hanoi_rotation.core.model.records import (
    DoneRecord,
    FailedRecord,
    HeldRecord,
    LostRecord,
    MissedRecord,
    MissedTripRecord,
    OffsiteRecord,
    OnsiteRecord,
    PresumedOffsiteRecord,
    ReleasedRecord,
    ReplacedRecord,
    TripRecord,
)
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER

START, END = date(2026, 1, 5), date(2026, 2, 13)
TRIPS_OF_D = ["01-15 send D", "02-04 recall D", "02-06 send D"]


def parse_day(month_and_day):
    return date.fromisoformat(f"2026-{month_and_day}")


def build_record(record_type, month_and_day, time_of_day="21:00", **fields):
    """Return a `record_type` record with `fields`, timestamped `time_of_day` on `month_and_day` in 2026."""
    timestamp = datetime.fromisoformat(f"2026-{month_and_day}T{time_of_day}Z")
    record_id = f"{record_type.event}-{month_and_day}"
    return record_type(id=record_id, day=timestamp.date(), at=timestamp, by="root", **fields)


def build_timeline(offsite_table, records=(), **config_keys):
    """Return the timeline of `records` for a config with `offsite_table` and `config_keys`.

    Its current time is the timestamp of the last record, or 09:00 on `START` if `records` is empty.
    """
    config = {"name": "office", "start": START, "media": list("ABCDE"), "timezone": "UTC", "offsite": offsite_table}
    now = records[-1].at if records else datetime(2026, 1, 5, 9, tzinfo=UTC)
    settings = build_config_from_mapping(config | config_keys).settings
    return Timeline(settings, records, now, TimelineOptions(HOLIDAY_PROVIDER))


def build_planner(offsite_table, records=(), **config_keys):
    """Return the `OffsitePlanner` of the timeline for `offsite_table`, `records` and `config_keys`."""
    timeline = build_timeline(offsite_table, records, **config_keys)
    return OffsitePlanner(timeline, timeline)


def list_trips(planner):
    """Return each trip of `planner` from `START` to `END`, in the form "MM-DD direction label"."""
    descriptions = []
    for day_offset in range((END - START).days + 1):
        day = START + timedelta(day_offset)
        trips = planner.get_trips(day)
        descriptions += [f"{day:%m-%d} send {label}" for label in trips.send]
        descriptions += [f"{day:%m-%d} recall {label}" for label in trips.recall]
        if trips.fetch:
            descriptions.append(f"{day:%m-%d} fetch {trips.fetch}")
    return descriptions


@pytest.mark.parametrize(
    ("offsite_table", "expected_trips"),
    [
        ({"media": ["D"]}, TRIPS_OF_D),
        ({"media": ["D"], "recall_days": 0}, ["01-15 send D", "02-05 recall D", "02-06 send D"]),
        ({"media": ["D"], "recall_days": 4}, ["01-15 send D", "01-30 recall D", "02-06 send D"]),
        ({"media": ["D", "E"]}, ["01-15 send D", "01-27 send E", "02-04 recall D", "02-06 send D"]),
        pytest.param({"media": ["A"]}, [], id="due again within recall_days"),
    ],
)
def test_medium_is_sent_after_its_backup_and_recalled_recall_days_before_next(offsite_table, expected_trips):
    assert list_trips(build_planner(offsite_table)) == expected_trips


@pytest.mark.parametrize(
    ("closed_day", "expected_trips"),
    [
        ("01-15", ["01-16 send D", "02-04 recall D", "02-06 send D"]),
        ("02-04", ["01-15 send D", "02-03 recall D", "02-06 send D"]),
        ("02-05", ["01-15 send D", "02-04 recall D", "02-09 send D"]),
    ],
)
def test_trips_skip_closed_days(closed_day, expected_trips):
    assert list_trips(build_planner({"media": ["D"]}, closed=[parse_day(closed_day)])) == expected_trips


@pytest.mark.parametrize(
    ("offsite_table", "expected_trips"),
    [
        ({"media": ["D"], "days": "Wed"}, ["01-21 send D", "02-04 recall D", "02-11 send D"]),
        ({"media": ["D"], "days": "Wed", "recall_days": 2}, ["01-21 send D", "01-28 recall D", "02-11 send D"]),
        ({"media": ["D"], "days": "Sat"}, ["01-17 send D", "01-31 recall D", "02-07 send D"]),
        pytest.param({"media": ["B"], "days": "Wed"}, [], id="due again before the next courier day"),
    ],
)
def test_trips_are_scheduled_only_on_courier_days(offsite_table, expected_trips):
    assert list_trips(build_planner(offsite_table)) == expected_trips


@pytest.mark.parametrize(
    ("records", "expected_trips"),
    [
        pytest.param([build_record(DoneRecord, "01-14", medium="D")], TRIPS_OF_D, id="done as planned"),
        pytest.param(
            [build_record(FailedRecord, "01-14", medium="D")],
            ["01-16 send D", "02-04 recall D", "02-06 send D"],
            id="failed backup is repeated before the trip",
        ),
        pytest.param(
            [build_record(MissedRecord, "01-15")],
            ["01-15 send D", "01-16 send D", "02-04 recall D", "02-06 send D"],
            id="trip of a missed day is repeated",
        ),
        pytest.param([build_record(HeldRecord, "01-15", media=("D",))], [], id="held"),
        pytest.param(
            [build_record(HeldRecord, "01-15", media=("D",)), build_record(ReleasedRecord, "01-19", media=("D",))],
            ["01-19 send D", "02-04 recall D", "02-06 send D"],
            id="held and released",
        ),
        pytest.param(
            [build_record(ReplacedRecord, "01-20", medium="D", new="D2")],
            ["01-15 send D", "02-06 send D2"],
            id="replaced",
        ),
    ],
)
def test_records_change_trips(records, expected_trips):
    assert list_trips(build_planner({"media": ["D"]}, records)) == expected_trips


@pytest.mark.parametrize(("held_labels", "expected_label"), [(("A", "B", "C"), "D"), (("B",), None)])
def test_offsite_medium_that_becomes_due_without_recall_is_fetched(held_labels, expected_label):
    records = [
        build_record(PresumedOffsiteRecord, "01-21", media=("D",)),
        build_record(HeldRecord, "01-22", media=held_labels),
    ]
    planner = build_planner({"media": ["D"], "days": "Tue"}, records)
    assert planner.get_trips(parse_day("01-22")).fetch == expected_label


def test_baseline_projection_ignores_records():
    timeline = build_timeline({"media": ["D"]}, [build_record(HeldRecord, "01-15", media=("D",))])
    assert list_trips(OffsitePlanner(timeline, timeline.baseline_projection)) == TRIPS_OF_D


@pytest.mark.parametrize(
    ("archive_table", "expected_trips"),
    [
        ({"every": "month"}, ["02-02 send ARCHIVE-2026-01"]),
        ({"every": "month", "media": ["M1", "M2"]}, ["02-02 send M1"]),
    ],
)
def test_archive_is_sent_on_next_open_day(archive_table, expected_trips):
    assert list_trips(build_planner({"archives": True}, archive=archive_table)) == expected_trips


@pytest.mark.parametrize(
    ("month_and_day", "expected_labels"),
    [("01-14", ""), ("01-15", "D"), ("01-17", "D"), ("01-27", "DE"), ("02-04", "E"), ("02-06", "DE")],
)
def test_location_changes_on_trip_day(month_and_day, expected_labels):
    planner, day = build_planner({"media": ["D", "E"]}), parse_day(month_and_day)
    assert planner.get_offsite_labels(day, is_after_backup=False) == set(expected_labels)
    assert [label for label in "ABCDE" if planner.is_offsite(label, day)] == list(expected_labels)


def test_write_to_offsite_medium_implies_that_it_is_onsite():
    planner = build_planner({"media": ["D"]}, [build_record(DoneRecord, "01-21", medium="D")])
    assert planner.get_offsite_labels(parse_day("01-21"), is_after_backup=False) == {"D"}
    assert planner.get_offsite_labels(parse_day("01-21"), is_after_backup=True) == set()
    assert planner.get_trips(parse_day("01-22")).send == ("D",)


@pytest.mark.parametrize(
    ("label", "last_day", "expected_date"),
    [("D", "01-14", None), ("D", "01-15", date(2026, 1, 15)), ("E", "03-31", date(2026, 1, 27)), ("A", "03-31", None)],
)
def test_first_send_date_is_none_if_no_trip_is_in_range(label, last_day, expected_date):
    assert build_planner({"media": [label]}).find_first_send_date(parse_day(last_day)) == expected_date


COURIER_TABLE = {"media": ["D"], "days": "Wed", "recall_days": 0}
SEND_OF_D = build_record(TripRecord, "01-21", send=("D",), courier=True)
RECALL_OF_D = build_record(TripRecord, "02-04", recall=("D",), courier=True)


def list_movements(planner):
    """Return each movement of `planner` from `START` to `END`, in the form "MM-DD direction label status"."""
    return [
        f"{day:%m-%d} {direction} {label} {status}"
        for day, direction, label, status in planner.iter_movements(START, END)
    ]


@pytest.mark.parametrize(
    ("records", "expected_movements"),
    [
        pytest.param(
            [SEND_OF_D, build_record(MissedTripRecord, "01-21")],
            ["01-21 send D missed", "01-28 send D planned", "02-04 recall D planned", "02-11 send D planned"],
            id="missed send is repeated",
        ),
        pytest.param(
            [SEND_OF_D, RECALL_OF_D, build_record(MissedTripRecord, "02-04", media=("D",))],
            ["01-21 send D assumed", "02-04 recall D missed", "02-11 recall D planned"],
            id="missed recall is repeated",
        ),
        pytest.param(
            [SEND_OF_D, build_record(MissedTripRecord, "01-21"), RECALL_OF_D],
            ["01-21 send D missed", "02-04 recall D missed", "02-11 send D planned"],
            id="impossible recall is missed",
        ),
        pytest.param(
            [build_record(OnsiteRecord, "01-22", media=("D",))],
            [
                *("01-21 send D assumed", "01-22 recall D recorded", "01-28 send D planned"),
                *("02-04 recall D planned", "02-11 send D planned"),
            ],
            id="fetched medium is sent again",
        ),
        pytest.param(
            [build_record(OnsiteRecord, "01-21", "09:00", media=("D",))],
            ["01-28 send D planned", "02-04 recall D planned", "02-11 send D planned"],
            id="onsite on a trip day cancels the send",
        ),
        pytest.param(
            [SEND_OF_D, build_record(OffsiteRecord, "01-21", media=("D",))],
            ["01-21 send D recorded", "02-04 recall D planned", "02-11 send D planned"],
            id="offsite confirms the send",
        ),
        pytest.param(
            [build_record(OffsiteRecord, "01-08", media=("C",)), build_record(LostRecord, "01-15", medium="D")],
            ["01-08 send C recorded", "01-14 recall C assumed"],
            id="medium that is not under offsite is recalled",
        ),
        pytest.param([build_record(LostRecord, "01-21", "08:00", medium="D")], [], id="lost before its trip"),
        pytest.param(
            [build_record(LostRecord, "01-21", "08:00", medium="D", stops_trips=False)],
            ["01-21 send D planned"],
            id="lost before format 6",
        ),
        pytest.param(
            [build_record(ReplacedRecord, "01-21", "08:00", medium="D")],
            ["02-11 send D planned"],
            id="blank replacement is not sent",
        ),
        pytest.param(
            [build_record(TripRecord, "01-22", courier=True)],
            ["01-28 send D planned", "02-04 recall D planned", "02-11 send D planned"],
            id="materialized day without trips",
        ),
    ],
)
def test_records_change_movements(records, expected_movements):
    assert list_movements(build_planner(COURIER_TABLE, records)) == expected_movements


@pytest.mark.parametrize(
    ("month_and_day", "expected_location", "expected_since_date"),
    [
        ("01-20", "on-site", None),
        ("01-22", "off-site", "01-21"),
        ("01-24", None, "01-23"),
        ("01-27", "on-site", "01-26"),
    ],
)
def test_lost_medium_has_no_location_until_it_is_replaced(month_and_day, expected_location, expected_since_date):
    records = [build_record(LostRecord, "01-23", medium="D"), build_record(ReplacedRecord, "01-26", medium="D")]
    planner, day = build_planner(COURIER_TABLE, records), parse_day(month_and_day)
    assert planner.get_location("D", day) == expected_location
    assert planner.get_location_since("D", day) == (expected_since_date and parse_day(expected_since_date))


def test_lost_medium_has_no_location_without_offsite_media_or_after_a_new_label_replaces_it():
    records = [
        build_record(LostRecord, "01-23", medium="D"),
        build_record(ReplacedRecord, "01-26", medium="D", new="N"),
    ]
    planner = build_planner({}, records)
    assert (planner.get_location("D"), planner.get_location("N")) == (None, "on-site")


def test_backup_recorded_after_offsite_record_keeps_its_medium_offsite():
    records = [
        build_record(OffsiteRecord, "01-14", media=("D",)),
        build_record(DoneRecord, "01-14", "22:00", medium="D"),
    ]
    assert build_planner(COURIER_TABLE, records).get_location("D") == "off-site"


@pytest.mark.parametrize(
    ("records", "expected_labels"),
    [
        pytest.param([SEND_OF_D], "A D A B A C A B", id="calculated location"),
        pytest.param(
            [SEND_OF_D, RECALL_OF_D, build_record(MissedTripRecord, "02-04")], "A B A B A D A B", id="missed recall"
        ),
        pytest.param([build_record(OffsiteRecord, "02-04", "09:00", media=("D",))], "A B A B A D A B", id="offsite"),
        pytest.param(
            [build_record(OffsiteRecord, "02-03", media=("D",))], "A D A B A C A B", id="trip day before its turn"
        ),
        pytest.param(
            [
                *(SEND_OF_D, RECALL_OF_D, build_record(MissedTripRecord, "02-04")),
                build_record(OnsiteRecord, "02-09", "09:00", media=("D",)),
            ],
            "A B A D A C A B",
            id="caught up on the day that it is fetched",
        ),
        pytest.param(
            [build_record(OffsiteRecord, "02-04", "09:00", media=("B", "D"))], "A C A C A D B A", id="two turns"
        ),
        pytest.param(
            [SEND_OF_D, build_record(MissedTripRecord, "01-21"), RECALL_OF_D, build_record(MissedTripRecord, "02-04")],
            "A D A B A C A B",
            id="missed recall of a medium that was never sent",
        ),
        pytest.param(
            [build_record(OffsiteRecord, "02-04", "09:00", media=("D",)), build_record(MissedRecord, "02-05")],
            "A - B A B D A B",
            id="substitute is missed",
        ),
    ],
)
def test_turn_is_deferred_if_medium_is_recorded_as_offsite(records, expected_labels):
    day_results = build_timeline(COURIER_TABLE, records).iter_results_between(parse_day("02-04"), END)
    assert " ".join(result.medium or "-" for result in day_results if result.selection) == expected_labels
