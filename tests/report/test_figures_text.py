from sycl_bench.report.html.words import change
from sycl_bench.report.run_table import figures_text
from sycl_bench.report.units import ratio
from sycl_bench.results import Measurement, metrics
from tests.report.html_runs import costing


def test_soaks_figures_read_as_a_rate_and_a_size():
    figures = {"growth_bytes": 0.02, "one_off_bytes": 8302590}
    further = {metrics.figure(name): Measurement(value) for name, value in figures.items()}
    row = costing(1e-6, "soak", further=further)
    assert figures_text(row) == "growth 0.02 B a launch, one-off 8.3 MB"


def test_a_change_that_rounds_to_zero_has_no_minus_sign():
    assert [change(ratio) for ratio in (0.9999, 0.999)] == ["+0.0%", "-0.1%"]


def test_a_tiny_or_a_large_ratio_is_written_out():
    assert [ratio(each) for each in (4e-5, 1.2345e-7, 0)] == ["0.00004", "0.000000123", "0"]
    assert ratio(0.5, (4e-5, 2500)) == "0.500 [0.00004, 2,500]"
