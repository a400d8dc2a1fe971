"""What the figures of a threaded row mean, which differs between releases of Google Benchmark.

Release 1.9.0 stopped dividing real, manual and process time by the number of threads. Rates are
computed from one of the times, so they moved too, and 1.9.5 multiplied them by that number. The
figures are not converted, since a `data.js` records no release and must still match its head.
"""

from dataclasses import replace

from sycl_bench.results import Metric, Row, metrics

Release = tuple[int, int, int]
LAST_UNVERSIONED = (1, 8, 3)
"""Later releases write `library_version`."""
CPU_TIME = metrics.statistic("cpu_time", metrics.TIME)

_TIME, _RATE = "meaning of a threaded time", "meaning of a threaded rate"
_DIVIDED = "divided by the threads (Google Benchmark before 1.9)"
_UNDIVIDED = "not divided (Google Benchmark 1.9 or later)"
_LEAST_REAL_PER_CPU = 0.75
"""A thread cannot run for longer than the time that passes. This allows for a coarse CPU clock."""


def with_conventions(row: Row, release: Release | None) -> Row:
    clocks = set(row.name.split("/")) & {"real_time", "manual_time", "process_time"}
    conventions = {}
    if release:
        was_divided = release < (1, 9, 0)
        is_total = release >= (1, 9, 5) or (was_divided and bool(clocks))
        conventions[_TIME] = _DIVIDED if was_divided else _UNDIVIDED
        conventions[_RATE] = "of all threads" if is_total else "of one thread"
    elif clocks <= {"real_time"} and _is_below_cpu_time(row):
        conventions[_TIME] = _DIVIDED

    def dependent(metric: Metric) -> Metric:
        if metric == CPU_TIME and "process_time" not in clocks:
            return metric
        if metric.unit == metrics.SECONDS:
            return replace(metric, depends_on=(_TIME,), left_out="threaded times")
        # The file does not say which of a user's counters are rates.
        return replace(metric, depends_on=(_RATE,), left_out="threaded counters")

    return replace(
        row,
        metric=dependent(row.metric),
        measurements={dependent(metric): each for metric, each in row.measurements.items()},
        conventions=tuple(conventions.items()),
    )


def _is_below_cpu_time(row: Row) -> bool:
    cpu_time = row.measurements.get(CPU_TIME)
    return cpu_time is not None and row.value < _LEAST_REAL_PER_CPU * cpu_time.value
