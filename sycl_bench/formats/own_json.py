"""Our own files, from `run -o` or from pytest: the inverse of `writer`."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, StrictBool, StrictInt, ValidationError

from sycl_bench.formats import pytest_json
from sycl_bench.formats.fields import Amount, Count, Duration, FormatError, moment
from sycl_bench.model import Counts, Failure, Metric, Route, Row, Run, Skip, Stack, Status

NEWEST_FORMAT = 1
MOST_SHARDS = 10_000

_Params = dict[
    str, StrictBool | StrictInt | Annotated[FiniteFloat, Field(strict=True)] | str | None
]
_Samples = tuple[tuple[Duration, ...], ...]
_ShardNumber = Annotated[int, Field(ge=1, le=MOST_SHARDS)]


class _Counts(BaseModel):
    runtime: Amount = 0
    headers: Amount = 0
    driver: Amount = 0
    libc: Amount = 0
    allocations: Amount = 0
    locks: Amount = 0
    functions: dict[str, Amount] = {}


class _Extra(BaseModel):
    route: Route | None = None
    submissions: Count = 0
    pinned: bool | None = None
    samples: _Samples = ()
    completion: Amount | None = None
    completion_samples: _Samples = ()
    instructions: Amount | None = None
    counts: _Counts | None = None
    figures: dict[str, FiniteFloat] = Field(default_factory=dict)
    runtime: str | None = None
    note: str = ""


class _Case(BaseModel):
    params: _Params
    extra_info: _Extra


class _Skip(BaseModel):
    name: str = ""
    params: _Params
    message: str


class _Failure(_Skip):
    status: Status


class _Info(BaseModel):
    format: Annotated[int, Field(ge=1, le=NEWEST_FORMAT)]
    runtime: str = ""
    driver: str = ""
    device: str = ""
    backend: str = ""
    compiler: str = ""
    stubbed: bool = False
    metric: Metric = Metric.TIME
    seed: int | None = None
    command: str = ""
    shard: tuple[_ShardNumber, _ShardNumber] | None = None
    interrupted: bool = False
    skipped: tuple[_Skip, ...] = ()
    failures: tuple[_Failure, ...] = ()


class _Document(pytest_json.Document):
    sycl_bench: _Info


def parse(content: dict[str, Any]) -> Run:
    _check_format(content["sycl_bench"])
    document = _Document.model_validate(content)
    info = document.sycl_bench
    if info.shard and info.shard[0] > info.shard[1]:
        raise FormatError(f"sycl_bench.shard: there is no shard {info.shard[0]}/{info.shard[1]}")
    return Run(
        _rows(document.benchmarks),
        metric=info.metric,
        stack=Stack(
            info.runtime, info.driver, info.device, info.backend, info.compiler, info.stubbed
        ),
        date=moment(document.datetime),
        commit=document.commit,
        command=info.command,
        seed=info.seed,
        shard=info.shard,
        interrupted=info.interrupted,
        skipped=tuple(Skip(_name(s), s.params, s.message) for s in info.skipped),
        failures=tuple(Failure(_name(f), f.params, f.message, f.status) for f in info.failures),
    )


def _check_format(info: object) -> None:
    """Comes before all else, since a newer file may differ in any way."""
    number = info.get("format") if isinstance(info, dict) else None
    if isinstance(number, int) and number > NEWEST_FORMAT:
        raise FormatError(
            f"result format {number} is newer than the version {NEWEST_FORMAT} that this "
            "sycl-bench reads; upgrade sycl-bench"
        )


def _name(entry: _Skip) -> str:
    return entry.name or str(entry.params.get("case", ""))


def _rows(benchmarks: list[pytest_json.Benchmark]) -> tuple[Row, ...]:
    rows: dict[str, Row] = {}
    others = []
    for index, benchmark in enumerate(benchmarks):
        if "case" not in (benchmark.params or {}) or "route" not in (benchmark.extra_info or {}):
            others.append(benchmark)
        elif benchmark.name in rows:
            raise FormatError(f"benchmarks[{index}]: a second row named {benchmark.name}")
        else:
            try:
                rows[benchmark.name] = _row(benchmark)
            except ValidationError as error:
                raise FormatError.invalid(error, "benchmarks", index) from error
    # Users' own benchmarks lose their params, so that none can pass for one of our cases.
    return (*rows.values(), *(replace(row, params={}) for row in pytest_json.rows_of(others)))


def _row(benchmark: pytest_json.Benchmark) -> Row:
    case = _Case.model_validate({"params": benchmark.params, "extra_info": benchmark.extra_info})
    extra = case.extra_info
    return Row(
        benchmark.name,
        case.params,
        benchmark.stats.median,
        samples=extra.samples,
        completion_samples=extra.completion_samples,
        route=extra.route,
        submissions=extra.submissions,
        pinned=extra.pinned,
        counts=_counts(extra),
        figures=extra.figures,
        runtime=extra.runtime,
        note=extra.note,
    )


def _counts(extra: _Extra) -> Counts | None:
    if extra.counts is None and extra.instructions is None:
        return None
    counts = Counts(**dict(extra.counts or _Counts()))
    return counts if extra.instructions is None else replace(counts, runtime=extra.instructions)
