"""Paragraphs, tables and colours for a terminal."""

import re
from collections.abc import Iterator
from itertools import starmap

from rich.cells import cell_len, chop_cells

from sycl_bench.report.table import Cell, Table, Tone
from sycl_bench.text import clipped, printable

WIDTH = 100
LONGEST = 2000
"""The most characters that a cell or a footnote shows. A name is never cut."""
_ANSI_COLOURS = {
    Tone.BAD: "1;31",
    Tone.GOOD: "32",
    Tone.UNCHANGED: "32",
    Tone.UNSURE: "33",
    Tone.ACCEPTED: "36",
}


def painted(line: str, word: Cell) -> str:
    """`line`, with the first `word` in it coloured."""
    colour = _ANSI_COLOURS.get(word.tone)
    return line.replace(word.text, f"\x1b[{colour}m{word.text}\x1b[0m", 1) if colour else line


def paragraph(text: str, indent: str = "", hanging: int = 2) -> str:
    """`text` after `indent`, wrapped. Further lines are indented as far, and `hanging` more."""
    margin = " " * (len(indent) + hanging)
    lines = [indent]
    for piece in _unbreakable(printable(text), WIDTH - len(margin)):
        if cell_len((lines[-1] + piece).rstrip()) > WIDTH:
            lines.append(margin)
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _unbreakable(text: str, room: int) -> Iterator[str]:
    """Words with their spaces. One that no line can hold breaks at commas, or else anywhere."""
    for word in re.findall("[^ ]* +|[^ ]+", text):
        if cell_len(word.rstrip()) <= room:
            yield word
        else:
            for part in re.split("(?<=,)", word):
                yield from chop_cells(part, room)


def text_table(table: Table, coloured: bool = False) -> str:
    """The headings, the rows section by section, the footnotes and the notes."""
    lines = iter(_grid(table))

    def with_name(name: str) -> str:
        return (next(lines) + printable(name)).rstrip()

    named = table.name_column
    output = [with_name("" if named is None else table.columns[named])]
    for title, rows in table.sections.items():
        if title:
            output += ["", paragraph(clipped(title, LONGEST))]
        for row in rows:
            line = with_name("" if named is None else row.cells[named].text)
            for cell in row.cells if coloured else ():
                line = painted(line, cell)
            output.append(line)
            if row.subtitle:
                output.append(paragraph(row.subtitle, " " * 4))
    below = []
    for (remark, *details), mark in table.footnotes.items():
        below.append(paragraph(clipped(remark, LONGEST), f"{mark} ", hanging=0))
        indent = " " * (len(mark) + 3)
        below += (paragraph(clipped(line, LONGEST), indent, hanging=4) for line in details)
    below += map(paragraph, table.notes)
    return "\n".join([*output, "", *below] if below else output)


def fits(table: Table) -> bool:
    """Whether its lines, names aside, stay within the width."""
    return all(cell_len(line.rstrip()) <= WIDTH for line in _grid(table))


def _grid(table: Table) -> list[str]:
    """The headings and each row, aligned, up to where a name would follow."""
    rows = [row for section in table.sections.values() for row in section]
    columns: list[list[str]] = []
    shown = [index for index in table.filled if index != table.name_column]
    right = [shown.index(index) for index in table.numeric if index in shown]
    for index in shown:
        cells = [(table.columns[index], "")]
        cells += ((row.cells[index].inline, row.cells[index].mark) for row in rows)
        mark_width = max(len(mark) for _, mark in cells)
        columns.append([clipped(text, LONGEST) + mark.ljust(mark_width) for text, mark in cells])
    if footnotes := table.footnotes:
        columns.append(["", *(footnotes.get(row.footnote, "") for row in rows)])
    widths = [max(map(cell_len, column)) for column in columns]
    gap = "  " if sum(widths) + 2 * (len(widths) - 1) <= WIDTH else " "

    def padded(index: int, cell: str) -> str:
        padding = " " * (widths[index] - cell_len(cell))
        return (padding + cell if index in right else cell + padding) + gap

    lines = ["".join(starmap(padded, enumerate(line))) for line in zip(*columns, strict=True)]
    return lines or [""] * (len(rows) + 1)
