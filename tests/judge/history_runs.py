"""Small runs for the tests of histories."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from sycl_bench.model import Counts, Metric, Route, Row, Run, Stack

START = datetime(2025, 1, 1, tzinfo=UTC)
STACK = Stack(runtime="2026.0.0", driver="1.0", device="cpu", backend="opencl")
DIRECT = Route(handler=False, scheduler=False)


def row(case, seconds, **fields):
    defaults = {"route": None if case == "floor" else DIRECT, "pinned": True}
    samples = ((seconds,) * 3,) * 2
    params = {"case": case, "in_order": True}
    return Row(case, params, seconds, samples=samples, **(defaults | fields))


def run(day, rows, **fields):
    defaults = {"stack": STACK, "date": START + timedelta(days=day), "commit": f"c{day}"}
    return Run(tuple(rows), **(defaults | fields))


def timed(day, cost, machine=1.0, **fields):
    """A floor, and a kernel that costs `cost` floors."""
    return run(day, [row("floor", 1e-6 * machine), row("kernel", 1e-6 * machine * cost)], **fields)


def counted(day, instructions, allocations=2, **fields):
    counts = Counts(instructions, 150, 9000, 300, allocations, 1)
    return run(day, [row("kernel", 1e-6, counts=counts)], metric=Metric.INSTRUCTIONS, **fields)


def foreign(day, value, name="bench", **fields):
    return run(day, [Row(name, {}, value, **fields)], tool="other", stack=Stack())


def noisy(levels, noise=0.005, seed=0):
    return (
        np.array(levels) * np.random.default_rng(seed).lognormal(0, noise, len(levels))
    ).tolist()


def timings(levels, **options):
    return [timed(day, cost) for day, cost in enumerate(noisy(levels, **options))]


def on(a_run, **stack):
    return replace(a_run, stack=replace(a_run.stack, **stack))
