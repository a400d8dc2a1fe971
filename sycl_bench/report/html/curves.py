"""Curves over any numeric axis that takes several values while the other axes stay fixed."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product, zip_longest

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from sycl_bench.judge.summary import Line
from sycl_bench.model import FLAGS, Row, spell
from sycl_bench.report import labels
from sycl_bench.report.grouping import grouped
from sycl_bench.report.html import svg, words
from sycl_bench.report.html.measured import Measured
from sycl_bench.report.html.page import Chart

MOST_CHARTS = 12
_MOST_TICKS = 6
_AXIS_LABELS = {
    "batch": "batch (submissions)",
    "depth": "depth (launches)",
    "duration": "duration (nominal)",
    "width": "width (events)",
}


@dataclass(frozen=True)
class Sweep:
    axis: str
    lines: Sequence[Line]


@dataclass(frozen=True)
class _Measure:
    label: str
    unit: str
    of: Callable[[Line], float | None]
    title: str = ""


def find_sweeps(measured: Measured) -> list[Sweep]:
    """One sweep of every case and axis comes before the second of any, so a cap spares variety."""
    found = []
    lines = (line for line in measured.lines if not line.row.id.is_floor)
    for members in grouped(lines, lambda line: line.row.id.family).values():
        for axis in dict.fromkeys(name for line in members for name in line.row.params):
            found.append(list(_sweeps_over(axis, members)))
    return [sweep for sweep in chain(*zip_longest(*found)) if sweep]


def curve_chart(sweep: Sweep, measured: Measured) -> Chart:
    lines = [*_floors(sweep, measured), *sweep.lines]
    orders = sorted(grouped(lines, lambda line: _queue(line.row)).items())
    measures = _measures(sweep)
    keys: dict[str, Artist] = {}
    entries = len({_name(line.row) for line in lines})
    with svg.canvas(svg.WIDE, 250 + 20 * -(-entries // 4)) as figure:
        grid = figure.subplots(1, len(measures) * len(orders), squeeze=False)[0]
        for axes, (measure, (order, members)) in zip(grid, product(measures, orders), strict=True):
            _scale_x(axes, sweep)
            _scale_y(axes, measure, lines)
            axes.set_title(", ".join(filter(None, (measure.title, order))).capitalize())
            for name, curve in grouped(members, lambda line: _name(line.row)).items():
                keys[name] = _plot(axes, sweep.axis, curve, measure)
        if len(keys) > 1:
            svg.add_legend(figure, list(keys.values()), columns=4)
        return Chart(_title(sweep), svg.inline(figure))


def _number(row: Row, axis: str) -> float | None:
    value = row.params.get(axis)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if svg.drawable(abs(value) or 1) else None


def _sweeps_over(axis: str, lines: Sequence[Line]) -> Iterator[Sweep]:
    numeric = (line for line in lines if _number(line.row, axis) is not None)
    for members in grouped(
        numeric, lambda e: (_others(e.row, axis, *FLAGS), e.row.metric.unit)
    ).values():
        curves = grouped(members, lambda line: _others(line.row, axis)).values()
        varied = [curve for curve in curves if len({e.row.params[axis] for e in curve}) > 1]
        if varied:
            yield Sweep(axis, list(chain(*varied)))


def _others(row: Row, *left_out: str) -> Hashable:
    return frozenset(item for item in row.params.items() if item[0] not in left_out)


def _title(sweep: Sweep) -> str:
    row = sweep.lines[0].row
    fixed = (f"{k}={spell(v)}" for k, v in row.id.changed_axes.items() if k != sweep.axis)
    title = f"{row.id.family} over {sweep.axis}"
    return f"{title} ({settings})" if (settings := ", ".join(fixed)) else title


def _floors(sweep: Sweep, measured: Measured) -> list[Line]:
    """The floors that were measured at the same values of the axis."""
    floors = {
        line.floor.other.name: Line(line.floor.other, None, None)
        for line in sweep.lines
        if line.floor and _number(line.floor.other, sweep.axis) == _number(line.row, sweep.axis)
    }
    values = {line.row.params[sweep.axis] for line in floors.values()}
    return list(floors.values()) if len(values) > 1 and not measured.counted else []


def _measures(sweep: Sweep) -> list[_Measure]:
    row = sweep.lines[0].row
    if row.metric.exact:
        return [_Measure("instructions", "", lambda line: line.row.value)]
    if not any(line.completion_seconds for line in sweep.lines):
        label = "time" if row.metric.unit == svg.SECONDS else svg.label(row.metric.unit, 24)
        return [_Measure(label, row.metric.unit, lambda line: line.row.value)]
    return [
        _Measure("time per submission", svg.SECONDS, lambda line: line.submit_seconds, "submit"),
        _Measure(
            "time per submission", svg.SECONDS, lambda line: line.completion_seconds, "complete"
        ),
    ]


def _queue(row: Row) -> str:
    return labels.queue_order(row) if "in_order" in row.params else ""


def _name(row: Row) -> str:
    return " · ".join(filter(None, (words.call(row), words.event(row))))


def _scale_x(axes: Axes, sweep: Sweep) -> None:
    values = sorted({_number(line.row, sweep.axis) or 0 for line in sweep.lines})
    positive = [value for value in values if value > 0]
    if values[0] >= 0 and positive[-1] >= 8 * positive[0]:
        if values[0]:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=positive[0])
    ticks = values[:: -(-len(values) // _MOST_TICKS)]
    axes.set_xticks(ticks, [f"{tick:,.7g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(svg.label(_AXIS_LABELS.get(sweep.axis, sweep.axis), 28))
    axes.margins(x=0.08)


def _scale_y(axes: Axes, measure: _Measure, lines: Sequence[Line]) -> None:
    values = [value for value in map(measure.of, lines) if value and svg.drawable(value)] or [1]
    low, high = min(values), max(values)
    log = high > 10 * low
    if log:
        axes.set(yscale="log", ylim=(low / 1.3, high * 1.3))
    else:
        axes.set_ylim(0, high * 1.1)
    svg.set_ticks(axes.yaxis, measure.unit, high / low if log else None)
    axes.set_ylabel(f"{measure.label} (log)" if log else measure.label)
    axes.grid(axis="y")


def _plot(axes: Axes, axis: str, curve: Sequence[Line], measure: _Measure) -> Artist:
    pairs = ((_number(line.row, axis) or 0, measure.of(line)) for line in curve)
    points = sorted((x, y) for x, y in pairs if y and svg.drawable(y))
    row = curve[0].row
    marker = "o" if row.params.get("no_handler") is not False else "s"
    return axes.plot(
        [x for x, _ in points],
        [y for _, y in points],
        color=words.colour(row),
        linestyle=(0, (3, 2)) if row.params.get("events") else "solid",
        marker="D" if row.route and row.route.scheduler and marker == "s" else marker,
        markersize=4.5,
        linewidth=1.7,
        label=_name(row),
    )[0]
