"""Each test opens a page that `sycl-bench report` wrote, in Chromium at two widths and in Firefox.

A test that has a parameter `screen` of its own runs on those screens instead.
"""

from functools import cache

import pytest
from playwright.sync_api import sync_playwright

from tests.report.browser.pages import PAGES, saved
from tests.support import cli
from tools import browser


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("parametrize")
    if not any(mark.args[0] == "screen" for mark in marks):
        metafunc.parametrize("screen", ["desktop", "phone", "firefox"])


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

    def visit(page, anchor=""):
        path = folder / f"{page}.html"
        if not path.exists():
            inputs = folder / page
            inputs.mkdir(exist_ok=True)
            files = [saved(each, inputs / str(n)) for n, each in enumerate(PAGES[page](inputs))]
            cli("report", *files, "-o", path)
        tab.goto(path.as_uri() + anchor)
        return tab

    return visit
