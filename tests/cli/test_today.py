"""The output and exit codes of `today`."""

import pytest


def test_today_shows_the_label_the_overwritten_backup_and_the_next_day(harness):
    output = harness.run_with_now_option("01-07", "today").text
    assert all(
        expected_text in output for expected_text in ("Load A", "backup of Mon 2026-01-05", "C on Thu 2026-01-08")
    )


@pytest.mark.parametrize(("now", "expected_status"), [("01-10", "off"), ("01-09", "closed"), ("01-01", "off")])
def test_day_without_a_backup_has_no_label(harness, now, expected_status):
    harness.write_config(closed="[2026-01-09]", start="2026-01-05")
    result = harness.run_with_now_option(now, "today")
    assert result.code == 0 and "Nothing to do" in result.out and " on Mon 2026-01-" in result.out
    assert harness.get_due_label(now) == (1, "")
    assert harness.run_with_now_option(now, "today", "--loaded", "A").code == 1
    assert (harness.get_today_json(now)["status"], harness.get_today_json(now)["number"] is None) == (
        expected_status,
        expected_status == "off",
    )


@pytest.mark.parametrize("label", ["Z", "", "B"])
def test_any_other_loaded_medium_is_refused(harness, label):
    assert harness.get_due_label("01-05", "--loaded", label) == (3, "")
