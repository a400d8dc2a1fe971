"""A run as pytest-benchmark JSON, with our own fields inside."""

import json
import platform
import statistics
from dataclasses import asdict
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from pytest_benchmark.stats import Stats

from sycl_bench.files import write_atomically
from sycl_bench.model import Row, Run

FORMAT = 1


def write_run(run: Run, path: Path) -> None:
    write_atomically(path, json.dumps(document(run), allow_nan=False) + "\n")


def document(run: Run) -> dict[str, Any]:
    return {
        "machine_info": {
            "machine": platform.machine(),
            "system": platform.system(),
            "python_implementation": platform.python_implementation(),
            "python_version": platform.python_version(),
        },
        "commit_info": {"id": run.commit or "unversioned"},
        "benchmarks": [_benchmark(row) for row in run.rows],
        "datetime": run.date.isoformat() if run.date else None,
        "version": version("pytest-benchmark"),
        "sycl_bench": run_info(run),
    }


def run_info(run: Run) -> dict[str, Any]:
    """The `sycl_bench` key of a file."""
    return {
        "format": FORMAT,
        **asdict(run.stack),
        "metric": run.metric,
        "seed": run.seed,
        "command": run.command,
        "shard": run.shard,
        "interrupted": run.interrupted,
        "skipped": [asdict(skip) for skip in run.skipped],
        "failures": [asdict(failure) for failure in run.failures],
    }


def extra_info(row: Row) -> dict[str, Any]:
    """The `extra_info` key of a benchmark."""
    info: dict[str, Any] = {
        "route": asdict(row.route) if row.route else None,
        "submissions": row.submissions,
        "pinned": row.pinned,
        "samples": row.samples,
    }
    if row.completion_samples:
        info["completion"] = statistics.median(chain(*row.completion_samples))
        info["completion_samples"] = row.completion_samples
    if row.counts:
        info["instructions"] = row.counts.runtime
        info["counts"] = asdict(row.counts)
    optional = {"figures": dict(row.figures), "runtime": row.runtime, "note": row.note}
    return info | {key: value for key, value in optional.items() if value}


def _benchmark(row: Row) -> dict[str, Any]:
    stats = Stats()
    for seconds in chain(*row.samples):
        stats.update(seconds)
    return {
        "group": row.params.get("case"),
        "name": row.name,
        "fullname": row.name,
        "params": dict(row.params),
        "param": row.name.partition("[")[2].removesuffix("]"),
        "extra_info": extra_info(row),
        "options": {"timer": "steady_clock"},
        "stats": stats.as_dict() | {"iterations": 1, "data": stats.data},
    }
