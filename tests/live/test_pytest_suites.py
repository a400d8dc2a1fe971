"""The gate that takes turns inside pytest, on real suites."""

import itertools
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from sycl_bench.errors import Exit, UsageError
from sycl_bench.live.pytest_turns.session import TurnTimes
from sycl_bench.live.pytest_turns.turns import Share, _Timing
from sycl_bench.live.subjects import Step
from sycl_bench.report.comparison_report import describe
from sycl_bench.results import metrics
from sycl_bench.runtime import cpus
from tests.live.suites import (
    ALONE,
    PLAIN,
    PYTEST,
    gate,
    gate_command,
    logged,
    rows,
    suites_in,
    verdicts,
    write_trees,
)
from tests.support import COMMAND

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.fixture
def trees(tmp_path):
    return partial(write_trees, tmp_path)


def running_in(folder):
    def is_there(link):
        try:
            return link.readlink().is_relative_to(folder)
        except OSError:
            return False

    return [link.parent.name for link in Path("/proc").glob("[0-9]*/cwd") if is_there(link)]


def test_a_slower_test_is_named_and_decided_tests_leave(trees):
    folder = trees("""
        @exact
        @pytest.mark.parametrize("size", [1, 2])
        def test_sizes(benchmark, size):
            log(f"decided {os.environ['PYTHONHASHSEED']}")
            benchmark(clock.spend, 1.1 if HEAD and size == 2 else 1)

        @exact
        def test_stall(benchmark):
            costs = iter([1] * 9 + [1 + 3 * HEAD] + [1] * 10)
            benchmark.pedantic(lambda: clock.spend(next(costs)), rounds=20)

        @exact
        def test_noisy(benchmark):
            pairs = open("../log").read().count(f"noisy {HEAD}")
            log(f"noisy {HEAD}")
            benchmark(clock.spend, 2 if HEAD == pairs % 2 else 1)
    """)
    outcome = gate(folder, pairs=6, least=5)
    assert verdicts(outcome) == {
        "test_sizes[1]": "same",
        "test_sizes[2]": "slower",
        "test_stall": "slower",
        "test_noisy": "inconclusive",
    }
    assert rows(outcome)["test_sizes[2]"].finding.ratio == pytest.approx(1.1)
    assert "the mean of a call rose from" in str(describe(outcome))
    assert logged(folder).count("noisy True") == 6
    seeds = [line for line in logged(folder) if line.startswith("decided")]
    assert [seeds.count(seed) for seed in set(seeds)] == [4] * 5
    assert not running_in(folder)


def test_a_long_run_reaches_a_stall_that_short_ones_do_not(trees):
    folder = trees("""
        @exact
        def test_late_stall(benchmark):
            began = []
            def work():
                began.append(time.monotonic())
                clock.spend(9 if HEAD and began[-1] - began[0] > 1 else 1)
            benchmark(work)
    """)
    with suites_in(folder) as sides:
        sides.measure(Step(None, 1))
        rows = [row.id for row in sides.runs()[0].rows]
        sides.measure(Step(rows, 1, rows, long_seconds=0.8))
        base, head = (run.rows[0].measurements[metrics.LONG_MEAN].value for run in sides.runs())
    assert base == 1 < head


def test_a_suite_runs_unchanged_whatever_its_addopts(trees):
    suite = """
        def test_result(benchmark):
            calls = []
            benchmark.extra_info["size"] = 1
            result = benchmark(lambda function: calls.append(1) or len(calls), function=0)
            assert result == len(calls)
            assert benchmark.stats.stats.median > 0 and benchmark.stats["rounds"] > 1
            log(len(calls))

        def test_pedantic(benchmark):
            events = []
            def setup():
                events.append("s")
                return (3,), {}
            result = benchmark.pedantic(
                lambda x: events.append("c") or x, setup=setup, rounds=101, warmup_rounds=2,
                teardown=lambda x: events.append("t"),
            )
            assert (result, "".join(events)) == (3, "sct" * 103)

        @exact
        def test_iterations(benchmark):
            benchmark.pedantic(clock.spend, (2,), rounds=3 + HEAD, iterations=5)

        @pytest.mark.parametrize("path", [__file__])
        def test_path(benchmark, path): benchmark(int)

        def test_by_request(request): request.getfixturevalue("benchmark")(int)
        @pytest.fixture
        def timed(request): return request.getfixturevalue("benchmark")
        def test_by_fixture(timed): timed(int)

        def test_no_benchmark(request): log(request.getfixturevalue("tmp_path"))
        def test_unused(benchmark): pass
        @pytest.mark.skip
        def test_skipped(benchmark): pass
        @pytest.mark.xfail
        def test_xfail(benchmark): benchmark(lambda: 1 / 0)
    """
    folder = trees(suite, "-p xdist.plugin -n2 -x --benchmark-skip --benchmark-autosave")
    found = rows(gate(folder, ("env", "PYTHONPATH=src", *PYTEST, "--benchmark-disable")))
    assert {name: row.reasons[0].code for name, row in found.items()} == dict.fromkeys(
        [
            *("test_result", "test_pedantic", "test_iterations", "test_path[./test_it.py]"),
            *("test_by_request", "test_by_fixture"),
        ],
        "too_few_pairs",
    )
    assert found["test_iterations"].finding.base == found["test_iterations"].finding.head == 2
    base_calls, head_calls = logged(folder)
    assert base_calls == head_calls
    assert not list(folder.glob("*/.benchmarks/*/*"))


def test_what_goes_wrong_on_one_side_is_named_and_the_rest_go_on(trees):
    folder = trees("""
        def test_fails_afterwards(benchmark):
            assert benchmark(int) == HEAD, "wrong sum"
        def test_crashes_base(benchmark):
            benchmark(lambda: HEAD or os._exit(7))
        def test_skipped_in_head(benchmark):
            benchmark(pytest.skip if HEAD else str, "no device")
        def test_raises_in_a_turn(benchmark):
            benchmark(iter(range(3 if HEAD else 10**9)).__next__)
        def test_crashes_head(benchmark):
            benchmark(lambda: HEAD and os.kill(os.getpid(), 9))
        def test_last(benchmark): benchmark(int)
    """)
    (folder / "base/test_old.py").write_text(PLAIN.replace("plain", "old"))
    (folder / "head/test_new.py").write_text(PLAIN.replace("plain", "new"))
    (folder / "base/test_broken.py").write_text(PLAIN)
    (folder / "head/test_broken.py").write_text("import absent\n" + PLAIN)
    found = rows(gate(folder))
    assert {name: (row.verdict, row.reasons[0].code) for name, row in found.items()} == {
        "test_fails_afterwards": ("failed", "failed_in_head"),
        "test_crashes_base": ("inconclusive", "failed_in_base"),
        "test_skipped_in_head": ("missing", "only_in"),
        "test_raises_in_a_turn": ("failed", "failed_in_head"),
        "test_crashes_head": ("failed", "failed_in_head"),
        "test_last": ("inconclusive", "too_few_pairs"),
        "test_old": ("missing", "only_in"),
        "test_new": ("new", "only_in"),
        "test_plain": ("failed", "failed_in_head"),
    }
    assert "wrong sum" in found["test_fails_afterwards"].reasons[0].text
    assert "No module named 'absent'" in found["test_plain"].reasons[0].text


def test_ids_pair_whatever_addresses_they_hold(trees):
    folder = trees("""
        spare = [object() for _ in range(100 * HEAD)]
        @pytest.mark.parametrize("thing", [object(), object(), log], ids=str)
        def test_thing(benchmark, thing): benchmark(int)
    """)
    names = ("[<object object>]", "[<object object>] #2", "[<function log>]")
    assert verdicts(gate(folder)) == {f"test_thing{name}": "inconclusive" for name in names}


def test_a_random_id_is_refused_and_not_called_missing(trees):
    folder = trees(f"""
        @pytest.mark.parametrize("seed", [os.getpid()])
        def test_random(benchmark, seed): benchmark(int)
        {PLAIN}""")
    with pytest.raises(UsageError, match=r"test_random\[\d+\] has another name in each process"):
        gate(folder)
    assert not running_in(folder)


def test_a_crash_is_shown_once_with_the_line_that_crashed(trees, capsys):
    gate(trees("def test_aborts(benchmark): benchmark(lambda: HEAD and os.abort())"))
    shown = capsys.readouterr().out
    assert shown.count("In head, pytest was killed") == 1
    assert "in test_aborts" in shown.partition("Fatal Python error")[2]


def test_a_hang_is_named(trees):
    folder = trees("def test_hangs(benchmark): benchmark(time.sleep, 0 if HEAD else 99)\n" + PLAIN)
    found = rows(gate(folder, timeout_seconds=4))
    assert "(timeout: " in found["test_hangs"].reasons[0].text
    assert found["test_plain"].finding.ratio
    assert not running_in(folder)


def test_a_lock_that_base_holds_does_not_fail_head(trees):
    folder = trees("""
        import fcntl
        @pytest.fixture(scope="session")
        def lock():
            with open("../lock", "w") as file:
                yield file
        def test_first(benchmark, lock):
            HEAD or fcntl.flock(lock, fcntl.LOCK_EX)
            benchmark(int)
        def test_second(benchmark, lock):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            benchmark(int)
        def test_third(benchmark, lock): benchmark(int)
    """)
    outcome = gate(folder)
    assert outcome.exit_status is Exit.UNDECIDED
    assert rows(outcome)["test_second"].reasons[0].code == "unconfirmed"


def test_the_waiting_side_is_stopped_and_the_timed_one_has_every_cpu(trees):
    folder = trees("""
        def test_state(benchmark):
            open("pid", "w").write(str(os.getpid()))
            def look():
                time.sleep(0.02)
                other = open(f"../{'base' if HEAD else 'head'}/pid").read()
                state = open(f"/proc/{other}/stat").read().split()[2]
                log(f"{state} {len(os.sched_getaffinity(0))}")
            benchmark.pedantic(look, rounds=2)
    """)
    gate(folder)
    assert logged(folder) == [f"T {len(os.sched_getaffinity(0))}"] * 4


def test_a_pair_shares_its_addresses_and_the_next_has_others(trees):
    if subprocess.run(["setarch", "-R", "true"]).returncode:
        pytest.skip("addresses must be random here")
    folder = trees("""
        def test_address(benchmark):
            large = bytes(2**30)
            log(f"{id(None)} {id(large) >> 26}")
            benchmark(int)
    """)
    gate(folder, pairs=2)
    first, second = (logged(folder)[at : at + 2] for at in (0, 2))
    assert first[0] == first[1] != second[0] == second[1]


def test_the_cost_of_waking_threads_does_not_dilute_a_ratio(trees):
    folder = trees("""
        import signal
        cold = []
        signal.signal(signal.SIGCONT, lambda *_: cold.append(True))

        @exact
        def test_waits(benchmark):
            def step():
                hand_over()
                clock.spend(10 + HEAD + 10 * bool(cold))
                cold.clear()
            benchmark(step)
    """)
    assert rows(gate(folder))["test_waits"].finding.ratio == pytest.approx(1.1)


class Threaded:
    """A session whose calls take the given times, with its threads free or pinned."""

    def __init__(self, free, pinned, preempted=()):
        self.times = (free, pinned)
        self.delays = itertools.chain(preempted, itertools.repeat(0))

    def turn(self, order):
        seconds = [self.times[order.pinned] + next(self.delays) for _ in range(order.batches)]
        return TurnTimes(seconds, sum(seconds), serial=False)


@pytest.mark.parametrize(
    ("base", "ratio"),
    [
        pytest.param((1e-3, 9e-3), 2, id="parallel"),
        pytest.param((3e-3, 1e-3), 1, id="handing work over"),
        pytest.param((3e-3, 1e-3, [0.2]), 1, id="a slow first round"),
        pytest.param((3e-3, 1e-3, [0, 0, *[0.004] * 3]), 1, id="a busy moment while pinned"),
        pytest.param(
            (1e-3, 2e-3, [0, 0, *[0, 0, 0, 2e-3, 2e-3, 2e-3] * 4]), 2, id="seldom parallel"
        ),
    ],
)
def test_threads_are_pinned_unless_they_work_in_parallel_on_one_side(base, ratio):
    base, head = Threaded(*base), Threaded(2e-3, 1e-3)
    timing = _Timing([base, head], ())
    timing.run(Share(tests=1))
    last = timing.rounds[-1]
    assert last[head].seconds[0] / last[base].seconds[0] == pytest.approx(ratio)


needs_two_cpus = pytest.mark.skipif(len(cpus.allowed()) < 2, reason="needs two CPUs")


@needs_two_cpus
def test_pinning_ends_with_the_benchmark_call_also_for_threads_and_processes_that_it_started(trees):
    folder = trees("""
        def placement(thread=0):
            return len(os.sched_getaffinity(thread)), os.sched_getscheduler(thread)

        @exact
        def test_pinned(benchmark):
            usual, started = placement(), []
            def step():
                hand_over()
                is_pinned = placement() == (1, os.SCHED_BATCH)
                clock.spend(1 + HEAD if is_pinned else 9)
                if is_pinned and not started:
                    started.append(threading.Thread(target=time.sleep, args=[60], daemon=True))
                    started[0].start()
                    started.append(subprocess.Popen(["sleep", "60"]))
            benchmark(step)
            assert placement() == placement(started[0].native_id) == usual
            assert placement(started[1].pid) == usual

        @exact
        def test_unpinned(benchmark):
            benchmark.pedantic(clock.spend, [1], rounds=2)
    """)
    outcome = gate(folder)
    assert rows(outcome)["test_pinned"].finding.ratio == pytest.approx(2)
    (note,) = (note for note in outcome.notes if note.code == "threads_pinned")
    assert note.sentence.startswith("1 test ran on one CPU")
    assert ": test_pinned. " in note.text


CONTENDING = """
    @exact
    def test_contends(benchmark):
        def step():
            hand_over()
            clock.spend(1 + HEAD * (len(os.sched_getaffinity(0)) > 1))
        benchmark(step)
"""


@needs_two_cpus
def test_a_slowdown_that_pinning_hides_fails_by_the_unpinned_batches(trees):
    outcome = gate(trees(CONTENDING), pairs=5)
    row = rows(outcome)["test_contends"]
    assert (outcome.exit_status, row.finding.ratio) == (Exit.FAILED, pytest.approx(1))
    assert [(each.metric, each.ratio) for each in row.failed_guards] == [
        (metrics.UNPINNED, pytest.approx(2))
    ]


@needs_two_cpus
def test_no_pin_leaves_a_threaded_benchmark_all_its_cpus(trees):
    folder = trees(CONTENDING)
    done = gate_command(folder, "--no-pin", "--format=json", status=Exit.FAILED)
    assert json.loads(done.stdout)["comparisons"][0]["ratio"] == pytest.approx(2)
    assert "one CPU" not in done.stdout


@needs_two_cpus
def test_threads_that_make_no_progress_on_one_cpu_are_freed(trees):
    folder = trees("""
        def test_spins(benchmark):
            def step():
                hand_over()
                while len(os.sched_getaffinity(0)) == 1:
                    pass
            benchmark(step)
    """)
    assert rows(gate(folder, timeout_seconds=10))["test_spins"].finding.head < 0.1


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("true",), "did not start pytest"),
        ((*PYTEST, "-k", "absent"), "pytest ran no benchmark"),
        ((*PYTEST[:3], "--assert=plain"), "pytest-benchmark is not installed"),
        (("sh", "-c", f"{shlex.join(PYTEST)}; {shlex.join(PYTEST)}"), "starts pytest twice"),
    ],
)
def test_a_command_that_cannot_take_turns_is_refused(trees, words, complaint):
    folder = trees(PLAIN)
    with pytest.raises(UsageError, match=complaint):
        gate(folder, words)
    assert not running_in(folder)


def test_ctrl_c_reports_what_was_measured_and_leaves_no_process(trees):
    folder = trees(PLAIN + "def test_long(benchmark): log(''); benchmark(time.sleep, 99)\n")
    sides = [f"--{s}-command=env -C {s} {shlex.join(PYTEST)}" for s in ("base", "head")]
    with subprocess.Popen(
        [*COMMAND, "gate", "--pytest", "--format=json", *sides],
        cwd=folder,
        env={**os.environ, **ALONE},
        stdout=subprocess.PIPE,
    ) as process:
        while process.poll() is None and not (folder / "log").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=20)
    assert process.returncode == Exit.INTERRUPTED
    assert [row["name"] for row in json.loads(output)["comparisons"]] == ["test_plain"]
    assert not running_in(folder)
