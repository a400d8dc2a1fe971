"""Rows that took turns, so that each process gives one ratio with the machine's drift cancelled."""

from dataclasses import replace

from sycl_bench.judge.estimators.recorded import by_recorded_figures
from sycl_bench.judge.evidence import Estimator, Evidence
from sycl_bench.judge.matching import Pair
from sycl_bench.model import Metric, Reason, Why
from sycl_bench.model.metrics import SECONDS, SMALLEST
from sycl_bench.stats.outliers import without_outliers
from sycl_bench.stats.ratios import log_ratios, mean_of
from sycl_bench.stats.sequential import Look, looks

SCHEDULER_THRESHOLD_PERCENT = 5.0
"""The cost of a scheduler row differs more from process to process."""
_COMMANDS_ERROR_SHARE = 0.2
"""Commands vary by far more than the threshold, which therefore stops none of the false alarms."""


def by_turns(pair: Pair, metric: Metric) -> Evidence:
    """For a number of processes that was fixed beforehand."""
    if not (logs := _logs(pair, metric)):
        return by_recorded_figures(pair, metric)
    doubt = Reason(Why.TOO_WIDE if len(logs) > 1 else Why.ONE_PROCESS)
    return Evidence(metric, *pair.values(metric), (Look(mean_of(logs)),), doubt=doubt)


def by_arriving_turns(final: bool) -> Estimator:
    """For pairs of processes that are added until the verdict is clear, or until a `final` look."""

    def estimate(pair: Pair, metric: Metric) -> Evidence:
        evidence = Evidence(metric, *pair.values(metric), looks(_logs(pair, metric), final))
        if pair.is_scheduled:
            return replace(evidence, threshold_percent=SCHEDULER_THRESHOLD_PERCENT)
        return evidence

    return estimate


def by_arriving_commands(final: bool) -> Estimator:
    """The same for whole runs of two commands, between which the machine may change its speed."""

    def estimate(pair: Pair, metric: Metric) -> Evidence:
        base, head = pair.values(metric)
        if metric.unit == SECONDS and (base < SMALLEST) != (head < SMALLEST):
            return by_recorded_figures(pair, metric)  # which finds no figure to compare with
        evidence, logs = by_arriving_turns(final)(pair, metric), _logs(pair, metric)
        steadied = (
            replace(
                look,
                estimate=mean_of(without_outliers(logs[: look.pairs])),
                alpha=look.alpha * _COMMANDS_ERROR_SHARE,
            )
            for look in evidence.looks
        )
        return replace(evidence, looks=tuple(steadied))

    return estimate


def _logs(pair: Pair, metric: Metric) -> list[float]:
    return log_ratios(pair.head.samples(metric), pair.base.samples(metric))
