"""How long the suite measures, from pytest-benchmark's options for its own timing loop.

It reads the private `config._benchmarksession`, which alone says whether benchmarks are disabled.
"""

import math
import os
import shlex
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace

import pytest

from sycl_bench.judge.stats.ratios import critical_value
from sycl_bench.results import Row, Run
from sycl_bench.suite.run import Plan

_FOR_PYTHON_LOOPS = (
    *("min-time", "timer", "calibration-precision", "warmup", "warmup-iterations", "disable-gc"),
    *("cprofile", "cprofile-loops", "cprofile-top", "cprofile-dump"),
)
_FEWEST_PROCESSES = 2
"""An interval needs two."""
_FEWEST_FOR_PRECISION = 5
"""Fewer processes may agree by chance."""


@dataclass(frozen=True)
class SessionPlan(Plan):
    min_rounds: int = 0
    max_seconds: float | None = None
    precision: float | None = None
    confidence: float = 0.99

    @property
    def rounds_in_a_process(self) -> int:
        return max(super().rounds_in_a_process, math.ceil(self.min_rounds / self.most_processes))

    def is_enough(self, processes: int, seconds: float, so_far: Callable[[], Run]) -> bool:
        """As in pytest-benchmark, the minimum of rounds wins over the time and the precision."""
        if processes < _FEWEST_PROCESSES or processes * self.rounds_in_a_process < self.min_rounds:
            return False
        if self.max_seconds is not None and seconds > self.max_seconds:
            return True
        if self.precision is None:
            return super().is_enough(processes, seconds, so_far)
        return processes >= _FEWEST_FOR_PRECISION and all(
            self._margin(row) <= self.precision for row in so_far().rows
        )

    def _margin(self, row: Row) -> float:
        """The mean's relative margin of error. Only different processes are independent samples."""
        means = [statistics.fmean(samples) for samples in row.samples() if samples]
        if len(means) < _FEWEST_PROCESSES:  # a case that runs once
            return 0
        error = statistics.stdev(means) / math.sqrt(len(means)) / statistics.fmean(means)
        return critical_value(len(means) - 1, 1 - self.confidence) * error


def plan_for(config: pytest.Config, plan: Plan, rows: int) -> Plan:
    if is_smoke_test(config):
        return replace(plan, processes=1, rounds=1)
    given, option = _given_options(config), config.option
    return SessionPlan(
        **vars(plan),
        min_rounds=option.benchmark_min_rounds if "min-rounds" in given else 0,
        max_seconds=float(option.benchmark_max_time) * rows if "max-time" in given else None,
        precision=config.getoption("--benchmark-precision", None),
        confidence=config.getoption("--benchmark-confidence", SessionPlan.confidence),
    )


def is_smoke_test(config: pytest.Config) -> bool:
    """Whether nothing uses the figures: benchmarks are disabled, as under xdist, with no gate."""
    disabled = config._benchmarksession.disabled  # type: ignore[attr-defined]
    return bool(disabled) and config.getoption("--sycl-gate") is None


def ignored_options(config: pytest.Config) -> list[str]:
    given = _given_options(config)
    return [f"--benchmark-{name}" for name in _FOR_PYTHON_LOOPS if name in given]


def _given_options(config: pytest.Config) -> set[str]:
    """The `--benchmark-*` options that the user set. pytest-benchmark's defaults do not apply."""
    words = [
        *config.getini("addopts"),
        *shlex.split(os.environ.get("PYTEST_ADDOPTS", "")),
        *config.invocation_params.args,
    ]
    names = (word.partition("=")[0] for word in words if word.startswith("--benchmark-"))
    return {name.removeprefix("--benchmark-") for name in names}
