import pytest

from sycl_bench.judge.decide import of_unpaired
from sycl_bench.judge.matching import match
from sycl_bench.judge.verdicts import Outcome
from sycl_bench.results import Failure, Route, Skip, Status
from tests.saved_runs import row, run, told

DIRECT, HANDLER = row(), row(no_handler=False)
SCHEDULED = row(no_handler=False, scheduler_bypass=False)


def skip(of):
    return Skip(of.id, "no direct path")


def failure(of):
    return Failure(of.id, "signal 11", Status.CRASHED)


def settled(base, head, without=()):
    return [
        (e.verdict, e.reason)
        for e in told(
            Outcome(tuple(map(of_unpaired, match([base], [head], without).unpaired)))
        ).comparisons
    ]


def test_rows_on_one_side_are_missing_or_new():
    assert settled(run(DIRECT), run(HANDLER)) == [
        ("missing", "only in base"),
        ("new", "only in head"),
    ]


def test_a_skipped_row_is_missing_with_the_skips_message():
    assert settled(run(DIRECT), run(skipped=(skip(DIRECT),))) == [
        ("missing", "only in base; skipped in head: no direct path")
    ]


@pytest.mark.parametrize("base", [run(DIRECT), run()])
def test_a_failure_in_head_fails_even_if_base_lacks_the_row(base):
    assert settled(base, run(failures=(failure(DIRECT),))) == [("failed", "crashed: signal 11")]


@pytest.mark.parametrize(
    ("head", "words"),
    [(run(DIRECT), "failed in base"), (run(failures=(failure(DIRECT),)), "neither side")],
)
def test_a_row_that_failed_in_base_is_inconclusive(head, words):
    ((verdict, reason),) = settled(run(failures=(failure(DIRECT),)), head)
    assert verdict == "inconclusive" and words in reason


def test_a_row_that_an_interrupted_side_did_not_reach_is_inconclusive():
    assert settled(run(DIRECT), run(interrupted=True))[0][0] == "inconclusive"
    assert settled(run(interrupted=True), run(DIRECT))[0][0] == "inconclusive"


@pytest.mark.parametrize(
    ("route", "lost"), [(Route(True, False), "direct path"), (Route(False, True), "bypass")]
)
def test_a_lost_route_fails_and_a_gained_one_does_not(route, lost):
    worse = run(row(fields={"route": route}))
    ((verdict, reason),) = settled(run(DIRECT), worse)
    assert verdict == "failed" and lost in reason
    assert settled(worse, run(DIRECT)) == []


def test_a_flag_under_test_is_left_out_of_pairing_and_may_change_the_route():
    (pair,) = match([run(DIRECT)], [run(HANDLER)], ["no_handler"]).pairs
    assert (pair.base, pair.head) == (DIRECT, HANDLER)


def test_a_row_that_the_flag_rules_out_is_listed():
    ((verdict, reason),) = settled(run(SCHEDULED), run(), ["no_handler"])
    assert verdict is None and "ruled out" in reason


def test_a_row_that_the_runtime_lacks_is_missing_under_a_flag_too():
    assert settled(run(HANDLER), run(skipped=(skip(DIRECT),)), ["no_handler"])[0][0] == "missing"


def test_a_flag_set_on_one_side_pairs_with_both_values_of_the_other():
    pairs = match([run(HANDLER)], [run(DIRECT, HANDLER)], ["no_handler"]).pairs
    assert [(pair.base, pair.head) for pair in pairs] == [(HANDLER, DIRECT), (HANDLER, HANDLER)]
