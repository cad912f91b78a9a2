"""Table tests of the detection of stable files that are missing from a new backup."""

from datetime import UTC, datetime, timedelta

import pytest

from hanoi_rotation.core.model.records import StableSample
from hanoi_rotation.job.backup.stable_files import StableFileScan
from hanoi_rotation.job.programs.listing import Member

BACKUP_TIME = datetime(2026, 1, 5, tzinfo=UTC)
BACKUP_TIMESTAMP = int(BACKUP_TIME.timestamp())


def build_file_members(file_count, age_days=100, directory="srv"):
    modified_timestamp = int((BACKUP_TIME - timedelta(age_days)).timestamp())
    return [
        Member(f"{directory}/{file_index}.odt", "file", 100 + file_index, mtime=modified_timestamp)
        for file_index in range(file_count)
    ]


def scan_listing(members, baseline_samples=(), source_names=("srv",)):
    scan = StableFileScan({name: f"/{name}" for name in source_names}, BACKUP_TIME, dict(baseline_samples))
    assert list(scan.iter_scanned_members(members)) == members
    return scan


def estimate_lost_file_count(baseline_members, current_members):
    """Return the estimated number of stable `baseline_members` that `current_members` lacks.

    Return None if the loss is below the reporting threshold.
    """
    return (
        scan_listing(current_members, scan_listing(baseline_members).build_samples())
        .estimate_lost_file_counts()
        .get("srv")
    )


@pytest.mark.parametrize(
    ("get_field_overrides", "expected_lost_count"),
    [
        pytest.param(lambda file: {}, None, id="unchanged"),
        pytest.param(
            lambda file: {"path": f"other/{file.path}", "mtime": BACKUP_TIMESTAMP}, None, id="copied elsewhere"
        ),
        pytest.param(lambda file: {"path": f"{file.path}.1"}, None, id="renamed"),
        pytest.param(
            lambda file: {"path": f"{file.path}.locked", "mtime": BACKUP_TIMESTAMP}, 500, id="encrypted and renamed"
        ),
        pytest.param(lambda file: {"size": file.size + 1000}, 500, id="encrypted with a header"),
        pytest.param(lambda file: {"member_type": "symlink"}, 500, id="replaced by a link"),
    ],
)
def test_file_is_matched_by_its_size_and_either_its_name_or_its_mtime(get_field_overrides, expected_lost_count):
    files = build_file_members(500)
    assert (
        estimate_lost_file_count(files, [file._replace(**get_field_overrides(file)) for file in files])
        == expected_lost_count
    )


@pytest.mark.parametrize(
    ("stable_count", "recent_count", "lost_count", "expected_lost_count"),
    [(60, 0, 20, None), (60, 0, 21, 21), (19, 0, 19, None), (20, 0, 20, 20), (30, 60, 30, None), (30, 59, 30, 30)],
)
def test_loss_must_be_over_a_third_of_all_files_and_at_least_20(
    stable_count, recent_count, lost_count, expected_lost_count
):
    files = [*build_file_members(stable_count), *build_file_members(recent_count, age_days=1, directory="srv/recent")]
    assert estimate_lost_file_count(files, files[lost_count:stable_count]) == expected_lost_count


@pytest.mark.parametrize(("age_days", "expected_lost_count"), [(30, None), (30.001, 50)])
def test_file_is_stable_after_more_than_30_days(age_days, expected_lost_count):
    assert estimate_lost_file_count(build_file_members(50, age_days), []) == expected_lost_count


def test_entries_without_a_size_do_not_reduce_the_loss_estimate():
    empty_files = [file._replace(size=0) for file in build_file_members(200, directory="srv/empty")]
    assert estimate_lost_file_count([*build_file_members(30), *empty_files], empty_files) == 30


@pytest.mark.parametrize(("lost_percent", "is_reported"), [(10, False), (60, True)])
def test_sample_estimates_the_loss_of_a_large_source(lost_percent, is_reported):
    files = build_file_members(3000)
    lost_count = estimate_lost_file_count(files, files[30 * lost_percent :])
    assert lost_count == (pytest.approx(30 * lost_percent, rel=0.25) if is_reported else None)


def test_only_the_eight_largest_sources_are_sampled():
    sources = [f"source{index}" for index in range(10)]
    files = [file for index, name in enumerate(sources) for file in build_file_members(70 + index, directory=name)]
    samples = scan_listing(files, source_names=sources).build_samples()
    assert set(samples) == set(sources[2:]) and {len(sample.hashes) for sample in samples.values()} == {684}


def test_stored_sample_hashes_remain_compatible():
    """The sample is a literal, because samples persist in journals across releases."""
    samples = {"srv": StableSample(30, 30, "ldW3R891+bY=")}
    [file] = build_file_members(1)
    listings = [[file._replace(mtime=BACKUP_TIMESTAMP)], [file._replace(path="srv/renamed")], []]
    assert [scan_listing(listing, samples).estimate_lost_file_counts() for listing in listings] == [{}, {}, {"srv": 30}]
