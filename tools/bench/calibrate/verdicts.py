"""How often the default gates raise a false alarm, and how often they catch a planted slowdown."""

import math
import statistics
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise

from sycl_bench.judge.stats.ratios import paired
from sycl_bench.results import Run, metrics
from sycl_bench.suite.options import Options
from tools import plants
from tools.bench.calibrate.copies import next_runtime
from tools.bench.calibrate.gates import BUSY, ON_LEVEL_ZERO_STUB, gate, gates, row_of, sized, tally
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

FLOOR = "floor[in_order=on]"
SCHEDULED = HANDLER.replace("bypass=on", "bypass=off")
_PILOT_PAIRS = (6, 12, 20)


@cache
def _slower_driver() -> list[str]:
    """Sized on the floor, which is the driver alone, so that no row is more than 6% slower."""
    plant = partial(plants.in_driver, "slow")
    return plants.as_head_env(plant(sized(plant, FLOOR, 0.06, Options(), _PILOT_PAIRS)))


def _live(where: str, same: int, slower: int, guarded: int) -> None:
    tally(f"live {where}, same code", gates(same))
    tally(f"live {where}, 6% in the driver", gates(slower, *_slower_driver()), FLOOR, DIRECT)
    guards = {
        "100 us in each clFinish": plants.in_driver("wait", 100),
        "10 ms in one launch of 1,009": plants.in_driver("stall", 10_000),
    }
    for label, plant in guards.items():
        tally(f"live {where}, {label}", gates(guarded, *plants.as_head_env(plant)), DIRECT)


def live() -> None:
    _live("alone", same=20, slower=10, guarded=3)


def live_busy() -> None:
    _slower_driver()
    with busy_loops():
        _live(BUSY, same=5, slower=3, guarded=1)


def _describe(label: str, results: Sequence[tuple[Run, Finished]]) -> None:
    pairs = [(rows(result)[DIRECT], rows(result)[HANDLER]) for result, _ in results]
    ratios = [paired(direct.samples(), handler.samples()).ratio for direct, handler in pairs]
    middle = statistics.median(ratios)
    print(
        f"{label}: direct {statistics.median(direct.value for direct, _ in pairs) * 1e6:.2f} us, "
        f"direct / handler {middle:.3f}, furthest of {len(results)} runs "
        f"{max(abs(ratio - middle) for ratio in ratios):.4f} from it; slowest run "
        f"{max(done.seconds for _, done in results):.0f} s, largest process "
        f"{max(done.peak_megabytes for _, done in results):.0f} MB",
        flush=True,
    )


def _saved(
    label: str, arguments: Sequence[str], plant: dict[str, str], planted: int, busy: int
) -> None:
    """10 pairs of consecutive runs, and runs with the plant or the busy loops between them."""
    same = [f"{label}-same-{index}" for index in range(11)]
    results = []
    for index, name in enumerate(same):
        results.append(run(name, next_runtime(), *arguments))
        if index < planted:
            run(f"{label}-slower-{index}", next_runtime(), *arguments, variables=plant)
        if index < busy:
            with busy_loops():
                run(f"{label}-busy-{index}", next_runtime(), *arguments)
    _describe(f"{label}, default runs", results)

    def against(kind: str, count: int) -> list[Finished]:
        return [gate(saved(same[n]), saved(f"{label}-{kind}-{n}")) for n in range(count)]

    unchanged = [gate(saved(base), saved(head)) for base, head in pairwise(same)]
    loaded = against("busy", busy)
    tally(f"saved {label}, same code", unchanged)
    tally(f"saved {label}, same code, head {BUSY}", loaded)
    tally(f"saved {label}, slower handler::finalize", against("slower", planted), HANDLER)
    for name in (DIRECT, SCHEDULED):
        logs = [math.log(row_of(each, name)["ratio"]) for each in (*unchanged, *loaded)]
        print(f"  {name}: same-code ratios have a spread of {statistics.pstdev(logs, 0):.1%}")


def saved_runs() -> None:
    steps = sized(plants.in_finalize, HANDLER, 0.10, Options(), _PILOT_PAIRS)
    _saved("opencl", (), plants.in_finalize(steps), planted=5, busy=3)


def saved_level_zero() -> None:
    steps = sized(plants.in_finalize, HANDLER, 0.25, ON_LEVEL_ZERO_STUB, _PILOT_PAIRS)
    _saved("level_zero", LEVEL_ZERO_STUB, plants.in_finalize(steps), planted=3, busy=3)


def instructions() -> None:
    for label, (arguments, variables) in TARGETS.items():
        counting = ("--metric=instructions", *arguments)
        runs = [
            run(f"counts-{index}", next_runtime(), *counting, variables=variables)
            for index in range(3)
        ]
        by_row = list(zip(*(result.rows for result, _ in runs), strict=True))
        print(f"{label}: slowest of 3 runs {max(done.seconds for _, done in runs):.0f} s")
        for metric in (metrics.INSTRUCTIONS, metrics.RUNTIME_LIBC, metrics.LIBC):
            counts = ([each.measurements[metric].value for each in row] for row in by_row)
            spread = max(max(each) / min(each) - 1 for each in counts if min(each) > 100)
            print(f"  {metric.name} differ by at most {spread:.3%}")
        older = sycl_bench(
            "gate", "--format=json", *counting, "--base-runtime=2026.0.0", variables=variables
        )
        print(f"  from 2026.0.0: exit status {older.status}")
        for row in (row_of(older, name) for name in (DIRECT, HANDLER, SCHEDULED)):
            counts_text = f"{row['base']:.0f} to {row['head']:.0f}"
            print(
                f"    {row['name']}: {row['verdict']}, {counts_text}; {row['reason']}", flush=True
            )


def start_up() -> None:
    files = [saved("start-up-base"), saved("start-up-head")]
    seconds = [sycl_bench("run", "-o", path).seconds for path in files]
    print(f"run: {min(seconds):.1f} s")
    for words in (["--help"], ["compare", *map(str, files)]):
        print(
            f"{words[0]}: {statistics.median(sycl_bench(*words).seconds for _ in range(11)):.2f} s"
        )
