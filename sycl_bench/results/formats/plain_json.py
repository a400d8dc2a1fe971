"""The plain format, which any script can write: a JSON list of names, values and units."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, StrictBool, TypeAdapter

from sycl_bench.results import Measurement, Row, RowId, Run, metrics
from sycl_bench.results.formats.fields import (
    Amount,
    Name,
    base_unit,
    foreign_row,
    foreign_run,
    tidy,
)

TOOL = "plain JSON"


class _Result(BaseModel):
    name: Annotated[Name, AfterValidator(tidy)]
    value: Annotated[Amount, Field(strict=False)]
    """A shell script may quote it."""
    unit: str
    higher_is_better: StrictBool | None = None


_RESULTS = TypeAdapter(list[_Result])


def parse(content: object) -> Run:
    return foreign_run(TOOL, map(_row, _RESULTS.validate_python(content)))


def _row(result: _Result) -> Row:
    unit, scale = base_unit(result.unit)
    stated = result.higher_is_better
    higher_is_better = metrics.direction_of(unit) if stated is None else stated
    measured = Measurement(result.value * scale)
    return foreign_row(RowId.of_benchmark(result.name), measured, unit, higher_is_better)
