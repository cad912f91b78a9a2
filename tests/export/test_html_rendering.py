"""The layout of the wall calendar and the today page in Chromium, with a wide font."""

import re
from itertools import groupby, pairwise

import pytest
from harness.browser import (
    PIXELS_PER_MM,
    BrowserFrame,
    compute_contrast_ratio,
    iter_overlapping_texts,
    measure_frames,
    requires_chromium,
    run_chromium,
    set_browser_time,
)
from harness.cli_harness import PROJECT_ROOT

pytestmark = [requires_chromium, pytest.mark.slow]
parametrize_language = pytest.mark.parametrize("language", ["en", "de", "fr", "es", "ja"])
PAPER_SIZES = {"A4": (277, 185.8), "Letter": (259.4, 191.7)}  # printable area in mm, with the margins of Firefox
PIXELS_PER_POINT = 96 / 72
PHONE_VIEWPORT, DESKTOP_VIEWPORT = (360, 640), (1920, 1080)
LABELS = ["MON", "MONTH-05", "WOCHENENDE", "RDX-2TB-SN-WX41A0001", "E"]
TYPICAL_LABELS = ["Emma", "Yellow", "LTO001L8", "Disk 1", "RDX-2TB-05"]
LONG_LABELS = [
    "Buchhaltung-Sicherungsband-03",
    "Cartridge LTO-9 barcode 000123L9 shelf 2",
    "月曜日用バックアップテープ経理部門第三号",
    "Buchhaltung-Sicherungsband-Hauptsitz-004",
    "Sicherungsbandhauptsitzbuchhaltung000005",
]
POLICY_TABLE = '[policy]\nkeep = "1y"\ngap = "35d"\nnewest = "3d"\noffsite = "2w"\ntested = "90d"'


def configure_all_task_types(harness, labels, language, **config_keys):
    """Write a config with `labels`, `language` and `config_keys` that produces every task type. Return `harness`."""
    tables = f'[offsite]\nmedia = {labels[2:]}\n[archive]\nevery = "month"\n{POLICY_TABLE}'
    config_keys |= {"start": "2027-01-04", "holidays": '"DE-BY"', "language": f'"{language}"'}
    return harness.write_config(tables, media=labels, **config_keys)


def configure_weekly_courier(harness, label_prefix, language):
    """Write a config in `language` with daily backups and a weekly courier, and return `harness`.

    It has 19 media, whose labels start with `label_prefix`. The courier transports 9 of them.
    """
    labels = [f"{label_prefix}{number:02}" for number in range(1, 20)]
    pools = [labels[start:stop] for start, stop in pairwise([0, 4, 7, 10, 13, 15, 17, 19])]
    tables = f'[offsite]\nmedia = {labels[4:13]}\ndays = "Wed"\narchives = true\n[archive]\nevery = "month"'
    return harness.write_config(
        tables, media=pools, start="2027-01-04", days='"daily"', holidays='"DE-BY"', language=f'"{language}"'
    )


def render_wall_calendar(harness, first_day, last_day):
    return harness.run_with_now_option(
        "2027-01-04", "schedule", "--from", first_day, "--to", last_day, "--format", "html"
    ).out


def render_today_page(harness, now):
    return set_browser_time(harness.run_with_now_option(now, "today", "--format", "html").out, "2026-01-01T00:00Z")


def build_print_frame(page, paper):
    return BrowserFrame(page.replace("@media screen", "@media never"), PAPER_SIZES[paper][0] * PIXELS_PER_MM)


def filter_texts_by_css_class(measurement, css_class):
    return [text for text in measurement["texts"] if text["cssClass"] == css_class]


def assert_no_overlap(measurement):
    assert list(iter_overlapping_texts(measurement["texts"])) == []
    assert [text["text"] for text in measurement["texts"] if text["overflows"]] == []


def assert_labels_wrap_only_at_separators(measurement):
    wrapped_lines = [line for text in measurement["texts"] for line in text["lineTexts"][:-1]]
    assert [line for line in wrapped_lines if line[-1] not in " -_"] == []


def count_pdf_pages(directory, page, paper):
    run_chromium(directory, page.replace("size: landscape", f"size: {paper} landscape"), "--print-to-pdf=wall.pdf")
    return len(re.findall(rb"/Type\s*/Page\b", (directory / "wall.pdf").read_bytes()))


def assert_label_is_largest_in_cell(measurement):
    cells = [list(texts) for cell, texts in groupby(measurement["texts"], lambda text: text["cell"]) if cell >= 0]
    labelled_cells = [texts for texts in cells if any(text["cssClass"] == "label" for text in texts)]
    assert labelled_cells
    for texts in labelled_cells:
        largest_text, second_largest_text, *_ = sorted(texts, key=lambda text: -text["size"])
        assert largest_text["cssClass"] == "label"
        assert largest_text["size"] >= 1.15 * second_largest_text["size"]


@parametrize_language
def test_each_month_fits_its_sheets_at_the_minimum_font_size(harness, tmp_path, language):
    may_range = "2027-05-01", "2027-05-31"  # May 2027 has six weeks and four holidays
    harness.write_config(start="2027-01-04", holidays='"DE-BY"', language=f'"{language}"', days='"daily"')
    pages = [  # (page, minimum font size in points)
        (render_wall_calendar(harness, *may_range), 7.5),
        (render_wall_calendar(configure_all_task_types(harness, LABELS, language), "2027-01-04", "2027-12-31"), 7.5),
        (
            render_wall_calendar(
                configure_all_task_types(harness, LABELS, language, days='"daily"'), "2027-01-04", "2027-06-30"
            ),
            7,
        ),
        (render_wall_calendar(configure_all_task_types(harness, LONG_LABELS, language), "2027-01-04", "2027-06-30"), 7),
        (
            render_wall_calendar(
                configure_all_task_types(harness, LONG_LABELS, language, days='"daily"'), "2027-03-01", "2027-05-31"
            ),
            7,
        ),
    ]
    cases = [(page, min_font_size, paper) for page, min_font_size in pages for paper in PAPER_SIZES]
    measurements = measure_frames(tmp_path, [build_print_frame(page, paper) for page, _, paper in cases])
    for (_, min_font_size, paper), measurement in zip(cases, measurements, strict=True):
        assert max(measurement["heights"][1:]) <= PAPER_SIZES[paper][1] * PIXELS_PER_MM
        assert (
            min(text["size"] for text in measurement["texts"] if text["section"] > 0)
            >= min_font_size * PIXELS_PER_POINT - 0.01
        )
        assert all(
            label["lineCount"] == 1
            for label in filter_texts_by_css_class(measurement, "label")
            if label["text"] in LABELS[:3]
        )
        assert_label_is_largest_in_cell(measurement)
        assert_no_overlap(measurement)


@parametrize_language
def test_summary_page_fills_one_sheet_without_wrapping_labels(harness, tmp_path, language):
    harness.write_config(start="2027-01-04", media=TYPICAL_LABELS, language=f'"{language}"', journal="false")
    pages = [  # (page, minimum font size of the rules in points)
        (render_wall_calendar(harness, "2027-01-04", "2027-01-31"), 11),
        (
            render_wall_calendar(
                configure_all_task_types(harness, TYPICAL_LABELS, language), "2027-01-04", "2027-01-31"
            ),
            8.5,
        ),
        (
            render_wall_calendar(
                configure_all_task_types(harness, TYPICAL_LABELS, language, days='"daily"'), "2027-01-04", "2027-01-31"
            ),
            8.5,
        ),
    ]
    cases = [(page, min_font_size, paper) for page, min_font_size in pages for paper in PAPER_SIZES]
    measurements = measure_frames(tmp_path, [build_print_frame(page, paper) for page, _, paper in cases])
    for (_, min_font_size, paper), measurement in zip(cases, measurements, strict=True):
        assert measurement["heights"][0] <= PAPER_SIZES[paper][1] * PIXELS_PER_MM
        bottom_edge = max(text["lines"][-1][3] for text in measurement["texts"] if text["section"] == 0)
        assert bottom_edge >= 0.9 * PAPER_SIZES[paper][1] * PIXELS_PER_MM
        assert (
            max(text["size"] for text in filter_texts_by_css_class(measurement, "columns"))
            >= min_font_size * PIXELS_PER_POINT
        )
        labels = [text for text in measurement["texts"] if text["text"] in TYPICAL_LABELS]
        assert {text["text"] for text in labels} == set(TYPICAL_LABELS)
        assert [text["text"] for text in labels if text["lineCount"] > 1] == []
        assert_no_overlap(measurement)


@pytest.mark.parametrize(("paper", "language"), [("A4", "en"), ("Letter", "en"), ("A4", "fr"), ("Letter", "de")])
def test_year_prints_as_a_summary_page_and_the_sheets_of_its_months(harness, tmp_path, paper, language):
    page = render_wall_calendar(
        configure_all_task_types(harness, LABELS, language, days='"daily"'), "2027-01-01", "2027-12-31"
    )
    assert page.count("/2)</h2>") == 2  # only May, with six weeks and four holidays, needs two sheets
    assert count_pdf_pages(tmp_path, page, paper) == 14


@parametrize_language
@pytest.mark.parametrize(
    ("label_prefix", "max_sheet_count"),
    [("LTO8-00", 1), ("SRV01_BACKUP_TAPE_", 2), ("Buchhaltung-Sicherungsband-", 3)],
    ids=["9 characters", "20 characters", "29 characters"],
)
def test_month_with_many_tasks_meets_minimum_font_sizes_and_each_sheet_has_a_heading(
    harness, tmp_path, language, label_prefix, max_sheet_count
):
    page = render_wall_calendar(configure_weekly_courier(harness, label_prefix, language), "2027-04-30", "2027-06-01")
    # May has six weeks and four holidays. The first and last headings are those of April and June.
    heading_suffixes = re.findall(r"<h2>.*?( \(.*\))?</h2>", page)[1:-1]
    sheet_count = len(heading_suffixes)
    expected_suffixes = [f" ({index + 1}/{sheet_count})" for index in range(sheet_count)] if sheet_count > 1 else [""]
    assert sheet_count <= max_sheet_count
    assert heading_suffixes == expected_suffixes
    measurements = measure_frames(tmp_path, [build_print_frame(page, paper) for paper in PAPER_SIZES])
    for (_, paper_height), measurement in zip(PAPER_SIZES.values(), measurements, strict=True):
        assert max(measurement["heights"][1:]) <= paper_height * PIXELS_PER_MM
        assert (
            min(text["size"] for text in filter_texts_by_css_class(measurement, "label"))
            >= 10 * PIXELS_PER_POINT - 0.01
        )
        assert min(text["size"] for text in measurement["texts"] if text["section"] > 0) >= 7 * PIXELS_PER_POINT - 0.01
        assert_labels_wrap_only_at_separators(measurement)
        assert_no_overlap(measurement)


@pytest.mark.parametrize(("paper", "language"), [("A4", "de"), ("Letter", "fr")])
def test_year_with_many_tasks_prints_as_a_summary_page_a_chart_and_twelve_months(harness, tmp_path, paper, language):
    page = render_wall_calendar(configure_weekly_courier(harness, "LTO8-00", language), "2027-01-01", "2027-12-31")
    assert count_pdf_pages(tmp_path, page, paper) == 14


def test_labels_wrap_only_at_separators_in_every_window_width(harness, tmp_path):
    harness.config.write_text((PROJECT_ROOT / "examples" / "tape-shop.toml").read_text("utf-8"), "utf-8")
    pages = [render_wall_calendar(harness, "2027-03-01", "2027-03-31")]
    harness.journal.unlink(missing_ok=True)
    for label_prefix in ("0000000", "SRV01_BACKUP_TAPE_"):
        configure_weekly_courier(harness, label_prefix, "en")
        pages.append(render_wall_calendar(harness, "2027-03-01", "2027-03-31"))
    frames = [BrowserFrame(page, width) for page in pages for width in (320, 390, 701, 768, 844, 920, 1000, 1280)]
    for measurement in measure_frames(tmp_path, frames):
        assert_labels_wrap_only_at_separators(measurement)
        assert_no_overlap(measurement)


def test_long_label_in_a_task_wraps_in_a_narrow_window(harness, tmp_path):
    labels = [f"月曜日用バックアップテープ経理部門-0{number}" for number in range(3)]
    page = render_today_page(harness.write_config(f"[offsite]\nmedia = {labels[2:]}", media=labels), "01-09")
    (measurement,) = measure_frames(tmp_path, [BrowserFrame(page, 320)])
    assert labels[2] in [text["text"] for text in filter_texts_by_css_class(measurement, "tasks")]
    assert_no_overlap(measurement)


def test_oversized_chart_is_printed_on_a_separate_page(harness, tmp_path):
    media = [["A1", "A2", "A3", "A4"], ["B1", "B2", "B3", "B4"], *LONG_LABELS, *"CDEFGHIJK"]
    page = render_wall_calendar(
        configure_all_task_types(harness, media, "de", days='"daily"'), "2027-01-01", "2027-12-31"
    )
    assert count_pdf_pages(tmp_path, page, "A4") == page.count("<section") + 1


@parametrize_language
def test_phone_viewport_has_month_links_and_a_sticky_heading(harness, tmp_path, language):
    page = render_wall_calendar(configure_all_task_types(harness, LONG_LABELS, language), "2027-05-01", "2027-05-31")
    top_measurement, scrolled_measurement = measure_frames(
        tmp_path, [BrowserFrame(page, *PHONE_VIEWPORT), BrowserFrame(page, *PHONE_VIEWPORT, scroll_offset=100_000)]
    )
    assert min(text["size"] for text in top_measurement["texts"]) >= 13
    assert_label_is_largest_in_cell(top_measurement)
    assert_no_overlap(top_measurement)
    links = [text for text in top_measurement["texts"] if text["cssClass"] == "months-list"]
    assert len(links) == 1
    assert links[0]["lines"][0][3] < PHONE_VIEWPORT[1]
    assert filter_texts_by_css_class(top_measurement, "print-only") == []
    heading, *_, last_label = [text for text in scrolled_measurement["texts"] if text["section"] == 1]
    assert "2027" in heading["text"]
    assert 0 <= heading["lines"][0][1] < 30
    assert last_label["lines"][0][1] < PHONE_VIEWPORT[1]


@parametrize_language
@pytest.mark.parametrize("labels", [LABELS, LONG_LABELS], ids=["short", "long"])
def test_label_has_the_largest_font_and_tasks_the_second_largest(harness, tmp_path, language, labels):
    harness.write_config(f"[offsite]\nmedia = {labels}\nrecall_days = 0", media=labels, language=f'"{language}"')
    pages = [render_today_page(harness, day) for day in ("01-06", "01-07", "01-08", "01-14", "01-26")]
    frames = [BrowserFrame(page, *size) for page in pages for size in (PHONE_VIEWPORT, DESKTOP_VIEWPORT)]
    for frame, measurement in zip(frames, measure_frames(tmp_path, frames), strict=True):
        (label,) = filter_texts_by_css_class(measurement, "label")
        task_font_size = max(text["size"] for text in filter_texts_by_css_class(measurement, "tasks"))
        other_font_size = max(
            text["size"] for text in measurement["texts"] if text["cssClass"] not in ("label", "tasks", "verb")
        )
        assert label["size"] >= 1.25 * task_font_size
        assert label["size"] >= 1.25 * filter_texts_by_css_class(measurement, "verb")[0]["size"]
        assert task_font_size > other_font_size
        assert label["lines"][-1][3] < frame.height / 2
        assert label["lineCount"] == 1 or label["text"] not in LABELS[:3]
        assert_no_overlap(measurement)


@parametrize_language
def test_three_tasks_fit_the_desktop_viewport(harness, tmp_path, language):
    page = render_today_page(
        configure_all_task_types(harness, LONG_LABELS, language, closed="[2027-04-01]"), "2027-03-31T09:00"
    )
    (measurement,) = measure_frames(tmp_path, [BrowserFrame(page, *DESKTOP_VIEWPORT)])
    assert page.count("<li>") >= 3
    for text in (*filter_texts_by_css_class(measurement, "label"), *filter_texts_by_css_class(measurement, "tasks")):
        assert text["lines"][-1][3] < DESKTOP_VIEWPORT[1] - 150  # 150 px are reserved for the browser's toolbars


def test_dates_do_not_wrap_at_hyphens(harness, tmp_path):
    harness.record_event("01-06T20:00", "started")
    page = render_today_page(harness, "01-07T12:00")
    for measurement in measure_frames(tmp_path, [BrowserFrame(page, width) for width in range(280, 420, 10)]):
        date_texts = [text for text in measurement["texts"] if "2026-" in text["text"]]
        assert len(date_texts) >= 4
        assert {text["lineCount"] for text in date_texts} == {1}


def test_all_text_meets_the_minimum_contrast_ratio(harness, tmp_path):
    harness.write_config('[offsite]\nmedia = ["D", "E"]').record_after_backup_time("01-26", "missed")
    pages = [
        render_today_page(harness, "01-27T09:05"),
        render_today_page(harness, "01-28"),
        render_today_page(harness, "01-31"),
    ]
    pages += [page.replace("screen and (prefers-color-scheme: dark)", "screen") for page in pages]
    measurements = measure_frames(tmp_path, [BrowserFrame(page, *DESKTOP_VIEWPORT) for page in pages])
    assert min(compute_contrast_ratio(text) for measurement in measurements for text in measurement["texts"]) >= 4.5


def test_label_with_a_color_name_has_a_neutral_background(harness, tmp_path):
    harness.write_config(media=["Rotes Band", "Grünes Band", "Blaues Band"])
    pages = [render_today_page(harness, "01-05"), render_wall_calendar(harness, "2027-01-04", "2027-01-31")]
    for measurement in measure_frames(tmp_path, [BrowserFrame(page, 1280) for page in pages]):
        colors = {text["backgroundColor"] for text in filter_texts_by_css_class(measurement, "label")}
        assert colors
        assert all(len(set(re.findall(r"\d+", color)[:3])) == 1 for color in colors)


def test_label_is_visible_only_on_the_date_of_the_page(harness, tmp_path):
    page = harness.run_with_now_option("01-05", "today", "--date", "2026-01-07", "--format", "html").out
    timestamps = [
        "2026-01-07T05:59+01:00",
        "2026-01-07T06:00+01:00",
        "2026-01-08T05:59+01:00",
        "2026-01-08T06:00+01:00",
    ]
    measurements = measure_frames(
        tmp_path, [BrowserFrame(set_browser_time(page, timestamp), 1280) for timestamp in timestamps]
    )
    assert [measurement["state"] for measurement in measurements] == ["early", "fresh", "fresh", "stale"]
    assert [len(filter_texts_by_css_class(measurement, "label")) for measurement in measurements] == [0, 1, 1, 0]


def test_stale_page_shows_only_the_stale_notice(harness, tmp_path):
    harness.export_calendar().record_after_backup_time("01-26", "missed")
    page = harness.run_with_now_option("01-26T21:00", "today", "--format", "html").out
    assert 'class="label"' in page
    (measurement,) = measure_frames(
        tmp_path, [BrowserFrame(set_browser_time(page, "2026-01-27T08:00Z"), *PHONE_VIEWPORT)]
    )
    assert [text["text"] for text in measurement["texts"]] == [
        "Out of date.",
        "Ask the administrator which one to load.",
    ]


def test_page_without_scripts_shows_its_date_above_the_label(harness, tmp_path):
    (measurement,) = measure_frames(
        tmp_path, [BrowserFrame(render_today_page(harness, "01-05"), *PHONE_VIEWPORT, enable_scripts=False)]
    )
    warning_texts, (label,) = (
        filter_texts_by_css_class(measurement, "warning"),
        filter_texts_by_css_class(measurement, "label"),
    )
    assert "only for Mon 2026-01-05" in " ".join(text["text"] for text in warning_texts)
    assert warning_texts[-1]["lines"][-1][3] < label["lines"][0][1] < PHONE_VIEWPORT[1]
