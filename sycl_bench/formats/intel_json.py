"""The JSON of Intel's benchmark CI (intel/llvm and unified-runtime)."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from sycl_bench.formats.fields import (
    Amount,
    Name,
    base_unit,
    foreign_row,
    is_rate,
    moment,
    numbered,
    tidy,
)
from sycl_bench.model import Failure, Measurement, Row, RowId, Run, Status, System

TOOL = "Intel benchmark CI"


class _Result(BaseModel):
    label: Annotated[Name, AfterValidator(tidy)]
    value: Amount
    unit: str = ""
    stddev: Amount | None = None
    lower_is_better: bool = True
    passed: bool = True
    git_hash: str | None = None


class _Document(BaseModel):
    results: list[_Result]
    name: str | None = None
    hostname: str | None = None
    git_hash: str | None = None
    date: str | None = None
    compute_runtime: str | None = None


def parse(content: object) -> Run:
    document = _Document.model_validate(content)
    return Run(
        numbered(_row(result) for result in document.results if result.passed),
        tool=TOOL,
        # The run's name stands for its hardware, and outlasts the renaming of a host.
        system=System(
            device=document.name or document.hostname or "",
            driver=document.compute_runtime or "",
            host=document.hostname or "",
        ),
        date=moment(document.date),
        commit=document.git_hash or None,
        failures=tuple(
            Failure(
                RowId.of_benchmark(result.label),
                "the file marks it as not passed",
                Status.WRONG_RESULT,
            )
            for result in document.results
            if not result.passed
        ),
    )


def _row(result: _Result) -> Row:
    unit, scale = base_unit(result.unit)
    mismarked = result.lower_is_better and is_rate(unit)
    stddev = None if result.stddev is None else result.stddev * scale
    row = foreign_row(
        RowId.of_benchmark(result.label),
        Measurement(result.value * scale, stddev=stddev),
        unit,
        higher_is_better=mismarked or not result.lower_is_better,
        note="a rate, though the file marks it lower-is-better" if mismarked else "",
    )
    return replace(row, source_version=result.git_hash or "")
