"""Writes the schedule as iCalendar.

The icalendar library escapes and folds each text. The lines are joined here, because building an `Event` object for
each day would make a long export several times slower.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from hashlib import sha256
from urllib.parse import quote

from icalendar import vText
from icalendar.parser import Contentline

from hanoi_rotation.core.model.records import Status
from hanoi_rotation.core.model.settings import DAY, Settings
from hanoi_rotation.core.queries.reasons import NoWritableMediumReason, UnlabelledArchiveReason
from hanoi_rotation.core.queries.schedule import ScheduledDay
from hanoi_rotation.errors import emit_warning
from hanoi_rotation.text.day_messages import format_overwritten_backups, format_reason, format_task
from hanoi_rotation.text.language import Language

# SEQUENCE is the number of seconds since this epoch, so it increases with each export without stored state.
SEQUENCE_EPOCH = datetime(2020, 1, 1, tzinfo=UTC)
MAX_SEQUENCE = 2**31 - 1
GOOGLE_MAX_EVENTS = 1100
REMINDER_DURATION = timedelta(minutes=15)
SPECIAL_CHARACTERS = re.compile(r"[\\;,\r\n]")
MAX_LINE_BYTES = 75
MAX_UID_BYTES = 255  # the length that RFC 5545, section 3.8.4.7, requires every app to store
LINE_FOLD = "\r\n "


def iter_ics_chunks(
    settings: Settings, now: datetime, days: Iterable[ScheduledDay], language: Language
) -> Iterator[str]:
    """Yield an iCalendar file in chunks, with an event in `language` for each of `days`.

    `settings` provides the rotation name and the reminder time. `now` sets DTSTAMP and SEQUENCE.
    """
    export_note = language.translate(
        "Exported {day} {time}.", day=language.format_plain_date(now.date()), time=now.strftime("%H:%M")
    )
    sequence_number = min(max(0, int((now - SEQUENCE_EPOCH).total_seconds())), MAX_SEQUENCE)
    yield _join_lines(
        "BEGIN:VCALENDAR",
        "VERSION:2.0",
        "PRODID:-//hanoi-rotation//EN",
        "CALSCALE:GREGORIAN",
        _format_content_line("X-WR-CALNAME:", language.translate("Backups: {name}", name=settings.name)),
        _format_content_line("X-WR-CALDESC:", export_note),
        "REFRESH-INTERVAL;VALUE=DURATION:PT1H",
        "X-PUBLISHED-TTL:PT1H",  # the refresh interval for apps that predate RFC 7986
    )
    # The zeros are a placeholder for the date while the line is folded.
    uid_suffix = _format_content_line("UID:", _format_uid("00000000", settings.name)).removeprefix("UID:00000000")
    last_sentence = LINE_FOLD + _format_content_line("", export_note)
    common_properties = _join_lines(
        f"DTSTAMP:{_format_utc_timestamp(now)}", f"SEQUENCE:{sequence_number}", "TRANSP:TRANSPARENT"
    )
    event_count = 0
    for day in days:
        event_count += 1
        title, reminder_time = _format_event_title(day, settings.name, language), _get_reminder_time(day, settings)
        date_text = _format_ics_date(day.date)
        if reminder_time:
            start_suffix, end_suffix = (
                f":{_format_utc_timestamp(reminder_time)}",
                f":{_format_utc_timestamp(reminder_time + REMINDER_DURATION)}",
            )
        else:
            start_suffix, end_suffix = f";VALUE=DATE:{date_text}", f";VALUE=DATE:{_format_ics_date(day.date + DAY)}"
        # Each sentence starts a separate folded line, so that a repeated sentence is a cache hit.
        description = "".join(
            [
                LINE_FOLD + _format_content_line("", sentence, "\\n")
                for sentence in _build_event_description(day, language)
            ]
        )
        yield (
            "BEGIN:VEVENT\r\n"
            f"UID:{date_text}{uid_suffix}\r\n"
            f"DTSTART{start_suffix}\r\n"
            f"DTEND{end_suffix}\r\n"
            f"{_format_content_line('SUMMARY:', title)}\r\n"
            f"DESCRIPTION:{description}{last_sentence}\r\n"
            f"{common_properties}{_format_alarm(title) if reminder_time else ''}"
            "END:VEVENT\r\n"
        )
    yield _join_lines("END:VCALENDAR")
    if not event_count:
        emit_warning("There is no backup day in this range, so the calendar is empty.")
    elif event_count > GOOGLE_MAX_EVENTS:
        emit_warning(
            f"Google Calendar is reported to refuse over {GOOGLE_MAX_EVENTS:,} events. For it, export a year at a time."
        )


def _format_uid(date_text: str, rotation_name: str) -> str:
    """Return the UID for `date_text` and `rotation_name`. A name that would make it too long is replaced by a hash."""
    uid = f"{date_text}-{quote(rotation_name, safe='')}@hanoi-rotation"
    if len(uid) <= MAX_UID_BYTES:
        return uid
    return f"{date_text}-{sha256(rotation_name.encode()).hexdigest()}@hanoi-rotation"


def _get_reminder_time(day: ScheduledDay, settings: Settings) -> datetime | None:
    """Return the alarm time for `day`, or None if `settings.remind_at` is unset or no backup is due.

    A day with only trips has no alarm: `remind_at` is the time to load a medium, and the trip may be earlier.
    """
    if settings.remind_at is None or not (day.medium or isinstance(day.reason, NoWritableMediumReason)):
        return None
    return settings.day_schedule.get_reminder_time(day.date, settings.remind_at)


def _format_alarm(title: str) -> str:
    return _join_lines(
        "BEGIN:VALARM", "ACTION:DISPLAY", "TRIGGER:PT0S", _format_content_line("DESCRIPTION:", title), "END:VALARM"
    )


def _format_event_title(day: ScheduledDay, rotation_name: str, language: Language) -> str:
    """Return the SUMMARY for `day` in `language`, with `rotation_name`.

    It begins with the label, because a calendar app's month view truncates titles.
    """
    translate = language.translate
    if day.appended and day.medium in (None, day.appended):
        return translate("{label} - backup appended ({name})", label=day.appended, name=rotation_name)
    if day.medium and day.status is Status.FAILED:
        return translate("{label} - failed backup ({name})", label=day.medium, name=rotation_name)
    if day.medium:
        return _format_backup_title(day.medium, rotation_name, language)
    if isinstance(day.reason, UnlabelledArchiveReason):
        return translate("Archive backup ({name})", name=rotation_name)
    if isinstance(day.reason, NoWritableMediumReason):
        return translate("Ask the administrator ({name})", name=rotation_name)
    if day.status is Status.OFF:
        return translate("{label} - off-site trip ({name})", label=(*day.send, *day.recall), name=rotation_name)
    cause = translate("closed") if day.status is Status.CLOSED else translate("missed")
    return translate(
        "No backup: {cause} ({name})",
        cause=language.translate_holiday(day.closure) if day.closure else cause,
        name=rotation_name,
    )


@lru_cache
def _format_backup_title(label: str, rotation_name: str, language: Language) -> str:
    """Return the SUMMARY in `language` of a regular backup to `label` in the rotation `rotation_name`.

    The result is cached, because almost all events use it.
    """
    return language.translate("{label} - backup ({name})", label=label, name=rotation_name)


def _build_event_description(day: ScheduledDay, language: Language) -> list[str]:
    """Return the DESCRIPTION sentences for `day` in `language`.

    They begin with the tasks, because a reminder displays only the first one or two lines.
    """
    translate = language.translate
    sentences = [format_task(task, language) for task in day.to_do]
    if isinstance(day.reason, NoWritableMediumReason):
        sentences.append(translate("No medium may be written."))
    elif not day.regular:
        sentences.append(format_reason(day.reason, language))
    if day.retry:
        sentences.append(translate("To try again today, use {label}.", label=day.retry))
        sentences.append(
            translate("If you load {label}, tell the administrator, who must record this backup.", label=day.retry)
        )
    if day.destroys:
        sentences.append(format_overwritten_backups(day.destroys, language))
    if day.status is Status.DONE:
        sentences.append(translate("Done."))
    return sentences


@lru_cache(maxsize=4096)
def _format_content_line(prefix: str, text: str, suffix: str = "") -> str:
    """Return `prefix`, `text` and `suffix` as a folded content line. Only `text` is escaped."""
    if SPECIAL_CHARACTERS.search(text):
        # Backslashes are escaped separately, because the library reads a literal \N as a line break.
        text = "\\\\".join(vText(text_segment).to_ical().decode() for text_segment in text.split("\\"))
    line = prefix + text + suffix
    if line.isascii() and len(line) < MAX_LINE_BYTES:  # folding would change nothing, and it is slow
        return line
    folded_line: bytes = Contentline(line).to_ical()  # type: ignore[no-untyped-call]
    return folded_line.decode()


def _format_ics_date(day: date) -> str:
    return day.isoformat().replace("-", "")


def _format_utc_timestamp(timestamp: datetime) -> str:
    return f"{timestamp.astimezone(UTC):%Y%m%dT%H%M%SZ}"


def _join_lines(*lines: str) -> str:
    return "\r\n".join(lines) + "\r\n"
