from sycl_bench.stats.ratios import paired


def test_intervals_come_from_processes_however_many_rounds_agree():
    top = tuple((bias,) * 500 for bias in (0.98, 1.0, 1.02))
    low, high = paired(top, ((1.0,) * 500,) * 3).interval()
    assert low < 0.96 < 1.04 < high
