"""Render HTML in headless Chromium and measure the layout."""

import json
import os
import re
import shutil
import subprocess
from datetime import datetime
from html import escape
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
requires_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


def run_chromium(directory, html, *options):
    """Save `html` in `directory`, open it in Chromium with `options`, and return the standard output."""
    (directory / "page.html").write_text(html, encoding="utf-8")
    flags = [*CHROMIUM_FLAGS, f"--user-data-dir={directory / 'profile'}", *options]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    return subprocess.run(
        [CHROMIUM, *flags, directory / "page.html"], check=True, capture_output=True, timeout=120
    ).stdout


MEASUREMENT_SCRIPT = """
function getBackgroundColor(element) {
  const color = getComputedStyle(element).backgroundColor;
  return color === "rgba(0, 0, 0, 0)" && element.parentElement ? getBackgroundColor(element.parentElement) : color;
}
function splitIntoLines(element) {
  const lineTexts = new Map(), range = element.ownerDocument.createRange();
  for (const node of [...element.childNodes].filter(node => node.data)) {
    for (let index = 0; index < node.length; index++) {
      range.setStart(node, index);
      range.setEnd(node, index + 1);
      const top = Math.round([...range.getClientRects()].at(-1)?.top);
      lineTexts.set(top, (lineTexts.get(top) ?? "") + node.data[index]);
    }
  }
  return [...lineTexts.values()];
}
function measureFrame(frame) {
  frame.contentWindow.scrollTo(0, Number(frame.dataset.scroll));
  const page = frame.contentDocument, texts = [], walker = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  const sections = [...page.querySelectorAll("body > section")];
  const cells = [...page.querySelectorAll("td")];
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement, range = page.createRange();
    // A label is one text, even if <wbr> divides it into several nodes.
    const isLabel = parent.className === "label" || !!parent.querySelector(":scope > wbr");
    const text = (isLabel ? parent : node).textContent.trim();
    if (isLabel && node !== parent.firstChild) continue;
    range.selectNodeContents(isLabel ? parent : node);
    const lines = [...range.getClientRects()].filter(box => box.width > 1), cell = parent.closest("td, .card");
    if (!text || !lines.length) continue;
    const edge = (cell || page.documentElement).getBoundingClientRect(), style = getComputedStyle(parent);
    texts.push({
      text, lineCount: new Set(lines.map(box => Math.round(box.top))).size,
      lineTexts: isLabel && text.length > 1 ? splitIntoLines(parent) : [text],
      cssClass: parent.closest("[class]")?.getAttribute("class") ?? "",
      size: parseFloat(style.fontSize),
      section: sections.indexOf(parent.closest("section")),
      cell: cells.indexOf(parent.closest("td")), color: style.color,
      backgroundColor: getBackgroundColor(parent),
      overflows: lines.some(
        box => box.right > edge.right + 1 || box.left < edge.left - 1 || box.bottom > edge.bottom + 2
      ),
      // Without the leading above and below the letters, which neighbouring lines may share.
      lines: lines.map(box => [box.left, box.top + box.height / 4, box.right, box.bottom - box.height / 4]),
    });
  }
  const state = page.querySelector("main:not([hidden])")?.id;
  return {texts, state, heights: sections.map(section => section.getBoundingClientRect().height)};
}
onload = () => {
  const measurementsJson = JSON.stringify([...document.querySelectorAll("iframe")].map(measureFrame));
  document.body.textContent = encodeURIComponent(measurementsJson);
};
"""
PIXELS_PER_MM = 96 / 25.4


class BrowserFrame(NamedTuple):
    """An HTML `page` in a viewport of `width` by `height` pixels, scrolled down by `scroll_offset` pixels."""

    page: str
    width: float
    height: int = 800
    scroll_offset: int = 0
    enable_scripts: bool = True


def measure_frames(directory, frames):
    """Return the bounding boxes, font size and colors of each text in `frames`, in the wide font DejaVu Sans.

    Chromium's input and profile are written to `directory`.
    """
    font_style = (
        "<style>body{font-family:'DejaVu Sans','Noto Sans CJK JP'!important}html{overflow:hidden}</style></head>"
    )
    frames = (
        f'<iframe width="{frame.width:.0f}" height="{frame.height}" data-scroll="{frame.scroll_offset}" '
        f"{'' if frame.enable_scripts else 'sandbox=allow-same-origin'} "
        f'srcdoc="{escape(frame.page.replace("</head>", font_style))}"></iframe>'
        for frame in frames
    )
    dom_dump = run_chromium(
        directory, f'<meta charset="utf-8"><script>{MEASUREMENT_SCRIPT}</script>{"".join(frames)}', "--dump-dom"
    ).decode()
    return json.loads(unquote(re.search("<body>(.*)</body>", dom_dump)[1]))


def iter_overlapping_texts(texts):
    """Yield each pair of `texts` whose bounding boxes overlap."""
    boxes = sorted((box[1], box, text["text"]) for text in texts for box in text["lines"])
    for index, (_, first_box, text) in enumerate(boxes):
        for _, second_box, second_text in takewhile(
            lambda candidate, first_box=first_box: candidate[0] < first_box[3], boxes[index + 1 : index + 60]
        ):
            if min(first_box[2], second_box[2]) - max(first_box[0], second_box[0]) > 1:
                yield text, second_text


def set_browser_time(page, timestamp):
    """Return `page` with `Date.now` fixed at the ISO 8601 `timestamp`."""
    return page.replace(
        "<head>", f"<head><script>Date.now = () => {datetime.fromisoformat(timestamp).timestamp() * 1000}</script>"
    )


def compute_contrast_ratio(measured_text):
    """Return the WCAG 2 contrast ratio of `measured_text` against its background."""

    def compute_luminance(color):
        channels = [int(value) / 255 for value in re.findall(r"\d+", color)[:3]]
        red, green, blue = (
            channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4 for channel in channels
        )
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue

    min_luminance, max_luminance = sorted(
        map(compute_luminance, (measured_text["color"], measured_text["backgroundColor"]))
    )
    return (max_luminance + 0.05) / (min_luminance + 0.05)
