"""The standard recursive solver, with the same output as `solve`."""

import gc

gc.set_threshold(500_000)  # as the product does, before its imports

import sys


def move_tower(disk_count: int, source_peg: str, target_peg: str, auxiliary_peg: str) -> None:
    if disk_count:
        move_tower(disk_count - 1, source_peg, auxiliary_peg, target_peg)
        print(f"disk {disk_count}: {source_peg} -> {target_peg}")
        move_tower(disk_count - 1, auxiliary_peg, target_peg, source_peg)


move_tower(int(sys.argv[1]), "A", "C", "B")
gc.freeze()
