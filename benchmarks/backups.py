"""Compare `run --with` and `find` with the alternatives: `python benchmarks/backups.py [rounds] [benchmark...]`.

The benchmarks are tar, tar-without-sha, borg, restic, append, find and memory. They require Linux, those programs,
borgmatic, and 10 GB in the temporary directory.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from unittest import mock

from hanoi_rotation.system import disks

CLI_COMMAND = (sys.executable, "-m", "hanoi_rotation")
WITHOUT_SHA_INSTRUCTIONS = ":~0x20000000"  # for OpenSSL on x86: clears bit 29 of CPUID leaf 7
SOURCE_BYTES = 2 * 10**9
# This needs a new process, because OpenSSL reads OPENSSL_ia32cap only when it is loaded.
SHA256_SCRIPT = (
    "import hashlib, timeit; data = b'x' * 10**7;"
    f"print(timeit.timeit(lambda: hashlib.sha256(data), number={SOURCE_BYTES // 10**7}))"
)
# A child's ru_maxrss starts at its parent's size, so the peak is read from /proc.
PEAK_MEMORY_SCRIPT = (
    "import re, sys; from hanoi_rotation.cli.app import run_cli; assert run_cli(sys.argv[1:]) == 0;"
    r"print(int(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1]) // 1024)"
)


def run_process(*arguments, **environment_overrides):
    result = subprocess.run(
        list(map(str, arguments)), env=os.environ | environment_overrides, capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(f"{arguments} exited with {result.returncode}: {result.stderr}")
    return result.stdout


def measure_seconds(function):
    os.sync()
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def run_interleaved_benchmarks(round_count, benchmarks):
    """Run each of `benchmarks` `round_count` times, in alternating order, and return the timings of each round.

    Each benchmark returns a dictionary of seconds by name.
    """
    samples = [{} for _ in range(round_count)]
    for round_index, sample in enumerate(samples):
        for benchmark in benchmarks[:: (-1) ** round_index]:
            sample.update(benchmark())
    print(
        "  seconds:",
        ", ".join(f"{name} {statistics.median(timing[name] for timing in samples):.2f}" for name in samples[0]),
    )
    return samples


def print_ratios(name, ratios):
    ratios = sorted(ratios)
    print(f"  {name}: {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})", flush=True)


def make_source_tree(directory, file_count, total_bytes):
    """Create `file_count` files with log-normal sizes that sum to `total_bytes` in `directory`, and return it.

    Every second file is compressible.
    """
    rng = random.Random(1)
    weights = [rng.lognormvariate(0, 1.5) for _ in range(file_count)]
    bytes_per_weight = total_bytes / sum(weights)
    for index, weight in enumerate(weights):
        path, file_size = directory / str(index // 100) / f"{index}.dat", max(1, int(weight * bytes_per_weight))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(rng.randbytes(file_size) if index % 2 else rng.randbytes(file_size // 2).hex().encode())
        os.utime(path, (index, index))  # an old modification time is the slower case, because such files are sampled
    return directory


def flush_and_read_uncached(directory):
    os.sync()
    for path, _ in disks.iter_regular_files(directory):
        with Path(path).open("rb", buffering=0) as file:
            disks.drop_page_cache(file.fileno())
            while file.read(2**20):
                pass


class BenchmarkRotation:
    """A rotation of two disks, of which only A exists. The constructor backs up `source_directory` to A."""

    def __init__(self, directory, program, source_directory):
        self.disk_directory, self.day, self.program, self.source_directory = (
            directory / "disk",
            date(2027, 1, 1),
            program,
            source_directory,
        )
        self.disk_directory.mkdir(parents=True)
        self.config = directory / "config.toml"
        self.config.write_text('name = "bench"\nstart = 2027-01-01\ndays = "daily"\nmedia = ["A", "B"]\n')
        self.run_command("label", "A", "--mount", self.disk_directory, "--force")
        self.run_backup()

    def run_command(self, *arguments, launcher=CLI_COMMAND):
        return run_process(*launcher, "--config", self.config, *arguments, HANOI_ROTATION_NOW=f"{self.day}T20:00")

    def run_backup(self, launcher=CLI_COMMAND):
        return self.run_command(
            "run",
            "--mount",
            self.disk_directory,
            "--source",
            self.source_directory,
            "--with",
            self.program,
            launcher=launcher,
        )

    def time_full_backup(self):
        """Return the timing of a full backup that erases an existing backup."""
        self.day += timedelta(1)
        self.run_command("record", "done", "B")
        self.day += timedelta(1)
        return {"ours": measure_seconds(self.run_backup)}

    def time_append(self):
        self.day += timedelta(1)
        return {"ours": measure_seconds(self.run_backup)}


def run_bare_backup(program, disk_directory, source_directory):
    if program == "tar":
        run_process("tar", "-cf", disk_directory / "backup.tar", source_directory)
    elif program == "restic":
        run_process("restic", "-r", disk_directory / "r", "--no-cache", "init")
        run_process("restic", "-r", disk_directory / "r", "--no-cache", "backup", source_directory)
    else:
        run_process("borg", "init", "-e", "repokey", disk_directory / "r")
        run_process("borg", "create", f"{disk_directory / 'r'}::a", source_directory)


def time_baseline(work_directory, program, source_directory):
    """Return the seconds that `program` takes to back up `source_directory` into `work_directory`.

    The key "bare" is the program alone. The key "floor" includes an uncached read of its output. The key "deletion" is
    the deletion of that output, which is in neither.
    """
    disk_directory = Path(tempfile.mkdtemp(dir=work_directory))
    bare_seconds = measure_seconds(partial(run_bare_backup, program, disk_directory, source_directory))
    start = time.perf_counter()
    flush_and_read_uncached(disk_directory)
    floor_seconds = bare_seconds + time.perf_counter() - start
    deletion_seconds = measure_seconds(partial(shutil.rmtree, disk_directory))
    return {"bare": bare_seconds, "floor": floor_seconds, "deletion": deletion_seconds}


def time_sha256():
    """Return the seconds of SHA-256 for `SOURCE_BYTES` in memory. No backup with tar can take less."""
    return {"sha256": float(run_process(sys.executable, "-c", SHA256_SCRIPT))}


def run_borgmatic(disk_directory, source_directory, *actions):
    """Run borgmatic's `actions` from `source_directory` to `disk_directory`, with its `extract` check.

    If `actions` is empty, borgmatic runs its default actions.
    """
    config = {
        "location": {"source_directories": [str(source_directory)], "repositories": [str(disk_directory / "r")]},
        "retention": {"keep_within": "1y"},
        "consistency": {"checks": [{"name": "extract"}]},
    }
    (disk_directory / "borgmatic.yaml").write_text(json.dumps(config))
    if not (disk_directory / "r").exists():
        run_process("borg", "init", "-e", "repokey", disk_directory / "r")
    run_process("borgmatic", "-c", disk_directory / "borgmatic.yaml", *actions)


def time_borgmatic(work_directory, source_directory):
    with tempfile.TemporaryDirectory(dir=work_directory) as disk_directory:
        return {
            "borgmatic": measure_seconds(
                partial(run_borgmatic, Path(disk_directory), source_directory, "create", "check")
            )
        }


def benchmark_full_backups(work_directory, round_count, source_directory, program):
    benchmarks = [
        BenchmarkRotation(work_directory, program, source_directory).time_full_backup,
        partial(time_baseline, work_directory, program, source_directory),
    ]
    if program == "borg":
        benchmarks.append(partial(time_borgmatic, work_directory, source_directory))
    if program == "tar":
        benchmarks.append(time_sha256)
    samples = run_interleaved_benchmarks(round_count, benchmarks)
    print_ratios("ours / the floor", (sample["ours"] / sample["floor"] for sample in samples))
    print_ratios(
        "ours / the floor and the deletion of an old backup",
        (sample["ours"] / (sample["floor"] + sample["deletion"]) for sample in samples),
    )
    if program == "tar":
        print_ratios("SHA-256 alone / the floor", (sample["sha256"] / sample["floor"] for sample in samples))
    if program == "borg":
        overhead_ratios = (
            (sample["ours"] - sample["bare"]) / (sample["borgmatic"] - sample["bare"]) for sample in samples
        )
        print_ratios("what we add to bare borg / what borgmatic adds", overhead_ratios)


def benchmark_appends(work_directory, round_count, source_directory):
    rotation = BenchmarkRotation(work_directory / "ours", "borg", source_directory)
    run_borgmatic(work_directory, source_directory, "create")
    samples = run_interleaved_benchmarks(
        round_count,
        [
            rotation.time_append,
            lambda: {"borgmatic": measure_seconds(lambda: run_borgmatic(work_directory, source_directory))},
        ],
    )
    print_ratios(
        "a borg append of unchanged sources / borgmatic's night",
        (timing["ours"] / timing["borgmatic"] for timing in samples),
    )


def benchmark_find(work_directory, round_count):
    rotation = BenchmarkRotation(work_directory, "restic", make_source_tree(work_directory / "source", 200_000, 10**7))
    repository = next(rotation.disk_directory.glob("hanoi-rotation/*/repository"))
    run_process("restic", "-r", repository, "find", "warm the cache")
    for pattern in ("12345.dat", "*99*.dat"):
        product_command, baseline_command = (
            partial(rotation.run_command, "find", pattern),
            partial(run_process, "restic", "-r", repository, "find", pattern),
        )
        samples = run_interleaved_benchmarks(
            round_count,
            [
                lambda command=product_command: {"ours": measure_seconds(command)},
                lambda command=baseline_command: {"restic": measure_seconds(command)},
            ],
        )
        print_ratios(f"restic find / find {pattern}", (sample["restic"] / sample["ours"] for sample in samples))


def benchmark_memory(work_directory):
    rotation = BenchmarkRotation(work_directory, "tar", make_source_tree(work_directory / "source", 1_000_000, 10**7))
    rotation.day += timedelta(1)
    launcher = (sys.executable, "-c", PEAK_MEMORY_SCRIPT)
    print(f"  run, a million files: {rotation.run_backup(launcher).split()[-1]} MB")
    for arguments in (["12345.dat"], ["*"], ["*", "--format", "csv"]):
        peak_megabytes = rotation.run_command("find", *arguments, launcher=launcher).split()[-1]
        print(f"  find {' '.join(arguments)}: {peak_megabytes} MB")


def main():
    round_count = int(sys.argv[1]) if sys.argv[1:] else 3
    benchmark_names = sys.argv[2:] or ["tar", "tar-without-sha", "borg", "restic", "append", "find", "memory"]
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as home_directory:
        os.environ.update(RESTIC_PASSWORD="x", BORG_PASSPHRASE="x", HOME=home_directory)
        source_directory, work_directory = Path(home_directory, "source"), Path(home_directory, "work")
        if set(benchmark_names) - {"find", "memory"}:
            make_source_tree(source_directory, 40_000, SOURCE_BYTES)
        for benchmark_name in benchmark_names:
            print(benchmark_name)
            if benchmark_name == "append":
                benchmark_appends(work_directory, round_count, source_directory)
            elif benchmark_name == "find":
                benchmark_find(work_directory, round_count)
            elif benchmark_name == "memory":
                benchmark_memory(work_directory)
            elif benchmark_name == "tar-without-sha":
                with mock.patch.dict(os.environ, OPENSSL_ia32cap=WITHOUT_SHA_INSTRUCTIONS):
                    benchmark_full_backups(work_directory, round_count, source_directory, "tar")
            else:
                benchmark_full_backups(work_directory, round_count, source_directory, benchmark_name)
            shutil.rmtree(work_directory)


if __name__ == "__main__":
    main()
