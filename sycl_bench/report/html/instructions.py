"""Where a submission's instructions go: by library, and by function of the runtime."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from sycl_bench.report import labels, units
from sycl_bench.report.html import words
from sycl_bench.report.html.charts import Mark, Panel, Rows, Style
from sycl_bench.report.html.measured import Measured
from sycl_bench.report.html.page import Chart, Section, rows_chart
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.table import Cell, Table, TableRow, count_cell, grouped
from sycl_bench.results import Row, metrics
from sycl_bench.text import counted

MOST_FUNCTIONS = 8
"""How many functions of each route get a bar of their own."""
MOST_SCOPES = 10
MOST_CHARTS = 16
_UNNAMED = "(not recorded by function)"
_LAYERS = {
    metrics.RUNTIME: Style(Colour.GREEN, "runtime (gated)"),
    metrics.HEADERS: Style(Colour.INK, "headers (gated)"),
    metrics.LIBC: Style(Colour.SKY, "libc"),
    metrics.DRIVER: Style(Colour.GREY, "driver"),
}


def by_library(measured: Measured) -> Iterator[Chart]:
    if not (rows := counted_rows(measured)):
        return
    names = words.unique_titles(rows)
    marks, totals = [], {}
    for row in rows:
        counts = {style: words.measurement(row, metric).value for metric, style in _LAYERS.items()}
        marks += [Mark(names[row.name], n, style, text=f"{n:,.0f}") for style, n in counts.items()]
        totals[names[row.name]] = f"{row.value:,.0f} of {sum(counts.values()):,.0f}"
    panel = Panel("instructions per submission", "", marks, bars=True, totals=totals)
    caption = "Counted on the submitting thread. Labels give the gated part of the total."
    yield rows_chart("By library", names.values(), [panel], caption, rows)


def by_function(measured: Measured) -> Section:
    """A chart for each variant, queue order and kind of call, with its routes side by side."""
    rows = (row for row in counted_rows(measured) if row.measurements[row.metric].parts)
    groups = list(grouped(rows, _setting).items())
    introduction = (
        "Each function's own instructions per submission, without its callees. "
        "A route's bars add up to its total."
    )
    introduction += words.left_out(MOST_CHARTS, len(groups), "charts")
    charts = [_functions_chart(title, alike) for title, alike in groups[:MOST_CHARTS]]
    return Section("By function", introduction, charts, charts_at_first=1)


def counted_rows(measured: Measured) -> list[Row]:
    """The headline's rows first."""
    plainest = sorted((line.row for line in measured.headline), key=_setting)
    rows = {row.name: row for row in (*plainest, *(line.row for line in measured.cases))}
    return [row for row in rows.values() if row.metric.exact]


def _setting(row: Row) -> str:
    return words.dotted(words.variant(row), labels.queue_order(row), words.event(row))


def _functions(row: Row) -> dict[str, float]:
    """They add up to the row's count, also in a file that lists only the larger ones."""
    parts = dict(row.measurements[row.metric].parts)
    rest = row.value - sum(parts.values())
    return parts | {_UNNAMED: rest} if abs(rest) >= 0.05 else parts


def _functions_chart(title: str, rows: Sequence[Row]) -> Chart:
    rows = sorted(rows, key=lambda row: row.value)
    routes = words.unique_titles(rows, words.call)
    counts = {routes[row.name]: _functions(row) for row in rows}
    found = dict.fromkeys(name for functions in counts.values() for name in functions)
    ranked = sorted(found, key=lambda name: -max(each.get(name, 0) for each in counts.values()))
    bars = _bars(ranked, list(counts.values()))
    panels = []
    for row in rows:
        own, style = counts[routes[row.name]], Style(words.colour(row))
        sums = {bar: sum(own.get(name, 0) for name in names) for bar, names in bars.items()}
        marks = [Mark(bar, n, style, text=units.count(n)) for bar, n in sums.items() if n]
        heading = f"{routes[row.name]}: {units.count(row.value)}"
        panels.append(Panel("instructions", "", marks, heading, bars=True))
    return Chart(
        title,
        Rows(list(bars), panels),
        notes=words.caveats(rows),
        hidden_notes=ranked,
        labels=[*routes, *routes.values()],
        table=_functions_table(ranked, counts),
    )


def _bars(ranked: Sequence[str], routes: Sequence[Mapping[str, float]]) -> dict[str, list[str]]:
    """The functions of each bar: each route's largest alone, and the others by their class.

    The scheduler's cost is spread over a hundred small functions, and shows only in such sums.
    """
    alone = {name for each in routes for name, _ in Counter(each).most_common(MOST_FUNCTIONS)}
    bars = {name: [name] for name in ranked if name in alone or name == _UNNAMED}
    scopes = grouped((name for name in ranked if name not in bars), _scope)
    rest = scopes.pop("", [])

    def size(scope: str) -> float:
        return max(sum(each.get(name, 0) for name in scopes[scope]) for each in routes)

    for place, scope in enumerate(sorted(scopes, key=size, reverse=True)):
        names = scopes[scope]
        if place >= MOST_SCOPES:
            rest += names
        else:
            bars[f"{len(names)} more in {scope}" if len(names) > 1 else names[0]] = names
    if rest:
        bars[counted(len(rest), "other function")] = rest
    return bars


def _scope(function: str) -> str:
    """Its class or namespace. All of `std` is one scope, and a nested class joins its parent."""
    qualified = re.split("[<(]", function)[0].strip().rpartition(" ")[2]
    scopes = qualified.split("::")[:-1]
    return "std" if scopes[:1] == ["std"] else "::".join(scopes[:2])


def _functions_table(names: Sequence[str], counts: Mapping[str, Mapping[str, float]]) -> Table:
    """Each route's count, and how much it has beyond the cheapest route's."""
    cheapest, *others = counts
    rows = []
    for name in names:
        own = (count_cell(counts[route].get(name)) for route in counts)
        extras = (counts[route].get(name, 0) - counts[cheapest].get(name, 0) for route in others)
        rows.append(TableRow([Cell(name), *own, *(count_cell(n, "+") for n in extras)]))
    return Table(["function", *counts, *(f"extra in {route}" for route in others)], rows)
