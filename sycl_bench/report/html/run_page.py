"""The report of one run."""

from collections.abc import Iterator, Sequence

from sycl_bench.explain.summary import Line
from sycl_bench.model import Failure, Row, Run, Skip
from sycl_bench.report import labels, run_table, units
from sycl_bench.report.html import curves, findings, instructions, overview, words
from sycl_bench.report.html.distributions import distributions
from sycl_bench.report.html.flame import flame_graphs
from sycl_bench.report.html.headline import headline_chart
from sycl_bench.report.html.measured import Measured, gather
from sycl_bench.report.html.page import Facts, Page, Section
from sycl_bench.report.table import (
    Cell,
    Table,
    TableRow,
    Tone,
    grouped,
    joined,
    ratio_cell,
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
        ("Driver", f"{system.driver} (stubbed)" if system.on_stub else system.driver),
        ("GPU family", f"{system.gpu}, with no hardware" if system.gpu else ""),
        ("Command lists", system.command_lists),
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
        labels.note(row),
        labels.route_note(row),
        f"on runtime {row.runtime}" if row.runtime else "",
        "unpinned" if row.pinned is False else "",
        "higher is better" if row.metric.higher_is_better else "",
    )
    described = words.describe(row) if row.id.is_case else ""
    return TableRow([Cell(row.name), *cells], subtitle=described, remark=remark)


def _figures(line: Line, measured: Measured) -> list[Cell]:
    if not measured.counted:
        return run_table.time_cells(line)
    direct = measured.direct_ratio(line)
    saved = line.handler.other.value - line.row.value if line.handler else None
    return [
        *run_table.count_cells(line),
        Cell(words.amount(saved, measured.unit), saved),
        ratio_cell(*direct) if direct else Cell(),
    ]


def _not_measured(runs: Sequence[Run]) -> Table:
    listed: list[tuple[Failure | Skip, Cell]] = [
        *((each, Cell(each.status, tone=Tone.BAD)) for run in runs for each in run.failures),
        *((each, Cell("skipped")) for run in runs for each in run.skipped),
    ]
    rows = [
        TableRow(
            [Cell(each.name), status, Cell(each.message)], subtitle=words.describe_unmeasured(each)
        )
        for each, status in listed
    ]
    return Table(["name", "status", "reason"], rows, kind_column=1)
