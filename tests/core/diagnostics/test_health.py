"""The severity and the message of `check`."""

import pytest


def get_check_status(harness, now):
    """Run `check` at `now`, assert that it prints one line, and return its exit code and severity."""
    result = harness.run_with_now_option(now, "check")
    assert result.out.count("\n") == 1
    return result.code, result.out.split()[0]


def test_check_severity_increases_with_open_days_since_last_success(harness):
    harness.record_after_backup_time("01-09", "done")
    statuses = [get_check_status(harness, f"01-{day}T09:00") for day in (12, 13, 14)]
    assert statuses == [(0, "OK"), (1, "WARNING"), (2, "CRITICAL")]


@pytest.mark.parametrize(
    ("record_argument_lists", "config_keys", "expected_cause"),
    [
        ([["done"], ["failed", "B"]], {}, "last attempt failed"),
        ([["done", "C"]], {}, "overwrote the one before it"),
        ([["done"], ["lost", "D"]], {}, "lost and not replaced: D"),
        ([["done"]], {"max_writes": 3}, "worn out: A"),
    ],
)
def test_check_reports_warning_with_its_cause(harness, record_argument_lists, config_keys, expected_cause):
    harness.write_config(**config_keys)
    for arguments in record_argument_lists:
        harness.record_after_backup_time("01-09", *arguments)
    assert get_check_status(harness, "01-10") == (1, "WARNING")
    assert expected_cause in harness.run_with_now_option("01-10", "check").out


def test_check_is_unknown_without_success_and_on_any_error(harness):
    assert get_check_status(harness, "01-09") == (3, "UNKNOWN")
    harness.record_after_backup_time("01-09", "done")
    harness.record_after_backup_time("01-09", "failed")
    assert get_check_status(harness, "01-10") == (3, "UNKNOWN")
    assert (
        harness.run_with_now_option("01-10", "check", "--nonsense").code
        == harness.run_with_now_option("01-10", "--nonsense", "check").code
        == 3
    )
    assert get_check_status(harness.write_config(media=None, days=1), "01-10") == (3, "UNKNOWN")
    assert harness.run_with_now_option("01-10", "check", "--format=json").json["status"] == "UNKNOWN"
