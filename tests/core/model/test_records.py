"""The constructor that all record types share."""

from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from hanoi_rotation.core.model.records import DoneRecord

REQUIRED_FIELDS = {"day": date(2026, 1, 5), "at": datetime(2026, 1, 5, 21, tzinfo=UTC), "by": "root", "medium": "A"}


def test_omitted_fields_have_their_defaults_and_replace_keeps_the_others():
    record = replace(DoneRecord(**REQUIRED_FIELDS, size=7), medium="B")
    assert (record.medium, record.size, record.by, record.missing_parts) == ("B", 7, "root", ())


@pytest.mark.parametrize("field_values", [REQUIRED_FIELDS | {"media": ("A",)}, {"medium": "A"}])
def test_unknown_or_missing_field_is_a_type_error(field_values):
    with pytest.raises(TypeError, match="DoneRecord has the fields"):
        DoneRecord(**field_values)
