"""The solver of examples/jacobi.py under each front end. They take turns, in fresh processes."""

import math
import os
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack

import sycl_bench
from sycl_bench.report import units
from sycl_bench.runtime.install import numba_dpex_python
from tools.bench.python import stencil
from tools.command import paired_ratio

SIZES = (64, 256)
PROCESSES = 3


def start(front_end: str) -> subprocess.Popen[str]:
    python, environment = [sys.executable], dict(os.environ)
    if front_end.startswith("numba-dpex"):
        python, environment = numba_dpex_python(os.environ)
    command = [*python, "-W", "ignore", "-P", stencil.__file__, front_end]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True)


def one_set_of_processes(shuffler: random.Random) -> Iterator[tuple[int, str, list[float]]]:
    with ExitStack() as stack:
        workers = {name: stack.enter_context(start(name)) for name in stencil.SOLVERS}
        for name, worker in workers.items():
            if not (worker.stdout and worker.stdout.readline()):
                sys.exit(f"{name} did not start")
        for size in SIZES:
            for name in shuffler.sample(list(workers), len(workers)):
                worker = workers[name]
                assert worker.stdin and worker.stdout
                print(size, file=worker.stdin, flush=True)
                yield size, name, list(map(float, worker.stdout.readline().split()))


def solver() -> None:
    sycl_bench.enable_cpu_device()
    shuffler = random.Random(0)
    seconds: dict[tuple[int, str], tuple[tuple[float], ...]] = defaultdict(tuple)
    answers: dict[int, list[float]] = {}
    for _ in range(PROCESSES):
        for size, name, (elapsed, *answer) in one_set_of_processes(shuffler):
            if not all(map(math.isclose, answer, answers.setdefault(size, answer))):
                sys.exit(f"{name} found {answer} at size {size}, and another {answers[size]}")
            seconds[size, name] += ((elapsed,),)
    for size in SIZES:
        print(f"Jacobi on {size} x {size}, {answers[size][0]:.0f} sweeps")
        for name in stencil.SOLVERS:
            ratio = paired_ratio(seconds[size, name], seconds[size, "prepare"])
            typical = units.seconds(statistics.median(each for (each,) in seconds[size, name]))
            print(f"  {name}: {typical}, {ratio}")
