import pytest

from tests.report.browser.pages import (
    SPIKY,
    box,
    centre,
    column,
    commit_of,
    drawn,
    kept,
    names,
    tooltip_of,
)


def ticks(figure, axis):
    return figure.locator(f".{axis}tick text").all_text_contents()


def days_shown(figure):
    ends = "plot => plot.layout.xaxis.range.map(end => Date.parse(end.slice(0, 10)) / 864e5)"
    first, last = figure.locator(".plot").evaluate(ends)
    return last - first


def test_a_run_far_off_the_level_is_drawn_at_its_value_and_tells_it(visit, screen):
    figure = drawn(visit("history").locator("figure").first)
    last = figure.locator(".point").last
    assert tooltip_of(last, screen)[:3] == ["2026-04-27 02:30", "119.0 us", "c19"]
    assert centre(last)[1] < centre(figure.locator(".ytick", has_text="100"))[1]
    assert "Newest: 119.0 us on 2026-04-27" in figure.locator("figcaption").inner_text()
    assert all("Apr" in tick for tick in ticks(figure, "x")) and len(ticks(figure, "x")) > 1

    figure.locator("summary").click()
    figure.locator("tbody tr").first.wait_for()
    assert len(names(figure)) == 20 and column(figure, "commit")[0] == "c19"
    figure.get_by_role("button", name="value").click()
    assert column(figure, "value")[::19] == ["20.0 us", "119.0 us"]


def drag_across(figure):
    """A box that narrows both axes."""
    x, y = centre(figure.locator(".nsewdrag"))
    figure.page.mouse.move(x - 50, y - 30)
    figure.page.mouse.down()
    figure.page.mouse.move(x + 50, y + 30, steps=3)
    figure.page.mouse.up()
    figure.page.wait_for_url("**.y=*")


def test_a_timeline_zooms_and_resets(visit, screen):
    figure = drawn(visit("history").locator("figure").first)
    whole = days_shown(figure)
    if screen != "phone":
        drag_across(figure)
        assert days_shown(figure) < whole / 2
        for _ in range(10):  # On a busy machine, the two clicks may come too far apart.
            figure.page.mouse.dblclick(*centre(figure.locator(".nsewdrag")), delay=30)
            if days_shown(figure) == whole:
                break
        assert "?" not in figure.page.evaluate("location.hash")
    figure.get_by_role("button", name="Zoom in").click()
    assert days_shown(figure) == pytest.approx(whole / 2, abs=1)
    figure.get_by_role("button", name="Skip outliers").click()
    assert "100" not in ticks(figure, "y")
    figure.get_by_role("button", name="Reset").click()
    assert days_shown(figure) == whole and "100" in ticks(figure, "y")


def test_a_zoom_is_in_the_address_and_zooming_out_shows_every_run_again(visit, new_tab, screen):
    figure = drawn(visit("history").locator("figure").first)
    whole = days_shown(figure), ticks(figure, "y")
    if screen == "phone":
        for name in ("Zoom in", "Skip outliers"):
            figure.get_by_role("button", name=name).click()
    else:
        drag_across(figure)
    zoomed = days_shown(figure), ticks(figure, "y")
    assert zoomed[0] < whole[0] and zoomed[1] != whole[1]

    copy = new_tab()
    copy.goto(figure.page.url)
    figure = drawn(copy.locator("figure").first, ".ytick")
    assert (days_shown(figure), ticks(figure, "y")) == zoomed
    for _ in range(4):
        figure.get_by_role("button", name="Zoom out").click()
    assert (days_shown(figure), ticks(figure, "y")) == whole


def test_a_range_that_is_none_is_ignored(visit):
    figure = drawn(visit("history").locator("figure").first)
    key, whole = figure.get_attribute("id"), days_shown(figure)
    visit("elsewhere")
    visit("history", f"#{key}?{key}.x=soon&{key}.x=2026-04-10&{key}.y=1")
    assert days_shown(drawn(figure)) == whole


def test_the_filter_finds_any_run_by_its_date_or_commit(visit):
    section = visit("many steps").locator("#timelines")
    drawn(section.locator("figure").first)
    found = section.locator("figure").first.locator(".found")
    for query, date in (
        ("2026-04-19", "2026-04-19"),
        ("11abcde", "2026-04-19"),
        (commit_of(11), "2026-04-19"),
        (commit_of(33)[:7], "2026-05-11"),
    ):
        assert kept(section, "") == ["stairs", "flat"] and not found.inner_text()
        assert kept(section, query) == ["stairs", "flat"] and found.inner_text().startswith(date)
    assert kept(section, "2026-04-18 slower") == ["stairs"] and "slower on" in found.inner_text()
    assert kept(section, "2027-04-18") == []


def test_each_series_has_a_link_even_past_those_shown_at_first(visit):
    tab = visit("history")
    assert tab.locator("figure:visible").count() < tab.locator("figure").count()
    link = tab.locator("#all-series td a").last
    name, anchor = link.inner_text(), link.get_attribute("href")
    assert tab.locator(anchor).is_hidden()
    link.click()
    tab.locator(f"{anchor} .point").first.wait_for(state="attached")
    visit("elsewhere")
    figure = visit("history", anchor).locator(anchor)
    assert figure.locator("h3").inner_text() == name and 0 <= box(figure)["top"] < 200

    tab.locator("#timelines > .tools input").fill("completion")
    assert {*tab.locator("figure:visible h3").all_inner_texts()} == {SPIKY}


def test_intels_history_is_found_by_a_hash_of_digits(visit):
    section = visit("intel history").locator("#timelines")
    drawn(section.locator("figure").first)
    assert kept(section, "5261637")
    assert all(
        "5261637" in each for each in section.locator("figcaption:visible").all_inner_texts()
    )


def test_intels_last_run_shows_its_119_microseconds(visit, screen):
    tab = visit("intel history")
    title = tab.get_by_role("heading", name=f"api_overhead_benchmark_sycl {SPIKY}", exact=True)
    figure = drawn(tab.locator("figure", has=title))
    assert tooltip_of(figure.locator(".point").last, screen)[1] == "119.0 us"


def test_a_constant_count_has_whole_ticks_and_no_run_is_cut_by_the_edge(visit):
    figure = drawn(visit("steady profiles").locator("figure", has_text="all sites").first)
    assert figure.locator(".ytick text:visible").all_text_contents() == ["12"]
    low, high = figure.locator(".plot").evaluate("plot => plot.layout.xaxis.range")
    dates = figure.locator(".plot").evaluate("plot => plot.data[0].x")
    assert low < min(dates) < max(dates) < high
