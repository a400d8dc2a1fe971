"""A row's instructions as a flame graph, and what changed in a row as another."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sycl_bench.judge.difference import Breakdown, CountDifference, FunctionCount, breakdowns
from sycl_bench.judge.verdicts import Comparison
from sycl_bench.report import units
from sycl_bench.report.html import words
from sycl_bench.report.html.charts import Plot, Style
from sycl_bench.report.html.page import Chart, Section, anchor
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.stacks import Stack, changed_stacks, stacks, with_callees
from sycl_bench.report.table import Cell, Table, TableRow
from sycl_bench.results import Metric, Row, metrics
from sycl_bench.results.run import Call

MOST_CHARTS = 48
_MOST_ALONG, _MOST_AGAINST = 7, 3
"""How many changes are drawn, with the total and against it, so that each has room for a name."""
_FRAME_PIXELS = 24
_RUNTIME = Style(Colour.GREEN, "runtime")
_HEADERS = Style(Colour.ORANGE, "headers and the loop")
_LIBC = Style(Colour.SKY, "libc")
_GREW, _SHRANK = Style(Colour.RED, "grew"), Style(Colour.BLUE, "shrank")
_SAME = Style(Colour.GREY, "little or no change")
_HOW_TO_READ = (
    "Callers stand below their callees. Click a frame to zoom in, and the lowest to zoom out."
)


@dataclass(frozen=True)
class _Frame:
    style: Style
    opacity: float
    tooltip: Sequence[str]
    """Its name, and further lines."""
    prefix: str = ""
    """Drawn before its name."""


def flame_graphs(rows: Sequence[Row]) -> Section:
    with_calls = (row for row in rows if words.measurement(row, metrics.INSTRUCTIONS).calls)
    drawn = [row for row in with_calls if not row.id.is_floor]
    names = words.unique_titles(drawn)
    introduction = (
        "A frame is as wide as its instructions and its callees'. A function with several callers "
        f"is divided among them by the instructions under each call. {_HOW_TO_READ}"
    ) + words.left_out(MOST_CHARTS, len(drawn), "charts")
    charts = [_flame(names[row.name], row) for row in drawn[:MOST_CHARTS]]
    return Section("Flame graphs", introduction, charts, charts_at_first=1)


def differential_graphs(rows: Mapping[str, Comparison], titles: Mapping[str, str]) -> Section:
    """One for each row that has a breakdown, in the order given. The keys are the rows' names."""
    moved = {name: parts for name, each in rows.items() if (parts := breakdowns(each))}
    pairs = {name: pair for name in moved if (pair := rows[name].pair)}
    introduction = (
        "The worst row comes first. A frame is as wide as the changes in it and in its callees. "
        "Its colour and number give the function's own change, which stands once, on the caller "
        f"that changed most. {_HOW_TO_READ}"
    ) + words.left_out(MOST_CHARTS, len(moved), "charts")
    charts = []
    for name, pair in list(pairs.items())[:MOST_CHARTS]:
        title = f"{titles.get(name, name)}: {rows[name].verdict}"
        calls = CountDifference(pair).call_changes(metrics.INSTRUCTIONS)
        charts.append(_differential(title, name, moved[name], calls))
    return Section("Where it changed", introduction, charts, charts_at_first=1)


def _flame(title: str, row: Row) -> Chart:
    code = row.measurements[metrics.INSTRUCTIONS]
    libc = words.measurement(row, metrics.RUNTIME_LIBC)
    own = stacks(code, libc.calls)
    under = with_callees(own)
    in_library = words.measurement(row, metrics.RUNTIME).parts
    in_libc = {callee for _, callee in libc.calls} - code.parts.keys()

    def frame(stack: Stack) -> _Frame:
        share = under[stack] / (under[()] or 1)
        figures = [f"{under[stack]:,.0f} instructions ({share:.1%})", f"{own[stack]:,.0f} its own"]
        if not stack:
            name = f"{code.value:,.0f} and libc's {libc.value:,.0f} in one submission"
            return _Frame(_SAME, 0.5, [name, *figures])
        name = stack[-1]
        style = _RUNTIME if name in in_library else _LIBC if name in in_libc else _HEADERS
        return _Frame(style, 0.5, [name, *figures])

    caption = (
        f"{code.value:,.0f} instructions of the runtime and its headers, which are gated, and "
        f"{libc.value:,.0f} that they cause in libc. The driver is left out."
    )
    functions: dict[str, float] = defaultdict(float, code.parts)
    for (_, callee), instructions in libc.calls.items():
        functions[callee] += instructions
    return Chart(
        title,
        [_plot(own, frame, {})],
        caption,
        legend=(_HEADERS, _RUNTIME, _LIBC),
        notes=words.caveats([row]),
        hidden_notes=[f"{name}: {count:,.0f} of its own" for name, count in functions.items()],
        labels=[row.name],
        anchor=anchor(row.name, "flame"),
    )


def _differential(
    title: str, name: str, moved: Sequence[Breakdown], calls: Mapping[Call, float]
) -> Chart:
    """It draws the first of `moved`, which decided the verdict. The table lists them all."""
    drawn, metric = moved[0], moved[0].metric
    caption = f"In all: {_from_to(drawn.base, drawn.head, metric)}."
    if abs(drawn.unlisted) > metric.noise + 1e-3 * abs(drawn.change):
        cause = "not recorded by function" if metric.exact else "within the noise of sampling"
        caption += f" Of that, {_figure(drawn.unlisted, metric, '+')} is {cause}."
    along, against = drawn.along_and_against
    if len(shown := along[:_MOST_ALONG] + against[:_MOST_AGAINST]) < len(drawn.parts):
        caption += f" The {len(shown)} largest of {len(drawn.parts):,} changes are drawn."
    parts = [(each.metric, part) for each in moved for part in each.parts]
    rows = [
        TableRow(
            [
                Cell(part.name),
                Cell(of.describe(is_case=False)),
                *(Cell(_figure(n, of), n, unit=of.unit) for n in (part.base, part.head)),
                Cell(_figure(part.change, of, "+"), part.change, unit=of.unit),
            ],
            subtitle=", ".join(f"was {old}" for old in part.formerly) or part.library,
        )
        for of, part in parts
    ]
    columns = ["function", "metric", "base", "head", "change"]
    return Chart(
        title,
        [_differential_plot(drawn, changed_stacks(shown, calls))] if shown else [],
        caption,
        legend=(_GREW, _SHRANK, _SAME) if shown else (),
        hidden_notes=[f"{part.name}: {_from_to(part.base, part.head, of)}" for of, part in parts],
        labels=[name],
        anchor=anchor(name, "difference"),
        table=Table(columns, rows, kind_column=1) if rows else None,
    )


def _differential_plot(drawn: Breakdown, parts: Mapping[Stack, FunctionCount]) -> Plot:
    metric = drawn.metric
    largest = max(abs(part.change) for part in parts.values())

    def frame(stack: Stack) -> _Frame:
        if not stack:
            return _Frame(_SAME, 0.3, [_from_to(drawn.base, drawn.head, metric)])
        if not (part := parts.get(stack)):
            return _Frame(_SAME, 0.2, [stack[-1]])
        return _Frame(
            _GREW if part.change > 0 else _SHRANK,
            0.15 + 0.6 * abs(part.change) / largest,
            [part.name, f"its own {_from_to(part.base, part.head, metric)}"],
            f"{_figure(part.change, metric, '+')} ",
        )

    named = {frame(stack).prefix + stack[-1]: stack for stack in parts}
    return _plot({stack: abs(part.change) / largest for stack, part in parts.items()}, frame, named)


def _figure(value: float, metric: Metric, sign: str = "") -> str:
    if metric.exact:
        return units.count(value if metric.discrete or abs(value) < 1 else round(value), sign)
    return units.seconds(value, sign)


def _from_to(base: float, head: float, metric: Metric) -> str:
    """Such as "allocations 2 → 3 (+1)"."""
    sides = f"{_figure(base, metric)} → {_figure(head, metric)}"
    what = metric.describe() if metric.exact else "time"
    return f"{what} {sides} ({_figure(head - base, metric, '+')})"


def _plot(
    widths: Mapping[Stack, float], frame: Callable[[Stack], _Frame], named: Mapping[str, Stack]
) -> Plot:
    """Each of `named` gets a button, which zooms in until its frame is wide enough to read."""
    under = with_callees(widths)
    ids = {stack: f"f{place}" for place, stack in enumerate(under)}
    frames = list(map(frame, under))

    def zoomed_to(stack: Stack) -> str:
        callers = (stack[:depth] for depth in range(1, len(stack) + 1))
        return next(ids[caller] for caller in callers if under[caller] <= 3 * under[stack])

    trace = {
        "type": "icicle",
        "ids": list(ids.values()),
        "parents": [ids[stack[:-1]] if stack else "" for stack in under],
        "labels": list(ids.values()),
        "text": [each.prefix for each in frames],  # The page adds what fits of each name.
        "textinfo": "text",
        "values": [round(widths.get(stack, 0), 4) for stack in under],
        "meta": [round(width, 4) for width in under.values()],
        "customdata": [each.tooltip for each in frames],
        "marker": {
            "colors": [f"{each.style.colour}{round(255 * each.opacity):02x}" for each in frames],
            "line": {"color": Colour.CARD, "width": 1},
        },
        "tiling": {"orientation": "v", "flip": "y"},
        "pathbar": {"visible": False},
        "leaf": {"opacity": 1},
        "textfont": {"color": Colour.INK},
        "textposition": "middle left",
    }
    return Plot(
        [trace],
        {"margin": dict.fromkeys("lrtb", 0)},
        height_pixels=_FRAME_PIXELS * (1 + max(map(len, widths))),
        buttons={"Reset": "", **{label: zoomed_to(stack) for label, stack in named.items()}},
    )
