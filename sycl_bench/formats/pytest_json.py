"""pytest-benchmark's JSON, from version 2.5 on."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from sycl_bench.formats.fields import Amount, Count, Name, foreign_row, moment, numbered
from sycl_bench.model import Measurement, Row, RowId, Run, Scalar, System

TOOL = "pytest-benchmark"
IQR_PER_STDDEV = 1.349
ROUNDS_FOR_QUARTILES = 20


class Stats(BaseModel):
    median: Amount
    mean: Amount | None = None
    min: Amount | None = None
    max: Amount | None = None
    stddev: Amount | None = None
    iqr: Amount | None = None
    rounds: Count | None = None
    data: tuple[Amount, ...] = ()


class Benchmark(BaseModel):
    name: Name
    fullname: str | None = None
    params: dict[str, Any] | None = None
    extra_info: dict[str, Any] | None = None
    stats: Stats


class _Machine(BaseModel):
    node: str | None = None
    cpu: Any = None
    python_implementation: str | None = None
    python_version: str | None = None

    @property
    def interpreter(self) -> str:
        if not self.python_version:
            return ""
        release = ".".join(self.python_version.split(".")[:2])
        return f"{self.python_implementation or 'Python'} {release}"

    @property
    def device(self) -> str:
        """The processor where it is recorded, since CI gives every job a new host name."""
        cpu = self.cpu if isinstance(self.cpu, dict) else {}
        return str(cpu.get("brand_raw") or cpu.get("brand") or self.node or "")


class _Commit(BaseModel):
    id: str | None = None


class Document(BaseModel):
    benchmarks: list[Benchmark]
    machine_info: _Machine = Field(default_factory=_Machine)
    commit_info: _Commit = Field(default_factory=_Commit)
    datetime: str | None = None

    @property
    def commit(self) -> str | None:
        named = self.commit_info.id
        return None if named in ("", "unversioned", "unknown") else named


def parse(content: object) -> Run:
    document = Document.model_validate(content)
    machine = document.machine_info
    return Run(
        rows_of(document.benchmarks),
        tool=TOOL,
        system=System(
            device=machine.device, host=machine.node or "", interpreter=machine.interpreter
        ),
        date=moment(document.datetime),
        commit=document.commit,
    )


def rows_of(benchmarks: Sequence[Benchmark]) -> tuple[Row, ...]:
    """A test goes by its short name, unless another module has one of that name too."""
    uses = Counter(benchmark.name for benchmark in benchmarks)
    return numbered(
        _row(each, each.fullname if each.fullname and uses[each.name] > 1 else each.name)
        for each in benchmarks
    )


def _row(benchmark: Benchmark, name: str) -> Row:
    stats = benchmark.stats
    spread = stats.stddev
    if stats.iqr and (stats.rounds or 0) >= ROUNDS_FOR_QUARTILES:
        # The figure is a median, which the outliers that inflate `stddev` do not move.
        spread = stats.iqr / IQR_PER_STDDEV
    params = {key: _scalar(value) for key, value in (benchmark.params or {}).items()}
    measured = Measurement(
        stats.median,
        # Some files cut `data` short, and what is left of it is no fair sample.
        samples=(stats.data,) if stats.data and len(stats.data) == stats.rounds else (),
        stddev=spread,
        repetitions=stats.rounds,
    )
    return foreign_row(RowId.of_benchmark(name, params, family=name.partition("[")[0]), measured)


def _scalar(value: object) -> Scalar:
    if value is None or isinstance(value, bool | int | str):
        return value
    return value if isinstance(value, float) and abs(value) < float("inf") else str(value)
