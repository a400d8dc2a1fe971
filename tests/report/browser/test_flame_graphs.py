import pytest

from tests.report.browser.pages import GROWTH, NARROW, box, column, drawn, kept, names, titles

WORST = "kernel · out-of-order · direct, bypass · no event: slower"
SCHEDULED = "kernel · in-order · handler, scheduler · no event: slower"


def frames(figure):
    """The labels that are drawn."""
    return list(filter(None, figure.locator("text.slicetext").all_text_contents()))


def test_the_worst_row_opens_first_and_a_function_that_only_moved_is_no_growth(visit):
    section = visit("moved functions").locator("#where-it-changed")
    assert titles(section) == [WORST]
    figure = drawn(section.locator("figure").first, ".slice")
    assert sorted(frames(figure)) == [
        f"+{GROWTH} KernelData::validate",
        f"instructions 1,909 → 1,939 (+{GROWTH})",
        "submit",
    ]
    assert figure.locator(".zoom button").all_text_contents() == ["Reset", f"+{GROWTH} {NARROW}"]


def test_a_button_zooms_to_its_function_until_a_reset(visit):
    figure = drawn(visit("moved functions").locator("#where-it-changed figure").first, ".slice")
    whole = frames(figure)
    figure.get_by_role("button", name="validate").click()
    assert sorted(frames(figure)) == [f"+{GROWTH} KernelData::validate", "submit"]
    figure.get_by_role("button", name="Reset").click()
    assert sorted(frames(figure)) == sorted(whole)


def test_the_filter_finds_charts_by_their_labels_and_then_by_function(visit):
    tab = visit("moved functions")
    section = tab.locator("#flame-graphs-head")
    (name, *_) = names(tab.locator("#verdicts .table"))
    assert kept(section, name) == kept(section, "out of order") == [WORST.removesuffix(": slower")]
    # Every row calls detail::Scheduler::isAlive.
    assert kept(section, "scheduler") == [SCHEDULED.removesuffix(": slower")]
    assert section.locator(".more").is_hidden()
    assert kept(section, "in-order direct KernelData::validate") == []
    assert kept(section, "out-of-order validate") == [WORST.removesuffix(": slower")]
    assert section.locator("figcaption p:visible").inner_text().startswith(f"{NARROW}: {GROWTH}")
    assert len(kept(section, "in-order")) == 1
    assert section.locator("> .tools output").inner_text() == "3 of 4"


def test_the_function_that_grew_most_is_darkest_and_named_and_only_changes_are_tinted(visit):
    section = visit("busy difference").locator("#where-it-changed")
    figure = drawn(section.locator("figure").first, ".slice")
    look = "s => [s.textContent, s.firstChild.style.fill, s.firstChild.style.fillOpacity]"
    slices = [each.evaluate(look) for each in figure.locator(".slice").all()]
    grey = next(fill for label, fill, _ in slices if label == "submit")
    tinted = sorted((opacity, label) for label, fill, opacity in slices if fill != grey)
    assert tinted[-1][1] == "+40 grower" and len(tinted) == len(slices) - 2
    assert not any(label.startswith(("0x", "steady")) for label, *_ in slices)


def test_a_row_that_failed_by_a_guard_draws_that_count_and_no_metric_is_shown_raw(visit):
    tab = visit("busy difference")
    tab.get_by_role("button", name="Show 1 more").first.click()
    figure = drawn(tab.locator("#where-it-changed figure").last, ".slice")
    assert sorted(frames(figure)) == ["+1 submit", "allocations 1 → 2 (+1)"]
    text = tab.locator("main").text_content()
    assert "runtime_libc" not in text and "+1 allocations" not in text
    assert "the runtime's instructions in libc" in text and "+1 allocation by" in text


def test_show_more_adds_every_chart_of_a_short_section(visit):
    section = visit("moved functions").locator("#flame-graphs-head")
    section.get_by_role("button", name="Show 3 more").click()
    assert len(titles(section)) == 4 and section.locator(".more").is_hidden()


@pytest.mark.parametrize("screen", ["desktop"])
def test_each_verdict_links_to_its_own_graph(visit):
    tab = visit("moved functions")
    rows = tab.locator("#verdicts tbody tr").all()
    assert len(rows) == 4
    for row in rows:
        figure = tab.locator(row.locator("a").get_attribute("href"))
        assert row.locator("small").first.text_content() in figure.locator("h3 a").text_content()


def test_an_address_leads_to_the_table_that_was_filtered_after_a_chart_was_seen(visit, new_tab):
    tab = visit("moved functions")
    table = tab.locator("#verdicts .table")
    table.locator("a").last.click()
    table.scroll_into_view_if_needed()
    found = kept(table, "handler")
    copy = new_tab()
    copy.goto(tab.url)
    table = copy.locator("#verdicts .table")
    assert names(table) == found and 0 <= box(table)["top"] < 200


def test_a_copied_address_opens_the_same_view_in_a_new_context(visit, new_tab):
    tab = visit("moved functions")
    table = tab.locator("#verdicts .table")
    table.locator(".kinds [value=slower]").click()
    for _ in range(2):
        table.get_by_role("button", name="head", exact=False).click()
    found = kept(table, 'handler "in-order" ?&#')
    assert column(table, "head") == ["9,999 instr", "1,939 instr"]
    anchor = table.locator("a").first.get_attribute("href")
    table.locator("a").first.click()
    figure = drawn(tab.locator(anchor), ".slice")
    figure.get_by_role("button", name="validate").click()
    figure.locator("summary").click()
    assert kept(figure.locator(".table"), "enqueue") == ["enqueue"]

    copy = new_tab()
    copy.goto(tab.url)
    table, chosen = copy.locator("#verdicts .table"), copy.locator(anchor)
    assert chosen.locator("h3 a").text_content() == SCHEDULED and 0 <= box(chosen)["top"] < 200
    assert frames(drawn(chosen, ".slice")) == frames(figure) and names(chosen) == ["enqueue"]
    assert names(table) == found and table.locator("input").input_value().endswith("?&#")
    assert table.locator("[aria-sort=descending]").text_content() == "head"
    assert table.locator("[aria-pressed=true]").get_attribute("value") == "slower"
