"""Markers and parameter lists for tests that require external programs or privileges."""

import os
import shutil

import pytest


def requires_programs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


BORG, RESTIC = (pytest.param(name, marks=[requires_programs(name), pytest.mark.slow]) for name in ("borg", "restic"))
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
DROP_CAPABILITIES_PREFIX = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if IS_ROOT else []
ENCRYPTING_PROGRAMS = [BORG, RESTIC]
PROGRAMS = [pytest.param("tar", marks=requires_programs("tar")), *ENCRYPTING_PROGRAMS]
