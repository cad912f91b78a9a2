"""An external backup job that records `started`, and records its result hours later."""

import pytest


class TestLongRunningExternalJob:
    @pytest.fixture(autouse=True)
    def started_record(self, harness):
        harness.write_config(holidays='"US"').record_after_backup_time("01-05", "done")
        self.started_result = harness.record_event("01-06T20:00", "started")

    def test_started_lists_no_correction(self):
        assert "No result yet" in self.started_result.out
        assert "calendar" not in self.started_result.out

    def test_started_record_preserves_skip_job_tasks(self, harness):
        assert (
            sum("skip the backup job" in " ".join(day.to_do) for day in harness.load_rotation("01-06T21:00").schedule())
            >= 10
        )

    @pytest.mark.parametrize("now", ["01-06T23:00", "01-07T06:40"])
    def test_check_does_not_report_failure(self, harness, now):
        message = harness.load_rotation(now).check().message
        assert "started, no result yet" in message
        assert "failed" not in message

    def test_today_on_next_day_instructs_operator_to_leave_medium_loaded(self, harness):
        assert "Leave B in, and look again later" in harness.run_with_now_option("01-07T06:40", "today").text

    def test_started_counts_as_failed_for_selection(self, harness):
        assert harness.get_due_label("01-07T06:40") == (0, "B")

    def test_done_without_arguments_completes_write_on_next_day(self, harness):
        receipt = harness.record_event("01-07T06:40", "done", "--format", "json").json
        assert [receipt["record"][key] for key in ("event", "medium", "date")] == ["done", "B", "2026-01-06"]
        assert (receipt["changes"], receipt["errands"]) == ([], [])
        assert "Today's medium is now A" in " ".join(receipt["advice"])

    @pytest.mark.parametrize("now", ["01-06T23:00", "01-07T06:40"])
    def test_failed_without_arguments_completes_write_and_lists_corrections(self, harness, now):
        receipt = harness.record_event(now, "failed", "--format", "json").json
        assert [receipt["record"][key] for key in ("event", "medium", "date")] == ["failed", "B", "2026-01-06"]
        assert {"date": "2026-01-07", "was": "A", "now": "B"} in receipt["changes"]

    def test_started_expires_when_next_backup_is_due(self, harness):
        assert "never got a result" in harness.load_rotation("01-07T21:00").check().message
        assert harness.record_event("01-07T21:00", "done", "--format", "json").json["record"]["date"] == "2026-01-07"


def test_result_of_started_on_wrong_medium_lists_corrections(harness):
    harness.record_event("01-26T20:00", "started", "B")
    receipt = harness.record_event("01-26T22:00", "done", "--format", "json").json
    assert {"date": "2026-01-27", "was": "A", "now": "E"} in receipt["changes"]
