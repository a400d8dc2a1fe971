"""The parts of the profile's budget, beside what the profiled program's own clock gives."""

import json
import statistics
from collections import defaultdict
from pathlib import Path

from sycl_bench.report import units
from sycl_bench.runtime.find import default_runtime
from sycl_bench.suite.modules import COUNT_SPIRV
from tools.command import LEVEL_ZERO_STUB, saved, sycl_bench
from tools.programs import build_program

_RUNS = 3
_TARGETS = {"OpenCL CPU": ("--device=opencl:cpu",), "Level Zero stub": LEVEL_ZERO_STUB}


def budget() -> None:
    program = build_program(Path(__file__).with_suffix(".cpp"), default_runtime())
    path = saved("own-clock")
    for name, options in _TARGETS.items():
        clocks, ratios = defaultdict(list), defaultdict(list)
        for _ in range(_RUNS):
            command = [*options, "--no-measure-costs", "-o", str(path), "--", str(program)]
            printed = sycl_bench("profile", *command, COUNT_SPIRV).output
            booked = json.loads(path.read_text())["host_seconds"]
            for part, seconds in map(str.split, printed.splitlines()):
                clocks[part].append(float(seconds))
                ratios[part].append(booked[part] / float(seconds))
        for part, found in ratios.items():
            print(
                f"{name}, {part}: {units.seconds(statistics.median(clocks[part]))} by the program; "
                f"profile / program {min(found):.3f} to {max(found):.3f}"
            )
