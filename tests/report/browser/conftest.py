"""Each test runs in Chromium at both widths, and one marked `firefox` in Firefox too.

A test that has a parameter `screen` of its own runs on those screens instead.
"""

from functools import cache

import pytest
from playwright.sync_api import sync_playwright

from sycl_bench.report.html.page import render
from tests.report.browser.pages import PAGES, without_charts
from tools import browser


def pytest_generate_tests(metafunc):
    if any(mark.args[0] == "screen" for mark in metafunc.definition.iter_markers("parametrize")):
        return
    screens = ["desktop", "phone"]
    if metafunc.definition.get_closest_marker("firefox"):
        screens.append("firefox")
    metafunc.parametrize("screen", screens)


@pytest.fixture(scope="module")
def browsers():
    with sync_playwright() as driver:
        yield cache(lambda name: browser.launch(driver, name))


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    # A click may leave the page. `evaluate` fails when the page is gone before it has answered.
    back = '<button onclick="history.back()">Back</button>'
    (folder / "elsewhere.html").write_text(f'<!doctype html><meta charset="utf-8">{back}')
    return folder


@pytest.fixture
def new_tab(browsers, folder, screen):
    """Each has its own context. A request, console message, error or dialog fails the test."""
    name = "firefox" if screen == "firefox" else "chromium"
    if not browser.find(name):
        pytest.skip(f"no {name} on PATH")
    options = {"viewport": browser.TABLET if screen == "tablet" else browser.DESKTOP}
    if screen == "phone":
        options = {"viewport": browser.PHONE, "is_mobile": True, "has_touch": True}
    opened = []

    def new_tab():
        tab = browsers(name).new_context(**options).new_page()
        opened.append((tab, browser.watch(tab, folder)))
        return tab

    yield new_tab
    for tab, _ in opened:
        tab.context.close()
    assert [event for _, events in opened for event in events] == []


@pytest.fixture
def visit(new_tab, folder):
    """Opens one of `PAGES`."""
    tab = new_tab()

    def visit(page, anchor="", charts=True):
        path = folder / (f"{page}.html" if charts else f"{page} tables.html")
        if not path.exists():
            content = PAGES[page]()
            path.write_text(render(content if charts else without_charts(content)), "utf-8")
        tab.goto(path.as_uri() + anchor)
        return tab

    return visit
