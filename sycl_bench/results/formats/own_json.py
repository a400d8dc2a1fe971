"""Our own files, from `run -o` or from pytest: the inverse of `writer`."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    StrictBool,
    StrictInt,
    ValidationError,
    create_model,
)

from sycl_bench.results import (
    FLAGS,
    OUR_TOOL,
    Driver,
    Failure,
    Measurement,
    Metric,
    Params,
    Route,
    Row,
    RowId,
    Run,
    Samples,
    Skip,
    Status,
    System,
    metrics,
)
from sycl_bench.results.formats import gathered_json, pytest_json
from sycl_bench.results.formats.fields import Amount, Count, Duration, FormatError, Lenient
from sycl_bench.results.run import MOST_SHARDS, by_caller, with_total

NEWEST_FORMAT = 1
_FIRST_RAW_API = "OpenCL"
"""What a floor called, in the files that do not say."""

_Params = dict[
    str, StrictBool | StrictInt | Annotated[FiniteFloat, Field(strict=True)] | str | None
]
_Samples = tuple[tuple[Duration, ...], ...]
_ShardNumber = Annotated[int, Field(ge=1, le=MOST_SHARDS)]


_ByFunction = dict[str, Amount]
_COUNT_FIELDS: dict[str, Any] = {
    key: field
    for metric in metrics.COUNTS
    for key, field in (
        (metric.name, (Amount | None, None)),
        (metric.parts_key, (_ByFunction, {})),
        (metric.calls_key, (dict[str, _ByFunction], {})),
    )
    if key
}
if TYPE_CHECKING:
    _Counts = BaseModel
else:
    _Counts = create_model("_Counts", **_COUNT_FIELDS)


class _Extra(BaseModel):
    route: Route | None = None
    expected_route: Route | None = None
    submissions: Lenient[Count] = 0
    pinned: bool | None = None
    samples: _Samples = ()
    completion: Amount | None = None
    completion_samples: _Samples = ()
    reference_samples: _Samples = ()
    means: tuple[Duration, ...] = ()
    completion_means: tuple[Duration, ...] = ()
    instructions: Amount | None = None
    counts: _Counts = _Counts()
    figures: dict[str, FiniteFloat] = Field(default_factory=dict)
    runtime: str | None = None
    note: Lenient[str] = ""
    raw_api: str = ""
    unverified: bool = False
    driver_calls: dict[str, Amount] = Field(default_factory=dict)


class _Row(BaseModel):
    params: _Params
    extra_info: _Extra


class _GatheredRow(BaseModel):
    params: _Params = Field(default_factory=dict)
    extra_info: gathered_json.Extra


class _Skip(BaseModel):
    name: str = ""
    fullname: str = ""
    params: _Params
    message: str


class _Failure(_Skip):
    status: Status
    beyond_stub: bool = False


class _Info(BaseModel):
    format: Annotated[int, Field(ge=1, le=NEWEST_FORMAT)]
    tool: str = OUR_TOOL
    """Another, where a gate on commands saved its rows."""
    metric: Literal["time", "instructions"] = "time"
    completion_first: bool = False
    seed: Lenient[int | None] = None
    command: Lenient[str] = ""
    shard: tuple[_ShardNumber, _ShardNumber] | None = None
    interrupted: bool = False
    skipped: tuple[_Skip, ...] = ()
    failures: tuple[_Failure, ...] = ()
    driver: str = ""
    """The driver's version."""
    stubbed: bool = False
    gpu: str | None = None


def _without_driver(info: object) -> object:
    """A file's `driver` is not `System.driver`, so `_Info` reads the driver's keys."""
    return {k: v for k, v in info.items() if k != "driver"} if isinstance(info, dict) else info


class _Benchmark(pytest_json.Benchmark):
    """Here a verdict does need these two."""

    params: dict[str, Any] | None = None
    extra_info: dict[str, Any] | None = None


class _Document(pytest_json.Document):
    benchmarks: Sequence[_Benchmark]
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
    run = Run(
        _rows(document.benchmarks, metric),
        tool=info.tool,
        metric=metric,
        system=replace(document.system, driver=driver, driver_version=info.driver),
        command=info.command,
        seed=info.seed,
        shard=info.shard,
        interrupted=info.interrupted,
        skipped=tuple(Skip(_unmeasured_id(s, info.tool), s.message) for s in info.skipped),
        failures=tuple(
            Failure(_unmeasured_id(f, info.tool), f.message, f.status, f.beyond_stub)
            for f in info.failures
        ),
    )
    _check_each_row_once(run)
    return document.dated(run)


def _check_format(info: object) -> None:
    """Comes before all else, since a newer file may differ in any way."""
    number = info.get("format") if isinstance(info, dict) else None
    if isinstance(number, int) and number > NEWEST_FORMAT:
        raise FormatError(
            f"result format {number} is newer than the version {NEWEST_FORMAT} that this "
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
    """A name is the file's record of which axes had left their default: it shows only those."""
    if "case" not in params:
        return RowId.of_benchmark(name, params)
    shown = {each.partition("=")[0] for each in name.partition("[")[2].split(",")}
    return RowId.of_case(params, params.keys() - shown - {"case", *FLAGS}, name)


def _unmeasured_id(entry: _Skip, tool: str) -> RowId:
    if tool == OUR_TOOL:
        return _id(entry.name, entry.params)
    return RowId.of_benchmark(entry.name, entry.params, full_name=entry.fullname)


def _rows(benchmarks: Sequence[_Benchmark], metric: Metric) -> tuple[Row, ...]:
    rows, others = [], []
    for index, benchmark in enumerate(benchmarks):
        extra = benchmark.extra_info or {}
        try:
            if gathered_json.KEY in extra:
                rows.append(_gathered_row(benchmark))
            elif "case" in (benchmark.params or {}) and "route" in extra:
                rows.append(_row(benchmark, metric))
            else:
                others.append(benchmark)
        except ValidationError as error:
            raise FormatError.invalid(error, "benchmarks", index) from error
    return (*rows, *pytest_json.rows_of(others))


def _gathered_row(benchmark: _Benchmark) -> Row:
    fields = _GatheredRow.model_validate(benchmark.model_dump(exclude_none=True))
    name, full_name = benchmark.name, benchmark.fullname or ""
    row_id = RowId.of_benchmark(name, fields.params, name.partition("[")[0], full_name)
    return gathered_json.row_of(row_id, fields.extra_info)


def _row(benchmark: pytest_json.Benchmark, metric: Metric) -> Row:
    fields = _Row.model_validate({"params": benchmark.params, "extra_info": benchmark.extra_info})
    extra = fields.extra_info
    try:
        measurements = _times(benchmark.stats, extra) | _counts(extra)
    except FormatError as error:
        raise FormatError(f"{benchmark.name} contradicts itself: {error}") from None
    for name, value in extra.figures.items():
        measurements.setdefault(metrics.figure(name), Measurement(value))
    row_id = _id(benchmark.name, fields.params)
    return Row(
        row_id,
        metric if metric in measurements else metrics.TIME,
        measurements,
        extra.route,
        extra.expected_route,
        extra.submissions,
        extra.pinned,
        extra.runtime,
        extra.note,
        extra.raw_api or (_FIRST_RAW_API if row_id.is_floor else ""),
        unverified=extra.unverified,
        driver_calls=extra.driver_calls,
    )


def _times(stats: pytest_json.Stats, extra: _Extra) -> dict[Metric, Measurement]:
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


def _counts(extra: _Extra) -> dict[Metric, Measurement]:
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
