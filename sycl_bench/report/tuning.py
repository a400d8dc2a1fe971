"""What `tune` found, as text and as JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from sycl_bench.cases.spec import Case
from sycl_bench.model import Run
from sycl_bench.report import units
from sycl_bench.report.layout import paragraph
from sycl_bench.report.run_table import problems
from sycl_bench.workflows.tune import Tuning


def as_json(tuning: Tuning) -> str:
    def entry(case: Case) -> dict[str, object]:
        return {"name": case.name, "params": dict(case.params)}

    ratio = tuning.ratio
    confirmed = {"ratio": ratio and ratio.ratio, "ci": ratio and ratio.interval()}
    document = {
        "objective": tuning.objective,
        "candidates": tuning.candidates,
        "best": tuning.best and entry(tuning.best) | {"seconds": tuning.best_seconds} | confirmed,
        "plain": tuning.plain and entry(tuning.plain),
        **confirmed,
        "tied": [entry(case) for case in tuning.tied],
        "failures": [asdict(failure) for failure in tuning.failures],
        "skipped": [asdict(skip) for skip in tuning.skipped],
        "notes": tuning.notes,
    }
    return json.dumps(document, indent=2)


def as_text(tuning: Tuning) -> str:
    trouble = problems(Run((), skipped=tuning.skipped, failures=tuning.failures))
    blocks = [_result(tuning), trouble, map(paragraph, tuning.notes)]
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks)))


def _result(tuning: Tuning) -> Iterator[str]:
    if tuning.best is None:
        yield f"No winner: none of the {tuning.candidates} candidates gave a figure."
        return
    yield f"Best of {tuning.candidates} candidates by {tuning.objective} time:"
    yield f"  {tuning.best.name}"
    if tuning.best_seconds is not None:
        work = "a submission" if tuning.best.spec.count_axis else "for the whole job"
        yield f"  {units.seconds(tuning.best_seconds)} {work}"
    if tuning.plain and tuning.plain.name == tuning.best.name:
        yield "That is the plain handler."
    elif tuning.plain and tuning.ratio:
        ratio = units.ratio(tuning.ratio.ratio, tuning.ratio.interval())
        yield f"Confirmed on fresh processes at {ratio} of the plain handler:"
        yield f"  {tuning.plain.name}"
    else:
        yield "Not confirmed: no plain handler row was measured beside it."
    if tuning.tied:
        yield f"Tied with it ({len(tuning.tied)}):"
        yield from (f"  {case.name}" for case in tuning.tied)
