"""Which functions a live gate names for a row that it fails."""

import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.sampled import Function, Hits
from sycl_bench.judge.verdicts import Finding
from sycl_bench.live.command import Command
from sycl_bench.live.gate import live_gate
from sycl_bench.live.meters.samples import Sampler
from sycl_bench.profiler.samples import read_samples
from sycl_bench.report.html.flame import differential_graphs
from sycl_bench.results import metrics
from sycl_bench.runtime.build.builder import Builder
from sycl_bench.runtime.build.compilers import host_compiler
from sycl_bench.runtime.build.module import shim
from sycl_bench.runtime.find import default_runtime
from tests.live.test_live_gate import noisy
from tests.saved_runs import itemised, told
from tests.support import HANDLER, ONE_PAIR, ROOT, cli, comparisons, execute
from tools import plants
from tools.bench.rule import sampling

USUAL = {"small": 5, "launch": 100, "large": 895}
GATE = ("gate", *ONE_PAIR, "--flag=no_handler=off", "--driver=stub", "--format=json")


def hits(submissions=1000, **changed):
    return Hits({Function("lib", name): n for name, n in (USUAL | changed).items()}, submissions)


def gate(sample, rows=1, explains=True, ratio=2):
    subject = noisy(time=ratio, rows=rows)
    subject.sample = sample
    return live_gate(sampling(subject, budget=60), Policy(), explains=explains)


def sampled(*heads):
    return gate(lambda rows: {row: [(hits(), head) for head in heads] for row in rows})


def named(row):
    return [function["name"] for each in row.breakdown for function in each["functions"]]


@pytest.mark.parametrize(
    ("heads", "names"),
    [
        ([hits(launch=200)] * 6, ["launch"]),
        ([hits(launch=0, small=105)] * 6, ["small", "launch"]),
        ([hits(2000, small=10, launch=200, large=1790)] * 6, []),
        ([hits(launch=900), *[hits()] * 5], []),
        ([hits(launch=130)] * 3, []),
        ([hits(small=20)] * 6, []),
        ([hits(large=1050)] * 6, []),
    ],
    ids=["grew", "moved", "longer", "one process", "few hits", "little of row", "little of own"],
)
def test_only_a_change_that_stands_clear_of_the_noise_is_named(heads, names):
    (row,) = told(sampled(*heads)).comparisons
    assert named(row) == names and row.details


def test_hits_become_seconds_of_the_timed_row_and_are_drawn():
    outcome = sampled(*[hits(launch=300)] * 6)
    (row,) = told(outcome).comparisons
    ((function,),) = (each["functions"] for each in row.breakdown)
    assert function["change"] == pytest.approx(0.2 * row.base) and function["library"] == "lib"
    (chart,) = differential_graphs({row.name: outcome.comparisons[0]}, {}).charts
    assert [label.split()[-1] for label in chart.drawing[0].buttons] == ["Reset", "launch"]


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError, ZeroDivisionError])
def test_whatever_stops_the_sampling_leaves_the_verdict(error):
    def sample(_rows):
        raise error

    outcome = gate(sample)
    assert outcome == gate(sample, explains=False) and outcome.exit_status is Exit.FAILED


@pytest.mark.parametrize(
    ("options", "asked"), [({"rows": 6}, [4]), ({"explains": False}, []), ({"ratio": 1}, [])]
)
def test_only_the_worst_failed_rows_are_sampled_and_only_if_wanted(options, asked):
    sizes = []
    gate(lambda rows: sizes.append(len(rows)) or {}, **options)
    assert sizes == asked


def test_a_timed_row_that_counts_decided_gets_its_functions_from_them():
    outcome = gate(lambda _rows: {})
    (row,) = outcome.comparisons
    base, head = (
        (replace(each, row=itemised({"launch": count, "other": 50})),)
        for (each,), count in ((row.pair.base_readings, 100), (row.pair.head_readings, 126))
    )
    pair = replace(row.pair, base_readings=base, head_readings=head)
    row = replace(row, pair=pair, failed_guards=(Finding(metrics.INSTRUCTIONS, 150, 176),))
    (shown,) = told(replace(outcome, comparisons=(row,))).comparisons
    assert named(shown) == ["launch"] and shown.breakdown[0]["metric"] == "instructions"


@pytest.mark.device
@pytest.mark.parametrize("stripped", [False, True])
def test_planted_work_is_named_in_the_real_runtime(tmp_path, stripped):
    plant = plants.in_finalize(1500)
    library = shutil.copy(plant["LD_PRELOAD"], tmp_path / "libplant.so")
    if stripped:
        execute(["strip", library])
    done = cli(*GATE, *plants.as_head_env(plant | {"LD_PRELOAD": library}), status=1)
    (breakdown,) = comparisons(done)[HANDLER]["breakdown"]
    first = breakdown["functions"][0]
    names = ["libplant"] if stripped else ["before_finalize", "handler::finalize"]
    assert first["library"] == "libplant" and first["name"] in names
    assert first["change"] == pytest.approx(breakdown["head"] - breakdown["base"], rel=0.5)


@pytest.mark.device
@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_a_planted_system_call_and_atomic_fail_a_gate_on_instructions():
    source = ROOT / "tools/plants/kernel_entry.cpp"
    plant = Builder(default_runtime(), host_compiler()).build(shim(source))
    options = ("--metric=instructions", "--threshold=50", f"--head-env=LD_PRELOAD={plant}")
    row = comparisons(cli(*GATE, *options, status=1))[HANDLER]
    assert sorted(row["failed_guards"]) == ["atomics", "syscalls"]
    for each in row["breakdown"][:2]:
        assert [(f["name"], f["change"]) for f in each["functions"]] == [("before_finalize", 1)]


def test_the_sampler_keeps_no_beat_that_a_benchmarks_calls_could_share(tmp_path):
    sampler = Sampler(in_regions=False, period_seconds=0.002)
    words = (sys.executable, "-c", "sum(range(20_000_000))")
    command = sampler.attached(Command("head", words), tmp_path)
    subprocess.run(command.words, env=command.environment, check=True)
    gaps = [b.at_seconds - a.at_seconds for a, b in pairwise(read_samples(tmp_path))]
    assert min(gaps) < 0.9 * sampler.period_seconds < max(gaps)
