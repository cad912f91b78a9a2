"""The text of the wall calendar. `test_html_rendering.py` tests its layout."""

import re
from html import unescape

import pytest
from harness.cli_harness import PROJECT_ROOT, invoke_cli


def extract_text(html):
    return " ".join(unescape(re.sub("<.*?>", " ", re.sub("</?bdi>|<wbr>", "", html))).split())


class ParsedWallCalendar:
    """The text of the pages, cells and chart rows that `schedule --format html` outputs at `now` with `options`."""

    def __init__(self, harness, now, *options):
        self.html = harness.run_with_now_option(now, "schedule", *options, "--format", "html").out
        summary_page, *months = re.split("<section.*?>", self.html)[1:]
        self.summary_page, self.months = extract_text(summary_page), list(map(extract_text, months))
        cells = re.findall(r'<time datetime="(.*?)">\d+</time></div>(.*?)</td>', self.html, re.DOTALL)
        self.cells = {day: extract_text(cell) for day, cell in cells}
        self.chart_rows = [
            unescape(name) for name in re.findall("<th><bdi>(.*?)</bdi>", self.html.replace("<wbr>", ""))
        ]


def write_example_config(harness, *, has_journal):
    text = (PROJECT_ROOT / "config.example.toml").read_text("utf-8")
    harness.config.write_text(re.sub("(?m)^journal = false.*", "", text) if has_journal else text, "utf-8")
    return harness


def test_calendar_is_self_contained_and_matches_json():
    cli_arguments = (
        "--config",
        PROJECT_ROOT / "examples" / "office.toml",
        "--now",
        "2026-12-01",
        "schedule",
        "--year",
        2027,
        "--format",
    )
    html, days = invoke_cli(*cli_arguments, "html").out, invoke_cli(*cli_arguments, "json").json["days"]
    assert not re.search(r"<(script|link|img)|src=|href=(?!.#)|url\(|@import", html)
    assert html.count("<section") == 13
    displayed_labels = re.findall('class="(?:label|message)".*?>(.*?)<', html.replace("<wbr>", ""))
    assert displayed_labels == [day["medium"] or "Keine Sicherung" for day in days]
    assert html.count('class="box"') == sum(day["medium"] is not None for day in days)
    assert html.count(" ins externe Lager bringen.") == sum(len(day["send"]) for day in days)
    assert html.count(" aus dem externen Lager holen.") == sum(len(day["recall"]) for day in days)
    assert "Heilige Drei Könige" in html


def test_default_range_has_whole_months(harness):
    wall_calendar = ParsedWallCalendar(harness, "2027-01-04")
    assert len(wall_calendar.months) == 13
    assert wall_calendar.cells["2027-01-01"] == harness.get_label_sequence("2027-01-01", "2027-01-01")
    assert wall_calendar.cells["2028-01-31"] == harness.get_label_sequence("2028-01-31", "2028-01-31")
    assert "This calendar ends on Mon 2028-01-31." in wall_calendar.months[-1]


def test_days_outside_the_range_are_distinct_from_days_off(harness):
    wall_calendar = ParsedWallCalendar(harness, "01-05", "--from", "2026-02-03", "--to", "2026-02-04")
    assert wall_calendar.cells["2026-02-02"] == "Not in this calendar."
    assert wall_calendar.cells["2026-02-05"] == wall_calendar.cells["2026-02-27"] == "This calendar has ended."


def test_range_without_a_backup_day_is_an_error(harness, tmp_path):
    result = harness.run_with_now_option("01-05", "schedule", "--year", 2025, "-o", "wall.html")
    assert result.code == 2
    assert "starts on 2026-01-05" in result.err
    assert not (tmp_path / "wall.html").exists()


def test_only_the_administrator_rule_for_a_missed_day_depends_on_the_journal(harness):
    sections_with_journal, sections_without_journal = (
        ParsedWallCalendar(harness.write_config(journal=journal), "01-05", "--to", "2026-01-31").summary_page.partition(
            "The administrator"
        )
        for journal in (None, "false")
    )
    assert sections_with_journal[0] == sections_without_journal[0]
    assert "If you cannot reach the administrator" in sections_without_journal[0]
    assert ("record done" in sections_with_journal[2], "record done" in sections_without_journal[2]) == (True, False)
    assert "adds the day to the closed days" in sections_without_journal[2]


def get_substitutes_text(harness):
    match = re.search(
        r"that you can use: (.*?)\.", ParsedWallCalendar(harness, "01-14", "--to", "2026-01-31").summary_page
    )
    return match and match[1]


@pytest.mark.parametrize(
    ("offsite_labels", "expected_substitutes"),
    [("E", "A, B"), ("B", "A, B, C"), ("AC", "A, B, C, D"), ("BCDE", "A, B, C, D, E")],
)
def test_substitute_list_extends_until_two_media_are_always_onsite(harness, offsite_labels, expected_substitutes):
    assert (
        get_substitutes_text(harness.write_config(f"[offsite]\nmedia = {list(offsite_labels)}")) == expected_substitutes
    )


def test_lost_or_held_medium_is_not_a_substitute(harness):
    harness.record_event("01-13", "lost", "A")
    harness.record_event("01-13", "held", "C")
    assert get_substitutes_text(harness) == "B, D"
    harness.record_event("01-13", "held", "--all")
    assert get_substitutes_text(harness) is None


def test_summary_page_states_the_widest_gap(harness):
    assert (
        "The old backups that are kept can be up to 12 days apart." in ParsedWallCalendar(harness, "01-05").summary_page
    )


@pytest.mark.parametrize(
    ("days", "expected_rule"),
    [("Mon", "days: Monday."), ("Mon, Thu", "days: Monday and Thursday."), ("FREQ=MONTHLY;BYDAY=1MO", "days, even if")],
)
def test_rules_list_the_courier_days(harness, days, expected_rule):
    harness.write_config(f'[offsite]\nmedia = ["E"]\ndays = "{days}"', days='"Fri"')
    assert (
        f"Media only travel on the courier's {expected_rule}"
        in ParsedWallCalendar(harness, "01-05", "--to", "2026-01-31").summary_page
    )


def test_rules_state_that_barcoded_archives_are_single_use(harness):
    harness.write_config('[archive]\nevery = "month"\nmedia = ["000101L8", "000102L8"]\nreuse = false')
    wall_calendar = ParsedWallCalendar(harness, "01-05", "--to", "2026-01-31")
    assert "Each archive medium is used only once, and is kept permanently." in wall_calendar.summary_page
    assert wall_calendar.cells["2026-01-30"] == "000101L8 Archive backup."


def test_rules_mention_skipping_only_for_a_job_without_run(backup_harness):
    harness = backup_harness.harness.write_config(closed="[2026-01-20]")
    assert "skip the backup job" in ParsedWallCalendar(harness, "01-05", "--to", "2026-01-31").summary_page
    backup_harness.run_scheduled_custom_backups("01-05", "01-05")
    assert "skip the backup job" not in ParsedWallCalendar(harness, "01-06", "--to", "2026-01-31").html


def test_each_month_has_a_link(harness):
    html = ParsedWallCalendar(harness, "01-05").html
    links = re.findall('<a href="#(month-.*?)">', html)
    assert len(links) == 13
    assert links == re.findall('<section id="(.*?)">', html)


def test_each_month_links_to_the_steps_after_a_missed_day(harness):
    html = ParsedWallCalendar(harness, "01-05", "--to", "2026-02-28").html
    assert len(re.findall(r'<a href="#missed-day">[^<]*See the first page\.</a>', html)) == 2
    assert '<div id="missed-day"><h3>After a missed day' in html


@pytest.mark.parametrize(
    ("config_keys", "now", "first_day", "expected_notices"),
    [
        ({"closed": "[2026-01-19]"}, "01-05", "2026-01-16", []),  # Friday's cell has the task
        ({"closed": "[2026-01-19]"}, "01-05", "2026-01-17", ["skip the backup job at 20:00 on Mon 19 Jan only"]),
        ({"closed": "[2026-01-19]"}, "01-19", "2026-01-19", ["skip the backup job at 20:00 on Mon 19 Jan only"]),
        ({"closed": "[2026-01-19]"}, "01-05", "2026-01-20", []),
        ({"closed": "[2026-01-19]"}, "01-20", "2026-01-17", []),
        ({"closed": "[2026-01-19]", "backup_at": '"02:00"'}, "01-05", "2026-01-20", []),
        ({"open": "[2026-01-17]"}, "01-05", "2026-01-17", ["run the backup job at 20:00 on Sat 17 Jan too"]),
    ],
)
def test_pending_job_task_from_before_the_range_is_a_notice(harness, config_keys, now, first_day, expected_notices):
    html = ParsedWallCalendar(harness.write_config(**config_keys), now, "--from", first_day, "--to", "2026-02-05").html
    assert re.findall(r'class="notice">Ask the administrator to (.*?)\.<', html) == expected_notices


def test_archive_on_a_reused_medium_is_marked_as_an_archive(harness):
    harness.write_config('[archive]\nevery = "month"\nmedia = ["M1", "M2"]')
    assert ParsedWallCalendar(harness, "01-05", "--to", "2026-01-31").cells["2026-01-30"] == "M1 Archive backup."


def test_past_archive_with_an_unknown_label_is_shown_as_an_archive(harness):
    harness.write_config('[archive]\nevery = "month"\nmedia = ["M1", "M2"]\nreuse = false')
    date_range = "--from", "2026-01-30", "--to", "2026-01-30"
    cells = ParsedWallCalendar(harness, "02-10", *date_range).cells
    ics_text = harness.run_with_now_option("02-10", "schedule", *date_range, "--format", "ics").out
    assert cells["2026-01-30"] == "Archive backup. Its label is not known."
    assert "SUMMARY:Archive backup (office)" in ics_text


def test_lost_media_are_marked_and_retention_matches_check(harness):
    write_example_config(harness, has_journal=True).export_calendar("2027-01-04T08:00")
    assert "you can always go back" in ParsedWallCalendar(harness, "2027-01-04", "--to", "2027-01-31").summary_page
    for label in "GH":
        harness.record_event("2027-01-04", "lost", label)
    oldest_age = harness.run_with_now_option("2027-01-04", "check", "--format", "json").json["oldest_age"]
    page = ParsedWallCalendar(harness, "2027-01-04", "--to", "2027-01-31").summary_page
    assert f"on Mon 2027-01-04 you can go back only {oldest_age} days" in page
    assert "do not meet the targets" in page
    assert re.findall(r"(\w) \(lost\)", page) == ["G", "H"]
    assert "always go back" not in page


def test_blank_replacements_do_not_restore_retention(harness):
    for label in "DE":
        harness.record_event("02-04", "replaced", label)
    assert (
        "Backups are missing: on Wed 2026-02-04"
        in ParsedWallCalendar(harness, "02-04", "--to", "2026-02-28").summary_page
    )


def test_cells_refer_to_the_administrator_while_all_media_are_held(harness):
    harness.record_event("01-14", "held", "--all")
    wall_calendar = ParsedWallCalendar(harness, "01-14", "--to", "2026-01-31")
    assert wall_calendar.cells["2026-01-15"] == "Ask the administrator No medium may be written."
    assert wall_calendar.summary_page.count("(on hold)") == 5
    assert "always go back" not in wall_calendar.summary_page
    assert (
        harness.run_with_now_option("01-14", "schedule", "--to", "2026-01-16", "--format", "ics").out.count(
            ":Ask the admin"
        )
        == 3
    )


def test_no_future_label_is_shown_while_the_newest_backup_is_unknown(harness):
    harness.export_calendar().run_with_system_time("02-10", "today")
    harness.write_config('[[change]]\nfrom = 2026-02-02\nmedia = ["B", "A", "C", "D", "E"]')
    assert (
        harness.run_with_now_option("02-11", "today", "--loaded", "A", "--format", "json").json["loaded"]["code"]
        == "newest-unknown"
    )
    wall_calendar = ParsedWallCalendar(harness, "02-11", "--to", "2026-02-28")
    assert (
        wall_calendar.cells["2026-02-11"]
        == wall_calendar.cells["2026-02-27"]
        == "Ask the administrator No medium may be written."
    )
    assert "is not applied" in wall_calendar.summary_page
    assert "Next:" not in harness.run_with_now_option("02-11", "today").out


def test_calendar_omits_a_medium_that_today_refuses(harness):
    harness.export_calendar().run_with_system_time("01-07T20:30", "today")
    harness.record_event("01-07T21:00", "held", "A")
    assert harness.get_due_label("01-07T21:10") == (3, "")
    wall_calendar = ParsedWallCalendar(harness, "01-07T21:10", "--to", "2026-01-09")
    assert wall_calendar.cells["2026-01-07"] == "Ask the administrator No medium may be written."
    assert wall_calendar.cells["2026-01-08"] == "C"


def test_backup_without_a_result_changes_no_other_day(harness):
    harness.record_event("01-06T20:00", "started")
    wall_calendar = ParsedWallCalendar(harness, "01-06T20:30", "--to", "2026-01-09")
    assert (wall_calendar.cells["2026-01-06"], wall_calendar.cells["2026-01-07"]) == ("B Started, no result yet.", "A")


def test_retry_cell_requires_notifying_the_administrator(harness):
    harness.record_after_backup_time("01-06", "failed")
    cell = ParsedWallCalendar(harness, "01-06T21:30", "--to", "2026-01-09").cells["2026-01-06"]
    assert cell.startswith("B Failed. If you load B, tell the administrator")


def test_summary_page_shows_the_first_revision_and_its_end_date(harness):
    harness.write_config('[[change]]\nfrom = 2026-03-02\ndays = "daily"\nmedia = ["N1", "N2", "N3"]')
    calendar_before_change, calendar_after_change = (
        ParsedWallCalendar(harness, now, "--to", "2026-03-31") for now in ("01-05", "03-10")
    )
    assert "This page applies until Sun 2026-03-01." in calendar_before_change.summary_page
    assert "The media A: 1 in 2 backups B: 1 in 4 backups C" in calendar_before_change.summary_page
    assert "The rotation changes on Mon 2026-03-02." in calendar_before_change.months[2]
    assert "every day at 20:00" in calendar_after_change.summary_page
    assert "The media N1: 1 in 2 backups N2" in calendar_after_change.summary_page


def test_first_offsite_date_is_shown(harness):
    harness.write_config('[offsite]\nmedia = ["F"]', media=list("ABCDEF"), start="2027-01-04")
    assert "Nothing is off-site before Wed 2027-02-17." in harness.run_with_now_option("2027-01-04", "schedule").text
    assert "Nothing is off-site before Wed 2027-02-17." in ParsedWallCalendar(harness, "2027-01-04").summary_page
    assert "off-site before" not in harness.run_with_now_option("2027-03-01", "schedule").text


def test_biweekly_recurrence_is_formatted_as_text(harness):
    page = ParsedWallCalendar(harness.write_config(days='"FREQ=WEEKLY;INTERVAL=2;BYDAY=FR"'), "01-05").summary_page
    assert "every 2 weeks" in page
    assert "FREQ" not in page


def test_chart_rows_have_untruncated_labels(harness):
    month_labels = [f"{number:02}-Monatsband-Buchhaltung" for number in range(1, 13)]
    harness.write_config(f'[archive]\nevery = "month"\nmedia = {month_labels}', media=list("ABCDEFG"))
    assert ParsedWallCalendar(harness, "01-05").chart_rows == [*"ABCDEFG", *month_labels]


def test_chart_has_a_bar_for_the_lifetime_of_each_restore_point(harness):
    harness.record_event("01-09", "lost", "B")
    html = ParsedWallCalendar(harness, "01-09", "--from", "2026-01-05", "--to", "2026-01-09").html
    day_width = 1000 / 5
    bars = [
        [
            (round(float(x_offset) / day_width), round(float(length) / day_width))
            for x_offset, length in re.findall(r"M(\S+) 0h([\d.]+)", path)
        ]
        for path in re.findall('class="bars" d="(.*?)"', html)
    ]
    assert bars == [[(0, 2), (2, 2), (4, 1)], [(1, 3)], [(3, 2)]]
