"""Validation, normalization and escaping of labels and other user-supplied text."""

import re
import unicodedata

MAX_TEXT_LENGTH = 200
CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def validate_label_text(text: str) -> str:
    """Return the label or name `text`, stripped.

    Raises ValueError if it is blank, is longer than `MAX_TEXT_LENGTH`, or contains a control character.
    """
    if match := CONTROL_CHARACTERS.search(text):
        raise ValueError(f"It contains {match[0]!a}. Remove tabs, line breaks and other control characters.")
    stripped_text = text.strip()
    if not 1 <= len(stripped_text) <= MAX_TEXT_LENGTH:
        raise ValueError(f"It must have from 1 to {MAX_TEXT_LENGTH} characters, got {len(stripped_text):,}.")
    return stripped_text


def normalize_label(label: str) -> str:
    """Return `label` stripped, in NFC and case-folded. Labels are compared in this form."""
    return unicodedata.normalize("NFC", label.strip()).casefold()


def escape_control_characters(text: str) -> str:
    """Return `text` with its control characters escaped, so that a terminal does not interpret them."""
    return CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)
