"""What a page holds, and its rendering. Every string but a chart's SVG is shown as text."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sycl_bench.report.html.palette import DARK, Colour, variable
from sycl_bench.text import printable

_PACKAGE = "sycl_bench.report.html"


class Tone(StrEnum):
    PLAIN = "plain"
    GOOD = "good"
    BAD = "bad"
    UNSURE = "unsure"


@dataclass(frozen=True)
class Tile:
    label: str
    figure: str
    detail: str = ""
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Chart:
    title: str
    svg: Markup
    caption: str = ""
    narrow: bool = False
    """Half the page's width."""


@dataclass(frozen=True)
class Cell:
    text: str = ""
    number: float | None = None
    """What the cell sorts by, in place of its text."""
    tone: Tone = Tone.PLAIN
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    """The first column holds names. A column with no text at all is left out."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def filled(self) -> list[int]:
        return [i for i in range(len(self.columns)) if any(row[i].text for row in self.rows)]

    @property
    def numeric(self) -> list[int]:
        return [i for i in self.filled if any(row[i].number is not None for row in self.rows)]


@dataclass(frozen=True)
class Facts:
    title: str
    entries: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Section:
    """One with nothing but its title and introduction is left out."""

    title: str
    introduction: str = ""
    charts: Sequence[Chart] = ()
    table: Table | None = None
    facts: Sequence[Facts] = ()
    notes: Sequence[str] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.charts or self.facts or self.notes or (self.table and self.table.rows))


@dataclass(frozen=True)
class Page:
    context: str
    headline: str
    findings: Sequence[str] = ()
    warnings: Sequence[str] = ()
    tiles: Sequence[Tile] = ()
    sections: Sequence[Section] = ()


def render(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader(_PACKAGE, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = _asset("page.js")
    colours = "".join(f"{variable(c)}: light-dark({c}, {DARK[c]});" for c in Colour)
    return environment.get_template("page.html").render(
        page=page,
        sections=[section for section in page.sections if not section.is_empty],
        style=Markup(f":root {{{colours}}}\n{_asset('page.css')}"),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> str:
    return (files(_PACKAGE) / "assets" / name).read_text(encoding="utf-8")


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
