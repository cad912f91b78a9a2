"""A day's tasks in compact form, with one list of media to send and one of media to recall."""

from collections.abc import Sequence
from typing import NamedTuple

from hanoi_rotation.core.queries.reasons import OperatorTask, RecallTask, SendTask
from hanoi_rotation.text.day_messages import format_task
from hanoi_rotation.text.language import Language


class TaskText(NamedTuple):
    """The instruction for one task or for a list of trips, and the labels that occur in it."""

    text: str
    labels: tuple[str, ...]


def is_trip_task(task: OperatorTask) -> bool:
    return isinstance(task, SendTask | RecallTask)


def to_task_text(task: OperatorTask, language: Language) -> TaskText:
    """Return the instruction for `task` in `language`, with its labels."""
    labels = tuple(value for value in vars(task).values() if isinstance(value, str))
    return TaskText(format_task(task, language), labels)


def format_compact_tasks(tasks: Sequence[OperatorTask], language: Language) -> list[TaskText]:
    """Return the instructions for `tasks` in `language`.

    If there are several `SendTask` or several `RecallTask` items, each of those types is merged into one list.
    """
    sent_labels = tuple(task.label for task in tasks if isinstance(task, SendTask))
    recalled_labels = tuple(task.label for task in tasks if isinstance(task, RecallTask))
    if len(sent_labels) <= 1 and len(recalled_labels) <= 1:
        return [to_task_text(task, language) for task in tasks]
    sent_text, recalled_text = ", ".join(sent_labels), ", ".join(recalled_labels)
    trip_lists: dict[type, TaskText] = {
        SendTask: TaskText(language.translate("Send off-site: {labels}", labels=sent_text), sent_labels),
        RecallTask: TaskText(
            language.translate("Bring back from off-site: {labels}", labels=recalled_text), recalled_labels
        ),
    }
    # Deduplication leaves each merged list at the index of its first task.
    task_texts = (trip_lists.get(type(task)) or to_task_text(task, language) for task in tasks)
    return list(dict.fromkeys(task_texts))
