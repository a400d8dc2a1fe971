"""Headless browsers, for the README's chart, the report's benchmark and the browser tests."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, Playwright, ViewportSize, sync_playwright

DESKTOP: ViewportSize = {"width": 1280, "height": 800}
TABLET: ViewportSize = {"width": 900, "height": 800}
PHONE: ViewportSize = {"width": 390, "height": 800}
_PROGRAMS = {
    # The whole browser stops drawing frames in about one headless tab of 400.
    "chromium": ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}


def find(name: str) -> str | None:
    return next(filter(None, map(shutil.which, _PROGRAMS[name])), None)


def launch(driver: Playwright, name: str) -> Browser:
    if (path := find(name)) is None:
        sys.exit(f"this needs a browser, and none of {', '.join(_PROGRAMS[name])} is on PATH")
    if name == "firefox":
        # This channel drives a stock Firefox, where the default needs Playwright's own build.
        # It never sees the end of going back to a page that Firefox has kept in memory.
        settings: dict[str, str | float | bool] = {"browser.sessionhistory.max_total_viewers": 0}
        return driver.firefox.launch(
            channel="moz-firefox", executable_path=path, firefox_user_prefs=settings
        )
    return driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as driver:
        yield launch(driver, "chromium")


def watch(tab: Page, folder: Path) -> list[str]:
    """A list that gathers every console message, error, dialog and request beyond `folder`."""
    events: list[str] = []
    own = folder.as_uri()
    tab.on("request", lambda sent: None if sent.url.startswith(own) else events.append(sent.url))
    tab.on("console", lambda message: events.append(message.text))
    tab.on("pageerror", lambda error: events.append(str(error)))
    tab.on("dialog", lambda dialog: events.append(dialog.message))
    tab.on("dialog", lambda dialog: dialog.dismiss())
    return events


def draw_every_plot(tab: Page) -> None:
    """Scrolls past them all, since each is drawn as it comes into view."""
    tab.evaluate(
        """async () => {
          for (const plot of document.querySelectorAll("figure:not([hidden]) .plot")) {
            plot.scrollIntoView();
            for (let frame = 0; !plot.querySelector("svg"); frame++) {
              if (frame > 2000) throw new Error("a plot was not drawn");
              await new Promise(requestAnimationFrame);
            }
          }
        }"""
    )
