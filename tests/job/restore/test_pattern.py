"""Table tests of the search pattern of `find`."""

import unicodedata

import pytest

from hanoi_rotation.job.restore.pattern import SearchPattern


@pytest.mark.parametrize(
    ("pattern", "path", "is_match"),
    [
        ("offer", "srv/Sales/OFFER Q4.odt", True),
        ("offer*.odt", "srv/offer Q4.odt", True),
        ("offer*.odt", "srv/offer Q4.ods", False),
        ("sales/*q?.", "srv/Sales/offer Q4.odt", True),
        ("/srv/s", "srv/Sales/offer", True),
        ("q??.", "srv/offer Q4.odt", False),
        ("[final]", "srv/Report [final].ods", True),
        ("[final]", "srv/Report f.ods", False),
        ("a.c", "srv/abc", False),
        ("BÜRO", unicodedata.normalize("NFD", "srv/büro"), True),
        (unicodedata.normalize("NFD", "büro"), "srv/Büro", True),
        ("b?ro", unicodedata.normalize("NFD", "srv/büro"), True),
        ("stra?e", "srv/Straße", True),
        ("two*lines", "srv/two\nlines", True),
        ("12", "srv/a", False),
        ("456", "srv/a", False),
        ("muller", "srv/Angebot Müller GmbH.odt", True),
        ("müller", "srv/Angebot Muller GmbH.odt", True),
        ("müller|angebot", "srv/Angebot Müller GmbH.odt", True),
        ("müller|rechnung", "srv/Angebot Müller GmbH.odt", False),
        ("lodz|soren", "srv/Łódź/Søren", True),
        ("か", "srv/が", False),
        ("/?.txt", unicodedata.normalize("NFD", "srv/한.txt"), True),
        ("*a" * 30 + "b", "a" * 200, False),
    ],
)
def test_pattern_matches_paths_in_current_and_legacy_catalogs(pattern, path, is_match):
    iter_matches = SearchPattern(pattern.split("|")).iter_matches
    assert list(iter_matches(f"123,456 {path}\0")) == ([(f"/{path}", 123, 456)] if is_match else [])
    assert list(iter_matches(f"123 {path}\0")) == ([(f"/{path}", 123, None)] if is_match else []), (
        "a list of release 4.0"
    )
