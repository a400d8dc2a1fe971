"""Another tool's nightly runs of unchanged code, with heavy-tailed noise that differs by row."""

import math
from datetime import UTC, datetime, timedelta

import numpy as np

from sycl_bench.model import Measurement, Row, RowId, Run, metrics

START = datetime(2025, 1, 1, tzinfo=UTC)
LEAST_SCALE, MOST_SCALE = 0.001, 0.02
FREEDOM = 4
"""Each row's noise is Student's t, with a scale that is log-uniform between those two."""


def nights(count: int, rows: int, seed: int = 0) -> list[Run]:
    rng = np.random.default_rng(seed)
    scales = np.exp(rng.uniform(math.log(LEAST_SCALE), math.log(MOST_SCALE), rows))
    seconds = 1e-5 * np.exp(scales * rng.standard_t(FREEDOM, (count, rows)))
    return [
        Run(
            tuple(_row(index, value) for index, value in enumerate(values)),
            tool="simulated",
            date=START + timedelta(days=day),
            commit="unchanged",
        )
        for day, values in enumerate(seconds.tolist())
    ]


def _row(index: int, seconds: float) -> Row:
    row_id = RowId.of_benchmark(f"SubmitKernel {index}")
    return Row(row_id, metrics.TIME, {metrics.TIME: Measurement(seconds)})
