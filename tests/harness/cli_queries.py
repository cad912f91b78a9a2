"""Values that tests of several modules extract from the output of the CLI."""

import re

# The warning about a config edit that would change past days has no code. This phrase identifies it.
UNAPPLIED_EDIT_PHRASE = "is not applied"


def get_trips(harness, first_date, last_date, now="01-05"):
    """Return each trip from `first_date` to `last_date`, as queried at `now`, in the form "MM-DD direction label"."""
    return [
        f"{day['date'][5:]} {direction} {label}"
        for day in harness.get_schedule_days(first_date, last_date, now)
        for direction in ("send", "recall")
        for label in day[direction]
    ]


def get_labels_in_doubt(harness, now):
    """Return the labels whose contents `media` reports as in doubt at `now`."""
    return {label for label, medium in harness.get_media_by_label(now).items() if medium["doubt"]}


def get_doubt_by_label(harness, now):
    """Return, for the label of each restore point at `now`, whether that restore point is in doubt."""
    points = harness.run_with_now_option(now, "restore-points", "--format", "json").json["points"]
    return {point["medium"]: point["doubt"] is not None for point in points}


def get_label_at_system_time(harness, now):
    """Return the label that `today` prints with the system time at `now`, or "" if it prints none."""
    return harness.run_with_system_time(now, "today", "--format", "label").out.strip()


def extract_change_table(message):
    """Return the text of the first [[change]] table in `message`."""
    return re.search(r"    \[\[change\]\]\n(    .*=.*\n)+", message)[0]
