"""What a catalogue entry says about a case, the rows it expands to, and parts that cases share."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from sycl_bench.errors import UsageError, unknown
from sycl_bench.results import Params, Route, RowId, Scalar, spell
from sycl_bench.runtime.build.module import Module
from sycl_bench.suite.backends.backend import Backend, Feature
from sycl_bench.suite.cases.flags import switch
from sycl_bench.suite.modules import loop_module
from sycl_bench.suite.protocol import Span


class WorkerKind(StrEnum):
    """The kind of worker that a case needs."""

    NATIVE = "native"
    PYTHON = "python"
    NUMBA_DPEX = "numba-dpex"


@dataclass(frozen=True)
class Axis:
    name: str
    help: str
    default: tuple[Scalar, ...]
    allowed: range | tuple[Scalar, ...]
    search: tuple[Scalar, ...] = ()
    """What `tune` tries where the user leaves the axis free, if not the default."""
    sets_work: bool = False
    """Whether rows that differ in it do different work, which `tune` must not rank."""
    own_worker: bool = False
    """Whether each value needs a worker of its own, since one would slow the others."""

    def parse_all(self, values: Sequence[object], where: str) -> tuple[Scalar, ...]:
        if not values:
            raise UsageError(f"{where}: give at least one value")
        return tuple(dict.fromkeys(self._parse(value, where) for value in values))

    def _parse(self, value: object, where: str) -> Scalar:
        text = str(value).strip()
        if isinstance(self.allowed, range):
            if not (text.isdecimal() and len(text) < 20 and int(text) in self.allowed):
                raise UsageError(f"{where}: must be a whole number from {self.bounds}, not {text}")
            return int(text)
        if isinstance(self.allowed[0], bool):
            return switch(value, where)
        choices = {spell(choice): choice for choice in self.allowed}
        if text not in choices:
            raise UsageError(f"{where}: {text}: {unknown('value', text, choices)}")
        return choices[text]

    @property
    def bounds(self) -> str:
        if isinstance(self.allowed, range):
            return f"{self.allowed[0]:,} to {self.allowed[-1]:,}"
        return ", ".join(spell(choice) for choice in self.allowed)


@dataclass(frozen=True)
class Rule:
    """A sentence that holds for the rows whose params include `when`."""

    text: str
    when: Params = field(default_factory=dict)


@dataclass(frozen=True)
class Expected:
    """The route of the rows whose params include `when`. None accepts any route."""

    route: Route | None
    when: Params = field(default_factory=dict)


@dataclass(frozen=True)
class Need:
    """What the rows whose params include `when` need of a driver, beyond launching kernels."""

    feature: Feature
    when: Params = field(default_factory=dict)


@dataclass(frozen=True)
class Effort:
    """A turn is `warm_ups` untimed batches, then `batches` timed ones whose median is a sample."""

    warm_ups: int = 1
    batches: int = 3
    most_rounds: int | None = None
    most_processes: int | None = None
    fresh: bool = False
    """Whether each turn needs a process that has done nothing else."""


@dataclass(frozen=True)
class Job:
    """How a worker runs a row."""

    modules: tuple[Module, ...] = ()
    provider: str | None = None
    """A module of `providers`. With none, the row is the loop in its first module."""
    worker: WorkerKind = WorkerKind.NATIVE
    options: Mapping[str, object] = field(default_factory=dict)
    """Given to the provider beside the row's params."""
    package: str | None = None
    """An optional Python package that the provider imports."""
    backend_module: Callable[[Backend], Module] | None = None
    """A further module, which differs from one backend to another."""


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    summary: str
    job: Callable[[Params], Job]
    axes: tuple[Axis, ...] = ()
    inapplicable: Mapping[str, Rule] = field(default_factory=dict)
    """The flags that do not apply, and why."""
    ruled_out: tuple[Rule, ...] = ()
    routes: tuple[Expected, ...] = ()
    """The first that matches applies. With none, a row takes the route that its flags name."""
    notes: tuple[Rule, ...] = ()
    needs: tuple[Need, ...] = ()
    is_raw: bool = False
    """Whether it calls a layer below SYCL, and so has no route."""
    direct_command: str | None = "kernel"
    """The direct path that a runtime must have for this case's `no_handler` rows, if not all do."""
    pinned: bool = True
    shares_worker_with: str | None = None
    """The case whose worker it shares. Others have their own, since a case that churns the heap
    makes its neighbours slower."""
    effort: Effort = Effort()
    count_axis: str | None = "batch"
    """The axis that says how many submissions make a batch. With None there is one whole job."""
    leak_limit_bytes: float | None = None
    """The memory growth per launch above which a row fails as a leak."""
    most_product: tuple[tuple[str, ...], int] | None = None
    """Axes whose product is an amount of memory, with its cap."""
    work_product: tuple[str, ...] = ()
    """Axes whose product is the total work, so that `tune` can trade one for another."""
    from_trace: Callable[[Sequence[Span]], Mapping[str, float]] | None = None
    """Figures that come from a separate profiled pass."""


def holds(when: Params, params: Params) -> bool:
    return all(params.get(name) == value for name, value in when.items())


def first_text(rules: Sequence[Rule], params: Params) -> str | None:
    return next((rule.text for rule in rules if holds(rule.when, params)), None)


@dataclass(frozen=True, eq=False)
class PlannedRow:
    """A case with a value for each flag and axis."""

    case: Case
    params: Params
    threshold_percent: float | None = None

    @cached_property
    def id(self) -> RowId:
        axes = self.case.axes
        defaults = (axis.name for axis in axes if axis.default == (self.params[axis.name],))
        return RowId.of_case(self.params, defaults)

    @property
    def name(self) -> str:
        return self.id.name

    @cached_property
    def job(self) -> Job:
        return self.case.job(self.params)

    @property
    def count(self) -> int:
        return number(self.params, self.case.count_axis) if self.case.count_axis else 1

    @property
    def expected_route(self) -> Route | None:
        if self.case.is_raw:
            return None
        for expected in self.case.routes:
            if holds(expected.when, self.params):
                return expected.route
        return Route(
            handler=not self.params["no_handler"],
            scheduler=self.params["scheduler_bypass"] is False,
        )

    @property
    def note(self) -> str:
        return first_text(self.case.notes, self.params) or ""

    @property
    def needs(self) -> list[Feature]:
        return [need.feature for need in self.case.needs if holds(need.when, self.params)]

    @cached_property
    def worker_name(self) -> str:
        """Equal for the rows that may share a worker."""
        own = {axis.name for axis in self.case.axes if axis.own_worker}
        values = (spell(value) for axis, value in self.id.changed_axes.items() if axis in own)
        return " ".join([self.case.shares_worker_with or self.case.name, *values])

    @cached_property
    def floor_group(self) -> Hashable:
        """Equal for a floor and the rows that are compared with it."""
        host = self.case.shares_worker_with or self.case.name
        return host, self.params["in_order"], frozenset(self.id.changed_axes.items())

    def profiled(self) -> "PlannedRow":
        return PlannedRow(self.case, {**self.params, "profiling": True})


def number(params: Params, name: str) -> int:
    value = params[name]
    assert isinstance(value, int)
    return value


DIRECT = Route(handler=False, scheduler=False)
HANDLER = Route(handler=True, scheduler=False)
SCHEDULED = Route(handler=True, scheduler=True)

BATCH = Axis("batch", "submissions before each wait", (25,), range(1, 1001))
"""Short, so that most batches escape a timer interrupt and compared turns lie close in time."""
LONG_BATCH = replace(BATCH, default=(100,))
"""For a case that pays a fixed cost in each batch."""
DURATION = Axis(
    "duration", "nominal microseconds that a kernel runs", (0,), range(1001), sets_work=True
)

NO_DIRECT_SCHEDULER = Rule(
    "direct submission through the scheduler does not exist for an independent kernel: only a "
    "dependency reaches the scheduler, and an accessor needs a handler (see the blocked case)",
    {"no_handler": True, "scheduler_bypass": False},
)
CARRIES_ACCESSOR = Rule(
    "carries a dependency: an unused read-write accessor on one buffer",
    {"scheduler_bypass": False},
)
CALL_PICKS_SCHEDULER = Rule("the call itself decides whether the scheduler is used")
BYPASS_ONLY = Rule("only the routes that bypass the scheduler are measured here")


def loop(name: str) -> Callable[[Params], Job]:
    """The job of a case that is one file of native/loops."""
    return lambda _params: Job((loop_module(name),))
