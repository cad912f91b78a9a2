"""Properties of the host: the current time, the time zone, the username, and this program's launch command."""

import os
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo
lazy import getpass

lazy from tzlocal import get_localzone_name, reload_localzone

EXECUTABLE_NAME = "hanoi-rotation"
IS_WINDOWS = sys.platform == "win32"


def get_current_time() -> datetime:
    return datetime.now(UTC)


def get_local_timezone() -> ZoneInfo | None:
    """Return the host's time zone, or None if it has no name or disagrees with the system's UTC offset."""
    try:
        reload_localzone()
        timezone = ZoneInfo(get_localzone_name() or "")
    except LookupError, ValueError, OSError:
        return None
    return (
        timezone
        if get_current_time().astimezone(timezone).utcoffset() == get_current_time().astimezone().utcoffset()
        else None
    )


def get_username() -> str:
    try:
        return getpass.getuser()
    except OSError:  # a service or container without a user name
        return "unknown"


def get_launch_command(*, use_absolute_path: bool = False) -> tuple[str, ...]:
    """Return the arguments that start this program.

    With `use_absolute_path`, they do not depend on PATH, which differs in a scheduled task.
    """
    if not use_absolute_path and shutil.which(EXECUTABLE_NAME):
        return (EXECUTABLE_NAME,)
    script_path = shutil.which(EXECUTABLE_NAME, path=Path(sys.executable).parent)
    return (script_path,) if script_path else (sys.executable, "-m", "hanoi_rotation")


def generate_id() -> str:
    """Return 16 random hexadecimal digits."""
    return os.urandom(8).hex()
