"""Checked values that the readers share."""

import reprlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Self, TypeVar

from pydantic import Field, ValidationError, WrapValidator
from pydantic_core import ErrorDetails, PydanticUseDefault

from sycl_bench.results import Failure, Measurement, Row, RowId, Run, Skip, metrics, spell
from sycl_bench.results.metrics import LARGEST, SMALLEST

Amount = Annotated[float, Field(ge=0, le=LARGEST, allow_inf_nan=False, strict=True)]
Duration = Annotated[float, Field(ge=SMALLEST, le=LARGEST, allow_inf_nan=False, strict=True)]
Name = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=0, le=2**63)]


def _or_default(value: object, validate: Callable[[object], object]) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise PydanticUseDefault from None


_T = TypeVar("_T")
Lenient = Annotated[_T, WrapValidator(_or_default)]
"""A field that a verdict can do without. A bad value counts as absent, and refuses no file."""
MOST_ROWS = 100_000
Rows = Annotated[list[_T], Field(max_length=MOST_ROWS, fail_fast=True)]
Samples = Annotated[tuple[_T, ...], Field(fail_fast=True)]
"""Like `Rows`, it stops at the first fault: a million faults would fill the memory."""


class FormatError(Exception):
    """What is wrong with a file's content. `read_run` adds the file's name."""

    @classmethod
    def invalid(cls, error: ValidationError, *within: str | int) -> Self:
        """The first fault, as `benchmarks[3].stats.median: -1.0 is negative`."""
        fault = error.errors(include_url=False)[0]
        steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in (*within, *fault["loc"]))
        return cls(f"{''.join(steps).removeprefix('.') or 'the list'}: {_cause(fault)}")


def _cause(fault: ErrorDetails) -> str:
    found = fault["input"]
    shown = reprlib.repr(found)
    match fault["type"]:
        case "missing":
            return "missing"
        case "string_too_short":
            return "empty"
        case "too_long" if len(found) > MOST_ROWS:
            return f"more than the limit of {MOST_ROWS:,} entries"
        case "model_type" | "dataclass_type":
            return f"expected an object, found {shown}"
        case "finite_number":
            return f"{'NaN' if found != found else shown} is not a finite number"
        case "greater_than_equal" | "less_than_equal":
            negative = isinstance(found, int | float) and found < 0
            return f"{shown} is {'negative' if negative else 'out of range'}"
    return f"{fault['msg'].removeprefix('Input ')}, found {shown}"


def tidy(label: str) -> str:
    """Stray and no-break spaces must not keep a row from its partner."""
    return " ".join(label.split())


def moment(text: str | None) -> datetime | None:
    """An ISO date, or early Google Benchmark's `2015/03/17-18:40:25`. UTC if it names no zone."""
    try:
        date = datetime.fromisoformat((text or "").strip().replace("/", "-"))
    except ValueError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def known(text: str) -> str:
    """Empty where a tool wrote a placeholder such as `unknown`."""
    return "" if text.strip().lower() in ("unknown", "unversioned") else text.strip()


def facts(recorded: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    """For `System.machine`: those of `recorded` that have a value."""
    return tuple(
        (fact, text)
        for fact, value in recorded.items()
        if isinstance(value, str | int) and (text := known(spell(value)))
    )


def amounts(fields: Mapping[str, object]) -> dict[str, float]:
    """Those of `fields` that are finite numbers and not negative."""
    return {
        name: float(value)
        for name, value in fields.items()
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= LARGEST
    }


def foreign_row(
    row_id: RowId,
    measured: Measurement,
    unit: str = metrics.SECONDS,
    higher_is_better: bool | None = False,
    note: str = "",
) -> Row:
    metric = metrics.of_unit(unit, higher_is_better)
    return Row(row_id, metric, {metric: measured}, note=note)


def foreign_run(tool: str, entries: Iterable[Row | Skip | Failure]) -> Run:
    """Entries of one identity are told apart by their order: `name`, `name #2`.

    Skips and failures count, so that they do not move the rows behind them to another partner.
    """
    entries = list(entries)
    name_counts = Counter(entry.id for entry in entries)
    seen: Counter[Hashable] = Counter()
    distinct = []
    for entry in entries:
        row_id = entry.id
        while seen[row_id.key]:
            seen[entry.id.key] += 1
            row_id = _numbered(entry.id, seen[entry.id.key])
        seen[row_id.key] += 1
        renamed = replace(entry, id=row_id)
        if isinstance(renamed, Row) and name_counts[entry.id] > 1:
            notes = (renamed.note, "the name repeats in its file, so it is paired by order")
            note = "; ".join(filter(None, notes))
            renamed = replace(renamed, note=note, name_count=name_counts[entry.id])
        distinct.append(renamed)
    return Run(
        tuple(each for each in distinct if isinstance(each, Row)),
        tool,
        skipped=tuple(each for each in distinct if isinstance(each, Skip)),
        failures=tuple(each for each in distinct if isinstance(each, Failure)),
    )


def _numbered(row_id: RowId, number: int) -> RowId:
    full_name = f"{row_id.full_name} #{number}" if row_id.full_name else ""
    return RowId.of_benchmark(f"{row_id.name} #{number}", row_id.params, row_id.family, full_name)
