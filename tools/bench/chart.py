"""Draw a run's handler-against-direct chart as a standalone picture, for the README."""

import html
import re
from pathlib import Path
from typing import Any

from sycl_bench.errors import UsageError
from sycl_bench.files import write_atomically
from sycl_bench.report.html import embedding, palette
from sycl_bench.report.html.charts import Json, Plot, Rows
from sycl_bench.report.html.measured import Measured, gather
from sycl_bench.report.html.overview import headline_chart
from sycl_bench.report.html.palette import Colour
from sycl_bench.report.html.rows import drawn_panels
from sycl_bench.results.formats.reader import read_shards
from tools.browser import chromium

_WIDTH, _ROW_HEIGHT, _FRAME_HEIGHT = 900, 30, 170
_VALUES_SHARE = 0.17
"""Of the plots' width, what the values beside a panel take."""


def _figure(measured: Measured) -> Json:
    """The report's panels as one figure, with the names and values as the ticks of its axes."""
    chart = headline_chart(measured)
    rows = chart.drawing
    assert isinstance(rows, Rows)
    panels = drawn_panels(rows)
    places = list(range(len(rows.names)))
    ticks = {"tickvals": places, "range": [len(places) - 0.5, -0.5], "showgrid": False}
    ticks["tickfont"] = {"color": Colour.INK, "size": 13}
    traces: list[Json] = []
    layout: dict[str, Any] = {
        "title": {
            "text": chart.title,
            "subtitle": {"text": _setting(measured), "font": {"size": 12, "color": Colour.MUTED}},
            "font": {"size": 17, "weight": "bold", "color": Colour.INK},
            "x": 0.02,
        },
        "width": _WIDTH,
        "height": _FRAME_HEIGHT + _ROW_HEIGHT * len(places),
        "margin": {"t": 110, "b": 60, "l": 250, "r": 10},
        "paper_bgcolor": Colour.CARD,
        "barmode": "relative",
        "yaxis": {**ticks, "ticktext": rows.names, "ticklabelstandoff": 8},
        "shapes": [],
        "annotations": [],
    }
    for index, (plot, by_row) in enumerate(panels):
        x, y = f"x{index + 1}" if index else "x", f"y{index + 2}"
        left, right = index / len(panels), (index + 1) / len(panels) - _VALUES_SHARE
        marks = map(by_row.get, rows.names)
        texts = [f"{mark.text}  {mark.note}" if mark else "" for mark in marks]
        own = {"domain": [left, right], "anchor": "y", "nticks": 5}
        layout[x.replace("x", "xaxis")] = {**plot.layout["xaxis"], **own}
        values = {"ticktext": texts, "anchor": x, "side": "right", "overlaying": "y"}
        layout[y.replace("y", "yaxis")] = {**ticks, **values, "automargin": False}
        traces += ({**trace, "xaxis": x, "yaxis": y, "width": 0.7} for trace in plot.traces)
        layout["shapes"] += ({**line, "xref": x} for line in plot.layout["shapes"])
        above = {"xref": "paper", "yref": "paper", "x": left, "y": 1, "showarrow": False}
        font = {"color": Colour.INK, "size": 13, "weight": "bold"}
        title = {"text": plot.title, "font": font, "xanchor": "left", "yanchor": "bottom"}
        layout["annotations"].append(above | title)
    # Plotly lays an axis out only if a trace uses it.
    drawn = embedding.figure(Plot([{"x": [], "y": []}, *traces], layout))
    return {"data": drawn["traces"], "layout": {"template": embedding.TEMPLATE, **drawn["layout"]}}


def _setting(measured: Measured) -> str:
    system = measured.runs[0].system
    parts = (
        system.device,
        system.adapter or system.backend,
        f"runtime {system.runtime}",
        "stub driver" if system.driver.stubbed else "",
    )
    setting = ", ".join(filter(None, parts))
    return setting if measured.counted else f"{setting}. Medians with 95% intervals."


def picture(measured: Measured) -> str:
    with chromium() as browser:
        tab = browser.new_page(offline=True)
        tab.add_script_tag(content=embedding.library())
        export = "figure => Plotly.toImage(figure, {format: 'svg', imageDataOnly: true})"
        svg: str = tab.evaluate(export, _figure(measured))
    # Plotly's ids are random, and would make each picture of one run differ.
    for random in set(re.findall('id="defs-([0-9a-f]+)"', svg)):
        svg = svg.replace(random, "chart")
    title = html.escape(f"{headline_chart(measured).title}. {_setting(measured)}")
    return svg.replace(">", f"><title>{title}</title><style>{palette.style_sheet()}</style>", 1)


def main(run: Path, output: Path) -> None:
    measured = gather(read_shards(run))
    if not any(line.handler for line in measured.headline):
        raise UsageError(f"{run}: no case was measured with no_handler on and off")
    write_atomically(output, picture(measured) + "\n")
