"""Launching users' own SPIR-V kernels from Python. `kernel` is the entry point.

`export` runs in numba-dpex's environment, so what it imports may need no package but numpy.
"""

from pathlib import Path

from sycl_bench.runtime.build.module import Module

LAUNCHER = Module(Path(__file__).with_name("native") / "launcher.cpp", host_only=True)
