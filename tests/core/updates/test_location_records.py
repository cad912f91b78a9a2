"""`record missed-trip`, `onsite` and `offsite`: their arguments, output and questions.

The courier day is Wednesday. D is sent on 01-21, recalled on 02-04, written on 02-05 and sent again on 02-11. E is sent
on 01-28, and recalled on 02-11.
"""

from datetime import date

import pytest
from harness.cli_harness import extract_commands
from harness.cli_queries import get_labels_in_doubt, get_trips

COURIER_CONFIG = '[offsite]\nmedia = ["D", "E"]\ndays = "Wed"\nrecall_days = 0\n'
ARCHIVE_CONFIG = f'{COURIER_CONFIG}archives = true\n[[archive]]\nevery = "month"\nlabel = "M-%Y-%m"\n'

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]


@pytest.fixture
def courier_harness(harness):
    """The harness with `COURIER_CONFIG`."""
    return harness.write_config(COURIER_CONFIG)


@pytest.mark.parametrize(
    ("now", "arguments", "expected_texts"),
    [
        ("02-05", ["onsite", "X"], ["'X'", "The rotation has A"]),
        ("02-05", ["missed-trip", "X"], ["'X'", "The rotation has A"]),
        ("02-05", ["missed-trip", "--date", "2026-02-03"], ["2026-02-03 had no trips", "--date 2026-02-04"]),
        ("02-05", ["missed-trip", "--date", "2026-02-11"], ["2026-02-11 is in the future"]),
        ("02-05", ["missed-trip", "E"], ["E had no trip on Wed 2026-02-04", "--date 2026-01-28"]),
        ("01-06", ["missed-trip"], ["No trip has been due"]),
        ("02-05", ["missed-trip", "--all"], ["--all", "record missed-trip [LABEL...]"]),
        ("02-05", ["offsite"], ["record offsite LABEL..."]),
        ("02-05", ["offsite", "A", "--date", "2026-02-04"], ["offsite takes effect when it is recorded"]),
    ],
)
def test_invalid_input_is_refused_and_nothing_is_recorded(courier_harness, now, arguments, expected_texts):
    result = courier_harness.run_with_now_option(now, "record", *arguments)
    assert result.code == 2
    assert [expected_text for expected_text in expected_texts if expected_text not in result.text] == []
    assert not courier_harness.journal.exists()


@pytest.mark.parametrize(
    ("now", "expected_day_of_month"), [("02-04T09:00", 4), ("02-10T09:00", 4), ("02-11T09:00", 11)]
)
def test_default_day_is_the_last_with_trips(courier_harness, now, expected_day_of_month):
    assert courier_harness.load_rotation(now).record("missed-trip").record.date == date(2026, 2, expected_day_of_month)


def test_day_is_required_if_today_and_a_recent_day_have_trips(harness):
    harness.write_config('[offsite]\nmedia = ["D"]')
    result = harness.run_with_now_option("02-06T09:00", "record", "missed-trip")
    assert result.code == 2
    assert "--date 2026-02-04" in result.err
    assert "--date 2026-02-06" in result.err
    assert harness.load_rotation("02-06T21:00").record("missed-trip").record.date == date(2026, 2, 6)


def test_repeated_missed_trip_is_not_saved(courier_harness):
    rotation = courier_harness.load_rotation("02-11T17:00")
    label_lists = [("D",), ("D",), (), ("E",), ()]
    saved_flags = [rotation.record("missed-trip", *labels).saved for labels in label_lists]
    assert saved_flags == [True, False, True, False, False]


def test_missed_trip_moves_both_media_to_the_next_trip_day_and_undo_restores_them(courier_harness):
    expected_trips = get_trips(courier_harness, "02-11", "02-25")
    courier_harness.record_event("02-11T17:00", "missed-trip")
    assert get_trips(courier_harness, "02-11", "02-18", "02-12") == ["02-18 send D", "02-18 recall E"]
    media_by_label = courier_harness.get_media_by_label("02-12")
    assert (media_by_label["D"]["location"], media_by_label["E"]["location"]) == ("on-site", "off-site")
    courier_harness.record_event("02-12", "undo")
    assert get_trips(courier_harness, "02-11", "02-25", "02-12") == expected_trips


def test_medium_that_is_recorded_as_offsite_may_only_be_written_on_its_turn(courier_harness):
    courier_harness.record_event("02-04T17:00", "missed-trip", "D")
    assert courier_harness.get_due_label("02-05T09:00") == (0, "B")
    assert courier_harness.get_due_label("02-06T09:00", "--loaded", "D")[0] == 3
    result = courier_harness.run_with_now_option("02-05T09:00", "today", "--loaded", "D")
    assert result.code == 0
    assert [command[1] for command in extract_commands(result.err)] == ["onsite", "done"]
    courier_harness.run_suggested_commands("02-05T21:00", result.err)
    assert get_trips(courier_harness, "02-11", "02-11", "02-06") == ["02-11 send D", "02-11 recall E"]


def test_medium_that_is_recorded_as_offsite_may_be_written_if_it_has_no_substitute(harness):
    harness.write_config(media='["A", "B"]').record_event("01-06T09:00", "offsite", "B")
    assert harness.get_due_label("01-06T09:00")[0] == 3
    assert harness.get_due_label("01-06T09:00", "--loaded", "B") == (0, "B")


def test_late_missed_trip_creates_question_about_the_assumed_backup(courier_harness):
    output = courier_harness.record_event("02-06T09:00", "missed-trip", "D").out
    assert "D" in get_labels_in_doubt(courier_harness, "02-06T09:00")
    assert courier_harness.get_media_by_label("02-06T09:00")["D"]["location"] == "off-site"
    assert extract_commands(output)[0][:4] == ["record", "missed", "--date", "2026-02-05"]
    courier_harness.run_suggested_commands("02-06T09:05", output)
    assert get_labels_in_doubt(courier_harness, "02-06T09:10") == set()
    assert courier_harness.get_media_by_label("02-06T09:10")["D"]["next_write"] == "2026-02-11"


def test_answer_on_the_next_trip_day_recalls_the_medium_without_a_fetch(courier_harness):
    courier_harness.run_suggested_commands(
        "02-11T09:05", courier_harness.record_event("02-11T09:00", "missed-trip", "--date", "2026-02-04").out
    )
    today_json = courier_harness.get_today_json("02-11T09:10")
    assert (today_json["medium"], today_json["recall"], today_json["fetch"]) == ("D", ["D", "E"], None)


def test_undo_of_missed_trip_removes_its_question(courier_harness):
    courier_harness.record_event("02-06T09:00", "missed-trip")
    courier_harness.record_event("02-06T09:05", "undo")
    assert get_labels_in_doubt(courier_harness, "02-06T09:10") == set()
    assert courier_harness.load_rotation("02-06T09:10").may_write().warnings == ()


def test_fetched_archive_is_not_offsite_until_the_next_trip_day(harness):
    harness.write_config(ARCHIVE_CONFIG)
    assert harness.load_rotation("02-05T09:00").check().offsite_age == 6
    harness.record_event("02-05T09:00", "onsite", "M-2026-01")
    assert harness.load_rotation("02-05T09:00").check().offsite_age == 10
    assert "02-11 send M-2026-01" in get_trips(harness, "02-11", "02-11", "02-05")


@pytest.mark.parametrize("events", [["lost"], ["lost", "replaced"], ["replaced"]])
@pytest.mark.parametrize(("label", "day"), [("D", "01-21"), ("M-2026-01", "02-02")])
def test_medium_that_is_lost_before_its_trip_is_not_sent_or_stored(harness, label, day, events):
    harness.write_config(ARCHIVE_CONFIG)
    assert label in harness.get_today_json(f"{day}T08:00")["to_do"][0]
    for event in events:
        harness.record_event(f"{day}T08:00", event, label)
    assert harness.get_today_json(f"{day}T09:00")["to_do"] == []
    assert harness.get_media_by_label(f"{day}T09:00")[label]["location"] == (None if events == ["lost"] else "on-site")


def test_late_result_suggests_onsite_record_for_medium_that_was_not_sent(courier_harness):
    courier_harness.record_event("02-17T20:00", "started")
    courier_harness.run_suggested_commands("02-18T17:05", courier_harness.record_event("02-18T17:00", "done").out)
    assert courier_harness.get_media_by_label("02-18T17:10")["E"]["location"] == "on-site"


def test_hold_on_a_trip_day_suggests_onsite_record_for_medium_that_was_not_sent(courier_harness):
    output = courier_harness.record_event("01-21T09:00", "held", "D").out
    assert courier_harness.get_media_by_label("01-21T09:00")["D"]["location"] == "off-site"
    courier_harness.run_suggested_commands(
        "01-21T17:00", next(line for line in output.splitlines() if "record onsite" in line)
    )
    assert courier_harness.get_media_by_label("01-22")["D"]["location"] == "on-site"


def test_trips_on_days_without_a_backup_are_corrected(harness):
    harness.write_config('[offsite]\nmedia = ["C", "D"]\ndays = "Wed"', days='"Fri"')
    receipt = harness.load_rotation("02-27T21:00").record("missed")
    corrections = {(f"{task.date:%m-%d}", task.errand, task.cancelled) for task in receipt.errands}
    assert {("03-04", "Send D off-site.", True), ("03-11", "Send D off-site.", False)} <= corrections


@pytest.mark.parametrize(
    ("command", "output_format"),
    [*(("schedule", name) for name in ("table", "csv", "json", "ics", "html")), ("today", "text"), ("today", "html")],
)
def test_every_output_has_the_recall_of_a_medium_recorded_as_offsite(harness, command, output_format):
    arguments = (command, "--format", output_format, *(("--to", "2026-02-04") if command == "schedule" else ()))
    assert "Bring" not in harness.run_with_now_option("02-04T09:00", *arguments).out
    harness.record_event("01-20", "offsite", "D")
    assert "Bring" in harness.run_with_now_option("02-04T09:00", *arguments).out


def test_hold_that_cancels_a_recall_suggests_onsite_record(courier_harness):
    result = courier_harness.run_with_system_time("02-04T17:00", "record", "held", "D")
    assert ["record", "onsite", "D"] in [command[:3] for command in extract_commands(result.text)]
