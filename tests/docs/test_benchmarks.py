"""The benchmarks behind docs/development/measurements.md, which take too long to run in full."""

import subprocess
import sys

import pytest
from harness.cli_harness import PROJECT_ROOT


@pytest.mark.slow
def test_benchmarks_use_only_names_and_arguments_that_exist(tmp_path):
    scripts = sorted((PROJECT_ROOT / "benchmarks").glob("*.py"))
    options = "--config-file=", "--check-untyped-defs", "--follow-imports=silent", f"--cache-dir={tmp_path}"
    result = subprocess.run(
        [sys.executable, "-m", "mypy", *options, *scripts], cwd=PROJECT_ROOT, capture_output=True, text=True
    )
    assert f"{len(scripts)} source files" in result.stdout, result.stdout + result.stderr
    assert [line for line in result.stdout.splitlines() if line.endswith(("[attr-defined]", "[call-arg]"))] == []
