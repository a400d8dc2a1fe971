"""The kernels that the launcher's tests share."""

import numpy as np

import sycl_bench
from sycl_bench.suite.modules import COUNT_ENTRY, COUNT_SPIRV
from tests.support import ROOT

FROZEN = ROOT / "tests/data/kernels"


def example(name):
    return sycl_bench.Kernel.from_spirv(ROOT / "examples" / f"{name}.spv", name)


def counting():
    """It takes two uint32, and then 1. It works for as many steps as the second says, and then adds
    one to the first."""
    return sycl_bench.Kernel.from_spirv(COUNT_SPIRV.read_bytes(), COUNT_ENTRY)


def relaxed(u, dt):
    out = u.copy()
    around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    out[1:-1, 1:-1] += dt * (around - 4 * u[1:-1, 1:-1])
    return out


def tally_bytes(steps):
    return np.array([0, steps], np.uint32).view(np.uint8)
