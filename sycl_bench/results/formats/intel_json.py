"""The JSON of Intel's benchmark CI (intel/llvm and unified-runtime)."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from sycl_bench.results import Failure, Measurement, Row, RowId, Run, Status, System
from sycl_bench.results.formats.fields import (
    Amount,
    FormatError,
    Lenient,
    Name,
    Rows,
    facts,
    foreign_row,
    foreign_run,
    known,
    moment,
    tidy,
)
from sycl_bench.results.unit_names import base_unit, direction_of

TOOL = "Intel benchmark CI"
_Text = Lenient[Annotated[str, AfterValidator(known)]]


class _Result(BaseModel):
    label: Annotated[Name, AfterValidator(tidy)]
    value: Any = None
    """Checked only where the row passed."""
    unit: str | None = None
    stddev: Lenient[Amount | None] = None
    lower_is_better: bool | None = None
    passed: bool | None = None
    git_hash: _Text = ""


class _Value(BaseModel):
    value: Amount


class _Platform(BaseModel):
    """Its compilers and drivers are left out: they are what this CI tests."""

    os: _Text = ""
    cpu_info: _Text = ""
    cpu_count: Lenient[int] = 0
    gpu_info: Lenient[tuple[str, ...]] = ()


class _Document(BaseModel):
    results: Rows[_Result]
    name: _Text = ""
    hostname: _Text = ""
    git_hash: _Text = ""
    date: _Text = ""
    compute_runtime: _Text = ""
    platform: Lenient[_Platform] = Field(default_factory=_Platform)


def parse(content: object) -> Run:
    document = _Document.model_validate(content)
    run = foreign_run(TOOL, (_entry(each, index) for index, each in enumerate(document.results)))
    return replace(
        run, system=_system(document), date=moment(document.date), commit=document.git_hash or None
    )


def _system(document: _Document) -> System:
    platform = document.platform
    recorded = {
        "operating system": platform.os,
        "processor": platform.cpu_info,
        "number of CPUs": platform.cpu_count or None,
        "GPU": ", ".join(platform.gpu_info),
    }
    return System(
        # The run's name stands for its hardware, and outlasts the renaming of a host.
        device=document.name or document.hostname,
        driver_version=document.compute_runtime,
        host=document.hostname,
        machine=facts(recorded),
    )


def _entry(result: _Result, index: int) -> Row | Failure:
    row_id = RowId.of_benchmark(result.label)
    if result.passed is False:
        return Failure(row_id, "the file marks it as not passed", Status.WRONG_RESULT)
    try:
        value = _Value.model_validate(result.model_dump(exclude_unset=True)).value
    except ValidationError as error:
        raise FormatError.invalid(error, "results", index) from error
    unit, scale = base_unit(result.unit or "")
    stddev = None if result.stddev is None else result.stddev * scale
    measured = Measurement(value * scale, stddev=stddev)
    higher_is_better = result.lower_is_better is False or bool(direction_of(unit))
    row = foreign_row(row_id, measured, unit, higher_is_better)
    mismarked = result.lower_is_better and row.metric.higher_is_better
    note = "a rate, though the file marks it lower-is-better" if mismarked else ""
    return replace(row, note=note, source_version=result.git_hash)
