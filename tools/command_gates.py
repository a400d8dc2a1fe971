"""The gate on commands, and on their saved files, beside a load that comes and goes.

python -m tools.command_gates [--gates N] [--program google|pytest] [--jobs N]
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from random import Random

from tools.command import Finished, busy_loops, sycl_bench

PROGRAMS = Path(__file__).parent / "programs"
_SLOWED = {"google": "hash", "pytest": "test_squares"}
_PHASE_SECONDS = (0.5, 5)


def google_command(folder: Path) -> list[str]:
    program = str(folder / "google")
    build = ["g++", "-O2", str(PROGRAMS / "google.cpp"), "-lbenchmark", "-pthread", "-o", program]
    subprocess.run(build, check=True)
    return [program, "--benchmark_min_time=0.01", "--benchmark_out={output}"]


def pytest_command(_folder: Path) -> list[str]:
    # Like a project of its own: without this one's settings and its other plugins.
    alone = ["-c", os.devnull, "-p", "no:cacheprovider", "-p", "pytest_benchmark.plugin"]
    return [
        *("env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-m", "pytest", *alone),
        *(str(PROGRAMS / "suite.py"), "--benchmark-max-time=0.05", "--benchmark-json={output}"),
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


def _live(words: list[str], percent: int) -> Finished:
    sides = [f"--{side}-command={shlex.join(words)}" for side in ("base", "head")]
    scales = ["--base-env=PERCENT=100", f"--head-env=PERCENT={percent}"]
    return sycl_bench("gate", "--format=json", *sides, *scales)


def _saved(words: list[str], percent: int) -> Finished:
    """One run of each side, straight after each other, which is the best case for saved files."""
    with tempfile.TemporaryDirectory() as folder:
        files = {f"{folder}/base.json": 100, f"{folder}/head.json": percent}
        for file, scale in files.items():
            command = [word.replace("{output}", file) for word in words]
            environment = {**os.environ, "PERCENT": str(scale)}
            subprocess.run(command, env=environment, check=True, capture_output=True)
        return sycl_bench("gate", "--format=json", *files)


def _series(label: str, gate: Callable[[], Finished], count: int, row: str, jobs: int) -> None:
    gates, caught = [], 0
    with ThreadPoolExecutor(jobs) as pool:
        for done in pool.map(lambda _: gate(), range(count)):
            found = next(c for c in json.loads(done.output)["comparisons"] if c["name"] == row)
            gates.append(done)
            caught += found["verdict"] == "slower"
            told = f"{row} {found['verdict']} at {found['ratio']:.3f}"
            print(f"  {len(gates)}: exit {done.status} in {done.seconds:.0f} s, {told}", flush=True)
    statuses = Counter(each.status for each in gates)
    print(
        f"{label}: of {count} gates {statuses[0]} passed, {statuses[1]} failed, {statuses[3]} "
        f"undecided; {row} slower in {caught}; "
        f"median {statistics.median(each.seconds for each in gates):.0f} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=int, default=40, help="of the same command; half slower")
    parser.add_argument("--program", choices=_SLOWED, action="append")
    parser.add_argument("--jobs", type=int, default=1, help="gates at once, a load to each other")
    options = parser.parse_args()
    commands = {"google": google_command, "pytest": pytest_command}
    heads = {"20% slower": (120, max(options.gates // 2, 1)), "the same": (100, options.gates)}
    with tempfile.TemporaryDirectory() as folder, changing_load():
        for program in options.program or commands:
            words = commands[program](Path(folder))
            for kind, gate in (("live", _live), ("saved", _saved)):
                for head, (percent, count) in heads.items():
                    label, once = f"{program}, {kind}, {head}", partial(gate, words, percent)
                    _series(label, once, count, _SLOWED[program], options.jobs)


if __name__ == "__main__":
    main()
