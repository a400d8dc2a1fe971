"""Whether `tune` finds what an exhaustive run finds, and how much sooner."""

import json
import statistics
import time
from typing import Any

from sycl_bench.judge.stats.ratios import paired
from sycl_bench.results import Row, Samples, metrics
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.cases.selection import Selection
from sycl_bench.suite.options import Options
from sycl_bench.suite.run import Plan, measure
from sycl_bench.suite.tuner.space import search_space
from tools import plants
from tools.command import Finished, sycl_bench

RUNS = 10


def _tune(case: str, *arguments: str, **variables: str) -> tuple[dict[str, Any], Finished]:
    finished = sycl_bench("tune", "--format=json", "--case", case, *arguments, variables=variables)
    return json.loads(finished.output), finished


def _job_seconds(row: Row) -> Samples:
    """Submissions differ between schedules, so times are compared for the whole job."""
    turns = sum(map(len, row.samples()))
    steps = row.submissions / turns / CATALOGUE["pipeline"].effort.batches
    return tuple(
        tuple(each * steps for each in process) for process in row.samples(metrics.COMPLETION)
    )


def kernel() -> None:
    winners = [_tune("kernel")[0]["best"]["params"] for _ in range(RUNS)]
    right = sum(bool(each["no_handler"] and each["scheduler_bypass"]) for each in winners)
    print(f"kernel: direct with bypass won {right} of {RUNS} times")
    found, _ = _tune("kernel", **plants.in_driver("crash", out_of_order=True))
    print(f"crash out of order: {len(found['failures'])} failures, best {found['best']['name']}")


def pipeline() -> None:
    candidates = search_space([Selection(CATALOGUE["pipeline"])]).candidates
    began = time.monotonic()
    everything = measure(Options(), candidates, Plan(seed=0, processes=12), Progress(quiet=True))
    exhaustive_seconds = time.monotonic() - began
    costs = {row.name: _job_seconds(row) for row in everything.rows}
    best = min(costs, key=lambda name: paired(costs[name], costs[candidates[0].name]).ratio)
    print(f"exhaustive: {len(costs)} candidates in {exhaustive_seconds:.0f} s; best {best}")

    tunings = [_tune("pipeline") for _ in range(RUNS)]
    behind = [paired(costs[found["best"]["name"]], costs[best]).ratio - 1 for found, _ in tunings]
    warm_seconds = statistics.median(finished.seconds for _, finished in tunings)
    print(
        f"tune: within 3% in {sum(each <= 0.03 for each in behind)} of {RUNS} runs "
        f"({', '.join(f'{each:+.1%}' for each in behind)}); median {warm_seconds:.0f} s, "
        f"{warm_seconds / exhaustive_seconds:.2f} of the exhaustive time"
    )
    fresh_seconds = _tune("pipeline", "--workers=fresh", "--budget=600")[1].seconds
    print(f"fresh workers: {fresh_seconds:.0f} s, {fresh_seconds / warm_seconds:.1f} times as long")


PARTS = (kernel, pipeline)
