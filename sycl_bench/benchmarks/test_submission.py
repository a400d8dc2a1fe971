"""Each case as a pytest-benchmark benchmark, in seconds per submission."""

from itertools import chain
from typing import Any

import pytest

from sycl_bench.results import Run
from sycl_bench.results.formats.writer import extra_info
from sycl_bench.suite.cases.case import PlannedRow


class NativeClock:
    """A timer that moves only by what the C++ loop measured, so Python's own time is left out."""

    __name__ = "native_clock"
    seconds = 0.0

    def __call__(self) -> float:
        return self.seconds

    def advance(self, seconds: float) -> None:
        self.seconds += seconds


CLOCK = NativeClock()


@pytest.mark.benchmark(timer=CLOCK)
def test_submit(benchmark: Any, case: PlannedRow, measured: Run) -> None:
    for failure in measured.failures:
        if failure.id == case.id:
            pytest.fail(f"{failure.status}: {failure.message}", pytrace=False)
    row = next((row for row in measured.rows if row.id == case.id), None)
    if row is None:
        reasons = (skip.message for skip in measured.skipped if skip.id == case.id)
        pytest.skip(next(reasons, "interrupted before it was measured"))

    benchmark.name = benchmark.fullname = row.name
    benchmark.param = row.name.partition("[")[2].removesuffix("]")
    benchmark.group, benchmark.params = row.id.family, dict(row.params)
    benchmark.extra_info.update(extra_info(row))
    samples = list(chain(*row.samples()))
    remaining = iter(samples)
    benchmark.pedantic(lambda: CLOCK.advance(next(remaining, 0)), rounds=len(samples), iterations=1)
