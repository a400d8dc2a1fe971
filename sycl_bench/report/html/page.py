"""What a page holds, and its rendering. Every string is shown as text."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sycl_bench.report.html import embedding, palette, words
from sycl_bench.report.html.charts import Panel, Plot, Rows, Style
from sycl_bench.report.html.rows import drawn_panels
from sycl_bench.report.table import Table, Tone, grouped
from sycl_bench.results import FLAGS, Row
from sycl_bench.text import printable

MOST_ROWS = 50


@dataclass(frozen=True)
class Tile:
    label: str
    figure: str
    detail: str = ""
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Chart:
    title: str
    drawing: Rows | Sequence[Plot]
    caption: str = ""
    narrow: bool = False
    """Half the page's width."""
    legend: Sequence[Style] = ()
    """For plots only: `Rows` derives its legend from its marks."""
    notes: Sequence[str] = ()
    hidden_notes: Sequence[str] = ()
    """Such as its functions. Each shows only when the filter matches it."""
    labels: Sequence[str] = ()
    """Further names for the filter to match, besides the title."""
    anchor: str = ""
    """For a link that stays valid in later reports. The default is the chart's position."""
    table: Table | None = None
    """Shown below it, collapsed at first."""


@dataclass(frozen=True)
class Facts:
    title: str
    entries: Sequence[tuple[str, str]]

    @classmethod
    def of(cls, title: str, found: Iterable[tuple[str, str]], most: int | None = None) -> "Facts":
        """Each term's distinct values, or the first `most` of them."""
        entries = []
        for term, alike in grouped(dict.fromkeys(e for e in found if e[1]), lambda e: e[0]).items():
            entries += alike[:most]
            if most and len(alike) > most:
                entries.append((term, f"and {len(alike) - most:,} more"))
        return cls(title, entries)


@dataclass(frozen=True)
class Section:
    """One with nothing but its title and introduction is left out."""

    title: str
    introduction: str = ""
    charts: Sequence[Chart] = ()
    table: Table | None = None
    facts: Sequence[Facts] = ()
    notes: Sequence[str] = ()
    charts_at_first: int | None = None
    """The rest are hidden until the filter, "Show more" or a link reveals them."""

    @property
    def anchor(self) -> str:
        return slug(self.title)

    @property
    def is_empty(self) -> bool:
        return not (self.charts or self.facts or self.notes or (self.table and self.table.rows))


@dataclass(frozen=True)
class Page:
    context: str
    headline: str
    findings: Sequence[str] = ()
    warnings: Sequence[str] = ()
    """Caveats that change what the headline means. They follow the findings."""
    tiles: Sequence[Tile] = ()
    sections: Sequence[Section] = ()


def rows_chart(
    title: str, names: Iterable[str], panels: Sequence[Panel], caption: str, rows: Iterable[Row]
) -> Chart:
    """A chart of the first names, which says what it left out and the caveats of `rows`."""
    every = list(dict.fromkeys(names))
    caption += words.left_out(MOST_ROWS, len(every))
    return Chart(title, Rows(every[:MOST_ROWS], panels), caption, notes=words.caveats(rows))


def slug(text: str) -> str:
    """For a link."""
    return "-".join(re.findall("[a-z0-9]+", text.lower()))


def anchor(name: str, *identity: str) -> str:
    """A chart's anchor, which stays the same when other runs and rows are added."""
    digest = hashlib.sha256(ascii((name, *identity)).encode())
    return f"{slug(name)[:60]}-{digest.hexdigest()[:8]}"


def render(page: Page) -> str:
    plots: list[Plot] = []

    def register(plot: Plot) -> int:
        plots.append(plot)
        return len(plots) - 1

    environment = Environment(
        loader=PackageLoader("sycl_bench.report.html", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(register=register, drawn_panels=drawn_panels, Table=Table)
    environment.filters.update(breakable=_breakable, printable=printable)
    environment.tests["rows"] = lambda drawing: isinstance(drawing, Rows)
    sections = [section for section in page.sections if not section.is_empty]
    has_charts = any(section.charts for section in sections)
    scripts = {name: embedding.asset(f"{name}.js") for name in ("page", "charts")}
    permitted = [*scripts.values(), *([embedding.library()] if has_charts else [])]
    return environment.get_template("page.html").render(
        page=page,
        sections=sections,
        flags=FLAGS,
        style=Markup(palette.style_sheet() + embedding.asset("page.css")),
        scripts={name: Markup(script) for name, script in scripts.items()},
        permits=Markup(" ".join(map(embedding.csp_hash, permitted))),
        packed_library=Markup(embedding.packed(embedding.library()) if has_charts else ""),
        packed_plots=lambda: Markup(embedding.packed_plots(plots)),
    )


def _breakable(name: str) -> Markup:
    """A long name wraps between its parts, where it can."""
    return Markup("<wbr>").join(re.split("(?<=,)(?! )|(?<=::)", printable(name)))


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
