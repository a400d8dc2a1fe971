"""How long `routes` takes on each driver, with an empty cache of builds and after that."""

import json
import tempfile

from sycl_bench.runtime.intel_driver import INTEL_DRIVER
from tools.command import LEVEL_ZERO_STUB, sycl_bench

_TARGETS = {
    "OpenCL CPU": (),
    "Level Zero stub": LEVEL_ZERO_STUB,
    "Intel's driver": ("--driver=intel", f"--driver-dir={INTEL_DRIVER.folder}"),
}


def main() -> None:
    for label, target in _TARGETS.items():
        with tempfile.TemporaryDirectory() as cache:
            first, second = (
                sycl_bench(
                    "routes", "--format=json", *target, variables={"SYCL_BENCH_CACHE": cache}
                )
                for _ in range(2)
            )
        calls = {each["call"] for each in json.loads(second.output)["calls"]}
        print(f"{label}: {len(calls)} calls in {first.seconds:.1f} s, then {second.seconds:.1f} s")
