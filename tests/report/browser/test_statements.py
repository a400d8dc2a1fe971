"""What a run's page says must be true of its data."""

import pytest

from tests.report.browser.pages import drawn, tooltip_of

desktop = pytest.mark.parametrize("screen", ["desktop"])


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
