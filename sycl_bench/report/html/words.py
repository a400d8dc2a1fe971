"""How rows, routes and figures are named and coloured throughout a report."""

from collections import Counter
from collections.abc import Iterable, Mapping

from sycl_bench.model import Metric, Route, Row, spell
from sycl_bench.model.run import Entry
from sycl_bench.report import labels, units
from sycl_bench.report.html.charts import Shape, Style
from sycl_bench.report.html.palette import Colour

ROUTE_COLOURS = {
    Route(handler=False, scheduler=False): Colour.BLUE,
    Route(handler=True, scheduler=False): Colour.ORANGE,
    Route(handler=True, scheduler=True): Colour.PURPLE,
    Route(handler=False, scheduler=True): Colour.GREEN,
}
_SHAPES = {Colour.ORANGE: Shape.SQUARE, Colour.PURPLE: Shape.DIAMOND, Colour.GREEN: Shape.UP}


def amount(value: float | None, unit: str = "s") -> str:
    if value is None:
        return ""
    if unit == "instructions":
        return f"{value:,.0f}"
    if unit == "%":
        return f"{value:.1f}%"
    if unit in ("", "B") and abs(value) < 10 and round(value, 2):
        return f"{value:.2f} {unit}".strip()
    if unit.startswith("x "):
        return f"{value:.3f}\N{MULTIPLICATION SIGN}{unit[1:]}"
    return units.amount(value, unit)


def change(ratio: float) -> str:
    return f"{ratio - 1:+.1%}" if ratio < 1000 else f"{ratio:.3g} times"


def change_interval(interval: tuple[float, float] | None) -> str:
    return f"[{', '.join(map(change, interval))}]" if interval else ""


def left_out(shown: int, total: int, noun: str = "rows") -> str:
    if shown >= total:
        return ""
    return f" Showing {shown:,} of {total:,} {noun}; the table has them all."


def counted(row: Row, metric: Metric) -> float:
    return row.measurements[metric].value if metric in row.measurements else 0


def variant(row: Row) -> str:
    """What rows that differ only in their flags share. A word needs no axis before it."""
    settings = [
        value if isinstance(value, str) else f"{axis}={spell(value)}"
        for axis, value in row.id.changed_axes.items()
    ]
    if row.id.is_floor and row.pinned is False:
        settings.append("(unpinned)")
    return " ".join([row.id.family, *settings])


def other_runtimes(rows: Iterable[Row]) -> str:
    found = dict.fromkeys((row.id.family, row.runtime) for row in rows if row.runtime)
    return "".join(f" {case} ran on runtime {runtime}." for case, runtime in found)


def event(row: Entry) -> str:
    flag = row.params.get("events")
    return "" if flag is None else "with an event" if flag else "no event"


def route(row: Row) -> str:
    return f"floor: {labels.route(row)}" if row.id.is_floor else labels.route(row)


def call(row: Row) -> str:
    """The observed route, and the call where that would suggest another."""
    return f"queue call → {route(row)}" if labels.fell_back(row) else route(row)


def describe(row: Row, with_variant: bool = True) -> str:
    if not row.id.is_case:
        return row.name
    how = labels.route(row) if row.id.is_floor and with_variant else call(row)
    parts = (variant(row) if with_variant else "", labels.queue_order(row), how, event(row))
    return " · ".join(filter(None, parts))


def describe_unmeasured(entry: Entry) -> str:
    """It has no observed route."""
    parts = (labels.variant(entry.id), labels.queue_order(entry), event(entry))
    return " · ".join(filter(None, parts)) if entry.id.is_case else ""


def told_apart(described: Mapping[str, str]) -> dict[str, str]:
    """Each row's description by its name, or the name itself where two would read the same."""
    uses = Counter(described.values())
    return {name: text if uses[text] == 1 else name for name, text in described.items()}


def colour(row: Row) -> Colour:
    if row.route:
        return ROUTE_COLOURS[row.route]
    return Colour.GREY if row.raw_api else Colour.SKY


def style(row: Row, hollow: bool = False) -> Style:
    return Style(colour(row), route(row), _SHAPES.get(colour(row), Shape.CIRCLE), hollow)
