"""Saved timings on a stub, beside a neighbour that slows the runtime more than the reference."""

from dataclasses import replace
from datetime import timedelta

import pytest

from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results import metrics
from sycl_bench.results.driver import STUB
from tests.saved_runs import DATE, SYSTEM, sampled, timed, told, verdicts
from tools.made_up import gate_in_memory

PROCESSES, ROUNDS = 12, 20


def compare(base, head):
    return told(compare_runs([base], [head], Policy()))


def on_a_stub(seed, machine=1.0, runtime=1.0, **system):
    """The floor takes no notice of the machine's speed, and its reference work does."""
    date = DATE + timedelta(days=seed)
    measured = timed(seed, machine=machine, runtime=runtime, rounds=ROUNDS, wander=0.02, date=date)
    floor, *rows = measured.rows
    times = {
        metrics.TIME: sampled(((2e-8,) * ROUNDS,) * PROCESSES),
        metrics.REFERENCE: sampled(floor.samples()),
    }
    floor = replace(floor, measurements=times)
    return replace(measured, rows=(floor, *rows), system=replace(SYSTEM, driver=STUB, **system))


def beside_a_neighbour(measured, processes=PROCESSES, rounds=ROUNDS, reference=1.55):
    """In the first `rounds` of the first `processes`, the runtime loses 1.35 more than that."""

    def slowed(each):
        factor = reference if each.id.is_floor else 1.35 * reference
        measurements = {}
        for metric, old in each.measurements.items():
            slow = tuple(
                (*(factor * seconds for seconds in one[:rounds]), *one[rounds:])
                for one in old.samples[:processes]
            )
            measurements[metric] = sampled(slow + old.samples[processes:])
        return replace(each, measurements=measurements)

    return replace(measured, rows=tuple(map(slowed, measured.rows)))


@pytest.mark.parametrize("gate", ["two files", "history"])
@pytest.mark.parametrize(
    ("neighbour", "runtime", "status"),
    [
        ({"processes": 8}, 1, 0),
        ({"processes": 8}, 1.25, 1),
        ({"processes": 8, "reference": 1.2}, 1, 0),
        ({"rounds": 14}, 1, 0),
        ({"rounds": 14}, 1.25, 1),
        ({}, 1, 3),
        ({"reference": 1.16}, 1, 3),
        ({}, 2, 1),
    ],
)
def test_a_neighbour_on_the_core_is_no_regression(gate, neighbour, runtime, status):
    head = beside_a_neighbour(on_a_stub(99, runtime=runtime), **neighbour)
    if gate == "history":
        outcome = told(gate_in_memory(map(on_a_stub, range(15)), [head], Policy()))
    else:
        outcome = compare(on_a_stub(1), head)
    assert outcome.exit_status == status
    assert ("slower throughout one run" in outcome.comparisons[1].reason) == (status == 3)


def test_a_disturbed_base_does_not_let_a_slower_head_pass():
    assert compare(beside_a_neighbour(on_a_stub(1)), on_a_stub(2, runtime=1.2)).exit_status == 3


def test_stubbed_runs_are_held_against_the_reference_work():
    assert compare(on_a_stub(1), on_a_stub(2, machine=1.09)).exit_status == 0
    outcome = compare(on_a_stub(1), on_a_stub(2, machine=0.92, runtime=1.25))
    assert verdicts(outcome) == [None, "slower", "slower", "slower"]
    assert "ns per submission" in outcome.comparisons[1].reason and "stub" in " ".join(
        outcome.notes
    )


@pytest.mark.parametrize("fact", ["adapter", "processor"])
def test_stubbed_runs_need_the_same_adapter_and_the_same_processor(fact):
    outcome = compare(on_a_stub(1, **{fact: "one"}), on_a_stub(2, **{fact: "another"}))
    assert verdicts(outcome)[1:] == ["not-comparable"] * 3
