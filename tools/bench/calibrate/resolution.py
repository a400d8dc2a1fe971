"""The smallest slowdown of `handler::finalize` that is caught 9 times in 10 in a given time."""

from collections.abc import Sequence
from typing import Any

from sycl_bench.measure.options import Options
from tools import plants
from tools.bench.calibrate.gates import ON_LEVEL_ZERO_STUB, gate, row_of, size_of, sized
from tools.command import HANDLER, LEVEL_ZERO_STUB

_LIMITS_SECONDS = (20, 5, 2)
_PERCENTS = (0.5, 1, 2, 3, 5, 8, 12, 20, 35, 60, 100)
_PILOT_PERCENT = 10
_GATES, _MOST_MISSES = 10, 1
_DRIVERS = {
    "Level Zero stub": (LEVEL_ZERO_STUB, ON_LEVEL_ZERO_STUB),
    "OpenCL stub": (("--driver=stub",), Options(stubbed=True)),
    "OpenCL CPU driver": ((), Options()),
}


def resolution() -> None:
    """Ever larger plants are tried. A shorter limit begins where the longer one ended."""
    for driver, (arguments, options) in _DRIVERS.items():
        steps = sized(plants.in_finalize, HANDLER, _PILOT_PERCENT / 100, options, (6, 20))
        # What a gate takes before and after the time that its budget covers.
        outside_seconds = _outside_budget(arguments)
        percents = list(_PERCENTS)
        for limit in _LIMITS_SECONDS:
            timing = (f"--budget={max(limit - outside_seconds, 0.1):.2f}", *arguments)
            print(f"{driver}, within {limit} s", flush=True)
            while percents and not _is_caught(percents[0], steps, limit, timing):
                del percents[0]


def _outside_budget(arguments: Sequence[str]) -> float:
    budget = 2
    undecided = (gate(f"--budget={budget}", "--threshold=0", *arguments) for _ in range(3))
    return max(each.seconds for each in undecided) - budget + 0.1


def _is_caught(percent: float, pilot_steps: int, limit: float, arguments: Sequence[str]) -> bool:
    """At a threshold of half the plant. Base preloads it too, with no steps: loading it costs more
    than the smallest plants."""
    head = plants.in_finalize(max(1, round(pilot_steps * percent / _PILOT_PERCENT)))
    sides = [f"--base-env={name}={value}" for name, value in plants.in_finalize(0).items()]
    sides += plants.as_head_env(head)
    planted: list[Any] = []
    misses = 0
    while len(planted) < _GATES and misses <= _MOST_MISSES:
        finished = gate(f"--threshold={percent / 2}", *sides, *arguments)
        planted.append(row_of(finished, HANDLER))
        misses += planted[-1]["verdict"] != "slower" or finished.seconds > limit
    caught = len(planted) - misses
    print(f"  {percent:g}% ({size_of(planted)}): caught in {caught} of {len(planted)}", flush=True)
    return misses <= _MOST_MISSES
