"""Parsers for the today page and the wall calendar, and the media state that validates their instructions."""

import re
from datetime import date, timedelta
from functools import cache
from html import unescape

LABEL_PATTERN = r"([A-Z][A-Z\d-]*)"


class InvariantViolation(AssertionError):
    """An instruction would destroy a protected backup, or cannot be executed."""


class PhysicalMedia:
    """The contents, location and hold status of each medium, independent of the package."""

    def __init__(self):
        self.backup_dates = {}  # label: backup date, oldest first
        self.offsite_labels = set()
        self.held_labels = set()

    @property
    def newest_label(self):
        return next(reversed(self.backup_dates), None)

    def assert_safe_to_load(self, label, day):
        if label == self.newest_label:
            raise InvariantViolation(f"{day}: instructed to load {label}, which has the newest backup")
        if label in self.held_labels or (label.startswith("ARCHIVE") and label in self.backup_dates):
            raise InvariantViolation(f"{day}: instructed to load {label}, whose backup must be kept")
        if label in self.offsite_labels:
            raise InvariantViolation(f"{day}: instructed to load {label}, which is off-site")

    def write_medium(self, label, day):
        self.backup_dates.pop(label, None)
        self.backup_dates[label] = day

    def apply_trip_tasks(self, text):
        self.offsite_labels |= extract_trip_labels(text, "Send {} off-site", "Send off-site: {}")
        self.offsite_labels -= extract_trip_labels(text, "Bring {} back", "Bring back from off-site: {}")


@cache  # the simulations replay one calendar thousands of times
def extract_trip_labels(text, sentence_template, list_template):
    """Return the labels that `text` has in place of `{}`: one in `sentence_template`, or several in `list_template`."""
    label_lists = re.findall(list_template.format(r"((?:\S+, )*\S+)"), text)
    listed_labels = [label for label_list in label_lists for label in label_list.split(", ")]
    return frozenset([*re.findall(sentence_template.format(LABEL_PATTERN), text), *listed_labels])


def extract_html_text(html):
    return " ".join(unescape(re.sub("<.*?>", " ", re.sub("</?bdi>|<wbr>", "", html))).split())


def render_wall_calendar(harness, day):
    """Return the summary page's text and the cell text by date, for a calendar of ten weeks from `day`."""
    html = harness.run_with_now_option(
        f"{day}T08:00", "schedule", "--to", day + timedelta(weeks=10), "--format", "html"
    ).out
    cells = re.findall(r'(?s)<time datetime="(.*?)">\d+</time></div>(.*?)</td>', html)
    text_by_date = {
        date.fromisoformat(day): ("Load " if '"label"' in cell else "") + extract_html_text(cell) for day, cell in cells
    }
    return extract_html_text(html.split("<section")[1]), text_by_date


def extract_page_instructions(page, state="fresh"):
    """Return the text that `page` shows in `state`, without the header and the preview of the next day."""
    main_element = re.search(f'(?s)<main id="{state}".*?</main>', page)[0]
    return extract_html_text(re.sub(r'(?s)<header>.*?</header>|<p class="next">.*?</p>', "", main_element))


def extract_substitutes(summary_page):
    """Return the substitute labels that `summary_page` lists for when the administrator is unreachable."""
    match = re.search(
        r"cannot reach the administrator.* load the first of these that you can use: (.*?)\.", summary_page
    )
    return match[1].split(", ") if match else []
