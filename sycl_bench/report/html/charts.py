"""What a chart is made of. The browser draws it with plotly.js, at whatever width it has.

`Rows` is the common chart: named rows of dots or bars. A `Plot` is any other Plotly figure. In
both, every string is shown as text, and each `Colour` follows the page's theme.
"""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from sycl_bench.report import units
from sycl_bench.report.html.palette import Colour
from sycl_bench.results import metrics

Json = Mapping[str, Any]
MULTIPLE = "\N{MULTIPLICATION SIGN}"
CHANGE = "change"
"""A ratio, shown as a percentage above or below 1."""
_AXIS_TITLES = {metrics.SECONDS: "time", "%": "percent", "B": "bytes", "": "value"}


class Shape(StrEnum):
    """Plotly's names for them."""

    CIRCLE = "circle"
    SQUARE = "square"
    DIAMOND = "diamond"
    UP = "triangle-up"
    DOWN = "triangle-down"


_SOLID, _HOLLOW = (dict(zip(Shape, glyphs, strict=True)) for glyphs in ("●■◆▲▼", "○□◇△▽"))


@dataclass(frozen=True)
class Style:
    colour: Colour
    name: str = ""
    """Its entry in the legend."""
    shape: Shape = Shape.CIRCLE
    hollow: bool = False

    @property
    def glyph(self) -> str:
        return (_HOLLOW if self.hollow else _SOLID)[self.shape]

    @property
    def marker(self) -> Json:
        """In Plotly's format. A circle is smaller, to leave a square's corners showing."""
        return {
            "symbol": self.shape,
            "size": 8 if self.shape is Shape.CIRCLE else 10,
            "color": Colour.CARD if self.hollow else self.colour,
            "line": {"color": self.colour, "width": 1.6},
        }


@dataclass(frozen=True)
class Plot:
    """A figure as https://plotly.com/javascript/reference/ describes it.

    A point's tooltip is its entry in the trace's `customdata`: a list of lines.
    """

    traces: Sequence[Json]
    layout: Json = field(default_factory=dict)
    title: str = ""
    height_pixels: int = 260
    buttons: Mapping[str, str] = field(default_factory=dict)
    """Each label and its action.

    An action is "" to reset, the id of a flame graph's frame, "in", "out", or a y range as JSON.
    """
    columns: Sequence[str] = ()
    """Names for the lines of the first trace's tooltips, to list them in a table too.

    The second line gives the point's `y`.
    """


@dataclass(frozen=True)
class Mark:
    row: str
    value: float
    style: Style
    interval: tuple[float, float] | None = None
    text: str = ""
    """The value in words, beside the row. A row with several gives the lowest and the highest."""
    note: str = ""
    """After the text, in `note_colour`."""
    note_colour: Colour = Colour.MUTED
    details: Sequence[str] = ()
    """Further lines of its tooltip."""
    shift: float = 0
    """Its vertical offset below the row's middle, as a fraction of the row's height."""


@dataclass(frozen=True)
class Panel:
    axis: str
    """The axis's title. Panels with the same title and unit share one range."""
    unit: str
    marks: Sequence[Mark] = ()
    title: str = ""
    bars: bool = False
    """Bars need a linear axis. Those on one row are stacked."""
    log: bool = False
    reference: float | None = None
    """Where to draw a line across all rows."""
    histograms: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Samples by row, drawn above its marks. They need a logarithmic axis."""
    totals: Mapping[str, str] = field(default_factory=dict)
    """For stacked bars, the text beside each row. A mark's text is then only in its tooltip."""


@dataclass(frozen=True)
class Rows:
    """Panels stand side by side, or one below another on a phone."""

    names: Sequence[str]
    """Marks on other rows are left out."""
    panels: Sequence[Panel]

    @property
    def legend(self) -> list[Style]:
        names = set(self.names)
        styles = [m.style for panel in self.panels for m in panel.marks if m.row in names]
        entries = {style.name: replace(style, hollow=False) for style in styles if style.name}
        if any(style.hollow and style.name for style in styles):
            entries["hollow"] = Style(Colour.MUTED, "hollow: with an event", hollow=True)
        return list(entries.values())


def drawable(value: float) -> bool:
    """Whether a logarithmic axis can place it."""
    return metrics.SMALLEST < value < metrics.LARGEST


@dataclass(frozen=True)
class PlotAxis:
    title: str
    low: float
    high: float
    log: bool = False
    suffix: str = ""
    step: float = 1
    """The size of one unit of the axis, such as 1e-6 for microseconds."""
    zero: float = 0

    @classmethod
    def of(
        cls, title: str, unit: str, values: Iterable[float], ends: tuple[float, float], log: bool
    ) -> "PlotAxis":
        """Without a title, the axis is named for its unit."""
        title = title or _AXIS_TITLES.get(unit, unit)
        if unit == metrics.SECONDS:
            name, step = units.time_unit(statistics.median([abs(v) for v in values] or [1]))
            return cls(title, *ends, log, f" {name}", step)
        if unit == CHANGE:
            return cls(title, *ends, suffix="%", step=0.01, zero=1)
        return cls(title, *ends, log, unit if unit in (MULTIPLE, "%") else "")

    def place(self, value: float) -> float:
        return float(f"{(value - self.zero) / self.step:.7g}")

    def range(self, low: float, high: float) -> list[float]:
        ends = [self.place(low), self.place(high)]
        return [math.log10(end) for end in ends] if self.log else ends

    def layout(self) -> Json:
        # Plotly leaves the suffix off most ticks of a logarithmic axis, so there the title has it.
        scale = f"{self.suffix.strip()}, log scale" if " " in self.suffix else "log scale"
        return {
            "title": {"text": f"{self.title} ({scale})" if self.log else self.title},
            "type": "log" if self.log else "linear",
            "range": self.range(self.low, self.high),
            "ticksuffix": "" if self.log else self.suffix,
            "tickformat": "+,.6~g" if self.zero else ",.9~g",
        }
