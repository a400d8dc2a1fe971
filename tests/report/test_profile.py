import json
from dataclasses import replace

import pytest

from sycl_bench.judge.advice import advise
from sycl_bench.model.profile import Advised, Cause, Gap, Origin, Place, Problem, Tally, Wait
from sycl_bench.report.html.page import render
from sycl_bench.report.html.profile_page import profile_page
from sycl_bench.report.profile.document import render_json
from sycl_bench.report.profile.text import render_text
from tests.saved_profiles import DIRECT, SCHEDULED, host_tasks, profile_of, site
from tests.support import ROOT

SITES = (host_tasks(999, 100, python=7), site(DIRECT, None, 2999, 2, line=12))
PROFILE = profile_of(*SITES, waits=(Wait(SITES[1].origin, "queue", 3, 0.25),))


def advised(profile):
    return Advised(profile, advise(profile, {}))


def said(profile, most=10):
    return " ".join(render_text(advised(profile), most).split())


def test_the_summary_gives_the_answer_then_the_advice_then_the_sites():
    text = said(PROFILE)
    parts = [
        "4,000 submissions took 105.9 ms: 5.3% of the run's 2.00 s",
        "2 first launches took 1.00 s, and waiting 250.0 ms",
        "direct, bypass 3,000 75%",
        "1. Fuse the array operations at cg.py:7",
        "Estimated saving: 97.9 ms",
        "cg.py:7 > _impl: add (line 1) host task handler, scheduler host task 1,000 99.9 ms",
        "solver: step (solver.cpp:12) queue 3 250.0 ms",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_the_pages_tiles_are_shares_of_time_as_its_headline_is():
    tiles = {tile.label: tile.figure for tile in profile_page(advised(PROFILE)).tiles}
    assert tiles == {"direct, bypass": "5.7%", "handler, scheduler": "94%"}


def test_sites_that_are_left_out_are_summed():
    assert "and 1 more, which took 6.00 ms" in said(PROFILE, most=1)


def test_a_site_with_two_causes_gives_the_share_of_the_commoner():
    causes = {Cause.UNKNOWN: Tally(1, 1), Cause.PENDING_HOST_TASK: Tally(999, 1)}
    mixed = replace(site(SCHEDULED, None, 1, 1), by_cause=causes)
    assert "pending host task (99%)" in said(profile_of(mixed))


@pytest.mark.parametrize("gap", Gap)
def test_a_problem_gives_no_count_in_any_format(gap):
    broken = advised(profile_of(problems=(Problem(gap, ("/lib/libsycl.so.9", "other")),)))
    assert json.loads(render_json(broken))["submissions"] is None
    for output in (render_text(broken, 10), render(profile_page(broken))):
        assert "No count is given" in output and "submitted nothing" not in output


def test_a_process_that_outlives_the_program_makes_the_count_incomplete():
    outlived = replace(PROFILE, still_running=1)
    assert "The count is not whole: 1 process outlived" in said(outlived)
    assert json.loads(render_json(advised(outlived)))["complete"] is False


def test_the_json_keeps_every_key_of_its_frozen_sample():
    frozen = json.loads((ROOT / "tests/data/profile/sample.json").read_text())
    now = json.loads(render_json(advised(PROFILE)))
    assert frozen.keys() <= now.keys()
    for key in ("sites", "waits"):
        assert all(
            old.items() <= new.items() for old, new in zip(frozen[key], now[key], strict=True)
        )


def test_names_from_the_program_stay_text():
    name = "<script>alert(1)&\x1b[2J"
    hostile = replace(SITES[0], origin=Origin(Place(name, name, name, 1), (name, 2)))
    found = advised(profile_of(hostile, command=(name,)))
    assert "\x1b" not in render_text(found, 10)
    page = render(profile_page(found))
    assert "<script>alert" not in page and "&lt;script&gt;alert(1)" in page
