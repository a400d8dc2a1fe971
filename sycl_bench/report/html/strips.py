"""The report's common chart: labelled rows of dots or bars, in panels side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from sycl_bench.report.grouping import grouped
from sycl_bench.report.html import svg
from sycl_bench.report.html.palette import Colour

_ROW_HEIGHT = 23


@dataclass(frozen=True)
class Style:
    colour: Colour
    name: str = ""
    """Its entry in the legend."""
    marker: str = "o"
    hollow: bool = False


@dataclass(frozen=True)
class Mark:
    row: str
    value: float
    style: Style
    interval: tuple[float, float] | None = None
    text: str = ""
    shift: float = 0
    """Down from the row's middle, in rows."""


@dataclass(frozen=True)
class Panel:
    title: str
    axis: str
    unit: str
    marks: Sequence[Mark]
    bars: bool = False
    log: bool = False
    reference: float | None = None
    """Where to draw a line across all rows."""

    @property
    def shown(self) -> list[Mark]:
        marks = (mark for mark in self.marks if svg.drawable(abs(mark.value) or 1))
        return [mark for mark in marks if mark.value > 0 or not self.log]


def strips(rows: Sequence[str], panels: Sequence[Panel], hollow: str = "") -> Markup:
    """Marks on other rows than `rows` are left out. Panels with one axis label share its range.

    `hollow` is the legend's entry for hollow marks.
    """
    places = {row: index for index, row in enumerate(rows)}
    marks = [[mark for mark in panel.shown if mark.row in places] for panel in panels]
    styles = (replace(mark.style, hollow=False) for each in marks for mark in each)
    key = (
        Style(Colour.MUTED, hollow, hollow=True) for each in marks for m in each if m.style.hollow
    )
    named = {style.name: style for style in (*styles, *key) if style.name}
    height = _ROW_HEIGHT * len(rows) + 56 + 22 * bool(panels[0].title) + 30 * bool(named)
    with svg.canvas(svg.WIDE, height) as figure:
        grid = figure.subplots(1, len(panels), squeeze=False)[0]
        for axes, panel, own in zip(grid, panels, marks, strict=True):
            alike = (
                m
                for p, each in zip(panels, marks, strict=True)
                if p.axis == panel.axis
                for m in each
            )
            _scale(axes, panel, list(alike), most_ticks={1: 8, 2: 6}.get(len(panels), 3))
            axes.set(ylim=(len(rows) - 0.4, -0.6), yticks=[])
            _draw(axes, panel, own, places)
        longest = 72 if len(panels) == 1 else 62
        labels = [svg.label(row, longest) for row in rows]
        grid[0].set_yticks(range(len(rows)), labels, color=Colour.INK)
        svg.add_legend(figure, [_dots([], [], style) for style in named.values()])
        return svg.inline(figure)


def _scale(axes: Axes, panel: Panel, marks: Sequence[Mark], most_ticks: int) -> None:
    values = [*(mark.value for mark in marks), panel.reference]
    known = [value for value in values if value is not None] or [1]
    # An interval from two or three processes can be vast; it runs off the edge instead.
    ends = (end for mark in marks for end in mark.interval or ())
    known += [end for end in ends if min(known) / 1.5 < end < max(known) * 1.5]
    low, high = min(known), max(known)
    room = 0.42 if any(mark.text for mark in marks) else 0.06
    if panel.log:
        span = max(high / low, 1.1)
        axes.set(xscale="log", xlim=(low / span**0.06, high * span ** (room * 0.8)))
        svg.set_ticks(axes.xaxis, panel.unit, span, most_ticks)
    else:
        low, high = (min(low, 0), max(high, 0)) if panel.bars else (low, high)
        reach = high - low or 1
        axes.set_xlim(low - 0.06 * reach * (low != 0), high + room * reach)
        svg.set_ticks(axes.xaxis, panel.unit, most=most_ticks)
    axes.set_title(svg.label(panel.title, 40))
    axes.set_xlabel(svg.label(panel.axis, 60) + " (log scale)" * panel.log)
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)


def _draw(axes: Axes, panel: Panel, marks: Sequence[Mark], places: dict[str, int]) -> None:
    left, right = axes.get_xlim()
    if panel.reference is not None:
        axes.axvline(panel.reference, color=Colour.MUTED, linewidth=1, linestyle=(0, (4, 3)))
    if not panel.bars:
        axes.hlines(list(places.values()), left, right, Colour.GRID, linewidth=0.6, zorder=0)
    for style, alike in grouped(marks, lambda mark: mark.style).items():
        values, heights = [m.value for m in alike], [places[m.row] + m.shift for m in alike]
        if panel.bars:
            start = left if panel.log else 0
            axes.barh(heights, [v - start for v in values], 0.66, start, color=style.colour)
        else:
            axes.add_line(_dots(values, heights, style))
    for mark in marks:
        height, end = places[mark.row] + mark.shift, mark.value
        if mark.interval:
            start, end = max(mark.interval[0], left), min(mark.interval[1], right)
            colour = Colour.INK if panel.bars else mark.style.colour
            axes.plot([start, end], [height, height], color=colour, linewidth=1.4, zorder=2)
        if mark.text:
            at = max(end if end < right else mark.value, 0), height
            text = axes.annotate(
                svg.label(mark.text, 28), at, (8, 0), textcoords="offset points", va="center"
            )
            text.set(fontsize=svg.SMALL, in_layout=False)


def _dots(values: Sequence[float], heights: Sequence[float], style: Style) -> Line2D:
    return Line2D(
        values,
        heights,
        linestyle="none",
        marker=style.marker,
        markersize=5.5 if style.marker == "o" else 7,
        markeredgewidth=1.6,
        color=style.colour,
        markerfacecolor=Colour.CARD if style.hollow else style.colour,
        label=style.name,
        zorder=4 if style.marker == "o" else 3,  # A circle leaves a square's corners showing.
    )
