"""The size of reports, and how soon they can be used.

It needs Chromium. INPUTS are runs or folders of runs; `make bench-full` leaves the default.
"""

import statistics
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer
from playwright.sync_api import ViewportSize

from tools.browser import DESKTOP, PHONE, chromium, draw_every_plot, watch
from tools.command import saved, sycl_bench

MOST_MEGABYTES, MOST_SECONDS = 6.0, 3.0
REPEATS = 3


def visit(page: Path, viewport: ViewportSize, to_the_end: bool) -> tuple[float, list[str]]:
    """In a fresh browser: the seconds until the first chart is drawn and a filter has answered."""
    with chromium() as browser:
        tab = browser.new_page(viewport=viewport, offline=True)
        events = watch(tab, page.parent)
        began = time.perf_counter()
        tab.goto(page.as_uri())
        plot = tab.locator(".plot").first
        plot.scroll_into_view_if_needed()
        plot.locator(".trace").first.wait_for(state="attached")
        table = tab.locator(".flush .table").first
        table.locator("input").fill("no row says this")
        table.locator("tbody tr").first.wait_for(state="detached")
        seconds = time.perf_counter() - began
        if to_the_end:
            draw_every_plot(tab)
        return seconds, events


def meets_targets(source: Path, page: Path) -> bool:
    written = sycl_bench("report", source, "-o", page)
    megabytes = page.stat().st_size / 1e6
    print(f"{source.name}: {megabytes:.2f} MB, written in {written.seconds:.1f} s", flush=True)
    met = megabytes < MOST_MEGABYTES
    for viewport in (DESKTOP, PHONE):
        visits = [visit(page, viewport, to_the_end=not repeat) for repeat in range(REPEATS)]
        seconds = [each for each, _ in visits]
        events = [event for _, each in visits for event in each]
        print(
            f"  {viewport['width']:>4} px: usable in {statistics.median(seconds):.2f} s, at worst "
            f"{max(seconds):.2f} s; requests and console messages: {events or 'none'}",
            flush=True,
        )
        met = met and max(seconds) < MOST_SECONDS and not events
    return met


def main(inputs: Annotated[list[Path] | None, typer.Argument()] = None) -> int:
    inputs = inputs or [saved("full-0")]
    with tempfile.TemporaryDirectory() as folder:
        met = [meets_targets(source, Path(folder, "report.html")) for source in inputs]
    print(f"targets: under {MOST_MEGABYTES:g} MB and {MOST_SECONDS:g} s, and no request or message")
    return 0 if all(met) else 1
