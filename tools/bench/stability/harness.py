"""What the harness adds to a row: its workers take turns with a bare C++ program."""

import os
import subprocess
from collections import defaultdict
from functools import partial
from pathlib import Path
from random import Random

from sycl_bench.results import metrics
from sycl_bench.runtime.build.builder import FLAGS
from sycl_bench.runtime.environment import runtime_environment
from sycl_bench.runtime.find import Runtime
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.cases.selection import Selection, expand
from sycl_bench.suite.modules import COUNT_SPIRV
from sycl_bench.suite.options import Options
from sycl_bench.suite.workers.pool import Pool, sample_of
from sycl_bench.suite.workers.testbed import Testbed
from tools.command import DIRECT, HANDLER, paired_ratio, saved

PAIRS, ROUNDS = 60, 20
BARE_LOOP = Path(__file__).with_name("bare_loop.cpp")
ROUTES = {DIRECT: "d", HANDLER: "h"}


def build_program(source: Path, runtime: Runtime) -> Path:
    program = saved(source.stem).with_suffix("")
    against = ["-isystem", str(runtime.include), f"-L{runtime.lib}", "-lsycl"]
    subprocess.run(["g++", *FLAGS, source, *against, "-o", program], check=True)
    return program


def harness_overhead() -> None:
    rows = expand([Selection(CATALOGUE["floor"]), Selection(CATALOGUE["kernel"])]).rows
    testbed, random = Testbed(Options(), rows, print), Random(0)
    runtime, program = testbed.runtime, build_program(BARE_LOOP, testbed.runtime)

    samples: dict[tuple[str, bool], list[tuple[float, ...]]] = defaultdict(list)
    turns = [(row, bare) for row in rows if row.name in ROUTES for bare in (False, True)]
    for _ in range(PAIRS):
        with (
            Pool(testbed) as pool,
            subprocess.Popen(
                [program, COUNT_SPIRV],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=runtime_environment(os.environ, runtime.lib),
                preexec_fn=partial(os.sched_setaffinity, 0, {max(os.sched_getaffinity(0))}),
            ) as process,
        ):
            assert process.stdin and process.stdout
            for row in random.sample(rows, len(rows)):  # the worker holds all, as in a run
                pool.prepare(row)
            seconds = defaultdict(list)
            for _ in range(ROUNDS):
                for row, bare in random.sample(turns, len(turns)):
                    if bare:
                        process.stdin.write(ROUTES[row.name].encode())
                        taken = float(process.stdout.readline())
                    else:
                        taken = sample_of(pool.play(row), row).values[metrics.TIME]
                    seconds[row.name, bare].append(taken)
        for key, values in seconds.items():
            samples[key].append(tuple(values))
    for name in ROUTES:
        ratio = paired_ratio(tuple(samples[name, False]), tuple(samples[name, True]))
        print(f"{name}: harness / bare {ratio}")
