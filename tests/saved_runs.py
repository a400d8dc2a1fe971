"""Made-up runs for the tests of reading, comparing and rendering."""

import random
from datetime import UTC, datetime
from types import SimpleNamespace

from sycl_bench.report.comparison_report import describe
from sycl_bench.results import FLAGS, Measurement, Route, Row, RowId, Run, System, metrics
from sycl_bench.results.formats.fields import foreign_row
from sycl_bench.results.run import by_caller, with_total
from tools.made_up import sampled

SYSTEM = System("2026.2.1", "2026.21", "A CPU", "opencl", "g++ 12")
DATE = datetime(2026, 3, 1, 12, tzinfo=UTC)
DIRECT = {"no_handler": True, "scheduler_bypass": True, "in_order": True, "events": False}


def row(case="kernel", samples=((2e-6, 2e-6), (2e-6, 2e-6)), fields=None, further=None, **axes):
    """`further` holds measurements besides the time to submit."""
    is_floor = case == "floor"
    flags = dict.fromkeys(FLAGS) | {"in_order": True} if is_floor else DIRECT
    params = {"case": case} | flags | axes
    route = Route(not params["no_handler"], not params["scheduler_bypass"])
    usual = {"raw_api": "OpenCL"} if is_floor else {"route": route}
    return Row(
        RowId.of_case(params),
        measurements={metrics.TIME: sampled(samples)} | (further or {}),
        **{"metric": metrics.TIME, "pinned": True} | usual | (fields or {}),
    )


def other(name, value, unit="s", higher_is_better=False, **spread):
    """A row of another tool."""
    measured = Measurement(value, **spread)
    return foreign_row(RowId.of_benchmark(name), measured, unit, higher_is_better)


def run(*rows, **fields):
    return Run(rows, **{"system": SYSTEM, "date": DATE} | fields)


def timed(seed, *, machine=1.0, runtime=1.0, processes=12, rounds=5, wander=0.2, **fields):
    """A floor, then a direct, a handler and a scheduler row, on a machine whose speed wanders."""
    rng = random.Random(seed)
    speeds = [
        [2e-6 * machine * rng.lognormvariate(0, wander) for _ in range(rounds)]
        for _ in range(processes)
    ]

    def samples(cost):
        layouts = [cost * rng.lognormvariate(0, 0.01) for _ in speeds]
        return tuple(
            tuple(layout * speed * rng.lognormvariate(0, 0.01) for speed in process)
            for layout, process in zip(layouts, speeds, strict=True)
        )

    scheduled = 2.6 * runtime * rng.lognormvariate(0, 0.01)
    return run(
        row("floor", samples(1)),
        row("kernel", samples(1.2 * runtime)),
        row("kernel", samples(1.32 * runtime), no_handler=False),
        row("kernel", samples(scheduled), no_handler=False, scheduler_bypass=False),
        **fields,
    )


def counts(runtime, functions=None, **changed):
    usual = {"headers": 150, "driver": 9000, "libc": 4000, "runtime_libc": 400}
    values = usual | {"allocations": 2, "locks": 3} | changed
    measured = {metrics.TABLE[name]: Measurement(value) for name, value in values.items()}
    return with_total(measured | {metrics.RUNTIME: Measurement(runtime, parts=functions or {})})


def counted(runtime, functions=None, **settings):
    """`settings` are counts by their metric's name, and axes."""
    changed = {name: settings.pop(name) for name in metrics.TABLE.keys() & settings.keys()}
    further = counts(runtime, functions, **changed)
    return row(fields={"metric": metrics.INSTRUCTIONS}, further=further, **settings)


def itemised(
    functions,
    headers=(),
    calls=(),
    libc=(),
    allocations=(),
    locks=(),
    syscalls=(),
    atomics=(),
    **axes,
):
    """A counted row in which every total is the sum of its functions."""

    def summed(parts, calls=()):
        return Measurement(sum(dict(parts).values()), parts=dict(parts), calls=dict(calls))

    measured = counts(0) | {
        metrics.RUNTIME: summed(functions, calls),
        metrics.HEADERS: summed(headers),
        metrics.RUNTIME_LIBC: summed(by_caller(dict(libc)), libc),
        metrics.ALLOCATIONS: summed(allocations),
        metrics.LOCKS: summed(locks),
        metrics.SYSCALLS: summed(syscalls),
        metrics.ATOMICS: summed(atomics),
    }
    return row(fields={"metric": metrics.INSTRUCTIONS}, further=with_total(measured), **axes)


def told(outcome):
    """An outcome as its reader gets it."""
    account = describe(outcome)
    return SimpleNamespace(
        comparisons=account.rows, notes=account.notes, exit_status=outcome.exit_status
    )


def verdicts(outcome):
    return [comparison.verdict for comparison in outcome.comparisons]
