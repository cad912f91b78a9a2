"""Builds an `Inventory` from a short description, for direct tests of the engine."""

from datetime import UTC, datetime

from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.model.records import (
    DoneRecord,
    ErasedRecord,
    HeldRecord,
    LostRecord,
    ReleasedRecord,
    ReplacedRecord,
    Status,
)


def build_common_fields(day_of_month):
    """Return the common fields of a record on `day_of_month` in January 2026. Its id is `day_of_month`."""
    timestamp = datetime(2026, 1, day_of_month, 21, tzinfo=UTC)
    return {"id": str(day_of_month), "day": timestamp.date(), "at": timestamp, "by": "root"}


def apply_operation(inventory, day_of_month, operation):
    """Apply `operation`, such as "done A" or "replaced A A2", to `inventory` on `day_of_month` in January 2026."""
    fields = build_common_fields(day_of_month)
    match operation.split():
        case ["done", label]:
            inventory.apply_full_backup(label, fields["day"], Status.DONE, DoneRecord(**fields, medium=label))
        case ["assumed" | "planned" | "started" | "failed" as status, label]:
            inventory.apply_full_backup(label, fields["day"], Status(status))
        case ["append", label]:
            inventory.append_backup(DoneRecord(**fields, medium=label, append=True))
        case ["erased", label, *record_ids]:
            inventory.erase_backups(ErasedRecord(**fields, medium=label, backups=tuple(record_ids)))
        case ["held", *labels]:
            inventory.apply_state_record(HeldRecord(**fields, media=tuple(labels)))
        case ["released", *labels]:
            inventory.apply_state_record(ReleasedRecord(**fields, media=tuple(labels)))
        case ["lost", label]:
            inventory.apply_state_record(LostRecord(**fields, medium=label))
        case ["replaced", label]:
            inventory.apply_state_record(ReplacedRecord(**fields, medium=label))
        case ["replaced", label, new_label]:
            inventory.apply_state_record(ReplacedRecord(**fields, medium=label, new=new_label))
        case _:
            raise ValueError(f"Unknown operation: {operation!r}")


def build_inventory(operations, pools=(("A",), ("B",), ("C",))):
    """Return an inventory of `pools` after the comma-separated `operations`, one per day from 2026-01-01."""
    inventory = Inventory()
    inventory.assign_levels(pools)
    for day_of_month, operation in enumerate(filter(None, operations.split(",")), 1):
        apply_operation(inventory, day_of_month, operation)
    return inventory
