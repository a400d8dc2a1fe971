"""Rows from made-up samples, for the benchmarks that need no device."""

import statistics
from itertools import chain

from sycl_bench.model import Measurement, Params, Route, Row, RowId, Samples, metrics


def sampled(samples: Samples) -> Measurement:
    return Measurement(statistics.median(chain(*samples)), samples)


def timed_row(params: Params, samples: Samples, route: Route | None) -> Row:
    measurements = dict.fromkeys((metrics.TIME, metrics.COMPLETION), sampled(samples))
    return Row(RowId.of_case(params), metrics.TIME, measurements, route, pinned=True)
