"""Turns that are deferred while their medium is recorded as off-site."""

from typing import NamedTuple

from hanoi_rotation.core.engine.inventory import Inventory
from hanoi_rotation.core.engine.media_selection import DueLevel, get_backup_level, get_due_pool_medium


class DeferredTurns(NamedTuple):
    """The levels that became due while their medium was off-site. They do not displace the turns of later days."""

    levels: tuple[DueLevel, ...] = ()

    def defer_turn(self, inventory: Inventory, due_level: DueLevel | None) -> tuple[DeferredTurns, DueLevel | None]:
        """Return the new deferred turns and due level. Defer `due_level` if `inventory` has its medium off-site."""
        label = get_due_pool_medium(inventory, due_level) if due_level else None
        if due_level and label in inventory.recorded_offsite_labels and inventory.can_overwrite(label):
            return DeferredTurns((*self.levels, due_level)), None
        return self, due_level

    def resume_turn(self, inventory: Inventory, due_level: DueLevel | None) -> tuple[DeferredTurns, DueLevel | None]:
        """Return the new deferred turns and due level, after resuming the highest turn whose medium is on site.

        A turn stays deferred until `due_level` is lower than its level. It is dropped if its medium has a backup in
        `inventory` from the turn's date or later.
        """
        waiting_turns, ready_turns = [], []
        for deferred_turn in self.levels:
            turn = deferred_turn._replace(level=get_backup_level(deferred_turn.number, len(inventory.pools)))
            label = get_due_pool_medium(inventory, turn)
            if (backup_date := inventory.get_last_backup_date(label)) and backup_date >= turn.date:
                continue
            waiting_turns.append(turn)
            if inventory.can_overwrite(label) and label not in inventory.recorded_offsite_labels:
                ready_turns.append(turn)
        highest_turn = max(ready_turns, default=None)
        if highest_turn and due_level and highest_turn.level > due_level.level:
            waiting_turns.remove(highest_turn)
            due_level = highest_turn._replace(first_due_date=due_level.first_due_date)
        return DeferredTurns(tuple(waiting_turns)), due_level
