"""The search pattern of `find`, and matching it against a catalog."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress

from hanoi_rotation.errors import UsageError
from hanoi_rotation.job.disk.cache import CatalogEntry, decode_catalog_entry

NON_ASCII_PATTERN = re.compile(r"[^\x00-\x7f]+")
COMBINING_MARK_PATTERN = re.compile("[\u0300-\u036f]")
# These letters have no Unicode decomposition into a base letter and a combining mark.
BASE_LETTERS = str.maketrans("\u00f8\u00d8\u0142\u0141\u0111\u0110\u0131", "oOlLdDi")


class SearchPattern:
    """Matches a path that contains every one of `raw_patterns`, ignoring case and accents.

    Only `*` and `?` are wildcards.
    """

    def __init__(self, raw_patterns: Sequence[str]) -> None:
        if not (raw_patterns and all(raw_patterns)):
            raise UsageError(
                f"`find` needs non-empty patterns, got {list(raw_patterns)!r}. "
                "Give a part of the file's name or path. To list every file, give '*'."
            )
        terms = [strip_accents(term.replace(os.sep, "/")) for term in raw_patterns]
        self._regexes = [re.compile(fnmatch.translate(f"*{term.replace('[', '[[]')}*"), re.I) for term in terms]
        # A match contains all these literals. Catalogs have stored paths, without a leading slash or drive colon.
        self._literals = {text.casefold() for term in terms for text in re.split("[*?/:]", term) if text}
        lookaheads = "".join(f"(?=.*{re.escape(text)})" for text in self._literals)
        self._has_all_literals = re.compile(f"[^ ]*+ {lookaheads}", re.DOTALL).match

    def iter_matches(self, block: str) -> Iterator[CatalogEntry]:
        """Yield the matching entries of `block`, in the format of `encode_catalog`. The cheapest tests run first."""
        folded_block = strip_accents(block).casefold()
        if not all(text in folded_block for text in self._literals):
            return
        candidate_entries = compress(block.split("\0"), map(self._has_all_literals, folded_block.split("\0")))
        for catalog_entry in map(decode_catalog_entry, candidate_entries):
            path = strip_accents(catalog_entry.path)
            if all(regex.match(path) for regex in self._regexes):
                yield catalog_entry


def strip_accents(text: str) -> str:
    """Return `text` with accented letters replaced by their base letters, in Unicode NFC."""
    return (
        text
        if text.isascii()
        else NON_ASCII_PATTERN.sub(lambda non_ascii_match: _strip_combining_marks(non_ascii_match[0]), text)
    )


@lru_cache(maxsize=4096)
def _strip_combining_marks(letters: str) -> str:
    unaccented_letters = COMBINING_MARK_PATTERN.sub("", unicodedata.normalize("NFD", letters)).translate(BASE_LETTERS)
    return unicodedata.normalize("NFC", unaccented_letters)
