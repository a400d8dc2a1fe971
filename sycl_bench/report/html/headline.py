"""The handler-against-direct chart: one panel for each queue order."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

from sycl_bench.explain.summary import Line
from sycl_bench.report.html import words
from sycl_bench.report.html.charts import Mark, Panel, Style, drawable
from sycl_bench.report.html.measured import Measured, by_order
from sycl_bench.report.html.page import Chart, rows_chart
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.savings import Saving
from sycl_bench.report.table import grouped
from sycl_bench.stats.ratios import mean_of


def headline_chart(measured: Measured) -> Chart:
    title = f"What one submission costs, by route: {words.variant(measured.headline[0].row)}"
    lines = sorted((line for line in measured.headline if drawable(line.row.value)), key=_rank)
    floors = (line.floor.other for line in lines if line.floor and not measured.counted)
    rows = [line.row for line in lines]
    panels = [_panel(order, members, measured) for order, members in by_order(lines)]
    names = map(words.call_and_event, (*floors, *rows))
    return rows_chart(title, names, panels, _caption(measured), rows)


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
        f"Whiskers are 95% intervals of {spread}. A percentage is direct against handler. "
        "Like the saving at the top of the page, it comes from paired batches that ran side by "
        "side, so it is not the difference between two bars."
    )


def _rank(line: Line) -> tuple[str, bool, bool]:
    params = line.row.params
    return (
        words.event(line.row),
        params.get("scheduler_bypass") is False,
        not params.get("no_handler"),
    )


def _panel(order: str, lines: Sequence[Line], measured: Measured) -> Panel:
    floors = [line.floor.other for line in lines if line.floor and not measured.counted]
    bars = [*(Line(floor, None, None) for floor in floors[:1]), *lines]
    # Rows that took the same route share a name, and must not be stacked.
    alike = grouped(bars, lambda line: words.call_and_event(line.row)).values()
    return Panel(
        f"{order.capitalize()} queue",
        f"{'runtime instructions' if measured.counted else 'time'} per submission",
        measured.unit,
        [_bar(line, measured) for line, *_ in alike],
        bars=True,
        reference=floors[0].value if floors else None,
    )


def _bar(line: Line, measured: Measured) -> Mark:
    row = line.row
    text = words.amount(row.value, measured.unit)
    name, style = words.call_and_event(row), Style(words.colour(row))
    mark = Mark(name, row.value, style, text=text, details=words.tooltip(row))
    if not (row.id.is_floor or measured.counted) and (spread := _relative_interval(line)):
        mark = replace(mark, interval=(row.value * spread[0], row.value * spread[1]))
    if not (saving := Saving.of(line)):
        return mark
    if not (saving.is_clear or measured.counted):
        return replace(mark, note="unclear")
    colour = Colour.BLUE if saving.ratio < 1 else Colour.RED
    return replace(mark, note=words.change(saving.ratio), note_colour=colour)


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
