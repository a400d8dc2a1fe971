"""A run as pytest-benchmark JSON, with the keys of `own_schema` inside."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from pytest_benchmark.stats import Stats

from sycl_bench.files import write_atomically
from sycl_bench.results import Failure, Measurement, Metric, Row, Run, Skip, metrics
from sycl_bench.results.formats import own_schema as schema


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
    info = schema.RunInfo.stored(
        run,
        format=schema.FORMAT,
        metric="instructions" if run.metric.exact else "time",
        completion_first=run.metric == metrics.COMPLETION,
        skipped=list(map(unmeasured, run.skipped)),
        failures=list(map(unmeasured, run.failures)),
    )
    first = {key: info[key] for key in ("format", "tool")}
    return _unicode(first | run.system.record | info)


def unmeasured(entry: Skip | Failure) -> dict[str, Any]:
    section = schema.StoredFailure if isinstance(entry, Failure) else schema.StoredSkip
    return section.stored(entry, name=entry.name, fullname=entry.id.full_name, params=entry.params)


def extra_info(row: Row) -> dict[str, Any]:
    """The `extra_info` key of a row of one of our cases."""
    values = {metric: measured.value for metric, measured in row.measurements.items()}
    counts = {}
    if metrics.RUNTIME in values:
        counts = {metric.name: values[metric] for metric in metrics.COUNTS if metric in values}
        counts |= _by_function(row.measurements)
    return schema.CaseInfo.stored(
        row,
        samples=row.samples(),
        completion=values.get(metrics.COMPLETION),
        instructions=values.get(metrics.RUNTIME),
        counts=counts,
        completion_samples=row.samples(metrics.COMPLETION),
        reference_samples=row.samples(metrics.REFERENCE),
        means=list(chain(*row.samples(metrics.MEAN))),
        completion_means=list(chain(*row.samples(metrics.MEAN_COMPLETION))),
        figures={metric.name: value for metric, value in row.figures.items()},
    )


def _command_info(row: Row) -> dict[str, Any]:
    def figure(metric: Metric) -> dict[str, Any]:
        measured = row.measurements[metric]
        return schema.StoredFigure.stored(
            metric,
            value=measured.value,
            samples=list(chain(*measured.samples)),
            batches=len(measured.samples[0]) if metric.exact else None,
            parts={name: round(count, 2) for name, count in measured.parts.items()},
        )

    figures = list(map(figure, dict.fromkeys([row.metric, *row.measurements])))
    return schema.CommandInfo.stored(row, by_process=figures, namesakes=row.name_count)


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
        "extra_info": extra_info(row) if is_case else _command_info(row),
        "options": {"timer": "steady_clock"},
        "stats": stats.as_dict() | {"iterations": 1, "data": stats.data},
    }


def _unicode(content: dict[str, Any]) -> dict[str, Any]:
    """A command line or a path may hold invalid UTF-8, which JSON readers refuse."""
    cleaned: dict[str, Any] = json.loads(
        json.dumps(content, ensure_ascii=False).encode(errors="replace")
    )
    return cleaned
