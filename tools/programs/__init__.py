"""Programs for the benchmarks to gate and profile."""

import subprocess
from pathlib import Path

from sycl_bench.runtime.build.builder import FLAGS
from sycl_bench.runtime.find import Runtime
from tools.command import saved

BARE_LOOP = Path(__file__).with_name("bare_loop.cpp")


def build_program(source: Path, runtime: Runtime, *flags: str, name: str = "") -> Path:
    program = saved(name or source.stem).with_suffix("")
    against = ["-isystem", str(runtime.include), f"-L{runtime.lib}", "-lsycl"]
    subprocess.run(["g++", *FLAGS, *flags, source, *against, "-o", program], check=True)
    return program
