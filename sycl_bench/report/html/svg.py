"""Matplotlib figures as SVG whose text is real text and whose colours follow the theme."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

from markupsafe import Markup
from matplotlib import rc_context, rcdefaults
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from sycl_bench.report.html.palette import DARK, Colour, variable
from sycl_bench.text import printable

WIDE, NARROW = 1060, 506
"""Widths in CSS pixels, which are the figures' points."""
SMALL = 11.5
SECONDS, MULTIPLE, CHANGE = "s", "\N{MULTIPLICATION SIGN}", "change"
"""Units with ticks of their own. CHANGE shows a ratio as a percentage above or below 1."""

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "sycl-bench",
    "text.parse_math": False,
    "font.size": 12.5,
    "text.color": Colour.INK,
    "axes.edgecolor": Colour.GRID,
    "axes.labelcolor": Colour.MUTED,
    "axes.labelsize": SMALL,
    "axes.titlesize": 13,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.wspace": 0.04,
    "grid.color": Colour.GRID,
    "xtick.color": Colour.MUTED,
    "ytick.color": Colour.MUTED,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 6,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
}
_VARIABLES = {colour.value: f"var({variable(colour)})" for colour in Colour}
_FONTS = "system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif"


@contextmanager
def canvas(width: int, height: float) -> Iterator[Figure]:
    """A figure, to be drawn and exported inside this block, free of the user's matplotlibrc."""
    with rc_context(), warnings.catch_warnings():
        rcdefaults()
        # The browser draws the text with its own fonts; matplotlib only measures it.
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        with rc_context(_STYLE):
            yield Figure((width / 72, height / 72), dpi=72, layout="constrained")


def drawable(value: float) -> bool:
    """Whether a logarithmic axis can place it."""
    return 1e-30 < value < 1e30


def label(text: str, longest: int = 56) -> str:
    """Text from a file, cut in the middle, as names tend to differ at both ends."""
    text = printable(text)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def set_ticks(axis: Axis, unit: str, span: float | None = None, most: int = 5) -> None:
    """`span` is the ratio between the ends of a logarithmic axis."""
    axis.set_minor_locator(NullLocator())
    if span is None or span < 6:
        axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    else:
        steps: tuple[float, ...] = (1, 2, 5) if span < 60 else (1, 3) if span < 600 else (1,)
        steps = (1, 1.5, 2, 3, 5, 7) if span < 15 and most > 5 else steps
        axis.set_major_locator(LogLocator(subs=steps, numticks=7))
    suffix = unit if unit == MULTIPLE else ""
    if unit == SECONDS:
        axis.set_major_formatter(EngFormatter("s"))
    elif unit == CHANGE:
        axis.set_major_formatter(FuncFormatter(lambda ratio, _: _change(ratio)))
    else:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.7g}{suffix}"))


def _change(ratio: float) -> str:
    percent = round(100 * (ratio - 1), 6)
    return f"{percent:+g}%" if percent else "0%"


def add_legend(figure: Figure, handles: Sequence[Artist], columns: int = 7) -> None:
    if handles:
        figure.legend(handles=handles, loc="outside lower center", ncols=columns)


def inline(figure: Figure) -> Markup:
    """For a page that defines the palette's CSS variables."""
    root = _tree(figure)
    for element in root.iter():
        if style := element.get("style"):
            themed = re.sub("#[0-9a-f]{6}", lambda hit: _VARIABLES.get(hit[0], hit[0]), style)
            element.set("style", themed)
    del root.attrib["width"], root.attrib["height"]
    return Markup(ElementTree.tostring(root, encoding="unicode"))


def standalone(figure: Figure, description: str) -> str:
    """With its own background, to stay legible where a site's theme is not the system's."""
    root = _tree(figure)
    width, height = (root.attrib[side].removesuffix("pt") for side in ("width", "height"))
    root.attrib.update(xmlns="http://www.w3.org/2000/svg", width=width, height=height, role="img")
    dark = "".join(
        f'[style*="{paint}: {colour}"]{{{paint}:{DARK[colour]}!important}}'
        for colour in Colour
        for paint in ("fill", "stroke")
    )
    title, style = ElementTree.Element("title"), ElementTree.Element("style")
    title.text = printable(description)
    style.text = f"text{{font-family:{_FONTS}}}@media(prefers-color-scheme:dark){{{dark}}}"
    background = ElementTree.Element(
        "rect", width="100%", height="100%", rx="10", style=f"fill: {Colour.CARD}"
    )
    root[:0] = title, style, background
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _tree(figure: Figure) -> ElementTree.Element:
    """Without namespaces, fonts, and the ids and style sheet that would leak between charts."""
    stream = io.BytesIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(stream, format="svg", transparent=True, metadata=metadata)
    root = ElementTree.fromstring(stream.getvalue())
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        element[:] = [child for child in element if not child.tag.endswith("}style")]
        element.tail = None
        if element.tag == "g":
            element.attrib.pop("id", None)
        if element.tag == "text":
            element.set("style", re.sub("font-family: [^;]*;? ?", "", element.get("style", "")))
        else:
            element.text = None
    root.set("stroke-linejoin", "round")
    return root
