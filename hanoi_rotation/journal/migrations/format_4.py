"""Format 4: `open` adds no extra day, and a medium on hold is still sent off-site."""

from collections.abc import Sequence
from typing import override

from hanoi_rotation.core.model.records import HeldRecord, LegacyRule, LegacySettingsRecord, PlanRecord, Record
from hanoi_rotation.journal.migrations.base import Fields, Migration


class Format4Migration(Migration):
    """Gives each plan the `LegacyRule` values by which its days were calculated."""

    version = 4
    changed_events = frozenset({PlanRecord.event, LegacySettingsRecord.event, HeldRecord.event})

    @override
    def upgrade_fields(self, fields: Fields, preceding_records: Sequence[Record]) -> Fields:
        if fields["event"] == HeldRecord.event:
            return fields | {"stops_trips": False}
        fields, rules = dict(fields), [LegacyRule.NO_EXTRA_DAYS]
        if not fields.pop("protects_swaps", False):  # format 4 has this key in each plan that swaps a label
            rules.append(LegacyRule.UNPROTECTED_SWAPS)
        if fields.pop("fixed_turns", False):
            rules.append(LegacyRule.ARCHIVES_BY_DATE)
        return fields | {"older_rules": rules}
