"""Grouping a day's trips into lists."""

import pytest

from hanoi_rotation.core.queries.reasons import RecallTask, SendTask, StoreArchiveTask
from hanoi_rotation.text.language import ENGLISH
from hanoi_rotation.text.task_lists import format_compact_tasks


@pytest.mark.parametrize(
    ("tasks", "expected_texts"),
    [
        ([SendTask("A"), RecallTask("B")], ["Send A off-site.", "Bring B back from off-site."]),
        ([RecallTask("A"), RecallTask("B")], ["Bring back from off-site: A, B"]),
        (
            [StoreArchiveTask("M1"), SendTask("A"), SendTask("B"), RecallTask("C")],
            ["Put M1 away with the archives.", "Send off-site: A, B", "Bring back from off-site: C"],
        ),
    ],
)
def test_several_trips_in_one_direction_become_lists(tasks, expected_texts):
    assert [task.text for task in format_compact_tasks(tasks, ENGLISH)] == expected_texts
