"""Making one benchmark's calls in batches, a turn at a time."""

from __future__ import annotations

import ctypes
import gc
import inspect
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from typing import Any

import pytest

from . import OVERHEAD_REGION
from .placement import has_children, pinned, threads_of_children

NEVER_AWAITED = (
    "the benchmark makes a coroutine that is never awaited, so none of its work would be measured. "
    "Run it inside the benchmark, as with asyncio.run"
)
_NEVER_ITERATED = (
    "the benchmark is a generator function, so none of its work would be measured. "
    "Consume it inside the benchmark, as with list()"
)
_MOST_PEDANTIC_TURNS = 80
_LONG_CALL_SECONDS = 1
"""Such a call is not made once more only for its result."""
_HANDOVER_SECONDS = 20e-6
"""Another thread that took over any work has run for longer than this."""
# Tests may replace the clocks of `time`, so these are bound early.
_WALL_CLOCKS = (time.perf_counter, time.monotonic, time.time)
_USAGE_CLOCKS = (time.perf_counter, time.process_time, time.thread_time)


class Calls:
    """`await_turn` sends a message and returns the gate's next order, as `session.Order` has it."""

    def __init__(self, await_turn: Callable[[str, dict[str, object]], Any], cpu_index: int) -> None:
        self.cpu_index = cpu_index
        self._await_turn = await_turn
        self._timer: Callable[[], float] = _WALL_CLOCKS[0]
        self._began = self._timer()
        self._record: Callable[[float], None] = lambda seconds: None
        self._disables_gc = self._is_ready = False
        self._result: object = None

    def of(self, fixture: Any) -> Calls:
        """pytest-benchmark's fixture has a timer and statistics, and pytest-codspeed's none."""
        if hasattr(fixture, "_make_stats"):
            self._timer, self._disables_gc = fixture._timer, fixture._disable_gc
            self._record = fixture._make_stats(1).update
        return self

    def repeat(self, function: Any, args: Sequence[object], kwargs: Mapping[str, object]) -> Any:
        """The first call may compile or start threads, so it is reported apart."""
        with _untraced():
            turn = _Turn()
            self._batch(turn, function, args, kwargs, 1, keeps=True)
            order, keeps = self._ready(turn), False
            self._result = None
            while order:
                with pinned(self.cpu_index) if order["pinned"] else nullcontext():
                    for _ in range(order["calls"] * order["warms_up"]):
                        function(*args, **kwargs)
                    keeps = order["calls"] == 1 and turn.ended - turn.began > _LONG_CALL_SECONDS
                    turn = _Turn(order["region"])
                    for _ in range(order["batches"]):
                        self._batch(turn, function, args, kwargs, order["calls"], keeps)
                    report = self._report(turn)
                order = self._await_turn("turn", report)
        return self._result if keeps else function(*args, **kwargs)

    def repeat_test(self, test: Any, fixtures: Mapping[str, object]) -> None:
        """A marker may have been meant for the test's neighbours."""
        try:
            self.repeat(test, (), fixtures)
        except Exception as error:
            if not self._is_ready:
                raise
            pytest.skip(f"it is marked as a benchmark, and fails when repeated: {error!r}"[:200])

    def in_rounds(
        self,
        target: Any,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Any = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """`pedantic` makes exactly the calls that it was asked for, and waits between rounds."""

        def play(turn: _Turn, calls: int = iterations) -> None:
            given, named = (setup and setup()) or (args, kwargs or {})
            with _untraced():
                self._batch(turn, target, given, named, calls, keeps=calls == 1)
            if teardown:
                teardown(*given, **named)

        warming = _Turn()
        for _ in range(warmup_rounds):
            play(warming)
        order, rounds_a_turn = self._ready(warming), -(-rounds // _MOST_PEDANTIC_TURNS)
        while rounds:
            turn = _Turn(order["region"] if order else "")
            for _ in range(1 if turn.region else (rounds - 1) % rounds_a_turn + 1):
                play(turn)
                rounds -= 1
            report = {**self._report(turn), "left": rounds, "calls": iterations}
            if order:
                mean = sum(turn.seconds) / len(turn.seconds)
                order = self._await_turn("turn", {**report, "seconds": [mean]})
            if rounds and not order:
                rest()
        if iterations > 1:
            play(_Turn(), 1)
        return self._result

    def _batch(
        self,
        turn: _Turn,
        function: Any,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        calls: int,
        keeps: bool,
    ) -> None:
        """`keeps` is for one call, whose result is then freed off the clock."""
        timer, self._result = self._timer, None
        if turn.region:
            name = f"{turn.region}{len(turn.seconds)}"
            self._result = _marked(name, function, args, kwargs, calls)
            turn.add(0, 0)
            return
        with _without_gc(self._disables_gc):
            loop, waited, began = range(calls), _seconds_waited(), timer()
            if keeps:
                self._result = function(*args, **kwargs)
            else:
                for _ in loop:
                    function(*args, **kwargs)
            seconds, waited = timer() - began, _seconds_waited() - waited
        turn.add(seconds / calls, waited / calls if timer in _WALL_CLOCKS else 0)
        if inspect.iscoroutine(self._result):
            self._result.close()
            raise TypeError(NEVER_AWAITED)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(_NEVER_ITERATED)

    def _ready(self, first: _Turn) -> Any:
        first.end()
        setup_seconds, self._is_ready = first.ended - self._began, True
        fields = {"first_seconds": next(iter(first.seconds), None), "setup_seconds": setup_seconds}
        return self._await_turn("ready", dict(fields))

    def _report(self, turn: _Turn) -> dict[str, object]:
        report = turn.end()
        for seconds in turn.seconds:
            self._record(seconds)
        return report


class _Turn:
    """The batches of one turn. In a `region`, each is marked for the instrument that is loaded."""

    def __init__(self, region: str = "") -> None:
        self.region = region
        if region:
            _mark_overhead()
        self.seconds: list[float] = []
        self._waited: list[float] = []
        self._children = _childrens_seconds()
        self._sleeps = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        self.began, self._process, self._thread = (clock() for clock in _USAGE_CLOCKS)
        self.ended = self.began

    def add(self, seconds: float, waited: float) -> None:
        self.seconds.append(seconds)
        self._waited.append(waited if waited < seconds else 0)

    def end(self) -> dict[str, object]:
        """Where one thread did all the work, its waits for a CPU were other programs' time."""
        self.ended, process, thread = (clock() for clock in _USAGE_CLOCKS)
        wall = self.ended - self.began
        others = (process - self._process) - (thread - self._thread)
        has_slept = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw > self._sleeps
        in_children = _childrens_seconds() > self._children
        serial = not (in_children or others > (_HANDOVER_SECONDS if has_slept else wall / 10))
        if serial:
            self.seconds = [each - self._waited[at] for at, each in enumerate(self.seconds)]
        return {"seconds": self.seconds, "wall": wall, "serial": serial, "in_children": in_children}


def _marked(
    region: str, function: Any, args: Sequence[object], kwargs: Mapping[str, object], calls: int
) -> object:
    """The last result. A collection of garbage would fall into a counted batch by chance."""
    begin, end = _loaded().sycl_bench_region_begin, _loaded().sycl_bench_region_end
    loop, result = range(calls), None
    with _without_gc(hasattr(_loaded(), "sycl_bench_stop_counting")):
        begin(region.encode())
        try:
            for _ in loop:
                result = function(*args, **kwargs)
        finally:
            end()
    return result


@lru_cache(maxsize=1)
def _mark_overhead() -> None:
    """A batch of no calls shows what the marks add. The first marks cost more."""
    for region in ("first marks", OVERHEAD_REGION):
        _marked(region, None, (), {}, 0)


def rest() -> None:
    """Valgrind runs what follows ten times faster, but must translate all code anew."""
    if hasattr(_loaded(), "sycl_bench_stop_counting"):
        _loaded().sycl_bench_stop_counting()


@lru_cache(maxsize=1)
def _loaded() -> ctypes.PyDLL:
    return ctypes.PyDLL(None)


def _scheduler_seconds(thread: object, field: int) -> float:
    with suppress(OSError):
        file = os.open(f"/proc/{thread}/schedstat", os.O_RDONLY)
        try:
            return int(os.read(file, 100).split()[field]) / 1e9
        finally:
            os.close(file)
    return 0


def _seconds_waited() -> float:
    """By this thread, for a CPU. 0 where the system does not say."""
    return _scheduler_seconds("thread-self", 1)


def _childrens_seconds() -> float:
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = threads_of_children() if has_children() else ()
    return ended.ru_utime + ended.ru_stime + sum(_scheduler_seconds(each, 0) for each in running)


@contextmanager
def _without_gc(is_wanted: bool) -> Iterator[None]:
    is_wanted &= gc.isenabled()
    if is_wanted:
        gc.disable()
    try:
        yield
    finally:
        if is_wanted:
            gc.enable()


@contextmanager
def _untraced() -> Iterator[None]:
    """Pause a tracer, as pytest-benchmark does."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)
