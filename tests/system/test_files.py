"""Replacing a file that another process has open, which Windows refuses with a PermissionError."""

from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from hanoi_rotation.errors import UsageError
from hanoi_rotation.system import files


@pytest.fixture
def output_path(tmp_path, monkeypatch):
    """The path of an existing file. The replace timeout is 2 seconds, as on Windows.

    The monotonic clock is mocked, and advances by 0.1 seconds on each call.
    """
    tick_counter = count()
    monkeypatch.setattr(files, "REPLACE_TIMEOUT_SECONDS", 2)
    monkeypatch.setattr(
        files, "time", SimpleNamespace(monotonic=lambda: next(tick_counter) / 10, sleep=lambda seconds: None)
    )
    path = tmp_path / "today.html"
    path.write_text("old")
    return path


def deny_replace(monkeypatch, denial_count):
    """Make the next `denial_count` calls of `Path.replace` raise PermissionError."""
    original_replace, attempt_counter = Path.replace, count()

    def replace_or_raise(source_path, target_path):
        if next(attempt_counter) < denial_count:
            raise PermissionError(13, "Access is denied")
        return original_replace(source_path, target_path)

    monkeypatch.setattr(Path, "replace", replace_or_raise)


def test_replace_is_retried_until_the_reader_closes_the_file(output_path, monkeypatch):
    deny_replace(monkeypatch, 3)
    files.write_output_file(output_path, ["new"])
    assert output_path.read_text() == "new"


def test_replace_fails_after_the_timeout_and_keeps_the_existing_file(output_path, monkeypatch):
    deny_replace(monkeypatch, 1000)
    with pytest.raises(UsageError, match="Access is denied"):
        files.write_output_file(output_path, ["new"])
    assert output_path.read_text() == "old" and list(output_path.parent.iterdir()) == [output_path]
