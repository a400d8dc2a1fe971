import math

import pytest
from scipy.stats import t

from sycl_bench.judge.stats.ratios import critical_value


@pytest.mark.parametrize("freedom", [0.5, 1, 1.3, 2, 4, 7.7, 30, 1000, 9e5, 1e7, math.inf])
def test_critical_values_are_scipys(freedom):
    for alpha in (0.9, 0.5, 0.1, 0.05, 0.01, 1e-4, 1e-7, 1e-11):
        assert critical_value(freedom, alpha) == pytest.approx(t.isf(alpha / 2, freedom), rel=2e-5)
