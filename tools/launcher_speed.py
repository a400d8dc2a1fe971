"""The Python ladder; the launcher against the other front ends; and its memory growth."""

import os
from pathlib import Path

import sycl_bench
from sycl_bench.report import units
from sycl_bench.stats.ratios import paired
from tools.command import ROOT, rows, run

_DIRECT = "add[no_handler=on,scheduler_bypass=on,in_order=on,events=off"
_OTHERS = (
    f"{_DIRECT}]",
    "add[no_handler=off,scheduler_bypass=on,in_order=on,events=on,front_end=dpctl]",
    "numba-dpex[in_order=on,call=call_kernel,caller=python,kernel=add]",
)


def growth_bytes(launches: int = 1_000_000) -> float:
    sycl_bench.enable_cpu_device()
    import dpctl
    import dpnp

    queue = dpctl.SyclQueue("opencl:cpu", property="in_order")
    arrays = [dpnp.ones(64, dtype="int32", sycl_queue=queue) for _ in range(3)]
    kernel = sycl_bench.Kernel.from_spirv(ROOT / "examples/add.spv", "add")
    launch = kernel.bind(queue, arrays, (64,), (64,))

    def resident_bytes_after(count: int) -> int:
        for _ in range(count // 100):
            for _ in range(100):
                launch()
            queue.wait()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    before = resident_bytes_after(20_000)
    return (resident_bytes_after(launches) - before) / launches


def main() -> None:
    print(run("python", "--config", ROOT / "configs/python.toml")[1].output)
    measured = rows(run("launcher", "--config", ROOT / "tools/launcher.toml")[0])
    ours = measured[f"{_DIRECT},front_end=launcher]"]
    print(f"launch() takes {units.seconds(ours.value)}")
    for other in (measured[name] for name in _OTHERS):
        estimate = paired(other.samples(), ours.samples())
        ratio = units.ratio(estimate.ratio, estimate.interval())
        print(f"{other.name}: {units.seconds(other.value)}, {ratio} times launch()")
    print(f"a million launches grow memory by {growth_bytes():.2f} bytes each")


if __name__ == "__main__":
    main()
