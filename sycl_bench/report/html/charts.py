"""What a chart is made of. The browser draws it with plotly.js, at whatever width it has.

`Rows` is the common chart: named rows of dots or bars. A `Plot` is any other Plotly figure. In
both, every string is shown as text, and each `Colour` follows the page's theme.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from sycl_bench.report.html.palette import Colour

Json = Mapping[str, Any]


class Shape(StrEnum):
    """Plotly's names for them."""

    CIRCLE = "circle"
    SQUARE = "square"
    DIAMOND = "diamond"
    UP = "triangle-up"
    DOWN = "triangle-down"


@dataclass(frozen=True)
class Style:
    colour: Colour
    name: str = ""
    """Its entry in the legend."""
    shape: Shape = Shape.CIRCLE
    hollow: bool = False

    @property
    def marker(self) -> Json:
        """As Plotly takes it. A circle is smaller, to leave a square's corners showing."""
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
    zoom: bool = False
    """Whether the reader can zoom the axes."""
    close_up: Json | None = None
    """A change to the layout that leaves the outliers out, for a button to apply."""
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
    """Down from the row's middle, in rows."""


@dataclass(frozen=True)
class Panel:
    title: str
    axis: str
    """Panels with the same one share its range."""
    unit: str
    marks: Sequence[Mark]
    bars: bool = False
    """Bars on one row are stacked."""
    log: bool = False
    reference: float | None = None
    """Where to draw a line across all rows."""
    histograms: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Samples by row, to be drawn above its marks."""
    totals: Mapping[str, str] = field(default_factory=dict)
    """For stacked bars, the text beside each row. A mark's own text is then its tooltip's alone."""


@dataclass(frozen=True)
class Rows:
    """Panels stand side by side, or one below another on a phone."""

    names: Sequence[str]
    """Marks on other rows are left out."""
    panels: Sequence[Panel]
    hollow: str = ""
    """The legend's entry for hollow marks."""

    @property
    def legend(self) -> list[Style]:
        names = set(self.names)
        styles = [m.style for panel in self.panels for m in panel.marks if m.row in names]
        entries = {style.name: replace(style, hollow=False) for style in styles if style.name}
        if self.hollow and any(style.hollow for style in styles):
            entries[self.hollow] = Style(Colour.MUTED, self.hollow, hollow=True)
        return list(entries.values())
