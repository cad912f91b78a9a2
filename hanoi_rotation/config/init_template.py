"""The commented config that `init` writes."""

from collections.abc import Mapping
from typing import Any

from dateutil.relativedelta import relativedelta

from hanoi_rotation.core.model.settings import to_toml

CONFIG_TEMPLATE = """\
# A Tower of Hanoi backup rotation, for hanoi-rotation.

# Calendar apps recognise the events by this name, so do not change it after you have imported them.
{name}
{journal}

# Once the media are in use, do not edit these. Add a [[change]] instead, as shown at the end of this file.
{start}
{media}
{days}
{first_number}

# Days without a backup.
{holidays}
{holiday_categories}
# postpone = true  # make a closed day's backup on the next working day
# closed = [{{ from = "12-24", to = "01-01", name = "Winter" }}, {year}-12-23]  # without a year: every year
# open = [{year}-12-28]  # make a backup on these days too: a holiday, a closed day or a day off

{language}
# week_starts = "Sun"  # on the wall calendar; by default as in the country of `holidays`
{timezone}
{backup_at}
# day_starts = "06:00"  # a time before this belongs to the day before
{remind_at}

# max_writes = 200  # warn when a medium has been written this many times
{track_from}
# [offsite]
# media = {rarest}  # these go off-site after their backup
# recall_days = 1  # and come back this many open days before they are needed
# days = "Wed"  # if a courier only comes on some days

{policy}  # `check` warns when one of these is not met
{keep}  # you can always go back this far, once every medium has been used
{gap}  # within that time, restore points are no further apart than this
# newest = "1w"  # the newest backup is no older than this
# offsite = "1y"  # the newest off-site backup is no older than this
# tested = "90d"  # a restore was tested within this time

{monthly}# [[archive]]  # a new medium at the end of each period, kept for ever; to add this later, use a [[change]]
# every = "year"  # or "month" or "quarter"
# media = ["000101L8", "000102L8"]  # if the media have their labels already
# reuse = false  # use each of them once

# [[change]]  # new values from this date on, for media, days, archive, postpone or the holidays
# from = {later}
# days = "Mon-Sat"
"""
NO_JOURNAL_LINE = "journal = false  # only a calendar; delete this line to record backups, or to use `run`"
TRACK_FROM_TEMPLATE = (
    "# track_from = {}  # if you record every backup: from this date, a day with no record counts as missed\n"
)
MONTHLY_ARCHIVE_TEMPLATE = """\
[[archive]]  # one of these media is written at the end of each month, in turn
every = "month"
media = {}

"""
# For each key that an option can set: an example to show if it is not set, and its comment.
EXAMPLES_AND_COMMENTS: dict[str, tuple[object, str]] = {
    "name": ("", ""),
    "start": ("", ""),
    "media": ("", "the first is used most often"),
    "days": ("", 'or "daily", "Mon, Thu", "FREQ=MONTHLY;BYDAY=-1FR"'),
    "holidays": ("DE-BY", "country, or country-subdivision"),
    "holiday_categories": (["public"], "further kinds of holiday, such as catholic or bank"),
    "language": ("de", "for the calendars and `today`: en, de, fr, es or ja"),
    "first_number": (1, "to continue an existing rotation; 0 starts on the last medium"),
    "timezone": ("Europe/Berlin", ""),
    "backup_at": ("", 'when the backup job runs; "02:00" is the night after the medium was loaded'),
    "remind_at": ("16:30", "an alarm in the exported calendar"),
}


def render_initial_config(config_values: Mapping[str, Any]) -> str:
    """Return the text of a new config with `config_values`. An unset key is a comment with an example.

    `config_values` has config keys and two additional keys: `archives` is the labels of the monthly archives, and
    `policy` has the attributes `keep` and `gap`. Without an `id`, the config has no journal.
    """
    start, archive_labels, policy = config_values["start"], config_values.get("archives"), config_values.get("policy")
    has_journal = "id" in config_values
    return CONFIG_TEMPLATE.format(
        **{key: _format_key_line(key, config_values.get(key)) for key in EXAMPLES_AND_COMMENTS},
        journal=f"id = {to_toml(config_values['id'])}  # ties this config to its journal"
        if has_journal
        else NO_JOURNAL_LINE,
        track_from=TRACK_FROM_TEMPLATE.format(start) if has_journal else "",
        year=start.year,
        rarest=to_toml([pool[-1] for pool in config_values["media"][-2:]]),
        later=start + relativedelta(years=1),
        monthly=MONTHLY_ARCHIVE_TEMPLATE.format(to_toml(archive_labels)) if archive_labels else "",
        policy="[policy]" if policy else "# [policy]",
        keep=f"keep = {to_toml(policy.keep)}" if policy else '# keep = "90d"',
        gap=f"gap = {to_toml(policy.gap)}" if policy and policy.gap else '# gap = "1y"',
    )


def _format_key_line(key: str, value: object) -> str:
    example_value, comment = EXAMPLES_AND_COMMENTS[key]
    line = f"# {key} = {to_toml(example_value)}" if value is None else f"{key} = {to_toml(value)}"
    return f"{line}  # {comment}" if comment else line
