"""Config fragments and command arguments that tests of several modules use."""

SIX_LABELS = list("ABCDEF")
MONTH_LABELS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
MONTHLY_ARCHIVE_CONFIG = '[archive]\nevery = "month"\n'
TWO_LABEL_ARCHIVE_CONFIG = '[archive]\nevery = "month"\nmedia = ["M1", "M2"]\n'
TWO_TIER_CONFIG = f'[[archive]]\nevery = "month"\nmedia = {MONTH_LABELS}\n[[archive]]\nevery = "year"\n'
UNDO_AHEAD = ("record", "undo", "--ahead", "--yes")


def format_monthly_archive_config(labels):
    """Return a monthly [archive] table that reuses `labels`."""
    return f"{MONTHLY_ARCHIVE_CONFIG}media = {labels}\n"
