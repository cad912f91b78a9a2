"""Simulates one day at a time: the operator, the backup job, random events and the administrator."""

from harness.cli_harness import extract_commands
from simulation.admin_actor import AdminActor
from simulation.ground_truth import DAY, START, has_open_question


class SimulationDriver:
    def __init__(self, ground_truth, follows_calendar, job_actor):
        self.ground_truth, self.admin_actor = ground_truth, AdminActor(ground_truth)
        self.job_actor, self.loaded_label = job_actor, None
        scheduled_days = ground_truth.load_rotation().schedule(
            START, f"{START.year + 2}-12-31" if follows_calendar else START
        )
        self.calendar_labels = {day.date: day.medium for day in scheduled_days} if follows_calendar else None

    def simulate_day(self):
        ground_truth = self.ground_truth
        ground_truth.advance_clock("09:00")
        is_trial_period = ground_truth.day < START + 5 * DAY
        if is_trial_period and not ground_truth.pending_records and not ground_truth.load_rotation().log():
            self.admin_actor.make_renumbering_edit()
        self.inject_random_event()
        if ground_truth.sample_bool(0.4):
            self.flush_pending_records()
        ground_truth.advance_clock("16:00")
        instructed_label = (
            self.calendar_labels.get(ground_truth.day) if self.calendar_labels else self.query_label_to_load()
        )
        if instructed_label and not ground_truth.sample_bool(0.07):
            self.loaded_label = instructed_label
        ground_truth.advance_clock(ground_truth.config_values["backup_at"])
        (self.job_actor.run_backup_job if self.job_actor else self.run_manual_backup)(self.loaded_label)
        ground_truth.last_job_day = ground_truth.day
        ground_truth.advance_clock()
        self.inject_random_event()
        if not ground_truth.pending_records:
            ground_truth.assert_restore_points_match()
            ground_truth.backups_by_day[ground_truth.day] = ground_truth.get_backups()

    def query_label_to_load(self):
        """Return the label that is due today. If none is due, randomly return the next backup's label or None."""
        rotation = self.ground_truth.load_rotation()
        verdict = rotation.may_write()
        available_media = (
            [medium for medium in rotation.media() if medium.state == "in use"] if verdict.answer == "refused" else []
        )
        assert len(available_media) <= 1 + bool(self.ground_truth.unapplied_edits) or has_open_question(verdict), (
            "no backup, although a medium could be written"
        )
        medium = verdict.medium or rotation.today().retry
        return medium or (rotation.next_backup().medium if self.ground_truth.sample_bool(0.3) else None)

    def inject_random_event(self):
        if self.ground_truth.sample_bool(0.08):
            self.inject_inventory_event()
        if self.ground_truth.sample_bool(0.1):
            self.admin_actor.run_random_action()
        if self.ground_truth.journal_copy and self.ground_truth.sample_bool(0.1):
            (self.job_actor.restore_journal_copy if self.job_actor else self.restore_journal_copy)()

    def inject_inventory_event(self):
        ground_truth = self.ground_truth
        media = [medium for medium in ground_truth.load_rotation().media() if medium.level]
        out_of_service_media = [medium for medium in media if medium.label in ground_truth.out_of_service_states]
        candidates = out_of_service_media if out_of_service_media and ground_truth.sample_bool(0.7) else media
        label = ground_truth.rng.choice(candidates).label
        random_value = ground_truth.rng.random()
        if ground_truth.out_of_service_states.get(label) == "held":
            ground_truth.record_event("released", label)
            del ground_truth.out_of_service_states[label]
        elif label in ground_truth.out_of_service_states or random_value < 0.15:
            new_label = ground_truth.rng.choice([label, label, f"N{ground_truth.coverage['replaced']}"])
            ground_truth.coverage["new label"] += new_label != label
            if ground_truth.record_event("replaced", label, new_label).saved and new_label == label:
                ground_truth.backup_dates.pop(label, None)
            ground_truth.out_of_service_states.pop(label, None)
        elif random_value < 0.4:
            ground_truth.record_event("lost", label)
            ground_truth.backup_dates.pop(label, None)
            ground_truth.out_of_service_states[label] = "lost"
        elif random_value < 0.7:
            ground_truth.record_event("held", label)
            ground_truth.out_of_service_states[label] = "held"
        elif (
            random_value < 0.8
            and label in ground_truth.backup_dates
            and not ground_truth.pending_records
            and not ground_truth.is_journal_lost
        ):
            ground_truth.record_event("tested", label)
        else:  # an erroneous record, undone immediately
            ground_truth.record_event("undo", ground_truth.record_event("lost", label).record.id)

    def run_manual_backup(self, loaded_label):
        ground_truth = self.ground_truth
        rotation = ground_truth.load_rotation()
        today = rotation.today()
        if today.status in ("off", "closed"):
            if today.retry and rotation.may_write(loaded_label or "nothing"):
                ground_truth.assert_safe_to_write(loaded_label)
                ground_truth.write_medium(loaded_label)
                ground_truth.record_event("done", loaded_label, day=ground_truth.day)
                ground_truth.coverage["overdue"] += 1
            return
        if ground_truth.sample_bool(0.02) and not ground_truth.pending_records:
            external_label = f"SPARE{ground_truth.coverage['external medium'] % 2}"
            ground_truth.write_medium(external_label)
            ground_truth.record_event("done", external_label, day=ground_truth.day, new=True)
            ground_truth.coverage["external medium"] += 1
            return
        if ground_truth.sample_bool(0.04):  # an unguarded write to a random medium
            label = ground_truth.rng.choice(
                [medium.label for medium in rotation.media() if medium.level and medium.state != "lost"] or [None]
            )
        else:
            label = rotation.may_write(loaded_label or "nothing").medium
            if label:
                ground_truth.assert_safe_to_write(label)
        if not label or ground_truth.sample_bool(0.05):
            self.record_or_defer_result("missed")
            return
        journal_copy = ground_truth.journal_copy or (ground_truth.journal.read_bytes(), [])
        is_successful = not ground_truth.sample_bool(0.06)
        ground_truth.write_medium(label, is_successful)
        matches_assumption = is_successful and today.status == "assumed" and label == today.medium
        if matches_assumption and ground_truth.sample_bool(0.9):
            return
        self.record_or_defer_result("done" if is_successful else "failed", label)
        if is_successful and today.status == "planned" and label == today.medium and not ground_truth.pending_records:
            journal_copy[1].append((ground_truth.day, label))
            ground_truth.journal_copy = journal_copy

    def record_or_defer_result(self, event, *labels):
        ground_truth = self.ground_truth
        if ground_truth.sample_bool(0.2):
            ground_truth.pending_records.append((ground_truth.day, event, labels))
            ground_truth.coverage["late"] += 1
            ground_truth.journal_copy = None
        else:
            ground_truth.record_event(event, *labels, day=ground_truth.day)

    def flush_pending_records(self):
        ground_truth = self.ground_truth
        ground_truth.rng.shuffle(ground_truth.pending_records)
        while ground_truth.pending_records:
            day, event, labels = ground_truth.pending_records.pop()
            ground_truth.record_event(event, *labels, day=day)

    def restore_journal_copy(self):
        """Restore a journal copy that lacks the latest backups, which are then in doubt, and record them again."""
        ground_truth = self.ground_truth
        journal_bytes, backups = ground_truth.journal_copy
        ground_truth.journal.write_bytes(journal_bytes)
        ground_truth.coverage["restored"] += 1
        ground_truth.assert_restore_points_match(expect_complete=False)
        for day, label in backups:
            warnings = ground_truth.load_rotation().may_write(day=day).warnings if day < ground_truth.day else ()
            if warnings and (command := extract_commands(warnings[0])[0])[2:5] == [label, "--date", str(day)]:
                ground_truth.run_suggested_command(command)
            else:
                ground_truth.record_event("done", label, day=day)
        ground_truth.journal_copy = None
