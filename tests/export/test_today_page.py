"""The HTML page of `today`."""

import re
import warnings
from datetime import datetime
from html import unescape

import pytest
from harness.cli_harness import PROJECT_ROOT, SPECIAL_CHARACTERS

import hanoi_rotation

DRIVE_CHECK = "If {} was the last medium in the drive before today, take it out and ask the administrator."


def render_page(harness, now):
    result = harness.run_with_now_option(now, "today", "-o", "today.html")
    assert result.code == 0
    assert result.out == ""
    return harness.config.with_name("today.html").read_text("utf-8")


def test_page_has_the_label_and_tasks_but_no_schedule_corrections(harness):
    harness.write_config('[offsite]\nmedia = ["E"]').record_after_backup_time("01-26", "missed")
    html = render_page(harness, "01-27T08:00")
    assert re.search('class="label".*?>(.*?)<', html)[1] == "E"
    assert "instead of" not in html
    assert "If the wall calendar says something else, follow this page." in html
    assert "Send E off-site." in get_tasks(render_page(harness, "01-28"))
    assert 'http-equiv="refresh"' in html


def test_user_text_is_escaped_and_no_external_resource_is_loaded(harness):
    closed_days = f"[{{ from = 2026-01-06, name = '{SPECIAL_CHARACTERS}' }}]"
    html = render_page(
        harness.write_config(
            name=f"'{SPECIAL_CHARACTERS}'", media=f"['{SPECIAL_CHARACTERS}', '</script>']", closed=closed_days
        ),
        "01-05",
    )
    assert "<b>&" not in html
    assert html.count("&lt;b&gt;&amp;") >= 3
    assert html.count("</script>") == 1
    assert not re.search(r"src=|href=|url\(|@import", html)
    assert "default-src 'none'" in html


def test_page_has_no_label_if_all_media_are_held_or_the_clock_is_skewed(harness):
    harness.record_event("01-27", "held", "--all")
    for now in ("01-27T13:00", "01-20"):
        html = harness.run_with_now_option(now, "today", "--format", "html").out
        assert get_headline(html) == "Ask the administrator"
        assert 'class="label"' not in html


def extract_visible_text(html):
    """Return the text of `html` that is visible on the date of the page."""
    html = re.sub(r'(?s)<(style|script|noscript)>.*?</\1>|<main id="(early|stale)".*?</main>', "", html)
    return " ".join(unescape(re.sub("<.*?>", " ", re.sub("</?bdi>|<wbr>", "", html))).split())


def get_card_class(html):
    return re.search('class="card ?(\\w*)', html)[1]


def get_headline(html):
    return extract_visible_text(re.search('(?s)<div class="card.*?</div>', html)[0])


def get_tasks(html):
    return [extract_visible_text(task) for task in re.findall("<li>(.*)</li>", html)]


def get_drive_check(html):
    match = re.search('<p class="drive-check">(.*)</p>', html)
    return match and extract_visible_text(match[1])


def test_page_names_no_other_medium_during_a_backup(backup_harness):
    backup_harness.run_scheduled_custom_backups("01-05", "01-07")
    with (
        backup_harness.patch_system_time("01-08T20:00"),
        hanoi_rotation.load(backup_harness.harness.config).run(loaded="C"),
    ):
        html = render_page(backup_harness.harness, "01-08T20:05")
        text = backup_harness.harness.run_with_system_time("01-08T20:05", "today")
    assert get_card_class(html) == "running"
    assert get_headline(html) == "Leave C in, and look again later"
    assert "Next" not in extract_visible_text(html) + text.out
    assert (text.code, "Leave C in, and look again later" in text.out) == (0, True)


def test_backup_running_past_midnight_keeps_the_running_state(backup_harness):
    harness = backup_harness.harness.write_config('[offsite]\nmedia = ["D"]')
    backup_harness.run_scheduled_custom_backups("01-05", "01-12")
    with backup_harness.patch_system_time("01-13T20:00"), hanoi_rotation.load(harness.config).run(loaded="A"):
        for now in ("01-14T07:00", "01-14T15:00"):
            html = render_page(harness, now)
            assert get_headline(html) == "Leave A in, and look again later"
            assert "Next" not in extract_visible_text(html)


@pytest.mark.parametrize("record_arguments", [["done"], ["done", "A", "--append"]])
def test_completed_day_has_no_task_and_names_the_next_medium(harness, record_arguments):
    harness.record_after_backup_time("01-06", *record_arguments)
    html = render_page(harness, "01-06T21:30")
    assert 'class="card idle no-tasks"' in html
    assert 'class="label"' not in html
    assert re.search("Nothing to do.* Next: . on Wed", extract_visible_text(html))


def test_closed_range_names_the_next_label(harness):
    harness.config.write_text(
        (PROJECT_ROOT / "examples" / "office.toml").read_text("utf-8").replace('language = "de"', ""), "utf-8"
    )
    visible_text = extract_visible_text(render_page(harness, "12-24"))
    assert "Next: H on Mon 2027-01-04" in visible_text
    assert "No backup" not in visible_text


def write_example_config(harness):
    text = (PROJECT_ROOT / "examples" / "office.toml").read_text("utf-8")
    harness.config.write_text(re.sub("(?m)^language.*", "", text), "utf-8")
    return harness.export_calendar("2027-01-04T08:00")


def test_text_output_has_the_label_the_overwritten_backup_and_the_next_day(harness):
    lines = [line.strip(" +-|") for line in harness.run_with_now_option("01-07", "today").out.splitlines()]
    assert list(filter(None, lines)) == [
        "office: Wed 2026-01-07",
        "Load  A",
        "Overwrites the backup of Mon 2026-01-05.",
        "Next: C on Thu 2026-01-08.",
    ]


@pytest.mark.parametrize(
    ("language", "expected_instruction"),
    [
        ("en", "load A and tell the administrator"),
        ("de", "A einlegen und dem Administrator Bescheid sagen"),
        ("fr", "insérez A et prévenez l\u2019administrateur"),
        ("es", "inserte A y avise al administrador"),
        ("ja", "A をセットし、管理者に連絡してください"),
    ],
)
def test_substitute_task_requires_notifying_the_administrator(harness, language, expected_instruction):
    harness.write_config('[offsite]\nmedia = ["D", "E"]', language=f'"{language}"').record_after_backup_time(
        "02-04", "missed"
    )
    assert expected_instruction in extract_visible_text(render_page(harness, "02-05"))


@pytest.mark.parametrize("now", ["01-30T20:30", "01-31T15:00", "02-02T07:00", "02-02T11:59"])
def test_backup_without_a_result_is_shown_as_running_until_the_timeout(harness, now):
    harness.write_config('[archive]\nevery = "month"').record_event("01-30T20:00", "started")
    html, text = render_page(harness, now), harness.run_with_now_option(now, "today")
    assert get_headline(html) == "Leave ARCHIVE-2026-01 in, and look again later"
    assert get_tasks(html) == []
    assert (text.code, get_headline(html) in text.out) == (0, True)
    assert not re.search("Load|Label|Next", extract_visible_text(html) + text.out)


def test_after_the_timeout_the_page_names_the_medium_and_a_job_check_task(harness):
    harness.record_event("01-06T20:00", "started")
    html = render_page(harness, "01-07T12:00")
    assert get_headline(html) == "Load B"
    assert get_tasks(html) == [
        "First make sure that the backup job of Tue 2026-01-06 has ended. If it has not, or you cannot tell, leave B "
        "in and ask the administrator.",
        DRIVE_CHECK.format("B"),
    ]
    assert get_drive_check(html) is None
    assert get_tasks(html)[0] in harness.run_with_now_option("01-07T12:00", "today").text
    assert get_tasks(render_page(harness, "01-08T09:00")) == []


def test_long_lived_rotation_object_observes_the_timeout(harness, monkeypatch):
    harness.record_event("01-06T20:00", "started")
    monkeypatch.setattr(
        "hanoi_rotation.system.host.get_current_time", lambda: datetime.fromisoformat("2026-01-07T11:59+01:00")
    )
    rotation = hanoi_rotation.load(harness.config)
    assert get_card_class(rotation.page()) == "running"
    monkeypatch.setattr(
        "hanoi_rotation.system.host.get_current_time", lambda: datetime.fromisoformat("2026-01-07T12:00+01:00")
    )
    assert get_headline(rotation.page()) == "Load B"


@pytest.mark.parametrize(
    ("backup_at", "started_at", "last_waiting_time", "first_load_time"),
    [("12:30", "01-06T12:30", "01-07T09:29", "01-07T09:30"), ("02:00", "01-07T02:00", "01-07T11:59", "01-07T12:00")],
)
def test_timeout_expires_before_the_next_backup_job(harness, backup_at, started_at, last_waiting_time, first_load_time):
    harness.write_config(backup_at=f'"{backup_at}"').record_event(started_at, "started")
    assert get_card_class(render_page(harness, last_waiting_time)) == "running"
    assert get_headline(render_page(harness, first_load_time)) == "Load B"


def test_trips_before_the_timeout_assume_a_successful_backup(harness):
    harness.write_config('[offsite]\nmedia = ["D", "E"]').record_event("02-03T20:00", "started")
    html = render_page(harness, "02-04T07:00")
    assert (get_card_class(html), get_tasks(html)) == ("running", ["Bring D back from off-site."])


def test_label_and_json_formats_return_the_due_medium_before_the_timeout(harness):
    harness.record_event("01-06T20:00", "started")
    assert harness.get_due_label("01-07T07:00") == harness.get_due_label("01-07T07:00", "--loaded", "B") == (0, "B")
    assert harness.get_today_json("01-07T07:00")["medium"] == "B"


def test_result_record_ends_the_running_state(harness):
    harness.record_event("01-06T20:00", "started")
    harness.record_event("01-07T08:00", "done")
    html = render_page(harness, "01-07T08:05")
    assert (get_headline(html), get_tasks(html)) == ("Load A", [])


@pytest.mark.parametrize("journal", [None, "false"])
@pytest.mark.parametrize(("day", "label"), [("01-07", "A"), ("01-12", "B")], ids=["Wednesday", "Monday"])
def test_assumed_backup_adds_a_drive_check_that_is_not_a_task(harness, journal, day, label):
    html = render_page(harness.write_config(journal=journal), day)
    assert get_tasks(html) == []
    assert get_drive_check(html) == DRIVE_CHECK.format(label)


def test_no_drive_check_after_a_recorded_backup_or_on_a_day_off(harness):
    harness.record_after_backup_time("01-06", "done")
    assert [get_drive_check(render_page(harness, day)) for day in ("01-07", "01-10")] == [None, None]


@pytest.mark.parametrize(
    ("offsite_media", "day", "expected_headlines"),
    [
        ("C", "02-04", ["Send C off-site."]),
        ("CD", "03-04", ["Send D off-site.", "Bring C back from off-site."]),
    ],
)
def test_trips_are_the_headline_of_a_day_without_a_backup(harness, offsite_media, day, expected_headlines):
    offsite_table = f'[offsite]\nmedia = {list(offsite_media)}\ndays = "FREQ=MONTHLY;BYDAY=1WE"\nrecall_days = 0'
    harness.write_config(offsite_table, days='"Fri"')
    html, text = render_page(harness, day), harness.run_with_now_option(day, "today").out
    assert re.findall(r"\|   (.*?) +\|", text) == expected_headlines
    assert (get_card_class(html), get_headline(html), get_tasks(html)) == ("trips", " ".join(expected_headlines), [])


def test_no_writable_medium_for_the_next_day_is_a_task(harness):
    harness.record_after_backup_time("01-06", "done")
    harness.record_event("01-06T21:30", "held", "--all")
    assert get_tasks(render_page(harness, "01-06T22:00")) == [
        "Tell the administrator that no medium may be written on Wed 2026-01-07, the next backup day."
    ]


@pytest.mark.parametrize(
    ("language", "expected_hint"), [("en", "Ask the administrator"), ("ja", "管理者に確認してください")]
)
@pytest.mark.parametrize("damaged_file", ["config", "journal"])
def test_error_page_replaces_the_page_until_the_error_is_fixed(harness, damaged_file, language, expected_hint):
    harness.write_config(language=f'"{language}"').record_after_backup_time("01-05", "done")
    valid_page, file = render_page(harness, "01-06"), getattr(harness, damaged_file)
    original_bytes = file.read_bytes()
    file.write_bytes(b"medai = [\n" + original_bytes)
    for _ in range(2):
        result = harness.run_with_now_option("01-06", "today", "-o", "today.html")
        html = harness.config.with_name("today.html").read_text("utf-8")
        assert (result.code, file.name in result.err) == (2, True)
        assert get_headline(html).startswith(expected_hint)
        assert 'class="label"' not in html
        assert 'http-equiv="refresh"' in html
    file.write_bytes(original_bytes)
    assert render_page(harness, "01-06") == valid_page


def test_error_page_is_written_without_an_existing_page(harness, tmp_path):
    harness.config.unlink()
    assert harness.run_with_now_option("01-06", "today", "-o", "today.html").code == 2
    assert get_headline((tmp_path / "today.html").read_text("utf-8")).startswith("Ask the administrator")


@pytest.mark.parametrize("output_path", ["config.toml", "config.journal.jsonl", "missing/today.html"])
def test_error_page_overwrites_no_other_file_and_the_error_is_reported(harness, output_path):
    harness.record_after_backup_time("01-05", "done")
    harness.write_config(medai=1)
    original_contents = harness.config.read_bytes(), harness.journal.read_bytes()
    result = harness.run_with_now_option("01-06", "today", "--format", "html", "-o", output_path)
    assert (result.code, "medai" in result.err) == (2, True)
    assert (harness.config.read_bytes(), harness.journal.read_bytes()) == original_contents


def test_tasks_remain_after_the_backup_unless_they_concern_its_medium(harness):
    write_example_config(harness)
    tasks_before_backup = get_tasks(render_page(harness, "2027-12-23T09:00"))
    harness.record_event("2027-12-23T20:20", "done")
    html_after_backup = render_page(harness, "2027-12-23T20:30")
    assert tasks_before_backup[0].startswith("Label a new medium")
    assert get_tasks(html_after_backup) == tasks_before_backup[1:]
    assert (get_headline(html_after_backup), 'class="card idle"' in html_after_backup) == ("Nothing to load", True)


def test_closed_day_after_a_missed_day_explains_the_due_medium(harness):
    write_example_config(harness).record_event("2027-01-05T21:00", "missed")
    html = render_page(harness, "2027-01-06")
    label = get_headline(html).removeprefix("Load ")
    assert f"Closed: Epiphany. {label} is still due, because the last backup was not made." in extract_visible_text(
        html
    )
    assert get_tasks(html) == [f"If you load {label}, tell the administrator, who must record this backup."]


def test_medium_being_written_has_no_send_task(backup_harness):
    harness = backup_harness.harness.write_config('[offsite]\nmedia = ["C"]')
    backup_harness.run_scheduled_custom_backups("01-05", "01-08")
    assert "Send C off-site." in extract_visible_text(render_page(harness, "01-09T09:00"))
    with (
        backup_harness.patch_system_time("01-09T20:00"),
        warnings.catch_warnings(action="ignore"),
    ):  # C is not the due medium
        job = hanoi_rotation.load(harness.config).run(loaded="C", or_append=True)
        with job:
            visible_text = extract_visible_text(render_page(harness, "01-09T20:05"))
    assert "Leave C in" in visible_text
    assert "Send C off-site." not in visible_text


def test_killed_run_is_not_shown_as_running(backup_harness):
    harness = backup_harness.run_scheduled_custom_backups("01-05", "01-07").harness
    with backup_harness.patch_system_time("01-08T20:00"), hanoi_rotation.load(harness.config).run(loaded="C"):
        interrupted_journal = harness.journal.read_bytes()
    harness.journal.write_bytes(interrupted_journal)
    for now, expected_tasks in (("01-08T21:00", []), ("01-09T08:00", [DRIVE_CHECK.format("C")])):
        html = render_page(harness, now)
        assert (get_headline(html), get_tasks(html)) == ("Load C", expected_tasks)
