"""One run of benchmarks, whichever tool wrote it."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from sycl_bench.results import metrics
from sycl_bench.results.driver import REAL, Driver
from sycl_bench.results.identity import FLOOR, FLOOR_UR, Params, RowId, namer
from sycl_bench.results.metrics import Metric
from sycl_bench.results.notes import Note

Samples = tuple[tuple[float, ...], ...]
"""Indexed by process, then by round. Equal indices in one run were measured side by side."""

Call = tuple[str, str]
"""A caller and its callee, by their short names."""
OUTSIDE = ""
"""Any caller that is neither the runtime nor its headers."""

OUR_TOOL = "sycl-bench"
NO_WORK_NOTE = (
    "warning: the loop does no work. The compiler has removed it; have the operation return a "
    "result that depends on values it cannot know"
)
SUBMITS_NOTHING = "submits nothing"
"""How such a row's note begins."""
UNVERIFIED = Note("unverified", "unverified: the loop has no check of its result")
MOST_SHARDS = 10_000
ARGUMENTS = "arguments"
"""The key of a profile's context that holds its command's words which name no file."""
DETACHED = "(detached head)"
"""The branch of a checkout that is on none, as pytest-benchmark spells it."""
PUSHED = "(pushed commits)"
"""Stands for the default branch in a file that only tells pushes from pull requests."""


class Status(StrEnum):
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    ERROR = "error"
    """A test raised an exception that was no failed check."""
    WRONG_RESULT = "wrong-result"
    WRONG_ROUTE = "wrong-route"
    LEAK = "leak"


@dataclass(frozen=True)
class Route:
    handler: bool
    scheduler: bool

    def __str__(self) -> str:
        first = "handler" if self.handler else "direct"
        return f"{first}, {'scheduler' if self.scheduler else 'bypass'}"

    def is_worse_than(self, other: "Route") -> bool:
        """Whether it goes through a handler or the scheduler where `other` does not."""
        return self.handler > other.handler or self.scheduler > other.scheduler


@dataclass(frozen=True)
class Measurement:
    value: float
    """The typical figure, in the metric's unit. Ours are per submission."""
    samples: Samples = ()
    stddev: float | None = None
    """With `repetitions`, the spread that another tool recorded."""
    repetitions: int | None = None
    parts: Mapping[str, float] = field(default_factory=dict)
    """A count, by function. Allocations, locks and work in libc are by their caller."""
    calls: Mapping[Call, float] = field(default_factory=dict)
    """All the instructions under each call: within the runtime and its headers, or into libc."""

    @classmethod
    def of_means(cls, by_process: Sequence[float]) -> "Measurement":
        return cls(statistics.fmean(by_process), tuple((mean,) for mean in by_process))


@dataclass(frozen=True)
class Entry:
    """What a run says of one row: a `Row`, a `Skip` or a `Failure`."""

    id: RowId

    @property
    def name(self) -> str:
        return self.id.name

    @property
    def params(self) -> Params:
        return self.id.params


@dataclass(frozen=True)
class Row(Entry):
    metric: Metric
    """The measurement that is shown and judged unless the user picks another."""
    measurements: Mapping[Metric, Measurement]
    route: Route | None = None
    """As observed. None where no probe ran, for a floor, and for a call that submits nothing."""
    expected_route: Route | None = None
    """Set where the row took a better route than this one, which its case expects."""
    submissions: int = 0
    pinned: bool | None = None
    runtime: str | None = None
    """Set where the row ran on another runtime than the rest of its run."""
    note: str = ""
    raw_api: str = ""
    """The API that a floor calls in place of SYCL."""
    source_version: str = ""
    """The version of the benchmark's own source, where its tool records that for each row."""
    conventions: tuple[tuple[str, str], ...] = ()
    """What its figures mean, by name, where its tool's releases differ. A metric names those that
    it `depends_on`."""
    unverified: bool = False
    """Set for a user's loop that has no check of its result."""
    name_count: int = 1
    """How many rows of its file have its name, itself included. They pair by their order."""
    driver_calls: Mapping[str, float] = field(default_factory=dict)
    """By name and per submission, the calls that a stub driver took. Empty where not known."""

    @property
    def value(self) -> float:
        return self.measurements[self.metric].value

    @property
    def does_no_work(self) -> bool:
        """Whether the compiler has removed a user's loop. Files store this as the row's note."""
        return self.note == NO_WORK_NOTE

    @property
    def submits_nothing(self) -> bool:
        """Whether its note says so, and the probes saw no handler or scheduler."""
        return self.note.startswith(SUBMITS_NOTHING) and self.route in (None, Route(False, False))

    @property
    def shown_route(self) -> Route | None:
        """An older file holds a direct route for a call that submits nothing."""
        return None if self.submits_nothing else self.route

    @property
    def figures(self) -> Mapping[Metric, float]:
        """What its case or its tool measures besides the metrics of the table."""
        main = self.measurements.get(self.metric)  # It may be there under its tool's name too.
        return {
            metric: measurement.value
            for metric, measurement in self.measurements.items()
            if metric != self.metric and metrics.TABLE.get(metric.name) != metric
            if not (metric.foreign and measurement is main)
        }

    def samples(self, metric: Metric = metrics.TIME) -> Samples:
        return self.measurements[metric].samples if metric in self.measurements else ()


@dataclass(frozen=True)
class Skip(Entry):
    message: str

    @property
    def status(self) -> str:
        return "skipped"


@dataclass(frozen=True)
class Failure(Entry):
    message: str
    status: Status
    beyond_stub: bool = False
    """Whether the cause was a call that the stub driver lacks, which is no fault of the code."""
    unconfirmed: bool = False
    """Set by a live gate for a failure that may have come from running beside the other side."""


@dataclass(frozen=True)
class Library:
    path: str
    sha256: str


@dataclass(frozen=True)
class System:
    """The hardware and software of a run. An empty string means "not known".

    `judge.setup.FACTS` says how each field is compared and reported.
    """

    runtime: str = ""
    driver_version: str = ""
    device: str = ""
    backend: str = ""
    compiler: str = ""
    driver: Driver = REAL
    adapter: str = ""
    """The Unified Runtime's adapter that served the device."""
    libc: str = ""
    libraries: tuple[Library, ...] = ()
    """The runtime's libraries that the workers had mapped, and those that the user added."""
    processor: str = ""
    """The host's CPU, which runs the submissions. Set where the device is not that CPU."""
    host: str = ""
    """The host's name."""
    interpreter: str = ""
    """Such as `CPython 3.12`, where the benchmarks are Python code."""
    machine: tuple[tuple[str, str], ...] = ()
    """What else another tool records of the machine, as (fact, value): its cores, its kernel."""
    clock_mhz: float = 0
    """The processor's clock frequency, where it is fixed."""
    build_type: str = ""
    """Such as `release` or `debug`."""
    compiler_fingerprint: str = ""
    """Tells apart compilers that have the same first line in their version."""
    cxxflags: str = ""
    """The user's compiler flags. Here an empty string means that there were none."""
    command_lists: str = ""
    """On Level Zero, `immediate` or `batched`."""
    cpus: tuple[int, ...] = ()
    """The CPUs on which pinned rows were timed."""

    @property
    def record(self) -> dict[str, object]:
        """As result files and traces store it, with their keys in their order."""
        stubbed, gpu = self.driver.record.items()
        stored: list[tuple[str, object]] = []
        for name, value in asdict(self).items():
            key = "driver" if name == "driver_version" else name
            stored.append(stubbed if name == "driver" else (key, value))
            if name == "cxxflags":
                stored.append(gpu)
        return dict(stored)


@dataclass(frozen=True)
class Run:
    rows: tuple[Row, ...]
    tool: str = OUR_TOOL
    source: str = ""
    """The file it was read from, for messages."""
    place: str = field(default="", compare=False)
    """That file's path below the folder that was named. Empty if the file itself was."""
    metric: Metric = metrics.TIME
    """What it was asked to measure."""
    system: System = System()
    date: datetime | None = None
    """Always with a time zone."""
    commit: str | None = None
    command: str = ""
    seed: int | None = None
    shard: tuple[int, int] | None = None
    """(K, N) of `--shard K/N`."""
    interrupted: bool = False
    skipped: tuple[Skip, ...] = ()
    failures: tuple[Failure, ...] = ()
    program: str = ""
    """The name of another tool's executable, without its folder."""
    program_folder: str = ""
    context: tuple[tuple[str, str], ...] = ()
    """The keys and values that the user added to a Google Benchmark file, but for those of git.
    For a profile, its command."""
    commit_time: datetime | None = None
    branch: str | None = None
    dirty: bool | None = None
    """Whether the working tree had uncommitted changes."""
    scope: str = ""
    """For a profile: its kind of device, and the part of the program that it kept."""

    @property
    def entries(self) -> tuple[Row | Skip | Failure, ...]:
        return (*self.skipped, *self.rows, *self.failures)

    def floor_of(self, row: Row, case: str = FLOOR) -> Row | None:
        """The floor that did the same work as `row`, with the same pinning."""
        alike = (f for f in self._floors if f.id.family == case and f.pinned == row.pinned)
        return next((floor for floor in alike if floor.id.is_yardstick_for(row.id)), None)

    @cached_property
    def _floors(self) -> list[Row]:
        return [row for row in self.rows if row.id.is_case and row.id.family in (FLOOR, FLOOR_UR)]

    def with_ids(self, change: Callable[[RowId], RowId]) -> "Run":
        return replace(
            self,
            rows=tuple(replace(each, id=change(each.id)) for each in self.rows),
            skipped=tuple(replace(each, id=change(each.id)) for each in self.skipped),
            failures=tuple(replace(each, id=change(each.id)) for each in self.failures),
        )


def named_apart(runs: Sequence[Run]) -> list[Run]:
    """`runs`, in which no two different rows are shown under one name."""
    ids = [entry.id for run in runs for entry in run.entries if entry.id.full_name]
    rename = namer(ids)
    if all(rename(row_id) is row_id for row_id in ids):
        return list(runs)
    return [run.with_ids(rename) for run in runs]


def with_total(counts: Mapping[Metric, Measurement]) -> dict[Metric, Measurement]:
    """`counts`, and the sum that is judged."""
    summed = [counts[each] for each in (metrics.RUNTIME, metrics.HEADERS) if each in counts]
    parts: dict[str, float] = {}
    for measurement in summed:
        for name, count in measurement.parts.items():
            parts[name] = parts.get(name, 0) + count
    calls = {call: count for each in summed for call, count in each.calls.items()}
    total = Measurement(sum(each.value for each in summed), parts=parts, calls=calls)
    return {**counts, metrics.INSTRUCTIONS: total}


def by_caller(calls: Mapping[Call, float]) -> dict[str, float]:
    parts: dict[str, float] = {}
    for (caller, _), count in calls.items():
        parts[caller] = parts.get(caller, 0) + count
    return parts
