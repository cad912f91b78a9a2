"""The message catalogs, and the operator's output in each language."""

import gettext
import html
import re
import subprocess
import sys
from string import Formatter

import pytest
import vobject
from babel import Locale
from babel.messages.pofile import read_po
from harness.cli_harness import PROJECT_ROOT, build_environment, invoke_cli

from hanoi_rotation.core.model.formatting import MONTHS, WEEKDAYS
from hanoi_rotation.core.model.settings import LANGUAGES
from hanoi_rotation.text.translated import LOCALE_DIRECTORY

CONFIG_TABLES = '[offsite]\nmedia = ["D"]\n[archive]\nevery = "month"'
# Maps the pattern of an English term to the pattern of its required translation in each language.
TERMS = {
    r"\bjob\b": {
        "de": "Sicherungsauftrag",
        "fr": "tâche de sauvegarde",
        "es": "tarea de copia de seguridad",
        "ja": "バックアップジョブ",
    },
    "off-site": {"de": "externe[ns]? Lager", "fr": "dépôt externe", "es": "almacén externo", "ja": "社外保管場所"},
    "administrator": {"de": "Administrator", "fr": "administrateur", "es": "administrador", "ja": "管理者"},
}
parametrize_translation = pytest.mark.parametrize("language_code", LANGUAGES[1:])


def read_message_catalog(path):
    """Return the translation of each msgid in the PO file at `path`, by msgid."""
    with path.open("rb") as file:
        return {message.id: message.string for message in read_po(file) if message.id}


def get_placeholders(text):
    """Return the names of the format fields in `text`."""
    return {field_name for _, field_name, _, _ in Formatter().parse(text) if field_name}


def get_plural_forms(message):
    """Return the tuple of plural forms of `message`, which has one item if `message` is a string."""
    return message if isinstance(message, tuple) else (message,)


@pytest.fixture(scope="module")
def msgids(tmp_path_factory):
    """The msgids that Babel extracts from the package."""
    template_path = tmp_path_factory.mktemp("extract") / "messages.pot"
    extract_arguments = [
        "extract",
        "-F",
        "pyproject.toml",
        "-k",
        "translate",
        "-k",
        "translate_plural:1,2",
        "-o",
        template_path,
        "hanoi_rotation",
    ]
    subprocess.run(
        [sys.executable, "-m", "babel.messages.frontend", "-q", *extract_arguments], cwd=PROJECT_ROOT, check=True
    )
    return read_message_catalog(template_path).keys()


@parametrize_translation
def test_message_catalog_is_complete_compiled_and_keeps_placeholders(msgids, language_code):
    message_catalog = read_message_catalog(LOCALE_DIRECTORY / language_code / "LC_MESSAGES" / "messages.po")
    compiled_catalog = gettext.translation("messages", LOCALE_DIRECTORY, [language_code])
    assert message_catalog.keys() == msgids
    for msgid, translation in message_catalog.items():
        assert all(
            text and get_placeholders(text) == get_placeholders(get_plural_forms(msgid)[0])
            for text in get_plural_forms(translation)
        )
        compiled_text = (
            compiled_catalog.ngettext(*msgid, 1) if isinstance(msgid, tuple) else compiled_catalog.gettext(msgid)
        )
        assert compiled_text == get_plural_forms(translation)[0]


@parametrize_translation
@pytest.mark.parametrize("term_pattern", TERMS)
def test_term_is_translated_consistently(language_code, term_pattern):
    message_catalog = read_message_catalog(LOCALE_DIRECTORY / language_code / "LC_MESSAGES" / "messages.po")
    matching_translations = [
        text
        for msgid in message_catalog
        if re.search(term_pattern, str(msgid))
        for text in get_plural_forms(message_catalog[msgid])
    ]
    assert matching_translations
    assert [text for text in matching_translations if not re.search(TERMS[term_pattern][language_code], text)] == []


def test_msgids_always_qualify_job_as_backup_job(msgids):
    assert [msgid for msgid in msgids if re.search(r"(?<!backup )\bjob\b", str(msgid))] == []


@parametrize_translation
def test_translated_output_has_no_english_words(harness, msgids, language_code):
    region = {"de": "DE-BY", "fr": "FR", "es": "ES-MD", "ja": "JP"}[language_code]
    harness.write_config(
        CONFIG_TABLES, name='"X"', language=f'"{language_code}"', holidays=f'"{region}"', closed="[2026-03-02]"
    )
    harness.record_after_backup_time("01-26", "missed")
    harness.record_after_backup_time("01-27", "failed")
    commands = ["schedule", "--from", "2026-01-05", "--format"], ["today", "--format"]
    output_texts = [harness.run_with_now_option("01-28", *command, "html").out for command in commands]
    output_texts = [
        html.unescape(re.sub(r"(?s)<(style|script|code)>.*?</\1>|<.*?>", " ", page)) for page in output_texts
    ]
    output_texts += [harness.run_with_now_option("01-28", "today", *options).out for options in ([], ["--loaded", "A"])]
    for event in vobject.readOne(harness.run_with_now_option("01-28", *commands[0], "ics").out).vevent_list:
        output_texts += [event.summary.value, event.description.value]

    def extract_words(texts):
        return set(re.findall(r"[^\W\d_]{3,}", re.sub("{.*?}", " ", " ".join(texts)).lower()))

    message_catalog = read_message_catalog(LOCALE_DIRECTORY / language_code / "LC_MESSAGES" / "messages.po")
    locale = Locale.parse(language_code)
    native_texts = [text for translation in message_catalog.values() for text in get_plural_forms(translation)]
    native_texts += [name for width in ("wide", "abbreviated") for name in locale.months["format"][width].values()]
    english_texts = [
        *(text for message in msgids for text in get_plural_forms(message)),
        *MONTHS,
        *WEEKDAYS,
        "Mon Tue Year's",
    ]
    assert (
        extract_words(output_texts) & (extract_words(english_texts) - extract_words(native_texts) - {"archive"})
        == set()
    )


def test_dates_and_holidays_are_localized_except_in_json(harness):
    harness.write_config(language='"de-DE"', holidays='"DE-BY"')
    output = harness.run_with_now_option("01-06", "today").text
    assert "Di., 6. Jan. 2026" in output
    assert "Geschlossen: Heilige Drei Könige." in output
    assert harness.get_today_json("01-06")["reason"] == "closed: Epiphany"


def test_init_accepts_a_language():
    invoke_cli("init", "--language", "ja", "--now", "2026-01-05")
    assert "2026年1月5日(月)" in invoke_cli("today", "--now", "2026-01-05").out


def test_english_output_does_not_import_babel(harness):
    harness.write_config(holidays='"US"')
    commands = [["today"], ["today", "-o", "a.html"], ["schedule", "-o", "c.ics"]]
    script = f"import sys, hanoi_rotation.cli.app as c; assert not any(map(c.run_cli, {commands})); print(*sys.modules)"
    environment = build_environment({"HANOI_ROTATION_NOW": "2026-01-05"})
    assert "babel" not in subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()


@pytest.mark.parametrize(
    ("config_keys", "expected_first_weekday"),
    [
        ({}, "Monday"),
        ({"holidays": '"IL"'}, "Sunday"),
        ({"week_starts": '"sun"'}, "Sunday"),
        ({"holidays": '"AQ"'}, "Monday"),
    ],
)
def test_first_weekday_follows_the_region_or_week_starts(harness, config_keys, expected_first_weekday):
    harness.write_config(days='"Sun-Thu"', **config_keys)
    page = harness.run_with_now_option(
        "01-05", "schedule", "--from", "2026-02-01", "--to", "2026-02-28", "--format", "html"
    ).out
    assert re.search("<thead><tr><th>(.*?)<", page)[1] == expected_first_weekday
    first_cell = re.search("(?s)</thead>.*?</td>", page)[0]
    assert ('"2026-02-01"' in first_cell) == (expected_first_weekday == "Sunday")
