"""The gate on commands, and on their saved files, beside a load that comes and goes.

It needs libbenchmark-dev, and takes over half an hour. `--gates 4` gives a sample.
"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from sycl_bench.errors import Exit
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.live.command import OUTPUT
from sycl_bench.results.formats.reader import read_run
from tools.command import busy_loops, sycl_bench

PROGRAMS = Path(__file__).parents[1] / "programs"
_PHASE_SECONDS = (0.5, 5)
_AT_ONCE = 2
_SAME, _SLOWER = 100, 120


@dataclass(frozen=True)
class Gate:
    status: int
    pairs: int
    seconds: float


def google_command(folder: Path) -> list[str]:
    program = str(folder / "google")
    build = ["g++", "-O2", str(PROGRAMS / "google.cpp"), "-lbenchmark", "-pthread", "-o", program]
    subprocess.run(build, check=True)
    return [program, "--benchmark_min_time=0.01", f"--benchmark_out={OUTPUT}"]


def pytest_command(_folder: Path) -> list[str]:
    # Like a project of its own: without this one's settings and its other plugins.
    alone = ["-c", os.devnull, f"--rootdir={PROGRAMS}", f"--confcutdir={PROGRAMS}"]
    plugins = ["-p", "no:cacheprovider", "-p", "pytest_benchmark.plugin"]
    return [
        *("env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", *alone),
        *(*plugins, str(PROGRAMS / "suite.py"), "--benchmark-max-time=0.02"),
        f"--benchmark-json={OUTPUT}",
    ]


@contextmanager
def changing_load() -> Iterator[None]:
    """Two busy loops that run for a random 0.5 to 5 s, and then rest for as random a time."""
    over, random = threading.Event(), Random()

    def alternate() -> None:
        while not over.wait(random.uniform(*_PHASE_SECONDS)):
            with busy_loops():
                over.wait(random.uniform(*_PHASE_SECONDS))

    thread = threading.Thread(target=alternate)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _live(words: Sequence[str], percent: int) -> Gate:
    sides = [f"--{side}-command={shlex.join(words)}" for side in ("base", "head")]
    scales = [f"--base-env=PERCENT={_SAME}", f"--head-env=PERCENT={percent}"]
    with tempfile.TemporaryDirectory() as folder:
        head = Path(folder, "head.json")
        done = sycl_bench("gate", *sides, *scales, "-o", head)
        run = read_run(head)
    if run.failures:
        sys.exit(done.output)
    return Gate(done.status, len(run.rows[0].samples(run.rows[0].metric)), done.seconds)


def _saved(words: Sequence[str], percent: int) -> Gate:
    """One run of each side, straight after each other, which is the best case for saved files."""
    began, runs = time.monotonic(), []
    with tempfile.TemporaryDirectory() as folder:
        for file, scale in (("base.json", _SAME), ("head.json", percent)):
            command = [word.replace(OUTPUT, f"{folder}/{file}") for word in words]
            environment = {**os.environ, "PERCENT": str(scale)}
            subprocess.run(command, env=environment, check=True, capture_output=True)
            runs.append(read_run(Path(folder, file)))
    base, head = runs
    return Gate(compare_runs([base], [head], Policy()).exit_status, 1, time.monotonic() - began)


def _series(label: str, gate: Callable[[], Gate], count: int) -> None:
    """Print a row of the docs' table."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        gates = list(pool.map(lambda _: gate(), range(count)))
    statuses = Counter(each.status for each in gates)
    pairs = statistics.median(each.pairs for each in gates)
    seconds = statistics.median(each.seconds for each in gates)
    counts = " | ".join(str(statuses[each]) for each in (Exit.FINE, Exit.FAILED, Exit.UNDECIDED))
    print(f"| {label} | {counts} | {pairs:.0f} | {seconds:.1f} s |", flush=True)


def main(
    gates: Annotated[int, typer.Option(help="Half as many run on a slower head.")] = 40,
    program: Annotated[list[str] | None, typer.Option(help="google or pytest.")] = None,
) -> None:
    makers = {"google": google_command, "pytest": pytest_command}
    if wrong := set(program or ()) - makers.keys():
        raise typer.BadParameter(f"--program {min(wrong)}: choose google or pytest")
    heads = {
        "the same": (_SAME, gates),
        "20% slower": (_SLOWER, max(gates // 2, 1)),
    }
    print("| program | gate | head | passed | failed | undecided | median pairs | median time |")
    print("| --- " * 8 + "|")
    with tempfile.TemporaryDirectory() as folder, changing_load():
        for name in program or makers:
            words = makers[name](Path(folder))
            for way, gate in {"in turns": _live, "saved": _saved}.items():
                for head, (percent, count) in heads.items():
                    _series(f"{name} | {way} | {head}", partial(gate, words, percent), count)
