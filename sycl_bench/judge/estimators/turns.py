"""Rows that took turns, so that each process gives one ratio with the machine's drift cancelled."""

from dataclasses import replace

from sycl_bench.judge.estimators.separate_runs import by_recorded_figures
from sycl_bench.judge.evidence import ONE_PROCESS, TOO_WIDE, Estimator, Evidence
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.stats.ratios import log_ratios, mean_of, trimmed_mean_of, without_outliers
from sycl_bench.judge.stats.sequential import InterimTest, Schedule, early_alarm
from sycl_bench.results import Metric
from sycl_bench.results.metrics import LONG_MEAN, MEANS, SECONDS, SMALLEST, TIME
from sycl_bench.results.unit_names import involves_time

SCHEDULER_THRESHOLD_PERCENT = 5.0
"""The cost of a scheduler row differs more from process to process. Chosen, not fitted."""
STUB_FLOOR_PERCENT = 10.0
"""A stub's floor runs no code of the runtime, and 10% of it is 2 or 3 ns. Chosen, not fitted."""


def by_turns(pair: Pair, metric: Metric) -> Evidence:
    """For a number of processes that was fixed beforehand."""
    if not (logs := _logs(pair, metric)):
        return by_recorded_figures(pair, metric)
    doubt = TOO_WIDE if len(logs) > 1 else ONE_PROCESS
    return Evidence(metric, *pair.values(metric), (InterimTest(mean_of(logs)),), doubt=doubt)


def by_fixed_turns(pair: Pair, metric: Metric) -> Evidence:
    """The same for two runtimes, which get the default thresholds of a live gate."""
    return _with_default_threshold(pair, by_turns(pair, metric))


def by_arriving_turns(schedule: Schedule) -> Estimator:
    """For pairs of processes that are added until the verdict is clear."""

    def estimate(pair: Pair, metric: Metric) -> Evidence:
        # A few processes are outliers, from their layout or a busy moment, and are trimmed. A mean
        # is there to show rare stalls, so it keeps them.
        robust = None if metric in MEANS else trimmed_mean_of
        # Long runs are few, so they are not held to the pairs that the other figures need.
        own = Schedule(final=schedule.final) if metric == LONG_MEAN else schedule
        tests = own.tests(_logs(pair, metric), robust)
        return _early(pair, Evidence(metric, *pair.values(metric), tests))

    return estimate


def by_arriving_commands(schedule: Schedule) -> Estimator:
    """The same for whole runs of two commands, between which the machine may change its speed."""

    def estimate(pair: Pair, metric: Metric) -> Evidence:
        base, head = pair.values(metric)
        if metric.unit == SECONDS and (base < SMALLEST) != (head < SMALLEST):
            return by_recorded_figures(pair, metric)  # which finds no figure to compare with
        tests = schedule.tests(_logs(pair, metric), lambda logs: mean_of(without_outliers(logs)))
        return _early(pair, Evidence(metric, base, head, tests))

    return estimate


def with_layout_error(estimator: Estimator, error: float) -> Estimator:
    """For two builds. Layout moves times and rates, and no other figure that a command reports."""

    def estimate(pair: Pair, metric: Metric) -> Evidence:
        is_timed = involves_time(metric.unit)
        is_case, layout_error = pair.head.id.is_case, error if is_timed else 0
        return replace(
            estimator(pair, metric),
            layout_error=layout_error,
            of_our_loops=is_case,
            counts_may_settle=bool(layout_error) if is_case else metric == TIME,
        )

    return estimate


def _early(pair: Pair, evidence: Evidence) -> Evidence:
    """A pair of a user's programs may take minutes, so one that is far slower fails before the
    first planned test. Our own cases take no time over those pairs, and have odder processes."""
    metric = evidence.metric
    if not (pair.head.id.is_case or any(test.binding for test in evidence.tests)):
        rounds = min(map(len, pair.head.samples(metric)), default=1)
        test = early_alarm(_logs(pair, metric), rounds, metric.higher_is_better)
        if test:
            evidence = replace(evidence, tests=(test,), cannot_pass=True)
    return _with_default_threshold(pair, evidence)


def _with_default_threshold(pair: Pair, evidence: Evidence) -> Evidence:
    if pair.head.id.is_floor and pair.head_run.system.driver.is_stub:
        return replace(evidence, least_threshold_percent=STUB_FLOOR_PERCENT)
    if pair.is_scheduled:
        return replace(evidence, threshold_percent=SCHEDULER_THRESHOLD_PERCENT)
    return evidence


def _logs(pair: Pair, metric: Metric) -> list[float]:
    return log_ratios(pair.head.samples(metric), pair.base.samples(metric))
