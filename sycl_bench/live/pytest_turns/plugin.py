"""The pytest plugin that runs one side's benchmarks as the gate orders. PYTEST_DONT_REWRITE

A copy of this file is loaded in the user's environment, so it needs only pytest and Python 3.8.
pytest-benchmark has no hook for its timing loop, so this replaces the private methods `_raw` and
`_raw_pedantic` of its fixture, which versions 4 and 5 share.
It also reads pytest's private `_fixtureinfo`, which alone gives the functions of a test's fixtures.

Messages are lines of JSON. The plugin sends `collected`. Then for each test that it is told to
run, it sends `ready` from the `benchmark` call, a `turn` for each order, and `ended`.
"""

from __future__ import annotations

import inspect
import json
import mmap
import os
import random
import re
import resource
import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import pytest

_VARIABLE = "SYCL_BENCH_TURNS"
"""The pair's seed, and the path of the gate's socket."""
_MOST_PEDANTIC_TURNS = 80
_OVERRIDDEN_OPTIONS: dict[str, object] = {
    "numprocesses": 0,
    "maxfail": 0,
    "lf": False,
    "stepwise": False,
    "usepdb": False,
    "timeout": 0,
    "benchmark_skip": False,
    "benchmark_disable": False,
    "benchmark_quiet": True,
    "benchmark_cprofile": None,
    **dict.fromkeys(f"benchmark_{name}" for name in ("save", "autosave", "json", "histogram")),
    **dict.fromkeys(f"benchmark_{name}" for name in ("compare", "compare_fail")),
}
"""What `addopts` may set that would leave benchmarks untimed, or save a file for every pair."""


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """The first hook, before any conftest can fail. A pytest that a test starts is left alone."""
    if given := os.environ.pop(_VARIABLE, None):
        plugins = os.environ["PYTEST_PLUGINS"].split(",")
        os.environ["PYTEST_PLUGINS"] = ",".join(name for name in plugins if name != __name__)
        pluginmanager.register(Side(*given.split()))


class Side:
    def __init__(self, seed: str, address: str) -> None:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address)
            self._stream = connection.makefile("rwb")
        self._errors: dict[str, str] = {}
        self._reports: list[pytest.TestReport] = []
        self._cpu_index = 0
        self._padding: list[object] = []
        with suppress(OSError):  # Libraries that are loaded later land beyond this reservation.
            size = mmap.PAGESIZE * (1 + int(seed) % 2**24)
            self._padding.append(mmap.mmap(-1, size, mmap.MAP_PRIVATE, prot=0))
        self._pad_heap()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        for name, value in _OVERRIDDEN_OPTIONS.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors[report.nodeid] = _summary(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if not hasattr(session.config, "_benchmarksession"):
            raise pytest.UsageError("pytest-benchmark is not installed, or is turned off")
        if session.config.option.collectonly:
            raise pytest.UsageError("--collect-only runs no benchmark")
        self._replace_timing_loops()
        items = _by_stable_name(filter(_is_benchmark, session.items), str(session.config.rootpath))
        tests = {test: _params(item) for test, item in items.items()}
        interpreter = f"{os.path.realpath(sys.executable)} at {id(None)}"
        self._send("collected", tests=tests, errors=self._errors, interpreter=interpreter)
        while order := self._receive():
            self._cpu_index = order["cpu_index"]
            self._pad_heap()
            self._run(items[order["test"]], items.get(order["following"]))
        return True

    def _run(self, item: pytest.Item, following: pytest.Item | None) -> None:
        self._reports.clear()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        failures = [_summary(report) for report in self._reports if report.failed]
        skips = [_summary(report) for report in self._reports if report.skipped]
        self._send("ended", failure=next(iter(failures), None), skip=next(iter(skips), None))

    def _replace_timing_loops(self) -> None:
        from pytest_benchmark.fixture import BenchmarkFixture

        pedantic = BenchmarkFixture._raw_pedantic

        def in_batches(fixture: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
            runner, stats = fixture._make_runner(function, args, kwargs), fixture._make_stats(1)
            with _untraced():
                runner(range(1))  # The first call may compile, or start threads.
                order = self._await_turn("ready")
                while order:
                    calls = range(order["calls"])
                    with _pinned(self._cpu_index) if order["pinned"] else nullcontext():
                        if order["warms_up"]:
                            runner(calls)
                        usage = _Usage()
                        seconds = [runner(calls) / len(calls) for _ in range(order["batches"])]
                        turn = usage.since()
                    for each in seconds:
                        stats.update(each)
                    order = self._await_turn("turn", seconds=seconds, **turn)
            return function(*args, **kwargs)

        def in_rounds(fixture: Any, target: Any, /, **options: Any) -> Any:
            make_stats = fixture._make_stats
            fixture._make_stats = lambda each: self._stepped(make_stats(each), options["rounds"])
            return pedantic(fixture, target, **options)

        BenchmarkFixture._raw, BenchmarkFixture._raw_pedantic = in_batches, in_rounds

    def _stepped(self, stats: Any, rounds: int) -> Any:
        """`pedantic` makes exactly the calls that it was asked for, and waits between rounds."""
        record: Callable[[float], None] = stats.update
        rounds_a_turn = -(-rounds // _MOST_PEDANTIC_TURNS)
        taking_turns, usage = self._await_turn("ready"), _Usage()

        def update(duration: float) -> None:
            nonlocal taking_turns, usage
            record(duration)
            done = len(stats.stats.data)
            if taking_turns and (rounds - done) % rounds_a_turn == 0:
                turn, latest = usage.since(), stats.stats.data[-rounds_a_turn:]
                seconds = [sum(latest) / len(latest)]
                taking_turns = self._await_turn("turn", seconds=seconds, left=rounds - done, **turn)
                usage = _Usage()

        stats.update = update
        return stats

    def _await_turn(self, event: str, **fields: object) -> Any:
        """What to time next, or None to go on with the test."""
        with _parked(self._cpu_index):
            self._send(event, **fields)
            return self._receive()

    def _pad_heap(self) -> None:
        """Python lays out its objects alike in every run of a side, which would be a bias."""
        chance = random.Random()
        self._padding += (bytes(chance.randrange(600)) for _ in range(chance.randrange(500)))

    def _send(self, event: str, **fields: object) -> None:
        self._stream.write(json.dumps({"event": event, **fields}).encode() + b"\n")
        self._stream.flush()

    def _receive(self) -> Any:
        return json.loads(self._stream.readline() or "null")


class _Usage:
    """What a turn took. Tests may replace the clocks of `time`, so these are bound early."""

    _clocks = (time.perf_counter, time.process_time, time.thread_time)

    def __init__(self) -> None:
        self._waits = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        self._wall, self._process, self._thread = (clock() for clock in self._clocks)

    def since(self) -> dict[str, object]:
        now = _Usage()
        wall = now._wall - self._wall
        other_threads = (now._process - self._process) - (now._thread - self._thread)
        return {"wall": wall, "serial": now._waits == self._waits and other_threads < wall / 10}


def _threads(process: str = "self") -> list[int]:
    entries = os.scandir(f"/proc/{process}/task") if sys.platform == "linux" else ()
    return [int(entry.name) for entry in entries]


def _threads_of_tree(process: str = "self") -> Iterator[int]:
    """Those of a process and of all its descendants."""
    for thread in _threads(process):
        yield thread
        with suppress(OSError):  # It has ended.
            for child in Path(f"/proc/{process}/task/{thread}/children").read_text().split():
                yield from _threads_of_tree(child)


def _placed_threads() -> Iterable[int]:
    """The threads that may have got their CPUs from us. Few suites have child processes."""
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return _threads_of_tree()
    return _threads()


@contextmanager
def _placement_restored() -> Iterator[None]:
    """A thread or a process that starts meanwhile inherits the change, and is restored too."""
    usual = {}
    for thread in _placed_threads():
        with suppress(OSError):
            usual[thread] = os.sched_getaffinity(thread), os.sched_getscheduler(thread)
    try:
        yield
    finally:
        for thread in _placed_threads():
            with suppress(OSError, KeyError):
                cpus, policy = usual.get(thread) or usual[threading.get_native_id()]
                os.sched_setaffinity(thread, cpus)
                if policy == os.SCHED_OTHER:
                    os.sched_setscheduler(thread, policy, os.sched_param(0))


@contextmanager
def _parked(cpu_index: int) -> Iterator[None]:
    """Both sides wait with this thread on one CPU and the others on the rest, to start alike."""
    with _placement_restored():
        for number, thread in enumerate(_threads()):
            with suppress(OSError):  # It has ended.
                cpus = sorted(os.sched_getaffinity(thread))
                is_own = thread == threading.get_native_id()
                offset = 0 if is_own else 1 + number % max(len(cpus) - 1, 1)
                os.sched_setaffinity(thread, [cpus[(cpu_index + offset) % len(cpus)]])
        yield


@contextmanager
def _pinned(cpu_index: int) -> Iterator[None]:
    """All threads share one CPU. Under `SCHED_BATCH`, one that wakes does not preempt its waker,
    which else happens in some processes and not in others, and changes their speed by 20%."""
    with _placement_restored():
        for thread in _threads():
            with suppress(OSError):  # It has ended.
                cpus = sorted(os.sched_getaffinity(thread))
                os.sched_setaffinity(thread, [cpus[cpu_index % len(cpus)]])
                if os.sched_getscheduler(thread) == os.SCHED_OTHER:
                    os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))
        yield


@contextmanager
def _untraced() -> Iterator[None]:
    """Pause coverage, as pytest-benchmark does."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)


def _is_benchmark(item: pytest.Item) -> bool:
    """Whether it asks for the fixture, or it or a fixture of its calls `getfixturevalue` for it."""
    if not isinstance(item, pytest.Function):
        return "benchmark" in getattr(item, "fixturenames", ())
    fixtures = (each.func for same in item._fixtureinfo.name2fixturedefs.values() for each in same)
    codes = (getattr(inspect.unwrap(each), "__code__", None) for each in (item.obj, *fixtures))
    return "benchmark" in item.fixturenames or any(
        code and "getfixturevalue" in code.co_names and "benchmark" in code.co_consts
        for code in codes
    )


def _by_stable_name(items: Iterable[pytest.Item], root: str) -> dict[str, pytest.Item]:
    """A parameter's id may hold a path in this side's tree, or an object's address."""
    named: dict[str, pytest.Item] = {}
    counts: Counter[str] = Counter()
    for item in items:
        name = re.sub(r" at 0x[0-9a-f]+", "", item.nodeid.replace(root, "."))
        counts[name] += 1
        named[name if counts[name] == 1 else f"{name} #{counts[name]}"] = item
    return named


def _params(item: pytest.Item) -> dict[str, object]:
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return {name: value for name, value in given.items() if isinstance(value, (int, str))}


def _summary(report: pytest.TestReport | pytest.CollectReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail ({report.wasxfail or 'xfail'})"
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].replace("Skipped: ", "", 1)
    lines = report.longreprtext.strip().splitlines() or ["it failed"]
    errors = [line[1:].strip() for line in lines if line.startswith("E ")] or lines
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else errors[-1]).partition("\n")[0][:200]
