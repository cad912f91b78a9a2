"""The exit codes that several commands share."""

from hanoi_rotation.errors import BackupFailed, BackupRefused

EXIT_ERROR, EXIT_REFUSED, EXIT_FAILED = 2, 3, 4


def get_exit_code(error: BackupRefused | BackupFailed) -> int:
    """Return `EXIT_REFUSED` if `error` is a `BackupRefused`, else `EXIT_FAILED`."""
    return EXIT_REFUSED if isinstance(error, BackupRefused) else EXIT_FAILED
