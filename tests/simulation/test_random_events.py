"""Random combinations of all keys, events and commands, checked against `GroundTruth`.

EVENT_SIMULATION_COUNT sets the number of simulations. Each has 100 days.
"""

import json
import os
from collections import Counter

import pytest
from simulation.admin_actor import ARCHIVE_SETTINGS, HOLIDAY_SETTINGS, MEDIA_LAYOUTS, WEEKDAY_SETTINGS
from simulation.ground_truth import DAY, START, GroundTruth
from simulation.job_actors import CustomCommandActor, TarBackupActor
from simulation.simulation_driver import SimulationDriver

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"),
    pytest.mark.usefixtures("no_fsync"),
]
SIMULATION_COUNT = int(os.environ.get("EVENT_SIMULATION_COUNT", "24"))
BATCH_SIZE = 3
EXPECTED_COVERAGE = {
    *("started", "done", "failed", "missed", "lost", "held", "released", "replaced", "tested", "undo", "late"),
    "blank",
    *("closed", "open", "holidays", "timezone", "backup_at", "day_starts", "offsite", "change", "track_from", "id"),
    *("make_renumbering_edit", "rename_config", "simulate_fast_clock", "simulate_slow_clock"),
    *("restored", "accept", "hint"),
    *("label", "run", "append", "recover", "overdue", "postpone", "language"),
    *(
        "policy",
        "audit_previous_day",
        "external medium",
        "reused",
        "with",
        "bad option",
        "shrunk",
        "allow_shrink",
        "restore",
    ),
    *("make_and_revert_edit", "preview_config_copy", "resolved edit", "trial", "ahead", "question"),
}


def run_simulation(directory, seed):
    config_values = {
        "media": MEDIA_LAYOUTS[seed // 6 % len(MEDIA_LAYOUTS)],
        "days": WEEKDAY_SETTINGS[seed % 7 % len(WEEKDAY_SETTINGS)],
        "archive": ARCHIVE_SETTINGS[seed % 13 % len(ARCHIVE_SETTINGS)],
        "holidays": HOLIDAY_SETTINGS[seed % 11 % len(HOLIDAY_SETTINGS)],
        "postpone": seed % 7 < 4,
        **({"track_from": START} if seed % 3 == 1 else {}),
        **({"id": "the-office"} if seed % 4 < 2 else {}),
    }
    directory.mkdir()
    ground_truth = GroundTruth(directory, seed, config_values)
    job_actor = (
        (TarBackupActor if seed % 24 in (8, 17) else CustomCommandActor)(ground_truth, or_append=seed % 12 > 3)
        if seed % 3 == 2
        else None
    )
    driver = SimulationDriver(ground_truth, follows_calendar=seed % 2, job_actor=job_actor)
    for _ in range(100):
        driver.simulate_day()
        ground_truth.day += DAY
    return ground_truth.coverage


@pytest.mark.parametrize("first_seed", range(0, SIMULATION_COUNT, BATCH_SIZE))
def test_invariants_hold_under_random_events(tmp_path, tmp_path_factory, monkeypatch, worker_id, first_seed):
    monkeypatch.setenv("HANOI_ROTATION_NOW", "")  # registers the variable for restoration
    coverage = sum(
        (run_simulation(tmp_path / f"seed {seed}", seed) for seed in range(first_seed, first_seed + BATCH_SIZE)),
        Counter(),
    )
    # The batches run in several processes. The last to finish asserts that their combined coverage is complete.
    base_directory = tmp_path_factory.getbasetemp()
    coverage_path = (base_directory if worker_id == "master" else base_directory.parent) / "coverage"
    with coverage_path.open("a") as file:
        print(json.dumps(list(coverage)), file=file)
    batches = list(map(json.loads, coverage_path.read_text().splitlines()))
    assert len(batches) * BATCH_SIZE < SIMULATION_COUNT or EXPECTED_COVERAGE.difference(*batches) == set()
