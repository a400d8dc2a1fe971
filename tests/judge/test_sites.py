"""Saved profiles as results, judged by call site."""

import json
from dataclasses import replace

import pytest

import sycl_bench
from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy, RowRule
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import Verdict
from sycl_bench.profiler.advice import Advised
from sycl_bench.profiler.causes import Cause, CommandKind
from sycl_bench.profiler.log import Place
from sycl_bench.profiler.output.document import render_json
from sycl_bench.profiler.profile import Gap, Origin, Problem, Site, Tally
from sycl_bench.report.comparison_report import describe
from sycl_bench.results import Driver, metrics
from sycl_bench.results.formats.profile_json import parse
from tests.report.html_runs import plots
from tests.saved_profiles import DIRECT, DPNP, HANDLER, SCHEDULED, profile_of, waits
from tests.support import ROOT, cli, comparisons

MKL = "/env/lib/libmkl_sycl_blas.so.6"


def launch(count, function="step", line=10, route=DIRECT, cause=None, kernel="Scale"):
    place = Place("/bin/solver", function, "/src/solver.cpp", line, source="launch(q);")
    return Site(Origin(place), CommandKind.KERNEL, route, {cause: Tally(count)}, kernel=kernel)


def in_python(source, count, kind=CommandKind.HOST_TASK, library=DPNP):
    origin = Origin(Place(library, "add"), Place("", "step", "/src/heat.py", 7, source=source))
    return Site(origin, kind, SCHEDULED, {Cause.HOST_TASK: Tally(count)})


def document(*sites, **facts):
    return render_json(Advised(profile_of(*sites, **facts)))


def run(*sites, **facts):
    return parse(json.loads(document(*sites, **facts)))


def judged(base, head, **policy):
    """The status, and the remark of each row that does not pass. A side is a run or a list."""
    base, head = (side if isinstance(side, list) else [side] for side in (base, head))
    outcome = compare_runs(base, head, Policy(**policy))
    passing = (None, Verdict.SAME, Verdict.FASTER, Verdict.ACCEPTED)
    entries = describe(outcome).rows
    return outcome.exit_status, {e.name: e.reason for e in entries if e.verdict not in passing}


BASE = run(launch(100), in_python("x += y", 50))
SCALE = "Scale in step: launch(q);"


def test_one_launch_in_a_hundred_fails_at_its_line_unless_it_is_allowed():
    head = run(launch(101, line=12), in_python("x += y", 50))
    remark = "+1 submission; by kind, +1 kernel; at solver.cpp:12"
    assert judged(BASE, head) == (Exit.FAILED, {SCALE: remark})
    assert judged(BASE, head, threshold_percent=1)[0] is Exit.FINE
    assert judged(BASE, head, rules=(RowRule("Scale*", accept_percent=2),))[0] is Exit.FINE
    assert judged(BASE, head, rules=(RowRule("Scale*", accept_percent=0.5),))[0] is Exit.FAILED


def test_a_new_line_is_named_and_not_one_that_was_only_edited():
    added = in_python("if not isfinite(u).all():", 50)
    head = run(launch(100), in_python("x += z", 50), added, calls=(waits(added.origin, 25, 1),))
    status, rows = judged(BASE, head)
    assert (status, *rows) == (Exit.FAILED, "heat.step: if not isfinite(u).all():")
    assert next(iter(rows.values())).startswith("+50 submissions and +25 waits")


def compared(base, head, **policy):
    rows = describe(compare_runs([base], [head], Policy(**policy))).rows
    return {row.name: row for row in rows if row.verdict}


def test_a_new_wait_shows_its_own_count_and_no_ratio():
    added = in_python("queue.wait()", 0).origin
    rows = compared(run(launch(9000)), run(launch(9000), calls=(waits(added, 1, 1),)))
    row = rows["heat.step: queue.wait()"]
    assert (row.verdict, row.metric, row.base, row.head) == (Verdict.SLOWER, "waits", 0, 1)
    assert row.ratio is None


def test_an_edited_line_is_one_row_with_the_ratio_of_the_count_that_decided():
    def program(source, submissions, waited):
        line = in_python(source, submissions)
        return run(line, calls=(waits(line.origin, waited, 1),))

    (row,) = compared(program("t += f(p)", 220, 40), program("t += int(f(p))", 100, 80)).values()
    assert (row.verdict, row.metric, row.ratio) == (Verdict.SLOWER, "waits", 2)
    assert "edited" in row.reason_codes


def test_a_site_whose_work_moved_away_has_the_ratio_of_its_figures():
    base = run(launch(100), launch(220, "check", kernel="Other"))
    row = compared(base, run(launch(320)))["Other in check: launch(q);"]
    assert (row.verdict, row.ratio) == (Verdict.SAME, 0)


@pytest.mark.parametrize(
    "policy", [{"threshold_percent": 5}, {"rules": (RowRule("heat.*", accept_percent=5),)}]
)
@pytest.mark.parametrize(("sites", "status"), [(1, Exit.FINE), (2, Exit.FAILED), (25, Exit.FAILED)])
def test_new_sites_share_what_a_limit_allows(policy, sites, status):
    added = (in_python(f"copy({number})", 4) for number in range(sites))
    assert judged(run(launch(100)), run(launch(100), *added), **policy)[0] is status


def test_each_accept_rule_bounds_its_own_sites():
    rules = RowRule("Scale*", accept_percent=100), RowRule("heat.*", accept_percent=5)
    assert judged(run(launch(100)), run(launch(200), in_python("f()", 4)), rules=rules)[0] == 0


def test_a_renaming_pairs_each_of_many_sites_with_its_own():
    base, head = (
        run(*(in_python(f"copy({name}, {n})", 10 + (name == "x" and n == 77)) for n in range(300)))
        for name in "ax"
    )
    rows = compared(base, head)
    assert len(rows) == 300
    (slower,) = (row for row in rows.values() if row.verdict is Verdict.SLOWER)
    assert slower.reason.endswith("was heat.step: copy(a, 77)")


def copying(size):
    site = in_python("x[:] = y", 10, CommandKind.COPY)
    return replace(site, by_cause={None: Tally(10, bytes=10 * size)})


def test_copies_that_grow_fail_by_their_bytes():
    small, large = run(copying(64)), run(copying(16 << 20))
    (row,) = compared(small, large).values()
    assert (row.verdict, row.metric, row.ratio) == (Verdict.SLOWER, "copied_bytes", 1 << 18)
    assert judged(large, small)[0] is Exit.FINE
    assert judged(small, run(copying(66)), threshold_percent=5)[0] is Exit.FINE


def test_copies_that_shrink_are_faster_by_their_bytes():
    (row,) = compared(run(copying(256)), run(copying(64))).values()
    assert (row.verdict, row.metric, row.ratio) == (Verdict.FASTER, "copied_bytes", 0.25)


@pytest.mark.parametrize(
    ("size", "waited", "verdict", "metric"),
    [
        (64, 10, Verdict.FASTER, "waits"),
        (64, 40, Verdict.SAME, "submissions"),
        (65, 10, Verdict.SLOWER, "copied_bytes"),
        (32, 41, Verdict.SLOWER, "waits"),
    ],
)
def test_a_count_that_fell_decides_only_where_none_rose(size, waited, verdict, metric):
    def program(size, waited):
        line = copying(size)
        return run(line, calls=(waits(line.origin, waited, 1),))

    (row,) = compared(program(64, 40), program(size, waited)).values()
    assert (row.verdict, row.metric) == (verdict, metric)


def waiting(size, waited):
    line = copying(size)
    return run(line, calls=(waits(line.origin, waited, 1),) if waited else ())


def test_a_site_that_is_faster_by_its_waits_says_whose_figures_it_shows():
    (row,) = compared(waiting(64, 40), waiting(64, 10)).values()
    assert "the figures are those of waits" in row.reason


def test_growth_from_nothing_says_what_its_percentage_is_of():
    line = in_python("x += y", 40)
    added = in_python("queue.wait()", 0).origin
    head = run(launch(160), line, calls=(waits(line.origin, 20, 1), waits(added, 10, 1)))
    _, rows = judged(run(launch(160), line), head)
    assert "as 50.0% of this site's submissions in base" in rows["heat.step: x += y"]
    assert "as 5.0% of the program's submissions in base" in rows["heat.step: queue.wait()"]


@pytest.mark.parametrize(("after", "is_given"), [(199, False), (100, True)])
def test_offset_growth_is_given_only_where_it_differs_from_the_ratio(after, is_given):
    base = run(launch(2), launch(200, "check", kernel="Other"))
    _, rows = judged(base, run(launch(5002), launch(after, "check", kernel="Other")))
    assert ("a threshold counts" in rows[SCALE]) == is_given


def test_bytes_are_no_percentage_of_a_program_that_copied_none():
    _, rows = judged(run(copying(0)), run(copying(64)))
    (reason,) = rows.values()
    assert "bytes copied" in reason and "%" not in reason


def test_sites_of_another_scope_share_one_remark():
    region = replace(run(launch(40), in_python("x += y", 20)), scope="region step")
    _, rows = judged(replace(BASE, scope="opencl:cpu"), region)
    (remark,) = set(rows.values())
    assert len(rows) == 3 and remark.startswith("the profile's scope differs")


def test_different_arguments_get_one_note_that_gives_both():
    base, head = (
        parse(json.loads(document(launch(1))) | {"command": ["solver", size]})
        for size in ("100", "200")
    )
    outcome = compare_runs([base], [head], Policy())
    (note,) = (note for note in outcome.notes if "arguments" in note.text)
    assert note.code == "other_arguments" and note.text.endswith("100 in base, 200 in head")
    assert outcome.exit_status is Exit.UNDECIDED


def test_a_new_site_that_copies_shows_its_submissions_and_not_its_bytes():
    kept = launch(1000, "other")
    rows = compared(run(kept), run(kept, copying(64))).values()
    (row,) = (row for row in rows if row.verdict is not Verdict.SAME)
    assert (row.verdict, row.metric, row.base) == (Verdict.SLOWER, "submissions", 0)


def test_no_count_is_described_by_its_key():
    assert [m.name for m in metrics.OF_PROGRAMS.values() if "_" in m.describe()] == []
    (row,) = compared(run(copying(64)), run(copying(128))).values()
    assert "bytes" in row.reason and "_" not in row.reason


def test_a_profile_without_bytes_still_compares_and_says_so():
    older = json.loads(document(copying(64)))
    del older["copied_bytes"], older["sites"][0]["bytes"]
    outcome = compare_runs([parse(older)], [run(copying(64))], Policy())
    assert outcome.exit_status is Exit.FINE and "no_bytes" in {note.code for note in outcome.notes}


def test_work_that_only_moved_passes():
    split = launch(60, "first", 90), launch(40, "second", 3)
    assert judged(BASE, run(*split, in_python("x += z", 50))) == (Exit.FINE, {})


@pytest.mark.parametrize(
    ("route", "cause", "remark"),
    [
        (HANDLER, Cause.COMMAND_GROUP, "kernel `Scale` now takes a handler;"),
        (SCHEDULED, Cause.ACCESSOR, "kernel `Scale` now takes the scheduler;"),
    ],
)
def test_a_lost_route_fails(route, cause, remark):
    head = run(launch(100, route=route, cause=cause), in_python("x += y", 50))
    assert remark in judged(BASE, head)[1][SCALE]
    assert judged(head, BASE)[0] is Exit.FINE


def test_counts_that_depend_on_timing_are_set_aside_by_name():
    def solver(behind, inner):
        pending = launch(behind, route=SCHEDULED, cause=Cause.PENDING_HOST_TASK)
        bypass = launch(100 - behind, route=HANDLER, cause=Cause.COMMAND_GROUP)
        return run(pending, bypass, in_python("r @ r", inner, library=MKL))

    outcome = compare_runs([solver(5, 43)], [solver(30, 92)], Policy())
    assert outcome.exit_status is Exit.FINE
    assert {n.text.rpartition(" (")[2] for n in outcome.notes if n.code == "set_aside"} == {
        "5 in base, 30 in head)",
        "43 in base, 92 in head)",
    }


@pytest.mark.parametrize(
    ("base", "head", "status"),
    [
        ((10, 14), (13, 19), Exit.FINE),
        ((10, 14), (15, 19), Exit.UNDECIDED),
        (range(10, 16), range(20, 26), Exit.FAILED),
    ],
)
def test_a_count_that_varies_needs_six_runs_a_side_to_fail(base, head, status):
    old, new = ([run(launch(100), in_python("poll()", n)) for n in side] for side in (base, head))
    assert judged(old, new)[0] is status


def test_a_steady_site_is_judged_beside_one_that_varies():
    base = [run(launch(100), in_python("poll()", n)) for n in (10, 90)]
    head = [run(launch(101), in_python("poll()", n)) for n in (20, 30)]
    assert list(judged(base, head)[1]) == [SCALE]


@pytest.mark.parametrize(
    ("other", "as_head", "as_base"),
    [
        (run(launch(1), omissions=(Problem(Gap.OUTLIVED, ("daemon",)),)), 3, 3),
        (run(problems=(Problem(Gap.LOST_CALLS),)), 3, 3),
        (run(), 3, 3),
        (run(launch(1), status=1), 1, 3),
        (replace(run(launch(1)), scope="region step"), 3, 3),
    ],
)
def test_an_incomplete_profile_never_passes(other, as_head, as_base):
    whole = replace(BASE, scope="opencl:cpu") if other.scope else BASE
    assert (judged(whole, other)[0], judged(other, whole)[0]) == (as_head, as_base)


def test_a_program_that_submitted_nothing_is_not_said_to_be_interrupted():
    account = describe(compare_runs([BASE], [run()], Policy()))
    assert account.rows[0].reason.endswith("The program made no submission at all")
    assert account.notes == ("To decide, it needs a complete profile of each side.",)


def test_profiles_of_two_gpu_families_do_not_compare():
    base, head = (run(launch(1), driver=Driver.posing_as(gpu)) for gpu in ("pvc", "mtl"))
    assert judged(base, head)[0] is Exit.UNDECIDED


def test_every_command_reads_a_saved_profile(tmp_path):
    history = tmp_path / "history"
    history.mkdir()
    for day in range(1, 13):
        sites = [
            launch(100),
            *[launch(50, "check")] * (day in (2, 3)),
            *[launch(9, "x")] * (day > 6),
        ]
        saved = json.loads(document(*sites)) | {"date": f"2026-01-{day:02}", "commit": f"c{day}"}
        (history / f"{day}.json").write_text(json.dumps(saved))
    head = tmp_path / "head.json"
    head.write_text(document(launch(100), launch(50, "check"), launch(9, "x")))

    for words in (("--history", history), (history / "12.json",)):
        rows = comparisons(cli("gate", *words, head, "--format=json", status=1))
        assert rows["Scale in check: launch(q);"]["verdict"] == "slower"
    assert "all sites" in cli("history", history).stdout
    for number, inputs in enumerate([(head,), (history / "1.json", head), (history,)]):
        cli("report", *inputs, "-o", tmp_path / f"{number}.html")
        assert "Scale" in (tmp_path / f"{number}.html").read_text()
    timelines = plots((tmp_path / "2.html").read_text())
    assert {plot["layout"]["yaxis"]["title"]["text"] for plot in timelines} == {"submissions"}
    assert [row["kernels"] for row in sycl_bench.load(head)] == [159, 100, 50, 9]


def test_frozen_profiles_open_and_compare_only_within_their_document():
    first, second = (ROOT / "tests/data/profile" / n for n in ("sample.json", "document_2.json"))
    assert "same" in cli("gate", first, first).stdout
    assert "not-comparable" in cli("gate", first, second, status=3).stdout
    whole = sycl_bench.load(second)[0]
    assert (whole["name"], whole["value"]) == ("all sites", 2606)
    third = second.with_name("document_3.json")
    assert sycl_bench.load(third)[0]["copied_bytes"] == 364
    assert "bytes of copies were not compared" in cli("gate", second, third).stdout
