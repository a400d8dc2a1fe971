"""Head against the earlier runs of its row, and against the noise of the whole suite.

One run cannot tell a regression from an outlier. So a row is slower at once only if it moved
further than the largest outlier of any row in the history. A smaller move must be seen again: in
a second attempt, or else in three runs in a row, since a machine's trouble may last for two.

All figures here are costs: logarithms, turned so that higher is worse.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from sycl_bench.judge.estimators.floor_ratios import NEIGHBOUR, drift, one_was_disturbed
from sycl_bench.judge.estimators.separate_runs import (
    ANOTHER_ATTEMPT,
    ATTEMPTS_DISAGREE,
    allowance,
    by_separate_runs,
    deciding_attempt,
)
from sycl_bench.judge.evidence import DISTURBED, Evidence, Noise
from sycl_bench.judge.history.series import Point
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.policy import Policy
from sycl_bench.judge.sides import is_attempt
from sycl_bench.judge.stats.ratios import ALPHA, Estimate, critical_value
from sycl_bench.judge.stats.sequential import InterimTest
from sycl_bench.judge.tuning import ALLOWANCE_PERCENT, FEWEST_RUNS, SIGMAS
from sycl_bench.results import Metric, Note, RowId
from sycl_bench.results.metrics import SECONDS, SMALLEST

# "Kokkos" is the first half of that project's history in docs/calibration.md.
NOISE_RUNS = 60
"""The noise is taken from this many runs: enough for a 95th percentile with three runs past it."""
LEVEL_RUNS = 15
"""The baseline is the median of this many runs. On Kokkos, 10 gave more false alarms."""
MARGIN = 1.5
"""How far a new outlier may pass those seen so far. On Kokkos, 1 nearly doubled the false alarms,
and 2 gained little."""
WIDEST_PERCENT = 40.0
"""Noise never widens a default threshold past this. On Kokkos, 35 left more gates undecided after
a second attempt, and 45 gained nothing."""

_GAP_PER_SIGMA = math.sqrt(2) * statistics.NormalDist().inv_cdf(0.75)
"""The median difference between two normal draws."""
_WIDEST = math.log1p(WIDEST_PERCENT / 100)
_LARGEST_LOG = 100
"""Keeps `math.exp` finite."""

_BY_HISTORY = Note(
    "by_history",
    "base is the median of each row's latest runs, and an interval is where one more run would "
    "fall. A row fails if it stays slow, or is slower than any outlier in the history",
    standing=True,
)
_RUN_AGAIN = Note(
    "run_again", "one run cannot tell a move of this size from noise", ANOTHER_ATTEMPT
)
_NOISY_HISTORY = Note(
    "noisy_history",
    "its runs vary too much to show a slowdown past the threshold, or to rule one out",
    "a longer or calmer history, or a wider --threshold",
)
_ALTERNATES = Note(
    "alternates",
    "its runs alternate between two levels, as if two setups shared one name",
    "a history of one setup: keep the runs of each in a folder of their own",
)
_OLDER_THAN_HEAD = Note(
    "older_than_head", "the history's last run was slow too, so the cause may be older than head"
)


class RecentRuns:
    """The recent runs of one metric of one row, oldest first, and the noise that they show."""

    def __init__(self, points: Sequence[Point]) -> None:
        points = [point for point in points if point.value >= SMALLEST][-NOISE_RUNS:]
        references = [point.reference_seconds for point in points if point.reference_seconds]
        self._usual_reference = statistics.median_low(references) if references else None
        self.points = [point for point in points if not self.was_disturbed(point)]
        self.costs = [_cost(point) for point in self.points]

    def was_disturbed(self, point: Point) -> bool:
        usual, own = self._usual_reference, point.reference_seconds
        return bool(usual and own and own > usual) and one_was_disturbed([usual, own])

    @cached_property
    def sigma(self) -> float:
        """From neighbouring runs, so that steps, drift and outliers add nothing."""
        return statistics.median_low(abs(b - a) for a, b in pairwise(self.costs)) / _GAP_PER_SIGMA

    @cached_property
    def residuals(self) -> list[float]:
        """From a running median, which follows a step and ignores a move that comes back."""
        reach = FEWEST_RUNS
        padded = [self.costs[0]] * reach + self.costs + [self.costs[-1]] * reach
        windows = (padded[start : start + 2 * reach + 1] for start in range(len(self.costs)))
        return [window[reach] - sorted(window)[reach] for window in windows]

    @cached_property
    def usual(self) -> float:
        """How far this row has moved by itself, but for rare outliers."""
        sizes = sorted(map(abs, self.residuals))
        percentile = sizes[int((1 - ALPHA) * (len(sizes) - 1))]
        seen = max(self.costs) - min(self.costs)
        return max(min(SIGMAS * self.sigma, MARGIN * seen), MARGIN * percentile)

    @cached_property
    def bound(self) -> float:
        """How far it may move. A few runs may understate that, which Student's t allows for."""
        chance = 2 * statistics.NormalDist().cdf(-SIGMAS)
        cautious = critical_value(len(self.costs) - 1, chance) * self.sigma
        cautious = min(cautious, allowance(self.points[-1].metric))
        return max(self.usual, SIGMAS * self.sigma, cautious)


@dataclass(frozen=True)
class _Suite:
    """What the rows show together."""

    largest: float
    """A bound on the outliers of all rows."""
    usual: float
    """Outliers up to this size are too common in this suite to hold a gate up."""

    @classmethod
    def of(cls, pasts: Sequence[RecentRuns], metric: Metric) -> "_Suite":
        least = math.log1p(metric.threshold_percent / 100)
        by_run: dict[int, float] = defaultdict(float)
        for past in pasts:
            for age, residual in enumerate(reversed(past.residuals)):
                by_run[age] = max(by_run[age], residual * (residual > max(past.bound, least)))
        outliers = list(by_run.values()) or [0]
        worst = MARGIN * max(outliers)
        # Where most runs have an outlier in some row, two attempts will often share one.
        common = MARGIN * statistics.median_low(outliers)
        largest = MARGIN * max((max(past.residuals) for past in pasts), default=0)
        return cls(largest, max(min(worst, allowance(metric)), common))


@dataclass(frozen=True)
class _Limits:
    """How far one row must move to fail: in one run, or in repeated runs."""

    once: float
    lasting: float

    def are_passed(self, moves: Sequence[float], is_retry: bool) -> bool:
        """Whether the last of `moves` fails. `is_retry` if the one before is of the same commit."""
        if is_retry:
            return min(moves[-2:]) > self.lasting
        recent = moves[-FEWEST_RUNS:]
        is_lasting = len(recent) == FEWEST_RUNS and min(recent) > self.lasting
        return is_lasting or moves[-1] > self.once


class ByHistory:
    """An estimator from the earlier points of each base row, for `rows` rows judged together."""

    def __init__(
        self, points: Mapping[tuple[RowId, Metric], Sequence[Point]], policy: Policy, rows: int
    ) -> None:
        pasts = {key: RecentRuns(found) for key, found in points.items()}
        self._pasts = {key: p for key, p in pasts.items() if len(p.costs) >= FEWEST_RUNS}
        self._policy, self._rows = policy, rows
        self._suites: dict[Metric, _Suite] = {}

    def __call__(self, pair: Pair, metric: Metric) -> Evidence:
        past = self._pasts.get((pair.base.id, metric))
        attempts = [Point.of(reading, metric) for reading in pair.holding(metric)[1]]
        attempts = [point for point in attempts if point.unit == attempts[-1].unit]
        was_zero = metric.unit != SECONDS and pair.values(metric)[0] < SMALLEST
        has_zero = was_zero or any(point.value < SMALLEST for point in attempts)
        if past and not has_zero and attempts[-1].unit == past.points[-1].unit:
            return self._evidence(pair, metric, past, attempts)
        evidence = by_separate_runs(pair, metric, self._rows)
        if evidence.noise is None or not (usual := min(self._suite(metric).usual, _WIDEST)):
            return evidence
        noise = replace(evidence.noise, usual=math.exp(usual))
        return replace(evidence, noise=noise, threshold_percent=_percent(usual))

    def _suite(self, metric: Metric) -> _Suite:
        """Rows of any unit share a machine's troubles, but a mean has noise of its own."""
        if metric not in self._suites:
            pasts = [
                past
                for (_, other), past in self._pasts.items()
                if other == metric or not (other.is_mean or metric.is_mean)
            ]
            self._suites[metric] = _Suite.of(pasts, metric)
        return self._suites[metric]

    def _limits(self, past: RecentRuns, metric: Metric, tolerance: float, runs: int) -> _Limits:
        """With `runs` earlier runs. Too few may lack an outlier, so the allowance applies too."""
        lasting = max(past.bound, tolerance)
        unseen = allowance(metric, self._rows) if runs < LEVEL_RUNS else 0
        return _Limits(max(lasting, self._suite(metric).largest, unseen), lasting)

    def _evidence(
        self, pair: Pair, metric: Metric, past: RecentRuns, attempts: list[Point]
    ) -> Evidence:
        usual = min(max(past.usual, self._suite(metric).usual), _WIDEST)
        default_percent = max(_percent(usual), metric.threshold_percent)
        percent = self._policy.row_threshold_percent(pair.head.id)
        tolerance = math.log1p((default_percent if percent is None else percent) / 100)
        limits = self._limits(past, metric, tolerance, len(past.costs))
        costs = [_cost(point) for point in attempts]
        before = self._limits(past, metric, tolerance, len(past.costs) - 1)
        runs = self._baseline(past, min(costs[-2:]), before)
        level = statistics.median_low(past.costs[-runs:])
        moves = [cost - level for cost in (*past.costs, *costs)]
        index, remark = deciding_attempt(pair, moves[-len(costs) :], tolerance, limits.once)
        point, move = attempts[index], costs[index] - level

        is_guard = metric != self._policy.metric_of(pair.head)
        is_confirmed = is_guard or limits.are_passed(moves, is_retry=len(costs) > 1)
        of_head = max(point.error or 0, drift(pair, metric) / math.sqrt(2) if is_guard else 0)
        largest = max(past.bound if is_confirmed else limits.once, SIGMAS * of_head)
        is_first = len(costs) == 1 and move > tolerance
        doubt = _RUN_AGAIN if is_first else _NOISY_HISTORY
        if past.was_disturbed(point):
            largest, doubt = largest + math.log(NEIGHBOUR), DISTURBED
        if remark == ATTEMPTS_DISAGREE:
            largest, doubt, remark = math.inf, remark, None
        has_two_levels = alternates(past.costs)

        first, last = (f"{past.points[end].date:%Y-%m-%d}" for end in (-runs, -1))
        if level - statistics.median_low(past.costs[-LEVEL_RUNS:]) > limits.lasting:
            remark = Note(
                "already_slower",
                f"held against the slower level that began on {first}, before head",
            )
        details = [Note("against_runs", f"against the runs of {first} to {last}")]
        if past.costs[-1] - level > limits.lasting:
            details.append(_OLDER_THAN_HEAD)
        sign = -1 if metric.higher_is_better else 1
        raw_level = statistics.median(earlier.raw for earlier in past.points[-runs:])
        error = math.hypot(max(past.sigma, of_head), past.sigma / math.sqrt(runs))
        return Evidence(
            metric,
            raw_level if point.against_floor else math.exp(sign * level),
            point.raw,
            (InterimTest(Estimate(sign * move, error, len(past.costs) - 1)),),
            _BY_HISTORY,
            noise=Noise(math.exp(min(largest, _LARGEST_LOG)), math.exp(usual)),
            cannot_pass=has_two_levels,
            against_floor=point.against_floor,
            threshold_percent=default_percent,
            doubt=_ALTERNATES if has_two_levels else doubt,
            caveat=remark,
            details=tuple(details),
        )

    def _baseline(self, past: RecentRuns, head: float, limits: _Limits) -> int:
        """How many of the last runs give the level.

        A recent slowdown starts a new baseline only if a gate on it would have failed. Until then
        head is held against the old level, so that every lasting step is reported. A speed-up
        starts one once it is seen twice.
        """
        count = len(past.costs)
        runs = min(count, LEVEL_RUNS)
        while True:
            level = statistics.median_low(past.costs[-runs:])
            is_slower = past.costs[-1] > level
            moves = [cost - level if is_slower else level - cost for cost in past.costs]
            least = limits.lasting if is_slower else past.bound
            since = next(back for back, move in enumerate(reversed(moves)) if move <= least / 2)
            if not is_slower:
                is_step = any(min(both) > least for both in pairwise(moves[count - since :]))
            elif since < FEWEST_RUNS and head - level <= least:
                is_step = False  # Head is back at the old level.
            else:
                places = range(count - since, count)
                is_step = any(self._would_fail(past, moves[: p + 1], limits) for p in places)
            if not is_step:
                return runs
            runs = since

    def _would_fail(self, past: RecentRuns, moves: Sequence[float], limits: _Limits) -> bool:
        earlier, later = (point.run for point in past.points[len(moves) - 2 : len(moves)])
        return limits.are_passed(moves, is_attempt(earlier, later, self._policy.same_machine))


def alternates(costs: Sequence[float]) -> bool:
    """Whether the runs switch between two clear levels more often than chance would make them.

    That is two setups under one name, such as two builds. Noise that has two levels switches at
    every second run at most.
    """
    costs = costs[-NOISE_RUNS:]
    if len(costs) < 2 * FEWEST_RUNS:
        return False
    ordered = sorted(costs)
    places = range(len(costs) // 3, len(costs) - len(costs) // 3 + 1)
    cut = max(places, key=lambda place: ordered[place] - ordered[place - 1])
    levels = ordered[:cut], ordered[cut:]
    spread = max(statistics.median(abs(c - part[len(part) // 2]) for c in part) for part in levels)
    least_gap = max(2 * SIGMAS * spread, math.log1p(ALLOWANCE_PERCENT / 100))
    switches = sum((a < ordered[cut]) != (b < ordered[cut]) for a, b in pairwise(costs))
    return ordered[cut] - ordered[cut - 1] > least_gap and 3 * switches >= 2 * len(costs)


def _cost(point: Point) -> float:
    return math.log(point.metric.cost(point.value))


def _percent(cost: float) -> float:
    """Rounded up to a tenth, as it is shown."""
    return math.ceil(1000 * math.expm1(cost) - 1e-9) / 10
