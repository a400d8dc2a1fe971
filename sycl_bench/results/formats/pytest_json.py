"""pytest-benchmark's JSON, from version 2.5 on. A test is known by its `fullname`."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from sycl_bench.results import Measurement, Metric, Row, RowId, Run, Scalar, System, metrics
from sycl_bench.results.formats.fields import (
    Amount,
    Count,
    Lenient,
    Name,
    Rows,
    Samples,
    amounts,
    facts,
    foreign_run,
    known,
    moment,
)
from sycl_bench.results.run import named_apart

TOOL = "pytest-benchmark"
OPS = metrics.counter("ops", "ops/s")
IQR_PER_STDDEV = 1.349
ROUNDS_FOR_QUARTILES = 20
MEDIAN_TOLERANCE = 0.01
"""A stated median may differ from that of the samples by rounding, and no more."""
_MEDIAN, _MEAN, *_PLAIN_STATISTICS = (
    metrics.statistic(name, metrics.TIME)
    for name in ("median", "mean", "min", "max", "q1", "q3", "iqr", "stddev")
)
_MACHINE_FACTS = {
    "machine": "architecture",
    "processor": "processor type",
    "system": "operating system",
    "release": "kernel",
    "python_version": "Python version",
    "python_compiler": "compiler of Python",
}
_CPU_FACTS = {
    "count": "number of CPUs",
    "family": "processor family",
    "model": "processor model",
    "stepping": "processor stepping",
    "l2_cache_size": "L2 cache",
    "l3_cache_size": "L3 cache",
}
"""Not its clock, which py-cpuinfo reads anew in each run."""
_Figure = Lenient[Amount | None]


class Stats(BaseModel):
    median: Amount
    mean: _Figure = None
    min: _Figure = None
    max: _Figure = None
    q1: _Figure = None
    q3: _Figure = None
    stddev: _Figure = None
    iqr: _Figure = None
    ops: _Figure = None
    rounds: Lenient[Count | None] = None
    data: Lenient[Samples[Amount]] = ()


class Benchmark(BaseModel):
    name: Name
    fullname: str | None = None
    params: Lenient[dict[str, Any] | None] = None
    extra_info: Lenient[dict[str, Any] | None] = None
    stats: Stats


class _Commit(BaseModel):
    id: str = ""
    time: Lenient[str] = ""
    branch: Lenient[str] = ""
    dirty: Lenient[bool | None] = None


class Document(BaseModel):
    benchmarks: Rows[Benchmark]
    machine_info: Lenient[dict[str, Any]] = Field(default_factory=dict)
    commit_info: Lenient[_Commit] = Field(default_factory=_Commit)
    datetime: Lenient[str] = ""

    def dated(self, run: Run) -> Run:
        """`run`, with the date and the commit that the file records."""
        info = self.commit_info
        commit = known(info.id) or None
        return replace(
            run,
            date=moment(self.datetime),
            commit=commit,
            commit_time=moment(info.time),
            branch=known(info.branch.replace("(unknown)", "")) or None,
            dirty=info.dirty if commit else None,
        )


def parse(content: object) -> Run:
    document = Document.model_validate(content)
    system = _system(document.machine_info)
    return document.dated(Run(rows_of(document.benchmarks), TOOL, system=system))


def rows_of(benchmarks: Sequence[Benchmark]) -> tuple[Row, ...]:
    """A test is shown by its short name, unless another module has one of that name too."""
    (run,) = named_apart([foreign_run(TOOL, map(_row, benchmarks))])
    return run.rows


def _system(info: dict[str, Any]) -> System:
    cpu = info["cpu"] if isinstance(info.get("cpu"), dict) else {}
    host = str(info.get("node") or "")
    interpreter = ""
    if version := info.get("python_version"):
        release = ".".join(str(version).split(".")[:2])
        interpreter = f"{info.get('python_implementation') or 'Python'} {release}"
    recorded = {fact: info.get(key) for key, fact in _MACHINE_FACTS.items()}
    recorded |= {fact: cpu.get(key) for key, fact in _CPU_FACTS.items()}
    return System(
        # A history goes by the processor, since CI gives every job a new host name.
        device=str(cpu.get("brand_raw") or cpu.get("brand") or host),
        host=host,
        interpreter=interpreter,
        machine=facts(recorded),
    )


def _row(benchmark: Benchmark) -> Row:
    stats, name = benchmark.stats, benchmark.name
    spread = stats.stddev
    if stats.iqr and (stats.rounds or 0) >= ROUNDS_FOR_QUARTILES:
        # The figure is a median, which the outliers that inflate `stddev` do not move.
        spread = stats.iqr / IQR_PER_STDDEV
    params = {key: _scalar(value) for key, value in (benchmark.params or {}).items()}
    median = Measurement(
        stats.median,
        samples=(stats.data,) if _has_all_samples(stats) else (),
        stddev=spread,
        repetitions=stats.rounds,
    )
    measurements = {metrics.TIME: median, _MEDIAN: median}
    measurements.update(_statistics(stats))
    for key, value in amounts(benchmark.extra_info or {}).items():
        measurements.setdefault(metrics.counter(key), Measurement(value))
    row_id = RowId.of_benchmark(name, params, name.partition("[")[0], benchmark.fullname or "")
    return Row(row_id, metrics.TIME, measurements)


def _has_all_samples(stats: Stats) -> bool:
    """Some files cut `data` short. What is left is no fair sample, so the statistics are used."""
    if not stats.data or len(stats.data) != stats.rounds:
        return False
    return math.isclose(statistics.median(stats.data), stats.median, rel_tol=MEDIAN_TOLERANCE)


def _statistics(stats: Stats) -> Iterator[tuple[Metric, Measurement]]:
    if stats.mean is not None:
        mean = Measurement(stats.mean, stddev=stats.stddev, repetitions=stats.rounds)
        yield _MEAN, mean
    if stats.ops is not None:  # 1 / mean, and so with the mean's relative spread
        spread = stats.ops * stats.stddev / stats.mean if stats.stddev and stats.mean else None
        ops = Measurement(stats.ops, stddev=spread, repetitions=stats.rounds)
        yield OPS, ops
    for metric in _PLAIN_STATISTICS:
        if (value := getattr(stats, metric.name)) is not None:
            yield metric, Measurement(value)


def _scalar(value: object) -> Scalar:
    if value is None or isinstance(value, bool | int | str):
        return value
    return value if isinstance(value, float) and abs(value) < float("inf") else str(value)
