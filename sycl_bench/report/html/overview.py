"""A run's charts of rows: routes, savings, costs, the Python ladder, other figures, spread."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from sycl_bench.judge.stats.ratios import mean_of
from sycl_bench.judge.summary import Line
from sycl_bench.report import labels, units
from sycl_bench.report.html import words
from sycl_bench.report.html.charts import CHANGE, MULTIPLE, Mark, Panel, Style, drawable
from sycl_bench.report.html.measured import Measured, floor_multiple
from sycl_bench.report.html.page import Chart, rows_chart
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.run_table import Saving, by_order
from sycl_bench.report.table import grouped
from sycl_bench.results import Row, metrics

MOST_HISTOGRAMS = 16
FEWEST_SAMPLES = 5
MOST_CHARTS = 8

_OFF_SCALE = 1000
"""A row that costs this many times the median would squeeze all others into a corner."""
_TAIL_PERCENT = 2
_SHIFTS = {"no event": -0.17, "with an event": 0.17, "": 0}


def headline_chart(measured: Measured) -> Chart:
    title = f"What one submission costs, by route: {words.variant(measured.headline[0].row)}"
    lines = sorted((line for line in measured.headline if drawable(line.row.value)), key=_rank)
    floors = (line.floor.other for line in lines if line.floor and not measured.counted)
    rows = [line.row for line in lines]
    panels = [_headline_panel(order, members, measured) for order, members in by_order(lines)]
    names = map(words.call_and_event, (*floors, *rows))
    return rows_chart(title, names, panels, _headline_caption(measured), rows)


def _headline_caption(measured: Measured) -> str:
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
    flag = line.row.params.get
    return words.event(line.row), flag("scheduler_bypass") is False, not flag("no_handler")


def _headline_panel(order: str, lines: Sequence[Line], measured: Measured) -> Panel:
    floors = [line.floor.other for line in lines if line.floor and not measured.counted]
    bars = [*(Line(floor, None, None) for floor in floors[:1]), *lines]
    # Rows that took the same route share a name, and must not be stacked.
    alike = grouped(bars, lambda line: words.call_and_event(line.row)).values()
    marks, title = [_bar(line, measured) for line, *_ in alike], f"{order.capitalize()} queue"
    axis = f"{'runtime instructions' if measured.counted else 'time'} per submission"
    reference = floors[0].value if floors else None
    return Panel(axis, measured.unit, marks, title, bars=True, reference=reference)


def _bar(line: Line, measured: Measured) -> Mark:
    row = line.row
    text = units.amount(row.value, measured.unit)
    name, style = words.call_and_event(row), Style(words.colour(row))
    mark = Mark(name, row.value, style, text=text, details=words.tooltip(row))
    if not (row.id.is_floor or measured.counted) and (spread := _relative_interval(line)):
        mark = replace(mark, interval=(row.value * spread[0], row.value * spread[1]))
    if not (saving := Saving.of(line)):
        return mark
    if not (saving.is_clear or measured.counted):
        return replace(mark, note="saving unclear")
    colour = Colour.BLUE if saving.ratio < 1 else Colour.RED
    return replace(mark, note=words.change(saving.ratio), note_colour=colour)


def _relative_interval(line: Line) -> tuple[float, float] | None:
    logs = [math.log(median) for median in _medians(line.row)]
    estimate = line.floor.estimate if line.floor else mean_of(logs) if logs else None
    if estimate is None or (interval := estimate.interval()) is None:
        return None
    return interval[0] / estimate.ratio, interval[1] / estimate.ratio


def savings(measured: Measured) -> Iterator[Chart]:
    def mark(line: Line) -> Mark | None:
        if not (saving := Saving.of(line)):
            return None
        dot = _variant_mark(line.row, saving.ratio, words.change(saving.ratio))
        details = [f"{dot.text} {words.change_interval(saving.interval)}", *dot.details]
        dot = replace(dot, interval=saving.interval, details=details)
        return dot if saving.is_clear or measured.counted else replace(dot, text="", note="unclear")

    panels = _panels(measured.cases, mark, Panel("direct against handler", CHANGE, reference=1))
    if len(rows := _variants(panels)) > 1:
        caption = (
            "The call on the queue against the same work in a handler; left of the dashed line it "
            "is cheaper. Colour and shape give the route that the call really took."
        )
        if not measured.counted:
            caption += " Lines are 95% intervals, with an arrowhead where they run on."
        paired = (line.row for line in measured.cases if line.handler)
        yield rows_chart("Does the saving hold?", rows, panels, caption, paired)


def costs(measured: Measured) -> Iterator[Chart]:
    figures = [line.row.value for line in measured.cases]
    limit = _OFF_SCALE * statistics.median(figures or [0])

    def mark(line: Line) -> Mark | None:
        value = line.row.value
        if not drawable(value) or value > limit:
            return None
        return _variant_mark(line.row, value, units.amount(value, measured.unit))

    axis = f"{'instructions' if measured.counted else 'time'} per submission"
    panels = _panels(measured.cases, mark, Panel(axis, measured.unit, log=True))
    if len(rows := _variants(panels)) > 2:
        caption = "One mark for each setting of the flags."
        beyond = (line.row for line in measured.cases if line.row.value > limit)
        if cases := ", ".join(dict.fromkeys(row.id.family for row in beyond)):
            caption += f" Rows of {cases} lie far off this scale; the table has them."
        shown = (line.row for line in measured.cases if line.row.value <= limit)
        yield rows_chart("What each case costs", rows, panels, caption, shown)


def other_benchmarks(measured: Measured) -> Iterator[Chart]:
    """Rows that are not our cases, a chart for each unit."""
    rows = (line.row for line in measured.others if drawable(line.row.value))
    kinds = grouped(rows, lambda row: (row.metric.unit, row.metric.higher_is_better))
    for (unit, higher_is_better), alike in list(kinds.items())[:MOST_CHARTS]:
        alike.sort(key=lambda row: -row.value)
        style = Style(Colour.BLUE)
        marks = [Mark(r.name, r.value, style, text=units.amount(r.value, unit)) for r in alike]
        axis = "time" if unit == metrics.SECONDS else unit or "value"
        panel = Panel(axis, unit, marks, log=True)
        caption = f"{'Higher' if higher_is_better else 'Lower'} is better."
        yield rows_chart(f"Benchmarks by {axis}", (m.row for m in marks), [panel], caption, alike)


def ladder(measured: Measured) -> Iterator[Chart]:
    """The floor, the C++ rows and the Python rows, each as a multiple of the floor."""
    if not (python := measured.python_lines):
        return
    native = [e for e in measured.headline if e.floor and e.row.route and not e.row.route.scheduler]
    floors = {labels.queue_order(e.row): Line(e.floor.other, None, None) for e in python if e.floor}
    lines = sorted([*floors.values(), *native, *python], key=floor_multiple)

    def mark(line: Line) -> Mark:
        row, multiple = line.row, floor_multiple(line)
        how = "" if row.params.get("no_handler") is None else words.call(row)
        return Mark(
            words.dotted(words.variant(row), how, words.event(row)),
            multiple,
            replace(words.style(row), hollow=False),
            line.floor.estimate.interval() if line.floor else None,
            f"{multiple:.2f}{MULTIPLE}",
            units.amount(row.value),
            details=words.tooltip(row),
        )

    panels = _panels(lines, mark, Panel("multiple of the floor", MULTIPLE, log=True, reference=1))
    names, rows = (mark(line).row for line in lines), (line.row for line in lines)
    caption = f"{labels.FLOOR_LEGEND} Lines are 95% intervals, and times are medians."
    yield rows_chart("From the driver up to Python", names, panels, caption, rows)


def further_figures(measured: Measured) -> Iterator[Chart]:
    """What a case measures besides its time: a chart for each case, a panel for each figure."""
    with_figures = (line.row for line in measured.cases if line.row.figures)
    cases = grouped(with_figures, lambda row: row.id.family)
    for case, rows in list(cases.items())[:MOST_CHARTS]:
        captions = words.unique_titles(
            rows, lambda row: words.describe(row).removeprefix(row.id.family).lstrip(" ·")
        )
        panels = []
        for metric in list(dict.fromkeys(metric for row in rows for metric in row.figures))[:4]:
            subject, unit = labels.figure(metric), metric.unit
            marks = [
                Mark(captions[r.name], n, Style(words.colour(r)), text=units.amount(n, unit))
                for r in rows
                if (n := r.figures.get(metric)) is not None
            ]
            axis = "" if unit else subject
            panels.append(Panel(axis, unit, marks, subject.capitalize(), bars=True))
        yield rows_chart(case, captions.values(), panels, "", rows)


def _variant_mark(row: Row, value: float, text: str) -> Mark:
    style, shift = words.style(row), _SHIFTS[words.event(row)]
    return Mark(
        words.variant(row), value, style, text=text, details=words.tooltip(row), shift=shift
    )


def _panels(lines: Sequence[Line], mark: Callable[[Line], Mark | None], like: Panel) -> list[Panel]:
    """One for each queue order that has a mark."""
    marks = {order: list(filter(None, map(mark, members))) for order, members in by_order(lines)}
    titled = ((f"{order.capitalize()} queue", own) for order, own in marks.items() if own)
    return [replace(like, title=title, marks=own) for title, own in titled]


def _variants(panels: Sequence[Panel]) -> list[str]:
    return list(dict.fromkeys(mark.row for panel in panels for mark in panel.marks))


def distributions(measured: Measured) -> Iterator[Chart]:
    if measured.counted:
        return
    floors = {id(line.floor.other): line.floor.other for line in measured.headline if line.floor}
    chosen = [*floors.values(), *(line.row for line in measured.headline)]
    candidates = sorted(chosen, key=labels.queue_order) or [line.row for line in measured.lines]
    sampled = [row for row in candidates if len(_samples(row)) >= FEWEST_SAMPLES]
    rows = [row for row in sampled if row.metric.unit == sampled[0].metric.unit][:MOST_HISTOGRAMS]
    if not rows:
        return
    names = words.unique_titles(rows, lambda row: words.describe(row, with_variant=not chosen))
    unit, marks = rows[0].metric.unit, []
    for row in rows:
        dot = Mark(names[row.name], 0, Style(words.colour(row), hollow=True), shift=0.33)
        marks += [replace(dot, value=n, text=units.amount(n, unit)) for n in _medians(row)]
    histograms = {names[row.name]: _without_tails(_samples(row)) for row in rows}
    panel = Panel("", unit, marks, log=True, histograms=histograms)
    caption = (
        f"A histogram of each row's samples, less the {_TAIL_PERCENT}% at either end. "
        "The dots below it are the medians of its processes."
    )
    title = "Samples" + (f": {words.variant(measured.headline[0].row)}" if chosen else "")
    caption += words.left_out(len(rows), len(sampled))
    yield rows_chart(title, names.values(), [panel], caption, rows)


def _samples(row: Row) -> list[float]:
    return [sample for sample in chain(*row.samples(row.metric)) if drawable(sample)]


def _without_tails(samples: list[float]) -> list[float]:
    low, high = np.percentile(samples, (_TAIL_PERCENT, 100 - _TAIL_PERCENT), method="nearest")
    return [sample for sample in samples if low <= sample <= high]


def _medians(row: Row) -> list[float]:
    """Of each process."""
    return [statistics.median(process) for process in row.samples(row.metric) if process]
