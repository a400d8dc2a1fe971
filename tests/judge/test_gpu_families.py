"""Saved runs above Intel's driver with no hardware, and on the stub."""

from dataclasses import replace
from datetime import timedelta

import pytest

from sycl_bench.judge.compare import compare as compare_pairs
from sycl_bench.judge.estimators.separate_runs import by_recorded_figures
from sycl_bench.judge.history.gate import compare_with_history
from sycl_bench.judge.matching import match
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results import Driver, metrics
from sycl_bench.results.formats.reader import read_run
from sycl_bench.results.formats.writer import write_run
from tests.saved_runs import DATE, SYSTEM, counted, row, run, timed, told

STUB = replace(SYSTEM, driver=Driver(stubbed=True))
PVC = replace(STUB, driver=Driver.posing_as("pvc"))
NEWER = replace(PVC, driver_version="newer")


def against_history(past, head, policy):
    stored = {str(place): replace(each, source=str(place)) for place, each in enumerate(past)}
    return compare_with_history(stored.values(), head, policy, stored.__getitem__)


def compare(base, head, old=PVC, new=None, first=None):
    sides = ((base, old), (head, new or old))
    runs = ([run(side, metric=side.metric, system=system)] for side, system in sides)
    return compare_runs(*runs, Policy(metric_name=first))


@pytest.mark.parametrize(("system", "status"), [(PVC, 1), (STUB, 0), (SYSTEM, 0)])
def test_the_drivers_count_guards_a_row_only_where_it_repeats(system, status):
    assert compare(counted(850), counted(850, driver=9180), system).exit_status == status


@pytest.mark.parametrize("compiler", [SYSTEM.compiler, "another"])
@pytest.mark.parametrize("head", [counted(900), counted(850, locks=4), counted(850, driver=9100)])
def test_the_other_counts_guard_the_drivers(head, compiler):
    outcome = compare(counted(850), head, new=replace(PVC, compiler=compiler), first="driver")
    assert (outcome.comparisons[0].finding.metric, outcome.exit_status) == (metrics.DRIVER, 1)


def test_the_floor_is_judged_by_the_drivers_count():
    floors = counted(0, case="floor"), counted(0, case="floor", driver=9180)
    assert compare(*floors, first="driver").exit_status == 1


@pytest.mark.parametrize("other", [replace(PVC, driver=Driver.posing_as("mtl")), STUB, SYSTEM])
def test_a_family_compares_only_with_itself(other):
    for old, new in ((PVC, other), (other, PVC)):
        outcome = compare(counted(850), counted(1000), old, new)
        assert outcome.comparisons[0].verdict == "not-comparable"


@pytest.mark.parametrize("gate", [compare_runs, against_history])
@pytest.mark.parametrize(
    ("head", "first", "verdict"),
    [
        (counted(850), None, "same"),
        (counted(850, driver=9180), None, "not-comparable"),
        (counted(850, libc=9000), None, "not-comparable"),
        (counted(900, driver=9180), None, "slower"),
        (counted(850, driver=9180, locks=4), None, "slower"),
        (counted(850, driver=9180), "driver", "slower"),
    ],
)
def test_a_new_driver_is_named_and_its_cost_is_not_laid_on_head(gate, head, first, verdict):
    old = run(counted(850), metric=head.metric, system=PVC)
    new = run(head, metric=head.metric, system=NEWER, date=DATE + timedelta(1))
    outcome = gate([old], [new], Policy(metric_name=first))
    (found,) = outcome.comparisons
    assert found.verdict == verdict
    changed = f"the driver version differs: {PVC.driver_version} in base, newer in head"
    assert ("differs", changed) in [(note.code, note.text) for note in outcome.notes]
    remedy = "cache add intel-driver=" in " ".join(told(outcome).notes)
    assert remedy == (verdict == "not-comparable")


def test_a_live_gate_of_two_drivers_fails_the_slower():
    sides = ((counted(850), PVC), (counted(850, driver=9180), NEWER))
    runs = ([run(side, metric=side.metric, system=system)] for side, system in sides)
    outcome = compare_pairs(match(*runs), by_recorded_figures, Policy(), side_by_side=True)
    assert outcome.exit_status == 1


def nightly(day, system, runtime):
    return timed(day, runtime=runtime, system=system, date=DATE + timedelta(day), commit=f"c{day}")


@pytest.mark.parametrize("gate", [compare_runs, against_history])
def test_slower_times_on_a_new_driver_are_undecided(gate):
    outcome = gate([nightly(0, PVC, 1)], [nightly(1, NEWER, 2)], Policy())
    assert outcome.exit_status == 3
    (reason,) = outcome.comparisons[1].reasons
    assert reason.code == "other_driver" and f"from {PVC.driver_version} to newer" in reason.text


@pytest.mark.parametrize(("runtime", "status"), [(0.5, 0), (1, 1)])
def test_a_history_starts_anew_with_a_new_driver(runtime, status):
    past = [*(nightly(day, PVC, 1) for day in range(12)), nightly(12, NEWER, 0.5)]
    outcome = against_history(past, [nightly(13, NEWER, runtime)], Policy())
    assert outcome.exit_status == status


def test_a_comparison_names_the_family_and_no_stub():
    outcome = compare(counted(850), counted(850))
    assert [note.code for note in outcome.notes] == ["no_hardware"]
    assert "posing as pvc" in told(outcome).notes[0]


@pytest.mark.parametrize(
    ("head_calls", "named"),
    [
        ({"launch": 1, "reset": 1}, ["reset"]),
        ({"launch": 2}, ["launch"]),
        ({"launch": 1, "new pool": 0.125}, []),
        ({}, []),
    ],
)
def test_saved_runs_on_the_stub_tell_of_different_driver_calls(tmp_path, head_calls, named):
    sides = []
    for calls in ({"launch": 1}, head_calls):
        write_run(run(row(fields={"driver_calls": calls}), system=STUB), tmp_path / "run.json")
        sides.append([read_run(tmp_path / "run.json")])
    notes = compare_runs(*sides, Policy()).notes
    texts = (note.text for note in notes if note.code == "driver_calls_differ")
    assert [text.split("calls (")[1].split(")")[0] for text in texts] == named
