"""Our saved timings. Dividing a row by the floor beside it removes the machine's speed.

A stub's floor does too little for that, so there the yardstick is the floor's reference work.
Another process on the core slows the runtime by 2.1 and the reference by only 1.55, so on a stub
only the calm rounds count: those in which the reference ran at its best.
"""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence

from sycl_bench.judge.evidence import (
    DISTURBED,
    ONE_PROCESS,
    TOO_WIDE,
    Evidence,
    plain_test,
)
from sycl_bench.judge.matching import Pair, Reading
from sycl_bench.judge.stats.ratios import Level, between, log_ratios, pooled, trimmed_level
from sycl_bench.judge.stats.sequential import InterimTest
from sycl_bench.judge.tuning import FEWEST_RUNS, SIGMAS
from sycl_bench.results import Metric, Note, Row, Samples, metrics

# Chosen from runs of the same code on an idle and on a busy machine.
MACHINE_DRIFT = 2.0
"""The factor by which a shared machine's raw times move between runs."""
NOISY_THRESHOLD_PERCENT = 10.0
"""The default threshold of a scheduler row, and of any row on a stub driver."""
MEDIAN_DRIFT = 0.15
MEAN_DRIFT = 5.0
"""The standard deviation that two runs add to the ratio of a median, and of a mean, beyond what
their processes show. Each is a multiple of the row's default threshold."""
NEIGHBOUR = 1.5
"""The most by which another process on the core raises the runtime's ratio to the reference."""
CALM = 1.12
"""Reference work within this factor of the fastest had the core to itself. At 1.14, the runtime
already showed the whole effect of another process."""
CALM_SHARE = 0.25
"""The share of a process's rounds that must be calm. A shorter lull may miss a row's turn."""
LEAST_PAIRED_SHARE = 0.8
"""A floor is no yardstick unless it ran beside this share of the row's samples. The trimmed mean
leaves out as many as the rest."""

BY_FLOOR = Note(
    "by_floor",
    "each ratio is taken against the floor that was measured beside the row. Head's time is scaled "
    "to the machine's speed in base, and raw is the change as measured. A slower enqueue in the "
    "driver does not show here: only the live gate sees it",
    standing=True,
)
NO_FLOOR = Note(
    "no_floor",
    "no floor with the same axes was measured beside it on both sides, and raw times drift by "
    f"{MACHINE_DRIFT:g}x",
    "the floor case with the row's axes on both sides, or the live gate",
)


def by_floor_ratios(pair: Pair, metric: Metric) -> Evidence:
    base, head = pair.values(metric)
    newest = [side[-1].floor for side in (pair.base_readings, pair.head_readings)]
    by_reference = all(map(has_reference, newest))
    old, new = (_levels(side, metric, by_reference) for side in pair.holding(metric))
    percent = NOISY_THRESHOLD_PERCENT if _is_noisy(pair) else None
    if not (old and new and _agree(*newest)) or (
        by_reference and pair.dependencies(metrics.REFERENCE)
    ):
        return Evidence(
            metric,
            base,
            head,
            plain_test(base, head),
            # One disturbed batch moves a mean by any factor.
            margin=None if metric.is_mean else MACHINE_DRIFT,
            threshold_percent=percent,
            doubt=NO_FLOOR,
            caveat=NO_FLOOR,
        )
    usual_drift = drift(pair, metric) / math.sqrt(2)
    readings = (*pair.base_readings, *pair.head_readings)
    disturbed = by_reference and one_was_disturbed(calm_seconds(r.floor) for r in readings)
    of_neighbour = math.log(NEIGHBOUR) / SIGMAS if disturbed else 0
    of_one_run = math.hypot(usual_drift, of_neighbour)
    estimate = between(pooled(new, of_one_run), pooled(old, of_one_run))
    doubt = DISTURBED if disturbed else TOO_WIDE
    return Evidence(
        metric,
        base,
        head,
        (InterimTest(estimate),),
        BY_FLOOR,
        against_floor=True,
        threshold_percent=percent,
        doubt=ONE_PROCESS if estimate.standard_error is None else doubt,
    )


def drift(pair: Pair, metric: Metric) -> float:
    """What two runs add to log(head / base) beyond their processes, as a standard deviation."""
    is_noisy = pair.head_run.system.driver.stubbed if metric.is_mean else _is_noisy(pair)
    percent = NOISY_THRESHOLD_PERCENT if is_noisy else metric.threshold_percent
    return math.log1p((MEAN_DRIFT if metric.is_mean else MEDIAN_DRIFT) * percent / 100)


def _is_noisy(pair: Pair) -> bool:
    return pair.is_scheduled or pair.head_run.system.driver.stubbed


def _levels(readings: Sequence[Reading], metric: Metric, by_reference: bool) -> list[Level]:
    """Empty unless the newest run has a floor."""
    logs = [logs_to_floor(r.row, r.floor, metric, by_reference) for r in readings]
    return [trimmed_level(of_run) for of_run in logs if of_run] if logs[-1] else []


def _agree(old: Row | None, new: Row | None) -> bool:
    """A floor's default axes may have changed between the releases that wrote two files."""
    if old is None or new is None:
        return False
    return all(new.params.get(axis, value) == value for axis, value in old.id.axes.items())


def has_reference(floor: Row | None) -> bool:
    return floor is not None and metrics.REFERENCE in floor.measurements


def logs_to_floor(row: Row, floor: Row | None, metric: Metric, by_reference: bool) -> list[float]:
    """For each process, the log ratio of `row` to the floor that took turns with it."""
    if floor is None or not metric.yardstick:
        return []
    yardstick = floor.samples(
        metrics.REFERENCE if by_reference else metrics.TABLE[metric.yardstick]
    )
    samples = row.samples(metric)
    if metric.is_mean:  # It has one sample for each process.
        yardstick = tuple((statistics.median(process),) if process else () for process in yardstick)
    paired = sum(map(min, map(len, samples), map(len, yardstick)))
    if paired < LEAST_PAIRED_SHARE * sum(map(len, samples)):
        return []
    if by_reference:
        calm = {number: [0] if metric.is_mean else r for number, r in _calm_rounds(floor).items()}
        samples, yardstick = _chosen(samples, calm), _chosen(yardstick, calm)
    return log_ratios(samples, yardstick)


def _chosen(samples: Samples, rounds: Mapping[int, Sequence[int]]) -> Samples:
    """A row of an interrupted run may lack the floor's last rounds."""
    return tuple(
        tuple(process[index] for index in rounds[number] if index < len(process))
        for number, process in enumerate(samples)
        if number in rounds
    )


def _calm_rounds(floor: Row) -> dict[int, list[int]]:
    """By process. Where too few processes were calm, the calmest stand in."""
    reference = floor.samples(metrics.REFERENCE)
    calmest = {
        process: sorted(rounds)[math.ceil(CALM_SHARE * len(rounds)) - 1]
        for process, rounds in enumerate(reference)
        if rounds
    }
    limit = CALM * min(calmest.values(), default=0)
    return {
        process: [i for i, s in enumerate(reference[process]) if s <= max(limit, calmest[process])]
        for rank, process in enumerate(sorted(calmest, key=calmest.__getitem__))
        if rank < FEWEST_RUNS or calmest[process] <= limit
    }


def calm_seconds(floor: Row | None) -> float | None:
    """What the reference work took in the calm rounds."""
    if floor is None:
        return None
    reference = floor.samples(metrics.REFERENCE)
    medians = [
        statistics.median(reference[process][index] for index in rounds)
        for process, rounds in _calm_rounds(floor).items()
    ]
    return max(statistics.median(medians), metrics.SMALLEST) if medians else None


def one_was_disturbed(runs_seconds: Iterable[float | None]) -> bool:
    """Whether a run shared its core throughout, which shows only against other runs."""
    known = [seconds for seconds in runs_seconds if seconds]
    return bool(known) and max(known) > CALM * min(known)
