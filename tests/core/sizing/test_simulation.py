"""The results of `size` and the retention guarantee equal those of independent simulations."""

from collections import Counter
from datetime import date, timedelta
from itertools import pairwise

import pytest
from harness.cli_harness import invoke_cli

import hanoi_rotation
from hanoi_rotation.core.queries.retention import compute_retention_guarantee

NOW = "2026-01-05"


def iter_retention_samples(writes, media_count, keep_days=9999):
    """Yield (retention in backups, retention in days, widest gap in days) after each (day, medium) in `writes`.

    Samples start once `media_count` media are written. A gap is included if the age of its newer restore point is less
    than `keep_days`.
    """
    backup_by_label = {}
    for index, (day, medium) in enumerate(writes):
        backup_by_label[medium] = (index, day)
        if len(backup_by_label) >= media_count:
            restore_points = sorted(backup_by_label.values())
            widest_gap = max(
                (newer_point[1] - older_point[1]).days
                for older_point, newer_point in pairwise(restore_points)
                if (day - newer_point[1]).days < keep_days
            )
            yield index - restore_points[0][0], (day - restore_points[0][1]).days, widest_gap


@pytest.mark.slow
def test_daily_retention_matches_acronis_documentation():
    sizings = [hanoi_rotation.size(f"{days}d", "daily", now=NOW) for days in (1, 2, 4, 8, 16)]
    assert [(sizing.media, sizing.guaranteed_backups) for sizing in sizings] == [
        (2, 1),
        (3, 2),
        (4, 4),
        (5, 8),
        (6, 16),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keep", "days", "expected_days"),
    [("90d", "Mon-Fri", 90), ("8w", "Mon, Thu", 56), ("17 days", "daily", 17), ("6m", "Fri", 184)],
)
def test_sizing_table_matches_scheduler(harness, keep, days, expected_days):
    sizing = hanoi_rotation.size(keep, days, now=NOW)
    for scheme in sizing.hanoi:
        samples = []
        for phase in range(5):  # the worst case depends on the weekday on which the cycle begins
            harness.write_config(media=list(range(scheme.media)), days=f'"{days}"', first_number=1 + phase)
            writes = [(day.date, day.medium) for day in harness.load_rotation().schedule(NOW, "2036-01-04")]
            samples += iter_retention_samples(writes, scheme.media, expected_days)
        retention_backup_counts, retention_day_counts, widest_gaps = zip(*samples, strict=True)
        assert (min(retention_backup_counts), max(retention_backup_counts)) == (
            scheme.guaranteed_backups,
            scheme.greatest_backups,
        )
        assert (min(retention_day_counts), max(retention_day_counts), max(widest_gaps)) == (
            scheme.guaranteed_days,
            scheme.greatest_days,
            scheme.widest_gap_days,
        )
        assert (min(retention_day_counts) >= expected_days) == (scheme.media >= sizing.media)
        assert max(Counter(label for _, label in writes).values()) / 10 == pytest.approx(scheme.yearly_writes, abs=1)


def test_fifo_and_gfs_match_their_simulations():
    sizing = hanoi_rotation.size("1y", "Mon-Fri", now=NOW)
    days = [day for day_offset in range(365 * 29) if (day := date(2026, 1, 5) + timedelta(day_offset)).weekday() < 5]
    gfs_writes, month_count, week_count = [], 0, 0
    for day, next_day in pairwise(days):
        if day.month != next_day.month:
            month_count += 1
            gfs_writes.append((day, f"month {month_count % (sizing.gfs.media - 8)}"))
        else:
            week_count += day.weekday() == 4
            gfs_writes.append((day, f"week {week_count % 4}" if day.weekday() == 4 else f"day {day.weekday()}"))
    fifo_writes = [(day, index % sizing.fifo.media) for index, day in enumerate(days[:2000])]
    for scheme, scheme_writes in ((sizing.gfs, gfs_writes), (sizing.fifo, fifo_writes)):
        _, retention_day_counts, widest_gaps = zip(*iter_retention_samples(scheme_writes, scheme.media), strict=True)
        assert (min(retention_day_counts), max(retention_day_counts), max(widest_gaps)) == (
            scheme.guaranteed_days,
            scheme.greatest_days,
            scheme.widest_gap_days,
        )


@pytest.mark.parametrize("days", ["FREQ=MONTHLY;BYDAY=-1FR", "FREQ=YEARLY;BYYEARDAY=1", "Sat"])
@pytest.mark.parametrize("keep", ["1d", "7 years", pytest.param("100y", marks=pytest.mark.slow)])
def test_every_scheme_meets_retention_with_infrequent_backups(keep, days):
    sizing = hanoi_rotation.size(keep, days, now=NOW)
    expected_days = {"1d": 1, "7 years": 2556, "100y": 36524}[keep]
    assert min(scheme.guaranteed_days for scheme in (sizing.shelf, sizing.fifo, sizing.gfs)) >= expected_days - 1


def test_sizing_rows_include_catch_up_after_holidays():
    options = "--days", "Thu", "--holidays", "DE-BY", "--now", "2027-01-04", "--format", "json"
    sizing = invoke_cli("size", "--keep", "3w", "--gap", "35d", *options).json
    hanoi_scheme = next(scheme for scheme in sizing["hanoi"] if scheme["media"] == 4)
    assert (sizing["media"], sizing["shelf"]["widest_gap_days"]) == (4, 35)
    assert hanoi_scheme["guaranteed_days"] == invoke_cli("init", "--media", 4, *options).json["guarantee"]["days"] == 21


@pytest.mark.parametrize("media", [["A", "B"], list("ABCDEF"), ["A", "B", ["C1", "C2", "C3"]]], ids=str)
def test_retention_guarantee_matches_schedule(harness, media):
    rotation = harness.write_config(media=media, holidays='"DE-BY"').load_rotation()
    writes = [(day.date, day.medium) for day in rotation.schedule(NOW, "2028-12-31") if day.medium]
    retention_backup_counts, retention_day_counts, widest_gaps = zip(
        *iter_retention_samples(writes, len(rotation.media())), strict=True
    )
    guarantee = compute_retention_guarantee(
        harness.open_service().load_timeline(), date(2026, 1, 5), date(2028, 12, 31)
    )
    assert (guarantee.backups, guarantee.days, guarantee.gap) == (
        min(retention_backup_counts),
        min(retention_day_counts),
        max(widest_gaps),
    )
