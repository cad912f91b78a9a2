"""After random events, the package selects the same medium as `ReferenceModel`."""

import random
from datetime import date, timedelta

import pytest
from harness.reference_model import ReferenceModel

pytestmark = [pytest.mark.filterwarnings("ignore::hanoi_rotation.RotationWarning"), pytest.mark.usefixtures("no_fsync")]
START_DATE = date(2026, 1, 5)
WEEKDAYS = [day for day_offset in range(150) if (day := START_DATE + timedelta(day_offset)).weekday() < 5]


def record_random_event(rng, model, rotation, labels):
    """Record a random event for one of `labels` in both `rotation` and `model`.

    `rng` selects the label and the event: `replaced`, `released`, `held` or `lost`.
    """
    label = rng.choice(labels)
    if label in model.lost_labels or rng.random() < 0.3:
        rotation.record("replaced", label)
        model.record_replaced(label)
    elif label in model.held_labels:
        rotation.record("released", label)
        model.held_labels.remove(label)
    elif rng.random() < 0.6:
        rotation.record("held", label)
        model.held_labels.add(label)
    else:
        rotation.record("lost", label)
        model.record_lost(label)


def simulate_backup_attempts(rng, model, harness, day, is_tracked):
    """Apply up to three backup attempts on `day` to `harness` and `model`, and assert that both select the same medium.

    An attempt can fail, be missed, or use the wrong medium. Unless `is_tracked`, some successes are not recorded.
    """
    labels = [label for pool in model.pools for label in pool]
    for attempt_index in range(3):
        selected_label, random_value = model.select_medium()[0], rng.random()
        assert harness.load_rotation(f"{day}T1{attempt_index}:00").may_write().medium == selected_label, day
        rotation = harness.load_rotation(f"{day}T1{attempt_index}:30")
        label = selected_label if selected_label and rng.random() < 0.85 else rng.choice(labels)
        if random_value < 0.2:
            rotation.record("failed", label, day=day)
            model.record_failed(label)
            if rng.random() < 0.5:
                continue
        elif random_value < 0.4 and not attempt_index:
            if not is_tracked or random_value < 0.3:
                rotation.record("missed", day=day)
        else:
            if is_tracked or attempt_index or label != selected_label or random_value < 0.6:
                rotation.record("done", label, day=day)
            model.record_done(label, day)
        return


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_selection_matches_reference_model(harness, seed):
    rng = random.Random(seed)
    pools = [
        [f"{letter}{pool_index}" for pool_index in range(rng.choice([1, 1, 2, 3]))]
        for letter in "ABCDE"[: 2 + seed % 4]
    ]
    closed_days = sorted(rng.sample(WEEKDAYS, 12))
    is_tracked, has_archives, first_number = seed % 2, seed % 3 == 0, rng.choice([0, 1, 1, 13])
    extra_days = sorted(day + timedelta(1) for day in rng.sample(WEEKDAYS[4:-5:5], 8))  # Saturdays
    harness.write_config(
        '[archive]\nevery = "month"' * has_archives,
        media=pools,
        closed=f"[{', '.join(map(str, closed_days))}]",
        open=f"[{', '.join(map(str, extra_days))}]",
        track_from=START_DATE if is_tracked else None,
        first_number=first_number,
    )
    month_ends = {day.month: day for day in WEEKDAYS if day not in closed_days}.values()
    model = ReferenceModel(pools, first_number)
    for day in sorted([*WEEKDAYS[:-5], *extra_days]):
        if day in extra_days:
            model.begin_extra_day()
        else:
            model.begin_backup_day(f"ARCHIVE-{day:%Y-%m}" if has_archives and day in month_ends else None)
        if rng.random() < 0.2:
            labels = [label for pool in pools for label in pool] + [model.due_archive] * bool(model.due_archive)
            record_random_event(rng, model, harness.load_rotation(f"{day}T09:00"), labels)
        if day not in closed_days:
            simulate_backup_attempts(rng, model, harness, day, is_tracked)
        model.end_day()
        restore_points = harness.load_rotation(f"{day}T23:00").restore_points()
        assert [(point.medium, point.date) for point in restore_points] == model.backups[::-1], day


def simulate_archive_attempts(rng, model, harness, day, is_tracked):
    """Apply up to three backup attempts on `day` to `harness` and `model`, and assert equal selections.

    `rng` selects from the outcomes that affect the scratch pool. `is_tracked` specifies whether `track_from` is set.
    """
    for attempt_index in range(3):
        label = model.select_medium()[0]
        assert harness.load_rotation(f"{day}T1{attempt_index}:00").may_write().medium == label, (day, attempt_index)
        rotation = harness.load_rotation(f"{day}T1{attempt_index}:30")
        outcomes = ["done", "done"]
        if label in model.archive_labels:
            outcomes += ["other scratch label", "failed", "failed lost", "done failed", "done lost"]
            if not attempt_index:
                outcomes += ["missed", *(["started", "unrecorded"] if is_tracked else ["assumed", "assumed"])]
        outcome = rng.choice(outcomes)
        if outcome == "other scratch label":
            label, outcome = rng.choice([*model.list_scratch_labels(), label]), "done"
        for event in outcome.split():
            match event:
                case "assumed":
                    model.record_done(label, day)
                case "unrecorded":
                    model.mark_label_used(label)
                case "missed":
                    rotation.record("missed", day=day)
                case "lost":
                    rotation.record("lost", label)
                    model.record_lost(label)
                case "done":
                    rotation.record("done", label, day=day)
                    model.record_done(label, day)
                case _:
                    rotation.record(event, label, day=day)
                    (model.record_failed if event == "failed" else model.record_started)(label)
        if "failed" not in outcome:
            return


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_scratch_pool_matches_reference_model(harness, seed):
    rng, is_tracked = random.Random(seed), seed % 2
    model = ReferenceModel(
        [["A"], ["B"], ["C"]], archive_labels=[f"M{label_index}" for label_index in range(rng.randint(2, 9))]
    )

    def write_config():
        harness.write_config(
            f'[archive]\nevery = "month"\nreuse = false\nmedia = {model.archive_labels}',
            media=model.pools,
            days='"FREQ=MONTHLY;BYMONTHDAY=6,7,25"',
            track_from=START_DATE if is_tracked else None,
        )

    write_config()
    harness.export_calendar()
    for day in (date(2026, month, day_of_month) for month in range(1, 9) for day_of_month in (6, 7, 25)):
        model.begin_backup_day(f"ARCHIVE-{day:%Y-%m}" if day.day == 25 else None)
        if rng.random() < 0.3:
            model.archive_labels.append(f"N{day:%m%d}")
            rng.shuffle(model.archive_labels)
            write_config()
            harness.export_calendar(f"{day}T08:00")
        if rng.random() < 0.3:
            record_random_event(rng, model, harness.load_rotation(f"{day}T09:00"), model.archive_labels)
        simulate_archive_attempts(rng, model, harness, day, is_tracked)
        model.end_day()
        restore_points = harness.load_rotation(f"{day}T23:00").restore_points()
        assert [(point.medium, point.date) for point in restore_points] == model.backups[::-1], day
