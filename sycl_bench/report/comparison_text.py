"""A comparison for the terminal: a line for each row, and its remarks as a footnote."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells

from sycl_bench.errors import Exit
from sycl_bench.judge.verdicts import FAILING, PASSING, UNDECIDED, Verdict
from sycl_bench.report import units
from sycl_bench.report.account import Account, Entry, ratio_cell, ratio_heading, word
from sycl_bench.report.colours import Colour, painted
from sycl_bench.report.layout import WIDTH
from sycl_bench.report.verdict_table import (
    LABEL_HEADINGS,
    Footnotes,
    by_kind,
    in_sections,
    label_cells,
    label_notes,
)
from sycl_bench.text import printable

_LONGEST = 2000
_COLOURS: Mapping[Verdict | None, Colour] = {
    **dict.fromkeys(FAILING, Colour.RED),
    **dict.fromkeys(PASSING, Colour.GREEN),
    **dict.fromkeys(UNDECIDED, Colour.YELLOW),
    Verdict.ACCEPTED: Colour.CYAN,
}
_CONCLUSION_COLOURS: Mapping[Exit | None, Colour] = {
    Exit.FAILED: Colour.RED,
    Exit.FINE: Colour.GREEN,
    Exit.UNDECIDED: Colour.YELLOW,
}


@dataclass(frozen=True)
class _Columns:
    """What gives way, in this order, when a table is too wide."""

    threshold: bool = True
    raw: bool = True
    spaces: bool = True
    """Those within figures."""


@dataclass(frozen=True)
class _Table:
    """The first of `cells` are the headings, and the others go with `rows`."""

    rows: Sequence[tuple[str | None, Entry]]
    cells: Sequence[Sequence[str]]
    named: bool
    """If so, each row's name follows its cells, and takes whatever width it needs."""

    @property
    def widths(self) -> list[int]:
        return [max(map(cell_len, column)) for column in zip(*self.cells, strict=True)]

    def excess(self, gap: int) -> int:
        return sum(self.widths) + gap * (len(self.cells[0]) - 1) - WIDTH


def as_text(account: Account, coloured: bool = False) -> str:
    tables, footnotes, omitted = _fitted(account)
    lines = list(_wrapped("", f"{account.conclusion}: {account.tally}"))
    if coloured:
        lines[0] = painted(lines[0], account.conclusion, _CONCLUSION_COLOURS.get(account.status))
    for table in tables:
        lines += ["", *_lines(table, coloured)]
    notes = [*label_notes(account.entries), *omitted, *account.notes]
    if footnotes.numbers or notes:
        lines.append("")
    for footnote, number in footnotes.numbers.items():
        lead = f"({number}) "
        lines += _wrapped(lead, footnote.remark)
        for detail in footnote.details:
            lines += _wrapped(" " * (len(lead) + 2), detail, hanging=4)
    for note in notes:
        lines += _wrapped("", note)
    return "\n".join(line.rstrip() for line in lines) + "\n"


def _fitted(account: Account) -> tuple[list[_Table], Footnotes, list[str]]:
    """The tables with as many columns as fit, and notes in place of the others."""
    thresholds = Counter(e.threshold for e in account.entries if e.threshold_percent is not None)
    usual = max(thresholds, key=thresholds.__getitem__, default=None)
    kinds = by_kind(account.ranked)
    choices = [
        _Columns(raw=account.has_raw),
        _Columns(threshold=False, raw=account.has_raw),
        _Columns(threshold=False, raw=False),
    ]
    if any(entry.label.section for entry in account.entries):
        choices.append(_Columns(threshold=False, raw=False, spaces=False))
    for columns in choices:
        footnotes = Footnotes()
        tables = [_table(account, entries, columns, footnotes, usual) for entries in kinds]
        if all(table.excess(gap=1) <= 0 for table in tables):
            break
    omitted = []
    if usual and not columns.threshold:
        exceptions = ", unless a footnote gives another" if len(thresholds) > 1 else ""
        omitted.append(f"The threshold is {usual}{exceptions}.")
    if account.has_raw and not columns.raw:
        omitted.append("The raw ratios do not fit here; the other formats have them.")
    return tables, footnotes, omitted


def _table(
    account: Account,
    entries: Sequence[Entry],
    columns: _Columns,
    footnotes: Footnotes,
    usual_threshold: str | None,
) -> _Table:
    named, levels = entries[0].label.section is None, account.confidences
    sides = ("off", "on") if account.flag else (account.base_label, account.head_label)

    def shown(first: Sequence[str], raw: str, threshold: str, mark: str) -> list[str]:
        optional = ((raw, columns.raw), (threshold, columns.threshold))
        return [_clipped(each) for each in (*first, *(c for c, kept in optional if kept), mark)]

    ratios = ratio_heading(levels)
    if not columns.spaces:
        ratios = ratios.replace("confidence", "level")
    headings = ["verdict", *(() if named else LABEL_HEADINGS), ratios, *sides]
    cells = [shown(headings, "raw", "threshold", "")]
    rows = list(in_sections(entries))
    for _, entry in rows:
        ratio = ratio_cell(entry, levels)
        amounts = [units.amount(value, entry.unit) for value in (entry.base, entry.head)]
        if not columns.spaces:
            ratio = ratio.replace(", ", ",").replace(" [", "[")
            amounts = [amount.replace(" ", "") for amount in amounts]
        first = [word(entry.verdict), *(() if named else label_cells(entry)), ratio, *amounts]
        is_told = columns.threshold or entry.threshold_percent is None
        own = "" if is_told or entry.threshold == usual_threshold else entry.threshold
        mark = footnotes.mark(entry, f"threshold {own}" if own else "")
        cells.append(shown(first, units.ratio(entry.raw_ratio), entry.threshold, mark))
    return _Table(rows, cells, named)


def _lines(table: _Table, coloured: bool) -> Iterator[str]:
    gap = 2 if table.excess(gap=2) <= 0 else 1
    widths, left = table.widths, 1 if table.named else 1 + len(LABEL_HEADINGS)

    def laid_out(cells: Sequence[str], name: str) -> str:
        padded = []
        for index, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            flush_left = index < left or index == len(cells) - 1
            if width:
                padded.append(cell + padding if flush_left else padding + cell)
        if table.named:
            padded.append(printable(name))
        return (" " * gap).join(padded)

    yield laid_out(table.cells[0], "name")
    for (title, entry), cells in zip(table.rows, table.cells[1:], strict=True):
        if title:
            yield from ("", *_wrapped("", title))
        line = laid_out(cells, entry.name)
        yield painted(line, cells[0], _COLOURS.get(entry.verdict)) if coloured else line


def _clipped(text: str) -> str:
    return printable(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}...")


def _wrapped(lead: str, text: str, hanging: int = 0) -> Iterator[str]:
    """`text` after `lead`, with further lines indented as far, and by `hanging` more."""
    text, room = _clipped(text), WIDTH - len(lead)
    if cell_len(text) <= room:
        yield lead + text
        return
    lines = textwrap.wrap(text, room, subsequent_indent=" " * hanging, break_on_hyphens=False) or [
        ""
    ]
    pieces = (piece for line in lines for piece in chop_cells(line, room) or [""])
    for index, piece in enumerate(pieces):
        yield (" " * len(lead) if index else lead) + piece
