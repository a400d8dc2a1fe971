"""How often the gates cry wolf, and how often they catch a planted slowdown.

python -m tools.calibrate [PART...]
"""

import json
import math
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any

from sycl_bench.cases.catalogue import CATALOGUE, DEFAULT_CASES
from sycl_bench.cases.expand import Selection, expand
from sycl_bench.measure.generations import measure_generation
from sycl_bench.measure.interleave import DEFAULT_ROUNDS, Player
from sycl_bench.measure.options import Options
from sycl_bench.measure.progress import Progress
from sycl_bench.measure.recorder import Recorder
from sycl_bench.model import Row, metrics
from sycl_bench.stats.ratios import paired
from tools import plants, stability
from tools.command import (
    DIRECT,
    HANDLER,
    LEVEL_ZERO_STUB,
    TARGETS,
    Finished,
    busy_loops,
    rows,
    run,
    saved,
    sycl_bench,
)

Plant = Callable[[int], dict[str, str]]
FLOOR = "floor[in_order=on]"
SCHEDULED = HANDLER.replace("bypass=on", "bypass=off")
_PILOT_PAIRS = (6, 12, 20)
_BUSY = "beside two busy loops"


def _row(gate: Finished, name: str) -> Any:
    return next(each for each in json.loads(gate.output)["comparisons"] if each["name"] == name)


def _gate(*arguments: str | Path) -> Finished:
    return sycl_bench("gate", "--format=json", *arguments)


def _gates(count: int, *arguments: str) -> list[Finished]:
    return [_gate(*arguments) for _ in range(count)]


def _tally(label: str, gates: Sequence[Finished], *planted_in: str) -> None:
    statuses = Counter(gate.status for gate in gates)
    seconds = [gate.seconds for gate in gates]
    print(
        f"{label}: of {len(gates)} gates {statuses[0]} passed, {statuses[1]} failed, "
        f"{statuses[3]} undecided; median {statistics.median(seconds):.0f} s, "
        f"slowest {max(seconds):.0f} s",
        flush=True,
    )
    for name in planted_in:
        planted = [_row(gate, name) for gate in gates]
        caught = sum(row["verdict"] == "slower" for row in planted)
        ratio = statistics.median(row["ratio"] for row in planted)
        nanoseconds = statistics.median(row["head"] - row["base"] for row in planted) * 1e9
        print(f"  {name}: {ratio - 1:+.1%}, {nanoseconds:.0f} ns; slower in {caught}", flush=True)


def _in_turns(base: Options, head: Options, name: str, pairs: int) -> list[Row]:
    """Row `name` of both sides, amid all default rows as in a gate: alone it would differ."""
    planned = expand([Selection(CATALOGUE[case]) for case in DEFAULT_CASES]).rows
    sides = [Recorder(options, planned, Progress(quiet=True)) for options in (base, head)]
    groups = [[Player(side, row) for side in sides] for row in planned]
    for pair in range(pairs):
        measure_generation(groups, DEFAULT_ROUNDS, Random(pair))
    return [rows(side.run())[name] for side in sides]


def _sized(
    plant: Plant, name: str, share: Callable[[float], float], stub_device: str | None = None
) -> dict[str, str]:
    """The plant, scaled by pilots until it slows row `name` by `share` of its base seconds."""
    steps, options = 200, Options(device=stub_device, stubbed=stub_device is not None)
    for pairs in _PILOT_PAIRS:
        base, head = _in_turns(options, replace(options, variables=plant(steps)), name, pairs)
        wanted, got = share(base.value), paired(head.samples(), base.samples()).ratio - 1
        print(f"  pilot: {steps} steps give {got:+.1%} of {wanted:+.1%} wanted", flush=True)
        steps = round(steps * wanted / max(got, wanted / 4))
    return plant(steps)


@cache
def _slower_driver() -> list[str]:
    """Sized on the floor, which is the driver alone, so that no row is more than 6% slower."""
    plant = _sized(lambda steps: plants.in_driver("slow", steps), FLOOR, lambda _: 0.06)
    return plants.as_head_env(plant)


def _live(where: str, same: int, slower: int, guarded: int) -> None:
    _tally(f"live {where}, same code", _gates(same))
    _tally(f"live {where}, 6% in the driver", _gates(slower, *_slower_driver()), FLOOR, DIRECT)
    guards = {
        "100 us in each clFinish": plants.in_driver("wait", 100),
        "10 ms in one launch of 1,009": plants.in_driver("stall", 10_000),
    }
    for label, plant in guards.items():
        _tally(f"live {where}, {label}", _gates(guarded, *plants.as_head_env(plant)), DIRECT)


def live() -> None:
    _live("alone", same=40, slower=20, guarded=5)


def live_busy() -> None:
    _slower_driver()
    with busy_loops():
        _live(_BUSY, same=10, slower=5, guarded=2)


def _saved(
    label: str, arguments: Sequence[str], plant: dict[str, str], planted: int, busy: int
) -> None:
    """20 pairs of consecutive runs, and runs with the plant or the busy loops between them."""
    same = [f"{label}-same-{index}" for index in range(21)]
    results = []
    for index, name in enumerate(same):
        results.append(run(name, *arguments))
        if index < planted:
            run(f"{label}-slower-{index}", *arguments, variables=plant)
        if index < busy:
            with busy_loops():
                run(f"{label}-busy-{index}", *arguments)
    stability.describe(f"{label}, default runs", results)

    def against(kind: str, count: int) -> list[Finished]:
        return [_gate(saved(same[n]), saved(f"{label}-{kind}-{n}")) for n in range(count)]

    unchanged = [_gate(saved(base), saved(head)) for base, head in pairwise(same)]
    loaded = against("busy", busy)
    _tally(f"saved {label}, same code", unchanged)
    _tally(f"saved {label}, same code, head {_BUSY}", loaded)
    _tally(f"saved {label}, slower handler::finalize", against("slower", planted), HANDLER)
    for name in (DIRECT, SCHEDULED):
        logs = [math.log(_row(gate, name)["ratio"]) for gate in (*unchanged, *loaded)]
        print(f"  {name}: same-code ratios have a spread of {statistics.pstdev(logs, 0):.1%}")


def saved_runs() -> None:
    _saved("opencl", (), _sized(plants.in_finalize, HANDLER, lambda _: 0.10), planted=5, busy=3)


def saved_level_zero() -> None:
    plant = _sized(plants.in_finalize, HANDLER, lambda _: 0.25, "level_zero:gpu")
    _saved("level_zero", LEVEL_ZERO_STUB, plant, planted=3, busy=3)


def stub() -> None:
    real, stubbed = _in_turns(Options(), Options(stubbed=True), DIRECT, pairs=8)
    share = paired(stubbed.samples(), real.samples()).ratio
    print(f"stub: direct costs {stubbed.value * 1e9:.0f} ns, {share:.0%} of its real time")
    plant = _sized(plants.in_finalize, HANDLER, lambda base: 40e-9 / base, "opencl:cpu")
    gates = _gates(10, "--driver=stub", *plants.as_head_env(plant))
    _tally("stub, 40 ns in handler::finalize", gates, HANDLER)


def instructions() -> None:
    for label, (arguments, variables) in TARGETS.items():
        counting = ("--metric=instructions", *arguments)
        runs = [run(f"counts-{index}", *counting, variables=variables) for index in range(3)]
        by_row = list(zip(*(result.rows for result, _ in runs), strict=True))
        print(f"{label}: slowest of 3 runs {max(done.seconds for _, done in runs):.0f} s")
        for metric in (metrics.INSTRUCTIONS, metrics.RUNTIME_LIBC, metrics.LIBC):
            counts = ([each.measurements[metric].value for each in row] for row in by_row)
            spread = max(max(each) / min(each) - 1 for each in counts if min(each) > 100)
            print(f"  {metric.name} differ by at most {spread:.3%}")
        gate = sycl_bench(
            "gate", "--format=json", *counting, "--base-runtime=2026.0.0", variables=variables
        )
        print(f"  from 2026.0.0: exit status {gate.status}")
        for row in (_row(gate, name) for name in (DIRECT, HANDLER, SCHEDULED)):
            counts_text = f"{row['base']:.0f} to {row['head']:.0f}"
            print(
                f"    {row['name']}: {row['verdict']}, {counts_text}; {row['reason']}", flush=True
            )


PARTS = {
    part.__name__: part
    for part in (live, live_busy, saved_runs, saved_level_zero, stub, instructions)
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
