"""The output of `record`."""


def test_record_json_equals_the_log_entry(harness):
    record = harness.record_after_backup_time("01-05", "done", "--format", "json").json["record"]
    assert [record] == harness.run_with_now_option("01-06", "log", "--format", "json").json["records"]
