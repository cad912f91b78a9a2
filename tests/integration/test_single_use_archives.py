"""Archives with `reuse = false` use their labels in order, and each only once."""

import pytest


def format_single_use_config(*labels, extra_lines=""):
    """Return a monthly [[archive]] table with `reuse = false` and `labels`, followed by `extra_lines`."""
    return f'[[archive]]\nevery = "month"\nreuse = false\nmedia = {list(labels)}\n{extra_lines}'


def get_archive_labels(harness, last_date, now="2026-11-02"):
    return [day["medium"] for day in harness.get_schedule_days("2026-11-02", last_date, now) if day["archive"]]


@pytest.fixture
def config_writer(harness):
    """Return a function that writes a config with `start = 2026-11-02` and returns the harness."""
    return lambda tables, **config_keys: harness.write_config(tables, **{"start": "2026-11-02", **config_keys})


def test_labels_are_used_in_order_and_then_generated_from_pattern(config_writer):
    harness = config_writer(format_single_use_config("L1", "L2", "L3", extra_lines='label = "M-%Y-%m"'))
    assert get_archive_labels(harness, "2027-03-31") == ["L1", "L2", "L3", "M-2027-02", "M-2027-03"]
    tasks = [
        task for day in harness.get_schedule_days("2026-11-02", "2027-02-28", "2026-11-02") for task in day["to_do"]
    ]
    assert [task for task in tasks if "Label" in task] == ["Label a new medium M-2027-02."]


def test_period_superseded_by_longer_period_uses_no_label(config_writer):
    harness = config_writer(format_single_use_config("L1", "L2") + '[[archive]]\nevery = "year"\nlabel = "Y%Y"')
    assert get_archive_labels(harness, "2027-01-31") == ["L1", "Y2026", "L2"]


@pytest.mark.parametrize("edited_labels", [("L2", "L1", "L9", "L3"), ("L9", "L3")])
def test_list_edit_applies_immediately_and_frees_no_label(config_writer, edited_labels):
    config_writer(format_single_use_config("L1", "L2", "L3")).export_calendar("2026-11-02T08:00")
    harness = config_writer(format_single_use_config(*edited_labels))
    assert harness.run_with_system_time("2027-01-12", "today").err == ""
    assert get_archive_labels(harness, "2027-02-28", "2027-01-12") == ["L1", "L2", "L9", "L3"]
    assert harness.get_due_label("2027-01-12", "--loaded", "L1")[0] == 3


def test_accepting_later_start_frees_no_label(config_writer):
    config_writer(format_single_use_config("L1", "L2", "L3")).export_calendar("2026-11-02T08:00")
    harness = config_writer(format_single_use_config("L1", "L2", "L3"), start="2027-01-04")
    assert harness.run_with_system_time("2027-01-12", "accept", "--yes", "--newest", "A").code == 0
    assert get_archive_labels(harness, "2027-01-31", "2027-01-12") == ["L1", "L2", "L3"]


def test_used_label_is_rejected_in_reused_list(config_writer):
    config_writer(format_single_use_config("L1", "L2")).export_calendar("2026-11-02T08:00").record_event(
        "2026-12-02T09:00", "tested", "A"
    )
    harness = config_writer(
        format_single_use_config("L2")
        + '[[change]]\nfrom = 2026-12-09\narchive = { every = "month", media = ["L1", "L7"] }'
    )
    assert "L1 has the archive of 2026-11-30" in harness.run_with_system_time("2026-12-03", "today").err
    assert get_archive_labels(harness, "2027-03-31", "2026-12-03").count("L1") == 1


def test_removing_reuse_false_is_not_applied_and_hint_restores_it(config_writer):
    config_writer(format_single_use_config("L1", "L2", "L3")).export_calendar("2026-11-02T08:00")
    harness = config_writer(format_single_use_config("L1", "L2", "L3").replace("reuse = false", ""))
    warning = harness.run_with_system_time("2027-01-12", "today").err
    assert "put `reuse = false` back" in warning
    assert "[[change]]" not in warning
    assert get_archive_labels(harness, "2027-01-31", "2027-01-12") == ["L1", "L2", "L3"]


@pytest.mark.parametrize(
    "edited_tables",
    [
        format_single_use_config("SPARE", "L1"),
        format_single_use_config("L1")
        + '[[change]]\nfrom = 2026-11-09\narchive = { every = "month", media = ["SPARE", "L7"] }',
    ],
)
def test_replacement_of_rotation_medium_is_rejected_as_archive_label(config_writer, edited_tables):
    config_writer(format_single_use_config("L1")).export_calendar("2026-11-02T08:00").record_event(
        "2026-11-03T09:00", "replaced", "C", "SPARE"
    )
    harness = config_writer(edited_tables)
    assert (
        "SPARE cannot be an archive, because it has replaced C"
        in harness.run_with_system_time("2026-11-04", "today").err
    )
    assert harness.run_with_system_time("2026-11-04", "accept", "--yes").code == 2
    assert get_archive_labels(harness, "2026-11-30", "2026-11-04") == ["L1"]


def test_lost_label_is_skipped(config_writer):
    harness = config_writer(format_single_use_config("L1", "L2", "L3"))
    harness.record_event("2026-11-10", "lost", "L1")
    assert get_archive_labels(harness, "2026-12-31", "2026-11-10") == ["L2", "L3"]


def test_label_lost_during_its_archive_is_followed_by_next_label(config_writer):
    harness = config_writer(format_single_use_config("L1", "L2", "L3")).export_calendar("2026-11-02T08:00")
    harness.record_after_backup_time("2026-11-30", "failed", "L1")
    assert harness.get_due_label("2026-12-01T09:00") == (0, "L1")
    harness.record_event("2026-12-01T09:00", "lost", "L1")
    assert harness.get_due_label("2026-12-01T09:05") == (0, "L2")


def test_single_use_archives_are_sent_offsite_and_never_recalled(config_writer):
    harness = config_writer(format_single_use_config("L1", "L2") + '[offsite]\narchives = true\ndays = "Wed"')
    days = harness.get_schedule_days("2026-11-02", "2028-12-31", "2026-11-02")
    assert [label for day in days for label in day["send"]][:2] == ["L1", "L2"]
    assert not any(day["recall"] for day in days)


def test_schedule_and_check_warn_when_list_is_exhausted(config_writer):
    harness = config_writer(format_single_use_config("L1"))
    assert "no label left for Thu 2026-12-31" in harness.run_with_now_option("2026-11-02", "schedule").err
    assert harness.run_with_now_option("2026-11-02", "schedule", "--to", "2026-12-30").err == ""
    harness.record_after_backup_time("2026-11-27", "done")
    assert harness.run_with_now_option("2026-11-27T22:00", "check").code == 0
    harness.record_after_backup_time("2026-11-30", "done")
    check_result = harness.run_with_now_option("2026-11-30T22:00", "check")
    assert check_result.code == 1
    assert "no label is left for the monthly archives" in check_result.out


@pytest.mark.parametrize(
    ("tables", "config_keys", "expected_hint"),
    [
        (format_single_use_config("L1"), {"journal": "false"}, "without the line `journal = false`"),
        ('[[archive]]\nevery = "month"\nreuse = false', {}, 'Add a line such as: media = ["000101L8"'),
        (format_single_use_config("L1") + '[[archive]]\nevery = "year"\nmedia = ["L1", "Y2"]', {}, "labels of its own"),
        (format_single_use_config("A"), {}, "an archive could also be labelled A"),
    ],
)
def test_invalid_single_use_config_error_has_hint(config_writer, tables, config_keys, expected_hint):
    result = config_writer(tables, **config_keys).run_with_now_option("2026-11-02", "schedule")
    assert result.code == 2
    assert expected_hint in result.text


def test_today_warns_one_week_before_archive_without_label(config_writer):
    harness = config_writer(format_single_use_config("L1")).export_calendar("2026-11-02T08:00")
    assert harness.run_with_now_option("2026-12-23", "today").err == ""
    assert "no label left for Thu 2026-12-31" in harness.run_with_now_option("2026-12-24", "today").err


@pytest.mark.parametrize("first_options", [[], ["--new"]])
def test_label_written_before_it_was_listed_becomes_archive_of_that_period(config_writer, first_options):
    harness = config_writer(format_single_use_config("L1")).export_calendar("2026-11-02T08:00")
    record_arguments = ("record", "done", "L2", "--date", "2026-12-31")
    result = harness.run_with_system_time("2027-01-01T08:00", *record_arguments, *first_options)
    assert first_options or "add its label to `media` under [[archive]]" in result.err
    config_writer(format_single_use_config("L1", "L2", "L3")).run_with_system_time(
        "2027-01-01T09:00", *record_arguments
    )
    assert get_archive_labels(harness, "2027-01-31", "2027-01-01T09:05") == ["L1", "L2", "L3"]
    config_writer(format_single_use_config("L3")).run_with_system_time("2027-01-05", "today")
    assert get_archive_labels(harness, "2027-01-31", "2027-01-06") == ["L1", "L2", "L3"]


def test_write_to_another_blank_listed_label_counts_as_archive(config_writer):
    harness = config_writer(format_single_use_config("L1", "L2", "L3")).export_calendar("2026-11-02T08:00")
    harness.record_after_backup_time("2026-11-30", "done", "L2")
    assert get_archive_labels(harness, "2026-12-31", "2026-12-01") == ["L2", "L1"]


def test_overwriting_old_archive_does_not_count_as_due_archive(config_writer):
    harness = config_writer(format_single_use_config("L1", "L2")).export_calendar("2026-11-02T08:00")
    harness.record_after_backup_time("2026-12-31", "done", "L1")
    assert harness.get_due_label("2027-01-01T09:00") == (0, "L2")
