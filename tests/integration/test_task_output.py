"""Operator tasks are consistent across the wall calendar, the today page, iCalendar and the terminal."""

import csv
import html
import re

import pytest
import vobject
from harness.cli_harness import PROJECT_ROOT

OFFSITE_TABLE = '[offsite]\nmedia = ["D", "E"]'


def write_example_config(harness, example_name):
    """Write the example config `example_name`, without its `language` key, and return `harness`."""
    harness.config.write_text(
        re.sub("language.*", "", (PROJECT_ROOT / "examples" / example_name).read_text("utf-8")), "utf-8"
    )
    return harness


def render_all_formats(harness, day):
    """Return the text for `day` in the schedule table, wall calendar, `today` text, today page and iCalendar."""
    range_options = "--from", day, "--to", day, "--format"
    outputs = [
        harness.run_with_now_option(day, "schedule", *range_options, output_format).text
        for output_format in ("table", "html")
    ]
    outputs += [
        harness.run_with_now_option(day, "today", "--format", output_format).text for output_format in ("text", "html")
    ]
    outputs.append(
        vobject.readOne(
            harness.run_with_now_option(day, "schedule", *range_options, "ics").out
        ).vevent.description.value
    )
    return [html.unescape(re.sub("</?bdi>|<wbr>", "", text)) for text in outputs]


def run_eight_backups_on_disk_a(backup_harness):
    for day in (5, 6, 7, 8, 9, 12, 13, 14):
        backup_harness.run_custom_backup(f"01-{day:02}", "A", "--or-append")
    return backup_harness.harness


def test_tasks_include_their_labels_and_dates_in_every_format(harness):
    tasks = write_example_config(harness, "office.toml").get_today_json("2027-12-23")["to_do"]
    assert tasks == [
        "Label a new medium ARCHIVE-2027-12.",
        "Bring D back from off-site.",
        "Ask the administrator to skip the backup job at 20:00 from Fri 24 Dec to Fri 31 Dec only.",
    ]
    assert all(task in output for output in render_all_formats(harness, "2027-12-23") for task in tasks)
    assert "Put ARCHIVE-2027-12 away with the archives." in harness.get_today_json("2028-01-03")["to_do"]


def test_skip_job_task_of_a_weekly_rotation_includes_the_date(harness):
    assert write_example_config(harness, "weekly.toml").get_today_json("2027-03-19")["to_do"] == [
        "Ask the administrator to skip the backup job at 20:00 on Fri 26 Mar only."
    ]


COURIER_TABLE = '[offsite]\nmedia = ["B", "C"]\ndays = "Mon"'


@pytest.mark.parametrize(
    ("language", "task"),
    [
        ("en", "Send B off-site."),
        ("de", "B ins externe Lager bringen."),
        ("fr", "Envoyez B au dépôt externe."),
        ("es", "Lleve B al almacén externo."),
        ("ja", "B を社外保管場所に送ってください。"),
    ],
)
def test_a_trip_on_a_day_without_a_backup_is_in_every_output(harness, language, task):
    harness.write_config(COURIER_TABLE, days='"Fri"', media=["A", "B", "C"], language=f'"{language}"')
    schedule_arguments = "01-19", "schedule", "--from", "2026-01-19", "--to", "2026-01-23", "--format"
    results_by_format = {
        output_format: harness.run_with_now_option(*schedule_arguments, output_format)
        for output_format in ("table", "csv", "json")
    }
    assert re.search("Mon 2026-01-19 .*Send B off-site.* Fri", results_by_format["table"].text)
    row = next(csv.DictReader(results_by_format["csv"].out.splitlines()))
    day = results_by_format["json"].json["days"][0]
    assert (row["date"], row["medium"], row["send"]) == ("2026-01-19", "", "B")
    assert (day["date"], day["medium"], day["send"]) == ("2026-01-19", None, ["B"])
    assert "Send B off-site." in harness.get_today_json("01-19")["to_do"]

    event = vobject.readOne(harness.run_with_now_option(*schedule_arguments, "ics").out).vevent
    assert str(event.dtstart.value) == "2026-01-19"
    cell_html = re.search('(?s)"2026-01-19".*?</td>', harness.run_with_now_option(*schedule_arguments, "html").out)[0]
    text, page_html = (
        harness.run_with_now_option("01-19", "today", "--format", output_format).out
        for output_format in ("text", "html")
    )
    for output in (event.description.value, cell_html, text, page_html):
        assert task in output
        assert 'class="label"' not in output


def test_extra_day_is_marked_and_has_a_task_on_the_previous_day(harness):
    harness.write_config(open="[2026-01-10]")
    task = "Ask the administrator to run the backup job at 20:00 on Sat 10 Jan too."
    assert all(task in output for output in render_all_formats(harness, "2026-01-09"))
    assert all("An extra backup day." in output for output in render_all_formats(harness, "2026-01-10"))


def test_schedule_correction_includes_the_trip(harness):
    output = (
        harness.write_config(OFFSITE_TABLE)
        .export_calendar()
        .record_event("01-27T09:00", "missed", "--date", "2026-01-26")
        .text
    )
    assert "Tue 2026-01-27 E instead of A Cross out: Send E off-site. Wed 2026-01-28 Add: Send E off-site." in output


def test_recall_on_a_missed_day_is_postponed(harness):
    assert harness.write_config(OFFSITE_TABLE).get_today_json("02-04")["recall"] == ["D"]
    assert "Add: Fetch D" in harness.record_after_backup_time("02-04", "missed").text
    task = "Fetch D from the off-site store first. If you cannot, load A and tell the administrator."
    assert task in harness.run_with_now_option("02-05", "today").text


def test_send_on_a_missed_day_is_postponed(harness):
    harness.write_config(OFFSITE_TABLE).record_after_backup_time("01-15", "missed")
    assert [harness.get_schedule_days(day, day, "01-16")[0]["send"] for day in ("01-15", "01-16", "01-19")] == [
        [],
        ["D"],
        [],
    ]


def test_overwrite_message_covers_all_destroyed_backups(backup_harness):
    harness = run_eight_backups_on_disk_a(backup_harness)
    day = next(day for day in harness.get_schedule_days("01-15", "01-23", "01-15") if day["medium"] == "A")
    overwrite_message = "Overwrites all 8 backups from Mon 2026-01-05 to Wed 2026-01-14."
    assert len(day["destroys"]) == 8
    assert overwrite_message in harness.run_with_now_option("01-15", "today", "--date", day["date"]).text
    assert overwrite_message in harness.run_with_now_option("01-15", "schedule").text


def test_day_with_an_append_is_shown_as_a_backup_day(backup_harness):
    harness = run_eight_backups_on_disk_a(backup_harness)
    for output_format, expected_text in (
        ("table", "Appended to A."),
        ("html", "Appended to A."),
        ("ics", "A - backup appended"),
    ):
        output = harness.run_with_now_option(
            "01-15", "schedule", "--from", "2026-01-06", "--to", "2026-01-14", "--format", output_format
        ).out
        assert output.count(expected_text) == 7
        assert not re.search(
            ">No backup|:No backup| missed\\b(?!,| day| --|\\.)", output.partition("</style>")[2] or output
        )


def test_wrong_disk_warning_states_whether_a_backup_is_erased(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-07").run_custom_backup("01-08", "none")
    assert "A gets a full backup, which erases" not in backup_harness.run_custom_backup("01-09", "A", "--or-append").err
    assert (
        "B gets a full backup, which erases what it had"
        in backup_harness.run_custom_backup("01-12", "B", "--or-append").err
    )


def test_suggested_recall_days_allows_offsite_trips_for_both_disks(harness):
    config_keys = {"media": ["A", "B"], "days": '"Mon"'}
    hint = (
        harness.write_config('[offsite]\nmedia = ["A", "B"]', **config_keys)
        .run_with_now_option("01-05", "schedule")
        .err
    )
    harness.write_config(f'[offsite]\nmedia = ["A", "B"]\n{re.search("recall_days = .", hint)[0]}', **config_keys)
    assert harness.run_with_now_option("01-05", "schedule").err == ""
    assert harness.get_today_json("01-12")["send"] == ["A"]


def test_operator_output_has_no_internal_terms(harness):
    write_example_config(harness, "office.toml")
    outputs = [
        harness.run_with_now_option("2027-03-30T21:00", "today").out,
        *render_all_formats(harness, "2027-03-30")[1:],
    ]
    outputs.append(harness.run_with_now_option("2027-03-30", "schedule", "--year", 2027, "--format", "html").out)
    visible_text = re.sub(r"(?s)<style>.*?</style>|<.*?>", " ", " ".join(outputs))
    assert not re.search(r"(?i)open day|\blevel|assumed|\bit must", visible_text)


def test_yearly_schedule_fits_80_columns_without_wrapping(harness):
    lines = write_example_config(harness, "office.toml").run_with_now_option("2027-01-04", "schedule").out.splitlines()
    assert max(map(len, lines)) <= 80
    assert not any(line.startswith(" " * 5) for line in lines)
