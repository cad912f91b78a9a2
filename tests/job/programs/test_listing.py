"""Table tests of the check for path traversal in a backup's listing."""

import pytest

from hanoi_rotation.errors import BackupFailed
from hanoi_rotation.job.programs.listing import Member, iter_validated_members

SYMLINK = Member("a/link", "symlink", 0)


@pytest.mark.parametrize(
    "members",
    [
        [Member("/etc/passwd", "file", 1)],
        [Member("a/../../b", "file", 1)],
        [Member("a/b", "file", 0, hard_link_target="../b")],
        [SYMLINK, Member("a/link/b", "file", 1)],
        [SYMLINK, Member("./a//link/c/b", "file", 1)],
        [SYMLINK, Member("a/b", "file", 0, hard_link_target="a/link/b")],
        [SYMLINK, Member("a/second", "file", 0, hard_link_target="a/link"), Member("a/second/b", "file", 1)],
    ],
)
def test_path_traversal_is_rejected(members):
    with pytest.raises(BackupFailed, match="outside the target directory"):
        list(iter_validated_members(members))


@pytest.mark.parametrize(
    "members",
    [
        [SYMLINK, SYMLINK],
        [SYMLINK, Member("a/second", "file", 0, hard_link_target="a/link")],
        [SYMLINK, Member("a/linked/b", "file", 1), Member("a/..b", "file", 1)],
    ],
)
def test_symlinks_without_path_traversal_are_accepted(members):
    assert list(iter_validated_members(members)) == members
