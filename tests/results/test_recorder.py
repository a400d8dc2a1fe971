"""Pooling the processes of one side."""

import pytest

from sycl_bench.results import Measurement, Row, RowId, Run
from sycl_bench.results.metrics import PROGRAM_INSTRUCTIONS
from sycl_bench.results.recorder import Recorder


@pytest.mark.parametrize(("probes", "typical"), [([40], 40), ([40, 80], 60), ([50, 40, 80], 50)])
def test_the_functions_of_a_count_that_varies_add_up_to_it(probes, typical):
    recorder = Recorder()
    for probe in probes:
        count = Measurement(500 + probe, ((500 + probe,) * 3,), parts={"hash": 500, "probe": probe})
        recorder.add(
            Row(RowId.of_benchmark("get"), PROGRAM_INSTRUCTIONS, {PROGRAM_INSTRUCTIONS: count})
        )
    pooled = recorder.run(Run(())).rows[0].measurements[PROGRAM_INSTRUCTIONS]
    assert (pooled.value, pooled.parts) == (500 + typical, {"hash": 500, "probe": typical})
