"""The lines under a row whose counts or time moved: by function, or by kind for a call site."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from sycl_bench.judge.difference import Breakdown, FunctionCount
from sycl_bench.judge.matching import Pair
from sycl_bench.judge.verdicts import Comparison, Verdict
from sycl_bench.report import units
from sycl_bench.results import Metric, metrics
from sycl_bench.text import counted, plural

_MOST_FUNCTIONS = (10, 5)
_MOST_CALLERS = (4, 2)
"""How many to list: of those that moved with the total, and of those that moved against it."""
_NOUNS = {m: m.name.replace("_", " ").removesuffix("s") for m in metrics.COUNTS if m.discrete}
_TIME_UNITS = {3: "ms", 6: "us", 9: "ns"}
_IN_LIBC = (metrics.LIBC, metrics.RUNTIME_LIBC)
_CALLED = (*_NOUNS, *_IN_LIBC)
"""The metrics whose parts are callers."""
_UNLISTED = "that the files do not give by function"
_UNLISTED_BY_METRIC = {
    metrics.LIBC: "by the driver",
    metrics.PROGRAM_INSTRUCTIONS: "elsewhere",
    metrics.TIME: "elsewhere, or within the noise of sampling",
}


def explain(breakdowns: Sequence[Breakdown], settings: tuple[str, str] | None) -> list[str]:
    """What head adds to base. Given a flag's two settings, what the costlier adds to the other."""
    if not (settings and breakdowns):
        return [line for each in breakdowns for line in _lines(each, "not in head", "not in base")]
    cheaper, costlier = settings
    ordered = sorted(breakdowns, key=lambda each: each.metric in _CALLED)
    if ordered[0].change < 0:
        cheaper, costlier = costlier, cheaper
        ordered = [_reversed(each) for each in ordered]
    lines = (line for each in ordered for line in _lines(each, f"only with {cheaper}", ""))
    return [f"What {costlier} adds:", *lines]


def record(breakdown: Breakdown) -> dict[str, object]:
    """For JSON, with every function that moved."""
    digits = 6 if breakdown.metric.exact else 15
    functions = [asdict(part) | {"change": round(part.change, digits)} for part in breakdown.parts]
    return {
        "metric": breakdown.metric.name,
        "unit": breakdown.metric.unit,
        "base": breakdown.base,
        "head": breakdown.head,
        "functions": functions,
        "unlisted": round(breakdown.unlisted, digits) or 0.0,
    }


def _reversed(breakdown: Breakdown) -> Breakdown:
    parts = (replace(part, base=part.head, head=part.base) for part in reversed(breakdown.parts))
    return Breakdown(breakdown.metric, breakdown.head, breakdown.base, tuple(parts))


def _lines(breakdown: Breakdown, if_gone: str, if_new: str) -> Iterator[str]:
    """`if_gone` marks a function that only base runs, and `if_new` one that only head runs."""
    metric = breakdown.metric
    digits = 1 if metric in _NOUNS or not metric.unit else 0
    if not metric.exact:  # Three to five figures of the whole time.
        digits = next((each for each in (3, 6) if breakdown.head >= 10 ** (2 - each)), 9)
    if not (metric.exact or any(part.change > 0 for part in breakdown.parts)):
        yield "sampled: no function's growth stands clear of the noise"
        return
    limits = _MOST_CALLERS if metric in _CALLED else _MOST_FUNCTIONS

    lines: list[tuple[float, str]] = []
    rests = []
    for parts, most in zip(breakdown.along_and_against, limits, strict=True):
        visible = [part for part in parts if round(part.change, digits)]
        shown = visible if len(visible) <= most + 1 else visible[:most]
        for part in shown:
            alone = "" if part.base and part.head else if_gone if part.base else if_new
            lines.append((round(part.change, digits), _subject(part, metric, alone)))
        rest = parts[len(shown) :]
        if amount := round(sum(part.change for part in rest), digits):
            rests.append(len(lines))
            others, verb = counted(len(rest), "other function"), "grew" if amount > 0 else "shrank"
            lines.append((amount, f"{'by' if metric in _CALLED else 'in'} {others} that {verb}"))
    if amount := round(breakdown.unlisted, digits):
        rests.append(len(lines))
        lines.append((amount, _UNLISTED_BY_METRIC.get(metric, _UNLISTED)))

    # The lines must add up to the total, so a line of "other functions" absorbs the rounding.
    if rounding := round(round(breakdown.change, digits) - sum(n for n, _ in lines), digits):
        if large_enough := [index for index in rests if abs(lines[index][0]) > abs(rounding)]:
            amount, text = lines[large_enough[0]]
            lines[large_enough[0]] = amount + rounding, text
        else:
            lines.append((rounding, "from rounding"))
    for amount, text in lines:
        yield f"{_amount(amount, metric, digits)} {text}"


def _amount(amount: float, metric: Metric, digits: int) -> str:
    if not metric.exact:
        return f"{amount * 10**digits:+,.0f} {_TIME_UNITS[digits]}"
    number = units.count(amount, "+")
    if metric in _NOUNS:
        return f"{number} {plural(_NOUNS[metric], amount)}"
    if metric == metrics.PROGRAM_INSTRUCTIONS:  # Sampled times stand beside them.
        return f"{number} instructions"
    if not metric.unit or metric.unit == "B":
        return f"{number} {metric.name.replace('_', ' ')} at"
    return f"{number} in libc" if metric in _IN_LIBC else number


def _subject(part: FunctionCount, metric: Metric, alone: str) -> str:
    if part.library:
        is_whole = part.name == part.library
        return f"{part.name} ({'stripped, so taken as a whole' if is_whole else part.library})"
    is_call = metric in _CALLED
    remarks = (
        "header" if part.in_headers else "",
        f"was {' and '.join(part.formerly)}" if part.formerly else "",
        f"from {part.called_from}" if part.called_from else "",
        f"in {part.callee}" if part.callee else "",
        "" if is_call else alone,
    )
    subject = f"by {part.name}" if is_call else part.name
    return f"{subject} ({'; '.join(filter(None, remarks))})" if any(remarks) else subject


def site_changes(row: Comparison, pair: Pair) -> Iterator[str]:
    """Such as "+1,600 submissions and +800 waits", or "kernel `Scale` now takes the scheduler"."""
    if row.verdict is Verdict.NOT_COMPARABLE or not (found := row.finding):
        return
    changes = dict.fromkeys(metrics.BY_SITE, 0)
    for metric in (metric for metric in changes if all(pair.holding(metric))):
        base, head = pair.values(metric)
        changes[metric] = round(head - base)

    def listed(*counts: Metric) -> str:
        parts = [f"{n:+,} {plural(m.label, n)}" for m in counts if (n := changes[m])]
        return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))

    added = changes[metrics.SUBMISSIONS]
    if totals := listed(metrics.SUBMISSIONS, metrics.WAITS, metrics.USM_ALLOCATIONS):
        yield totals
    if kinds := listed(*metrics.KINDS):
        others = added - sum(changes[kind] for kind in metrics.KINDS)
        yield f"by kind, {kinds}" + f" ({others:+,} of other kinds)" * bool(others)

    if copied := listed(metrics.COPIED_BYTES):
        yield f"{copied} copied"

    subject = f"kernel `{kernel}`" if (kernel := pair.head.params.get("kernel")) else "it"
    for route in metrics.ROUTES:
        # Submissions that were added or removed did not change their route.
        rerouted = changes[route] - sorted((0, added, changes[route]))[1]
        if rerouted:
            verb = "now takes" if rerouted > 0 else "no longer takes"
            is_all = abs(rerouted) == min(pair.values(metrics.SUBMISSIONS))
            some = "" if is_all else f" in {abs(rerouted):,} {plural('submission', rerouted)}"
            yield f"{subject} {verb} {route.label}{some}"

    if found.metric != metrics.SUBMISSIONS:
        taking = f"submissions that take {found.metric.label}"
        counted_here = taking if found.metric in metrics.ROUTES else plural(found.metric.label, 2)
        yield f"the figures are those of {counted_here}"
    growth, shown = found.growth_percent or 0, 100 * ((found.ratio or 0) - 1)
    size = found.metric if found.base or found.metric.unit else metrics.SUBMISSIONS
    whole = pair.base_run.rows[0].measurements.get(size)
    if growth > 0 and whole and whole.value and not math.isclose(growth, shown, rel_tol=1e-3):
        whose = "this site's" if pair.values(size)[0] else "the program's"
        percent = f"{growth:,.{1 if growth >= 1 else 4}f}%"
        yield f"a threshold counts this as {percent} of {whose} {plural(size.label, 2)} in base"
