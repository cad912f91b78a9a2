"""The notes that `run` and `restore` write to the journal."""

from hanoi_rotation.core.updates.record_builders import MAX_NOTE_LENGTH
from hanoi_rotation.job.programs.redaction import redact_sensitive_text


def to_journal_note(message: str) -> str:
    """Return `message` as a journal note: redacted, encodable as UTF-8, and truncated."""
    redacted_message = redact_sensitive_text(message).replace("\n  ", " ")  # a command may be on a separate line
    return redacted_message.encode(errors="backslashreplace").decode()[:MAX_NOTE_LENGTH]
