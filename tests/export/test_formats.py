"""The table, CSV and JSON formats, and the escaping of user text in every format."""

import csv
import io
import re
from html import unescape

import pytest
import vobject
from harness.cli_harness import SPECIAL_CHARACTERS

from hanoi_rotation.text.terminal_layout import Terminal, get_display_width


@pytest.fixture
def special_characters_harness(harness):
    closed_days = f"[{{ from = 2026-01-07, name = '{SPECIAL_CHARACTERS}' }}]"
    return harness.write_config(
        "[offsite]\nmedia = ['=2+2']",
        name=f"'{SPECIAL_CHARACTERS}'",
        media=f"['{SPECIAL_CHARACTERS}', '=2+2', '[bold]x[/]']",
        closed=closed_days,
    )


def export_week(harness, format):
    return harness.run_with_now_option("01-05", "schedule", "--to", "2026-01-09", "--format", format).out


def test_user_text_is_escaped_in_every_format(special_characters_harness):
    assert special_characters_harness.get_schedule_days("01-05", "01-07")[2]["closure"] == SPECIAL_CHARACTERS
    assert special_characters_harness.get_due_label("01-05") == (0, SPECIAL_CHARACTERS)
    assert export_week(special_characters_harness, "table").count(SPECIAL_CHARACTERS) == 4
    assert "[bold]x[/]" in export_week(special_characters_harness, "table")

    rows = list(csv.DictReader(io.StringIO(export_week(special_characters_harness, "csv"))))
    assert (rows[0]["medium"], rows[1]["medium"], rows[2]["closure"]) == (
        SPECIAL_CHARACTERS,
        "'=2+2",
        SPECIAL_CHARACTERS,
    )
    assert not any(cell.startswith("=") for row in rows for cell in row.values())

    events = vobject.readOne(export_week(special_characters_harness, "ics")).vevent_list
    assert events[0].summary.value == f"{SPECIAL_CHARACTERS} - backup ({SPECIAL_CHARACTERS})"
    assert events[2].description.value.startswith(f"Closed: {SPECIAL_CHARACTERS}.\n")

    html = export_week(special_characters_harness, "html")
    assert '<b>&"' not in html
    labels = [unescape(label) for label in re.findall('class="label".*?>(.*?)</div>', html)]
    assert labels == [SPECIAL_CHARACTERS, "=2+2", "[bold]x[/]", SPECIAL_CHARACTERS]


def test_note_is_escaped_in_terminal_and_csv_output(harness):
    harness.record_after_backup_time("01-05", "done", "--note", "=cmd\x1b[2J\n")
    assert "=cmd\\x1b[2J\\n" in harness.run_with_now_option("01-06", "log").out
    assert next(csv.DictReader(io.StringIO(harness.run_with_now_option("01-06", "log", "--format", "csv").out)))[
        "note"
    ] == ("'=cmd\\x1b[2J\\n")


def test_csv_columns_equal_json_keys(harness):
    rows = list(csv.DictReader(io.StringIO(export_week(harness, "csv"))))
    assert list(rows[0]) == list(harness.get_today_json("01-05"))
    assert [*list(rows[2].values())[:4], rows[2]["overwrites"]] == ["2026-01-07", "3", "planned", "A", "2026-01-05"]


@pytest.mark.parametrize("width", [40, 80])
def test_table_fits_the_terminal_without_truncating_labels(harness, width):
    harness.write_config('[archive]\nevery = "month"', media=["テープ一", "B", "Cartridge-0003"], holidays='"DE-BY"')
    text = "".join(harness.open_service().iter_export_chunks("table", terminal=Terminal(width)))
    assert max(map(get_display_width, text.splitlines())) <= width
    assert "テープ一" in text
    assert "Cartridge-0003" in text
    assert "ARCHIVE-2026-12" in text
