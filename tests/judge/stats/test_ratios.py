import pytest
from scipy.stats import mstats, trim_mean

from sycl_bench.judge.stats.ratios import paired, trimmed_mean_of


def test_intervals_come_from_processes_however_many_rounds_agree():
    top = tuple((bias,) * 500 for bias in (0.98, 1.0, 1.02))
    low, high = paired(top, ((1.0,) * 500,) * 3).interval()
    assert low < 0.96 < 1.04 < high


def test_the_trimmed_mean_and_its_error_are_scipys():
    logs = [(index * 37 % 101) / 1000 for index in range(98)] + [-3, 5]
    found = trimmed_mean_of(logs)
    assert found.log_ratio == pytest.approx(trim_mean(logs, 0.1))
    assert found.standard_error == pytest.approx(mstats.trimmed_stde(logs), rel=0.005)
