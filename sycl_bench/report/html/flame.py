"""One submission as a flame graph, and the difference of two as another."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from sycl_bench.explain.difference import Difference, breakdowns
from sycl_bench.judge.matching import match
from sycl_bench.judge.verdicts import Comparison, Outcome, Verdict
from sycl_bench.model import Measurement, Row, Run, metrics
from sycl_bench.report.html import words
from sycl_bench.report.html.charts import Plot, Style
from sycl_bench.report.html.page import Chart, Section
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.stacks import Stack, stacks
from sycl_bench.report.table import Cell, Table, TableRow

MOST_CHARTS = 12
_FRAME_PIXELS = 24
_ROOT = "one submission"
_RUNTIME = Style(Colour.GREEN, "runtime")
_HEADERS = Style(Colour.ORANGE, "headers and the loop")
_LIBC = Style(Colour.SKY, "libc")
_GREW, _SHRANK = Style(Colour.RED, "grew"), Style(Colour.BLUE, "shrank")
_SAME = Style(Colour.GREY, "the same")
_READING = (
    "Callers stand below their callees. Click a frame to zoom in, and the lowest to zoom out. A "
    "function with several callers is shared out among them by the instructions under each call."
)


@dataclass(frozen=True)
class _Look:
    style: Style
    opacity: float
    tooltip: Sequence[str]
    """Its first line is the frame's name."""
    note: str = ""
    """Before the frame's name."""


def flame_graphs(rows: Sequence[Row]) -> Section:
    drawn = [row for row in rows if _has_calls(row) and not row.id.is_floor]
    names = words.told_apart({row.name: words.describe(row) for row in drawn})
    introduction = f"A frame is as wide as its instructions and its callees'. {_READING}"
    introduction += _left_out(len(drawn))
    charts = [_flame(names[row.name], row) for row in drawn[:MOST_CHARTS]]
    return Section("Flame graphs", introduction, charts, charts_at_first=1)


def differential_graphs(base: Sequence[Run], head: Sequence[Run], outcome: Outcome) -> Section:
    """For each count that moved, the worst first. Without call graphs, the table stands alone."""
    moved = [each for each in outcome.comparisons if breakdowns(each) and not each.job]
    moved.sort(key=lambda each: (each.verdict is Verdict.FASTER, -abs(breakdowns(each)[0].change)))
    pairs = {pair.head.id: pair for pair in match(base, head).pairs} if moved else {}
    moved = [each for each in moved if each.id in pairs]
    names = words.told_apart({e.id.name: words.describe(pairs[e.id].head) for e in moved})
    introduction = (
        "A frame is as wide as on the side where it is dearer, so that what is gone shows too. Its "
        f"colour is the change in its own instructions, without its callees. {_READING}"
    )
    introduction += _left_out(len(moved))
    charts = [
        _differential(names[each.id.name], Difference(pairs[each.id]), each)
        for each in moved[:MOST_CHARTS]
    ]
    return Section("Where it changed", introduction, charts, charts_at_first=1)


def _left_out(rows: int) -> str:
    if rows <= MOST_CHARTS:
        return ""
    return f" Showing {MOST_CHARTS} of {rows:,} rows; --only chooses others."


def _has_calls(row: Row) -> bool:
    code = row.measurements.get(metrics.INSTRUCTIONS)
    return code is not None and bool(code.calls)


def _part_of(row: Row, metric: metrics.Metric) -> Measurement:
    return row.measurements.get(metric, Measurement(0))


def _flame(title: str, row: Row) -> Chart:
    code, libc = row.measurements[metrics.INSTRUCTIONS], _part_of(row, metrics.RUNTIME_LIBC)
    own = stacks(code, libc.calls)
    under = _with_callees(own)
    in_libc = {callee for _, callee in libc.calls} - code.parts.keys()
    in_library = _part_of(row, metrics.RUNTIME).parts

    def look(stack: Stack) -> _Look:
        name = stack[-1] if stack else _ROOT
        style = _RUNTIME if name in in_library else _LIBC if name in in_libc else _HEADERS
        share = under[stack] / (under[()] or 1)
        figures = [f"{under[stack]:,.0f} instructions ({share:.1%})", f"{own[stack]:,.0f} its own"]
        return _Look(style if stack else _SAME, 0.5, [name, *figures])

    caption = (
        f"{code.value:,.0f} instructions of the runtime and its headers, and {libc.value:,.0f} "
        "that they call for in libc. The driver is left out."
    )
    return Chart(title, [_plot(own, look)], caption, legend=(_HEADERS, _RUNTIME, _LIBC))


def _differential(title: str, difference: Difference, comparison: Comparison) -> Chart:
    rows, table = (difference.pair.base, difference.pair.head), _table(comparison)
    if not all(map(_has_calls, rows)):
        return Chart(title, [], "A side holds no call graph, so nothing is drawn.", table=table)
    # The cost of malloc moves with the heap, and would outshine a small change in the code.
    with_libc = any("libc" in each.metric.depends_on for each in breakdowns(comparison))
    base, head = (
        stacks(
            difference.aligned(row, metrics.INSTRUCTIONS),
            difference.aligned(row, metrics.RUNTIME_LIBC).calls if with_libc else {},
        )
        for row in rows
    )
    changes = {stack: head.get(stack, 0) - base.get(stack, 0) for stack in base | head}
    before, after = _with_callees(base), _with_callees(head)
    largest = max(map(abs, changes.values())) or 1

    def look(stack: Stack) -> _Look:
        change, old, new = changes[stack], before[stack], after[stack]
        tooltip = [
            stack[-1] if stack else _ROOT,
            f"its own: {base.get(stack, 0):,.0f} → {head.get(stack, 0):,.0f} ({change:+z,.0f})",
            f"with callees: {old:,.0f} → {new:,.0f} ({new - old:+z,.0f})",
        ]
        if not stack:
            return _Look(_SAME, 0.3, tooltip, f"{new - old:+z,.0f} in ")
        if not round(change):
            return _Look(_SAME, 0.2, tooltip)
        opacity = 0.2 + 0.55 * abs(change) / largest
        return _Look(_GREW if change > 0 else _SHRANK, opacity, tooltip, f"{change:+,.0f} ")

    widths = {stack: max(base.get(stack, 0), head.get(stack, 0)) for stack in changes}
    caption = "The runtime and its headers" + (
        ", with their calls into libc." if with_libc else "."
    )
    return Chart(title, [_plot(widths, look)], caption, legend=(_GREW, _SHRANK, _SAME), table=table)


def _table(comparison: Comparison) -> Table:
    rows = [
        TableRow(
            [
                Cell(part.name),
                Cell(breakdown.metric.name),
                *(Cell(f"{count:,.6g}", count) for count in (part.base, part.head)),
                Cell(f"{part.change:+,.6g}", part.change),
            ],
            details=[f"was {name}" for name in part.formerly],
        )
        for breakdown in breakdowns(comparison)
        for part in breakdown.parts
    ]
    return Table(["function", "metric", "base", "head", "change"], rows, kind_column=1)


def _with_callees(own: Mapping[Stack, float]) -> dict[Stack, float]:
    under: dict[Stack, float] = defaultdict(float)
    for stack, instructions in own.items():
        for depth in range(len(stack) + 1):
            under[stack[:depth]] += instructions
    return under


def _plot(widths: Mapping[Stack, float], look: Callable[[Stack], _Look]) -> Plot:
    ids = {stack: f"f{place}" for place, stack in enumerate(widths)}
    looks = [look(stack) for stack in widths]
    trace = {
        "type": "icicle",
        "ids": list(ids.values()),
        "parents": [ids[stack[:-1]] if stack else "" for stack in widths],
        "labels": list(ids.values()),
        "text": [each.note for each in looks],  # The page adds as much of each name as fits.
        "textinfo": "text",
        "values": [round(width, 2) for width in widths.values()],
        "customdata": [each.tooltip for each in looks],
        "marker": {
            "colors": [_faded(each.style.colour, each.opacity) for each in looks],
            "line": {"color": Colour.CARD, "width": 1},
        },
        "tiling": {"orientation": "v", "flip": "y"},
        "pathbar": {"visible": False},
        "leaf": {"opacity": 1},
        "textfont": {"color": Colour.INK},
        "textposition": "middle left",
    }
    depth = 1 + max(map(len, widths))
    layout = {"margin": dict.fromkeys("lrtb", 0)}
    return Plot([trace], layout, height_pixels=_FRAME_PIXELS * depth)


def _faded(colour: Colour, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"
