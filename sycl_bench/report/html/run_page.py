"""The report of one run."""

from collections.abc import Iterator, Sequence

from sycl_bench.judge.summary import Line
from sycl_bench.report import labels, run_table, units
from sycl_bench.report.html import curves, findings, instructions, overview, words
from sycl_bench.report.html.flame import flame_graphs
from sycl_bench.report.html.measured import Measured, gather
from sycl_bench.report.html.page import Facts, Page, Section
from sycl_bench.report.run_table import Saving
from sycl_bench.report.table import Cell, Table, TableRow, Tone, joined, ratio_cell
from sycl_bench.results import Failure, Row, Run, Skip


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
    headline = [overview.headline_chart(measured)] if measured.headline else []
    yield Section("Handler or direct", charts=[*headline, *overview.savings(measured)])
    yield Section("Instructions", charts=list(instructions.by_library(measured)))
    yield instructions.by_function(measured)
    yield flame_graphs(instructions.counted_rows(measured))
    yield Section("Python", charts=list(overview.ladder(measured)))
    yield Section("Costs", charts=[*overview.costs(measured), *overview.other_benchmarks(measured)])
    sweeps = curves.find_sweeps(measured)
    yield Section(
        "Curves",
        "One axis varies and the rest stay fixed. Completion, where shown, runs to the end of the "
        "wait: a submission can look cheap because its work has only been deferred."
        + words.left_out(curves.MOST_CHARTS, len(sweeps), "sweeps"),
        charts=[curves.curve_chart(sweep, measured) for sweep in sweeps[: curves.MOST_CHARTS]],
    )
    yield Section("Further figures", charts=list(overview.further_figures(measured)))
    yield Section("Spread", charts=list(overview.distributions(measured)))
    yield Section("All rows", table=_rows(measured))
    yield Section("Not measured", table=_not_measured(measured.runs))


def context(run: Run) -> str:
    date = f"{run.date:%Y-%m-%d}" if run.date else ""
    runtime = run.system.runtime and f"runtime {run.system.runtime}"
    return words.dotted(run.system.device, runtime, date)


def facts(title: str, runs: Sequence[Run]) -> Facts:
    """What produced `runs`. Where shards differ, every value is given."""
    return Facts.of(title, (entry for run in runs for entry in _facts(run)))


def _facts(run: Run) -> list[tuple[str, str]]:
    processes = max((len(row.samples()) for row in run.rows if row.route), default=0)
    return [
        *words.setup_facts(run),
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
        _row(line.row, Cell(labels.route(line.row)), *_figures(line, measured), Cell())
        for line in measured.cases
    ]
    for row in (line.row for line in measured.others):
        value = Cell(units.amount(row.value, row.metric.unit), row.value, unit=row.metric.unit)
        rows.append(_row(row, *(Cell() for _ in ("route", *figures)), value))
    notes = run_table.table_notes(measured.cases, measured.counted) if measured.cases else []
    if any(line.handler for line in measured.cases):
        notes.append("'saves' is how much less a direct call takes than a handler.")
    return Table(["name", "observed route", *figures, "value"], rows, notes)


def _row(row: Row, *cells: Cell) -> TableRow:
    remark = joined(
        ", ".join(map(run_table.figure_text, row.figures.items())),
        *words.remarks(row),
        "higher is better" if row.metric.higher_is_better else "",
    )
    described = words.describe(row) if row.id.is_case else ""
    return TableRow([Cell(row.name), *cells], subtitle=described, remark=remark)


def _figures(line: Line, measured: Measured) -> list[Cell]:
    if not measured.counted:
        return run_table.time_cells(line)
    if not (saving := Saving.of(line)):
        return [*run_table.count_cells(line), Cell(), Cell()]
    saved = Cell(words.amount(saving.amount, measured.unit), saving.amount)
    return [*run_table.count_cells(line), saved, ratio_cell(saving.ratio)]


def _not_measured(runs: Sequence[Run]) -> Table:
    def row(each: Failure | Skip, status: Cell) -> TableRow:
        described = words.describe_unmeasured(each)
        return TableRow([Cell(each.name), status], subtitle=described, remark=each.message)

    rows = [row(each, Cell(each.status, tone=Tone.BAD)) for run in runs for each in run.failures]
    rows += [row(each, Cell("skipped")) for run in runs for each in run.skipped]
    return Table(["name", "status"], rows, kind_column=1)
