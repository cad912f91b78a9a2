"""Labels that are replaced by a record or swapped by a [[change]]."""

from datetime import date

import pytest
from harness.cli_queries import get_labels_in_doubt

from hanoi_rotation.core.engine.replay import Replay


@pytest.mark.parametrize("label", ["D", "D2"])
def test_old_and_new_label_resolve_to_same_position(harness, label):
    harness.record_event("01-20", "replaced", "D", "D2")
    harness.write_config(f'[[change]]\nfrom = 2026-02-01\nmedia = ["A", "B", "C", "{label}", "E", "F"]')
    harness.export_calendar("01-21")
    assert harness.get_due_label("02-05") == (0, "D2")
    harness.write_config(f"[[change]]\nfrom = 2026-02-01\nmedia = {[*'ABCDEF']}", media=["A", "B", "C", label, "E"])
    assert harness.get_label_sequence("01-14", "01-14", "02-05") + harness.get_due_label("02-05")[1] == "DD2"


def test_listing_both_old_and_new_label_is_rejected(harness):
    harness.record_event("01-20", "replaced", "D", "D2")
    harness.write_config('[[change]]\nfrom = 2026-02-01\nmedia = ["A", "B", "D", "D2"]')
    assert "replaced the other" in harness.run_with_now_option("01-21", "schedule").err


def test_label_swapped_by_change_leaves_both_labels_in_doubt(harness):
    change_table = '[[change]]\nfrom = 2026-01-19\nmedia = ["A", "B", "Gruen", "D", "E"]'
    harness.write_config(change_table, media=["A", "B", "Green", "D", "E"]).export_calendar()
    assert get_labels_in_doubt(harness, "01-19") == {"Green", "Gruen"}
    assert get_labels_in_doubt(harness, "06-01") == {"Green"}
    harness.run_suggested_commands("06-01", harness.get_media_by_label("06-01")["Green"]["doubt"])
    assert get_labels_in_doubt(harness, "06-01") == set()
    assert harness.get_media_by_label("06-01")["Gruen"]["contains"]


def test_undoing_replacement_listed_in_config_restores_old_label(harness):
    harness.record_event("01-20", "replaced", "D", "D2")
    harness.write_config(media=["A", "B", "C", "D2", "E"]).record_event("01-21", "undo")
    assert harness.get_due_label("02-05") == (0, "D")
    harness.record_event("01-22", "replaced", "D", "D2")
    assert harness.get_due_label("02-05") == (0, "D2")


class TestSwappedLabel:
    """A [[change]] replaces the label E with E2 from 2026-01-26, while E has the newest backup."""

    @pytest.fixture(autouse=True)
    def swapped_label(self, harness):
        """Write the config with the [[change]], and record a backup on E on 2026-01-23."""
        harness.write_config('[[change]]\nfrom = 2026-01-26\nmedia = ["A", "B", "C", "D", "E2"]').export_calendar()
        harness.record_after_backup_time("01-23", "done", "E")

    def test_new_label_is_not_approved_while_old_label_has_newest_backup(self, harness):
        assert harness.get_due_label("01-26") == (0, "A")
        assert harness.load_rotation("01-26").may_write("E2").code == "has-newest"

    def test_new_label_is_approved_after_replaced_record(self, harness):
        harness.record_event("01-26", "replaced", "E", "E2")
        assert harness.get_due_label("01-26") == (0, "E2")


def test_replayed_day_count_is_linear_in_swap_count(harness, monkeypatch):
    replayed_days, original_method = [], Replay._begin_day
    monkeypatch.setattr(
        Replay, "_begin_day", lambda *args, **kwargs: replayed_days.append(1) or original_method(*args, **kwargs)
    )

    def count_replayed_days(swap_count):
        change_dates = [
            date.fromordinal(date(2026, 1, 12).toordinal() + 7 * week_index) for week_index in range(swap_count + 1)
        ]
        change_tables = [f'[[change]]\nfrom = {day}\nmedia = ["A{day}", "B", "C"]' for day in change_dates[:-1]]
        replayed_days.clear()
        assert (
            harness.write_config("\n".join(change_tables), journal="false")
            .run_with_now_option(change_dates[-1], "today")
            .code
            == 0
        )
        return len(replayed_days)

    assert count_replayed_days(100) < 11 * count_replayed_days(10)
