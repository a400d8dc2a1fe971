"""A launch whose arguments change at every call: its time, its route, its memory, and how soon a
new kernel is ready. Each part runs in fresh processes."""

import ctypes
import multiprocessing
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

import sycl_bench
from sycl_bench.launcher.spirv import rename
from sycl_bench.report import units
from sycl_bench.runtime.build.builder import Builder
from sycl_bench.runtime.build.compilers import host_compiler
from sycl_bench.runtime.find import default_runtime
from sycl_bench.suite.modules import PROBE
from tools.bench.python import stencil
from tools.command import paired_ratio

SIZE, BATCH, ROUNDS, PROCESSES = 4, 100, 40, 5
Result = TypeVar("Result")


class Stepper:
    """Time steps with swapped arrays and a changing dt."""

    def __init__(self, make_sweep: Callable[[Any, int], stencil.Sweep], in_order: bool) -> None:
        import dpnp

        self._queue = queue = stencil.make_queue(in_order)
        self._sweep = make_sweep(queue, SIZE)
        self._arrays = [dpnp.ones((SIZE + 2, SIZE + 2), sycl_queue=queue) for _ in range(2)]
        self._steps = [0.25 / (1 + number) for number in range(BATCH)]
        self.batch()

    def batch(self) -> float:
        """The seconds that one launch took to submit."""
        sweep, (u, out) = self._sweep, self._arrays
        began = time.perf_counter()
        for dt in self._steps:
            sweep(u, out, dt)
            u, out = out, u
        elapsed = time.perf_counter() - began
        self._queue.wait()
        return elapsed / BATCH


def launch_seconds(pinned: bool, seed: int) -> dict[str, tuple[float, ...]]:
    if pinned:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    steppers = {
        name: Stepper(*stencil.SOLVERS[name])
        for name in ("prepare", "prepare, out of order", "dpctl submit_async")
    }
    samples, shuffler = dict.fromkeys(steppers, tuple[float, ...]()), random.Random(seed)
    for _ in range(ROUNDS):
        for name in shuffler.sample(list(steppers), len(steppers)):
            steppers[name].batch()
            samples[name] += (steppers[name].batch(),)
    return samples


def route_counts(name: str, folder: str) -> tuple[int, int]:
    """The handlers and the scheduler submissions of one batch, by the witnesses of `run`."""
    os.chdir(folder)
    stepper, handlers = Stepper(*stencil.SOLVERS[name]), ctypes.CDLL(None).sycl_bench_handler_calls
    handlers_before, graphs_before = handlers(), set(Path().iterdir())
    stepper.batch()
    return handlers() - handlers_before, len(set(Path().iterdir()) - graphs_before)


def growth_bytes(in_order: bool, launches: int) -> float:
    stepper = Stepper(stencil.with_prepare, in_order)

    def resident_bytes_after(count: int) -> int:
        for _ in range(count // BATCH):
            stepper.batch()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    before = resident_bytes_after(20_000)
    return (resident_bytes_after(launches) - before) / launches


def ready_seconds(kernels: int) -> list[float]:
    """From a new kernel's bytes to the end of its first launch."""
    import dpnp

    queue, seconds = stencil.make_queue(), []
    u, out = (dpnp.ones((SIZE + 2, SIZE + 2), sycl_queue=queue) for _ in range(2))
    for name in (f"relax_{number}" for number in range(kernels)):
        spirv = rename((stencil.EXAMPLES / "relax.spv").read_bytes(), "relax", name)
        began = time.perf_counter()
        sycl_bench.Kernel.from_spirv(spirv, name).prepare(queue, (SIZE, SIZE))(u, out, 0.25)
        queue.wait()
        seconds.append(time.perf_counter() - began)
    return seconds


def afresh(function: Callable[..., Result], *arguments: object, **variables: str) -> Result:
    spawn = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, variables), ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(function, *arguments).result()


def prepared_launch() -> None:
    sycl_bench.enable_cpu_device()
    for pinned in (True, False):
        print("pinned" if pinned else "unpinned")
        processes = [afresh(launch_seconds, pinned, seed) for seed in range(PROCESSES)]
        for name in processes[0]:
            own, ours = (tuple(each[key] for each in processes) for key in (name, "prepare"))
            typical = statistics.median(map(statistics.median, own))
            print(f"  {name}: {units.seconds(typical)}, {paired_ratio(own, ours)}")

    probe = str(Builder(default_runtime(), host_compiler()).build(PROBE))
    for name in ("prepare", "dpctl submit_async"):
        with tempfile.TemporaryDirectory() as folder:
            witnesses = {"LD_PRELOAD": probe, "SYCL_PRINT_EXECUTION_GRAPH": "after_addCG"}
            handlers, scheduled = afresh(route_counts, name, folder, **witnesses)
        print(
            f"{name}: of {BATCH} launches, {handlers} had a handler and {scheduled} the scheduler"
        )

    print(f"a million launches grow memory by {afresh(growth_bytes, True, 10**6):.2f} bytes each")
    with tempfile.TemporaryDirectory() as cache:
        first, *later = afresh(ready_seconds, 6, SYCL_BENCH_CACHE=cache)
    typical_later, slowest = (units.seconds(each(later)) for each in (statistics.median, max))
    print(f"from an empty cache, the first kernel is ready in {units.seconds(first)}")
    print(f"each further one in {typical_later}, and the slowest in {slowest}")
