"""The output of `check` for a job that uses `run`, and the documented alert rules."""

import json
import re
import subprocess
from datetime import datetime

import pytest
from harness.cli_harness import PROJECT_ROOT
from harness.markers import requires_programs


def test_metrics_include_the_last_success_timestamp(backup_harness):
    metrics_text = (
        backup_harness.run_scheduled_custom_backups("01-05", "01-05")
        .harness.run_with_system_time("01-06", "check", "--format", "prometheus")
        .out
    )
    expected_timestamp = int(datetime.fromisoformat("2026-01-05T20:00+01:00").timestamp())
    assert f'last_success_timestamp_seconds{{rotation="office"}} {expected_timestamp}' in metrics_text


@pytest.mark.parametrize("corrupt_file_name", ["config.toml", "config.journal.jsonl"])
def test_metrics_file_is_replaced_after_an_error_and_keeps_the_rotation_name(
    backup_harness, tmp_path, corrupt_file_name
):
    assert (
        backup_harness.run_scheduled_custom_backups("01-05", "01-05")
        .harness.run_with_system_time("01-06", "check", "-o", "x.prom")
        .code
        == 0
    )
    with (tmp_path / corrupt_file_name).open("a") as file:
        file.write("\noops\n")
    assert backup_harness.harness.run_with_system_time("01-06", "check", "-o", "x.prom").code == 3
    assert 'hanoi_rotation_status{rotation="office"} 3' in (tmp_path / "x.prom").read_text()


def test_check_reports_missing_daily_appends_but_not_weekends(backup_harness):
    backup_harness.harness.write_config(days='"Fri"').run_with_system_time("01-05T09:00", "today")
    for day, label in zip((9, 12, 13, 14, 15, 16), "AAAAAB", strict=True):
        backup_harness.run_custom_backup(f"01-{day:02}", label, "--or-append")
    assert [backup_harness.run_check(f"01-{day}T09:00").code for day in (19, 20, 21)] == [0, 1, 2]


def test_level_is_due_from_its_scheduled_day(backup_harness):
    for day in (5, 6, 7, 8, 9, 12, 13, 14):
        backup_harness.run_custom_backup(f"01-{day:02}", "A", "--or-append")
    assert "D has been due since Wed 2026-01-14" in backup_harness.run_check("01-15T09:00").out


def test_run_on_an_unscheduled_day_reports_the_first_expected_backup(harness):
    def run_cron_job(day):
        return harness.run_with_system_time(f"{day}T02:05", "run", "--loaded", "A", "--", "true")

    harness.write_config(days='"Sun"', backup_at='"02:05"').run_with_system_time("01-05", "today")
    sunday_result = run_cron_job("01-11")
    assert sunday_result.code == 0 and "expected on Mon 2026-01-12 at 02:05" in sunday_result.text
    assert [tuple(run_cron_job(day)) for day in ("01-12", "01-18")] == [(0, "", "")] * 2


@requires_programs("promtool")
def test_documented_alert_rules_detect_a_stale_metrics_file(tmp_path):
    guide_text = (PROJECT_ROOT / "docs/guides/monitoring.md").read_text()
    (tmp_path / "rules.yml").write_text(re.search("```yaml\n(.*?)```", guide_text, re.DOTALL)[1])
    mtime_series = 'node_textfile_mtime_seconds{file="/var/lib/node_exporter/backups.prom"}'

    def build_alert_test(status_values, mtime_values, *expected_alert_names):
        values_by_series = {'hanoi_rotation_status{rotation="office"}': status_values, mtime_series: mtime_values}
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in values_by_series.items() if values],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "5h",
                    "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in expected_alert_names],
                }
            ],
        }

    alert_tests = [
        build_alert_test("0x300", "0+60x300"),
        build_alert_test("1x300", "0+60x300", "BackupsNeedAttention"),
        build_alert_test("0x300", "0x300", "BackupCheckHasStopped"),
        build_alert_test(None, None, "BackupCheckHasStopped"),
    ]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": alert_tests}))
    subprocess.run(["promtool", "test", "rules", "test.yml"], check=True)
