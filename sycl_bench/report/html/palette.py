"""The colours of both themes. The hues are Okabe and Ito's, made for colour-blind readers."""

from enum import StrEnum
from typing import Self


class Colour(StrEnum):
    """Each value is the light theme's. Charts are drawn in these, and themed afterwards."""

    dark: str

    def __new__(cls, light: str, dark: str) -> Self:
        colour = str.__new__(cls, light)
        colour._value_, colour.dark = light, dark
        return colour

    PAGE = "#f4f6f9", "#0d1117"
    CARD = "#fefefe", "#161c25"
    INK = "#18212c", "#e6ebf2"
    MUTED = "#566272", "#9ca8b8"
    GRID = "#e1e6ec", "#2a3340"
    GREY = "#98a2af", "#6b7686"
    BLUE = "#0072b2", "#4aa8ea"
    SKY = "#56b4e9", "#b3ddf7"
    ORANGE = "#e69f00", "#f0b429"
    RED = "#c24e00", "#ff8547"
    GREEN = "#009e73", "#23bf93"
    PURPLE = "#b8578c", "#d77fae"


def style_sheet() -> str:
    """Each colour as a variable, and rules that put those in place of what Plotly has drawn."""
    variables = "".join(f"--{c.name.lower()}:light-dark({c},{c.dark});" for c in Colour)
    rules = (
        f'svg [style*="{paint}: rgb{tuple(bytes.fromhex(colour[1:]))}"]'
        f"{{{paint}:var(--{colour.name.lower()})!important}}"
        for colour in Colour
        for paint in ("fill", "stroke")
    )
    return f":root{{color-scheme:light dark;{variables}}}\n{''.join(rules)}\n"
