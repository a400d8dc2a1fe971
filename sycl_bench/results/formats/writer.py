"""A run as pytest-benchmark JSON, with our own fields inside."""

import json
import platform
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from pytest_benchmark.stats import Stats

from sycl_bench.files import write_atomically
from sycl_bench.results import Failure, Measurement, Metric, Row, Run, Skip, metrics
from sycl_bench.results.formats import gathered_json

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
        "commit_info": _unicode(_commit_info(run)),
        "benchmarks": [_benchmark(row) for row in run.rows],
        "datetime": run.date.isoformat() if run.date else None,
        "version": version("pytest-benchmark"),
        "sycl_bench": run_info(run),
    }


def _commit_info(run: Run) -> dict[str, Any]:
    time = run.commit_time.isoformat() if run.commit_time else None
    optional = {"time": time, "branch": run.branch, "dirty": run.dirty}
    known = {key: value for key, value in optional.items() if value is not None}
    return {"id": run.commit or "unversioned"} | known


def run_info(run: Run) -> dict[str, Any]:
    """The `sycl_bench` key of a file."""
    return _unicode(
        {
            "format": FORMAT,
            "tool": run.tool,
            **run.system.record,
            "metric": "instructions" if run.metric.exact else "time",
            "completion_first": run.metric == metrics.COMPLETION,
            "seed": run.seed,
            "command": run.command,
            "shard": run.shard,
            "interrupted": run.interrupted,
            "skipped": [unmeasured(skip) for skip in run.skipped],
            "failures": [unmeasured(failure) for failure in run.failures],
        }
    )


def unmeasured(entry: Skip | Failure) -> dict[str, Any]:
    fields = {
        name: value for name, value in vars(entry).items() if name not in ("id", "unconfirmed")
    }
    if entry.id.full_name:
        fields["fullname"] = entry.id.full_name
    return {"name": entry.name, "params": dict(entry.params), **fields}


def extra_info(row: Row) -> dict[str, Any]:
    """The `extra_info` key of a benchmark."""
    measured = row.measurements
    info: dict[str, Any] = {
        "route": asdict(row.route) if row.route else None,
        "submissions": row.submissions,
        "pinned": row.pinned,
        "samples": row.samples(),
    }
    if metrics.COMPLETION in measured:
        info["completion"] = measured[metrics.COMPLETION].value
    if metrics.RUNTIME in measured:
        info["instructions"] = measured[metrics.RUNTIME].value
        info["counts"] = {m.name: measured[m].value for m in metrics.COUNTS if m in measured}
        info["counts"] |= _by_function(measured)
    optional = {
        "completion_samples": row.samples(metrics.COMPLETION),
        "reference_samples": row.samples(metrics.REFERENCE),
        "means": list(chain(*row.samples(metrics.MEAN))),
        "completion_means": list(chain(*row.samples(metrics.MEAN_COMPLETION))),
        "figures": {metric.name: value for metric, value in row.figures.items()},
        "expected_route": asdict(row.expected_route) if row.expected_route else None,
        "runtime": row.runtime,
        "note": row.note,
        "raw_api": row.raw_api,
        "unverified": row.unverified,
        "driver_calls": dict(row.driver_calls),
    }
    return info | {key: value for key, value in optional.items() if value}


def _by_function(measured: Mapping[Metric, Measurement]) -> dict[str, Any]:
    listed: dict[str, Any] = {}
    for metric, counted in measured.items():
        if metric.parts_key:
            listed[metric.parts_key] = dict(counted.parts)
        if metric.calls_key:
            for (caller, callee), count in counted.calls.items():
                listed.setdefault(metric.calls_key, {}).setdefault(caller, {})[callee] = count
    return listed


def _benchmark(row: Row) -> dict[str, Any]:
    stats = Stats()
    is_case = row.id.is_case
    for sample in chain(*row.samples(metrics.TIME if is_case else row.metric)):
        stats.update(sample)
    return {
        "group": row.id.family,
        "name": row.name,
        "fullname": row.id.full_name or row.name,
        "params": dict(row.params),
        "param": row.name.partition("[")[2].removesuffix("]"),
        "extra_info": extra_info(row) if is_case else gathered_json.extra_info(row),
        "options": {"timer": "steady_clock"},
        "stats": stats.as_dict() | {"iterations": 1, "data": stats.data},
    }


def _unicode(content: dict[str, Any]) -> dict[str, Any]:
    """A command line or a path may hold bytes that are no text, which JSON readers refuse."""
    cleaned: dict[str, Any] = json.loads(
        json.dumps(content, ensure_ascii=False).encode(errors="replace")
    )
    return cleaned
