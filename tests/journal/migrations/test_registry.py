"""A migration applies to records of its own format version or a lower one, and never of a higher one."""

import json

import pytest
from harness.cli_harness import PROJECT_ROOT

from hanoi_rotation.core.model.records import FORMAT_VERSION, HeldRecord, LegacyRule, PlanRecord
from hanoi_rotation.journal import journal_file
from hanoi_rotation.journal.journal_file import parse_journal, read_journal

FIXTURE_DIRECTORY = PROJECT_ROOT / "tests" / "fixtures"
RULES_BEFORE_FORMAT_5 = {LegacyRule.NO_EXTRA_DAYS, LegacyRule.UNPROTECTED_SWAPS, LegacyRule.ARCHIVES_BY_DATE}


@pytest.mark.parametrize("separator", [":", ": "], ids=["as written", "reformatted"])
def test_incrementing_format_version_does_not_change_how_format_5_is_read(monkeypatch, separator):
    path = FIXTURE_DIRECTORY / "version5.journal.jsonl"
    expected_fields = [vars(record) for record in read_journal(path).records]
    lines = [json.dumps(json.loads(line), separators=(",", separator)) for line in path.read_bytes().splitlines()]

    monkeypatch.setattr(journal_file, "FORMAT_VERSION", FORMAT_VERSION + 1)
    records = parse_journal("\n".join(lines).encode(), path).records

    assert [vars(record) for record in records] == expected_fields
    assert {record.stops_trips for record in records if isinstance(record, HeldRecord)} == {True}
    legacy_rules = {rule for record in records if isinstance(record, PlanRecord) for rule in record.legacy_rules}
    assert legacy_rules.isdisjoint(RULES_BEFORE_FORMAT_5)


@pytest.mark.parametrize(
    ("version", "expected_rules"),
    [
        (2, RULES_BEFORE_FORMAT_5),
        (3, {LegacyRule.NO_EXTRA_DAYS, LegacyRule.UNPROTECTED_SWAPS}),
        (4, {LegacyRule.NO_EXTRA_DAYS, LegacyRule.UNPROTECTED_SWAPS}),
        (5, set()),
    ],
)
def test_plan_has_rules_of_its_own_format(version, expected_rules):
    assert RULES_BEFORE_FORMAT_5.intersection(parse_plan(version=version).legacy_rules) == expected_rules


def test_legacy_plan_that_recover_stored_in_format_5_keeps_its_rules():
    assert LegacyRule.NO_EXTRA_DAYS in parse_plan(version=5, older_rules=["no extra days"]).legacy_rules


def parse_plan(**field_overrides):
    """Return the first plan record of the format 5 fixture, parsed with `field_overrides` applied."""
    path = FIXTURE_DIRECTORY / "version5.journal.jsonl"
    plan_fields = next(
        record_fields
        for record_fields in map(json.loads, path.read_bytes().splitlines())
        if record_fields["event"] == "plan"
    )
    return parse_journal(json.dumps(plan_fields | field_overrides).encode(), path).plan
