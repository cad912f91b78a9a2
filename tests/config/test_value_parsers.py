"""Alternative spellings of config values."""

import pytest


@pytest.mark.parametrize(
    "config_keys",
    [
        *({"days": f'"{days}"'} for days in ["weekdays", "MON - FRI", "monday to friday", "Mon\u2013Fri", "Mo-Fr"]),
        {"days": '"Mon, Tues, Wed, Thurs and Fri"'},
        {"days": ["fri", "Mon-Thu"]},
        {"days": '"rrule:freq=weekly;byday=MO,TU,WE,TH,FR"'},
        {"start": '"2026-01-05"'},
        {"start": '" 2026/1/5 "'},
        {"timezone": '"europe/berlin"'},
        {"backup_at": '"8 pm"', "day_starts": "06:00:00"},
        {"first_number": '"1"', "holidays": "false", "closed": "[]"},
        {"days": '"\uff2d\uff4f-\uff26\uff52"', "backup_at": '"\uff12\uff10\uff1a00"', "language": '"\uff45\uff4e"'},
        {"media": ["A ", [" B"], "C", "D", "E"]},
    ],
)
def test_alternative_spellings_give_same_schedule(harness, config_keys):
    expected_days = harness.get_schedule_days("01-05", "02-05", "01-07T20:30")
    assert harness.write_config(**config_keys).get_schedule_days("01-05", "02-05", "01-07T20:30") == expected_days


@pytest.mark.parametrize("raw_value", ["de-by", "DE_BY", "DE BY", "deu-Bayern"])
def test_holiday_region_accepts_alternative_spellings(harness, raw_value):
    assert (
        harness.write_config(holidays=f'"{raw_value}"').get_schedule_days("01-06", "01-06")[0]["closure"] == "Epiphany"
    )


def test_labels_preserve_spelling_and_match_case_insensitively(harness):
    harness.write_config('[offsite]\nmedia = "ÉTÉ 2"', media='[1, "été 2", "テープ", "[red]"]')
    assert harness.get_label_sequence("01-05", "01-14") == "1 été 2 1 テープ 1 été 2 1 [red]"
    assert harness.get_due_label("01-06", "--loaded", "E\u0301TE\u0301 2") == (0, "été 2")
