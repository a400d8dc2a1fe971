import pytest
from playwright.sync_api import expect

from tests.report.browser.pages import (
    HOSTILE_UNIT,
    LONG_NAMES,
    SCHEDULER_FUNCTIONS,
    box,
    centre,
    column,
    drawn,
    names,
    tooltip_of,
)
from tests.report.html_runs import HOSTILE
from tools.browser import PHONE, draw_every_plot

ILLEGIBLE = """() => {
  const found = [], seen = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode, parent = text.parentElement, range = new Range();
    if (!text.data.trim() || !parent.closest("nav, main")) continue;
    if (!parent.checkVisibility({ visibilityProperty: true })) continue;
    if (parseFloat(getComputedStyle(parent).fontSize) < 12) found.push(`small: ${text.data}`);
    range.selectNode(text);
    const frame = parent.closest("svg.main-svg, .scroll, .card, body");
    const edges = frame.getBoundingClientRect();
    const scrolls = frame.matches(".scroll");
    for (const box of range.getClientRects()) {
      const beside = box.left < edges.left - 1 || box.right > edges.right + 1;
      const beyond = box.top < edges.top - 3 || box.bottom > edges.bottom + 3;
      if (beside || (beyond && !scrolls)) found.push(`clipped: ${text.data}`);
      if (beyond) continue;
      // A line's box is taller than its letters.
      const touches = ([other, { left, right, top, bottom }]) => other !== text &&
        box.left + 1 < right && left + 1 < box.right &&
        box.top + 3 < bottom && top + 3 < box.bottom;
      const [other] = seen.find(touches) ?? [];
      if (other) found.push(`overlap: ${text.data} and ${other.data}`);
      seen.push([text, box]);
    }
  }
  return found;
}"""


def number(text):
    return float(text.replace(",", ""))


@pytest.mark.parametrize("screen", ["phone", "tablet", "desktop"])
@pytest.mark.parametrize(
    "page",
    [
        "everything",
        "flags",
        "blocked",
        "moved functions",
        "pair",
        "profile",
        "wide savings",
        "hostile history",
    ],
)
def test_no_label_is_small_clipped_or_overlapped(visit, page):
    tab = visit(page)
    draw_every_plot(tab)
    tab.evaluate("scrollTo(0, 0)")
    assert tab.evaluate("document.documentElement.scrollWidth") == tab.viewport_size["width"]
    assert tab.evaluate(ILLEGIBLE) == []
    assert tab.locator(".links a:visible").count() == tab.locator("h2").count()


@pytest.mark.parametrize("screen", ["phone", "firefox"])
@pytest.mark.parametrize("page", ["everything", "history"])
def test_turning_a_phone_upright_leaves_the_page_as_wide_as_the_screen(visit, page):
    tab = visit(page)
    tab.set_viewport_size({"width": PHONE["height"], "height": PHONE["width"]})
    draw_every_plot(tab)
    tab.evaluate("scrollTo(0, 0)")
    tab.set_viewport_size(PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    plot = tab.locator("figure:visible .plot").last
    plot.scroll_into_view_if_needed()
    expect(plot.locator("svg").first).to_have_attribute("width", str(round(box(plot)["width"])))


@pytest.mark.parametrize("screen", ["phone"])
def test_turning_a_phone_upright_keeps_the_readers_place(visit):
    """Chromium follows what is at the top of the screen, so that must not be a sticky bar."""
    tab = visit("history")
    tab.set_viewport_size({"width": PHONE["height"], "height": PHONE["width"]})
    figure = drawn(tab.locator("figure:visible").nth(4))
    figure.evaluate("figure => figure.scrollIntoView()")
    tab.set_viewport_size(PHONE)
    tab.evaluate("new Promise(requestAnimationFrame)")
    expect(figure).to_be_in_viewport()


def test_a_wide_interval_leaves_its_label_clear_and_each_bar_is_on_its_row(visit):
    panel = drawn(visit("flags").locator("figure").first.locator(".panel").last)
    assert panel.locator("h4").inner_text() == "Out-of-order queue"
    whiskers = [box(each) for each in panel.locator(".xerror").all()]
    assert max(each["width"] for each in whiskers) > 0.8 * box(panel.locator(".nsewdrag"))["width"]
    for label in map(box, panel.locator(".value").all()):
        assert label["right"] <= box(panel)["right"] + 1
        for each in whiskers:
            assert (
                each["right"] <= label["left"] or not label["top"] < each["top"] < label["bottom"]
            )
    bars = sorted(centre(bar)[1] for bar in panel.locator(".bars .point").all())
    assert bars == pytest.approx([centre(t)[1] for t in panel.locator(".track").all()], abs=1.5)


@pytest.mark.parametrize(("page", "count"), [("pair", len(LONG_NAMES) + 3), ("intel pair", 50)])
def test_what_changed_gives_each_row_its_whole_name(visit, page, count):
    tab = visit(page)
    labels = tab.locator("#verdicts .name")
    texts = labels.all_inner_texts()
    assert len({*texts}) == count and {*texts} <= {*names(tab.locator("#verdicts .table"))}
    assert labels.evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")


def test_the_bars_by_function_add_up_and_the_table_has_every_function(visit):
    figure = drawn(visit("counts").locator("#by-function figure"))
    totals = {}
    for panel in figure.locator(".panel").all():
        route, total = panel.locator("h4").inner_text().split(": ")
        totals[route] = number(total)
        assert sum(map(number, filter(None, panel.locator(".value").all_inner_texts()))) == number(
            total
        )
        bars = drawn(panel).locator(".plot").evaluate("plot => plot.data.flatMap(trace => trace.x)")
        assert sum(bars) == number(total)
    assert totals["handler, bypass"] - totals["direct, bypass"] == 385
    assert "52 more in detail::Scheduler" in figure.locator(".name").all_text_contents()
    figure.locator("summary").click()
    assert {*SCHEDULER_FUNCTIONS, "handler::finalize", "detail::part0::call"} <= {*names(figure)}
    assert sum(map(number, column(figure, "extra in handler, bypass"))) == 385
    assert sum(map(number, column(figure, "handler, scheduler"))) == totals["handler, scheduler"]


def test_hostile_names_stay_text_in_charts_tooltips_and_tables(visit, screen):
    tab = visit("hostile pair")
    figure = drawn(tab.locator("figure").first)
    assert {*figure.locator(".name").all_inner_texts()} == {*HOSTILE}
    assert {tooltip_of(mark, screen)[0] for mark in figure.locator(".point").all()} == {*HOSTILE}
    assert {*names(tab.locator("#verdicts .table"))} == {*HOSTILE}
    assert tab.locator("img, #tooltip div *").count() == 0

    figure = drawn(visit("hostile history").locator("figure").first)
    assert {*tab.locator("figure h3").all_inner_texts()} == {*HOSTILE}
    assert tooltip_of(figure.locator(".point").last, screen)[2] == HOSTILE[2]
    assert figure.locator(".ytitle").text_content() == HOSTILE_UNIT
    figure.locator("summary").click()
    figure.locator("tbody tr").first.wait_for()
    assert {*column(figure, "commit")} == {HOSTILE[2]}
    assert tab.locator("img, svg a").count() == 0
