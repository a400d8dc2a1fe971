"""The report of one run."""

from collections.abc import Iterator, Sequence

from sycl_bench.judge.summary import Line
from sycl_bench.model import Failure, Row, Run, Skip
from sycl_bench.report import labels, run_table, units
from sycl_bench.report.grouping import grouped
from sycl_bench.report.html import curves, findings, instructions, overview, words
from sycl_bench.report.html.distributions import distributions
from sycl_bench.report.html.flame import flame_graphs
from sycl_bench.report.html.headline import headline_chart
from sycl_bench.report.html.measured import Measured, gather
from sycl_bench.report.html.page import Cell, Facts, Page, Section, Table, Tone

_TIMES_NOTE = (
    "Times are medians per submission, and intervals are 95%. 'vs floor' is the time above the "
    "driver's own, and 'saves' is how much less a direct call takes than a handler."
)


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
        charts=list(instructions.by_library(measured)),
    )
    yield instructions.by_function(measured)
    yield flame_graphs(instructions.counted_rows(measured))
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
    explanation = run_table.COUNTS_NOTE if measured.counted else _TIMES_NOTE
    yield Section("All rows", explanation if measured.cases else "", table=_rows(measured))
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
    figures: Sequence[str] = run_table.TIME_HEADINGS
    if measured.counted:
        figures = [*run_table.COUNT_HEADINGS.values(), *figures[-2:]]
    rows = [
        [_name(line.row), Cell(labels.route(line.row)), *_figures(line, measured), Cell()]
        for line in measured.cases
    ]
    for row in (line.row for line in measured.others):
        value = Cell(units.amount(row.value, row.metric.unit), row.value, unit=row.metric.unit)
        rows.append([_name(row), *(Cell() for _ in ("route", *figures)), value])
    return Table(["name", "observed route", *figures, "value"], rows)


def _name(row: Row) -> Cell:
    remarks = (
        ", ".join(map(run_table.figure_text, row.figures.items())),
        labels.note(row),
        labels.route_note(row),
        f"on runtime {row.runtime}" if row.runtime else "",
        "unpinned" if row.pinned is False else "",
        "higher is better" if row.metric.higher_is_better else "",
    )
    described = words.describe(row) if row.id.is_case else ""
    return Cell(row.name, remarks=[described, "; ".join(filter(None, remarks))])


def _figures(line: Line, measured: Measured) -> list[Cell]:
    direct = measured.direct_ratio(line)
    ratio = ratio_cell(*direct) if direct else Cell()
    if measured.counted:
        counts = line.row.measurements
        cells = [
            Cell(run_table.count_cell(m, counts[m].value), counts[m].value)
            if m in counts
            else Cell()
            for m in run_table.COUNT_HEADINGS
        ]
        saved = line.handler.other.value - line.row.value if line.handler else None
        return [*cells, Cell(words.amount(saved, measured.unit), saved), ratio]
    seconds = (
        line.submit_seconds,
        line.completion_seconds,
        line.floor.difference_seconds if line.floor else None,
        -line.handler.difference_seconds if line.handler else None,
    )
    times = zip(run_table.time_cells(line), seconds, strict=False)
    return [*(Cell() if time is None else Cell(text, time) for text, time in times), ratio]


def ratio_cell(ratio: float | None, interval: tuple[float, float] | None) -> Cell:
    """The interval goes on a line of its own."""
    if ratio is None:
        return Cell()
    text, _, ends = units.ratio(ratio, interval).partition(" ")
    return Cell(text, ratio, remarks=[ends])


def _not_measured(runs: Sequence[Run]) -> Table:
    listed: list[tuple[Failure | Skip, Cell]] = [
        *((each, Cell(each.status, tone=Tone.BAD)) for run in runs for each in run.failures),
        *((each, Cell("skipped")) for run in runs for each in run.skipped),
    ]
    rows = [
        [Cell(each.name, remarks=[words.describe_unmeasured(each)]), status, Cell(each.message)]
        for each, status in listed
    ]
    return Table(["name", "status", "reason"], rows, kind_column=1)
