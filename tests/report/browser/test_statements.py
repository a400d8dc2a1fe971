"""What a page says must be true of its data."""

import re

import pytest

from tests.report.browser.pages import box, centre, column, drawn, kept, tooltip_of
from tests.support import cli

desktop = pytest.mark.parametrize("screen", ["desktop", "firefox"])


def spaced(text):
    return " ".join(text.split())


@desktop
def test_a_noisy_order_is_not_said_to_differ_and_the_saving_names_its_source(visit):
    tab = visit("one noisy order")
    headline = "The direct path saves 9% of a submission's time on an in-order queue"
    assert tab.locator("h1").inner_text() == headline
    assert "from paired batches" in tab.locator(".tile").first.inner_text()
    assert "not the difference between two bars" in tab.locator("figcaption").first.inner_text()
    assert tab.locator(".tile", has_text="Through the scheduler").locator("strong").count() == 1


@desktop
def test_a_blocked_row_gets_no_scheduler_tile_and_every_chart_has_its_caveat(visit):
    tab = visit("blocked")
    assert tab.locator(".tile").count() and "scheduler" not in tab.locator(".tiles").inner_text()
    captions = tab.locator("figcaption").all_inner_texts()
    assert len(captions) == 5 and all("blocked: also waits." in each for each in captions)


def test_a_stacked_bars_tooltip_gives_the_segment_and_its_row_the_total(visit, screen):
    figure = drawn(visit("counts").locator("#instructions figure"))
    assert tooltip_of(figure.locator(".point").first, screen)[1:] == ["runtime (gated)", "1,180"]
    assert figure.locator(".value").first.inner_text() == "1,180 of 14,180"


def test_a_profiles_tiles_are_shares_of_time_and_a_tooltip_gives_its_segment(visit, screen):
    tab = visit("profile")
    shares = [tile.locator("> *").all_inner_texts() for tile in tab.locator(".tile").all()]
    assert shares[:2] == [["submitting", "5.0%", "100.0 ms"], ["waiting", "45%", "900.0 ms"]]
    figure = drawn(tab.locator("#lines figure"))
    assert tooltip_of(figure.locator(".point").last, screen)[1:3] == ["waiting", "900.0 ms"]
    assert figure.locator(".value").inner_text() == "1.00 s"


@pytest.mark.device
def test_a_saved_profile_has_the_page_that_says_what_the_terminal_said(visit, folder):
    tab = visit("solver")
    terminal = spaced((folder / "solver/terminal.txt").read_text())
    said = tab.locator("h1, .finding, #what-to-change dd").all_inner_texts()
    assert len(said) > 2 and all(spaced(each) in terminal for each in said)
    table = tab.locator("#lines .table")
    assert kept(table, "cg.py:26") == ["cg.py:26 in solve"]
    figures = table.locator("td.number").all_text_contents()
    assert spaced(" ".join([*figures, "cg.py:26"])) in terminal
    table = tab.locator("#call-sites .table")
    assert kept(table, "cg.py:26 scheduler") and "host task" in column(table, "cause")


@pytest.mark.device
def test_the_profile_of_a_program_that_failed_keeps_its_counts(visit):
    tab = visit("failed profile")
    assert tab.locator(".finding").first.inner_text().startswith("It made 20 submissions")
    assert tab.locator(".warning").first.inner_text() == "The program ended with status 3."


def test_two_profiles_give_both_commands_whole_counts_and_the_answer_before_the_caveats(visit):
    tab = visit("two profiles")
    assert tab.locator(".context").inner_text() == "./solver → ./solver --new"
    finding = tab.locator(".finding").first
    assert "+100 submissions" in finding.inner_text()
    assert box(finding)["bottom"] <= box(tab.locator(".warning").first)["top"]
    assert not re.search(r"\d\.00\b", tab.locator("main").text_content())


@pytest.mark.device
def test_real_profiles_give_plain_figures_and_the_chart_says_what_it_leaves_out(visit):
    tab = visit("grown copies")
    assert re.search(" 64 0 0 → .* 16000000 5 0", tab.locator(".context").inner_text())
    table = tab.locator("#verdicts .table")
    kept(table, "slower")
    assert column(table, "ratio") == ["250,000"]
    assert column(table, "head") == ["320,000,000 B", "5"]
    assert not re.search(r"copied_bytes|\de\+", tab.locator("#verdicts").text_content())
    assert "Showing 2 of 4 rows" in tab.locator("#verdicts figcaption").inner_text()


def test_a_row_that_only_a_guard_failed_does_not_give_its_fall_as_the_cause(visit):
    tab = visit("guarded")
    finding = tab.locator(".finding").inner_text()
    assert finding.endswith("slower; allocations per submission rose from 1 to 2.")
    assert spaced(tab.locator("#verdicts .value").inner_text()) == "-6.0% failed by a guard"


def test_an_unclear_saving_is_called_so_and_an_interval_that_is_cut_has_an_arrowhead(visit, screen):
    tab = visit("wide savings")
    figure = drawn(tab.locator("figure", has_text="Does the saving hold?"))
    assert [*map(spaced, figure.locator(".value").all_inner_texts())] == ["-9.1%", "unclear"]
    _, wild, *arrowheads = figure.locator(".point").all()
    assert "+20.3% [-65.5%, +319.5%]" in tooltip_of(wild, screen)
    whisker = box(figure.locator(".xerror").last)
    ends = [box(arrowheads[0])["left"], box(arrowheads[1])["right"]]
    assert ends == pytest.approx([whisker["left"], whisker["right"]], abs=3)
    assert centre(arrowheads[0])[1] == pytest.approx(centre(wild)[1], abs=1)
    assert column(tab.locator("#all-rows .table"), "saves")[1:] == ["unclear"]


@desktop
@pytest.mark.parametrize("page", ["timed pair", "busy difference", "undecided", "pair"])
def test_a_pair_has_the_notes_and_guards_of_the_text_and_no_others(visit, folder, page):
    tab = visit(page)
    text = spaced(cli("compare", folder / page / "0.json", folder / page / "1.json").stdout)
    remarks = tab.locator(".warning, #verdicts td:first-child small:not(.label), #verdicts > .note")
    assert [each for each in remarks.all_inner_texts() if spaced(each) not in text] == []
    assert not any("But" in each for each in tab.locator(".finding").all_inner_texts())


@desktop
def test_inconclusive_rows_are_in_order_of_size(visit):
    table = visit("undecided").locator("#verdicts .table")
    kept(table, "inconclusive")
    assert column(table, "ratio [95% interval]") == ["1.300", "1.200", "1.100", "1.050"]
