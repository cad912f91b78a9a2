"""Redacting the names of backed-up files from journal notes.

The journal is plain text, and its copy is stored on the same disk as an encrypted backup. A message therefore includes
a program's output or a file name only through `mark_sensitive_text`. The user sees the whole message, and the journal
stores the result of `redact_sensitive_text`.

The marked fragments are registered, not matched by a pattern. A message can therefore be embedded in other messages and
exceptions as a plain string, and redaction does not depend on its wording or punctuation.
"""

from hanoi_rotation.core.model.label_text import escape_control_characters

_sensitive_fragments: set[str] = set()  # one for each distinct error or warning of this process


def mark_sensitive_text(text: str) -> str:
    """Return `text` as a fragment to append to a clause, and register the fragment for redaction.

    The clause must be complete without the fragment. The caller must not truncate or otherwise modify the fragment.
    """
    escaped_text = escape_control_characters(text).replace("\u201d", '"')
    fragment = f": \u201c{escaped_text}\u201d"
    _sensitive_fragments.add(fragment)
    return fragment


def redact_sensitive_text(message: str) -> str:
    """Return `message` without the fragments that `mark_sensitive_text` has returned."""
    for fragment in sorted(_sensitive_fragments, key=len, reverse=True):  # one may contain another
        message = message.replace(fragment, "")
    return message
