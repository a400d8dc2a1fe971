"""Folders that hold more than one run's shards: a CI matrix, or the files of an older commit."""

from dataclasses import replace

import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy, RowRule
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results import System
from tests.judge.history_runs import noisy, run
from tests.saved_runs import other, told, verdicts
from tools.made_up import gate_in_memory


def job(day, python, **values):
    rows = [other(name, value) for name, value in values.items()]
    return run(day, rows, tool="other", system=System(device="cpu", interpreter=python))


def two_files(head, policy):
    return compare_runs([job(0, "old", a=1), job(0.1, "new", a=2)], head, policy)


def with_history(head, policy):
    past = [
        job(day - 30 + late, python, a=value)
        for python, level, late in (("old", 1, 0), ("new", 2, 0.1))
        for day, value in enumerate(noisy([level] * 30))
    ]
    return gate_in_memory(past, head, policy)


gates = pytest.mark.parametrize("gate", [two_files, with_history])


@gates
@pytest.mark.parametrize("late", [-0.1, 0.1])
def test_a_job_that_got_slower_fails_whichever_finished_last(gate, late):
    head = [job(1, "old", a=1.5), replace(job(1 + late, "new", a=2), commit="c1")]
    found = {each.job: each.verdict for each in gate(head, Policy()).comparisons}
    assert found == {"old": "slower", "new": "same"}


@gates
def test_unchanged_jobs_pass_and_a_pattern_need_match_in_only_one(gate):
    head = [job(1, "old", a=1, b=1), job(1, "new", a=2)]
    outcome = told(gate(head, Policy(rules=(RowRule("b", 10),))))
    assert outcome.exit_status is Exit.FINE and "matches no row" not in str(outcome.notes)


def test_a_matrix_that_lost_a_job_cannot_pass():
    base = [job(0, python, a=1) for python in ("old", "new", "next")]
    outcome = told(compare_runs(base, [job(1, "old", a=1), job(1, "new", a=1)], Policy()))
    assert outcome.exit_status is Exit.UNDECIDED
    assert "has no results on next" in str(outcome.notes)


def test_one_job_is_held_against_its_own_part_of_a_matrix():
    assert verdicts(two_files([job(1, "old", a=1.5)], Policy())) == ["slower"]


@pytest.mark.parametrize("has_history", [False, True])
def test_an_older_commits_file_does_not_supply_a_row_that_head_lost(has_history):
    past = [job(day, "old", a=1, b=1) for day in range(12)]
    head = [job(12, "old", a=1, b=1), job(13, "old", a=1)]
    gate = gate_in_memory if has_history else compare_runs
    outcome = gate(past if has_history else past[-1:], head, Policy())
    assert verdicts(outcome) == ["same", "missing"]


def test_namesakes_do_not_pair_by_order_once_one_of_them_is_gone():
    base = job(0, "old", a=1)
    base = replace(base, rows=(replace(base.rows[0], name_count=2),))
    assert verdicts(compare_runs([base], [job(1, "old", a=5)], Policy())) == ["inconclusive"]
