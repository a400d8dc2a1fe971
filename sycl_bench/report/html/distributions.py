"""How each row's samples are spread, and how far its processes disagree."""

import statistics
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from matplotlib.axes import Axes

from sycl_bench.model import Row
from sycl_bench.report import labels
from sycl_bench.report.html import svg, words
from sycl_bench.report.html.measured import Measured
from sycl_bench.report.html.page import Chart
from sycl_bench.report.html.palette import Colour

MOST_ROWS = 16
FEWEST_SAMPLES = 5
_BINS = 140
_TAIL_PERCENT = 2


def distributions(measured: Measured) -> Iterator[Chart]:
    if measured.counted:
        return
    floors = {id(e.floor.other): e.floor.other for e in measured.headline if e.floor}
    chosen = [*floors.values(), *(line.row for line in measured.headline)]
    candidates = sorted(chosen, key=labels.queue_order) or [line.row for line in measured.lines]
    sampled = [row for row in candidates if len(_samples(row)) >= FEWEST_SAMPLES]
    rows = [row for row in sampled if row.metric.unit == sampled[0].metric.unit][:MOST_ROWS]
    if not rows:
        return
    tails = [np.percentile(_samples(row), (_TAIL_PERCENT, 100 - _TAIL_PERCENT)) for row in rows]
    low, high = float(np.min(tails)) / 1.1, float(np.max(tails)) * 1.1
    unit = rows[0].metric.unit
    with svg.canvas(svg.WIDE, 60 + 30 * len(rows)) as figure:
        axes = figure.subplots()
        axes.set(xscale="log", xlim=(low, high), ylim=(len(rows) - 0.4, -0.7))
        svg.set_ticks(axes.xaxis, unit, high / low, most=8)
        axes.set_xlabel(f"{'time' if unit == svg.SECONDS else svg.label(unit)} (log scale)")
        texts = [svg.label(words.describe(row, with_variant=not chosen)) for row in rows]
        axes.set_yticks(range(len(rows)), texts, color=Colour.INK)
        axes.grid(axis="x")
        axes.spines["left"].set_visible(False)
        for place, row in enumerate(rows):
            _ridge(axes, place, row, np.geomspace(low, high, _BINS + 1).tolist())
        picture = svg.inline(figure)
    caption = (
        "A histogram of each row's samples, with a tick at each process's median. "
        f"The axis may cut off a row's outer {_TAIL_PERCENT}%."
    )
    title = "Samples" + (f": {words.variant(measured.headline[0].row)}" if chosen else "")
    yield Chart(title, picture, caption + words.left_out(len(rows), len(sampled)))


def _samples(row: Row) -> list[float]:
    return [sample for sample in chain(*row.samples(row.metric)) if svg.drawable(sample)]


def _ridge(axes: Axes, place: int, row: Row, edges: Sequence[float]) -> None:
    counts, _ = np.histogram(_samples(row), edges)
    base = place + 0.25
    heights = base - 0.78 * counts / max(counts.max(), 1)
    axes.stairs(heights, edges, baseline=base, fill=True, color=words.colour(row), linewidth=0)
    medians = [statistics.median(process) for process in row.samples(row.metric) if process]
    ticks = [median for median in medians if edges[0] <= median <= edges[-1]]
    axes.vlines(ticks, base, base + 0.18, color=Colour.INK, linewidth=1)
