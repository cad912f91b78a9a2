"""Paragraphs and tables for the terminal. Text is wrapped, and never truncated."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

lazy from rich.cells import cell_len
lazy from rich.style import Style

LEVEL_COLORS = (39, 34, 172, 202, 135, 37, 205, 106, 69, 130, 29, 170, 142, 99, 160, 66)  # legible on dark and light
MIN_NOTE_WIDTH = 24
# The stems of color names in each language. They match inside words too, as in "Rotes Band" and "BlueTape".
COLOR_NAME_PATTERN = (
    "red|green|blue|yellow|orange|purple|violet|pink|brown|black|white|gr[ae]y|gold|silver|teal|cyan|magenta"
    "|rot|grün|gruen|blau|gelb|lila|rosa|braun|schwarz|weiss|grau|silber|türkis"
    "|rouge|vert|bleu|jaune|rose|marron|noir|blanc|gris"
    "|roj[oa]|verde|azul|amarill|naranja|morad|marrón|negr[oa]"
    "|[赤青緑黄白黒紫橙桃茶灰]|レッド|ブルー|グリーン|イエロー|オレンジ|ピンク|ホワイト|ブラック"
)


class Terminal(NamedTuple):
    """The capabilities of the output stream: its width in columns, and whether to use color."""

    width: int = 80
    use_color: bool = False

    def highlight_text(self, text: str, level: int | None) -> str:
        """Return `text` in bold and in the color of `level`, or unchanged if `use_color` is False."""
        if not self.use_color:
            return text
        color = f"color({LEVEL_COLORS[level - 1]})" if level and not has_color_name(text) else None
        return Style(color=color, bold=True).render(text)


PLAIN_TERMINAL = Terminal()


class TableRow(NamedTuple):
    """A table row. `note` is printed beside the cells if it fits, else below them. `level` selects the color."""

    cells: Sequence[str]
    note: str = ""
    level: int | None = None


def has_color_name(label: str) -> bool:
    """Return True if `label` may contain a color name. A label "Red" must not be displayed in blue."""
    return re.search(COLOR_NAME_PATTERN, label.casefold()) is not None


def get_display_width(text: str) -> int:
    """Return the width of `text` in terminal columns. A full-width character counts as two."""
    if text.isascii():
        return len(text)
    return cell_len(text)


def pad_text(text: str, width: int) -> str:
    """Return `text` padded with trailing spaces to `width` columns."""
    return text + " " * (width - get_display_width(text))


def wrap_text(text: str, width: int) -> tuple[str, ...]:
    """Return `text` split into lines of at most `width` columns. A longer word is not broken."""
    if get_display_width(text) <= width:
        return (text,)
    # Japanese has no spaces, and breaks after its comma and full stop.
    return _fill_lines(re.findall(r"[^\s\u3001\u3002]*[\u3001\u3002]|\S+\s*|\s+", text), width)


def _fill_lines(words: Iterable[str], width: int) -> tuple[str, ...]:
    lines = [""]
    for word in words:
        if lines[-1] and get_display_width(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return tuple(line.rstrip() for line in lines)


def format_paragraph(text: str, terminal: Terminal, prefix: str = "") -> str:
    """Return `prefix` and `text`, wrapped to the width of `terminal` with a hanging indent as wide as `prefix`."""
    indent_width = get_display_width(prefix)
    lines = wrap_text(text, terminal.width - indent_width)
    return prefix + f"\n{' ' * indent_width}".join(lines) + "\n"


def iter_table_lines(
    header: Sequence[str], rows: Sequence[TableRow], terminal: Terminal, *, label_column: int | None = None
) -> Iterator[str]:
    """Yield the lines of a table with `header` and `rows`, formatted for `terminal`.

    The cell at index `label_column` is highlighted in the color of its row's level.
    """
    column_widths = [
        max(map(get_display_width, set(column))) for column in zip(header, *(row.cells for row in rows), strict=True)
    ]
    if sum(column_widths) + 2 * (len(column_widths) - 1) > terminal.width:
        yield from (_format_stacked_row(header, row, terminal) for row in rows)
        return
    yield _format_table_row(list(map(pad_text, header, column_widths, strict=True)), "", terminal)
    for row in rows:
        cells = list(map(pad_text, row.cells, column_widths, strict=True))
        yield _format_table_row(cells, row.note, terminal, label_column, row.level)


def _format_table_row(
    cells: list[str], note: str, terminal: Terminal, highlighted_column: int | None = None, level: int | None = None
) -> str:
    """Return the padded `cells` as a row for `terminal`, with `highlighted_column` in the color of `level`.

    `note` is in a separate column if that fits, else at the end of the line, else below it.
    """
    note_column = get_display_width("  ".join(cells)) + 2
    has_note_column = terminal.width - note_column >= MIN_NOTE_WIDTH
    if not has_note_column and not cells[-1].strip():  # a short note can use an empty last cell
        cells = cells[:-1]
    is_note_inline = has_note_column or get_display_width("  ".join([*cells, note])) <= terminal.width
    line = "  ".join(
        terminal.highlight_text(cell, level) if index == highlighted_column else cell
        for index, cell in enumerate(cells)
    )
    if not note:
        return line.rstrip() + "\n"
    indent = " " * (note_column if has_note_column else 4)
    wrapped_note = f"\n{indent}".join(wrap_text(note, terminal.width - len(indent)))
    return f"{line}  {wrapped_note}\n" if is_note_inline else f"{line.rstrip()}\n{indent}{wrapped_note}\n"


def _format_stacked_row(header: Sequence[str], row: TableRow, terminal: Terminal) -> str:
    """Return `row` as "heading: cell" pairs from `header`, for a `terminal` that is narrower than the table."""
    cells = [f"{heading}: {cell}  " for heading, cell in zip(header[1:], row.cells[1:], strict=True) if cell]
    lines = [
        row.cells[0],
        *_fill_lines(cells, terminal.width - 4),
        *(wrap_text(row.note, terminal.width - 4) if row.note else ()),
    ]
    return "\n    ".join(lines) + "\n"


def draw_time_axis(backup_dates: Sequence[date], end_date: date, terminal: Terminal) -> str:
    """Return a time axis for `terminal`, with a mark for each of `backup_dates`, that ends at `end_date`."""
    width, oldest_date = min(terminal.width, 100) - 2, min(backup_dates)
    axis_characters = ["-"] * width
    for backup_date in backup_dates:
        column = round((backup_date - oldest_date).days / max(1, (end_date - oldest_date).days) * (width - 1))
        axis_characters[column] = "o" if axis_characters[column] == "-" else "#"
    legend = "o one backup, # several" if "#" in axis_characters else "o a backup"
    centered_legend = legend.center(width - 20) if len(legend) + 22 <= width else " " * (width - 20)
    return f" {''.join(axis_characters)}\n {oldest_date}{centered_legend}{end_date}\n"
