import pytest

from tests.report.browser.pages import LONG_NAMES, NARROW, box, column, drawn, kept, names

SHORTEST = LONG_NAMES[-1]


def is_dark(element, paint):
    colour = element.evaluate(f"element => getComputedStyle(element).{paint}")
    return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) < 384


def test_the_filter_matches_the_pages_own_words(visit):
    table = visit("flags").locator("#all-rows .table")
    every = names(table)
    for query, *settings in (
        ("out-of-order", "in_order=off"),
        ("out of order", "in_order=off"),
        ("In Order handler", "in_order=on", "no_handler=off"),
        ("handler", "no_handler=off"),
        ("Scheduler", "scheduler_bypass=off"),
        ("no handler", "no_handler=on"),
        ("scheduler bypass in order", "scheduler_bypass=on", "in_order=on"),
        ("direct no event", "no_handler=on", "events=off"),
        ("no_handler=on in-order", "no_handler=on", "in_order=on"),
        ('"kernel · in-order"', "kernel", "in_order=on"),
    ):
        wanted = [name for name in every if all(each in name for each in settings)]
        assert wanted and sorted(kept(table, query)) == sorted(wanted), query
        assert table.locator("output").inner_text() == f"{len(wanted)} of {len(every)}"
    assert kept(table, "") == every


def test_the_filter_takes_a_number_a_setting_or_a_route_whole(visit):
    table = visit("blocked").locator("#all-rows .table")
    every = names(table)
    assert kept(table, "depth=10") == [name for name in every if name.endswith("depth=10]")]
    assert kept(table, "depth=10*") == every == kept(table, "block")
    assert kept(table, every[1]) == every[1:2]

    table = visit("calls").locator("#all-rows .table")
    (name,) = kept(table, "call=submit")
    assert name.endswith("call=submit]") and len(kept(table, "submit")) == 2

    table = visit("one noisy order").locator("#all-rows .table")
    assert "never meets the scheduler" in table.inner_text()
    (name,) = kept(table, "scheduler")
    assert "scheduler_bypass=off" in name


@pytest.mark.parametrize(
    ("page", "section", "query", "count"),
    [
        ("calls", "all-rows", "accessor", 1),
        ("two profiles", "verdicts", "cg.py:26", 1),
        ("two profiles", "verdicts", "cg.py:30", 1),
        ("two profiles", "verdicts", "cg.py:2", 0),
        ("pair", "verdicts", "900 GB/s", 1),
    ],
)
def test_the_filter_searches_all_that_a_row_shows(visit, page, section, query, count):
    assert len(kept(visit(page).locator(f"#{section} .table"), query)) == count


def test_the_filter_finds_the_verdicts_that_a_function_explains(visit):
    table = visit("moved functions").locator("#verdicts .table")
    assert len(kept(table, NARROW)) == 3 and {*column(table, "verdict")} == {"slower"}
    assert len(kept(table, "out of order validate")) == 1


def test_a_route_that_no_row_took_does_not_match_a_function_of_that_name(visit):
    table = visit("no scheduler row").locator("#verdicts .table")
    assert len(kept(table, "submit_kernel_scheduler_bypass")) == 1
    assert kept(table, "scheduler") == []


@pytest.mark.parametrize("page", ["pair", "intel pair"])
def test_a_pasted_name_comes_first_whatever_the_order(visit, page):
    table = visit(page).locator("#verdicts .table")
    found = kept(table, f" {SHORTEST} ")
    assert found[0] == SHORTEST and len(found) > 1
    assert not any("out of order" in name for name in found)
    for _ in range(2):
        table.get_by_role("button", name="ratio").click()
        assert names(table)[0] == SHORTEST


def test_verdicts_filter_by_kind_and_mixed_units_sort_within_a_unit(visit):
    table = visit("pair").locator("#verdicts .table")
    table.get_by_role("button", name="head", exact=True).click()
    rising = column(table, "head")
    assert rising[:2] == ["3 GB/s", "900 GB/s"] and rising[-1] == "20.0 s"
    table.get_by_role("button", name="head", exact=False).first.click()
    assert column(table, "head")[:3] == ["900 GB/s", "3 GB/s", "20.0 s"]
    for kind, left in (("slower", {"slower"}), ("same", {"slower", "same"}), ("slower", {"same"})):
        table.locator(f".kinds [value={kind}]").click()
        assert {*column(table, "verdict")} == left


def test_empty_cells_sort_last_in_both_directions(visit):
    table = visit("flags").locator("#all-rows .table")
    for _ in range(2):
        table.get_by_role("button", name="vs floor").click()
        assert all(name.startswith("floor[") for name in names(table)[-2:])


def test_filters_and_the_theme_outlast_leaving_and_reloading(visit):
    tab = visit("pair")
    table = tab.locator("#verdicts .table")
    assert not is_dark(tab.locator("body"), "backgroundColor")
    tab.locator("#theme").click()
    table.locator(".kinds [value=slower]").click()
    table.get_by_role("button", name="name").click()
    found = kept(table, "events")
    assert len(found) == 4
    visit("elsewhere")
    for come_back in (tab.get_by_role("button", name="Back").click, tab.reload):
        come_back()
        table.locator("output", has_text="4 of 11").wait_for()
        assert table.locator("input").input_value() == "events" and names(table) == found
        assert table.locator("[aria-pressed=true]").get_attribute("value") == "slower"
        assert is_dark(tab.locator("body"), "backgroundColor")


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_dark_page_prints_dark_text_and_every_chart(visit):
    tab = visit("counts")
    tab.set_viewport_size({**tab.viewport_size, "height": 300})  # Most charts stay out of view.
    tick = drawn(tab.locator("figure").first).locator(".xtick text").first
    texts = ((tab.locator("h1"), "color"), (tab.locator("td").first, "color"), (tick, "fill"))
    for system in ("dark", "light"):
        tab.emulate_media(media="screen", color_scheme=system)
        if system == "light":
            tab.locator("#theme").click()
        assert not any(is_dark(*text) for text in texts)
        tab.emulate_media(media="print")
        assert all(is_dark(*text) for text in texts)
    tab.emulate_media(media="null")
    undrawn = tab.locator("figure:not([hidden]) .plot:not(:has(svg))")
    assert undrawn.count()
    assert tab.pdf().startswith(b"%PDF") and not undrawn.count()


@pytest.mark.parametrize("page", ["pair", "history"])
def test_a_driver_that_changed_with_the_commit_is_on_the_first_screen(visit, page):
    tab = visit(page)
    assert box(tab.locator(".warning", has_text="The driver").first)["bottom"] < 800
