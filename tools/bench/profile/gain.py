"""The first advice for examples/cg.py: its estimated saving, beside what following it gains."""

import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

from sycl_bench.report import units
from tools.command import ROOT, paired_ratio, saved, sycl_bench

_PAIRS = 10
_SOLVER = (sys.executable, str(ROOT / "examples/cg.py"))


def _solve_seconds(*arguments: str) -> float:
    """Of a typical solve, with no profiler."""
    printed = subprocess.check_output([*_SOLVER, *arguments], text=True)
    return float(re.findall(r"typically ([\d.]+) ms", printed)[0]) / 1e3


def _profiled(path: Path, *arguments: str) -> int:
    """Prints what one solve submits, and gives the number of solves."""
    solves = int(sycl_bench("profile", "-o", path, "--", *_SOLVER, *arguments).output.split()[0])
    found = json.loads(path.read_text())
    print(
        f"{path.stem}: {found['submissions'] / solves:,.0f} submissions in each solve, "
        f"which took {units.seconds(found['submit_seconds'] / solves)}"
    )
    return solves


def advice() -> None:
    solves = _profiled(saved("cg"))
    first = json.loads(saved("cg").read_text())["advice"][0]
    print(first["text"])
    print(f"Estimated saving: {units.seconds(first['estimated_saving_seconds'] / solves)} a solve")
    _profiled(saved("cg-fused"), "--fused")

    pairs = [(_solve_seconds(), _solve_seconds("--fused")) for _ in range(_PAIRS)]
    before, after = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratio = paired_ratio(
        tuple((fused,) for _, fused in pairs), tuple((plain,) for plain, _ in pairs)
    )
    print(
        f"Measured gain: {units.seconds(before - after)} a solve, from {units.seconds(before)} to "
        f"{units.seconds(after)}; ratio {ratio}"
    )
