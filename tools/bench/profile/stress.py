"""The profiler on a busy machine, and on a program with very many sites."""

import json
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from sycl_bench.report import units
from tools.command import LEVEL_ZERO_STUB, ROOT, busy_loops, saved, sycl_bench

_RUNS, _BUSY_LOOPS = 5, 4
_SITES = (500, 5_000, 50_000)
_SET_UP = """import dpctl, dpctl.memory
queue = dpctl.SyclQueue()
a, b = (dpctl.memory.MemoryUSMDevice(1 << 16, queue=queue) for _ in range(2))
"""


def _saving_seconds(loops: int) -> float:
    """Prints the verdict and the first advice."""
    path = saved(f"cg-beside-{loops}")
    with busy_loops(loops):
        done = sycl_bench("profile", "-o", path, "--", sys.executable, ROOT / "examples/cg.py")
    found = json.loads(path.read_text())
    first = found["advice"][0]
    verdict = done.errors.partition("held up ")[2].partition(" of the")[0]
    saving = float(first["estimated_saving_seconds"])
    print(f"{loops} busy loops: held up {' '.join(verdict.split())}")
    parts = (f"{part} {units.seconds(time)}" for part, time in found["host_seconds"].items())
    print(f"  {', '.join(parts)}; {units.seconds(found['cpu_wait_seconds'])} without a CPU")
    print(f"  {first['text'].partition(' into ')[0]}: {units.seconds(saving)}", flush=True)
    return saving


def busy() -> None:
    pairs = [(_saving_seconds(0), _saving_seconds(_BUSY_LOOPS)) for _ in range(_RUNS)]
    ratios = sorted(beside / alone for alone, beside in pairs)
    print(
        f"Saving beside the loops / alone: median {statistics.median(ratios):.2f}, "
        f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
    )


def _cpu_seconds(*words: str | Path) -> str:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    sycl_bench(*words)
    return units.seconds(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def sites() -> None:
    """Each line of a script is a site, and head has renamed a variable in all of them."""
    for count in _SITES:
        with tempfile.TemporaryDirectory() as folder:
            script, base, head = (Path(folder, name) for name in ("s.py", "base.json", "head.json"))
            lines = (f"queue.memcpy_async(a, b, {size + 1})\n" for size in range(count))
            script.write_text(f"{_SET_UP}{''.join(lines)}queue.wait()\n")
            command = ("-o", base, "--", sys.executable, script)
            profiling = _cpu_seconds("profile", *LEVEL_ZERO_STUB, *command)
            assert len(json.loads(base.read_text())["sites"]) == count
            head.write_text(base.read_text().replace("memcpy_async(a,", "memcpy_async(x,"))
            gating = _cpu_seconds("gate", base, head)
            print(f"{count:,} sites, CPU time: profile {profiling}, gate {gating}", flush=True)
