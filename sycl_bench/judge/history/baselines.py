"""The level and the noise of each row of a suite, found by gating its runs one after another.

Each run is judged on the runs before it alone, as its own gate was. So a step that failed then is
the baseline now, whatever came later, and a step that has not failed yet is still to be reported.

Figures are costs: logarithms, turned so that higher is worse. Arrays have a column for each row.
The numbers were chosen on the first halves of the histories in docs/calibration.md.
"""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sycl_bench.judge.stats.ratios import ALPHA, critical_value
from sycl_bench.judge.tuning import (
    CREEP_THRESHOLDS,
    FEWEST_RUNS,
    LEVEL_RUNS,
    NOISE_RUNS,
    SIGMAS,
    SPIKE_THRESHOLDS,
)

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Flags = NDArray[np.bool_]

MARGIN = 1.5
"""How far a new outlier may pass those seen so far. On Kokkos, 1 nearly doubled the false alarms,
and 2 gained little."""
WIDEST = math.log(1.3)
"""Noise widens a default threshold this far. On Kokkos, 40% passed more planted slowdowns."""
RECURRING, NIGHTLY_OUTLIERS = 0.97, 3
"""Where most runs have an outlier, it also widens to the row's own recurring ones: this quantile of
its residuals, up to this many times the worst residual of a typical run. Without that, only 78% of
Kokkos's unchanged commits passed by their second attempt."""

_GAP_PER_SIGMA = math.sqrt(2) * NormalDist().inv_cdf(0.75)
"""The median difference between two normal draws."""
_STUDENTS_SIGMAS = np.array(
    [critical_value(max(n - 1, 1), 2 * NormalDist().cdf(-SIGMAS)) for n in range(NOISE_RUNS + 1)]
)
"""`SIGMAS`, for a deviation that is estimated from n runs."""
_AGES = np.arange(NOISE_RUNS)[::-1, np.newaxis]


@dataclass(frozen=True)
class Settings:
    """What the metric and the user say of each row."""

    default: Floats
    chosen: Floats
    """The user's threshold, or NaN."""
    accepted: Floats
    allowance: Floats
    """How far one figure may move between two runs."""
    unseen: Floats
    """The outlier that a history of under `LEVEL_RUNS` runs may not have shown yet."""
    unknown: Floats
    """The same for one of under `FEWEST_RUNS`, which shows no noise at all."""
    are_guards: bool


@dataclass(frozen=True)
class Limits:
    sigma: Floats
    bound: Floats
    """How far the row may move by itself."""
    usual: Floats
    """The default threshold that its noise calls for."""
    tolerance: Floats
    """The threshold in force."""
    steady: Floats
    """The move that fails in three runs in a row. The row's rare outliers do not widen it, since
    they may be this same regression, which was reverted."""
    lasting: Floats
    once: Floats
    """The moves that fail when they are seen in two attempts, and when they are seen once."""
    sudden_gain: Floats
    """A single run that is this much faster is no known outlier."""
    never_varied: Flags


@dataclass(frozen=True)
class Baseline:
    """What the next run of each row is held against."""

    limits: Limits
    level: Floats
    former: Floats
    """While a step is so recent that it may have been an outlier: the level before it. Else NaN."""
    settled: Floats
    """The lowest level since the row last failed."""
    previous: Floats
    """The lower of the last two runs."""
    accepted: Floats

    def undoes_step(self, costs: Floats) -> Flags:
        step = self.level - self.former
        near = np.minimum(self.limits.tolerance, abs(step) / 2)
        return np.less_equal(np.sign(step) * (costs - self.former), near)

    def is_above_settled(self, costs: Floats) -> Flags:
        """Whether the level holds an accepted regression, or has crept up too far. A rise within
        the noise could never fail, and would leave every later gate undecided."""
        tolerance = self.limits.tolerance
        too_far = np.maximum(CREEP_THRESHOLDS * tolerance, self.limits.lasting)
        has_crept = np.minimum(costs, self.previous) - self.settled > too_far
        return (self.level - self.settled > tolerance) & (has_crept | (self.accepted > 0))

    def reference(self, costs: Floats) -> Floats:
        """The level that `costs` are compared with."""
        level = np.where(self.undoes_step(costs), np.fmin(self.former, self.level), self.level)
        return np.where(self.is_above_settled(costs), self.settled, level)

    @property
    def doubtful_gain(self) -> Floats:
        """What a single fast run has taken off the level. To lose that is no proof of anything."""
        return np.where(self.limits.never_varied, 0, np.fmax(self.former - self.level, 0))

    def largest_noise(self, costs: Floats, is_retry: Flags) -> Floats:
        """A move must be seen in two attempts, or else in three runs in a row, since a machine's
        trouble may last for two. Only one that is larger than any outlier fails at once."""
        limits = self.limits
        steady = np.minimum(limits.steady, limits.lasting)
        is_steady = self.previous - self.reference(costs) > steady
        brief = np.where(is_retry, limits.lasting, limits.once)
        return np.where(is_steady, steady, brief) + self.doubtful_gain


class Replay:
    """Takes a suite's runs, oldest first."""

    def __init__(self, settings: Settings) -> None:
        rows = len(settings.default)
        self._settings = settings
        self._costs, self._residuals = np.zeros((2, NOISE_RUNS, rows))
        self._count = np.zeros(rows, np.int64)
        self.runs_at_level, self._former_runs = np.zeros((2, rows), np.int64)
        self._former, self._settled, self._former_settled = np.full((3, rows), np.nan)
        self._lasting = np.full(rows, np.inf)

    def add(self, costs: Floats, is_retry: Flags) -> None:
        """`costs` are NaN for the rows that the run lacks."""
        baseline, last = self.baseline(), self._costs[-1].copy()
        limits, is_known = baseline.limits, self._count > 0
        # The gate on a second attempt did not take the first for a sample of the row's noise.
        lasting = np.where(is_retry, np.minimum(limits.lasting, self._lasting), limits.lasting)
        np.copyto(self._lasting, lasting, where=np.isfinite(costs))
        baseline = replace(baseline, limits=replace(limits, lasting=lasting))
        judged = np.where(is_known, np.where(is_retry, np.minimum(costs, last), costs), np.nan)
        move = judged - baseline.reference(judged)
        fails = move > np.maximum(baseline.largest_noise(judged, is_retry), baseline.accepted)
        # A failed gate showed all its slow rows, so none of them is reported a second time.
        rose = fails.any() & (move > np.maximum(limits.tolerance / 2, baseline.accepted))
        is_undone = baseline.undoes_step(judged) & ~fails

        gain = np.where(is_known & ~is_undone, baseline.level - costs, np.nan)
        least_gain = np.maximum(limits.bound, self._settings.default)
        fell_twice = np.minimum(gain, baseline.level - last) > least_gain
        fell = fell_twice | (gain > limits.sudden_gain)
        jump = judged - baseline.level
        has_crept = rose & baseline.is_above_settled(judged) & (jump <= limits.tolerance)
        self._settled[has_crept] = np.nan
        is_step = (rose & ~is_undone & ~has_crept) | fell

        were_slow = self._costs[:-FEWEST_RUNS:-1] - baseline.level > jump / 2
        slow_runs = np.maximum(1 + were_slow.cumprod(axis=0).sum(axis=0), 1 + is_retry)
        self._push(costs)
        self._former_runs += np.isfinite(costs)
        self.runs_at_level += np.isfinite(costs)
        for flags, runs, settled, former in (
            (is_undone, self._former_runs.copy(), self._former_settled.copy(), np.nan),
            (is_step, np.where(fell, 1 + fell_twice, slow_runs), np.nan, baseline.level),
        ):
            np.copyto(self._former_runs, self.runs_at_level, where=flags)
            np.copyto(self._former_settled, self._settled, where=flags)
            np.copyto(self.runs_at_level, runs, where=flags)
            np.copyto(self._settled, settled, where=flags)
            np.copyto(self._former, former, where=flags)

        level, is_firm = self._level(), self.runs_at_level >= FEWEST_RUNS
        self._former[is_firm | ((self.runs_at_level > 1) & (level < self._former))] = np.nan
        is_settled = is_firm | (baseline.accepted > 0)  # Or else a rise could be accepted twice.
        np.fmin(self._settled, level, out=self._settled, where=is_settled)

    def baseline(self) -> Baseline:
        previous, accepted = self._costs[-2:].min(axis=0), self._settings.accepted
        former, settled = self._former.copy(), self._settled.copy()
        return Baseline(self._limits(), self._level(), former, settled, previous, accepted)

    def _level(self) -> Floats:
        return _quantile(self._costs[-LEVEL_RUNS:], self.runs_at_level, 0.5)

    def _push(self, costs: Floats) -> None:
        """Residuals are from a running median, which follows a step and ignores a short move."""
        held, reach = np.isfinite(costs), FEWEST_RUNS
        np.copyto(self._costs, costs, where=held & (self._count == 0))
        np.copyto(self._costs, np.vstack([self._costs[1:], costs]), where=held)
        np.copyto(self._residuals, np.roll(self._residuals, -1, axis=0), where=held)
        self._count = np.minimum(self._count + held, NOISE_RUNS)
        latest = self._costs[[*range(-2 * reach - 1, 0), *[-1] * reach]]
        medians = np.sort(sliding_window_view(latest, 2 * reach + 1, axis=0))[..., reach]
        self._residuals[-reach - 1 :] = self._costs[-reach - 1 :] - medians

    def _limits(self) -> Limits:
        given, count = self._settings, self._count
        residuals = self._residuals[-max(count.max(), 1) :]
        # From neighbouring runs, so that steps, drift and outliers add nothing.
        sigma = _quantile(abs(np.diff(self._costs, axis=0)), count - 1, 0.5) / _GAP_PER_SIGMA
        sigma[count < FEWEST_RUNS] = 0
        spread = np.minimum(SIGMAS * sigma, MARGIN * np.ptp(self._costs, axis=0))
        seen = MARGIN * _quantile(abs(residuals), count, 1 - ALPHA)
        cautious = np.minimum(_STUDENTS_SIGMAS[count] * sigma, given.allowance)
        bound = np.max([seen, SIGMAS * sigma, cautious], axis=0)

        # Outliers that hit one row or another in most runs must not hold a gate up.
        outliers = (residuals * (residuals > np.maximum(bound, given.default))).max(axis=1)
        common = min(_median_low(outliers), WIDEST)
        of_suite = np.maximum(np.minimum(MARGIN * outliers.max(), given.allowance), common)
        recurring = MARGIN * _quantile(abs(residuals), count, RECURRING)
        nightly = _median_low(residuals.max(axis=1))
        usual = np.max(
            [
                np.minimum(spread, WIDEST),
                np.minimum(recurring, NIGHTLY_OUTLIERS * nightly),
                of_suite,
            ],
            axis=0,
        )

        tolerance = np.where(np.isnan(given.chosen), np.maximum(usual, given.default), given.chosen)
        # A young row may be one of the suite's noisy ones, and not have shown it yet.
        young = MARGIN * nightly * (count < LEVEL_RUNS)
        steady = np.max([SIGMAS * sigma, cautious, tolerance, young], axis=0)
        lasting = np.maximum(steady, bound)
        unseen = np.where(count < FEWEST_RUNS, given.unknown, given.unseen * (count < LEVEL_RUNS))
        least = np.max([lasting, unseen, SPIKE_THRESHOLDS * given.default], axis=0)
        once = np.maximum(least, MARGIN * residuals.max())
        if given.are_guards:  # A guard is never undecided, and fails only when clearly past.
            steady = lasting = once = tolerance + bound
        sudden_gain = np.maximum(least, -MARGIN * residuals.min())
        never_varied = (count >= FEWEST_RUNS) & (sigma == 0) & ~residuals.any(axis=0)
        return Limits(
            sigma, bound, usual, tolerance, steady, lasting, once, sudden_gain, never_varied
        )


def _quantile(values: Floats, counts: Counts, share: float) -> Floats:
    """Of the last `counts` values in each column, rounded down to one of them. 0 for none."""
    ordered = np.sort(np.where(_AGES[-len(values) :] < counts, values, np.inf), axis=0)
    places = (share * (np.clip(counts, 1, len(values)) - 1)).astype(int)
    return np.where(counts > 0, ordered[places, np.arange(len(counts))], 0)


def _median_low(values: Floats) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])
