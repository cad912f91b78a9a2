"""An administrator who edits any key at any time, renames files, skews the clock and runs suggested commands."""

import copy
import json
import re
import tomllib
from datetime import datetime, timedelta

from harness.cli_harness import extract_commands, invoke_cli
from simulation.ground_truth import DAY, START, has_open_question

MEDIA_LAYOUTS = [list("ABCDE"), list("BACDEF"), [["A", "A2"], "B", ["C", "C2"], "D"], list("ABC")]
WEEKDAY_SETTINGS = ["Mon-Fri", "daily", "Mon, Wed, Fri", "Sun-Thu", "Fri"]
ARCHIVE_TIERS = [{"every": "month", "media": ["M1", "M2"]}, {"every": "quarter"}]
SINGLE_USE_LABELS = ["ARCHIVE-1", "ARCHIVE-2"]
ARCHIVE_SETTINGS = [
    False,
    {"every": "month"},
    {"every": "month", "label": "ARCHIVE-%F"},
    ARCHIVE_TIERS,
    ARCHIVE_TIERS[:1],
    {"every": "month", "media": SINGLE_USE_LABELS, "reuse": False},
]
HOLIDAY_SETTINGS = [False, "DE-BY", "US", "GB-ENG"]


def extract_indented_toml(hint):
    return "".join(re.findall(r"^    (?:\w+ = |\[\[).*\n", hint, re.MULTILINE))


class AdminActor:
    def __init__(self, ground_truth):
        self.ground_truth, self.choose_item = ground_truth, ground_truth.rng.choice

    def run_random_action(self):
        ground_truth = self.ground_truth
        if ground_truth.pending_records or ground_truth.day == START:
            return
        if ground_truth.unapplied_edits and ground_truth.sample_bool(0.5):
            self.resolve_unapplied_edit()
        action = self.choose_item(
            [self.apply_random_edit] * 5
            + [
                self.audit_previous_day,
                self.make_renumbering_edit,
                self.rename_config,
                self.simulate_fast_clock,
                self.simulate_slow_clock,
                self.make_and_revert_edit,
                self.preview_config_copy,
                self.record_blank_labels,
            ]
        )
        action = self.choose_item([action] * 9 + [self.delete_journal])
        ground_truth.coverage[action.__name__] += 1
        ground_truth.journal_copy = None
        action()

    def record_blank_labels(self):
        """Record each of `SINGLE_USE_LABELS` as blank if it is an archive label that has never been written."""
        ground_truth = self.ground_truth
        for medium in ground_truth.load_rotation().media():
            is_listed = medium.label in SINGLE_USE_LABELS and medium.state == "archive"
            if is_listed and medium.label not in ground_truth.written_labels and not medium.writes:
                ground_truth.record_event("blank", medium.label)

    def audit_previous_day(self):
        """Assert that queries about the previous day match the ground truth.

        Also assert that the status of `check` is not OK if `Health.broken` is non-empty.
        """
        ground_truth = self.ground_truth
        rotation, previous_day = ground_truth.load_rotation(), ground_truth.day - DAY
        if previous_day in ground_truth.backups_by_day and not ground_truth.is_journal_lost:
            backups = {(point.medium, point.date) for point in rotation.restore_points(on=previous_day)}
            assert backups == ground_truth.backups_by_day[previous_day]
        assert all(entry.date == previous_day for entry in rotation.log(start=previous_day, end=previous_day))
        health = rotation.check()
        assert health.status or not health.broken

    def choose_day_near_today(self):
        return self.ground_truth.day + self.ground_truth.rng.randint(-6, 12) * DAY

    def build_candidate_edits(self):
        config_values, day, choose_item = (
            self.ground_truth.config_values,
            self.choose_day_near_today(),
            self.choose_item,
        )
        closed_ranges = config_values.get("closed", [])
        change_date = self.ground_truth.day + self.ground_truth.rng.randint(1, 9) * DAY
        changes = [change for change in config_values.get("change", []) if change["from"] != change_date]
        change = choose_item(
            [
                {"media": choose_item(MEDIA_LAYOUTS)},
                {"days": choose_item(WEEKDAY_SETTINGS)},
                {"archive": choose_item(ARCHIVE_SETTINGS)},
            ]
        )
        change = choose_item([change] * 3 + [{"holidays": choose_item(HOLIDAY_SETTINGS)}, {"postpone": True}])
        return [
            ("closed", [*closed_ranges, {"from": day, "to": day + choose_item([0, 0, 1, 5]) * DAY}]),
            (
                "closed",
                [
                    closed_range
                    for closed_range in closed_ranges
                    if str(closed_range["to"]) >= str(self.ground_truth.day)
                ],
            ),
            ("closed", closed_ranges[:-1]),
            ("closed", [*closed_ranges, {"from": f"{day:%m-%d}", "to": f"{day + DAY:%m-%d}"}]),
            ("postpone", choose_item([True, True, False])),
            ("holiday_categories", []),
            ("language", choose_item(["en", "de", "ja"])),
            ("policy", choose_item([{"keep": "2w", "gap": "9d"}, {"newest": "3d", "offsite": "2w", "tested": "1m"}])),
            ("week_starts", "Sun"),
            ("open", [day, self.choose_day_near_today()]),
            ("holidays", choose_item(HOLIDAY_SETTINGS)),
            ("timezone", choose_item(["Europe/Berlin", "Europe/London", "Europe/Helsinki"])),
            ("backup_at", choose_item(["19:00", "20:00", "22:00", "02:00"])),
            ("day_starts", choose_item(["05:30", "06:00", "07:00"])),
            (
                "offsite",
                {
                    "media": choose_item([["B"], ["A", "B"], []]),
                    "recall_days": choose_item([0, 1, 2]),
                    "archives": True,
                },
            ),
            (
                "offsite",
                {
                    "media": ["B", "C"],
                    "days": choose_item(["Wed", "Sat", "Mon, Thu"]),
                    "recall_days": choose_item([0, 1]),
                },
            ),
            ("change", [*changes, {"from": change_date, **change}]),
            ("change", [change for change in changes if change["from"] <= self.ground_truth.day]),
            ("track_from", choose_item([day, self.choose_day_near_today(), False])),
            ("max_writes", choose_item([5, 500])),
            ("remind_at", "16:30"),
            ("name", choose_item(["office", "Büro"])),
            ("id", "the-office"),
        ]

    def apply_random_edit(self):
        ground_truth = self.ground_truth
        past_days = ground_truth.get_past_days()
        key, ground_truth.config_values[key] = self.choose_item(
            [edit for edit in self.build_candidate_edits() if edit[0] != "change" or not ground_truth.unapplied_edits]
        )
        ground_truth.coverage[key] += 1
        ground_truth.save_config()
        result = ground_truth.run_command("today", "--format", self.choose_item(["text", "text", "json", "html"]))
        assert result.code != 2, result.text
        assert ground_truth.get_past_days() == past_days, f"an edit to {key} changed past days"
        for line in result.err.splitlines():
            if "does not change" in line and extract_commands(line):  # the record would be false: run it, then undo it
                ground_truth.run_suggested_command(extract_commands(line)[0])
                ground_truth.run_suggested_command(["--config", ground_truth.config, "record", "undo"])
                assert ground_truth.get_past_days() == past_days
        self.answer_questions(result.err)

    def answer_questions(self, message):
        """Record the answer to each question in `message` about today, if today's job has run.

        Past days are already recorded.
        """
        ground_truth = self.ground_truth
        for label, day, done_hint, missed_hint in re.findall(r"Was (\S+) written on \w+ (\S+)\?\n(.*)\n(.*)", message):
            ground_truth.coverage["question"] += 1
            if day == str(ground_truth.day) and ground_truth.last_job_day == ground_truth.day:
                was_written = ground_truth.day in ground_truth.backup_dates.get(label, [])
                ground_truth.run_suggested_command(extract_commands(done_hint if was_written else missed_hint)[0])

    def make_renumbering_edit(self):
        """Make a config edit that renumbers past days, and assert that it is applied only in the trial period."""
        ground_truth = self.ground_truth
        past_days = ground_truth.get_past_days()
        if not past_days or ground_truth.unapplied_edits or ground_truth.coverage["trial"]:
            return
        renumbering_edits = [
            ("media", list("EDCBA")),
            ("days", "Sat-Thu"),
            ("start", START - 7 * DAY),
            ("first_number", 7),
        ]
        ground_truth.unapplied_edits = dict([self.choose_item([*renumbering_edits, ("archive", {"every": "year"})])])
        ground_truth.save_config()
        result = ground_truth.run_command("today")
        assert result.code != 2, result.text
        if "is not applied" in result.err:
            assert ground_truth.get_past_days() == past_days and ground_truth.load_rotation().check().status
            return
        assert ground_truth.day < START + 14 * DAY and not ground_truth.load_rotation().log()
        ground_truth.config_values = ground_truth.config_values | ground_truth.unapplied_edits
        ground_truth.unapplied_edits = {}
        ground_truth.is_journal_lost = True
        ground_truth.coverage["trial"] += 1

    def resolve_unapplied_edit(self):
        ground_truth = self.ground_truth
        past_days = ground_truth.get_past_days()
        hint = ground_truth.run_command("schedule", "--to", ground_truth.day).err
        assert ground_truth.run_command("accept").code == (0 if extract_commands(hint) else 2)
        revert_hint, _, change_hint = hint.partition("To make the change")
        original_values = tomllib.loads(extract_indented_toml(revert_hint))
        suggested_values = tomllib.loads(extract_indented_toml(change_hint))
        ground_truth.config_values = ground_truth.config_values | original_values
        ground_truth.unapplied_edits = {}
        ground_truth.journal_copy = None
        if suggested_values and ground_truth.sample_bool(0.5):
            change = suggested_values["change"][0]
            changes = ground_truth.config_values.get("change", [])
            changes = [existing_change for existing_change in changes if existing_change["from"] != change["from"]]
            ground_truth.config_values["change"] = [*changes, change]
        ground_truth.save_config()
        assert ground_truth.get_past_days() == past_days
        assert "is not applied" not in ground_truth.run_command("today").err
        ground_truth.coverage["resolved edit"] += 1

    def make_and_revert_edit(self):
        ground_truth = self.ground_truth
        if ground_truth.last_job_day == ground_truth.day or ground_truth.unapplied_edits:
            return
        query_results, config_values = self.get_query_results(), copy.deepcopy(ground_truth.config_values)
        key, ground_truth.config_values[key] = self.choose_item(
            [("backup_at", "08:00"), ("closed", [ground_truth.day]), ("track_from", ground_truth.day)]
        )
        ground_truth.save_config()
        ground_truth.run_command("today")
        ground_truth.config_values = config_values
        ground_truth.save_config()
        ground_truth.advance_clock()
        assert self.get_query_results() == query_results

    def preview_config_copy(self):
        ground_truth = self.ground_truth
        query_results = self.get_query_results()
        journal_bytes = ground_truth.journal.read_bytes()
        config_copy = ground_truth.config.with_suffix(".new")
        key, value = self.choose_item([*self.build_candidate_edits(), ("media", list("EDCBAF"))])
        ground_truth.save_config(config_copy, {key: value} if key not in ("name", "id") else {})
        assert invoke_cli("--config", config_copy, "schedule", "--to", ground_truth.day + 9 * DAY).code == 0
        assert invoke_cli("--config", config_copy, "record", "held", "--all").code == 2
        assert (self.get_query_results(), ground_truth.journal.read_bytes()) == (query_results, journal_bytes)

    def rename_config(self):
        ground_truth = self.ground_truth
        past_days, journal = ground_truth.get_past_days(), ground_truth.journal
        ground_truth.config = ground_truth.config.rename(
            ground_truth.config.with_name(f"office{ground_truth.coverage['rename_config']}.toml")
        )
        result = ground_truth.run_command("today", "--loaded", "A")
        assert result.code == 2 and "rename the journal too" in result.text
        journal.rename(ground_truth.journal)
        assert ground_truth.get_past_days() == past_days

    def simulate_fast_clock(self):
        """Run a command with the clock set to a future date. Assert that its records block backups until undone."""
        ground_truth = self.ground_truth
        past_days = ground_truth.get_past_days()
        upcoming_days = self.get_upcoming_days()
        journal_bytes = ground_truth.journal.read_bytes()
        ground_truth.set_clock(ground_truth.now + timedelta(days=self.choose_item([2, 9, 400])))
        if ground_truth.sample_bool(0.5):  # an edit without effect
            ground_truth.config_values["open"] = [*ground_truth.config_values.get("open", []), START - DAY]
            ground_truth.save_config()
        command = self.choose_item([["today"], ["record", "held", "--all"], ["record", "failed", "A"]])
        ground_truth.run_command(*command)
        has_written = ground_truth.journal.read_bytes() != journal_bytes
        ground_truth.advance_clock()
        result = ground_truth.run_command("today", "--loaded", "A")
        assert (result.code == 2) == has_written, result.text
        if has_written:
            (undo_command,) = extract_commands(result.err.partition("Error")[2])
            preview = ground_truth.run_suggested_command(undo_command).out
            ground_truth.run_suggested_command(extract_commands(preview)[0])
            ground_truth.coverage["ahead"] += 1
        held_labels = [
            medium.label
            for medium in ground_truth.load_rotation().media()
            if medium.state == "held" and medium.label not in ground_truth.out_of_service_states
        ]
        assert "held" in command or not held_labels
        if held_labels:
            ground_truth.record_event("released", *held_labels)
        assert ground_truth.get_past_days() == past_days
        # While a question is open, substitutes replace the media that may have the newest backup.
        assert self.get_upcoming_days() == upcoming_days or has_open_question(ground_truth.load_rotation().may_write())

    def simulate_slow_clock(self):
        ground_truth = self.ground_truth
        query_results, journal_bytes = self.get_query_results(), ground_truth.journal.read_bytes()
        undone_ids = {entry.id for entry in ground_truth.load_rotation().log() if entry.undone}
        records = [json.loads(line) for line in journal_bytes.splitlines()]
        undone_ids.update(record_id for record in records for record_id in record.get("lines", ()))
        last_record = [
            record for record in records if record["id"] not in undone_ids and record["event"] not in ("undo", "void")
        ][-1]
        ground_truth.set_clock(
            datetime.fromisoformat(last_record["at"]) - timedelta(days=self.choose_item([2, 9, 400, 4000]))
        )
        if ground_truth.sample_bool(0.5):  # an edit that no command has loaded yet
            ground_truth.save_config(ground_truth.config, {"closed": [ground_truth.day - DAY]})
        for command in (["today", "--loaded", "A"], ["today", "--format", "label"], ["record", "lost", "A"], ["check"]):
            assert ground_truth.run_command(*command).code == 2
        assert "Check the clock" in ground_truth.run_command("media").err
        ground_truth.save_config()
        ground_truth.advance_clock()
        assert (self.get_query_results(), ground_truth.journal.read_bytes()) == (query_results, journal_bytes)

    def delete_journal(self):
        ground_truth = self.ground_truth
        if (
            "id" not in ground_truth.config_values
            or ground_truth.unapplied_edits
            or not ground_truth.backup_dates
            or ground_truth.coverage["new label"]
            or ground_truth.coverage["run"]
        ):
            return
        ground_truth.journal.unlink()
        result = ground_truth.run_command("today", "--loaded", "A")
        if result.code != 2:  # a closed range in the current config may cover all past days
            assert not any(medium for medium, _ in ground_truth.get_past_days().values())
        else:
            ground_truth.run_suggested_command(extract_commands(result.err)[0])
        ground_truth.is_journal_lost, ground_truth.is_newest_known = True, False
        for label, state in ground_truth.out_of_service_states.items():
            ground_truth.record_event(state, label)
        self.record_blank_labels()
        ground_truth.coverage["accept"] += 1

    def get_upcoming_days(self):
        ground_truth = self.ground_truth
        return [
            (day.date, day.medium)
            for day in ground_truth.load_rotation().schedule(ground_truth.day, ground_truth.day + 20 * DAY)
        ]

    def get_query_results(self):
        return (
            self.ground_truth.get_past_days(),
            self.get_upcoming_days(),
            self.ground_truth.load_rotation().restore_points(),
        )
