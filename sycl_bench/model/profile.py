"""What a program that is not ours submitted, from where, and by which route."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property

from sycl_bench.model.run import Route


class Kind(StrEnum):
    KERNEL = "kernel"
    HOST_TASK = "host task"
    COPY = "copy"
    FILL = "fill"
    BARRIER = "barrier"
    PREFETCH = "prefetch"
    ADVICE = "memory advice"
    GRAPH = "graph"
    ALLOCATION = "allocation"
    NATIVE = "native command"
    EMPTY = "empty group"
    OTHER = "other"


class Cause(StrEnum):
    """Why a submission did not go directly past the scheduler."""

    HOST_TASK = "host task"
    ACCESSOR = "accessor"
    PENDING_HOST_TASK = "pending host task"
    NO_FAST_PATH = "no fast path"
    COMMAND_GROUP = "command group"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Place:
    """A call in native code. What is not known is empty, or 0."""

    library: str
    function: str = ""
    file: str = ""
    line: int = 0
    address: int = 0
    """In the library. Set only where there is no line to tell two calls apart."""


@dataclass(frozen=True)
class Origin:
    place: Place
    python: tuple[str, int] | None = None
    """The file and the line."""
    caller: Place | None = None
    """The program's own call, where `place` is in a shared library."""


@dataclass(frozen=True)
class Tally:
    count: int = 0
    """With the first launches."""
    seconds: float = 0
    """Without the first launches."""
    first_count: int = 0
    first_seconds: float = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.count + other.count,
            self.seconds + other.seconds,
            self.first_count + other.first_count,
            self.first_seconds + other.first_seconds,
        )

    @property
    def later_count(self) -> int:
        return self.count - self.first_count

    @property
    def seconds_each(self) -> float | None:
        return self.seconds / self.later_count if self.later_count else None


@dataclass(frozen=True)
class Site:
    """The submissions of one kind that took one route from one call site."""

    origin: Origin
    kind: Kind
    route: Route
    by_cause: Mapping[Cause | None, Tally]
    in_order: bool = False
    """Whether most were on an in-order queue. Seen only for those that take the scheduler."""

    @cached_property
    def tally(self) -> Tally:
        return sum(self.by_cause.values(), Tally())

    @property
    def cause(self) -> Cause | None:
        """The most frequent one. None on the fastest route."""
        return max(self.by_cause, key=lambda cause: self.by_cause[cause].count)


@dataclass(frozen=True)
class Wait:
    origin: Origin
    on: str
    count: int
    seconds: float


class Gap(StrEnum):
    """Why no count can be given."""

    UNKNOWN_ENTRY_POINTS = auto()
    NO_ENTRY_POINTS = auto()
    STRIPPED = auto()
    UNREADABLE_RUNTIME = auto()
    SEVERAL_RUNTIMES = auto()
    LOST_CALLS = auto()
    OTHER_RUNTIME = auto()


@dataclass(frozen=True)
class Problem:
    gap: Gap
    detail: tuple[str, ...] = ()
    """The libsycl, and then any functions of it."""


@dataclass(frozen=True)
class Profile:
    command: tuple[str, ...]
    status: int
    """As a shell gives it: 128 and the signal's number, if one ended the program."""
    signal: str | None
    seconds: float
    sites: tuple[Site, ...] = ()
    """The dearest first. Empty if there is a problem."""
    waits: tuple[Wait, ...] = ()
    problems: tuple[Problem, ...] = ()
    runtimes: tuple[str, ...] = ()
    """The path of each libsycl that was loaded."""
    has_direct_kernels: bool = True
    stubbed: bool = False
    active_seconds: float = 0
    """From the first submission to the end of the last submission or wait."""
    processes: int = 0
    threads: int = 0
    """Those that submitted."""
    still_running: int = 0
    """Processes that had loaded libsycl, and outlived the program."""
    scheduled_commands: int = 0
    """All that the scheduler took. One submission may give it several."""
    stray_commands: int = 0
    """Those of them that came from no submission, as when a graph is finalised."""

    @cached_property
    def tally(self) -> Tally:
        return total(self.sites)

    @property
    def wait_seconds(self) -> float:
        return sum(wait.seconds for wait in self.waits)

    def first_launches(self) -> list[Site]:
        """The sites that had any, the dearest first."""
        sites = (site for site in self.sites if site.tally.first_count)
        return sorted(sites, key=lambda site: -site.tally.first_seconds)

    def by_route(self) -> dict[Route, Tally]:
        """The fastest route first."""
        routes = sorted({s.route for s in self.sites}, key=lambda r: (r.scheduler, r.handler))
        return {route: total(s for s in self.sites if s.route == route) for route in routes}


def total(sites: Iterable[Site]) -> Tally:
    return sum((site.tally for site in sites), Tally())


class Change(StrEnum):
    """What a program could do otherwise."""

    FUSE_OPERATIONS = auto()
    DROP_HOST_TASKS = auto()
    OUT_OF_ORDER_QUEUE = auto()
    NO_HOST_TASK_AHEAD = auto()
    USE_USM = auto()
    CALL_THE_QUEUE = auto()
    LAUNCH_DIRECTLY = auto()
    USE_LAUNCHER = auto()


@dataclass(frozen=True)
class Advice:
    change: Change
    sites: tuple[Site, ...]
    """The dearest first."""
    count: int
    saving_seconds: float | None
    """An estimate. None if it needs a cost that was not measured."""


Costs = Mapping[tuple[Kind, Route], float]
"""The seconds that our own cases take for one submission."""


@dataclass(frozen=True)
class Advised:
    profile: Profile
    advice: tuple[Advice, ...] = ()
    """The largest saving first."""
    costs_device: str = ""
    """Where our own cases were timed, if any estimate needed that."""
    costs_error: str = ""
