"""The table of every way to submit: each call's route, its cost and its faster twin."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from sycl_bench.judge.naming import call_in
from sycl_bench.report.layout import paragraph, text_table
from sycl_bench.report.records import as_csv, as_json
from sycl_bench.report.routes import short
from sycl_bench.report.table import Cell, Table, TableRow, grouped, seconds_cell
from sycl_bench.results import Failure, Route, Run, Skip, metrics
from sycl_bench.suite.cases.api import CALLS, ApiCall

_ORDERS = {True: "in-order", False: "out-of-order"}
_MOST_NAMED = 4
_NOTHING = "Nothing was measured."
_KEYS = ("call", "in_order", "handler", "scheduler", "seconds", "faster_call", "difference")


@dataclass(frozen=True)
class ObservedCall:
    call: ApiCall
    in_order: bool
    route: Route
    seconds: float | None
    """None where only routes were asked for."""

    @property
    def is_slow(self) -> bool:
        return self.route.handler or self.route.scheduler


@dataclass(frozen=True)
class RouteTable:
    run: Run
    calls: Sequence[ObservedCall]

    @classmethod
    def of(cls, run: Run, is_timed: bool = True) -> "RouteTable":
        places = {name: place for place, name in enumerate(CALLS)}
        calls = [
            ObservedCall(
                CALLS[name],
                bool(row.params["in_order"]),
                row.route,
                row.measurements[metrics.TIME].value if is_timed else None,
            )
            for row in run.rows
            if (name := call_in(row.id)) and row.route
        ]
        return cls(run, sorted(calls, key=lambda c: (places[c.call.name], not c.in_order)))

    def twin_of(self, slow: ObservedCall) -> ObservedCall | None:
        """A call that does the same by a better route, and returns an event if `slow` does.

        Among equal routes the choice goes by likeness, since their times differ mostly by noise.
        """

        def serves(other: ObservedCall) -> bool:
            return (
                (other.call.group, other.in_order) == (slow.call.group, slow.in_order)
                and slow.route.is_worse_than(other.route)
                and not other.route.is_worse_than(slow.route)
                and other.call.returns_event >= slow.call.returns_event
                and not other.call.difference
                and (other.seconds or 0) <= (slow.seconds or 0)
            )

        def rank(other: ObservedCall) -> tuple[bool, ...]:
            return (
                other.route.scheduler,
                other.route.handler,
                other.call.function != slow.call.function,
                other.call.returns_event,
            )

        return min(filter(serves, self.calls), key=rank, default=None)

    @property
    def unmeasured(self) -> list[Skip | Failure]:
        return [*self.run.skipped, *self.run.failures]

    @property
    def unsought(self) -> list[str]:
        """The calls that were not chosen, and might be the twin of a slow call that has none."""
        chosen = {call_in(each.id) for each in self.run.entries}
        groups = {each.call.group for each in self.calls if each.is_slow and not self.twin_of(each)}
        possible = (call for call in CALLS.values() if call.group in groups and not call.difference)
        return [call.name for call in possible if call.name not in chosen]


def routes_json(table: RouteTable) -> str:
    def lacking(entries: Sequence[Skip | Failure]) -> list[dict[str, object]]:
        return [
            {"call": call_in(each.id), "in_order": each.params["in_order"], "reason": _why(each)}
            for each in entries
        ]

    system = table.run.system
    return as_json(
        {
            "runtime": system.runtime,
            "device": system.device,
            "backend": system.backend,
            **system.driver.record,
            "calls": [_record(table, each) for each in table.calls],
            "twins_not_sought": table.unsought,
            "skipped": lacking(table.run.skipped),
            "failures": lacking(table.run.failures),
        }
    )


def routes_csv(table: RouteTable) -> str:
    driver = table.run.system.driver.record
    columns = (*_KEYS, *driver)
    flat = ({**_record(table, each), **asdict(each.route), **driver} for each in table.calls)
    return as_csv(columns, [{key: record[key] for key in columns} for record in flat])


def routes_text(table: RouteTable) -> str:
    if not table.calls:
        return "\n".join(map(paragraph, [_NOTHING, *_left_out(table)])) + "\n"
    timed = "The time is that of submitting. " if any(c.seconds for c in table.calls) else ""
    legend = f"{timed}Direct and handler bypass the scheduler, and scheduler takes a handler too."
    rows = [_row(table, orders) for orders in _by_call(table)]
    columns = ["call", "in-order", "", "out-of-order", "", "faster twin"]
    grid = text_table(Table(columns, rows, [legend, *_left_out(table)], name_column=5))
    notes = (paragraph(note.sentence) for note in table.run.system.driver.notes)
    return "\n".join([paragraph(_headline(table)), "", grid, *notes]) + "\n"


def routes_markdown(table: RouteTable) -> str:
    """For a manual: a line for each kind of work, whose calls stand under their routes."""
    if not table.calls:
        return routes_text(table)
    routes = sorted({each.route for each in table.calls}, key=lambda r: (r.scheduler, r.handler))
    lines = [["work", *map(short, routes)], ["---"] * (len(routes) + 1)]
    for group, calls in grouped(_by_call(table), lambda orders: orders[0].call.group).items():
        cells = ([_named(table, orders, route) for orders in calls] for route in routes)
        lines.append([group, *(", ".join(filter(None, names)) for names in cells)])
    twinned = (each.call for each in table.calls if each.call.difference and table.twin_of(each))
    differences = grouped(twinned, lambda call: call.difference)
    notes = [f"`{calls[0].name}` and its like: {text}." for text, calls in differences.items()]
    notes += [*_left_out(table), *(note.sentence for note in table.run.system.driver.notes)]
    rows = ("|".join(["", *cells, ""]) for cells in lines)
    return "\n".join([*rows, "", *(f"- {note}" for note in notes)]).rstrip() + "\n"


def _named(table: RouteTable, orders: Sequence[ObservedCall], route: Route) -> str:
    """A call, if it takes `route`, with an arrow to its faster twin."""
    if not (taking := [each for each in orders if each.route == route]):
        return ""
    order = f" ({_ORDERS[taking[0].in_order]})" if len(taking) < len(orders) else ""
    twin = table.twin_of(taking[0])
    return f"`{taking[0].call.name}`{order}" + (f"→`{twin.call.name}`" if twin else "")


def _record(table: RouteTable, each: ObservedCall) -> dict[str, object]:
    twin = table.twin_of(each)
    return {
        "call": each.call.name,
        "group": each.call.group,
        "in_order": each.in_order,
        "route": asdict(each.route),
        "seconds": each.seconds,
        "faster_call": twin.call.name if twin else None,
        "difference": (each.call.difference or None) if twin else None,
    }


def _headline(table: RouteTable) -> str:
    calls, system = _by_call(table), table.run.system
    slow = sum(any(c.is_slow for c in orders) for orders in calls)
    twinned = sum(any(map(table.twin_of, orders)) for orders in calls)
    twins = f", and {twinned} of those have a faster twin"
    if table.unsought:
        twins = f"{twins} among those chosen" if twinned else ", and not every twin was sought"
    return (
        f"{slow} of {len(calls)} calls miss the direct path{twins}: "
        f"runtime {system.runtime} on {system.device} ({system.backend})."
    )


def _by_call(table: RouteTable) -> list[list[ObservedCall]]:
    return list(grouped(table.calls, lambda each: each.call.name).values())


def _row(table: RouteTable, orders: Sequence[ObservedCall]) -> TableRow:
    call, by_order = orders[0].call, {each.in_order: each for each in orders}
    cells = [Cell(call.name)]
    for each in map(by_order.get, _ORDERS):
        cells += [Cell(short(each.route)), seconds_cell(each.seconds)] if each else [Cell()] * 2
    twin = next(filter(None, map(table.twin_of, orders)), None)
    cells.append(Cell(twin.call.name if twin else ""))
    return TableRow(cells, call.group, remark=call.difference if twin else "")


def _left_out(table: RouteTable) -> Iterator[str]:
    for why, alike in grouped(table.unmeasured, _why).items():
        verb = "Failed" if isinstance(alike[0], Failure) else "Skipped"
        names = dict.fromkeys(str(call_in(each.id)) for each in alike)
        listed = ", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} calls"
        yield f"{verb} {listed}: {why}."
    if unsought := table.unsought:
        yield f"Not chosen, so not tried as twins: {', '.join(unsought)}."


def _why(entry: Skip | Failure) -> str:
    return f"{entry.status}: {entry.message}" if isinstance(entry, Failure) else entry.message
