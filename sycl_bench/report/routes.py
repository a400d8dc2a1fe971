"""The routes of the case `api`, as calls against runtimes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from sycl_bench.judge.naming import call_in, first_few
from sycl_bench.report.labels import queue_order
from sycl_bench.report.layout import paragraph, text_table
from sycl_bench.report.table import Cell, Table, TableRow, Tone, grouped
from sycl_bench.results import Failure, Route, Row, Run
from sycl_bench.results.patterns import RowFilter
from sycl_bench.results.run import Entry
from sycl_bench.text import counted

LEGEND = "Direct and handler both bypass the scheduler, and scheduler takes a handler too."
LOST, GAINED, _SAME = "lost", "gained", "same"
_MOST_LOST_CALLS = 12


def short(route: Route) -> str:
    if route.scheduler:
        return "scheduler" if route.handler else str(route)
    return "handler" if route.handler else "direct"


def across(
    runs: Sequence[Iterable[Entry]], headings: Sequence[str], only_changed: bool = False
) -> Table:
    """A call has one line, unless its routes depend on the queue's order."""
    by_id = [{entry.id: entry for entry in run if call_in(entry.id)} for run in runs]
    entries = [entry for run in by_id for entry in run.values() if isinstance(entry, Row)]
    rows = []
    for call, alike in sorted(grouped(entries, lambda entry: str(call_in(entry.id))).items()):
        lines = {queue_order(row): _cells(each.get(row.id) for each in by_id) for row in alike}
        if len(lines) == 2 and lines["in-order"] == lines["out-of-order"]:
            lines = {"both": lines["in-order"]}
        for order, cells in lines.items():
            tones = {cell.tone for cell in cells}
            change = LOST if Tone.BAD in tones else GAINED if Tone.GOOD in tones else _SAME
            if not (only_changed and change == _SAME):
                rows.append(TableRow([Cell(call), Cell(order), *cells, Cell(change)]))
    rows.sort(key=lambda row: (LOST, GAINED, _SAME).index(row.cells[-1].text))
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
            is_lost = entry.route.is_worse_than(earlier)
            tone, mark = (Tone.BAD, f" ({LOST})") if is_lost else (Tone.GOOD, f" ({GAINED})")
        cells.append(Cell(short(entry.route) + mark, tone=tone))
        earlier = entry.route
    return cells


def _call_and_fate(line: Sequence[Cell]) -> str:
    changes = [cell.tone for cell in line if cell.tone is not Tone.PLAIN]
    has_improved = Tone.BAD in changes and changes[-1] is Tone.GOOD
    return line[0].text + " (better again since)" * has_improved


@dataclass
class Releases:
    """The newest routes of each release and backend in a history, which is read only once."""

    chosen: RowFilter
    _newest: dict[tuple[str, str], Run] = field(default_factory=dict)

    def noting(self, runs: Iterable[Run]) -> Iterator[Run]:
        for run in runs:
            if own := tuple(r for r in run.rows if call_in(r.id) and self.chosen.chooses(r.id)):
                key = run.system.backend, run.system.runtime
                calls = replace(run, rows=own)
                both = sorted([self._newest.get(key, calls), calls], key=lambda r: str(r.date))
                rows = {row.id: row for each in both for row in each.rows}
                self._newest[key] = replace(both[-1], rows=tuple(rows.values()))
            yield run

    def tables(self, only_changed: bool = False) -> dict[str, Table]:
        """One for each backend, by its title."""
        backends = sorted({backend for backend, _ in self._newest})
        tables = {}
        for backend in backends:
            runs = [run for (own, _), run in self._newest.items() if own == backend]
            runs.sort(key=lambda run: [part.zfill(8) for part in run.system.runtime.split(".")])
            title = f"Routes on {backend}" if backends[1:] else "Routes"
            tables[title] = across(
                [r.rows for r in runs], [r.system.runtime for r in runs], only_changed
            )
        return tables

    def calls(self, change: str) -> list[str]:
        """The call of each line of the tables that has this change."""
        lines = (row.cells for table in self.tables().values() for row in table.rows)
        return [_call_and_fate(cells) for cells in lines if cells[-1].text == change]

    def headline(self) -> str:
        if len(self._newest) == len({backend for backend, _ in self._newest}):
            return "Too few releases to find a change of route: it takes 2"
        releases = counted(len({runtime for _, runtime in self._newest}), "release")
        lost, gained = len(self.calls(LOST)), len(self.calls(GAINED))
        if not (lost or gained):
            return f"No route changed over {releases}"
        return f"{counted(lost, 'route')} lost and {gained:,} gained over {releases}"

    def findings(self) -> Iterator[str]:
        if lost := self.calls(LOST):
            yield f"Lost: {first_few(lost, _MOST_LOST_CALLS)}."
        if gained := self.calls(GAINED):
            yield f"Gained: {first_few(gained)}."

    def as_text(self) -> str:
        blocks = [paragraph(self.headline())]
        tables = self.tables(only_changed=True)
        for title, table in tables.items():
            if table.rows:
                blocks += [paragraph(title)] * (len(tables) > 1)
                blocks.append(text_table(table.without(len(table.columns) - 1)))
        return "\n\n".join(blocks)
