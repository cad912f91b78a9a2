"""[policy] in `check`, `schedule`, the wall calendar and the monitoring formats."""

import re
import shutil
import subprocess

import pytest
from harness.cli_harness import SPECIAL_CHARACTERS

SATISFIED_POLICY = {"keep": "10d", "gap": "4w", "newest": "3d", "offsite": "3w", "tested": "2w"}


def configure_policy(harness, name='"office"', **limits):
    """Write a config with D and E under [offsite] and `limits` under [policy], and return `harness`."""
    policy_lines = "\n".join(f'{key} = "{limit}"' for key, limit in limits.items())
    return harness.write_config(f'[offsite]\nmedia = ["D", "E"]\n[policy]\n{policy_lines}', name=name)


@pytest.fixture
def harness(harness):
    """The harness with `SATISFIED_POLICY`, a restore test of D on 01-28 and a backup on 01-30."""
    configure_policy(harness, **SATISFIED_POLICY).record_event("01-28", "tested", "D")
    harness.record_after_backup_time("01-30", "done")
    return harness


def test_satisfied_policy_has_no_warning(harness):
    assert harness.run_with_now_option("02-02", "check").code == 0
    assert harness.run_with_now_option("02-02", "schedule").err == ""


@pytest.mark.parametrize(
    ("key", "limit"), [("keep", "1m"), ("gap", "9d"), ("newest", "2d"), ("offsite", "6d"), ("tested", "4d")]
)
def test_check_reports_only_violated_key(harness, key, limit):
    result = configure_policy(harness, **SATISFIED_POLICY | {key: limit}).run_with_now_option("02-02", "check")
    assert result.code == 1
    assert re.findall(r"policy (\w+) = ", result.out) == [key]


def test_retention_is_checked_only_after_every_medium_was_due(harness):
    harness.journal.unlink()
    configure_policy(harness, keep="1y", offsite="1d").record_after_backup_time("01-14", "done")
    assert harness.run_with_now_option("01-14T22:00", "check").code == 0
    harness.record_after_backup_time("01-26", "missed")  # E counts as having been due, although its backup was missed
    assert "keep" in harness.run_with_now_option("01-27", "check", "--format", "json").json["broken"]


def test_retention_is_not_checked_before_permanent_archives_can_reach_it(harness):
    harness.journal.unlink()
    harness.write_config('[archive]\nevery = "year"\n[policy]\nkeep = "3y"').record_after_backup_time("06-01", "done")
    assert harness.run_with_now_option("06-02", "check").code == 0
    assert harness.run_with_now_option("06-02", "schedule").err == ""


def test_medium_that_is_never_due_does_not_disable_retention_check(harness):
    harness.journal.unlink()
    quarterly_archive_config = (
        '[[archive]]\nevery = "quarter"\nmedia = ["Q1", "Q2", "Q3", "Q4"]\n[[archive]]\nevery = "year"'
    )
    harness.write_config(f'{quarterly_archive_config}\n[policy]\nkeep = "1m"').record_after_backup_time(
        "2027-03-01", "done"
    )
    assert harness.get_media_by_label("2027-03-02")["Q4"]["next_write"] is None
    for label in ("Q1", "Q2", "Q3", "ARCHIVE-2026-12"):
        harness.record_event("2027-03-02", "replaced", label)
    assert "keep" in harness.run_with_now_option("2027-03-02", "check", "--format", "json").json["broken"]


def test_schedule_and_wall_calendar_report_first_violation_date(harness):
    harness.journal.unlink()
    harness.write_config('[policy]\nnewest = "3d"', holidays='"DE-BY"')
    result = harness.run_with_now_option("01-05", "schedule", "--to", "2026-01-31", "--format", "html")
    assert "From Mon 2026-04-06" in result.err
    assert "policy newest" in result.err
    assert "newest backup: 3 days." in result.out
    assert "From Mon <bdi>2026-04-06</bdi> on, this calendar does not meet the targets" in result.out


def test_check_warns_of_level_due_for_two_open_days(harness):
    harness.journal.unlink()
    harness.write_config().record_after_backup_time("01-26", "missed")
    check_results = []
    for day, label in (("01-27", "B"), ("01-28", "A"), ("01-29", "B")):
        harness.record_after_backup_time(day, "done", label)
        check_results.append(harness.run_with_now_option(f"{day}T22:00", "check"))
    assert [result.code for result in check_results] == [0, 1, 1]
    assert "E has been due since Mon 2026-01-26" in check_results[-1].out


def test_check_warns_while_every_medium_is_held(harness):
    harness.record_event("01-31", "held", "--all")
    result = harness.run_with_now_option("01-31T13:00", "check")
    assert result.code == 1
    assert "no medium may be written" in result.out


def test_performance_data_is_valid_for_any_rotation_name(harness):
    message, performance_data = (
        configure_policy(harness, name=f"'a|{SPECIAL_CHARACTERS}'").run_with_now_option("02-02", "check").out.split("|")
    )
    pattern = r"([a-z_]{1,19})=(\d+);\d*;\d*;0"
    metric_values = dict(re.fullmatch(pattern, metric).groups() for metric in performance_data.split())
    assert message.startswith("OK - a")
    assert (metric_values["oldest_age_days"], metric_values["restore_points"]) == ("19", "5")


@pytest.mark.parametrize("now", ["02-02", "03-02", "9999-01-01"])
def test_prometheus_metrics_are_valid_and_match_exit_code(harness, now):
    result = configure_policy(harness, name=f"'{SPECIAL_CHARACTERS}'", **SATISFIED_POLICY).run_with_now_option(
        now, "check", "--format", "prometheus"
    )
    assert re.search(r"^hanoi_rotation_status\{.*\} (\d)$", result.out, re.MULTILINE)[1] == str(result.code)
    if not shutil.which("promtool"):
        pytest.skip("needs promtool")
    promtool_result = subprocess.run(["promtool", "check", "metrics"], input=result.out, text=True, capture_output=True)
    assert (promtool_result.returncode, promtool_result.stdout + promtool_result.stderr) == (0, "")
