"""The report of one run."""

from collections.abc import Iterator, Sequence

from sycl_bench.judge.summary import Line
from sycl_bench.model import Run
from sycl_bench.report import comparison_words
from sycl_bench.report.html import curves, findings, instructions, overview, words
from sycl_bench.report.html.distributions import distributions
from sycl_bench.report.html.headline import headline_chart
from sycl_bench.report.html.measured import Measured, gather, grouped
from sycl_bench.report.html.page import Cell, Facts, Page, Section, Table, Tone

_COUNTS = ("runtime", "headers", "driver", "libc", "allocations", "locks")


def run_page(runs: Sequence[Run], skipped: Sequence[str] = ()) -> Page:
    """`runs` is one run or its shards; `skipped` names each unreadable file beside them."""
    measured = gather(runs)
    return Page(
        context=context(runs[0]),
        headline=findings.headline(measured),
        findings=list(findings.findings(measured)),
        warnings=[*findings.warnings(measured), *(f"Skipped {each}" for each in skipped)],
        tiles=list(findings.tiles(measured)),
        sections=[*run_sections(measured), Section("Setup", facts=[facts("This run", runs)])],
    )


def run_sections(measured: Measured) -> Iterator[Section]:
    headline = [headline_chart(measured)] if measured.headline else []
    yield Section("Handler or direct", charts=[*headline, *overview.savings(measured)])
    yield Section(
        "Instructions",
        charts=[*instructions.by_library(measured), *instructions.by_function(measured)],
    )
    yield Section("Python", charts=list(overview.ladder(measured)))
    yield Section("Costs", charts=[*overview.costs(measured), *overview.other_benchmarks(measured)])
    sweeps = curves.find_sweeps(measured)
    yield Section(
        "Curves",
        "One axis varies and the rest stay fixed. Completion, where shown, runs to the end of the "
        "wait: a submission can look cheap because its work has only been put off."
        + words.left_out(curves.MOST_CHARTS, len(sweeps), "sweeps"),
        charts=[curves.curve_chart(sweep, measured) for sweep in sweeps[: curves.MOST_CHARTS]],
    )
    yield Section("Further figures", charts=list(overview.further_figures(measured)))
    yield Section("Spread", charts=list(distributions(measured)))
    yield Section("All rows", table=_rows(measured))
    yield Section("Not measured", table=_not_measured(measured.runs))


def context(run: Run) -> str:
    date = f"{run.date:%Y-%m-%d}" if run.date else ""
    runtime = run.stack.runtime and f"runtime {run.stack.runtime}"
    return " · ".join(filter(None, (run.stack.device, runtime, date)))


def facts(title: str, runs: Sequence[Run]) -> Facts:
    """What produced `runs`. Where shards differ, every value is given."""
    entries = grouped((entry for run in runs for entry in _facts(run) if entry[1]), lambda e: e[0])
    return Facts(title, [entry for alike in entries.values() for entry in dict.fromkeys(alike)])


def _facts(run: Run) -> list[tuple[str, str]]:
    stack = run.stack
    processes = max((len(row.samples) for row in run.rows if row.route), default=0)
    return [
        ("Runtime", stack.runtime),
        ("Driver", f"{stack.driver} (stubbed)" if stack.stubbed else stack.driver),
        ("Device", stack.device),
        ("Backend", stack.backend),
        ("Compiler", stack.compiler),
        ("Command", run.command),
        ("Written by", run.tool),
        ("Processes", str(processes or "")),
        ("Seed", "" if run.seed is None else str(run.seed)),
        ("Commit", run.commit or ""),
        ("Date", f"{run.date:%Y-%m-%d %H:%M %Z}".strip() if run.date else ""),
        ("File", run.source),
    ]


def _rows(measured: Measured) -> Table:
    figures = _COUNTS if measured.counted else ("submit", "complete", "vs floor")
    columns = ["name", "observed route", *figures, "direct / handler", "value"]
    return Table(columns, [_row(line, measured, len(figures)) for line in measured.lines])


def _row(line: Line, measured: Measured, width: int) -> list[Cell]:
    row = line.row
    figures = ((*words.figure_unit(name), value) for name, value in row.figures.items())
    remarks = (
        ", ".join(f"{subject} {words.amount(value, unit)}" for subject, unit, value in figures),
        row.note,
        "called on the queue, but the runtime builds a handler" * words.fell_back(row),
        f"on runtime {row.runtime}" if row.runtime else "",
        "unpinned" * (row.pinned is False),
        "higher is better" * row.higher_is_better,
    )
    name = Cell(row.name, remarks=["; ".join(filter(None, remarks))])
    if not (row.route or row.is_floor):
        return [name, *[Cell()] * (width + 2), Cell(words.amount(row.value, row.unit), row.value)]
    if measured.counted and row.counts:
        counts = (getattr(row.counts, field) for field in _COUNTS)
        cells = [Cell(f"{count:,.1f}".removesuffix(".0"), count) for count in counts]
    elif measured.counted:
        cells = [Cell()] * width
    else:
        cells = [Cell(words.amount(time), time) for time in (row.value, line.completion_seconds)]
        floor = line.floor and line.floor.estimate
        cells.append(ratio_cell(floor.ratio, floor.interval()) if floor else Cell())
    direct = measured.direct_ratio(line)
    return [name, Cell(words.route(row)), *cells, ratio_cell(*direct) if direct else Cell(), Cell()]


def ratio_cell(ratio: float | None, interval: tuple[float, float] | None) -> Cell:
    if ratio is None:
        return Cell()
    ends = " to ".join(map(comparison_words.ratio, interval or ()))
    return Cell(comparison_words.ratio(ratio), ratio, remarks=[ends])


def _not_measured(runs: Sequence[Run]) -> Table:
    failed = [(f, Cell(f.status, tone=Tone.BAD)) for run in runs for f in run.failures]
    rows = [[Cell(each.name), status, Cell(each.message)] for each, status in failed]
    rows += [[Cell(s.name), Cell("skipped"), Cell(s.message)] for run in runs for s in run.skipped]
    return Table(["name", "status", "reason"], rows)
