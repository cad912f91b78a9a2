"""A fake autofs, for kernels without one: it bind-mounts a share when its mount point is opened.

It uses an audit hook, so it works in the test process and in borg, which is written in Python.
"""

import os
import subprocess
import sys

ENVIRONMENT_VARIABLE = "TEST_AUTOMOUNT"  # format: "SHARE_DIRECTORY:MOUNT_POINT"


def _mount_share_on_access(event, arguments):
    if event in ("open", "os.scandir") and isinstance(arguments[0], str) and ENVIRONMENT_VARIABLE in os.environ:
        share_directory, _, mount_point = os.environ[ENVIRONMENT_VARIABLE].partition(":")
        if os.path.basename(arguments[0]) == os.path.basename(mount_point) and not os.listdir(mount_point):  # noqa: PTH119, PTH208
            subprocess.run(["mount", "--bind", share_directory, mount_point], check=True)


sys.addaudithook(_mount_share_on_access)
