"""Curves over any numeric axis that takes several values while the other axes stay fixed."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product, zip_longest

from sycl_bench.judge.summary import Line
from sycl_bench.report import units
from sycl_bench.report.html import words
from sycl_bench.report.html.charts import Json, Plot, PlotAxis, Style, drawable
from sycl_bench.report.html.measured import Measured
from sycl_bench.report.html.page import Chart
from sycl_bench.report.run_table import by_order
from sycl_bench.report.table import grouped
from sycl_bench.results import FLAGS, Metric, Row, metrics, spell

MOST_CHARTS = 12
_MOST_TICKS = 6
_UNITS = {"batch": "submissions", "depth": "launches", "duration": "nominal", "width": "events"}


@dataclass(frozen=True)
class AxisSweep:
    """Rows of one case that differ only in `axis` and in their flags."""

    axis: str
    lines: Sequence[Line]


def find_sweeps(measured: Measured) -> list[AxisSweep]:
    """Ordered round-robin over cases and axes, so that the first few charts are varied."""
    found = []
    lines = (line for line in measured.lines if not line.row.id.is_floor)
    for members in grouped(lines, lambda line: line.row.id.family).values():
        for axis in dict.fromkeys(name for line in members for name in line.row.params):
            found.append(list(_sweeps_over(axis, members)))
    return [sweep for sweep in chain(*zip_longest(*found)) if sweep]


def curve_chart(sweep: AxisSweep, measured: Measured) -> Chart:
    lines = [*_floors(sweep, measured), *sweep.lines]
    orders = by_order(lines) if "in_order" in sweep.lines[0].row.params else [("", lines)]
    plots = []
    for (title, metric), (order, members) in product(_metrics(sweep).items(), orders):
        axis = _y_axis(metric, lines)
        curves = grouped(members, lambda line: _style(line.row)).values()
        plots.append(
            Plot(
                [_trace(curve, sweep.axis, metric, axis) for curve in curves],
                {"xaxis": _x_axis(sweep), "yaxis": axis.layout()},
                ", ".join(filter(None, (title, order))).capitalize(),
            )
        )
    styles = list(dict.fromkeys(_style(line.row) for line in lines))
    notes = words.caveats(line.row for line in lines)
    return Chart(_title(sweep), plots, legend=styles if len(styles) > 1 else (), notes=notes)


def _number(row: Row, axis: str) -> float | None:
    value = row.params.get(axis)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if drawable(abs(value) or 1) else None


def _sweeps_over(axis: str, lines: Sequence[Line]) -> Iterator[AxisSweep]:
    numeric = (line for line in lines if _number(line.row, axis) is not None)
    for members in grouped(
        numeric, lambda line: (_others(line.row, axis, *FLAGS), line.row.metric.unit)
    ).values():
        curves = grouped(members, lambda line: _others(line.row, axis)).values()
        varied = [curve for curve in curves if len({line.row.params[axis] for line in curve}) > 1]
        if varied:
            yield AxisSweep(axis, list(chain(*varied)))


def _others(row: Row, *left_out: str) -> Hashable:
    return frozenset(item for item in row.params.items() if item[0] not in left_out)


def _title(sweep: AxisSweep) -> str:
    row = sweep.lines[0].row
    fixed = (f"{k}={spell(v)}" for k, v in row.id.changed_axes.items() if k != sweep.axis)
    title = f"{row.id.family} over {sweep.axis}"
    return f"{title} ({settings})" if (settings := ", ".join(fixed)) else title


def _floors(sweep: AxisSweep, measured: Measured) -> list[Line]:
    """The floors that were measured at the same values of the axis."""
    floors = {
        line.floor.other.name: Line(line.floor.other, None, None)
        for line in sweep.lines
        if line.floor and _number(line.floor.other, sweep.axis) == _number(line.row, sweep.axis)
    }
    values = {line.row.params[sweep.axis] for line in floors.values()}
    return list(floors.values()) if len(values) > 1 and not measured.counted else []


def _metrics(sweep: AxisSweep) -> dict[str, Metric | None]:
    """By the title of its plots. None is each row's main metric."""
    if sweep.lines[0].row.metric.exact or not any(line.completion_seconds for line in sweep.lines):
        return {"": None}
    return {"submit": metrics.TIME, "complete": metrics.COMPLETION}


def _style(row: Row) -> Style:
    return replace(words.style(row), name=words.call_and_event(row))


def _x_axis(sweep: AxisSweep) -> Json:
    """A wide range gets a logarithmic axis, or evenly spaced categories if it includes zero."""
    values = sorted({_number(line.row, sweep.axis) or 0 for line in sweep.lines})
    positive = [value for value in values if value > 0]
    title = {"text": f"{sweep.axis} ({_UNITS[sweep.axis]})" if sweep.axis in _UNITS else sweep.axis}
    is_wide = values[0] >= 0 and positive[-1] >= 8 * positive[0]
    if is_wide and not values[0]:
        return {"title": title, "type": "category", "categoryarray": values}
    ticks = values[:: -(-len(values) // _MOST_TICKS)]
    kind = "log" if is_wide else "linear"
    return {"title": title, "type": kind, "tickvals": ticks, "tickformat": ",.7~g"}


def _y_axis(metric: Metric | None, lines: Sequence[Line]) -> PlotAxis:
    values = list(filter(drawable, (_value(line, metric) for line in lines))) or [1]
    unit = (metric or lines[0].row.metric).unit
    low, high = min(values), max(values)
    log = high > 10 * low
    ends = (low / 1.3, high * 1.3) if log else (0, high * 1.1)
    return PlotAxis.of("time per submission" if metric else "", unit, values, ends, log)


def _value(line: Line, metric: Metric | None) -> float:
    return words.measurement(line.row, metric or line.row.metric).value


def _trace(curve: Sequence[Line], name: str, metric: Metric | None, axis: PlotAxis) -> Json:
    pairs = ((_number(line.row, name) or 0, _value(line, metric)) for line in curve)
    points = sorted((x, y) for x, y in pairs if drawable(y))
    style, unit = _style(curve[0].row), (metric or curve[0].row.metric).unit
    return {
        "x": [x for x, _ in points],
        "y": [axis.place(y) for _, y in points],
        "customdata": [[style.name, f"{name}={x}", units.amount(y, unit)] for x, y in points],
        "mode": "lines+markers",
        "marker": style.marker,
        "line": {"color": style.colour, "width": 1.7, "dash": "dot" if style.hollow else "solid"},
    }
