import json
from collections import Counter
from dataclasses import replace

import pytest

from sycl_bench.errors import UsageError
from sycl_bench.profiler.advice import Advised, advise
from sycl_bench.profiler.causes import Cause, CommandKind
from sycl_bench.profiler.log import Direction, Memory, Place
from sycl_bench.profiler.output.document import render_json
from sycl_bench.profiler.output.page import profile_page
from sycl_bench.profiler.output.saved import read_profile
from sycl_bench.profiler.output.tables import render_text
from sycl_bench.profiler.output.words import Summary
from sycl_bench.profiler.profile import Activity, Gap, HostCall, Origin, Problem, RestPart, Tally
from sycl_bench.report.html.page import render
from tests.saved_profiles import DIRECT, SCHEDULED, host_tasks, profile_of, site, waits
from tests.support import ROOT

SITES = (host_tasks(999, 100, python=7), site(DIRECT, None, 2999, 2, line=12))
PROFILE = profile_of(*SITES, calls=(waits(SITES[1].origin, 3, 0.25),))


def advised(profile):
    return Advised(profile, advise(profile, {}))


def page_of(found):
    return render(profile_page(found.profile, Summary.of(found)))


def said(profile, most=10, native=True):
    return " ".join(render_text(advised(profile), most, native).split())


def test_the_summary_gives_the_budget_then_the_advice_then_the_sites():
    text = said(PROFILE)
    parts = [
        "submitting 105.9 ms 5.3% waiting 250.0 ms 12%",
        "held up neither by submitting nor by the device: work outside SYCL takes 82% of the run",
        "4,000 submissions, 3,000 of them kernels, 3 waits",
        "1. Fuse the array operations at cg.py:7",
        "Estimated saving: 97.9 ms",
        "direct, bypass 3,000 6.00 ms 2.00 us 2.00 us",
        "handler, scheduler host task host task cg.py:7 in solve > _impl: add (line 1)",
        "wait: queue solver.cpp:12 in step",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_python_gets_a_row_for_each_line_without_the_librarys_functions():
    text = said(PROFILE, native=False)
    assert "0 0 1,000 0 99.9 ms 100.0 us 100.0 us cg.py:7 in solve x += y" in text
    assert "_impl" not in text


def test_a_line_with_a_lambda_is_one_row():
    launches = site(DIRECT, None, 1000, 2)
    in_lambda = Origin(replace(launches.origin.place, function="operator()"))
    (line,) = profile_of(launches, calls=(waits(in_lambda, 3, 0.1),)).by_line().values()
    assert (line.counts.kernels, line.counts.waits) == (1001, 3)


@pytest.mark.parametrize(
    ("each", "waited", "verdict"), [(900, 0.1, "by submitting"), (9, 1.5, "by the device")]
)
def test_the_verdict_names_what_holds_the_program_up(each, waited, verdict):
    launches = site(DIRECT, None, 1000, each)
    profile = profile_of(launches, calls=(waits(launches.origin, 1, waited),))
    assert f"is held up {verdict}:" in said(profile)
    assert "No change that sycl-bench knows would save 1% of the run" in said(profile)


def test_the_quantiles_show_what_the_mean_hides():
    tally = Tally(1000, 1.0, durations=Counter({1e-6: 980, 5e-2: 20}))
    assert (tally.quantile_seconds(0.5), tally.quantile_seconds(0.99)) == (1e-6, 5e-2)


def test_rows_that_are_left_out_are_counted():
    assert "and 1 more; --top" in said(PROFILE, most=1)


def test_a_site_with_two_causes_gives_the_share_of_the_commoner():
    causes = {Cause.UNKNOWN: Tally(1, 1), Cause.PENDING_HOST_TASK: Tally(999, 1)}
    mixed = replace(site(SCHEDULED, None, 1, 1), by_cause=causes)
    assert "pending host task (99%)" in said(profile_of(mixed))


@pytest.mark.parametrize("gap", Gap)
def test_a_problem_gives_no_count_in_any_format(gap):
    broken = advised(profile_of(problems=(Problem(gap, ("/lib/libsycl.so.9", "other")),)))
    assert json.loads(render_json(broken))["submissions"] is None
    for output in (render_text(broken, 10), page_of(broken)):
        assert "No count is given" in output and "submitted nothing" not in output


def test_a_process_that_outlives_the_program_makes_the_count_incomplete():
    outlived = replace(PROFILE, omissions=(Problem(Gap.OUTLIVED, ("daemon",)),))
    assert "The count may not be whole. daemon outlived" in said(outlived)
    assert json.loads(render_json(advised(outlived)))["complete"] is False


def test_the_json_keeps_every_key_of_its_frozen_sample():
    frozen = json.loads((ROOT / "tests/data/profile/sample.json").read_text())
    now = json.loads(render_json(advised(PROFILE)))
    assert frozen.keys() <= now.keys()
    for key in ("advice", "sites", "waits"):
        assert all(
            old.items() <= new.items() for old, new in zip(frozen[key], now[key], strict=True)
        )


def varied():
    """Two causes at one site, a helper with no debug information, and whatever else is saved."""
    causes = {Cause.UNKNOWN: Tally(1, 1), Cause.PENDING_HOST_TASK: SITES[0].tally}
    helper = Place("/lib/helper.so", "launch", address=0x2A, installed=True)
    origin = Origin(helper, caller=Place("/bin/caf\udce9", "main", address=0x10))
    mixed = replace(site(SCHEDULED, None, 1, 1), by_cause=causes, origin=origin)
    compiles = HostCall(origin, Activity.COMPILE, "build", Tally(1, 0.5))
    copy = site(DIRECT, None, 9, 3, CommandKind.COPY, line=30)
    copied = {None: replace(copy.tally, bytes=640)}
    copy = replace(copy, by_cause=copied, direction=Direction(Memory.HOST, Memory.DEVICE))
    facts = {"status": 3, "cpu_wait_seconds": 1.0, "rest": (RestPart("solve", "cg.py", 0.3),)}
    return profile_of(*SITES, mixed, copy, calls=(*PROFILE.calls, compiles), **facts)


@pytest.mark.parametrize(
    "profile",
    [PROFILE, varied(), profile_of(), profile_of(problems=(Problem(Gap.STRIPPED, ("a.so",)),))],
    ids=["usual", "varied", "empty", "problem"],
)
def test_a_saved_profile_has_the_page_of_the_run_itself(profile, tmp_path):
    found = advised(profile)
    (tmp_path / "p.json").write_text(render_json(found))
    assert profile_page(*read_profile(tmp_path / "p.json")) == profile_page(
        profile, Summary.of(found)
    )


@pytest.mark.parametrize("name", ["sample.json", "document_2.json", "document_3.json"])
def test_an_older_profile_has_a_page_with_its_own_count(name):
    path = ROOT / "tests/data/profile" / name
    page = profile_page(*read_profile(path))
    assert f"It made {json.loads(path.read_text())['submissions']:,} submissions" in render(page)


@pytest.mark.parametrize(
    "damage", [{"run_seconds": None}, {"host_seconds": 3}, {"advice": [{}]}, {"regions": [7]}]
)
def test_a_damaged_profile_is_refused_by_name(damage, tmp_path):
    document = json.loads(render_json(advised(PROFILE))) | damage
    (tmp_path / "p.json").write_text(json.dumps(document))
    with pytest.raises(UsageError, match=r"p\.json: "):
        read_profile(tmp_path / "p.json")


def test_names_from_the_program_stay_text():
    name = "<script>alert(1)&\x1b[2J"
    hostile = replace(
        SITES[0], origin=Origin(*[Place(name, name, name, 1, source=name)] * 2), kernel=name
    )
    found = advised(profile_of(hostile, command=(name,)))
    assert "\x1b" not in render_text(found, 10) + render_text(found, 10, native=True)
    page = page_of(found)
    assert "<script>alert" not in page and "&lt;script&gt;alert(1)" in page


@pytest.mark.parametrize(
    ("part", "options"),
    [
        ({}, "--skip or --region"),
        ({"region": "step"}, "--skip"),
        ({"skip": 5}, "a larger --skip or --region"),
    ],
)
def test_the_hint_on_compiling_names_no_option_that_was_given(part, options):
    seconds = PROFILE.host_seconds | {Activity.COMPILE: 1.0}
    profile = replace(PROFILE, host_seconds=seconds, part=replace(PROFILE.part, **part))
    assert f"To leave compiling out, give {options}." in said(profile)


@pytest.mark.parametrize(
    ("waited", "without_cpu", "warns"), [(1.5, 2, True), (1.5, 0, False), (0.1, 2, False)]
)
def test_long_waits_on_a_busy_machine_get_a_warning(waited, without_cpu, warns):
    calls = (waits(SITES[1].origin, 3, waited),)
    profile = profile_of(*SITES, calls=calls, cpu_wait_seconds=without_cpu)
    assert ("Load still lengthens waits" in said(profile)) is warns
