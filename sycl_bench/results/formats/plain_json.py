"""The plain format, which any script can write: a JSON list of names, values and units.

It is also what github-action-benchmark takes as `customSmallerIsBetter` and `customBiggerIsBetter`.
"""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, StrictBool, TypeAdapter

from sycl_bench.results import Measurement, Row, RowId, Run, metrics
from sycl_bench.results.formats.fields import (
    Amount,
    Lenient,
    Name,
    Rows,
    foreign_row,
    foreign_run,
    tidy,
)
from sycl_bench.results.unit_names import base_unit, direction_of

TOOL = "plain JSON"
_RANGE = re.compile(r"(?:±|\+/?-|stddev:)? ?(\d+(?:\.\d+)?(?:e[-+]?\d\d?)?) ?(%?)")


class _Result(BaseModel):
    name: Annotated[Name, AfterValidator(tidy)]
    value: Annotated[Amount, Field(strict=False)]
    """A shell script may quote it."""
    unit: str
    range: Lenient[str] = ""
    higher_is_better: StrictBool | None = None


_RESULTS = TypeAdapter(Rows[_Result])


def parse(content: object) -> Run:
    results = _RESULTS.validate_python(content)
    rows = (row(r.name, r.value, r.unit, r.range, r.higher_is_better) for r in results)
    return foreign_run(TOOL, rows)


def row(name: str, value: float, unit: str, spread: str, higher_is_better: bool | None) -> Row:
    """`spread` is free text, which counts if it is like `± 3` or `± 1.5%`."""
    unit, scale = base_unit(unit)
    if higher_is_better is None:
        higher_is_better = direction_of(unit)
    stddev = None
    if found := _RANGE.fullmatch(tidy(spread)):
        stddev = min(float(found[1]), metrics.LARGEST) * (value / 100 if found[2] else 1) * scale
    measured = Measurement(value * scale, stddev=stddev)
    return foreign_row(RowId.of_benchmark(name), measured, unit, higher_is_better)
