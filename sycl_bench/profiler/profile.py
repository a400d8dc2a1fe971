"""What a profiled program submitted, from where and by which route, and where its time went."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from sycl_bench.profiler.causes import Cause, CommandKind
from sycl_bench.profiler.log import Direction, LoggedDevice, Place
from sycl_bench.results.driver import REAL, Driver
from sycl_bench.results.run import Route


class Activity(StrEnum):
    """The parts of the host's time."""

    SUBMIT = auto()
    WAIT = auto()
    ALLOCATE = auto()
    COMPILE = auto()
    SET_UP = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Origin:
    place: Place
    """The innermost native call outside SYCL's headers."""
    python: Place | None = None
    caller: Place | None = None
    """The program's own call, where `place` is in a launch helper or a shared library."""

    @property
    def editable(self) -> Place | None:
        """The innermost line of the program's own."""
        places = (self.place, self.caller, self.python)
        return next((place for place in places if place and not place.installed), None)


@dataclass(frozen=True)
class Tally:
    count: int = 0
    """Including the first launches, which may compile a kernel."""
    seconds: float = 0
    """Without the first launches, and without `blocked_seconds`."""
    first_count: int = 0
    first_seconds: float = 0
    blocked_seconds: float = 0
    """What copies spent waiting inside the call."""
    durations: Counter[float] = field(default_factory=Counter)
    """How many calls took each number of seconds, to within 6%. Without the first launches."""
    bytes: int = 0
    """What the copies moved."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(value + getattr(other, name) for name, value in vars(self).items()))

    @property
    def later_count(self) -> int:
        return self.count - self.first_count

    @property
    def seconds_each(self) -> float | None:
        return self.seconds / self.later_count if self.later_count else None

    def quantile_seconds(self, fraction: float) -> float | None:
        if self.later_count == 1:
            return self.seconds + self.blocked_seconds
        ordered, rank = sorted(self.durations), fraction * self.durations.total()
        ranks = accumulate(self.durations[seconds] for seconds in ordered)
        return next((value for value, n in zip(ordered, ranks, strict=True) if n >= rank), None)


@dataclass(frozen=True)
class Site:
    """The submissions of one kind and kernel that took one route from one call site."""

    origin: Origin
    kind: CommandKind
    route: Route
    by_cause: Mapping[Cause | None, Tally]
    in_order: bool = False
    """Whether most were on an in-order queue. Seen only for those that take the scheduler."""
    kernel: str | None = None
    direction: Direction = field(default_factory=Direction)

    @cached_property
    def tally(self) -> Tally:
        return sum(self.by_cause.values(), Tally())

    @property
    def cause(self) -> Cause | None:
        """The most frequent one. None on the fastest route."""
        return max(self.by_cause, key=lambda cause: self.by_cause[cause].count)


@dataclass(frozen=True)
class HostCall:
    """The calls from one site that submit nothing."""

    origin: Origin
    activity: Activity
    on: str
    """Such as "queue" for a wait, or "allocation" and "free"."""
    tally: Tally


class Counts(NamedTuple):
    submissions: int
    kernels: int
    scheduled_kernels: int
    copies: int
    host_tasks: int
    waits: int
    allocations: int


@dataclass(frozen=True)
class Work:
    """Some calls into SYCL. Both lists start with the slowest."""

    sites: tuple[Site, ...] = ()
    calls: tuple[HostCall, ...] = ()

    @cached_property
    def tally(self) -> Tally:
        return total(self.sites)

    @property
    def waits(self) -> list[HostCall]:
        return [call for call in self.calls if call.activity is Activity.WAIT]

    @property
    def wait_seconds(self) -> float:
        return total(self.waits).seconds + self.tally.blocked_seconds

    @cached_property
    def counts(self) -> Counts:
        def count(kind: CommandKind, only_scheduled: bool = False) -> int:
            sites = (site for site in self.sites if site.route.scheduler or not only_scheduled)
            return sum(site.tally.count for site in sites if site.kind is kind)

        return Counts(
            submissions=self.tally.count,
            kernels=count(CommandKind.KERNEL),
            scheduled_kernels=count(CommandKind.KERNEL, only_scheduled=True),
            copies=count(CommandKind.COPY),
            host_tasks=count(CommandKind.HOST_TASK),
            waits=total(self.waits).count,
            allocations=total(call for call in self.calls if call.on == "allocation").count,
        )

    def by_route(self) -> dict[Route, Tally]:
        """The fastest route first."""
        routes = sorted({s.route for s in self.sites}, key=lambda r: (r.scheduler, r.handler))
        return {route: total(s for s in self.sites if s.route == route) for route in routes}

    def by_direction(self) -> dict[Direction, Tally]:
        """The copies, with the most bytes first."""
        copies = [site for site in self.sites if site.kind is CommandKind.COPY]
        directions = sorted({site.direction for site in copies})
        tallies = {each: total(s for s in copies if s.direction == each) for each in directions}
        return dict(sorted(tallies.items(), key=lambda item: -item[1].bytes))

    def by_line(self) -> dict[Place, "Work"]:
        """By the Python statement, or else by the program's own native line. The slowest first."""
        return self._lines

    @cached_property
    def _lines(self) -> dict[Place, "Work"]:
        first: dict[object, Place] = {}  # A line with a lambda is in two functions.

        def line_of(origin: Origin) -> Place:
            place = origin.python or origin.editable or origin.place
            return first.setdefault((place.file, place.line) if place.file else place, place)

        parts: dict[Place, tuple[list[Site], list[HostCall]]] = {}
        for site in self.sites:
            parts.setdefault(line_of(site.origin), ([], []))[0].append(site)
        for call in self.calls:
            parts.setdefault(line_of(call.origin), ([], []))[1].append(call)
        lines = {line: Work(tuple(sites), tuple(calls)) for line, (sites, calls) in parts.items()}
        return dict(sorted(lines.items(), key=lambda x: -x[1].tally.seconds - x[1].wait_seconds))


def total(parts: Iterable[Site | HostCall]) -> Tally:
    return sum((part.tally for part in parts), Tally())


class Gap(StrEnum):
    """Why a count cannot be given, or may be incomplete."""

    UNKNOWN_ENTRY_POINTS = auto()
    NO_ENTRY_POINTS = auto()
    STRIPPED = auto()
    UNREADABLE_RUNTIME = auto()
    SEVERAL_RUNTIMES = auto()
    LOST_CALLS = auto()
    OTHER_RUNTIME = auto()
    NO_SUCH_REGION = auto()
    OUTLIVED = auto()
    UNWATCHED = auto()
    OUT_OF_REACH = auto()
    MISSING_RANKS = auto()


@dataclass(frozen=True)
class Problem:
    gap: Gap
    detail: tuple[str, ...] = ()
    """What it concerns, such as a libsycl and then its functions."""


@dataclass(frozen=True)
class RunPart:
    """What to keep of a program's run."""

    region: str | None = None
    skip: int = 0
    """Each process's first submissions, with all else that it did up to then."""


class RestPart(NamedTuple):
    """A part of the time outside SYCL's calls."""

    name: str
    """A function, or an activity such as "importing modules"."""
    where: str
    """A function's file or library. Empty for an activity."""
    seconds: float


class Region(NamedTuple):
    name: str
    entries: int
    seconds: float
    counts: Counts


@dataclass(frozen=True, kw_only=True)
class Profile(Work):
    command: tuple[str, ...]
    status: int
    """As a shell gives it: 128 and the signal's number, if one ended the program."""
    signal: str | None
    seconds: float
    part: RunPart = field(default_factory=RunPart)
    host_seconds: Mapping[Activity, float] = field(default_factory=dict)
    """Of the part, summed over threads."""
    cpu_wait_seconds: float = 0
    """For which those threads were ready to run and had no CPU. It is in no other time but
    `seconds` and `active_seconds`."""
    rest: tuple[RestPart, ...] = ()
    """What makes up `Activity.OTHER`, the largest first. Empty unless it was sampled."""
    regions: tuple[Region, ...] = ()
    problems: tuple[Problem, ...] = ()
    """With any, there are no sites and no counts."""
    omissions: tuple[Problem, ...] = ()
    """Processes that the counts may lack."""
    runtimes: tuple[str, ...] = ()
    """The path of each libsycl that was loaded."""
    device: LoggedDevice | None = None
    """The one that took most submissions."""
    has_direct_kernels: bool = True
    driver: Driver = REAL
    active_seconds: float = 0
    """From the first submission to the end of the last submission or wait."""
    processes: int = 0
    threads: int = 0
    """The processes and threads that submitted."""
    scheduled_commands: int = 0
    """All that the scheduler took. One submission may give it several."""
    stray_commands: int = 0
    """Those of them that came from no submission, as when a graph is finalised."""

    @property
    def complete(self) -> bool:
        return not (self.problems or self.omissions or self.signal)

    @property
    def whole_seconds(self) -> float:
        """The denominator of every share: the kept part's time, summed over threads."""
        return sum(self.host_seconds.values()) or self.seconds
