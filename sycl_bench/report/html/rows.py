"""A `Rows` chart as the page holds it: names and values as text, and a plot of the marks.

The browser wraps the text, in columns of its own, so nothing cuts or crosses it. A plot's `y` is
the number of a row, and the page's script lines the two up.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sycl_bench.report.html.charts import Json, Mark, Panel, Plot, PlotAxis, Rows, drawable
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.table import grouped

_BINS = 120
_MARGIN = 0.05
_WIDEST_INTERVAL = 1.5
"""An interval from two or three processes can be very wide. Beyond this ratio it is cut."""


def drawn_panels(rows: Rows) -> list[tuple[Plot, Mapping[str, Mark]]]:
    """Each panel's plot, and by row the mark whose text and note stand beside it."""
    places = {name: place for place, name in enumerate(rows.names)}
    panels = [
        replace(panel, marks=[m for m in panel.marks if m.row in places and _fits(m, panel)])
        for panel in rows.panels
    ]
    drawn: list[tuple[Plot, Mapping[str, Mark]]] = []
    for panel in panels:
        alike = [each for each in panels if (each.axis, each.unit) == (panel.axis, panel.unit)]
        by_row = grouped(panel.marks, lambda mark: mark.row)
        values = {row: _summary(marks) for row, marks in by_row.items()}
        for row in values.keys() & panel.totals:
            values[row] = replace(values[row], text=panel.totals[row])
        drawn.append((_plot(panel, alike, places), values))
    return drawn


def _fits(mark: Mark, panel: Panel) -> bool:
    return drawable(mark.value if panel.log else abs(mark.value) or 1)


def _summary(marks: Sequence[Mark]) -> Mark:
    """The range of their figures, and the notes of those that have none."""
    worded = sorted((mark for mark in marks if mark.text), key=lambda mark: mark.value)
    if len(marks) == 1 or not worded:
        return marks[0]
    ends = dict.fromkeys((worded[0].text, worded[-1].text))
    notes = Counter(mark.note for mark in marks if mark.note and not mark.text)
    note = " ".join(f"and {count} {note}" for note, count in notes.items())
    return replace(worded[0], text=" to ".join(ends), note=note)


def _plot(panel: Panel, alike: Sequence[Panel], places: Mapping[str, int]) -> Plot:
    values = (mark.value for each in alike for mark in each.marks)
    axis = PlotAxis.of(panel.axis, panel.unit, values, _range(alike), panel.log)
    styles = grouped(panel.marks, lambda mark: mark.style).values()
    traces = [
        *_histograms(panel, axis, places),
        *(_trace(marks, panel.bars, axis, places) for marks in styles),
        *_arrowheads(panel.marks, axis, places),
    ]
    lines = [] if panel.reference is None else [vline(axis.place(panel.reference), Colour.MUTED)]
    layout = {"xaxis": axis.layout(), "shapes": lines, "barmode": "relative"}
    return Plot(traces, layout, panel.title)


def vline(x: float | str, colour: Colour) -> Json:
    """A dashed line across a plot, for its layout's `shapes`."""
    line = {"color": colour, "width": 1.2, "dash": "4px,3px"}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}


def _range(panels: Sequence[Panel]) -> tuple[float, float]:
    known = [value for panel in panels for value in _extent(panel)] or [1]
    least, most = min(known) / _WIDEST_INTERVAL, max(known) * _WIDEST_INTERVAL
    ends = (end for panel in panels for mark in panel.marks for end in mark.interval or ())
    known += [end for end in ends if least < end < most]
    low, high = min(known), max(known)
    if panels[0].log:
        margin = max(high / low, 2) ** _MARGIN
        return low / margin, high * margin
    margin = _MARGIN * (high - low or abs(high) or 1)
    return low - margin if low else 0, high + margin


def _extent(panel: Panel) -> Iterator[float]:
    if panel.reference is not None:
        yield panel.reference
    for samples in panel.histograms.values():
        yield from (min(samples), max(samples))
    if not panel.bars:
        yield from (mark.value for mark in panel.marks)
        return
    yield 0
    for marks in grouped(panel.marks, lambda mark: (mark.row, mark.value < 0)).values():
        yield sum(mark.value for mark in marks)


def _trace(marks: Sequence[Mark], bars: bool, axis: PlotAxis, places: Mapping[str, int]) -> Json:
    style = marks[0].style
    trace = {
        "x": [axis.place(mark.value) for mark in marks],
        "y": [places[mark.row] + mark.shift for mark in marks],
        "customdata": [
            [mark.row, style.name, f"{mark.text} {mark.note}".strip(), *mark.details]
            for mark in marks
        ],
    }
    whiskers = {}
    if any(mark.interval for mark in marks):
        ends = [(mark.value, *(mark.interval or (mark.value, mark.value))) for mark in marks]
        whiskers["error_x"] = {
            "array": [(min(high, axis.high) - value) / axis.step for value, _, high in ends],
            "arrayminus": [(value - max(low, axis.low)) / axis.step for value, low, _ in ends],
            "color": Colour.INK if bars else style.colour,
            "thickness": 1.4,
            "width": 0,
        }
    if bars:
        marker = {"color": style.colour, "line": {"width": 0}}
        return {"type": "bar", "orientation": "h", "marker": marker, **trace, **whiskers}
    return {"mode": "markers", "marker": style.marker, **trace, **whiskers}


def _arrowheads(marks: Sequence[Mark], axis: PlotAxis, places: Mapping[str, int]) -> Iterator[Json]:
    """Where an interval runs on beyond the axis."""
    low, high = axis.low, axis.high
    for mark in marks:
        start, end = mark.interval or (low, high)
        for side, edge, is_cut in (("left", low, start < low), ("right", high, end > high)):
            if is_cut:
                marker = {"symbol": f"arrow-{side}", "size": 9, "color": Colour.INK}
                place = {"x": [axis.place(edge)], "y": [places[mark.row] + mark.shift]}
                yield {"mode": "markers", "marker": marker, **place}


def _histograms(panel: Panel, axis: PlotAxis, places: Mapping[str, int]) -> Iterator[Json]:
    colours = {mark.row: mark.style.colour for mark in panel.marks}
    for row, samples in panel.histograms.items():
        counts, edges = np.histogram(samples, np.geomspace(axis.low, axis.high, _BINS + 1))
        base = places[row] + 0.2
        heights = (base - 0.65 * counts / counts.max()).round(3).tolist()
        yield {
            "x": [axis.place(edge) for edge in (edges[0], *edges)],
            "y": [base, *heights, base],
            "mode": "lines",
            "line": {"shape": "hv", "width": 0},
            "fill": "toself",
            "fillcolor": colours.get(row, Colour.GREY),
        }
