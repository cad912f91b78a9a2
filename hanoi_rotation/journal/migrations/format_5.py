"""Format 5: the calendar allocates archive labels, and a question protects no medium."""

from collections.abc import Sequence
from typing import override

from hanoi_rotation.core.model.records import (
    LegacyRule,
    LegacySettingsRecord,
    LostRecord,
    PlanRecord,
    Record,
    ReplacedRecord,
)
from hanoi_rotation.journal.migrations.base import Fields, Migration

FORMAT_5_RULES = (LegacyRule.PREALLOCATED_LABELS, LegacyRule.ALWAYS_SKIPS_LABEL, LegacyRule.UNPROTECTED_QUESTIONS)


class Format5Migration(Migration):
    """Adds `FORMAT_5_RULES` to the legacy rules of each plan. A lost or replaced medium keeps its trip of that day."""

    version = 5
    changed_events = frozenset({PlanRecord.event, LegacySettingsRecord.event, LostRecord.event, ReplacedRecord.event})

    @override
    def upgrade_fields(self, fields: Fields, preceding_records: Sequence[Record]) -> Fields:
        if fields["event"] in (LostRecord.event, ReplacedRecord.event):
            return fields | {"stops_trips": False}
        rules = fields.get("older_rules", [])
        return fields | {"older_rules": [*rules, *FORMAT_5_RULES]} if isinstance(rules, list) else fields
