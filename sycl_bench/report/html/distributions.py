"""How each row's samples are spread, and how far its processes disagree."""

import statistics
from collections.abc import Iterator
from itertools import chain

import numpy as np

from sycl_bench.model import Row, metrics
from sycl_bench.report import labels
from sycl_bench.report.html import words
from sycl_bench.report.html.axes import drawable
from sycl_bench.report.html.charts import Mark, Panel, Rows, Style
from sycl_bench.report.html.measured import Measured
from sycl_bench.report.html.page import Chart

MOST_ROWS = 16
FEWEST_SAMPLES = 5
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
    names = words.told_apart({r.name: words.describe(r, with_variant=not chosen) for r in rows})
    unit = rows[0].metric.unit
    panel = Panel(
        "",
        "time" if unit == metrics.SECONDS else unit,
        unit,
        [mark for row in rows for mark in _medians(row, names[row.name])],
        log=True,
        histograms={names[row.name]: _without_tails(_samples(row)) for row in rows},
    )
    caption = (
        f"A histogram of each row's samples, less the {_TAIL_PERCENT}% at either end. "
        "The dots below it are the medians of its processes."
    )
    title = "Samples" + (f": {words.variant(measured.headline[0].row)}" if chosen else "")
    yield Chart(
        title,
        Rows(list(names.values()), [panel]),
        caption + words.left_out(len(rows), len(sampled)),
    )


def _samples(row: Row) -> list[float]:
    return [sample for sample in chain(*row.samples(row.metric)) if drawable(sample)]


def _without_tails(samples: list[float]) -> list[float]:
    low, high = np.percentile(samples, (_TAIL_PERCENT, 100 - _TAIL_PERCENT), method="nearest")
    return [sample for sample in samples if low <= sample <= high]


def _medians(row: Row, name: str) -> Iterator[Mark]:
    style = Style(words.colour(row), hollow=True)
    for median in map(statistics.median, filter(None, row.samples(row.metric))):
        yield Mark(name, median, style, text=words.amount(median, row.metric.unit), shift=0.33)
