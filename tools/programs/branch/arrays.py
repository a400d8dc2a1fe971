"""Five dpnp operations on small arrays. `make bench-pytest` raises one's `REPEATS` to 11."""

from collections.abc import Callable

import sycl_bench

sycl_bench.enable_cpu_device()

import dpnp  # noqa: E402

REPEATS = {"add": 10, "sum": 10, "stencil": 10, "copy": 10, "where": 10}

_U, _V = dpnp.ones(1024, dtype="float32"), dpnp.zeros(1024, dtype="float32")
_MASK = _U > 0

_STEPS: dict[str, Callable[[], object]] = {
    "add": lambda: dpnp.add(_U, _U, out=_V),
    "sum": lambda: dpnp.sum(_U),
    "stencil": lambda: 0.5 * (_U[2:] + _U[:-2]),
    "copy": lambda: dpnp.copyto(_V, _U),
    "where": lambda: dpnp.where(_MASK, _U, _V),
}


def run(name: str) -> None:
    step = _STEPS[name]
    for _ in range(REPEATS[name]):
        step()
        _U.sycl_queue.wait()
