"""Instructions and submissions of users' tests and commands, under valgrind and the profiler."""

import json
import shutil

import pytest

from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.live.meters.instructions import WHOLE_RUN, InstructionMeter
from sycl_bench.results import Measurement, Row, RowId, Run, metrics
from sycl_bench.results.formats.reader import read_run
from sycl_bench.results.formats.writer import write_run
from sycl_bench.runtime.build.module import PUBLIC_HEADERS
from tests.live.suites import ALONE, PYTEST, gate_command, write_trees
from tests.support import ROOT, cli, comparisons, execute

COUNT = metrics.PROGRAM_INSTRUCTIONS
COUNTS = ("--metric=instructions", "--format=json")
needs_valgrind = pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
PROGRAM = """
#include <sycl_bench_region.hpp>
#include <cstdlib>
#include <thread>
#include <sys/wait.h>
#include <unistd.h>
volatile long sink;
[[gnu::noipa]] void inner(long n) { while (n--) sink = n; }
[[gnu::noipa]] void outer(long n) { while (n--) sink = n + 1; }
int main(int, char **words) {
  const long n = 100000, more = std::atol(words[2]);
  if (*words[1] == 'r') {
    inner(50 * more);
    const sycl_bench::Region all("all");
    { const sycl_bench::Region same("same"); outer(n); }
    std::thread(inner, n + more).join();
  } else if (*words[1] == 'h') {
    static void *volatile blocks[64];
    for (auto &block : blocks) block = std::malloc(2000 + 16 * (&block - blocks));
    for (long at = 0; at < more; at += 2) std::free(blocks[at]);
    const sycl_bench::Region heap("heap");
    for (long at = 0; at < 1000; at++) std::free(blocks[0] = std::malloc(2000)), outer(100);
  } else if (fork()) {
    if (*words[1] == 'w') {
      const sycl_bench::Region waits("waits");
      wait(nullptr);
    }
    outer(20 * n), wait(nullptr);
  } else {
    inner(20 * (n + more));
  }
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "main.cpp").write_text(PROGRAM)
    execute(["g++", "-O1", f"-I{PUBLIC_HEADERS}", "main.cpp", "-pthread"], cwd=folder)
    return folder / "a.out"


def gate_program(program, mode, more, *options, status):
    sides = f"--base-command={program} {mode} 0", f"--head-command={program} {mode} {more}"
    return comparisons(cli("gate", *options, *sides, status=status))


@needs_valgrind
def test_what_was_freed_before_does_not_move_a_count(program):
    assert gate_program(program, "heap", 60, *COUNTS, status=0)["heap"]["verdict"] == "same"


@needs_valgrind
def test_a_command_counts_its_regions_with_their_threads_and_nothing_outside(program, tmp_path):
    saved = tmp_path / "head.json"
    found = gate_program(program, "regions", 10000, *COUNTS, "-o", saved, status=1)
    assert {name: row["verdict"] for name, row in found.items()} == {
        "all": "slower",
        "same": "same",
    }
    assert found["all"]["ratio"] == pytest.approx(1.05, abs=0.015)
    assert found["all"]["breakdown"][0]["functions"][0]["name"] == "inner"
    cli("gate", saved, saved)


@needs_valgrind
@pytest.mark.parametrize("mode", ["forks", "waits-in-a-region"])
def test_a_whole_run_counts_a_forked_child_once(program, mode):
    row = gate_program(program, mode, 10000, *COUNTS, "--no-explain", status=1)["command"]
    grown = row["breakdown"][0]["functions"][0]
    assert (grown["name"], grown["head"] / grown["base"]) == ("inner", pytest.approx(1.1, 1e-3))
    assert row["head"] - row["base"] == pytest.approx(grown["change"], rel=0.01)


def test_a_command_that_fails_by_time_names_its_native_function(program):
    row = gate_program(program, "regions", 2000000, "--format=json", status=1)["command"]
    grown = row["breakdown"][0]["functions"][0]
    assert (grown["name"], grown["library"]) == ("inner", "the program")


@needs_valgrind
def test_a_suite_is_counted_and_work_in_a_child_process_cannot_pass(tmp_path):
    suite = """
        def add(n): return [each + 1 for each in range(n)]
        def test_same(benchmark): benchmark(add, 100)
        def test_grows(benchmark): benchmark(add, 100 + 100 * HEAD)
        def test_rounds(benchmark): benchmark.pedantic(add, (1000 + 100 * HEAD,), rounds=5)
        def test_child(benchmark): benchmark.pedantic(os.system, ["true"], rounds=2)
    """
    found = comparisons(gate_command(write_trees(tmp_path, suite), *COUNTS, status=1))
    unchanged = found.pop("test_same")  # A gate that has failed may leave it undecided.
    assert unchanged["verdict"] != "slower" and unchanged["ratio"] == pytest.approx(1, abs=0.015)
    assert {name: row["verdict"] for name, row in found.items()} == {
        "test_grows": "slower",
        "test_rounds": "slower",
        "test_child": "inconclusive",
    }
    assert found["test_rounds"]["ratio"] == pytest.approx(1.11, abs=0.02)
    assert "child processes" in found["test_child"]["reason"]
    sampled, counted = found["test_grows"]["breakdown"]
    assert sampled["functions"][0]["name"].startswith("add")
    assert counted["metric"] == "instructions"


@needs_valgrind
@pytest.mark.slow
def test_counts_guard_the_first_call_and_fail_no_test_for_its_random_data(tmp_path):
    suite = """
        import functools
        def test_cached(benchmark): benchmark(functools.cache(time.sleep), 0.01 + 0.2 * HEAD)
        def test_random(benchmark):
            with open("processes", "a") as file:
                is_first_pair = file.tell() < 2
                file.write(".")
            benchmark(sum, range(1000 + 60 * (is_first_pair == HEAD)))
    """
    folder = write_trees(tmp_path, suite)
    found = comparisons(gate_command(folder, *COUNTS, "--no-explain", status=1))
    assert found["test_cached"]["failed_guards"] == ["first_call"]
    assert found["test_random"]["verdict"] != "slower"


@needs_valgrind
@pytest.mark.slow
def test_a_plain_pytest_saves_counts_that_gate_another_run(tmp_path):
    suite = """
        def test_same(benchmark): benchmark(sorted, range(300))
        def test_grows(benchmark): benchmark(sum, range(1000 + 100 * HEAD))
    """
    write_trees(tmp_path, suite)
    for side in ("base", "head"):
        save = ("-p", "sycl_bench.benchmarks.plugin", f"--sycl-save-counts=../{side}.json")
        assert "of 2 tests" in execute([*PYTEST, *save], ALONE, cwd=tmp_path / side).stderr
    done = cli("gate", "base.json", "head.json", "--format=json", status=1, cwd=tmp_path)
    assert [row["verdict"] for row in comparisons(done).values()] == ["same", "slower"]


@pytest.mark.device
def test_each_test_has_its_submissions_and_an_added_wait_fails_at_its_line(tmp_path):
    suite = """
        import dpctl, dpctl.memory
        queue = dpctl.SyclQueue(property="in_order")
        a, b = (dpctl.memory.MemoryUSMDevice(8, queue=queue) for _ in range(2))
        def step(waits):
            queue.memcpy_async(a, b, 8)
            if waits:
                queue.wait()
        def test_same(benchmark): benchmark(step, True)
        def test_waits(benchmark): benchmark(step, HEAD)
    """
    options = ("--metric=submissions", "--driver=stub", "--format=json")
    found = comparisons(gate_command(write_trees(tmp_path, suite), *options, status=1))
    assert (found["test_same"]["verdict"], found["test_same"]["head"]) == ("same", 1)
    assert found["test_waits"]["failed_guards"] == ["waits"]
    assert found["test_waits"]["details"] == [
        "+1 waits at test_it.step: queue.wait() (not in base)"
    ]


def dump(spins):
    """A program that waits in a driver, which calls libc and calls the program back."""
    return f"""
ob=/app
fn=main
0 100
cob=/lib/libintelocl.so
cfn=wait
calls=1 0
0 {30 * spins + 7}
fn=callback
0 7
ob=/lib/libintelocl.so
fn=wait
0 {10 * spins}
cob=/lib/libc.so.6
cfn=sched_yield
calls={spins} 0
0 {20 * spins}
cob=/app
cfn=callback
calls=1 0
0 7
ob=/lib/libc.so.6
fn=sched_yield
0 {20 * spins}

totals: {107 + 30 * spins}
"""


@needs_valgrind
@pytest.mark.parametrize("spins", [1, 10**6])
def test_spinning_in_a_driver_is_left_out_and_named(tmp_path, spins):
    (tmp_path / "dump.1").write_text(dump(spins))
    found = InstructionMeter(in_regions=False).read(tmp_path)[WHOLE_RUN]
    assert (found.counts[COUNT].value, found.left_out) == (107, {"libintelocl"})
    assert dict(found.counts[COUNT].parts) == {"main": 100, "callback": 7}


def counted(*processes):
    value = sorted(each for process in processes for each in process)[len(processes[0]) // 2]
    row = Row(RowId.of_benchmark("test"), COUNT, {COUNT: Measurement(value, processes)})
    return Run((row,), "pytest-benchmark", metric=COUNT)


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        pytest.param([(1000,) * 3], [(1003,) * 3], "same", id="within the heap's effect"),
        pytest.param([(1000,) * 3], [(1015,) * 3], "inconclusive", id="a small failure"),
        pytest.param([(1000,) * 3] * 3, [(1015,) * 3] * 3, "slower", id="repeated"),
        pytest.param([(1000,) * 3], [(1050,) * 3], "slower", id="beyond any seed"),
        pytest.param([(900, 1000, 1100)], [(1100, 1000, 900)], "inconclusive", id="unsteady"),
        pytest.param([(900, 1000, 1100)], [(900, 1000, 1100)], "same", id="unsteady alike"),
        pytest.param([(1000,)], [(2000,)], "inconclusive", id="one run of a command"),
        pytest.param([(1000,)] * 2, [(1011,)] * 2, "slower", id="a command that repeats"),
    ],
)
def test_a_count_is_trusted_as_far_as_it_repeats_also_once_saved(tmp_path, base, head, verdict):
    for name, processes in (("base", base), ("head", head)):
        write_run(counted(*processes), tmp_path / f"{name}.json")
    sides = ([read_run(tmp_path / f"{name}.json")] for name in ("base", "head"))
    assert compare_runs(*sides, Policy()).comparisons[0].verdict == verdict


def test_the_frozen_file_of_a_suites_counts_still_reads():
    path = ROOT / "tests/data/format_1_counts.json"
    row, stored = read_run(path).rows[0], json.loads(path.read_text())["benchmarks"][0]
    figure = stored["extra_info"]["by_process"][0]
    assert row.metric is COUNT
    assert row.samples(COUNT) == (tuple(figure["samples"]),)
    assert row.measurements[COUNT].parts == figure["parts"] != {}
