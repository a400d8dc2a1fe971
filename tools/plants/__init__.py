"""Faults to plant under the real runtime, as variables for a worker's environment."""

from functools import cache
from pathlib import Path

from sycl_bench.runtime.build.builder import Builder
from sycl_bench.runtime.build.compilers import host_compiler
from sycl_bench.runtime.build.module import shim
from sycl_bench.runtime.find import default_runtime


def in_driver(fault: str, amount: int = 0, out_of_order: bool = False) -> dict[str, str]:
    """driver.cpp lists the faults."""
    return {
        "OPENCL_LAYERS": _built("driver.cpp"),
        "PLANT": fault,
        "PLANT_AMOUNT": str(amount),
        "PLANT_OUT_OF_ORDER": str(int(out_of_order)),
    }


def in_level_zero(fault: str) -> dict[str, str]:
    """level_zero.cpp lists the faults."""
    return {"LD_AUDIT": _built("level_zero.cpp"), "PLANT": fault}


def in_finalize(steps: int) -> dict[str, str]:
    return {"LD_PRELOAD": _built("finalize.cpp"), "PLANT_AMOUNT": str(steps)}


def blind_witness(of_scheduler: bool) -> dict[str, str]:
    return {"LD_PRELOAD": _built("blind.cpp"), "PLANT_AMOUNT": str(int(of_scheduler))}


def rebuilt(name: str, folder: Path) -> Path:
    """Another build of the runtime's library `name`, with the same code."""
    return _written(folder / name, (default_runtime().lib / name).read_bytes() + b"rebuilt")


def unloadable(name: str, folder: Path) -> Path:
    """A library that needs the symbol `planted_absent`, which no other defines."""
    return _written(folder / name, Path(_built("unloadable.cpp")).read_bytes())


def _written(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def as_head_env(variables: dict[str, str]) -> list[str]:
    return [f"--head-env={name}={value}" for name, value in variables.items()]


@cache
def _built(source: str) -> str:
    builder = Builder(default_runtime(), host_compiler())
    return str(builder.build(shim(Path(__file__).with_name(source))))
