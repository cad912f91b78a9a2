"""Properties of the schedule that hold for any config."""

import csv
import io
import json
import tempfile
from contextlib import contextmanager
from datetime import date, timedelta

import pytest
from harness.cli_harness import CliHarness
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning")
START_DATE, SPAN_DAYS = date(2026, 1, 5), 420
END_DATE = START_DATE + timedelta(SPAN_DAYS)
date_strategy = st.integers(0, SPAN_DAYS).map(lambda days: START_DATE + timedelta(days))
days_rule_strategy = st.sampled_from(
    ["Mon-Fri", "daily", "Sun-Thu", "Mon, Thu", "FREQ=DAILY;INTERVAL=3", "FREQ=MONTHLY;BYDAY=-1FR"]
)
layout_strategy = st.lists(st.integers(1, 3), min_size=2, max_size=7).map(
    lambda sizes: [[f"{'ABCDEFG'[level]}{index}" for index in range(size)] for level, size in enumerate(sizes)]
)


@st.composite
def generate_config(draw, include_archives=True):
    """Return the keyword arguments of a valid config, generated with Hypothesis's `draw`.

    The config has no [archive] table if `include_archives` is False.
    """
    media = draw(layout_strategy)
    closed_ranges = draw(st.lists(st.tuples(date_strategy, st.integers(0, 20)), max_size=8))
    config_keys = {
        "media": media,
        "days": json.dumps(draw(days_rule_strategy)),
        "first_number": draw(st.integers(0, 70)),
        "holidays": draw(st.sampled_from([None, '"DE-BY"', '"US"'])),
        "closed": "["
        + "".join(f"{{ from = {day}, to = {day + timedelta(length_days)} }}," for day, length_days in closed_ranges)
        + "]",
    }
    offsite_labels = draw(
        st.lists(st.sampled_from([label for pool in media for label in pool]), unique=True, min_size=1)
    )
    tables = f"[offsite]\nmedia = {offsite_labels}\nrecall_days = {draw(st.integers(0, 4))}\n"
    if include_archives and draw(st.booleans()):
        tables += f'[archive]\nevery = "{draw(st.sampled_from(["month", "quarter"]))}"\n'
    for day in draw(st.sets(date_strategy.filter(lambda day: day > START_DATE), max_size=2)):
        change_line = draw(
            st.one_of(layout_strategy.map("media = {}".format), days_rule_strategy.map('days = "{}"'.format))
        )
        tables += f"[[change]]\nfrom = {day}\n{change_line}\n"
    return {"tables": tables, **config_keys}


@contextmanager
def create_temporary_harness(config):
    with tempfile.TemporaryDirectory() as directory:
        yield CliHarness(directory).write_config(**config)


def parse_export_rows(export_format, text):
    """Return one row per day of the exported `text`, whose `export_format` is "json", "csv" or "ics"."""
    if export_format == "ics":
        return text.removesuffix("END:VCALENDAR\r\n").split("BEGIN:VEVENT")[1:]
    return json.loads(text)["days"] if export_format == "json" else list(csv.DictReader(io.StringIO(text)))


@pytest.mark.slow
@given(generate_config(), date_strategy, date_strategy, st.sampled_from(["json", "csv", "ics"]))
def test_adjacent_ranges_equal_their_union(config, split_date, now, export_format):
    with create_temporary_harness(config) as harness:
        date_ranges = (
            (START_DATE, split_date),
            (split_date + timedelta(1), END_DATE + timedelta(1)),
            (START_DATE, END_DATE + timedelta(1)),
        )
        first_rows, second_rows, all_rows = (
            parse_export_rows(export_format, harness.load_rotation(now).export(export_format, *date_range))
            for date_range in date_ranges
        )
    assert all_rows
    assert first_rows + second_rows == all_rows


@pytest.mark.slow
@given(generate_config(), date_strategy, st.data())
def test_today_equals_its_schedule_row(config, now, data_object):
    with create_temporary_harness(config) as harness:
        row = data_object.draw(st.sampled_from(harness.get_schedule_days(START_DATE, END_DATE, now)))
        assert harness.run_with_now_option(now, "today", "--date", row["date"], "--format", "json").json == row
        expected_code_and_label = (0, row["medium"]) if row["medium"] else (1, "")
        assert harness.get_due_label(row["date"]) == expected_code_and_label


@given(generate_config())
def test_no_backup_overwrites_newest_backup(config):
    with create_temporary_harness(config) as harness:
        days = [day for day in harness.load_rotation().schedule(START_DATE, END_DATE) if day.status != "closed"]
    backup_date_by_label, newest_label = {}, None
    for day in days:
        assert day.medium not in (newest_label, None)
        assert day.overwrites == backup_date_by_label.get(day.medium)
        backup_date_by_label[day.medium], newest_label = day.date, day.medium


@pytest.mark.slow
@given(generate_config(include_archives=False), date_strategy)
def test_closed_day_changes_no_number_and_no_earlier_medium(config, closed_date):
    with create_temporary_harness(config) as harness:
        original_days = list(harness.load_rotation().schedule(START_DATE, END_DATE))
        harness.write_config(**config | {"closed": config["closed"].replace("[", f"[{closed_date},")})
        edited_days = list(harness.load_rotation().schedule(START_DATE, END_DATE))
    assert [(day.date, day.number) for day in original_days] == [(day.date, day.number) for day in edited_days]
    assert [day.medium for day in original_days if day.date < closed_date] == [
        day.medium for day in edited_days if day.date < closed_date
    ]


@given(generate_config())
def test_every_medium_is_onsite_when_due(config):
    recall_days = int(config["tables"].split("recall_days = ")[1][0])
    with create_temporary_harness(config) as harness:
        days = list(harness.load_rotation().schedule(START_DATE, END_DATE))
    assert not any(day.send or day.recall for day in days if day.status == "closed")
    days = [day for day in days if day.status != "closed"]
    offsite_labels = set()
    for index, day in enumerate(days):
        assert set(day.recall) <= offsite_labels
        assert not set(day.send) & offsite_labels
        assert day.fetch is None
        offsite_labels = offsite_labels - set(day.recall) | set(day.send)
        assert day.medium not in offsite_labels
        assert all(days[index - 1].medium == label for label in day.send)
        if index + recall_days < len(days):
            assert all(days[index + recall_days].medium == label for label in day.recall)


@pytest.mark.slow
@given(generate_config())
def test_archives_preserve_numbering_and_are_written_once(config):
    tables = config["tables"].replace("[archive]\n", "").replace("every =", "# every =")
    with create_temporary_harness(config) as harness:
        days_with_archives = list(harness.load_rotation().schedule(START_DATE, END_DATE))
        days_without_archives = list(
            harness.write_config(**config | {"tables": tables}).load_rotation().schedule(START_DATE, END_DATE)
        )
    assert [(day.date, day.number) for day in days_with_archives] == [
        (day.date, day.number) for day in days_without_archives
    ]
    assert all(day.overwrites is None and day.eject for day in days_with_archives if day.archive)
