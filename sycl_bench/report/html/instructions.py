"""Where a submission's instructions go: by library, and by function of the runtime."""

from collections import Counter
from collections.abc import Iterator

from sycl_bench.model import metrics
from sycl_bench.report import labels
from sycl_bench.report.html import svg, words
from sycl_bench.report.html.measured import Measured
from sycl_bench.report.html.page import Chart
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.html.strips import Mark, Panel, Style, strips

MOST_ROWS = 30
MOST_FUNCTIONS = 20
_LAYERS = (
    (metrics.RUNTIME, "runtime (gated)", Colour.GREEN),
    (metrics.HEADERS, "SYCL headers (gated)", Colour.INK),
    (metrics.LIBC, "libc", Colour.SKY),
    (metrics.DRIVER, "driver", Colour.GREY),
)


def by_library(measured: Measured) -> Iterator[Chart]:
    lines = {line.row.name: line for line in (*measured.headline, *measured.cases)}.values()
    counted = [line.row for line in lines if line.row.metric.exact]
    if not (rows := counted[:MOST_ROWS]):
        return
    with svg.canvas(svg.WIDE, 90 + 24 * len(rows)) as figure:
        axes = figure.subplots()
        places, ends = range(len(rows)), [0.0] * len(rows)
        for metric, name, colour in _LAYERS:
            widths = [words.counted(row, metric) for row in rows]
            axes.barh(places, widths, 0.68, ends, color=colour, label=name)
            ends = [end + width for end, width in zip(ends, widths, strict=True)]
        for place, row, end in zip(places, rows, ends, strict=True):
            text = f"{row.value:,.0f} of {end:,.0f}"
            note = axes.annotate(text, (end, place), (7, 0), textcoords="offset points")
            note.set(va="center", fontsize=svg.SMALL, in_layout=False)
        axes.set(xlim=(0, 1.22 * max(*ends, 1)), ylim=(len(rows) - 0.4, -0.6))
        axes.set_yticks(places, [svg.label(words.describe(r), 66) for r in rows], color=Colour.INK)
        axes.set_xlabel("instructions per submission")
        axes.grid(axis="x")
        svg.set_ticks(axes.xaxis, "")
        svg.add_legend(figure, axes.get_legend_handles_labels()[0])
        picture = svg.inline(figure)
    caption = "Counted on the submitting thread. Labels give the gated part of the total."
    yield Chart("By library", picture, caption + words.left_out(len(rows), len(counted)))


def by_function(measured: Measured) -> Iterator[Chart]:
    """The headline's routes side by side, for its first queue order and kind of call."""
    rows = [e.row for e in measured.headline if e.row.measurements[e.row.metric].parts]
    if not rows:
        return
    setting = min((labels.queue_order(row), words.event(row)) for row in rows)
    panels = []
    shares: Counter[str] = Counter()
    for row in [row for row in rows if (labels.queue_order(row), words.event(row)) == setting][:4]:
        functions = row.measurements[row.metric].parts
        style = Style(words.colour(row))
        marks = [Mark(name, n, style, text=f"{n:,.0f}") for name, n in functions.items()]
        panels.append(Panel(words.call(row), "instructions", "", marks, bars=True))
        total = sum(functions.values()) or 1
        shares.update({name: round(1000 * n / total) for name, n in functions.items()})
    names = [name for name, _ in shares.most_common(MOST_FUNCTIONS)]
    title = " · ".join(filter(None, (f"By function: {words.variant(rows[0])}", *setting)))
    caption = (
        f"Per submission, without callees: the {len(names)} of the runtime's {len(shares):,} "
        "functions that take the largest share of these routes."
    )
    yield Chart(title, strips(names, panels), caption)
