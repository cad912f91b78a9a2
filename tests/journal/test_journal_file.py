"""The journal file: record format, damaged lines, durability and concurrent writers."""

import json
import os
import random
import shutil
import subprocess
import sys
import time

import pytest
from harness.cli_harness import CLI_COMMAND, run_cli_subprocess

from hanoi_rotation.journal.journal_file import is_truncated_line

RECORD_FAILED_ARGUMENTS = ["record", "failed", "A", "--now", "2026-01-21T21:00", "--note"]
requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions or limits")


def get_notes(harness):
    """Return the `note` of each record that `log` lists for `harness`."""
    result = harness.run_with_now_option("01-22", "log", "--format", "json")
    assert result.code == 0, result.text
    return [record["note"] for record in result.json["records"]]


def test_record_is_flushed_to_disk(harness, monkeypatch):
    harness.record_after_backup_time("01-05", "done")
    flushed_stats = []
    monkeypatch.setattr("os.fsync", lambda descriptor: flushed_stats.append(os.fstat(descriptor)))
    harness.record_after_backup_time("01-06", "done")
    journal_stat = harness.journal.stat()
    assert (journal_stat.st_ino, journal_stat.st_size) in [
        (file_stat.st_ino, file_stat.st_size) for file_stat in flushed_stats
    ]


def test_record_with_day_after_its_timestamp_is_damaged(harness):
    harness.record_after_backup_time("01-05", "done")
    *previous_lines, done_line = harness.journal.read_text().splitlines(keepends=True)
    harness.journal.write_text("".join([*previous_lines, done_line.replace('"day":"2026', '"day":"2027')]))
    result = harness.run_with_now_option("01-06", "check")
    assert result.code == 3
    assert "line 2, is damaged" in result.out


def test_record_has_expected_keys_and_journal_is_append_only(harness, monkeypatch):
    monkeypatch.setenv("LOGNAME", "operator")
    harness.record_after_backup_time("01-07", "done", "--note", "two\nlines")
    initial_journal_bytes = harness.journal.read_bytes()
    assert json.loads(initial_journal_bytes.splitlines()[-1]) == {
        "version": 6,
        "id": harness.load_rotation("01-08").log()[0].id,
        "event": "done",
        "day": "2026-01-07",
        "number": 3,
        "medium": "A",
        "at": "2026-01-07T21:00:00+01:00",
        "by": "operator",
        "note": "two\nlines",
    }
    harness.record_event("01-08", "undo")
    assert harness.journal.read_bytes().startswith(initial_journal_bytes)


def test_query_with_now_option_writes_nothing(harness, tmp_path):
    for command in ("today", "schedule", "media", "log", "restore-points", "check"):
        harness.run_with_now_option("01-21", command)
    assert list(tmp_path.iterdir()) == [harness.config]


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        (b"not json\n", "is damaged"),
        (b"not json", "is damaged"),
        (b'{"version":1,"event":"done"\n', "is damaged"),
        (b'{"version":1,"event":"done","day":0,"at":"2026-01-08T21:00:00Z","by":"x","medium":"A"}\n', "day"),
        (
            b'{"version":1,"event":"done","day":"2026-01-08","at":"2026-01-08T21:00:00Z","by":"x"}\n',
            "medium: Field required",
        ),
        (
            b'{"version":1,"event":"lost","day":"2026-01-08","at":"2026-01-08T21:00:00Z","by":"\xe9","medium":"A"}\n',
            "UTF-8",
        ),
        (b'{"version":1,"event":"settings","day":"2026-01-08","at":"2026-01-08T21:00:00Z","by":"x"}\n', "first_number"),
        (b'{"version":7,"kind":"new"}\n', "format version 7"),
        (b'{"version":7,"event":"undo","day":"2026-01-08","at":"2026-01-08T21:00:00Z","by":"x"}\n', "Upgrade"),
    ],
)
def test_damaged_or_newer_line_is_reported_and_journal_is_unchanged(harness, line, expected_message):
    harness.record_after_backup_time("01-07", "done")
    damaged_bytes = harness.journal.read_bytes() + line
    harness.journal.write_bytes(damaged_bytes)
    for command in (["today"], ["record", "done"]):
        result = harness.run_with_now_option("01-08T21:00", *command)
        assert result.code == 2
        assert "line 5," in result.err
        assert expected_message in result.err
    assert harness.journal.read_bytes() == damaged_bytes


@pytest.mark.parametrize(
    "transform_bytes",
    [
        lambda journal_bytes: b"\xef\xbb\xbf" + journal_bytes.replace(b"\n", b"\r\n"),
        lambda journal_bytes: journal_bytes.rstrip(),
        lambda journal_bytes: journal_bytes.replace(b"\n", b"\n\n") + b"  ",
    ],
)
def test_bom_crlf_and_blank_lines_are_accepted(harness, transform_bytes):
    harness.record_after_backup_time("01-07", "done", "--note", "first")
    harness.journal.write_bytes(transform_bytes(harness.journal.read_bytes()))
    harness.record_after_backup_time("01-08", "done", "--note", "second")
    assert get_notes(harness) == ["first", "second"]


@pytest.mark.filterwarnings("ignore:.*unfinished transaction")
@pytest.mark.slow
def test_write_truncated_at_any_byte_leaves_journal_usable(harness):
    harness.record_after_backup_time("01-06", "done", "--note", "confirmed")
    initial_journal_bytes = harness.journal.read_bytes()
    harness.record_after_backup_time("01-08", "done", "--note", "coupé")
    final_journal_bytes = harness.journal.read_bytes()
    for size in range(len(initial_journal_bytes), len(final_journal_bytes) - 1):
        harness.journal.write_bytes(final_journal_bytes[:size] + b"\0" * (size % 2))
        harness.load_rotation("01-09").record("tested", "A", note="next")
        assert [entry.note for entry in harness.load_rotation("01-09").log()] == ["confirmed", "next"]


def test_missing_directory_is_not_treated_as_empty_journal(harness):
    result = harness.write_config(journal='"share/office.jsonl"').run_with_now_option("01-21", "today")
    assert result.code == 2
    assert str(harness.config.parent / "share") in result.err


@pytest.mark.slow
def test_concurrent_writers_lose_no_record(harness):
    writers = [
        subprocess.Popen([*CLI_COMMAND, *RECORD_FAILED_ARGUMENTS, str(writer_index)], stdout=subprocess.DEVNULL)
        for writer_index in range(20)
    ]
    assert [writer.wait() for writer in writers] == [0] * 20
    assert sorted(map(int, get_notes(harness))) == list(range(20))
    assert harness.journal.read_text().count('"assumed"') == 12


@pytest.mark.slow
def test_killed_writer_loses_no_confirmed_record(harness):
    writer_script = (
        "import hanoi_rotation, itertools, sys\n"
        "rotation = hanoi_rotation.load(now='2026-01-21T21:00')\n"
        "for n in itertools.count():\n"
        "    print(rotation.record('failed', 'A', note=f'{sys.argv[1]}.{n}').record.note, flush=True)"
    )
    confirmed_notes, rng = [], random.Random(0)
    for run_index in range(12):
        with subprocess.Popen(
            [sys.executable, "-c", writer_script, str(run_index)], stdout=subprocess.PIPE, text=True
        ) as writer:
            confirmed_notes.append(writer.stdout.readline().strip())
            time.sleep(rng.random() * 0.05)
            writer.kill()
            confirmed_notes += [line.strip() for line in writer.stdout if line.endswith("\n")]
        assert set(confirmed_notes) <= set(get_notes(harness))


@requires_posix
def test_failed_write_on_full_disk_leaves_journal_unchanged(harness):
    import resource

    harness.record_after_backup_time("01-06", "done", "--note", "kept")
    initial_journal_bytes = harness.journal.read_bytes()
    size_limit = len(initial_journal_bytes) + 200
    environment = {"PYTHONDONTWRITEBYTECODE": "1"}  # RLIMIT_FSIZE would truncate the .pyc files
    result = run_cli_subprocess(
        *RECORD_FAILED_ARGUMENTS,
        "lost",
        env=environment,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit)),
    )
    assert (result.code, result.out) == (2, "")
    assert "Cannot write" in result.err
    assert harness.journal.read_bytes() == initial_journal_bytes


@requires_posix
def test_append_preserves_inode_owner_and_mode(harness):
    harness.record_after_backup_time("01-06", "done")
    harness.journal.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(harness.journal, 1234, 1234)
    initial_stat = harness.journal.stat()
    harness.record_after_backup_time("01-07", "done")
    final_stat = harness.journal.stat()
    assert (final_stat.st_ino, final_stat.st_mode, final_stat.st_uid) == (
        initial_stat.st_ino,
        initial_stat.st_mode,
        initial_stat.st_uid,
    )
    assert final_stat.st_size > initial_stat.st_size


@requires_posix
@pytest.mark.slow
def test_read_only_directory_allows_queries_and_refuses_writes(harness, tmp_path):
    harness.record_after_backup_time("01-20", "done")
    # Root bypasses file permissions unless it drops CAP_DAC_OVERRIDE.
    setpriv_prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if setpriv_prefix and not shutil.which("setpriv"):
        pytest.skip("needs setpriv when run as root")
    (tmp_path / "config.journal.jsonl.lock").unlink()
    harness.journal.chmod(0o444)
    tmp_path.chmod(0o555)
    try:
        for command in (
            "today",
            "schedule",
            "media",
            "log",
            "restore-points",
            "check",
            "record done",
            "schedule -o a.ics",
        ):
            result = subprocess.run(
                [*setpriv_prefix, *CLI_COMMAND, "--now", "2026-01-21T21:00", *command.split()], capture_output=True
            )
            assert (result.returncode, b"Cannot write" in result.stderr) == (
                (2, True) if " " in command else (0, False)
            )
    finally:
        tmp_path.chmod(0o755)


def test_every_proper_prefix_of_line_is_truncated():
    line = r'{"version":5,"n":-1.5e3,"x":[true,null,{"note":"Grün 日本 \u00e9 \" \\"}]}'.encode()
    assert [length for length in range(1, len(line) + 1) if not is_truncated_line(line[:length])] == [len(line)]


@pytest.mark.parametrize(
    "line",
    [b'{"version":5 "a":1}', b'{"version":5,"a":1}x', b'{"version":5,"a":1,}', b'{"version":5,"a":"x,"b":"c"}', b"x"],
)
def test_line_with_syntax_error_is_not_truncated(line):
    assert not is_truncated_line(line)
