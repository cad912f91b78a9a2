"""The file systems that contain the sources, or are mounted inside them."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from hanoi_rotation.job.disk.manifest import BackupSource
from hanoi_rotation.job.programs.listing import is_within_directory, normalize_path_encoding, to_stored_path
from hanoi_rotation.system import mounts

# A container or a snap gets a new mount point with each update, so these are not compared with earlier backups.
EPHEMERAL_FILESYSTEM_TYPES = frozenset(
    {"overlay", "squashfs", "fuse.fuse-overlayfs", "fuse.snapfuse", "fuse.squashfuse"}
)
NETWORK_FILESYSTEM_TYPES = frozenset({"nfs", "nfs4", "cifs", "smb3", "smbfs"})


class SourceMounts:
    """The mount table at the start of a backup. Its paths are normalized with `normalize_path_encoding`."""

    def __init__(self, sources: Mapping[str, BackupSource]) -> None:
        """Read the mount table, and classify its entries relative to `sources`, which are keyed by name."""
        visible_mounts = {normalize_path_encoding(mount.path): mount for mount in mounts.list_mounts()}
        stored_source_paths = {to_stored_path(source.path) for source in sources.values()}
        # An autofs entry is only a trigger. Its share, once mounted, shadows it.
        self.mounts_by_path = {
            path: mount for path, mount in visible_mounts.items() if mount.filesystem_type != "autofs"
        }
        self.nested_mounts = {
            path: mount
            for path, mount in visible_mounts.items()
            if to_stored_path(mount.path) not in stored_source_paths
            and _is_within_sources(sources.values(), mount.path)
            and mount.filesystem_type not in EPHEMERAL_FILESYSTEM_TYPES
        }
        self.network_paths = [
            path for path, mount in self.nested_mounts.items() if mount.filesystem_type in NETWORK_FILESYSTEM_TYPES
        ]
        self._source_mounts = {
            name: mounts.find_containing_mount(Path(source.path)) for name, source in sources.items()
        }

    def list_unmounted_mount_points(self) -> list[str]:
        """Return the source names and nested mount points whose file system has been unmounted since the start."""
        current_mounts = {(mount.path, mount.device) for mount in mounts.list_mounts()}
        return [
            name
            for name, mount in (self._source_mounts | self.nested_mounts).items()
            if mount and (mount.path, mount.device) not in current_mounts
        ]


@contextmanager
def keep_sources_mounted(sources: Collection[BackupSource]) -> Iterator[None]:
    """Prevent the automounts that contain `sources`, or are inside them, from expiring during the `with` block."""
    with ExitStack() as exit_stack:
        exit_stack.enter_context(mounts.keep_automounts_open(partial(_is_within_sources, sources)))
        source_paths = (Path(source.path) for source in sources)
        directories = {path if path.is_dir() else path.parent for path in source_paths}
        for directory in {mounts.find_containing_mount(path): path for path in directories}.values():
            with suppress(OSError):  # the backup program reports it
                exit_stack.enter_context(os.scandir(directory))
        yield


def _is_within_sources(sources: Iterable[BackupSource], path: str) -> bool:
    """Return True if the absolute `path` is one of `sources` or is inside one."""
    return any(is_within_directory(to_stored_path(path), to_stored_path(source.path)) for source in sources)
