"""The table of metrics. Each entry carries its own label, keys and rules."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from sycl_bench.results import unit_names

SECONDS = unit_names.SECONDS
ROUTE = "route"
"""What `--metric` takes to judge observed routes alone. It is no figure, and so no `Metric`."""
SMALLEST, LARGEST = 1e-30, 1e30
"""Bounds on a figure that keep every ratio, logarithm and variance finite."""


@dataclass(frozen=True, eq=False)
class Metric:
    """Two metrics are equal when their name, unit and origin are. Rules name other metrics."""

    name: str
    unit: str
    higher_is_better: bool = False
    direction_is_known: bool = True
    foreign: bool = False
    """Another tool's figure, which is not the table's metric of that name and has no guards."""

    label: str = ""
    """What a sentence calls it, if not by its name."""
    label_for_any_call: str = ""
    """The same for a pytest benchmark, which need not submit anything."""
    heading: str = ""
    """The title of a count's column, if not its name."""
    per: str = "submission"
    """What one figure covers, as in "allocations per submission". May be empty."""
    record_key: str = ""
    """Its key in `sycl_bench.load`."""
    parts_key: str = ""
    calls_key: str = ""
    """The keys under `extra_info.counts` that break a count down by function and by call."""

    exact: bool = False
    """Whether it is a count that repeats, and so needs no interval and holds across machines."""
    is_mean: bool = False
    """A mean over every batch of a process, which sees a stall too rare to move a median."""
    discrete: bool = False
    """A count so small that one more is a large percentage. An `accept` rule allows one more."""
    by_site: bool = False
    """A profile's count, whose rows are call sites. Work may move between them."""
    never_zero: bool = False
    """Where this count falls to zero, the row was not measured."""
    threshold_percent: float = 3.0
    threshold_range: tuple[float, float] = (0, math.inf)
    """The percentages between which a user's threshold is kept."""
    noise: float = 0
    """A change of this much, in `unit`, never counts."""
    guards: tuple[str, ...] = ()
    """The metrics beside which this one is judged. It fails their row if it is clearly worse."""
    needs_gpu_family: bool = False
    """It repeats only above Intel's driver with no hardware, and elsewhere is no row's guard."""
    depends_on: tuple[str, ...] = ()
    """The facts of `judge.setup` that must be equal for two figures to compare."""
    left_out: str = ""
    """What a note says was not compared where those facts differ, if not the whole metric."""
    fallback: str = ""
    """What is judged in its place where those facts differ."""
    yardstick: str = ""
    """The floor's metric that stands for the machine's speed, for runs that were made apart."""

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Metric):
            return NotImplemented
        return (self.name, self.unit, self.foreign) == (other.name, other.unit, other.foreign)

    def __hash__(self) -> int:
        return hash(self.name)

    def is_called(self, name: str) -> bool:
        return name == self.name or (self.exact and name == self.record_key)

    def describe(self, is_case: bool = True) -> str:
        return ("" if is_case else self.label_for_any_call) or self.label or self.name

    def cost(self, ratio: float) -> float:
        """A ratio of head to base, turned so that above 1 is worse."""
        return 1 / ratio if self.higher_is_better else ratio


TABLE: dict[str, Metric] = {}
"""Every metric that sycl-bench measures, by name."""
_FIRST_COUNTS = ("instructions", "driver")
"""The counts that a live gate can judge first. Each guards the other."""


def _listed(metric: Metric, **rules: Any) -> Metric:
    TABLE[metric.name] = metric = replace(metric, **rules)
    return metric


def _time(name: str, label: str, record_key: str, **rules: Any) -> Metric:
    guards = tuple(median for median in ("time", "completion") if median != name)
    return _listed(
        Metric(name, SECONDS, label=label, record_key=record_key, guards=guards), **rules
    )


def _instructions(name: str, **rules: Any) -> Metric:
    key = f"{name}_instructions"
    usual = Metric(name, "instructions", exact=True, threshold_percent=0.5, record_key=key)
    return _listed(usual, **rules)


def _in_libc(name: str, percent: float, **rules: Any) -> Metric:
    """malloc's path through its code depends on the state of the heap, so these vary more."""
    return _instructions(
        name,
        threshold_percent=percent,
        threshold_range=(percent, math.inf),
        noise=150,
        depends_on=("libc",),
        left_out="instructions in libc",
        guards=_FIRST_COUNTS,
        **rules,
    )


def _calls(name: str, **rules: Any) -> Metric:
    """One more call is a regression whatever the threshold, and half a call rounds to one."""
    usual = Metric(name, "calls", exact=True, discrete=True, threshold_range=(0, 0), noise=0.49)
    return _listed(usual, record_key=name, **rules)


TIME = _time(
    "time", "the time to submit", "submit_seconds", label_for_any_call="the time", yardstick="time"
)
"""For our rows, the median time to submit."""
COMPLETION = _time("completion", "completion", "completion_seconds", yardstick="time")
"""The median time to the end of the wait. The floor's own completion would hide a slower wait."""
MEAN = _time(
    "mean",
    "the mean time to submit",
    "mean_submit_seconds",
    label_for_any_call="the mean of a call",
    is_mean=True,
    yardstick="mean",
)
MEAN_COMPLETION = _time(
    "mean_completion",
    "mean completion",
    "mean_completion_seconds",
    is_mean=True,
    yardstick="mean_completion",
)
LONG_MEAN = _time(
    "long_mean",
    "the mean of a long run",
    "",
    label_for_any_call="the mean of a call in a long run",
    is_mean=True,
    threshold_range=(5, math.inf),
)
"""The mean time to completion over a live gate's long run of up to 100,000 operations. One pair of
processes may be 5% apart by chance, and one is all that a row gets unless it is further apart."""
UNPINNED = _time(
    "unpinned", "the time with its threads unpinned", "", threshold_range=(10, math.inf)
)
"""Of a pytest benchmark that was timed on one CPU, which hides contention between its threads. It
rests on a few batches of each process."""
FIRST_CALL = _time(
    "first_call",
    "the first call",
    "",
    guards=("time", "instructions"),
    threshold_range=(50, math.inf),
    noise=0.002,
)
"""Of a pytest benchmark, whose later calls may find their work cached or done. It is one cold call
in each process, so only a large change counts."""
REFERENCE = _listed(
    Metric("reference_seconds", SECONDS, depends_on=("compiler", "choice of compiler flags"))
)
"""On the floor of a stub: the time of fixed work that resembles the runtime's."""

INSTRUCTIONS = _instructions(
    "instructions",
    record_key="instructions",
    depends_on=("compiler",),
    left_out="instructions inlined from the headers",
    fallback="runtime",
    guards=("driver",),
)
"""RUNTIME and HEADERS together, since releases move code between the two."""
RUNTIME = _instructions("runtime", never_zero=True, parts_key="functions", calls_key="calls")
"""libsycl and the Unified Runtime."""
HEADERS = _instructions("headers", depends_on=("compiler",), parts_key="header_functions")
DRIVER = _instructions(
    "driver", label="the driver's instructions", guards=("instructions",), needs_gpu_family=True
)
LIBC = _in_libc("libc", 25, label="instructions in libc")
RUNTIME_LIBC = _in_libc(
    "runtime_libc",
    15,
    label="the runtime's instructions in libc",
    heading="our libc",
    calls_key="libc_calls",
)
"""The part of LIBC that the runtime and its headers call for."""
ALLOCATIONS = _calls("allocations", guards=_FIRST_COUNTS, parts_key="allocation_callers")
LOCKS = _calls("locks", guards=_FIRST_COUNTS, parts_key="lock_callers")
SYSCALLS = _calls("syscalls", guards=_FIRST_COUNTS, parts_key="syscall_callers")
"""Those that the runtime and its headers make, themselves or through libc."""
ATOMICS = _calls("atomics", guards=_FIRST_COUNTS, parts_key="atomic_callers")
"""Their own locked instructions. Those inside a lock or an allocation are not counted again."""

TIMES = tuple(metric for metric in TABLE.values() if metric.unit == SECONDS and metric.guards)
MEANS = tuple(metric for metric in TIMES if metric.is_mean)
COUNTS = tuple(metric for metric in TABLE.values() if metric.exact and metric != INSTRUCTIONS)
"""What a counting pass measures, and a result file holds under `counts`."""


def _by_site(name: str, label: str, guards: tuple[str, ...] = ("submissions",)) -> Metric:
    """Any growth is a regression, unless the user gives a threshold."""
    rules: dict[str, Any] = {"exact": True, "by_site": True, "threshold_percent": 0}
    return Metric(name, "", label=label, per="", guards=guards, **rules)


SUBMISSIONS = _by_site("submissions", "submission", guards=())
KERNELS = _by_site("kernels", "kernel")
COPIES = _by_site("copies", "copy")
HOST_TASKS = _by_site("host_tasks", "host task")
COPIED_BYTES = replace(_by_site("copied_bytes", "byte"), unit="B")
"""Older profiles lack it."""
WAITS = _by_site("waits", "wait")
USM_ALLOCATIONS = _by_site("usm_allocations", "allocation")
HANDLED = _by_site("handled", "a handler")
SCHEDULED = _by_site("scheduled", "the scheduler")
"""The submissions that take each of these routes, without host tasks, which always take both."""
IN_ONE_MKL = _by_site("in_onemkl", "oneMKL's own host tasks and waits", guards=())
BEHIND_HOST_TASK = _by_site(
    "behind_host_task", "the routes of submissions behind a pending host task", guards=()
)
SET_ASIDE = (IN_ONE_MKL, BEHIND_HOST_TASK)
"""They depend on timing, and so guard nothing."""
KINDS, ROUTES = (KERNELS, COPIES, HOST_TASKS), (HANDLED, SCHEDULED)
HOST_CALLS = (WAITS, USM_ALLOCATIONS)
BY_SITE = (SUBMISSIONS, *KINDS, *HOST_CALLS, COPIED_BYTES, *ROUTES, *SET_ASIDE)


PROGRAM_INSTRUCTIONS = Metric(
    "instructions", "instructions", foreign=True, per="", exact=True, threshold_percent=1
)
"""Of a user's test or command, in any library. Unlike our cases' counts, it need not repeat."""
OF_PROGRAMS = {PROGRAM_INSTRUCTIONS.name: PROGRAM_INSTRUCTIONS} | {
    metric.name: replace(metric, by_site=False, label=metric.name.replace("_", " "))
    for metric in BY_SITE
    if metric not in SET_ASIDE
}
"""With what one call of a user's test submits, by name."""


def instructions_of(is_case: bool) -> Metric:
    return INSTRUCTIONS if is_case else PROGRAM_INSTRUCTIONS


def guards_of(metric: Metric, among: Iterable[Metric]) -> list[Metric]:
    """Those of `among` that are judged beside `metric`, the most telling first."""
    is_ours = not metric.foreign or metric == PROGRAM_INSTRUCTIONS
    guards = (guard for guard in among if metric.name in guard.guards and is_ours)
    return sorted(guards, key=lambda guard: (not guard.discrete, guard.threshold_percent))


_FIGURE_UNITS = {"seconds": SECONDS, "percent": "%", "bytes": "B"}


def figure(name: str) -> Metric:
    """A case's own figure, whose name ends in its unit if it has one: `growth_bytes`."""
    if name == REFERENCE.name:
        return REFERENCE
    return Metric(name, _FIGURE_UNITS.get(name.rpartition("_")[2], ""))


_INSTRUCTIONS = re.compile(r"(?<![a-z])instr(uction)?s?(?![a-z])", re.I)


def of_unit(unit: str, higher_is_better: bool | None, label: str = "") -> Metric:
    """The main figure of another tool's row. `label` says what a plain count is a count of."""
    if unit == SECONDS:
        return replace(TIME, higher_is_better=bool(higher_is_better))
    metric = Metric("value", unit, bool(higher_is_better), higher_is_better is not None)
    if not higher_is_better and _INSTRUCTIONS.search(f"{label} {unit}"):
        # Not exact: a hardware counter takes in interrupts and spinning too.
        percent = INSTRUCTIONS.threshold_percent
        return replace(metric, name=INSTRUCTIONS.name, threshold_percent=percent, foreign=True)
    return metric


def statistic(name: str, of: Metric) -> Metric:
    """Another summary of the samples behind `of`, such as their `min`."""
    return Metric(
        name,
        of.unit,
        of.higher_is_better,
        of.direction_is_known,
        foreign=True,
        threshold_percent=of.threshold_percent,
    )


def counter(name: str, unit: str = "") -> Metric:
    """A further figure of another tool's row. Only a unit tells its direction, never its name."""
    return statistic(name, of_unit(unit, unit_names.direction_of(unit), label=name))
