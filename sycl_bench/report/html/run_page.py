"""The report of one run."""

from collections.abc import Iterator, Sequence

from sycl_bench.judge.summary import Line
from sycl_bench.model import Run, metrics
from sycl_bench.report import labels, units
from sycl_bench.report.grouping import grouped
from sycl_bench.report.html import curves, findings, instructions, overview, words
from sycl_bench.report.html.distributions import distributions
from sycl_bench.report.html.headline import headline_chart
from sycl_bench.report.html.measured import Measured, gather
from sycl_bench.report.html.page import Cell, Facts, Page, Section, Table, Tone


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
    runtime = run.system.runtime and f"runtime {run.system.runtime}"
    return " · ".join(filter(None, (run.system.device, runtime, date)))


def facts(title: str, runs: Sequence[Run]) -> Facts:
    """What produced `runs`. Where shards differ, every value is given."""
    entries = grouped((entry for run in runs for entry in _facts(run) if entry[1]), lambda e: e[0])
    return Facts(title, [entry for alike in entries.values() for entry in dict.fromkeys(alike)])


def _facts(run: Run) -> list[tuple[str, str]]:
    system = run.system
    processes = max((len(row.samples()) for row in run.rows if row.route), default=0)
    return [
        ("Runtime", system.runtime),
        ("Driver", f"{system.driver} (stubbed)" if system.stubbed else system.driver),
        ("Device", system.device),
        ("Backend", system.backend),
        ("Adapter", system.adapter),
        ("Compiler", system.compiler),
        ("Compiler flags", system.cxxflags),
        ("Command", run.command),
        ("Written by", run.tool),
        ("Processes", str(processes or "")),
        ("Seed", "" if run.seed is None else str(run.seed)),
        ("Commit", run.commit or ""),
        ("Date", f"{run.date:%Y-%m-%d %H:%M %Z}".strip() if run.date else ""),
        ("File", run.source),
    ]


def _rows(measured: Measured) -> Table:
    counts = [metric.name.replace("_", " in ") for metric in metrics.COUNTS]
    figures = counts if measured.counted else ["submit", "complete", "vs floor"]
    columns = ["name", "observed route", *figures, "direct / handler", "value"]
    return Table(columns, [_row(line, measured, len(figures)) for line in measured.lines])


def _row(line: Line, measured: Measured, width: int) -> list[Cell]:
    row = line.row
    figures = (f"{labels.figure(m)} {words.amount(v, m.unit)}" for m, v in row.figures.items())
    remarks = (
        ", ".join(figures),
        row.note,
        labels.route_note(row),
        f"on runtime {row.runtime}" if row.runtime else "",
        "unpinned" if row.pinned is False else "",
        "higher is better" if row.metric.higher_is_better else "",
    )
    name = Cell(row.name, remarks=["; ".join(filter(None, remarks))])
    if not row.id.is_case:
        value = Cell(words.amount(row.value, row.metric.unit), row.value)
        return [name, *[Cell()] * (width + 2), value]
    if measured.counted:
        counts = (row.measurements.get(metric) for metric in metrics.COUNTS)
        cells = [
            Cell(f"{count.value:,.1f}".removesuffix(".0"), count.value) if count else Cell()
            for count in counts
        ]
    else:
        cells = [
            Cell(words.amount(time), time)
            for time in (line.submit_seconds, line.completion_seconds)
        ]
        floor = line.floor and line.floor.estimate
        cells.append(ratio_cell(floor.ratio, floor.interval()) if floor else Cell())
    direct = measured.direct_ratio(line)
    return [name, Cell(words.route(row)), *cells, ratio_cell(*direct) if direct else Cell(), Cell()]


def ratio_cell(ratio: float | None, interval: tuple[float, float] | None) -> Cell:
    if ratio is None:
        return Cell()
    ends = " to ".join(map(units.ratio, interval or ()))
    return Cell(units.ratio(ratio), ratio, remarks=[ends])


def _not_measured(runs: Sequence[Run]) -> Table:
    failed = [(f, Cell(f.status, tone=Tone.BAD)) for run in runs for f in run.failures]
    rows = [[Cell(each.name), status, Cell(each.message)] for each, status in failed]
    rows += [[Cell(s.name), Cell("skipped"), Cell(s.message)] for run in runs for s in run.skipped]
    return Table(["name", "status", "reason"], rows)
