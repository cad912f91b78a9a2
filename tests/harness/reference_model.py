"""A reference implementation of the selection rule in docs/reference/rule.md. It shares no code with the package."""


def compute_level(backup_number, level_count):
    level = 1
    while backup_number % 2 == 0 and level < level_count:
        backup_number, level = backup_number // 2, level + 1
    return level


class ReferenceModel:
    def __init__(self, pools, first_number=1, archive_labels=()):
        self.pools = pools
        self.archive_labels = list(archive_labels)  # `archive.media` of the tier with `reuse = false`
        self.used_labels = set()  # archive labels that have, or may have, had a backup
        self.attempted_labels = []  # archive labels used by attempts at the due archive
        self.completed_labels = set()  # the labels that have had a complete backup
        self.backup_number = first_number - 1
        self.due_numbers = []  # backup numbers that are due and not caught up
        self.due_archive = None  # the generated label of the archive that is still due
        self.backups = []  # (label, day), oldest first
        self.held_labels, self.lost_labels = set(), set()
        self.failure_count, self.last_failed_label = 0, None
        self.is_extra_day = False
        self.catch_up_labels = set()  # labels whose success today catches up all due numbers

    def get_level(self, label):
        return next((level for level, pool in enumerate(self.pools, 1) if label in pool), 0)

    def begin_backup_day(self, archive=None):
        self.backup_number += 1
        self.due_numbers.append(self.backup_number)
        if archive:
            self.due_archive, self.attempted_labels = archive, []

    def begin_extra_day(self):
        self.is_extra_day = True

    def end_day(self):
        self.is_extra_day = False
        if self.catch_up_labels:
            self.due_numbers = []
        self.catch_up_labels = set()
        if self.is_archive_made():
            self.due_archive = None

    def is_archive_made(self):
        return any(map(self.has_backup, [self.due_archive, *self.attempted_labels]))

    def list_scratch_labels(self):
        return [label for label in self.archive_labels if label not in self.used_labels and self.is_writable(label)]

    def select_archive_label(self):
        """Return the label for the next attempt at the due archive, or None if no archive is due."""
        if not self.due_archive or self.is_archive_made():
            return None
        repeatable_labels = [
            label
            for label in self.attempted_labels
            if label in self.archive_labels and label not in self.completed_labels and self.is_writable(label)
        ]
        return [*repeatable_labels, *self.list_scratch_labels(), self.due_archive][0]

    def mark_label_used(self, label):
        """Mark the scratch `label` as used by the due archive, because the medium may have been written."""
        if label in self.archive_labels and label not in self.used_labels:
            self.used_labels.add(label)
            self.attempted_labels.append(label)

    def has_backup(self, label):
        return any(label == other_label for other_label, _ in self.backups)

    def get_due_medium(self):
        level_count = len(self.pools)
        level, number = max((compute_level(number, level_count), number) for number in self.due_numbers)
        turn_number = sum(
            compute_level(previous_number, level_count) == level for previous_number in range(1, number + 1)
        )
        pool = self.pools[level - 1]
        return pool[(turn_number - 1) % len(pool)]

    def is_writable(self, label):
        newest_label = self.backups[-1][0] if self.backups else None
        return label not in self.held_labels and label not in self.lost_labels and label != newest_label

    def select_medium(self):
        """Return the label to write or None, and whether a success on any medium catches up all due numbers."""
        is_failing = self.failure_count >= 2
        archive_label = None if self.is_extra_day else self.select_archive_label()
        if archive_label and self.is_writable(archive_label) and not is_failing:
            return archive_label, False
        due_medium = self.get_due_medium() if self.due_numbers else None  # can be None on an extra day
        if due_medium and self.is_writable(due_medium) and not is_failing:
            return due_medium, False
        candidates = [label for pool in self.pools for label in pool if self.is_writable(label)]
        if is_failing:
            candidates = [label for label in candidates if label != self.last_failed_label] or candidates
            candidates = [label for label in candidates if not self.has_backup(label)] or candidates
        return (candidates[0] if candidates else None), not self.is_writable(
            due_medium
        ) or due_medium == self.last_failed_label

    def erase_medium(self, label):
        self.backups = [(other_label, day) for other_label, day in self.backups if other_label != label]

    def record_done(self, label, day):
        if (
            not self.due_numbers
            or self.select_medium()[1]
            or self.get_level(label) >= self.get_level(self.get_due_medium())
        ):
            self.catch_up_labels.add(label)
        self.erase_medium(label)
        self.backups.append((label, day))
        self.lost_labels.discard(label)
        self.failure_count = 0
        self.mark_label_used(label)
        self.completed_labels.add(label)

    def record_started(self, label):
        """Apply a write to `label` that has no recorded result."""
        self.apply_failure(label)
        self.mark_label_used(label)

    def record_failed(self, label):
        self.apply_failure(label)
        self.used_labels.discard(label)
        self.completed_labels.discard(label)
        self.attempted_labels = [other_label for other_label in self.attempted_labels if other_label != label]

    def apply_failure(self, label):
        self.erase_medium(label)
        self.catch_up_labels.discard(label)
        self.failure_count, self.last_failed_label = self.failure_count + 1, label

    def record_lost(self, label):
        self.erase_medium(label)
        self.held_labels.discard(label)
        self.lost_labels.add(label)

    def record_replaced(self, label):
        self.erase_medium(label)
        self.held_labels.discard(label)
        self.lost_labels.discard(label)
        if self.last_failed_label == label:
            self.last_failed_label = None
