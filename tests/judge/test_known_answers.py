"""Real files of other tools, which are not ours to commit."""

from dataclasses import replace
from pathlib import Path

import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.results.formats.reader import read_run, read_shards
from sycl_bench.results.patterns import RowFilter
from tests.saved_runs import told
from tools.made_up import gate_in_memory

RESULTS = Path(__file__).parents[3] / "shared" / "results"
pytestmark = pytest.mark.skipif(not RESULTS.is_dir(), reason="the real result files are absent")


def compared(base, head, same_machine=False):
    policy = Policy(same_machine=same_machine)
    sides = (read_shards(next(RESULTS.glob(pattern))) for pattern in (base, head))
    return {each.name: each for each in told(compare_runs(*sides, policy)).comparisons}


def test_pytest_benchmark():
    rows = compared(
        "pytest-benchmark/*before.json", "pytest-benchmark/*after.json", same_machine=True
    )
    assert [round(row.ratio, 3) for row in rows.values()] == [0.208, 0.451]
    assert all(row.verdict == "faster" for row in rows.values())


def test_intel_ci():
    rows = compared("intel-ci/*0626*", "intel-ci/*0627*")
    submit = [rows[f"api_overhead_benchmark_sycl SubmitKernel {o} order"] for o in ("out of", "in")]
    found = [(round(row.ratio, 3), row.verdict) for row in submit]
    assert found == [(1.145, "inconclusive"), (1.022, "same")]
    assert rows["miscellaneous_benchmark_sycl VectorSum"].higher_is_better


def test_intels_step_of_27_june_never_passes_and_fails_by_its_second_attempt():
    paths = sorted((RESULTS / "intel-ci-whole").iterdir())
    step = next(place for place, path in enumerate(paths) if "20250627" in path.name)
    *past, first, second = (read_run(path) for path in paths[step - 75 : step + 2])
    head = [replace(first, commit="head"), replace(second, commit="head")]
    head[1] = replace(head[1], system=first.system)
    name = "api_overhead_benchmark_sycl SubmitKernel out of order"
    for policy in (Policy(), Policy(rows=RowFilter(only=(name,)))):
        assert gate_in_memory(past, head[:1], policy).exit_status is not Exit.FINE
        assert gate_in_memory(past, head, policy).exit_status is Exit.FAILED


def test_compute_benchmarks_agrees_with_the_ci_that_ran_it():
    rows = compared("compute-benchmarks/*0626*", "compute-benchmarks/*0627*")
    axes = "api=sycl Profiling=0 Ioq=0 UseEvents=1 NumKernels=10 KernelExecTime=1"
    assert round(rows[f"SubmitKernel({axes} MeasureCompletion=0) #2"].ratio, 3) == 1.145
    assert len(rows) == 112


def test_every_file_reads():
    runs = read_shards(RESULTS / "google-benchmark") + read_shards(RESULTS / "pytest-benchmark")
    assert [len(run.rows) for run in runs] == [31, 154, 2, 2, 1]
    history = read_shards(RESULTS / "intel-ci-history")
    assert len(history) == 157 and all(run.date.tzinfo and run.commit for run in history)
