"""The routes of the case `api`, as calls against runtimes."""

from collections.abc import Iterable, Sequence

from sycl_bench.report.table import Cell, Table, TableRow, Tone, grouped
from sycl_bench.results import Failure, Route, Row, Run
from sycl_bench.results.identity import API
from sycl_bench.results.run import Entry

LEGEND = (
    "Direct and handler both bypass the scheduler, and scheduler takes a handler too. "
    "+ is a lost route, and - a gained one."
)


def short(route: Route) -> str:
    if route.scheduler:
        return "scheduler" if route.handler else str(route)
    return "handler" if route.handler else "direct"


def call_of(entry: Entry) -> str | None:
    return str(entry.params["call"]) if entry.id.is_case and entry.id.family == API else None


def has_calls(run: Run) -> bool:
    return any(map(call_of, run.rows))


def across(runs: Sequence[Run], headings: Sequence[str], only_changed: bool = False) -> Table:
    """A call has one line, unless its routes depend on the queue's order."""
    by_id = [{entry.id: entry for entry in run.entries if call_of(entry)} for run in runs]
    entries = [entry for run in runs for entry in run.rows if call_of(entry)]
    rows = []
    for call, alike in sorted(grouped(entries, lambda entry: str(call_of(entry))).items()):
        lines = {
            "out-of-order" if row.params["in_order"] is False else "in-order": _cells(
                each.get(row.id) for each in by_id
            )
            for row in alike
        }
        if len(lines) == 2 and lines["in-order"] == lines["out-of-order"]:
            lines = {"both": lines["in-order"]}
        for order, cells in lines.items():
            tones = {cell.tone for cell in cells}
            change = "lost" if Tone.BAD in tones else "gained" if Tone.GOOD in tones else "same"
            if not (only_changed and change == "same"):
                rows.append(TableRow([Cell(call), Cell(order), *cells, Cell(change)]))
    rows.sort(key=lambda row: ("lost", "gained", "same").index(row.cells[-1].text))
    columns = ["call", "queue", *headings, "change"]
    return Table(columns, rows, [LEGEND], name_column=0, kind_column=len(columns) - 1)


def _cells(entries: Iterable[Entry | None]) -> list[Cell]:
    cells, earlier = [], None
    for entry in entries:
        if not (isinstance(entry, Row) and entry.route):
            cells.append(Cell("failed" if isinstance(entry, Failure) else "none"))
            continue
        tone, mark = Tone.PLAIN, ""
        if earlier and earlier != entry.route:
            tone, mark = (
                (Tone.BAD, " +") if entry.route.is_worse_than(earlier) else (Tone.GOOD, " -")
            )
        cells.append(Cell(short(entry.route) + mark, tone=tone))
        earlier = entry.route
    return cells
