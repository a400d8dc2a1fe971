"""One submission as a flame graph, and the difference of two as another."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from sycl_bench.judge.difference import Breakdown, CountDifference, breakdowns
from sycl_bench.judge.sampled import SampledPair
from sycl_bench.judge.verdicts import Comparison
from sycl_bench.report.html import words
from sycl_bench.report.html.charts import Plot, Style
from sycl_bench.report.html.page import Chart, Section, anchor
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.stacks import Stack, by_function, overlaid, stacks, with_callees
from sycl_bench.report.table import Cell, Table, TableRow
from sycl_bench.results import Measurement, Row, metrics

MOST_CHARTS = 48
_MOST_NAMED = (5, 2)
"""How many functions get a button: of those that moved with the total, and against it."""
_FRAME_PIXELS = 24
_ROOT = "one submission"
_RUNTIME = Style(Colour.GREEN, "runtime")
_HEADERS = Style(Colour.ORANGE, "headers and the loop")
_LIBC = Style(Colour.SKY, "libc")
_GREW, _SHRANK = Style(Colour.RED, "grew"), Style(Colour.BLUE, "shrank")
_SAME = Style(Colour.GREY, "the same, or only moved to another caller")
_HOW_TO_READ = (
    "Callers stand below their callees. Click a frame to zoom in, and the lowest to zoom out. A "
    "function with several callers is divided among them by the instructions under each call."
)


@dataclass(frozen=True)
class _Look:
    """How one frame is drawn."""

    style: Style
    opacity: float
    figures: Sequence[str]
    """The tooltip's lines below the frame's name."""
    prefix: str = ""
    """Before the frame's name."""


def flame_graphs(rows: Sequence[Row]) -> Section:
    drawn = [row for row in rows if _has_calls(row) and not row.id.is_floor]
    names = words.unique_titles(drawn)
    introduction = f"A frame is as wide as its instructions and its callees'. {_HOW_TO_READ}"
    introduction += words.left_out(MOST_CHARTS, len(drawn), "charts")
    charts = [_flame(names[row.name], row) for row in drawn[:MOST_CHARTS]]
    return Section("Flame graphs", introduction, charts, charts_at_first=1)


def differential_graphs(comparisons: Mapping[str, Comparison]) -> Section:
    """One for each count that moved, in the order given. The keys are the rows' names."""
    moved = {name: parts for name, each in comparisons.items() if (parts := breakdowns(each))}
    pairs = {name: pair for name in moved if (pair := comparisons[name].pair)}
    titles = words.unique_titles(pair.head for pair in pairs.values())
    has_jobs = len(titles) < len(pairs)  # Only the full name tells apart one row of several jobs.
    introduction = (
        "The worst row comes first. Frames are as wide as in head, plus what a function lost. "
        "Colours and numbers give the change in a function's own instructions, summed over all its "
        f"callers. {_HOW_TO_READ}"
    ) + words.left_out(MOST_CHARTS, len(moved), "charts")
    charts = []
    for name, pair in list(pairs.items())[:MOST_CHARTS]:
        title = f"{name if has_jobs else titles[pair.head.name]}: {comparisons[name].verdict}"
        if isinstance(pair, SampledPair):
            charts.append(_sampled(title, name, pair))
        else:
            charts.append(_differential(title, name, CountDifference(pair), moved[name]))
    return Section("Where it changed", introduction, charts, charts_at_first=1)


def _has_calls(row: Row) -> bool:
    return bool(words.measurement(row, metrics.INSTRUCTIONS).calls)


def _flame(title: str, row: Row) -> Chart:
    code = row.measurements[metrics.INSTRUCTIONS]
    libc = words.measurement(row, metrics.RUNTIME_LIBC)
    own = stacks(code, libc.calls)
    under = with_callees(own)
    in_library = words.measurement(row, metrics.RUNTIME).parts
    in_libc = {callee for _, callee in libc.calls} - code.parts.keys()

    def look(stack: Stack) -> _Look:
        share = under[stack] / (under[()] or 1)
        figures = [f"{under[stack]:,.0f} instructions ({share:.1%})", f"{own[stack]:,.0f} its own"]
        if not stack:
            return _Look(_SAME, 0.5, figures, f"{code.value:,.0f} and libc's {libc.value:,.0f} in ")
        name = stack[-1]
        style = _RUNTIME if name in in_library else _LIBC if name in in_libc else _HEADERS
        return _Look(style, 0.5, figures)

    caption = (
        f"{code.value:,.0f} instructions of the runtime and its headers, which are gated, and "
        f"{libc.value:,.0f} that they cause in libc. The driver is left out."
    )
    functions = Counter(by_function(code, libc.calls)).most_common()
    return Chart(
        title,
        [_plot(own, look, {})],
        caption,
        legend=(_HEADERS, _RUNTIME, _LIBC),
        notes=words.caveats([row]),
        hidden_notes=[f"{name}: {count:,.0f} of its own" for name, count in functions],
        labels=[row.name],
        anchor=anchor(row.name, "flame"),
    )


def _differential(
    title: str, name: str, difference: CountDifference, moved: Sequence[Breakdown]
) -> Chart:
    rows = difference.pair.base, difference.pair.head
    plots, caption = [], "A side holds no call graph, so nothing is drawn."
    if all(map(_has_calls, rows)):
        # The cost of malloc moves with the heap, and would hide a small change in the code.
        with_libc = any("libc" in each.metric.depends_on for each in moved)
        code, libc = (
            [difference.aligned(row, metric) for row in rows]
            for metric in (metrics.INSTRUCTIONS, metrics.RUNTIME_LIBC)
        )
        plots = [_differential_plot(code, libc if with_libc else [Measurement(0)] * 2)]
        of_libc = f": {_change(libc[0].value, libc[1].value)}" if with_libc else ""
        caption = (
            f"The runtime and its headers count {_change(code[0].value, code[1].value)}. "
            f"That total, like the verdict's, excludes their calls into libc{of_libc}."
        )
    parts = [(each.metric.name, part) for each in moved for part in each.parts]
    table_rows = [
        TableRow(
            [
                Cell(part.name),
                Cell(metric),
                *(Cell(f"{count:,.6g}", count) for count in (part.base, part.head)),
                Cell(f"{part.change:+,.6g}", part.change),
            ],
            subtitle=", ".join(f"was {old}" for old in part.formerly),
        )
        for metric, part in parts
    ]
    moves = [f"{part.name}: {part.change:+,.6g} {metric}" for metric, part in parts]
    functions = difference.aligned(rows[1], metrics.INSTRUCTIONS).parts.keys()
    steady = sorted(functions - {part.name for _, part in parts})
    return Chart(
        title,
        plots,
        caption,
        legend=(_GREW, _SHRANK, _SAME) if plots else (),
        hidden_notes=[*moves, *(f"{function}: no change" for function in steady)],
        labels=[name],
        anchor=anchor(name, "difference"),
        table=Table(["function", "metric", "base", "head", "change"], table_rows, kind_column=1),
    )


def _sampled(title: str, name: str, pair: SampledPair) -> Chart:
    """A sample has no call stack, so each function stands on its library."""

    def in_nanoseconds(seconds: Sequence[float]) -> Measurement:
        parts: dict[str, float] = defaultdict(float)
        calls = {}
        for each, own in zip(pair.times, seconds, strict=True):
            parts[each.function.name] += own * 1e9
            calls[each.function.library, each.function.name] = own * 1e9
        return Measurement(sum(parts.values()), parts=dict(parts), calls=calls)

    base = in_nanoseconds([each.base for each in pair.times])
    head = in_nanoseconds([each.head for each in pair.times])
    clear = [each.function.name for each in pair.times if each.is_clear]
    return Chart(
        title,
        [_differential_plot([base, head], [Measurement(0)] * 2, clear)],
        f"Sampled nanoseconds, by library: {_change(base.value, head.value)}. A function that is "
        "within the noise stays grey.",
        legend=(_GREW, _SHRANK, _SAME),
        hidden_notes=clear,
        labels=[name],
        anchor=anchor(name, "difference"),
    )


def _differential_plot(
    code: Sequence[Measurement], libc: Sequence[Measurement], clear: Collection[str] | None = None
) -> Plot:
    """The first two arguments hold base and head. With `clear`, only those functions changed."""
    base, head = (stacks(own, called.calls) for own, called in zip(code, libc, strict=True))
    old, new = (by_function(own, called.calls) for own, called in zip(code, libc, strict=True))
    before, after = with_callees(base), with_callees(head)
    changes = {name: change for name in [*old, *new] if round(change := new[name] - old[name])}
    changes = {name: change for name, change in changes.items() if clear is None or name in clear}
    widths, places = overlaid(base, head, changes)
    largest = max(map(abs, changes.values()), default=1)
    total, in_libc = (sides[1].value - sides[0].value for sides in (code, libc))

    def look(stack: Stack) -> _Look:
        here = f"here, with callees: {_change(before[stack], after[stack])}"
        if not stack:
            beside = f"and libc's {in_libc:+z,.0f} " if in_libc else ""
            return _Look(_SAME, 0.3, [], f"{total:+z,.0f} {beside}in ")
        name = stack[-1]
        figures = [f"its own, under all callers: {_change(old[name], new[name])}", here]
        if name not in places:
            return _Look(_SAME, 0.2, figures)
        change, is_main = changes[name], stack == places[name]
        opacity = 0.2 + 0.55 * abs(change) / largest if is_main else 0.12
        style = _GREW if change > 0 else _SHRANK
        return _Look(style, opacity, figures, f"{change:+,.0f} " if is_main else "")

    sign = -1 if total < 0 else 1
    in_code = (name for name in places if name in code[0].parts or name in code[1].parts)
    ranked = sorted(in_code, key=lambda name: -sign * changes[name])
    named = [name for name in ranked[: _MOST_NAMED[0]] if sign * changes[name] > 0]
    named += [name for name in ranked[::-1][: _MOST_NAMED[1]] if sign * changes[name] < 0]
    return _plot(widths, look, {f"{changes[n]:+,.0f} {n}": places[n] for n in named})


def _change(base: float, head: float) -> str:
    return f"{base:,.0f} → {head:,.0f} ({head - base:+z,.0f})"


def _plot(
    widths: Mapping[Stack, float], look: Callable[[Stack], _Look], named: Mapping[str, Stack]
) -> Plot:
    """Each of `named` gets a button, which zooms in until its frame is wide enough to read."""
    ids = {stack: f"f{place}" for place, stack in enumerate(widths)}
    looks, under = {stack: look(stack) for stack in widths}, with_callees(widths)

    def zoomed_to(stack: Stack) -> str:
        callers = (stack[:depth] for depth in range(1, len(stack) + 1))
        return next(ids[caller] for caller in callers if under[caller] <= 3 * under[stack])

    trace = {
        "type": "icicle",
        "ids": list(ids.values()),
        "parents": [ids[stack[:-1]] if stack else "" for stack in widths],
        "labels": list(ids.values()),
        "text": [each.prefix for each in looks.values()],  # The page adds what fits of each name.
        "textinfo": "text",
        "values": [round(width, 2) for width in widths.values()],
        "meta": [round(under[stack], 2) for stack in widths],
        "customdata": [[s[-1] if s else _ROOT, *each.figures] for s, each in looks.items()],
        "marker": {
            "colors": [_faded(each.style.colour, each.opacity) for each in looks.values()],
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


def _faded(colour: Colour, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"
