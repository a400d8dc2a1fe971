"""The pytest plugin that runs one side's benchmarks as the gate orders. PYTEST_DONT_REWRITE

Neither pytest-benchmark nor pytest-codspeed has a hook for its timing loop, so this replaces the
methods of their fixtures. Versions 4 and 5 of the first share the private ones that it uses.
It also reads pytest's private `_fixtureinfo`, which alone gives the functions of a test's fixtures.

Messages are lines of JSON. The plugin sends `collected`. Then for each test that it is told to
run, it sends `ready` from the `benchmark` call, a `turn` for each order, and `ended`.
"""

from __future__ import annotations

import inspect
import json
import mmap
import os
import platform
import random
import re
import socket
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import wraps
from typing import Any

import pytest

from .calls import NEVER_AWAITED, Calls, rest
from .placement import parked

_VARIABLE = "SYCL_BENCH_TURNS"
"""The pair's seed, and the path of the gate's socket."""
_OVERRIDDEN_OPTIONS: dict[str, object] = {
    "numprocesses": 0,
    "maxfail": 0,
    "lf": False,
    "stepwise": False,
    "usepdb": False,
    "timeout": 0,
    "codspeed": False,
    "cov_source": [],
    "benchmark_skip": False,
    "benchmark_only": False,
    "benchmark_disable": False,
    "benchmark_quiet": True,
    "benchmark_cprofile": None,
    **dict.fromkeys(f"benchmark_{name}" for name in ("save", "autosave", "json", "histogram")),
    **dict.fromkeys(f"benchmark_{name}" for name in ("compare", "compare_fail")),
    **dict.fromkeys(("sycl_gate", "sycl_save_counts", "sycl_count")),
}
"""What `addopts` may set that would slow benchmarks, leave them untimed, or save a file."""
_NAMES = {"benchmark", "codspeed_benchmark"}
"""Of the fixtures, and of the markers by which pytest-codspeed measures a whole test."""


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """The first hook, before any conftest can fail. A pytest that a test starts is left alone."""
    if given := os.environ.pop(_VARIABLE, None):
        plugins = os.environ["PYTEST_PLUGINS"].split(",")
        others = (name for name in plugins if not name.startswith(f"{__package__}."))
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
        os.environ.pop("CODSPEED_ENV", None)
        pluginmanager.register(Side(*given.split()))


class Side:
    def __init__(self, seed: str, address: str) -> None:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address)
            self._stream = connection.makefile("rwb")
        self._errors: dict[str, str] = {}
        self._reports: list[pytest.TestReport] = []
        self._unawaited = False
        self._calls = Calls(self._await_turn, 0)
        self._seed = int(seed)
        self._chance = random.Random(seed if seed == "0" else None)
        self._padding: list[object] = []
        with suppress(OSError):  # Libraries that are loaded later land beyond this reservation.
            size = mmap.PAGESIZE * (1 + self._seed % 2**24)
            self._padding.append(mmap.mmap(-1, size, mmap.MAP_PRIVATE, prot=0))
        self._pad_heap()
        self._seed_test_data()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        """Coverage starts this early."""
        _override(early_config.known_args_namespace)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        _override(config.option)
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._errors[report.nodeid] = _summary(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.append(report)

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        self._unawaited |= bool(
            re.match("coroutine .* never awaited", str(warning_message.message))
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.config.option.collectonly:
            raise pytest.UsageError("--collect-only runs no benchmark")
        self._replace_timing_loops(session.config)
        found = (item for item in session.items if _has_fixture(item) or _is_marked(item))
        items = _by_stable_name(found, str(session.config.rootpath))
        tests = {test: _params(item) for test, item in items.items()}
        interpreter = f"{os.path.realpath(sys.executable)} at {id(None)}"
        python = f"{platform.python_implementation()} {platform.python_version()}"
        self._send(
            "collected", tests=tests, errors=self._errors, interpreter=interpreter, python=python
        )
        while order := self._receive():
            if order["rests"]:
                rest()
            self._pad_heap()
            self._seed_test_data()
            self._calls = Calls(self._await_turn, order["cpu_index"])
            self._run(items[order["test"]], items.get(order["following"]))
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        """A test that is only marked is a benchmark as a whole. An async one needs its plugin for
        each call."""
        is_plain = isinstance(item, pytest.Function) and not inspect.iscoroutinefunction(item.obj)
        name = "obj" if is_plain else "runtest"
        test = getattr(item, name)

        @wraps(test)
        def repeated(**fixtures: object) -> None:
            self._calls.repeat_test(test, fixtures)

        with pytest.MonkeyPatch.context() as patch:
            if not _has_fixture(item):
                patch.setattr(item, name, repeated)
            yield

    def _run(self, item: pytest.Item, following: pytest.Item | None) -> None:
        self._reports.clear()
        self._unawaited = False
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        failure = next((_summary(report) for report in self._reports if report.failed), None)
        failure = failure or (NEVER_AWAITED if self._unawaited else None)
        skip = next((_summary(report) for report in self._reports if report.skipped), None)
        self._send("ended", failure=failure, skip=skip)

    def _replace_timing_loops(self, config: pytest.Config) -> None:
        def replace(fixture_class: Any, plain: str, pedantic: str) -> None:
            def repeat(fixture: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
                return self._calls.of(fixture).repeat(function, args, kwargs)

            def in_rounds(fixture: Any, /, *args: Any, **options: Any) -> Any:
                return self._calls.of(fixture).in_rounds(*args, **options)

            setattr(fixture_class, plain, repeat)
            setattr(fixture_class, pedantic, in_rounds)

        if has_benchmark := hasattr(config, "_benchmarksession"):
            fixtures = sys.modules["pytest_benchmark.fixture"]
            replace(fixtures.BenchmarkFixture, "_raw", "_raw_pedantic")
        if codspeed := sys.modules.get("pytest_codspeed.plugin"):
            replace(codspeed.BenchmarkFixture, "__call__", "pedantic")
        elif not has_benchmark:
            raise pytest.UsageError("pytest-benchmark is not installed, or is turned off")

    def _await_turn(self, event: str, fields: dict[str, object]) -> Any:
        """What to do next, or None to go on with the test."""
        with parked(self._calls.cpu_index):
            self._send(event, **fields)
            return self._receive()

    def _seed_test_data(self) -> None:
        """Both sides get the same random data, unless a test seeds a generator itself."""
        random.seed(self._seed)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(self._seed)

    def _pad_heap(self) -> None:
        """Python lays out its objects alike in every run of a side, which would be a bias. A run
        that is saved has the seed 0, and so repeats."""
        chance = self._chance
        self._padding += (bytes(chance.randrange(600)) for _ in range(chance.randrange(500)))

    def _send(self, event: str, **fields: object) -> None:
        self._stream.write(json.dumps({"event": event, **fields}).encode() + b"\n")
        self._stream.flush()

    def _receive(self) -> Any:
        return json.loads(self._stream.readline() or "null")


def _override(options: object) -> None:
    for name, value in _OVERRIDDEN_OPTIONS.items():
        if hasattr(options, name):
            setattr(options, name, value)


def _has_fixture(item: pytest.Item) -> bool:
    """Whether it asks for the fixture, or it or a fixture of its calls `getfixturevalue` for it."""
    if _NAMES.intersection(getattr(item, "fixturenames", ())):
        return True
    if not isinstance(item, pytest.Function):
        return False
    fixtures = (each.func for same in item._fixtureinfo.name2fixturedefs.values() for each in same)
    codes = (getattr(inspect.unwrap(each), "__code__", None) for each in (item.obj, *fixtures))
    return any(
        code and "getfixturevalue" in code.co_names and "benchmark" in code.co_consts
        for code in codes
    )


def _is_marked(item: pytest.Item) -> bool:
    return any(marker.name in _NAMES for marker in item.iter_markers())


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
