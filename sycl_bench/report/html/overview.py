"""Charts with a row for each variant: costs, savings, the Python ladder and further figures."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from sycl_bench.explain.summary import Line
from sycl_bench.model import Row, metrics
from sycl_bench.report import labels
from sycl_bench.report.html import words
from sycl_bench.report.html.axes import CHANGE, MULTIPLE, drawable
from sycl_bench.report.html.charts import Mark, Panel, Rows, Style
from sycl_bench.report.html.measured import PYTHON_CASES, Measured
from sycl_bench.report.html.page import Chart
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.table import grouped

MOST_ROWS = 60
MOST_FIGURE_ROWS = 32
MOST_CHARTS = 8

_OFF_SCALE = 1000
"""A row that costs this many times the median would squeeze all others into a corner."""
_HOLLOW = "hollow: with an event"
_SHIFTS = {"no event": -0.17, "with an event": 0.17, "": 0}


def savings(measured: Measured) -> Iterator[Chart]:
    def mark(line: Line) -> Mark | None:
        if not (compared := measured.direct_ratio(line)):
            return None
        ratio, interval = compared
        dot = _variant_mark(line.row, ratio, words.change(ratio))
        return replace(
            dot, interval=interval, details=[words.change_interval(interval), *dot.details]
        )

    panels = _by_order(measured.cases, mark, "direct against handler", CHANGE, reference=1)
    rows = _rows(measured.cases, panels)
    if len(rows) > 1:
        caption = (
            "The call on the queue against the same work in a handler; left of the dashed line it "
            "is cheaper. Colour and shape give the route that the call really took."
        )
        if not measured.counted:
            caption += " Lines are 95% intervals."
        picture = Rows(rows[:MOST_ROWS], panels, _HOLLOW)
        yield Chart("Does the saving hold?", picture, caption + _left_out(rows))


def costs(measured: Measured) -> Iterator[Chart]:
    figures = [line.row.value for line in measured.cases]
    limit = _OFF_SCALE * statistics.median(figures or [0])

    def mark(line: Line) -> Mark | None:
        value = line.row.value
        if not drawable(value) or value > limit:
            return None
        return _variant_mark(line.row, value, words.amount(value, measured.unit))

    axis = f"{'instructions' if measured.counted else 'time'} per submission"
    panels = _by_order(measured.cases, mark, axis, measured.unit, log=True)
    rows = _rows(measured.cases, panels)
    if len(rows) > 2:
        caption = "One mark for each setting of the flags." + _left_out(rows)
        beyond = (line.row for line in measured.cases if line.row.value > limit)
        if cases := ", ".join(dict.fromkeys(row.id.family for row in beyond)):
            caption += f" Rows of {cases} lie far off this scale; the table has them."
        caption += words.other_runtimes(line.row for line in measured.cases)
        yield Chart("What each case costs", Rows(rows[:MOST_ROWS], panels, _HOLLOW), caption)


def other_benchmarks(measured: Measured) -> Iterator[Chart]:
    """Rows that are not our cases, a chart for each unit."""
    rows = (line.row for line in measured.others if drawable(line.row.value))
    kinds = grouped(rows, lambda row: (row.metric.unit, row.metric.higher_is_better))
    for (unit, higher_is_better), alike in list(kinds.items())[:MOST_CHARTS]:
        alike.sort(key=lambda row: -row.value)
        style = Style(Colour.BLUE)
        marks = [Mark(r.name, r.value, style, text=words.amount(r.value, unit)) for r in alike]
        names = list(dict.fromkeys(row.name for row in alike))
        axis = "time" if unit == metrics.SECONDS else unit or "value"
        picture = Rows(names[:MOST_ROWS], [Panel("", axis, unit, marks, log=True)])
        caption = f"{'Higher' if higher_is_better else 'Lower'} is better." + _left_out(names)
        yield Chart(f"Benchmarks by {axis}", picture, caption)


def ladder(measured: Measured) -> Iterator[Chart]:
    python = [e for e in measured.cases if e.row.id.family in PYTHON_CASES and e.floor]
    if not python or measured.counted:
        return
    native = [e for e in measured.headline if e.floor and e.row.route and not e.row.route.scheduler]
    floors = {labels.queue_order(e.row): Line(e.floor.other, None, None) for e in python if e.floor}
    lines = sorted([*floors.values(), *native, *python], key=_multiple)

    def mark(line: Line) -> Mark:
        row, multiple = line.row, _multiple(line)
        how = "" if row.params.get("no_handler") is None else words.call(row)
        return Mark(
            " · ".join(filter(None, (words.variant(row), how, words.event(row)))),
            multiple,
            words.style(row),
            line.floor.estimate.interval() if line.floor else None,
            f"{multiple:.2f}{MULTIPLE}",
            words.amount(row.value),
            details=[row.name],
        )

    panels = _by_order(lines, mark, "multiple of the floor", MULTIPLE, log=True, reference=1)
    rows = list(dict.fromkeys(mark(line).row for line in lines))
    caption = "Each call over a raw kernel launch, with 95% intervals and median times."
    caption += words.other_runtimes(line.row for line in lines)
    yield Chart(
        "From the driver up to Python", Rows(rows[:MOST_ROWS], panels), caption + _left_out(rows)
    )


def further_figures(measured: Measured) -> Iterator[Chart]:
    """What a case measures besides its time: a chart for each case, a panel for each figure."""
    cases = grouped((line.row for line in measured.cases if line.row.figures), _family)
    for case, rows in list(cases.items())[:MOST_CHARTS]:
        described = {r.name: words.describe(r).removeprefix(case).lstrip(" ·") for r in rows}
        captions = words.told_apart(described)
        panels = []
        for metric in list(dict.fromkeys(metric for row in rows for metric in row.figures))[:4]:
            subject, unit = labels.figure(metric), metric.unit
            marks = [
                Mark(
                    captions[row.name],
                    value,
                    Style(words.colour(row)),
                    text=words.amount(value, unit),
                )
                for row in rows
                if (value := row.figures.get(metric)) is not None
            ]
            axis = {"s": "time", "%": "percent", "B": "bytes"}.get(unit, subject)
            panels.append(Panel(subject.capitalize(), axis, unit, marks, bars=True))
        names = list(dict.fromkeys(captions.values()))
        caption = words.left_out(MOST_FIGURE_ROWS, len(names))
        yield Chart(case, Rows(names[:MOST_FIGURE_ROWS], panels), caption)


def _family(row: Row) -> str:
    return row.id.family


def _multiple(line: Line) -> float:
    return line.floor.estimate.ratio if line.floor else 1


def _variant_mark(row: Row, value: float, text: str) -> Mark:
    style = words.style(row, hollow=bool(row.params.get("events")))
    shift = _SHIFTS[words.event(row)]
    return Mark(words.variant(row), value, style, text=text, details=[row.name], shift=shift)


def _by_order(
    lines: Sequence[Line],
    mark: Callable[[Line], Mark | None],
    axis: str,
    unit: str,
    log: bool = False,
    reference: float | None = None,
) -> list[Panel]:
    orders = sorted(grouped(lines, lambda line: labels.queue_order(line.row)).items())
    marks = {order: list(filter(None, map(mark, members))) for order, members in orders}
    return [
        Panel(f"{order.capitalize()} queue", axis, unit, own, log=log, reference=reference)
        for order, own in marks.items()
        if own
    ]


def _rows(lines: Sequence[Line], panels: Sequence[Panel]) -> list[str]:
    """The variants that have a mark, case by case in the order of the run."""
    marked = {mark.row for panel in panels for mark in panel.marks}
    cases = grouped((line.row for line in lines), _family).values()
    variants = dict.fromkeys(words.variant(row) for rows in cases for row in rows)
    return [variant for variant in variants if variant in marked]


def _left_out(rows: Sequence[str]) -> str:
    return words.left_out(MOST_ROWS, len(rows))
