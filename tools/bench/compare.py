"""Time `sycl-bench compare` on generated files."""

import json
import tempfile
from pathlib import Path

import numpy as np

from sycl_bench.results import FLAGS, FLOOR, Params, Route, RowId, Run
from sycl_bench.results.formats.writer import document
from tools.command import sycl_bench
from tools.made_up import timed_row

SIZES = (1_000, 10_000)
PROCESSES, ROUNDS = 12, 20
KERNELS_PER_FLOOR = 4
REPEATS = 3
MOST_SECONDS, MOST_GROWTH = 3.0, 12.0


def write_file(path: Path, rows: int, seed: int) -> None:
    """Rows as large as a real run's, with a floor for each batch size."""
    random = np.random.default_rng(seed)
    group = []
    for index in range(KERNELS_PER_FLOOR + 1):
        flags = (
            (bool(index & 1), True, True, bool(index & 2)) if index else (None, None, True, None)
        )
        params: Params = {"case": "kernel" if index else FLOOR} | dict(
            zip(FLAGS, flags, strict=True)
        )
        samples = tuple(map(tuple, random.lognormal(-13, 0.05, (PROCESSES, ROUNDS)).tolist()))
        route = Route(handler=not index & 1, scheduler=False) if index else None
        group.append(timed_row(params, samples, route))
    content = document(Run(tuple(group)))
    content["benchmarks"] = [
        benchmark | {"name": name, "fullname": name, "params": params}
        for batch in range(1, rows // len(group) + 1)
        for benchmark in content["benchmarks"]
        for params in [benchmark["params"] | {"batch": batch}]
        for name in [RowId.of_case(params).name]
    ]
    path.write_text(json.dumps(content))


def main() -> int:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        base, head = Path(folder, "base.json"), Path(folder, "head.json")
        for rows in SIZES:
            write_file(base, rows, seed=1)
            write_file(head, rows, seed=2)
            seconds.append(min(sycl_bench("compare", base, head).seconds for _ in range(REPEATS)))
            megabytes = base.stat().st_size / 1e6
            print(f"{rows:>6,} rows, {megabytes:.0f} MB a file: {seconds[-1]:.2f} s", flush=True)
    growth = seconds[1] / seconds[0]
    print(f"growth: {growth:.1f}x (targets: under {MOST_SECONDS:g} s, at most {MOST_GROWTH:g}x)")
    return 0 if seconds[0] < MOST_SECONDS and growth <= MOST_GROWTH else 1
