"""Media whose contents are unknown or in doubt."""

from harness.cli_queries import get_doubt_by_label


def get_decision_code(harness, now, label):
    """Return the code of the write decision for the loaded medium `label` at `now`."""
    return harness.run_with_now_option(now, "today", "--loaded", label, "--format", "json").json["loaded"]["code"]


def test_contents_from_before_start_are_reported_as_unknown(harness):
    harness.write_config(first_number=45)
    for command in (["today"], ["today", "--loaded", "A"], ["media"]):
        output = harness.run_with_now_option("01-05", *command).text
        assert "not known" in output
        assert "no backup" not in output
    harness.record_event("01-05", "replaced", "A")
    assert get_decision_code(harness, "01-05", "A") == "blank"


def test_unrecorded_tracked_days_leave_media_in_doubt_until_recorded(harness):
    harness.write_config(track_from="2026-01-05").record_scheduled_backups("01-05", "01-12")
    assert get_doubt_by_label(harness, "01-21") == dict.fromkeys("ABC", True)
    assert get_decision_code(harness, "01-21", "D") == "contents-unknown"
    for day in (13, 14, 15, 16, 19, 20):
        harness.record_event("01-21", "missed", "--date", f"2026-01-{day}")
    assert get_doubt_by_label(harness, "01-21") == dict.fromkeys("ABC", False)


def test_unfinished_write_puts_no_backup_in_doubt_on_earlier_day(harness):
    harness.record_event("01-07T20:00", "started", "A")
    rotation = harness.load_rotation("01-08T09:00")
    assert [(point.medium, point.doubt) for point in rotation.restore_points(on="2026-01-06")] == [
        ("B", None),
        ("A", None),
    ]
