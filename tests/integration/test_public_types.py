"""The type annotations of the public API, and their validation by a type checker."""

import dataclasses
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import hanoi_rotation
from hanoi_rotation.core.updates.record_builders import EVENT_SPECS, Event
from hanoi_rotation.export.formats import SCHEDULE_FORMAT_BY_SUFFIX, ScheduleFormat

PUBLIC_METHOD_NAMES = [
    "today",
    "day",
    "next_backup",
    "schedule",
    "may_write",
    "record",
    "restore_points",
    "media",
    "log",
    "check",
    "accept",
    "back_up",
    "run",
    "find",
]
PUBLIC_FUNCTIONS = [*(getattr(hanoi_rotation.Rotation, name) for name in PUBLIC_METHOD_NAMES)]
PUBLIC_FUNCTIONS += [hanoi_rotation.load, hanoi_rotation.size, hanoi_rotation.restore, hanoi_rotation.recover]


def iter_package_types(annotation):
    """Yield the package's classes in `annotation`, and recursively those in their public fields."""
    for type_argument in typing.get_args(annotation):
        yield from iter_package_types(type_argument)
    if isinstance(annotation, type) and annotation.__module__.startswith("hanoi_rotation"):
        yield annotation
        if dataclasses.is_dataclass(annotation) or issubclass(annotation, tuple):
            for field_name, field_type in typing.get_type_hints(annotation).items():
                if not field_name.startswith("_"):
                    yield from iter_package_types(field_type)


def test_every_public_member_of_rotation_is_documented(harness):
    reference_text = (Path(__file__).parents[2] / "docs" / "reference" / "python.md").read_text("utf-8")
    public_names = [name for name in dir(harness.write_config().load_rotation()) if not name.startswith("_")]
    assert "today" in public_names
    assert [
        name for name in public_names if f"`{name}(" not in reference_text and f"`{name}`" not in reference_text
    ] == []


def test_every_result_type_is_exported():
    result_types = {
        result_type
        for function in PUBLIC_FUNCTIONS
        for result_type in iter_package_types(typing.get_type_hints(function)["return"])
    }
    exported_objects = {getattr(hanoi_rotation, name) for name in hanoi_rotation.__all__}
    assert len(result_types) > 20
    assert (
        sorted(f"{result_type.__module__} {result_type.__name__}" for result_type in result_types - exported_objects)
        == []
    )


def test_literal_types_cover_every_event_and_format():
    assert set(typing.get_args(Event)) == set(EVENT_SPECS)
    assert set(typing.get_args(ScheduleFormat)) == set(SCHEDULE_FORMAT_BY_SUFFIX.values())


@pytest.mark.slow
def test_mypy_rejects_an_invalid_format_and_an_invalid_event(tmp_path):
    (tmp_path / "program.py").write_text(
        "from hanoi_rotation import Health, Verdict, load\n"
        "verdict: Verdict = load().may_write()\n"
        "health: Health = load().check()\n"
        'load().export("ics"), load().record("missed")\n'
        'load().export("pdf")\n'
        'load().record("mised")\n'
    )
    completed_process = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "program.py"], capture_output=True, text=True
    )
    assert [line.split(":")[1] for line in completed_process.stdout.splitlines() if ": error:" in line] == ["5", "6"], (
        completed_process.stdout
    )
