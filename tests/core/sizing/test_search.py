"""`size` and `init --keep` find the fewest media that meet the retention target."""

import random
import tomllib
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

import pytest
from dateutil.relativedelta import relativedelta
from harness.cli_harness import invoke_cli

import hanoi_rotation

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]
NOW = "2027-01-04"


def iter_random_targets():
    """Yield eight seeded retention targets as (keep, gap, days, holidays)."""
    rng = random.Random(7)
    for _ in range(8):
        days = rng.choice(["Mon-Fri", "daily", "Mon, Wed, Fri", "Fri"])
        keep = rng.choice(["3w", "45d", "2m", "4m"])
        gap = rng.choice([None, "40d", "30d" if days == "Fri" else "13d"])
        yield keep, gap, days, rng.choice([None, "DE-BY", "JP"])


def build_target_options(keep, gap, days, holidays):
    """Return the CLI arguments for `keep`, `gap`, `days` and `holidays`, omitting each one that is None."""
    options = {"--keep": keep, "--gap": gap, "--days": days, "--holidays": holidays, "--now": NOW}
    return [argument for option in options.items() if option[1] for argument in option]


def parse_duration(text):
    """Return the `relativedelta` for a `text` such as "45d", "3w" or "2m"."""
    return relativedelta(**{{"d": "days", "w": "weeks", "m": "months"}[text[-1]]: int(text[:-1])})


def is_target_met(harness, keep, gap, days, holidays, media, tables):
    """Return whether a config with `media` and `tables` satisfies `keep` and `gap` for 100 years.

    `days` and `holidays` define the backup days. `keep` and `gap` are evaluated as the documentation defines them.
    """
    harness.write_config(tables, start=NOW, media=media, days=f'"{days}"', holidays=holidays and f'"{holidays}"')
    rotation, backup_date_by_label = harness.load_rotation(NOW), {}
    label_count = len(rotation.media())
    for year in range(2027, 2127, 10):
        for day in rotation.schedule(max(date(year, 1, 1), date(2027, 1, 4)), f"{year + 9}-12-31"):
            if day.medium:
                backup_date_by_label[day.medium] = day.date
                backup_dates, retention_start = sorted(backup_date_by_label.values()), day.date - parse_duration(keep)
                is_gap_exceeded = gap and any(
                    newer_date > retention_start and older_date < newer_date - parse_duration(gap)
                    for older_date, newer_date in pairwise(backup_dates)
                )
                if is_gap_exceeded or (len(backup_date_by_label) == label_count and backup_dates[0] > retention_start):
                    return False
    return len(backup_date_by_label) == label_count


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keep", "gap", "expected_media_count", "expected_gap_days"),
    [("90d", None, 9, 46), ("1y", None, 11, 180), ("90d", "35d", 10, 24), ("1y", "35d", 19, 33), ("3w", "4d", 10, 4)],
)
def test_media_count_and_gap_for_weekdays_without_holidays(keep, gap, expected_media_count, expected_gap_days):
    sizing = hanoi_rotation.size(keep, gap=gap, now=NOW)
    assert (sizing.media, sizing.shelf.widest_gap_days) == (expected_media_count, expected_gap_days)


@pytest.mark.slow
@pytest.mark.parametrize(("gap", "holidays", "pool_size"), [("3d", None, 8), ("4d", "US", 9)])
def test_gap_of_one_backup_is_met_by_a_pool_on_each_of_two_levels(harness, gap, holidays, pool_size):
    retention_target = "3w", gap, "Mon-Fri", holidays
    expected_text = f"use {2 * pool_size} media: 2 levels, with a pool of {pool_size} on each"
    assert expected_text in invoke_cli("size", *build_target_options(*retention_target)).text
    assert invoke_cli("init", *build_target_options(*retention_target), "--config", "new.toml").code == 0
    pools = [[f"{letter}{number + 1}" for number in range(pool_size)] for letter in "AB"]
    assert tomllib.loads(Path("new.toml").read_text())["media"] == pools
    assert is_target_met(harness, *retention_target, pools, "")
    assert not is_target_met(harness, *retention_target, [pool[:-1] for pool in pools], "")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected_hint"),
    [(["--gap", "2d"], "--gap to 3d"), (["--keep", "40y", "--gap", "5d"], "Lower --keep, or")],
)
def test_unsatisfiable_target_error_names_option_to_relax(options, expected_hint):
    for command in ("size", "init"):
        result = invoke_cli(command, "--keep", "1y", *options, "--now", NOW)
        assert result.code == 2
        assert expected_hint in result.text


@pytest.mark.slow
@pytest.mark.parametrize("retention_target", [*iter_random_targets(), ("7m", "35d", "Mon-Fri", "GB-ENG")], ids=str)
def test_check_is_ok_if_every_planned_backup_is_made(retention_target, monkeypatch):
    assert invoke_cli("init", *build_target_options(*retention_target)).code == 0
    initial_rotation = hanoi_rotation.load(now=NOW)
    assert (
        len(initial_rotation.media())
        == invoke_cli("size", *build_target_options(*retention_target), "--format", "json").json["media"]
    )
    assert "policy" not in invoke_cli("schedule", "--now", NOW, "--to", "2100-01-01", "--format", "csv").err
    last_date = max(medium.next_write for medium in initial_rotation.media()) + timedelta(40)
    for day in [day for day in initial_rotation.schedule(NOW, last_date) if day.medium]:
        monkeypatch.setenv("HANOI_ROTATION_NOW", f"{day.date}T21:00")
        rotation = hanoi_rotation.load()
        with rotation.run(loaded=day.medium):
            pass
        for health in (rotation.check(), hanoi_rotation.load(now=day.date + timedelta(1)).check()):
            assert health.status == 0, health.message


@pytest.mark.slow
@pytest.mark.parametrize("retention_target", [*iter_random_targets(), ("7m", "35d", "Mon-Fri", None)], ids=str)
def test_no_layout_meets_target_with_fewer_media(harness, retention_target):
    media_count = invoke_cli("size", *build_target_options(*retention_target), "--format", "json").json["media"] - 1
    labels = [f"T{number}" for number in range(media_count)]
    for level_count in range(2, min(media_count, 12) + 1):
        assert not is_target_met(
            harness, *retention_target, [*labels[: level_count - 1], labels[level_count - 1 :]], ""
        )
    level_count = {"Mon-Fri": 5, "daily": 6, "Mon, Wed, Fri": 4, "Fri": 3}[retention_target[2]]
    if media_count > level_count:
        assert not is_target_met(
            harness,
            *retention_target,
            labels[:level_count],
            f'[archive]\nevery = "month"\nmedia = {labels[level_count:]}',
        )


@pytest.mark.slow
def test_one_year_on_weekdays_needs_eleven_media():
    sizing = invoke_cli("size", "--keep", "1y", "--days", "Mon-Fri", "--format", "json").json
    assert (sizing["media"], sizing["guaranteed_backups"]) == (11, 384)
    output = invoke_cli("size", "--keep", "1 Year").text
    assert "Where GFS is better" in output
    assert output.endswith("hanoi-rotation init --keep '1 Year' --days Mon-Fri")


@pytest.mark.parametrize(
    ("keep", "expected_message"), [("0d", "whole number"), ("soon", "whole number"), ("101y", "100 years")]
)
def test_invalid_keep_duration_is_refused(keep, expected_message):
    result = invoke_cli("size", "--keep", keep)
    assert result.code == 2
    assert expected_message in result.err


def test_rule_with_gap_of_decades_is_refused():
    result = invoke_cli("size", "--keep", "10y", "--days", "FREQ=WEEKLY;INTERVAL=52;BYMONTH=1", "--now", "2026-01-07")
    assert result.code == 2
    assert "too rare" in result.err
