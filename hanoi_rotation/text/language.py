"""English formatting of messages, dates and lists. `translated.py` has the subclass for the other languages."""

import datetime

from hanoi_rotation.core.model.formatting import MONTHS, WEEKDAYS, format_date, join_words


class Language:
    """Formats text in English. Each message is a whole sentence with named placeholders, so it can be translated."""

    code = "en"

    def translate(self, message: str, **placeholders: object) -> str:
        """Return `message` in this language, with `placeholders` substituted. Dates and tuples are localized."""
        return self._fill_placeholders(message, placeholders)

    def translate_plural(self, singular_message: str, plural_message: str, count: int, **placeholders: object) -> str:
        """Return `singular_message` or `plural_message` in this language, according to `count`.

        `count` and `placeholders` are substituted into it.
        """
        return self._fill_placeholders(
            singular_message if count == 1 else plural_message, {**placeholders, "count": f"{count:,}"}
        )

    def format_full_date(self, day: datetime.date) -> str:
        """Return `day` with its weekday and year."""
        return format_date(day)

    def format_short_date(self, day: datetime.date) -> str:
        """Return `day` with its weekday, and without its year."""
        return f"{WEEKDAYS[day.weekday()][:3]} {day.day} {MONTHS[day.month - 1][:3]}"

    def format_plain_date(self, day: datetime.date) -> str:
        """Return `day` with its year, and without its weekday."""
        return day.isoformat()

    def format_weekday(self, weekday_index: int, *, is_abbreviated: bool = False) -> str:
        """Return the name of `weekday_index` (0 is Monday), in its short form if `is_abbreviated`."""
        return WEEKDAYS[weekday_index][:3] if is_abbreviated else WEEKDAYS[weekday_index]

    def format_month(self, month_number: int) -> str:
        return MONTHS[month_number - 1]

    def format_month_and_year(self, day: datetime.date, *, is_abbreviated: bool = False) -> str:
        return f"{MONTHS[day.month - 1][: 3 if is_abbreviated else None]} {day.year}"

    def translate_holiday(self, holiday_name: str) -> str:
        """Return the translation of the English `holiday_name`. A user-defined name is returned unchanged."""
        return holiday_name

    def join_words(self, words: tuple[str, ...]) -> str:
        """Return `words` as a list such as "A, B and C"."""
        return join_words(words)

    def join_sentences(self, *sentences: str) -> str:
        """Return the non-empty `sentences` joined into one paragraph."""
        return " ".join(filter(None, sentences))

    def _fill_placeholders(self, message: str, placeholders: dict[str, object]) -> str:
        for name, value in placeholders.items():
            if isinstance(value, datetime.date):
                placeholders[name] = self.format_full_date(value)
            elif type(value) is tuple:
                placeholders[name] = self.join_words(value)
        return message.format_map(placeholders)


ENGLISH = Language()
