"""Table tests of the completeness check."""

import pytest

from hanoi_rotation.core.model.records import FileStats
from hanoi_rotation.job.backup.completeness import (
    BackupStats,
    SizeBaseline,
    compute_backup_stats,
    find_missing_parts,
    has_shrunk,
)
from hanoi_rotation.job.programs.listing import Member


def build_backup_stats(counts_by_mount_point=(), **counts_by_source):
    """Return the `BackupStats` for `counts_by_mount_point` and `counts_by_source`.

    The values of both mappings are (file count, byte count) pairs.
    """
    return BackupStats(
        FileStats(*map(sum, zip(*counts_by_source.values(), strict=True))),
        {name: FileStats(*counts) for name, counts in counts_by_source.items()},
        {path: FileStats(*counts) for path, counts in dict(counts_by_mount_point).items()},
    )


@pytest.mark.parametrize(
    ("current_stats", "expected_result"),
    [
        ((100, 1000), False),
        ((49, 499), True),
        ((50, 499), False),
        ((49, 500), False),
        ((10, 1000), False),
        ((9, 1000), True),
        ((100, 100), False),
        ((100, 99), True),
        ((0, 0), True),
    ],
)
def test_shrink_threshold_is_half_of_both_counts_or_a_tenth_of_either(current_stats, expected_result):
    assert has_shrunk((100, 1000), current_stats) is expected_result


@pytest.mark.parametrize(("baseline_file_count", "expected_result"), [(20, False), (21, True)])
def test_file_count_threshold_requires_a_decrease_of_at_least_20_files(baseline_file_count, expected_result):
    assert has_shrunk((baseline_file_count, 1000), (1, 1000)) is expected_result


SRV_STATS, ETC_STATS, SHARE_STATS = (100, 1000), (20, 20), {"/srv/share": (2, 100)}


@pytest.mark.parametrize(
    ("baseline_stats", "current_stats", "expected_missing_parts"),
    [
        pytest.param(build_backup_stats(srv=SRV_STATS), build_backup_stats(srv=SRV_STATS), (), id="the same"),
        pytest.param(
            build_backup_stats(srv=SRV_STATS, etc=ETC_STATS),
            build_backup_stats(srv=SRV_STATS, etc=(1, 1)),
            ("etc",),
            id="a small source",
        ),
        pytest.param(
            build_backup_stats(SHARE_STATS, srv=SRV_STATS),
            build_backup_stats(srv=(98, 900)),
            ("/srv/share",),
            id="a small share",
        ),
        pytest.param(
            build_backup_stats(SHARE_STATS, srv=SRV_STATS),
            build_backup_stats(SHARE_STATS, srv=SRV_STATS),
            (),
            id="the share is there",
        ),
        pytest.param(build_backup_stats(srv=SRV_STATS), build_backup_stats(data=SRV_STATS), (), id="renamed"),
        pytest.param(
            build_backup_stats(srv=SRV_STATS), build_backup_stats(data=(1, 1)), ("data",), id="renamed and nearly empty"
        ),
        pytest.param(
            build_backup_stats(srv=SRV_STATS, etc=ETC_STATS),
            build_backup_stats(etc2=ETC_STATS, srv2=SRV_STATS),
            (),
            id="two renamed",
        ),
        pytest.param(
            build_backup_stats(srv=SRV_STATS, etc=ETC_STATS),
            build_backup_stats(etc2=(1, 1), srv2=SRV_STATS),
            ("etc2",),
            id="one of two shrinks",
        ),
        pytest.param(
            build_backup_stats(srv=SRV_STATS, etc=ETC_STATS),
            build_backup_stats(srv2=SRV_STATS),
            ("etc",),
            id="one of two is gone",
        ),
        pytest.param(
            build_backup_stats(srv=SRV_STATS), build_backup_stats(a=(40, 400), b=(30, 300), c=(30, 300)), (), id="split"
        ),
        pytest.param(
            build_backup_stats(**{"/a/b": SRV_STATS, "/a/c": SRV_STATS}),
            build_backup_stats(**{"/a": (200, 2000)}),
            (),
            id="merged",
        ),
        pytest.param(
            build_backup_stats(srv=SRV_STATS, etc=ETC_STATS),
            build_backup_stats(srv=SRV_STATS),
            ("etc",),
            id="no longer given",
        ),
        pytest.param(
            build_backup_stats(srv=SRV_STATS),
            build_backup_stats(srv=SRV_STATS, mail=(3, 0)),
            ("mail",),
            id="new and empty",
        ),
        pytest.param(
            build_backup_stats(srv=SRV_STATS, mail=(0, 0)),
            build_backup_stats(srv=SRV_STATS, mail=(0, 0)),
            (),
            id="empty as before",
        ),
        pytest.param(
            build_backup_stats(a=(1000, 10), b=(2, 1000)),
            build_backup_stats(a=(100, 10), b=(2, 200)),
            ("the data",),
            id="only the total",
        ),
        pytest.param(
            BackupStats(None, {"srv": SRV_STATS}, {}), build_backup_stats(srv=SRV_STATS), (), id="recorded in format 3"
        ),
    ],
)
def test_missing_parts_are_detected_against_the_baseline(baseline_stats, current_stats, expected_missing_parts):
    assert find_missing_parts(SizeBaseline(baseline_stats), current_stats) == expected_missing_parts


@pytest.mark.parametrize(("is_shrink_allowed", "expected_missing_parts"), [(False, ("mail",)), (True, ())])
def test_empty_source_without_a_baseline_is_missing_unless_shrink_is_allowed(is_shrink_allowed, expected_missing_parts):
    assert (
        find_missing_parts(SizeBaseline(None, is_shrink_allowed), build_backup_stats(srv=SRV_STATS, mail=(0, 0)))
        == expected_missing_parts
    )


def test_mount_point_is_a_part_with_one_percent_of_the_bytes_or_as_a_network_share_with_files():
    counts_by_mount_point = {
        "/a": (1, 10),
        "/b": (1, 9),
        "/nfs": (1, 9),
        "/excluded nfs": (0, 0),
        "/unmounted": (1, 500),
    }
    tracked_mount_stats = build_backup_stats(counts_by_mount_point, srv=SRV_STATS).select_compared_mount_stats(
        list(counts_by_mount_point)[:-1], ["/nfs", "/excluded nfs"]
    )
    assert tracked_mount_stats == {"/a": (1, 10), "/nfs": (1, 9)}


@pytest.mark.parametrize(("mounted_paths", "expected_missing_parts"), [(["/srv/nfs"], ()), ([], ("/srv/nfs",))])
def test_small_network_share_is_missing_only_if_it_is_not_mounted(mounted_paths, expected_missing_parts):
    baseline = SizeBaseline(build_backup_stats({"/srv/nfs": (30, 9)}, srv=SRV_STATS))
    empty_share_stats = build_backup_stats({"/srv/nfs": (0, 0)}, srv=(70, 991))
    assert find_missing_parts(baseline, empty_share_stats, mounted_paths) == expected_missing_parts


def test_each_file_is_counted_once_in_each_part_that_contains_it():
    members = [
        Member("srv", "directory", 0),
        Member("srv/a", "file", 1),
        Member("srv/share/b", "file", 10),
        Member("srv/share/b", "file", 0, hard_link_target="srv/share/b"),
        Member("srv/shared", "file", 100),
        Member("srv/link", "symlink", 0),
    ]
    backup_stats = compute_backup_stats(members, {"outer": "/srv", "inner": "/srv/share"}, ["/srv/share"])
    assert backup_stats == BackupStats((3, 111), {"outer": (3, 111), "inner": (1, 10)}, {"/srv/share": (1, 10)})
