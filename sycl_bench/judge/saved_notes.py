"""What a comparison of saved files says about itself: its method, its limits, what it lacks."""

from collections.abc import Iterator, Sequence

from sycl_bench.errors import Exit
from sycl_bench.formats import intel_json
from sycl_bench.judge.against_floor import METHOD, NO_FLOOR, ONE_PROCESS, TOO_WIDE
from sycl_bench.judge.matching import Pair, is_case
from sycl_bench.judge.verdicts import UNDECIDED, Comparison, Outcome, Verdict
from sycl_bench.model import Metric
from sycl_bench.stats.unpaired import MACHINE_DRIFT

_REMEDIES = {
    NO_FLOOR: "the floor case measured in both runs, or the live gate (gate with no files)",
    ONE_PROCESS: "runs with two or more processes on each side",
    TOO_WIDE: "more or calmer measurements, a wider --threshold, or the live gate for our cases",
    "missing from": "every shard of both runs",
    "no instructions": "every row counted on both sides",
    "measured zero": "a figure above zero on both sides",
}


def needs(outcome: Outcome) -> Iterator[str]:
    """For a gate that cannot decide, what more it would need."""
    if outcome.exit_status is not Exit.UNDECIDED:
        return
    undecided = [each for each in outcome.comparisons if each.verdict in UNDECIDED]
    if not undecided:
        yield "Nothing was compared. To decide, it needs a row besides the floor on both sides."
    for remedy in dict.fromkeys(map(_remedy, undecided)):
        yield f"To decide, it needs {remedy}."


def _remedy(comparison: Comparison) -> str:
    if comparison.verdict is Verdict.NOT_COMPARABLE:
        return "both sides measured alike: measure base again the way that head was"
    remedies = (remedy for cause, remedy in _REMEDIES.items() if cause in comparison.reason)
    return next(remedies, _REMEDIES[TOO_WIDE])


def method_notes(pairs: Sequence[Pair], comparisons: Sequence[Comparison]) -> Iterator[str]:
    """`comparisons` starts with one for each of `pairs`, in their order."""
    ours: list[tuple[Pair, Comparison]] = []
    others: list[tuple[Pair, Comparison]] = []
    for pair, comparison in zip(pairs, comparisons, strict=False):
        (ours if is_case(pair.head, pair.head_run) else others).append((pair, comparison))
    if ours:
        yield from _own_notes(ours)
    if others:
        yield from _foreign_notes(others)


def _own_notes(judged: Sequence[tuple[Pair, Comparison]]) -> Iterator[str]:
    first = judged[0][0]
    old, new = first.base_run.stack, first.head_run.stack
    yield from difference("runtime", old.runtime, new.runtime)
    yield from difference("compiler", old.compiler, new.compiler)
    if first.head_run.metric is not Metric.TIME:
        return
    if any(each.raw_ratio is not None and NO_FLOOR not in each.reason for _, each in judged):
        yield METHOD
    floors = [each.ratio for pair, each in judged if pair.head.is_floor and each.ratio]
    if floors and max(floors) > MACHINE_DRIFT:
        yield (
            f"The floor took {max(floors):.1f} times as long, more than machines usually drift. "
            "Check the driver with the live gate."
        )


def _foreign_notes(judged: Sequence[tuple[Pair, Comparison]]) -> Iterator[str]:
    first = judged[0][0]
    old, new = first.base_run.stack, first.head_run.stack
    if first.head_run.tool == intel_json.TOOL:
        yield from difference("run's name", old.device, new.device)
        yield from difference("driver", old.driver, new.driver)
    note = "Rows from other tools have no floor, so the machine's drift is part of their ratios."
    if any(each.ci for _, each in judged):
        note += " Their intervals cover only the spread within each run."
    yield note


def difference(what: str, before: str, after: str) -> Iterator[str]:
    if before and after and before != after:
        yield f"The {what} differs: {before} in base, {after} in head."
