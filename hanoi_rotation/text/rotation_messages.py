"""Messages about the whole rotation: the job schedule, the retention, the policy and off-site coverage."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from hanoi_rotation.core.diagnostics.shortfalls import OffsiteShortfall, RetentionShortfall
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.settings import (
    ArchiveTier,
    CourierSettings,
    Duration,
    Policy,
    Settings,
    SettingsRevision,
    find_weekday_range,
)
from hanoi_rotation.core.queries.retention import RetentionGuarantee
from hanoi_rotation.text.language import ENGLISH, Language


def format_job_schedule(settings: Settings, revision: SettingsRevision, language: Language) -> str:
    """Return the backup job's schedule under `revision` in `language`, such as "Monday to Friday at 20:00".

    If `settings` has the job after midnight, the result names the weekday after each backup day, which a job scheduler
    requires.
    """
    translate = language.translate
    runs_after_midnight = settings.day_schedule.runs_after_midnight
    time_text = f"{settings.day_schedule.backup_at:%H:%M}"
    if revision.postpone and runs_after_midnight:
        return translate(
            "at {time} after every working day and backup day, as backups can be postponed", time=time_text
        )
    if revision.postpone:
        return translate("at {time} on every working day and backup day, as backups can be postponed", time=time_text)
    if not revision.days.weekdays and runs_after_midnight:
        return translate("at {time} on the day after each backup day", time=time_text)
    if not revision.days.weekdays:
        return translate("at {time} on each backup day", time=time_text)
    if runs_after_midnight:
        weekdays_text = _format_weekdays(tuple((day + 1) % 7 for day in revision.days.weekdays), language)
        return translate(
            "{weekdays} at {time}, the night after the medium is loaded", weekdays=weekdays_text, time=time_text
        )
    return translate(
        "{weekdays} at {time}", weekdays=_format_weekdays(revision.days.weekdays, language), time=time_text
    )


def _format_weekdays(weekdays: tuple[int, ...], language: Language) -> str:
    if len(weekdays) == 7:
        return language.translate("every day")
    if contiguous_range := find_weekday_range(weekdays):
        return language.translate(
            "{weekday} to {other}",
            weekday=language.format_weekday(contiguous_range[0]),
            other=language.format_weekday(contiguous_range[1]),
        )
    return language.join_words(tuple(map(language.format_weekday, sorted(weekdays))))


def iter_operating_rules(
    timeline: Timeline, day: date, offsite_labels: tuple[str, ...], language: Language
) -> Iterator[str]:
    """Yield, in `language`, the wall calendar's rules for the settings of `timeline` on `day`.

    `offsite_labels` are the labels of the media that are stored off-site.
    """
    settings = timeline.settings
    translate, revision = language.translate, settings.get_revision(day)
    yield language.join_sentences(
        translate("On each day that has a label, load that medium."),
        translate("The backup job runs {times}.", times=format_job_schedule(settings, revision, language)),
    )
    if interval_match := re.fullmatch(r"FREQ=WEEKLY;(?:BYDAY=[A-Z,]+;)?INTERVAL=(\d+)", revision.days.text):
        yield translate("Backups are made every {count} weeks.", count=interval_match[1])
    yield translate("A backup erases what was on the medium. The media that are rarely used keep the oldest backups.")
    if revision.holidays or settings.closed_ranges or settings.yearly_closure_names:
        yield _format_closed_days_rule(revision, language, requires_manual_skip=not timeline.journal_index.uses_run)
    if offsite_labels:
        yield translate(
            "Kept off-site between backups: {labels}. The calendar says when each leaves and comes back.",
            labels=offsite_labels,
        )
    for tier in reversed(revision.archive):
        yield _format_archive_rule(tier, language)
    if revision.archive and settings.stores_archives_offsite:
        yield translate("Archives are kept off-site too.")
    if settings.courier and (offsite_labels or (revision.archive and settings.stores_archives_offsite)):
        yield _format_courier_rule(settings.courier, language)


def _format_closed_days_rule(revision: SettingsRevision, language: Language, *, requires_manual_skip: bool) -> str:
    translate = language.translate
    if revision.holidays:
        summary = translate("There is no backup on public holidays or when the office is closed.")
    else:
        summary = translate("There is no backup when the office is closed.")
    if requires_manual_skip:
        return language.join_sentences(
            summary, translate("The calendar says when to ask the administrator to skip the backup job.")
        )
    return language.join_sentences(summary, translate("The calendar allows for that."))


def _format_courier_rule(courier: CourierSettings, language: Language) -> str:
    if not courier.days.weekdays or courier.open_dates or courier.postpone:
        return language.translate("Media only travel on the courier's days, even if those have no backup.")
    weekdays_text = _format_weekdays(courier.days.weekdays, language)
    return language.translate("Media only travel on the courier's days: {weekdays}.", weekdays=weekdays_text)


def _format_archive_rule(tier: ArchiveTier, language: Language) -> str:
    translate, month_name = language.translate, language.format_month(tier.year_ends)
    if tier.every == "month":
        summary = translate("The last backup of each month is an archive.")
    elif tier.every == "quarter":
        summary = translate(
            "The last backup of each quarter is an archive (the year ends in {month}).", month=month_name
        )
    else:
        summary = translate("The last backup of each year is an archive (the year ends in {month}).", month=month_name)
    if tier.media:
        return language.join_sentences(summary, translate("The archive media are reused in turn."))
    if tier.single_use_labels:
        return language.join_sentences(
            summary, translate("Each archive medium is used only once, and is kept permanently.")
        )
    return language.join_sentences(summary, translate("Use a new medium, and keep it permanently."))


class MissedDayStep(NamedTuple):
    """One step of the operator's procedure after a missed backup day."""

    instruction: str
    details: str


def build_missed_day_steps(substitutes: Sequence[str], language: Language) -> list[MissedDayStep]:
    """Return the procedure after a missed backup day, in `language`. `substitutes` are in order of preference."""
    translate = language.translate
    steps = [
        MissedDayStep(
            translate("Note which medium was last in the drive."),
            translate("It has the newest backup, so do not use it for the next one."),
        ),
        MissedDayStep(
            translate("Before the next backup, tell the administrator the day and that medium."),
            translate("You will be told which days to correct here."),
        ),
    ]
    if substitutes:
        instruction = translate(
            "If you cannot reach the administrator, go on with the calendar, but never use a medium twice in a row."
        )
        details = translate(
            "Whenever the calendar names the medium that was last in the drive, or one that is not here, load the "
            "first of these that you can use: {labels}. If you can use none, leave the drive empty. Write down what "
            "you did.",
            labels=", ".join(substitutes),
        )
        steps.append(MissedDayStep(instruction, details))
    return steps


def list_revision_dates(settings: Settings, first_date: date, last_date: date) -> list[date]:
    """Return the dates after `first_date`, up to `last_date`, on which a `[[change]]` alters `settings`."""
    return [
        revision.first_date
        for previous_revision, revision in pairwise(settings.revisions)
        if first_date < revision.first_date <= last_date
        and previous_revision._replace(first_date=revision.first_date) != revision
    ]


def format_retention_guarantee(guarantee: RetentionGuarantee, language: Language) -> str:
    """Return the minimum retention and the maximum gap between backups in `guarantee`, as text in `language`."""
    translate = language.translate
    return language.join_sentences(
        translate(
            "From {since} you can always go back at least {days}.",
            since=language.format_plain_date(guarantee.since),
            days=_format_day_count(guarantee.days, language),
        ),
        translate(
            "The old backups that are kept can be up to {days} apart.", days=_format_day_count(guarantee.gap, language)
        ),
    )


def format_retention_shortfall(shortfall: RetentionShortfall, language: Language) -> str:
    """Return the actual and the planned retention in `shortfall`, as text in `language`."""
    translate, first_sample, worst_sample = language.translate, shortfall.first_sample, shortfall.worst_sample
    sentences = [
        translate(
            "Backups are missing: on {day} you can go back only {days}, instead of {planned}.",
            day=first_sample.day,
            days=_format_day_count(first_sample.retention_days, language),
            planned=_format_day_count(shortfall.planned_days, language),
        )
    ]
    if worst_sample != first_sample:
        sentences.append(
            translate(
                "On {day} it will be only {days}.",
                day=worst_sample.day,
                days=_format_day_count(worst_sample.retention_days, language),
            )
        )
    return language.join_sentences(*sentences)


def _format_day_count(day_count: int, language: Language) -> str:
    return language.translate_plural("{count} day", "{count} days", day_count)


def iter_policy_sentences(policy: Policy, language: Language) -> Iterator[str]:
    """Yield a sentence in `language` for each key of `policy` that is set."""
    translate = language.translate
    if policy.keep:
        yield translate("History to keep: {time}.", time=_format_duration(policy.keep, language))
    if policy.gap:
        yield translate(
            "Longest gap between the backups that are kept: {time}.", time=_format_duration(policy.gap, language)
        )
    if policy.newest:
        yield translate("Greatest age of the newest backup: {time}.", time=_format_duration(policy.newest, language))
    if policy.offsite:
        yield translate(
            "Greatest age of the newest off-site backup: {time}.", time=_format_duration(policy.offsite, language)
        )
    if policy.tested:
        yield translate("Longest time between restore tests: {time}.", time=_format_duration(policy.tested, language))


def _format_duration(duration: Duration, language: Language) -> str:
    translate_plural, unit_count = language.translate_plural, duration.number
    return {
        "day": _format_day_count(unit_count, language),
        "week": translate_plural("{count} week", "{count} weeks", unit_count),
        "month": translate_plural("{count} month", "{count} months", unit_count),
        "year": translate_plural("{count} year", "{count} years", unit_count),
    }[duration.unit]


def format_offsite_shortfall(shortfall: OffsiteShortfall, language: Language = ENGLISH) -> str:
    """Return the days of `shortfall`, on which no backup is off-site, as text in `language`."""
    sentences = []
    if shortfall.first_send_date:
        sentences.append(language.translate("Nothing is off-site before {day}.", day=shortfall.first_send_date))
    if shortfall.uncovered_days:
        uncovered_days_text = language.translate_plural(
            "From {first} to {last}, there is {count} backup day with nothing off-site: {day}.",
            "From {first} to {last}, there are {count} backup days with nothing off-site. The first is {day}.",
            len(shortfall.uncovered_days),
            first=language.format_plain_date(shortfall.first_send_date or shortfall.first_day),
            last=language.format_plain_date(shortfall.last_day),
            day=shortfall.uncovered_days[0],
        )
        sentences.append(uncovered_days_text)
    return language.join_sentences(*sentences)
