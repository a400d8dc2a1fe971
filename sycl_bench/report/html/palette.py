"""The colours of both themes. The hues are Okabe and Ito's, made for colour-blind readers."""

from collections.abc import Mapping
from enum import StrEnum


class Colour(StrEnum):
    """Each value is the light theme's. Charts are drawn in these, and themed afterwards."""

    PAGE = "#f4f6f9"
    CARD = "#fefefe"
    INK = "#18212c"
    MUTED = "#566272"
    GRID = "#e1e6ec"
    GREY = "#98a2af"
    BLUE = "#0072b2"
    SKY = "#56b4e9"
    ORANGE = "#e69f00"
    RED = "#c24e00"
    GREEN = "#009e73"
    PURPLE = "#b8578c"


DARK: Mapping[Colour, str] = {
    Colour.PAGE: "#0d1117",
    Colour.CARD: "#161c25",
    Colour.INK: "#e6ebf2",
    Colour.MUTED: "#9ca8b8",
    Colour.GRID: "#2a3340",
    Colour.GREY: "#6b7686",
    Colour.BLUE: "#4aa8ea",
    Colour.SKY: "#b3ddf7",
    Colour.ORANGE: "#f0b429",
    Colour.RED: "#ff8547",
    Colour.GREEN: "#23bf93",
    Colour.PURPLE: "#d77fae",
}


def style_sheet() -> str:
    """Each colour as a variable, and rules that put those in place of what Plotly has drawn."""
    variables = "".join(f"--{c.name.lower()}:light-dark({c},{DARK[c]});" for c in Colour)
    rules = (
        f'svg [style*="{paint}: rgb{tuple(bytes.fromhex(colour[1:]))}"]'
        f"{{{paint}:var(--{colour.name.lower()})!important}}"
        for colour in Colour
        for paint in ("fill", "stroke")
    )
    return f":root{{color-scheme:light dark;{variables}}}\n{''.join(rules)}\n"
