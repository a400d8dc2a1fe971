"""Head against the earlier runs of its row, and against the noise of the whole suite."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sycl_bench.judge.estimators.floor_ratios import NEIGHBOUR, drift, one_was_disturbed
from sycl_bench.judge.estimators.separate_runs import (
    SHORT_HISTORY_TAIL,
    allowance,
    by_separate_runs,
    unknown_noise,
    widened_percent,
)
from sycl_bench.judge.evidence import DISTURBED, RUN_AGAIN, Evidence, Noise
from sycl_bench.judge.history.baselines import Baseline, Replay, Settings
from sycl_bench.judge.history.series import Point, alternates
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.stats.ratios import Estimate
from sycl_bench.judge.stats.sequential import InterimTest
from sycl_bench.judge.tuning import FEWEST_RUNS, LEVEL_RUNS, NOISE_RUNS, SIGMAS
from sycl_bench.results import Metric, Note, RowId
from sycl_bench.results.metrics import SECONDS, SMALLEST

_LARGEST_LOG = 100
"""Keeps `math.exp` finite."""

_BY_HISTORY = Note(
    "by_history",
    "base is the median of each row's latest runs, and an interval is where one more run would "
    "fall. A row fails if it stays slow, or is slower than any outlier in the history",
    standing=True,
)
_NOISY_HISTORY = Note(
    "noisy_history",
    "its runs vary too much to show a slowdown past the threshold, or to rule one out",
    "a longer or calmer history, or a wider --threshold",
)
_GAIN_LOST = Note(
    "gain_lost",
    "it has lost the gain of the last run, unless that run was an outlier",
    "a second run of the history's last commit",
)
_ALTERNATES = Note(
    "alternates",
    "its runs alternate between two levels, as if two setups shared one name",
    "a history of one setup: keep the runs of each in a folder of their own",
)
_OLDER_THAN_HEAD = Note(
    "older_than_head", "the history's last run was slow too, so the cause may be older than head"
)


def above_settled(point: Point) -> Note:
    return Note(
        "above_settled",
        f"held against its level of {point.date:%Y-%m-%d}, since no gate has failed on its rise",
    )


@dataclass(frozen=True)
class Past:
    """One metric of one row."""

    points: Sequence[Point]
    rounds: Sequence[int]
    """For each point, the number of the round of the suite that measured it."""
    retries: Sequence[bool]
    """For each point, whether it is a further attempt at the one before."""


@dataclass(frozen=True)
class _Column:
    """A row's place in a replayed suite."""

    points: Sequence[Point]
    baseline: Baseline
    index: int
    runs_at_level: int
    usual_reference: float | None


class ByHistory:
    """An estimator from the earlier points of each base row, for `rows` rows judged together."""

    def __init__(
        self, pasts: Mapping[tuple[RowId, Metric], Past], policy: Policy, rows: int
    ) -> None:
        self._policy, self._rows = policy, rows
        # Rows of any unit share a machine's troubles, but each guard has noise of its own.
        suites: dict[Metric | None, dict[tuple[RowId, Metric], Past]] = defaultdict(dict)
        for (row, metric), past in pasts.items():
            last = past.points[-1].row
            is_main = metric.is_called(policy.metric_name or last.metric.name)
            suites[None if is_main else metric][row, metric] = past
        self._columns = {
            key: column
            for guard, suite in suites.items()
            for key, column in zip(suite, self._replayed(suite, bool(guard)), strict=True)
        }

    def __call__(self, pair: Pair, metric: Metric) -> Evidence:
        column = self._columns.get((pair.base.id, metric))
        attempts = [Point.of(reading, metric) for reading in pair.holding(metric)[1]]
        attempts = [point for point in attempts if point.unit == attempts[-1].unit]
        was_zero = metric.unit != SECONDS and pair.values(metric)[0] < SMALLEST
        has_zero = was_zero or any(point.value < SMALLEST for point in attempts)
        earlier = column.points if column and not has_zero else ()
        if column and len(earlier) >= FEWEST_RUNS and attempts[-1].unit == earlier[-1].unit:
            return self._evidence(pair, metric, column, attempts)
        evidence = by_separate_runs(pair, metric, self._rows, any_machine=True)
        usual = float(column.baseline.limits.usual[column.index]) if column else 0
        if evidence.noise is None or not usual:
            return evidence
        noise = replace(evidence.noise, usual=math.exp(usual))
        return replace(evidence, noise=noise, threshold_percent=widened_percent(usual, metric))

    def _replayed(
        self, suite: Mapping[tuple[RowId, Metric], Past], are_guards: bool
    ) -> Iterator[_Column]:
        shape = 1 + max(past.rounds[-1] for past in suite.values()), len(suite)
        costs, retries = np.full(shape, np.nan), np.zeros(shape, bool)
        kept: list[tuple[list[Point], float | None]] = []
        for index, past in enumerate(suite.values()):
            references = [seconds for p in past.points if (seconds := p.reference_seconds)]
            usual = statistics.median_low(references[-NOISE_RUNS:]) if references else None
            kept.append(([], usual))
            for point, number, is_retry in zip(past.points, past.rounds, past.retries, strict=True):
                if point.value >= SMALLEST and not _was_disturbed(point, usual):
                    costs[number, index], retries[number, index] = _cost(point), is_retry
                    kept[-1][0].append(point)
        default, chosen, accepted, allowed, unseen, unknown = np.array(
            [self._settings(row, metric) for row, metric in suite]
        ).T
        replay = Replay(Settings(default, chosen, accepted, allowed, unseen, unknown, are_guards))
        for of_round, is_retry_by_row in zip(costs, retries, strict=True):
            if np.isfinite(of_round).any():
                replay.add(of_round, is_retry_by_row)
        baseline = replay.baseline()
        for index, (points, usual) in enumerate(kept):
            yield _Column(points, baseline, index, int(replay.runs_at_level[index]), usual)

    def _settings(self, row: RowId, metric: Metric) -> tuple[float, ...]:
        chosen = self._policy.row_threshold_percent(row)
        return (
            math.log1p(metric.threshold_percent / 100),
            math.nan if chosen is None else math.log1p(chosen / 100),
            math.log1p(self._policy.undated_accept_percent(row) / 100),
            allowance(metric),
            allowance(metric, self._rows, SHORT_HISTORY_TAIL),
            unknown_noise(metric, self._rows, attempts=1, any_machine=True),
        )

    def _evidence(
        self, pair: Pair, metric: Metric, column: _Column, attempts: list[Point]
    ) -> Evidence:
        baseline, index, points = column.baseline, column.index, column.points
        limits = baseline.limits
        point = sorted(attempts, key=_cost)[(len(attempts) - 1) // 2]
        head = np.array(_cost(point))
        level = float(baseline.reference(head)[index])
        move, sigma = _cost(point) - level, float(limits.sigma[index])

        is_guard = metric != self._policy.metric_of(pair.head)
        of_head = max(point.error or 0, drift(pair, metric) / math.sqrt(2) if is_guard else 0)
        largest = baseline.largest_noise(head, np.array(len(attempts) > 1))[index]
        if is_guard:  # `decide` adds the threshold.
            largest -= limits.tolerance[index]
        largest = max(largest, SIGMAS * of_head)
        doubt = _NOISY_HISTORY
        if move > limits.tolerance[index]:
            doubt = RUN_AGAIN if len(attempts) == 1 else doubt
            doubt = _GAIN_LOST if baseline.doubtful_gain[index] else doubt
        if _was_disturbed(point, column.usual_reference):
            largest, doubt = largest + math.log(NEIGHBOUR), DISTURBED
        has_two_levels = alternates([_cost(earlier) for earlier in points[-NOISE_RUNS:]])

        at_level = points[-min(column.runs_at_level, LEVEL_RUNS) :]
        usual_level, remark = statistics.median_low(map(_cost, points[-LEVEL_RUNS:])), None
        if level != baseline.level[index]:
            at_level = [min(reversed(points), key=lambda earlier: abs(_cost(earlier) - level))]
        if baseline.is_above_settled(head)[index]:
            remark = above_settled(at_level[0])
        elif level - usual_level > limits.lasting[index]:
            began = f"began on {at_level[0].date:%Y-%m-%d}, before head"
            remark = Note("already_slower", f"held against the slower level that {began}")
        first, last = (f"{at_level[end].date:%Y-%m-%d}" for end in (0, -1))
        details = [Note("against_runs", f"against the runs of {first} to {last}")]
        if _cost(points[-1]) - level > limits.lasting[index]:
            details.append(_OLDER_THAN_HEAD)
        sign = -1 if metric.higher_is_better else 1
        raw_level = statistics.median(earlier.raw for earlier in at_level)
        error = math.hypot(max(sigma, of_head), sigma / math.sqrt(len(at_level)))
        return Evidence(
            metric,
            raw_level if point.against_floor else math.exp(sign * level),
            point.raw,
            (InterimTest(Estimate(sign * move, error, min(len(points), NOISE_RUNS) - 1)),),
            _BY_HISTORY,
            noise=Noise(math.exp(min(largest, _LARGEST_LOG)), math.exp(limits.usual[index])),
            cannot_pass=has_two_levels,
            against_floor=point.against_floor,
            threshold_percent=widened_percent(limits.usual[index], metric),
            doubt=_ALTERNATES if has_two_levels else doubt,
            caveat=remark,
            details=tuple(details),
        )


def _was_disturbed(point: Point, usual_reference: float | None) -> bool:
    usual, own = usual_reference, point.reference_seconds
    return bool(usual and own and own > usual) and one_was_disturbed([usual, own])


def _cost(point: Point) -> float:
    return math.log(point.metric.cost(point.value))
