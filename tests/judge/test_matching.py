import pytest

from sycl_bench.judge.matching import match
from sycl_bench.model import Failure, Route, Skip, Status
from tests.saved_runs import row, run

DIRECT, HANDLER = row(), row(no_handler=False)
SCHEDULED = row(no_handler=False, scheduler_bypass=False)


def skip(of):
    return Skip(of.name, of.params, "no direct path")


def failure(of):
    return Failure(of.name, of.params, "signal 11", Status.CRASHED)


def settled(base, head, without=()):
    return [(each.verdict, each.reason) for each in match([base], [head], without).unpaired]


def test_rows_on_one_side_are_missing_or_new():
    assert settled(run(DIRECT), run(HANDLER)) == [
        ("missing", "only in base"),
        ("new", "only in head"),
    ]


def test_a_skipped_row_is_missing_with_the_skips_message():
    assert settled(run(DIRECT), run(skipped=(skip(DIRECT),))) == [
        ("missing", "only in base; skipped in head: no direct path")
    ]


@pytest.mark.parametrize("base", [run(DIRECT), run(), run(failures=(failure(DIRECT),))])
def test_a_failure_in_head_fails_whatever_base_has(base):
    assert settled(base, run(failures=(failure(DIRECT),))) == [("failed", "crashed: signal 11")]


def test_a_row_that_failed_in_base_alone_is_new():
    ((verdict, reason),) = settled(run(failures=(failure(DIRECT),)), run(DIRECT))
    assert verdict == "new" and "failed in base (crashed" in reason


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


@pytest.mark.parametrize("skipped", [(), (skip(row(scheduler_bypass=False)),)])
def test_a_row_that_the_flag_rules_out_is_listed(skipped):
    ((verdict, reason),) = settled(run(SCHEDULED), run(skipped=skipped), ["no_handler"])
    assert verdict is None and "ruled out" in reason


def test_a_row_that_the_runtime_lacks_is_missing_under_a_flag_too():
    assert settled(run(HANDLER), run(skipped=(skip(DIRECT),)), ["no_handler"])[0][0] == "missing"


def test_a_flag_set_on_one_side_pairs_with_both_values_of_the_other():
    pairs = match([run(HANDLER)], [run(DIRECT, HANDLER)], ["no_handler"]).pairs
    assert [(pair.base, pair.head) for pair in pairs] == [(HANDLER, DIRECT), (HANDLER, HANDLER)]
