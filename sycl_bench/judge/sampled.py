"""Which functions' time grew, from samples of the program counter in pairs of processes."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sycl_bench.judge.matching import Pair
from sycl_bench.judge.verdicts import Comparison, Verdict
from sycl_bench.results import metrics

_FEWEST_PAIRS = 3
_COUNTING_ERRORS, _PROCESS_ERRORS = 4, 2.5
"""How many standard errors a change must pass: of the Poisson noise of its hits, for each of about
a hundred functions, and of its spread between pairs, which one odd process cannot reach."""
_LAYOUT_OF_ROW, _LAYOUT_OF_FUNCTION = 0.02, 0.25
"""No number of samples removes what the order of the functions in a library does to one of them.
So a change must also pass both these shares: of the row's time, and of the function's own."""


class Function(NamedTuple):
    library: str
    name: str
    """The library's again, where that is taken as a whole."""

    @property
    def is_python(self) -> bool:
        return self.library.endswith((".py", " Python"))


class Hits(NamedTuple):
    """The samples of one row in one process."""

    by_function: Mapping[Function, int]
    submissions: int
    """Or the calls of a user's test."""
    period_seconds: float = 0
    """Between two samples. It gives the scale for a row that was not timed."""


class FunctionTime(NamedTuple):
    """A function's own seconds per submission."""

    function: Function
    base: float
    head: float
    is_clear: bool
    """Whether the difference stands clear of the noise."""


@dataclass(frozen=True)
class SampledPair(Pair):
    """A row that was sampled after its verdict."""

    times: tuple[FunctionTime, ...] = ()


def wants_sampling(row: Comparison) -> bool:
    """Counts name our cases' functions better, but not Python's. No sample holds a first call."""
    if row.verdict is not Verdict.SLOWER or row.finding is None or row.id.is_floor:
        return False
    failed = [each.metric for each in row.failed_guards]
    if row.id.is_case:
        return not any(each.exact for each in (row.finding.metric, *failed))
    is_in_samples = row.finding.is_past_threshold or failed != [metrics.FIRST_CALL]
    return is_in_samples and row.finding.metric in (metrics.TIME, metrics.PROGRAM_INSTRUCTIONS)


def with_samples(row: Comparison, processes: Sequence[tuple[Hits, Hits]]) -> Comparison:
    """`processes` holds base and head of each pair. Too few leave the row as it is."""
    processes = [pair for pair in processes if all(side.by_function for side in pair)]
    if row.pair is None or len(processes) < _FEWEST_PAIRS:
        return row
    if metrics.TIME in row.pair.base.measurements:
        base_seconds = row.pair.values(metrics.TIME)[0]
    else:
        base_seconds = statistics.median(
            sum(base.by_function.values()) * base.period_seconds / base.submissions
            for base, _ in processes
        )
    times = function_times(processes, base_seconds)
    readings = row.pair.base_readings, row.pair.head_readings
    return replace(row, pair=SampledPair(*readings, row.pair.reasons, times))


def function_times(
    processes: Sequence[tuple[Hits, Hits]], base_seconds: float
) -> tuple[FunctionTime, ...]:
    """Each pair is scaled so that its base takes `base_seconds`, as it did when it was timed. That
    removes the machine's speed, and the cost of the signals."""
    weights = []
    for base, head in processes:
        seconds_a_hit = base_seconds / sum(base.by_function.values())
        weights.append((seconds_a_hit, seconds_a_hit * base.submissions / head.submissions))

    def timed(function: Function) -> FunctionTime:
        old: list[float] = []
        new: list[float] = []
        counting_variance = 0.0
        for pair, pair_weights in zip(processes, weights, strict=True):
            for seconds, side, weight in zip((old, new), pair, pair_weights, strict=True):
                seconds.append(side.by_function.get(function, 0) * weight)
                counting_variance += seconds[-1] * weight
        changes = [after - before for before, after in zip(old, new, strict=True)]
        base, head = statistics.fmean(old), statistics.fmean(new)
        noise = max(
            _COUNTING_ERRORS * math.sqrt(counting_variance) / len(changes),
            _PROCESS_ERRORS * statistics.stdev(changes) / math.sqrt(len(changes)),
            _LAYOUT_OF_ROW * base_seconds,
            _LAYOUT_OF_FUNCTION * min(base, head),
        )
        return FunctionTime(function, base, head, abs(head - base) > noise)

    functions = {function for pair in processes for side in pair for function in side.by_function}
    return tuple(map(timed, sorted(functions)))
