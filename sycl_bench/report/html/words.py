"""How rows, routes and figures are named and coloured on every HTML page."""

from collections import Counter
from collections.abc import Callable, Iterable

from sycl_bench.judge.setup import FACTS
from sycl_bench.report import labels, units
from sycl_bench.report.html.charts import Shape, Style
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.table import grouped
from sycl_bench.results import Measurement, Metric, Route, Row, Run, spell
from sycl_bench.results.run import Entry

ROUTE_COLOURS = {
    Route(handler=False, scheduler=False): Colour.BLUE,
    Route(handler=True, scheduler=False): Colour.ORANGE,
    Route(handler=True, scheduler=True): Colour.PURPLE,
    Route(handler=False, scheduler=True): Colour.GREEN,
}
_SHAPES = {Colour.ORANGE: Shape.SQUARE, Colour.PURPLE: Shape.DIAMOND, Colour.GREEN: Shape.UP}


def change(ratio: float) -> str:
    return f"{ratio - 1:+z.1%}" if ratio < 1000 else f"{units.ratio(ratio)} times"


def change_interval(interval: tuple[float, float] | None) -> str:
    return f"[{', '.join(map(change, interval))}]" if interval else ""


def left_out(shown: int, total: int, noun: str = "rows") -> str:
    remedy = "--only chooses others" if noun == "charts" else "the table has them all"
    return f" Showing {shown:,} of {total:,} {noun}; {remedy}." if shown < total else ""


def measurement(row: Row, metric: Metric) -> Measurement:
    """Zero where an older file lacks it."""
    return row.measurements.get(metric, Measurement(0))


def setup_facts(run: Run) -> list[tuple[str, str]]:
    return [(fact.heading, fact.text(run)) for fact in FACTS if fact.heading]


def variant(row: Row) -> str:
    """The case and its changed axes. A value that is a word is shown without its axis."""
    settings = [
        value if isinstance(value, str) else f"{axis}={spell(value)}"
        for axis, value in row.id.changed_axes.items()
    ]
    if row.id.is_floor and row.pinned is False:
        settings.append("(unpinned)")
    return " ".join([row.id.family, *settings])


def remarks(row: Row) -> list[str]:
    """What to bear in mind when reading a row's figure, in a table or a chart."""
    found = (
        labels.note(row),
        labels.route_note(row),
        f"ran on runtime {row.runtime}" if row.runtime else "",
        "unpinned" if row.pinned is False and not row.id.is_floor else "",
    )
    return list(filter(None, found))


def tooltip(row: Row) -> list[str]:
    return [row.name, *remarks(row)]


def caveats(rows: Iterable[Row]) -> list[str]:
    """A chart's notes: each remark, after the shortest names that pick out its rows."""
    noted = [(row, remarks(row)) for row in rows]
    namings: list[Callable[[Row], str]] = [
        lambda row: row.id.family,
        lambda row: f"{row.id.family} · {call(row)}",
        variant,
        describe,
        lambda row: row.name,
    ]
    notes = []
    pairs = ((remark, row) for row, found in noted for remark in found)
    for remark, alike in grouped(pairs, lambda pair: pair[0]).items():
        others = {name(row) for row, found in noted if remark not in found for name in namings}
        names = (
            next((name(row) for name in namings if name(row) not in others), row.name)
            for _, row in alike
        )
        notes.append(f"{'; '.join(dict.fromkeys(names))}: {remark}.")
    return notes


def event(row: Entry) -> str:
    return labels.either(row.params.get("events"), "with an event", "no event")


def route(row: Row) -> str:
    return f"floor: {labels.route(row)}" if row.id.is_floor else labels.route(row)


def call(row: Row) -> str:
    """The observed route, marked if a call on the queue built a handler."""
    return f"queue call → {route(row)}" if labels.fell_back(row) else route(row)


def dotted(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def call_and_event(row: Row) -> str:
    return dotted(call(row), event(row))


def describe(row: Entry, with_variant: bool = True) -> str:
    """A failed or skipped row has no observed route."""
    if not row.id.is_case:
        return row.name
    if not isinstance(row, Row):
        return dotted(labels.variant(row.id), labels.queue_order(row), event(row))
    how = labels.route(row) if row.id.is_floor and with_variant else call(row)
    return dotted(variant(row) if with_variant else "", labels.queue_order(row), how, event(row))


def unique_titles(rows: Iterable[Row], title: Callable[[Row], str] = describe) -> dict[str, str]:
    """Each row's title by its name. Rows whose titles would be equal keep their names."""
    titles = {row.name: title(row) for row in rows}
    uses = Counter(titles.values())
    return {name: text if uses[text] == 1 else name for name, text in titles.items()}


def colour(row: Row) -> Colour:
    if row.shown_route:
        return ROUTE_COLOURS[row.shown_route]
    return Colour.GREY if row.raw_api else Colour.SKY


def style(row: Row) -> Style:
    hollow = bool(row.params.get("events"))
    return Style(colour(row), route(row), _SHAPES.get(colour(row), Shape.CIRCLE), hollow)
