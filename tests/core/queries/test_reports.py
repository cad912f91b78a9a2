"""The reports of `media`, `restore-points` and `log`."""

import pytest


def test_media_lists_contents_write_count_test_date_and_next_write(harness):
    harness.record_event("01-26", "tested", "D")
    media_by_label = harness.get_media_by_label("01-27")
    expected_fields = {"level": 1, "state": "in use", "contains": "2026-01-23", "location": "on-site", "writes": 8}
    assert media_by_label["A"].items() >= {**expected_fields, "next_write": "2026-01-27"}.items()
    assert (media_by_label["D"]["tested"], media_by_label["E"]["next_write"]) == ("2026-01-26", "2026-02-17")


def test_wear_out_date_is_estimated_within_one_write_and_warning_follows(harness):
    harness.write_config(max_writes=100)
    write_dates = [day["date"] for day in harness.get_schedule_days("01-05", "12-31") if day["medium"] == "A"]
    assert write_dates[98] <= harness.get_media_by_label("02-02")["A"]["wears_out"] <= write_dates[100]
    assert harness.run_with_now_option(write_dates[99], "today").err == ""
    assert "record replaced A" in harness.run_with_now_option(write_dates[100], "today").err


def test_restore_points_are_filtered_by_before_and_on(harness):
    assert harness.get_restore_points_summary("01-27", "--before", "2026-01-22") == "C 01-20, D 01-14"
    assert (
        harness.get_restore_points_summary("01-05", "--on", "2026-01-27")
        == "A 01-27, E 01-26, B 01-22, C 01-20, D 01-14"
    )
    assert harness.run_with_now_option("01-05", "restore-points").code == 1
    output = harness.run_with_now_option("01-27", "restore-points").text
    assert "assumes that no backup was missed" in output
    assert output.count("Today's backup overwrites it") == 1
    points = harness.run_with_now_option("01-27", "restore-points", "--format", "json").json["points"]
    assert [point["medium"] for point in points if point["at_risk"]] == ["A"]


def test_duration_in_before_option_is_shown_as_date(harness):
    match_result, no_match_result = (
        harness.run_with_now_option("01-27", "restore-points", "--before", age) for age in ("5d", "3w")
    )
    assert "The newest backup from before 2026-01-22 is on C." in match_result.text
    assert "There is no backup from before 2026-01-06. The oldest is from Wed 2026-01-14, on D." in no_match_result.text


def test_restore_points_and_log_can_be_queried_for_past_dates(harness):
    harness.record_after_backup_time("01-13", "failed")
    harness.record_after_backup_time("01-20", "missed")
    assert harness.get_restore_points_summary("03-02", "--on", "2026-01-13") == "B 01-12, C 01-08"
    arguments = "03-02", "log", "--from", "2026-01-14", "--to", "2026-01-31", "--format", "json"
    assert [record["event"] for record in harness.run_with_now_option(*arguments).json["records"]] == ["missed"]


@pytest.mark.parametrize("raw_cutoff", ["8d", "8 days", "2026-01-22"])
def test_restore_points_before_accepts_date_or_duration(harness, raw_cutoff):
    assert harness.get_restore_points_summary("01-30", "--before", raw_cutoff) == "C 01-20, D 01-14"


def format_medium_fields(rotation, label, field_names, query_date=None):
    """Return the values of the space-separated `field_names` of the medium `label`, as one string.

    The values are those that `rotation` reports for `query_date`. The year is removed from dates.
    """
    medium = next(medium for medium in rotation.media(on=query_date) if medium.label == label)
    return " ".join(str(getattr(medium, field_name)) for field_name in field_names.split()).replace("2026-", "")


@pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning")
@pytest.mark.parametrize(
    ("query_date", "expected_fields"),
    [
        ("2026-01-13", "None 0 on-site None 01-21 01-14"),
        ("2026-01-20", "01-14 1 on-site None 01-21 02-05"),
        ("2026-01-21", "01-14 1 off-site 01-21 02-04 02-05"),
        (None, "01-14 1 off-site 01-21 02-04 02-05"),
        ("2026-02-05", "02-05 2 on-site 02-04 02-11 02-27"),
    ],
)
def test_media_on_date_has_location_and_next_dates_of_that_date(harness, query_date, expected_fields):
    rotation = harness.write_config('[offsite]\nmedia = ["D"]\ndays = "Wed"').load_rotation("01-27")
    field_names = "contains writes location location_since next_trip next_write"
    assert format_medium_fields(rotation, "D", field_names, query_date) == expected_fields
    assert format_medium_fields(rotation, "A", "location location_since next_trip", query_date) == "on-site None None"


@pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning")
def test_media_on_date_ignores_later_records(harness):
    harness.write_config('[offsite]\nmedia = ["D"]\ndays = "Wed"')
    harness.record_event("01-26", "tested", "D")
    harness.record_event("01-27", "lost", "D")
    rotation = harness.load_rotation("01-28")
    assert format_medium_fields(rotation, "D", "state location tested", "2026-01-23") == "in use off-site None"
    assert format_medium_fields(rotation, "D", "state location next_trip") == "lost None None"
    assert "None" not in harness.run_with_now_option("01-28", "media").out


def test_media_on_date_lists_archive_labels_of_that_date(harness):
    archive_table = '[[archive]]\nevery = "month"\nmedia = ["M1", "M2"]'
    harness.write_config(f"{archive_table}\n[[change]]\nfrom = 2026-03-02\narchive = false")
    rotation = harness.load_rotation("04-01")
    assert format_medium_fields(rotation, "M2", "contains next_write", "2026-02-02") == "None 02-27"


@pytest.mark.parametrize(
    ("query_date", "expected_message"), [("soon", "Invalid --on 'soon'"), ("2200-01-01", "2200-01-01 is out of")]
)
def test_invalid_on_date_is_reported(harness, query_date, expected_message):
    result = harness.run_with_now_option("01-05", "media", "--on", query_date)
    assert result.code == 2
    assert expected_message in result.err


def test_media_on_date_before_start_names_start(harness):
    assert (
        "The rotation starts on 2026-01-05." in harness.run_with_now_option("01-07", "media", "--on", "2025-12-31").out
    )


@pytest.mark.parametrize(
    ("output_format", "expected_text"),
    [
        ("table", "On-site since 2026-01-22. Next trip 2026-01-28."),
        ("csv", ",2026-01-22,2026-01-28"),
        ("json", '"location_since": "2026-01-22", "next_trip": "2026-01-28"'),
    ],
)
def test_media_follows_location_record_in_each_format(harness, output_format, expected_text):
    harness.write_config('[offsite]\nmedia = ["D"]\ndays = "Wed"').record_event("01-22", "onsite", "D")
    for arguments in ([], ["--on", "2026-01-22"]):
        assert (
            expected_text in harness.run_with_now_option("01-23", "media", "--format", output_format, *arguments).text
        )
