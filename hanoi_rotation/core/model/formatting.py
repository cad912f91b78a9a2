"""English formatting of dates, counts, lists, sizes and spelling suggestions."""

from collections.abc import Iterable
from datetime import date
lazy from difflib import get_close_matches

from hanoi_rotation.core.model.label_text import normalize_label

# The names in Python's `calendar` module follow the locale. These are always English.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def format_date(day: date) -> str:
    """Return `day` in the form "Mon 2027-01-04"."""
    return f"{WEEKDAYS[day.weekday()][:3]} {day.isoformat()}"


def format_count(number: int, singular_noun: str, plural_noun: str) -> str:
    """Return `number` followed by `singular_noun` or `plural_noun`, such as "1 day" or "1,433 days"."""
    return f"{number:,} {singular_noun if number == 1 else plural_noun}"


def join_words(items: Iterable[str], conjunction: str = "and", max_items: int = 20) -> str:
    """Return `items` joined with `conjunction`, as in "A, B and C". Beyond `max_items`, it ends "and 7 more"."""
    words = list(items)
    if len(words) > max_items:
        words[max_items - 1 :] = [f"{len(words) - max_items + 1} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def format_suggestion(word: str, candidates: Iterable[str], min_similarity: float = 0.6) -> str:
    """Return " Did you mean ...?" with the closest of `candidates` to `word`, or "" below `min_similarity`."""
    spellings = {normalize_label(name): name for name in candidates}
    close_matches = get_close_matches(normalize_label(word)[:100], spellings, 1, min_similarity)
    return f" Did you mean {spellings[close_matches[0]]}?" if close_matches else ""


def format_bytes(byte_count: float) -> str:
    """Return `byte_count` in decimal units, such as "1.5 GB"."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if byte_count < 999.5:
            return f"{byte_count:.3g} {unit}"
        byte_count /= 1000
    return f"{byte_count:.3g} TB"
