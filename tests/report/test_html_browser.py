"""The report in headless Chromium."""

import shutil

import pytest

from sycl_bench.judge.history.build import build_history
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import Policy
from sycl_bench.report.html.history_page import history_page
from sycl_bench.report.html.page import render
from sycl_bench.report.html.pair_page import pair_page
from sycl_bench.report.html.run_page import run_page
from tests.report.html_runs import HOSTILE, everything, foreign, stepping

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    base = [foreign(dict.fromkeys(HOSTILE, 1.0))]
    head = [foreign(dict.fromkeys(HOSTILE, 2.0))]
    pages = {
        "run": run_page([everything()]),
        "pair": pair_page(base, head, compare_runs(base, head, Policy())),
        "history": history_page(build_history(stepping(HOSTILE)), skipped=HOSTILE),
    }
    folder = tmp_path_factory.mktemp("pages")
    for name, page in pages.items():
        (folder / f"{name}.html").write_text(render(page), encoding="utf-8")
    return folder


@pytest.fixture
def visit(browser, pages):
    """Opens a page. Any request, console message, error or dialog then fails the test."""
    tab = browser.new_page(offline=True)
    events = []

    def visit(name):
        url = (pages / f"{name}.html").as_uri()
        tab.on("request", lambda request: request.url == url or events.append(request.url))
        tab.on("console", lambda message: events.append(message.text))
        tab.on("pageerror", lambda error: events.append(error))
        tab.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        tab.goto(url)
        tab.locator(".plot").first.scroll_into_view_if_needed()
        tab.wait_for_selector("svg text")
        return tab

    yield visit
    tab.close()
    assert events == []


@pytest.mark.parametrize("name", ["run", "pair", "history"])
def test_names_stay_text_in_tables_and_charts(visit, name):
    tab = visit(name)
    cells = tab.locator("td:first-child").all_inner_texts()
    charts = tab.locator(".name, figure h3").all_text_contents()
    for hostile in HOSTILE:
        assert any(hostile in text for text in cells)
        assert any(hostile in text for text in charts)
    assert tab.locator("img").count() == 0


def test_the_filter_keeps_rows_that_match_every_word(visit):
    table = visit("run").locator(".table").first
    rows, total = table.locator("tbody tr:visible"), len(everything().rows)
    table.locator("input").fill("BLOCKED depth=100")
    assert rows.count() == 2 and table.locator("output").inner_text() == f"2 of {total}"
    table.locator("input").fill("")
    assert rows.count() == total


def test_columns_sort_by_number_in_both_directions_with_blanks_last(visit):
    table = visit("run").locator(".table").first
    names = table.locator("td:first-child")
    table.get_by_role("button", name="submit").click()
    assert "depth=10]" in names.first.inner_text() and "depth=1000]" in names.last.inner_text()
    table.get_by_role("button", name="submit").click()
    assert "depth=1000]" in names.first.inner_text()
    for _ in range(2):
        table.get_by_role("button", name="vs floor").click()
        assert names.last.inner_text().startswith("floor[")
    table.get_by_role("button", name="name").click()
    assert "scheduler_bypass=on" in names.last.inner_text()
    assert names.last.inner_text().startswith("kernel[no_handler=on")


def test_the_page_and_its_charts_follow_the_system_theme_and_the_button(visit):
    tab = visit("run")

    def colours():
        page = tab.locator("body").evaluate("e => getComputedStyle(e).backgroundColor")
        return page, tab.locator("svg text").first.evaluate("e => getComputedStyle(e).fill")

    tab.emulate_media(color_scheme="light")
    light = colours()
    tab.emulate_media(color_scheme="dark")
    assert not set(colours()) & set(light)
    tab.locator("#theme").click()
    assert colours() == light


def test_a_phone_needs_no_sideways_scrolling_of_the_page(visit):
    tab = visit("run")
    tab.set_viewport_size({"width": 390, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
