"""Google Benchmark's JSON, with or without `run_type`. The figure is `real_time`."""

import statistics
from collections import defaultdict
from collections.abc import Collection
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from sycl_bench.formats.fields import (
    SECONDS_PER_UNIT,
    Amount,
    Count,
    FormatError,
    Name,
    foreign_row,
    moment,
)
from sycl_bench.model import Failure, Measurement, RowId, Run, Skip, Status, System

TOOL = "Google Benchmark"
NEWEST_SCHEMA = 1
_AGGREGATES = ("mean", "median", "stddev", "cv", "BigO", "RMS")
_USED = ("", "mean", "median", "stddev")
"""The empty kind is one repetition."""


class _Context(BaseModel):
    date: str | None = None
    host_name: str | None = None
    json_schema_version: int = NEWEST_SCHEMA


class _Entry(BaseModel):
    name: Name
    run_name: str | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    repetitions: Count | None = None
    real_time: Any = None
    """Checked only where it is used: a `cv` or a failed run may hold NaN."""
    time_unit: Any = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""


class _Time(BaseModel):
    real_time: Amount
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"


class _Document(BaseModel):
    context: _Context = Field(default_factory=_Context)
    benchmarks: list[_Entry]


def parse(content: object) -> Run:
    document = _Document.model_validate(content)
    context = document.context
    if context.json_schema_version > NEWEST_SCHEMA:
        raise FormatError(
            f"Google Benchmark schema version {context.json_schema_version} is newer than the "
            f"{NEWEST_SCHEMA} that this sycl-bench reads; upgrade sycl-bench"
        )
    names = {entry.name for entry in document.benchmarks}
    times: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    repetitions, failures, skipped = {}, {}, {}
    for index, entry in enumerate(document.benchmarks):
        name, kind = _classify(entry, names)
        if entry.error_occurred:
            failures[name] = Failure(
                RowId.of_benchmark(name), entry.error_message, Status.WRONG_RESULT
            )
        elif entry.skipped:
            skipped[name] = Skip(RowId.of_benchmark(name), entry.skip_message)
        elif kind in _USED:
            times[name][kind].append(_seconds(entry, index))
            repetitions[name] = entry.repetitions
    return Run(
        tuple(
            foreign_row(RowId.of_benchmark(name), _measurement(kinds, repetitions[name]))
            for name, kinds in times.items()
            if name not in failures and kinds.keys() != {"stddev"}
        ),
        tool=TOOL,
        system=System(device=context.host_name or "", host=context.host_name or ""),
        date=moment(context.date),
        skipped=tuple(skipped.values()),
        failures=tuple(failures.values()),
    )


def _classify(entry: _Entry, names: Collection[str]) -> tuple[str, str]:
    """The benchmark that an entry belongs to, and which aggregate of it the entry is."""
    stem, _, suffix = entry.name.rpartition("_")
    if entry.run_type == "aggregate":
        return entry.run_name or stem, entry.aggregate_name or suffix
    if entry.run_type is None and suffix in _AGGREGATES:
        # The old schema has only the suffix, which a benchmark's own name may end in too.
        spread = f"{stem}_mean" in names and f"{stem}_stddev" in names
        if spread or suffix in ("BigO", "RMS"):
            return stem, suffix
    return entry.name, ""


def _seconds(entry: _Entry, index: int) -> float:
    try:
        time = _Time.model_validate(entry.model_dump(exclude_unset=True))
    except ValidationError as error:
        raise FormatError.invalid(error, "benchmarks", index) from error
    return time.real_time * SECONDS_PER_UNIT[time.time_unit]


def _measurement(kinds: dict[str, list[float]], repetitions: int | None) -> Measurement:
    if samples := kinds.get(""):
        return Measurement(
            statistics.median(samples),
            samples=(tuple(samples),),
            stddev=statistics.stdev(samples) if len(samples) > 1 else None,
            repetitions=len(samples),
        )
    return Measurement(
        (kinds.get("median") or kinds["mean"])[0],
        stddev=kinds["stddev"][0] if "stddev" in kinds else None,
        repetitions=repetitions,
    )
