"""How often the gates cry wolf, and how often they catch a planted slowdown.

python -m tools.calibrate [PART...]
"""

import json
import statistics
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from sycl_bench.measure.side import Side
from sycl_bench.measure.site import Setup

from sycl_bench.cases.catalogue import CATALOGUE, DEFAULT_CASES
from sycl_bench.cases.expand import Selection, expand
from sycl_bench.measure.interleave import measure_generation
from sycl_bench.measure.progress import Progress
from sycl_bench.model import Row
from sycl_bench.stats.ratios import paired
from tools import plants, stability
from tools.command import DIRECT, HANDLER, Finished, rows, run, saved, sycl_bench

Plant = Callable[[int], dict[str, str]]
FLOOR = "floor[in_order=on]"
_PILOT_PAIRS = (8, 20, 40)


def _row(gate: Finished, name: str) -> Any:
    return next(each for each in json.loads(gate.output)["comparisons"] if each["name"] == name)


def _gate(*arguments: Any) -> Finished:
    return sycl_bench("gate", "--format=json", *arguments)


def _tally(label: str, gates: Sequence[Finished], *planted_in: str) -> None:
    statuses = Counter(gate.status for gate in gates)
    seconds = [gate.seconds for gate in gates]
    line = (
        f"{label}: of {len(gates)} gates {statuses[0]} passed, {statuses[1]} failed, "
        f"{statuses[3]} undecided; median {statistics.median(seconds):.0f} s, "
        f"slowest {max(seconds):.0f} s"
    )
    for name in planted_in:
        planted = [_row(gate, name) for gate in gates]
        caught = sum(row["verdict"] == "slower" for row in planted)
        ratio = statistics.median(row["ratio"] for row in planted)
        nanoseconds = statistics.median(row["base"] * (row["ratio"] - 1) for row in planted) * 1e9
        line += f"\n  {name}: {ratio - 1:+.1%}, {nanoseconds:.0f} ns; slower in {caught}"
    print(line, flush=True)


def _in_turns(base: Setup, head: Setup, name: str, pairs: int) -> list[Row]:
    """Row `name` of both sides, amid all default cases as in a gate: alone it would differ."""
    cases = expand([Selection(CATALOGUE[case]) for case in DEFAULT_CASES]).cases
    sides = [Side(setup, cases, Progress(quiet=True)) for setup in (base, head)]
    groups = [[(side, case) for side in sides] for case in cases]
    for pair in range(pairs):
        measure_generation(groups, 15, Random(pair))
    return [rows(side.run())[name] for side in sides]


def _sized(
    plant: Plant, name: str, share: Callable[[float], float], stubbed: bool = False
) -> dict[str, str]:
    """The plant, scaled by pilots until it slows row `name` by `share` of its base seconds."""
    steps = 200
    for pairs in _PILOT_PAIRS:
        planted = Setup(stubbed=stubbed, environment=plant(steps))
        base, head = _in_turns(Setup(stubbed=stubbed), planted, name, pairs)
        wanted, got = share(base.value), paired(head.samples, base.samples).ratio - 1
        print(f"  pilot: {steps} steps give {got:+.1%} of {wanted:+.1%} wanted", flush=True)
        steps = round(steps * wanted / max(got, wanted / 4))
    return plant(steps)


def live_same() -> None:
    _tally("live, same code", [_gate() for _ in range(40)])


def live_slower() -> None:
    """Sized on the floor, which is the driver alone, so that no row is more than 6% slower."""
    plant = _sized(lambda steps: plants.in_driver("slow", steps), FLOOR, lambda _: 0.06)
    gates = [_gate(*plants.as_head_env(plant)) for _ in range(20)]
    _tally("live, 6% in the driver", gates, FLOOR, DIRECT)


def saved_runs() -> None:
    plant = _sized(plants.in_finalize, HANDLER, lambda _: 0.10)
    unplanted = [run("same-0")]
    for index in range(1, 21):
        run(f"slower-{index}", variables=plant)
        unplanted.append(run(f"same-{index}"))
    stability.describe("default runs", unplanted)

    def gates(head: str) -> list[Finished]:
        return [_gate(saved(f"same-{n - 1}"), saved(f"{head}-{n}")) for n in range(1, 21)]

    _tally("saved, same code", gates("same"))
    _tally("saved, 10% in handler::finalize", gates("slower"), HANDLER)


def stub() -> None:
    real, stubbed = _in_turns(Setup(), Setup(stubbed=True), DIRECT, pairs=8)
    share = paired(stubbed.samples, real.samples).ratio
    print(f"stub: direct costs {stubbed.value * 1e9:.0f} ns, {share:.0%} of its real time")
    plant = _sized(plants.in_finalize, HANDLER, lambda base: 40e-9 / base, stubbed=True)
    gates = [_gate("--driver=stub", *plants.as_head_env(plant)) for _ in range(20)]
    _tally("stub, 40 ns in handler::finalize", gates, HANDLER)


def instructions() -> None:
    runs = [run(f"instructions-{index}", "--metric=instructions") for index in range(3)]
    counts = [[row.counts.runtime for row in result.rows if row.counts] for result, _ in runs]
    spread = max(max(each) / min(each) - 1 for each in zip(*counts, strict=True) if min(each))
    slowest = max(finished.seconds for _, finished in runs)
    print(f"instructions: 3 runs differ by at most {spread:.3%}; slowest {slowest:.0f} s")
    for base, head in (("2026.0.0", "2026.2.1"), ("2026.2.1", "2025.3.3")):
        gate = _gate("--metric=instructions", f"--base-runtime={base}", f"--head-runtime={head}")
        print(f"{base} to {head}: exit status {gate.status}")
        for row in (_row(gate, name) for name in (DIRECT, HANDLER)):
            print(f"  {row['name']}: {row['verdict']}, {row['base']} to {row['head']}", flush=True)


PARTS = {part.__name__: part for part in (live_same, live_slower, saved_runs, stub, instructions)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
