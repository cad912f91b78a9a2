"""Time every command and the Python API against its baseline: `python benchmarks/run.py [rounds]`."""

import compileall
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from recovery import compare_recovery_strategies
from rotations import NOW, make_rotation

import hanoi_rotation

TODAY = date(2027, 1, 4)
BASELINE_DIRECTORY = Path(__file__).parent / "baselines"
CLI_COMMAND = (sys.executable, "-m", "hanoi_rotation")
# These variables would add bytecode compilation and unbuffered writes, which normal use does not have.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
}
ENVIRONMENT["HANOI_ROTATION_NOW"] = str(NOW)
ROUND_COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 15
PRECISE_ROUND_COUNT = 6 * ROUND_COUNT  # for ratios that are within measurement noise of their targets
Timer = Callable[[], float]


def make_process_timer(*command: object, journal_to_reset: Path | None = None) -> Timer:
    """Return a timer for `command`, with stdout in a file. Each run's records are removed from `journal_to_reset`."""

    def time_process() -> float:
        journal_size = journal_to_reset.stat().st_size if journal_to_reset else 0
        with tempfile.TemporaryFile() as output_file:
            start = time.perf_counter()
            result = subprocess.run(
                list(map(str, command)), stdout=output_file, stderr=subprocess.PIPE, env=ENVIRONMENT
            )
            seconds = time.perf_counter() - start
        if result.returncode:
            sys.exit(f"{command} exited with {result.returncode}: {result.stderr.decode()}")
        if journal_to_reset:
            os.truncate(journal_to_reset, journal_size)
        return seconds

    return time_process


def make_command_timer(config: Path, *arguments: object, should_reset_journal: bool = False) -> Timer:
    """Return a timer for the CLI with `config` and `arguments`.

    The journal is reset after each run of `record` or `run`, and of any command if `should_reset_journal` is true.
    """
    journal = (
        config.with_suffix(".journal.jsonl") if should_reset_journal or {"record", "run"} & set(arguments) else None
    )
    return make_process_timer(*CLI_COMMAND, "--config", config, *arguments, journal_to_reset=journal)


def make_custom_backup_timer(config: Path) -> Timer:
    """Return a timer for `run -- cp` with `config`, onto a disk that has the previous day's journal copy."""
    rotation = hanoi_rotation.load(config, now=NOW)
    disk = config.with_suffix(".disk")
    disk.mkdir()
    rotation.label(rotation.today().medium, disk, force=True)
    time_command = make_command_timer(config, "run", "--mount", disk, "--", "cp", config, disk / "backup")

    def time_backup() -> float:
        shutil.copy(config, disk / "hanoi-rotation" / "config.toml")
        shutil.copy(rotation.journal_path, disk / "hanoi-rotation" / "journal.jsonl")
        os.sync()
        return time_command()

    return time_backup


def make_api_timer(config: Path, api_function: Callable[[hanoi_rotation.Rotation], object]) -> Timer:
    """Return a timer that loads `config` and passes the rotation to `api_function`."""

    def time_call() -> float:
        start = time.perf_counter()
        api_function(hanoi_rotation.load(config, now=NOW))
        return time.perf_counter() - start

    return time_call


def compare_timers(name: str, product_timer: Timer, baseline_timer: Timer, round_count: int = ROUND_COUNT) -> None:
    """Run `product_timer` and `baseline_timer` alternately `round_count` times, and print the medians as `name`.

    The output has the median time of each timer and the median ratio.
    """
    timing_pairs = [(product_timer(), baseline_timer()) for _ in range(round_count + 1)][1:]
    ratio = statistics.median(product_seconds / baseline_seconds for product_seconds, baseline_seconds in timing_pairs)
    formatted_times = "".join(
        f"{statistics.median(samples) * 1000:>8.0f} ms" for samples in zip(*timing_pairs, strict=True)
    )
    print(f"{name:<70}{formatted_times}{ratio:>7.2f}", flush=True)


def measure_peak_megabytes(*arguments: object) -> float:
    """Return the peak memory of the CLI with `arguments`, in megabytes.

    A small intermediate process measures it, because a child inherits its parent's peak.
    """
    script = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], capture_output=True, check=True);"
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak_rss = subprocess.check_output(
        [sys.executable, "-c", script, *CLI_COMMAND, *map(str, arguments)], env=ENVIRONMENT
    )
    return int(peak_rss) / (2**20 if sys.platform == "darwin" else 2**10)


def benchmark_daily_commands(directory: Path) -> None:
    baseline_timer = make_process_timer(sys.executable, BASELINE_DIRECTORY / "floor.py")
    unrecorded_config = make_rotation(directory, 1)
    compare_timers(
        "today, 1 year old / the libraries' floor",
        make_command_timer(unrecorded_config, "today"),
        baseline_timer,
        PRECISE_ROUND_COUNT,
    )
    short_config, long_config = (make_rotation(directory, years, include_records=True) for years in (1, 30))
    compare_timers(
        "today, 1 year of records / the floor",
        make_command_timer(short_config, "today"),
        baseline_timer,
        PRECISE_ROUND_COUNT,
    )
    compare_timers(
        "today, 99 years old, no records / the floor",
        make_command_timer(make_rotation(directory, 99), "today"),
        baseline_timer,
    )
    for name in ("today", "restore-points", "check", "media", "record", "log"):
        arguments = [name, "done"] if name == "record" else [name]
        compare_timers(
            f"{name}, 30 years of records / 1 year",
            make_command_timer(long_config, *arguments),
            make_command_timer(short_config, *arguments),
        )
    for years, config in ((1, short_config), (30, long_config)):
        compare_timers(
            f"run -- cp, {years} years of records / today",
            make_custom_backup_timer(config),
            make_command_timer(config, "today"),
        )
    short_full_config, long_full_config = (
        make_rotation(directory, years, include_records=True, include_offsite_and_archives=True) for years in (1, 30)
    )
    compare_timers(
        "today, the same with off-site and archives",
        make_command_timer(long_full_config, "today"),
        make_command_timer(short_full_config, "today"),
    )
    compare_timers("today, 30 years of records / the floor", make_command_timer(long_config, "today"), baseline_timer)
    for name in ("today", "restore_points", "check", "media"):
        api_function = getattr(hanoi_rotation.Rotation, name)
        compare_timers(
            f"API load().{name}(), 30 years of records / 1 year",
            make_api_timer(long_config, api_function),
            make_api_timer(short_config, api_function),
        )

    def time_init(*options: str) -> float:
        for file in directory.glob("new.*"):
            file.unlink()
        return make_process_timer(*CLI_COMMAND, "--now", TODAY, "init", "--config", directory / "new.toml", *options)()

    compare_timers("init / the floor", partial(time_init, "--holidays", "DE-BY"), baseline_timer)
    for retention_options in ("--keep 90d", "--keep 7y", "--keep 7y --gap 35d --holidays DE-BY --days daily"):
        compare_timers(
            f"size {retention_options} / the floor",
            make_process_timer(*CLI_COMMAND, "--now", TODAY, "size", *retention_options.split()),
            baseline_timer,
        )
        compare_timers(
            f"init {retention_options} / the floor", partial(time_init, *retention_options.split()), baseline_timer
        )


def benchmark_other_commands(directory: Path) -> None:
    """Time the remaining commands and API calls in `directory`, with 30 years of records against one year."""
    configs = [make_rotation(directory / "rest", years, include_records=True) for years in (30, 1)]
    for config in configs:
        config.write_text(config.read_text() + '[policy]\nkeep = "50d"\ngap = "70d"\nnewest = "1w"\n')
        make_custom_backup_timer(config)()

    def time_config_edit(config: Path) -> float:
        text = config.read_text()
        config.write_text(f"closed = [{NOW.date() + timedelta(9)}]\n{text}")
        try:
            return make_command_timer(config, "today", should_reset_journal=True)()
        finally:
            config.write_text(text)

    def time_recover(config: Path) -> float:
        with tempfile.TemporaryDirectory() as new_directory:
            return make_command_timer(
                Path(new_directory, "config.toml"), "recover", "--mount", config.with_suffix(".disk")
            )()

    def time_command_with_disk(config: Path, *arguments: object) -> float:
        return make_command_timer(config, *arguments, "--mount", config.with_suffix(".disk"))()

    def time_command(config: Path, *arguments: object) -> float:
        return make_command_timer(config, *arguments)()

    past_day = NOW.date() - timedelta(300)
    timers: dict[str, Callable[[Path], float]] = {
        "today, noting an edit": time_config_edit,
        "recover": time_recover,
        "label": lambda config: time_command_with_disk(
            config, "label", hanoi_rotation.load(config, now=NOW).today().medium, "--force"
        ),
        "today --mount": lambda config: time_command_with_disk(config, "today"),
        "today as a page": lambda config: time_command(config, "today", "--format", "html"),
        "accept": lambda config: time_command(config, "accept"),
        "check, with a policy": lambda config: time_command(config, "check", "--format", "prometheus"),
        "schedule, with a policy": lambda config: time_command(config, "schedule"),
        "restore-points --on a past day": lambda config: time_command(config, "restore-points", "--on", past_day),
        "log --from": lambda config: time_command(config, "log", "--from", past_day),
        "API load().page()": lambda config: make_api_timer(config, hanoi_rotation.Rotation.page)(),
        "API load().accept()": lambda config: make_api_timer(config, hanoi_rotation.Rotation.accept)(),
        "API load().may_write()": lambda config: make_api_timer(config, hanoi_rotation.Rotation.may_write)(),
    }
    for name, timer in timers.items():
        compare_timers(
            f"{name}, 30 years of records / 1 year", *(partial(timer, config) for config in configs), round_count=5
        )


def benchmark_ics_export(directory: Path) -> None:
    config, events_path, end = (
        make_rotation(directory / "ics", 0),
        directory / "events.json",
        date(NOW.year + 9, 12, 31),
    )
    hanoi_rotation.load(config, now=NOW).save(events_path, end=end)
    product_timer = make_command_timer(config, "schedule", "--to", end, "--format", "ics")
    baseline_timer = make_process_timer(sys.executable, BASELINE_DIRECTORY / "plain_ics.py", events_path)
    compare_timers(
        "schedule ics, 10 years / a plain icalendar script", product_timer, baseline_timer, PRECISE_ROUND_COUNT
    )


def benchmark_offsite_trips(directory: Path) -> None:
    """Time schedule exports of rotations in `directory` in which all but the first three media are sent offsite."""

    def make_export_timer(media_count: int, years: int, courier_setting: str = "") -> Timer:
        labels = [f"T{number}" for number in range(media_count)]
        config = Path(tempfile.mkdtemp(dir=directory), "config.toml")
        pools = [*labels[:4], labels[4:]]
        config.write_text(
            f"name = 'bench'\nstart = {NOW.date()}\nmedia = {pools}\n[offsite]\nmedia = {labels[3:]}\n{courier_setting}"
        )
        return make_command_timer(config, "schedule", "--to", date(NOW.year + years - 1, 12, 31), "--format", "csv")

    wednesday_setting = 'days = "Wed"'
    compare_timers(
        "schedule csv, 10 years, with a courier / without",
        make_export_timer(8, 10, wednesday_setting),
        make_export_timer(8, 10),
    )
    for name, courier_setting in (("no courier", ""), ("a courier", wednesday_setting)):
        large_timer, small_timer = (
            make_export_timer(1000, 100, courier_setting),
            make_export_timer(5, 100, courier_setting),
        )
        compare_timers(f"schedule csv, 100 years, {name}, 1,000 media / 5 media", large_timer, small_timer)


def benchmark_reports(directory: Path) -> None:
    """Time `trips`, `log --medium` and `media --on` against `today`, on rotations in `directory` that have trips."""
    past_day = NOW.date() - timedelta(30)
    reports: dict[str, Callable[[hanoi_rotation.Rotation], object]] = {
        "trips": hanoi_rotation.Rotation.list_trips,
        "log --medium D": partial(hanoi_rotation.Rotation.log, medium="D"),
        f"media --on {past_day}": partial(hanoi_rotation.Rotation.media, on=past_day),
    }
    for years in (1, 30):
        config = make_rotation(directory / "reports", years, include_records=True, include_offsite_and_archives=True)
        for command_line, api_function in reports.items():
            compare_timers(
                f"{command_line}, {years} years of records / today",
                make_command_timer(config, *command_line.split()),
                make_command_timer(config, "today"),
            )
            compare_timers(
                "    the same through the API",
                make_api_timer(config, api_function),
                make_api_timer(config, hanoi_rotation.Rotation.today),
            )


def benchmark_receipts_and_calendars(directory: Path) -> None:
    """Time `record` with its receipt, and the wall calendar with monthly archives, on rotations in `directory`."""
    today_timer = make_command_timer(make_rotation(directory, 1, include_records=True), "today")
    record_held_timer = make_command_timer(make_rotation(directory, 10, include_records=True), "record", "held", "C")
    compare_timers(
        "record held, 10 years of records / today, 1 year", record_held_timer, today_timer, PRECISE_ROUND_COUNT
    )
    config = make_rotation(directory, 0, include_offsite_and_archives=True)

    def make_calendar_timer(years: int) -> Timer:
        return make_command_timer(config, "schedule", "--to", date(NOW.year + years - 1, 12, 31), "--format", "html")

    today_timer = make_command_timer(config, "today")
    compare_timers(
        "wall calendar with archives, 1 year / today", make_calendar_timer(1), today_timer, PRECISE_ROUND_COUNT
    )
    compare_timers("the same, 100 years / 10 years", make_calendar_timer(100), make_calendar_timer(10), round_count=5)


def benchmark_puzzle() -> None:
    textbook_timer = make_process_timer(sys.executable, BASELINE_DIRECTORY / "textbook.py", 22)
    compare_timers(
        "the textbook recursion / solve 22",
        textbook_timer,
        make_process_timer(*CLI_COMMAND, "solve", 22),
        PRECISE_ROUND_COUNT,
    )


def benchmark_exports(directory: Path) -> None:
    config = make_rotation(directory, 0)
    end_dates = {years: date(NOW.year + years - 1, 12, 31) for years in (10, 100)}

    def make_schedule_timer(format: str, years: int) -> Timer:
        return make_command_timer(config, "schedule", "--to", end_dates[years], "--format", format)

    for format in ("table", "csv", "json"):
        compare_timers(
            f"schedule {format}, 10 years / today", make_schedule_timer(format, 10), make_command_timer(config, "today")
        )
    german_config = directory / "german.toml"
    german_config.write_text('language = "de"\n' + config.read_text())
    shutil.copy(config.with_suffix(".journal.jsonl"), german_config.with_suffix(".journal.jsonl"))
    for format in ("ics", "html"):
        german_timer = make_command_timer(german_config, "schedule", "--to", end_dates[10], "--format", format)
        compare_timers(
            f"schedule {format}, 10 years, in German / in English", german_timer, make_schedule_timer(format, 10)
        )
    for format in ("table", "csv", "json", "ics", "html"):
        compare_timers(
            f"schedule {format}, 100 years / 10 years",
            make_schedule_timer(format, 100),
            make_schedule_timer(format, 10),
            round_count=5,
        )
        if sys.platform != "win32":
            options = "--to", end_dates[100], "--format", format, "-o", directory / "out"
            peak_megabytes = measure_peak_megabytes("--config", config, "--now", NOW, "schedule", *options)
            print(f"    peak memory {peak_megabytes:.0f} MB")
    for format in ("csv", "ics"):
        export_function = partial(hanoi_rotation.Rotation.export, format=format)
        large_timer, small_timer = (
            make_api_timer(config, partial(export_function, end=end_dates[years])) for years in (100, 10)
        )
        compare_timers(f"API load().export({format!r}), 100 years / 10 years", large_timer, small_timer, round_count=5)


def main() -> None:
    warnings.simplefilter("ignore", hanoi_rotation.RotationWarning)
    compileall.compile_dir(Path(hanoi_rotation.__file__).parent, quiet=1)
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
    with tempfile.TemporaryDirectory() as directory:
        benchmark_daily_commands(Path(directory))
        benchmark_other_commands(Path(directory))
        benchmark_ics_export(Path(directory))
        benchmark_exports(Path(directory))
        benchmark_offsite_trips(Path(directory))
        benchmark_reports(Path(directory))
        benchmark_receipts_and_calendars(Path(directory, "replies"))
        benchmark_puzzle()
        compare_recovery_strategies(Path(directory))


if __name__ == "__main__":
    main()
