"""Google Benchmark's JSON, with or without `run_type`. The main figure is `real_time`."""

import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import PureWindowsPath
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from sycl_bench.results import (
    Failure,
    Measurement,
    Metric,
    Row,
    RowId,
    Run,
    Skip,
    Status,
    System,
    metrics,
)
from sycl_bench.results.formats import google_threads
from sycl_bench.results.formats.fields import (
    Amount,
    Count,
    FormatError,
    Lenient,
    Name,
    Rows,
    amounts,
    facts,
    foreign_run,
    moment,
)
from sycl_bench.results.run import DETACHED
from sycl_bench.results.unit_names import SECONDS_PER_UNIT

TOOL = "Google Benchmark"
NEWEST_SCHEMA = 1
_REPETITION = ""
_FITS = ("BigO", "RMS")
"""The aggregates of a whole family, which belong to no row."""
_AGGREGATES = ("mean", "median", "stddev", "cv", *_FITS)
_UNITS = {
    "bytes_per_second": "B/s",
    "items_per_second": "items/s",
    "allocs_per_iter": "allocations",
    "max_bytes_used": "B",
    "total_allocated_bytes": "B",
    "net_heap_growth": "B",
}
"""Of the counters that Google Benchmark itself defines."""
_GIT_KEY = re.compile(
    r"(?:(?:^|_)(?:git(?:hub)?_?(?:commit_?)?|commit_?)|^(?=branch$|revision$))(?P<part>[a-z_]*)$"
)
_GIT_PARTS = {
    "commit": ("", "hash", "sha", "id", "rev", "revision", "short_sha", "short_hash"),
    "time": ("date", "time", "timestamp"),
    "branch": ("branch", "ref_name"),
    "status": ("clean_status", "status"),
}
"""Custom context has no standard keys. These follow `git` or `commit`: `GIT_COMMIT_HASH`."""


class _Cache(BaseModel):
    type: str
    level: int
    size: int


class _Context(BaseModel, extra="allow"):
    """Any other key is custom context."""

    load_avg: Any = None
    library_version: Lenient[str] = ""
    date: Lenient[str] = ""
    host_name: Lenient[str] = ""
    executable: Lenient[str] = ""
    num_cpus: Lenient[int | None] = None
    mhz_per_cpu: Lenient[Amount] = 0
    cpu_scaling_enabled: Lenient[bool | None] = None
    aslr_enabled: Lenient[bool | None] = None
    caches: Lenient[tuple[_Cache, ...]] = ()
    library_build_type: Lenient[str] = ""
    build_type: Lenient[str] = ""
    """The first releases' name for `library_build_type`."""
    json_schema_version: Lenient[int] = NEWEST_SCHEMA


class _Entry(BaseModel, extra="allow"):
    """Any other key is a counter."""

    name: Name
    family_index: Lenient[Count | None] = None
    per_family_instance_index: Lenient[Count] = 0
    run_name: str | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    repetitions: Lenient[Count | None] = None
    repetition_index: Lenient[Count | None] = None
    threads: Lenient[Count] = 1
    iterations: Any = None
    real_time: Any = None
    """Checked only where it is used: a `cv` or a failed run may hold NaN."""
    cpu_time: Lenient[Amount | None] = None
    time_unit: Any = "ns"
    error_occurred: bool | None = None
    error_message: Lenient[str] = ""
    skipped: Lenient[bool] = False
    skip_message: Lenient[str] = ""


class _Time(BaseModel):
    real_time: Amount
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"


class _Document(BaseModel):
    context: Lenient[_Context] = Field(default_factory=_Context)
    benchmarks: Rows[_Entry]


@dataclass
class _Benchmark:
    name: str
    place: tuple[int, int]
    """In the order of registration, which random interleaving does not change."""
    entries: dict[str, dict[int, _Entry]] = field(default_factory=dict)
    """By aggregate, and then by index in the file."""

    def is_over_at(self, entry: _Entry, kind: str) -> bool:
        """For files with no `family_index`: whether `entry` starts another of the same name."""
        if kind != _REPETITION:
            return kind in self.entries
        has_aggregates = any(each != _REPETITION for each in self.entries)
        return has_aggregates or entry.repetitions == 1 or entry.repetition_index == 0


def parse(content: object) -> Run:
    document = _Document.model_validate(content)
    context = document.context
    if context.json_schema_version > NEWEST_SCHEMA:
        raise FormatError(
            f"Google Benchmark schema version {context.json_schema_version} is newer than the "
            f"{NEWEST_SCHEMA} that this sycl-bench reads; upgrade sycl-bench"
        )
    executable = PureWindowsPath(context.executable)  # It splits at either slash.
    git, custom = _custom_context(context)
    release = _release(context)
    return replace(
        foreign_run(TOOL, (_outcome(each, release) for each in _benchmarks(document.benchmarks))),
        system=_system(context),
        date=moment(context.date) or _windows_date(context.date),
        program=executable.name,
        program_folder=executable.parent.as_posix() if executable.name else "",
        context=tuple(custom.items()),
        commit=git.get("commit"),
        commit_time=moment(git.get("time")),
        branch=DETACHED if git.get("branch") == "HEAD" else git.get("branch"),
        dirty={"dirty": True, "clean": False}.get(git.get("status", "").lower()),
    )


def _custom_context(context: _Context) -> tuple[dict[str, str], dict[str, str]]:
    """What it says of git, by the keys of `_GIT_PARTS`, and its other keys."""
    git: dict[str, str] = {}
    custom = {}
    for key, value in facts(context.model_extra or {}):
        if not (found := _GIT_KEY.search(re.sub(r"[ .-]", "_", key.lower()))):
            custom[key] = value
            continue
        for part, spellings in _GIT_PARTS.items():
            if found["part"] in spellings:
                git.setdefault(part, value)
    return git, custom


def _release(context: _Context) -> google_threads.Release | None:
    """Built inside another project's repository, the library reports that project's tag."""
    if found := re.match(r"v?1\.(\d{1,3})\.(\d{1,3})", context.library_version):
        return 1, int(found[1]), int(found[2])
    is_versioned = {"library_version", "json_schema_version"} & context.model_fields_set
    return google_threads.LAST_UNVERSIONED if context.num_cpus and not is_versioned else None


def _windows_date(text: str) -> datetime | None:
    """Older releases wrote the C locale's date on Windows: `03/17/15 18:40:25`."""
    try:
        return datetime.strptime(text, "%m/%d/%y %H:%M:%S").replace(tzinfo=UTC)
    except ValueError:
        return None


def _system(context: _Context) -> System:
    recorded = {
        "number of CPUs": context.num_cpus,
        "CPU scaling": context.cpu_scaling_enabled,
        "address randomisation": context.aslr_enabled,
        **{f"L{each.level} {each.type.lower()} cache": each.size for each in context.caches},
    }
    return System(
        device=context.host_name,
        host=context.host_name,
        machine=facts(recorded),
        clock_mhz=0 if context.cpu_scaling_enabled else context.mhz_per_cpu,
        build_type=context.library_build_type or context.build_type,
    )


def _benchmarks(entries: Sequence[_Entry]) -> list[_Benchmark]:
    """The indices only order duplicate names, since a filter or a new benchmark moves them."""
    names = {entry.name for entry in entries}
    found: list[_Benchmark] = []
    current: dict[tuple[str, tuple[int, int]], _Benchmark] = {}
    for index, entry in enumerate(entries):
        name, kind = _classify(entry, names)
        if kind in _FITS and not entry.error_occurred:
            continue
        place = entry.family_index or 0, entry.per_family_instance_index
        benchmark = current.get((name, place))
        if benchmark is None or (entry.family_index is None and benchmark.is_over_at(entry, kind)):
            benchmark = current[name, place] = _Benchmark(name, place)
            found.append(benchmark)
        benchmark.entries.setdefault(kind, {})[index] = entry
    return sorted(found, key=lambda each: each.place)


def _classify(entry: _Entry, names: Collection[str]) -> tuple[str, str]:
    """The benchmark that an entry belongs to, and which aggregate of it the entry is."""
    stem, _, suffix = entry.name.rpartition("_")
    if entry.run_type == "aggregate":
        return entry.run_name or stem, entry.aggregate_name or suffix
    if entry.run_type is None and suffix in _AGGREGATES:
        # The old schema has only the suffix, which a benchmark's own name may end in too.
        spread = f"{stem}_mean" in names and f"{stem}_stddev" in names
        if spread or suffix in _FITS:
            return stem, suffix
    return entry.name, _REPETITION


def _outcome(benchmark: _Benchmark, release: google_threads.Release | None) -> Row | Skip | Failure:
    row_id = RowId.of_benchmark(benchmark.name)
    entries = [entry for each in benchmark.entries.values() for entry in each.values()]
    for entry in entries:
        if entry.error_occurred:
            return Failure(row_id, entry.error_message, Status.WRONG_RESULT)
    if measurements := _of_repetitions(benchmark) or _of_aggregates(benchmark):
        real_time = metrics.statistic("real_time", metrics.TIME)
        row = Row(row_id, metrics.TIME, measurements | {real_time: measurements[metrics.TIME]})
        return google_threads.with_conventions(row, release) if entries[0].threads > 1 else row
    skips = (entry.skip_message for entry in entries if entry.skipped)
    return Skip(row_id, next(skips, "the file holds no repetition, mean or median of it"))


def _of_repetitions(benchmark: _Benchmark) -> dict[Metric, Measurement]:
    samples = defaultdict(list)
    for figures in _figures_of(benchmark, _REPETITION):
        for metric, value in figures.items():
            samples[metric].append(value)
    return {
        metric: Measurement(
            statistics.median(values),
            samples=(tuple(values),),
            stddev=statistics.stdev(values) if len(values) > 1 else None,
            repetitions=len(values),
        )
        for metric, values in samples.items()
    }


def _of_aggregates(benchmark: _Benchmark) -> dict[Metric, Measurement]:
    kind = "median" if "median" in benchmark.entries else "mean"
    if not (typical := _figures_of(benchmark, kind)):
        return {}
    try:
        spreads = next(iter(_figures_of(benchmark, "stddev")), {})
    except FormatError:  # A verdict can do without a spread.
        spreads = {}
    repetitions = next(iter(benchmark.entries[kind].values())).repetitions
    return {
        metric: Measurement(value, stddev=spreads.get(metric), repetitions=repetitions)
        for metric, value in typical[0].items()
    }


def _figures_of(benchmark: _Benchmark, kind: str) -> list[Mapping[Metric, float]]:
    entries = benchmark.entries.get(kind, {})
    return [_figures(entry, index) for index, entry in entries.items() if not entry.skipped]


def _figures(entry: _Entry, index: int) -> dict[Metric, float]:
    try:
        time = _Time.model_validate(entry.model_dump(exclude_unset=True))
    except ValidationError as error:
        raise FormatError.invalid(error, "benchmarks", index) from error
    scale = SECONDS_PER_UNIT[time.time_unit]
    figures = {metrics.TIME: time.real_time * scale}
    if entry.cpu_time is not None:
        figures[google_threads.CPU_TIME] = entry.cpu_time * scale
    for name, value in amounts(entry.model_extra or {}).items():
        figures[metrics.counter(name, _UNITS.get(name, ""))] = value
    return figures
