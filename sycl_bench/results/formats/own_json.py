"""Our own files, from `run -o` or from pytest: the inverse of `writer`."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from sycl_bench.results import (
    FLAGS,
    OUR_TOOL,
    Driver,
    Failure,
    Measurement,
    Metric,
    Params,
    Row,
    RowId,
    Run,
    Samples,
    Skip,
    System,
    metrics,
)
from sycl_bench.results.formats import own_schema as schema
from sycl_bench.results.formats import pytest_json
from sycl_bench.results.formats.fields import FormatError, Rows
from sycl_bench.results.run import by_caller, with_total

_DEFAULT_RAW_API = "OpenCL"
"""The API that a floor called, for older files that do not record it."""


class _CaseRow(BaseModel):
    params: schema.StoredParams
    extra_info: schema.CaseInfo


class _CommandRow(BaseModel):
    params: schema.StoredParams = Field(default_factory=dict)
    extra_info: schema.CommandInfo


class _Info(schema.RunInfo):
    driver: str = ""
    """The driver's version."""
    stubbed: bool = False
    gpu: str | None = None


def _without_driver(info: object) -> object:
    """A file's `driver` is not `System.driver`, so `_Info` reads the driver's keys."""
    return {k: v for k, v in info.items() if k != "driver"} if isinstance(info, dict) else info


class _Benchmark(pytest_json.Benchmark):
    """In our own files a verdict depends on these two, so a bad value refuses the file."""

    params: dict[str, Any] | None = None
    extra_info: dict[str, Any] | None = None


class _Document(pytest_json.Document):
    benchmarks: Rows[_Benchmark]  # type: ignore[assignment]
    sycl_bench: _Info
    system: Annotated[System, BeforeValidator(_without_driver)] = Field(alias="sycl_bench")


def parse(content: dict[str, Any]) -> Run:
    _check_format(content["sycl_bench"])
    document = _Document.model_validate(content)
    info = document.sycl_bench
    if info.shard and info.shard[0] > info.shard[1]:
        raise FormatError(f"sycl_bench.shard: there is no shard {info.shard[0]}/{info.shard[1]}")
    metric = metrics.COMPLETION if info.completion_first else metrics.TABLE[info.metric]
    driver = Driver(info.stubbed, info.gpu or "")
    run = info.restored(
        Run,
        rows=_rows(document.benchmarks, metric),
        metric=metric,
        system=replace(document.system, driver=driver, driver_version=info.driver),
        skipped=tuple(s.restored(Skip, id=_unmeasured_id(s, info.tool)) for s in info.skipped),
        failures=tuple(f.restored(Failure, id=_unmeasured_id(f, info.tool)) for f in info.failures),
    )
    _check_each_row_once(run)
    return document.dated(run)


def _check_format(info: object) -> None:
    """Comes before all else, since a newer file may differ in any way."""
    number = info.get("format") if isinstance(info, dict) else None
    if isinstance(number, int) and number > schema.FORMAT:
        raise FormatError(
            f"result format {number} is newer than the version {schema.FORMAT} that this "
            "sycl-bench reads; upgrade sycl-bench"
        )


def _check_each_row_once(run: Run) -> None:
    names: set[str] = set()
    measured: dict[RowId, str] = {}
    for row in (row for row in run.rows if row.id.is_case):
        if row.name in names:
            raise FormatError(f"it holds a second row named {row.name}")
        if row.id in measured:
            raise FormatError(f"the rows {measured[row.id]} and {row.name} have the same params")
        names.add(row.name)
        measured[row.id] = row.name
    for state, entries in (("skipped", run.skipped), ("failed", run.failures)):
        for entry in entries:
            if entry.id in measured:
                raise FormatError(f"it gives {entry.name} as both measured and {state}")


def _id(name: str, params: Params) -> RowId:
    """A name shows only the axes that were not at their default, so the others were."""
    if "case" not in params:
        return RowId.of_benchmark(name, params)
    shown = {each.partition("=")[0] for each in name.partition("[")[2].split(",")}
    return RowId.of_case(params, params.keys() - shown - {"case", *FLAGS}, name)


def _unmeasured_id(entry: schema.StoredSkip, tool: str) -> RowId:
    if tool == OUR_TOOL:
        return _id(entry.name, entry.params)
    return RowId.of_benchmark(entry.name, entry.params, full_name=entry.fullname)


def _rows(benchmarks: Sequence[_Benchmark], metric: Metric) -> tuple[Row, ...]:
    rows, others = [], []
    for index, benchmark in enumerate(benchmarks):
        extra = benchmark.extra_info or {}
        try:
            if "by_process" in extra:
                rows.append(_command_row(benchmark))
            elif "case" in (benchmark.params or {}) and "route" in extra:
                rows.append(_case_row(benchmark, metric))
            else:
                others.append(benchmark)
        except ValidationError as error:
            raise FormatError.invalid(error, "benchmarks", index) from error
    return (*rows, *pytest_json.rows_of(others))


def _command_row(benchmark: _Benchmark) -> Row:
    fields = _CommandRow.model_validate(benchmark.model_dump(exclude_none=True))
    name, full_name = benchmark.name, benchmark.fullname or ""
    row_id = RowId.of_benchmark(name, fields.params, name.partition("[")[0], full_name)
    extra = fields.extra_info
    measurements = dict(map(_figure, extra.by_process))
    metric = next(iter(measurements))
    return extra.restored(
        Row, id=row_id, metric=metric, measurements=measurements, name_count=extra.namesakes
    )


def _figure(figure: schema.StoredFigure) -> tuple[Metric, Measurement]:
    samples, size = figure.samples, figure.batches or 1
    processes = tuple(samples[at : at + size] for at in range(0, len(samples), size))
    stddev = statistics.stdev(samples) if len(samples) > 1 else None
    count = metrics.OF_PROGRAMS.get(figure.name) if figure.batches else None
    measurement = Measurement(figure.value, processes, stddev, len(samples), figure.parts)
    return count or figure.restored(Metric), measurement


def _case_row(benchmark: pytest_json.Benchmark, metric: Metric) -> Row:
    fields = _CaseRow.model_validate(
        {"params": benchmark.params, "extra_info": benchmark.extra_info}
    )
    extra = fields.extra_info
    try:
        measurements = _times(benchmark.stats, extra) | _counts(extra)
    except FormatError as error:
        raise FormatError(f"{benchmark.name} contradicts itself: {error}") from None
    for name, value in extra.figures.items():
        measurements.setdefault(metrics.figure(name), Measurement(value))
    row_id = _id(benchmark.name, fields.params)
    return extra.restored(
        Row,
        id=row_id,
        metric=metric if metric in measurements else metrics.TIME,
        measurements=measurements,
        raw_api=extra.raw_api or (_DEFAULT_RAW_API if row_id.is_floor else ""),
    )


def _times(stats: pytest_json.Stats, extra: schema.CaseInfo) -> dict[Metric, Measurement]:
    if 0 < (held := sum(map(len, extra.samples))) < (stats.rounds or 0):
        raise FormatError(f"stats.rounds is {stats.rounds}, and it holds only {held} samples")
    times = {metrics.TIME: _median("stats.median", stats.median, extra.samples)}
    if extra.completion is not None or any(extra.completion_samples):
        completion = _median("completion", extra.completion, extra.completion_samples)
        times[metrics.COMPLETION] = completion
    if any(extra.reference_samples):
        times[metrics.REFERENCE] = _median("reference", None, extra.reference_samples)
    means = {metrics.MEAN: extra.means, metrics.MEAN_COMPLETION: extra.completion_means}
    return times | {metric: Measurement.of_means(each) for metric, each in means.items() if each}


def _median(key: str, stated: float | None, samples: Samples) -> Measurement:
    if not any(samples):
        return Measurement(stated or 0)
    found = statistics.median(chain(*samples))
    if stated is not None and not math.isclose(stated, found, rel_tol=pytest_json.MEDIAN_TOLERANCE):
        raise FormatError(f"{key} is {stated:.3g}, and the median of its samples is {found:.3g}")
    return Measurement(found if stated is None else stated, samples)


def _counts(extra: schema.CaseInfo) -> dict[Metric, Measurement]:
    stated = extra.counts
    counts = {
        metric: Measurement(value)
        for metric in metrics.COUNTS
        if (value := getattr(stated, metric.name)) is not None
    }
    if extra.instructions is not None:
        runtime = counts.setdefault(metrics.RUNTIME, Measurement(extra.instructions)).value
        if not math.isclose(runtime, extra.instructions, rel_tol=1e-6):
            raise FormatError(
                f"instructions is {extra.instructions:g}, and counts.runtime is {runtime:g}"
            )
    for metric, counted in counts.items():
        callers = getattr(stated, metric.calls_key) if metric.calls_key else {}
        calls = {(one, other): n for one, each in callers.items() for other, n in each.items()}
        parts = getattr(stated, metric.parts_key) if metric.parts_key else by_caller(calls)
        counts[metric] = replace(counted, parts=parts, calls=calls)
    return with_total(counts) if metrics.RUNTIME in counts else {}
