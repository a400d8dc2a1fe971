"""One run against itself: each row with a flag on, over its twin with the flag off."""

from dataclasses import dataclass, replace

from sycl_bench.errors import UsageError, unknown
from sycl_bench.judge.against_floor import ONE_PROCESS, TOO_WIDE
from sycl_bench.judge.counts import compare_counts
from sycl_bench.judge.pairing import flag_pairs
from sycl_bench.judge.verdicts import (
    TIME_THRESHOLD_PERCENT,
    Comparison,
    Outcome,
    Thresholds,
    Verdict,
    judge,
)
from sycl_bench.model import FLAGS, OUR_TOOL, Metric, Row, Run, spell
from sycl_bench.stats.ratios import paired
from sycl_bench.stats.unpaired import quotient
from sycl_bench.text import printable


@dataclass(frozen=True)
class FlagOutcome(Outcome):
    """Its `slower` is a property of the flag, and no regression."""


def compare_by_flag(run: Run, flag: str, thresholds: Thresholds) -> Outcome:
    _check(run, flag)
    pairs = flag_pairs(run.rows, flag)
    comparisons = []
    for on, off in pairs:
        if run.metric is Metric.INSTRUCTIONS:
            comparison = compare_counts(off, on, thresholds)
        else:
            comparison = _compare_times(on, off, thresholds, len(pairs))
        params = {axis: value for axis, value in on.params.items() if axis != flag}
        comparisons.append(replace(comparison, name=_name_without(on.name, flag), params=params))
    comparisons += (
        Comparison(each.name, each.params, Verdict.FAILED, f"{each.status}: {each.message}")
        for each in run.failures
        if each.params.get(flag) is not None
    )
    return FlagOutcome(
        tuple(comparisons),
        _notes(run, flag, len(pairs)),
        base_label=f"{flag}={spell(False)}",
        head_label=f"{flag}={spell(True)}",
    )


def _check(run: Run, flag: str) -> None:
    if run.tool != OUR_TOOL:
        fault = f"--by needs a file from {OUR_TOOL}, and this one is from {run.tool}"
        raise UsageError(printable(f"{run.source}: {fault}; give BASE and HEAD instead"))
    switches = (k for row in run.rows for k, value in row.params.items() if isinstance(value, bool))
    if flag not in (valid := dict.fromkeys((*FLAGS, *switches))):
        raise UsageError(printable(f"--by {flag}: {unknown('flag', flag, valid)}"))


def _compare_times(on: Row, off: Row, thresholds: Thresholds, rows: int) -> Comparison:
    percent = thresholds.percent(on.name, TIME_THRESHOLD_PERCENT)
    raw = Comparison(
        on.name,
        on.params,
        Verdict.INCONCLUSIVE,
        "the file holds no samples for these rows",
        quotient(on.value, off.value),
        threshold_percent=percent,
        base=off.value,
        head=on.value,
    )
    if on.pinned != off.pinned:
        return replace(raw, verdict=Verdict.NOT_COMPARABLE, reason="only one of the two is pinned")
    if not any(a and b for a, b in zip(on.samples, off.samples, strict=False)):
        return raw
    estimate = paired(on.samples, off.samples)
    verdict, interval = judge(estimate, percent, rows), estimate.interval()
    reason = "" if verdict is not Verdict.INCONCLUSIVE else TOO_WIDE if interval else ONE_PROCESS
    return replace(raw, verdict=verdict, reason=reason, ratio=estimate.ratio, ci=interval)


def _name_without(name: str, flag: str) -> str:
    case, _, axes = name.removesuffix("]").partition("[")
    kept = [axis for axis in axes.split(",") if axis and axis.partition("=")[0] != flag]
    return f"{case}[{','.join(kept)}]" if kept else case


def _notes(run: Run, flag: str, pairs: int) -> tuple[str, ...]:
    notes = []
    alone = sum(isinstance(row.params.get(flag), bool) for row in run.rows) - 2 * pairs
    if not pairs:
        notes.append(f"Nothing was compared. It needs a run that measured {flag} both on and off.")
    elif alone:
        notes.append(
            f"Left out, for want of a twin that differs in {flag} alone: {alone} of its rows."
        )
    if run.interrupted:
        notes.append("The run was interrupted and holds only part of its measurements.")
    return tuple(notes)
