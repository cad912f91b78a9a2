"""The iCalendar export, as parsed by vobject, khal and Radicale."""

import base64
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from datetime import UTC, date, datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest
import vobject
from harness.cli_harness import build_environment

TIME_ZONES = ["Pacific/Auckland", "Asia/Kolkata", "Europe/Berlin", "America/Los_Angeles"]
WEEK_OPTIONS = "--from", "2026-01-05", "--to", "2026-01-09"
KHAL_PATH = shutil.which("khal")


def export_ics(harness, now="01-02"):
    return harness.run_with_now_option(now, "schedule", *WEEK_OPTIONS, "--format", "ics").out


def get_summary_prefixes(text):
    """Return the first word of each event's summary in the iCalendar `text`, ordered by UID."""
    events = sorted(vobject.readOne(text).vevent_list, key=lambda event: event.uid.value)
    return [event.summary.value.split()[0] for event in events]


def test_events_are_all_day_and_non_blocking_with_the_label_first(harness):
    harness.write_config('[offsite]\nmedia = ["C"]', closed='[{ from = 2026-01-06, name = "Stocktaking" }]')
    text = export_ics(harness)
    events = vobject.readOne(text).vevent_list
    assert [event.dtstart.value for event in events] == [date(2026, 1, day) for day in range(5, 10)]
    assert get_summary_prefixes(text) == ["A", "No", "B", "C", "A"]
    assert "Stocktaking" in events[1].summary.value
    assert {event.transp.value for event in events} == {"TRANSPARENT"}
    assert "skip the backup job" in events[0].description.value
    assert "Catching up" in events[2].description.value
    assert events[4].description.value.splitlines()[0] == "Send C off-site."
    assert events[4].description.value.endswith("Overwrites the backup of Mon 2026-01-05.\nExported 2026-01-02 12:00.")
    assert "\nREFRESH-INTERVAL;VALUE=DURATION:PT1H\r\nX-PUBLISHED-TTL:PT1H\r" in text
    assert "METHOD" not in text
    assert "VTIMEZONE" not in text


def test_later_export_keeps_uids_and_increments_sequence(harness):
    first_ics = export_ics(harness)
    assert export_ics(harness) == first_ics
    later_ics = export_ics(harness.write_config(media=["X", "Y"], closed="[2026-01-06]"), "01-02T12:00:01")
    for old_event, new_event in zip(
        *(vobject.readOne(text).vevent_list for text in (first_ics, later_ics)), strict=True
    ):
        assert old_event.uid.value == new_event.uid.value
        assert int(old_event.sequence.value) < int(new_event.sequence.value)
    assert "20260105-office@" not in export_ics(harness.write_config(name='"lab"'))
    assert "20260105-office@" in first_ics


@pytest.mark.parametrize(
    ("config_keys", "expected_day_and_time"),
    [
        ({"remind_at": '"16:30"'}, (5, 15, 30)),
        ({"remind_at": '"01:30"', "backup_at": '"02:00"'}, (6, 0, 30)),
        ({"remind_at": '"05:30"'}, (5, 4, 30)),
    ],
)
def test_reminder_is_a_timed_event_in_utc_with_one_alarm(harness, config_keys, expected_day_and_time):
    monday_event, closed_event, *_ = vobject.readOne(
        export_ics(harness.write_config(closed="[2026-01-06]", **config_keys))
    ).vevent_list
    assert monday_event.dtstart.value == datetime(2026, 1, *expected_day_and_time, tzinfo=UTC)
    assert [alarm.trigger.value.total_seconds() for alarm in monday_event.valarm_list] == [0]
    assert "valarm" not in closed_event.contents


@pytest.mark.parametrize("name", ["office", "a" * 200, "経" * 25 + "abcdef"], ids=["short", "long", "255 bytes"])
def test_uid_contains_the_quoted_name(harness, name):
    event = vobject.readOne(export_ics(harness.write_config(name=f'"{name}"'))).vevent
    assert event.uid.value == f"20260105-{quote(name)}@hanoi-rotation"


def test_uids_of_long_names_are_distinct_and_at_most_255_bytes(harness):
    names = ["経" * 25 + "abcdefg", "経" * 28, "経" * 27 + "理"]
    uids = {vobject.readOne(export_ics(harness.write_config(name=f'"{name}"'))).vevent.uid.value for name in names}
    assert len(uids) == len(names)
    assert max(len(uid.encode()) for uid in uids) <= 255


def test_long_text_is_folded_and_round_trips(harness):
    label = "テープ, " * 30 + "x"
    text = export_ics(harness.write_config(media=[label, "B"], name=f"'{label}'", remind_at='"16:30"'))
    assert max(len(line.encode()) for line in text.split("\r\n")) <= 75
    assert vobject.readOne(text).vevent.summary.value == f"{label} - backup ({label})"


@pytest.mark.slow
@pytest.mark.skipif(not KHAL_PATH, reason="khal is not installed")
@pytest.mark.parametrize("time_zone", TIME_ZONES)
@pytest.mark.parametrize("remind_at", [None, '"16:30"'])
def test_khal_reimport_updates_events_without_duplicates(harness, tmp_path, time_zone, remind_at):
    (tmp_path / "calendar").mkdir()
    (tmp_path / "khal.conf").write_text(
        f"[calendars]\n[[backups]]\npath = {tmp_path}/calendar\n[sqlite]\npath = {tmp_path}/khal.db\n"
        f"[locale]\nlocal_timezone = {time_zone}\ndefault_timezone = {time_zone}\n"
        "dateformat = %Y-%m-%d\nlongdateformat = %Y-%m-%d\n"
    )

    def run_khal(*arguments):
        return subprocess.check_output(
            [KHAL_PATH, "-c", "khal.conf", *arguments], text=True, env=build_environment({"TZ": time_zone})
        )

    def import_and_list_events(now, import_count, **config_keys):
        harness.write_config(timezone=f'"{time_zone}"', remind_at=remind_at, **config_keys).run_with_now_option(
            now, "schedule", *WEEK_OPTIONS, "-o", "week.ics"
        )
        run_khal("import", "--batch", *["week.ics"] * import_count)
        lines = run_khal(
            "list", "--format", "{start-date} {title}", "--day-format", "", "2026-01-01", "20d"
        ).splitlines()
        return [line[8:].split(" - ")[0].split(":")[0] for line in lines]

    assert import_and_list_events("01-02", 2) == ["05 A", "06 B", "07 A", "08 C", "09 A"]
    assert import_and_list_events("01-03", 1, closed="[2026-01-06]") == ["05 A", "06 No backup", "07 B", "08 C", "09 A"]


@pytest.fixture
def radicale(tmp_path):
    """Start a Radicale server on the loopback interface, and yield a function that sends a request to it."""
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    options = ["--config", "", "--auth-type", "none", "--server-hosts", f"127.0.0.1:{port}", "--logging-level", "error"]
    server_process = subprocess.Popen(
        [sys.executable, "-m", "radicale", *options, "--storage-filesystem-folder", tmp_path / "dav"]
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def send_request(method, path, body=None):
        headers = {"Authorization": f"Basic {base64.b64encode(b'user:x').decode()}", "Content-Type": "text/calendar"}
        http_request = urllib.request.Request(
            f"http://127.0.0.1:{port}/user/{path}", body and body.encode(), headers, method=method
        )
        with opener.open(http_request, timeout=20) as response:
            return response.read().decode()

    try:
        for _ in range(200):
            with socket.socket() as probe_socket:
                if probe_socket.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield send_request
    finally:
        server_process.terminate()
        server_process.wait()


@pytest.mark.slow
def test_radicale_updates_events_without_duplicates(harness, radicale):
    for index, time_zone in enumerate(TIME_ZONES):
        config_keys = {"timezone": f'"{time_zone}"', "remind_at": '"16:30"'}
        radicale("PUT", f"{index}/", export_ics(harness.write_config(**config_keys)))
        stored_ics = radicale("GET", f"{index}/")
        assert get_summary_prefixes(stored_ics) == list("ABACA")
        start_times = sorted(
            event.dtstart.value.astimezone(ZoneInfo(time_zone)) for event in vobject.readOne(stored_ics).vevent_list
        )
        assert [f"{start:%d %H:%M}" for start in start_times] == [f"0{day} 16:30" for day in range(5, 10)]

        # A calendar client imports with one PUT request per event.
        changed_ics = export_ics(harness.write_config(closed="[2026-01-06]", **config_keys), "01-03")
        calendar_header, *events = changed_ics.removesuffix("END:VCALENDAR\r\n").split("BEGIN:VEVENT")
        for event in events:
            single_event_ics = f"{calendar_header}BEGIN:VEVENT{event}END:VCALENDAR\r\n"
            radicale("PUT", f"{index}/{vobject.readOne(single_event_ics).vevent.uid.value}.ics", single_event_ics)
        assert get_summary_prefixes(radicale("GET", f"{index}/")) == ["A", "No", "B", "C", "A"]
