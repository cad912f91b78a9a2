"""Benchmark rotations of any age: 8 media, a daily backup, Bavarian holidays."""

import os
from datetime import datetime, time, timedelta
from pathlib import Path
from unittest import mock

import hanoi_rotation
from hanoi_rotation.core.model.records import (
    ClosedRecord,
    DoneRecord,
    FileStats,
    RecordOrigin,
    StartedRecord,
    assign_unique_id,
)
from hanoi_rotation.journal.journal_file import append_to_journal, read_journal

NOW = datetime(2070, 1, 2, 21)
SOURCES = {"/srv": FileStats(40_000, 2 * 10**9)}
DONE_RECORD_FIELDS = {
    "mount_point": "/mnt/backup",
    "copied_record_id": "00000000",
    "size": 10**9,
    "used_bytes": 10**9,
    "capacity": 10**12,
    "program": "restic",
    "sources": SOURCES,
    "total": SOURCES["/srv"],
    "non_destructive": True,
    "directory": "2070-01-01-0d4cbb29",
    "backup_name": "2070-01-01-0d4cbb29",
}
MEDIA = list("ABCDEFGH")


def make_rotation(
    directory: Path, age_years: int, include_records: bool = False, include_offsite_and_archives: bool = False
) -> Path:
    """Write a config in `directory` that started `age_years` before `NOW`, and return its path.

    If `include_records` is true, each backup day has the two journal records that `run --with` writes. If
    `include_offsite_and_archives` is true, the config has offsite media and monthly archives.
    """
    start = NOW.date().replace(year=NOW.year - age_years)
    directory.mkdir(exist_ok=True)
    config = directory / f"{age_years}-{include_records}-{include_offsite_and_archives}.toml"
    text = (
        f'name = "bench"\nid = "{config.stem}"\nstart = {start}\nmedia = {MEDIA}\ndays = "daily"\nholidays = "DE-BY"\n'
    )
    text += 'timezone = "Europe/Berlin"\n'
    if include_offsite_and_archives:
        text += '[offsite]\nmedia = ["D", "E"]\n[archive]\nevery = "month"\n'
    config.write_text(text)
    with mock.patch.dict(os.environ, HANOI_ROTATION_NOW=f"{start}T09:00"):
        rotation = hanoi_rotation.load(config)
        rotation.today()
        days = list(rotation.schedule(start, NOW.date() - timedelta(1))) if include_records else []
    # Append in one batch: recording each day separately would replay the journal ten thousand times.
    records, used_ids = [], set()
    for day in days:
        fields = RecordOrigin(datetime.combine(day.date, time(21)).astimezone(), "backup").build_common_fields(
            day.date, day.number
        )
        if day.medium:
            records += [StartedRecord(**fields, medium=day.medium, non_destructive=True, by_run=True)]
            records += [DoneRecord(**fields, medium=day.medium, **DONE_RECORD_FIELDS)]
        else:
            records.append(ClosedRecord(**fields | {"note": day.closure}))
    append_to_journal(
        rotation.journal_path,
        read_journal(rotation.journal_path),
        [assign_unique_id(record, used_ids) for record in records],
    )
    return config
