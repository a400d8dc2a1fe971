"""The lines of compute-benchmarks' output, as cells under their columns' names.

It prints CSV, an aligned table or Markdown, with or without a header. The CSV's header may have
seven columns and its rows eight: the last holds a label and a `[unit]`. Outputs are often
concatenated, so headers repeat and banners stand between them.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sycl_bench.results.formats.fields import FormatError, tidy

NAME, LABEL = "testcase", "label"
SKIPS = frozenset(
    {
        "NO_SUPPORT",
        "NO_IMPLEMENT",
        "MISSING_KERNEL",
        "INVALID_ARGS",
        "SKIPPED",
        "FILTERED_OUT",
        "NOOP",
    }
)
"""The statuses that the tool itself counts as skipped. It may add a cause: `NO_SUPPORT (API)`."""
_FAILURES = frozenset({"ERROR", "VERIF_FAIL", "KERNEL_BUILD_ERROR"})
LABELLED_UNIT = re.compile(r"([^\[\]]*)\[([^\[\]]+)\]")

_ALIGNED = " "
_COLUMNS = (NAME, "mean", "median", "stddev", "min", "max", "type")
_HEADER = re.compile(
    r"""(?:^|([,;\t|]))[ "']{0,400}Test[ _]?Case(?:["' ]{0,80}([,;\t|])|["']?$| +Mean +Median)""",
    re.I,
)
_BARE_ROW = re.compile(
    r"""%["']?([,;\t| ]).{1,80}\[[CG]PU\].{1,80}\]|(?:\)| --\S{1,80}?)"?([,;\t])"?[A-Z_]{4}"""
)
_COLUMN_UNIT = re.compile(r"(.*?) ?[\[(]([^\[\]()]+)[\])]")
_CASE = re.compile(r"\w+\((\w+=|\)$)|--test=\w+ --api=")
"""The second form is that of `--dumpCommandLines`."""
_NAME_ALONE = re.compile(r"\w+\(.*\)|--test=\S+( --\S+)*")
_DEVICE = re.compile(r"""(?:^|[\r\n])[\s,;"]{0,8}Device: +([^\r\n]*)""")
_TOUCHING = re.compile(r"(\.\d{3}|%|\))(?=\d{11,}\.\d{3})")
"""A figure that fills its 15 columns has no space before it."""
_NOT_RUN = re.compile(r" \[[CG]PU\] *\[[^\[\]]+\]$")
"""`--noop` prints a test's type and unit, and no figures."""
_STATUS = re.compile(r"(?!NAN$|INF$)[A-Z][A-Z_ ]+(\([\w ]+\))?")
_ALIGNED_TAIL = re.compile(r"(?<!\S)((?:\S+ +){5})(\[[CG]PU\]) +(.*)$| {2}([A-Z][A-Z_ ()]+)$")


@dataclass(frozen=True)
class OutputLine:
    number: int
    cells: Mapping[str, str]
    """By lower-case column name. LABEL is there if the line or its header gives a unit."""
    delimiter: str
    is_announcement: bool = False
    """Whether it is a test's name alone, which `--interactivePrints` prints before it runs."""
    is_cut_short: bool = False

    @property
    def name(self) -> str:
        return self.cells.get(NAME, "")

    @property
    def status(self) -> str:
        """The word that the tool prints in place of figures."""
        word = self.cells.get("median") or self.cells.get("mean", "")
        if self.delimiter == "|" and not self.cells.get("mean"):
            # Its Markdown is cut from the aligned table, where a status ends under StdDev.
            word += self.cells.get("stddev", "")
        return word if _STATUS.fullmatch(word) else ""


@dataclass(frozen=True)
class _Header:
    delimiter: str
    columns: tuple[str, ...] = _COLUMNS
    unit: str = ""
    """As in `Median [us]`."""


def recognises(text: str) -> bool:
    return _first_header(text) is not None


def device(text: str) -> str:
    """As the banner names it. A spreadsheet pads that line with empty cells."""
    names = (tidy(name).rstrip('",;| ') for name in _DEVICE.findall(text))
    return ", ".join(sorted(set(names)))


def lines(text: str) -> Iterator[OutputLine]:
    """Those that are about a test."""
    header = _first_header(text) or _Header(",")
    previous = ""
    for number, raw in enumerate(io.StringIO(text, newline=""), 1):
        if found := _header(raw, number):
            header = found
            continue
        cells = _cells(raw, header, number)
        named = _named(cells, header)
        if header.delimiter in (_ALIGNED, "|") and LABEL in named:
            # A table names a test on its first line alone.
            previous = named[NAME] = named.get(NAME) or previous
        is_whole = raw.endswith(("\n", "\r"))
        is_cut_short = len(cells) < len(header.columns) or not is_whole
        is_alone = sum(map(bool, cells)) == 1 and _NAME_ALONE.fullmatch(named.get(NAME, ""))
        line = OutputLine(
            number, named, header.delimiter, is_whole and bool(is_alone), is_cut_short
        )
        if _is_about_a_test(line):
            yield line
        elif any(cells) and not is_whole and _may_be_cut(cells):
            raise FormatError(f"line {number}: the file ends in mid-line; is it truncated?")


def _may_be_cut(cells: list[str]) -> bool:
    return len(cells) == 1 or cells[1][:1].isdigit()


def _is_about_a_test(line: OutputLine) -> bool:
    has_figures = LABEL in line.cells and bool(line.cells.get("median"))
    is_known = line.status.partition(" ")[0] in SKIPS | _FAILURES
    is_repeated = line.cells.get("mean") == line.cells.get("median") == line.status != ""
    return bool(has_figures or _CASE.match(line.name) or (line.name and (is_known or is_repeated)))


def _first_header(text: str) -> _Header | None:
    """`--noColumnNames` leaves the header out, and the columns are then the tool's own."""
    bare = None
    for number, raw in enumerate(io.StringIO(text, newline=""), 1):
        if header := _header(raw, number):
            return header
        if bare is None and _CASE.match(raw.lstrip(' "')) and (found := _BARE_ROW.search(raw)):
            bare = _Header(found[1] or found[2])
    return bare


def _header(raw: str, number: int) -> _Header | None:
    if not (found := _HEADER.search(raw.rstrip("\r\n"))):
        return None
    if not (delimiter := found[2] or found[1]):
        return _Header(_ALIGNED) if "median" in raw.lower() else None
    columns, unit = [], ""
    for title in _split(raw, delimiter, number):
        with_unit = _COLUMN_UNIT.fullmatch(title)
        column = re.sub("[ _]", "", (with_unit[1] if with_unit else title).lower())
        if with_unit and column == "median":
            unit = with_unit[2]
        columns.append(column)
    if NAME in columns and "median" in columns:
        return _Header(delimiter, tuple(columns), unit)
    if found.start() == 0:
        raise FormatError(f"line {number}: the header needs TestCase and Median columns")
    return None  # A banner that speaks of a test case.


def _split(raw: str, delimiter: str, number: int) -> list[str]:
    try:  # Line by line, so that a stray quote in a banner swallows nothing.
        cells = next(csv.reader([raw], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise FormatError(f"line {number}: {error}") from error
    return [tidy(cell) for cell in cells]


def _cells(raw: str, header: _Header, number: int) -> list[str]:
    if header.delimiter != _ALIGNED:
        cells = _split(raw, header.delimiter, number)
        return _rejoin_name(cells, header.columns.index(NAME), header.delimiter)
    raw = _TOUCHING.sub(r"\1 ", raw.rstrip())
    if not (tail := _ALIGNED_TAIL.search(raw)):
        not_run = _NOT_RUN.search(raw)
        return [tidy(raw[: not_run.start()]), "NOOP"] if not_run else [tidy(raw)]
    name = tidy(raw[: tail.start()])
    return [name, tail[4]] if tail[4] else [name, *tail[1].split(), tail[2], tail[3]]


def _rejoin_name(cells: list[str], start: int, delimiter: str) -> list[str]:
    """The tool does not quote a name that has a comma between its parentheses."""
    depth = 0
    for end in range(start, len(cells)):
        depth += cells[end].count("(") - cells[end].count(")")
        if depth <= 0:
            return [*cells[:start], delimiter.join(cells[start : end + 1]), *cells[end + 1 :]]
    return cells


def _named(cells: list[str], header: _Header) -> dict[str, str]:
    named = {column: cell for column, cell in zip(header.columns, cells, strict=False) if column}
    label = named.pop(LABEL, "")
    # The tool's own header has no title for the label, so a title added to it may stand over that.
    untitled = (
        cell
        for index, cell in enumerate(cells)
        if index >= len(header.columns) or header.columns[index] not in _COLUMNS
    )
    if LABELLED_UNIT.fullmatch(label):
        named[LABEL] = label
    elif unit := named.get("unit", "").strip("[]") or header.unit:
        named[LABEL] = f"{label} [{unit}]"
    elif found := next(filter(LABELLED_UNIT.fullmatch, untitled), None):
        named[LABEL] = found
    return named
