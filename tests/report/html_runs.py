"""Made-up runs that between them reach every section of the HTML report."""

from dataclasses import replace
from datetime import timedelta

from sycl_bench.model import Failure, Metric, Row, Skip, Status
from tests.saved_runs import DATE, counted, row, run, timed

HOSTILE = ("<script>alert(1)</script>", "$x$", '"><img src=x onerror=alert(2)>', "#0072b2 $\\no$")


def costing(seconds, case, fields=None, **axes):
    samples = tuple(tuple(seconds * (1 + p / 99 + r / 50) for r in range(5)) for p in range(12))
    fields = {"completion_samples": samples} | (fields or {})
    return row(case, samples, fields, **axes)


def everything(seed=1, **fields):
    base = timed(seed, **fields)
    blocked = [
        costing(depth * 1e-7, "blocked", {"figures": {"growth_exponent": 1.9}}, depth=depth)
        for depth in (10, 100, 1000)
    ]
    hostile = [costing(3e-6, name, no_handler=on) for name in HOSTILE for on in (True, False)]
    python = costing(9e-6, "dpctl", {"runtime": "2024.2"}, no_handler=False)
    params = row("soak").params
    return replace(
        base,
        rows=(*base.rows, *blocked, python, *hostile),
        stack=replace(base.stack, device=HOSTILE[0]),
        command=HOSTILE[2],
        skipped=(Skip("graph[]", params | {"case": "graph"}, HOSTILE[0]),),
        failures=(Failure("soak[]", params, "grew by 64 bytes", Status.LEAK),),
    )


def instructions():
    direct = counted(1353, functions={"enqueue": 1000, HOSTILE[0]: 353})
    handler = counted(1738, functions={"enqueue": 1000, "finalize": 738}, no_handler=False)
    return run(direct, handler, metric=Metric.INSTRUCTIONS)


def foreign(values, unit="s", **fields):
    return run(*(Row(name, {}, v, unit) for name, v in values.items()), tool="other", **fields)


def stepping(names, runs=30):
    """Each name gets 20% worse halfway through."""
    return [
        foreign(
            dict.fromkeys(names, (1.2 if day >= runs // 2 else 1) * (1 + day % 3 / 500) * 1e-6),
            date=DATE + timedelta(days=day),
            commit=f"c{day}",
        )
        for day in range(runs)
    ]
