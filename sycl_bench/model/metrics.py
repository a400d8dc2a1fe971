"""The table of metrics: each one's unit, direction, exactness and default threshold."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

SECONDS = "s"
SMALLEST, LARGEST = 1e-30, 1e30
"""Bounds on a figure that keep every ratio, logarithm and variance finite."""


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    higher_is_better: bool = False
    exact: bool = field(default=False, compare=False)
    """Whether it is a count that repeats, and so needs no interval and holds across devices."""
    threshold_percent: float = field(default=3.0, compare=False)
    threshold_range: tuple[float, float] = field(default=(0, math.inf), compare=False)
    """The percentages between which a user's threshold is kept."""
    noise: float = field(default=0, compare=False)
    """A change of this much, in `unit`, never counts."""
    depends_on: str | None = field(default=None, compare=False)
    """What must be equal for two figures to compare: `libc`, the `compiler`, or the `build`, which
    is the compiler and the user's flags."""
    foreign: bool = False
    """Another tool's figure, which is not the table's metric of that name and guards nothing."""
    direction_is_assumed: bool = field(default=False, compare=False)

    def __hash__(self) -> int:
        return hash(self.name)

    def is_called(self, name: str) -> bool:
        """Records add the unit to the name of a count, as in `headers_instructions`."""
        return name == self.name or (self.exact and name == f"{self.name}_{self.unit}")

    def cost(self, ratio: float) -> float:
        """A ratio of head to base, turned so that above 1 is worse."""
        return 1 / ratio if self.higher_is_better else ratio


def _count(name: str, depends_on: str | None = None) -> Metric:
    return Metric(name, "instructions", exact=True, threshold_percent=0.5, depends_on=depends_on)


def _libc(name: str, percent: float) -> Metric:
    """malloc's path through its code depends on the state of the heap."""
    return Metric(
        name,
        "instructions",
        exact=True,
        threshold_percent=percent,
        threshold_range=(percent, math.inf),
        noise=150,
        depends_on="libc",
    )


def _calls(name: str) -> Metric:
    """One more call is a regression whatever the threshold, and half a call rounds to one."""
    return Metric(name, "calls", exact=True, threshold_range=(0, 0), noise=0.49)


TIME = Metric("time", SECONDS)
"""For our rows, the median time to submit."""
COMPLETION = Metric("completion", SECONDS)
"""The median time to the end of the wait."""
MEAN = Metric("mean", SECONDS)
MEAN_COMPLETION = Metric("mean_completion", SECONDS)
"""The means are over every timed batch, so they see a stall that is too rare to move a median."""
LONG_MEAN = Metric("long_mean", SECONDS, threshold_range=(5, math.inf))
"""The mean time to completion over a live gate's long run of up to 100,000 operations. One pair of
processes may be 5% apart by chance, and one is all that a row gets unless it is further apart."""

REFERENCE = Metric("reference_seconds", SECONDS, depends_on="build")
"""On the floor of a stub: the time of fixed work that resembles the runtime's."""

UNVERIFIED = Metric("unverified", "")
"""No figure, but how a user's loop reports that it has no check."""
NO_WORK = Metric("no_work", "")
"""Likewise, 1 if the compiler has removed the loop."""

INSTRUCTIONS = _count("instructions", depends_on="compiler")
"""RUNTIME and HEADERS together, since releases move code between the two."""
RUNTIME = _count("runtime")
"""libsycl and the Unified Runtime."""
HEADERS = _count("headers", depends_on="compiler")
DRIVER = _count("driver")
LIBC = _libc("libc", 25)
RUNTIME_LIBC = _libc("runtime_libc", 15)
"""The part of LIBC that the runtime and its headers call for."""
ALLOCATIONS = _calls("allocations")
LOCKS = _calls("locks")

MEANS = (MEAN, MEAN_COMPLETION, LONG_MEAN)
TIMES = (TIME, COMPLETION, *MEANS)
COUNTS = (RUNTIME, HEADERS, DRIVER, LIBC, RUNTIME_LIBC, ALLOCATIONS, LOCKS)
TABLE = {metric.name: metric for metric in (*TIMES, REFERENCE, INSTRUCTIONS, *COUNTS)}

GUARDS: Mapping[Metric, tuple[Metric, ...]] = {
    TIME: (COMPLETION, *MEANS),
    COMPLETION: (TIME, *MEANS),
    INSTRUCTIONS: (ALLOCATIONS, LOCKS, RUNTIME_LIBC, LIBC),
}
"""What is judged beside a metric. A guard fails a row that it finds clearly worse, and no more."""

FALLBACKS: Mapping[Metric, Metric] = {INSTRUCTIONS: RUNTIME}
"""What is judged in a metric's place where what it depends on differs."""

YARDSTICKS: Mapping[Metric, Metric] = {
    TIME: TIME,
    # The floor's own completion would hide a wait that got slower.
    COMPLETION: TIME,
    # A busy machine interrupts the floor's batches too.
    MEAN: MEAN,
    MEAN_COMPLETION: MEAN_COMPLETION,
}
"""The floor's metric that stands for the machine's speed, for runs that were made apart."""

_FIGURE_UNITS = {"seconds": SECONDS, "percent": "%", "bytes": "B"}


def figure(name: str) -> Metric:
    """A case's own figure, whose name ends in its unit if it has one: `growth_bytes`."""
    if name == REFERENCE.name:
        return REFERENCE
    return Metric(name, _FIGURE_UNITS.get(name.rpartition("_")[2], ""))


_RATE = re.compile(
    r"(/ ?|(?<![a-z])per[ _])([mun]?s|sec|second|min|minute|h|hour|cycle|clk)$"
    r"|(?<![a-z])[kmgtpe]?i?(flops?|ops|iops|ips|fps|qps|rps|bps|ups|teps|hz)$",
    re.I,
)
_INSTRUCTION_WORDS = {"instr", "instrs", "instruction", "instructions"}
_GAIN_WORDS = {"rate", "throughput", "bandwidth", "bw", "speedup", "score", "ipc", "overlap"}
_LOSS_WORDS = {"inv", "inverse", "miss", "error", "fail", "failure", "fault", "drop", "loss"}
_COST_WORDS = {"time", "latency", "seconds", "cycles", "allocs", "allocations", "misses", "errors"}


def is_rate(unit: str) -> bool:
    """Whether a unit is work done in a given time, such as `GB/s` or `GFLOPS`."""
    return _RATE.search(unit) is not None


def of_unit(unit: str, higher_is_better: bool = False, label: str = "") -> Metric:
    """The main figure of another tool's row. `label` says what a plain count is a count of."""
    higher_is_better = higher_is_better or is_rate(unit)
    if unit == SECONDS:
        return Metric(TIME.name, unit, higher_is_better)
    if not higher_is_better and _INSTRUCTION_WORDS & _words(f"{label} {unit}"):
        # Not exact: a hardware counter takes in interrupts and spinning too.
        percent = INSTRUCTIONS.threshold_percent
        return Metric(INSTRUCTIONS.name, unit, threshold_percent=percent, foreign=True)
    return Metric("value", unit, higher_is_better)


def statistic(name: str, of: Metric) -> Metric:
    """Another summary of the samples behind `of`, such as their `min`."""
    return replace(of, name=name, foreign=True)


def counter(name: str, unit: str = "") -> Metric:
    """A further figure of another tool's row. With no unit, its name is all that tells its kind."""
    words = _words(name)
    metric = of_unit(unit, is_gain(name), label=name)
    is_told = metric.higher_is_better or words & (_LOSS_WORDS | _COST_WORDS | _INSTRUCTION_WORDS)
    return replace(statistic(name, metric), direction_is_assumed=not is_told)


def is_gain(name: str) -> bool:
    """Whether a figure's name says that more is better."""
    words = _words(name)
    return (is_rate(name) or bool(words & _GAIN_WORDS)) and not words & _LOSS_WORDS


def _words(name: str) -> set[str]:
    """Of `cache_miss_rate` and `CacheMissRate` alike."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
