"""The reason classes, and their codes in JSON."""

import re
from typing import get_args

import pytest
from harness.cli_harness import PROJECT_ROOT

from hanoi_rotation.core.queries.reasons import (
    AppendOnlyReason,
    BlankMediumReason,
    DayOffReason,
    DecisionReason,
    FetchTask,
    Reason,
)


@pytest.mark.parametrize(("row_title", "reason_union"), [("A day", Reason), ("A verdict", DecisionReason)])
def test_json_reference_lists_exactly_the_reason_codes(row_title, reason_union):
    documented_codes = re.search(
        rf"^\| {row_title} \|(.*)", (PROJECT_ROOT / "docs" / "reference" / "json.md").read_text("utf-8"), re.MULTILINE
    )[1]
    assert set(re.findall("`(.*?)`", documented_codes)) == {reason_type.code for reason_type in get_args(reason_union)}


def test_json_has_a_code_for_the_reason_and_the_write_decision(harness):
    harness.record_after_backup_time("01-26", "missed")
    today_json = harness.run_with_now_option("01-27", "today", "--loaded", "A", "--format", "json").json
    assert (today_json["code"], today_json["loaded"]["code"]) == ("catch-up", "has-newest")


def test_different_reasons_are_unequal_and_every_reason_is_truthy():
    assert BlankMediumReason("A") != AppendOnlyReason("A")
    assert BlankMediumReason("A") != BlankMediumReason("B")
    assert DayOffReason()


def test_positional_and_keyword_arguments_give_equal_reasons():
    assert len({FetchTask("A", "B"), FetchTask("A", substitute="B"), FetchTask(substitute="B", label="A")}) == 1


@pytest.mark.parametrize(
    ("args", "kwargs"), [((), {}), (("A", "B"), {}), ((), {"medium": "A"}), (("A",), {"label": "B"})]
)
def test_reason_requires_exactly_its_fields(args, kwargs):
    with pytest.raises(TypeError, match=r"BlankMediumReason takes exactly these arguments: \(label\)"):
        BlankMediumReason(*args, **kwargs)


def test_reason_is_immutable():
    with pytest.raises(AttributeError):
        BlankMediumReason("A").label = "B"
