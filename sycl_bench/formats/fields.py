"""Checked values that the readers share."""

import reprlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from sycl_bench.model import Measurement, Row, RowId, metrics
from sycl_bench.model.metrics import LARGEST, SMALLEST

Amount = Annotated[float, Field(ge=0, le=LARGEST, allow_inf_nan=False, strict=True)]
Duration = Annotated[float, Field(ge=SMALLEST, le=LARGEST, allow_inf_nan=False, strict=True)]
Name = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=0, le=2**63)]

SECONDS_PER_UNIT = {
    "ns": 1e-9,
    "us": 1e-6,
    "\N{MICRO SIGN}s": 1e-6,
    "\N{GREEK SMALL LETTER MU}s": 1e-6,
    "ms": 1e-3,
    "s": 1.0,
}


class FormatError(Exception):
    """What is wrong with a file's content. `read_run` adds the file's name."""

    @classmethod
    def invalid(cls, error: ValidationError, *within: str | int) -> Self:
        """The first fault, as `benchmarks[3].stats.median: -1.0 is negative`."""
        fault = error.errors(include_url=False)[0]
        steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in (*within, *fault["loc"]))
        return cls(f"{''.join(steps).removeprefix('.')}: {_cause(fault)}")


def _cause(fault: ErrorDetails) -> str:
    found = fault["input"]
    shown = reprlib.repr(found)
    match fault["type"]:
        case "missing":
            return "missing"
        case "string_too_short":
            return "empty"
        case "model_type" | "dataclass_type":
            return f"expected an object, found {shown}"
        case "finite_number":
            return f"{'NaN' if found != found else shown} is not a finite number"
        case "greater_than_equal" | "less_than_equal":
            negative = isinstance(found, int | float) and found < 0
            return f"{shown} is {'negative' if negative else 'out of range'}"
    return f"{fault['msg'].removeprefix('Input ')}, found {shown}"


def base_unit(unit: str) -> tuple[str, float]:
    """The unit to keep a figure in, and the factor that takes it there. Times become seconds."""
    unit = unit.strip()
    return ("s", SECONDS_PER_UNIT[unit]) if unit in SECONDS_PER_UNIT else (unit, 1.0)


def tidy(label: str) -> str:
    """Stray and no-break spaces must not keep a row from its partner."""
    return " ".join(label.split())


def is_rate(unit: str) -> bool:
    return unit.lower().endswith(("/s", "/sec", "/second"))


def moment(text: str | None) -> datetime | None:
    """An ISO date, or early Google Benchmark's `2015/03/17-18:40:25`. UTC if it names no zone."""
    try:
        date = datetime.fromisoformat((text or "").strip().replace("/", "-"))
    except ValueError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def foreign_row(
    row_id: RowId,
    measured: Measurement,
    unit: str = metrics.SECONDS,
    higher_is_better: bool = False,
    note: str = "",
) -> Row:
    metric = metrics.of_unit(unit, higher_is_better)
    return Row(row_id, metric, {metric: measured}, note=note)


def numbered(rows: Iterable[Row]) -> tuple[Row, ...]:
    """Tell rows of one name apart by their order: `name`, `name #2`."""
    seen: Counter[str] = Counter()
    distinct = []
    for row in rows:
        name = row.name
        while seen[name]:
            seen[row.name] += 1
            name = f"{row.name} #{seen[row.name]}"
        seen[name] += 1
        if name != row.name:
            note = "the name repeats in its file, so it is paired by order"
            row_id = RowId.of_benchmark(name, row.params, row.id.family)
            row = replace(row, id=row_id, note="; ".join(filter(None, (row.note, note))))
        distinct.append(row)
    return tuple(distinct)
