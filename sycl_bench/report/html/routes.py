"""The section of a page that draws calls against releases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sycl_bench.report.html.page import Page, Section, Tile
from sycl_bench.report.routes import GAINED, LOST, Releases, across
from sycl_bench.report.table import Tone
from sycl_bench.results import Run

_INTRODUCTION = "The observed route of each way to submit."


def routes_section(sides: Mapping[str, Sequence[Run]]) -> Section:
    """A column for each named run or its shards. Empty unless they hold the case `api`."""
    runs = [
        replace(
            shards[0],
            rows=tuple(row for run in shards for row in run.rows),
            failures=tuple(failure for run in shards for failure in run.failures),
        )
        for shards in sides.values()
    ]
    headings = [f"{name} {shards[0].system.runtime}".strip() for name, shards in sides.items()]
    return Section("Routes", _INTRODUCTION, table=across(runs, headings))


def led_by_routes(page: Page, releases: Releases, has_figures: bool) -> Page:
    """A history's page with its routes first. They head it if they changed, or are all it has."""
    tables = releases.tables()
    if not tables:
        return page
    routes = [Section(title, _INTRODUCTION, table=table) for title, table in tables.items()]
    page = replace(page, sections=[*routes, *page.sections])
    lost, gained = (releases.calls(change) for change in (LOST, GAINED))
    if has_figures and not (lost or gained):
        return page
    findings = list(releases.findings())
    tiles = [
        Tile("Routes lost", f"{len(lost):,}", tone=Tone.BAD if lost else Tone.PLAIN),
        Tile("Routes gained", f"{len(gained):,}", tone=Tone.GOOD if gained else Tone.PLAIN),
    ]
    if has_figures:
        findings += [page.headline, *page.findings]
        tiles += page.tiles
    return replace(page, headline=releases.headline(), findings=findings, tiles=tiles)
