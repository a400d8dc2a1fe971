import pytest

from sycl_bench.results.unit_names import base_unit, direction_of, involves_time


@pytest.mark.parametrize(
    ("written", "unit", "scale", "higher_is_better"),
    [
        ("ns/iter", "s", 1e-9, False),
        (" us / op ", "s", 1e-6, False),
        ("sec/iter", "s", 1, False),
        ("ms per call", "s", 1e-3, False),
        ("min", "s", 60, False),
        ("us/element", "ns/element", 1e3, False),
        ("s/min", "ms/s", 1000 / 60, False),
        ("KiB", "B", 1024, False),
        ("bytes", "B", 1, False),
        ("kB/op", "B/op", 1e3, False),
        ("MB/s", "GB/s", 1e-3, True),
        ("GiB/sec", "GB/s", 1.073741824, True),
        ("bytes_per_second", "GB/s", 1e-9, True),
        ("MBps", "GB/s", 1e-3, True),
        ("Mbps", "Gbit/s", 1e-3, True),
        ("Mbit/s", "Gbit/s", 1e-3, True),
        ("TFLOPS", "GFLOP/s", 1e3, True),
        ("MFlop/s", "GFLOP/s", 1e-3, True),
        ("ops/ms", "ops/s", 1e3, True),
        ("Mops/sec", "ops/s", 1e6, True),
        ("M keys/sec", "keys/s", 1e6, True),
        ("requests/min", "requests/s", 1 / 60, True),
        ("failures/min", "failures/s", 1 / 60, False),
        ("k errors/sec", "errors/s", 1e3, False),
    ],
)
def test_a_unit_converts(written, unit, scale, higher_is_better):
    assert base_unit(written) == (unit, pytest.approx(scale))
    assert base_unit(unit) == (unit, pytest.approx(1))
    assert direction_of(unit) is higher_is_better


@pytest.mark.parametrize(
    ("unit", "higher_is_better"),
    [
        ("keys/s", True),
        ("Messages/s", True),
        ("Mb/s", True),
        ("bw GB/s", True),
        ("terrors/s", True),
        ("errors/s", False),
        ("page faults/s", False),
        ("cache-misses/op", False),
        ("$/s", False),
        ("allocs/op", False),
        ("MMS/CTT", None),
        ("ops/W", None),
        ("%", None),
        ("", None),
    ],
)
def test_an_unknown_word_stays_as_written(unit, higher_is_better):
    assert base_unit(unit) == (unit, 1)
    assert direction_of(unit) is higher_is_better


def test_a_rate_of_errors_involves_time_and_a_size_does_not():
    units = ("s", "ns/element", "errors/s", "B")
    assert list(map(involves_time, units)) == [True, True, True, False]
