"""Small runs for the tests of histories."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from sycl_bench.cli.history import chosen_history
from sycl_bench.judge.policy import Policy
from sycl_bench.results import Route, Row, RowId, Run, System, metrics
from tests.saved_runs import counts, other
from tools.made_up import sampled

START = datetime(2025, 1, 1, tzinfo=UTC)
SYSTEM = System(runtime="2026.0.0", driver_version="1.0", device="cpu", backend="opencl")
DIRECT = Route(handler=False, scheduler=False)


def row(case, seconds, pinned=True, completion=None, **default_axes):
    times = {metrics.TIME: seconds, metrics.COMPLETION: completion}
    return Row(
        RowId.of_case({"case": case, "in_order": True} | default_axes, default_axes),
        metrics.TIME,
        {metric: sampled(((each,) * 3,) * 2) for metric, each in times.items() if each},
        None if case == "floor" else DIRECT,
        pinned=pinned,
    )


def run(day, rows, **fields):
    defaults = {"system": SYSTEM, "date": START + timedelta(days=day), "commit": f"c{day}"}
    return Run(tuple(rows), **(defaults | fields))


def timed(day, cost, machine=1.0, **fields):
    """A floor, and a kernel that costs `cost` floors."""
    return run(day, [row("floor", 1e-6 * machine), row("kernel", 1e-6 * machine * cost)], **fields)


def counted(day, instructions, allocations=2, **fields):
    kernel, metric = row("kernel", 1e-6), metrics.INSTRUCTIONS
    measurements = kernel.measurements | counts(instructions, allocations=allocations)
    kernel = replace(kernel, metric=metric, measurements=measurements)
    return run(day, [kernel], metric=metric, **fields)


def foreign(day, value, name="bench", **fields):
    return run(day, [other(name, value, **fields)], tool="other", system=System())


def noisy(levels, noise=0.005, seed=0):
    return (
        np.array(levels) * np.random.default_rng(seed).lognormal(0, noise, len(levels))
    ).tolist()


def timings(levels, **options):
    return [timed(day, cost) for day, cost in enumerate(noisy(levels, **options))]


def on(a_run, **system):
    return replace(a_run, system=replace(a_run.system, **system))


def build_history(runs):
    return chosen_history(runs, Policy())
