"""A table, described once. `layout`, `markdown` and `html` each render it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeVar

from sycl_bench.report import units

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


class Tone(StrEnum):
    """Whether a cell holds a good or a bad result. Each format colours it in its own way."""

    PLAIN = "plain"
    UNCHANGED = "unchanged"
    GOOD = "good"
    BAD = "bad"
    UNSURE = "unsure"
    ACCEPTED = "accepted"


@dataclass(frozen=True)
class Cell:
    text: str = ""
    number: float | None = None
    """What the cell sorts by. A column that has any number is aligned right."""
    tone: Tone = Tone.PLAIN
    aside: str = ""
    """Such as an interval. Text puts it after the figure, and a page on a line below."""
    mark: str = ""
    """A sign after the figure, such as `*`, which one of the table's notes explains."""
    unit: str = ""
    """Numbers sort within their unit."""
    link: str = ""
    """On a page, the anchor of a chart."""

    @property
    def is_blank(self) -> bool:
        return self.text in ("", "-")

    @property
    def inline(self) -> str:
        return f"{self.text} {self.aside}" if self.aside else self.text


@dataclass(frozen=True)
class TableRow:
    cells: Sequence[Cell]
    section: str = ""
    """In text and Markdown, rows are gathered under the title of their section."""
    subtitle: str = ""
    """A line below the row."""
    remark: str = ""
    """A footnote, which equal remarks share. A page shows it below the row's name."""
    details: Sequence[str] = ()
    """Further lines of the footnote."""

    @property
    def footnote(self) -> tuple[str, ...]:
        return (self.remark, *self.details) if self.remark else tuple(self.details)


@dataclass(frozen=True)
class Table:
    """A column whose cells are all blank is left out. Every string is shown as plain text."""

    columns: Sequence[str]
    rows: Sequence[TableRow]
    notes: Sequence[str] = ()
    """What the headings and marks mean."""
    name_column: int | None = None
    """A column of names of any length. Text puts it last, and a page first."""
    kind_column: int | None = None
    """A column with few values. On a page, each value gets a button that keeps its rows."""

    @property
    def filled(self) -> list[int]:
        """The columns to show."""
        return [
            index
            for index in range(len(self.columns))
            if index == self.name_column or not all(row.cells[index].is_blank for row in self.rows)
        ]

    @property
    def numeric(self) -> list[int]:
        return [i for i in self.filled if any(row.cells[i].number is not None for row in self.rows)]

    @property
    def kinds(self) -> Counter[str]:
        column = self.kind_column
        return Counter(row.cells[column].text for row in self.rows if column is not None)

    @property
    def sections(self) -> dict[str, list[TableRow]]:
        return grouped(self.rows, lambda row: row.section)

    @property
    def footnotes(self) -> dict[tuple[str, ...], str]:
        """The mark of each footnote, numbered in reading order."""
        notes = (row.footnote for rows in self.sections.values() for row in rows if row.footnote)
        return {note: f"({number})" for number, note in enumerate(dict.fromkeys(notes), 1)}

    def without(self, *columns: int) -> "Table":
        def blanked(row: TableRow) -> TableRow:
            cells = [Cell() if i in columns else cell for i, cell in enumerate(row.cells)]
            return replace(row, cells=cells)

        return replace(self, rows=[blanked(row) for row in self.rows])

    def folded(self, column: int) -> "Table":
        """Without a column: a note gives its commonest value, and footnotes the exceptions."""
        heading, cells = self.columns[column], [row.cells[column] for row in self.rows]
        values = Counter(cell.text for cell in cells if not cell.is_blank)
        usual = max(values, key=values.__getitem__)
        rows = [
            row
            if cell.is_blank or cell.text == usual
            else replace(row, remark=joined(row.remark, f"{heading} {cell.text}"))
            for row, cell in zip(self.rows, cells, strict=True)
        ]
        exceptions = ", unless a footnote gives another" if len(values) > 1 else ""
        note = f"The {heading} is {usual}{exceptions}."
        return replace(self, rows=rows, notes=[note, *self.notes]).without(column)


def ratio_cell(ratio: float | None, interval: tuple[float, float] | None = None) -> Cell:
    text, _, ends = units.ratio(ratio, interval).partition(" ")
    return Cell(text, ratio, aside=ends)


def seconds_cell(seconds: float | None) -> Cell:
    return Cell() if seconds is None else Cell(units.seconds(seconds), seconds)


def count_cell(count: float | None, sign: str = "") -> Cell:
    return Cell() if count is None else Cell(units.count(count, sign), count)


def joined(*remarks: str) -> str:
    return "; ".join(filter(None, remarks))


def grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """Groups and their members keep the order in which they came."""
    groups: dict[_Key, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
