"""How well the headline ratio repeats beside two busy loops, and with no pinning."""

import statistics
from collections.abc import Sequence

from sycl_bench.judge.stats.ratios import paired
from sycl_bench.results import Run
from tools.command import DIRECT, HANDLER, Finished, busy_loops, rows, run

RUNS = 10


def repeat(label: str, runs: int, *arguments: str) -> None:
    describe(label, [run(f"stability-{label}-{index}", *arguments) for index in range(runs)])


def describe(label: str, results: Sequence[tuple[Run, Finished]]) -> None:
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


def under_load() -> None:
    repeat("unpinned", 1, "--no-pin", "--processes=8")
    with busy_loops():
        repeat("busy", RUNS)
