"""The whole output of each text and Markdown renderer, against the files in `golden`.

After an intended change, run this file with UPDATE_GOLDEN=1 and read the diff.
"""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from sycl_bench.judge.policy import Policy
from sycl_bench.judge.saved import compare_runs
from sycl_bench.judge.verdicts import Verdict
from sycl_bench.report import Format, history
from sycl_bench.report.comparison import render
from sycl_bench.report.comparison_report import ComparedRow, ComparisonReport, Detail, describe
from sycl_bench.report.labels import ShortLabel
from sycl_bench.report.run_table import render_run
from sycl_bench.results import Failure, Measurement, Route, Skip, Status, metrics
from sycl_bench.results.formats.reader import read_shards
from tests.judge import history_runs
from tests.live import test_sweep
from tests.report.html_runs import GROWTH, costing, instructions
from tests.saved_runs import itemised, other, row, run, timed
from tests.suite import test_tuner
from tests.support import ROOT

GOLDEN = Path(__file__).with_name("golden")


def released(name):
    (only,) = read_shards(ROOT / f"tests/data/released/{name}.json")
    return only


def eventful_run():
    rows = [
        costing(2e-6, "floor"),
        costing(2.4e-6, "kernel"),
        costing(2.7e-6, "kernel", no_handler=False),
        costing(5e-6, "kernel", {"route": Route(True, True)}, in_order=False, events=True),
        costing(1e-5, "blocked", {"note": "also waits"}, {GROWTH: Measurement(1.9)}, depth=100),
        costing(9e-6, "dpctl", {"runtime": "2024.2"}, no_handler=False),
    ]
    skipped = (Skip(row("graph").id, "the device has no graphs"),)
    failures = (Failure(row("soak").id, "grew by 64 bytes", Status.LEAK),)
    return run(*rows, skipped=skipped, failures=failures)


def compared(base, head):
    return describe(compare_runs([base], [head], Policy()), Detail.FIGURES)


def counts_comparison():
    base = itemised({"enqueue": 1000, "finalize": 300}, allocations={"enqueue": 1})
    head = itemised({"enqueue": 1090, "check": 340}, allocations={"enqueue": 2})
    return compared(*(run(each, metric=metrics.INSTRUCTIONS) for each in (base, head)))


def other_tools_comparison():
    base = [other("sort/1024", 1e-3), other("copy | fill", 9, "GB/s", True), other("gone", 1)]
    head = [other("sort/1024", 3e-3), other("copy | fill", 9, "GB/s", True), other("added", 1)]
    return compared(run(*base, tool="other"), run(*head, tool="other"))


def widest_comparison():
    label = ShortLabel("kernel", "out-of-order", "yes", "handler, scheduler")
    figures = {"base": 1.234e-4, "head": 1.234e-4, "raw_head": 1.3e-4, "label": label}
    entries = [ComparedRow("", {}, Verdict.INCONCLUSIVE, "", 1, (0.9, 1.1), 3, **figures)] * 3
    entries[0] = replace(entries[0], threshold_percent=10)
    levels = (0.985, 0.989, 0.985)
    return ComparisonReport(
        "Undecided", tuple(replace(e, confidence=n) for e, n in zip(entries, levels, strict=True))
    )


def stepped_history():
    runs = [history_runs.timed(day, 1.2 if day < 10 else 1.5) for day in range(20)]
    return history.as_text(history_runs.build_history(runs))


def sweep(*instructions):
    return test_sweep.text(test_sweep.counted(*test_sweep.costing(*instructions)))


def tuning():
    costs = {test_tuner.PLAIN: 1, test_tuner.A: 0.8, test_tuner.B: 0.9}
    return test_tuner.said(test_tuner.tune(test_tuner.MadeUpTrials(costs)))


COMPARISONS = {
    "times": lambda: compared(timed(1), timed(2, machine=1.3, runtime=1.2)),
    "counts": counts_comparison,
    "other_tools": other_tools_comparison,
    "widest": widest_comparison,
}
OUTPUTS = {
    "run_timed.txt": lambda: render_run(released("timed")),
    "run_counted.txt": lambda: render_run(instructions()),
    "run_stubbed.txt": lambda: render_run(released("stubbed")),
    "run_eventful.txt": lambda: render_run(eventful_run()),
    "run_ladder.txt": lambda: render_run(eventful_run(), ladder=True),
    "history.txt": stepped_history,
    "sweep.txt": lambda: sweep(1000, 1002, 1102, 1102, 900),
    "sweep_wide.txt": lambda: sweep(*[1000] * 13, 1500),
    "tuning.txt": tuning,
    **{
        f"compare_{name}.{suffix}": lambda report=report, form=form: render(report(), form)
        for name, report in COMPARISONS.items()
        for suffix, form in (("txt", Format.TEXT), ("md", Format.MARKDOWN))
    },
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_output_matches_its_golden_file(name):
    output = OUTPUTS[name]().removesuffix("\n") + "\n"
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / name).write_text(output)
    assert output == (GOLDEN / name).read_text()
