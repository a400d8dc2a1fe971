"""Gate the default rows on the committed instruction counts, or renew those."""

from dataclasses import replace
from pathlib import Path

from sycl_bench.results import Library, Row, metrics
from sycl_bench.results.formats.writer import write_run
from tools.command import ROOT, TARGETS, run, saved, sycl_bench


def main(renew: bool = False) -> int:
    status = 0
    for adapter, (arguments, variables) in TARGETS.items():
        name = "baseline" if adapter == "opencl" else f"baseline-{adapter}"
        counted, _ = run(name, "--metric=instructions", *arguments, variables=variables)
        baseline = ROOT / "configs" / f"{name}.json"
        if renew:
            # A committed file names no folder of the machine that counted it.
            named = (Library(Path(e.path).name, e.sha256) for e in counted.system.libraries)
            system = replace(counted.system, libraries=tuple(named))
            rows = tuple(map(_without_call_graph, counted.rows))
            write_run(replace(counted, rows=rows, system=system, command="make baseline"), baseline)
        else:
            gate = sycl_bench("gate", baseline, saved(name))
            print(f"{baseline.name}: {gate.output}", flush=True)
            status = status or gate.status
    return status


def _without_call_graph(row: Row) -> Row:
    """It would double the file's size, and a gate names the functions without it."""
    runtime = replace(row.measurements[metrics.RUNTIME], calls={})
    return replace(row, measurements={**row.measurements, metrics.RUNTIME: runtime})
