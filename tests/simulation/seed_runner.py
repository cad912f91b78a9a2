"""Run one simulation for each seed of a range, and report all failing seeds together."""

from collections import Counter

import pytest

import hanoi_rotation


def assert_all_seeds_pass(run_simulation, directory, seed_count):
    """Call `run_simulation` for `seed_count` seeds, assert that none fails, and return their summed coverage.

    Each call receives a path under `directory` and the seed. The notes of a failure's exception are printed with it.
    """
    coverage, failures = Counter(), {}
    for seed in range(seed_count):
        try:
            coverage += run_simulation(directory / f"seed {seed}", seed)
        except (AssertionError, hanoi_rotation.HanoiError, pytest.fail.Exception) as error:
            failures[seed] = str(error).partition("\n")[0][:300]
            print(f"seed {seed}: {failures[seed]}", *getattr(error, "__notes__", ()), sep="\n  ", flush=True)
    print(f"{seed_count} simulations, {len(failures)} failed: {dict(coverage)}")
    assert failures == {}
    return coverage
