"""The handler-against-direct chart: one panel for each queue order."""

import math
import statistics
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sycl_bench.judge.summary import Line
from sycl_bench.report import labels
from sycl_bench.report.grouping import grouped
from sycl_bench.report.html import svg, words
from sycl_bench.report.html.measured import Measured
from sycl_bench.report.html.page import Chart
from sycl_bench.report.html.palette import Colour
from sycl_bench.stats.ratios import mean_of

_PICTURE_WIDTH = 900
_PICTURE_BAND = 46
"""The height kept for a picture's title, and for its footer."""
_Slot = Line | str
"""A bar, or the heading above some."""


def headline_chart(measured: Measured) -> Chart:
    with svg.canvas(svg.WIDE, _height(measured)) as figure:
        _draw(figure, measured)
        return Chart(_title(measured), svg.inline(figure), _caption(measured))


def headline_picture(measured: Measured) -> str:
    """The same chart as an SVG file, saying itself what it was measured on."""
    system = measured.runs[0].system
    setting = (
        system.device,
        system.adapter or system.backend,
        f"runtime {system.runtime}",
        "stub driver" if system.stubbed else "",
    )
    footer = svg.label(", ".join(filter(None, setting)), 70)
    if not measured.counted:
        footer += ". Medians with 95% intervals; routes as observed."
    height, title = _height(measured) + 2 * _PICTURE_BAND, svg.label(_title(measured), 80)
    band = _PICTURE_BAND / height
    with svg.canvas(_PICTURE_WIDTH, height) as figure:
        figure.set_layout_engine("constrained", rect=(0.015, 0.8 * band, 0.97, 1 - 1.9 * band))
        figure.text(0.02, 1 - 0.7 * band, title, size=17, weight="bold")
        figure.text(0.02, 0.35 * band, footer, size=svg.SMALL, color=Colour.MUTED)
        _draw(figure, measured)
        return svg.standalone(figure, f"{title}. {footer}")


def _title(measured: Measured) -> str:
    return f"What one submission costs, by route: {words.variant(measured.headline[0].row)}"


def _caption(measured: Measured) -> str:
    if measured.counted:
        return "Instructions in the runtime and its inlined headers. Routes are as observed."
    spread = "the time itself, between processes"
    if any(line.floor for line in measured.headline):
        spread = (
            "each row's ratio to the floor, the same launch through the driver alone (dashed), "
            "so the machine's drift cancels"
        )
    return (
        "Bars are medians, labelled with the route that was observed. "
        f"Whiskers are 95% intervals of {spread}."
    )


def _panels(measured: Measured) -> dict[str, list[_Slot]]:
    panels: dict[str, list[_Slot]] = {}
    lines = [line for line in measured.headline if svg.drawable(line.row.value)]
    for order, members in sorted(grouped(lines, lambda line: labels.queue_order(line.row)).items()):
        floors = [line.floor.other for line in members if line.floor and not measured.counted]
        slots: list[_Slot] = [Line(floor, None, None) for floor in floors[:1]]
        for event, alike in sorted(grouped(members, lambda line: words.event(line.row)).items()):
            slots += [event] if event else []
            slots += sorted(alike, key=_call_rank)[:4]
        panels[order] = slots
    return panels


def _call_rank(line: Line) -> tuple[bool, bool]:
    return line.row.params.get("scheduler_bypass") is False, not line.row.params.get("no_handler")


def _height(measured: Measured) -> int:
    return 80 + 29 * max(map(len, _panels(measured).values()), default=1)


def _draw(figure: Figure, measured: Measured) -> None:
    panels = _panels(measured)
    lines = [slot for slots in panels.values() for slot in slots if isinstance(slot, Line)]
    room = [1 + (0.5 if line.handler else 0.15) * len(panels) for line in lines]  # For labels.
    reach = max((e.row.value * r for e, r in zip(lines, room, strict=True)), default=1)
    for index, (order, slots) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, len(panels), index)
        axes.set(xlim=(0, reach), ylim=(max(map(len, panels.values())) - 0.4, -0.6))
        axes.set_title(f"{order.capitalize()} queue")
        axes.set_xlabel(f"{'runtime instructions' if measured.counted else 'time'} per submission")
        axes.grid(axis="x")
        svg.set_ticks(axes.xaxis, measured.unit, most=4)
        _label_slots(axes, slots)
        for place, slot in enumerate(slots):
            if isinstance(slot, Line):
                _bar(axes, place, slot, measured)


def _label_slots(axes: Axes, slots: Sequence[_Slot]) -> None:
    texts = [slot if isinstance(slot, str) else words.call(slot.row) for slot in slots]
    axes.set_yticks(range(len(slots)), texts, color=Colour.INK, size=12.5)
    for slot, text in zip(slots, axes.get_yticklabels(), strict=True):
        if isinstance(slot, str):
            text.set(color=Colour.MUTED, fontweight="bold", fontsize=svg.SMALL, va="top")


def _bar(axes: Axes, place: int, line: Line, measured: Measured) -> None:
    value = end = line.row.value
    axes.barh(place, value, 0.72, color=words.colour(line.row))
    if line.row.id.is_floor:
        axes.axvline(value, color=Colour.INK, linewidth=1, linestyle=(0, (4, 3)), alpha=0.6)
    elif not measured.counted and (spread := _relative_interval(line)):
        ends = [value * spread[0], value * spread[1]]
        axes.plot(ends, [place, place], color=Colour.INK, linewidth=1.2, marker="|", markersize=7)
        end = min(ends[1], value * 1.15)
    text = axes.annotate(
        words.amount(value, measured.unit), (end, place), (7, 0), textcoords="offset points"
    )
    text.set(va="center", in_layout=False)
    if compared := measured.direct_ratio(line):
        ratio, interval = compared
        clear = measured.counted or (interval is not None and not interval[0] <= 1 <= interval[1])
        change = f"{ratio - 1:+.1%}".replace("-", "\N{MINUS SIGN}") if clear else "unclear"
        note = axes.annotate(change, (1, 0), (6, 0), xycoords=text, textcoords="offset points")
        colour = Colour.MUTED if not clear else Colour.BLUE if ratio < 1 else Colour.RED
        note.set(va="bottom", fontweight="bold", color=colour, in_layout=False)


def _relative_interval(line: Line) -> tuple[float, float] | None:
    logs = [
        math.log(statistics.median(process))
        for process in line.row.samples(line.row.metric)
        if process
    ]
    estimate = line.floor.estimate if line.floor else mean_of(logs) if logs else None
    if estimate is None or (interval := estimate.interval()) is None:
        return None
    return interval[0] / estimate.ratio, min(interval[1] / estimate.ratio, 100)
