"""The page of one run: its headline, findings and key figures, then its charts and tables."""

from collections.abc import Iterator, Mapping, Sequence

from sycl_bench.judge import sides
from sycl_bench.judge.summary import Line
from sycl_bench.report import labels, run_table, units
from sycl_bench.report.html import curves, instructions, overview, words
from sycl_bench.report.html.charts import MULTIPLE
from sycl_bench.report.html.flame import flame_graphs
from sycl_bench.report.html.measured import Measured, floor_multiple, gather
from sycl_bench.report.html.page import Facts, Page, Section, Tile
from sycl_bench.report.routes import across
from sycl_bench.report.run_table import main_savings
from sycl_bench.report.table import Cell, Table, TableRow, Tone, joined
from sycl_bench.results import Run
from sycl_bench.results.driver import no_hardware
from sycl_bench.results.run import Entry
from sycl_bench.text import counted


def run_page(runs: Sequence[Run], skipped: Sequence[str] = ()) -> Page:
    """`runs` is one run or its shards; `skipped` names each unreadable file beside them."""
    measured = gather(runs)
    return Page(
        context=context(runs[0]),
        headline=headline(measured),
        findings=list(_findings(measured)),
        warnings=[*_warnings(measured), *(f"Skipped {each}" for each in skipped)],
        tiles=list(_tiles(measured)),
        sections=[
            routes_section({"": runs}),
            *run_sections(measured),
            Section("Setup", facts=[facts("This run", runs)]),
        ],
    )


def headline(measured: Measured) -> str:
    if not measured.lines:
        return "Nothing was measured"
    if not (found := main_savings(measured.headline)):
        return f"{counted(len(measured.lines), 'benchmark')} from {measured.runs[0].tool}"
    if not (direct := [each for each in found if not labels.fell_back(each.line.row)]):
        return "No direct path here: the call on the queue builds a handler"
    if not (clear := [each for each in direct if each.is_clear]):
        if not measured.counted and all(each.interval is None for each in direct):
            return "Too few processes to say what the direct path saves"
        return "This run shows no clear difference between direct and handler"
    # An order whose result is unclear is no evidence that the orders differ.
    where = (
        f" on an {labels.queue_order(clear[0].line.row)} queue" if len(clear) < len(found) else ""
    )
    if all(each.ratio < 1 for each in clear):
        shares = dict.fromkeys(f"{share:.0%}" for share in sorted(1 - e.ratio for e in clear))
        of = "the runtime's instructions" if measured.counted else "a submission's time"
        return f"The direct path saves {' to '.join(shares)} of {of}{where}"
    if all(each.ratio > 1 for each in clear):
        return f"The direct path costs more than a handler{where or ' here'}"
    return "What the direct path saves here depends on the queue's order"


def _findings(measured: Measured) -> Iterator[str]:
    if slowest := max(measured.python_lines, key=floor_multiple, default=None):
        multiple, row = floor_multiple(slowest), slowest.row
        name = joined(words.variant(row), *words.remarks(row))
        yield f"From Python, a call costs up to {multiple:.1f} times the floor: {name}."


def _tiles(measured: Measured) -> Iterator[Tile]:
    found = main_savings(measured.headline)
    for each in found:
        row, ends = each.line.row, words.change_interval(each.interval)
        label = f"{'Queue call' if labels.fell_back(row) else 'Direct'} against handler"
        label += f", {labels.queue_order(row)}"
        interval = ends and f"95% interval {ends}, from paired batches"
        detail = words.dotted(interval, words.variant(row), words.event(row))
        if each.is_clear:
            figure = "+" * (each.amount < 0) + units.amount(-each.amount, measured.unit)
            tone = Tone.GOOD if each.ratio < 1 else Tone.BAD
            yield Tile(label, figure, words.dotted(words.change(each.ratio), detail), tone)
        else:
            yield Tile(label, "unclear", detail, Tone.UNSURE)
    if found:
        yield from _context_tiles(measured, found[0].line)


def _warnings(measured: Measured) -> Iterator[str]:
    if failures := sum(len(run.failures) for run in measured.runs):
        yield f"{counted(failures, 'row')} failed; see “Not measured”."
    yield from (note.text for note in no_hardware(run.system.driver for run in measured.runs))
    yield from (gap.sentence for gap in sides.gaps(measured.runs, "this run"))


def _context_tiles(measured: Measured, line: Line) -> Iterator[Tile]:
    """What to weigh a saving against: the floor, and the same launch through the scheduler."""
    row, order = line.row, labels.queue_order(line.row)
    if line.floor and not measured.counted:
        share = f"{1 / line.floor.estimate.ratio:.0%} of a direct submission"
        yield Tile(f"The driver's floor, {order}", units.amount(line.floor.other.value), share)
    if not row.value or not row.route or row.route.scheduler:
        return
    for other in (each.row for each in measured.headline):
        alike = (labels.queue_order(other), words.event(other)) == (order, words.event(row))
        if alike and other.route and other.route.scheduler:
            multiple = f"{other.value / row.value:.1f}{MULTIPLE}"
            detail = f"{units.amount(other.value, measured.unit)}, against {row.route}"
            yield Tile(f"Through the scheduler, {order}", multiple, detail)
            return


def run_sections(measured: Measured) -> Iterator[Section]:
    by_route = [overview.headline_chart(measured)] if measured.headline else []
    yield Section("Handler or direct", charts=[*by_route, *overview.savings(measured)])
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


def routes_section(sides: Mapping[str, Sequence[Run]]) -> Section:
    """A column for each named run or its shards. Empty unless they hold the case `api`."""
    entries = [[entry for run in shards for entry in run.entries] for shards in sides.values()]
    headings = [f"{name} {shards[0].system.runtime}".strip() for name, shards in sides.items()]
    return Section("Routes", table=across(entries, headings))


def context(run: Run) -> str:
    date = f"{run.date:%Y-%m-%d}" if run.date else ""
    runtime = run.system.runtime and f"runtime {run.system.runtime}"
    return words.dotted(run.system.device, runtime, date)


def facts(title: str, runs: Sequence[Run]) -> Facts:
    """What produced `runs`. Where shards differ, every value is given."""
    found = []
    for run in runs:
        processes = max((len(row.samples()) for row in run.rows if row.route), default=0)
        found += [
            *words.setup_facts(run),
            ("Command", run.command),
            ("Written by", run.tool),
            ("Processes", str(processes or "")),
            ("Seed", "" if run.seed is None else str(run.seed)),
            ("Commit", run.commit or ""),
            ("Date", f"{run.date:%Y-%m-%d %H:%M %Z}".strip() if run.date else ""),
            ("File", run.source),
        ]
    return Facts.of(title, found)


def _rows(measured: Measured) -> Table:
    figures = run_table.figure_headings(measured.counted)
    rows = []
    for line in measured.lines:
        row, value = line.row, Cell()
        if row.id.is_case:
            cells = [Cell(labels.route(row)), *run_table.figure_cells(line, measured.counted)]
        else:
            cells = [Cell()] * (1 + len(figures))
            value = Cell(units.amount(row.value, row.metric.unit), row.value, unit=row.metric.unit)
        direction = "higher is better" if row.metric.higher_is_better else ""
        remark = joined(run_table.figures_text(row), *words.remarks(row), direction)
        rows.append(_row(row, [*cells, value], remark))
    notes = run_table.table_notes(measured.cases, measured.counted) if measured.cases else []
    if any(line.handler for line in measured.cases):
        notes.append("'saves' is how much less a direct call takes than a handler.")
    return Table(["name", "observed route", *figures, "value"], rows, notes)


def _row(row: Entry, cells: Sequence[Cell], remark: str) -> TableRow:
    described = words.describe(row) if row.id.is_case else ""
    return TableRow([Cell(row.name), *cells], subtitle=described, remark=remark)


def _not_measured(runs: Sequence[Run]) -> Table:
    failures = (each for run in runs for each in run.failures)
    rows = [_row(each, [Cell(each.status, tone=Tone.BAD)], each.message) for each in failures]
    rows += [_row(each, [Cell("skipped")], each.message) for run in runs for each in run.skipped]
    return Table(["name", "status"], rows, kind_column=1)
