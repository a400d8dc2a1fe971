"""The data embedded in a page for its script: the plots and plotly.js, both compressed."""

import base64
import gzip
import hashlib
import html
import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

from sycl_bench.report.html.charts import Json, Plot
from sycl_bench.report.html.palette import Colour
from sycl_bench.text import printable

_AXIS = {
    "gridcolor": Colour.GRID,
    "linecolor": Colour.GRID,
    "zeroline": False,
    "automargin": True,
    "tickangle": 0,
    "title": {"font": {"size": 12}, "standoff": 8},
}
TEMPLATE: Json = {
    "layout": {
        "font": {
            "family": "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif",
            "size": 12,
            "color": Colour.MUTED,
        },
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "margin": {"l": 0, "r": 16, "t": 6, "b": 0},
        "showlegend": False,
        "hovermode": "closest",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
"""The look that every plot starts from."""
_MODULE_WRAPPER = re.compile(
    r"^\(\s*function\(root, factory\).{,300}?\(\) => \{\n(.*)return Plotly;\s*\}\)\);", re.M | re.S
)
"""Only Node.js needs this wrapper, and it makes a browser parse the library twice."""


def asset(name: str) -> str:
    return (files("sycl_bench.report.html") / "assets" / name).read_text(encoding="utf-8")


@cache
def library() -> str:
    from plotly.offline import get_plotlyjs

    return _MODULE_WRAPPER.sub(r"\1", get_plotlyjs(), count=1)


def packed_plots(plots: Sequence[Plot]) -> str:
    content = {"template": TEMPLATE, "plots": [figure(plot) for plot in plots]}
    return packed(json.dumps(content, separators=(",", ":"), allow_nan=False))


def figure(plot: Plot) -> Json:
    return {"traces": _as_text(plot.traces), "layout": _as_text(plot.layout)}


def csp_hash(script: str) -> str:
    """The source expression that allows this script in the page's Content-Security-Policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=5, mtime=0)).decode()


def _as_text(value: object, is_tooltip: bool = False) -> object:
    """Plotly reads tags in any string that it draws. The page draws the tooltips itself."""
    if isinstance(value, str):
        return printable(value) if is_tooltip else html.escape(printable(value), quote=False)
    if isinstance(value, list | tuple):
        return [_as_text(each, is_tooltip) for each in value]
    if isinstance(value, Mapping):
        return {key: _as_text(each, key == "customdata") for key, each in value.items()}
    return value
