"""Whether the runtime does the same work on the Level Zero stub as above Intel's own driver.

FOLDER holds a build of the driver. Without it, the fetched one is used.
"""

from pathlib import Path
from typing import Annotated

import typer

from sycl_bench.results import metrics
from tools.command import ADAPTERS, LEVEL_ZERO_STUB, rows, run

MOST_PERCENT = 0.1


def largest_difference_percent(adapter: str, folder: Path | None) -> float:
    def counts(name: str, *driver: str) -> dict[str, float]:
        arguments = ("--metric=instructions", "--case=kernel", *driver)
        counted = rows(run(f"{name}-{adapter}", *arguments, variables=ADAPTERS[adapter])[0])
        return {name: row.measurements[metrics.RUNTIME].value for name, row in counted.items()}

    on_stub = counts("stub", *LEVEL_ZERO_STUB)
    on_driver = counts("driver", "--driver=intel", *([f"--driver-dir={folder}"] if folder else []))
    print(f"{adapter}: on the stub, above the driver")
    for name, count in on_stub.items():
        print(f"  {name:70} {count:8,.1f} {on_driver[name]:8,.1f}", flush=True)
    return max(100 * abs(on_driver[name] / count - 1) for name, count in on_stub.items())


def main(folder: Annotated[Path | None, typer.Argument()] = None) -> int:
    percent = max(largest_difference_percent(adapter, folder) for adapter in ADAPTERS)
    print(f"The counts differ by {percent:.3f}% at most; {MOST_PERCENT:g}% is allowed.")
    return 0 if percent <= MOST_PERCENT else 1
