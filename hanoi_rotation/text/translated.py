"""The languages other than English: gettext message catalogs, and Babel for dates and lists."""

import datetime
import gettext
import re
from collections.abc import Mapping
from pathlib import Path

from babel import Locale
from babel.lists import format_list

from hanoi_rotation.text.language import Language

LOCALE_DIRECTORY = Path(__file__).parent / "locale"
LANGUAGES_WITHOUT_SPACES = ("ja",)


class TranslatedLanguage(Language):
    """Formats text in the language `code`. `holiday_names` maps English holiday names to that language."""

    def __init__(self, code: str, holiday_names: Mapping[str, str]) -> None:
        self.code = code
        self._message_catalog = gettext.translation("messages", LOCALE_DIRECTORY, [code])
        self._locale = Locale.parse(code)
        self._holiday_names = holiday_names
        self._date_patterns = dict(self._locale.datetime_skeletons)

    def translate(self, message: str, **placeholders: object) -> str:
        return self._fill_placeholders(self._message_catalog.gettext(message), placeholders)

    def translate_plural(self, singular_message: str, plural_message: str, count: int, **placeholders: object) -> str:
        return self._fill_placeholders(
            self._message_catalog.ngettext(singular_message, plural_message, count), {**placeholders, "count": count}
        )

    def format_full_date(self, day: datetime.date) -> str:
        return self._format_skeleton("yMMMEd", day)

    def format_short_date(self, day: datetime.date) -> str:
        return self._format_skeleton("MMMEd", day)

    def format_plain_date(self, day: datetime.date) -> str:
        return self._format_skeleton("yMMMd", day)

    def format_month_and_year(self, day: datetime.date, *, is_abbreviated: bool = False) -> str:
        text = self._format_skeleton("yMMM" if is_abbreviated else "yMMMM", day)
        return text[0].upper() + text[1:]

    def format_weekday(self, weekday_index: int, *, is_abbreviated: bool = False) -> str:
        return str(self._locale.days["format"]["abbreviated" if is_abbreviated else "wide"][weekday_index])

    def format_month(self, month_number: int) -> str:
        return str(self._locale.months["format"]["wide"][month_number])

    def translate_holiday(self, holiday_name: str) -> str:
        return self._holiday_names.get(holiday_name, holiday_name)

    def join_words(self, words: tuple[str, ...]) -> str:
        return words[0] if len(words) == 1 else format_list(words, locale=self._locale)

    def join_sentences(self, *sentences: str) -> str:
        return "".join(sentences) if self.code in LANGUAGES_WITHOUT_SPACES else super().join_sentences(*sentences)

    def _format_skeleton(self, skeleton: str, day: datetime.date) -> str:
        """Return `day` formatted with the locale's pattern for the CLDR date skeleton `skeleton`."""
        text = str(self._date_patterns[skeleton].apply(day, self._locale))
        if self.code == "fr" and day.day == 1:  # French writes the first as "1er", and Babel does not
            return re.sub(r"\b1\b", "1er", text)
        return text

    def _fill_placeholders(self, message: str, placeholders: dict[str, object]) -> str:
        """Return `message` with `placeholders` substituted, without a second period after an abbreviated month."""
        text = super()._fill_placeholders(message, placeholders)
        return text[:-1] if text.endswith("..") and not message.endswith("..") and "label" not in placeholders else text
