"""Made-up runs for the tests of reading, comparing and rendering."""

import random
import statistics
from datetime import UTC, datetime
from itertools import chain

from sycl_bench.model import FLAGS, Counts, Route, Row, Run, Stack, spell

STACK = Stack("2026.2.1", "2026.21", "A CPU", "opencl", "g++ 12")
DATE = datetime(2026, 3, 1, 12, tzinfo=UTC)
DIRECT = {"no_handler": True, "scheduler_bypass": True, "in_order": True, "events": False}


def row(case="kernel", samples=((2e-6, 2e-6), (2e-6, 2e-6)), fields=None, **axes):
    flags = DIRECT if case != "floor" else dict.fromkeys(FLAGS) | {"in_order": True}
    params = {"case": case} | flags | axes
    named = (f"{k}={spell(v)}" for k, v in params.items() if k != "case" and v is not None)
    route = Route(not params["no_handler"], not params["scheduler_bypass"])
    fields = {"route": None if case == "floor" else route, "pinned": True} | (fields or {})
    value = statistics.median(chain(*samples))
    return Row(f"{case}[{','.join(named)}]", params, value, samples=samples, **fields)


def run(*rows, **fields):
    return Run(rows, **{"stack": STACK, "date": DATE} | fields)


def timed(seed, *, machine=1.0, runtime=1.0, processes=12, rounds=5, **fields):
    """A floor, then a direct, a handler and a scheduler row, on a machine whose speed wanders."""
    rng = random.Random(seed)
    speeds = [
        [2e-6 * machine * rng.lognormvariate(0, 0.2) for _ in range(rounds)]
        for _ in range(processes)
    ]

    def samples(cost):
        layouts = [cost * rng.lognormvariate(0, 0.01) for _ in speeds]
        return tuple(
            tuple(layout * speed * rng.lognormvariate(0, 0.01) for speed in process)
            for layout, process in zip(layouts, speeds, strict=True)
        )

    scheduled = 2.6 * runtime * rng.lognormvariate(0, 0.04)
    return run(
        row("floor", samples(1)),
        row("kernel", samples(1.2 * runtime)),
        row("kernel", samples(1.32 * runtime), no_handler=False),
        row("kernel", samples(scheduled), no_handler=False, scheduler_bypass=False),
        **fields,
    )


def counted(instructions, allocations=2.0, locks=3.0, functions=None, **axes):
    counts = Counts(instructions, 150.0, 9000.0, 400.0, allocations, locks, functions or {})
    return row(fields={"counts": counts}, **axes)


def verdicts(outcome):
    return [comparison.verdict for comparison in outcome.comparisons]
