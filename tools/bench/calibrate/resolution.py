"""How soon a small slowdown of `handler::finalize` is caught, at a threshold of half its size."""

from sycl_bench.suite.options import Options
from tools.bench.calibrate.gates import ON_LEVEL_ZERO_STUB, gates, in_finalize, row_of, tally
from tools.command import HANDLER, LEVEL_ZERO_STUB

_GATES = 20


def _caught(label: str, percent: float, plant: list[str], *limits_seconds: float) -> None:
    finished = gates(_GATES, f"--threshold={percent / 2}", *plant)
    tally(f"{label}, {percent:g}% in handler::finalize", finished, HANDLER)
    for limit in limits_seconds:
        in_time = (each for each in finished if each.seconds <= limit)
        caught = sum(row_of(each, HANDLER)["verdict"] == "slower" for each in in_time)
        print(f"  slower within {limit:g} s: {caught}", flush=True)


def one_percent() -> None:
    plant = in_finalize(0.01, ON_LEVEL_ZERO_STUB, (20, 100, 200))
    _caught("Level Zero stub", 1, [*LEVEL_ZERO_STUB, *plant], 2, 3, 5)


def cpu_driver() -> None:
    _caught("OpenCL CPU driver", 5, in_finalize(0.05, Options(), (6, 20, 40)), 5, 10)
