"""How the arguments of `record` become a record, and which arguments are refused."""

import pytest


@pytest.mark.parametrize(
    ("now", "arguments", "expected_message"),
    [
        ("01-26", ["done"], "--date 2026-01-23 for the last backup day or --date 2026-01-26"),
        ("01-26", ["missed"], "Which backup?"),
        ("01-26", ["done", "--date", "2026-01-23"], "2026-01-23 is A"),
        ("01-26", ["done", "E", "--date", "2026-01-27"], "future"),
        ("01-26", ["done", "E", "--date", "01/02/2026"], "either way round"),
        ("01-26", ["done", "E", "--date", "1900-01-01"], "year must be"),
        ("01-26T21:00", ["done", "Z"], "no medium 'Z'"),
        ("01-24T21:00", ["done"], "give its label"),
        ("01-24T21:00", ["missed"], "none was missed"),
        ("01-26", ["lost", "A", "--date", "2026-01-23"], "Only started, done, failed, missed and missed-trip"),
        ("01-26", ["lost"], "record lost LABEL"),
        ("01-26", ["lost", "--all"], "record lost LABEL"),
        ("01-26", ["held", "A", "--all"], "record held"),
        ("01-26", ["replaced", "A", "b"], "B is taken"),
        ("01-26", ["replaced", "A", "A\t2"], "control characters"),
        ("01-26", ["undo"], "no record to undo"),
        ("01-26", ["assumed"], "not an event"),
        ("01-26", ["mised"], "Did you mean missed?"),
    ],
)
def test_invalid_record_is_refused_without_write(harness, now, arguments, expected_message):
    result = harness.run_with_now_option(now, "record", *arguments)
    assert result.code == 2
    assert expected_message in result.text
    assert not harness.journal.exists()


def test_undo_cancels_records_in_reverse_order(harness):
    harness.record_after_backup_time("01-26", "missed")
    harness.record_event("01-27", "lost", "B")
    receipt = harness.record_event("01-27", "undo", "--format", "json").json
    assert receipt["regained"] == [{"date": "2026-01-22", "medium": "B"}]
    assert harness.get_due_label("01-27") == (0, "E")
    harness.record_event("01-27", "undo")
    assert harness.get_due_label("01-27") == (0, "A")
    records = harness.run_with_now_option("01-27", "log", "--format", "json").json["records"]
    assert [(record["event"], record["undone"]) for record in records] == [
        ("missed", True),
        ("lost", True),
        *[("undo", False)] * 2,
    ]
    assert records[2]["cancels"] == "lost B of 2026-01-27"


def test_done_on_day_off_reports_that_no_backup_is_due(harness):
    assert "None is due today" in harness.run_with_now_option("01-10", "record", "done", "B").err
