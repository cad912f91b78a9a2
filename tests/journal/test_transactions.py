"""A journal that is truncated anywhere in a transaction gives the state before it, or the state after it."""

import json
import shutil
import warnings
from itertools import accumulate, pairwise

import pytest
from harness.cli_harness import PROJECT_ROOT
from harness.cli_queries import UNAPPLIED_EDIT_PHRASE
from harness.markers import requires_programs

from hanoi_rotation.journal.journal_file import read_journal, serialize_record
from hanoi_rotation.persistence import rotation_store

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]
CONFIG_TABLES = """
[offsite]
media = ["D", "E"]
days = "Wed"
[[archive]]
every = "month"
reuse = false
media = ["M1", "M2"]
"""
REORDERED_MEDIA = list("BACDE")


@pytest.fixture
def appended_ranges(monkeypatch):
    """A list that collects the (start, end) byte offsets of each transaction that is appended to a journal."""
    byte_ranges, append_to_journal = [], rotation_store.append_to_journal

    def append_and_track_range(path, journal, records):
        new_journal = append_to_journal(path, journal, records)
        byte_ranges.append((len(journal.raw_bytes), len(new_journal.raw_bytes)))
        return new_journal

    monkeypatch.setattr(rotation_store, "append_to_journal", append_and_track_range)
    return byte_ranges


def run_command(harness, now, *arguments):
    """Run the CLI with `arguments` at the system time `now`, and assert that it exits with code 0."""
    result = harness.run_with_system_time(now, *arguments)
    assert result.code == 0, result.text


def get_query_results(harness, now):
    """Return the write decision, the days and the log at `now`, without writing the journal."""
    rotation = harness.load_rotation(now)
    exit_code_and_label = harness.get_due_label(now)
    return exit_code_and_label, list(rotation.schedule("2026-01-05", "2026-02-13")), rotation.log()


def read_records(harness):
    """Return the records in the journal of `harness`, serialized for comparison."""
    return list(map(serialize_record, read_journal(harness.journal).records))


def list_events(journal_bytes):
    """Return the event name of each line in `journal_bytes`."""
    return [json.loads(line)["event"] for line in journal_bytes.splitlines()]


def assert_transaction_is_atomic(harness, now, journal_bytes, start_offset, end_offset):
    """Assert that the transaction from `start_offset` to `end_offset` is read completely or not at all.

    `journal_bytes` is truncated at each record boundary and inside each record. Queries run at `now`.
    """
    harness.journal.write_bytes(journal_bytes[:start_offset])
    initial_records, initial_results = read_records(harness), get_query_results(harness, now)
    record_boundaries = list(
        accumulate(map(len, journal_bytes[start_offset:end_offset].splitlines(keepends=True)), initial=start_offset)
    )
    truncated_sizes = [
        size
        for line_start, line_end in pairwise(record_boundaries)
        for size in (line_start + 1, (line_start + line_end) // 2, line_end - 2, line_end - 1, line_end)
    ]
    *partial_sizes, size_without_newline, _ = truncated_sizes
    for size in partial_sizes:
        harness.journal.write_bytes(
            journal_bytes[:size] + b"\0" * (size % 2 * 9)
        )  # a power failure can leave NUL bytes
        with pytest.warns(match="unfinished transaction"):
            assert read_records(harness) == initial_records, size
    harness.journal.write_bytes(journal_bytes[: max(record_boundaries[-2], start_offset + 1)])
    assert get_query_results(harness, now) == initial_results

    harness.journal.write_bytes(journal_bytes[:end_offset])
    final_records = read_records(harness)
    harness.journal.write_bytes(journal_bytes[:size_without_newline])
    with warnings.catch_warnings(action="error"):
        assert read_records(harness) == final_records
    assert len(final_records) > len(initial_records)


def prepare_record(harness):
    """Return (system time, CLI arguments, expected events) for `record failed`."""
    return "02-02T21:00", ["record", "failed", "A"], {"assumed", "kept", "failed"}


def prepare_undo(harness):
    """Record a hold, and return (system time, CLI arguments, expected events) for its undo."""
    run_command(harness, "01-06T09:00", "record", "held", "C")
    return "01-12T09:00", ["record", "undo"], {"assumed", "undo"}


def prepare_edit(harness):
    """Add a closed day, and return (system time, CLI arguments, expected events) for applying that edit."""
    harness.write_config(CONFIG_TABLES, closed="[2026-02-02]")
    return "02-03T09:00", ["today"], {"assumed", "kept", "plan", "question"}


def prepare_trial_edit(harness):
    """Reorder the media, and return (system time, CLI arguments, expected events) for a trial period edit."""
    harness.write_config(CONFIG_TABLES, media=REORDERED_MEDIA)
    return "01-08T09:00", ["today"], {"plan", "newest", "doubted"}


def prepare_accept(harness):
    """Reorder the media, and return (system time, CLI arguments, expected events) for `accept`."""
    harness.write_config(CONFIG_TABLES, media=REORDERED_MEDIA)
    return "02-03T09:00", ["accept", "--yes", "--newest", "A"], {"plan", "archive", "kept", "newest"}


def prepare_revert(harness):
    """Apply and revert an edit, and return (system time, CLI arguments, expected events) for the revert."""
    run_command(harness.write_config(CONFIG_TABLES, closed="[2026-01-08]"), "01-08T09:00", "today")
    harness.write_config(CONFIG_TABLES)
    return "01-08T10:00", ["today"], {"void"}


def prepare_undo_ahead(harness):
    """Add future records, and return (system time, CLI arguments, expected events) for `undo --ahead`."""
    run_command(harness, "01-20T21:00", "record", "done")
    run_command(harness, "01-20T22:00", "record", "held", "C")
    return "01-08T09:00", ["record", "undo", "--ahead", "--yes"], {"void", "doubted", "newest", "held"}


def prepare_migration(harness):
    """Copy the format 5 fixture, and return (system time, CLI arguments, expected events) for its migration."""
    for suffix, path in ((".toml", harness.config), (".journal.jsonl", harness.journal)):
        shutil.copy(PROJECT_ROOT / "tests" / "fixtures" / f"version5{suffix}", path)
    return "04-01T09:00", ["today"], {"assumed", "kept", "plan"}


@pytest.mark.parametrize(
    "prepare_command",
    [
        *(prepare_record, prepare_undo, prepare_edit, prepare_trial_edit),
        *(prepare_accept, prepare_revert, prepare_undo_ahead, prepare_migration),
    ],
)
@pytest.mark.slow
def test_command_is_one_atomic_transaction_and_can_be_repeated(harness, appended_ranges, prepare_command):
    run_command(harness.write_config(CONFIG_TABLES), "01-05T08:00", "today")
    now, arguments, expected_events = prepare_command(harness)
    appended_ranges.clear()
    run_command(harness, now, *arguments)
    [(start_offset, end_offset)], journal_bytes = appended_ranges, harness.journal.read_bytes()
    assert expected_events <= set(list_events(journal_bytes[start_offset:]))
    expected_days = harness.get_schedule_days("01-05", "04-30", now)

    assert_transaction_is_atomic(harness, now, journal_bytes, start_offset, end_offset)

    harness.journal.write_bytes(journal_bytes[: end_offset - 2])
    run_command(harness, now, *arguments)
    assert list_events(harness.journal.read_bytes()) == list_events(journal_bytes)
    assert harness.get_schedule_days("01-05", "04-30", now) == expected_days


@pytest.mark.slow
@requires_programs("tar")
def test_each_transaction_of_run_is_atomic(backup_harness, appended_ranges):
    harness = backup_harness.harness
    appended_ranges.clear()
    assert backup_harness.run_program_backup("01-08", "C").code == 0
    journal_bytes = harness.journal.read_bytes()
    assert [
        list_events(journal_bytes[start_offset:end_offset])[-1] for start_offset, end_offset in appended_ranges
    ] == ["started", "done"]
    for start_offset, end_offset in appended_ranges:
        assert_transaction_is_atomic(harness, "01-08T21:00", journal_bytes, start_offset, end_offset)


@pytest.mark.slow
@requires_programs("tar")
def test_recover_is_one_atomic_transaction_and_can_be_repeated(backup_harness, appended_ranges):
    harness = backup_harness.harness
    outdated_journal_bytes = harness.journal.read_bytes()
    for day, label in [("01-07", "A"), ("01-08", "C")]:
        assert backup_harness.run_program_backup(day, label).code == 0
    harness.journal.write_bytes(outdated_journal_bytes)
    appended_ranges.clear()
    arguments = "01-09T09:00", "recover", "--mount", backup_harness.get_disk_path("C")
    run_command(harness, *arguments)
    [(start_offset, end_offset)], journal_bytes = appended_ranges, harness.journal.read_bytes()
    assert list_events(journal_bytes[start_offset:]).count("done") == 2

    assert_transaction_is_atomic(harness, "01-09T09:00", journal_bytes, start_offset, end_offset)

    harness.journal.write_bytes(journal_bytes[: end_offset - 2])
    run_command(harness, *arguments)
    assert list_events(harness.journal.read_bytes()) == list_events(journal_bytes)


def test_accept_that_is_truncated_after_its_plan_is_ignored(harness):
    harness.export_calendar().write_config(media=REORDERED_MEDIA)
    run_command(harness, "01-20T09:00", "accept", "--yes", "--newest", "A")
    journal_bytes = harness.journal.read_bytes()
    harness.journal.write_bytes(
        journal_bytes[: journal_bytes.index(b"\n", journal_bytes.rindex(b'"event":"plan"')) + 1]
    )
    result = harness.run_with_system_time("01-20T09:10", "today", "--loaded", "A")
    assert result.code == 3
    assert "unfinished transaction" in result.text
    assert UNAPPLIED_EDIT_PHRASE in result.text
