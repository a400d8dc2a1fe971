from dataclasses import replace

import pytest

from sycl_bench.report.run_table import render_run
from sycl_bench.runtime.progress import Progress
from sycl_bench.suite.cases.case import DIRECT, HANDLER, Expected
from sycl_bench.suite.cases.catalogue import CATALOGUE
from sycl_bench.suite.cases.selection import Selection, expand
from sycl_bench.suite.options import Options
from sycl_bench.suite.run import Plan, measure

pytestmark = pytest.mark.device


def measured(expected, no_handler):
    case = replace(CATALOGUE["kernel"], routes=(Expected(expected),))
    flags = {"no_handler": no_handler, "scheduler_bypass": True, "in_order": True, "events": False}
    rows = expand([Selection(case, flags)]).rows
    return measure(Options(), rows, Plan(0, processes=1, rounds=1), Progress(quiet=True))


def test_a_better_route_than_expected_is_news_and_has_a_figure():
    run = measured(HANDLER, no_handler=True)
    (row,) = run.rows
    assert (row.route, row.expected_route, run.failures) == (DIRECT, HANDLER, ())
    assert "took a better route than the expected handler, bypass" in render_run(run)


def test_a_worse_route_than_expected_is_a_failure():
    (failure,) = measured(DIRECT, no_handler=False).failures
    assert failure.status == "wrong-route"
