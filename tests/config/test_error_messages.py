"""Error messages for invalid configs."""

import re

import pytest
from harness.sample_inputs import TWO_LABEL_ARCHIVE_CONFIG, TWO_TIER_CONFIG

INVALID_CONFIGS = [
    ({"name": None}, "name is missing"),
    ({"start": '"03/04/2026"'}, "2026-03-04 or 2026-04-03"),
    ({"start": "03/04/2026"}, "2026-03-04 or 2026-04-03"),
    ({"start": "0"}, "start = 0: Write a date"),
    ({"start": "2026-01-05T10:00:00"}, "without a time"),
    ({"start": '"2026-02-30"'}, "no such date"),
    ({"start": "9999-01-01"}, "year must be"),
    ({"backup_at": "900"}, "backup_at = 900: Write a time"),
    ({"backup_at": '"25:00"'}, "Write a time"),
    ({"first_number": "true"}, "whole number"),
    ({"first_number": "-1"}, "whole number"),
    ({"media": '"A, B"'}, "list of labels"),
    ({"media": ["A"]}, "from 2 to 16 levels"),
    ({"media": ["A", "a"]}, "listed twice"),
    ({"media": ["A", []]}, "at least one label"),
    ({"media": ["A", ""]}, "cannot be a label"),
    ({"media": '["A", "B\\n"]'}, "control character"),
    ({"journal": '"D:\\tapes"'}, "single quotes"),
    ({"journal": '"D:\\Tapes"'}, "single quotes"),
    ({"name": "\u201coffice\u201d"}, "plain quotes"),
    ({"tables": "```"}, "backticks"),
    ({"days": "Mon-Fri"}, "need quotes"),
    ({"holiday": '"DE"'}, "Did you mean holidays?"),
    ({"holidays": '"Germany"'}, "Did you mean DE?"),
    ({"holidays": '"DE-XX"'}, "BY"),
    ({"timezone": '"Berlin"'}, "Did you mean Europe/Berlin?"),
    ({"timezone": '"GMT+10"'}, "zone of a city"),
    ({"timezone": '"../etc"'}, "Write a time zone"),
    ({"closed": "[{ from = 2026-02-02, to = 2026-02-01 }]"}, "closed[1].to = 2026-02-01"),
    ({"closed": '[2026-01-06, "soon"]'}, 'closed[2] = "soon"'),
    ({"offsite": '["D"]'}, "Write a table"),
    ({"tables": '[offsite]\nmedia = ["Z"]'}, "one of the media"),
    ({"tables": '[offsite]\nmedia = ["D"]\nmax_writes = 3'}, "top of the file"),
    ({"tables": '[archive]\nevery = "month"\nlabel = "M-%m"'}, "can repeat"),
    ({"tables": '[archive]\nevery = "quarter"\nlabel = "Y%Y"'}, "can repeat"),
    ({"tables": '[archive]\nevery = "month"\nlabel = "%Y-%M"'}, "may use"),
    ({"tables": '[archive]\nevery = "year"\nlabel = "%Y"', "media": ["A", "2027"]}, "also be labelled 2027"),
    ({"tables": "[[change]]\nfrom = 2025-01-01\ndays = 'Fri'"}, "after the start"),
    ({"tables": "[[change]]\nfrom = 2027-01-01\n[[change]]\nfrom = 2027-01-01"}, "Another [[change]]"),
    ({"tables": "x = " + "[" * 5000}, "not valid TOML"),
    *(
        ({"days": f'"{rule}"'}, expected_message)
        for rule, expected_message in {
            "Funday": "not a day of the week",
            "": "Write days",
            "FREQ=DAILY;INTERVAL=0": "INTERVAL must be",
            "FREQ=DAILY;BYMONTH=2;BYYEARDAY=200": "selects no dates",
            "FREQ=DAILY;INTERVAL=7;BYDAY=TU": "selects no dates",
            "FREQ=WEEKLY;BYDAY=MO;BYSETPOS=2": "selects no dates",
            "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30": "without a day 30",
            "FREQ=MONTHLY;BYDAY=53MO": "from 1 to 5",
            "FREQ=YEARLY;BYDAY=53MO": "from 1 to 52",
            "FREQ=WEEKLY;BYDAY=1MO": "no number",
            "FREQ=MONTHLY;BYDAY=1MO,FR": "every day in BYDAY",
            "FREQ=MONTHLY;BYMONTHDAY=31": "BYMONTHDAY=-1",
            "FREQ=YEARLY;INTERVAL=31": "fewer than three",
            "FREQ=MONTHLY;BYWEEKNO=5": "needs FREQ=YEARLY",
            "FREQ=WEEKLY;BYMONTHDAY=5": "BYMONTHDAY needs",
            "FREQ=HOURLY": "one backup a day",
            "FREQ=DAILY;BYHOUR=1,2": "Remove the unsupported RRULE part BYHOUR",
            "DTSTART:20260105T000000\\nRRULE:FREQ=DAILY": "Remove the unsupported RRULE part DTSTART",
            "FREQ=DAILY;COUNT=5": "Remove the unsupported RRULE part COUNT",
            "FREQ=DAILY;UNTIL=20270101T000000Z": "Remove the unsupported RRULE part UNTIL",
        }.items()
    ),
    ({"days": '"FREQ=MONTHLY"', "start": "2026-01-31"}, "without a day 31"),
    ({"days": '"FREQ=YEARLY"', "start": "2024-02-29"}, "without a day 29"),
]


@pytest.mark.parametrize("raw_days", ['"FREQ=DAILY;INTERVAL=7;BYDAY=WE"', '"Wensday"', "[]", "3"])
def test_invalid_courier_days_error_names_key_and_has_hint(harness, raw_days):
    result = harness.write_config(f'[offsite]\nmedia = ["E"]\ndays = {raw_days}').run_with_now_option(
        "01-05", "schedule"
    )
    assert result.code == 2
    assert "offsite.days" in result.err
    assert re.search("[Ww]rite|Did you mean", result.err)


@pytest.mark.parametrize(
    "config_line", ["start = 2026-01-14", "open = 2026-01-15", 'closed = ["12-24"]', "postpone = true"]
)
def test_courier_key_without_days_is_reported_with_its_value(harness, config_line):
    result = harness.write_config(f'[offsite]\nmedia = ["E"]\n{config_line}').run_with_now_option("01-05", "schedule")
    assert result.code == 2
    assert f"offsite.{config_line}: " in result.err
    assert 'days = "Wed"' in result.err
    assert not harness.journal.exists()


@pytest.mark.parametrize(
    ("tables", "expected_message"),
    [
        ('[archive]\nevery = "month"\nmedia = ["A", "X"]', "could also be labelled A"),
        (f'{TWO_LABEL_ARCHIVE_CONFIG}label = "M%Y%m"', "not both"),
        (TWO_TIER_CONFIG.replace('"year"', '"month"'), "same `every`"),
        (f'{TWO_TIER_CONFIG}media = ["jan", "Y2"]', "both use the label JAN"),
        ('[policy]\nkeep = "long"', "number and a unit"),
    ],
)
def test_invalid_archive_or_policy_table_is_reported(harness, tables, expected_message):
    assert expected_message in harness.write_config(tables).run_with_now_option("01-05", "today").err


@pytest.mark.parametrize(
    ("config_keys", "expected_message"),
    [
        ({"closed": '["24.12."]'}, "month-day"),
        ({"closed": '[{ from = "12-24", to = 2027-01-01 }]'}, "in both"),
        ({"holidays": '"DE-BY"', "holiday_categories": ["bank"]}, "only catholic"),
        ({"holiday_categories": ["bank"]}, "needs a country"),
        ({"language": '"German"'}, "en, de, fr, es or ja"),
        ({"postpone": '"no"'}, "true or false"),
    ],
)
def test_invalid_calendar_key_is_reported(harness, config_keys, expected_message):
    assert expected_message in harness.write_config(**config_keys).run_with_now_option("01-05", "today").err


@pytest.mark.parametrize(("config_keys", "expected_message"), INVALID_CONFIGS)
def test_invalid_config_is_reported(harness, config_keys, expected_message):
    result = harness.write_config(**config_keys).run_with_now_option("02-02", "today")
    assert (result.code, result.out) == (2, "")
    assert expected_message in result.err
    assert "config.toml" in result.err


def test_all_errors_are_reported_together(harness):
    harness.write_config("[offsite]\nmedia = ['Z']\n[[change]]\nfrom = 2020-01-01\nday = 1", days='"x"', max_writes=0)
    error_output = harness.run_with_now_option("01-05", "today").err
    assert "5 mistakes" in error_output
    assert all(
        key in error_output
        for key in ("days =", "max_writes =", "change[1].from", "change[1].day ", "offsite.media[1]")
    )


@pytest.mark.parametrize(
    ("table_name", "line"),
    [("archive", 'days = "Fri"'), ("archive", "start = 2027-01-01")],
)
def test_hint_does_not_move_key_that_has_other_meaning_at_top_level(harness, table_name, line):
    error_output = harness.write_config(f"[{table_name}]\n{line}").run_with_now_option("01-05", "today").err
    assert f"[{table_name}] has no such key" in error_output
    assert "top of the file" not in error_output


def test_unknown_key_without_close_match_gets_no_suggestion(harness):
    assert "Did you mean" not in harness.write_config(exchequer='"de"').run_with_now_option("01-05", "today").err
