"""The results that Intel's compute-benchmarks prints, also after a trip through a spreadsheet."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sycl_bench.results import (
    Failure,
    Measurement,
    Metric,
    Row,
    RowId,
    Run,
    Skip,
    Status,
    System,
    metrics,
)
from sycl_bench.results.formats import compute_lines
from sycl_bench.results.formats.compute_lines import LABEL, LABELLED_UNIT, NAME, SKIPS, OutputLine
from sycl_bench.results.formats.fields import MOST_ROWS, FormatError, foreign_run
from sycl_bench.results.metrics import LARGEST
from sycl_bench.results.unit_names import base_unit, direction_of

TOOL = "compute-benchmarks"
_FIGURES = ("median", "mean", "min", "max")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{group}'\s]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?(e[+-]?\d+)?",
        re.I,
    )
    for mark, group in (".,", ",.")
}
"""By decimal mark, as a spreadsheet writes numbers."""


@dataclass(frozen=True)
class _Notation:
    decimal_mark: str
    note: str = ""


def parse(text: str) -> Run:
    lines = list(islice(compute_lines.lines(text), MOST_ROWS + 1))
    if len(lines) > MOST_ROWS:
        raise FormatError(f"more than the limit of {MOST_ROWS:,} rows")
    lines = _without_announcements(lines)
    if not lines:
        raise FormatError("a compute-benchmarks header with no row under it; is it truncated?")
    measured = [line for line in lines if not _status(line)]
    notation = _notation(measured)
    rows = {line.number: _row(line, notation) for line in measured}
    ids: defaultdict[str, dict[RowId, None]] = defaultdict(dict)
    for line in measured:
        ids[line.name][rows[line.number].id] = None
    entries: list[Row | Skip | Failure] = []
    for line in lines:
        if line.number in rows:
            entries.append(rows[line.number])
        else:  # A status has no label, and stands for every row of its test.
            row_ids = ids.get(line.name) or [RowId.of_benchmark(line.name)]
            entries += (_unmeasured(row_id, line) for row_id in row_ids)
    return replace(foreign_run(TOOL, entries), system=System(device=compute_lines.device(text)))


def _without_announcements(lines: Sequence[OutputLine]) -> list[OutputLine]:
    """Drops each announcement whose result follows, at once or in a table after the last test."""
    waiting: defaultdict[str, list[int]] = defaultdict(list)
    answered = set()
    for line in lines:
        if line.is_announcement:
            waiting[line.name].append(line.number)
        elif waiting[line.name]:
            answered.add(waiting[line.name].pop())
    return [line for line in lines if line.number not in answered]


def _status(line: OutputLine) -> str:
    return "it started, and printed no result" if line.is_announcement else line.status


def _unmeasured(row_id: RowId, line: OutputLine) -> Skip | Failure:
    if line.status.partition(" ")[0] in SKIPS:
        return Skip(row_id, line.status)
    return Failure(row_id, _status(line), Status.WRONG_RESULT if line.status else Status.CRASHED)


def _number(cell: str, mark: str) -> float | None:
    """None if `cell` is no number with the decimal mark `mark`."""
    if not _NUMBER[mark].fullmatch(cell):
        return None
    return float(re.sub(rf"[^\deE+\-{mark}]", "", cell).replace(mark, "."))


def _certain_mark(cells: Iterable[str]) -> str | None:
    """The mark of most cells that have only one reading, as `2,92` has and `17,272` has not."""
    votes = []
    for cell in cells:
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            votes += marks
    return max(".,", key=votes.count) if votes else None


def _notation(lines: Sequence[OutputLine]) -> _Notation:
    """The spread comes last, since a spreadsheet may leave a percentage as it found it."""
    cells = [cell for line in lines for column in _FIGURES if (cell := line.cells.get(column))]
    if mark := _certain_mark(cells):
        return _Notation(mark)
    of_spread = _certain_mark(_spread_digits(line) for line in lines)
    marked = [cell for cell in cells if re.search("[.,]", cell)]
    if not marked:
        return _Notation(of_spread or ".")
    mark = max(".,", key=lambda each: sum(each in cell for cell in marked))
    if of_spread in (None, mark):
        return _Notation(mark)
    if len(marked) < len(cells) or lines[0].delimiter == mark:
        raise FormatError(
            f"the {mark!r} in {marked[0][:40]!r} may mark decimals or thousands, since StdDev has "
            f"{of_spread!r}; save the file with one decimal mark and no thousands separator"
        )
    # Every figure has the three decimals that the tool prints.
    return _Notation(
        mark, f"{mark!r} was read as the decimal mark, though StdDev has {of_spread!r}"
    )


def _row(line: OutputLine, notation: _Notation) -> Row:
    labelled = LABELLED_UNIT.fullmatch(line.cells.get(LABEL, ""))
    if labelled is None:
        remedy = "is the file truncated?"
        if not line.is_cut_short:
            remedy = "give it in a column `Label [unit]`, or head the figures as in `Median [us]`"
        raise FormatError(f"line {line.number}: the row has no [unit]; {remedy}")
    if not line.cells.get("median") or not line.name:
        raise FormatError(f"line {line.number}: the row needs both a TestCase and a Median")
    label = labelled[1].strip()
    unit, scale = base_unit(labelled[2])
    metric = metrics.of_unit(unit, direction_of(unit), label)
    # One name can have several rows: time and instructions, or CPU and GPU.
    clock = line.cells.get("type", "").strip("[]")
    tags = [tag for tag in (clock, label) if tag not in ("", "CPU", "time")]
    notes = [notation.note]
    if batch := re.search(r"\bNumKernels=(\d+)", line.name):
        notes.append(f"per batch of {batch[1]} kernels")
    name = f"{line.name} [{', '.join(tags)}]" if tags else line.name
    return Row(
        RowId.of_benchmark(name, family=line.name),
        metric,
        _measurements(line, notation.decimal_mark, metric, scale),
        note="; ".join(filter(None, notes)),
    )


def _measurements(
    line: OutputLine, mark: str, metric: Metric, scale: float
) -> dict[Metric, Measurement]:
    median = _median(line, mark)
    figures = {
        column: value
        for column, cell in line.cells.items()
        if column not in (NAME, "median", "stddev")
        if (value := _number(cell, mark)) is not None and 0 <= value <= LARGEST
    }
    share = _relative_spread(line)
    stddev = None if share is None else share * figures.get("mean", median) * scale
    main = Measurement(median * scale, stddev=stddev)
    measurements = {metric: main, metrics.statistic("median", metric): main}
    for column, value in figures.items():
        if column in _FIGURES:
            measured = Measurement(value * scale, stddev=stddev if column == "mean" else None)
            measurements[metrics.statistic(column, metric)] = measured
        else:
            measurements[metrics.counter(column)] = Measurement(value)
    return measurements


def _median(line: OutputLine, mark: str) -> float:
    cell = line.cells["median"]
    where = f"line {line.number}: median {cell[:40]!r}"
    value = _number(cell, mark)
    if value is None:
        raise FormatError(f"{where} is not a number with the file's decimal mark {mark!r}")
    if not 0 <= value <= LARGEST:
        raise FormatError(f"{where} is {'negative' if value < 0 else 'out of range'}")
    return value


def _spread_digits(line: OutputLine) -> str:
    return line.cells.get("stddev", "").removesuffix("%").strip()


def _relative_spread(line: OutputLine) -> float | None:
    """The tool prints `inf` or `-nan%` where it has none. A spread never runs into thousands."""
    value = _number(_spread_digits(line).replace(",", "."), ".")
    if value is None or not 0 <= value <= LARGEST:
        return None
    return value / 100 if line.cells["stddev"].endswith("%") else value
