from sycl_bench.report.html.words import change
from sycl_bench.report.run_table import figures_text
from sycl_bench.results import Measurement, metrics
from tests.report.html_runs import costing


def test_soaks_figures_read_as_a_rate_and_a_size():
    figures = {"growth_bytes": 0.02, "one_off_bytes": 8302590}
    further = {metrics.figure(name): Measurement(value) for name, value in figures.items()}
    row = costing(1e-6, "soak", further=further)
    assert figures_text(row) == "growth 0.02 B a launch, one-off 8.3 MB"


def test_a_change_that_rounds_to_zero_has_no_minus_sign():
    assert [change(ratio) for ratio in (0.9999, 0.999)] == ["+0.0%", "-0.1%"]
