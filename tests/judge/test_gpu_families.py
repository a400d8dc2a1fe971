"""Saved runs above Intel's driver with no hardware, and on the stub."""

from dataclasses import replace

import pytest

from sycl_bench.formats.reader import read_run
from sycl_bench.formats.writer import write_run
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.model import Why, metrics
from tests.saved_runs import SYSTEM, counted, row, run, told

STUB = replace(SYSTEM, stubbed=True)
PVC = replace(STUB, gpu="pvc")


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


@pytest.mark.parametrize("other", [replace(PVC, gpu="mtl"), STUB, SYSTEM])
def test_a_family_compares_only_with_itself(other):
    for old, new in ((PVC, other), (other, PVC)):
        outcome = compare(counted(850), counted(1000), old, new)
        assert outcome.comparisons[0].verdict == "not-comparable"


@pytest.mark.parametrize(("system", "status"), [(PVC, 1), (SYSTEM, 3)])
def test_with_no_hardware_a_new_driver_is_code_under_test(system, status):
    outcome = compare(
        counted(850), counted(850, driver=9180), system, replace(system, driver="newer")
    )
    assert outcome.exit_status == status


def test_a_comparison_names_the_family_and_no_stub():
    outcome = compare(counted(850), counted(850))
    assert [note.why for note in outcome.notes] == [Why.NO_HARDWARE]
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
    assert [note.subject for note in notes if note.why is Why.DRIVER_CALLS_DIFFER] == named
