"""The summary page of the wall calendar: its content, and the largest font size that fits on one sheet."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from hanoi_rotation.core.diagnostics.policy_check import (
    compute_current_coverage,
    find_first_planned_violation,
    list_current_violations,
)
from hanoi_rotation.core.diagnostics.shortfalls import find_retention_shortfall, iter_offsite_shortfalls
from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.engine.media_selection import get_turn_interval
from hanoi_rotation.core.engine.offsite import get_offsite_planner
from hanoi_rotation.core.engine.timeline import Timeline
from hanoi_rotation.core.model.records import State
from hanoi_rotation.core.model.settings import DAY
from hanoi_rotation.core.queries.retention import compute_retention_guarantee, iter_restore_point_lifetimes
from hanoi_rotation.export.chart import RetentionChart, build_chart
from hanoi_rotation.export.month import CalendarRange
from hanoi_rotation.export.month_layout import PAGE_WIDTH, estimate_notice_height
from hanoi_rotation.export.text_metrics import count_lines, measure_text
from hanoi_rotation.text import rotation_messages
from hanoi_rotation.text.language import Language

# Extensions of the guarantee's range past the calendar. The second applies if a medium is unwritten after the first.
GUARANTEE_LOOKAHEADS = (relativedelta(years=1), relativedelta(years=10))
RECORD_COMMANDS = ("hanoi-rotation record done {label} --date …", "hanoi-rotation record missed --date …")

# Lengths are in points, or in ems if the name ends in _EMS, and must agree with the style sheet in wall.html.
FONT_SIZES = (13, 12, 11, 10.5, 10, 9.5, 9, 8.5, 8)
AVAILABLE_HEIGHT = 435  # A4, without the title, the gaps, and the chart's heading, axis and footer
TITLE_FONT_SIZE, TITLE_WIDTH = 20, 520
COLUMN_WIDTH = (PAGE_WIDTH - 17) / 2
CHART_ROW_HEIGHT = 10.5  # a minimum; the chart fills the remaining height
LINE_HEIGHT = 1.2
INDENT_EMS, PARAGRAPH_GAP_EMS, MEDIA_PADDING_EMS, HEADING_EMS = 1.5, 0.3, 1.3, 1.3
SMALL_FONT_SCALE = 0.85  # of `policy_text` and `administrator_note`, relative to the font size


class MediumListItem(NamedTuple):
    label: str
    is_lost: bool
    note: str  # "(lost)", "(on hold)" or ""


class MediaGroup(NamedTuple):
    """The media of one level, or the archive media that are reused."""

    level: int | None
    media: list[MediumListItem]
    usage_text: str


class SummaryPage(NamedTuple):
    notices: list[str]
    media_groups: list[MediaGroup]
    rules: list[str]
    steps: list[rotation_messages.MissedDayStep]
    administrator_note: str
    commands: list[str]  # printed after `administrator_note`
    policy_text: str
    chart: RetentionChart


def build_summary_page(
    timeline: Timeline, calendar_range: CalendarRange, effective_date: date, change_dates: list[date]
) -> SummaryPage:
    """Return the summary page of `calendar_range` for the settings of `timeline` on `effective_date`.

    `change_dates` are the later dates on which another settings revision starts.
    """
    settings, language, last_date = timeline.settings, calendar_range.language, calendar_range.last_date
    inventory, revision = timeline.replay_to_day(effective_date).inventory, settings.get_revision(effective_date)
    pools = [[inventory.get_current_label(original_label) for original_label in pool] for pool in revision.media]
    labels = [label for pool in pools for label in pool]
    archive_labels = [label for tier in revision.archive for label in tier.media]
    offsite_labels = tuple(filter(get_offsite_planner(timeline).is_stored_offsite, labels))
    usable_labels = [label for label in labels if label not in inventory.out_of_service]
    retention_rules, shortfall_notice = _format_retention(timeline, effective_date, last_date, language)
    administrator_note, commands = _format_administrator_note(settings.has_journal, bool(revision.archive), language)
    return SummaryPage(
        notices=list(filter(None, [shortfall_notice, *_iter_notices(timeline, last_date, change_dates, language)])),
        media_groups=list(_iter_media_groups(pools, archive_labels, inventory, language)),
        rules=[
            *rotation_messages.iter_operating_rules(timeline, effective_date, offsite_labels, language),
            *retention_rules,
        ],
        steps=rotation_messages.build_missed_day_steps(_select_substitutes(usable_labels, offsite_labels), language),
        administrator_note=administrator_note,
        commands=commands,
        policy_text=language.join_sentences(*rotation_messages.iter_policy_sentences(settings.policy, language)),
        chart=build_chart(
            iter_restore_point_lifetimes(timeline, calendar_range.first_date, last_date),
            [*labels, *archive_labels],
            calendar_range.first_date,
            last_date,
            language,
        ),
    )


def _select_substitutes(usable_labels: Sequence[str], offsite_labels: Sequence[str]) -> Sequence[str]:
    """Return a prefix of `usable_labels`: the media with the most writes and the shortest retention.

    The prefix ends with the second medium that is not in `offsite_labels`, because at most one medium has the newest
    backup.
    """
    onsite_labels = [label for label in usable_labels if label not in offsite_labels]
    substitute_count = usable_labels.index(onsite_labels[1]) + 1 if len(onsite_labels) > 1 else len(usable_labels)
    return usable_labels[:substitute_count]


def _format_administrator_note(has_journal: bool, has_archives: bool, language: Language) -> tuple[str, list[str]]:
    """Return the administrator's instruction in `language` for a missed day, and a list of commands.

    The list is empty unless `has_journal`. Without a journal, `has_archives` adds a sentence about archives.
    """
    translate = language.translate
    if has_journal:
        sentence = translate("The administrator records it, with the first line if the backup job ran:")
        return sentence, [command.format(label=translate("LABEL")) for command in RECORD_COMMANDS]
    sentence = translate(
        "The administrator adds the day to the closed days in the config, and prints the calendar again."
    )
    if has_archives:
        sentence = language.join_sentences(
            sentence, translate("If an archive was due that day, the administrator makes it instead.")
        )
    return sentence, []


def _iter_media_groups(
    pools: list[list[str]], archive_labels: list[str], inventory: Inventory, language: Language
) -> Iterator[MediaGroup]:
    """Yield a `MediaGroup` for each of `pools` and for `archive_labels`, with text in `language`.

    Each medium's state is read from `inventory`.
    """
    note_by_state = {State.LOST: language.translate("(lost)"), State.HELD: language.translate("(on hold)")}

    def build_list_item(label: str) -> MediumListItem:
        state = inventory.out_of_service.get(label)
        return MediumListItem(label, state is State.LOST, note_by_state[state] if state else "")

    for level, pool in enumerate(pools, 1):
        interval = get_turn_interval(level, len(pools))
        usage_text = language.translate_plural("1 in {count} backup", "1 in {count} backups", interval)
        yield MediaGroup(level, list(map(build_list_item, pool)), usage_text)
    if archive_labels:
        yield MediaGroup(None, list(map(build_list_item, archive_labels)), language.translate("Archives"))


def _format_retention(
    timeline: Timeline, first_date: date, last_date: date, language: Language
) -> tuple[list[str], str]:
    """Return the retention rules of `timeline` from `first_date` to `last_date`, and a shortfall notice.

    Both are in `language`. The notice is "" if there is no retention shortfall.
    """
    sentences = [
        rotation_messages.format_offsite_shortfall(shortfall, language)
        for shortfall in iter_offsite_shortfalls(timeline, first_date, last_date)
    ]
    guarantees = (
        compute_retention_guarantee(timeline, first_date, min(last_date + lookahead, timeline.settings.end))
        for lookahead in GUARANTEE_LOOKAHEADS
    )
    guarantee = next(filter(None, guarantees), None)
    if guarantee is None:
        return sentences, ""
    if shortfall := find_retention_shortfall(timeline, guarantee, last_date):
        return sentences, rotation_messages.format_retention_shortfall(shortfall, language)
    inventory = timeline.compute_current_inventory()
    if any(label in inventory.out_of_service for label in inventory.levels):
        return sentences, ""  # the guarantee assumes that every medium is in service
    condition_text = language.translate(
        "This holds up to {day}, if no backup is missed.", day=language.format_plain_date(guarantee.until)
    )
    guarantee_text = rotation_messages.format_retention_guarantee(guarantee, language)
    return [*sentences, language.join_sentences(guarantee_text, condition_text)], ""


def _iter_notices(timeline: Timeline, last_date: date, change_dates: list[date], language: Language) -> Iterator[str]:
    """Yield the notices in `language` for a pending edit in `timeline` and for the first of `change_dates`.

    A notice follows if the policy is violated now or by `last_date`.
    """
    translate = language.translate
    if timeline.pending_edit:
        yield translate("A change to the schedule is not applied, and is not in this calendar. Tell the administrator.")
    if change_dates:
        yield translate(
            "This page applies until {day}. After that the rotation changes, so ask the administrator for a new "
            "calendar.",
            day=change_dates[0] - DAY,
        )
    is_active = timeline.settings.start <= timeline.today <= last_date
    if is_active and list_current_violations(timeline, compute_current_coverage(timeline)):
        yield translate("The backups do not meet the targets below. Tell the administrator.")
    elif violation := find_first_planned_violation(timeline, last_date):
        yield translate(
            "From {day} on, this calendar does not meet the targets below. Tell the administrator.", day=violation.day
        )


def select_font_size(page: SummaryPage, title: str) -> float:
    """Return the largest of `FONT_SIZES` at which `page` and `title` fit on one sheet.

    If there is none, the chart is printed on a separate sheet, and the result is the largest size at which the text
    fits.
    """
    wrapped_title_line_count = count_lines(title, TITLE_WIDTH / TITLE_FONT_SIZE, is_bold=True) - 1
    available_height = (
        AVAILABLE_HEIGHT
        - wrapped_title_line_count * TITLE_FONT_SIZE * LINE_HEIGHT
        - sum(map(estimate_notice_height, page.notices))
    )
    for max_text_height in (available_height - CHART_ROW_HEIGHT * len(page.chart.rows), available_height):
        for font_size in FONT_SIZES:
            if font_size * _estimate_text_height(page, font_size) <= max_text_height:
                return font_size
    return FONT_SIZES[-1]


def _estimate_text_height(page: SummaryPage, font_size: float) -> float:
    """Return the estimated height, in ems, of the media list, columns and policy of `page` at `font_size`."""
    column_width, page_width = COLUMN_WIDTH / font_size, PAGE_WIDTH / font_size
    left_height = sum(_estimate_paragraph_height(rule, column_width - INDENT_EMS) for rule in page.rules)
    right_height = sum(
        _estimate_paragraph_height(" ".join(step), column_width - INDENT_EMS, is_bold=True) for step in page.steps
    )
    small_texts = (page.administrator_note, *page.commands)
    right_height += SMALL_FONT_SCALE * sum(
        _estimate_paragraph_height(text, column_width / SMALL_FONT_SCALE) for text in small_texts
    )
    policy_height = (
        SMALL_FONT_SCALE * (_estimate_paragraph_height(page.policy_text, page_width) + 1) if page.policy_text else 0
    )
    return (
        2 * HEADING_EMS
        + _estimate_media_list_height(page.media_groups, page_width)
        + max(left_height, right_height)
        + policy_height
    )


def _estimate_paragraph_height(text: str, line_ems: float, *, is_bold: bool = False) -> float:
    """Return the estimated height, in ems, of `text` wrapped at `line_ems`, in bold if `is_bold`."""
    return count_lines(text, line_ems, is_bold=is_bold) * LINE_HEIGHT + PARAGRAPH_GAP_EMS


def _estimate_media_list_height(groups: list[MediaGroup], line_ems: float) -> float:
    """Return the estimated height, in ems, of `groups` laid out as inline boxes on lines of width `line_ems`."""
    height, used_width = 0.0, line_ems
    for group in groups:
        text = ", ".join(f"{medium.label} {medium.note}".strip() for medium in group.media)
        width = (
            measure_text(text)
            + measure_text(f": {group.usage_text}", is_bold=False) * SMALL_FONT_SCALE
            + MEDIA_PADDING_EMS
        )
        if used_width + width > line_ems:
            height += (
                _estimate_paragraph_height(f"{text} {group.usage_text}", line_ems, is_bold=True) + PARAGRAPH_GAP_EMS
            )
            used_width = 0
        used_width += width
    return height
