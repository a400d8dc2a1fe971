"""The Python ladder, and a bound launch against the other front ends."""

from sycl_bench.report import units
from tools.command import ROOT, paired_ratio, rows, run

_DIRECT = "add[no_handler=on,scheduler_bypass=on,in_order=on,events=off"
_OTHERS = (
    f"{_DIRECT}]",
    "add[no_handler=off,scheduler_bypass=on,in_order=on,events=on,front_end=dpctl]",
    "numba-dpex[in_order=on,call=call_kernel,caller=python,kernel=add]",
)


def front_ends() -> None:
    print(run("python", "--config", ROOT / "configs/python.toml")[1].output)
    measured = rows(run("launcher", "--config", ROOT / "tools/bench/python/launcher.toml")[0])
    ours = measured[f"{_DIRECT},front_end=launcher]"]
    print(f"launch() takes {units.seconds(ours.value)}")
    for other in (measured[name] for name in _OTHERS):
        ratio = paired_ratio(other.samples(), ours.samples())
        print(f"{other.name}: {units.seconds(other.value)}, {ratio} times launch()")
