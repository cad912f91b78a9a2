"""The config, the journal and the output that `init` creates."""

import json
import re
import tomllib
from datetime import date

import pytest
from harness.cli_harness import (
    invoke_cli,
)

NOW = "2027-01-04"


def build_used_options(*raw_values):
    """Return the CLI arguments that pass each of `raw_values` to `--used`."""
    return [argument for raw_value in raw_values for argument in ("--used", raw_value)]


def read_config():
    """Return the parsed config.toml of the working directory."""
    with open("config.toml", "rb") as file:  # noqa: PTH123
        return tomllib.load(file)


@pytest.mark.parametrize(("days", "is_mentioned"), [("Fri", True), ("daily", False)])
def test_init_mentions_postpone_only_if_it_has_effect(days, is_mentioned):
    assert (
        "postpone = true" in invoke_cli("init", "--days", days, "--holidays", "GB-ENG", "--now", "2027-01-04").out
    ) == is_mentioned


def test_used_media_are_ordered_so_that_oldest_is_overwritten_last(harness):
    harness.config.unlink()
    assert (
        invoke_cli(
            "init", *build_used_options("Q=2026-10-01", "New=2027-01-01", "W=2026-12-18", "X=2026-12-31"), "--now", NOW
        ).code
        == 0
    )
    assert read_config()["media"] == ["X", "New", "W", "Q"]
    assert harness.get_restore_points_summary(NOW) == "New 2027-01-01, X 12-31, W 12-18, Q 10-01"


def test_blank_media_are_first_and_todays_backup_is_not_overwritten_today(harness):
    harness.config.unlink()
    invoke_cli("init", "--media", 2, *build_used_options("A=2027-01-04", "Old=2026-01-30"), "--now", NOW)
    assert (read_config()["media"], read_config()["start"]) == (["B", "C", "A", "Old"], date(2027, 1, 5))


def test_surplus_used_media_with_oldest_backups_are_never_overwritten(harness):
    harness.config.unlink()
    result = invoke_cli(
        "init",
        "--keep",
        "1w",
        *build_used_options(*(f"T{month}=2026-{month:02}-15" for month in range(1, 8))),
        "--now",
        NOW,
    )
    assert ": T1 and T2." in result.text
    assert harness.get_restore_points_summary("2028-01-04").endswith("T2 02-15, T1 01-15")
    assert harness.get_media_by_label(NOW)["T1"]["state"] == "extra"


@pytest.mark.parametrize(
    "options",
    [
        build_used_options("A"),
        build_used_options("A=2028-01-01", "B=2026-01-01"),
        build_used_options("A=2026-01-01", "a=2026-01-02"),
        ["--gap", "9d"],
        ["--keep", ""],
        ["--keep", "1y", "--gap", ""],
        ["--keep", "1y", "--media", 3],
    ],
)
def test_invalid_init_options_create_no_files(tmp_path, options):
    assert invoke_cli("init", *options, "--now", NOW).code == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("option", "value", "expected_hint"),
    [
        ("--holidays", "Germany", "Did you mean DE?"),
        ("--timezone", "Mars", "Europe/Berlin"),
        ("--language", "xx", "en, de"),
        ("--backup-at", "25", "23:59"),
        ("--remind-at", "soon", "23:59"),
        ("--first-number", "-1", "whole number"),
        ("--days", "x", "day of the week"),
        ("--days", "FREQ=WEEKLY;BYMONTHDAY=3", "BYMONTHDAY needs"),
        ("--media", "A,B,a", "listed twice"),
        ("--media", "A,old", "--used also names old"),
    ],
)
def test_error_names_the_invalid_option_and_no_config_file(option, value, expected_hint):
    result = invoke_cli("init", option, value, *build_used_options("Old=2026-01-30"), "--now", NOW)
    assert result.code == 2 and result.err.startswith(f"Error: Invalid {option} {value!r}. ")
    assert expected_hint in result.err and "config.toml" not in result.err


def test_init_reports_the_uneven_use_of_ten_media():
    output = invoke_cli("init", "--media", 10, "--now", NOW).text
    assert "A is written 131 times in the first year" in output and "J is first written on Tue 2028-12-19" in output
    assert "--keep" in output and "pool" in output


def test_init_after_backup_at_assumes_no_backup(tmp_path):
    first_day = invoke_cli("init", "--now", "2026-01-05T21:00", "--format", "json").json["first"]
    assert (first_day["date"], first_day["status"]) == ("2026-01-06", "planned")
    plan_record = json.loads((tmp_path / "config.journal.jsonl").read_text())
    assert f'id = "{plan_record["rotation"]}"' in (tmp_path / "config.toml").read_text()


def test_two_initialized_rotations_have_disjoint_ics_uids():
    for config_stem in "ab":
        invoke_cli("init", "--config", f"{config_stem}.toml")
    uid_sets = [
        set(re.findall("UID:.*", invoke_cli("--config", f"{config_stem}.toml", "schedule", "--format", "ics").out))
        for config_stem in "ab"
    ]
    assert uid_sets[0]
    assert uid_sets[0].isdisjoint(uid_sets[1])


def test_init_reports_widest_gap():
    assert "up to 24 days apart" in invoke_cli("init", "--media", "6", "--now", "2026-01-05").text
