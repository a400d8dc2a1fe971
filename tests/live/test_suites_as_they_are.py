"""What real suites hold besides plain `benchmark` calls, and how soon a gate on them ends."""

import json
import math
import os
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

import pytest

from sycl_bench.errors import Exit
from sycl_bench.judge.stats.sequential import early_alarm
from sycl_bench.live.budget import Budget, Limits
from sycl_bench.live.pytest_turns.inside.placement import pinned
from sycl_bench.results import metrics
from sycl_bench.runtime import progress
from tests.live.suites import (
    PLAIN,
    PYTEST,
    gate,
    gate_command,
    logged,
    rows,
    verdicts,
    write_trees,
)
from tests.support import ROOT, comparisons, execute

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_a_marked_test_is_timed_whole_and_fails_after_two_pairs_with_its_function(tmp_path):
    suite = """
        def work(): return sum(range(2000 + 18000 * HEAD))
        @pytest.mark.benchmark
        def test_whole(): work()
        used = []
        @pytest.mark.benchmark
        def test_only_once():
            assert not used
            used.append(1)
    """
    done = gate_command(write_trees(tmp_path, suite), "--format=json", status=Exit.FAILED)
    (row,) = comparisons(done).values()
    assert (row["name"], row["verdict"]) == ("test_whole", "slower")
    assert "Pair 5" not in done.stderr
    grown = row["breakdown"][0]["functions"][0]
    assert (grown["name"], grown["library"]) == ("work", "test_it.py")
    assert "either side, test_only_once: it is marked as a benchmark, and fails when" in done.stdout


def test_work_that_the_warm_up_hides_fails_or_is_refused(tmp_path):
    suite = """
        import functools
        @exact
        @pytest.mark.parametrize("growth", [0.3, 3])
        def test_cached(benchmark, growth):
            first = functools.cache(lambda: clock.spend(1 + growth * HEAD))
            benchmark(lambda: (first(), clock.spend(1e-3)))
        async def solve(): pass
        def test_async(benchmark): benchmark(solve)
        def test_dropped(benchmark): benchmark(lambda: solve() and None)
        def rows(): yield
        def test_lazy(benchmark): benchmark(rows)
    """
    found = rows(gate(write_trees(tmp_path, suite), pairs=5, least=5))
    assert found["test_cached[0.3]"].verdict == "same"
    assert [each.metric for each in found["test_cached[3]"].failed_guards] == [metrics.FIRST_CALL]
    for name in ("test_async", "test_dropped"):
        assert found[name].verdict == "inconclusive"
        assert "never awaited" in found[name].reasons[0].text
    assert found["test_lazy"].verdict == "inconclusive"
    assert "generator function" in found["test_lazy"].reasons[0].text


def test_a_marked_unittest_method_is_timed_and_both_sides_draw_the_same_data(tmp_path):
    suite = """
        import random, unittest
        class TestOld(unittest.TestCase):
            @pytest.mark.benchmark
            def test_method(self): time.sleep(0.001 + 0.02 * HEAD)
        def test_draws(benchmark): log(random.random()); benchmark(int)
    """
    found = rows(gate(write_trees(tmp_path, suite), pairs=2, least=2))
    assert found["test_method"].finding.ratio > 2
    assert sorted(Counter(logged(tmp_path)).values()) == [2, 2]


def test_an_exception_is_an_error_and_a_sleeping_thread_is_not_pinned(tmp_path):
    suite = """
        def test_raises(benchmark): benchmark(lambda: 1 / (not HEAD))
        def test_wrong(benchmark): assert benchmark(int) == HEAD
        def test_sleeps(benchmark): benchmark(time.sleep, 0.001)
    """
    outcome = gate(write_trees(tmp_path, suite))
    assert "error: ZeroDivisionError" in rows(outcome)["test_raises"].reasons[0].text
    assert "wrong-result: AssertionError" in rows(outcome)["test_wrong"].reasons[0].text
    assert "threads_pinned" not in {note.code for note in outcome.notes}


def test_a_usage_error_is_printed_once(tmp_path):
    folder = write_trees(tmp_path, PLAIN)
    done = gate_command(folder, status=2, words=(*PYTEST, "--no-such-option"))
    assert done.stderr.count("unrecognized arguments") == 1


@pytest.mark.parametrize(("crashes", "verdict"), [("HEAD", "failed"), ("True", None)])
def test_a_crash_at_exit_is_reported_and_fails_if_it_is_heads_own(tmp_path, crashes, verdict):
    suite = f"import atexit\natexit.register(lambda: {crashes} and os.kill(os.getpid(), 9))\n"
    outcome = gate(write_trees(tmp_path, suite + PLAIN), pairs=2, least=2)
    assert verdicts(outcome).get("pytest's exit") == verdict
    assert any("head's pytest was killed by signal 9" in note.text for note in outcome.notes)


def test_a_given_budget_ends_a_pair_and_such_a_gate_cannot_pass(tmp_path):
    suite = "def test_long(benchmark): benchmark(time.sleep, 50); log('ended')\n"
    folder = write_trees(tmp_path, suite)
    done = gate_command(folder, "--budget=1", status=Exit.UNDECIDED)
    assert "The budget ended in the first pair" in done.stdout
    assert not (folder / "log").exists()


@pytest.mark.parametrize(("given", "pair", "allowed"), [(None, 1, 55), (None, 9, 180), (30, 9, 30)])
def test_only_the_default_budget_grows_with_the_first_pair(given, pair, allowed):
    budget = Budget(Limits(given), 1, lambda: 0)
    budget.seconds_a_pair = pair
    budget.fit_to_first_pair()
    assert budget.seconds_left == allowed


@pytest.mark.parametrize(
    ("ratios", "rounds", "is_sure"),
    [([2, 2.05], 1, True), ([1.5, 1.5], 1, False), ([1.5, 1.5], 8, True), ([1.3, 3], 8, False)],
)
def test_two_pairs_fail_only_a_change_far_beyond_their_noise(ratios, rounds, is_sure):
    test = early_alarm(list(map(math.log, ratios)), rounds, higher_is_better=False)
    assert (test.estimate.interval(test.alarm_alpha)[0] > 1) is is_sure


def test_one_pair_or_one_ordinary_pair_among_slow_ones_fails_nothing_early():
    assert early_alarm([3], 8, False) is early_alarm([3, 0.1, 3], 8, False) is None


def test_a_log_gets_a_line_of_progress_now_and_then(monkeypatch):
    seconds, lines = iter([0, 1, 11, 11, 12]), []
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(seconds, 12))
    status = progress.StatusLine(lines.append)
    for test in "abc":
        status.show(test)
    assert lines == ["b"]


def test_each_side_keeps_its_compiled_kernels_for_its_later_processes(tmp_path):
    suite = "def test_it(benchmark): log(os.environ['SYCL_CACHE_DIR']); benchmark(int)\n"
    gate(write_trees(tmp_path, suite), pairs=2, least=2)
    assert sorted(map(logged(tmp_path).count, set(logged(tmp_path)))) == [2, 2]


def test_an_asv_suite_is_gated(tmp_path):
    for side, size in (("base", 1000), ("head", 9000)):
        (tmp_path / side / "benchmarks").mkdir(parents=True)
        (tmp_path / side / "asv.conf.json").write_text(json.dumps({"version": 1}))
        (tmp_path / side / "benchmarks/__init__.py").touch()
        (tmp_path / side / "benchmarks/sums.py").write_text(f"def time_sum(): sum(range({size}))")
    assert verdicts(gate(tmp_path, pairs=5)) == {"time_sum": "slower"}


def test_a_gate_that_kills_pytest_leaves_no_temporary_files(tmp_path):
    write_trees(tmp_path, "def test_it(benchmark): benchmark(os._exit if HEAD else int, 1)")
    with tempfile.TemporaryDirectory() as folder:  # A long path would not be used.
        gate_command(tmp_path, status=1, variables={"TMPDIR": folder})
        assert list(Path(folder).iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("beside", [("-p", "pytest_benchmark.plugin"), ()])
def test_codspeeds_fixture_is_timed_with_codspeed_and_coverage_off(tmp_path, beside):
    plugins = tmp_path / "plugins"
    install = (sys.executable, "-m", "uv", "pip", "install", "-p", sys.executable, "--target")
    execute([*install, plugins, "-c", ROOT / "constraints.txt", "pytest-codspeed", "pytest-cov"])
    suite = """
        def test_fixture(codspeed_benchmark):
            assert sys.gettrace() is None
            @codspeed_benchmark
            def _run(): sum(range(1000 + 9000 * HEAD))
        def test_pedantic(codspeed_benchmark):
            codspeed_benchmark.pedantic(sum, (range(1000 + 9000 * HEAD),), rounds=20)
        @pytest.mark.codspeed_benchmark
        def test_marked(): sum(range(1000 + 9000 * HEAD))
    """
    options = "-p pytest_codspeed.plugin -p pytest_cov.plugin --codspeed --cov --cov-fail-under=100"
    folder = write_trees(tmp_path, suite, options)
    words, variables = (*PYTEST[:3], *beside), {"PYTHONPATH": str(plugins)}
    done = gate_command(
        folder, "--format=json", "--min-pairs=5", status=1, words=words, variables=variables
    )
    assert [row["verdict"] for row in comparisons(done).values()] == ["slower"] * 3
    assert not list(folder.glob("*/.co*"))


def test_pinning_takes_along_a_thread_that_is_bound_to_another_cpu_and_gives_it_back():
    cpus, done = sorted(os.sched_getaffinity(0)), threading.Event()
    bound = threading.Thread(target=done.wait, daemon=True)
    bound.start()
    os.sched_setaffinity(bound.native_id, cpus[-1:])
    with pinned(0):
        during = os.sched_getaffinity(bound.native_id)
    after = os.sched_getaffinity(bound.native_id)
    done.set()
    assert (during, after) == ({cpus[0]}, {cpus[-1]})
