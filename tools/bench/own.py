"""A user's loop against the built-in row, and the preview library against the ordinary one."""

from tools.command import DIRECT, LEVEL_ZERO_STUB, ROOT, paired_ratio, rows, run, sycl_bench

_EXAMPLE = "launch[in_order=on]"
_PREVIEW = "--head-cxxflags=-fpreview-breaking-changes"
_DRIVERS = {"the OpenCL CPU device": (), "the Level Zero stub": LEVEL_ZERO_STUB}


def loop() -> None:
    """Each has a worker of its own, and they take turns."""
    chosen = ("--config", ROOT / "examples/launch.toml", "--case=launch", "--case=kernel")
    only = ("--only", _EXAMPLE, "--only", DIRECT, "--processes=40", "--rounds=40")
    for title, driver in _DRIVERS.items():
        found = rows(run("own_loop", *chosen, *only, *driver)[0])
        ratio = paired_ratio(found[_EXAMPLE].samples(), found[DIRECT].samples())
        print(f"example / built-in on {title}: {ratio}")


def preview() -> None:
    for metric in ("instructions", "time"):
        gate = sycl_bench("gate", _PREVIEW, "--case=kernel", f"--metric={metric}", *LEVEL_ZERO_STUB)
        print(gate.output, flush=True)


PARTS = (loop, preview)
