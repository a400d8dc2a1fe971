"""The CSV that Intel's compute-benchmarks prints, also after a trip through a spreadsheet.

Its header has seven columns and its rows eight: the last holds a label and a `[unit]`. Outputs are
often concatenated, so headers repeat and banners stand between them.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sycl_bench.formats.fields import FormatError, base_unit, foreign_row, is_rate, numbered, tidy
from sycl_bench.model import Failure, Measurement, Row, RowId, Run, Skip, Status
from sycl_bench.model.metrics import LARGEST

TOOL = "compute-benchmarks"
_HEADER = re.compile(r"""^[ "',;\t]{0,80}TestCase[ "']{0,80}([,;\t|])""", re.I | re.M)
_CASE = re.compile(r"\w+\((\w+=|\)$)")
_UNIT = re.compile(r"([^\[\]]*)\[([^\[\]]+)\]")
_STATUS = re.compile(r"(?!NAN$|INF$)[A-Z][A-Z_ ]+")
_FIGURES = ("mean", "median", "stddev", "min", "max")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{group}'\s]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?(e[+-]?\d+)?",
        re.I,
    )
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class _Line:
    number: int
    cells: dict[str, str]
    """By lower-case column name."""
    last: str


def recognises(text: str) -> bool:
    return _HEADER.search(text) is not None


def parse(text: str) -> Run:
    lines = list(_lines(text))
    if not lines:
        raise FormatError("a compute-benchmarks header with no row under it; is it truncated?")
    mark = _decimal_mark(lines)
    rows, skipped, failures = [], [], []
    for line in lines:
        name, status = line.cells.get("testcase", ""), line.cells.get("mean", "")
        if not _STATUS.fullmatch(status):
            rows.append(_row(line, mark))
        elif "ERROR" in status or "FAIL" in status:
            failures.append(Failure(RowId.of_benchmark(name), status, Status.WRONG_RESULT))
        else:
            skipped.append(Skip(RowId.of_benchmark(name), status))
    return Run(numbered(rows), tool=TOOL, skipped=tuple(skipped), failures=tuple(failures))


def _lines(text: str) -> Iterator[_Line]:
    header = _HEADER.search(text)
    delimiter = header[1] if header else ","
    columns: list[str] = []
    for number, raw in enumerate(io.StringIO(text, newline=None), 1):
        try:  # Line by line, so that a stray quote in a banner swallows nothing.
            cells = next(csv.reader([raw], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error as error:
            raise FormatError(f"line {number}: {error}") from error
        cells = [tidy(cell) for cell in cells]
        if _HEADER.match(raw):
            columns = [cell.lower() for cell in cells]
            if "testcase" not in columns or "median" not in columns:
                raise FormatError(f"line {number}: the header needs TestCase and Median columns")
        elif columns and any(cells):
            cells = _rejoin_name(cells, columns.index("testcase"), delimiter)
            named = dict(zip(columns, cells, strict=False))
            last = next(filter(None, reversed(cells)))
            has_figures = len(cells) >= len(columns) and _UNIT.fullmatch(last)
            if has_figures or _CASE.match(named.get("testcase", "")):
                yield _Line(number, named, last)
            elif not raw.endswith("\n") and (len(cells) == 1 or cells[1][:1].isdigit()):
                raise FormatError(f"line {number}: the file ends in mid-line; is it truncated?")


def _rejoin_name(cells: list[str], start: int, delimiter: str) -> list[str]:
    """The tool does not quote a name that has a comma between its parentheses."""
    depth = 0
    for end in range(start, len(cells)):
        depth += cells[end].count("(") - cells[end].count(")")
        if depth <= 0:
            return [*cells[:start], delimiter.join(cells[start : end + 1]), *cells[end + 1 :]]
    return cells


def _decimal_mark(lines: Sequence[_Line]) -> str:
    """`17,272` alone is ambiguous, but `2,92%` is not: a spread never runs into thousands."""
    for columns in (("stddev",), _FIGURES):
        cells = [line.cells.get(column, "") for line in lines for column in columns]
        if marks := [found[-1] for cell in cells if (found := re.findall("[.,]", cell))]:
            return max(".,", key=marks.count)
    return "."


def _row(line: _Line, mark: str) -> Row:
    labelled = _UNIT.fullmatch(line.last)
    if labelled is None or line.last == line.cells.get("type"):
        raise FormatError(f"line {line.number}: the row ends without its [unit]; is it truncated?")
    figures = {name: _number(line, name, mark) for name in _FIGURES if line.cells.get(name)}
    if "median" not in figures or not line.cells.get("testcase"):
        raise FormatError(f"line {line.number}: the row needs both a TestCase and a Median")
    unit, scale = base_unit(labelled[2])
    stddev = figures.get("stddev")
    if stddev is not None:
        share = stddev / 100 if line.cells["stddev"].endswith("%") else stddev
        stddev = share * figures.get("mean", figures["median"]) * scale
    # One name can have several rows: time and instructions, or CPU and GPU.
    name, label = line.cells["testcase"], labelled[1].strip()
    clock = line.cells.get("type", "").strip("[]")
    tags = [tag for tag in (clock, label) if tag not in ("", "CPU", "time")]
    batch = re.search(r"\bNumKernels=(\d+)", name)
    return foreign_row(
        RowId.of_benchmark(f"{name} [{', '.join(tags)}]" if tags else name),
        Measurement(figures["median"] * scale, stddev=stddev),
        unit,
        higher_is_better=is_rate(unit),
        note=f"per batch of {batch[1]} kernels" if batch else "",
    )


def _number(line: _Line, column: str, mark: str) -> float:
    cell = line.cells[column]
    where = f"line {line.number}: {column} {cell[:40]!r}"
    digits = cell.removesuffix("%").strip() if column == "stddev" else cell
    if not _NUMBER[mark].fullmatch(digits):
        raise FormatError(f"{where} is not a number with the file's decimal mark {mark!r}")
    value = float(re.sub(rf"[^\deE+\-{mark}]", "", digits).replace(mark, "."))
    if not 0 <= value <= LARGEST:
        raise FormatError(f"{where} is {'negative' if value < 0 else 'out of range'}")
    return value
