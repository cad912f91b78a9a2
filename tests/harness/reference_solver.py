"""The recursive solution of the Tower of Hanoi, as a reference for the solver."""


def iter_reference_moves(disk_count, source_peg, target_peg, auxiliary_peg):
    if disk_count:
        yield from iter_reference_moves(disk_count - 1, source_peg, auxiliary_peg, target_peg)
        yield disk_count, source_peg, target_peg
        yield from iter_reference_moves(disk_count - 1, auxiliary_peg, target_peg, source_peg)
