"""How rows, routes and figures are named and coloured throughout a report."""

from collections.abc import Iterable

from sycl_bench.model import FLAGS, Route, Row
from sycl_bench.report import comparison_words
from sycl_bench.report.html.palette import Colour

FLOOR_ROUTE = "floor: raw OpenCL"
ORDERS = ("in-order", "out-of-order")

_ROUTE_COLOURS = {
    Route(handler=False, scheduler=False): Colour.BLUE,
    Route(handler=True, scheduler=False): Colour.ORANGE,
    Route(handler=True, scheduler=True): Colour.PURPLE,
    Route(handler=False, scheduler=True): Colour.GREEN,
}
_FIGURE_UNITS = {"seconds": "s", "percent": "%", "bytes": "B"}


def amount(value: float | None, unit: str = "s") -> str:
    if value is None:
        return ""
    if unit == "instructions":
        return f"{value:,.0f}"
    if unit == "%":
        return f"{value:.1f}%"
    if unit in ("", "B") and abs(value) < 10 and round(value, 2):
        return f"{value:.2f} {unit}".strip()
    if unit == "x floor":
        return f"{value:.3f}\N{MULTIPLICATION SIGN} floor"
    text = comparison_words.amount(value, unit)
    return text.replace("us", "µs") if unit == "s" else text


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def left_out(shown: int, total: int, noun: str = "rows") -> str:
    return f" Showing {shown:,} of {total:,} {noun}; the table has them all." * (shown < total)


def figure_unit(name: str) -> tuple[str, str]:
    """`growth_bytes` as its subject and its unit."""
    stem, _, last = name.rpartition("_")
    subject, unit = (stem, _FIGURE_UNITS[last]) if last in _FIGURE_UNITS else (name, "")
    return subject.replace("_", " "), unit


def family(row: Row) -> str:
    """The case, or another tool's test."""
    return row.name.partition("[")[0]


def shown_axes(row: Row) -> list[str]:
    """The settings in a row's name that are not flags."""
    settings = row.name.partition("[")[2].removesuffix("]").split(",")
    return [each for each in settings if each and each.partition("=")[0] not in FLAGS]


def variant(row: Row) -> str:
    """What rows that differ only in their flags share."""
    unpinned = ["(unpinned)"] * (row.is_floor and row.pinned is False)
    return " ".join([family(row), *(_short(row, each) for each in shown_axes(row)), *unpinned])


def _short(row: Row, setting: str) -> str:
    """A word speaks for itself; a number or a switch needs its axis."""
    axis, _, value = setting.partition("=")
    return value if isinstance(row.params.get(axis), str) else setting


def other_runtimes(rows: Iterable[Row]) -> str:
    found = dict.fromkeys((family(row), row.runtime) for row in rows if row.runtime)
    return "".join(f" {case} ran on runtime {runtime}." for case, runtime in found)


def order(row: Row) -> str:
    return ORDERS[row.params.get("in_order") is False]


def event(row: Row) -> str:
    flag = row.params.get("events")
    return "" if flag is None else "with an event" if flag else "no event"


def fell_back(row: Row) -> bool:
    """Whether a call on the queue was seen to build a handler all the same."""
    return bool(row.params.get("no_handler") and row.route and row.route.handler)


def route(row: Row) -> str:
    if row.route is None:
        return FLOOR_ROUTE if row.is_floor else "route not observed"
    return str(row.route)


def call(row: Row) -> str:
    """The observed route, and the call where that would suggest another."""
    return f"queue call → {route(row)}" if fell_back(row) else route(row)


def describe(row: Row, with_variant: bool = True, with_order: bool = True) -> str:
    if not any(flag in row.params for flag in FLAGS):
        return row.name
    how = "raw OpenCL" if row.is_floor and with_variant else call(row)
    parts = (variant(row) * with_variant, order(row) * with_order, how, event(row))
    return " · ".join(filter(None, parts))


def colour(row: Row) -> Colour:
    if row.route:
        return _ROUTE_COLOURS[row.route]
    return Colour.GREY if row.is_floor else Colour.SKY
